import numpy as np
import pytest

from csw_ner import Gazetteer, Sentence
from csw_ner.networks.augmentation import AugmentationKeys, augment, downsample_negatives, swap_mentions
from csw_ner.networks.inputs import Inputs
from csw_ner.resources.collection import Resources


def test_only_mentions_with_a_donor_of_their_type_are_swapped():
    sentence = Sentence(["Ana", "en", "Lima", "hoy"], ["B-PER", "O", "B-LOC", "O"])
    donors = [Sentence(["Nueva", "York"], ["B-LOC", "I-LOC"])]
    rng = np.random.default_rng(0)
    expected = Sentence(["Ana", "en", "Nueva", "York", "hoy"], ["B-PER", "O", "B-LOC", "I-LOC", "O"])
    assert swap_mentions([sentence], donors, 1.0, rng) == [expected]
    assert swap_mentions([sentence], donors, 0.0, rng) == [sentence]


def test_thinning_keeps_every_entity():
    named, plain, rng = Sentence(["Ana"], ["B-PER"]), Sentence(["Hola"], ["O"]), np.random.default_rng(0)
    kept = downsample_negatives([named, plain] * 1000, 0.25, rng)
    assert (kept.count(named), kept.count(plain)) == (1000, pytest.approx(250, abs=40))


@pytest.mark.parametrize(("key", "word"), [("lower_case", "ana"), ("upper_case", "ANA")])
def test_a_share_of_an_epoch_changes_case_and_keeps_its_tags(key, word):
    train = Inputs([Sentence(["Ana"], ["B-PER"])] * 1000, Resources(Gazetteer()))
    epoch = augment(train, AugmentationKeys(**{key: 0.25}), np.random.default_rng(0)).sentences
    changed = epoch.count(Sentence([word], ["B-PER"]))
    assert changed == pytest.approx(250, abs=40)
    assert changed + epoch.count(train.sentences[0]) == 1000
