"""Calibration, thresholds, the bias on `O`, and streams."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import csw_ner
from csw_ner.model.decoder import Calibration
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.tagging.tagger import model_of


@pytest.fixture(scope="module")
def spanglish():
    return csw_ner.load("spanglish")


@pytest.fixture(scope="module")
def texts(train_set):
    return [sentence.tokens for sentence in train_set]


def scores_of(tagger, texts, **options):
    results = enumerate(tagger.tag(texts, **options))
    return {(number, e.start, e.end, e.label): e.score for number, result in results for e in result.entities}


def test_the_line_is_that_of_logistic_regression():
    rng = np.random.default_rng(0)
    claimed = rng.uniform(0.2, 0.999, 5000)
    is_right = rng.random(5000) < expit(0.6 * logit(claimed) - 0.4)
    theirs = LogisticRegression(C=1e9).fit(logit(claimed)[:, None], is_right)
    ours = Calibration.fit(claimed, is_right)(claimed)
    assert ours == pytest.approx(theirs.predict_proba(logit(claimed)[:, None])[:, 1], abs=0.005)
    assert Calibration.fit([], []) == Calibration()


def test_calibrating_keeps_the_tags_and_makes_the_mean_score_the_precision(spanglish, train_set, texts, tmp_path):
    # Labels that make its people wrong, as another corpus's conventions might.
    gold = csw_ner.relabel(train_set, {"PER": "O"})
    spanglish.calibrated(gold).save(tmp_path / "model")
    before, after = scores_of(spanglish, texts), scores_of(csw_ner.load(tmp_path / "model"), texts)
    precision = spanglish.evaluate(gold).precision
    assert list(before) == list(after)
    assert np.mean(list(after.values())) == pytest.approx(precision, abs=0.03)
    assert np.mean(list(before.values())) > precision + 0.1


def test_training_calibrates_only_with_dev_data(gated, moe):
    assert model_of(gated).decoder.calibration != Calibration() == model_of(moe).decoder.calibration


def test_a_threshold_drops_entities_and_their_tags(spanglish, texts):
    every = scores_of(spanglish, texts)
    sure = scores_of(spanglish, texts, min_score=0.6)
    assert {} != sure == {key: score for key, score in every.items() if score >= 0.6} != every
    assert sum(tag[0] == "B" for result in spanglish.tag(texts, min_score=0.6) for tag in result.tags) == len(sure)


def test_a_lower_bias_finds_more_and_changes_no_score(spanglish, texts, tmp_path):
    spanglish.with_outside_bias(-2).save(tmp_path / "model")
    usual, eager = scores_of(spanglish, texts), scores_of(csw_ner.load(tmp_path / "model"), texts)
    both = usual.keys() & eager.keys()
    assert len(eager) > len(usual) >= len(both) > 50
    assert [eager[key] for key in both] == pytest.approx([usual[key] for key in both], abs=1e-4)


def test_members_count_by_their_weights(gated):
    class Weighted:
        def __init__(self, member, weight):
            self.config = member.config.model_copy(update={"weight": weight})
            self.labels, self.chain = member.labels, member.chain

    decoder = NetworkDecoder.of([Weighted(member, weight) for member, weight in zip(model_of(gated).members, (3, 1))])
    assert decoder.emissions(
        [{"emissions": np.full((1, len(gated.labels)), value)} for value in (4.0, 8.0)], [1]
    ).tolist() == [[5] * len(gated.labels)]


def test_a_stream_reads_no_further_than_it_must(spanglish):
    numbers = itertools.count()
    stream = spanglish.stream((f"Vamos a Madrid {number}" for number in numbers), batch_size=10)
    assert [result.text for result in itertools.islice(stream, 12)] == [f"Vamos a Madrid {n}" for n in range(12)]
    assert next(numbers) == 20


@pytest.mark.parametrize("kind", [object, "str", "string", "category"])
def test_a_missing_value_has_no_entities_and_keeps_its_row(spanglish, kind):
    column = pd.Series(["Vamos a Madrid", None, np.nan, "Vamos a Madrid"], dtype=kind)
    assert [len(result.entities) for result in spanglish.tag(column)] == [1, 0, 0, 1]
