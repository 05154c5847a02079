"""The vectors of a spaCy model, read from its files with no spaCy."""

import json
import struct
from pathlib import Path

import numpy as np

from csw_ner.errors import InputError
from csw_ner.vectors.table import Vectors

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
    """Appleby's MurmurHash64A with the seed 1. The libraries for Python offer only his later hashes."""
    whole = len(content) // 8 * 8
    state = 1 ^ (len(content) * _MULTIPLIER & _64_BITS)
    for (block,) in struct.iter_unpack("<Q", content[:whole]):
        block = block * _MULTIPLIER & _64_BITS
        state = (state ^ ((block ^ block >> 47) * _MULTIPLIER & _64_BITS)) * _MULTIPLIER & _64_BITS
    if content[whole:]:
        state = (state ^ int.from_bytes(content[whole:], "little")) * _MULTIPLIER & _64_BITS
    state = (state ^ state >> 47) * _MULTIPLIER & _64_BITS
    return state ^ state >> 47
