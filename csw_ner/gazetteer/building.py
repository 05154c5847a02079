"""Building one index from lists and Wikidata dumps."""

import logging
from collections.abc import Iterator, Sequence

from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.gazetteer.index import Gazetteer, Name
from csw_ner.gazetteer.lists import read_names
from csw_ner.gazetteer.wikidata import DEFAULT_TYPES, is_dump, wikidata_names

logger = logging.getLogger(__name__)


def build_gazetteer(
    *sources: StrPath, languages: Sequence[str] = (), types: StrPath | None = None, encoding: str = DEFAULT_ENCODING
) -> Gazetteer:
    """Index lists of names.

    Args:
        sources: Tables of name and type, `TYPE=FILE` lists, and Wikidata dumps (`.json`, compressed or not).
        languages: Keep only the names of these languages, and those with none.
        types: A TOML file in place of the map from Wikidata's classes to types.
        encoding: That of the lists.

    Returns:
        A gazetteer, which `save` writes as an index.

    Example:
        csw_ner.build_gazetteer("latest-all.json.gz", languages=["en", "es"]).save("index")
    """
    languages = [language.lower() for language in ([languages] if isinstance(languages, str) else languages)]
    seen: set[str] = set()

    def names() -> Iterator[Name]:
        for source in sources:
            if is_dump(source):
                found = wikidata_names(source, languages, types or DEFAULT_TYPES)
            else:
                found = read_names(source, encoding)
            for name in found:
                if not languages or name.language in ("", "mul", *languages):
                    seen.add(name.language)
                    yield name

    gazetteer = Gazetteer(names())
    if not len(gazetteer):
        raise InputError(f"Found no names in {', '.join(map(str, sources))}. Check the languages and the type map.")
    if missing := [language for language in languages if language not in seen]:
        logger.warning("No name is marked with the language %s.", ", ".join(missing))
    return gazetteer
