"""A built wheel works in a new environment, outside the checkout and without any extra."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.end_to_end
ROOT = Path(__file__).parents[2]


def test_the_wheel_is_whole_and_runs_the_demo(tmp_path):
    def run(*arguments, status=0):
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    committed = run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", "csw_ner").stdout.split()
    assert "csw_ner/py.typed" in committed
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == set(committed)

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--no-compile", wheel)
    done = run("env/bin/csw-ner", "demo", "--out", "demo")
    assert "Overall" in done.stdout
    assert all(line.startswith("Member 0") for line in done.stderr.splitlines())
    assert "[torch]" in run("env/bin/csw-ner", "ports", "export", "demo/model", "--out", "w", status=2).stderr
