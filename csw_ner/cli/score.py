import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.display.terminal import show
from csw_ner.errors import InputError
from csw_ner.storage.atomic import check_writable, write_text


@computes
@reads_corpora
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="A labelled corpus.")],
    pred: Annotated[Path, Argument(metavar="PRED", help="Predictions: any corpus format, or labels alone.")],
    pred2: Annotated[Path | None, Argument(metavar="[PRED2]", help="Others, to compare with.")] = None,
    strict: Annotated[bool, Option("--strict", help="A stray I- opens no entity.")] = False,
    as_json: options.Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a report of PRED's mistakes.")] = None,
    train: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Training data, for the report's seen and unseen mentions.")
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="For the report: list the gold labels that it most disputes."),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Score predictions by entity. --columns describes GOLD.

    Example: csw-ner score dev.conll predictions.txt
    """
    from csw_ner.corpus.alignment import read_predictions
    from csw_ner.corpus.languages import language_source
    from csw_ner.scoring.groups import score_groups
    from csw_ner.scoring.tables import format_comparison, format_groups, format_scores

    if (train or model) and not html:
        raise InputError(f"{'--train' if train else '--model'} serves only the report: add --html FILE.")
    wanted = read_labelled([gold], reading)
    first, *others = (read_predictions(path, wanted, reading) for path in (pred, pred2) if path)
    scores = csw_ner.score(wanted, first, strict=strict)
    fields, report = scores.to_dict(), format_scores(scores)
    groups = score_groups(wanted, first, strict=strict)
    fields["groups"] = {way: {name: counts.to_dict() for name, counts in own.items()} for way, own in groups.items()}
    report = "\n\n".join(filter(None, [report, format_groups(groups, language_source(wanted))]))
    for second in others:
        comparison = csw_ner.compare(wanted, first, second, strict=strict)
        fields |= vars(comparison)
        report += f"\n\nF1 of {pred} minus F1 of {pred2}: {format_comparison(comparison)}."
    if html:
        from csw_ner.display.mistakes import mistakes_page

        check_writable(html, *filter(None, [gold, pred, pred2]), *train or ())
        title = f"{pred.name} against {gold.name}"
        seen, disputes = read_labelled(train or (), reading), csw_ner.load(model).disputes(wanted) if model else []
        write_text(html, mistakes_page(wanted, first, title=title, train=seen, disputes=disputes, strict=strict))
    show(json.dumps(fields) if as_json else report)
