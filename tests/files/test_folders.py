import errno
import hashlib
import json
import mmap
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import csw_ner
from csw_ner import InputError
from csw_ner.files.arrays import map_arrays, save_arrays
from csw_ner.files.atomic import atomic_file, write_text
from csw_ner.files.hashing import hash_file, hash_value
from csw_ner.files.lines import read_toml
from csw_ner.files.manifest import FolderFormat
from csw_ner.files.protection import note_output, protecting_inputs
from csw_ner.resources.cache import cached
from csw_ner.search import open_search

FORMAT = FolderFormat("thing", version=1)


def save(path, text, kind=FORMAT, force=False, fail=False):
    with kind.writing(path, {}, force=force) as folder:
        (folder / "file").write_text(text)
        if fail:
            raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_leaves_what_was_there(tmp_path):
    save(tmp_path / "folder", "old")
    write_text(tmp_path / "file", "old")
    with pytest.raises(InputError, match="No space left"):
        save(tmp_path / "folder", "new", force=True, fail=True)
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "file") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert (tmp_path / "folder/file").read_text() == (tmp_path / "file").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]


def test_force_replaces_only_a_folder_of_the_same_kind(tmp_path):
    save(tmp_path / "folder", "old")
    with pytest.raises(InputError, match="--force"):
        save(tmp_path / "folder", "new")
    with pytest.raises(InputError, match="is not a csw_ner thing"):
        save(tmp_path, "new", force=True)
    save(tmp_path / "folder", "new", force=True)
    assert (tmp_path / "folder/file").read_text() == "new"


def test_a_newer_format_is_refused_by_name(tmp_path):
    save(tmp_path / "folder", "text", FolderFormat("thing", version=2))
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        FORMAT.read(tmp_path / "folder")


@pytest.fixture
def every_file_is_large(monkeypatch):
    for module in ("hashing", "manifest"):
        monkeypatch.setattr(f"csw_ner.files.{module}.LARGE_FILE_BYTES", 0)
    monkeypatch.setattr("csw_ner.files.hashing._MAPPED_AT_ONCE", mmap.ALLOCATIONGRANULARITY)


@pytest.mark.parametrize("parts", [0.5, 1, 2.5])
def test_a_large_file_is_hashed_whole(every_file_is_large, tmp_path, parts):
    content = np.random.default_rng(0).bytes(int(parts * mmap.ALLOCATIONGRANULARITY))
    (tmp_path / "file").write_bytes(content)
    assert hash_file(tmp_path / "file") == hashlib.sha256(content).hexdigest()


def test_a_damaged_large_file_is_never_handed_out_and_is_reported_even_if_unused(every_file_is_large, tmp_path):
    save(tmp_path / "folder", "text")
    (tmp_path / "folder/file").write_text("other text")
    handed_out = []
    with pytest.raises(InputError, match="file differs"), FORMAT.opening(tmp_path / "folder") as saved:
        handed_out.append(saved.file("file"))
    assert not handed_out
    with pytest.raises(InputError, match="file differs"):
        FORMAT.read(tmp_path / "folder")


def test_a_file_that_is_checked_in_the_background_counts_as_an_input(every_file_is_large, tmp_path):
    save(tmp_path / "folder", "text")
    with protecting_inputs():
        FORMAT.read(tmp_path / "folder")
        with pytest.raises(InputError, match="would overwrite an input"):
            note_output(tmp_path / "folder/file")


def test_a_manifest_cannot_point_outside_its_folder(tmp_path):
    manifest = {"csw_ner": "thing", "format_version": 1, "files": {"../other": ""}}
    (tmp_path / "manifest.json").write_text(json.dumps({**manifest, "checksum": hash_value(manifest)}))
    with pytest.raises(InputError, match="points outside"):
        FORMAT.read(tmp_path)


def test_cached_work_is_done_once_and_again_if_damaged():
    written = []

    def get(key):
        return cached("test", key, lambda entry: (written.append(entry), save(entry, key)), FORMAT.read)

    assert get("a") == get("a") != get("b")
    assert len(written) == 2
    (written[0] / "file").write_text("damaged")
    get("a")
    assert written[2] == written[0]


def test_a_cached_file_that_is_damaged_in_the_middle_is_made_again(caplog):
    def get():
        return cached("text", 1, lambda entry: write_text(entry, "right"), lambda entry: (entry, entry.read_text()))

    get()[0].write_text("ri\0\0t")
    assert get()[1] == "right"
    assert "damaged" in caplog.text


def test_a_cache_that_cannot_be_written_to_is_named_and_stops_nothing(file_of, monkeypatch, caplog):
    monkeypatch.setenv("CSW_NER_CACHE", str(file_of("not a folder")))
    assert cached("text", 2, lambda entry: write_text(entry, "right"), Path.read_text) == "right"
    assert "CSW_NER_CACHE" in caplog.text


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("moves_before_the_end", [0, 1])
def test_a_replacement_that_is_cut_short_changes_nothing(tmp_path, monkeypatch, moves_before_the_end, is_killed):
    volume = tmp_path / "volume"
    (volume / "lost+found").mkdir(parents=True)
    save(volume, "old")
    moved, replace = [], Path.replace

    def dying(source, target):
        if len(moved) == moves_before_the_end:
            raise KeyboardInterrupt
        moved.append(replace(source, target))

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        if is_killed:
            patch.setattr("csw_ner.files.atomic._clear", lambda *_arguments: None)
        save(volume, "new", force=True)
    before = sorted(tmp_path.rglob("*"))
    with FORMAT.opening(volume) as saved:
        assert saved.file("file").read_text() == "old"
    assert sorted(tmp_path.rglob("*")) == before, "reading never writes"
    with pytest.raises(InputError, match="already holds"):
        save(volume, "third")
    assert (volume / "file").read_text() == "old"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "lost+found", "manifest.json", "volume"]


@pytest.mark.parametrize("locked", [".", "file"])
def test_a_read_only_folder_is_refused_and_leaves_no_draft(tmp_path, locked):
    save(tmp_path / "saved", "old")
    (tmp_path / "saved" / locked).chmod(0o555)
    with pytest.raises(InputError, match="read-only"):
        save(tmp_path / "saved", "new", force=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "manifest.json", "saved"]
    assert (tmp_path / "saved/file").read_text() == "old"


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", tmp_path / "released"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest["recipe"].update(colour=1), "unknown recipe key 'colour'"),
        (lambda manifest: manifest.pop("labels"), "lacks the key 'labels'"),
        (lambda manifest: manifest.update(files=[]), "damaged"),
        (lambda manifest: manifest["files"].pop("member-0/weights.safetensors"), "does not list member-0/weights"),
        (lambda manifest: manifest["files"].pop("crf.safetensors"), "does not list crf"),
        (lambda manifest: manifest["files"].pop("vectors/manifest.json"), "does not list vectors/"),
        (lambda manifest: manifest["recipe"]["members"][0].update(dense_units=10**9), "members of unlike widths"),
        (lambda manifest: manifest["recipe"]["members"][0].update(lstm_units=10**9), "has the shape"),
        (lambda manifest: manifest.update(labels=["O", *map(str, range(80_000))]), "40,000 entity types"),
    ],
    ids=range(9),
)
def test_a_manifest_that_makes_no_sense_is_refused(released, reseal, change, message):
    reseal(released / "gated", change)
    with pytest.raises(InputError, match=message):
        csw_ner.load(released / "gated")


def test_a_search_with_an_unknown_key_is_refused(released, reseal):
    reseal(released / "search", lambda manifest: manifest["setup"]["recipe"].update(colour=1))
    with pytest.raises(InputError, match="unknown recipe key 'colour'"):
        open_search(released / "search")


def test_a_link_may_lead_to_a_folder_but_not_out_of_one(released, tmp_path):
    (tmp_path / "link").symlink_to(released / "gated")
    (released / "gated/notes.json").write_text("{}")
    assert csw_ner.load(tmp_path / "link").labels[0] == "O"
    (released / "gated/vectors").rename(tmp_path / "vectors")
    (released / "gated/vectors").symlink_to(tmp_path / "vectors")
    with pytest.raises(InputError, match="leads out of its folder"):
        csw_ner.load(released / "gated")


@pytest.mark.parametrize("content", ["a = " + "[" * 5000, "a" + ".a" * 500 + " = 1"], ids=["lists", "tables"])
def test_deep_toml_is_refused(file_of, content):
    with pytest.raises(InputError, match="nested past the limit"):
        read_toml(file_of(content))


def test_saved_arrays_are_read_by_safetensors_whatever_their_type_and_layout(tmp_path):
    arrays = {kind: np.arange(6).reshape(2, 3).astype(kind).T for kind in ("?", "u1", "f2", "i4", "f8")}
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3), np.float32)}
    save_arrays(tmp_path / "first", arrays)
    save_arrays(tmp_path / "second", arrays | map_arrays(tmp_path / "first"))
    read = safetensors.numpy.load_file(tmp_path / "second")
    assert read.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(read[name], array, strict=True)
