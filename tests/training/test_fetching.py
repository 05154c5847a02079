"""One command gets all that the paper's recipe needs. The server is local, and its files are small stand-ins."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

import csw_ner
from csw_ner.resources.cache import private_folder
from csw_ner.resources.catalogue import catalogue
from csw_ner.resources.collection import Resources


def spacy_wheel(path, words, matrix):
    from spacy.vocab import Vocab

    vocab = Vocab()
    for word, vector in zip(words, matrix):
        vocab.set_vector(word, vector)
    (path.parent / "inside/model/model-3.8.0").mkdir(parents=True)
    vocab.to_disk(path.parent / "inside/model/model-3.8.0/vocab")
    shutil.move(shutil.make_archive(path, "zip", path.parent / "inside"), path)


@pytest.fixture
def mirror(tmp_path, monkeypatch, ark_folder):
    rng, words = np.random.default_rng(0), [f"word{number}" for number in range(40)]
    english, rotation = rng.normal(size=(41, 6)), np.linalg.qr(rng.normal(size=(6, 6)))[0]
    tables = {"en_core_web_lg": ([*words, "cat"], english), "es_core_news_md": ([*words, "gato"], english @ rotation)}
    for name, entry in catalogue().items():
        for file in entry.get("files", ()):
            path = tmp_path / "served" / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if name in tables:
                spacy_wheel(path, *tables[name])
            else:
                path.write_bytes(
                    (ark_folder / file).read_bytes() if (ark_folder / file).exists() else b"twitter,name\nana,Ana\n"
                )
            monkeypatch.setitem(entry["files"], file, hashlib.sha256(path.read_bytes()).hexdigest())
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    monkeypatch.setenv("CSW_NER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_a_recipe_gets_and_builds_all_its_resources_once(mirror, tmp_path):
    assert csw_ner.fetch("calcs2018", mirror=mirror) == tmp_path / "cache"
    resources = Resources.gather(csw_ner.load_recipe("calcs2018").resources, csw_ner.Gazetteer())
    np.testing.assert_allclose(*resources.vectors.lookup(["gato", "cat"]), atol=1e-4)
    assert resources.gazetteer.types_of(["@katyperry"]) == ("PER",)
    assert not (tmp_path / "cache/fasttext-es").exists()
    shutil.rmtree(tmp_path / "served")
    csw_ner.fetch("calcs2018", mirror=mirror)


def test_local_copies_are_taken_in_place_of_downloads(mirror, tmp_path):
    real = next((tmp_path / "served").rglob("oct27.conll"))
    shutil.copy(real, private_folder(tmp_path / "served/deep"))
    real.write_text("not the file")
    for name in ("es_core_news_md", "en_core_web_lg"):
        shutil.rmtree(tmp_path / "served" / name / "inside")
        (tmp_path / "served" / name).rename(tmp_path / "served" / f"{name}-wheel")
    csw_ner.fetch("calcs2018", mirror=f"{mirror}/nothing-here", copies=tmp_path / "served")
    assert next((tmp_path / "cache").rglob("oct27.conll")).read_text().startswith("I\tO")
