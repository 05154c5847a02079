"""The model that ships in the package."""

import json

import pytest

import csw_ner
from csw_ner.model.sources import BUNDLED

TEXT = "Vamos a Madrid con Selena Gomez this Friday"


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_it_finds_names_in_any_letter_case(case):
    (result,) = csw_ner.load("spanglish").tag([case(TEXT)])
    assert [(e.text, e.label) for e in result.entities] == [(case("Madrid"), "LOC"), (case("Selena Gomez"), "PER")]


def test_it_is_small_and_names_no_machines_paths():
    folder = BUNDLED / "spanglish"
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 28_000_000
    assert '"/' not in json.dumps(json.loads((folder / "manifest.json").read_bytes()))
    assert csw_ner.load("spanglish").labels[1::2] == ["B-LOC", "B-ORG", "B-PER", "B-PROD", "B-TITLE"]


def test_a_folder_of_its_name_wins(gated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(csw_ner.InputError, match="Did you mean 'spanglish'"):
        csw_ner.load("spanglis")
    gated.save("spanglish")
    assert csw_ner.load("spanglish").labels == gated.labels


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_a_product_keeps_its_model_number_and_a_shop_is_no_place(case):
    (result,) = csw_ner.load("spanglish").tag([case("ayer encontré un Samsung Galaxy A55 bien cheap en Costco")])
    assert [(e.text, e.label) for e in result.entities] == [
        (case("Samsung Galaxy A55"), "PROD"),
        (case("Costco"), "ORG"),
    ]
