"""Fine-tuning the bundled model at the defaults learns a new type, and keeps the old ones."""

from dataclasses import replace
from itertools import product

import pytest

import csw_ner
from csw_ner import Gazetteer, Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.reading import SAMPLE
from csw_ner.networks.fitting import start_network
from csw_ner.networks.member import MemberTask
from csw_ner.tagging.tagger import Tagger, model_of
from csw_ner.training.assessment import assess
from csw_ner.training.rehearsal import needs_rehearsal

pytestmark = pytest.mark.end_to_end

TEMPLATES = ["nos vemos el {} ok", "I will call you on {}", "la cita es el {} sin falta", "it arrived {} finally"]
DAYS = ["3 de mayo", "12 de julio", "March 4", "June 21", "1 de enero", "April 9", "30 de abril", "May 17"]


def dated(templates, days):
    sentences = []
    for template, day in product(templates, days):
        before, mention, after = (part.split() for part in template.replace("{}", f"|{day}|").split("|"))
        tags = ["O"] * len(before) + ["B-DATE"] + ["I-DATE"] * (len(mention) - 1) + ["O"] * len(after)
        sentences.append(Sentence(before + mention + after, tags, labelled_types={"DATE"}))
    return sentences


@pytest.fixture(scope="module")
def tuned():
    return csw_ner.train("spanglish", dated(TEMPLATES, DAYS))


def test_a_new_type_is_learned_from_a_few_examples(tuned):
    assert tuned.evaluate(dated(TEMPLATES, DAYS)).f1 > 0.9
    assert tuned.evaluate(dated(["te pago el {} seguro", "she left on {}"], ["8 de junio", "October 2"])).f1 > 0.6


def test_it_is_learned_from_data_that_labels_every_type_too():
    others = csw_ner.load("spanglish").predict(SAMPLE / "dev.conll")[:36]
    train = [*others, *(Sentence(s.tokens, s.tags) for s in dated(TEMPLATES, DAYS[:6]))]
    assert csw_ner.train("spanglish", train).evaluate(train).types["DATE"].f1 > 0.9


def test_the_old_types_are_remembered(tuned):
    as_before = csw_ner.load("spanglish").predict(SAMPLE / "test.conll")
    kept = csw_ner.relabel(tuned.predict(SAMPLE / "test.conll"), {"DATE": "O"})
    assert csw_ner.score(as_before, kept).f1 > 0.85


@pytest.mark.parametrize(
    ("old", "new", "expected"), [(50, 0, False), (50, 9, False), (50, 10, True), (4, 3, True), (100, 40, False)]
)
def test_only_data_that_teaches_a_new_type_is_rehearsed_against(old, new, expected):
    train = [Sentence(["Lima"], ["B-LOC"])] * old + [Sentence(["hoy"], ["B-DATE"])] * new
    assert (
        needs_rehearsal(csw_ner.load_recipe("spanglish").members, train, model_of(csw_ner.load("spanglish")))
        is expected
    )


@pytest.mark.parametrize(("new", "rates"), [(3, [0.0005]), (4, [0.0005, 0.005])])
def test_the_head_learns_faster_only_where_there_is_a_new_type_to_learn(new, rates):
    source, config = model_of(csw_ner.load("spanglish")), csw_ner.load_recipe("spanglish").members[0]
    train = source.prepare([Sentence(["Lima"], ["B-LOC"])] * 20 + [Sentence(["hoy"], ["B-DATE"])] * new)
    schedule = start_network(MemberTask(config, Labels.of(train.sentences), train, source=source.members[0]))
    assert [group.learning_rate for group in schedule.groups()] == pytest.approx(rates)


def test_with_no_dev_data_a_type_that_was_not_learned_is_named(caplog):
    train = dated(TEMPLATES, DAYS)
    still = {"members.epochs": 1, "members.rehearsal": 0, "members.head_learning_rate": 1e-9}
    recipe = csw_ner.load_recipe("spanglish", still)
    untuned = Tagger(replace(model_of(csw_ner.load("spanglish")), recipe=recipe))
    scores, method = assess(untuned, train, Gazetteer([]))
    assert "finds no DATE" in caplog.text
    assert (scores.types["DATE"].gold, scores.f1) == (len(train), 0)
    assert "held-out" in method
