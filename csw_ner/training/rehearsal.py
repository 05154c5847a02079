"""Rehearsal: a fine-tuned model keeps learning what its source would say, so that it forgets little.

This is learning without forgetting (Li and Hoiem 2016). The source's corpus is not at hand, so the text is generated.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csw_ner.corpus.folding import text_key
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.reading import SAMPLE, read_corpus
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.model.model import Model
from csw_ner.networks.augmentation import AugmentationKeys, name_swapped_copies
from csw_ner.networks.inheritance import teaches_new_type
from csw_ner.networks.inputs import Inputs

_TINY = 1e-30
_RANDOM_SENTENCES, _COPIES = 1500, 4
_COMMON_WORDS, _FLATTENING = 60_000, 30
_SHARE_WITH_A_NAME, _SHARE_MISSPELLED = 0.5, 0.06
_MENTIONS_THAT_TEACH, _MENTIONS_THAT_REMIND = 10, 100


def needs_rehearsal(members: Sequence[AugmentationKeys], train: Sequence[Sentence], source: Model) -> bool:
    """Whether to rehearse.

    `auto` does if the data leaves old types unlabelled, or teaches a new one beside few old ones.
    Other data keeps the old types alive by itself, and rehearsal would pull it towards the source's conventions.
    """
    if (asked := {member.rehearsal for member in members} - {0}) != {"auto"}:
        return bool(asked)
    old = sum(count for name, count in count_entities(train).items() if name in source.labels.types)
    is_teaching = teaches_new_type(train, source.labels, _MENTIONS_THAT_TEACH)
    return (is_teaching and old < _MENTIONS_THAT_REMIND) or any(sentence.labelled_types for sentence in train)


def with_rehearsal(train: Inputs, source: Model, labels: Labels, casing: str) -> Inputs:
    """Return `train` with sentences to rehearse, and with the source's probabilities wherever its own tags leave a
    choice.
    """
    # A sample sentence that is being taught must not also be rehearsed with the source's labels.
    taught = {text_key(sentence.tokens) for sentence in train.sentences}
    sample = [sentence for sentence in read_corpus(SAMPLE / "train.conll") if text_key(sentence.tokens) not in taught]
    generated = Inputs.prepare(_generated(sample, source, np.random.default_rng(0)), train.resources, casing).sentences
    if not generated:
        return train
    rows = source.word_probabilities(generated, labels)
    rehearsal = with_probabilities(likeliest_tags(generated, rows, labels), rows)
    own = within_allowed(source.word_probabilities(train.sentences, labels), labels.allowed(train.sentences))
    pairs = zip(train.sentences, with_probabilities(train.sentences, own))
    sentences = [given if given.probabilities is not None else filled for given, filled in pairs]
    return replace(train, sentences=sentences, rehearsal=rehearsal, reused=False)


def _generated(sample: Sequence[Sentence], source: Model, rng: np.random.Generator) -> list[Sentence]:
    """Return the bundled sample with listed names swapped in, and runs of common words around listed names."""
    lists, vectors = source.resources.gazetteer, source.resources.vectors
    sentences = [*sample, *name_swapped_copies(sample, lists, _COPIES, rng)]
    if vectors is None:
        return sentences
    names = [name for kind in lists.types for name in lists.draw(kind, _RANDOM_SENTENCES, rng) if len(name) <= 3]
    words = vectors.words[:_COMMON_WORDS]
    zipf = 1 / (np.arange(len(words)) + _FLATTENING)
    lengths = rng.integers(3, 14, _RANDOM_SENTENCES)
    for drawn in np.split(rng.choice(len(words), lengths.sum(), p=zipf / zipf.sum()), np.cumsum(lengths)[:-1]):
        tokens = [_misspelled(words[i], rng) if rng.random() < _SHARE_MISSPELLED else words[i] for i in drawn]
        if names and rng.random() < _SHARE_WITH_A_NAME:
            place, case = rng.integers(len(tokens) + 1), str.lower if rng.random() < 0.25 else str.capitalize
            tokens[place:place] = map(case, names[rng.integers(len(names))])
        sentences.append(Sentence(tokens))
    return sentences


def _misspelled(word: str, rng: np.random.Generator) -> str:
    """Drop or repeat one letter. Or a new type would take every word that has no vector."""
    place = int(rng.integers(len(word)))
    return word[:place] + word[place] * int(rng.choice([0, 2, 3])) + word[place + 1 :] or word


def within_allowed(probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Share each word's probability out among its allowed labels."""
    kept = allowed * (probabilities + _TINY)
    shares: np.ndarray = kept / kept.sum(axis=1, keepdims=True)
    return shares


def likeliest_tags(sentences: Sequence[Sentence], probabilities: np.ndarray, labels: Labels) -> list[Sentence]:
    """Tag the sentences with the likeliest labels that are valid BIO."""
    chain = Chain.of(np.zeros((len(labels), len(labels)))).constrained()
    return labels.tagged(sentences, viterbi(np.log(probabilities + _TINY), list(map(len, sentences)), chain))


def with_probabilities(sentences: Sequence[Sentence], probabilities: np.ndarray) -> list[Sentence]:
    """Give each sentence its rows of `probabilities`."""
    rows = np.split(probabilities, np.cumsum(list(map(len, sentences))))
    return [replace(sentence, probabilities=own) for sentence, own in zip(sentences, rows)]
