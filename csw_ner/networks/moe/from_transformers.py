"""A token-classification checkpoint of `transformers`, as a member like any of ours."""

import re

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.layouts.schemes import UNTYPED, is_untyped
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.corpus.tokenizer import TokenizerName
from csw_ner.errors import InputError
from csw_ner.limits import check_type_count
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.member import example_batch
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.to_transformers import OUR_MARK
from csw_ner.networks.trained import KerasMember
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import Gazetteer

# Where B-X and I-X share one score, this keeps the tag that the checkpoint lacks from following a word of that type.
_COST_OF_A_MISSING_TAG = 10.0
_MARKER = re.compile(r"\[\w+\]|<[/\w]+>|_?PAD_?", re.IGNORECASE)


def member_of_classifier(pretrained: Pretrained, precision: str) -> KerasMember:
    """Return a token classifier as a member, whose emissions are its logits.

    It has no CRF, so each word takes its best label, as in `pipeline`.
    """

    written, origin = _written_labels(pretrained), str(pretrained.repository)
    if unused := [name for name in pretrained.weights_beside_encoder() if not name.startswith("classifier.")]:
        raise InputError(
            f"{origin} has weights that a plain token classifier lacks, and that would go unused: "
            f"{', '.join(unused[:5])}. Tag with the code that trained it, or train on its encoder: "
            f"csw-ner train xlmr --set members.encoder={pretrained.repository.name}"
        )
    if is_untyped(written, OUTSIDE):
        written = [name if name == OUTSIDE else f"{name}-{UNTYPED}" for name in written]
    labels, columns = _our_labels(written, origin)
    check_type_count(labels.types, origin)
    transitions = np.zeros((len(labels), len(labels)), np.float32)
    for begin in range(1, len(labels), 2):
        if columns[begin] == columns[begin + 1]:
            has_begin = (parse_tag(written[columns[begin]]) or "").startswith("B")
            transitions[begin : begin + 2, begin + has_begin] = -_COST_OF_A_MISSING_TAG
    head = pretrained.weight("classifier.weight", (len(written), pretrained.encoder.hidden_size))
    arrays = {
        **dict(pretrained.arrays()),
        "emission/kernel": head[columns].T,
        "emission/bias": pretrained.weight("classifier.bias", (len(written),))[columns],
        "crf/transitions": transitions,
        **{f"crf/{edge}": np.zeros(len(labels), np.float32) for edge in ("start", "end")},
    }
    config = MoeConfig(encoder=origin, fusion="none", standardize=False)
    featurizer = MoeFeaturizer(config, pretrained.subwords, pretrained.encoder, [], origin=origin)
    return KerasMember(config, labels, featurizer, arrays, example_batch(featurizer, Resources(Gazetteer())), precision)


def _written_labels(pretrained: Pretrained) -> list[str]:
    kinds, names = pretrained.settings.get("architectures") or [], pretrained.settings.get("id2label")
    if not isinstance(names, dict) or any("ForTokenClassification" not in kind for kind in kinds):
        raise InputError(
            f"{pretrained.repository.name} is not a token classifier, so it cannot tag. To train on it as an encoder: "
            f"csw-ner train xlmr --set members.encoder={pretrained.repository.name}"
        )
    return [str(names.get(str(number))) for number in range(len(names))]


def _our_labels(written: list[str], origin: str) -> tuple[Labels, list[int]]:
    """Return the types in the checkpoint's own order, and its column for each of our labels."""
    has_prefixes = any(parse_tag(name) not in (None, OUTSIDE) for name in written)
    # Labels such as `[PAD]`, and `X` for a word's later subwords, are never a word's own.
    kept = [
        (n, name) for n, name in enumerate(written) if not (_MARKER.fullmatch(name) or (has_prefixes and name == "X"))
    ]
    tags = {parse_tag(name) or f"I-{name}": column for column, name in kept}
    if OUTSIDE not in tags or len(tags) < len(kept) or any(tag[0] not in "OBI" or " " in tag for tag in tags):
        raise InputError(
            f"{origin} has the labels {', '.join(written[:6])}. Only BIO and IO labels are supported: "
            "O, B-PER, I-PER and so on, under id2label in its config.json."
        )
    labels = Labels(list(dict.fromkeys(tag[2:] for tag in tags if tag != OUTSIDE)))
    return labels, [
        next(tags[tag] for tag in (name, f"I{name[1:]}", f"B{name[1:]}") if tag in tags) for name in labels.names
    ]


def words_of_classifier(pretrained: Pretrained) -> TokenizerName:
    """Return the tokenizer whose words are those that `pipeline` labels. Our own export learned from a corpus's."""
    if OUR_MARK in pretrained.settings:
        return "tweet"
    return "punctuation" if pretrained.subwords.splits_at_punctuation else "whitespace"
