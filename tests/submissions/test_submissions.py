"""Records, `reproduce` and `diff`."""

import json
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

import csw_ner
from csw_ner import InputError
from csw_ner.corpus.writing import corpus_bytes
from csw_ner.submissions.differences import diff
from csw_ner.submissions.record import recorded_tags
from csw_ner.submissions.reproducing import reproduce
from csw_ner.submissions.submitting import submit

pytestmark = pytest.mark.end_to_end


@pytest.fixture
def study(tmp_path, monkeypatch, sample):
    """A folder with corpora that need options, and a list."""
    shutil.copytree(sample, tmp_path / "private-study")
    monkeypatch.chdir(tmp_path / "private-study")
    Path("train.conll").write_bytes(Path("train.conll").read_bytes() + b"\n")  # or the package's own copy is found
    Path("cities.txt").write_text("Zaragoza\nMichoacán\n", encoding="cp1252")
    monkeypatch.setattr("csw_ner.submissions.reproducing.configure", lambda **_options: None)
    return Path.cwd()


@pytest.fixture
def record(study, tiny_paper, tmp_path):
    recipe = tiny_paper.member_alone(0).with_values({"members.epochs": 2})
    train = csw_ner.read_corpus(study / "train.conll", rename={"GROUP": "ORG"})
    names = csw_ner.load_gazetteer(f"CITY={study / 'cities.txt'}", encoding="cp1252", rename={"CITY": "LOC"})
    csw_ner.train(recipe, train, gazetteer=names, seed=4, out=tmp_path / "model")
    submit(tmp_path / "model", study / "test.conll", tmp_path / "out/first.txt", overlay=names, outside_bias=-3)
    for name in ("vectors", "pos"):
        shutil.copytree(getattr(recipe.resources, name), study / f"more/{name}-copy")
    return tmp_path / "out/first.txt.json"


def test_a_record_makes_the_same_file_from_renamed_inputs_and_names_what_it_lacks(record, study, tmp_path):
    text = record.read_text()
    assert [word for word in ("private-study", tmp_path.name, "Zaragoza", "abuelos") if word in text] == []
    assert {"tensorflow", "onnxruntime", "python-crfsuite", "python"} < set(json.loads(text)["setup"]["versions"])

    Path("train.conll").rename("more/renamed.conll")
    found = reproduce(record, tmp_path / "again.txt", data=study)
    assert (found.identical, found.setup_changes) == (True, {})
    assert (tmp_path / "again.txt").read_bytes() == (tmp_path / "out/first.txt").read_bytes()
    assert len(found.difference.types) > 1 and not list(tmp_path.glob(".again*"))

    Path("more/renamed.conll").unlink()
    Path("cities.txt").write_text("Lima\n")
    with pytest.raises(InputError, match=r"(?s)cities.txt has changed.*train.conll is missing"):
        reproduce(record, tmp_path / "again.txt", data=study)
    with pytest.raises(InputError, match="would overwrite an input"):
        reproduce(record, tmp_path / "out/first.txt", data=study)


def test_a_model_with_a_list_made_in_python_is_found_and_not_trained_again(study, tiny_paper):
    recipe = tiny_paper.member_alone(0).with_values({"members.epochs": 1})
    csw_ner.train(recipe, "train.conll", gazetteer=csw_ner.Gazetteer([("Zaragoza", "LOC")]), out="model")
    submit("model", "test.conll", "first.txt")
    Path("train.conll").unlink()
    assert reproduce("first.txt.json", "again.txt", data=study).identical


def test_a_file_that_differs_is_measured_beside_the_set_up(command, study):
    command("submit", "spanglish", "test.conll", "--format", "lince", "--out", "s.txt")
    assert json.loads(command("reproduce", "s.txt.json", "--out", "t.txt", "--json").stdout)["identical"]
    record = json.loads(Path("s.txt.json").read_text())
    record["output"]["entities"] = record["output"]["entities"].partition(" ")[2]
    with_one_less = corpus_bytes(recorded_tags(record, csw_ner.read_corpus("test.conll")), "lince")
    record["output"]["sha256"] = sha256(with_one_less).hexdigest()
    record["setup"]["processor"] = "another"
    Path("s.txt.json").write_text(json.dumps(record))
    found = json.loads(command("reproduce", "s.txt.json", "--out", "t.txt", "--json", status=1).stdout)
    assert (found["identical"], found["changed"], list(found["setup_changes"])) == (False, 1, ["processor"])


@pytest.mark.parametrize(
    "change", [{"test": 3}, {"model": {"found_as": "/etc"}}, {"format_version": 2}, {"csw_ner": 0}]
)
def test_a_damaged_record_is_refused(study, change):
    submit("spanglish", "test.conll", "s.txt")
    Path("s.txt.json").write_text(json.dumps(json.loads(Path("s.txt.json").read_text()) | change))
    with pytest.raises(InputError, match=r"is damaged|has no file|Upgrade|not the record"):
        reproduce("s.txt.json", "t.txt")


def test_a_file_of_the_users_is_not_replaced_by_a_record(study):
    Path("s.json").write_text("{}")
    with pytest.raises(InputError, match="something else"):
        submit("spanglish", "test.conll", "s")


def test_diff_takes_either_layout_and_says_which_side_is_right(command, file_of, tmp_path):
    gold = file_of("Ana\tB-PER\n\nen\tO\n<b>Lima\tB-LOC\n\nya\tO\n", "gold")
    first, second = (
        file_of("B-PER\n\nO\nB-PER\n\nO\n", "a"),
        file_of("Ana\tB-PER\n\nen\tO\n<b>Lima\tB-LOC\n\nya\tO\n", "b"),
    )
    assert diff(gold, second).identical and "are the same" in command("diff", first, first).stdout
    found = json.loads(command("diff", first, second, "--corpus", gold, "--json", status=1).stdout)
    assert (found["identical"], found["changed"], found["better"]["second"], found["difference"]) == (False, 1, 1, -0.5)
    assert found["types"]["PER"] == {"both": 1, "first": 1, "second": 0}
    assert "A: en [<b>Lima PER]" in command("diff", first, second, "--html", tmp_path / "p.html", status=1).stdout
    assert "&lt;b&gt;Lima" in (tmp_path / "p.html").read_text()
    assert "only 1 of 3" in command("diff", first, file_of("O\n"), status=2).stderr


def test_make_submits_any_recipe_and_a_killed_reproduction_resumes_on_other_threads(command, study, tmp_path):
    stacked = "--set decoder.kind=crfsuite --threads 2"
    arguments = ["RECIPE=small", f"DATA={study}", f"OUT={tmp_path / 'out'}", f"OPTIONS={stacked}"]
    subprocess.run(["make", "-C", Path(__file__).parents[2], "submission", *arguments], check=True, capture_output=True)
    again = [
        "reproduce",
        tmp_path / "out/ner_spa_eng.txt.json",
        "--data",
        study,
        "--out",
        tmp_path / "again",
        "--threads",
        "1",
    ]
    with subprocess.Popen([sys.executable, "-m", "csw_ner", *again], stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if "epoch 3/" in line)
        killed.kill()
    done = command(*again)
    assert "Resuming" in done.stderr and "is identical" in done.stdout and "threads: 2 then, 1 now" in done.stdout
