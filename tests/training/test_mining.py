import numpy as np
import pytest

import csw_ner
from csw_ner import Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.networks.augmentation import downsample_negatives
from csw_ner.tagging.tagger import model_of
from csw_ner.training import line
from csw_ner.training.training_set import training_set, with_missing_annotations


def test_only_a_sure_entity_over_unlabelled_words_is_left_open():
    labels = Labels(["LOC", "PER"])
    sentence = Sentence(["Ana", "Paz", "en", "Lima", "o", "Quito"], ["O", "B-PER", "O", "O", "O", "O"])
    suspected = labels.ids([Sentence(sentence.tokens, ["B-PER", "I-PER", "O", "B-LOC", "O", "B-LOC"])])
    probabilities = np.eye(5)[suspected] * np.array([1, 1, 1, 0.9, 1, 0.6])[:, None]
    opened = with_missing_annotations(sentence, probabilities, labels, 0.8)
    allowed = [[labels.names[place] for place in np.flatnonzero(row)] for row in labels.allowed([opened])]
    assert allowed == [["O"], ["B-PER"], ["O"], ["O", "B-LOC"], ["O"], ["O"]]
    assert with_missing_annotations(sentence, probabilities, labels, 1.0) is sentence


def test_each_sentence_is_judged_by_a_scout_that_never_saw_it_and_hard_ones_are_in_every_epoch(
    plan_of, monkeypatch, train_set
):
    unlabelled = Sentence(["Vamos", "a", "Madrid", "con", "Selena", "Gomez"], ["O"] * 6)
    easy = Sentence(["que", "bueno", "lol"], ["O"] * 3)
    train = [*csw_ner.relabel(train_set[:30], {"PER": "PER", "LOC": "LOC", "*": "O"}), unlabelled, easy]
    bundled = csw_ner.load("spanglish")
    train.append(Sentence(["a", "b", "c"], ["B-ORG", "B-PROD", "B-TITLE"]))
    plan, seen = plan_of("small", train, None, {"scout.recipe": "small"}), []

    def run(fold):
        seen.extend(fold.data.train)
        return model_of(bundled)

    monkeypatch.setattr(line, "train_model", run)
    found = training_set(plan, line._scout_probabilities(plan), None).for_members
    assert {seen.count(sentence) for sentence in train} == {2}
    kept = downsample_negatives(found.sentences, 0, np.random.default_rng(0), found.hard)
    assert unlabelled in kept
    assert easy not in kept


@pytest.mark.end_to_end
def test_a_scout_changes_what_is_trained_on(train_set, tmp_path):
    plain = csw_ner.load_recipe("small", {"members.epochs": 1, "members.entity_free_share": 0})
    csw_ner.save_recipe(plain, tmp_path / "scout.toml")
    keys = {"scout.recipe": tmp_path / "scout.toml", "scout.folds": 2, "scout.suspect": 0}
    every = csw_ner.train(plain, train_set, overrides=keys)
    assert "scout" in every.record["inputs"]
    assert every.record["history"] != csw_ner.train(plain, train_set).record["history"]
