import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.networks.augmentation import disturb
from csw_ner.networks.encoders.architectures import encoder_of
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.encoders.subwords import cut_windows
from csw_ner.networks.fitting import fit, start_network
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.member import MemberTask
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.network import MoeNetwork
from csw_ner.networks.moe.transformer import gelu
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import Match


def batch_of(encoder, *sentences, **changed):
    found = Pretrained.find(str(encoder))
    featurizer = MoeFeaturizer(MoeConfig(), found.subwords, encoder_of(found.encoder.settings() | changed, encoder), [])
    inputs = Inputs([Sentence(tokens) for tokens in sentences], Resources(Gazetteer()))
    features = featurizer.encode(inputs)
    return features.batch(np.arange(len(features.lengths)))


def test_positions_start_where_the_architecture_says(encoder):
    assert batch_of(encoder, ["a"], ["a", "b"])["positions"].tolist() == [2, 3, 4, 2, 3, 4, 5]
    assert batch_of(encoder, ["a"], model_type="bert")["positions"].tolist() == [0, 1, 2]


def test_every_word_keeps_a_slot_and_none_is_cut_or_taken_for_a_marker(encoder):
    batch = batch_of(encoder, ["\u200b", "abcdefg", "<pad>", "</s>", "a"])
    assert batch["first_subwords"].tolist()[:3] == [1, 2, 9]
    assert batch["ids"][1:-1].min() >= 3


@given(st.integers(1, 3000), st.integers(6, 510))
def test_windows_hold_every_subword_with_context_on_both_sides(length, capacity):
    positions = np.arange(length)
    starts, owners = cut_windows(length, capacity, positions)
    before, after = positions - starts[owners], np.minimum(starts[owners] + capacity, length) - 1 - positions
    assert (before >= np.minimum(positions, capacity // 8)).all()
    assert (after >= np.minimum(positions[::-1], capacity // 8)).all()


def test_600_words_give_600_tags_each_read_from_its_own_subword(moe, encoder):
    words = ["vamos", "a", "Madrid"] * 200
    assert len(moe.tag([words])[0].tags) == 600
    batch, short = batch_of(encoder, words), batch_of(encoder, words[:3])
    assert batch["ids"][batch["first_subwords"]].tolist() == short["ids"][short["first_subwords"]].tolist() * 200


def test_another_architecture_is_refused_by_name(encoder, tmp_path):
    shutil.copytree(encoder, tmp_path / "other")
    config = json.loads((encoder / "config.json").read_text())
    (tmp_path / "other/config.json").write_text(json.dumps({**config, "model_type": "deberta-v2"}))
    with pytest.raises(InputError, match="model_type 'deberta-v2'"):
        Pretrained.find(str(tmp_path / "other"))


def test_noise_hides_and_adds_at_the_recipes_rates():
    sentence, rng = Sentence(["Ana", "en", "Lima"], ["B-PER", "O", "O"]), np.random.default_rng(0)
    config = MoeConfig(hide_matches=0.25, add_true_matches=0.5, add_false_matches=0)
    draws = [disturb([Match(2, 3, ("LOC",))], sentence, ["LOC", "PER"], config, rng) for _ in range(1000)]
    assert np.mean([Match(2, 3, ("LOC",)) in draw for draw in draws]) == pytest.approx(0.75, abs=0.05)
    assert np.mean([Match(0, 1, ("PER",)) in draw for draw in draws]) == pytest.approx(0.5, abs=0.05)
    only_false = MoeConfig(add_true_matches=0, add_false_matches=1)
    assert [match.start for match in disturb([], sentence, ["LOC"], only_false, rng)] == [0, 1, 2]


def test_hiding_a_mention_leaves_the_matches_inside_and_around_it():
    sentence = Sentence(["Real", "Madrid", "won"], ["B-GRP", "I-GRP", "O"])
    matches = [Match(0, 2, ("GRP",)), Match(1, 2, ("LOC",)), Match(2, 3, ("LOC",))]
    config = MoeConfig(hide_matches=0, hide_true_matches=1, add_true_matches=0, add_false_matches=0)
    assert disturb(matches, sentence, ["GRP", "LOC"], config, np.random.default_rng(0)) == matches[1:]


def test_adding_an_unseen_name_makes_it_found_with_no_retraining(moe):
    text = "vamos a zorvat quix con mi mamá"
    assert moe.tag([text])[0].entities == []
    (result,) = moe.with_gazetteer(Gazetteer([("Zorvat Quix", "LOC")]), keep_own=True).tag([text], explain=True)
    assert [(entity.text, entity.label) for entity in result.entities] == [("zorvat quix", "LOC")]
    assert [word.matches for word in result.words[1:4]] == [[], ["B-LOC"], ["I-LOC"]]
    assert all(0 <= word.gate <= 1 for word in result.words)


def test_a_new_list_replaces_the_old_unless_that_is_kept(moe):
    other = Gazetteer([("Zorvat", "LOC")])
    for keep_own, expected in [(False, []), (True, ["B-TIME"])]:
        assert moe.with_gazetteer(other, keep_own=keep_own).tag(["lunes"], explain=True)[0].words[0].matches == expected
    with pytest.raises(InputError, match="type PLANET"):
        moe.with_gazetteer(Gazetteer([("Marte", "PLANET")]))


def test_stage_one_leaves_the_encoder_alone_and_runs_it_once(encoder, train_set, monkeypatch):
    inputs = Inputs(train_set[:20], Resources(Gazetteer()))
    config = MoeConfig(
        encoder=str(encoder), fusion="none", stage_one_epochs=2, epochs=1, frozen_layers=1, swap_mentions=0.5
    )
    schedule = start_network(MemberTask(config, Labels.of(train_set), inputs, precision="bfloat16"))
    network = schedule.network
    before, changed, encodings = network.get_arrays(), [], []
    original = MoeNetwork.stages_of
    monkeypatch.setattr(MoeNetwork, "stages_of", lambda *arguments: encodings.append(1) or original(*arguments))

    def note(_epoch):
        changed.append({name.split("/")[0] for name, a in network.get_arrays().items() if (a != before[name]).any()})

    fit(network, schedule.phases(), MemberTask(network.config, network.labels, inputs, on_epoch=note))
    assert changed == [{"emission", "crf"}, {"emission", "crf"}, {"emission", "crf", "layer_1"}]
    assert len(encodings) == 1


def test_bfloat16_stays_close_to_float32(moe, moe_path, dev_set):
    tags = [
        [t for s in model.predict(dev_set) for t in s.tags]
        for model in (moe, csw_ner.load(moe_path, precision="bfloat16"))
    ]
    assert np.mean(np.equal(*tags)) > 0.97


def test_the_encoders_output_starts_centred(encoder, train_set):
    inputs = Inputs(train_set[:30], Resources(Gazetteer()))
    network = start_network(MemberTask(MoeConfig(encoder=str(encoder), fusion="none"), Labels(["PER"]), inputs)).network
    encoded = network.stages_of(network.featurizer.encode(inputs), ["encoded"])["encoded"]
    assert (abs(encoded.mean(axis=0)).max(), encoded.std(axis=0).mean()) == pytest.approx((0, 0.3), abs=1e-4)


def test_an_enormous_sentence_goes_through_in_parts_that_read_the_same_subwords(encoder):
    found = Pretrained.find(str(encoder))
    featurizer = MoeFeaturizer(MoeConfig(), found.subwords, found.encoder, [])
    words = ["vamos", "a" * 300, "Madrid"] * 500
    features = featurizer.encode(Inputs([Sentence(words)], Resources(Gazetteer())))
    assert features.sizes.max() <= 2048
    assert features.sizes.sum() < sum(map(len, words)) / 2
    batch = features.batch(np.arange(len(features.sizes)))
    assert batch["ids"][batch["first_subwords"]].tolist() == [ids[0] for ids in found.subwords.split(words)]


def test_the_written_gradient_of_gelu_is_torchs():
    import torch

    x = tf.constant(np.linspace(-6, 6, 49))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = gelu(x)
    theirs = torch.tensor(x.numpy(), requires_grad=True)
    (wanted := torch.nn.functional.gelu(theirs)).sum().backward()
    np.testing.assert_allclose(y, wanted.detach(), atol=1e-12)
    np.testing.assert_allclose(tape.gradient(y, x), theirs.grad, atol=1e-12)
