"""The words that NoisyCoMix puts beside an entity, so that a change of language does not give its edge away."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from csw_ner.errors import InputError
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.queries.templates import Template, read_templates
from csw_ner.text.tokenizer import tokenize


def noise_ngrams(texts: Iterable[str] | None, language: str, length: int, known: Gazetteer) -> list[tuple[str, ...]]:
    """The distinct runs of `length` words that hold no known name. With no `texts`, those of the bundled templates."""
    if texts is None:
        texts = [run for template in read_templates() if template.language == language for run in _runs(template)]
    ngrams: dict[tuple[str, ...], None] = {}
    for text in texts:
        words = [token.text for token in tokenize(text)]
        ngrams |= dict.fromkeys(zip(*(words[shift:] for shift in range(length))))
    clean = [ngram for ngram in ngrams if all(map(_is_word, ngram)) and not holds_name(known, ngram, range(length))]
    if not clean:
        raise InputError(
            f"Noise needs runs of {length} words in the language '{language}' that hold no known name. "
            f"Give some text with --noise {language}=FILE."
        )
    return clean


def holds_name(known: Gazetteer, tokens: Sequence[str], places: Iterable[int]) -> bool:
    """Whether any known name covers one of `places`, even in part."""
    named = {place for start, end, types in known.matches(tokens) if types != ("O",) for place in range(start, end)}
    return not named.isdisjoint(places)


def _runs(template: Template) -> list[str]:
    groups = groupby(template.parts, key=lambda part: isinstance(part, str))
    return [" ".join(map(str, words)) for is_words, words in groups if is_words]


def _is_word(token: str) -> bool:
    return token[0].isalpha()
