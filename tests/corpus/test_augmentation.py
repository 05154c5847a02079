import numpy as np
import pytest

from csw_ner import Sentence
from csw_ner.augmentation.epochs import downsample_negatives, lower_some
from csw_ner.augmentation.names import swap_mentions


def test_only_mentions_with_a_donor_of_their_type_are_swapped():
    sentence = Sentence(["Ana", "en", "Lima", "hoy"], ["B-PER", "O", "B-LOC", "O"])
    donors = [Sentence(["Nueva", "York"], ["B-LOC", "I-LOC"])]
    rng = np.random.default_rng(0)
    expected = Sentence(["Ana", "en", "Nueva", "York", "hoy"], ["B-PER", "O", "B-LOC", "I-LOC", "O"])
    assert swap_mentions([sentence], donors, 1.0, rng) == [expected]
    assert swap_mentions([sentence], donors, 0.0, rng) == [sentence]


def test_thinning_keeps_every_entity_and_lowering_every_tag():
    named, plain, rng = Sentence(["Ana"], ["B-PER"]), Sentence(["Hola"], ["O"]), np.random.default_rng(0)
    kept = downsample_negatives([named, plain] * 1000, 0.25, rng)
    assert (kept.count(named), kept.count(plain)) == (1000, pytest.approx(250, abs=40))
    assert lower_some([named] * 1000, 0.25, rng).count(Sentence(["ana"], ["B-PER"])) == pytest.approx(250, abs=40)
