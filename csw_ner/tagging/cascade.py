"""A cascade: a small model tags every sentence, and a large one tags again those that the small one doubts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.significance import f1_of, sentence_counts
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.model.card import inherited_card
from csw_ner.model.model import Fallback, Model
from csw_ner.tagging.tagger import Tagger, chunks_of, load, model_of

_STEPS = 20
_PASS_NONE, _PASS_ALL = 1.0, -1.0


class Point(NamedTuple):
    """A threshold, the share of dev's tokens that it passes on, and the F1 that results."""

    threshold: float
    share: float
    f1: float


def cascade(small: Tagger | StrPath, large: Tagger | StrPath, dev: Corpus, *, max_loss: float = 0.005) -> Tagger:
    """Join two models, for nearly the accuracy of the large one at a share of its cost.

    Args:
        small: A quick model, as a tagger or as anything that `load` opens.
        large: A more accurate one, with the same types.
        dev: A labelled corpus that neither was trained on, to choose the threshold on.
        max_loss: How far below the large model's F1 the cascade's may be, from 0 to 1.

    Returns:
        A tagger like any other. Its `record["cascade"]` lists the `share` of tokens passed on, and the `f1`, at each
        `threshold` that was tried.

    Example:
        csw_ner.cascade("fast-model", "best-model", "dev.conll").save("cascade")
    """
    if not 0 <= max_loss <= 1:
        raise InputError("max_loss is a difference in F1, from 0 to 1.")
    first, second = (model_of(given if isinstance(given, Tagger) else load(given)) for given in (small, large))
    _check_that_they_fit(first, second)
    gold = [sentence for sentence in as_sentences(dev) if len(sentence)]
    if not any(sentence.spans() for sentence in gold):
        raise InputError("A cascade's threshold is chosen on labelled data, and the dev corpus has no entities.")
    for role, model in (("small", first), ("large", second)):
        if model.was_trained_on(gold):
            raise InputError(
                f"The {role} model was trained on the dev corpus. Choose the threshold on other sentences."
            )

    points = _curve(first, second, gold)
    # All that pass on more must be good enough too, so that no chance spike is chosen.
    chosen = next(p for n, p in enumerate(points) if all(q.f1 >= points[-1].f1 - max_loss for q in points[n:]))
    record = {
        "inputs": {"small": first.content_hash(), "large": second.content_hash(), "dev": hash_sentences(gold)},
        "history": first.record.get("history", []),
        "dev_f1": chosen.f1,
        "sketches": first.record.get("sketches", []),
        "cascade": [point._asdict() | {"chosen": point is chosen} for point in points],
    }
    fallback, card = Fallback(second, chosen.threshold), inherited_card(first.card, second.card)
    first = replace(first, languages=first.languages or second.languages)
    return Tagger(replace(first, fallback=fallback, record=record, card=card, origin="", fingerprint=""))


def _check_that_they_fit(small: Model, large: Model) -> None:
    if small.fallback:
        raise InputError("The small model is a cascade already. A cascade can only be the large one.")
    if set(small.labels.types) != set(large.labels.types):
        types = (", ".join(sorted(model.labels.types)) for model in (small, large))
        raise InputError(
            "The models must have the same types. The small one has {}, and the large one {}.".format(*types)
        )
    if small.recipe.text.tokenizer != large.recipe.text.tokenizer:
        raise InputError("The models must split text alike, and these differ in text.tokenizer.")


def _curve(small: Model, large: Model, gold: Sequence[Sentence]) -> list[Point]:
    """Return points from passing on nothing to passing on everything, in about equal steps."""
    prepared = map(small.prepare, chunks_of(gold, len))
    doubts = np.concatenate([small.decoder.doubts(small.emissions(inputs), inputs.lengths) for inputs in prepared])
    ours, theirs = (sentence_counts(gold, Tagger(model).predict(gold), strict=False) for model in (small, large))
    lengths = np.array(list(map(len, gold)))
    # Midway between two sentences' doubts, so that rounding sends neither the other way.
    distinct = np.unique(doubts.round(6))
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    wanted = np.quantile(np.repeat(doubts, lengths), np.arange(1, _STEPS) / _STEPS)
    places = np.unique(np.searchsorted(midpoints, wanted))
    thresholds = midpoints[places[places < len(midpoints)]]

    def point(threshold: float) -> Point:
        is_passed = doubts > threshold
        counts = np.where(is_passed[:, None], theirs, ours).sum(axis=0)
        return Point(threshold, float(lengths[is_passed].sum() / lengths.sum()), float(f1_of(counts)))

    return list(map(point, [_PASS_NONE, *thresholds[::-1].tolist(), _PASS_ALL]))
