"""Record the learning curves of random points of `small`'s space, so that searchers can be replayed over them.

Point 0 is the recipe's own values. Each run trains on the first 5,000 tweets, and is scored after every epoch on
each half of dev. A stopped script goes on, and several can run at once.
"""

import json
import time
from contextlib import suppress

from filelock import FileLock, Timeout

import csw_ner
from csw_ner.crf.decoding import log_likelihood
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.networks.inputs import Inputs
from csw_ner.search import load_space
from csw_ner.search.space import params_at
from csw_ner.search.suggestion import suggestions
from experiments import common

options = common.parser(__doc__)
options.add_argument("--points", type=int, default=150)
options.add_argument("--most", type=int, default=40, help="runs in this process, since Keras holds on to memory")
args = common.start(options, small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")
train, space, recipe = train[:5000], load_space("small"), csw_ner.load_recipe("small")
resources = csw_ner.train(recipe, train[:50], overrides={"members.epochs": 1})._model.resources
halves = [Inputs.prepare(dev[side::2], resources, "keep") for side in (0, 1)]

import keras  # noqa: E402  (only once TensorFlow is set up)


class Curves(keras.callbacks.Callback):
    """An epoch's processor seconds are those of training and of scoring one half, as in a search."""

    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, list] = {"f1": [], "loss": [], "seconds": []}
        self.started = time.process_time()

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        first = self.scores(halves[0])
        self.found["seconds"].append(round(time.process_time() - self.started, 2))
        for name, both in zip(("f1", "loss"), zip(first, self.scores(halves[1]))):
            self.found[name].append([round(value, 4) for value in both])
        self.started = time.process_time()

    def scores(self, half: Inputs) -> tuple[float, float]:
        network = self.model.network
        decoder = NetworkDecoder.of([network])
        emissions = network.word_stages(half, ["emissions"])["emissions"]
        likelihood = log_likelihood(emissions, half.lengths, decoder.chain, network.labels.allowed(half.sentences))
        return csw_ner.score(half.sentences, decoder.label(half.sentences, emissions)).f1, -likelihood / len(emissions)


points = [{key: getattr(recipe.members[0], key.removeprefix("members.")) for key in space}]
points += [params_at(space, next(suggestions(space, [], number, "random", 0))) for number in range(1, args.points)]
log = args.results / "search/curves.jsonl"
log.touch()


def waiting() -> list[int]:
    done = {json.loads(line)["point"] for line in log.read_text().splitlines()}
    return [point for point in range(args.points) if point not in done]


def record_one() -> None:
    for point in waiting():
        with suppress(Timeout), FileLock(args.runs / f"curves/{point}.lock", blocking=False):
            curves = Curves()
            csw_ner.train(recipe, train, overrides=points[point], callbacks=[curves])
            with log.open("a") as file:
                file.write(
                    json.dumps({"point": point, "seed": recipe.seed, "params": points[point], **curves.found}) + "\n"
                )
            return


for _ in range(args.most):
    record_one()
