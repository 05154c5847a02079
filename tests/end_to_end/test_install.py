"""A built wheel works in a new environment, outside the checkout and without any extra."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.end_to_end
ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0, stdin=""):
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, input=stdin)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def wheel(run, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    (built,) = tmp_path.glob("*.whl")
    return built


def test_an_install_for_tagging_has_no_tensorflow_and_tags_and_exports(run, tmp_path):
    run(sys.executable, "-m", "venv", "env")
    run("git", "clone", ROOT, "clone")
    install = [tmp_path / "env/bin/pip", "install", "--no-compile", "-r", "requirements-tagging.txt"]
    subprocess.run(install, cwd=tmp_path / "clone", check=True, capture_output=True)
    shutil.rmtree(tmp_path / "clone")
    assert "tensorflow" not in run("env/bin/pip", "list").stdout
    saved = ROOT / "tests/fixtures/format-1"
    expected = json.loads((saved / "expected.json").read_bytes())
    texts = "\n".join(expected["texts"])
    run("env/bin/csw-ner", "export", saved / "moe", "--out", "moe")
    for name, model in [("gated", saved / "gated"), ("moe", saved / "moe"), ("moe", "moe")]:
        lines = run("env/bin/csw-ner", "tag", model, "--threads", "1", "--explain", stdin=texts).stdout.splitlines()
        found = [json.loads(line)["entities"] for line in lines]
        assert found == [[pytest.approx(entity, abs=1e-3) for entity in text] for text in expected[name]]
    assert '"label": "LOC"' in run("env/bin/csw-ner", "tag", "spanglish", stdin="Vamos a Madrid").stdout
    assert "<mark" in run("env/bin/csw-ner", "tag", "moe", "--format", "html", stdin=texts).stdout
    train = ["train", "small", "--train", saved / "corpus.conll", "--out", "model"]
    assert "needs TensorFlow" in run("env/bin/csw-ner", *train, status=2).stderr


def test_the_wheel_is_whole_and_runs_the_demo(run, wheel):
    committed = run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", "csw_ner").stdout.split()
    assert "csw_ner/py.typed" in committed
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == set(committed)

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--no-compile", wheel)
    done = run("env/bin/csw-ner", "demo", "--out", "demo")
    assert "Overall" in done.stdout
    assert done.stderr == ""
    assert "[torch]" in run("env/bin/csw-ner", "ports", "compare", "demo/model", "demo/dev.conll", status=2).stderr
