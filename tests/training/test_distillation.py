import numpy as np
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.crf.decoding import word_probabilities
from csw_ner.model.model import Model
from csw_ner.networks.augmentation import augment, name_swapped_copies
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.resources.collection import Resources
from csw_ner.training import line
from csw_ner.training.training_set import training_set


def taught_by(plan):
    return training_set(plan, None, line._teacher_probabilities(plan, None)).for_members


def test_copies_take_listed_names_in_the_case_of_the_mention():
    names = Gazetteer([("Nueva York", "LOC"), ("St. Louis", "LOC"), ("Eva", "PER")])
    for mention, expected in [("Lima", "Nueva York"), ("LIMA", "NUEVA YORK"), ("lima", "nueva york")]:
        sentences = [Sentence(["en", mention], ["O", "B-LOC"]), Sentence(["hola"], ["O"])]
        copies = name_swapped_copies(sentences, names, 20, np.random.default_rng(0))
        assert len(copies) == 20
        assert {" ".join(copy.mention(*copy.spans())) for copy in copies} == {mention, expected}


def test_targets_mix_gold_with_the_teacher_and_new_text_is_the_teachers_alone(
    plan_of, gated, gated_path, train_set, file_of, monkeypatch
):
    texts = ["Mañana vamos a Madrid con Shakira", "nada que ver"]
    path = file_of(f"{texts[0]}\n\n{' '.join(train_set[0].tokens)}\n{texts[1]}\n")
    teacher = {"teacher.model": gated_path, "teacher.text": [path], "teacher.copies": 0, "teacher.gold_weight": 0.25}
    plan = plan_of("small", train_set, None, {**teacher, "text.tokenizer": "whitespace"})
    train = Inputs(train_set, Resources(Gazetteer()))
    model = Model.load(gated_path)
    taught = taught_by(plan)
    assert taught.sentences == [*train_set, *gated.predict([Sentence(text.split()) for text in texts])]
    targets, own = taught.targets(plan.labels)["targets"], train.lengths.sum()
    np.testing.assert_allclose(targets.sum(axis=1), 1, atol=1e-5)
    teachers = word_probabilities(
        model.emissions(model.prepare(train_set)), train.lengths, model.decoder.chain.constrained()
    )
    gold = np.eye(len(plan.labels))[plan.labels.ids(train_set)]
    assert np.abs(teachers - gold).max() > 0.1
    np.testing.assert_allclose(targets[:own], 0.25 * gold + 0.75 * teachers, atol=1e-4)
    assert 0 < targets[own:].min(axis=1, where=targets[own:] > 0, initial=1).max() < 0.1

    monkeypatch.delattr(Model, "word_probabilities")
    again = taught_by(plan)
    np.testing.assert_array_equal(again.targets(plan.labels)["targets"], targets)


def test_new_training_data_does_not_send_the_unlabelled_text_to_the_teacher_again(
    plan_of, gated_path, train_set, file_of, monkeypatch
):
    keys = {"teacher.model": gated_path, "teacher.text": [file_of("otro texto sin etiquetas\n")], "teacher.copies": 0}
    asked, label = [], Model.word_probabilities
    monkeypatch.setattr(Model, "word_probabilities", lambda *given: asked.extend(given[1]) or label(*given))
    for gold in (train_set[1:], train_set[2:]):
        plan = plan_of("small", gold, None, keys)
        taught_by(plan)
    assert [sentence.tokens for sentence in asked].count(("otro", "texto", "sin", "etiquetas")) == 1


@pytest.mark.end_to_end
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


def test_probabilities_follow_their_words_through_lowering_and_swapping():
    rows = np.array([[0.9, 0.1, 0], [0.3, 0.6, 0.1], [0.8, 0, 0.2]], np.float32)
    short = Sentence(["En", "Lima", "Hoy"], ["O", "B-LOC", "O"], probabilities=rows)
    long = Sentence(["Nueva", "York"], ["B-LOC", "I-LOC"], probabilities=rows[1:])
    inputs = Inputs([short] * 20 + [long] * 20, Resources(Gazetteer()))
    drawn = augment(inputs, GatedConfig(swap_mentions=1, lower_case=1), np.random.default_rng(0))
    found = {s.tokens: Inputs([s], inputs.resources).targets(Labels(["LOC"]))["targets"] for s in drawn.sentences}
    np.testing.assert_allclose(found["en", "lima", "hoy"], rows)
    np.testing.assert_allclose(found["en", "nueva", "york", "hoy"], [rows[0], rows[1], [0.3, 0, 0.7], rows[2]])


def test_a_transformers_loss_weighs_each_label_by_its_probability(encoder, untrained):
    resources = Resources(Gazetteer())
    plain = [Sentence(["en", "Lima"], ["O", tag]) for tag in ("O", "B-LOC")]
    network = untrained(MoeConfig(encoder=str(encoder), fusion="none"), ["LOC"], Inputs(plain, resources)).network

    def loss(sentence):
        batch = network.featurizer.encode(Inputs([sentence], resources), network.labels).batch(np.array([0]))
        return float(network.loss(batch, network(batch)))

    soft = Sentence(["en", "Lima"], ["O", "B-LOC"], probabilities=np.array([[1, 0, 0], [0.25, 0.75, 0]]))
    assert loss(plain[0]) != pytest.approx(loss(plain[1]), abs=0.01)
    assert loss(soft) == pytest.approx(0.25 * loss(plain[0]) + 0.75 * loss(plain[1]), abs=1e-5)


def test_text_that_will_be_scored_is_kept_from_the_teacher(plan_of, gated, gated_path, train_set, file_of):
    overrides = {"teacher.model": gated_path, "teacher.text": [file_of("uno dos\ntres\n")]}
    plan = plan_of("small", train_set, None, overrides, withheld=[Sentence(["uno", "dos"], ["O", "O"])])
    assert plan.unlabelled == [Sentence(["tres"])]
