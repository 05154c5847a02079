"""The 2021 paper's four kinds of test query."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import regex

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError, did_you_mean
from csw_ner.queries.names import NamePool, holds_name, noise_ngrams
from csw_ner.queries.templates import Template, read_templates
from csw_ner.resources.gazetteer.index import Gazetteer

Scenario = Literal["mono", "comix", "noisycomix", "mulcomix"]

# As in MultiCoNER, Chinese is split by character and all else at spaces.
_WORD = regex.compile(r"\p{Han}|[^\s\p{Han}]+")
_ATTEMPTS = 1000


def generate_queries(
    scenario: Scenario,
    names: NamePool,
    *,
    language: str,
    count: int,
    entity_languages: Sequence[str] = (),
    templates: Iterable[Template] | None = None,
    noise: Mapping[str, Iterable[str]] | None = None,
    noise_words: int = 2,
    keep_case: bool = False,
    seed: int = 0,
) -> Iterator[Sentence]:
    """Fill templates with names. Templates, types and names are each drawn evenly.

    Args:
        scenario: `mono` has names in `language`, and `comix` in one of `entity_languages`. `noisycomix` also puts
            words of the name's language beside it. `mulcomix` fills several slots from different languages.
        names: What fills the slots.
        language: That of the other words.
        count: How many queries.
        entity_languages: Those of the names.
        templates: By default, the bundled ones.
        noise: For each language, texts to take the noise from.
        noise_words: How many go before or after each name.
        keep_case: By default queries are in lower case, or a capital would mark each name.
        seed: Of the draws.

    Returns:
        Labelled queries, as they are wanted. The arguments are checked before the first.

    Example:
        generate_queries("comix", NamePool("names.tsv"), language="en", entity_languages=["ru"], count=100)
    """
    entity_languages = [entity_languages] if isinstance(entity_languages, str) else entity_languages
    languages = _name_languages(scenario, language, entity_languages)
    usable = _usable(read_templates() if templates is None else templates, language, scenario)
    types = dict.fromkeys(name for template in usable for slot in template.slots for name in slot)
    choices = {(name, code): names.choices(name, code) for name in types for code in languages}
    ngrams, known = {}, Gazetteer()
    if scenario == "noisycomix":
        known = names.gazetteer
        ngrams = {code: noise_ngrams((noise or {}).get(code), code, noise_words, known) for code in languages}
    drawer = _Drawer(usable, languages, scenario == "mulcomix", choices, ngrams, known, keep_case, random.Random(seed))
    return (drawer.query() for _ in range(count))


@dataclass(frozen=True)
class _Drawer:
    templates: Sequence[Template]
    languages: Sequence[str]
    mixes_names: bool
    names: Mapping[tuple[str, str], Sequence[str]]
    ngrams: Mapping[str, Sequence[Sequence[str]]]
    known: Gazetteer
    keep_case: bool
    rng: random.Random

    def query(self) -> Sentence:
        for _ in range(_ATTEMPTS):
            tokens, tags, noisy = self._fill(self.rng.choice(self.templates))
            # Clean noise can still join its neighbours to make a known name.
            if not (noisy and holds_name(self.known, tokens, noisy)):
                return Sentence(tokens if self.keep_case else [token.lower() for token in tokens], tags)
        raise InputError("The noise keeps forming known names with the words beside it. Give more text with --noise.")

    def _fill(self, template: Template) -> tuple[list[str], list[str], list[int]]:
        """Return the tokens, their tags, and the places of the noise."""
        tokens: list[str] = []
        tags: list[str] = []
        noisy: list[int] = []
        languages = self._slot_languages(len(template.slots))
        for part in template.parts:
            if isinstance(part, str):
                tokens.append(part)
                tags.append(OUTSIDE)
                continue
            entity_type, language = self.rng.choice(part), languages.pop()
            words = _WORD.findall(self.rng.choice(self.names[entity_type, language]))
            labels = [f"B-{entity_type}"] + [f"I-{entity_type}"] * (len(words) - 1)
            if self.ngrams:
                ngram, at = self.rng.choice(self.ngrams[language]), self.rng.choice((0, len(words)))
                words[at:at], labels[at:at] = ngram, [OUTSIDE] * len(ngram)
                noisy += range(len(tokens) + at, len(tokens) + at + len(ngram))
            tokens += words
            tags += labels
        return tokens, tags, noisy

    def _slot_languages(self, slots: int) -> list[str]:
        if not self.mixes_names:
            return [self.rng.choice(self.languages)] * slots
        own, *others = self.languages
        chosen = [own, self.rng.choice(others), *self.rng.choices(self.languages, k=slots - 2)]
        self.rng.shuffle(chosen)
        return chosen


def _name_languages(scenario: Scenario, language: str, entity_languages: Sequence[str]) -> list[str]:
    if scenario not in get_args(Scenario):
        raise InputError(f"There is no scenario '{scenario}'. {did_you_mean(scenario, get_args(Scenario))}")
    others = [code for code in dict.fromkeys(entity_languages) if code != language]
    if scenario == "mono":
        if others:
            raise InputError(f"In mono, names are in the query's language. For names in '{others[0]}', use comix.")
        return [language]
    if not others or (scenario != "mulcomix" and language in entity_languages):
        raise InputError(f"{scenario} needs an --entity-language other than the query's, '{language}'.")
    return [language, *others] if scenario == "mulcomix" else others


def _usable(templates: Iterable[Template], language: str, scenario: Scenario) -> list[Template]:
    templates = list(templates)
    usable = [template for template in templates if template.language in ("", language)]
    if not usable:
        there = ", ".join(sorted({template.language for template in templates}))
        raise InputError(f"No template is in the language '{language}', only in: {there}. Give some with --templates.")
    if scenario == "mulcomix":
        usable = [template for template in usable if len(template.slots) > 1]
        if not usable:
            raise InputError(f"mulcomix needs templates with two slots, and none in '{language}' has them.")
    return usable
