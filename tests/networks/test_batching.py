import time

import numpy as np
import pytest

from csw_ner.networks.batching import map_words, ranges, starts_of


class Numbered:
    """Each word's one feature is its own place."""

    lengths = sizes = np.random.default_rng(0).integers(1, 9, 40)

    def batch(self, sentences):
        return {"place": ranges(starts_of(self.lengths)[sentences], self.lengths[sentences])}


@pytest.mark.parametrize("threads", [1, 4])
def test_words_come_back_in_order_whichever_batch_ends_first(threads):
    def run(batch):
        time.sleep(batch["place"][0] % 3 / 200)
        return batch

    places = map_words(run, Numbered(), 16, threads, None)["place"]
    assert places.tolist() == list(range(Numbered.lengths.sum()))
