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
    **dict.fromkeys(["sent", "tweetid", "frase", "oración"], "sentence"),
}


def roles_from_heading(cells: Sequence[str]) -> list[str] | None:
    """The roles that a row such as `word,tag` gives, or None if the row is data."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    roles = [IGNORED] * len(words)
    for word, role in _HEADINGS.items():
        if word in words and role not in roles:
            roles[words.index(word)] = role
    # `word` with the language id `ne` is data.
    others = {word for word, role in zip(words, roles) if role not in (IGNORED, "token")}
    return roles if "token" in roles and (others - {"ne"} or (others and len(cells) > 2)) else None
