"""The training sentences, name lists and test queries of train.py."""

import csv
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

import csw_ner
from csw_ner import Sentence
from csw_ner.queries import NamePool, generate_queries

LANGUAGES = ("en", "es", "nl", "ru", "tr", "ko", "fa")
OTHERS = ("nl", "ru", "tr", "ko", "fa")
# The rows of the paper's Tables 2 to 5: scenario, query language, name language, noise words.
TEST_SETS = {
    **{f"mono-{code}": ("mono", code, code, 0) for code in ("en", *OTHERS)},
    **{f"comix-en-{code}": ("comix", "en", code, 0) for code in OTHERS},
    **{f"comix-{code}-en": ("comix", code, "en", 0) for code in OTHERS},
    **{f"noisycomix-{a}-{b}-{n}": ("noisycomix", a, b, n) for a, b in (("en", "ru"), ("ru", "en")) for n in (2, 3)},
    **{f"mulcomix-{code}-en": ("mulcomix", code, "en", 0) for code in OTHERS},
}
_FARSI_TO_TRAIN_ON = 600
_MOST_CONTEXT_WORDS = 3
_LISTED_NAME_SHARE = 0.5


class QueryData:
    """Names are dealt once into three disjoint parts: for training, for dev and for the test sets."""

    def __init__(self, data: Path, sentences: int) -> None:
        self._data = data
        rng = random.Random(0)
        corpora = {code: self._read(f"{code}_train") for code in LANGUAGES}
        for corpus in corpora.values():
            rng.shuffle(corpus)
        # The Wikidata list has no Farsi, so most of fa_train gives names, and no model trains on that part.
        farsi, corpora["fa"] = corpora["fa"][_FARSI_TO_TRAIN_ON:], corpora["fa"][:_FARSI_TO_TRAIN_ON]
        with (data / "gazetteers/wikidata-names.tsv").open(encoding="utf-8") as table:
            rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
            self.names = [(row["name"], row["type"], row["lang"]) for row in rows]
        self.names += [(" ".join(s.mention(span)), span.label, "fa") for s in farsi for span in s.spans()]
        self._keys = [csw_ner.Gazetteer.key(text) for text, _, _ in self.names]
        self._sentences = [s for corpus in corpora.values() for s in corpus[: sentences // len(LANGUAGES)]]
        mentioned = mention_keys(self._sentences)
        self._part = {
            key: "train" if key in mentioned else rng.choices(("train", "dev", "test"), (3, 1, 6))[0]
            for key in self._keys
        }

    @cached_property
    def train(self) -> list[Sentence]:
        """MultiCoNER cut to the length of queries, with some names swapped for listed ones of any language."""
        rng = np.random.default_rng(0)
        cropped = [_crop(sentence, span, rng) for sentence in self._sentences for span in sentence.spans()]
        donors = [_as_sentence(text.lower().split(), entity_type) for text, entity_type, _ in self._of_part("train")]
        return csw_ner.swap_mentions(cropped, donors, _LISTED_NAME_SHARE, rng)

    def generate(self, part: str, count: int) -> dict[str, list[Sentence]]:
        """Each of `TEST_SETS`, filled with one part's names."""
        # Under a language that no set asks for, the other names are never drawn, but the noise still avoids them.
        others = (
            (text, kind, "none") for (text, kind, _), key in zip(self.names, self._keys) if self._part[key] != part
        )
        pool = NamePool(self._of_part(part), others)
        return {
            name: list(
                generate_queries(
                    scenario,
                    pool,
                    language=language,
                    entity_languages=[name_language],
                    count=count,
                    noise={name_language: self._plain_text(name_language)},
                    noise_words=noise_words,
                    seed=seed,
                )
            )
            for seed, (name, (scenario, language, name_language, noise_words)) in enumerate(TEST_SETS.items())
        }

    def distractors(self, queries: Sequence[Sentence]) -> csw_ner.Gazetteer:
        """The whole list, less the names in the queries."""
        asked = mention_keys(queries)
        return csw_ner.Gazetteer(name for name, key in zip(self.names, self._keys) if key not in asked)

    def share_of(self, queries: Sequence[Sentence], percent: int) -> csw_ner.Gazetteer:
        """Some of the queries' names, with every type that the list gives them. A larger share holds a smaller one."""
        keys = sorted(mention_keys(queries))
        random.Random(0).shuffle(keys)
        kept = set(keys[: len(keys) * percent // 100])
        mentions = [(" ".join(s.mention(span)), span.label) for s in queries for span in s.spans()]
        listed = [name for name, key in zip(self.names, self._keys) if key in kept]
        return csw_ner.Gazetteer(
            [*listed, *(mention for mention in mentions if csw_ner.Gazetteer.key(mention[0]) in kept)]
        )

    def _of_part(self, part: str) -> list[tuple[str, str, str]]:
        return [name for name, key in zip(self.names, self._keys) if key and self._part[key] == part]

    def _plain_text(self, language: str) -> Iterable[str]:
        for sentence in self._read(f"{language}_dev"):
            for is_plain, words in groupby(zip(sentence.tokens, sentence.tags), lambda word: word[1] == "O"):
                if is_plain:
                    yield " ".join(token for token, _ in words)

    def _read(self, name: str) -> list[Sentence]:
        return csw_ner.read_corpus(self._data / f"multiconer/{name}.conll")


def mention_keys(sentences: Iterable[Sentence]) -> set[str]:
    return {csw_ner.Gazetteer.key(" ".join(s.mention(span))) for s in sentences for span in s.spans()}


def _crop(sentence: Sentence, span: csw_ner.Span, rng: np.random.Generator) -> Sentence:
    """A mention and a few words on each side, without punctuation at the ends, and cutting no other mention."""
    before, after = rng.integers(_MOST_CONTEXT_WORDS + 1, size=2).tolist()
    start, end = max(span.start - before, 0), min(span.end + after, len(sentence))
    while sentence.tags[start].startswith("I-") and start < span.start:
        start += 1
    while end < len(sentence) and sentence.tags[end].startswith("I-") and end > span.end:
        end -= 1
    words = [
        (t, tag) for t, tag in zip(sentence.tokens[start:end], sentence.tags[start:end]) if tag != "O" or t[0].isalnum()
    ]
    return Sentence(*zip(*words))


def _as_sentence(words: Sequence[str], entity_type: str) -> Sentence:
    return Sentence(words, [f"B-{entity_type}"] + [f"I-{entity_type}"] * (len(words) - 1))
