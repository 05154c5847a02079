import numpy as np
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence, teaching
from csw_ner.model import Model
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.resources import Resources
from csw_ner.training.job import Job


def test_copies_take_listed_names_in_the_case_of_the_mention():
    names = Gazetteer([("Nueva York", "LOC"), ("St. Louis", "LOC"), ("Eva", "PER")])
    for mention, expected in [("Lima", "Nueva York"), ("LIMA", "NUEVA YORK"), ("lima", "nueva york")]:
        sentences = [Sentence(["en", mention], ["O", "B-LOC"]), Sentence(["hola"], ["O"])]
        copies = teaching.name_swapped_copies(sentences, names, 20, np.random.default_rng(0))
        assert len(copies) == 20
        assert {" ".join(copy.mention(*copy.spans())) for copy in copies} == {mention, expected}


def test_targets_mix_gold_with_the_teacher_and_new_text_is_the_teachers_alone(gated, gated_path, train_set, file_of):
    texts = ["Mañana vamos a Madrid con Shakira", "nada que ver"]
    path = file_of(f"{texts[0]}\n\n{' '.join(train_set[0].tokens)}\n{texts[1]}\n")
    teacher = {"teacher.model": gated_path, "teacher.text": [path], "teacher.copies": 0, "teacher.gold_weight": 0.25}
    job = Job.check("small", train_set, None, {**teacher, "text.tokenizer": "whitespace"}, None)
    train = Inputs(train_set, Resources(Gazetteer()))
    taught = teaching.taught_inputs(job, train, lambda: Model.load(gated_path))
    assert taught.sentences == [*train_set, *gated.predict([Sentence(text.split()) for text in texts])]
    targets, own = taught.targets(job.types), train.lengths.sum()
    np.testing.assert_allclose(targets.sum(axis=1), 1, atol=1e-5)
    assert targets[np.arange(own), train.label_ids(job.types)].min() >= 0.25
    assert 0 < targets[own:].min(axis=1, where=targets[own:] > 0, initial=1).max() < 0.1

    again = teaching.taught_inputs(job, train, lambda: pytest.fail("the teacher ran twice"))
    np.testing.assert_array_equal(again.targets(job.types), targets)


def test_a_student_learns_from_a_teacher_that_is_trained_first(train_set, tmp_path):
    quick = csw_ner.load_recipe("small", {"members.batch_size": 64, "members.learning_rate": 0.01})
    csw_ner.save_recipe(quick, tmp_path / "teacher.toml")
    overrides = {"teacher.model": tmp_path / "teacher.toml", "teacher.gold_weight": 0, "members.epochs": 4}
    student = csw_ner.train(quick, train_set, overrides=overrides, out=tmp_path / "student")
    assert student.evaluate(train_set).f1 > 0.35
    assert "teacher" in student.record["inputs"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["student", "teacher.toml"]


def test_an_unfit_teacher_is_refused_before_training(gated, gated_path):
    for overrides, message in [
        ({"teacher.model": gated_path}, "has the types EVENT, .* the training data has X"),
        ({"teacher.model": "bets"}, "neither a model's folder nor a recipe"),
        ({"teacher.model": "fast"}, "a teacher of its own"),
        ({"teacher.text": ["tweets.txt"]}, "needs a teacher"),
    ]:
        with pytest.raises(InputError, match=message):
            csw_ner.train("small", [Sentence(["a"], ["B-X"])], overrides=overrides)
