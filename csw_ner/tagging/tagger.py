"""Tagging with a trained model."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tokenizer import TokenizerName
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.limits import MAX_TOKEN_CHARACTERS
from csw_ner.model.card import inherited_card
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.model.model import Model
from csw_ner.model.recipe import Precision, Recipe
from csw_ner.model.results import Dispute, TaggedText
from csw_ner.model.sources import LOOKUP, NO_NETWORKS, open_model
from csw_ner.progress import track
from csw_ner.resources.gazetteer.lists import GazetteerSource, load_gazetteer
from csw_ner.tagging.disputes import find_disputes
from csw_ner.tagging.finding import Findings, by_text, find, tags_of
from csw_ner.tagging.overlay import Overlay
from csw_ner.tagging.patterns import PatternSource, parse_patterns
from csw_ner.tagging.texts import SplitText, Text, split_text, split_texts

if TYPE_CHECKING:
    from csw_ner.networks.network import MemberModel

logger = logging.getLogger(__name__)

T = TypeVar("T")

_WORDS_AT_ONCE = 50_000


class Tagger:
    """A trained model, as `train` and `load` give it. It never changes, so threads can share it, and it can be pickled.

    Example:
        tagger = csw_ner.load("model")
        tagger.tag(["Vamos a Madrid"])[0].entities
    """

    def __init__(self, model: Model, overlay: Overlay | None = None) -> None:
        self._model = model
        self._overlay = overlay or Overlay()

    @property
    def tokenizer(self) -> TokenizerName:
        """How it splits raw text."""
        return self.recipe.text.tokenizer

    @property
    def recipe(self) -> Recipe:
        """The settings that it was trained with, as they were asked for."""
        return self._model.recipe

    @property
    def outside_bias(self) -> float:
        """What is added to the score of `O`: the recipe's `decoder.outside_bias`, or the value that was fitted."""
        return self._model.decoder.outside_bias

    @property
    def record(self) -> dict[str, Any]:
        """How it was trained: `inputs` (hashes), `history` (each member's epochs) and `dev_f1`."""
        return self._model.record

    @property
    def labels(self) -> list[str]:
        """The labels: `O`, then `B-` and `I-` of each type."""
        own = [name for model in self._models[:1] for name in model.labels.types]
        return Labels(list(dict.fromkeys([*own, *self._overlay.types]))).names

    @property
    def languages(self) -> list[str]:
        """The language ids that it can give. There are none if its training data had none."""
        return [name for model in self._models[:1] if model.languages for name in model.languages.ids]

    def tag(
        self,
        texts: Iterable[Text],
        *,
        explain: bool = False,
        languages: bool = False,
        tokenizer: TokenizerName | None = None,
        min_score: float = 0.0,
    ) -> list[TaggedText]:
        """Find the entities in texts.

        Args:
            texts: Raw texts, or lists of tokens, which are joined by spaces.
                A missing value, as in a pandas column, counts as an empty text.
            explain: Also give each word's gazetteer matches and gate weight.
            languages: Also give each word's offsets and language id.
            tokenizer: `tweet` or `whitespace`, in place of the model's own.
            min_score: Leave out the entities whose score is below this.

        Returns:
            A result for each text, in order.

        Example:
            [entity.text for entity in tagger.tag(["Vamos a Madrid"])[0].entities]  # ["Madrid"]
        """
        options: dict[str, Any] = {"explain": explain, "languages": languages, "tokenizer": tokenizer}
        return list(self.stream(texts, **options, min_score=min_score, batch_size=None))

    def stream(
        self,
        texts: Iterable[Text],
        *,
        explain: bool = False,
        languages: bool = False,
        tokenizer: TokenizerName | None = None,
        min_score: float = 0.0,
        batch_size: int | None = 1000,
    ) -> Iterator[TaggedText]:
        """Tag any number of texts, which are read only as their results are wanted.

        Args:
            texts: Any iterable of what `tag` takes, even an endless one.
            explain: As in `tag`, like `languages`, `tokenizer` and `min_score`.
            batch_size: The most texts to read ahead. 1 answers each at once, and is slower.

        Returns:
            An iterator over a result for each text, in order.

        Example:
            for result in tagger.stream(line.rstrip() for line in open("tweets.txt")): ...
        """
        if not 0 <= min_score <= 1 or (batch_size is not None and batch_size < 1):
            raise InputError("min_score is a probability, from 0 to 1, and batch_size is at least 1.")
        self._find([], False, languages)  # so that a tagger which can find nothing is refused at once
        split = split_texts(texts, tokenizer or self.tokenizer)
        if overlay := self._overlay:
            split = (overlay.prepare(text, f"Text {n}", tokenizer != "whitespace") for n, text in enumerate(split, 1))
        chunks = chunks_of(split, lambda text: len(text.tokens), batch_size)
        return (result for chunk in chunks for result in self._tag(chunk, explain, languages, min_score))

    def predict(self, corpus: Corpus, *, languages: bool = False) -> list[Sentence]:
        """Tag a corpus, keeping its tokens.

        Args:
            corpus: A file, or a list of files and sentences.
            languages: Also predict each word's language id.

        Returns:
            Its sentences, with predicted tags in place of any that they had.

        Example:
            csw_ner.write_corpus("submission.txt", tagger.predict("test.conll"), "lince")
        """
        chunks = list(chunks_of(as_sentences(corpus), len))
        predicted: list[Sentence] = []
        for chunk in track(chunks, "Tagging" if len(chunks) > 1 else None):
            found = self._find(chunk, False, languages)
            if self._overlay:
                numbered = enumerate((SplitText.of_tokens(s.tokens) for s in chunk), len(predicted) + 1)
                texts = [self._overlay.prepare(text, f"Sentence {number}", False) for number, text in numbered]
                found = self._overlay.laid_over(found, texts, chunk)
            words = sum(map(len, chunk))
            tags, ends = tags_of(found.entities, words), accumulate(map(len, chunk))
            for sentence, end in zip(chunk, ends):
                rows = slice(end - len(sentence), end)
                ids = found.languages and found.languages[rows]
                predicted.append(Sentence(sentence.tokens, tags[rows], sentence.pos, sentence.lines, languages=ids))
        return predicted

    def evaluate(self, corpus: Corpus) -> Scores:
        """Return the scores of `predict` on a labelled corpus, as in `tagger.evaluate("dev.conll").f1`."""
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
        chunks = chunks_of(enumerate(sentences, 1), lambda numbered: len(numbered[1]))
        found = (dispute for chunk in chunks for dispute in find_disputes(self._model.models[-1], chunk))
        return sorted(found, key=lambda dispute: -dispute.log_odds)

    def member(self, number: int) -> "Tagger":
        """Return one member of the ensemble alone, decoded by its own scores. Members count from 0."""
        self._model.check_is_single("taken apart into members")
        recipe, member = self.recipe.member_alone(number), self._model.members[number]
        decoder = replace(NetworkDecoder.of([member]), inside_opens=self._model.decoder.inside_opens)
        card = inherited_card(self._model.card)
        alone = Model(recipe, self._model.resources, [member], decoder, self._model.casing, card=card)
        return Tagger(replace(alone, languages=self._model.languages), self._overlay)

    def keras_model(self, member: int = 0) -> "MemberModel":
        """Return a copy of one member as a `keras.Model`, to look into or to build on.

        Args:
            member: Which one, counting from 0.

        Returns:
            A model whose `featurize` makes a batch from lists of tokens, and whose call gives its stages by name.

        Example:
            tagger.keras_model().summary()
        """
        network = self.member(member)._model.members[0].in_keras().network
        from csw_ner.networks.network import MemberModel

        return MemberModel(network, self._model.prepare)

    def calibrated(self, corpus: Corpus) -> "Tagger":
        """Return the same tags, with scores that say how often such entities are right in your kind of text.

        Args:
            corpus: A labelled corpus, which the model was not trained on. `train` does this with its dev data.

        Returns:
            Another tagger. This one is unchanged.

        Example:
            csw_ner.load("spanglish").calibrated("dev.conll")
        """
        sentences = as_sentences(corpus)

        def fitted(model: Model) -> Model:
            inputs = model.prepare(sentences)
            return model.changed(decoder=model.decoder.calibrated(inputs.sentences, model.emissions(inputs)))

        return self._changed(fitted)

    def with_outside_bias(self, change: float) -> "Tagger":
        """Trade precision for recall. An entity that is still found keeps its score.

        Args:
            change: Added to the model's own bias on `O`. Below 0 it finds more entities, and above 0 fewer.

        Returns:
            Another tagger. This one is unchanged.

        Example:
            tagger.with_outside_bias(-1.5)
        """
        if not math.isfinite(change):
            raise InputError(f"The bias on O cannot be moved by {change}.")

        def moved(model: Model) -> Model:
            old = model.decoder
            calibration = replace(old.calibration, bias_moved_by=old.calibration.bias_moved_by + change)
            return model.changed(decoder=replace(old, outside_bias=old.outside_bias + change, calibration=calibration))

        return self._changed(moved)

    def with_overlay(self, *sources: GazetteerSource, fuzzy: bool = False) -> "Tagger":
        """Lay lists over the model's output, so that their names are always found, whatever their types.

        Args:
            sources: Anything that `load_gazetteer` takes.
            fuzzy: Also find the names of these and any earlier overlays when they are joined, split, in the plural or
                have one typo. The score then falls with the edit distance. Digits must match exactly.

        Returns:
            Another tagger, in which a listed name has the score 1 and replaces any entity that it overlaps.

        Example:
            tagger.with_overlay("DRUG=drugs.txt")
        """
        names = self._overlay.names + load_gazetteer(*sources)
        overlay = replace(self._overlay, names=names, fuzzy=fuzzy or self._overlay.fuzzy)
        if overlay.fuzzy and not len(overlay.names):
            raise InputError(f"--fuzzy needs names to look for: add --overlay, or --gazetteer with `{LOOKUP}`.")
        return self._with(overlay)

    def with_patterns(self, *patterns: PatternSource) -> "Tagger":
        r"""Lay regular expressions over the model's output, for such things as order numbers and dates.

        Args:
            patterns: Each is `TYPE=REGEX`, or a dict of a regular expression for each type, in the syntax of `re`.
                They are matched against the text as it was typed, and a match may cut a token.

        Returns:
            Another tagger, in which a match has the score 1 and replaces any entity that it overlaps.

        Example:
            tagger.with_patterns(r"ORDER=[A-Z]{2}-\d{6}")
        """
        return self._with(replace(self._overlay, patterns=self._overlay.patterns + parse_patterns(patterns)))

    def with_gazetteer(self, *sources: GazetteerSource, keep_own: bool = True) -> "Tagger":
        """Return the same networks with more lists of names, or other ones, and no retraining.

        Args:
            sources: Anything that `load_gazetteer` takes.
            keep_own: With False, they take the place of the model's own lists.

        Returns:
            Another tagger. This one is unchanged.

        Example:
            tagger.with_gazetteer("PER=staff.txt")
        """
        gazetteer = load_gazetteer(*sources)
        members = (member for model in self._model.models for member in model.members)
        readers = [types for member in members if (types := member.featurizer.gazetteer_types)]
        if not readers:
            logger.warning("This model was trained without a gazetteer, so the lists change nothing.")
        for types in readers:
            if unknown := sorted(set(gazetteer.types) - set(types)):
                raise InputError(
                    f"The gazetteer has names of type {', '.join(unknown)}, but the model learned to read only "
                    f"{', '.join(types)}. Lay the list over its output with --overlay, rename those types with "
                    "`gazetteer build --rename`, or train with them."
                )

        def with_lists(model: Model) -> Model:
            names = model.resources.gazetteer + gazetteer if keep_own else gazetteer
            return model.changed(resources=replace(model.resources, gazetteer=names))

        return self._changed(with_lists)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write a folder that needs nothing else. `force` replaces a model that is already there."""
        model_of(self).save(path, force=force)

    def _with(self, overlay: Overlay) -> "Tagger":
        tagger = copy(self)
        tagger._overlay = overlay
        return tagger

    def _changed(self, change: Callable[[Model], Model]) -> "Tagger":
        return Tagger(self._model.with_each(change), self._overlay)

    @property
    def _models(self) -> list[Model]:
        return self._model.models

    def _find(self, sentences: Sequence[Sentence], explain: bool, languages: bool) -> Findings:
        return find(self._model, sentences, explain, languages)

    def _tag(
        self, texts: Sequence[SplitText], explain: bool, languages: bool, min_score: float
    ) -> Iterator[TaggedText]:
        sentences = [Sentence(words) for text in texts for words in text.sentences]
        found = self._overlay.laid_over(self._find(sentences, explain, languages), texts, sentences)
        lists = sum((model.resources.gazetteer for model in self._models), self._overlay.names)
        kept = [entity for entity in found.entities if entity.score >= min_score]
        return by_text(texts, found._replace(entities=kept), lists)


class Lookup(Tagger):
    """The tagger named `lookup`, which has lists or patterns and no model. Whatever needs a model is refused."""

    tokenizer: TokenizerName = "tweet"

    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay

    @property
    def _model(self) -> Model:  # type: ignore[override]
        raise InputError(NO_NETWORKS)

    @property
    def _models(self) -> list[Model]:
        return []

    def with_gazetteer(self, *sources: GazetteerSource, keep_own: bool = True) -> Tagger:
        kept = [self._overlay.names] if keep_own else []
        return Lookup(replace(self._overlay, names=load_gazetteer(*kept, *sources)))

    def _find(self, sentences: Sequence[Sentence], explain: bool, languages: bool) -> Findings:
        if languages:
            raise InputError(NO_NETWORKS)
        if not self._overlay:
            raise InputError(f"`{LOOKUP}` has no names of its own. Give it a list with --gazetteer, or a --pattern.")
        return Findings([], [([], None)] * sum(map(len, sentences)) if explain else None)


def load(path: StrPath, *, precision: Precision | None = None) -> Tagger:
    """Open a model.

    Args:
        path: A folder, `spanglish`, or `hf:NAME` on the Hugging Face hub, which may end in `@REVISION`. A folder or a
            hub name may be ours, or a token classifier of `transformers`. `lookup` tags by the lists that
            `with_gazetteer` gives it, and nothing else.
        precision: For transformers that run in Keras, in place of the one that they were trained in.

    Returns:
        The tagger.

    Example:
        csw_ner.load("spanglish").tag(["Vamos a Madrid"])
    """
    return Lookup(Overlay()) if str(path) == LOOKUP and not Path(path).is_dir() else Tagger(open_model(path, precision))


def model_of(tagger: Tagger) -> Model:
    """Return a tagger's model, for the rest of the package. A model's parts are not public."""
    if tagger._models and tagger._overlay:
        raise InputError(
            "A list or a pattern that is laid over a model is no part of it. Use the tagger without its overlay here."
        )
    return tagger._model


def refusal_of(text: Text, tagger: Tagger, where: str, tokenizer: TokenizerName | None = None) -> str | None:
    """Return why a text cannot be tagged, if it cannot, for callers that name the row or go on past it."""
    try:
        # A short text can break no limit, and needs no splitting.
        is_short = isinstance(text, str) and len(text) <= MAX_TOKEN_CHARACTERS
        joined = str(text) if is_short else split_text(text, tokenizer or tagger.tokenizer, where).text
        for pattern in tagger._overlay.patterns:
            pattern.spans_in(joined, where)
    except InputError as error:
        return str(error)
    return None


def chunks_of(items: Iterable[T], words_in: Callable[[T], int], most_items: int | None = None) -> Iterator[list[T]]:
    """Runs small enough that their activations take little memory."""
    chunk: list[T] = []
    words = 0
    for item in items:
        chunk.append(item)
        words += words_in(item)
        if words >= _WORDS_AT_ONCE or len(chunk) == (most_items or _WORDS_AT_ONCE):
            yield chunk
            chunk, words = [], 0
    if chunk:
        yield chunk
