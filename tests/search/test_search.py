import html
import json

import pytest
from hyperopt import Trials, fmin, hp, rand

import csw_ner
from csw_ner import InputError, load_recipe
from csw_ner.corpus.splits import split_folds
from csw_ner.model.recipe import built_in_recipes
from csw_ner.search import Objective, Search, Trial, load_space, open_search
from csw_ner.search.objective import Scoring, TrialRunner
from csw_ner.search.report import Report, pareto_front
from csw_ner.search.space import check_space, params_at
from csw_ner.training.plan import TrainingData


@pytest.mark.parametrize("name", built_in_recipes())
def test_each_built_in_recipe_has_a_space_that_fits_it(name):
    check_space(load_space(name), load_recipe(name))
    with pytest.raises(InputError, match="Unknown recipe key"):
        check_space(
            load_space(name), load_recipe("small" if name in ("xlmr", "gazetteer-moe", "multilingual") else "xlmr")
        )


def test_the_papers_space_covers_all_that_table_1_varies():
    first, *others = (member.model_dump() for member in load_recipe("calcs2018").members)
    varied = {f"members.{key}" for other in others for key in first if other[key] != first[key]}
    assert varied == set(load_space("calcs2018"))


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"members.dropot": hp.uniform("a", 0, 0.5)}, "Unknown recipe key 'members.dropot'"),
        ({"members.output_dropout": hp.uniform("a", 0, 1.01)}, "output_dropout.*less than 1"),
        ({"members.output_dropout": hp.normal("a", 0.5, 0)}, "from low to high"),
        ({"members.filters": hp.uniform("a", 8, 64)}, "filters.*integer"),
        ({"members.filters": hp.quniform("a", 1, 64, 8)}, "filters.*greater than 0"),
        ({"members.pooling": hp.pchoice("a", [(0.999, "max"), (0.001, "sum")])}, "pooling"),
        ({"x": hp.choice("a", [{}, {"members.epochs": hp.choice("b", [1, 0])}])}, "epochs"),
        ({"members.epochs": 3}, "nothing to vary"),
    ],
)
def test_a_wrong_key_or_range_is_refused(space, message):
    with pytest.raises(InputError, match=message):
        check_space(space, load_recipe("small"))


def test_a_toml_space_with_branches(file_of):
    space = load_space(
        file_of(
            'members.0.epochs = 2\n"members.filters" = { quniform = [8, 32, 8] }\n'
            'how.choice = [{ members.optimizer = "nadam" }, { members.learning_rate = { loguniform = [0.001, 0.1] } }]'
        )
    )
    check_space(space, load_recipe("small"))
    point = params_at(space, {"members.filters": 16, "how": 1, "how/1/members.learning_rate": 0.01})
    assert point == {"members.0.epochs": 2, "members.filters": 16, "members.learning_rate": 0.01}
    with pytest.raises(InputError, match="from low to high"):
        load_space(file_of("members.output_dropout = { uniform = [0.5, 0.1] }"))
    with pytest.raises(InputError, match="Did you mean 'uniform'"):
        load_space(file_of("members.output_dropout = { unifrom = [0, 1] }"))


def test_a_trial_is_pruned_at_its_bar_and_owes_nothing_to_the_one_before(train_set, dev_set):
    run = TrialRunner(load_recipe("small", {"members.epochs": 3}), TrainingData(train_set[:30], dev_set), {})
    first = run({}, {}, Scoring(lambda scores: scores.f1 + 1))
    pruned = run({"members.filters": 8, "seed": 3}, {2: (0.9, 0)}, Scoring())
    assert (pruned["status"], len(pruned["curve"]), first["dev_f1"] >= 1) == ("pruned", 2, True)
    assert run({}, {}, Scoring())["dev_losses"] == first["dev_losses"] != [None] * 3


@pytest.mark.end_to_end
def test_a_trial_is_the_mean_of_its_metric_over_seeds_and_folds(train_set, monkeypatch):
    keys = {"members.epochs": 10, "members.learning_rate": 0.02, "members.batch_size": 128}
    outcome = TrialRunner(load_recipe("small", keys), TrainingData(train_set), {})(
        {}, {}, Scoring("macro_f1", seeds=2, folds=2)
    )
    rest, fold = split_folds(train_set, 2)[1]
    last = csw_ner.train("small", rest, overrides=keys, seed=1).evaluate(fold)
    assert outcome["scores"][3] == last.macro_f1 != last.f1
    assert outcome["dev_f1"] == pytest.approx(sum(outcome["scores"]) / 4)
    with pytest.raises(InputError, match="dev data or folds"):
        Objective("small", train_set, None)


def test_the_best_trials_become_the_members_of_an_ensemble():
    trials = [
        Trial(0, {"members.filters": 8}, "ok", 0.4),
        Trial(1, {"members.filters": 16}, "pruned", 0.9),
        Trial(2, {"members.filters": 24, "members.dense_units": 7}, "ok", 0.3),
        Trial(3, {"members.filters": 32}, "ok", 0.5),
    ]
    search = Search(load_recipe("calcs2018"), 2, trials)
    recipe = search.ensemble(2)
    assert [(member.filters, member.pooling) for member in recipe.members] == [(32, "max"), (8, "max")]
    assert recipe.decoder == load_recipe("calcs2018").decoder
    assert search.ensemble(3).decoder.combine == "concatenate"


def test_the_report_keeps_text_as_text(tmp_path):
    attack = "<script>alert('$x^$')</script>"
    trials = [Trial(0, {"resources.vectors": attack}, "ok", 0.5), Trial(1, {}, "failed", reason=attack)]
    Report(tmp_path).write(Search(load_recipe("small"), None, trials))
    page = (tmp_path / "report.html").read_text()
    assert "<script>alert" not in page
    assert attack in html.unescape(page)


@pytest.mark.end_to_end
def test_the_command_searches_and_its_best_recipe_trains_to_the_same_score(command, sample, tmp_path, file_of):
    data = ["--train", sample / "train.conll", "--dev", sample / "dev.conll"]
    names = ["--gazetteer", file_of("Madrid\tLOC\n"), "--set", "members.epochs=6"]
    command("search", "small", *data, *names, "--out", tmp_path / "s", "--trials", 2, "--jobs", 2, "--ensemble", 2)
    logged = [json.loads(line) for line in (tmp_path / "s/trials.jsonl").read_text().splitlines()]
    assert sorted((trial["number"], trial["status"]) for trial in logged) == [(0, "ok"), (1, "ok")]
    assert len(load_recipe(tmp_path / "s/ensemble.toml").members) == 2
    command("train", tmp_path / "s/best.toml", *data, "--out", tmp_path / "model")
    assert csw_ner.load(tmp_path / "model").record["dev_f1"] == open_search(tmp_path / "s").best.dev_f1 > 0


@pytest.mark.end_to_end
def test_the_objective_serves_fmin(train_set):
    trials, objective = Trials(), Objective("small", train_set[:200], train_set[200:], overrides={"members.epochs": 20})
    fmin(objective, {"members.learning_rate": hp.uniform("rate", 0.02, 0.03)}, rand.suggest, 1, trials=trials)
    assert trials.losses()[0] == -trials.results[0]["dev_f1"] < 0


def test_the_front_has_the_trials_that_nothing_beats_in_all_three():
    merits = [(0.5, 100, 10), (0.4, 200, 10), (0.4, 150, 20), (0.3, 50, 5)]
    trials = [
        Trial(n, {}, "ok", f1, tokens_per_second=speed, weights=size) for n, (f1, speed, size) in enumerate(merits)
    ]
    assert [trial.number for trial in pareto_front(trials)] == [0, 1, 3]


def test_a_key_gets_no_credit_for_the_choice_of_its_branch():
    points = [{"kind": "a", "fixed": 1, "free": n} for n in range(3)] + [{"kind": "b"}] * 3
    trials = [Trial(n, point, "ok", 0.9 if point["kind"] == "a" else 0.1) for n, point in enumerate(points)]
    assert Search(load_recipe("small"), None, trials).importance() == pytest.approx({"kind": 1, "fixed": 0, "free": 0})
