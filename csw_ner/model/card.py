"""The model card, as the Hugging Face hub shows it. Its list of facts is ours, and the rest is the user's."""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from csw_ner.corpus.labels import Labels
from csw_ner.files.protection import CARD

_FACT_NAMES = (
    "Entity types",
    "Language ids",
    "Networks",
    "Fine-tuned from",
    "Distilled from",
    "Training sentences",
    "Entity F1 on its dev data",
)
_FACTS = re.compile(rf"(?:^- \*\*(?:{'|'.join(_FACT_NAMES)}):\*\* .*\n)+", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_TEMPLATE = """---
library_name: csw_ner
pipeline_tag: token-classification
tags: [named-entity-recognition, code-switching]
---

# A named entity tagger

- **Entity types:** none

Any choice that was made on dev data, such as the best epoch, biases a score on it upwards. `manifest.json` has the
whole recipe, and the hash of each input.

## Use

Give `csw_ner` this folder or, once it is on the Hugging Face hub, `hf:` and its name there.

    echo "Vamos a Madrid this Friday" | csw-ner tag FOLDER

## Data and terms

This card was written when the model was saved, and may be edited. Before you share the model, say here what it was
trained on. The folder holds its word vectors and lists of names, so their terms apply to it too.

## What it can reveal

The folder holds no training text, and no entry for each training word: words are hashed into rows that many share. Any
tagger can still reveal a name that it was trained on, by how it tags it. The characters seen in training, the lists of
names and the words of the vectors can all be read. If a member's `features.json` has `word_hashes`, it comes from a
release before 0.4, and a dictionary gives back nearly all its training words. Fine-tune it, or train it again.
"""
# How the paragraphs of earlier releases' templates begin.
_IN_EARLIER_CARDS = (
    "Any choice that was made on dev data, such as the best epoch, flatters a score on it.",
    "The folder holds no training text. Words that a network learned are stored as hashes",
)


def read_card(file: Path | None) -> str:
    """Read a card. Bytes that are not UTF-8 come through, so that `write_card` keeps them."""
    return file.read_text("utf-8-sig", "surrogateescape") if file and file.is_file() else ""


def write_card(folder: Path, card: str) -> None:
    (folder / CARD).write_text(card, "utf-8", "surrogateescape")


def dev_score(record: dict[str, Any]) -> str:
    """Return a model's F1 on its dev data, with how much of that data it was also trained on."""
    overlap, total = record.get("dev_overlap") or (0, 0)
    caveat = f", but {overlap:,} of those {total:,} sentences are also in its training data" if overlap else ""
    return f"{100 * record['dev_f1']:.2f}{caveat}"


def inherited_card(*source_cards: str) -> str:
    """Return the card of a model that is made from others, with their licences, credits and notes."""
    theirs = list(dict.fromkeys(paragraph for card in source_cards for paragraph in _own_paragraphs(card)))
    if not theirs:
        return ""
    front_matter = (found[0] for card in source_cards if (found := _FRONT_MATTER.match(card)))
    licences = ("".join(re.findall(r"^licen[cs]e\w*: .*\n", lines, re.MULTILINE)) for lines in front_matter)
    stated = set(filter(None, licences))
    if len(stated) > 1:  # the front matter has room for one
        theirs += ["".join(f"    {line}\n" for line in licence.splitlines()).rstrip() for licence in sorted(stated)]
    heading = [
        "# The model that it was made from",
        "This is that model's card. Its terms apply, and its scores do not.",
    ]
    new = [paragraph for paragraph in heading if paragraph not in theirs]
    template = _TEMPLATE.replace("---\n", f"---\n{stated.pop() if len(stated) == 1 else ''}", 1)
    return template + "\n" + "\n\n".join([*new, *theirs]) + "\n"


def model_card(
    recipe: dict[str, Any], labels: Labels, ids: Sequence[str], record: dict[str, Any], carried: str, edited: str
) -> str:
    """Write the card.

    `carried` came with the model, and `edited` is the user's card in the folder that the model replaces.
    """
    values = (
        ", ".join(labels.types) or "none",
        ", ".join(ids),
        ", ".join(member["network"] for member in recipe["members"] if labels.types),
        recipe["source"],
        recipe["teacher"]["model"],
        record.get("sentences") and f"{record['sentences']:,}",
        record.get("dev_f1") and dev_score(record),
    )
    facts = "".join(f"- **{name}:** {html.escape(value)}\n" for name, value in zip(_FACT_NAMES, values) if value)
    card = carried if _own_paragraphs(carried) else _TEMPLATE
    if _own_paragraphs(edited):
        card = edited + "".join(f"\n{paragraph}\n" for paragraph in _own_paragraphs(card) if paragraph not in edited)
    return _FACTS.sub(lambda _: facts, card, count=1)


def _own_paragraphs(card: str) -> list[str]:
    """Return a card's paragraphs that are not the template's. Added front matter, such as a licence, counts as one."""

    def paragraphs(text: str) -> list[str]:
        return [part.strip("\n") for part in _FACTS.sub("", _FRONT_MATTER.sub("", text)).split("\n\n") if part.strip()]

    usual, front_matter = paragraphs(_TEMPLATE), _FRONT_MATTER.match(card)
    added = [line for line in (front_matter[0].splitlines() if front_matter else ()) if line not in _TEMPLATE]
    own = [part for part in paragraphs(card) if part not in usual and not part.startswith(_IN_EARLIER_CARDS)]
    return [*own, "\n".join(f"    {line}" for line in added)] if added and not own else own
