"""No scored sentence is learned from, and downsampling moves no prior."""

import json
import math
from dataclasses import replace

import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.benchmark import run_benchmark
from csw_ner.search import load_space, run_search


def test_dev_tweets_are_left_out_of_raw_text_however_they_are_typed(plan_of, train_set, file_of):
    dev = [Sentence(["I", "do", "n't", "like", "Lima", "&", "you", "!"], ["O"] * 4 + ["B-LOC"] + ["O"] * 3)]
    rows = ["i don’t like LIMA &amp; you! https://t.co/x", "I don't like\n\nLima & you!", "otra cosa"]
    text = file_of("\n".join(json.dumps({"text": row}) for row in rows), "raw.jsonl")
    keys = {"teacher.model": "small", "teacher.text": [text], "decoder.kind": "blend", "decoder.held_out": 0.2}
    plan = plan_of(csw_ner.load_recipe("small", keys), train_set, dev, None)
    assert [sentence.tokens for sentence in plan.unlabelled] == [("otra", "cosa")]
    assert plan.for_decoder and set(plan.teacher.data.train).isdisjoint(plan.for_decoder)


def test_scoring_on_the_training_data_is_refused(train_set, dev_set, tmp_path):
    lowered = [replace(s, tokens=[token.lower() for token in s.tokens]) for s in dev_set]
    for attempt in (
        lambda: run_benchmark(["small"], [*train_set, *lowered], test=dev_set),
        lambda: run_benchmark(["small"], train_set, train_set[:9], test=dev_set),
        lambda: run_benchmark(["small"], dev_set, folds=2, more_data={"small": dev_set}),
        lambda: run_search("small", train_set, train_set[:9], load_space("small"), trials=1, out=tmp_path / "s"),
    ):
        with pytest.raises(InputError, match="also in the training data"):
            attempt()


def test_a_source_that_has_seen_the_folds_is_refused(gated, train_set):
    with pytest.raises(InputError, match="source was trained on the sentences"):
        run_benchmark({"tuned": gated}, train_set, folds=2)


def test_downsampling_is_corrected_without_dev_and_may_drop_a_partly_labelled_sentence():
    named = [Sentence(["a", "Lima"], ["O", "B-LOC"])] * 4
    free = [Sentence(["no"] * 4, ["O"] * 4)] * 3 + [Sentence(["ya"] * 4, ["O"] * 4, labelled_types={"LOC"})]
    keys = {"members.entity_free_share": 0.25, "members.epochs": 8, "decoder.outside_bias": "dev"}
    tagger = csw_ner.train("small", [*named, *free], overrides=keys)
    assert tagger._model.decoder.outside_bias == pytest.approx(math.log((4 + 16) / (4 + 16 / 4)), abs=1e-3)


def test_a_card_says_when_dev_was_trained_on(train_set, tmp_path):
    csw_ner.train("crf", train_set[:40], train_set[:40], out=tmp_path / "model")
    assert "40 of those 40 sentences are also in its training data" in (tmp_path / "model/README.md").read_text()


def test_a_cascade_is_not_tuned_on_one_of_a_models_training_files(crf, sample):
    both = csw_ner.train("crf", [sample / "train.conll", sample / "dev.conll"])
    with pytest.raises(InputError, match="large model was trained on the dev corpus"):
        csw_ner.cascade(crf, both, sample / "dev.conll")
