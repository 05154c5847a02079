import json
import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.submissions import reproduce

ORDER = r"ORDER=[A-Z]{2}-\d{4}"
SLOW, SLOW_TEXT = r"SLOW=(a|aa)+$", "a" * 60 + "b"


def found(tagger, text, **options):
    return [(entity.text, entity.label) for entity in tagger.tag([text], **options)[0].entities]


@pytest.fixture
def lookup():
    return csw_ner.load("lookup")


def test_a_match_may_cut_a_token_or_join_several(lookup):
    tagger = lookup.with_patterns(ORDER, {"DATE": r"\d+ de \w+"})
    assert found(tagger, "pedido#MX-1234x del 3 de mayo") == [("MX-1234", "ORDER"), ("3 de mayo", "DATE")]
    assert tagger.labels == ["O", "B-ORDER", "I-ORDER", "B-DATE", "I-DATE"]
    assert found(pickle.loads(pickle.dumps(tagger)), "MX-1234") == [("MX-1234", "ORDER")]


@given(st.text("ab1 .-#\né😀", max_size=30), st.sampled_from([r"\d+", "a[b-]?", "b*", r"a ?\.", "é|😀"]))
def test_the_entities_are_the_matches_of_re(text, expression):
    (result,) = csw_ner.load("lookup").with_patterns(f"X={expression}").tag([text])
    assert [(e.start, e.end) for e in result.entities] == [m.span() for m in re.finditer(expression, text) if m[0]]


def test_a_match_replaces_what_it_overlaps_and_the_longer_of_two_wins():
    tagger = csw_ner.load("spanglish").with_patterns(r"CODE=\d+", r"FLIGHT=Madrid \d+")
    assert found(tagger, "con Selena Gomez a Madrid 12 y 7") == [
        ("Selena Gomez", "PER"),
        ("Madrid 12", "FLIGHT"),
        ("7", "CODE"),
    ]


def test_given_tokens_are_never_cut(lookup):
    tagger = lookup.with_patterns(r"N=\d")
    assert found(tagger, "a x12y", tokenizer="whitespace") == found(tagger, ["a", "x12y"]) == [("x12y", "N")]
    assert [s.tags for s in tagger.predict([Sentence(["a"]), Sentence(["b", "x1"])])] == [("O",), ("O", "B-N")]


@pytest.mark.parametrize("pattern", ["ORDER", "=a", "A=", "A B=a", "A=(", {"A": 3}])
def test_a_faulty_pattern_is_refused(lookup, pattern):
    with pytest.raises(InputError, match="pattern"):
        lookup.with_patterns(pattern)


def test_a_slow_pattern_is_stopped_and_named_with_its_row(cli, file_of, monkeypatch):
    monkeypatch.setattr("csw_ner.tagging.patterns.MAX_PATTERN_SECONDS", 0.05)
    arguments = "tag", "lookup", file_of(f"aa\n{SLOW_TEXT}\n"), "--pattern", SLOW
    with pytest.raises(InputError, match=f"line 2: the pattern {re.escape(SLOW)} was stopped"):
        cli(*arguments)
    first, second = map(json.loads, cli(*arguments, "--on-error", "keep")[0].splitlines())
    assert first["entities"] and "was stopped" in second["error"]


def test_patterns_reach_a_submission_its_record_and_spacy(cli, file_of, tmp_path):
    import spacy

    cli("submit", "lookup", file_of("el\nMX-1234\n\n", "test.conll"), "--pattern", ORDER, "--out", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "el\tO\nMX-1234\tB-ORDER\n\n"
    assert reproduce(tmp_path / "out.txt.json", tmp_path / "again.txt").identical
    nlp = spacy.blank("es")
    nlp.add_pipe("csw_ner", config={"model": "lookup", "patterns": [ORDER]})
    nlp.to_disk(tmp_path / "pipeline")
    assert [entity.label_ for entity in spacy.load(tmp_path / "pipeline")("el MX-1234").ents] == ["ORDER"]
