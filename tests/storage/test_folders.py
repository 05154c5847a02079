import errno
import json

import pytest

from csw_ner import InputError
from csw_ner.storage.atomic import atomic_file, write_text
from csw_ner.storage.cache import cached
from csw_ner.storage.hashing import hash_value
from csw_ner.storage.manifest import FolderFormat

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
