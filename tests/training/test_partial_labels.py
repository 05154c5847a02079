"""A word's target is a set of labels."""

import json

import numpy as np
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError, Sentence, relabel
from csw_ner.corpus.labels import Labels
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.resources.collection import Resources

LABELS = Labels(["LOC", "PER", "PROD"])


def allowed(sentences):
    return [" ".join(np.array(LABELS.names)[row]) for row in LABELS.allowed(sentences)]


def test_a_description_says_which_types_a_corpus_labels_and_what_they_are_called(file_of):
    file_of("Ana\tB-person\ntiene\tO\nun\tB-MISC\nX\tI-MISC\nhoy\tB-date\n", "a.conll")
    rename = '[rename]\nperson = "PER"\nMISC = "PROD|LOC|O"\n"*" = "O"'
    sentences = csw_ner.read_corpus(file_of(f'file = "a.conll"\nlabelled_types = ["PER", "LOC"]\n{rename}', "a.toml"))
    assert allowed(sentences) == ["B-PER", "O B-PROD I-PROD", "O B-LOC B-PROD", "O I-LOC I-PROD", "O B-PROD I-PROD"]
    assert Labels.of(sentences) == LABELS


def test_names_with_no_type_may_be_any_and_have_no_boundary(file_of):
    sentences = csw_ner.read_corpus(file_of("en\tlang2\nLima\tne\nAna\tne\n"), name_id="ne")
    assert allowed(sentences) == ["O", "B-LOC B-PER B-PROD", " ".join(LABELS.names[1:])]
    with pytest.raises(InputError, match="No entity of the training data has a type"):
        csw_ner.train("small", sentences)


@pytest.mark.parametrize("network", ["gated", "moe"])
def test_a_loss_is_that_of_all_the_taggings_that_the_labels_allow(network, encoder, untrained):
    inputs = Inputs([Sentence(["Lima"], ["O"])], Resources(Gazetteer()))
    configs = {
        "gated": GatedConfig(word_dim=4, segmentation_weight=0),
        "moe": MoeConfig(encoder=str(encoder), fusion="none", standardize=False),
    }
    member = untrained(configs[network], LABELS.types, inputs)

    def likelihood(tag, **options):
        sentences = [Sentence(["Lima"], [tag], **options)]
        batch = member.featurizer.encode(Inputs(sentences, inputs.resources), LABELS).batch(np.array([0]))
        return np.exp(-float(member.network.loss(batch, member.network(batch))))

    assert likelihood("B-?LOC|O") == pytest.approx(likelihood("B-LOC") + likelihood("O"), rel=1e-4)
    assert likelihood("O", labelled_types=[]) == pytest.approx(1, rel=1e-4)


def test_a_corpus_with_no_products_does_not_teach_that_products_are_outside():
    full = [Sentence(["Ana", "usa", "Zeta"], ["B-PER", "O", "B-PROD"])] * 5
    people_only = [Sentence(["Ana", "usa", "Zeta"], ["B-PER", "O", "O"])] * 50

    def tags(more):
        return csw_ner.train("small", full + more, overrides={"members.batch_size": 32}).predict(full[:1])[0].tags

    assert tags(people_only)[2] == "O"
    assert tags(relabel(people_only, labelled_types=["PER"])) == full[0].tags


def test_scoring_ignores_what_the_gold_leaves_open(command, file_of):
    gold, predicted = file_of("a\tB-person\nb\tO\nc\tB-MISC\nd\tO\n", "gold"), file_of("B-PER\nB-PROD\nB-LOC\nB-LOC\n")
    options = ["--rename", "person=PER,MISC=LOC|O,*=O", "--labelled-types", "PER,LOC", "--json"]
    scores = json.loads(command("score", gold, predicted, *options).stdout)
    assert (scores["precision"], scores["recall"]) == (0.5, 1)


def test_mistaken_mappings_are_named(caplog):
    sentences = [Sentence(["Ana", "Lima"], ["B-PER", "B-LOC"])]
    with pytest.raises(InputError, match="type LOC, which its labelled types leave out"):
        relabel(sentences, labelled_types=["PER"])
    relabel(sentences, {"per": "X"})
    assert "no type per to rename" in caplog.text
    with pytest.raises(InputError, match="crfsuite cannot learn from partly"):
        csw_ner.train("small", relabel(sentences, {"PER": "?"}), overrides={"decoder.kind": "crfsuite"})


def test_a_list_is_renamed_as_a_corpus_is(file_of):
    file_of("Dune\tCW\nQueen\tGRP\nLima\tLOC\nel\tO\n", "names.tsv")
    names = csw_ner.load_gazetteer(
        file_of('file = "names.tsv"\nrename = {CW = "TITLE", GRP = "ORG|PER", "*" = "O"}', "n.toml")
    )
    assert [match.types for match in names.matches(["Dune", "Queen", "Lima", "el"])] == [
        ("TITLE",),
        ("ORG", "PER"),
        ("O",),
    ]
