"""What tagging gives back."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from csw_ner.corpus.sentence import Sentence

Evidence = tuple[list[str], float | None]
"""The list matches at a word, and the weight of its gate."""


class Found(NamedTuple):
    """An entity, by its place among the words of all the sentences in turn."""

    start: int
    end: int
    label: str
    score: float
    name: tuple[str, ...] = ()
    """The words of the listed name that it stands for, if they may not be its own."""


@dataclass(frozen=True)
class Entity:
    """A name in a text.

    Attributes:
        start: The offset of its first character.
        end: The offset after its last.
        text: As it was typed.
        label: Its type.
        score: The probability that it is exactly right.
        id: That of a listed name which it matches, if the list gives one.

    Example:
        [(entity.text, entity.label) for entity in tagger.tag(["Vamos a Madrid"])[0].entities]
    """

    start: int
    end: int
    text: str
    label: str
    score: float
    id: str | None = None


@dataclass(frozen=True)
class WordExplanation:
    text: str
    matches: list[str]
    """The listed names that it is part of, such as `B-PER`: those that the networks were given, and an overlay's."""
    gate: float | None
    """The gate's weight on the transformer (2021) or the BiLSTM (2018), averaged over the members with one."""


@dataclass(frozen=True)
class TaggedText:
    """The result for one text.

    Attributes:
        text: As it was given.
        entities: In the order of the text.
        tokens: Its words.
        tags: A BIO tag for each word.
        words: Each word's matches and gate weight, with `explain=True`.

    Example:
        tagger.tag(["Vamos a Madrid"])[0].to_dict()
    """

    text: str
    entities: list[Entity]
    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    words: list[WordExplanation] | None = None

    @property
    def doubt(self) -> float:
        """How many of its entities are expected to be wrong. The texts with most are the ones most worth labelling."""
        return sum(1 - entity.score for entity in self.entities)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner tag` writes."""
        entities = [{**vars(entity), "score": round(entity.score, 4)} for entity in self.entities]
        for entity in entities:
            if entity["id"] is None:
                del entity["id"]
        explained = {} if self.words is None else {"words": [asdict(word) for word in self.words]}
        return {"text": self.text, "entities": entities, **explained}


@dataclass(frozen=True)
class Dispute:
    """A labelled sentence that a model would tag otherwise. `number` is its place in the corpus, from 1."""

    number: int
    gold: Sentence
    predicted: Sentence
    log_odds: float
    """The natural log of how many times as likely the model finds its own tags as the gold ones."""
