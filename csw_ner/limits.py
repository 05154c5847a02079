"""Sizes past which input is refused. Each is far above real use, and keeps time and memory bounded."""

from collections.abc import Sequence

from csw_ner.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_TOKEN_CHARACTERS = 5_000
MAX_SENTENCE_TOKENS = 10_000
MAX_JSON_CHARACTERS = 500_000_000
MAX_TOML_DEPTH = 30
MAX_MODEL_TYPES = 1_000
MAX_FUZZY_NAMES = 1_000_000
MAX_PATTERN_SECONDS = 1.0
MAX_REQUEST_BYTES = 1_000_000
MAX_REQUEST_TEXTS = 1_000


def check_sentence_size(tokens: Sequence[str], where: str) -> None:
    if len(tokens) > MAX_SENTENCE_TOKENS:
        raise InputError(
            f"{where}: a sentence of {len(tokens):,} tokens is past the limit of {MAX_SENTENCE_TOKENS:,}. "
            "Split it into shorter sentences."
        )
    check_tokens(tokens, where)


def check_tokens(tokens: Sequence[str], where: str) -> None:
    longest = max(map(len, tokens), default=0)
    if longest > MAX_TOKEN_CHARACTERS:
        raise InputError(f"{where}: a token of {longest:,} characters is past the limit of {MAX_TOKEN_CHARACTERS:,}.")


def check_type_count(types: Sequence[str], where: str) -> None:
    """Refuse too many types, since a CRF's time and memory grow with their square."""
    if len(types) > MAX_MODEL_TYPES:
        raise InputError(f"{where} has {len(types):,} entity types, and a model can have {MAX_MODEL_TYPES:,}.")
