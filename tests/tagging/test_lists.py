"""`lookup`, lists that are laid over a model, and ids."""

import json
import pickle

import pytest

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence

TABLE = "name,type,id\nParis,LOC,Q90\nParis,LOC,Q830149\nParis,PER,Q167646\nNew York,LOC,\nNew York Times,ORG,Q9684\n"


def found(tagger, text):
    return [(entity.text, entity.label, entity.id) for entity in tagger.tag([text])[0].entities]


def test_lookup_takes_the_longest_name_the_first_type_and_the_first_id(file_of):
    lookup = csw_ner.load("lookup").with_gazetteer(file_of(TABLE, "names.csv"))
    assert found(lookup, "el new york times en París, no New York") == [
        ("new york times", "ORG", "Q9684"),
        ("París", "LOC", "Q90"),
        ("New York", "LOC", None),
    ]
    assert found(lookup, "New\n\nYork") == []
    assert [s.tags for s in lookup.predict([Sentence([]), Sentence(["a", "Paris"])])] == [(), ("O", "B-LOC")]


def test_lookup_says_what_it_cannot_do(sample):
    for attempt in (lambda: csw_ner.load("lookup").save("x"), lambda: csw_ner.train("lookup", sample / "dev.conll")):
        with pytest.raises(InputError, match="has no networks"):
            attempt()
    with pytest.raises(InputError, match="--gazetteer"):
        csw_ner.load("lookup").tag(["a"])


def test_an_overlay_wins_where_it_overlaps_and_leaves_the_rest(tmp_path):
    plain, text = csw_ner.load("spanglish"), "Vamos a Madrid con Selena Gomez y aspirina"
    assert found(plain, text) == [("Madrid", "LOC", None), ("Selena Gomez", "PER", None)]
    laid = plain.with_overlay(Gazetteer([("aspirina", "DRUG", "", "D1"), ("Gomez", "FAMILY")]))
    assert found(laid, text) == [("Madrid", "LOC", None), ("Gomez", "FAMILY", None), ("aspirina", "DRUG", "D1")]
    assert laid.predict([Sentence(text.split())])[0].tags == laid.tag([text])[0].tags
    assert "B-DRUG" in laid.labels
    assert found(plain.with_overlay(Gazetteer([("Madrid", "A"), ("Madrid", "LOC")])), text)[0][1] == "LOC"
    with pytest.raises(InputError, match="no part of it"):
        laid.save(tmp_path / "model")


def test_ids_follow_the_type_and_survive_renaming_saving_and_pickling(file_of, tmp_path):
    csw_ner.load_gazetteer(file_of(TABLE, "names.csv"), rename={"PER": "WHO", "ORG": "O"}).save(tmp_path / "index")
    index = pickle.loads(pickle.dumps(csw_ner.load_gazetteer(tmp_path / "index")))
    assert [index.id_of(["paris"], kind) for kind in ("LOC", "WHO", "TITLE")] == ["Q90", "Q167646", "Q90"]
    assert index.id_of(["New", "York", "Times"], "ORG") is None
    assert (Gazetteer([("Paris", "LOC", "", "mine")]) + index).id_of(["Paris"], "LOC") == "mine"


def test_a_fourth_column_with_no_heading_is_not_taken_for_an_id(file_of, caplog):
    assert csw_ner.load_gazetteer(file_of("Paris\tLOC\tfr\t2100000\n")).id_of(["Paris"], "LOC") is None
    assert "set aside" in caplog.text


def test_a_models_own_entity_has_the_id_of_its_list(command, file_of):
    names = file_of("name\ttype\tqid\nMadrid\tLOC\tQ2807\n", "names.tsv")
    options = ["--gazetteer", names, "--keep-gazetteer"]
    line = command("tag", "spanglish", *options, stdin="Vamos a Madrid con Selena Gomez").stdout
    assert [entity.get("id", "none") for entity in json.loads(line)["entities"]] == ["Q2807", "none"]


def test_a_models_own_lists_stay_unless_they_are_replaced():
    plain, mine = csw_ner.load("spanglish"), Gazetteer([("zorvat", "PER")])

    def matches(tagger):
        return [bool(word.matches) for word in tagger.tag(["Madrid zorvat"], explain=True)[0].words]

    assert matches(plain.with_gazetteer(mine)) == matches(plain.with_overlay(mine)) == [True, True]
    assert matches(plain.with_gazetteer(mine, keep_own=False)) == [False, True]


@pytest.mark.parametrize(
    ("listed", "typed"),
    [
        ("Dolce & Gabbana", "Dolce &amp; Gabbana"),
        ("AT&T", "AT&amp;T"),
        ("Đà Nẵng", "Da Nang"),
        ("Łódź", "Lodz"),
        ("Tromsø", "Tromso"),
        ("دمشق", "دِمَشْق"),
        ("دمشق", "دمـــشق"),
        ("إربد", "اربد"),
    ],
)
def test_a_name_is_found_in_its_usual_other_spellings(listed, typed):
    tagger = csw_ner.load("lookup").with_gazetteer(csw_ner.Gazetteer([(listed, "X")]))
    assert [entity.text for entity in tagger.tag([f"en {typed} hoy"])[0].entities] == [typed]


@pytest.mark.parametrize("content", ['name,type\n"San\nJuan",LOC\n', "sep=;\nname;type\nSan Juan;LOC\n"])
def test_a_list_is_read_as_a_spreadsheet_saved_it(file_of, content):
    assert csw_ner.load_gazetteer(file_of(content, "names.csv")).types_of(["San", "Juan"]) == ("LOC",)


def test_types_that_differ_only_in_punctuation_are_named(file_of, caplog):
    csw_ner.load_gazetteer(file_of("Lima\tLOC\nQuito\tLOC.\n"))
    assert "only in punctuation" in caplog.text


def test_score_opens_a_model_as_tag_does(cli, file_of):
    gold, names = file_of("en\tO\nLima\tB-LOC\n", "gold.conll"), file_of("Lima\tLOC\n")
    assert json.loads(cli("score", gold, "--model", "lookup", "--gazetteer", names, "--json")[0])["f1"] == 1
