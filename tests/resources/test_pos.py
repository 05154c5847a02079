import pytest

from csw_ner import InputError, Sentence
from csw_ner.resources.pos import TAGS, PosTagger


def tags(tagger, *sentences):
    return "".join(TAGS[index] for index in tagger.tag_ids(sentences))


def test_an_unseen_word_is_tagged_by_its_cluster(ark_folder):
    tagger = PosTagger.from_ark(ark_folder)
    assert tags(tagger, Sentence(["we", "adore", "tacos"]), Sentence([]), Sentence(["the", "dog"])) == "OVNDN"


def test_a_column_wins_over_the_tagger_and_must_be_ark(ark_folder):
    tagger = PosTagger.from_ark(ark_folder)
    assert tags(tagger, Sentence(["tacos"], pos=["!"]), Sentence(["the", "dog"])) == "!DN"
    with pytest.raises(InputError, match="'NNP' is not in the CMU ARK tagset"):
        tagger.tag_ids([Sentence(["Ana"], pos=["NNP"])])
