import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from csw_ner import Sentence, compare, score
from csw_ner.corpus.significance import f1_interval

TAGS = st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"])


def sentence(tags, words=None):
    tags = tags.split() if isinstance(tags, str) else tags
    return Sentence(words.split() if words else ["w"] * len(tags), tags)


@pytest.mark.parametrize("strict", [False, True])
@given(st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1), max_size=6))
def test_scores_equal_seqevals(strict, pairs):
    gold, predicted = ([[pair[side] for pair in row] for row in [*pairs, [("B-A", "O")]]] for side in (0, 1))
    mode = {"mode": "strict", "scheme": IOB2} if strict else {}
    theirs = classification_report(gold, predicted, output_dict=True, zero_division=0, **mode)
    ours = score(list(map(sentence, gold)), list(map(sentence, predicted)), strict=strict)
    assert ours.macro_f1 == pytest.approx(theirs["macro avg"]["f1-score"])
    for name, found in [("micro avg", ours), *ours.types.items()]:
        wanted = [theirs[name][key] for key in ("precision", "recall", "f1-score")]
        assert [found.precision, found.recall, found.f1] == pytest.approx(wanted)


def test_a_stray_inside_tag_counts_only_by_default():
    gold, predicted = [sentence("B-PER I-PER")], [sentence("I-PER I-PER")]
    assert (score(gold, predicted).f1, score(gold, predicted, strict=True).f1) == (1, 0)


def test_surface_forms_count_once():
    scores = score([sentence("B-A B-A B-A B-A", "x x x y")], [sentence("B-A B-A B-A O", "x x x y")])
    assert (scores.f1, scores.surface_f1) == pytest.approx((6 / 7, 2 / 3))


def noisy(rng, count, error):
    return [
        sentence(rng.choice(["B-A", "O", "B-B"], 1, p=[1 - error, error / 2, error / 2]).tolist()) for _ in range(count)
    ]


def test_equal_systems_rarely_differ_and_unequal_ones_do():
    rng = np.random.default_rng(0)
    gold = [sentence("B-A")] * 120
    results = [compare(gold, noisy(rng, 120, 0.4), noisy(rng, 120, 0.4)) for _ in range(100)]
    assert 1 <= sum(result.p_value < 0.05 for result in results) <= 10
    assert 88 <= sum(result.interval[0] <= 0 <= result.interval[1] for result in results) <= 99
    better = compare(gold, noisy(rng, 120, 0.1), noisy(rng, 120, 0.5))
    assert better.p_value < 0.001
    assert 0 < better.interval[0] < better.difference < better.interval[1]
    assert compare(gold, gold, gold).p_value == 1


def test_the_interval_of_one_system_is_the_binomial_one():
    gold, predicted = [sentence("B-A")] * 400, [sentence("B-A"), sentence("B-B")] * 200
    assert f1_interval(gold, predicted) == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.005)
