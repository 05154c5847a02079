"""The well-known names of popular.tsv, by our conventions: companies and services are ORG, and goods are PROD."""

import csv
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

TYPES_BY_KIND = {
    **dict.fromkeys(["websites", "social-networking-services", "online-communities"], "ORG"),
    **dict.fromkeys(["simple-icons", "mobile-apps"], "PROD|ORG"),
    "music/rock_hall_of_fame": "PER|ORG",
}
ENDING = re.compile(r"(,? (Inc\.?|Corporation|Company|Co\.|Ltd\.?)| \(.*)$")


class PopularName(NamedTuple):
    text: str
    type: str
    kind: str
    is_common_word: bool


@cache
def popular_names(data: Path) -> list[PopularName]:
    """As people would type them, with no `Inc.` or `(3rd generation)`."""
    tweets = (file.read_text("utf-8") for file in (data / "unlabelled").iterdir())
    counts = Counter(word for text in tweets for word in text.split())
    with (data / "gazetteers/more/popular.tsv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    names = []
    for row in rows:
        text = ENDING.sub("", row["name"])
        is_common_word = len(text) < 2 or text.isdigit() or counts[text.lower()] > 3 + counts[text]
        is_common_word |= text.islower() and text in counts
        entity_type = TYPES_BY_KIND.get(row["kind"], row["type"].replace("GROUP", "ORG"))
        names.append(PopularName(text, entity_type, row["kind"], is_common_word))
    return names
