import numpy as np

from csw_ner import Sentence
from csw_ner.corpus.augmentation import swap_mentions


def test_only_mentions_with_a_donor_of_their_type_are_swapped():
    sentence = Sentence(["Ana", "en", "Lima", "hoy"], ["B-PER", "O", "B-LOC", "O"])
    donors = [Sentence(["Nueva", "York"], ["B-LOC", "I-LOC"])]
    rng = np.random.default_rng(0)
    expected = Sentence(["Ana", "en", "Nueva", "York", "hoy"], ["B-PER", "O", "B-LOC", "I-LOC", "O"])
    assert swap_mentions([sentence], donors, 1.0, rng) == [expected]
    assert swap_mentions([sentence], donors, 0.0, rng) == [sentence]
