import pytest
from hypothesis import given
from hypothesis import strategies as st

from csw_ner import InputError, Sentence, Span, read_corpus, write_corpus
from csw_ner.corpus.alignment import read_predictions
from csw_ner.corpus.layouts.base import ReadOptions

CLEAN = "Vamos\tO\nNueva\tB-LOC\nYork\tI-LOC\n\nhola\tO\nAna\tB-PER\n"
EXPECTED = [Sentence(["Vamos", "Nueva", "York"], ["O", "B-LOC", "I-LOC"]), Sentence(["hola", "Ana"], ["O", "B-PER"])]
CALCS = "7\t1\t0\t4\tVamos\tO\n7\t1\t6\t10\tNueva\tB-LOC\n7\t1\t12\t15\tYork\tI-LOC\n8\t1\t0\t3\thola\tO\n8\t1\t5\t7\tAna\tB-PER\n"  # noqa: E501


def without_column(text, column):
    return "".join(
        "\t".join(f for i, f in enumerate(line.split("\t")) if i != column) + "\n" for line in text.splitlines()
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n\n", "\n   \n"),
        CLEAN.replace("\n\n", "\n\t\n"),
        "\n\n" + CLEAN.replace("\n\n", "\n\n\n\n") + "\n\n",
        CLEAN.rstrip(),
        CLEAN.replace("\t", " "),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace("\n\n", "\n;\n"),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace("\t", " _ _ ").replace("hola", "# id 1b-2c\tdomain=mix\nhola"),
        "# sent_enum = 1\n" + CLEAN.replace("\t", "\tlang2\t"),
        "-DOCSTART- -X- -X- O\n\n" + CLEAN.replace("\t", " NNP B-NP "),
        "word\ttag\n" + CLEAN,
        "O\tVamos\nB-LOC\tNueva\nI-LOC\tYork\n\nO\thola\nB-PER\tAna\n",
        "1\tVamos\tO\n2\tNueva\tB-LOC\n3\tYork\tI-LOC\n\n1\thola\tO\n2\tAna\tB-PER\n",
        CLEAN.replace("B-", "b_").replace("\tO", "\to"),
        CALCS,
    ],
)
def test_every_way_of_saving_a_corpus_reads_the_same(file_of, content):
    assert read_corpus(file_of(content)) == EXPECTED


def test_hashes_are_tokens_and_metadata_is_not(file_of):
    (sentence,) = read_corpus(file_of("# sent_enum = 1\n#Madrid\tO\n#\tO\n"))
    assert (sentence.tokens, sentence.lines) == (("#Madrid", "#"), (2, 3))
    assert read_corpus(file_of("# id abc\tdomain=en\n# _ _ O\n1 _ _ O\n"))[0].tokens == ("#", "1")
    assert read_corpus(file_of("#\n#Madrid\n"))[0].tokens == ("#", "#Madrid")
    assert read_corpus(file_of("# other\n! other\n"))[0].tokens == ("#", "!")


def test_the_separator_belongs_to_the_file(file_of):
    assert read_corpus(file_of("a\tO\n \tO\nNew York\tB-LOC\n"))[0].tokens == ("a", " ", "New York")
    assert read_corpus(file_of("a\n ・・ ・ \nb\n"))[0].tokens == ("a", " ・・ ・ ", "b")
    assert read_corpus(file_of("a _ _ O\nb c _ _ O\nd _ _ O\n"))[0].tokens == ("a", "b c", "d")


@given(
    st.lists(
        st.lists(
            st.sampled_from(["New York", "\u00a0", '"', "👩‍🎓", "#", "# a", ",", "B-52", "O", "1", "\u2028"]),
            min_size=1,
        ),
        min_size=1,
    )
)
def test_writing_then_reading_changes_nothing(tmp_path_factory, token_lists):
    sentences = [Sentence(tokens, ["B-X", *["O"] * (len(tokens) - 1)]) for tokens in token_lists]
    path = tmp_path_factory.mktemp("round") / "corpus.conll"
    write_corpus(path, sentences)
    assert read_corpus(path) == sentences


def test_submission_formats(tmp_path):
    write_corpus(tmp_path / "calcs", EXPECTED, "calcs")
    write_corpus(tmp_path / "lince", EXPECTED, "lince")
    assert (tmp_path / "calcs").read_text() == CLEAN + "\n"
    assert (tmp_path / "lince").read_text() == "O\nB-LOC\nI-LOC\n\nO\nB-PER\n\n"


@pytest.mark.parametrize("tags", ["B-A I-A B-A O B-B", "I-A I-A B-A O I-B", "B-A E-A S-A O S-B", "B-A L-A U-A O U-B"])
def test_every_scheme_gives_the_same_spans(file_of, tags):
    (sentence,) = read_corpus(file_of("".join(f"w\t{tag}\n" for tag in tags.split())))
    assert sentence.spans() == [Span(0, 2, "A"), Span(2, 3, "A"), Span(4, 5, "B")]


def test_unlabelled_files_have_no_tags(file_of):
    for content in (without_column(CALCS, 5), "Vamos\tlang2\nNueva\tne\nYork\tne\n\nhola\tother\nAna\tne\n"):
        assert read_corpus(file_of(content)) == [Sentence(sentence.tokens) for sentence in EXPECTED]


def test_calcs_offsets_are_joined_to_the_text_or_refused(file_of, caplog, command):
    offsets = file_of(without_column(CALCS, 4))
    assert read_corpus(offsets, text=file_of("7\t1\tVamos Nueva York\n8\t1\thola Ana\n", "text")) == EXPECTED
    with pytest.raises(InputError, match="--text"):
        read_corpus(offsets)
    one_deleted = file_of("7\t1\tVamos Nueva York\n8\t1\tNot Found\n", "text")
    assert read_corpus(offsets, text=one_deleted) == EXPECTED[:1]
    assert "1 tweets that are not in" in caplog.text
    refusal = command("submit", "model", offsets, "--text", one_deleted, "--out", "out", status=2).stderr
    assert "line 4: a submission must answer every row" in refusal
    with pytest.raises(InputError, match="line 3: offsets 12 to 15"):
        read_corpus(offsets, text=file_of("7\t1\tVamos Nueva Y\n", "text"))


def test_a_pos_column_is_found_and_its_pronouns_are_not_entity_tags(file_of):
    (sentence,) = read_corpus(file_of("I\tO\tO\nlove\tV\tO\nLima\t^\tB-LOC\n"))
    assert (sentence.pos, sentence.tags) == (("O", "V", "^"), ("O", "O", "B-LOC"))


def test_options_settle_what_is_ambiguous(file_of):
    assert read_corpus(file_of(CLEAN.replace("\tO", "\tNONE")), outside="NONE") == EXPECTED
    assert read_corpus(file_of(CLEAN, "a"), columns="token,_")[0].tags is None
    assert read_corpus(file_of("año\tB-T\n".encode("cp1252")), encoding="cp1252")[0].tokens == ("año",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tlang1\tO\nb\tO\n", r"file.txt, line 2: expected 3 columns .* found 2"),
        ("año\tO\n".encode("cp1252"), r"file.txt is not utf-8-sig text.*--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("a\tNONE\nb\tNONE\nc\tB-PER\n", "line 1: 'NONE'.*--outside NONE"),
        ("a\tO\nb\tO\nc\tB-PER\nd\tPER\n", "line 4: 'PER' is not a tag"),
        ("a\tB-PER\nb\tI-per\n", "line 2.*only in letter case"),
        ("word,tag\na,O\nb,\nc,B-X\n", "line 3: '' is not a tag"),
        ("O\nB-PER\n", "labels but no tokens"),
        ("a\tO\n" * 10_001, "line 1: a sentence of 10,001 tokens"),
        ("a" * 5001 + "\tO\n", "line 1: a token of 5,001"),
    ],
    ids=range(10),
)
def test_bad_files_get_a_message_with_the_cause(file_of, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(file_of(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("O\nB-LOC\n\nO\nB-PER\n", "line 3: sentence 1 has 2 tokens"),
        ("O\nB-LOC\nO\n", "only 1 of 2 sentences"),
        (CLEAN + "\nmore\tO\n", "line 8: the gold data ends"),
        (CLEAN.replace("hola", "adiós"), "line 5: found the token 'adiós'"),
    ],
)
def test_predictions_that_do_not_line_up_are_refused_at_the_first_departure(file_of, content, message):
    with pytest.raises(InputError, match=message):
        read_predictions(file_of(content), EXPECTED, ReadOptions())
