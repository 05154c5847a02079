"""What each column of a file holds."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import le

from csw_ner.corpus.languages import are_language_ids
from csw_ner.corpus.layouts.base import ReadOptions, as_list
from csw_ner.corpus.layouts.rows import IGNORED, Table, roles_of
from csw_ner.corpus.layouts.schemes import is_io, is_untyped
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.tables import Remarks

CALCS = ("id", "user", "start", "end")
ROLES = ("token", "lang", "pos", "label", "sentence", "number", *CALCS, IGNORED)

ARK_TAGS = frozenset("NO^SZVLMAR!DP&TXY#@~UE$,G")
_PLACEHOLDERS = {"", "_", "-", "-X-"}


def find_roles(table: Table, options: ReadOptions, remarks: Remarks) -> list[str]:
    """Return each column's role: as the user named it, or else as the heading and the values show it."""
    columns = [[row.fields[index].strip() for row in table.rows] for index in range(len(table.rows[0].fields))]
    if options.columns:
        return _named_roles(options.columns, len(columns), remarks)
    roles = roles_of(table.heading or ()) or [IGNORED] * len(columns)
    is_of_languages = options.ends_with_languages and not _holds_tags(columns[-1], options, may_be_tokens=False)
    if len(columns) <= 2 and (is_of_languages or (options.are_predictions and are_language_ids(columns[-1]))):
        return ["token", "lang"][-len(columns) :]
    is_unbroken = not any(row.opens_sentence for row in table.rows[1:])

    def free() -> list[int]:
        return [index for index, role in enumerate(roles) if role == IGNORED]

    if not table.heading and 4 <= len(columns) <= 6 and _are_offsets(*columns[2:4]):
        roles[:4] = CALCS
    if "pos" in roles and not set(columns[roles.index("pos")]) <= ARK_TAGS:
        roles[roles.index("pos")] = IGNORED
    if "label" not in roles:
        # Of several columns of tags the last is taken: CoNLL-2003 has chunks first, and conlleval has gold.
        first = None if "token" in roles else free()[0] if free() else None
        tagged = (i for i in reversed(free()) if _holds_tags(columns[i], options, may_be_tokens=i == first))
        if (index := next(tagged, None)) is not None:
            roles[index] = "label"
    # Numbers of sentences and of words stand before the tokens.
    for index in free() if "token" in roles else free()[:-1]:
        if is_unbroken and not {"sentence", "id"} & set(roles) and _groups_rows(columns[index]):
            roles[index] = "sentence"
        elif "number" not in roles and _counts_up(columns[index], table):
            roles[index] = "number"
        elif "token" not in roles:
            break
    if "token" not in roles and free() and ("id" not in roles or _spans_its_offsets(columns[free()[0]], *columns[2:4])):
        roles[free()[0]] = "token"
    for index in free():
        values = set(columns[index])
        if are_language_ids(columns[index]) and "lang" not in roles:
            roles[index] = "lang"
        elif values <= ARK_TAGS and values != {OUTSIDE} and "pos" not in roles:
            roles[index] = "pos"
    if "id" not in roles and "token" in roles and _has_offsets_for_tokens(columns, roles.index("token")):
        raise InputError(
            f"{remarks.path} holds ids and offsets, and no text. Join it to its texts, as JSON lines with `text` and "
            "`entities`. If the numbers are tokens after all, name the columns with --columns."
        )
    unread = [index for index in free() if not set(columns[index]) <= _PLACEHOLDERS]
    if options.are_predictions:  # conlleval's layout has the gold tags before them
        unread = [index for index in unread if not _holds_tags(columns[index], options, may_be_tokens=False)]
    if unread:
        remarks.note(_describe_unread(unread, roles, columns, table, options))
    return roles


def _named_roles(columns: str | Sequence[str], width: int, remarks: Remarks) -> list[str]:
    roles = [role.lower() for role in as_list(columns)]
    for role in roles:
        if role not in ROLES:
            raise InputError(f"--columns: '{role}' is not a kind of column. {did_you_mean(role, ROLES)}")
        if role != IGNORED and roles.count(role) > 1:
            raise InputError(f"--columns names '{role}' twice.")
    if len(roles) != width:
        raise InputError(f"--columns names {len(roles)} columns, but {remarks.path} has {width}.")
    return roles


def _describe_unread(
    unread: list[int], roles: list[str], columns: list[list[str]], table: Table, options: ReadOptions
) -> str:
    def named(index: int) -> str:
        example = table.heading[index] if table.heading else next(filter(None, columns[index]))
        return f"column {index + 1} ({example[:30]!r})"

    message = f"{len(unread)} of its {len(roles)} columns went unread: {', '.join(map(named, unread[:5]))}. "
    for index in unread:
        if _holds_tags(columns[index], options, may_be_tokens=False):
            other = ["label" if i == index else IGNORED if role == "label" else role for i, role in enumerate(roles)]
            return f"{message}Column {index + 1} has tags too: to read those, pass --columns {','.join(other)}."
    if "label" not in roles and any(all(map(str.isdecimal, columns[index])) for index in unread):
        message += "If numbers stand for its tags, name them with --tag-names. "
    return f"{message}It was read as --columns {','.join(roles)}."


def _holds_tags(column: Sequence[str], options: ReadOptions, *, may_be_tokens: bool) -> bool:
    tags = [parse_tag(value, options.outside) for value in column]
    if 2 * tags.count(None) < len(tags):
        return True
    values = set(column)
    if may_be_tokens:
        return OUTSIDE in tags and is_untyped(values, options.outside)
    if options.tag_names is not None and all(map(str.isdecimal, values)):
        return True
    # Mostly unknown values with some `B-PER` among them are tags with another outside label.
    has_prefixes = any(tag not in (None, OUTSIDE) for tag in tags)
    # Among words there may be an `O` or an `e-mail` too, but words seldom repeat as tags do.
    repeats = len(values) <= max(3, len(column) // 2)
    is_bare = is_untyped(values, options.outside) or (is_io(values, options.outside) and OUTSIDE in values)
    return (has_prefixes and (repeats or len(column) < 20)) or (is_bare and repeats and not values <= ARK_TAGS)


def _are_offsets(starts: Sequence[str], ends: Sequence[str]) -> bool:
    return all(2 * sum(map(str.isdecimal, column)) > len(column) for column in (starts, ends))


def _has_offsets_for_tokens(columns: Sequence[Sequence[str]], token: int) -> bool:
    """Whether the supposed tokens are numbers or ids, and two columns of numbers run from a start to an end."""
    numeric = [[int(value) for value in c] if all(v.isdecimal() and len(v) < 30 for v in c) else None for c in columns]
    has_offsets = any(
        starts and ends and all(map(le, starts, ends)) and starts != ends for starts, ends in pairwise(numeric)
    )
    return has_offsets and all(any(map(str.isdecimal, value)) for value in columns[token])


def _spans_its_offsets(column: Sequence[str], starts: Sequence[str], ends: Sequence[str]) -> bool:
    """Whether a column beside CALCS offsets holds the tokens, and not, say, language ids."""
    if are_language_ids(column) and len(column) > 2:
        return False
    lengths = [
        (len(value), int(b) - int(a)) for value, a, b in zip(column, starts, ends) if a.isdecimal() and b.isdecimal()
    ]
    return any(2 * sum(length == reach + more for length, reach in lengths) >= len(lengths) for more in (0, 1))


def columns_of_gold(roles: Sequence[str], table: Table, options: ReadOptions) -> list[str] | None:
    """Return the roles that read the gold tags of a conlleval file, where they stand before the predicted ones."""
    for index in reversed(range(roles.index("label") if "label" in roles else 0)):
        column = [row.fields[index].strip() for row in table.rows]
        if roles[index] == IGNORED and _holds_tags(column, options, may_be_tokens=False):
            return ["label" if i == index else IGNORED if role == "label" else role for i, role in enumerate(roles)]
    return None


def _groups_rows(column: Sequence[str]) -> bool:
    """Whether a column names each row's sentence, on all of its rows or on the first alone."""
    runs = [value for value, _ in groupby(filter(None, column))]
    return bool(column[0]) and len(set(runs)) == len(runs) <= len(column) / 1.5 and runs != ["_"]


def _counts_up(column: Sequence[str], table: Table) -> bool:
    """Whether a column numbers the words, of each sentence or of the file."""
    if len(column) < 2 or not all(value.isdecimal() and len(value) < 10 for value in column):
        return False
    steps = zip(pairwise(map(int, column)), table.rows[1:])
    return all(row.opens_sentence or value in (previous + 1, int(column[0])) for (previous, value), row in steps)
