import itertools
import json

import numpy as np
import pytest

from csw_ner import Sentence, read_corpus
from csw_ner.corpus.languages import measure_mixing
from csw_ner.corpus.scoring import score_groups
from csw_ner.tagging.tagger import model_of

LINCE = """vamos lang2 O
a lang2 O
Lima ne B-LOC
! other O
with lang1 O
my lang1 O
friend lang1 O
ana ne B-PER

hola lang2 O
#Quito ne B-LOC
"""


def test_check_measures_the_mixing_by_ids_or_else_by_scripts(command, file_of):
    mixing = json.loads(command("check", file_of(LINCE), "--json").stdout)["mixing"]
    assert mixing["shares"] == {"lang1": 0.5, "lang2": 0.5}
    assert (mixing["source"], mixing["mixed_share"]) == ("language ids", 0.5)
    assert mixing["code_mixing_index"] == pytest.approx(100 * (2 / 5 + 0) / 2)
    by_script = measure_mixing([Sentence(["在", "北京", "7", "Москва", "ñu", "@ana"])])
    assert (by_script.source, by_script.shares) == ("scripts", {"Han": 0.5, "Cyrillic": 0.25, "Latin": 0.25})
    (sentence,) = read_corpus(file_of('{"words": ["a", "b"], "lid": ["lang1", "ne"], "ner": ["O", "B-X"]}'))
    assert sentence.languages == ["lang1", "ne"]


def test_each_entity_is_scored_in_its_own_groups(command, file_of):
    gold, predicted = file_of(LINCE, "gold"), file_of("O\nO\nB-LOC\nO\nO\nO\nO\nO\n\nB-PER\nB-LOC\n")
    groups = json.loads(command("score", gold, predicted, "--json").stdout)["groups"]
    counts = {name: (c["correct"], c["predicted"], c["gold"]) for own in groups.values() for name, c in own.items()}
    assert counts == {
        **{"mixed": (1, 1, 2), "one language": (1, 2, 1), "at a switch": (1, 1, 1), "elsewhere": (1, 2, 2)},
        **{"Latin": (2, 3, 3), "capitalised": (1, 1, 1), "hashtag": (1, 1, 1), "lower case": (0, 1, 1)},
    }
    assert "place: at a switch" in command("score", gold, predicted).stdout


def test_with_no_ids_a_change_of_script_is_a_switch():
    gold = [Sentence(["what", "is", "서울"], ["O", "O", "B-LOC"]), Sentence(["in", "lima"], ["O", "B-LOC"])]
    assert {name: counts.gold for name, counts in score_groups(gold, gold)["place"].items()} == {
        "at a switch": 1,
        "elsewhere": 1,
    }


def test_disputes_are_ranked_by_the_odds_of_the_best_path_over_the_gold_one(
    gated, gated_path, command, file_of, tmp_path
):
    corpus = [*gated.predict([Sentence(["hoy"])]), Sentence(["x"], ["B-PLANET"])]
    corpus += [Sentence(["a", "Madrid"], tags) for tags in (["B-PER", "I-PER"], ["B-LOC", "B-TIME"])]
    model, disputes = model_of(gated), gated.disputes(corpus)
    emissions, chain = model.emissions(model.prepare(corpus[-1:])), model.decoder.chain.constrained()
    paths = itertools.product(range(len(gated.labels)), repeat=2)
    scores = {(a, b): chain.start[a] + emissions[0, a] + chain.transitions[a, b] + emissions[1, b] for a, b in paths}
    odds = {n: max(scores.values()) - scores[tuple(map(gated.labels.index, corpus[n - 1].tags))] for n in (3, 4)}
    assert [dispute.number for dispute in disputes] == sorted(odds, key=odds.get, reverse=True)
    np.testing.assert_allclose([dispute.log_odds for dispute in disputes], sorted(odds.values())[::-1], rtol=1e-4)

    gold = file_of("<b>\tB-PER\nMadrid\tI-PER\n")
    command("score", gold, "--html", tmp_path / "report.html", "--model", gated_path)
    assert "&lt;b&gt; Madrid</mark>" in (tmp_path / "report.html").read_text().partition('id="disputes"')[2]
