import pickle
from dataclasses import replace

import numpy as np
import pytest

import csw_ner
from csw_ner.reports.description import describe
from csw_ner.tagging.tagger import Tagger, model_of


@pytest.fixture(scope="module")
def joined(gated, moe, dev_set):
    """Half of dev is passed on, whichever model is the better."""
    model = model_of(csw_ner.cascade(gated, moe, dev_set))
    point = model.record["cascade"][len(model.record["cascade"]) // 2]
    return Tagger(replace(model, fallback=model.fallback._replace(threshold=point["threshold"]))), point


def test_each_sentence_has_one_models_entities_whatever_its_batch(joined, gated, moe, dev_set):
    cascade, point = joined
    texts = [[], *(sentence.tokens for sentence in dev_set)]
    ours, small, large = ([r.to_dict() for r in t.tag(texts, explain=True)] for t in (cascade, gated, moe))
    is_passed = [found["words"] != own["words"] for found, own in zip(ours, small)]
    assert sum(len(text) for text, passed in zip(texts, is_passed) if passed) / sum(map(len, texts)) == point["share"]
    assert 0.3 < point["share"] < 0.7
    for found, *options, passed in zip(ours, small, large, is_passed):
        assert found["entities"] == [pytest.approx(entity, abs=1e-3) for entity in options[passed]["entities"]]
    assert [r.tags for r in cascade.stream(texts, batch_size=1)] == [r.tags for r in cascade.tag(texts)]
    assert cascade.evaluate(dev_set).f1 == pytest.approx(point["f1"])


def test_it_passes_on_the_least_that_keeps_the_large_models_f1(gated, dev_set):
    poor = gated.with_outside_bias(6)
    points = csw_ner.cascade(poor, gated, dev_set, max_loss=0.01).record["cascade"]
    assert [points[0]["f1"], points[-1]["f1"]] == pytest.approx([t.evaluate(dev_set).f1 for t in (poor, gated)])
    (chosen,) = np.flatnonzero([point["chosen"] for point in points])
    assert points[chosen - 1]["f1"] < points[-1]["f1"] - 0.01 <= points[chosen]["f1"]


def test_it_saves_exports_and_pickles_as_any_model(joined, dev_set, tmp_path):
    cascade, _ = joined
    cascade.save(tmp_path / "cascade")
    cascade.save(tmp_path / "cascade", force=True)
    csw_ner.export(tmp_path / "cascade", tmp_path / "onnx")
    exported = csw_ner.load(tmp_path / "onnx")
    assert {member.runtime for model in model_of(exported).models for member in model.members} == {"onnx"}
    assert pickle.loads(pickle.dumps(exported)).predict(dev_set) == cascade.predict(dev_set)
    assert "passed on" in describe(model_of(exported))
    csw_ner.export(cascade, tmp_path / "int8", int8=True)
    assert model_of(csw_ner.load(tmp_path / "int8")).fallback.model.members[0].is_quantized
    assert not any(s.spans() for s in exported.with_outside_bias(100).predict(dev_set))


def test_what_cannot_work_is_refused(joined, gated, train_set, dev_set):
    with pytest.raises(csw_ner.InputError, match="same types"):
        csw_ner.cascade("spanglish", gated, dev_set)
    with pytest.raises(csw_ner.InputError, match="was trained on the dev"):
        csw_ner.cascade(gated, gated, train_set)
    with pytest.raises(csw_ner.InputError, match="cannot be fine-tuned"):
        csw_ner.train(joined[0], train_set)
