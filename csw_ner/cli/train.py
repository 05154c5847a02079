"""The commands that get a recipe's resources and train it."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora, with_text
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import SAMPLE, read_labelled
from csw_ner.files.atomic import write_text
from csw_ner.files.hashing import hash_file
from csw_ner.reports.terminal import show

logger = logging.getLogger(__name__)


@reads_corpora
def train(
    recipe: options.Recipe,
    train: options.TrainFiles,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model goes.")],
    dev: Annotated[Path | None, Option(metavar="FILE", help="A labelled corpus to score each epoch on.")] = None,
    assignments: options.Assignments = None,
    gazetteer: options.MoreLists = None,
    teacher: options.Teacher = None,
    unlabelled: options.Unlabelled = None,
    seed: options.Seed = None,
    log: options.Log = None,
    force: options.Force = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    *,
    reading: ReadOptions,
) -> None:
    """Train a recipe, or fine-tune a model. If it is stopped, the same command resumes from the last epoch.

    Example: csw-ner train spanglish --train my-200-tweets.conll --out model
    """
    from csw_ner.model.recipe import parse_assignments
    from csw_ner.reports.tables import format_language_scores, format_scores
    from csw_ner.training.assessment import assess

    chosen = with_text(csw_ner.load_recipe(recipe, parse_assignments(assignments or ())), teacher, unlabelled)
    sentences = read_labelled(train, reading, takes_ids=True)
    held_out = read_labelled([dev], reading, takes_ids=True) if dev else None
    names = csw_ner.load_gazetteer(*gazetteer or (), encoding=reading.encoding)
    csw_ner.configure(device=device, threads=threads, small_networks=chosen.runs_best_on_one_thread)
    tagger = csw_ner.train(chosen, sentences, held_out, gazetteer=names, seed=seed, out=out, force=force, log=log)
    logger.info("Saved the model in %s", out)
    if held_out and held_out[0].languages and tagger.languages:
        show(format_language_scores(csw_ner.score_languages(held_out, tagger.predict(held_out, languages=True))) + "\n")
    if held_out and held_out[0].tags is not None and tagger.labels[1:]:
        show(format_scores(tagger.evaluate(held_out)))
    elif any(sentence.spans() for sentence in sentences):
        scores, method = assess(tagger, [sentence for sentence in sentences if sentence.tags is not None], names)
        show(f"{format_scores(scores)}\n{method}")


@computes
def fetch(
    resources: Annotated[
        list[str] | None, Argument(metavar="NAME...", help="Recipes or resources. None lists the resources.")
    ] = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="A server with the files at URL/RESOURCE/FILE.")] = None,
    copies: Annotated[
        list[Path] | None, Option("--from", metavar="FOLDER", help="Take any copies that lie there. Can be repeated.")
    ] = None,
) -> None:
    """Get all that a recipe needs into the cache, which CSW_NER_CACHE can move. A broken download resumes.

    Example: csw-ner fetch calcs2018
    """
    from csw_ner.resources.catalogue import catalogue

    if not resources:
        print("\n".join(f"{name:18} {entry['about']}" for name, entry in catalogue().items()))
    for name in resources or ():
        print(csw_ner.fetch(name, mirror=mirror, copies=copies or ()))


_TEXTS = ["Vamos a Madrid con Selena Gomez this Friday", "mi hermana compró un iphone en miami lol"]


@computes
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the sample, the model and the submission go.")],
) -> None:
    """Show the bundled tagger, fine-tune it on a sample, and score a submission. Nothing is downloaded.

    Example: csw-ner demo --out demo
    """
    from rich.console import Console

    from csw_ner.errors import InputError
    from csw_ner.reports.tables import percent
    from csw_ner.reports.tagged import in_colour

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
