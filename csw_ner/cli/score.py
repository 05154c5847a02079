import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import Opener, opens_a_model, reads_corpora, with_languages_from
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file, read_labelled, require_tokens
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable, write_text
from csw_ner.reports.terminal import show


@reads_corpora
@opens_a_model
def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="A labelled corpus.")],
    pred: Annotated[
        Path | None,
        Argument(metavar="[PRED]", help="Predictions: any corpus, or labels alone. By default, GOLD's last column."),
    ] = None,
    pred2: Annotated[Path | None, Argument(metavar="[PRED2]", help="Others, to compare with.")] = None,
    strict: Annotated[bool, Option("--strict", help="A stray I- opens no entity.")] = False,
    as_json: options.Json = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a report of PRED's mistakes.")] = None,
    train: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Training data, for the report's seen and unseen mentions.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model",
            metavar="MODEL",
            help="It predicts if there is no PRED. The report lists the labels that it disputes.",
        ),
    ] = None,
    languages: Annotated[
        bool, Option("--languages", help="Score each word's language id. --rename then applies to the ids.")
    ] = False,
    languages_from: options.LanguagesFrom = None,
    *,
    opening: Opener,
    reading: ReadOptions,
) -> None:
    """Score predictions by entity, or by each word's language. --columns describes GOLD.

    Example: csw-ner score dev.conll predictions.txt
    """
    from csw_ner.corpus.alignment import gold_before_predictions, read_predictions
    from csw_ner.corpus.languages import language_source
    from csw_ner.corpus.scoring import score_groups
    from csw_ner.reports.tables import format_comparison, format_groups, format_scores

    if languages:
        if pred2 or html or train or strict or languages_from or bool(pred) == bool(model):
            raise InputError("--languages scores GOLD against one PRED or a --model, and takes only --json beside.")
        tagger = opening(model, reading.encoding).tagger if model else None
        return _score_languages(gold, pred, tagger, reading, as_json)
    if pred and pred.is_file() and gold.exists() and gold.samefile(pred):
        if not model or pred2:
            raise InputError(
                f"{gold} would be scored against itself. If it has gold tags and then predicted ones, name it only "
                "once."
            )
        pred = None
    if (train or (model and pred)) and not html:
        raise InputError(f"{'--train' if train else '--model'} serves only the report: add --html FILE.")
    if html:
        check_writable(html)
    tagger = opening(model, reading.encoding).tagger if model else None
    wanted = read_labelled([gold], reading if pred or model else gold_before_predictions(gold, reading))
    wanted = with_languages_from(languages_from, wanted)
    first = tagger.predict(wanted) if tagger and not pred else read_predictions(pred or gold, wanted, reading)
    others = [read_predictions(pred2, wanted, reading)] if pred2 else []
    scores = csw_ner.score(wanted, first, strict=strict)
    fields, report = scores.to_dict(), format_scores(scores)
    groups = score_groups(wanted, first, strict=strict)
    fields["groups"] = {way: {name: counts.to_dict() for name, counts in own.items()} for way, own in groups.items()}
    report = "\n\n".join(
        filter(None, [report, format_groups(groups, "predicted ids" if languages_from else language_source(wanted))])
    )
    for second in others:
        comparison = csw_ner.compare(wanted, first, second, strict=strict)
        fields |= vars(comparison)
        report += f"\n\nF1 of {pred} minus F1 of {pred2}: {format_comparison(comparison)}."
    if html:
        from csw_ner.reports.mistakes import mistakes_page

        title = f"{pred.name if pred else model or 'The predictions'} against {gold.name}"
        seen, disputes = read_labelled(train or (), reading), tagger.disputes(wanted) if tagger else []
        write_text(html, mistakes_page(wanted, first, title=title, train=seen, disputes=disputes, strict=strict))
    show(json.dumps(fields) if as_json else report)


def _score_languages(
    gold: Path, pred: Path | None, tagger: "csw_ner.Tagger | None", reading: ReadOptions, as_json: bool
) -> None:
    from csw_ner.corpus.alignment import read_predicted_languages
    from csw_ner.corpus.languages import rename_ids
    from csw_ner.reports.tables import format_language_scores

    if pred and pred.is_file() and gold.exists() and gold.samefile(pred):
        raise InputError(f"{gold} would be scored against itself.")
    wanted = require_tokens(read_file(gold, replace(reading, rename=None, ends_with_languages=True)), gold)
    found = (
        tagger.predict(wanted, languages=True) if tagger else read_predicted_languages(pred or gold, wanted, reading)
    )
    scores = csw_ner.score_languages(*(rename_ids(side, reading.rename or {}) for side in (wanted, found)))
    unknown = {name: counts.predicted for name, counts in scores.ids.items() if not counts.gold}
    if 2 * sum(unknown.values()) > sum(map(len, wanted)):
        raise InputError(
            f"Most words are predicted as {' or '.join(list(unknown)[:5])}, which {gold} never has. If the two spell "
            "their ids differently, map one to the other, as in --rename lang1=en,lang2=es."
        )
    show(json.dumps(scores.to_dict()) if as_json else format_language_scores(scores))
