"""What `diff` and `reproduce` say is true, or they name the cause."""

import json
import os
from pathlib import Path

import pytest

import csw_ner
from csw_ner import InputError
from csw_ner.files.hashing import hash_file
from csw_ner.model.sources import BUNDLED
from csw_ner.resources.catalogue import catalogue
from csw_ner.submissions import diff, reproduce, submit

GOLD = "Ana\tB-PER\nen\tO\nLima\tB-LOC\n\nhola\tO\nLuis\tB-PER\n\n"


def tagged(*spans):
    entities = [{"start": start, "end": end, "label": "LOC", "score": 1} for start, end in spans]
    return json.dumps({"text": "a Quito-Lima hoy", "entities": entities}) + "\n"


def test_entities_are_compared_by_their_place_in_the_text(file_of):
    whole, first, both = (
        file_of(tagged(*spans), f"{n}.jsonl") for n, spans in enumerate([[(2, 12)], [(2, 7)], [(2, 7), (8, 12)]])
    )
    assert not diff(whole, first).identical
    assert diff(first, both).agreement == diff(both, first).agreement == pytest.approx(2 / 3)


@pytest.mark.parametrize("other", [GOLD.replace("PER", "per"), "I-PER\nO\nI-LOC\n\nO\nS-PER\n"])
def test_the_spelling_of_tags_is_no_difference_and_a_pipe_is_read_once(file_of, other):
    reading, writing = os.pipe()
    os.write(writing, other.encode())
    os.close(writing)
    assert diff(file_of(GOLD), f"/dev/fd/{reading}").identical
    os.close(reading)


def test_a_side_is_right_only_if_it_has_the_gold_entities(file_of, cli, tmp_path):
    first, second = file_of("O\nO\nB-LOC\n\nO\nB-PER\n", "a.txt"), file_of("O\nO\nO\n\nO\nO\n", "b.txt")
    assert [change.verdict for change in diff(first, second, corpus=file_of(GOLD)).changes] == ["neither", "first"]
    printed, status = cli("diff", first, second, "--corpus", file_of(GOLD), "--html", tmp_path / "page.html")
    assert status == 1 and "Gold: [Ana PER] en [Lima LOC]" in printed
    assert 'data-side="Gold"' in (tmp_path / "page.html").read_text()


@pytest.fixture
def record(file_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    submit("spanglish", file_of(GOLD, "test.conll"), "out.txt")
    return Path("out.txt.json")


@pytest.mark.parametrize(
    ("part", "key", "value", "cause"),
    [
        ("model", "sha256", "0" * 64, "this release's spanglish has another"),
        ("output", "sha256", "0" * 64, "output.sha256 is not the hash"),
        ("options", "outside_bias", "1.5", "options.outside_bias"),
    ],
)
def test_each_fault_of_a_record_is_named(record, part, key, value, cause):
    fields = json.loads(record.read_text())
    fields[part][key] = value
    record.write_text(json.dumps(fields))
    with pytest.raises(InputError, match=cause):
        reproduce(record, "again.txt")


def test_a_record_that_was_cut_short_is_named(record):
    record.write_text(record.read_text()[:300])
    with pytest.raises(InputError, match="cut short"):
        reproduce(record, "again.txt")


def test_the_hash_decides_between_a_bundled_model_and_a_folder_of_its_name(record, crf):
    crf.save("spanglish")
    assert reproduce(record, "again.txt").identical


def test_a_record_of_the_last_releases_spanglish_still_holds(record):
    fields = json.loads(record.read_text())
    fields["model"]["sha256"] = "59ec11c69c65945aefb65cc0140fb45fc1172a168cc762623aae7ca1bc25c371"
    record.write_text(json.dumps(fields))
    assert reproduce(record, "again.txt").identical


def test_a_model_that_cannot_be_trained_again_is_found_by_its_hash(train_set, file_of, tmp_path):
    csw_ner.train("crf", train_set[:50], out=tmp_path / "away/model")
    (tmp_path / "here").mkdir()
    submit(tmp_path / "away/model", file_of(GOLD, "here/test.conll"), tmp_path / "here/out.txt")
    with pytest.raises(InputError, match=r"cannot be trained again, since it .* in Python"):
        reproduce(tmp_path / "here/out.txt.json", tmp_path / "again.txt")
    assert reproduce(tmp_path / "here/out.txt.json", tmp_path / "again.txt", data=tmp_path / "away").identical


def test_a_submission_and_its_record_are_old_or_new_together(record, monkeypatch):
    before, sync, synced = (Path("out.txt").read_bytes(), record.read_bytes()), os.fsync, []

    def full_after_one(descriptor):
        if synced:
            raise OSError(28, "No space left on device")
        synced.append(sync(descriptor))

    monkeypatch.setattr(os, "fsync", full_after_one)
    with pytest.raises(InputError, match="No space"):
        submit("spanglish", "test.conll", "out.txt", format="lince")
    assert (Path("out.txt").read_bytes(), record.read_bytes()) == before


def test_a_deleted_tweet_is_answered_with_o(cli, file_of, tmp_path):
    offsets = file_of("1\t7\t0\t2\n1\t7\t4\t7\n2\t7\t0\t3\n3\t7\t0\t3\n", "test.tsv")
    texts = "--text", file_of("1\t7\tcon Lima\n", "a.tsv"), "--text", file_of("3\t7\tLima\n", "b.tsv")
    arguments = (
        "submit",
        "lookup",
        offsets,
        *texts,
        "--pattern",
        r"X=\S{4,}",
        "--format",
        "lince",
        "--out",
        tmp_path / "s.txt",
    )
    with pytest.raises(InputError, match="--keep-deleted"):
        cli(*arguments)
    cli(*arguments, "--keep-deleted")
    assert (tmp_path / "s.txt").read_text() == "O\nB-X\n\nO\n\nB-X\n\n"
    assert reproduce(tmp_path / "s.txt.json", tmp_path / "again.txt").identical


def test_our_own_record_needs_only_what_fetch_gets_or_the_package_has():
    record = Path(__file__).parents[2] / "experiments/results/eng-spa/calcs2018.txt.json"
    keys = json.loads(record.read_bytes())["model"]["provenance"]["keys"]
    del keys["resources.vectors"]  # which fetch computes
    known = {sha256 for entry in catalogue().values() for sha256 in entry.get("files", {}).values()}
    known |= {hash_file(file) for file in (BUNDLED.parent / "resources").rglob("*.txt")}
    assert {file["sha256"] for stamp in keys.values() for file in stamp.get("files", {"": stamp}).values()} <= known
