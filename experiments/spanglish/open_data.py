"""The openly licensed corpora and lists that `spanglish` learns from, in its five types and by its conventions."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import csw_ner
from csw_ner import Sentence
from experiments.spanglish.popular import popular_names

PEOPLE_PLACES_AND_ORGANISATIONS = ["PER", "LOC", "ORG"]
MULTICONER = {"GRP": "ORG", "CORP": "ORG", "CW": "TITLE"}
WNUT = {
    "person": "PER",
    "location": "LOC",
    "corporation": "ORG",
    "group": "ORG",
    "product": "PROD",
    "creative-work": "TITLE",
}
WNUT_16 = {
    "person": "PER",
    "geo-loc": "LOC",
    "facility": "LOC|ORG",
    "product": "PROD",
    "musicartist": "PER|ORG",
    "other": "ORG|TITLE|O",
    **dict.fromkeys(["company", "sportsteam"], "ORG"),
    **dict.fromkeys(["movie", "tvshow"], "TITLE"),
}
MULTICONER_2 = {
    **dict.fromkeys(["Artist", "Athlete", "OtherPER", "Politician", "SportsManager", "Scientist", "Cleric"], "PER"),
    **dict.fromkeys(["HumanSettlement", "Station", "OtherLOC"], "LOC"),
    **dict.fromkeys(["ORG", "MusicalGRP", "SportsGRP", "PublicCorp", "PrivateCorp"], "ORG"),
    **dict.fromkeys(["CarManufacturer", "AerospaceManufacturer"], "ORG"),
    **dict.fromkeys(["VisualWork", "WrittenWork", "MusicalWork", "ArtWork"], "TITLE"),
    **dict.fromkeys(["OtherPROD", "Vehicle", "Medication/Vaccine", "Drink"], "PROD|O"),
    "Software": "PROD|TITLE|ORG|O",
    "Facility": "LOC|ORG|O",
    "*": "O",
}
CROSSNER = {
    **dict.fromkeys(["musicalartist", "person"], "PER"),
    **dict.fromkeys(["location", "country"], "LOC"),
    **dict.fromkeys(["band", "organisation"], "ORG"),
    **dict.fromkeys(["album", "song"], "TITLE"),
    "misc": "TITLE|O",
    "*": "O",
}
SNIPS = {
    "artist": "PER|ORG",
    "service": "PROD|ORG",
    **dict.fromkeys(["album", "track", "movie_name"], "TITLE"),
    **dict.fromkeys(["object_name", "entity_name", "playlist"], "TITLE|O"),
    **dict.fromkeys(["city", "country", "state", "geographic_poi"], "LOC"),
    **dict.fromkeys(["restaurant_name", "location_name", "poi"], "ORG|LOC|O"),
    "*": "O",
}
# The file, its types' new names, the types that it labels if not all, and how many sentences to take if not all.
CORPORA = [
    ("open-ner/btc.conll", {}, PEOPLE_PLACES_AND_ORGANISATIONS, None),
    ("open-ner/xlime-es.conll", {"MISC": "PROD|TITLE|O"}, PEOPLE_PLACES_AND_ORGANISATIONS, None),
    ("open-ner/tweebank.conll", {"MISC": "PROD|TITLE|O"}, None, None),
    ("wnut17/wnut17train.conll", WNUT, None, None),
    ("open-ner/wnut16.conll", WNUT_16, None, None),
    ("open-ner/crossner-music.conll", CROSSNER, None, None),
    ("open-ner/multiconer2-en.conll", MULTICONER_2, None, 3000),
    ("open-ner/music-requests.conll", {"Artist": "PER|ORG", "WoA": "TITLE"}, ["PER", "ORG", "TITLE"], None),
    ("open-ner/snips.conll", SNIPS, ["PER", "LOC", "TITLE"], 2000),
    # MultiCoNER's products are mostly common nouns, such as foods.
    ("multiconer/en_train.conll", {**MULTICONER, "PROD": "PROD|O"}, None, 1500),
    ("multiconer/es_train.conll", {**MULTICONER, "PROD": "PROD|O"}, None, 3000),
]
LISTS = [
    "wikidata-names.tsv",
    *(f"more/{name}.tsv" for name in ("dbpedia-products", "osm-brands", "wikidata-persons", "wikipedia-films")),
]


def labelled(data: Path) -> dict[str, list[Sentence]]:
    corpora = {}
    for file, rename, types, count in CORPORA:
        sentences = csw_ner.relabel(csw_ner.read_corpus(data / file), rename, labelled_types=types)
        drawn = np.random.default_rng(0).permutation(len(sentences))[:count]
        corpora[file] = [_by_our_conventions(sentences[index]) for index in drawn]
    return corpora


def _by_our_conventions(sentence: Sentence) -> Sentence:
    """A handle or a hashtag is one token and no entity, and a link looks like one."""
    tokens: list[str] = []
    tags: list[str] = []
    for token, tag in zip(sentence.tokens, sentence.tags):
        if tokens and tokens[-1] in ("@", "#") and token[0].isalnum():
            token = tokens.pop() + token
            tags.pop()
        is_link = token == "TURLURL" or (token.startswith("URL") and token[3:].isdigit())
        tokens.append("http://t.co/link" if is_link else token)
        tags.append("O" if token.startswith(("@", "#")) else tag)
    return replace(sentence, tokens=tokens, tags=tags, lines=())


def names(data: Path, *, popular: bool = True) -> Iterator[tuple[str, str]]:
    """Those in Latin letters."""
    for file in LISTS:
        with (data / "gazetteers" / file).open(encoding="utf-8") as stream:
            for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
                if row["lang"] in ("", "en", "es") and max(row["name"]) <= "ÿ":
                    yield row["name"], MULTICONER.get(row["type"], row["type"])
    for name in popular_names(data) if popular else ():
        for entity_type in name.type.split("|"):
            yield name.text, entity_type
            # Bits of their own let a network trust these more than the long lists, where most words are something.
            if not name.is_common_word and entity_type != "PER":
                yield name.text, f"POPULAR_{entity_type}"


def eng_spa(data: Path, part: str) -> list[Sentence]:
    """It is scored over people, places and organisations, with groups among the last."""
    rename = {"PER": "PER", "LOC": "LOC", "ORG": "ORG", "GROUP": "ORG", "*": "O"}
    return csw_ner.relabel(
        csw_ner.read_corpus(data / f"eng-spa/{part}.conll"), rename, labelled_types=PEOPLE_PLACES_AND_ORGANISATIONS
    )
