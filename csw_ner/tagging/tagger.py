"""Tagging with a trained model."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import path_spans, viterbi
from csw_ner.errors import InputError
from csw_ner.gazetteer.lists import GazetteerSource, load_gazetteer
from csw_ner.progress import track
from csw_ner.recipes.schema import Precision, Recipe
from csw_ner.scoring.metrics import Scores, score
from csw_ner.storage.lines import StrPath
from csw_ner.tagging.decoder import Decoder
from csw_ner.tagging.disputes import find_disputes
from csw_ner.tagging.explanation import gate_weights, match_names
from csw_ner.tagging.model import Model
from csw_ner.tagging.results import Dispute, Entity, TaggedText, WordExplanation
from csw_ner.tagging.source import open_model
from csw_ner.tagging.texts import SplitText, split_texts
from csw_ner.text.tokenizer import TokenizerName

logger = logging.getLogger(__name__)

T = TypeVar("T")

_WORDS_AT_ONCE = 50_000


class Tagger:
    """A trained model, as `train` and `load` give it. It never changes, so threads can share it, and it can be pickled.

    Example:
        tagger = csw_ner.load("model")
        tagger.tag(["Vamos a Madrid"])[0].entities
    """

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
        """`O`, then `B-` and `I-` of each type."""
        return list(self._model.labels.names)

    def tag(
        self, texts: Iterable[str | Sequence[str]], *, explain: bool = False, tokenizer: TokenizerName | None = None
    ) -> list[TaggedText]:
        """Find the entities in texts.

        Args:
            texts: Raw texts, in which each line is a sentence, or lists of tokens, which are joined by spaces.
            explain: Also give each word's gazetteer matches and gate weight.
            tokenizer: `tweet` or `whitespace`, in place of the model's own.

        Returns:
            A result for each text, in order.

        Example:
            [entity.text for entity in tagger.tag(["Vamos a Madrid"])[0].entities]  # ["Madrid"]
        """
        chunks = _chunks(split_texts(texts, tokenizer or self.recipe.text.tokenizer), lambda text: len(text.tokens))
        return [result for chunk in chunks for result in self._tag(chunk, explain)]

    def predict(self, corpus: Corpus) -> list[Sentence]:
        """Tag a corpus, keeping its tokens.

        Args:
            corpus: A file, or a list of files and sentences.

        Returns:
            Its sentences, with predicted tags in place of any that they had.

        Example:
            csw_ner.write_corpus("submission.txt", tagger.predict("test.conll"), "lince")
        """
        chunks = list(_chunks(as_sentences(corpus), len))
        return [
            sentence
            for chunk in track(chunks, "Tagging" if len(chunks) > 1 else None)
            for sentence in self._model.decoder.label(chunk, self._model.emissions(self._model.prepare(chunk)))
        ]

    def evaluate(self, corpus: Corpus) -> Scores:
        """The scores of `predict` on a labelled corpus, as in `tagger.evaluate("dev.conll").f1`."""
        gold = as_sentences(corpus)
        return score(gold, self.predict(gold))

    def disputes(self, corpus: Corpus) -> list[Dispute]:
        """Find the labels that are worth a second look.

        Args:
            corpus: A labelled corpus, which the model should not have been trained on.

        Returns:
            The sentences that it would tag otherwise, from the one that it is surest about. Each has its `number`, the
            `gold` and the `predicted` sentence, and the `log_odds` of the second over the first.

        Example:
            [dispute.gold.tokens for dispute in tagger.disputes("dev.conll")[:10]]
        """
        sentences = as_sentences(corpus)
        if any(sentence.tags is None for sentence in sentences):
            raise InputError("There are no entity tags in the corpus to dispute.")
        chunks = _chunks(enumerate(sentences, 1), lambda numbered: len(numbered[1]))
        found = (dispute for chunk in chunks for dispute in find_disputes(self._model, chunk))
        return sorted(found, key=lambda dispute: -dispute.log_odds)

    def member(self, number: int) -> "Tagger":
        """One member of the ensemble alone, decoded by its own scores. Members count from 0."""
        recipe, member = self.recipe.member_alone(number), self._model.members[number]
        return Tagger(Model(recipe, self._model.resources, [member], Decoder.of_members([member])))

    def with_gazetteer(self, *sources: GazetteerSource, keep_own: bool = False) -> "Tagger":
        """The same networks with other lists of names, and no retraining.

        Args:
            sources: Anything that `load_gazetteer` takes.
            keep_own: Use them beside the model's own lists, not in their place.

        Returns:
            Another tagger. This one is unchanged.

        Example:
            tagger.with_gazetteer("PER=staff.txt", keep_own=True)
        """
        gazetteer = load_gazetteer(*sources)
        readers = [types for member in self._model.members if (types := member.featurizer.gazetteer_types)]
        if not readers:
            logger.warning("This model was trained without a gazetteer, so the lists change nothing.")
        for types in readers:
            if unknown := sorted(set(gazetteer.types) - set(types)):
                raise InputError(
                    f"The gazetteer has names of type {', '.join(unknown)}, but the model learned to read only "
                    f"{', '.join(types)}. Rename those types with `gazetteer build --rename`, or train with them."
                )
        if keep_own:
            gazetteer = self._model.resources.gazetteer + gazetteer
        resources = replace(self._model.resources, gazetteer=gazetteer)
        return Tagger(replace(self._model, resources=resources, origin="", fingerprint=""))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write a folder that needs nothing else. `force` replaces a model that is already there."""
        self._model.save(path, force=force)

    def _tag(self, texts: Sequence[SplitText], explain: bool) -> Iterator[TaggedText]:
        inputs = self._model.prepare([Sentence(words) for text in texts for words in text.sentences])
        if not inputs.sentences:
            yield from (TaggedText(text.text, [], (), (), [] if explain else None) for text in texts)
            return
        decoder, names = self._model.decoder, self._model.labels.names
        wanted = [decoder.stage, "gate"] if explain else [decoder.stage]
        stages = [member.word_stages(inputs, wanted) for member in self._model.members]
        emissions, lengths, chain = decoder.emissions(stages), inputs.lengths, decoder.chain.constrained()
        path = viterbi(emissions, lengths, chain)
        spans = path_spans(path)
        # Reversed, so that each text can take its own from the end.
        found = list(zip(spans, decoder.probabilities(emissions, lengths, spans).tolist()))[::-1]
        tags = tuple([names[label] for label in path.tolist()])
        evidence = (
            list(zip(match_names(self._model.members, inputs), gate_weights(stages, len(tags)))) if explain else []
        )
        first = 0
        for text in texts:
            after = first + len(text.tokens)
            entities: list[Entity] = []
            starts: list[int] = []
            while found and found[-1][0].start < after:
                span, probability = found.pop()
                starts = starts or text.starts()
                last = span.end - 1 - first
                start, end = starts[span.start - first], starts[last] + len(text.tokens[last])
                entities.append(Entity(start, end, text.text[start:end], names[span.begin][2:], probability))
            words = [WordExplanation(word, *seen) for word, seen in zip(text.tokens, evidence[first:after])]
            yield TaggedText(text.text, entities, text.tokens, tags[first:after], words if explain else None)
            first = after


def load(path: StrPath, *, precision: Precision | None = None) -> Tagger:
    """Open a model.

    Args:
        path: A folder, `spanglish`, or `hf:NAME` on the Hugging Face hub, which may end in `@REVISION`. A folder or a
            hub name may be ours, or a token classifier of `transformers`.
        precision: For transformers that run in Keras, in place of the one that they were trained in.

    Returns:
        The tagger.

    Example:
        csw_ner.load("spanglish").tag(["Vamos a Madrid"])
    """
    return Tagger(open_model(path, precision))


def model_of(tagger: Tagger) -> Model:
    """For the rest of the package. A model's parts are not public."""
    return tagger._model


def _chunks(items: Iterable[T], words_in: Callable[[T], int]) -> Iterator[list[T]]:
    """Runs small enough that their activations take little memory."""
    chunk: list[T] = []
    words = 0
    for item in items:
        chunk.append(item)
        words += words_in(item)
        if words >= _WORDS_AT_ONCE:
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
