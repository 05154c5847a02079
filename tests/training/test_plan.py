"""Every model of a run is resolved in the same way: its trials, its folds, its teacher and its scout."""

import json
from dataclasses import replace

import pytest
from hyperopt import hp

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence, runtime
from csw_ner.model.recipe import built_in_recipes
from csw_ner.search import Search, Trial, run_search
from csw_ner.search.folder import open_search
from csw_ner.search.report import Report
from csw_ner.search.space import check_space, default_space, load_space
from csw_ner.tagging.tagger import Tagger, model_of
from csw_ner.training import assessment, line
from csw_ner.workers import Workers

BRIEF = {"members.epochs": 1, "members.rehearsal": 0}


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))
    monkeypatch.setattr(Report, "write", lambda *_arguments: None)


def test_each_trial_fine_tunes_its_own_source(gated, dev_set, tmp_path, monkeypatch, in_this_process):
    first, second, sources = tmp_path / "a", tmp_path / "b", []
    gated.member(0).save(first)
    gated.member(1).save(second)
    real = line.train_model
    monkeypatch.setattr(line, "train_model", lambda plan, *rest: sources.append(plan.source) or real(plan, *rest))
    space, brief = {"source": hp.choice("s", [str(first), str(second)])}, {"members.epochs": 1, "members.rehearsal": 0}
    run_search(first, dev_set[:20], dev_set[20:], space, trials=2, overrides=brief, out=tmp_path / "search")
    assert [source.origin for source in sources] == [str(first), str(second)]


def test_a_search_stops_if_a_file_changes_under_it(train_set, dev_set, file_of, tmp_path, in_this_process):
    names = file_of("Lima\tLOC\n")

    def edit(_trials):
        file_of("Quito\tLOC\n")
        return False, []

    options = {"overrides": BRIEF, "gazetteer": names, "early_stop_fn": edit, "out": tmp_path / "search"}
    with pytest.raises(InputError, match=r"file\.txt has changed since the search began"):
        run_search("small", train_set[:9], dev_set, load_space("small"), trials=2, **options)
    assert len(open_search(tmp_path / "search").trials) == 1


def test_a_resource_that_is_left_out_is_left_out_of_the_teacher_and_the_scout(plan_of, train_set, file_of):
    keys = {"teacher.model": "small", "scout.recipe": "small"}
    toml = '[resources]\ncalendar_words = false\n[[members]]\nnetwork = "gated"\nword_dim = 4\n'
    for start, more, is_used in (
        ("small", {"resources.calendar_words": "false"}, False),
        (file_of(toml, "emptied.toml"), {}, False),
        (file_of(toml.replace("calendar_words = false", ""), "silent.toml"), {}, True),
    ):
        plan = plan_of(start, train_set, None, keys | more)
        assert [own.recipe.resources.calendar_words for own in (plan.teacher, plan.scout)] == [is_used] * 2


def test_folds_spell_types_as_the_model_does(monkeypatch):
    train = [Sentence(["con", name], ["O", "B-per"]) for name in ("Ana", "Eva", "Luis", "Juan", "Sara")]
    spanglish, labels = model_of(csw_ner.load("spanglish")), []
    monkeypatch.setattr("csw_ner.training.line.train_model", lambda plan, *_: labels.append(plan.labels) or spanglish)
    assessment.assess(Tagger(replace(spanglish, recipe=csw_ner.load_recipe("spanglish"))), train, Gazetteer())
    assert [own.types for own in labels] == [("PER",)] * 2


def test_scored_text_is_withheld_from_a_teachers_pretraining(plan_of, maskable, train_set, dev_set, file_of, tmp_path):
    text = file_of(json.dumps({"text": " ".join(dev_set[0].tokens)}) + '\n{"text": "otra cosa"}', "a.jsonl")
    teacher = csw_ner.load_recipe("xlmr", {"members.encoder": maskable, "pretraining.text": [text]})
    csw_ner.save_recipe(teacher, tmp_path / "teacher.toml")
    plan = plan_of("small", train_set, None, {"teacher.model": tmp_path / "teacher.toml"}, withheld=dev_set)
    assert [sentence.tokens for sentence in plan.teacher.pretraining_text] == [("otra", "cosa")]


@pytest.mark.parametrize("name", built_in_recipes())
def test_every_member_of_every_recipe_takes_its_default_space(name):
    recipe = csw_ner.load_recipe(name)
    for number in range(len(recipe.members)):
        assert check_space(default_space(name, recipe, number), recipe.member_alone(number))


def test_an_ensemble_takes_weighted_members_and_as_many_trials_as_there_are():
    trials = [Trial(number, {"members.dropout": number / 10}, "ok", 0.5) for number in range(3)]
    assert [member.weight for member in Search(csw_ner.load_recipe("best"), 0, trials).ensemble(9).members] == [1] * 3


def test_configure_keeps_what_it_is_not_given(monkeypatch):
    monkeypatch.setattr(runtime, "_choices", runtime._Choices())
    monkeypatch.setattr(runtime, "_apply_choices", lambda _tf: None)
    monkeypatch.setattr("threadpoolctl.threadpool_limits", lambda _threads: None)
    csw_ner.configure(device="cpu", small_networks=True)
    csw_ner.configure(threads=2)
    assert [runtime.describe_setup()[name] for name in ("device", "threads", "small_networks")] == ["cpu", 2, True]


def test_a_model_that_was_trained_with_patience_is_fine_tuned_without_dev(plan_of, train_set):
    model = model_of(csw_ner.load("spanglish"))
    patient = Tagger(replace(model, recipe=model.recipe.with_values({"members.patience": 2})))
    assert plan_of(patient, train_set).recipe.members[0].patience == 0


def test_a_model_knows_its_training_data_even_in_part(gated, train_set, dev_set, sample):
    model, bare = model_of(gated), [Sentence(s.tokens, s.tags) for s in train_set]
    assert model.was_trained_on(bare[1:]) and model.was_trained_on(bare[:30]) and model.was_trained_on(train_set[:2])
    assert not model.was_trained_on(dev_set) and not model.was_trained_on([*dev_set, *bare[:3]])
    guesses = [Sentence([f"secret{number}"]) for number in range(400)]
    assert not any(model.was_trained_on(guesses[start : start + 20]) for start in range(0, 400, 20))


def test_other_code_is_named_and_its_checkpoints_go(train_set, tmp_path, monkeypatch, caplog):
    def interrupted():
        with pytest.raises(ZeroDivisionError):
            csw_ner.train("small", train_set[:9], overrides=BRIEF, out=tmp_path / "m", on_epoch=lambda _: 1 / 0)
        return [entry.name[:6] for entry in (tmp_path / ".m.checkpoints").iterdir() if entry.is_dir()]

    interrupted()
    monkeypatch.setattr("csw_ner.training.resuming.hash_package", lambda: "edited")
    assert interrupted() == ["edited"]
    assert "another version of csw_ner's code" in caplog.text


@pytest.mark.end_to_end
def test_a_run_whose_rates_depend_on_its_length_starts_anew_with_more_epochs(encoder, train_set, tmp_path, caplog):
    def train(epochs, on_epoch):
        keys = {"members.encoder": encoder, "members.min_steps": 0, "members.epochs": epochs}
        csw_ner.train("xlmr", train_set[:9], overrides=keys, out=tmp_path / "m", on_epoch=on_epoch)

    with pytest.raises(ZeroDivisionError):
        train(2, lambda _: 1 / 0)
    epochs = []
    train(3, epochs.append)
    assert [epoch.number for epoch in epochs] == [1, 2, 3] and "a run of 2 epochs" in caplog.text
