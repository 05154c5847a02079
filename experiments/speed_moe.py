"""Time the Keras `gazetteer-moe` against its PyTorch twin and the `transformers` pipeline, all in float32."""

import resource
import time
from collections.abc import Callable, Sequence
from typing import Any

import common
import numpy as np

import csw_ner
from csw_ner.runtime import start_tensorflow
from csw_ner.scoring.tables import markdown_table

options = common.parser(__doc__)
options.add_argument("--queries", type=int, default=200, help="how many to tag")
options.add_argument("--steps", type=int, default=6, help="how many training steps to time")
args = common.start(options)
start_tensorflow()

from csw_ner.model import Model  # noqa: E402
from csw_ner.networks.base import TAGGING_BATCH_SIZE  # noqa: E402
from csw_ner.networks.batching import plan_batches  # noqa: E402
from csw_ner.networks.inputs import Inputs  # noqa: E402
from csw_ner.networks.moe.network import MoeNetwork  # noqa: E402
from csw_ner.networks.resources import Resources  # noqa: E402
from csw_ner.training.decoder import Decoder  # noqa: E402
from csw_ner.training.step import compile_step  # noqa: E402


def seconds(run: Callable[[Any], object], items: Sequence[Any]) -> float:
    """The first item only warms up."""
    run(items[0])
    started = time.perf_counter()
    for item in items[1:]:
        run(item)
    return time.perf_counter() - started


recipe = csw_ner.load_recipe("gazetteer-moe", args.overrides)
config = recipe.members[0]
sentences = csw_ner.read_corpus(args.data / "multiconer/mix_train.conll")[: args.queries]
resources = Resources(csw_ner.load_gazetteer(args.data / "gazetteers/wikidata-names.tsv"))
inputs = Inputs(sentences, resources)
network = MoeNetwork.create(config, resources.gazetteer.types, inputs, "float32")
features = network.featurizer.encode(inputs, network.types)

# Both sides get batches of like lengths, so that the twin loses next to nothing to padding.
by_length = plan_batches(features.sizes, config.batch_size)
training = [features.batch(by_length[i]) for i in np.linspace(0, len(by_length) - 2, args.steps + 1).astype(int)]
tagging = [features.batch(numbers) for numbers in [by_length[0], *plan_batches(features.sizes, TAGGING_BATCH_SIZE)]]
phase = network.phases(inputs)[-1]
step = compile_step(network, phase.groups(), training[0], phase.clip_norm)
keras_training = seconds(lambda batch: step(batch, 1.0), training)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

import torch  # noqa: E402  (only now, to keep it out of the peak)
import transformers  # noqa: E402

from csw_ner.ports.twins import run_twin, to_tensors, twin_of  # noqa: E402

twin = twin_of(network, resources)
optimizer = torch.optim.Adam([weight for weight in twin.parameters() if weight.requires_grad], 1e-5, fused=True)


def twin_step(batch: dict[str, np.ndarray]) -> None:
    tensors = to_tensors(batch)
    twin.loss(tensors, twin(tensors)).backward()
    torch.nn.utils.clip_grad_norm_(twin.parameters(), phase.clip_norm)
    optimizer.step()
    optimizer.zero_grad()


twin.train()
twin_training = seconds(twin_step, training)
twin.eval()
keras_tagging = seconds(lambda batch: network.run(batch, ["emissions"]), tagging)
twin_tagging = seconds(lambda batch: run_twin(twin, batch), tagging)

texts = [" ".join(sentence.tokens) for sentence in sentences]
tagger = csw_ner.Tagger(Model(recipe, resources, [network], Decoder.of_networks([network])))
pipeline = transformers.pipeline("token-classification", config.encoder, device="cpu")
ours_from_text, pipeline_from_text = (seconds(run, [texts[:4], texts]) for run in (tagger.tag, pipeline))

trained, tagged = (sum(len(batch["ids"]) for batch in batches[1:]) for batches in (training, tagging))
rows = [
    [name, f"{subwords / ours:.0f}", f"{subwords / theirs:.0f}", f"{theirs / ours:.2f}"]
    for name, subwords, ours, theirs in [
        ("Training, against the twin", trained, keras_training, twin_training),
        ("Tagging, against the twin", tagged, keras_tagging, twin_tagging),
        ("Raw text to entities, against the pipeline", tagged, ours_from_text, pipeline_from_text),
    ]
]
common.report(
    args.results / "mix/speed.md",
    markdown_table(["Subwords/s", "Keras", "PyTorch", "Times as fast"], rows),
    f"{config.encoder} with {config.frozen_layers} layers frozen, on {len(sentences)} queries of mix_train. "
    f"Training in Keras peaked at {peak:.1f} GB. {common.hardware()}.",
)
