import gzip
import runpy
import struct
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from scipy.stats import ortho_group
from sklearn.decomposition import PCA

import csw_ner
from csw_ner import InputError, Vectors, align_vectors, load_vectors, reduce_vectors, train_vectors
from csw_ner.resources.vectors.alignment import join_vectors

ROWS = "the 1 2\nNew\u00a0York 3 4\nniño 5 6\n"
BINARY = b"3 2\n" + b"".join(
    word.encode() + b" " + np.float32(values).tobytes() + b"\n"
    for word, values in [("the", [1, 2]), ("New\u00a0York", [3, 4]), ("niño", [5, 6])]
)


def table(words, matrix):
    return Vectors(words, np.arange(len(words)), np.float32(matrix))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", ROWS),
        ("blank-end.txt", ROWS + "\n \n"),
        ("fasttext.vec", "3 2\n" + ROWS.replace("\n", " \r\n")),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", gzip.compress(BINARY)),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_public_formats_and_the_row_limit(file_of, name, content):
    vectors = load_vectors(file_of(content, name))
    assert vectors.lookup(["New\u00a0York", "NIÑO", "missing"]).tolist() == [[3, 4], [5, 6], [0, 0]]
    assert load_vectors(file_of(content, name), rows=1).words == ["the"]


def test_a_broken_key_does_not_take_a_real_words_place(file_of):
    assert load_vectors(file_of(b"2 1\ncaf\xc3 1\ncaf 2\n")).lookup(["caf"]).tolist() == [[2]]


@pytest.mark.parametrize(
    "content",
    ["", "3 2\nthe 1 2\n", "the 1 2\nof 1 2 3\n", "the 1 2\n\nof 1 2\n", "the 1 nan\n", BINARY[:-9]],
    ids=range(6),
)
def test_damaged_files_are_refused(file_of, content):
    with pytest.raises(InputError, match=r"file\.txt"):
        load_vectors(file_of(content))


def test_spacy_rows_are_put_in_word_order(tmp_path):
    from spacy.vocab import Vocab

    vocab = Vocab()
    vocab.reset_vectors(shape=(2, 2))
    vocab.vectors.data[:] = [[1, 1], [2, 2]]
    for word, row in [("common", 1), ("rare", 0), ("synonym", 1)]:
        vocab.vectors.add(vocab.strings.add(word), row=row)
    vocab.to_disk(tmp_path / "vocab")
    assert load_vectors(tmp_path).lookup(["rare", "synonym"]).tolist() == [[1, 1], [2, 2]]
    assert load_vectors(tmp_path, rows=1).words == ["common", "synonym"]


def test_fasttext_ngrams_survive_loading_and_saving(tmp_path):
    model = FastText([["hola", "mundo", "hello"]] * 20, vector_size=4, min_count=1, bucket=50, epochs=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    load_vectors(tmp_path / "model.bin").save(tmp_path / "table")
    words = ["hola", "holaaa"]
    np.testing.assert_allclose(load_vectors(tmp_path / "table").lookup(words), model.wv[words], atol=1e-6)


def test_training_gives_unseen_spellings_a_vector_near_their_word(file_of):
    text = file_of("me gusta Barcelona mucho\nI really need coffee today\n" * 50)
    typo, near, far = train_vectors([text], width=16, buckets=500).lookup(["Barcelonaa", "Barcelona", "coffee"])
    assert np.linalg.norm(typo - near) < np.linalg.norm(typo - far)


def test_reduction_is_post_processing_pca_and_post_processing():
    def post_process(matrix):
        centred, leading = matrix - matrix.mean(axis=0), PCA(2).fit(matrix).components_
        return centred - centred @ leading.T @ leading

    matrix = np.random.default_rng(0).normal(size=(200, 12)) * np.arange(1, 13) + 3
    wanted = post_process(PCA(6).fit_transform(post_process(matrix)))
    found = reduce_vectors(table(list(map(str, range(200))), matrix), 6, remove=2).matrix
    np.testing.assert_allclose(found @ found.T, wanted @ wanted.T, atol=0.05)


def test_alignment_recovers_a_rotation_and_knows_when_there_is_none():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(300, 8))
    english, spanish = ([f"{code}{number}" for number in range(300)] for code in ("en", "es"))
    target, rotated = table(english, matrix), matrix @ ortho_group.rvs(8, random_state=0)
    by_dictionary = align_vectors(table(spanish, rotated), target, dictionary=list(zip(spanish, english))[:200])
    assert (by_dictionary.pairs, by_dictionary.held_out, by_dictionary.precision_at_1) == (180, 20, 1)
    np.testing.assert_allclose(*by_dictionary.vectors.lookup(["es299", "en299"]), atol=1e-4)
    assert align_vectors(table(english[:200] + spanish[200:], rotated), target).precision_at_1 == 1
    assert align_vectors(table(english, rng.normal(size=(300, 8))), target).precision_at_1 < 0.2


@pytest.mark.parametrize(("shared", "expected"), [("source", [1, 2]), ("target", [4, 3]), ("commoner", [1, 3])])
def test_who_wins_a_shared_word(shared, expected):
    joined = join_vectors(table(["de", "the"], [[1], [2]]), table(["the", "de"], [[3], [4]]), shared)
    assert joined.lookup(["de", "the"]).ravel().tolist() == expected


def test_the_script_for_the_papers_two_files(tmp_path, monkeypatch):
    for name, width in (("es.vec", 12), ("twitter.bin", 20)):
        keyed = KeyedVectors(width)
        keyed.add_vectors([*map(str, range(60)), name], np.random.default_rng(0).normal(size=(61, width)))
        keyed.save_word2vec_format(str(tmp_path / name), binary=name.endswith("bin"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["paper.py", "twitter.bin", "table", "--spanish", "es.vec"])
    runpy.run_path(str(Path(__file__).parents[3] / "embeddings/paper.py"))
    assert load_vectors("table").lookup(["es.vec", "twitter.bin"]).astype(bool).sum(axis=1).tolist() == [12, 12]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("wiki.vec.zip", b"PK\x03\x04\x14\x00", "zip archive.*Unpack"),
        ("vectors.txt", b"2 3 4 5 2 2166136261 < >\n0 1 2 3\n", "floret"),
        ("lid.bin", struct.pack("<10i", 793712314, 12, 16, 5, 5, 1, 5, 1, 3, 3), "supervised"),
        ("words.kv", b"\x80\x04\x95", "a pickle"),
    ],
)
def test_other_kinds_of_vectors_are_named(file_of, name, content, message):
    with pytest.raises(InputError, match=message):
        csw_ner.load_vectors(file_of(content, name))


def test_a_table_in_8_bits_is_small_and_close_and_survives_being_saved_again(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(300, 64)).astype(np.float32)
    table = (
        csw_ner.Vectors(list(map(str, range(300))), np.arange(300), matrix).only(map(str, range(100, 300))).in_8_bits()
    )
    table.save(tmp_path / "once")
    csw_ner.load_vectors(tmp_path / "once").save(tmp_path / "twice")
    assert (tmp_path / "twice/matrix.npy").stat().st_size < 200 * 65
    np.testing.assert_array_equal(csw_ner.load_vectors(tmp_path / "twice").matrix, table.matrix)
    np.testing.assert_allclose(table.lookup(["100", "99"]), [matrix[100], np.zeros(64)], atol=0.02)


def test_spacys_vectors_are_read_as_spacy_reads_them(tmp_path):
    import spacy

    nlp, words = spacy.blank("es"), ["agent", "año", "a", "exactly8", "Madrid-Barajas😀"]
    for number, word in enumerate(words):
        nlp.vocab.set_vector(word, np.full(3, number, np.float32))
    nlp.to_disk(tmp_path)
    assert csw_ner.load_vectors(tmp_path).lookup(words).tolist() == [nlp.vocab.get_vector(w).tolist() for w in words]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("2 2\nSan Juan 0.125 0.250\nhola 0.125 0.500\n", 2),
        ("1 2\nhola 1 2\nadios 3 4\n", 3),
        ("2 2\nhola 1 2\nadios 3\n", 3),
        ("hola 1 2\nadios 3 4 5\n", 2),
    ],
)
def test_a_row_of_text_is_a_word_and_exactly_the_widths_numbers(file_of, content, line):
    with pytest.raises(InputError, match=f"line {line}:"):
        csw_ner.load_vectors(file_of(content, "table.vec"))


def test_a_tab_may_follow_the_word(file_of):
    vectors = csw_ner.load_vectors(file_of("hola\t1 2\nadios\t3 4\n"))
    assert vectors.lookup(["adios"]).tolist() == [[3, 4]]
