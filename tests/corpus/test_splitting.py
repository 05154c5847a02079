"""`split` and `convert`, and the recipe that `check` names."""

import json
from dataclasses import replace

import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.corpus.sentence import count_entities
from csw_ner.corpus.splits import count_overlap

AWKWARD = [
    Sentence(
        ["#tbt", '"', "Ana", "Luis", "=1"],
        ["O", "O", "B-PER", "B-PER", "O"],
        languages=["en", "other", "ne", "ne", "other"],
    ),
    Sentence(["#", "en", "San Juan", "😀"], ["O", "O", "B-LOC", "O"], languages=["other", "es", "ne", "other"]),
]


@pytest.mark.parametrize("seed", range(4))
def test_copies_stay_together_and_a_rare_type_is_in_every_part(train_set, seed):
    rare = [Sentence(["toma", name], ["O", "B-DRUG"]) for name in ("Advil", "Tums", "Xanax")]
    copies = [replace(s, tokens=[token.upper() for token in s.tokens]) for s in train_set[:40]]
    corpus = [*train_set, *copies, *rare]
    parts = csw_ner.split_corpus(corpus, dev=0.1, test=0.2, seed=seed)
    assert sorted(map(id, corpus)) == sorted(id(s) for part in parts.values() for s in part)
    assert [len(part) / len(corpus) for part in parts.values()] == pytest.approx([0.7, 0.1, 0.2], abs=0.015)
    assert (
        count_overlap(parts["train"], parts["dev"] + parts["test"]) == count_overlap(parts["dev"], parts["test"]) == 0
    )
    assert all(set(count_entities(part)) == set(count_entities(corpus)) for part in parts.values())


def test_a_type_with_one_text_is_trained_on_and_named(train_set, caplog):
    parts = csw_ner.split_corpus([*train_set, Sentence(["Advil"], ["B-DRUG"])], test=0)
    assert list(parts) == ["train", "dev"] and "DRUG" in count_entities(parts["train"])
    assert "dev part has no DRUG" in caplog.text


@pytest.mark.parametrize("shares", [{"dev": 10}, {"dev": -0.1}, {"dev": 0, "test": 0}, {"test": float("nan")}])
def test_impossible_shares_are_refused(train_set, shares):
    with pytest.raises(InputError, match="shares"):
        csw_ner.split_corpus(train_set, **shares)


def test_split_repeats_itself_and_replaces_nothing_else_unless_forced(cli, sample, tmp_path):
    arguments = "split", sample / "train.conll", "--out", tmp_path
    cli(*arguments)
    first = (tmp_path / "dev.conll").read_bytes()
    cli(*arguments)
    with pytest.raises(InputError, match="--force"):
        cli(*arguments, "--seed", 1)
    assert (tmp_path / "dev.conll").read_bytes() == first
    cli(*arguments, "--seed", 1, "--force")
    assert (tmp_path / "dev.conll").read_bytes() != first
    with pytest.raises(InputError, match="overwrite an input"):
        cli("split", tmp_path / "train.conll", "--out", tmp_path, "--force")


@pytest.mark.parametrize("output", ["out.conll", "out.conllu", "out.jsonl.gz", "out.jsonl --format spans"])
def test_a_conversion_keeps_tokens_tags_and_languages(cli, tmp_path, output):
    csw_ner.write_corpus(tmp_path / "in.jsonl", AWKWARD, "jsonl")
    name, *format = output.split()
    cli("convert", tmp_path / "in.jsonl", "--out", tmp_path / name, *format)
    read = csw_ner.read_corpus(tmp_path / name)
    assert read == AWKWARD
    assert [list(s.languages) for s in read] == [s.languages for s in AWKWARD]


def test_convert_writes_bio_and_refuses_a_suffix_that_it_does_not_know(cli, file_of, tmp_path):
    corpus = file_of("Ana\tS-PER\nSan\tB-LOC\nJuan\tE-LOC\n\n")
    cli("convert", corpus, "--out", tmp_path / "out.txt", "--format", "lince")
    assert (tmp_path / "out.txt").read_text() == "B-PER\nB-LOC\nI-LOC\n\n"
    with pytest.raises(InputError, match="names no format"):
        cli("convert", corpus, "--out", tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("content", "recipe"),
    [
        ("vamos\tO\nwith\tO\nSelena\tB-PER\n", "spanglish"),
        ("oñemombe\tO\nmba'apohára\tO\nohecháva\tO\nLuque\tB-LOC\n", "light"),
        ("vamos\tes\nwith\ten\nyou\ten\n", "crf"),
        ("vamos\nwith\nSelena\n", None),
    ],
)
def test_check_ends_by_naming_a_recipe(cli, file_of, content, recipe):
    assert json.loads(cli("check", file_of(content), "--json")[0])["recipe"] == recipe
    assert cli("check", file_of(content))[0].splitlines()[-1].startswith(f"Recipe: {recipe}.") == bool(recipe)
