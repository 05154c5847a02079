"""A token on each line: CoNLL, LinCE, MultiCoNER, CALCS and spreadsheets."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
from csw_ner.corpus.layouts.calcs import with_tokens_from_tweets
from csw_ner.corpus.layouts.roles import find_roles
from csw_ner.corpus.layouts.rows import SEPARATOR_NAMES, Row, split_rows
from csw_ner.corpus.layouts.schemes import read_tags
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE
from csw_ner.errors import InputError
from csw_ner.files.lines import Line
from csw_ner.files.remarks import Remarks
from csw_ner.files.tables import unquoted
from csw_ner.limits import check_sentence_size


def read_columns(lines: Sequence[Line], options: ReadOptions, remarks: Remarks) -> CorpusFile:
    table = split_rows(lines, options.outside, remarks)
    if not table.rows:
        return CorpusFile([], "empty")
    roles = find_roles(table, options, remarks)
    layout = f"{'CALCS' if 'id' in roles else 'columns'} {','.join(roles)}"
    if len(roles) > 1:
        layout += f", separated by {SEPARATOR_NAMES[table.separator]}"
    rows = list(_with_sentence_starts(table.rows, roles))
    if "token" not in roles and options.text is not None and {"id", "start", "end"} <= set(roles):
        rows, roles = with_tokens_from_tweets(rows, roles, options.text, options.encoding, remarks), [*roles, "token"]
    if "token" in roles:
        rows = list(_with_a_token(rows, roles.index("token"), remarks))
        if table.separator == "\t":
            _undo_spreadsheet_quotes(rows, roles.index("token"), remarks)
    return CorpusFile(sentences_of(rows, roles, options, remarks), layout, has_tokens="token" in roles)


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
    """A sentence also starts where its id changes, and where the words' numbers start again."""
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
    """A spreadsheet quotes every token that holds a quote, so a single bare one shows that none saved this file."""
    marked = [row for row in rows if '"' in row.fields[index]]
    if all(unquoted(row.fields[index]) != row.fields[index] for row in marked):
        for row in marked:
            row.fields[index] = unquoted(row.fields[index])
            remarks.count("tokens were in a spreadsheet's quotes, which were taken off", row.line)
