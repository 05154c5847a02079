"""The 2018 paper's lists, sorted into the nine CALCS types and common words. They give its 19 bits."""

from collections.abc import Callable, Iterator
from pathlib import Path

from csw_ner.files.hashing import hash_path
from csw_ner.files.lines import read_lines
from csw_ner.files.tables import split_csv
from csw_ner.resources.cache import cached
from csw_ner.resources.gazetteer.index import Gazetteer, Name

TWITTER_LEXICONS = {
    "EVENT": "award.award base.events.festival_series time.recurring_event",
    "GROUP": "music_artists.txt music_artists.txt.results.txt sports.sports_team sportsteams.txt.results.txt",
    "LOC": "architecture.museum buildings.txt.results.txt cities.txt.results.txt location.country "
    "transportation.road venues",
    "ORG": "book.newspaper broadcast.tv_channel business.consumer_company business.sponsor "
    "companynames.txt.results.txt cvg.cvg_developer education.university government.government_agency "
    "sports.sports_league tv.tv_network venture_capital.venture_funded_company",
    "OTHER": "cap.1000",
    "PER": "firstname.5k lastname.5000 people.family_name persons.txt.results.txt",
    "PROD": "automotive.make automotive.model business.brand business.consumer_product cvg.cvg_platform "
    "internet.website product products.txt.results.txt",
    "TIME": "time.holiday",
    "TITLE": "cvg.computer_videogame movies.txt.results.txt tv.tv_program tvshows.txt.results.txt",
    "O": "english.stop lower.5000",
}
SPANISH_NAME_FILES = ("hombres.csv", "mujeres.csv", "apellidos.csv")


def twitter_lexicons(folder: Path) -> Iterator[Name]:
    for entity_type, files in TWITTER_LEXICONS.items():
        for file in files.split():
            yield from (Name(line, entity_type) for _, line in read_lines(folder / file))


def spanish_names(folder: Path) -> Iterator[Name]:
    for file in SPANISH_NAME_FILES:
        yield from (Name(row[0], "PER") for row in _rows(folder / file)[1:])


def celebrity_handles(path: Path) -> Iterator[Name]:
    """Read a plain list of handles, or the original table, which has them under `twitter`."""
    rows = _rows(path)
    heading = [cell.strip().lower() for cell in rows[0]] if rows else []
    column, first = (heading.index("twitter"), 1) if "twitter" in heading and len(heading) > 1 else (0, 0)
    return (Name("@" + row[column].lstrip("@"), "PER") for row in rows[first:] if len(row) > column)


def calendar_words(path: Path) -> Iterator[Name]:
    return (Name(line, "TIME") for _, line in read_lines(path) if not line.startswith("#"))


READERS: dict[str, Callable[[Path], Iterator[Name]]] = {
    reader.__name__: reader for reader in (twitter_lexicons, spanish_names, celebrity_handles, calendar_words)
}
CALENDAR_WORDS = Path(__file__).with_name("calendar.txt")


def load_lexicons(paths: dict[str, Path]) -> Gazetteer:
    """Return one cached index of the lists in `paths`, which is keyed as `READERS` is."""

    def write(entry: Path) -> None:
        Gazetteer(name for kind, path in paths.items() for name in READERS[kind](path)).save(entry)

    key = [TWITTER_LEXICONS, {kind: hash_path(path) for kind, path in paths.items()}]
    return cached("lexicons", key, write, Gazetteer.open)


def _rows(path: Path) -> list[list[str]]:
    return [split_csv(line, ",") for _, line in read_lines(path) if line]
