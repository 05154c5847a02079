"""Hiding and adding matches in training, so that the network neither ignores its list nor trusts it blindly."""

from collections.abc import Sequence

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.gazetteer.index import Match
from csw_ner.section import Section, Share

_FALSE_MATCH_LENGTHS = (1, 1, 1, 1, 2, 2, 3)


class MatchNoiseKeys(Section):
    hide_matches: Share = 0.2
    hide_true_matches: Share = 0.0
    add_true_matches: Share = 0.3
    add_false_matches: Share = 0.05


def disturb(
    matches: Sequence[Match], sentence: Sentence, types: Sequence[str], config: MatchNoiseKeys, rng: np.random.Generator
) -> list[Match]:
    """A sentence's matches as another list might have had them.

    This comes before the longest are chosen, so a hidden name uncovers the shorter ones inside it, just as a
    name that the list lacks would.
    """
    found = {(start, end): set(names) for start, end, names in matches if rng.random() >= config.hide_matches}
    for start, end, label in sentence.spans():
        draw = rng.random()
        if draw < config.add_true_matches and label in types:
            found.setdefault((start, end), set()).add(label)
        elif draw >= 1 - config.hide_true_matches:
            found.pop((start, end), None)
    for start in np.flatnonzero(rng.random(len(sentence)) < config.add_false_matches).tolist():
        end = min(start + _FALSE_MATCH_LENGTHS[rng.integers(len(_FALSE_MATCH_LENGTHS))], len(sentence))
        found.setdefault((start, end), set()).add(types[int(rng.integers(len(types)))])
    return [Match(start, end, tuple(sorted(names))) for (start, end), names in found.items()]
