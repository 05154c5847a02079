import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import csw_ner
from csw_ner.cli.shared import computes
from csw_ner.corpus.reading import SAMPLE
from csw_ner.files.atomic import write_text
from csw_ner.files.hashing import hash_file

_TEXTS = ["Vamos a Madrid con Selena Gomez this Friday", "mi hermana compró un iphone en miami lol"]


@computes
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the sample, the model and the submission go.")],
) -> None:
    """Show the bundled tagger, fine-tune it on a sample, and score a submission. Nothing is downloaded.

    Example: csw-ner demo --out demo
    """
    from rich.console import Console

    from csw_ner.display.tagged import in_colour
    from csw_ner.errors import InputError
    from csw_ner.scoring.tables import percent

    # An earlier demo is replaced, but nothing of the user's is.
    notice = out / "NOTICE.txt"
    is_earlier_demo = notice.is_file() and notice.read_bytes() == (SAMPLE / notice.name).read_bytes()
    files = sorted(SAMPLE.iterdir())
    for name in [*(file.name for file in files), "model", "submission.conll"]:
        is_edited = (
            (SAMPLE / name).exists() and (out / name).is_file() and hash_file(out / name) != hash_file(SAMPLE / name)
        )
        if is_edited or ((out / name).exists() and not is_earlier_demo):
            raise InputError(f"{out / name} exists, and no demo wrote it. Choose another --out.")
    for file in files:
        write_text(out / file.name, file.read_text(encoding="utf-8"))

    print("The bundled model, spanglish, needs no training:")
    spanglish, console = csw_ner.load("spanglish"), Console(soft_wrap=True)
    for result in spanglish.tag(_TEXTS):
        console.print(" ", in_colour(result))

    train, test = (csw_ner.read_corpus(out / f"{part}.conll") for part in ("train", "test"))
    print(f"\nFine-tuning it on {len(train)} model-labelled sample tweets, which have more types…", flush=True)
    logging.getLogger("csw_ner").setLevel(logging.WARNING)
    predicted = csw_ner.train(spanglish, train, out=out / "model", force=True).predict(test)
    csw_ner.write_corpus(out / "submission.conll", predicted)
    before, after = spanglish.evaluate(test).f1, csw_ner.score(test, predicted).f1
    print(f"Overall F1 on {len(test)} others goes from {percent(before)} to {percent(after)}.")
    print(f'\nSee {out / "submission.conll"}, or try: echo "Vamos a Lima el lunes" | csw-ner tag {out / "model"}')
