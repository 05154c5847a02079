"""Training sentences in today's settings, from the model-written templates and names in written/.

No open corpus has Spanglish support chats, reviews or queries, and few name a product.
"""

import random
import re
import tomllib
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import csw_ner
from experiments.spanglish.markup import marked_sentences
from experiments.spanglish.popular import popular_names
from experiments.spanglish.today import todays_texts

WRITTEN = Path(__file__).with_name("written")
SLOT, INNERMOST_CHOICE = re.compile(r"\{(\w+)\}"), re.compile(r"\(([^()]*)\)")
# The kinds of popular.tsv that also fill a slot.
KINDS = {
    "phone": ["cell-phone-models"],
    "device": ["apple-devices"],
    "car": ["automobile-models"],
    "app": ["operating-systems", "web-browsers", "mobile-apps", "simple-icons"],
    "snack": ["breakfast-cereals", "ice-cream-brands"],
    "drink": ["soft-drink-brands"],
    "toy": ["toy-lines"],
    "brand": ["brands-and-companies", "simple-icons"],
    "maker": ["brands-and-companies", "corporations/fortune500", "corporations/cars"],
    "shop": ["brands-and-companies"],
    "service": ["tv-channels"],
    "network": ["social-networking-services"],
    "airline": ["airlines"],
    "restaurant": ["restaurant-chains"],
    "institution": ["newspapers"],
    "team": ["football-clubs", "sports/football/laliga_teams"],
    "club": ["nba-franchises", "nfl-franchises", "mlb-franchises"],
    "band": ["music/rock_hall_of_fame"],
    "film": ["films"],
    "show": ["tv-shows", "film-tv/tv_shows"],
    "album": ["albums"],
    "song": ["albums"],
    "game": ["video-games"],
}
# Names that no list or vector knows, so that the context has to tell.
STAND_INS = {
    "medicine": ("new_medicine", "generic_medicine"),
    "app": ("new_app",),
    **dict.fromkeys(["appliance", "car"], ("new_goods",)),
    **dict.fromkeys(["shop", "bank", "carrier", "insurer", "restaurant", "courier"], ("new_company",)),
}
STAND_IN_SHARE, LONGEST_NAME = 0.2, 5
POPULAR_SHARE = 0.45
"""A short list gets less, so that its names are not repeated more than the written ones."""
SHARED_RUN = 6
"""A sentence that has this many words in a row in common with a dev text is left out."""


class Writer:
    def __init__(self, data: Path, seed: int) -> None:
        self.random = random.Random(seed)
        lines = (WRITTEN / "templates.txt").read_text("utf-8").splitlines()
        self.templates = [line for line in lines if line and not line.startswith("#")]
        tables = tomllib.loads((WRITTEN / "names.toml").read_text("utf-8"))
        self.types = {slot: entity_type for entity_type, slots in tables.items() for slot in slots}
        self.entries = {slot: text.split(";") for slots in tables.values() for slot, text in slots.items()}
        written = {entry.strip() for entries in self.entries.values() for entry in entries}
        by_kind = defaultdict(list)
        for name in popular_names(data):
            is_plain = re.fullmatch(r"[\w &'.:+-]+", name.text) and len(name.text.split()) <= LONGEST_NAME
            if is_plain and not name.is_common_word and name.text not in written:
                by_kind[name.kind].append(name)
        self.popular = {slot: [by_kind[kind] for kind in kinds] for slot, kinds in KINDS.items()}

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def text(self) -> str:
        """In markup. It may have a greeting, a second clause and a farewell."""
        clauses = [self.filled(self.random.choice(self.templates)) for _ in range(1 + self.chance(0.25))]
        text = self.random.choice([", ", ". ", " y ", " and ", " pero ", " "]).join(clauses)
        if self.chance(0.25):
            text = f"{self.filled('{hello}')} {text}"
        if not text.endswith(("?", "!")):
            text += self.random.choice(["", "", "", ".", ".", "!", ",", "..."])
        if self.chance(0.25):
            text += f" {self.filled('{bye}')}"
        if self.chance(0.6):
            text = text[0].upper() + text[1:]
        if self.chance(0.25):
            text = re.sub("[\u0301\u0308]", "", unicodedata.normalize("NFD", text))
        return unicodedata.normalize("NFC", " ".join(text.split()))

    def filled(self, pattern: str, *, in_name: bool = False) -> str:
        while INNERMOST_CHOICE.search(pattern):
            pattern = INNERMOST_CHOICE.sub(lambda choice: self.random.choice(choice[1].split("|")), pattern)
        return SLOT.sub(lambda slot: self.slot(slot[1], in_name), pattern).strip()

    def slot(self, slot: str, in_name: bool) -> str:
        if slot in STAND_INS and self.chance(STAND_IN_SHARE):
            slot = self.random.choice(STAND_INS[slot])
        entity_type = self.types[slot]
        popular = self.random.choice(self.popular.get(slot, [[]]))
        if self.chance(min(POPULAR_SHARE, len(popular) / 300)):
            text, entity_type, *_ = self.random.choice(popular)
        else:
            text = self.filled(self.random.choice(self.entries[slot]), in_name=in_name or entity_type != "O")
        if in_name or entity_type == "O":
            return text
        case = self.random.choices([str, str.lower, str.capitalize, str.upper], [80, 13, 5, 2])[0]
        return f"[{case(text)}|{entity_type}]"


def written_sentences(data: Path, count: int, seed: int = 0) -> list[csw_ner.Sentence]:
    writer = Writer(data, seed)
    texts = (writer.text() for _ in range(count))
    sentences = csw_ner.relabel(marked_sentences(texts, "templates.txt"))
    dev = {run for sentence in todays_texts() for run in _runs(sentence)}
    return [sentence for sentence in sentences if dev.isdisjoint(_runs(sentence))]


def with_typos(sentences: list[csw_ner.Sentence], share: float = 0.14) -> list[csw_ner.Sentence]:
    """In words outside the names. Or every word that has no vector would look like one of the invented products."""
    rng = random.Random(0)

    def typed(word: str, tag: str) -> str:
        if tag != "O" or len(word) < 4 or not word.isalpha() or rng.random() >= share:
            return word
        place = rng.randrange(1, len(word) - 1)
        before, (first, second), after = word[:place], word[place : place + 2], word[place + 2 :]
        return rng.choice([before + second + after, before + second + first + after, word + word[-1] * 3])

    return [replace(sentence, tokens=list(map(typed, sentence.tokens, sentence.tags))) for sentence in sentences]


def _runs(sentence: csw_ner.Sentence) -> set[tuple[str, ...]]:
    """A text that is shorter than a run is one."""
    words = [csw_ner.Gazetteer.key(token) for token in sentence.tokens if token.isalnum()]
    return {tuple(words[start : start + SHARED_RUN]) for start in range(max(1, len(words) - SHARED_RUN + 1))}
