import subprocess
import sys

import numpy as np
import pycrfsuite
import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.crf.decoding import word_probabilities
from csw_ner.crf.features import CrfKeys, word_features
from csw_ner.tagging.tagger import model_of


def features_of(*sentences, **keys):
    words, ids = np.unique([word for sentence in sentences for word in sentence], return_inverse=True)
    found = word_features(words.tolist(), ids, np.array(list(map(len, sentences))), CrfKeys(**keys))
    return [set(own.tolist()) for own in np.split(found.hashes, np.cumsum(found.counts)[:-1])]


def test_a_word_is_known_by_its_own_sentence_alone():
    sentence = ["Vamos", "a", "Lima"]
    assert features_of(["hoy", "no"], sentence, ["ya"])[2:5] == features_of(sentence)
    assert features_of(["Vamos", "en", "Lima"])[2] != features_of(sentence)[2]


def test_words_share_a_feature_for_each_ngram_that_they_share():
    first, second = features_of(["xlimay"], ["Qlimaz"], window=0, shortest_ngram=3, longest_ngram=4)
    assert len(first & second) == len(["the bias", "lim", "ima", "lima"])


def test_its_probabilities_are_those_of_crfsuites_own_tagger(crf, train_set, dev_set, tmp_path):
    model = model_of(crf)
    (member,) = model.members

    def as_names(sentences):
        encoded = member.featurizer.encode(model.prepare(sentences))
        words = iter(np.split(encoded.rows.astype(str), np.cumsum(encoded.counts)))
        return [[next(words).tolist() for _ in sentence.tokens] for sentence in sentences]

    trainer = pycrfsuite.Trainer("lbfgs", verbose=False)
    keys = member.config
    trainer.set_params(
        {"c1": keys.c1, "c2": keys.c2, "max_iterations": keys.iterations, "feature.possible_transitions": 1}
    )
    for features, sentence in zip(as_names(train_set), train_set):
        trainer.append(features, sentence.tags)
    trainer.train(str(tmp_path / "model"))
    theirs = pycrfsuite.Tagger()
    theirs.open(str(tmp_path / "model"))
    inputs = model.prepare(dev_set)
    ours = iter(word_probabilities(model.emissions(inputs), inputs.lengths, member.chain()))
    for features in as_names(dev_set):
        theirs.set(features)
        for place in range(len(features)):
            assert next(ours)[0] == pytest.approx(theirs.marginal("O", place), abs=1e-3)


def test_it_trains_and_tags_with_no_tensorflow(sample, tmp_path):
    program = (
        f"import csw_ner, sys; csw_ner.train('crf', r'{sample}/train.conll', out=r'{tmp_path}/m');"
        f"csw_ner.load(r'{tmp_path}/m').tag(['hola']); assert not {{'tensorflow', 'keras', 'torch'}} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_it_reads_lists():
    names = [f"{a}{b}{c}" for a in "bdfgklmn" for b in "aeiou" for c in "rstx"]
    listed, train = (
        [*names[::2], "zzuq"],
        [Sentence(["con", name], ["O", "O" if n % 2 else "B-PER"]) for n, name in enumerate(names)],
    )
    tagger = csw_ner.train("crf", train, gazetteer=csw_ner.Gazetteer((name, "PER") for name in listed))
    assert [result.tags[1] for result in tagger.tag(["con zzuq", "con zzuw"])] == ["B-PER", "O"]


def test_it_reads_vectors(tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(120)]
    matrix = rng.normal(size=(120, 9)) + 4 * np.eye(9)[np.arange(120) % 2]
    csw_ner.Vectors(words, np.arange(120), matrix.astype(np.float32)).save(tmp_path / "vectors")
    sentences = [Sentence(["con", word], ["O", "O" if n % 2 else "B-PER"]) for n, word in enumerate(words)]
    tagger = csw_ner.train("crf", sentences[:80], overrides={"resources.vectors": tmp_path / "vectors"})
    assert tagger.evaluate(sentences[80:]).f1 > 0.8


def test_it_exports_and_teaches(crf, train_set, dev_set, tmp_path):
    csw_ner.export(crf, tmp_path / "exported")
    assert csw_ner.load(tmp_path / "exported").predict(dev_set) == crf.predict(dev_set)
    student = csw_ner.train("crf", train_set, overrides={"teacher.model": tmp_path / "exported", "teacher.copies": 1})
    assert student.evaluate(train_set).f1 > 0.9


def test_what_it_cannot_do_is_refused_by_name(crf, train_set, tmp_path):
    with pytest.raises(InputError, match="feature CRF, which cannot be fine-tuned"):
        csw_ner.train(crf, train_set)
    with pytest.raises(InputError, match="partly labelled"):
        csw_ner.train(
            "crf", [*train_set, *csw_ner.relabel(train_set[:20], {"PER": "PER", "*": "O"}, labelled_types=["PER"])]
        )
    with pytest.raises(InputError, match="'crf' has no Keras model"):
        crf.keras_model()
    with pytest.raises(InputError, match="no place for a crf"):
        csw_ner.export(crf, tmp_path / "out", format="transformers")


def test_a_vote_is_the_weighted_mean_of_the_members_probabilities(train_set, dev_set, tmp_path):
    members = [{"network": "crf", "weight": 3}, {"network": "crf", "window": 0}]
    csw_ner.train(csw_ner.Recipe(members=members, decoder={"kind": "vote"}), train_set, out=tmp_path / "model")
    tagger = csw_ner.load(tmp_path / "model")
    model = model_of(tagger)
    first, second = (model_of(tagger.member(n)).word_probabilities(dev_set, model.labels) for n in (0, 1))
    np.testing.assert_allclose(np.exp(model.emissions(model.prepare(dev_set))), 0.75 * first + 0.25 * second, atol=1e-4)
