"""A published tokenizer, from whichever files it came as, set up as `transformers` sets it up."""

from pathlib import Path
from typing import Any

from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer, normalizers, processors
from tokenizers.implementations import BertWordPieceTokenizer

from csw_ner.encoders.published_weights import read_json
from csw_ner.errors import InputError
from csw_ner.fetching.hub import Repository

_CLASSES_THAT_TAKE_THE_FILE_AS_IT_IS = ("PreTrainedTokenizerFast", "TokenizersBackend")
_TOKEN_SETTINGS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


def find_tokenizer(repository: Repository) -> Tokenizer:
    settings = _read_if_there(repository, "tokenizer_config.json")
    try:
        tokenizer = _from_files(repository)
        is_rebuilt = settings.get("tokenizer_class") not in _CLASSES_THAT_TAKE_THE_FILE_AS_IT_IS
        if isinstance(tokenizer.normalizer, normalizers.BertNormalizer) and is_rebuilt:
            # These settings win over tokenizer.json, and so do their defaults.
            tokenizer.normalizer = normalizers.BertNormalizer(
                lowercase=settings.get("do_lower_case", True),
                strip_accents=settings.get("strip_accents"),
                handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            )
        _add_tokens(tokenizer, settings, repository)
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"Cannot read the tokenizer of {repository}: {error}") from error
    return tokenizer


def _read_if_there(repository: Repository, name: str) -> dict[str, Any]:
    return read_json(file) if (file := repository.file(name)) else {}


def _from_files(repository: Repository) -> Tokenizer:
    if file := repository.file("tokenizer.json"):
        return Tokenizer.from_buffer(file.read_bytes())
    if (vocabulary := repository.file("vocab.txt")) and not repository.file("bpe.codes"):
        return Tokenizer.from_str(BertWordPieceTokenizer(str(vocabulary)).to_str())
    if (vocabulary := repository.file("vocab.json")) and (merges := repository.file("merges.txt")):
        return _byte_pairs(vocabulary, merges)
    raise repository.lacks(
        "tokenizer.json",
        "It has neither BERT's vocab.txt nor RoBERTa's vocab.json and merges.txt. In a copy of it, transformers can "
        "write one: AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)",
    )


def _byte_pairs(vocabulary: Path, merges: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(str(vocabulary), str(merges)).to_str())
    ids = tokenizer.get_vocab()
    tokenizer.add_special_tokens([mark for mark in ("<s>", "<pad>", "</s>", "<unk>", "<mask>") if mark in ids])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", ids["</s>"]), ("<s>", ids["<s>"]))
    return tokenizer


def _add_tokens(tokenizer: Tokenizer, settings: dict[str, Any], repository: Repository) -> None:
    """In the order of their ids, since each takes the next that is free."""
    added = {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
    added = added or {n: {"content": text} for text, n in _read_if_there(repository, "added_tokens.json").items()}
    known = tokenizer.get_added_tokens_decoder()
    for number in sorted(set(added) - set(known)):
        tokenizer.add_tokens(
            [AddedToken(**{key: added[number][key] for key in _TOKEN_SETTINGS if key in added[number]})]
        )
