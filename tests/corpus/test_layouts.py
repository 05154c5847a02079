"""Real corpora and tools' exports: each gives the right sentences, and whatever is set aside is said."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import pytest

from csw_ner import InputError, Sentence, read_corpus, write_corpus

CASES = Path(__file__).parents[1] / "fixtures/cases"


def shown(sentences):
    """`a [Lima LOC] / hoy` is two sentences, the first with an entity."""

    def words(sentence):
        tokens = list(sentence.tokens)
        for start, end, label in sentence.spans():
            tokens[start] = f"[{tokens[start]}"
            tokens[end - 1] += f" {label}]"
        return " ".join(tokens)

    return " / ".join(map(words, sentences))


THREE_TEXTS = "Vamos a [Madrid LOC] this [Friday TIME] / 😂😂 compré un [iPhone PROD] en [Miami LOC] / jajaja no way"


@pytest.mark.parametrize(
    ("name", "options", "expected", "warning"),
    [
        ("sentence-column.csv", {}, "[Nora per] sings , claro / [Lima geo] is big / Vamos .", "column 3 ('POS')"),
        ("sentence-column-bare.tsv", {}, "Vamos a [Madrid LOC] / [Lima LOC] hoy", None),
        ("cr-cr-lf.csv", {}, "[San José LOC] hoy", None),
        ("unlabelled.csv", {}, "Vamos Madrid / Lima", None),
        ("unlabelled-heading.tsv", {}, "Vamos Madrid / Lima", None),
        ("empty-tag-column.csv", {}, "Vamos Madrid / Lima", None),
        ("title-row.csv", {}, "[Nora PER] vino", "1 title lines"),
        (
            "untyped-bio.tsv",
            {},
            "la [gripe aviar ENTITY] is back again / hoy tengo [fiebre ENTITY] y also [tos seca ENTITY]",
            None,
        ),
        ("bmes.bmes", {}, "我 在 [哈 尔 滨 LOC] 等 你 / 去 [沪 LOC] 吧", None),
        ("io-compound-types.txt", {}, "[Nora Vidal person-actor] vive now en [Lima location-GPE] . / me gusta", None),
        ("nested-columns.tsv", {}, "Die Uni [Ulm LOC] hired Jana / Back in Bonn", "--columns number,token,label,_"),
        (
            "nested-columns.tsv",
            {"columns": "number,token,label,_"},
            "Die [Uni Ulm ORG] hired [Jana PER] / Back in [Bonn LOC]",
            None,
        ),
        ("tab-comment.tsv", {"columns": "_,token,label,_"}, "[Jana PER] mag [Ulm LOC] / So nice", None),
        ("conllu-misc.conllu", {}, "[Nora Vidal PER] canta .", None),
        ("empty-token.conll", {}, "hola [Nora PER] 💙 / see [Lima LOC]", "1 rows with an empty token"),
        ("sentence-per-line.iob", {}, "[Nora PER] va hoy / me gusta [Lima LOC]", None),
        ("corrected.jsonl", {"field": "label"}, "Vamos a [Madrid LOC] this [Friday TIME]", "went unread: entities"),
        ("tags-and-entities.jsonl", {}, "Vamos a [Madrid LOC]", None),
        ("prodigy-answer.jsonl", {}, "vamos a [Lima LOC] today", "1 rows whose answer is reject"),
        (
            "prodigy-no-spans.jsonl",
            {},
            "me compré unas [Zetaco BRAND] shoes / nada nuevo today / love mi [Lumora BRAND] bag",
            None,
        ),
        ("export-span-keys.jsonl", {}, "vamos a [Lima LOC] con [Nora PER]", None),
        ("label-studio.json", {}, THREE_TEXTS, None),
        ("argilla.jsonl", {}, THREE_TEXTS, None),
        ("utf16-offsets.jsonl", {"offsets": "utf16"}, "😂😂 vamos a [Lima LOC] y luego home", None),
        (
            "spans-share-token.jsonl",
            {},
            "la ruta [Lima LOC] - [Cusco LOC] is closed / hola [Nora PER]",
            "1 tokens hold two",
        ),
        ("lince-export.jsonl", {}, "Vamos a [Lima LOC]", None),
        ("integer-tags.jsonl", {"tag_names": "O,B-PER,I-PER,B-ORG,I-ORG,B-LOC"}, "Vamos a [Madrid LOC]", None),
    ],
)
def test_each_kind_of_file(caplog, name, options, expected, warning):
    sentences = read_corpus(CASES / name, **options)
    assert shown(sentences) == expected
    assert (sentences[0].tags is None) == ("[" not in expected)
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("brat.ann", "brat"),
        ("corrected.jsonl", "'entities' and 'label' hold different entities.*--field"),
        ("utf16-offsets.jsonl", "'ma y' .* 'Lima' .*--offsets utf16"),
        ("integer-tags.jsonl", "--tag-names"),
    ],
)
def test_what_could_be_read_two_ways_names_the_option(name, message):
    with pytest.raises(InputError, match=message):
        read_corpus(CASES / name)


def rows(*objects):
    return "\n".join(map(json.dumps, objects))


def task(text, *annotations, **more):
    return {"id": 1, "data": {"tweet": text}, "annotations": list(annotations), **more}


LIMA = {"start": 2, "end": 6, "text": "Lima", "labels": ["LOC"]}
RESULT = {"result": [{"type": "labels", "to_name": "text", "value": LIMA}]}
EMPTY = {"result": []}
TWO = "a [Lima LOC] / no sé"


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (",sentence_id,words,labels\n0,7,a,O\n1,7,Lima,B-LOC\n2,9,no,O\n3,9,sé,O\n", None),
        ("sentence,word,tag\n1,a,O\n,,\n,Lima,B-LOC\n2,no,O\n,sé,O\n", None),
        (rows({"text": "a Lima", "label": [{**LIMA, "end": 6.0}]}, {"text": "no sé", "label": []}), None),
        ("s1 a O\ns1 Lima B-LOC\ns2 no O\ns2 sé O\n", None),
        ("1\ta\tO\n2\tLima\tB-LOC\n1\tno\tO\n2\tsé\tO\n", None),
        ("palabra;etiqueta\na;O\nLima;B-LOC\npalabra;etiqueta\nno;O\nsé;O\n", None),
        ("word,tag,ner\na,IN,O\nLima,NNP,B-LOC\n,,\nno,RB,O\nsé,VB,O\n", "column 2 ('tag')"),
        ("Mayo 2024,,\n,,\nword,tag,\na,O,\nLima,B-LOC,\n,,\nno,O,\nsé,O,\n", "1 title lines"),
        ("a O\nLima B-LOC\n\n O\nno O\nsé O\n", "1 rows with an empty token"),
        ("a|IN|O Lima|NNP|B-LOC\nno|RB|O sé|VB|O\n", "the one in the middle"),
        ("a/O Lima/B-LOC\nno/O sé/O\n", None),
        (
            "".join(
                f"{n}\t{w}\t_\t_\t_\t_\t_\t_\t_\t{m}\n" + "\n" * (w == "Lima")
                for n, w, m in [
                    ("1-2", "aLima", "_"),
                    (1, "a", "_"),
                    (2, "Lima", "NER=B-LOC"),
                    (1, "no", "_"),
                    (2, "sé", "_"),
                ]
            ),
            None,
        ),
        (
            json.dumps(
                [{"tokens": ["a", "Lima"], "tags": ["O", "B-LOC"]}, {"tokens": ["no", "sé"], "tags": ["O", "O"]}],
                indent=2,
            ),
            None,
        ),
        (
            json.dumps([task("a Lima", RESULT), task("no sé", EMPTY), task("a Lima", predictions=[RESULT])]),
            "1 rows that nobody",
        ),
        (
            json.dumps([task("a Lima", EMPTY, RESULT), task("no sé", EMPTY, {**RESULT, "was_cancelled": True})]),
            "1 rows were labelled in more",
        ),
        (
            json.dumps(
                [
                    {"text": "a Lima", "label": [LIMA], "annotator": 1, "annotation_id": 1},
                    {"text": "no sé", "annotator": 1, "annotation_id": 2},
                ]
            ),
            None,
        ),
        (
            rows(
                {"text": "a Lima", "ner.responses": [[LIMA]]},
                {"text": "x", "ner.responses": None, "ner.suggestion": [LIMA]},
                {"text": "no sé", "ner.responses": [[]]},
            ),
            "1 rows that nobody",
        ),
        (
            rows({"text": "a Lima", "mentions": [[2, 6, "LOC"], [2, 4, "PER"]]}, {"text": "no sé", "mentions": []}),
            "1 spans overlap",
        ),
        (
            rows(
                {"text": "a Lima", "entities": [LIMA], "label": [[2, 6, "LOC"]]},
                {"text": "no sé", "entities": [], "label": []},
            ),
            None,
        ),
        (
            rows(
                {"tokens": ["a", "Lima"], "ner": ["O", "LOC"], "fine": ["O", "city"]},
                {"tokens": ["no", "sé"], "ner": ["O", "O"]},
            ),
            "1 of its fields went unread: fine",
        ),
    ],
    ids=range(20),
)
def test_other_files_of_the_same_kinds(file_of, caplog, content, warning):
    assert shown(read_corpus(file_of(content))) == TWO
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


def test_a_persons_verdict_that_there_is_no_entity_is_not_overruled(file_of):
    with pytest.raises(InputError, match="--field"):
        read_corpus(file_of(rows({"text": "a Lima", "entities": [LIMA], "label": []})))


def test_numbers_in_a_column_are_tags_once_they_are_named(file_of, caplog):
    file = file_of("a\t0\nLima\t1\n\nno\t0\nsé\t0\n")
    assert read_corpus(file)[0].tags is None
    assert "--tag-names" in caplog.text
    assert shown(read_corpus(file, tag_names=["O", "B-LOC"])) == TWO


def test_an_export_on_one_line_may_pass_the_limit_on_lines_and_a_long_document_is_split(file_of, caplog):
    assert len(read_corpus(file_of(json.dumps([task("a Lima", RESULT, note="x" * 1000)] * 1000)))) == 1000
    (first, second) = read_corpus(file_of(rows({"text": "a Lima . " * 4000, "label": [[2, 6, "LOC"]]})))
    assert (len(first), len(second), len(first.spans())) == (9999, 2001, 1)
    assert "1 documents were split" in caplog.text


def test_tokens_that_a_spreadsheet_quoted_are_restored(file_of):
    assert read_corpus(file_of('""""\tO\nLima\tB-LOC\n","\tO\n'))[0].tokens == ('"', "Lima", ",")


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("a\tO\nLima\tB-LOC\n" * 15, "all 30 tokens are one sentence"),
        ("a\tO\n\nLima\tB-LOC\n\n" * 3, "6 sentences have only one word"),
        ("a\tO\nLima\tO\n", "no entities"),
    ],
)
def test_a_suspect_corpus_is_said_to_be_so_by_score_too(command, file_of, content, warning):
    assert warning in command("score", file_of(content), file_of(content, "predicted")).stderr


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files_are_read_and_written(file_of, tmp_path, suffix, module):
    packed, sentences = module.compress(b"a\tO\nLima\tB-LOC\n\n"), [Sentence(["a", "Lima"], ["O", "B-LOC"])]
    assert read_corpus(file_of(packed, f"a.conll{suffix}")) == sentences
    write_corpus(tmp_path / f"b{suffix}", sentences)
    assert module.decompress((tmp_path / f"b{suffix}").read_bytes()) == module.decompress(packed)
    with pytest.raises(InputError, match="Cannot read"):
        read_corpus(file_of(packed[:-12], f"cut.conll{suffix}"))
    with pytest.raises(InputError, match=f"Give it the suffix {suffix}"):
        read_corpus(file_of(packed))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1\x15\x04\xff", "a Parquet file"),
        ("data", b"PAR1\x15\x04\xff", "a Parquet file"),
        ("a.xlsx", b"PK\x03\x04\xff", "Excel workbook"),
        ("a.zip", b"PK\x03\x04\xff", "zip archive"),
        ("a.tar.gz", gzip.compress(b"a"), "tar archive"),
        ("a.xml", b'<?xml version="1.0"?>\n<doc/>', "XML"),
        ("a.tsv", b"#FORMAT=WebAnno TSV 3.3\n", "WebAnno"),
        ("a.csv", b'a,O\n"' + b"x" * 200_000 + b'",O\n', "a token of 200,000 characters"),
    ],
    ids=range(8),
)
def test_other_formats_are_named(file_of, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(file_of(content, name))


def test_our_own_labels_are_read_whatever_the_corpus_calls_outside(command, file_of):
    gold, ours = file_of("a\tOther\nb\tOther\nLima\tB-LOC\n", "gold"), file_of("O\nO\nB-LOC\n")
    assert json.loads(command("score", gold, ours, "--outside", "Other", "--json").stdout)["f1"] == 1
    assert "lines up" in command("check", ours, "--test", gold, "--outside", "Other").stdout
