"""Saying how a port's stage differs from ours: by a formula, by a known mistake, or only in some places."""

from collections.abc import Callable, Iterator
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from csw_ner.networks.batching import ranges
from csw_ner.ports.matching import DOUBTFUL, Counterpart, Matching, is_equal
from csw_ner.ports.mistakes import mistakes_at
from csw_ner.ports.padding import spelling_lengths
from csw_ner.ports.stages import Stage

_WORDS_SHOWN, _WORDS_AROUND = 5, 3
_SHORTEST_LONG_WORD = 5
_SMALL = 0.01


class Diagnosis(NamedTuple):
    counterpart: Counterpart
    hint: str


def diagnose(matching: Matching, stage: Stage) -> Diagnosis:
    """Explain a stage that departs. The answer may be about another array, or about a stage that it is made from."""
    found = matching.found[stage]
    if not np.isfinite(found.rows).all():
        return Diagnosis(found, "It holds NaN or infinity. Look for a division by zero, or a row that is all masked.")
    # In a trace, the latest array that a formula explains is the one that the port goes on with.
    is_settled = not matching.is_trace or stage.own_name == "emissions"
    others = [found] if is_settled else matching.free_for(stage)[::-1]
    for candidate in others:
        if hint := _by_formula(stage, candidate.rows):
            return Diagnosis(candidate, hint)
    for parent in stage.parents if matching.is_trace else ():
        for candidate in _made_after(matching, parent):
            if hint := _by_formula(parent, candidate.rows):
                return Diagnosis(candidate, f"It is right at first, and is then changed. {hint}")
    number, rows = stage.sentence_rows(int(_gaps(found).argmax()))
    sentence, theirs = stage.run.features.batch(np.array([number])), [c.aligned[rows] for c in others]
    for mistake in mistakes_at(stage, sentence):
        result = mistake.result(stage, sentence)
        for candidate, own in zip(others, theirs):
            if _is_same_change(stage, stage.rows[rows], result, own):
                return Diagnosis(candidate, mistake.hint)
    return Diagnosis(found, _by_place(found))


def worst_words(found: Counterpart) -> list[tuple[str, float]]:
    """Return the words that differ most, each in brackets among its neighbours, with its largest difference."""
    gaps, shown = _gaps(found), dict[str, float]()
    for row in np.argsort(-gaps, kind="stable")[: 4 * _WORDS_SHOWN].tolist():
        sentence, place = found.stage.word_at(row)
        before, after = sentence.tokens[:place][-_WORDS_AROUND:], sentence.tokens[place + 1 :][:_WORDS_AROUND]
        if gaps[row] > 1e-4:
            shown.setdefault(" ".join([*before, f"[{sentence.tokens[place]}]", *after]), float(gaps[row]))
    return list(shown.items())[:_WORDS_SHOWN]


def _gaps(found: Counterpart) -> np.ndarray:
    gaps: np.ndarray = np.nan_to_num(np.abs(found.stage.rows - found.aligned), nan=1e30).max(axis=1)
    return gaps


def _made_after(matching: Matching, stage: Stage) -> list[Counterpart]:
    own, candidates = matching.found.get(stage), matching.candidates[stage]
    later = candidates[candidates.index(own) + 1 :] if own else []
    return [candidate for candidate in later if not candidate.agrees]


def _is_same_change(stage: Stage, ours: np.ndarray, mistaken: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether a mistake explains all but a hundredth of the difference."""
    if stage.own_name == "emissions":
        ours, mistaken, theirs = map(_centred, (ours, mistaken, theirs))
    return bool(np.abs(mistaken - theirs).max() < _SMALL * np.abs(mistaken - ours).max())


def _centred(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _by_formula(stage: Stage, theirs: np.ndarray) -> str:
    """Return how their values follow from ours, if they do."""
    ours, is_emissions = stage.rows, stage.own_name == "emissions"
    if hint := _by_activation(ours, theirs, is_emissions):
        return hint
    if is_emissions:
        ours, theirs = _centred(ours), _centred(theirs)
    width, differences = ours.shape[1], theirs - ours

    def explains(rows: np.ndarray) -> bool:
        return bool(np.abs(rows - theirs).max() < _SMALL * min(np.abs(differences).max(), theirs.std()))

    if explains(ours * (scale := np.vdot(ours, theirs) / (np.vdot(ours, ours) + 1e-30))):
        return f"It differs by a scale: yours is {scale:.4g} times ours. Look for a stray factor, such as dropout's."
    if width > 1 and explains(ours + differences.mean(axis=1, keepdims=True)):
        return "It differs by a constant in each row. Look for a normalization that only one side has."
    if explains(ours + differences.mean(axis=0)):
        return "It differs by a constant in each column. Look for a bias that is missing, or added twice."
    if width % 2 == 0 and explains(np.roll(ours, width // 2, axis=1)):
        return "It has its halves in the other order. Ours has the forward half, or the BiLSTM's, first."
    if is_equal(np.sort(ours), np.sort(theirs)) and not is_equal(ours, theirs):
        return "It has our columns in another order. Look at the order in which its parts are concatenated."
    if explains(1 - ours):
        return "It is 1 minus ours."
    if len(stage.parents) == 3 and explains(stage.parents[0].rows + stage.parents[1].rows - ours):
        first, second, _ = (parent.own_name for parent in stage.parents)
        return f"The gate has its two sides in the other order. Ours is gate * {first} + (1 - gate) * {second}."
    row_scales = (ours * theirs).sum(axis=1, keepdims=True) / (np.square(ours).sum(axis=1, keepdims=True) + 1e-30)
    if width > 2 and np.median(np.abs(row_scales - 1)) > _SMALL and explains(ours * row_scales):
        return "It differs by a scale in each row. Look for a normalization, or for what a mean is divided by."
    return ""


def _within(values: np.ndarray, low: float, high: float, inverse: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Undo an activation whose results lie from `low` to `high`. Near either end that cannot be done, and gives NaN."""
    if values.min() < low or values.max() > high:
        return np.full(values.shape, np.nan)
    return inverse(np.where((values > low + 0.01) & (values < high - 0.01), values, np.nan))


def _undo_gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    inputs = np.linspace(0, 40, 8000)
    return np.where(values > 0, np.interp(values, inputs * ndtr(inputs), inputs), np.nan)


_INVERSES: dict[str, tuple[float, float, Callable[[np.ndarray], np.ndarray]]] = {
    "none": (-np.inf, np.inf, lambda y: y),
    "relu": (0, np.inf, lambda y: y),
    "tanh": (-1, 1, np.arctanh),
    "sigmoid": (0, 1, lambda y: np.log(y / (1 - y))),
    "hard sigmoid": (0, 1, lambda y: 6 * y - 3),
    "Keras 2's hard sigmoid": (0, 1, lambda y: 5 * y - 2.5),
    "GELU": (-0.171, np.inf, _undo_gelu),
}


def _by_activation(ours: np.ndarray, theirs: np.ndarray, is_emissions: bool) -> str:
    if is_equal(ours, theirs):
        return ""
    if theirs.shape[1] > 1 and is_equal(np.exp(ours - np.logaddexp.reduce(ours, axis=1, keepdims=True)), theirs):
        return "It differs by an activation: yours has a softmax. Give logits or log-probabilities, as a loss expects."
    step = 1 + ours.size // 20_000
    inputs = [{name: _within(rows[::step], *how) for name, how in _INVERSES.items()} for rows in (ours, theirs)]
    for own, other in permutations(_INVERSES, 2):
        gaps = inputs[1][other] - inputs[0][own]
        is_known = np.isfinite(gaps)
        if is_emissions:  # they are known only up to a constant in each row
            gaps = gaps - gaps[np.arange(len(gaps)), is_known.argmax(axis=1)][:, None]
        spare = is_known.sum() - is_emissions * is_known.any(axis=1).sum()
        is_changed = {own, other} != {"none", "relu"} or (ours.min() < 0) != (theirs.min() < 0)
        if is_changed and spare > 0.02 * gaps.size and np.abs(gaps[is_known]).max() < 2e-3:
            leaky = ", or a leaky one," if (own, other) == ("relu", "none") else ""
            return f"It differs by an activation: yours has {other}{leaky} where ours has {own}."
    return ""


def _by_place(found: Counterpart) -> str:
    """Say where the difference lies, and where it does not."""
    stage, gaps = found.stage, np.abs(found.stage.rows - found.aligned)
    is_wrong = gaps > max(2e-5 * np.abs(stage.rows).max(), 1e-3 * gaps.max(), 1e-5)
    hints = [*_wrong_half(stage, is_wrong.any(axis=0)), *islice(_wrong_rows(stage, is_wrong.any(axis=1)), 1)]
    if hints:
        return " ".join(hints)
    if found.distance < _SMALL:
        return "It differs slightly everywhere. Look at a constant, such as LayerNorm's epsilon, or at GELU's formula."
    if found.likeness < DOUBTFUL:
        return f"It has nothing in common with ours. Look at its weights. If {found.name} is another stage, map it."
    return "It differs at nearly every word, though all that it is made from agrees. Look at this layer's formula."


def _wrong_half(stage: Stage, is_wrong: np.ndarray) -> Iterator[str]:
    if stage.own_name in ("bilstm", "gazetteer_encoder"):
        forward, backward = (half.any() for half in np.split(is_wrong, 2))
        if backward and not forward:
            yield "It differs only in the backward half. See which step that direction starts at, and which is kept."
        if forward and not backward:
            yield "It differs only in the forward half."


def _wrong_rows(stage: Stage, is_wrong: np.ndarray) -> Iterator[str]:
    """Yield descriptions of the rows that differ, from the most telling."""
    if is_wrong.all() or not is_wrong.any():
        return
    if stage.own_name == "char_cnn":
        sizes = spelling_lengths(stage.run.batch)[stage.run.batch["spelling"]]
        if (shortest := sizes[is_wrong].min()) >= _SHORTEST_LONG_WORD and is_wrong[sizes >= shortest].mean() > 0.5:
            yield f"It differs only in long words, of {shortest} characters or more. Look at where words are cut."
        if not is_wrong[sizes == sizes.max()].any():
            yield "It differs only beside the characters' padding. Mask that after each convolution, and in pooling."
    lengths = np.repeat(stage.lengths, stage.lengths)
    from_start = ranges(np.zeros_like(stage.lengths), stage.lengths)
    from_end = lengths - 1 - from_start
    is_padded = lengths < lengths.max()
    if not is_wrong[~is_padded].any() and is_wrong[is_padded & (from_end == 0)].mean() > 0.5:
        yield "It differs only beside padding: the longest sentence agrees. Mask the padding, or pack the sentences."
    from_edge = np.minimum(from_start, from_end)
    if from_edge[is_wrong].max() < from_edge.max() and is_wrong[from_edge == 0].mean() > 0.3:
        yield "It differs only at a sentence's ends. Beyond them, ours sees zeros, and no other sentence."
    if is_wrong.mean() < 0.9:
        yield f"It differs in {is_wrong.sum():,} of {len(is_wrong):,} rows. See what the worst words have in common."
