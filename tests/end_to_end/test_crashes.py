"""Each command that writes is killed and starved of disk. Its earlier output survives, and it then finishes."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.end_to_end
DATA = "--train {sample}/train.conll --dev {sample}/dev.conll --set members.epochs=3"


def contents(path):
    files = [path] if path.is_file() else path.rglob("*")
    return {file.relative_to(path): file.read_bytes() for file in files if file.is_file()}


def start(arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "csw_ner", *arguments], stderr=subprocess.PIPE, text=True, **options)


def kill_when(condition, arguments):
    with start(arguments) as process:
        while process.poll() is None and not condition():
            time.sleep(0.001)
        process.kill()


def kill_at_random(arguments, usual_seconds, rng):
    deadline = time.monotonic() + rng.uniform(0.4, 1) * usual_seconds
    kill_when(lambda: time.monotonic() > deadline, arguments)


def fail_on_a_full_disk(arguments):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    # Under the limit, Python would leave truncated .pyc files behind.
    with start(arguments, preexec_fn=limit_files, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}) as process:
        message = process.stderr.read()
    assert process.returncode == 2, message
    assert "too large" in message.splitlines()[-1]
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"train small {DATA} --seed 1", f"train small {DATA} --force"),
        ("submit {model} {sample}/dev.conll", "submit {model} {sample}/train.conll"),
        ("gazetteer build PER={sample}/NOTICE.txt", "gazetteer build PER={names} --force"),
        ("tag {model} {sample}/NOTICE.txt", "tag {model} {names} --jobs 2"),
    ],
    ids=["train", "submit", "gazetteer build", "tag"],
)
def test_the_previous_output_survives(command, sample, file_of, tmp_path, old, new):
    model = Path(__file__).parent.parent / "fixtures/format-1/gated"
    names = file_of("\n".join(f"name {number**3}" for number in range(50_000)))
    out = tmp_path / "work/out"
    old, new = (
        [*(word.format(sample=sample, model=model, names=names) for word in line.split()), "--out", out]
        for line in (old, new)
    )
    started = time.monotonic()
    command(*new)
    usual_seconds, wanted = time.monotonic() - started, contents(out)
    shutil.rmtree(out.parent)
    command(*old)
    previous = contents(out)
    assert previous != wanted

    fail_on_a_full_disk(new)
    assert contents(out) == previous
    kill_when(lambda: any(out.parent.glob(".out.draft-*/new")), new)
    assert contents(out) in (previous, wanted)
    rng = random.Random(0)
    for _ in range(2):
        kill_at_random(new, usual_seconds, rng)
        assert contents(out) in (previous, wanted)
    command(*new)
    assert contents(out) == wanted
    beside = [path for path in out.parent.rglob("*") if path.is_file() and not path.is_relative_to(out)]
    assert {path.name for path in beside if path.stat().st_size} <= {"out.json"}  # a submission's record


def test_a_search_keeps_its_trials(command, sample, tmp_path):
    def trials(name):
        lines = (tmp_path / name / "trials.jsonl").read_text().split("\n")[:-1]
        return [{**json.loads(line), "seconds": 0, "tokens_per_second": 0} for line in lines]

    def search(name, total):
        data = [word.format(sample=sample) for word in DATA.split()]
        return ["search", "small", *data, "--trials", str(total), "--out", tmp_path / name]

    started = time.monotonic()
    command(*search("unbroken", 2))
    usual_seconds = time.monotonic() - started
    command(*search("broken", 1))
    fail_on_a_full_disk(search("broken", 2))
    kill_at_random(search("broken", 2), usual_seconds / 2, random.Random(0))
    assert trials("broken")[0] == trials("unbroken")[0]
    command(*search("broken", 2))
    assert trials("broken") == trials("unbroken")
    assert (tmp_path / "broken/best.toml").read_text() == (tmp_path / "unbroken/best.toml").read_text()


@pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode != 0, reason="cannot mount here"
)
def test_a_real_mount_point_takes_a_model_twice(sample, tmp_path):
    for name in ("host", "volume"):
        (tmp_path / name).mkdir()
    train = f"{sys.executable} -m csw_ner train small --train {sample}/dev.conll --set members.epochs=1 --out volume"
    script = f"mount --bind host volume && {train} && {train} --seed 1 --force"
    subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, check=True)
    assert sorted(path.name for path in (tmp_path / "host").iterdir()) == [
        "README.md",
        "gazetteer",
        "manifest.json",
        "member-0",
    ]
    assert json.loads((tmp_path / "host/manifest.json").read_bytes())["recipe"]["seed"] == 1
