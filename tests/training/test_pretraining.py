"""Continued masked-language training."""

import json
import logging

import numpy as np
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError
from csw_ner.cli.shared import with_text
from csw_ner.corpus.labels import Labels
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.masked_language import MaskedLanguageModel
from csw_ner.resources.collection import Resources
from csw_ner.tagging.tagger import model_of


def language_model(encoder, sentences):
    text = Inputs(sentences, Resources(Gazetteer()))
    config = MaskedLanguageModel.config_for(MoeConfig(encoder=str(encoder)))
    return MaskedLanguageModel(MoeFeaturizer.fit(config, Labels([]), text), text, "float32")


@pytest.mark.parametrize("model_type", ["xlm-roberta", "bert", "distilbert"])
def test_the_loss_is_that_of_transformers_over_the_subwords_that_occur(make_encoder, train_set, model_type):
    import torch
    import transformers

    folder = make_encoder(model_type, can_mask=True)
    theirs = transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()
    with torch.no_grad():
        for weight in theirs.parameters():  # a new model's biases are all zero
            weight += 0.1 * torch.randn_like(weight)
    theirs.save_pretrained(folder)
    network = language_model(folder, train_set[:5])
    batch = network.masked(np.random.default_rng(0)).batch(np.array([0]))
    places = batch["first_subwords"]
    logits = theirs(torch.tensor(batch["ids"][None])).logits[0, places][:, network.vocabulary]
    right = [network.vocabulary.tolist().index(subword) for subword in network.text.windows[0].ids[places]]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(right)).item()
    assert float(network.loss(batch, network(batch))) == pytest.approx(expected, rel=1e-4)


def test_a_fifth_is_predicted_and_most_of_that_is_masked_but_no_marker(maskable, train_set):
    long = csw_ner.Sentence(["vamos"] * 60)
    network = language_model(maskable, [*train_set, long])
    everything = np.arange(len(network.text.lengths))
    plain, masked = (
        features.batch(everything) for features in (network.text, network.masked(np.random.default_rng(0)))
    )
    places, subwords = masked["first_subwords"], network.featurizer.subwords
    is_marker = np.isin(plain["ids"], [subwords.opening, subwords.closing])
    assert len(places) / (~is_marker).sum() == pytest.approx(0.2, abs=0.01) and not is_marker[places].any()
    assert np.mean(masked["ids"][places] == subwords.mask) == pytest.approx(0.8, abs=0.04)
    assert (np.delete(masked["ids"], places) == np.delete(plain["ids"], places)).all()
    assert (network.vocabulary[masked["targets"]] == plain["ids"][places]).all()


def test_tagging_starts_from_the_pretrained_layers_which_other_seeds_share(maskable, train_set, file_of, caplog):
    caplog.set_level(logging.INFO, "csw_ner")
    still = {"members.epochs": 1, "members.min_steps": 0, "members.learning_rate": 1e-12, "members.frozen_layers": 1}
    keys = {"members.encoder": maskable, "pretraining.text": [file_of("otro texto sin etiquetas\n")], **still}
    first, second = (csw_ner.train("xlmr", train_set[:30], overrides=keys, seed=seed) for seed in (1, 2))
    assert caplog.text.count("continues its pretraining on 31 sentences") == 1
    published = dict(Pretrained.find(str(maskable)).arrays())
    first, second = (model_of(tagger).members[0].arrays for tagger in (first, second))
    frozen, trained = "layer_0/inner/kernel", "layer_1/inner/kernel"
    assert (first[frozen] == published[frozen]).all()
    assert (
        np.abs(first[trained] - second[trained]).max() < 1e-8 < 1e-5 < np.abs(first[trained] - published[trained]).max()
    )


def test_dev_text_is_left_out(plan_of, maskable, train_set, dev_set, file_of):
    text = file_of(json.dumps({"text": " ".join(dev_set[0].tokens).upper()}) + '\n{"text": "otra cosa"}', "a.jsonl")
    plan = plan_of("xlmr", train_set, dev_set, {"members.encoder": maskable, "pretraining.text": [text]})
    assert [sentence.tokens for sentence in plan.pretraining_text] == [("otra", "cosa")]


def test_text_that_nothing_could_learn_from_is_refused(plan_of, maskable, encoder, make_encoder, train_set, file_of):
    for recipe, keys, message in (
        ("small", {}, "needs a teacher to label it, or a transformer"),
        ("xlmr", {"members.encoder": maskable, "members.pretraining_epochs": 0}, "pretraining_epochs above 0"),
        ("xlmr", {"members.encoder": maskable, "members.frozen_layers": 2}, "Every layer of the encoder is frozen"),
        ("xlmr", {"members.encoder": make_encoder("bert")}, "has no masked-language head"),
        ("xlmr", {"members.encoder": encoder}, "has no <mask>"),
    ):
        with pytest.raises(InputError, match=message):
            plan_of(recipe, train_set, None, {**keys, "pretraining.text": [file_of("uno\n")]})


def test_the_option_gives_its_text_to_a_teacher_or_else_to_the_transformers():
    taught, pretrained = (with_text(csw_ner.load_recipe(name), None, ["tweets.txt"]) for name in ("fast", "best"))
    assert (taught.teacher.text, taught.pretraining.text) == (["tweets.txt"], [])
    assert (pretrained.teacher.text, pretrained.pretrained_members) == ([], [0])
    assert csw_ner.load_recipe(pretrained.member_alone(1)).pretraining.text == []
