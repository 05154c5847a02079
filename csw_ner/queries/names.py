"""The names that fill a template's slots, and the noise that goes around them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.corpus.tokenizer import tokenize
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.queries.templates import Template, read_templates
from csw_ner.resources.gazetteer.index import Gazetteer, Name
from csw_ner.resources.gazetteer.keys import name_key
from csw_ner.resources.gazetteer.lists import read_names, split_source


class NamePool:
    """The names that fill the slots of templates.

    Args:
        *sources: Tables, `TYPE=FILE` lists, or rows of name, type and language. A name with no language serves any.
        exclude: A labelled corpus, whose mentions are never drawn.
        encoding: That of the files.

    Example:
        NamePool("names.tsv", exclude="train.conll")
    """

    def __init__(
        self,
        *sources: StrPath | Iterable[tuple[str, str, str]],
        exclude: Corpus = (),
        encoding: str = DEFAULT_ENCODING,
    ) -> None:
        self._names = [Name(*name) for source in sources for name in _read(source, encoding)]
        self._excluded = mention_keys(exclude)
        self._grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name in self._names:
            if name.type != OUTSIDE:
                self._grouped[name.type, "" if name.language == "mul" else name.language].append(name.text)

    @cached_property
    def gazetteer(self) -> Gazetteer:
        """A gazetteer of every name that was given, the excluded ones too."""
        return Gazetteer(self._names)

    def choices(self, entity_type: str, language: str) -> list[str]:
        """Return the distinct names that may fill a slot."""
        listed = [*self._grouped.get((entity_type, language), ()), *self._grouped.get((entity_type, ""), ())]
        distinct = {key: text for text in listed if (key := name_key(text)) and key not in self._excluded}
        if not distinct:
            cause = f"all {len(listed):,} are excluded" if listed else "the lists have none"
            raise InputError(f"A slot needs names of type {entity_type} in the language '{language}', and {cause}.")
        return list(distinct.values())


def mention_keys(corpus: Corpus) -> set[str]:
    """Return a corpus's mentions, in the form in which gazetteers compare names."""
    return {name_key(" ".join(s.mention(span))) for s in as_sentences(corpus) for span in s.spans()}


def _read(source: StrPath | Iterable[tuple[str, str, str]], encoding: str) -> Iterable[Sequence[str]]:
    if isinstance(source, Iterable) and not isinstance(source, str):
        return source
    if split_source(source)[1].is_dir():
        raise InputError(f"{source} is a folder. An index keeps no spellings or languages: give the lists themselves.")
    return read_names(source, encoding)


def noise_ngrams(texts: Iterable[str] | None, language: str, length: int, known: Gazetteer) -> list[tuple[str, ...]]:
    """Return the distinct runs of `length` words that hold no known name.

    With no `texts`, those of the bundled templates.
    """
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
