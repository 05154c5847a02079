from types import SimpleNamespace

import numpy as np
import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.crf.decoding import Chain
from csw_ner.model.decoders import BlendDecoder, fit_shares
from csw_ner.networks.inputs import Inputs
from csw_ner.resources.collection import Resources
from csw_ner.training.combining import best_bias

BLEND = {"decoder.kind": "blend", "decoder.held_out": 0.2}


def test_a_blend_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    members = 2 * rng.normal(size=(3, 40_000, 3))
    scores = 0.9 * members[0] + 0.3 * members[1] + [1.5, 0, -np.inf]
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    shares, outside = fit_shares(members, [Chain.of(np.zeros((3, 3)))] * 3, np.eye(3, dtype=bool)[labels], [1] * 40_000)
    assert [*shares, outside] == pytest.approx([0.9, 0.3, 0, 1.5], abs=0.06)


@pytest.mark.parametrize("wise", [0, 1])
def test_a_blend_follows_the_member_that_is_right(train_set, wise):
    labels, inputs = Labels.of(train_set), Inputs(train_set, Resources(csw_ner.Gazetteer()))
    right = 4.0 * labels.allowed(train_set)
    stages = [{"emissions": np.random.default_rng(0).permutation(right) * 3} for _ in range(2)]
    stages[wise] = {"emissions": right}
    chain = Chain.of(np.zeros((len(labels), len(labels))))
    members = [SimpleNamespace(labels=labels, chain=lambda: chain, word_stages=lambda *_, s=s: s) for s in stages]
    decoder = BlendDecoder.fit(members, inputs, None)
    assert csw_ner.score(train_set, decoder.label(train_set, decoder.emissions(stages, None))).f1 == 1


def test_no_text_of_the_stackers_is_seen_by_the_members(plan_of, train_set):
    plan = plan_of("small", train_set * 2, None, BLEND)
    members, stacker = plan.for_members, plan.for_decoder
    assert len(members) + len(stacker) == 2 * len(train_set)
    assert len(stacker) == pytest.approx(0.4 * len(train_set), abs=3)
    assert set(members).isdisjoint(stacker)
    with pytest.raises(InputError, match="would see no entity"):
        plan_of("small", [Sentence(["a"], ["B-X"])], None, BLEND)


def test_a_lone_spike_does_not_choose_the_bias():
    assert best_bias(lambda bias: 0.55 if bias == -2 else 0.5 - abs(bias - 1) / 20) == 1
    assert best_bias(lambda _bias: 0.0) == 0


@pytest.mark.end_to_end
def test_both_networks_blend_and_are_saved_with_their_bias(encoder, train_set, dev_set, tmp_path):
    ideas = {"entity_free_share": 0.5, "lower_case": 0.2, "swap_mentions": 0.2, "keep": "average"}
    members = [
        {**dict(csw_ner.load_recipe("small").members[0]), **ideas, "shapes": True, "context_layers": 2, "epochs": 8},
        {"network": "moe", "encoder": str(encoder), "fusion": "none", "stage_one_epochs": 0, "epochs": 1, **ideas},
    ]
    overrides = {**BLEND, "decoder.outside_bias": "dev", "members.placeholders": True, "precision": "auto"}
    trained = csw_ner.train(
        csw_ner.Recipe(members=members), train_set, dev_set, overrides=overrides, out=tmp_path / "m"
    )
    loaded = csw_ner.load(tmp_path / "m")
    assert loaded.evaluate(dev_set).f1 == trained.record["dev_f1"] > 0
    texts = [sentence.tokens for sentence in dev_set]
    assert loaded.tag(texts) == trained.tag(texts)
    assert (loaded.recipe.decoder.outside_bias, loaded.recipe.text.casing) == ("dev", "auto")
    assert loaded.outside_bias == trained.outside_bias
