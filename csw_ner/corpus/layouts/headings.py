"""The words that head a corpus's columns."""

import re
from collections.abc import Sequence

IGNORED = "_"

# Of two headings with one role, the earlier in this table wins: beside `ner`, `tag` is the part of speech.
_HEADINGS = {
    **dict.fromkeys(["token", "tokens", "word", "words", "form", "palabra", "palavra", "mot", "wort"], "token"),
    **dict.fromkeys(["ner", "nertag", "nertags", "nerlabel", "ne", "netag", "bio", "iob", "biotag", "iobtag"], "label"),
    **dict.fromkeys(["label", "labels", "tag", "tags", "entity", "etiqueta", "étiquette"], "label"),
    **dict.fromkeys(["lang", "language", "lid", "langid", "idioma", "lengua"], "lang"),
    **dict.fromkeys(["pos", "postag", "postags"], "pos"),
    **dict.fromkeys(["sentenceid", "sentid", "sentenceidx", "sentenceno", "sentencenumber", "sentence"], "sentence"),
    **dict.fromkeys(["sentno", "senno", "senid", "sent", "tweetid", "frase", "oración"], "sentence"),
}


def roles_of(heading: Sequence[str]) -> list[str]:
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in heading]
    roles = [IGNORED] * len(words)
    for word, role in _HEADINGS.items():
        if word in words and role not in roles:
            roles[words.index(word)] = role
    return roles


def is_known_heading(cells: Sequence[str]) -> bool:
    """Whether a row such as `word,tag` names the tokens and more. `word` with the language id `ne` is data."""
    roles = roles_of(cells)
    others = {cell.strip().lower() for cell, role in zip(cells, roles) if role not in (IGNORED, "token")}
    return "token" in roles and bool(others - {"ne"} or (others and len(cells) > 2))
