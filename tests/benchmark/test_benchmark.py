import csv
import json
from dataclasses import replace
from statistics import stdev

import numpy as np
import pytest

import csw_ner
from csw_ner import InputError
from csw_ner.benchmark import run_benchmark
from csw_ner.benchmark.results import interval_over_folds, interval_over_seeds
from csw_ner.benchmark.running import Run
from csw_ner.training.start import with_keys_where_known
from csw_ner.workers import Workers


def simulated_pair(rng, seed_noise, sentence_noise, gain=0.0, runs=3, sentences=300):
    """Two systems whose chances of finding each sentence's one entity have the same mean, but for `gain`."""
    difficulty = rng.normal(size=sentences)

    def system(shift):
        logits = (
            difficulty + shift + sentence_noise * rng.normal(size=sentences) + seed_noise * rng.normal(size=(runs, 1))
        )
        return np.stack([logits > 0.5 * rng.logistic(size=logits.shape), np.full(logits.shape, 2)], axis=2)

    return system(gain), system(0)


@pytest.mark.parametrize(("seed_noise", "sentence_noise"), [(0, 0), (0.3, 0), (0, 1.5), (0.15, 0.7)])
def test_the_interval_covers_zero_for_equal_systems_about_95_times_in_100(seed_noise, sentence_noise):
    rng = np.random.default_rng(0)
    intervals = [interval_over_seeds(*simulated_pair(rng, seed_noise, sentence_noise)) for _ in range(300)]
    assert 0.92 <= np.mean([low <= 0 <= high for low, high in intervals]) <= 0.995


def test_a_real_gain_is_found_and_folds_are_corrected_for_their_overlap():
    assert interval_over_seeds(*simulated_pair(np.random.default_rng(0), 0.05, 0.3, gain=0.8))[0] > 0
    # Differences of 1, 2 and 3 have variance 1, and t with 2 degrees of freedom is 4.303.
    reach = 4.303 * (1 / 3 + 1 / 2) ** 0.5
    assert interval_over_folds(np.array([[1, 2, 3]]), np.zeros((1, 3))) == pytest.approx(
        (2 - reach, 2 + reach), abs=1e-3
    )


@pytest.fixture
def trained(monkeypatch):
    """In place of training, a run gets the first `filters + seed` sentences right, and finds nothing in the rest."""
    runs = []

    def pretend(run, _shared):
        runs.append(run)
        right = run.recipe.members[0].filters + run.recipe.seed
        return {
            "status": "ok",
            "costs": {},
            "tags": [" ".join(s.tags if n < right else "O" * len(s)) for n, s in enumerate(run.scored)],
        }

    monkeypatch.setattr(Run, "train_and_tag", pretend)
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))
    return runs


def with_filters(count):
    return csw_ner.load_recipe("small", {"members.filters": count})


def test_the_table_has_each_seeds_f1_and_is_written_in_every_form(trained, train_set, dev_set, tmp_path):
    found = run_benchmark({"a_1": with_filters(5), "=b|c": with_filters(20)}, train_set, dev_set, out=tmp_path / "b")
    entities = [len(sentence.spans()) for sentence in dev_set]
    f1 = {n: [2 * sum(entities[: n + s]) / (sum(entities[: n + s]) + sum(entities)) for s in range(3)] for n in (5, 20)}
    first, second = found.systems.values()
    assert (first.f1, second.f1) == (pytest.approx(f1[5]), pytest.approx(f1[20]))
    assert (second.sd, second.difference) == pytest.approx((stdev(f1[20]), np.mean(f1[20]) - np.mean(f1[5])))
    assert 0 < second.interval[0] < second.difference < second.interval[1]
    assert json.loads((tmp_path / "b/results.json").read_text())["systems"]["a_1"]["mean"] == first.mean
    assert (
        rf"a\_1 & 100.0 & {100 * first.recall:.1f} & {100 * first.mean:.1f} $\pm$"
        in (tmp_path / "b/results.tex").read_text()
    )
    assert "=b\\|c" in (tmp_path / "b/results.md").read_text()
    assert {row["system"] for row in csv.DictReader((tmp_path / "b/results.csv").read_text().splitlines())} == {
        "a_1",
        "'=b|c",
    }
    assert (tmp_path / "b/plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_is_reused_only_if_all_its_inputs_match_and_it_is_whole(trained, train_set, dev_set, file_of, tmp_path):
    def newly_trained(recipe="small", train=train_set, seeds=1, **options):
        trained.clear()
        run_benchmark({"a": recipe}, train, dev_set, seeds=seeds, out=tmp_path / "b", **options)
        return [run.recipe.seed for run in trained]

    assert (newly_trained(), newly_trained(), newly_trained(seeds=2)) == ([0], [], [1])
    first, second = (log := tmp_path / "b/runs.jsonl").read_text().splitlines(True)
    log.write_text(first + second.replace("B-", "I-", 1))
    assert newly_trained(seeds=2) == [1]
    assert (
        newly_trained(with_filters(3)) == newly_trained(train=train_set[1:]) == newly_trained(test=dev_set[1:]) == [0]
    )
    listed = csw_ner.load_recipe("small", {"resources.gazetteers": [file_of("Lima\tLOC\n")]})
    assert (newly_trained(listed), newly_trained(listed)) == ([0], [])
    file_of("Quito\tLOC\n")
    assert newly_trained(listed) == newly_trained(force=True) == [0]


def test_folds_score_every_sentence_once_and_never_a_text_that_was_trained_on(trained, dev_set):
    assert len(run_benchmark(["small"], dev_set * 2, folds=4).systems["small"].f1) == 4
    assert sum(len(run.scored) for run in trained) == 2 * len(dev_set)
    assert all(set(run.data.train).isdisjoint(run.scored) and len(run.data.train) > len(run.scored) for run in trained)
    with pytest.raises(InputError, match="nothing to score"):
        run_benchmark(["small"], dev_set)


@pytest.mark.end_to_end
def test_the_command_gives_the_scores_that_train_gives(command, sample, tmp_path):
    data = ["--train", sample / "train.conll", "--dev", sample / "dev.conll", "--set", "members.epochs=6"]
    done = command("benchmark", "small", *data, "--test", sample / "test.conll", "--seeds", 2, "--jobs", 2, "--json")
    command("train", "small", *data, "--seed", 1, "--out", tmp_path / "model")
    assert (
        json.loads(done.stdout)["systems"]["small"]["f1"][1]
        == csw_ner.load(tmp_path / "model").evaluate(sample / "test.conll").f1
        > 0
    )


def test_more_data_goes_to_its_own_system_alone_and_is_never_scored(trained, train_set, dev_set):
    run_benchmark({"a": "small", "b": "small"}, dev_set, folds=2, more_data={"b": train_set})
    assert [set(train_set) <= set(run.data.train) for run in trained] == [False, False, True, True]
    assert [run.scored for run in trained[:2]] == [run.scored for run in trained[2:]]
    with pytest.raises(InputError, match="not a system"):
        run_benchmark(["small"], dev_set, folds=2, more_data={"b": train_set})


def test_a_few_scored_sentences_in_the_training_data_are_counted(trained, train_set, dev_set):
    found = run_benchmark({"a": "small", "b": "small"}, train_set, dev_set, more_data={"b": dev_set[:3]}).to_dict()
    assert [found["overlap"], *(system["overlap"] for system in found["systems"].values())] == [3, 0, 3]


def test_other_probabilities_or_other_code_run_again(trained, train_set, dev_set, tmp_path, monkeypatch):
    def run(value):
        taught = [replace(s, probabilities=np.full((len(s), 19), value)) for s in train_set]
        run_benchmark(["small"], taught, dev_set, seeds=1, out=tmp_path / "b")
        return len(trained)

    assert [run(0.1), run(0.1), run(0.2)] == [1, 1, 2]
    monkeypatch.setattr("csw_ner.benchmark.running.hash_package", lambda: "edited")
    assert run(0.2) == 3


def test_the_table_keeps_the_other_systems_that_were_run_on_the_same_data(trained, train_set, dev_set, tmp_path):
    def systems(asked, train=train_set, **options):
        return run_benchmark(asked, train, dev_set, out=tmp_path, **options).systems

    first = systems({"a": with_filters(5), "b": with_filters(9)})
    systems({"elsewhere": with_filters(7)}, train_set[1:])
    together = systems({"c": with_filters(20)}, seeds=2)
    assert list(together) == ["c", "a", "b"] and together["b"].f1 == first["b"].f1
    assert (tmp_path / "results.md").read_text().count("\n| a ") == 1


def test_a_key_goes_to_the_systems_that_have_it(trained, train_set, dev_set, encoder):
    keys = {"members.encoder": encoder, "members.filters": 3}
    recipes = with_keys_where_known({name: csw_ner.load_recipe(name) for name in ("small", "xlmr")}, keys)
    assert (recipes["small"].members[0].filters, recipes["xlmr"].members[0].encoder) == (3, str(encoder))
    with pytest.raises(InputError, match="Unknown recipe key"):
        run_benchmark(["small"], train_set, dev_set, overrides=keys)


def test_another_tools_predictions_join_the_table(trained, train_set, dev_set, crf, tmp_path):
    csw_ner.write_corpus(tmp_path / "theirs.txt", predicted := crf.predict(dev_set), "lince")
    given = {"theirs": tmp_path / "theirs.txt", "Two/seeds": [predicted, dev_set]}
    found = run_benchmark({"ours": with_filters(5)}, train_set, dev_set, predictions=given, out=tmp_path / "b")
    scores, theirs = crf.evaluate(dev_set), found.systems["theirs"]
    assert (theirs.precision, theirs.recall, theirs.f1) == (scores.precision, scores.recall, [scores.f1])
    assert found.systems["Two/seeds"].f1 == [scores.f1, 1]
    assert "Precision & Recall & F1" in (tmp_path / "b/results.tex").read_text()
    assert len(list((tmp_path / "b/predictions").iterdir())) == 6
    assert (tmp_path / "b/predictions/theirs-seed-0.txt").read_bytes() == (tmp_path / "theirs.txt").read_bytes()
    with pytest.raises(InputError, match="only 3 of"):
        run_benchmark([], train_set, dev_set, predictions={"short": predicted[:3]})


def test_the_predictions_of_folds_line_up_with_the_training_file(trained, train_set, tmp_path):
    run_benchmark({"right": with_filters(1000)}, train_set, folds=3, out=tmp_path / "b")
    csw_ner.write_corpus(tmp_path / "gold.txt", train_set, "lince")
    assert (tmp_path / "b/predictions/right-seed-0.txt").read_bytes() == (tmp_path / "gold.txt").read_bytes()
