"""What holds for a trained model of either network."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.corpus.tokenizer import split_sentences
from csw_ner.resources.hub import without_paths

TEXTS = [
    "Vamos a Madrid this Friday!! 😍",
    "",
    "  el  Real Madrid\u00a0won ",
    "\u200b",
    "I can't believe que Messi " * 30,
]


@pytest.fixture(scope="module", params=["gated", "moe"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def tagger(request, kind):
    return request.getfixturevalue(kind)


def assert_same(first, second):
    assert [result.tags for result in first] == [result.tags for result in second]
    scores = [[entity.score for result in side for entity in result.entities] for side in (first, second)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_it_fits_its_training_data(tagger, train_set):
    assert tagger.evaluate(train_set).f1 > 0.8


def test_a_moved_model_gives_the_same_results(request, kind, tagger, tmp_path):
    shutil.copytree(request.getfixturevalue(f"{kind}_path"), tmp_path / "moved")
    loaded = csw_ner.load(tmp_path / "moved")
    assert loaded.tag(TEXTS) == tagger.tag(TEXTS)
    assert (loaded.recipe.model_dump(), loaded.record) == (without_paths(tagger.recipe.model_dump()), tagger.record)
    assert {path.suffix for path in (tmp_path / "moved").rglob("*.*")} <= {
        ".json",
        ".safetensors",
        ".npy",
        ".marisa",
        ".onnx",
        ".md",
    }


def test_a_result_depends_on_neither_its_batch_nor_its_thread(tagger):
    with ThreadPoolExecutor(4) as pool:
        assert_same(tagger.tag(TEXTS), list(pool.map(lambda text: tagger.tag([text])[0], TEXTS)))


@settings(max_examples=20)
@given(st.lists(st.text() | st.sampled_from(TEXTS), max_size=3).map(" ".join))
def test_tags_are_valid_and_offsets_slice_back(tagger, text):
    (result,) = tagger.tag([text])
    sentence = Sentence(result.tokens, result.tags)
    assert sentence.spans(strict=True) == sentence.spans()
    assert len(result.entities) == len(sentence.spans())
    assert all(text[e.start : e.end] == e.text and 0 < e.score <= 1 for e in result.entities)


def test_tokens_are_taken_as_given_and_come_back_unchanged(tagger):
    tokens = ["#España", "don't", " ", "New York", "2018", ":-)", ""]
    (result,) = tagger.tag([tokens])
    assert (result.text, list(result.tokens), len(result.tags)) == (" ".join(tokens), tokens, 7)


@pytest.mark.parametrize(
    ("texts", "message"), [("one text", "list of texts"), ([7], "Text 1"), ([["a" * 5001]], "limit")], ids=range(3)
)
def test_wrong_texts_are_refused(gated, texts, message):
    with pytest.raises(InputError, match=message):
        gated.tag(texts)


def test_a_saved_model_has_vectors_for_words_that_training_never_saw(gated, gated_path):
    assert csw_ner.load_vectors(gated_path / "vectors").lookup(["Zaragoza"]).any()


@pytest.mark.parametrize("damage", ["truncate", "alter", "remove"])
def test_damage_to_any_file_is_an_error(request, kind, tagger, tmp_path, damage):
    shutil.copytree(request.getfixturevalue(f"{kind}_path"), tmp_path / "model")
    for file in [path for path in (tmp_path / "model").rglob("*") if path.is_file() and path.suffix != ".md"]:
        content = file.read_bytes()
        middle = len(content) // 2
        while content[middle] in b" \n":
            middle += 1
        altered = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        file.unlink() if damage == "remove" else file.write_bytes(altered if damage == "alter" else content[:middle])
        with pytest.raises(InputError, match="damaged"):
            csw_ner.load(tmp_path / "model")
        file.write_bytes(content)


def test_a_pickled_tagger_gives_the_same_results(tagger):
    texts = [*TEXTS, "a typed </s> is no marker"]
    expected = tagger.tag(texts, explain=True)
    assert pickle.loads(pickle.dumps(tagger)).tag(texts, explain=True) == expected


def test_a_line_that_ends_a_sentence_is_tagged_alone(tagger):
    lines = ["hoy vi a Justin Bieber!", "Selena Gomez en Madrid", "", "y Messi"]
    apart, (together,) = tagger.tag(lines), tagger.tag(["{}\n{}\r\n{}\u2028{}".format(*lines)])
    assert together.tags == sum((result.tags for result in apart), ())
    assert [e.text for e in together.entities] == [e.text for result in apart for e in result.entities]


def test_a_long_document_is_split_after_a_full_stop(gated):
    text = "Mañana vamos a Madrid con Shakira . " * 3000
    assert [len(words) for words in split_sentences(text, "tweet")] == [9996, 9996, 1008]
    (result,) = gated.tag([text])
    assert len(result.tags) == 21_000
    assert result.entities[-1].start > len(text) - 40


@pytest.mark.parametrize("table", [pandas.DataFrame({"text": ["Madrid"]}), {"text": ["Madrid"]}], ids=["frame", "dict"])
def test_a_table_is_not_taken_for_its_column_names(gated, table):
    with pytest.raises(InputError, match="one column"):
        gated.tag(table)
    assert gated.tag(table["text"])[0].text == "Madrid"
