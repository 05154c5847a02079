"""Step 4 of training: from trained members to a model, with its decoder, its bias on `O` and its calibration."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from csw_ner.corpus.scoring import score
from csw_ner.corpus.significance import sentence_counts
from csw_ner.corpus.splits import count_overlap, sketch_of
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.model.card import inherited_card
from csw_ner.model.cascading import are_quick, can_cascade, cheapest_within, curve, for_record, quick_opinion
from csw_ner.model.decoder import Decoder
from csw_ner.model.decoders import DECODERS, DecoderConfig, NetworkDecoder
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.member import History
from csw_ner.networks.trained import TrainedMember
from csw_ner.training.plan import Plan
from csw_ner.training.training_set import TrainingSet

logger = logging.getLogger(__name__)

_BIASES = [step / 2 for step in range(-7, 10)]
_USUAL_DOUBT, _MOST_DOUBT = 0.05, 0.3
_MOST_CASCADE_LOSS = 0.003


def combine(
    plan: Plan,
    data: TrainingSet,
    members: Sequence[TrainedMember],
    histories: Sequence[History],
    on_dev: Sequence[Batch] = (),
) -> Model:
    """Return the model. `on_dev` has stages of each member on dev, if they are known already."""
    decoder, fitted = _fit_decoder(members, data, plan.recipe.decoder, on_dev)
    inherited = (sketch for _, model in plan.saved_models() for sketch in model.record.get("sketches", ()))
    record = {
        "inputs": plan.hashes,
        "sentences": len(plan.data.train),
        "history": list(histories),
        **fitted,
        "dev_overlap": [count_overlap(plan.data.train, plan.data.dev), len(plan.data.dev)] if plan.data.dev else None,
        "sketches": list(dict.fromkeys([sketch_of(plan.data.train), *inherited])),
        "provenance": plan.provenance,
    }
    card = inherited_card(plan.source.card) if plan.source else ""
    return Model(plan.recipe, plan.resources, members, decoder, plan.casing, record, card=card)


def without_training(plan: Plan) -> Model:
    """Return the model for data that has no entities. It finds those of its source, or none."""
    record: dict[str, Any] = {"inputs": plan.hashes, "history": [], "dev_f1": None, "provenance": plan.provenance}
    if (source := plan.source) is None:
        return Model(plan.recipe, plan.resources, [], NetworkDecoder.of([]), plan.casing, record)
    recipe = plan.recipe.model_copy(update={"members": source.recipe.members, "decoder": source.recipe.decoder})
    record["sketches"] = source.record.get("sketches", [])
    return Model(
        recipe, plan.resources, source.members, source.decoder, source.casing, record, card=inherited_card(source.card)
    )


def _fit_decoder(
    members: Sequence[TrainedMember], data: TrainingSet, config: DecoderConfig, on_dev: Sequence[Batch]
) -> tuple[Decoder, dict[str, Any]]:
    """Return the decoder, and what the record says of it. Its bias, cascade and calibration are fitted on dev."""
    train, seen, dev = data.for_decoder, data.for_members, data.dev
    kind = DECODERS[config.kind]
    if kind.learns:
        logger.info("Fitting the decoder to %s sentences", f"{len(train.sentences):,}")
    decoder = kind.fit(members, train, config)
    if can_cascade(members, decoder):
        decoder = replace(decoder, min_doubt=_USUAL_DOUBT if config.min_doubt == "dev" else config.min_doubt)
    if dev is None:
        # A decoder that learns has met the classes in their true proportions.
        usual = 0.0 if kind.learns else downsampling_bias(seen, [member.config for member in members])
        bias = usual if config.outside_bias == "dev" else config.outside_bias
        return replace(decoder, outside_bias=bias), {"dev_f1": None}
    is_known = on_dev and decoder.stage in on_dev[0]
    stages = on_dev if is_known else [member.word_stages(dev, [decoder.stage]) for member in members]

    @cache
    def f1_with(bias: float) -> float:
        return _f1(decoder, dev, replace(decoder, outside_bias=bias).emissions(stages, dev.lengths))

    decoder = replace(decoder, outside_bias=best_bias(f1_with) if config.outside_bias == "dev" else config.outside_bias)
    emissions = decoder.emissions(stages, dev.lengths)
    if decoder.min_doubt:
        return _fit_cascade(members, decoder, config, dev, stages, emissions)
    return decoder.calibrated(dev.sentences, emissions), {"dev_f1": f1_with(decoder.outside_bias)}


def _fit_cascade(
    members: Sequence[TrainedMember],
    decoder: Decoder,
    config: DecoderConfig,
    dev: Inputs,
    stages: Sequence[Batch],
    emissions: np.ndarray,
) -> tuple[Decoder, dict[str, Any]]:
    """Pass on as little as dev allows, and calibrate what results. `emissions` are those of all the members."""
    quick, doubts = quick_opinion(members, decoder, list(compress(stages, are_quick(members))), dev.lengths)
    record = {}
    if config.min_doubt == "dev":
        tagged = (decoder.label(dev.sentences, scores) for scores in (quick, emissions))
        points = curve(doubts, dev.lengths, *(sentence_counts(dev.sentences, own, strict=False) for own in tagged))
        # On a small dev set, chance could otherwise switch the transformers off.
        chosen = cheapest_within([point for point in points if point.threshold <= _MOST_DOUBT], _MOST_CASCADE_LOSS)
        decoder, record["cascade"] = replace(decoder, min_doubt=max(chosen.threshold, 0.0)), for_record(points, chosen)
    if decoder.min_doubt:
        is_passed = np.repeat(doubts > decoder.min_doubt, dev.lengths)
        logger.info("The transformers read %.0f%% of the dev tokens", 100 * is_passed.mean())
        emissions = np.where(is_passed[:, None], emissions, quick)
    return decoder.calibrated(dev.sentences, emissions), {"dev_f1": _f1(decoder, dev, emissions), **record}


def _f1(decoder: Decoder, dev: Inputs, emissions: np.ndarray) -> float:
    return score(dev.sentences, decoder.label(dev.sentences, emissions)).f1


def best_bias(f1: Callable[[float], float], biases: Sequence[float] = _BIASES) -> float:
    """Choose the bias on `O`.

    Each one's F1 is averaged with its neighbours', so that no chance spike wins. Ties go to the smallest.
    """
    smoothed = np.convolve(list(map(f1, biases)), [1, 2, 1], "valid")
    return max(zip(biases[1:-1], smoothed), key=lambda pair: (pair[1], -abs(pair[0])))[0]


def downsampling_bias(train: Inputs, members: Sequence[MemberConfig]) -> float:
    """Return the bias that gives `O` back the prior that negative downsampling took from it (Elkan 2001)."""
    outside = np.array([(sentence.tags or ()).count(OUTSIDE) for sentence in train.sentences]) + 1e-9
    is_always_kept = np.array([bool(sentence.spans()) or sentence.tokens in train.hard for sentence in train.sentences])
    kept = [outside @ np.where(is_always_kept, 1, getattr(member, "entity_free_share", 1)) for member in members]
    return round(float(np.average(np.log(outside.sum() / np.array(kept)), weights=[m.weight for m in members])), 3)
