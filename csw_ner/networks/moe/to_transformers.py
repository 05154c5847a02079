"""An `xlmr` model as a folder that `AutoModelForTokenClassification` and `pipeline` load."""

import json
import logging
from pathlib import Path
from typing import Any

from csw_ner import __version__
from csw_ner.corpus.normalizer import KINDS, PLACEHOLDERS
from csw_ner.errors import InputError
from csw_ner.files.arrays import save_arrays
from csw_ner.files.atomic import atomic_folder, check_folder_writable, check_replaceable, contents_of
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import CARD
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.trained import TrainedMember
from csw_ner.resources.hub import CONFIG

logger = logging.getLogger(__name__)

OUR_MARK = "csw_ner_version"
_FILES = (CONFIG, "model.safetensors", "tokenizer.json", "tokenizer_config.json", CARD)


def write_checkpoint(
    member: TrainedMember, outside_bias: float, casing: str, card: str, out: StrPath, force: bool
) -> None:
    featurizer: MoeFeaturizer = member.featurizer
    if featurizer.gazetteer_types:
        raise InputError("transformers has no place for a gazetteer encoder. Use --format onnx, or the recipe xlmr.")
    _check_target(Path(out), force)
    encoder, arrays = featurizer.encoder, member.in_keras().arrays
    names = {name: f"{encoder.body_prefix}.{encoder.published_name(name)}" for name in encoder.weight_shapes()}
    names["emission/kernel"] = "classifier.weight"
    weights = {theirs: arrays[ours].T if ours.endswith("kernel") else arrays[ours] for ours, theirs in names.items()}
    weights["classifier.bias"] = arrays["emission/bias"].copy()
    weights["classifier.bias"][0] += outside_bias
    config = {
        **encoder.settings(),
        "architectures": [encoder.classifier_class],
        "id2label": dict(enumerate(member.labels.names)),
        "label2id": member.labels.places,
        OUR_MARK: __version__,
    }
    files = {
        CONFIG: config,
        "tokenizer.json": _tokenizer(featurizer, is_lower_case=casing == "lower"),
        "tokenizer_config.json": _tokenizer_settings(featurizer),
    }
    with atomic_folder(out, _FILES) as folder:
        (folder / CARD).write_text(card, "utf-8", "surrogateescape")
        save_arrays(folder / "model.safetensors", weights)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content), encoding="utf-8")
    if arrays["crf/transitions"].any():
        logger.warning("transformers has no CRF, so its transition scores are left out. --dev FILE measures the cost.")


def _check_target(out: Path, force: bool) -> None:
    check_folder_writable(out)
    if out.exists() and (not out.is_dir() or contents_of(out)):
        if not ((out / CONFIG).is_file() and OUR_MARK.encode() in (out / CONFIG).read_bytes()):
            raise InputError(f"{out} exists and is not an earlier export. Choose another place.")
        if not force:
            raise InputError(f"{out} already holds an export. Replace it with --force.")
        check_replaceable(out, _FILES)


def _tokenizer(featurizer: MoeFeaturizer, is_lower_case: bool) -> dict[str, Any]:
    """Return the tokenizer's JSON, with what our own code does to each word before splitting it."""
    tokenizer: dict[str, Any] = json.loads(featurizer.subwords.to_json())
    steps: list[dict[str, Any]] = [{"type": "Lowercase"}] if is_lower_case else []
    for kind, word in PLACEHOLDERS.items():
        if featurizer.config.placeholders and kind not in featurizer.kept_token_kinds:
            steps.append(
                {"type": "Replace", "pattern": {"Regex": rf"(?<!\S)(?:{KINDS[kind].pattern})"}, "content": word}
            )
    if steps:
        tokenizer["normalizer"] = {
            "type": "Sequence",
            "normalizers": [*steps, *filter(None, [tokenizer["normalizer"]])],
        }
    if (tokenizer["pre_tokenizer"] or {}).get("type") == "ByteLevel":
        tokenizer["pre_tokenizer"]["add_prefix_space"] = True
    return tokenizer


def _tokenizer_settings(featurizer: MoeFeaturizer) -> dict[str, Any]:
    subwords, encoder = featurizer.subwords, featurizer.encoder
    marks = {"cls": subwords.opening, "sep": subwords.closing, "unk": subwords.unknown, "pad": encoder.pad_token_id}
    return {
        # The class that takes tokenizer.json as it is. A model's own class would rebuild the rules.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "add_prefix_space": bool(encoder.word_prefix),
        "model_max_length": encoder.max_position_embeddings - encoder.first_position,
        "model_input_names": ["input_ids", "attention_mask"],
        **{f"{role}_token": subwords.token(number) for role, number in marks.items()},
    }
