"""A model gives each word's language wherever it gives entities."""

import json
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import accuracy_score, f1_score

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.integrations.server import create_app
from csw_ner.submissions import reproduce, submit

TEXT = "😀 mañana vamos with Selena Gomez,\nthey said"


def with_ids(sentence):
    """Two made-up languages, which a word's last letter tells apart."""
    ids = (
        "ne" if tag != "O" else "other" if not word.isalpha() else "es" if word[-1] in "aeos" else "en"
        for word, tag in zip(sentence.tokens, sentence.tags)
    )
    return replace(sentence, languages=list(ids))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, train_set, dev_set):
    folder = tmp_path_factory.mktemp("languages")
    for name, sentences in (("train", train_set), ("dev", dev_set)):
        csw_ner.write_corpus(folder / f"{name}.conll", map(with_ids, sentences), "conll")
    csw_ner.write_corpus(folder / "ids.conll", (replace(with_ids(s), tags=None) for s in train_set), "conll")
    csw_ner.train("crf", folder / "train.conll", out=folder / "model")
    return folder


@pytest.fixture(autouse=True)
def threads_stay_as_they_are(monkeypatch):
    """TensorFlow has started in this process, so `reproduce` could not set them."""
    monkeypatch.setattr("csw_ner.submissions.reproducing.configure", lambda **_choices: None)


def accuracy(tagger, folder):
    gold = csw_ner.read_corpus(folder / "dev.conll")
    return csw_ner.score_languages(gold, tagger.predict(gold, languages=True)).accuracy


def test_ids_are_learned_and_change_no_entity(folder, crf, dev_set):
    tagger = csw_ner.load(folder / "model")
    assert tagger.languages == ["en", "es", "ne", "other"]
    assert accuracy(tagger, folder) > 0.85
    assert tagger.predict(dev_set) == tagger.predict(dev_set, languages=True) == crf.predict(dev_set)


def test_words_have_offsets_into_the_text(folder):
    empty, result = csw_ner.load(folder / "model").tag(["", TEXT], languages=True)
    assert empty.to_dict()["words"] == []
    assert [TEXT[word.start : word.end] for word in result.words] == list(result.tokens)
    assert result.to_dict()["words"][1] == {"start": 2, "end": 8, "text": "mañana", "language": "es"}
    assert "words" not in csw_ner.load(folder / "model").tag([TEXT])[0].to_dict()


def test_a_model_with_no_languages_says_how_to_get_them(crf):
    with pytest.raises(InputError, match="training data with language ids"):
        crf.tag([], languages=True)


def test_a_corpus_of_ids_alone_trains_any_recipe(folder, cli, tmp_path):
    printed, _ = cli(
        "train", "best", "--train", folder / "ids.conll", "--dev", folder / "dev.conll", "--out", tmp_path / "m"
    )
    assert "weighted F1" in printed
    tagger = csw_ner.load(tmp_path / "m")
    assert (tagger.labels, tagger.tag([TEXT])[0].entities) == (["O"], [])
    assert accuracy(tagger, folder) > 0.8
    assert "en, es, ne, other" in cli("describe", tmp_path / "m")[0]


def test_ids_alone_give_a_model_new_languages_and_leave_its_entities(folder, dev_set, tmp_path):
    csw_ner.train("spanglish", folder / "ids.conll", out=tmp_path / "model")
    tagger = csw_ner.load(tmp_path / "model")
    assert tagger.predict(dev_set) == csw_ner.load("spanglish").predict(dev_set)
    assert accuracy(tagger, folder) > 0.8


def test_entities_and_ids_may_come_from_different_files(folder, crf, sample, dev_set):
    tagger = csw_ner.train("crf", [folder / "ids.conll", sample / "train.conll"])
    assert tagger.predict(dev_set) == crf.predict(dev_set)
    assert accuracy(tagger, folder) > 0.85


def test_languages_outlive_an_export_and_a_cascade(folder, crf, tmp_path):
    tagger = csw_ner.load(folder / "model")
    csw_ner.export(tagger, tmp_path / "onnx")
    for other in (
        csw_ner.load(tmp_path / "onnx"),
        csw_ner.cascade(crf, tagger, folder / "dev.conll"),
        tagger.member(0),
    ):
        assert accuracy(other, folder) == accuracy(tagger, folder)


def test_scores_equal_scikit_learns(folder):
    gold = csw_ner.read_corpus(folder / "dev.conll")
    predicted = csw_ner.load("spanglish").predict(gold, languages=True)
    wanted, found = ([name for s in side for name in s.languages] for side in (gold, predicted))
    scores = csw_ner.score_languages(gold, predicted)
    assert scores.accuracy == pytest.approx(accuracy_score(wanted, found))
    assert scores.weighted_f1 == pytest.approx(f1_score(wanted, found, average="weighted"))


@pytest.mark.parametrize("format", ["lince", "calcs"])
def test_a_submission_is_scored_checked_and_reproduced(folder, cli, tmp_path, format):
    out, dev = tmp_path / "ids.txt", folder / "dev.conll"
    cli("submit", folder / "model", dev, "--languages", "--format", format, "--out", out)
    assert {line.split("\t")[-1] for line in out.read_text().splitlines()} == {"", "en", "es", "ne", "other"}
    scores = json.loads(cli("score", dev, out, "--languages", "--json")[0])
    assert scores["accuracy"] == accuracy(csw_ner.load(folder / "model"), folder)
    assert "lines up" in cli("check", out, "--test", dev)[0]
    assert reproduce(f"{out}.json", tmp_path / "again.txt", data=folder).identical
    assert (tmp_path / "again.txt").read_bytes() == out.read_bytes()


def test_a_model_of_ids_alone_is_reproduced(folder, tmp_path):
    csw_ner.train("crf", folder / "ids.conll", out=tmp_path / "away/model")
    submit(tmp_path / "away/model", folder / "dev.conll", tmp_path / "out/ids.txt", languages=True)
    assert reproduce(tmp_path / "out/ids.txt.json", tmp_path / "again.txt", data=folder).identical


@pytest.mark.parametrize("name", ["tagged.jsonl", "tagged.conll"])
def test_the_output_of_tag_is_scored(cli, file_of, tmp_path, name):
    gold = file_of("quiero\tlang2\nsomething\tlang1\nnuevo\tlang1\n!\tother\n\n", "gold.conll")
    cli("tag", "spanglish", file_of("quiero something nuevo!\n"), "--languages", "--out", tmp_path / name)
    with pytest.raises(InputError, match="--rename lang1=en"):
        cli("score", gold, tmp_path / name, "--languages")
    printed, _ = cli("score", gold, tmp_path / name, "--languages", "--json", "--rename", "lang1=en,lang2=es")
    assert json.loads(printed)["accuracy"] == 0.75


def test_check_and_score_take_languages_from_a_model(cli, sample, crf, dev_set, tmp_path):
    dev = sample / "dev.conll"
    assert json.loads(cli("check", dev, "--json")[0])["mixing"]["mixed_share"] is None
    assert json.loads(cli("check", dev, "--json", "--languages-from", "spanglish")[0])["mixing"]["mixed_share"] > 0.5
    csw_ner.write_corpus(tmp_path / "found.txt", crf.predict(dev_set))
    assert "at a switch" not in cli("score", dev, tmp_path / "found.txt")[0]
    assert "at a switch" in cli("score", dev, tmp_path / "found.txt", "--languages-from", "spanglish")[0]


def test_spanglish_knows_english_from_spanish():
    (result,) = csw_ner.load("spanglish").tag(
        ["Vamos con Selena Gomez this weekend, pero tengo homework 😭"], languages=True
    )
    assert " ".join(word.language for word in result.words) == "es es ne ne en en other es es en other"


def test_the_server_spacy_and_parquet_give_the_same_languages(cli, file_of, tmp_path):
    import pyarrow.parquet
    import spacy

    tagger, text = csw_ner.load("spanglish"), "no puedo porque I have homework"
    words = tagger.tag([text], languages=True)[0].to_dict()["words"]
    assert TestClient(create_app(tagger)).post("/tag", json={"text": text, "languages": True}).json()["words"] == words
    cli("tag", "spanglish", file_of(f"\n{text}\n"), "--languages", "--out", tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["words"].to_pylist() == [[], words]
    nlp = spacy.blank("es")
    nlp.add_pipe("csw_ner", config={"languages": True})
    assert [token._.csw_ner_language for token in nlp(text)] == [word["language"] for word in words]


def test_the_page_colours_each_word_and_keeps_its_text_as_text(cli, file_of):
    page, _ = cli("tag", "spanglish", file_of("vamos <b> with Selena Gomez\n"), "--languages", "--format", "html")
    assert all(f'data-language="{name}"' in page for name in ("es", "en", "ne"))
    assert "<b>" not in page and "&lt;span" not in page


def test_sentences_without_ids_are_not_scored_as_languages():
    with pytest.raises(InputError, match="no language ids in the predictions"):
        csw_ner.score_languages([Sentence(["a"], languages=["es"])], [Sentence(["a"], ["O"])])
