"""A model's recipe, layers, sizes and scores, in Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from csw_ner.model.card import dev_score
from csw_ner.model.model import Model
from csw_ner.networks.trained import TrainedMember
from csw_ner.reports.tables import markdown_table, percent

_LISTED_WORDS = "can be recovered, since it is from before 0.4. Fine-tune it or train it again before you share it."


def describe(model: Model) -> str:
    """Describe a model in Markdown. It reads the saved arrays, and so needs no TensorFlow."""
    parts = ["# The model", markdown_table(["", ""], [[name, value] for name, value in _facts(model) if value])]
    histories = model.record.get("history") or [[]] * len(model.members)
    for number, (member, history) in enumerate(zip(model.members, histories)):
        parts += [f"# Member {number}: {member.config.network}", _layers(member)]
        if history:
            rows = [
                [epoch, f"{seen['loss']:.4f}", "" if seen["dev_f1"] is None else percent(seen["dev_f1"])]
                for epoch, seen in enumerate(history, 1)
            ]
            parts.append(markdown_table(["Epoch", "Loss", "Dev F1"], rows))
    if "cascade" in model.record and not model.fallback:
        parts += ["# What the transformers read", cascade_table(model.record["cascade"])]
    parts += ["# The recipe", f"```toml\n{model.recipe.as_toml()}```"]
    if model.fallback:
        opening = ["# A cascade", "The small model comes first, and then the large one."]
        parts = [*opening, cascade_table(model.record["cascade"]), *parts, describe(model.fallback.model)]
    return "\n\n".join(parts)


def cascade_table(points: Sequence[dict[str, Any]]) -> str:
    rows = [[percent(point["share"]), percent(point["f1"]), "chosen" if point["chosen"] else ""] for point in points]
    return markdown_table(["% of tokens passed on", "Dev F1", ""], rows)


def _facts(model: Model) -> Iterator[tuple[str, object]]:
    record, vectors, calibration = model.record, model.resources.vectors, model.decoder.calibration
    yield "Types", ", ".join(model.labels.types)
    yield "Language ids", model.languages and ", ".join(model.languages.ids)
    yield "Weights", f"{model.weight_count:,}"
    yield "Word vectors", vectors is not None and f"{len(vectors.words):,} words, {vectors.matrix.shape[1]} wide"
    yield "Listed names", f"{len(model.resources.gazetteer):,}"
    yield "Decoder", f"{model.recipe.decoder.kind}, with a bias of {model.decoder.outside_bias:g} on O"
    yield (
        "Cascade",
        (doubt := model.decoder.min_doubt) and f"transformers read sentences with a doubt above {doubt:.3g}",
    )
    yield "Scores", "not calibrated" if (calibration.slope, calibration.intercept) == (1, 0) else "calibrated"
    yield "Training sentences", record.get("sentences") and f"{record['sentences']:,}"
    yield "Training words", any(getattr(m.featurizer, "listed_hashes", ()) for m in model.members) and _LISTED_WORDS
    yield "Dev F1", record.get("dev_f1") is not None and dev_score(record)


def _layers(member: TrainedMember) -> str:
    weights: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for name, array in member.arrays.items():
        layer = name.partition("/")[0]
        weights[layer] += array.size
        sizes[layer] += array.nbytes
    # By length first, so that layer_10 comes after layer_9.
    order = sorted(weights, key=lambda layer: (layer.rstrip("0123456789"), len(layer), layer))
    rows = [[layer, f"{weights[layer]:,}", f"{sizes[layer] / 1e6:.2f}"] for layer in order]
    return markdown_table(
        ["Layer", "Weights", "MB"], [*rows, ["All", f"{weights.total():,}", f"{sizes.total() / 1e6:.2f}"]]
    )
