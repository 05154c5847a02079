"""A part-of-speech tagger for the CMU ARK tagset: a CRF over spelling and the ARK word clusters."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from csw_ner.corpus.layouts.roles import ARK_TAGS
from csw_ner.corpus.reading import read_corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.crfsuite import Example, fit_crf
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.errors import InputError
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.hashing import hash_file, hash_value
from csw_ner.files.lines import read_lines
from csw_ner.resources.cache import cached

logger = logging.getLogger(__name__)

TAGS = sorted(ARK_TAGS)

ARK_FILES = ("oct27.conll", "6mpaths")
_TAG_IDS = {tag: index for index, tag in enumerate(TAGS)}
_SHAPES = [(re.compile(pattern), shape) for pattern, shape in [("[A-Z]+", "A"), ("[a-z]+", "a"), (r"\d+", "0")]]


class PosTagger:
    """Every feature looks at one word: itself, the one before or the one after.

    So a word's scores in those three roles are summed once, however often it occurs.
    """

    def __init__(
        self, features: list[str], state: np.ndarray, transitions: np.ndarray, clusters: dict[str, str]
    ) -> None:
        self._features = {feature: row for row, feature in enumerate(features)}
        self._state = state
        self._transitions = transitions
        self._clusters = clusters
        self._scores = lru_cache(maxsize=100_000)(self._score_word)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the tagger without its cache of scores, which cannot be pickled."""
        return PosTagger, (list(self._features), self._state, self._transitions, self._clusters)

    @classmethod
    def train(cls, sentences: Sequence[Sentence], clusters: dict[str, str]) -> "PosTagger":
        numbers: dict[str, int] = {}

        def example(sentence: Sentence) -> Example:
            roles = [_word_features(word, clusters) for word in sentence.tokens]
            words = [
                [*own, *(roles[i - 1][1] if i else ()), *(roles[i + 1][2] if i + 1 < len(roles) else ())]
                for i, (own, _, _) in enumerate(roles)
            ]
            items = [{str(numbers.setdefault(name, len(numbers))): 1.0 for name in word} for word in words]
            return items, _given_ids(sentence)

        examples = [example(sentence) for sentence in sentences]
        weights = fit_crf(examples, (len(numbers), len(TAGS)), c1=0.1, c2=0.5, iterations=60)
        used = np.count_nonzero(weights.state, axis=1) > 0
        features = [name for name, row in numbers.items() if used[row]]
        return cls(features, weights.state[used], weights.transitions, clusters)

    @classmethod
    def from_ark(cls, folder: Path) -> "PosTagger":
        """Return the tagger for a folder with `oct27.conll` and `6mpaths`. It is trained once, then cached."""
        corpus, clusters = (folder / name for name in ARK_FILES)
        for file in (corpus, clusters):
            if not file.is_file():
                raise InputError(f"{file} is missing. Get the POS data with: csw-ner fetch ark-pos")

        def write(path: Path) -> None:
            logger.info("Training the POS tagger, once")
            cls.train(read_corpus(corpus, columns="token,pos"), dict(_read_clusters(clusters))).save(path)

        return cached("pos", [hash_file(corpus), hash_file(clusters)], write, cls.load)

    def save(self, path: Path) -> None:
        notes = {"features": list(self._features), "clusters": self._clusters}
        save_arrays(path, {"state": self._state, "transitions": self._transitions}, notes)

    @classmethod
    def load(cls, path: Path) -> "PosTagger":
        arrays, notes = load_arrays(path)
        return cls(notes["features"], arrays["state"], arrays["transitions"], notes["clusters"])

    @property
    def fingerprint(self) -> str:
        return hash_value([list(self._features), self._transitions.tolist()])

    def tag_ids(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """Return each word's place in `TAGS`, flat. A sentence that came with POS tags keeps them."""
        lengths = [len(sentence) for sentence in sentences]
        if not any(lengths):
            return np.zeros(0, np.int32)
        distinct: dict[str, int] = {}
        words = np.array([distinct.setdefault(word, len(distinct)) for s in sentences for word in s.tokens])
        own, as_previous, as_next = np.stack([self._scores(word) for word in distinct], axis=1)
        bounds = np.cumsum([0, *lengths])
        followers = np.setdiff1d(np.arange(len(words)), bounds)
        emissions = own[words]
        emissions[followers] += as_previous[words[followers - 1]]
        emissions[followers - 1] += as_next[words[followers]]
        ids = viterbi(emissions, lengths, Chain.of(self._transitions)).astype(np.int32)
        for sentence, (start, end) in zip(sentences, pairwise(bounds)):
            if sentence.pos is not None:
                ids[start:end] = _given_ids(sentence)
        return ids

    def _score_word(self, word: str) -> np.ndarray:
        scores = np.empty((3, len(TAGS)), np.float32)
        for role, names in enumerate(_word_features(word, self._clusters)):
            rows = [row for row in map(self._features.get, names) if row is not None]
            self._state.take(rows, axis=0).sum(axis=0, out=scores[role])
        return scores


def _word_features(word: str, clusters: dict[str, str]) -> tuple[list[str], list[str], list[str]]:
    """Return what a word says about itself, about the word after it, and about the word before it."""
    lower = word.lower()
    shape = word
    for pattern, replacement in _SHAPES:
        shape = pattern.sub(replacement, shape)
    path = clusters.get(lower) or clusters.get(lower.lstrip("#"), "")
    own = ["bias", f"word={lower}", f"shape={shape[:5]}", f"first={shape[:1]}"]
    own += [f"prefix={lower[:n]}" for n in (1, 2, 3) if n < len(lower)]
    own += [f"suffix={lower[-n:]}" for n in (1, 2, 3, 4) if n < len(lower)]
    own += [f"cluster={path[:n]}" for n in range(2, len(path) + 2, 2)]
    context = [f"word={lower}", f"first={shape[:1]}", *{f"cluster={path[:n]}": 0 for n in (4, 8, 12)}]
    return own, [f"previous {name}" for name in context], [f"next {name}" for name in context]


def _given_ids(sentence: Sentence) -> list[int]:
    try:
        return [_TAG_IDS[tag] for tag in sentence.pos or ()]
    except KeyError as error:
        raise InputError(
            f"The POS tag {error} is not in the CMU ARK tagset. Skip that column with `_` in --columns, "
            "and tags will be predicted."
        ) from error


def _read_clusters(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in read_lines(path):
        fields = line.split("\t")
        if len(fields) == 3:
            yield fields[1], fields[0]
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected a cluster, a word and a count, with tabs between.")
