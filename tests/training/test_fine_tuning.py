import numpy as np
import pytest
from hyperopt import hp

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence
from csw_ner.files.hashing import hash_file
from csw_ner.search import run_search
from csw_ner.tagging.tagger import model_of
from csw_ner.workers import Workers

PLANETS = [Sentence(["vivo", "en", "火星"], ["O", "O", "B-AAA"])] * 10
BRIEF = {"members.min_steps": 0, "members.rehearsal": 0}
STANDING_STILL = {
    **BRIEF,
    "members.head_learning_rate": 1e-12,
    "members.epochs": 1,
    "members.learning_rate": 1e-12,
    "members.swap_mentions": 0,
}


def emissions(tagger, sentences):
    model = model_of(tagger)
    return dict(zip(tagger.labels, model.emissions(model.prepare(sentences)).T))


@pytest.mark.parametrize("kind", ["gated", "moe"])
def test_new_types_characters_and_lists_leave_what_was_learned_as_it_was(request, kind, train_set, dev_set, caplog):
    source = request.getfixturevalue(kind).member(0)
    still = STANDING_STILL | {"decoder.outside_bias": 0} | ({"members.stage_one_epochs": 0} if kind == "moe" else {})
    train = [*csw_ner.relabel(train_set[:80], {"LOC": "O"}), *PLANETS]
    tuned = csw_ner.train(source, train, overrides=still, gazetteer=Gazetteer([("zzz", "AAA")]))
    assert (tuned.labels[1], "B-LOC" in tuned.labels) == ("B-AAA", False)
    assert "has no LOC" in caplog.text
    before, after = (emissions(tagger, [*dev_set, PLANETS[0]]) for tagger in (source, tuned))
    for label in ("B-PER", "I-PER", "B-TIME"):
        np.testing.assert_allclose(after[label] - after["O"], before[label] - before["O"], atol=1e-3)
    chains = [model_of(tagger).decoder.chain.transitions for tagger in (source, tuned)]
    old, new = ([tagger.labels.index(label) for label in ("B-PER", "I-PER")] for tagger in (source, tuned))
    np.testing.assert_allclose(chains[1][np.ix_(new, new)], chains[0][np.ix_(old, old)], atol=1e-6)


def test_a_model_learns_a_new_type_in_new_characters_and_records_its_source(gated, gated_path, train_set, tmp_path):
    overrides = {**BRIEF, "members.epochs": 4, "members.learning_rate": 0.01, "members.batch_size": 64}
    csw_ner.train(gated_path, [*train_set[:60], *PLANETS * 3], overrides=overrides, out=tmp_path / "tuned")
    tuned = csw_ner.load(tmp_path / "tuned")
    assert tuned.predict(PLANETS[:1]) == PLANETS[:1]
    assert "火" in model_of(tuned).members[0].featurizer.alphabet
    assert tuned.evaluate(train_set[:60]).f1 > 0.6
    assert (tuned.recipe.source, tuned.record["inputs"]["source"]) == (
        gated_path.name,
        hash_file(gated_path / "manifest.json"),
    )
    assert "Fine-tuned from" in (tmp_path / "tuned/README.md").read_text()


def test_the_last_layer_has_a_rate_of_its_own(gated, train_set):
    source = gated.member(0)
    tuned = csw_ner.train(source, train_set, overrides=STANDING_STILL | {"members.head_learning_rate": 0.01})
    before, after = (model_of(tagger).members[0].arrays for tagger in (source, tuned))
    moved = {name for name in before if not np.allclose(before[name], after[name], atol=1e-6)}
    assert moved == {"categorization/kernel", "categorization/bias"}


def test_types_that_the_data_does_not_claim_to_label_are_kept(plan_of, gated):
    partly = csw_ner.relabel(PLANETS, labelled_types=["AAA", "PER"])
    assert set(plan_of(gated, partly).labels.types) == {"AAA", *model_of(gated).labels.types} - {"PER"}


@pytest.mark.parametrize("key", ["members.filters", "resources.vector_rows"])
def test_what_the_weights_depend_on_cannot_change(gated, key):
    with pytest.raises(InputError, match=f"cannot change {key}"):
        csw_ner.train(gated, PLANETS, overrides={key: 7})


def test_a_search_takes_a_model_and_its_best_recipe_names_it(gated, gated_path, dev_set, tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))
    space = {"members.learning_rate": hp.uniform("rate", 1e-9, 2e-9)}
    search = run_search(
        gated_path, dev_set[:20], dev_set[20:], space, trials=1, overrides={**BRIEF, "members.epochs": 1}, out=tmp_path
    )
    assert search.best.dev_f1 > 0.1
    assert csw_ner.load_recipe(tmp_path / "best.toml").source == str(gated_path)


def test_an_interrupted_run_can_be_given_more_epochs(train_set, tmp_path):
    def train(out, epochs, on_epoch=None):
        overrides = {"members.epochs": epochs, "members.keep": "average", "members.filters": 4}
        return csw_ner.train("small", train_set[:20], overrides=overrides, out=tmp_path / out, on_epoch=on_epoch)

    with pytest.raises(ZeroDivisionError):
        train("extended", 2, lambda epoch: 1 / (epoch.number - 2))
    epochs = []
    train("extended", 5, epochs.append)
    train("unbroken", 5)
    assert [epoch.number for epoch in epochs] == [3, 4, 5]
    assert (tmp_path / "extended/manifest.json").read_bytes() == (tmp_path / "unbroken/manifest.json").read_bytes()
