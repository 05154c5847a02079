"""An ensemble whose transformer reads only the sentences that the other members doubt."""

from dataclasses import replace

import numpy as np
import pytest

import csw_ner
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.reports.description import describe
from csw_ner.tagging.tagger import Tagger, model_of
from csw_ner.training.combining import combine
from csw_ner.training.line import member_task, training_set_of
from csw_ner.training.training_set import training_set


@pytest.fixture(scope="module")
def ensemble(crf, moe, plan_of, train_set, dev_set):
    members = [model_of(tagger).members[0] for tagger in (moe, crf)]

    def make(min_doubt, dev=dev_set, members=members):
        decoder = {"kind": "vote", "min_doubt": min_doubt}
        plan = plan_of(csw_ner.Recipe(members=[member.config for member in members], decoder=decoder), train_set, dev)
        return Tagger(combine(plan, training_set_of(plan), members, [[]] * len(members)))

    return make


@pytest.fixture
def read_by_transformer(monkeypatch):
    read, encode = [], MoeFeaturizer.encode

    def noting(self, inputs, *arguments):
        read.extend(sentence.tokens for sentence in inputs.sentences)
        return encode(self, inputs, *arguments)

    monkeypatch.setattr(MoeFeaturizer, "encode", noting)
    return read


def test_doubted_sentences_get_the_whole_vote_and_the_rest_never_reach_the_transformer(
    ensemble, crf, dev_set, read_by_transformer
):
    whole, cascade = model_of(ensemble(0)), model_of(ensemble(0.4))
    alone = model_of(ensemble(0, members=model_of(crf).members))
    inputs = whole.prepare(dev_set)
    is_doubted = alone.decoder.doubts(alone.emissions(inputs), inputs.lengths) > 0.4
    assert 0.2 < is_doubted.mean() < 0.8
    wanted = np.where(np.repeat(is_doubted, inputs.lengths)[:, None], whole.emissions(inputs), alone.emissions(inputs))

    read_by_transformer.clear()
    np.testing.assert_allclose(cascade.emissions(inputs), wanted, atol=1e-3)
    assert read_by_transformer == [s.tokens for s, doubted in zip(inputs.sentences, is_doubted) if doubted]

    before = list(read_by_transformer)
    Tagger(cascade).with_outside_bias(-3).predict(dev_set)
    assert read_by_transformer == before * 2


@pytest.mark.parametrize("min_doubt", [0.4, "dev"])
def test_it_tags_as_it_was_scored_whatever_the_batch_and_after_saving(ensemble, min_doubt, dev_set, tmp_path):
    tagger, texts = ensemble(min_doubt), [[], *(sentence.tokens for sentence in dev_set)]
    assert tagger.evaluate(dev_set).f1 == pytest.approx(tagger.record["dev_f1"])
    tagger.save(tmp_path / "model")
    loaded = csw_ner.load(tmp_path / "model")
    assert model_of(loaded).decoder.min_doubt == model_of(tagger).decoder.min_doubt
    assert [r.tags for r in loaded.stream(texts, batch_size=1, explain=True)] == [r.tags for r in tagger.tag(texts)]


def test_dev_chooses_a_threshold_that_keeps_the_f1_and_never_switches_the_transformer_off(ensemble, dev_set):
    tagger = ensemble("dev")
    points = tagger.record["cascade"]
    (chosen,) = (point for point in points if point["chosen"])
    assert points[-1]["f1"] == pytest.approx(ensemble(0).evaluate(dev_set).f1)
    assert chosen["f1"] == pytest.approx(tagger.record["dev_f1"])
    assert chosen["f1"] >= points[-1]["f1"] - 0.003
    assert chosen["threshold"] <= 0.3
    assert "passed on" in describe(model_of(tagger))
    assert 0 < model_of(ensemble("dev", dev=None)).decoder.min_doubt < 0.3


def test_members_of_one_speed_make_no_cascade(ensemble, crf, moe, dev_set):
    for tagger in (crf, moe):
        assert model_of(ensemble(0.4, members=model_of(tagger).members)).decoder.min_doubt == 0
    assert ensemble(0.4).member(1).predict(dev_set) == crf.predict(dev_set)


def test_a_member_can_go_without_the_scouts_findings(plan_of, train_set):
    unlabelled = csw_ner.Sentence(["Quito"], ["O"])
    members = [{"network": "gated", "word_dim": 4, "use_scout": use} for use in (True, False)]
    plan = plan_of(csw_ner.Recipe(members=members, scout={"gap": 0.5}), [*train_set[:20], unlabelled])
    named = [*train_set[:20], replace(unlabelled, tags=[plan.labels.names[1]])]
    data = training_set(plan, plan.labels.allowed(named).astype(float), None)
    scouted, plain = (member_task(plan, data, number).train.sentences[-1] for number in range(2))
    assert scouted.spans()
    assert plain == unlabelled


def test_a_crf_can_stand_beside_a_scout_with_gaps_only_if_it_goes_without_them(plan_of, train_set):
    def recipe(use_scout):
        return csw_ner.Recipe(members=[{"network": "crf", "use_scout": use_scout}], scout={"gap": 0.5})

    assert plan_of(recipe(False), train_set).labels.types
    with pytest.raises(csw_ner.InputError, match="scout's gaps"):
        plan_of(recipe(True), train_set)
