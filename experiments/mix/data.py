"""The sentences and the lists that both models of MultiCoNER's code-mixed track are given."""

from pathlib import Path

import numpy as np

import csw_ner
from experiments.common import Sentences, names_in

LANGUAGES = ("bn", "de", "en", "es", "fa", "hi", "ko", "nl", "ru", "tr", "zh")
HELD_OUT, COPIES = 150, 6
DONORS, TRAINED_ON = 1500, 550
"""For each language: the sentences that give their names to training, and those that are trained on."""


class Mix:
    """Two cores cannot train on all eleven languages, but the names of the other sentences make a list for nothing."""

    def __init__(self, data: Path) -> None:
        rng = np.random.default_rng(0)

        def shuffled(name: str) -> Sentences:
            sentences = csw_ner.read_corpus(data / f"multiconer/{name}_train.conll")
            return [sentences[index] for index in rng.permutation(len(sentences))]

        mixed, by_language = shuffled("mix"), list(map(shuffled, LANGUAGES))
        self.held_out, mixed = mixed[:HELD_OUT], mixed[HELD_OUT:]
        donors = [sentence for sentences in by_language for sentence in sentences[:DONORS]]
        # The shorter ones, which hold more names for the same work.
        pooled = [s for sentences in by_language for s in sorted(sentences[:DONORS], key=len)[:TRAINED_ON]]
        self.train = [
            *mixed,
            *csw_ner.swap_mentions(mixed * COPIES, donors, 0.9, rng),
            *csw_ner.swap_mentions(pooled, donors, 0.7, rng),
        ]
        tables = [data / "gazetteers/wikidata-names.tsv", *sorted(data.glob("gazetteers/more/*.tsv"))]
        self.public_gazetteers = csw_ner.load_gazetteer(*tables)
        # The names that are trained on join the list only afterwards, or the model would learn that all are listed.
        self.lists_in_training = self.public_gazetteers + names_in([s for found in by_language for s in found[DONORS:]])
        self.lists = self.lists_in_training + names_in(donors + mixed)
