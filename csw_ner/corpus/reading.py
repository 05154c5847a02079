"""Reading a corpus: choosing the reader for its layout, and doubting what comes out."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from csw_ner.corpus.layouts.base import CorpusFile, Offsets, ReadOptions, as_list, refuse_unsupported
from csw_ner.corpus.layouts.columns import joining_mark, read_columns, read_inline
from csw_ner.corpus.layouts.conllu import is_conllu, read_conllu
from csw_ner.corpus.layouts.json_corpus import read_json
from csw_ner.corpus.layouts.json_rows import is_json
from csw_ner.corpus.relabelling import relabel
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError
from csw_ner.files.hashing import stamp_of
from csw_ner.files.lines import DEFAULT_ENCODING, Line, StrPath, is_description, read_description, read_lines
from csw_ner.files.tables import Remarks

Corpus = StrPath | Iterable[StrPath | Sentence]
"""A file, or any mix of files and sentences."""

SAMPLE = Path(__file__).parent.parent / "sample"
"""A small, model-labelled corpus that ships in the package."""

_LONG_FOR_AN_ONLY_SENTENCE = 20
_DESCRIPTION_KEYS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["encoding", "outside", "field", "offsets", "name_id"], (str,)),
    **dict.fromkeys(["columns", "text", "tag_names", "labelled_types"], (str, list)),
    "rename": (dict,),
}


def read_corpus(
    path: StrPath,
    *,
    encoding: str = DEFAULT_ENCODING,
    columns: str | Sequence[str] | None = None,
    outside: str = OUTSIDE,
    text: StrPath | Sequence[StrPath] | None = None,
    field: str | None = None,
    tag_names: str | Sequence[str] | None = None,
    offsets: Offsets | None = None,
    rename: Mapping[str, str] | None = None,
    labelled_types: Sequence[str] | None = None,
    name_id: str | None = None,
) -> list[Sentence]:
    """Read a corpus in any layout of docs/formats.md. Whatever is set aside gets a warning.

    Args:
        path: The file, which may be compressed. Or a TOML file that has its path as `file`, and any of these keys.
        encoding: Its encoding.
        columns: What its columns hold, where that is ambiguous, as in `"token,lang,_,label"`.
        outside: The label of words outside every entity, or several with commas between.
        text: The file or files of tweets that a CALCS file of offsets points into.
        field: The JSON field, or the key in CoNLL-U's MISC, that holds the labels.
        tag_names: The tags that the numbers 0, 1, 2 and so on stand for.
        offsets: Whether spans count `characters`, `utf16` units or UTF-8 `bytes`.
        rename: New names for its types, as `relabel` takes them.
        labelled_types: The only types that it labels, if it is partly labelled.
        name_id: The language id, such as `ne`, that marks names with no type in a corpus with no entity tags.

    Returns:
        Its sentences, with tags if it is labelled.

    Example:
        csw_ner.read_corpus("train.jsonl", tag_names=["O", "B-PER", "I-PER"])
    """
    options = ReadOptions(encoding, columns, outside, text, field, tag_names, offsets, rename, labelled_types, name_id)
    return require_tokens(read_file(path, options), path)


def as_sentences(corpus: Corpus) -> list[Sentence]:
    if hasattr(corpus, "columns"):
        raise InputError(f"A corpus is a file or a list of Sentences, not a {type(corpus).__name__}.")
    items = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    return [s for item in items for s in ([item] if isinstance(item, Sentence) else read_corpus(item))]


def read_labelled(paths: Iterable[StrPath], options: ReadOptions, *, takes_ids: bool = False) -> list[Sentence]:
    sentences = []
    for path in paths:
        found = require_tokens(read_file(path, options), path)
        if not found:
            raise InputError(f"{path} is empty.")
        if found[0].tags is None and not (takes_ids and found[0].languages):
            raise InputError(
                f"{path} has no tags such as O and B-PER. If it does, say where: "
                "--columns token,label for a table, or --field NAME for JSON."
            )
        sentences += found
    return sentences


def read_file(path: StrPath, options: ReadOptions, *, complete: bool = False) -> CorpusFile:
    """Read a corpus in any layout. With `complete`, no row of data may be set aside."""
    if is_description(path):
        described, keys = read_description(path, _DESCRIPTION_KEYS)
        if "text" in keys:
            keys["text"] = [Path(path).parent / file for file in ReadOptions(text=keys["text"]).text_files]
        path, options = described, replace(options, **keys)
    remarks, options = (
        Remarks(path, complete=complete),
        replace(options, keep_deleted=options.keep_deleted and complete),
    )
    file = _read_layout(list(read_lines(path, options.encoding, long_json=True)), options, remarks)
    if (options.rename or options.labelled_types) and file.sentences and file.sentences[0].tags is not None:
        types = as_list(options.labelled_types) if options.labelled_types else None
        file = replace(file, sentences=relabel(file.sentences, options.rename, labelled_types=types))
    _warn_if_misread(file, remarks)
    remarks.report()
    if Path(path).is_file():  # a pipe cannot be read again
        given = {name: value for name, value in vars(options).items() if value != getattr(ReadOptions, name)}
        given |= {"text": list(map(stamp_of, options.text_files))} if options.text else {}
        origin = {"file": stamp_of(path), "options": given}
        origin = json.loads(json.dumps(origin, default=sorted)) | {"content": hash_sentences(file.sentences)}
        for sentence in file.sentences:
            object.__setattr__(sentence, "origin", origin)  # they are still ours alone, and copies would be slow
    return file


def require_tokens(file: CorpusFile, path: StrPath) -> list[Sentence]:
    if file.has_tokens:
        return file.sentences
    if file.layout.startswith("CALCS"):
        raise InputError(
            f"{path} has CALCS offsets but no tokens. Give the tweets with --text FILE, "
            "whose lines hold a tweet id, a user id and the text."
        )
    raise InputError(f"{path} has labels but no tokens. If that is wrong, name its columns with --columns.")


def _read_layout(lines: Sequence[Line], options: ReadOptions, remarks: Remarks) -> CorpusFile:
    if is_json(lines):
        return read_json(lines, options, remarks)
    refuse_unsupported(lines, remarks.path)
    if not options.columns and is_conllu(lines):
        return read_conllu(lines, options, remarks)
    if mark := joining_mark(lines, options.outside):
        return read_inline(lines, mark, options, remarks)
    return read_columns(lines, options, remarks)


def _warn_if_misread(file: CorpusFile, remarks: Remarks) -> None:
    """Warn of the signs that a misread file usually shows."""
    sentences = file.sentences
    words = [token for sentence in sentences for token in sentence.tokens]
    read_as = f"It was read as {file.layout}."
    if len(sentences) == 1 and len(set(sentences[0].lines)) >= _LONG_FOR_AN_ONLY_SENTENCE:
        remarks.note(
            f"all {len(words):,} tokens are one sentence. Put a blank line between sentences, or name a `sentence` "
            f"column with --columns. {read_as}"
        )
    if len(sentences) > 2 and sum(len(sentence) == 1 for sentence in sentences) >= 0.9 * len(sentences):
        remarks.note(f"nearly all of its {len(sentences):,} sentences have only one word. {read_as}")
    if 2 * sum(len(word.split()) > 2 for word in words) > len(words):
        remarks.note(f"most of its tokens hold several words. To tag raw text, use `csw-ner tag`. {read_as}")
    if sentences and sentences[0].tags is not None and all(set(s.tags or ()) <= {OUTSIDE} for s in sentences):
        remarks.note(f"it has labels but no entities. {read_as}")
