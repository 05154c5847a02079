"""The sentences and the lists for MultiCoNER's code-mixed track, all made from training files and public gazetteers."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, cycle, islice, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np

import csw_ner
from csw_ner import Sentence
from csw_ner.resources.gazetteer.lexicons import load_lexicons
from experiments.common import Sentences, names_in, shuffled

LANGUAGES = ("bn", "de", "en", "es", "fa", "hi", "ko", "nl", "ru", "tr", "zh")
ONLY_IN_NAMES = ("fa", "ko", "ru")
"""No sentence of mix_train is in these languages, but a quarter of its names are."""
FIRST_SHARE = 0.75
"""Of each language's sentences, for the encoder that all models start from."""
LONGEST_CONTEXT = 5
"""In words, for a query."""
TEMPLATE_SHARE = 0.35
"""Of the short queries, those that are made from one of mix_train's."""
ANY_TYPE_SHARE = 0.4
"""Of those, the ones whose name may be of another type. A model would otherwise learn each one's type by heart."""
LESS_NOISE = {"members.hide_matches": 0.05, "members.add_true_matches": 0.05, "members.add_false_matches": 0.01}
"""The list noise of the runs on XLM-R base, which is below the recipe's."""

Item = TypeVar("Item")
Words = tuple[str, ...]
Context = tuple[Words, Words]
ByLanguage = dict[str, Sentences]


class Mix:
    """The data of two stages, which share no sentence of the eleven languages.

    The names of the first are a list in the second. A model then meets new names and listed ones as it will on dev.
    """

    def __init__(self, data: Path) -> None:
        self.data, rng = data, np.random.default_rng(0)
        self.mixed = csw_ner.read_corpus(data / "multiconer/mix_train.conll")
        self.first, self.second = {}, {}
        for language in LANGUAGES:
            sentences = shuffled(csw_ner.read_corpus(data / f"multiconer/{language}_train.conll"), rng)
            cut = round(FIRST_SHARE * len(sentences))
            self.first[language], self.second[language] = sentences[:cut], sentences[cut:]

    @cached_property
    def first_stage(self) -> Sentences:
        return code_mixed(self.first, self.mixed, whole=40_000, queries=110_000, copies=4)

    @cached_property
    def second_stage(self) -> Sentences:
        return [*self.mixed, *code_mixed(self.second, self.mixed, whole=8_000, queries=20_000, copies=3)]

    @cached_property
    def public_lists(self) -> csw_ner.Gazetteer:
        tables = [self.data / "gazetteers/wikidata-names.tsv", *sorted(self.data.glob("gazetteers/more/*.tsv"))]
        lexicons = load_lexicons({"twitter_lexicons": self.data / "gazetteers/twitter-ner"})
        # These and popular.tsv have the types of CALCS.
        return csw_ner.load_gazetteer(*tables, lexicons).renamed({"TITLE": "CW", "ORG": "CORP", "GROUP": "GRP"})

    @cached_property
    def lists_in_training(self) -> csw_ner.Gazetteer:
        return self.public_lists + names_in([s for sentences in self.first.values() for s in sentences])

    @cached_property
    def lists(self) -> csw_ner.Gazetteer:
        """The second stage's names join only after training, or the model would learn that every name is listed."""
        return self.lists_in_training + names_in([s for part in (self.mixed, *self.second.values()) for s in part])


def code_mixed(by_language: ByLanguage, mixed: Sentences, whole: int, queries: int, copies: int) -> Sentences:
    """`whole` sentences, short `queries`, and `copies` of mix_train, all with names from any language."""
    rng = np.random.default_rng(1)
    repeated = {language: sentences * repeats_of(language) for language, sentences in by_language.items()}
    donors = list(chain(*repeated.values()))
    spoken = [sentences for language, sentences in repeated.items() if language not in ONLY_IN_NAMES]
    # The shorter ones hold more names for the same work.
    pooled = [sentence for sentences in spoken for sentence in sorted(sentences, key=len)[: whole // len(spoken)]]
    return [
        *csw_ner.swap_mentions(pooled, donors, 0.7, rng),
        *csw_ner.swap_mentions(mixed * copies, donors, 1.0, rng),
        *islice(endless_queries(by_language, list(chain(*spoken)), mixed, rng), queries),
    ]


def endless_queries(
    by_language: ByLanguage, sentences: Sentences, mixed: Sentences, rng: np.random.Generator
) -> Iterator[Sentence]:
    """Each type in turn: one of its names, in an excerpt of `sentences` or in a short query of `mixed`."""
    names = names_by_type(by_language, rng)
    excerpts = in_turn_by_type([excerpt(sentence, rng) for sentence in sentences if sentence.spans()], rng)
    short = [s for s in mixed if len(s.spans()) == 1 and s.tags.count("O") <= LONGEST_CONTEXT]
    templates = in_turn_by_type(list(map(template, short)), rng)
    labels = sorted(names)
    for label in cycle(labels):
        if rng.random() < TEMPLATE_SHARE:
            before, after = next(templates[rng.choice(labels) if rng.random() < ANY_TYPE_SHARE else label])
        else:
            before, after = next(excerpts[label])
        name = next(names[label])
        tags = [*["O"] * len(before), f"B-{label}", *[f"I-{label}"] * (len(name) - 1), *["O"] * len(after)]
        yield Sentence([*before, *name, *after], tags)


def names_by_type(by_language: ByLanguage, rng: np.random.Generator) -> dict[str, Iterator[Words]]:
    """A common name comes no more often than a rare one."""
    names = []
    for language, sentences in by_language.items():
        distinct = dict.fromkeys((span.label, s.mention(span)) for s in sentences for span in s.spans())
        names += [*distinct] * repeats_of(language)
    return in_turn_by_type(names, rng)


def excerpt(sentence: Sentence, rng: np.random.Generator) -> tuple[str, Context]:
    """A mention's type, and a few of its neighbouring words that are in no name."""
    spans = sentence.spans()
    start, end, label = spans[rng.integers(len(spans))]
    before, after = (
        len(list(takewhile(lambda place: sentence.tags[place] == "O", places))[: rng.integers(LONGEST_CONTEXT)])
        for places in (range(start - 1, -1, -1), range(end, len(sentence)))
    )
    return label, (sentence.tokens[start - before : start], sentence.tokens[end : end + after])


def template(query: Sentence) -> tuple[str, Context]:
    ((start, end, label),) = query.spans()
    return label, (query.tokens[:start], query.tokens[end:])


def in_turn_by_type(typed: list[tuple[str, Item]], rng: np.random.Generator) -> dict[str, Iterator[Item]]:
    """Each goes through all the items of its type before it starts again."""
    by_type = defaultdict(list)
    for label, item in shuffled(typed, rng):
        by_type[label].append(item)
    return {label: cycle(items) for label, items in by_type.items()}


def repeats_of(language: str) -> int:
    """Four languages have a sixth as many sentences as the others."""
    return 3 if language in ("bn", "fa", "hi", "zh") else 1
