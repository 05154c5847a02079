import json
from pathlib import Path

import pytest

from csw_ner import InputError, Sentence, read_corpus, train_vectors
from csw_ner.corpus.texts import read_texts, read_unlabelled

CASES = Path(__file__).parents[1] / "fixtures/cases"
EXPECTED = [Sentence(["😍", "Ana", "Paz", "!"], ["O", "B-PER", "I-PER", "O"])]


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "tokens": ["😍", "Ana", "Paz", "!"], "ner_tags": ["O", "b-PER", "I-PER", "o"]},
        {"text": "😍 Ana Paz!", "entities": [{"start": 2, "end": 9, "text": "Ana Paz", "label": "PER", "score": 1}]},
        {"text": "😍 Ana Paz!", "label": [[1, 9, "PER"]]},
    ],
)
def test_tokens_and_spans_give_the_same_sentence(file_of, record, caplog):
    assert read_corpus(file_of(f"\ufeff\r\n{json.dumps(record)}\r\n")) == EXPECTED
    assert not caplog.text


def test_a_span_that_cuts_a_token_is_reported(file_of, caplog):
    file = file_of('{"text": "", "entities": []}\n{"text": "a #Madrid", "entities": [[3, 9, "LOC"]]}')
    assert read_corpus(file) == [Sentence(["a", "#Madrid"], ["O", "B-LOC"])]
    assert "line 2, where 'Madrid' became '#Madrid'" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tokens": ["a"], "ner_tags": [0]}', "'0' is not a tag"),
        ('{"tokens": ["a"], "ner_tags": []}', "1 tokens but 0 tags"),
        ('{"tokens": ["a"], "ner_tags": ["B"]}', "not a tag"),
        ('{"tokens": ["a"]}', "no labels, unlike line 1"),
        ('{"tokens": ["\\ud83d"], "ner_tags": ["O"]}', "surrogate"),
        ('{"text": "a"', "one JSON object"),
    ],
)
def test_a_faulty_line_is_named(file_of, line, message):
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        read_corpus(file_of(f'{{"tokens": ["a"], "ner_tags": ["B-X"]}}\n{line}\n'))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "ab", "entities": [[0, 3, "X"]]}', "hold no word"),
        ('{"text": "😍 ab c", "entities": [{"start": 3, "end": 5, "label": "X", "text": "ab"}]}', "count characters"),
        ('{"text": "ab c", "entities": [{"start": 0, "end": 1, "label": "X", "text": "ab"}]}', "leave out the end"),
        ('{"tokens": ["a"], "entities": [{"start": 0, "end": 1, "type": "X"}]}', "need a field 'text'"),
    ],
)
def test_a_faulty_span_is_named(file_of, line, message):
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        read_corpus(file_of(f'{{"text": "a", "entities": [[0, 1, "X"]]}}\n{line}\n'))


@pytest.mark.parametrize(
    "content",
    ['{"tokens": ["a"]},\n{"tokens": ["a"]}', '// a\n{"tokens": ["a"]}'],
)
def test_other_json_is_not_read_as_columns(file_of, content):
    with pytest.raises(InputError, match="line 1: expected one JSON object on each line"):
        read_corpus(file_of(content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '\ufeffid,Text\r\n1,"say ""hi"", Ana"\r\n\r\n2,\r\n'),
        ("a.csv", 'id;Text\n1;"say ""hi"", Ana"\n  \n2;'),
        ("a.tsv", 'id\tText\n1\tsay "hi", Ana\n2\t\n'),
    ],
)
def test_a_table_keeps_its_other_columns(file_of, name, content):
    records = list(read_texts(file_of(content, name)))
    assert [record.text for record in records] == ['say "hi", Ana', ""]
    assert records[0].fields == {"id": "1", "Text": 'say "hi", Ana'}


def test_a_cell_may_span_lines_and_a_table_may_lack_a_heading(file_of):
    records = read_texts(file_of('7,"a\nb"\n8,c\n'), column="2")
    assert [(record.place[-1], record.text) for record in records] == [("1", "a\nb"), ("3", "c")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,tweet\n1,a\n", "no column 'text'.*'tweet'"),
        ("a.csv", "id,text\n1,a, b\n", "line 2: expected 2 columns, found 3"),
        ("a.csv", 'id,text\n1,"a\n2,b\n', "line 2: its quotes"),
        ("a.csv", "text,text\na,b\n", "same heading"),
        ("a.jsonl", '{"text": 5}', "neither a string"),
        ("a.json", '[\n{"text": "a"}\n]', "line 1: expected one JSON object"),
    ],
)
def test_a_faulty_table_is_named(file_of, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read_texts(file_of(content, name)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("texts-empty-row.csv", ["hola", "", "Madrid"]),
        ("texts-cut-emoji.jsonl", ["ok", "hola"]),
    ],
)
def test_every_row_gives_a_text(name, expected):
    assert [record.text for record in read_texts(CASES / name)] == expected


def test_a_doubtful_separator_is_settled_by_the_other_rows_or_by_the_user(file_of):
    with pytest.raises(InputError, match="--separator ';'"):
        list(read_texts(CASES / "texts-semicolons.csv", column="2"))
    assert next(read_texts(CASES / "texts-semicolons.csv", column="2", separator=";")).text == "hola, que, tal"
    assert next(read_texts(file_of("1;hola, que, tal\n2;adiós\n"), column="2")).text == "hola, que, tal"
    assert next(read_texts(file_of("a, b, c;text\n1;hola\n", "a.csv"))).text == "hola"


def test_a_corpus_gives_its_words_and_not_its_tags_whatever_its_suffix(file_of, caplog):
    corpus = file_of("a\tO\nLima\tB-LOC\n\nno\tO\n")
    assert [sentence.tokens for (sentence,) in read_unlabelled([corpus], "tweet")] == [("a", "Lima"), ("no",)]
    assert set(train_vectors([corpus], width=2, min_count=1, buckets=5, epochs=1).words) == {"a", "Lima", "no"}
    list(read_texts(corpus))
    assert "csw-ner submit" in caplog.text
