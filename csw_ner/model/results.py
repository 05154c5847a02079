"""What tagging gives back."""

from dataclasses import dataclass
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
    """If an overlay's list found it, the words of the name that it matched."""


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


@dataclass(slots=True)
class Word:
    """A word of a tagged text. What was not asked for is None.

    Attributes:
        text: As it was typed.
        start: With `languages=True`, the offset of its first character.
        end: The offset after its last.
        language: Its language id, as the training data spelled it.
        matches: With `explain=True`, the listed names that it is part of, such as `B-PER`.
        gate: The gate's weight on the transformer (2021) or the BiLSTM (2018), averaged over the members with one.
        listed_as: In an entity that an overlay's list found, the name that it matched, in lower case.
        listed_in: The file of that list.

    Example:
        [word.language for word in tagger.tag(["Vamos this Friday"], languages=True)[0].words]
    """

    text: str
    start: int | None = None
    end: int | None = None
    language: str | None = None
    matches: list[str] | None = None
    gate: float | None = None
    listed_as: str | None = None
    listed_in: str | None = None

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"text": self.text}
        if self.language is not None:
            fields = {"start": self.start, "end": self.end, "text": self.text, "language": self.language}
        if self.matches is not None:
            fields |= {"matches": self.matches, "gate": self.gate}
        if self.listed_as is not None:
            fields |= {"listed_as": self.listed_as, "listed_in": self.listed_in}
        return fields


@dataclass(frozen=True)
class TaggedText:
    """The result for one text.

    Attributes:
        text: As it was given.
        entities: In the order of the text.
        tokens: Its words.
        tags: A BIO tag for each word.
        words: Each word's language, with `languages=True`, and its matches and gate weight, with `explain=True`.

    Example:
        tagger.tag(["Vamos a Madrid"])[0].to_dict()
    """

    text: str
    entities: list[Entity]
    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    words: list[Word] | None = None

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
        words = {} if self.words is None else {"words": [word.to_dict() for word in self.words]}
        return {"text": self.text, "entities": entities, **words}


@dataclass(frozen=True)
class Dispute:
    """A labelled sentence that a model would tag otherwise. `number` is its place in the corpus, from 1."""

    number: int
    gold: Sentence
    predicted: Sentence
    log_odds: float
    """The natural log of how many times as likely the model finds its own tags as the gold ones."""
