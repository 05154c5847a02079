"""What each column of a file holds."""

from collections.abc import Sequence

from csw_ner.corpus.rows import Row
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError, did_you_mean
from csw_ner.storage.lines import StrPath

IGNORED = "_"
CALCS = ("id", "user", "start", "end")
ROLES = ("token", "lang", "pos", "label", *CALCS, IGNORED)

ARK_TAGS = frozenset("NO^SZVLMAR!DP&TXY#@~UE$,G")
_LANGUAGE_IDS = {"lang1", "lang2", "other", "ne", "ambiguous", "mixed", "fw", "unk", "eng&spa"}
_HEADINGS = {
    **dict.fromkeys(["token", "tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["label", "labels", "tag", "tags", "ner", "ner_tag", "ner_tags"], "label"),
    **dict.fromkeys(["lang", "language", "lid"], "lang"),
    "pos": "pos",
}


def parse_columns(columns: str | Sequence[str], width: int, path: StrPath) -> list[str]:
    """The roles that a user named, as in `token,lang,_,label`."""
    roles = [role.strip().lower() for role in (columns.split(",") if isinstance(columns, str) else columns)]
    for role in roles:
        if role not in ROLES:
            raise InputError(f"--columns: '{role}' is not a kind of column. {did_you_mean(role, ROLES)}")
        if role != IGNORED and roles.count(role) > 1:
            raise InputError(f"--columns names '{role}' twice.")
    if len(roles) != width:
        raise InputError(f"--columns names {len(roles)} columns, but {path} has {width}.")
    return roles


def roles_from_heading(row: Row) -> list[str] | None:
    """The roles that a first row such as `word,tag` gives, or None if the row is data."""
    roles = [_HEADINGS.get(field.strip().lower(), IGNORED) for field in row.fields]
    return roles if roles.count("token") == 1 and roles.count("label") == 1 else None


def infer_roles(rows: Sequence[Row], outside: str) -> list[str]:
    columns = [[row.fields[index].strip() for row in rows] for index in range(len(rows[0].fields))]
    roles = [IGNORED] * len(columns)
    if 4 <= len(columns) <= 6 and all(_mostly_digits(column) for column in columns[2:4]):
        roles[:4] = CALCS
    free = [index for index, role in enumerate(roles) if role == IGNORED]
    # Of several columns of tags the last is the answer: CoNLL-2003 has chunks first, and conlleval has gold.
    for index in reversed(free):
        if _holds_tags(columns[index], outside, may_be_tokens=index == free[0]):
            roles[index] = "label"
            free.remove(index)
            break
    if len(free) > 1 and _counts_up(columns[free[0]], rows):
        free.pop(0)
    if free:
        roles[free.pop(0)] = "token"
    for index in free:
        values = set(columns[index])
        if values <= _LANGUAGE_IDS:
            roles[index] = "lang"
        elif values <= ARK_TAGS and "pos" not in roles:
            roles[index] = "pos"
    return roles


def _holds_tags(column: Sequence[str], outside: str, *, may_be_tokens: bool) -> bool:
    tags = [parse_tag(value, outside) for value in column]
    if 2 * tags.count(None) < len(tags):
        return True
    # Mostly unknown values with some `B-PER` among them are tags with another outside label.
    return not may_be_tokens and any(tag not in (None, OUTSIDE) for tag in tags)


def _mostly_digits(column: Sequence[str]) -> bool:
    return 2 * sum(value.isdecimal() for value in column) > len(column)


def _counts_up(column: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether a column numbers the tokens of each sentence."""
    if len(rows) < 2 or not all(value.isdecimal() for value in column):
        return False
    steps = zip(column, column[1:], rows[1:])
    return all(row.opens_sentence or int(value) == int(previous) + 1 for previous, value, row in steps)
