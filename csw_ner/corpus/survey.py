"""What a corpus file holds, and what in it is worth a look before training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from csw_ner.corpus.layouts.base import CorpusFile
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.splits import count_overlap

RARE_BELOW = 10


@dataclass(frozen=True)
class Survey:
    format: str
    sentences: int
    tokens: int
    entities: dict[str, int]
    rare_types: list[str]
    invalid_lines: list[int]
    """Where an entity starts with `I-`. That is usual in IOB1, and a slip in BIO."""
    duplicates: int
    overlap: dict[str, int]
    """For each other file, how many of these sentences it has too."""


def survey(file: CorpusFile, others: Mapping[str, CorpusFile]) -> Survey:
    sentences = file.sentences
    entities = count_entities(sentences)
    texts = _texts(file)
    return Survey(
        format=file.layout,
        sentences=len(sentences),
        tokens=sum(map(len, sentences)),
        entities=entities,
        rare_types=[name for name, count in entities.items() if count < RARE_BELOW],
        invalid_lines=[line for sentence in sentences for line in _invalid_lines(sentence)],
        duplicates=len(texts) - len(set(texts)),
        overlap={
            name: count_overlap(other.sentences, sentences) if file.has_tokens and other.has_tokens else 0
            for name, other in others.items()
        },
    )


def answers(submission: CorpusFile, test: CorpusFile) -> bool:
    """Whether a file is meant as a submission for another: labels alone, or labels for mostly its bare sentences."""
    if submission.sentences[0].tags is None or not test.has_tokens:
        return False
    is_bare = test.sentences[0].tags is None
    texts = set(_texts(submission))
    return not submission.has_tokens or (is_bare and 2 * len(texts.intersection(_texts(test))) > len(texts))


def _texts(file: CorpusFile) -> list[Sequence[str]]:
    return [sentence.tokens for sentence in file.sentences] if file.has_tokens else []


def _invalid_lines(sentence: Sentence) -> list[int]:
    valid = set(sentence.spans(strict=True))
    return [sentence.lines[span.start] for span in sentence.spans() if span not in valid]
