from hypothesis import given
from hypothesis import strategies as st

from csw_ner import Sentence, Span
from csw_ner.corpus.scoring import pair_entities, split_counts
from csw_ner.corpus.tags import spans_from_tags

TAGS = st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"])


def test_each_kind_of_mistake():
    sides = ("B-A O B-A O B-A I-A O B-A I-A O B-A O", "B-A O B-B O B-A O O O B-B O O B-A")
    gold, predicted = (spans_from_tags(tags.split()) for tags in sides)
    kinds = [pair.kind for pair in pair_entities(gold, predicted)]
    assert sorted(kinds) == ["boundary", "correct", "missed", "spurious", "type", "type and boundary"]


@given(st.lists(st.tuples(TAGS, TAGS)))
def test_every_entity_is_paired_once_and_exact_matches_are_correct(words):
    gold, predicted = (spans_from_tags([word[side] for word in words]) for side in (0, 1))
    pairs = list(pair_entities(gold, predicted))
    assert sorted(pair.gold for pair in pairs if pair.gold) == gold
    assert sorted(pair.predicted for pair in pairs if pair.predicted) == predicted
    assert {pair.gold for pair in pairs if pair.kind == "correct"} == set(gold) & set(predicted)


def test_known_and_unknown_mentions_are_counted_apart():
    gold, predicted = ([Sentence(["ana", "eva", "x"], tags.split())] for tags in ("B-A B-A O", "B-A O B-A"))
    assert split_counts(gold, predicted, lambda words: words == ("ana",)) == ((1, 1, 1), (0, 1, 1))


def test_a_name_that_is_cut_in_two_is_a_boundary_mistake_alone():
    assert {pair.kind for pair in pair_entities([Span(0, 2, "PER")], [Span(0, 1, "PER"), Span(1, 2, "PER")])} == {
        "boundary"
    }
