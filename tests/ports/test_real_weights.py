"""The same checks on the published encoders."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from csw_ner import Gazetteer, Sentence
from csw_ner.crf.decoding import viterbi
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.model.model import Model
from csw_ner.model.recipe import Recipe
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.int8 import quantized
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.twins import run_twin
from csw_ner.ports import compare_ports
from csw_ner.ports.gaps import Gaps
from csw_ner.ports.sides import Sides
from csw_ner.resources.collection import Resources

pytestmark = pytest.mark.real_weights

QUERIES = [
    "what is москва known for in the winter",
    "서울 날씨",
    "cuánto cuesta un vuelo a 北 京",
    "آب و هوای تهران",
    "दिल्ली nerede",
    "lima",
]
PLACES = {"москва", "서울", "北", "تهران", "दिल्ली", "lima"}
SENTENCES = [Sentence(q.split(), ["B-LOC" if word in PLACES else "O" for word in q.split()]) for q in QUERIES]
INPUTS = Inputs(SENTENCES, Resources(Gazetteer([("Москва", "LOC"), ("北京", "LOC"), ("winter", "PER")])))


@pytest.fixture(
    scope="module",
    params=["FacebookAI/xlm-roberta-base", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"],
)
def member(request, untrained):
    import keras

    keras.utils.set_random_seed(0)
    return untrained(MoeConfig(encoder=request.param, standardize=False), ["LOC", "PER"], INPUTS)


def test_the_encoder_equals_transformers_own_from_raw_words(member):
    name = member.config.encoder
    words = [list(sentence.tokens) for sentence in SENTENCES]
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(name, pad_token="<pad>")
    encoded = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
    with torch.inference_mode():
        states = transformers.AutoModel.from_pretrained(name)(**encoded).last_hidden_state
    wanted = [states[i, encoded.word_to_tokens(i, j).start] for i, row in enumerate(words) for j in range(len(row))]
    np.testing.assert_allclose(member.word_stages(INPUTS, ["encoded"])["encoded"], torch.stack(wanted), atol=1e-4)


def test_every_stage_and_tag_agrees_in_a_padded_batch(member):
    batch = member.featurizer.encode(INPUTS).batch(np.arange(len(SENTENCES)))
    sides, gaps = Sides(member, ""), Gaps()
    ours, theirs = member.run(batch, None), run_twin(sides.twin, batch)
    gaps.add(ours, theirs, lambda: (sides.exact_stages(batch), run_twin(sides.exact_twin, batch)))
    assert (list(gaps.largest), gaps.departures) == (list(ours), [])
    assert gaps.largest["encoded"] < 1e-4
    tags = [viterbi(side["emissions"], INPUTS.lengths, member.chain().constrained()) for side in (ours, theirs)]
    assert tags[0].tolist() == tags[1].tolist()


def test_the_graph_agrees_with_keras_and_int8_stays_close(member):
    batch = member.featurizer.encode(INPUTS).batch(np.arange(len(SENTENCES)))
    ours, graph = member.run(batch, None), member.in_onnx()
    for name, theirs in graph.run(batch, None).items():
        np.testing.assert_allclose(ours[name], theirs, atol=1e-4, err_msg=name)
    rounded = replace(graph, arrays=quantized(graph.graph(), batch)).run(batch, ["encoded"])["encoded"]
    exact, rounded = (encoded - ours["encoded"].mean(axis=0) for encoded in (ours["encoded"], rounded))
    assert np.corrcoef(exact.ravel(), rounded.ravel())[0, 1] > 0.9


def test_gradients_and_updates_agree(member, tmp_path):
    recipe = Recipe(members=[member.config])
    Model(recipe, INPUTS.resources, [member], NetworkDecoder.of([member]), "keep").save(tmp_path / "model")
    found = compare_ports(tmp_path / "model", SENTENCES, steps=3)
    assert (found.first_departure, found.training.first_departure) == (None, None)
    assert found.training.loss_gap < 1e-3


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "distilbert/distilbert-base-uncased"])
def test_the_other_architectures_equal_transformers_on_running_text(name, untrained):
    words = ["Vamos", "a", "Madrid", "with", "Selena"]
    encoded = transformers.AutoTokenizer.from_pretrained(name)(" " + " ".join(words), return_tensors="pt")
    with torch.inference_mode():
        states = transformers.AutoModel.from_pretrained(name)(**encoded).last_hidden_state[0]
    inputs = Inputs([Sentence(words, ["O"] * 5)], INPUTS.resources)
    member = untrained(MoeConfig(encoder=name, standardize=False), ["LOC"], inputs)
    for runtime in (member, member.in_onnx()):
        found = runtime.word_stages(inputs, ["encoded"])["encoded"]
        np.testing.assert_allclose(found, states[[encoded.word_to_tokens(i).start for i in range(5)]], atol=1e-4)


def test_a_published_tagger_gives_its_own_logits_with_no_torch():
    words, name = ["Selena", "Gomez", "visited", "Zaragoza", "with", "UNICEF", "."], "dslim/bert-base-NER"
    script = f"""
import json, sys
class NoTorch:
    def find_spec(name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
import csw_ner
model = csw_ner.load("hf:{name}")._model
print(json.dumps(model.emissions(model.prepare([csw_ner.Sentence({words})])).tolist()))
"""
    encoded = transformers.AutoTokenizer.from_pretrained(name)(words, is_split_into_words=True, return_tensors="pt")
    with torch.inference_mode():
        logits = transformers.AutoModelForTokenClassification.from_pretrained(name)(**encoded).logits[0]
    ours = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    np.testing.assert_allclose(ours, logits[[encoded.word_to_tokens(i).start for i in range(len(words))]], atol=1e-4)
