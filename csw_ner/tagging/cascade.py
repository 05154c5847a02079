"""A cascade of two models: a small one tags every sentence, and a large one tags again those that it doubts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.significance import sentence_counts
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.model.card import inherited_card
from csw_ner.model.cascading import Point, cheapest_within, curve, for_record
from csw_ner.model.model import Fallback, Model
from csw_ner.tagging.tagger import Tagger, chunks_of, load, model_of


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
    chosen = cheapest_within(points, max_loss)
    record = {
        "inputs": {"small": first.content_hash(), "large": second.content_hash(), "dev": hash_sentences(gold)},
        "history": first.record.get("history", []),
        "dev_f1": chosen.f1,
        "sketches": first.record.get("sketches", []),
        "cascade": for_record(points, chosen),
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
    prepared = map(small.prepare, chunks_of(gold, len))
    doubts = np.concatenate([small.decoder.doubts(small.emissions(inputs), inputs.lengths) for inputs in prepared])
    ours, theirs = (sentence_counts(gold, Tagger(model).predict(gold), strict=False) for model in (small, large))
    return curve(doubts, np.array(list(map(len, gold))), ours, theirs)
