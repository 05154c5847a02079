from pathlib import Path
from typing import Annotated

from typer import Option

import csw_ner
from csw_ner.cli.shared import computes
from csw_ner.storage.atomic import write_text

SAMPLE = Path(__file__).parent.parent / "sample"
_SHOWN = 8


@computes
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the sample, the model and the submission go.")],
) -> None:
    """Train on the bundled sample, write a submission and score it. Nothing is downloaded.

    Example: csw-ner demo --out demo
    """
    from rich.console import Console

    from csw_ner.display.tagged import in_colour
    from csw_ner.errors import InputError
    from csw_ner.scoring.tables import format_scores

    # An earlier demo is replaced, but nothing of the user's is.
    notice = out / "NOTICE.txt"
    is_earlier_demo = notice.is_file() and notice.read_bytes() == (SAMPLE / notice.name).read_bytes()
    files = sorted(SAMPLE.iterdir())
    for name in [*(file.name for file in files), "model", "submission.conll"]:
        if (out / name).exists() and not is_earlier_demo:
            raise InputError(f"{out / name} exists, and no demo wrote it. Choose another --out.")
    for file in files:
        write_text(out / file.name, file.read_text(encoding="utf-8"))

    train, dev, test = (csw_ner.read_corpus(out / f"{part}.conll") for part in ("train", "dev", "test"))
    # The sample is tiny, so it takes more passes than a real corpus.
    overrides = {"members.epochs": 40}
    tagger = csw_ner.train("small", train, dev, overrides=overrides, out=out / "model", force=True)
    predicted = tagger.predict(test)
    csw_ner.write_corpus(out / "submission.conll", predicted)
    print(f"Scores of {out / 'submission.conll'} on {len(test)} model-labelled sample tweets:\n")
    print(format_scores(csw_ner.score(test, predicted)), end="\n\n")
    console = Console(soft_wrap=True)
    for result in tagger.tag([sentence.tokens for sentence in test[:_SHOWN]]):
        console.print(in_colour(result))
    print(f'\nTry it: echo "Vamos a Madrid this Friday" | csw-ner tag {out / "model"}')
