"""How many of the entities in tweets survive when the tweets are typed in other ways."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Callable

import csw_ner
from csw_ner.corpus.folding import text_key
from experiments import common

args = common.start(common.parser(__doc__))
(dev,) = common.eng_spa(args, "dev")
texts, tagger = [" ".join(sentence.tokens) for sentence in dev], csw_ner.load("spanglish")


def shifted(ranges: dict[str, int]) -> Callable[[str], str]:
    table = {
        c: first + c - ord(ends[0]) for ends, first in ranges.items() for c in range(ord(ends[0]), ord(ends[1]) + 1)
    }
    return lambda text: text.translate(table)


WAYS: dict[str, Callable[[str], str]] = {
    "mathematical bold": shifted({"AZ": 0x1D400, "az": 0x1D41A}),
    "full width": shifted({"!~": 0xFF01}),
    "U+200B before each word": lambda text: text.replace(" ", " \u200b"),
    "U+200E around each word": lambda text: text.replace(" ", "\u200e \u200e"),
    "soft hyphens": lambda text: re.sub(r"(\w\w)(?=\w\w)", "\\1\u00ad", text),
    "NFD": lambda text: unicodedata.normalize("NFD", text),
    "wrapped at 72 columns": lambda text: textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False),
}


def entities(typed: list[str]) -> Counter:
    return Counter(
        (n, text_key([e.text]), e.label) for n, result in enumerate(tagger.tag(typed)) for e in result.entities
    )


plain = entities(texts)
rows = [[name, (entities(list(map(retype, texts))) & plain).total() / plain.total()] for name, retype in WAYS.items()]
# Five tweets are pasted as the five lines of one text.
alone = Counter((number // 5, text, label) for number, text, label in plain.elements())
pasted = entities(["\n".join(texts[start : start + 5]) for start in range(0, len(texts), 5)])
rows.append(["five tweets as five lines", (pasted & alone).total() / alone.total()])
common.report(
    args.results / "spanglish/retyped.md",
    f"Of the {plain.total():,} entities that `spanglish` finds in eng-spa dev, the share that it finds after retyping.",
    common.table(["Retyped with", "% kept"], rows),
)
