"""Cutting tokens where a listed name starts or ends inside one, as in `Lima-Cusco` and `Cusco®`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise

import regex

from csw_ner.gazetteer.index import Gazetteer, Match, keep_longest
from csw_ner.text.folding import fold
from csw_ner.text.normalizer import token_kind

_PIECE = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\p{Cf}]*|\X")
_ADDRESS = re.compile(r"\w@\w|://|\w\.[a-z]{2,3}(/|$)")


def cut_at_names(tokens: Sequence[str], names: Gazetteer) -> Sequence[str]:
    """Joined, the new tokens give the old ones again. Links, addresses, handles, hashtags and numbers stay whole."""
    pieces = list(map(_pieces, tokens))
    flat = list(chain.from_iterable(pieces))
    if len(flat) == len(tokens):
        return tokens
    starts = list(accumulate(map(len, pieces), initial=0))
    whole = [Match(starts[start], starts[end], types) for start, end, types in names.matches(tokens)]
    edges = {edge for match in keep_longest([*whole, *names.matches(flat)]) for edge in match[:2]}
    return ["".join(flat[start:end]) for start, end in pairwise(sorted({*starts, *edges}))]


@lru_cache(maxsize=100_000)
def _pieces(token: str) -> Sequence[str]:
    plain = fold(token)
    return [token] if plain.isalnum() or token_kind(plain) or _ADDRESS.search(plain) else _PIECE.findall(token)
