import bz2
import gzip
import json

import pytest

from csw_ner import InputError, build_gazetteer


def item(number, names, instance_of=(), subclass_of=(), rank="normal"):
    def claims(targets):
        return [{"rank": rank, "mainsnak": {"datavalue": {"value": {"numeric-id": target}}}} for target in targets]

    return {
        "id": f"Q{number}",
        "labels": {code: {"value": texts[0]} for code, texts in names.items()} or [],
        "aliases": {code: [{"value": text} for text in texts[1:]] for code, texts in names.items()} or [],
        "claims": {"P31": [*claims(instance_of), {"mainsnak": {"snaktype": "novalue"}}], "P279": claims(subclass_of)},
    }


ITEMS = [
    item(1, {"en": ["Acme", "Acme Inc"], "ru": ["Акме"]}, instance_of=[900]),
    item(2, {"mul": ["Ana Ruiz"]}, instance_of=[5]),
    item(3, {"en": ["Mistake"]}, instance_of=[5], rank="deprecated"),
    item(4, {"en": ["Looping"]}, instance_of=[902]),
    item(900, {}, subclass_of=[901]),
    item(901, {}, subclass_of=[4830453]),
    item(4830453, {}, subclass_of=[43229]),
    item(902, {}, subclass_of=[902]),
]
DUMP = ("[\n" + ",\n".join(map(json.dumps, ITEMS)) + "\n]\n").encode()


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)])
def test_names_take_the_nearest_type_above_their_class(file_of, suffix, pack):
    gazetteer = build_gazetteer(file_of(pack(DUMP), f"dump.json{suffix}"), languages=["en"])
    found = [gazetteer.types_of([name]) for name in ("Acme", "Acme Inc", "Ana Ruiz")]
    assert (found, len(gazetteer)) == ([("CORP",), ("CORP",), ("PER",)], 3)


def test_a_type_map_of_ones_own(file_of):
    gazetteer = build_gazetteer(file_of(DUMP, "dump.json"), types=file_of('ORG = ["Q43229"]', "types.toml"))
    assert (gazetteer.types, gazetteer.types_of(["акме"])) == (["ORG"], ("ORG",))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", DUMP[:-30]), ("a.json", DUMP[:-2]), ("a.json.gz", gzip.compress(DUMP)[:-20])],
    ids=range(3),
)
def test_a_dump_cut_short_is_refused(file_of, name, content):
    with pytest.raises(InputError, match=name):
        build_gazetteer(file_of(content, name))


def test_a_drink_is_named_as_a_subclass_but_a_kind_of_city_is_not(file_of, monkeypatch, caplog):
    monkeypatch.setattr("csw_ner.progress._SECONDS_BETWEEN_LINES", 0)
    caplog.set_level("INFO")
    items = [
        item(10, {"en": ["Inca Kola"]}, subclass_of=[11]),
        item(11, {}, subclass_of=[40050]),
        item(40050, {"en": ["drink"]}, subclass_of=[2095]),
        item(12, {"en": ["port city"]}, subclass_of=[515]),
    ]
    gazetteer = build_gazetteer(file_of("\n".join(map(json.dumps, items)), "dump.jsonl"))
    assert (gazetteer.types_of(["Inca Kola"]), len(gazetteer)) == (("PROD",), 1)
    assert "100.0% done, about 0:00:00 to go" in caplog.text
