import datetime
import gzip
import json

import pyarrow as pa
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

import csw_ner
from csw_ner.cli import app
from csw_ner.limits import MAX_LINE_CHARACTERS


@pytest.fixture
def tag(file_of):
    names = file_of("name,type,id\nLima,LOC,Q2868\n", "names.csv")

    def run(*arguments):
        result = CliRunner().invoke(
            app, ["tag", "lookup", "--gazetteer", str(names), *map(str, arguments)], catch_exceptions=False
        )
        return result.stdout

    return run


def counts(output):
    return ["error" if "error" in row else len(row["entities"]) for row in map(json.loads, output.splitlines())]


def test_files_of_several_kinds_come_out_in_order_and_compressed(tag, file_of, tmp_path):
    files = [
        file_of("Lima\nno\n"),
        file_of(gzip.compress(b'{"text": "Lima Lima"}\n'), "b.jsonl.gz"),
        file_of("text\nno\n", "c.csv"),
    ]
    assert tag(*files, "--out", tmp_path / "out.jsonl.gz") == ""
    assert counts(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).decode()) == [1, 0, 2, 0]


def test_a_nested_field_may_be_null_at_any_depth(tag, file_of):
    rows = [{"a": {"b": "Lima"}}, {"a": None}, {"a": {"b": None}}, {"a.b": "Lima Lima", "a": {"b": "no"}}]
    assert counts(tag(file_of("\n".join(map(json.dumps, rows)), "in.jsonl"), "--column", "a.b")) == [1, 0, 0, 2]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *(("in.txt", b"Lima", bad) for bad in (b"caf\xe9", b"a\0b", b"x" * 6000, b"x " * MAX_LINE_CHARACTERS * 2)),
        *(("in.jsonl", b'{"text": "Lima"}', bad) for bad in (b'{"text": "Li', b"[]", b"{}", b'{"text": 3}', b"\xff")),
        *(("in.csv", b"1,Lima", bad) for bad in (b"1", b"1,a,b", b'1,"never closed', b'1,"a"b', b"1,caf\xe9")),
        ("in.tsv", b"1\tLima", b"1\ta\tb"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_row_stops_the_run_or_takes_one_line(tag, file_of, tmp_path, caplog, name, good, bad):
    heading = {"in.csv": [b"id,text"], "in.tsv": [b"id\ttext"]}.get(name, [])
    file = file_of(b"\n".join([*heading, good, bad, good, good]), name)
    output = tag(file, "--on-error", "keep")
    assert counts(output) == [1, "error", 1, 1]
    assert f"line {len(heading) + 2}" in output
    assert "1 rows could not be tagged" in caplog.text
    out = file_of("earlier", "out.jsonl")
    with pytest.raises(csw_ner.InputError):
        tag(file, "--out", out)
    assert out.read_text() == "earlier"


def test_parquet_keeps_its_columns_types_and_gives_valid_json(tag, tmp_path):
    table = pa.table(
        {
            "id": pa.array([1, 2], pa.int16()),
            "day": [datetime.date(2020, 1, 2), None],
            "share": [float("nan"), 0.5],
            "post": [{"body": "en Lima"}, None],
        }
    )
    parquet.write_table(table.drop_columns("share"), tmp_path / "in.parquet")
    tag(tmp_path / "in.parquet", "--column", "post.body", "--out", tmp_path / "out.parquet")
    tagged = parquet.read_table(tmp_path / "out.parquet")
    assert tagged.select(["id", "day", "post"]) == table.drop_columns("share")
    lima = {"start": 3, "end": 7, "text": "Lima", "label": "LOC", "score": 1.0, "id": "Q2868"}
    assert tagged["entities"].to_pylist() == [[lima], []]
    parquet.write_table(table, tmp_path / "in.parquet")
    first = json.loads(tag(tmp_path / "in.parquet", "--column", "post.body").splitlines()[0])
    assert (first["day"], first["share"]) == ("2020-01-02", None)


def test_parquet_has_a_column_for_a_field_that_comes_late_and_refuses_one_of_two_types(tag, file_of, tmp_path):
    rows = ['{"text": "no", "n": 1}'] * 5000 + ['{"text": "Lima \\ud83d", "n": 0.5, "late": {"a": true}}', "broken"]
    tag(file_of("\n".join(rows), "in.jsonl"), "--on-error", "keep", "--out", tmp_path / "out.parquet")
    first, *_, late, broken = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert (first["n"], first["late"], first["error"]) == (1, None, None)
    assert (late["n"], late["late"], late["text"]) == (0.5, {"a": True}, "Lima \ufffd")
    assert "line 5002" in broken["error"]
    with pytest.raises(csw_ner.InputError, match="Write JSON lines"):
        tag(file_of("\n".join([*rows[:5000], '{"text": "", "n": "a"}']), "in.jsonl"), "--out", tmp_path / "out.parquet")


def test_an_empty_input_gives_an_empty_table(tag, file_of, tmp_path):
    tag(file_of(""), "--out", tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == {"text": [], "entities": []}


@pytest.mark.end_to_end
def test_processes_give_what_one_does(command, file_of, train_set):
    file = file_of("".join(f"{' '.join(s.tokens)} {n}\n" for n, s in enumerate(train_set * 16)))
    one, two = (command("tag", "spanglish", file, "--jobs", jobs, "--format", "conll").stdout for jobs in (1, 2))
    assert one == two
    assert one.count("\n\n") == 16 * len(train_set)


@pytest.mark.end_to_end
def test_label_studios_tasks_come_back_as_a_corpus_once_accepted(command, file_of):
    texts = "hola\n😀 Vamos a Madrid\nAna y Luis vieron Roma en Apple con Paz\n"
    tasks = json.loads(command("tag", "spanglish", "--format", "label-studio", stdin=texts).stdout)
    assert [task["data"]["text"] for task in tasks] == texts.splitlines()
    accepted = [{"data": task["data"], "annotations": task["predictions"]} for task in tasks]
    corpus = csw_ner.read_corpus(file_of(json.dumps(accepted), "export.json"))
    assert corpus[1].tags == ("O", "O", "O", "B-LOC")
    chosen = json.loads(command("tag", "spanglish", "--format", "label-studio", "--choose", 1, stdin=texts).stdout)
    assert chosen == tasks[2:]


def test_a_bad_row_keeps_its_text_and_line(tag, file_of):
    rows = tag(file_of("id,text\n2,hola, Selena Gomez\n", "k.csv"), "--on-error", "keep")
    assert json.loads(rows).items() >= {"line": 2, "text": "2,hola, Selena Gomez"}.items()


def test_a_stray_quote_does_not_swallow_rows(tag, file_of):
    file = file_of('id,text\n1,"Vamos\n2,a Lima\n3,mide 12"\n4,"dos\nlíneas, en Lima"\n', "k.csv")
    with pytest.raises(csw_ner.InputError, match=r"line 2.*up to line 4"):
        tag(file)
    assert counts(tag(file, "--on-error", "keep")) == ["error", 1, 0, 1]


def test_chosen_texts_differ(command):
    texts = "Ana y Luis vieron Roma en Apple con Paz\n" * 9 + "Vamos a Madrid\nhola\n"
    tasks = json.loads(command("tag", "spanglish", "--format", "label-studio", "--choose", 3, stdin=texts).stdout)
    assert len({task["data"]["text"] for task in tasks}) == 3


@pytest.mark.parametrize("as_int96", [False, True])
def test_times_pass_through_a_folder_of_parts_unchanged(tag, tmp_path, as_int96):
    exact = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    far = pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
    nested = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 1], far if as_int96 else exact)], ["at"])
    for name, columns in {"exact": {"at": exact}, "far": {"at": far}, "nested": {"at": nested}}.items():
        (tmp_path / name / "lang=es").mkdir(parents=True)
        (tmp_path / name / "_SUCCESS").touch()
        table, part = pa.table({**columns, "text": ["Lima"]}), tmp_path / name / "lang=es/part-0.parquet"
        parquet.write_table(table, part, use_deprecated_int96_timestamps=as_int96, store_schema=False)
        tag(tmp_path / name, "--out", tmp_path / "out.parquet")
        tagged = parquet.read_table(tmp_path / "out.parquet")
        assert tagged["at"].cast(table["at"].type) == table["at"]
        assert tagged["lang"].to_pylist() == ["es"]
    assert json.loads(tag(tmp_path / "exact"))["at"] == "2023-11-14 22:13:20.123456789"
    assert json.loads(tag(tmp_path / "far"))["at"].startswith("9999-12-31")
