"""Loading vectors from the public formats. A spaCy model is read from its files, without spaCy."""

import json
import re
import struct
import tempfile
import zipfile
from codecs import BOM_UTF8
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath, open_bytes, without_compression
from csw_ner.files.protection import MANIFEST
from csw_ner.resources.catalogue import locate
from csw_ner.resources.vectors.table import Ngrams, Vectors, open_table

_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_SUPERVISED = 3
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(\d+)[ \t]+(\d+)[ \t\r]*\n")
_AFTER_THE_WORD = re.compile(rb"[ \t]")
_FLORET_HEADER = re.compile(rb"(\d+ ){6}\S \S\r?\n")


def load_vectors(source: StrPath, *, rows: int | None = None) -> Vectors:
    """Load word vectors.

    Args:
        source: A word2vec, GloVe or fastText file, a spaCy model's folder or wheel, a saved table, or a resource.
        rows: Keep only this many rows, which are the commonest words.

    Returns:
        The table.

    Example:
        csw_ner.load_vectors("wiki.es.vec", rows=200_000).lookup(["hola"])
    """
    path = locate(str(source))
    if (path / MANIFEST).exists() or (path / "matrix.npy").exists():
        return open_table(path).limited(rows)
    try:
        read = (
            read_spacy_vectors
            if path.is_dir()
            else _from_wheel
            if path.suffix == ".whl"
            else partial(_from_file, rows=rows or None)
        )
        vectors = read(path).limited(rows)
    except InputError:
        raise
    except (ValueError, TypeError, EOFError, OSError, AssertionError, NotImplementedError, struct.error) as error:
        raise InputError(f"Cannot read {path} as word2vec, GloVe or fastText vectors: {error}") from error
    if not vectors.matrix.size or not np.isfinite(vectors.matrix).all():
        raise InputError(f"{path} holds no vectors, or holds values that are not numbers.")
    return vectors


def from_gensim(keyed: Any) -> Vectors:
    buckets = getattr(keyed, "vectors_ngrams", None)
    ngrams = Ngrams(buckets, keyed.min_n, keyed.max_n) if buckets is not None and len(buckets) else None
    rows = np.fromiter(keyed.key_to_index.values(), np.int32)
    return Vectors(list(keyed.key_to_index), rows, keyed.vectors, ngrams)


def _from_file(path: Path, rows: int | None) -> Vectors:
    with open_bytes(path) as stream:
        start = stream.read(1 << 17)
    if not start.strip():
        raise InputError(f"{path} is empty.")
    _refuse_unsupported(path, start)
    header = _HEADER.match(start)
    # fastText's first format has no signature. It opens with small numbers in binary, so with zeros.
    if start.startswith(_FASTTEXT_MAGIC) or (not header and start[2:4] == b"\0\0"):
        from gensim.models.fasttext import load_facebook_vectors

        return from_gensim(load_facebook_vectors(str(path)))
    if header and _are_binary_values(start[header.end() :].partition(b" ")[2][: 4 * int(header[2])]):
        from gensim.models import KeyedVectors

        # With "ignore", a key cut in the middle of a character would take the place of a real word.
        return from_gensim(
            KeyedVectors.load_word2vec_format(str(path), binary=True, limit=rows, unicode_errors="replace")
        )
    return _from_text(path, rows, (int(header[1]), int(header[2])) if header else None)


def _from_text(path: Path, most_rows: int | None, header: tuple[int, int] | None) -> Vectors:
    """Every row must be one word and exactly the width's numbers, and there must be as many as a header says."""
    count, width = header or (None, 0)
    words: list[str] = []
    values, blank = bytearray(), 0
    with open_bytes(path) as stream:
        for number, line in islice(enumerate(stream, 1), bool(header), None):
            if line.isspace():
                blank = blank or number
                continue
            if len(words) == most_rows:
                break
            if len(words) == count:
                raise InputError(f"{path}, line {number}: has more rows than the {count:,} of its first line.")
            word, *rest = _AFTER_THE_WORD.split(line.removeprefix(BOM_UTF8) if number == 1 else line, 1)
            try:
                vector = np.array(b"".join(rest).split(), np.float32)
            except ValueError:
                vector = np.zeros(0, np.float32)
            if blank or not 0 < len(vector) == (width := width or len(vector)):
                raise InputError(
                    f"{path}, line {blank or number}: expected one word with no space in it, and then "
                    f"{width or 'its'} numbers. Mend that line, or delete it."
                )
            words.append(word.decode(errors="replace"))
            values += vector.tobytes()
    if count is not None and len(words) not in (count, most_rows):
        raise InputError(f"{path} ends after {len(words):,} of the {count:,} rows that its first line promises.")
    first_rows = {word: row for row, word in reversed(list(enumerate(words)))}
    matrix, kept = np.frombuffer(values, np.float32).reshape(len(words), width), sorted(first_rows.values())
    return Vectors([words[row] for row in kept], np.array(kept, np.int32), matrix)


def _refuse_unsupported(path: Path, start: bytes) -> None:
    if _FLORET_HEADER.match(start) or "floret" in without_compression(path).suffix:
        raise InputError(f"{path} holds floret vectors, {NO_WORDS}")
    if start.startswith(_FASTTEXT_MAGIC):
        *_, kind = struct.unpack_from("<10i", start)
        if kind == _SUPERVISED:
            raise InputError(
                f"{path} is a supervised fastText classifier. Give a skipgram or cbow model, or a .vec file."
            )


def _are_binary_values(first_row: bytes) -> bool:
    """Whether the bytes after the first word cannot be text. The last few may be a character that was cut."""
    return re.search(r"[\0-\x08\x0e-\x1f]|\ufffd...", first_row.decode(errors="replace"), re.DOTALL) is not None


def _from_wheel(wheel: Path) -> Vectors:
    """Read a spaCy model as it is published. Nothing in it is installed or run."""
    try:
        with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
            archive.extractall(folder, [name for name in archive.namelist() if "/vocab/" in name])
            return read_spacy_vectors(Path(folder))
    except zipfile.BadZipFile as error:
        raise InputError(f"{wheel} is not a whole wheel ({error}). Delete it, and fetch it again.") from error


NO_WORDS = "which are hashed pieces with no list of words. Give word2vec, GloVe or fastText vectors."
_MULTIPLIER, _64_BITS = 0xC6A4A7935BD1E995, 2**64 - 1
_SYMBOLS = Path(__file__).with_name("spacy_symbols.json")


def read_spacy_vectors(folder: Path) -> Vectors:
    tables = sorted(folder.glob("**/key2row"))
    if len(tables) != 1:
        raise InputError(f"{folder} holds {len(tables)} spaCy vector tables. Name the folder of one model.")
    vocab = tables[0].parent
    if (vocab / "vectors.cfg").exists() and json.loads((vocab / "vectors.cfg").read_bytes()).get("mode") == "floret":
        raise InputError(f"{folder} holds floret vectors, {NO_WORDS}")
    # A word's key is its hash, unless spaCy has the word as a symbol of its own, as it has `agent`.
    word_of = {_murmur_hash(word.encode()): word for word in json.loads((vocab / "strings.json").read_bytes())}
    word_of |= {key: word for word, key in json.loads(_SYMBOLS.read_bytes()).items()}
    import msgpack  # which an install for tagging lacks

    rows = msgpack.unpackb(tables[0].read_bytes(), strict_map_key=False)
    # spaCy lists words by frequency, but its rows can be in any order.
    return Vectors.in_word_order(
        {word_of[k]: row for k, row in rows.items() if k in word_of}, np.load(vocab / "vectors")
    )


def _murmur_hash(content: bytes) -> int:
    """Return appleby's MurmurHash64A with the seed 1. The libraries for Python offer only his later hashes."""
    whole = len(content) // 8 * 8
    state = 1 ^ (len(content) * _MULTIPLIER & _64_BITS)
    for (block,) in struct.iter_unpack("<Q", content[:whole]):
        block = block * _MULTIPLIER & _64_BITS
        state = (state ^ ((block ^ block >> 47) * _MULTIPLIER & _64_BITS)) * _MULTIPLIER & _64_BITS
    if content[whole:]:
        state = (state ^ int.from_bytes(content[whole:], "little")) * _MULTIPLIER & _64_BITS
    state = (state ^ state >> 47) * _MULTIPLIER & _64_BITS
    return state ^ state >> 47
