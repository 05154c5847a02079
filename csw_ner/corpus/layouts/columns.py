"""A token on each line, as in CoNLL, LinCE, CALCS and spreadsheets, or a sentence of `word|tag` on each."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, starmap

from csw_ner.corpus.languages import are_language_ids
from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
from csw_ner.corpus.layouts.roles import find_roles
from csw_ner.corpus.layouts.rows import SEPARATOR_NAMES, Row, Table, split_rows
from csw_ner.corpus.layouts.schemes import read_tags
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE, parse_tag
from csw_ner.errors import InputError
from csw_ner.files.lines import Line, StrPath, read_lines
from csw_ner.files.tables import Remarks, unquoted
from csw_ner.limits import check_sentence_size

DELETED = "<deleted>"
"""The token of each row of a tweet whose text cannot be had."""
# What download scripts write in place of a tweet that has been deleted.
_GONE = {"", "not found", "not available"}


def read_tweets(path: StrPath, encoding: str) -> dict[str, str]:
    """Return each tweet's text by its id, from tab-separated lines of id, user and text."""
    tweets = {}
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        fields = line.split("\t", 2)
        if len(fields) > 1 and fields[-1].strip().lower() in _GONE:
            continue
        if len(fields) != 3:
            raise InputError(f"{path}, line {number}: expected a tweet id, a user id and text, with tabs between.")
        tweets[fields[0].strip()] = fields[2]
    return tweets


def with_tokens_from_tweets(
    rows: Sequence[Row], roles: Sequence[str], options: ReadOptions, remarks: Remarks
) -> list[Row]:
    """Return the rows with their token as one more field.

    Deleted tweets are skipped, as in the organisers' own script.
    """
    tweets = {key: text for file in options.text_files for key, text in read_tweets(file, options.encoding).items()}
    columns, text = [roles.index(role) for role in ("id", "start", "end")], " or ".join(map(str, options.text_files))
    found = []
    for row in rows:
        tweet, start, last = (row.fields[column].strip() for column in columns)
        if tweet not in tweets:
            if options.keep_deleted:
                found.append(row._replace(fields=[*row.fields, DELETED]))
            if row.opens_sentence and options.keep_deleted:
                remarks.count(f"tweets are not in {text}, and their rows get O", row.line)
            elif row.opens_sentence:
                remarks.set_aside(f"tweets that are not in {text}", row.line, "--keep-deleted answers them with O.")
            continue
        if not (start.isdecimal() and last.isdecimal() and int(start) <= int(last) < len(tweets[tweet])):
            raise InputError(
                f"{remarks.at(row.line)}: offsets {start} to {last} do not lie in tweet {tweet}, "
                f"which has {len(tweets[tweet])} characters."
            )
        found.append(row._replace(fields=[*row.fields, tweets[tweet][int(start) : int(last) + 1]]))
    if all(row.fields[-1] == DELETED for row in found):
        raise InputError(f"None of the tweets of {remarks.path} is in {text}, the file given with --text.")
    return found


def read_columns(lines: Sequence[Line], options: ReadOptions, remarks: Remarks) -> CorpusFile:
    table = split_rows(lines, options.outside, remarks)
    if not table.rows:
        return CorpusFile([], "empty")
    table = _without_unknown_heading(table, remarks)
    roles = find_roles(table, options, remarks)
    layout = f"{'CALCS' if 'id' in roles else 'columns'} {','.join(roles)}"
    if len(roles) > 1:
        layout += f", separated by {SEPARATOR_NAMES[table.separator]}"
    rows = list(_with_sentence_starts(table.rows, roles))
    if "token" not in roles and options.text is not None and {"id", "start", "end"} <= set(roles):
        rows, roles = with_tokens_from_tweets(rows, roles, options, remarks), [*roles, "token"]
    if "token" in roles:
        rows = list(_with_a_token(rows, roles.index("token"), remarks))
        if table.separator == "\t":
            _undo_spreadsheet_quotes(rows, roles.index("token"), remarks)
    return CorpusFile(sentences_of(rows, roles, options, remarks), layout, has_tokens="token" in roles)


def _without_unknown_heading(table: Table, remarks: Remarks) -> Table:
    """Set the first row aside if it has a word of its own wherever the other rows have numbers or language ids."""
    first, *rows = table.rows
    if table.heading or len(rows) < 2 or len(first.fields) < 2 or any(map(parse_tag, first.fields[1:])):
        return table
    is_unlike = []
    for cell, column in zip(first.fields, zip(*(row.fields for row in rows))):
        if are_language_ids(column) or all(map(str.isdecimal, column)):
            is_unlike.append(cell not in column and not cell.isdecimal() and not are_language_ids([cell]))
    if not (is_unlike and all(is_unlike)):
        return table
    remarks.count("rows were taken for a heading, and set aside", first.line)
    return table._replace(rows=[rows[0]._replace(opens_sentence=True), *rows[1:]])


def sentences_of(rows: Sequence[Row], roles: Sequence[str], options: ReadOptions, remarks: Remarks) -> list[Sentence]:
    def column(role: str) -> list[str]:
        index = roles.index(role) if role in roles else None
        return ["" if index is None else row.fields[index] for row in rows]

    tokens, written, numbers = column("token"), column("label"), tuple(row.line for row in rows)
    # A test file may have a column for tags, with nothing in it.
    tags = read_tags(written, numbers, options, remarks) if set(written) - {"", "_"} else None
    if options.name_id is not None and tags is None:
        tags = _untyped_names(column("lang"), options.name_id, remarks)
    pos, ids = ([value.strip() for value in column(role)] if role in roles else None for role in ("pos", "lang"))
    starts = [index for index, row in enumerate(rows) if row.opens_sentence]
    sentences = []
    for part in starmap(slice, pairwise([*starts, len(rows)])):
        check_sentence_size(tokens[part], remarks.at(numbers[part.start]))
        annotations = tags and tags[part], pos and pos[part], numbers[part]
        sentences.append(Sentence(tokens[part], *annotations, languages=ids and ids[part]))
    return sentences


def _untyped_names(language_ids: Sequence[str], name_id: str, remarks: Remarks) -> list[str]:
    tags = [f"I-{ANY_TYPE}" if value.strip() == name_id else OUTSIDE for value in language_ids]
    if set(tags) == {OUTSIDE}:
        raise InputError(f"{remarks.path} has no language id '{name_id}'. If it does, pass --columns token,lang.")
    return tags


def _with_sentence_starts(rows: Sequence[Row], roles: Sequence[str]) -> Iterator[Row]:
    """Mark a new sentence wherever the sentence id changes, or the words' numbers start again."""
    named = next((roles.index(role) for role in ("sentence", "id") if role in roles), None)
    numbered = roles.index("number") if "number" in roles else None
    name, starts = "", []
    for row in rows:
        starts.append(numbered is not None and row.fields[numbered] == rows[0].fields[numbered])
        if named is not None and row.fields[named].strip() not in ("", name):
            name, starts[-1] = row.fields[named].strip(), True
    # A table whose sentences follow on with no blank row means nothing by a stray one.
    heeds_blanks = "sentence" not in roles or all(row.opens_sentence for row, is_new in zip(rows, starts) if is_new)
    for place, (row, is_new) in enumerate(zip(rows, starts)):
        opens = is_new or (row.opens_sentence and (heeds_blanks or place == 0))
        yield row if opens == row.opens_sentence else row._replace(opens_sentence=opens)


def _with_a_token(rows: Sequence[Row], index: int, remarks: Remarks) -> Iterator[Row]:
    opens_sentence = False
    for row in rows:
        if row.fields[index]:
            yield row._replace(opens_sentence=True) if opens_sentence else row
            opens_sentence = False
        else:
            remarks.set_aside("rows with an empty token", row.line)
            opens_sentence |= row.opens_sentence


def _undo_spreadsheet_quotes(rows: Sequence[Row], index: int, remarks: Remarks) -> None:
    """Take off a spreadsheet's quotes.

    A spreadsheet quotes every token that holds a quote, so a single bare one shows that none saved this file.
    """
    marked = [row for row in rows if '"' in row.fields[index]]
    if all(unquoted(row.fields[index]) != row.fields[index] for row in marked):
        for row in marked:
            row.fields[index] = unquoted(row.fields[index])
            remarks.count("tokens were in a spreadsheet's quotes, which were taken off", row.line)


def joining_mark(lines: Sequence[Line], outside: str) -> str | None:
    """Return what stands between a word and its tag, if the file has this layout."""
    sample = list(islice((line.split() for _, line in lines if line.strip()), 20))
    for mark in "|/":
        tagged = [
            sum(mark in item and bool(parse_tag(item.rpartition(mark)[2], outside)) for item in s) for s in sample
        ]
        if max(tagged, default=0) > 1 and 2 * sum(tagged) > sum(map(len, sample)):
            return mark
    return None


def read_inline(lines: Sequence[Line], mark: str, options: ReadOptions, remarks: Remarks) -> CorpusFile:
    items = [(number, place, item) for number, line in lines for place, item in enumerate(line.split())]
    has_pos = all(item.count(mark) > 1 for _, _, item in items)
    if has_pos:
        remarks.note(f"1 field of each word{mark}…{mark}tag went unread: the one in the middle.")
    rows = []
    for number, place, item in items:
        word, *others = item.rsplit(mark, 2 if has_pos else 1)
        if not (word and others):
            raise InputError(f"{remarks.at(number)}: expected word{mark}tag, found {item[:80]!r}.")
        rows.append(Row(number, [word, others[-1]], place == 0))
    return CorpusFile(
        sentences_of(rows, ["token", "label"], options, remarks), f"word{mark}tag, a sentence on each line"
    )
