"""A published tokenizer, from whichever files it came as."""

from pathlib import Path

from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors
from tokenizers.implementations import BertWordPieceTokenizer

from csw_ner.encoders.published_weights import read_json
from csw_ner.errors import InputError
from csw_ner.storage.hub import Repository


def find_tokenizer(repository: Repository) -> Tokenizer:
    try:
        if file := repository.file("tokenizer.json"):
            return Tokenizer.from_buffer(file.read_bytes())
        if (vocabulary := repository.file("vocab.txt")) and not repository.file("bpe.codes"):
            return _word_pieces(vocabulary, repository.file("tokenizer_config.json"))
        if (vocabulary := repository.file("vocab.json")) and (merges := repository.file("merges.txt")):
            return _byte_pairs(vocabulary, merges)
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"Cannot read the tokenizer of {repository}: {error}") from error
    raise InputError(
        f"{repository} lacks tokenizer.json, and has neither BERT's vocab.txt nor RoBERTa's vocab.json and merges.txt. "
        "In a copy of it, transformers can write one: AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)"
    )


def _word_pieces(vocabulary: Path, settings_file: Path | None) -> Tokenizer:
    settings = read_json(settings_file) if settings_file else {}
    made = BertWordPieceTokenizer(
        str(vocabulary),
        lowercase=settings.get("do_lower_case", True),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )
    return Tokenizer.from_str(made.to_str())


def _byte_pairs(vocabulary: Path, merges: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(str(vocabulary), str(merges)).to_str())
    ids = tokenizer.get_vocab()
    tokenizer.add_special_tokens([mark for mark in ("<s>", "<pad>", "</s>", "<unk>", "<mask>") if mark in ids])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", ids["</s>"]), ("<s>", ids["<s>"]))
    return tokenizer
