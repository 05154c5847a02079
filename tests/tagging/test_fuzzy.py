import json
import pickle

import pytest

import csw_ner

PRODUCTS = ["iPhone 15", "iPhone 15 Pro", "iPhone 15 Pro Max", "Coca-Cola", "Doña María", "AirPods", "Kindle", "Tesla"]
PRODUCTS += ["Galaxy S24", "Galaxy S24+", "Rocky II", "Xbox Series X", "Apple Watch", "Ibuprofeno 1.5", "Note"]


@pytest.fixture(scope="module")
def lookup():
    names = csw_ner.Gazetteer((name, "PROD", "", name) for name in PRODUCTS)
    return csw_ner.load("lookup").with_overlay(names, fuzzy=True)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("iphone 15 promax", "iPhone 15 Pro Max"),
        ("iphone15 pro", "iPhone 15 Pro"),
        ("ihpone 15", "iPhone 15"),
        ("iPhones 15", "iPhone 15"),
        ("coca cola", "Coca-Cola"),
        ("cocacola", "Coca-Cola"),
        ("dona maria", "Doña María"),
        ("air pods", "AirPods"),
        ("air-pods", "AirPods"),
        ("airpod", "AirPods"),
        ("kindel", "Kindle"),
        ("Kindles", "Kindle"),
        ("apple watches", "Apple Watch"),
        ("aple watch", "Apple Watch"),
        ("galxy s24+", "Galaxy S24+"),
    ],
)
def test_a_mistyped_name_gets_its_id_and_a_lower_score(lookup, typed, name):
    (entity,) = lookup.tag([f"vamos a {typed} y ya"])[0].entities
    assert (entity.text, entity.id) == (typed, name)
    assert 0.6 < entity.score < 1


@pytest.mark.parametrize(
    "text",
    [
        *("iphone 16", "iphone 1 5", "iphone 150", "iphone, 15", "galaxy s25", "galaxy a24", "ibuprofeno 15"),
        *("rocky iii", "xbox series s", "la tecla", "kinder", "no te vayas", "my notes", "@kindel", "#kindel"),
    ],
)
def test_other_numbers_codes_and_words_do_not_match(lookup, text):
    assert lookup.tag([text])[0].entities == []


def test_an_exact_name_keeps_its_score_and_no_common_word_extends_it(lookup):
    (entity,) = pickle.loads(pickle.dumps(lookup)).tag(["un iPhone 15 por favor"])[0].entities
    assert (entity.text, entity.id, entity.score) == ("iPhone 15", "iPhone 15", 1)


@pytest.mark.end_to_end
def test_the_command_takes_it_with_lookup_or_an_overlay(command, file_of):
    names = file_of("name\ttype\tid\nKindle\tPROD\tK1\n", "names.tsv")
    for arguments in (["lookup", "--gazetteer", names], ["spanglish", "--overlay", names]):
        found = json.loads(command("tag", *arguments, "--fuzzy", stdin="mi kindel").stdout)
        assert [entity["id"] for entity in found["entities"]] == ["K1"]
    assert "--overlay" in command("tag", "spanglish", "--fuzzy", stdin="mi kindel", status=2).stderr


@pytest.mark.parametrize(("listed", "typed"), [("iPhone 6", "Iphone 6s"), ("Redmi 10s", "redmi 10")])
def test_an_s_after_a_number_is_no_plural(listed, typed):
    lookup = csw_ner.load("lookup").with_overlay(csw_ner.Gazetteer([(listed, "PROD")]), fuzzy=True)
    assert lookup.tag([typed])[0].entities == []


def test_a_name_of_a_hundred_words_is_found_with_a_typo():
    words = [f"{a}{b}rk{c}ton" for a in "bdfgz" for b in "aeiou" for c in "aeiu"]
    tagger = csw_ner.load("lookup").with_overlay(csw_ner.Gazetteer([(" ".join(words), "PROD")]), fuzzy=True)
    typed = " ".join(words).replace("fork", "forx", 1)
    assert [entity.text for entity in tagger.tag([f"el {typed} ayer"])[0].entities] == [typed]


def test_a_vowel_sign_is_part_of_its_word():
    tagger = csw_ner.load("lookup").with_overlay(csw_ner.Gazetteer([("तिरुवनंतपुरम", "LOC")]), fuzzy=True)
    assert [entity.text for entity in tagger.tag(["kal तिरुबनंतपुरम jaana"])[0].entities] == ["तिरुबनंतपुरम"]
