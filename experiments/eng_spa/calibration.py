"""Are scores probabilities? The expected calibration error of three models, on tweets that their fit did not see."""

import numpy as np

import csw_ner
from experiments import common
from experiments.spanglish import open_data

BINS, TRAINED_ON = 10, 12_000
NOTHING = [csw_ner.Sentence(["."], ["O"])]

args = common.start(common.parser(__doc__), small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")


def judged(tagger: csw_ner.Tagger, gold: common.Sentences) -> list[tuple[float, bool]]:
    """The score of each entity of a type that `gold` labels, and whether it is right."""
    found = []
    for sentence, result in zip(gold, tagger.tag([s.tokens for s in gold])):
        for span, entity in zip(csw_ner.Sentence(result.tokens, result.tags).spans(), result.entities, strict=True):
            if span.label in (sentence.labelled_types or [span.label]):
                found.append((entity.score, span in sentence.spans()))
    return found


def error(scores: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum(scores * BINS, BINS - 1).astype(int)
    return np.abs(np.bincount(bins, scores - right)).sum() / len(scores)


def row(name: str, tagger: csw_ner.Tagger, gold: common.Sentences) -> list[object]:
    """Calibrating on nothing undoes a model's calibration."""
    before = np.array(judged(tagger.calibrated(NOTHING), gold)).T
    scores, right = np.array(judged(tagger, gold)).T
    by_chance = np.mean([error(scores, draw < scores) for draw in np.random.default_rng(0).random((200, len(scores)))])
    return [name, f"{len(scores):,}", *(f"{value:.3f}" for value in (error(*before), error(scores, right), by_chance))]


seen, unseen = train[:TRAINED_ON], train[TRAINED_ON:]
small, fast = csw_ner.train("small", seen, dev), csw_ner.train("fast", seen, dev, overrides={"teacher.model": ""})
rows = [
    row("`spanglish`", csw_ner.load("spanglish"), open_data.eng_spa(args.data, "train")),
    row("`small`", small, unseen),
    row("`fast`, with no teacher", fast, unseen),
]
common.report(
    args.results / "eng-spa/calibration.md",
    common.table(["", "Entities", "Error before", "After", "If perfect"], rows),
    f"The gap between score and precision, averaged over {BINS} bins of equal width. The last column is what chance "
    "leaves of it with so few entities. The fit is to dev. The error is on the training tweets that a model "
    f"was not given: `small` and `fast` learn from the first {TRAINED_ON:,}.",
)
