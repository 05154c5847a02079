"""Tagging with a trained model."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import bio_labels
from csw_ner.errors import InputError
from csw_ner.gazetteer.lists import GazetteerSource, load_gazetteer
from csw_ner.limits import check_sentence_size
from csw_ner.model import Model
from csw_ner.networks.inputs import Inputs
from csw_ner.progress import track
from csw_ner.recipes.schema import Precision, Recipe
from csw_ner.results import Entity, TaggedText, WordExplanation
from csw_ner.scoring.metrics import Scores, score
from csw_ner.storage.lines import StrPath
from csw_ner.text.tokenizer import Token, TokenizerName, tokenize
from csw_ner.training.decoder import Decoder

logger = logging.getLogger(__name__)

_WORDS_AT_ONCE = 50_000


class Tagger:
    """Made by `train` or `load`. It never changes, so threads can share it."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def recipe(self) -> Recipe:
        return self._model.recipe

    @property
    def record(self) -> dict[str, Any]:
        """How it was trained: `inputs` (hashes), `history` (each member's epochs) and `dev_f1`."""
        return self._model.record

    @property
    def labels(self) -> list[str]:
        return bio_labels(self._model.decoder.types)

    def tag(
        self, texts: Iterable[str | Sequence[str]], *, explain: bool = False, tokenizer: TokenizerName | None = None
    ) -> list[TaggedText]:
        """Find the entities in raw texts, or in lists of tokens, whose text is the tokens joined by spaces."""
        if isinstance(texts, str):
            raise InputError("tag() takes a list of texts. For one text, use tag([text]).")
        items = [_split(text, number, tokenizer or self.recipe.text.tokenizer) for number, text in enumerate(texts, 1)]
        sentences = [Sentence([token.text for token in tokens]) for _, tokens in items]
        remaining = iter(items)
        results = []
        for chunk in _chunks(sentences):
            inputs = self._model.prepare(chunk)
            emissions, gates = self._scores(inputs, explain)
            labelled = self._model.decoder.label(chunk, emissions)
            scores = iter(self._model.decoder.probabilities(labelled, emissions))
            evidence = zip(self._match_names(inputs), gates) if explain else iter(())
            for sentence, (text, tokens) in zip(labelled, remaining):
                offsets = [(tokens[start].start, tokens[end - 1].end, label) for start, end, label in sentence.spans()]
                entities = [Entity(start, end, text[start:end], label, next(scores)) for start, end, label in offsets]
                words = [WordExplanation(token, *next(evidence)) for token in sentence.tokens] if explain else None
                results.append(TaggedText(text, entities, tuple(sentence.tokens), tuple(sentence.tags or ()), words))
        return results

    def predict(self, corpus: Corpus) -> list[Sentence]:
        """A corpus's sentences, with predicted tags in place of any that they had."""
        chunks = list(_chunks(as_sentences(corpus)))
        return [
            sentence
            for chunk in track(chunks, "Tagging" if len(chunks) > 1 else None)
            for sentence in self._model.decoder.label(chunk, self._scores(self._model.prepare(chunk))[0])
        ]

    def evaluate(self, corpus: Corpus) -> Scores:
        gold = as_sentences(corpus)
        return score(gold, self.predict(gold))

    def member(self, number: int) -> "Tagger":
        """One member of the ensemble alone, decoded by its own scores."""
        recipe, network = self.recipe.member_alone(number), self._model.networks[number]
        return Tagger(Model(recipe, self._model.resources, [network], Decoder.of_networks([network])))

    def with_gazetteer(self, *sources: GazetteerSource, keep_own: bool = False) -> "Tagger":
        """The same networks with other lists, in place of the model's own or, with `keep_own`, beside them."""
        gazetteer = load_gazetteer(*sources)
        readers = [types for network in self._model.networks if (types := network.featurizer.gazetteer_types)]
        if not readers:
            logger.warning("This model was trained without a gazetteer, so the lists change nothing.")
        for types in readers:
            if unknown := sorted(set(gazetteer.types) - set(types)):
                raise InputError(
                    f"The gazetteer has names of type {', '.join(unknown)}, but the model learned to read only "
                    f"{', '.join(types)}. Rename those types, or train with a list that has them."
                )
        if keep_own:
            gazetteer = self._model.resources.gazetteer + gazetteer
        return Tagger(replace(self._model, resources=replace(self._model.resources, gazetteer=gazetteer)))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write a folder that needs nothing else. `force` replaces a model that is already there."""
        self._model.save(path, force=force)

    def _scores(self, inputs: Inputs, explain: bool = False) -> tuple[np.ndarray, list[float | None]]:
        """Each word's emissions, and its gate weight if that is asked for and there is one."""
        if not inputs.sentences:
            return np.zeros((0, len(self.labels))), []
        stages = [self._model.decoder.stage, "gate"] if explain else [self._model.decoder.stage]
        members = [network.word_stages(inputs, stages) for network in self._model.networks]
        emissions = self._model.decoder.emissions(members)
        gates = [member["gate"].mean(axis=1, dtype=float) for member in members if "gate" in member]
        return emissions, np.mean(gates, axis=0).round(4).tolist() if gates else [None] * len(emissions)

    def _match_names(self, inputs: Inputs) -> list[list[str]]:
        names: list[set[str]] = [set() for _ in range(inputs.lengths.sum())]
        for network in self._model.networks:
            if names and (types := network.featurizer.gazetteer_types):
                labels = bio_labels(types)[1:]
                for word, bit in np.argwhere(network.featurizer.encode(inputs).by_word["gazetteer"][:, 1:]):
                    names[word].add(labels[bit])
        return [sorted(word) for word in names]


def load(path: StrPath, *, precision: Precision | None = None) -> Tagger:
    """Open a saved model. `precision` overrides the one that its transformers were trained in."""
    return Tagger(Model.load(path, precision))


def _split(text: str | Sequence[str], number: int, tokenizer: TokenizerName) -> tuple[str, list[Token]]:
    if isinstance(text, str):
        tokens = tokenize(text, tokenizer)
    elif isinstance(text, Sequence) and all(isinstance(word, str) for word in text):
        starts = accumulate((len(word) + 1 for word in text), initial=0)
        tokens = [Token(word, start, start + len(word)) for word, start in zip(text, starts)]
        text = " ".join(text)
    else:
        raise InputError(f"Text {number} is neither a string nor a list of strings: {text!r:.80}")
    check_sentence_size([token.text for token in tokens], f"Text {number}")
    return text, tokens


def _chunks(sentences: Sequence[Sentence]) -> Iterator[Sequence[Sentence]]:
    """Runs of sentences small enough that their activations take little memory."""
    start = words = 0
    for end, sentence in enumerate(sentences, 1):
        words += len(sentence)
        if words >= _WORDS_AT_ONCE or end == len(sentences):
            yield sentences[start:end]
            start, words = end, 0
