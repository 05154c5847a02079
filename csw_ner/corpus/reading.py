"""Reading CALCS, LinCE, CoNLL and JSONL files, labelled or not."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from csw_ner.corpus.calcs import read_tweets, tokens_from_offsets
from csw_ner.corpus.columns import infer_roles, parse_columns, roles_from_heading
from csw_ner.corpus.jsonl import is_json, read_words
from csw_ner.corpus.rows import SEPARATOR_NAMES, split_rows
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError
from csw_ner.limits import check_sentence_size
from csw_ner.storage.lines import DEFAULT_ENCODING, StrPath, read_lines

Corpus = StrPath | Iterable[StrPath | Sentence]
"""A file, or any mix of files and sentences."""


@dataclass(frozen=True)
class CorpusFile:
    """A file's sentences, and the layout that was found. A label-only file has empty tokens."""

    sentences: list[Sentence]
    layout: str
    has_tokens: bool = True


def read_corpus(
    path: StrPath,
    *,
    encoding: str = DEFAULT_ENCODING,
    columns: str | Sequence[str] | None = None,
    outside: str = OUTSIDE,
    text: StrPath | None = None,
) -> list[Sentence]:
    """Read a corpus, working out its layout.

    `columns` names the columns where that is ambiguous, as in `"token,lang,_,label"`. `outside` is the label
    of words outside every entity. `text` is the file of tweets that a CALCS file of offsets points into.
    """
    return require_tokens(read_file(path, encoding=encoding, columns=columns, outside=outside, text=text), path)


def require_tokens(file: CorpusFile, path: StrPath) -> list[Sentence]:
    if file.has_tokens:
        return file.sentences
    if file.layout.startswith("CALCS"):
        raise InputError(
            f"{path} has CALCS offsets but no tokens. Give the tweets with --text FILE, "
            "whose lines hold a tweet id, a user id and the text."
        )
    raise InputError(f"{path} has labels but no tokens. If that is wrong, name its columns with --columns.")


def as_sentences(corpus: Corpus) -> list[Sentence]:
    items = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    return [s for item in items for s in ([item] if isinstance(item, Sentence) else read_corpus(item))]


def read_file(
    path: StrPath,
    *,
    encoding: str = DEFAULT_ENCODING,
    columns: str | Sequence[str] | None = None,
    outside: str = OUTSIDE,
    text: StrPath | None = None,
) -> CorpusFile:
    lines = list(read_lines(path, encoding))
    if is_json(lines):
        return _read_jsonl(lines, path, outside)
    rows, separator = split_rows(lines, path, outside)
    heading = roles_from_heading(rows[0]) if rows else None
    rows = rows[1:] if heading else rows
    if not rows:
        return CorpusFile([], "empty")
    roles = parse_columns(columns, len(rows[0].fields), path) if columns else heading or infer_roles(rows, outside)

    def column(role: str) -> list[str]:
        index = roles.index(role)
        return [row.fields[index] for row in rows]

    tokens = column("token") if "token" in roles else None
    if tokens is None and text is not None and {"id", "start", "end"} <= set(roles):
        tokens = tokens_from_offsets(rows, roles, read_tweets(text, encoding), path)
    if tokens is not None and "" in tokens:
        raise InputError(f"{path}, line {rows[tokens.index('')].line}: the token is empty.")
    tags = _read_tags(column("label"), [row.line for row in rows], outside, path) if "label" in roles else None
    pos = [value.strip() for value in column("pos")] if "pos" in roles else None
    ids = column("id") if "id" in roles else None

    starts = [i for i, row in enumerate(rows) if i == 0 or row.opens_sentence or (ids and ids[i] != ids[i - 1])]
    sentences = []
    for start, end in pairwise([*starts, len(rows)]):
        words = tokens[start:end] if tokens else [""] * (end - start)
        check_sentence_size(words, f"{path}, line {rows[start].line}")
        numbers = tuple(row.line for row in rows[start:end])
        sentences.append(Sentence(words, tags and tags[start:end], pos and pos[start:end], numbers))
    layout = f"{'CALCS' if ids else 'columns'} {','.join(roles)}"
    if len(roles) > 1:
        layout += f", separated by {SEPARATOR_NAMES[separator]}"
    return CorpusFile(sentences, layout, has_tokens=tokens is not None)


def _read_jsonl(lines: Iterable[tuple[int, str]], path: StrPath, outside: str) -> CorpusFile:
    found = read_words(lines, path, outside)
    written = [tag for _, _, tags in found for tag in tags or ()]
    parsed = iter(_read_tags(written, [number for number, tokens, _ in found for _ in tokens], outside, path))
    sentences = [
        Sentence(tokens, tags and [next(parsed) for _ in tags], lines=(number,) * len(tokens))
        for number, tokens, tags in found
    ]
    return CorpusFile(sentences, "JSON lines")


def _read_tags(values: Sequence[str], lines: Sequence[int], outside: str, path: StrPath) -> list[str]:
    counts = Counter(values)
    tags = {value: parse_tag(value, outside) for value in counts}
    # With no prefix anywhere, `PER` is the IO scheme. Beside `B-PER`, it is a mistake.
    is_io = set(tags.values()) == {OUTSIDE, None}
    spellings: dict[str, str] = {}
    parsed = {}
    for value, tag in tags.items():
        if tag is None and is_io and value.strip().isidentifier():
            tag = f"I-{value.strip()}"
        if tag is None:
            is_commonest = counts[value] == max(counts.values())
            hint = f" If it marks words outside every entity, pass --outside {value}." if is_commonest else ""
            raise InputError(
                f"{path}, line {lines[values.index(value)]}: {value!r} is not a tag such as "
                f"{outside}, B-PER or I-PER.{hint}"
            )
        first = spellings.setdefault(tag[2:].casefold(), tag[2:])
        if first != tag[2:]:
            raise InputError(
                f"{path}, line {lines[values.index(value)]}: the types '{tag[2:]}' and '{first}' differ "
                "only in letter case. Spell the type one way."
            )
        parsed[value] = tag
    return [parsed[value] for value in values]
