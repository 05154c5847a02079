"""Files that could be read as something that they are not."""

import json

import pytest
from typer.testing import CliRunner

import csw_ner
from csw_ner import InputError, Sentence, read_corpus
from csw_ner.cli import app

TEXT = "El niño José viajó a Lima con Ana"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def mentions(sentences):
    return [[(" ".join(s.mention(span)), span.label) for span in s.spans()] for s in sentences]


def test_offsets_in_bytes_or_tokens_are_refused(file_of):
    in_bytes = file_of(json.dumps({"text": TEXT, "label": [[9, 14, "PER"], [24, 28, "LOC"]]}))
    with pytest.raises(InputError, match="--offsets bytes"):
        read_corpus(in_bytes)
    assert mentions(read_corpus(in_bytes, offsets="bytes")) == [[("José", "PER"), ("Lima", "LOC")]]
    with pytest.raises(InputError, match="2 of the 2 spans cut a word"):
        read_corpus(file_of(json.dumps({"text": "Entonces Ana fue a Lima", "label": [[1, 2, "PER"], [4, 5, "LOC"]]})))


def test_a_quoted_span_may_differ_in_spacing(file_of):
    row = {"text": "en La  Paz", "spans": [{"start": 3, "end": 10, "text": "La Paz", "label": "LOC"}]}
    assert mentions(read_corpus(file_of(json.dumps(row)))) == [[("La Paz", "LOC")]]


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_comment_needs_no_space_and_a_hashtag_is_a_token(file_of, gap):
    rows = "#id7: voy a Quito ya\n#Quito|B-LOC\nya|O\n\n#id8: y tú qué\nhola|O\n".replace("|", gap)
    assert [sentence.tokens for sentence in read_corpus(file_of(rows))] == [("#Quito", "ya"), ("hola",)]


@pytest.mark.parametrize("columns", [None, "_,sentence,token,lang"])
def test_the_column_headed_token_has_the_tokens(file_of, columns):
    rows = "user,sen_no,token,kind\nu,1,Ich,D\nu,1,like,E\nv,2,ja,D\nv,2,sure,E\n"
    assert [sentence.tokens for sentence in read_corpus(file_of(rows), columns=columns)] == [
        ("Ich", "like"),
        ("ja", "sure"),
    ]


def test_language_ids_beside_offsets_are_not_tokens(file_of):
    offsets, tweets = (
        file_of("7\t1\t0\t3\tes\n7\t1\t5\t10\ten\n7\t1\t12\t13\tes\n"),
        file_of("7\t1\tHola friend ya\n", "t"),
    )
    assert read_corpus(offsets, text=tweets)[0].tokens == ("Hola", "friend", "ya")
    with pytest.raises(InputError, match="--text"):
        read_corpus(offsets)


def test_a_submission_cannot_skip_an_empty_row(file_of, tmp_path):
    with pytest.raises(InputError, match="line 2: a submission must answer every row"):
        run("submit", "spanglish", file_of('{"tokens":["a"]}\n{"tokens":[]}\n'), "--out", tmp_path / "s")


def test_a_type_that_calcs_lacks_is_named(file_of, tmp_path, caplog):
    names = file_of("Lima\tCITY\n", "names")
    run("submit", "lookup", file_of("a\nLima\n"), "--gazetteer", names, "--format", "calcs", "--out", tmp_path / "s")
    assert "CALCS has no type CITY" in caplog.text


def test_each_task_has_its_latest_annotation(file_of):
    def answer(label, day):
        spans = [{"start": 0, "end": 4, "labels": [label]}]
        return {
            "id": 1,
            "text": "Lima",
            "label": spans,
            "annotator": day,
            "annotation_id": day,
            "updated_at": f"2025-01-0{day}",
        }

    assert mentions(read_corpus(file_of(json.dumps([answer("LOC", 2), answer("ORG", 1)])))) == [[("Lima", "LOC")]]


def test_prodigys_binary_answers_are_refused(file_of):
    with pytest.raises(InputError, match="silver-to-gold"):
        read_corpus(file_of('{"text": "Lima", "spans": [], "_view_id": "ner", "answer": "accept"}'))


@pytest.mark.parametrize("indent", [None, 2])
def test_ner_annotators_json_is_read(file_of, indent):
    pairs = [["a Lima", {"entities": [[2, 6, "LOC"]]}], ["no", {"entities": []}]]
    for content in ({"classes": ["LOC"], "annotations": [*pairs, None]}, pairs):
        assert mentions(read_corpus(file_of(json.dumps(content, indent=indent)))) == [[("Lima", "LOC")], []]


def test_another_word_for_outside_is_named(file_of):
    with pytest.raises(InputError, match="--outside OTHER"):
        read_corpus(file_of("Lima\tLOCATION\nes\tOTHER\nlinda\tOTHER\n"), columns="token,label")


@pytest.mark.parametrize(
    ("prefix", "name", "rows"),
    [
        ("PER=", "two.csv", "Selena Gomez,PER\n"),
        ("PER=", "two.txt", "Selena Gomez, PER\n"),
        ("PER=", "ids.csv", "Selena Gomez,Q83287\n"),
        ("", "people.txt", "Quiroga, Ana\nPaz, Luis\n"),
    ],
)
def test_a_list_that_is_not_what_it_is_given_as_is_refused(file_of, prefix, name, rows):
    with pytest.raises(InputError, match=r"has columns|may be one name"):
        csw_ner.load_gazetteer(f"{prefix}{file_of(rows, name)}")


def test_names_and_types_with_commas_are_still_read(file_of):
    assert csw_ner.load_gazetteer(f"PER={file_of('Quiroga, Ana')}").types_of(["Quiroga", ",", "Ana"]) == ("PER",)
    assert csw_ner.load_gazetteer(file_of("Lima, Location\nAna, Person\n")).types == ["Location", "Person"]
    assert csw_ner.load_gazetteer(file_of("name,type\naspirina,Drug\n")).types == ["Drug"]


def test_types_are_one_whatever_their_case_and_accents():
    gold = [Sentence(["a", "b"], ["B-LOC", "B-PAÍS"])]
    scores = csw_ner.score(gold, [Sentence(["a", "b"], ["b-loc", "B-PAI\u0301S"])])
    assert (scores.f1, list(scores.types)) == (1, ["LOC", "PAÍS"])


def test_one_file_with_both_columns_is_scored_and_never_against_itself(file_of):
    both = file_of("Ana B-PER B-PER\ny O O\nLuis B-PER O\n")
    assert json.loads(run("score", both, "--json"))["recall"] == 0.5
    with pytest.raises(InputError, match="against itself"):
        run("score", both, both)
    with pytest.raises(InputError, match="two columns of tags"):
        run("score", file_of("Ana B-PER\n"))


@pytest.mark.parametrize(
    "gold",
    [
        {"text": "Lima-Cusco y Ana", "label": [[0, 4, "LOC"], [5, 10, "LOC"], [13, 16, "PER"]]},
        {"text": "Lima-Cusco y Ana", "entities": [[0, 4, "LOC"], [5, 10, "LOC"], [13, 16, "PER"]]},
        {"tokens": ["Lima", "don't", "Cusco", "Ana"], "ner_tags": ["B-LOC", "O", "B-LOC", "B-PER"]},
    ],
)
def test_the_output_of_tag_is_scored_against_its_own_input(file_of, tmp_path, gold):
    file, predicted = file_of(json.dumps(gold), "gold.jsonl"), tmp_path / "p.jsonl"
    run("tag", "lookup", file, "--gazetteer", file_of("Ana\tPER\n"), "--out", predicted)
    for options in ([], ["--field", list(gold)[1]]):
        assert json.loads(run("score", file, predicted, "--json", *options))["f1"] == 0.5


def test_a_type_that_the_model_lacks_hides_no_dispute():
    sentence = Sentence(["Vamos", "a", "Madrid", "el", "lunes"], ["O", "O", "B-PER", "O", "B-TIME"])
    assert [dispute.predicted.tags[2] for dispute in csw_ner.load("spanglish").disputes([sentence])] == ["B-LOC"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("p1\t0\t4\tB-PER\np1\t5\t9\tO\np2\t0\t3\tB-LOC\n", "offsets"),
        ('["en", "Lima"]\n["O", "B-LOC"]\n', "JSON arrays"),
        ("en\tO\nBanco\tB-ORG\nde\tI-ORG\nLima\tI-ORG\tB-LOC\nhoy\tO\n", "nested"),
    ],
)
def test_a_layout_that_cannot_be_read_is_named(file_of, content, cause):
    with pytest.raises(InputError, match=cause):
        csw_ner.read_corpus(file_of(content))


@pytest.mark.parametrize(
    "content",
    [
        "#id=7\nche\tgn\tO\nen\tes\tO\nLuque\tne\tB-LOC\n",
        "1\tche\t_\t_\t_\t_\t0\t_\t_\tLang=gn\n2\ten\t_\t_\t_\t_\t1\t_\t_\tLang=es\n3\tLuque\t_\t_\t_\t_\t1\t_\t_\tLang=ne\n",
        '{\n "tokens": ["che", "en", "Luque"],\n "lid": ["gn", "es", "ne"]\n}\n{\n "tokens": ["a"]\n}\n',
    ],
)
def test_language_ids_are_read_wherever_they_stand(file_of, content):
    first = csw_ner.read_corpus(file_of(content))[0]
    assert (first.tokens, list(first.languages)) == (("che", "en", "Luque"), ["gn", "es", "ne"])


def test_several_labels_may_mean_outside(cli, file_of):
    corpus = file_of("en\tN\nLima\tB-LOC\nhoy\tnone\n")
    assert "1 entities" in cli("check", corpus, "--outside", "N,none")[0]


def test_a_conlleval_file_is_scored_with_no_warning(cli, file_of, caplog):
    assert "66.67" in cli("score", file_of("Ana B-PER B-PER\nen O O\nLima B-LOC O\n"))[0]
    assert not caplog.text


def test_a_mark_after_an_address_is_a_token_of_its_own():
    assert [token.text for token in csw_ner.tokenize("en expedia.com?")] == ["en", "expedia.com", "?"]
