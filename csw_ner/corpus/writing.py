"""The shared tasks' two submission formats. `calcs` is also plain two-column CoNLL."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.atomic import write_together
from csw_ner.files.lines import StrPath

SubmissionFormat = Literal["calcs", "lince"]

CALCS_TYPES = ("EVENT", "GROUP", "LOC", "ORG", "OTHER", "PER", "PROD", "TIME", "TITLE")


def format_sentence(sentence: Sentence, format: SubmissionFormat = "calcs") -> str:
    """Return a line for each token, and the blank line that ends the sentence."""
    if sentence.tags is None:
        raise InputError("Only tagged sentences can be written.")
    if format == "lince":
        return "".join(f"{tag}\n" for tag in sentence.tags) + "\n"
    for token in sentence.tokens:
        if not token or any(character in token for character in "\t\r\n"):
            raise InputError(f"The token {token!r} cannot stand in a tab-separated file.")
    return "".join(f"{token}\t{tag}\n" for token, tag in zip(sentence.tokens, sentence.tags)) + "\n"


def write_corpus(path: StrPath, sentences: Iterable[Sentence], format: SubmissionFormat = "calcs") -> None:
    """Write tagged sentences, with a blank line after each. The file appears whole or not at all.

    Args:
        path: Where to. A suffix such as `.gz` compresses it.
        sentences: Sentences with tags.
        format: `calcs` has a token, a tab and a label on each line, and `lince` the label alone.

    Example:
        csw_ner.write_corpus("submission.txt", tagger.predict("test.conll"), "lince")
    """
    write_together({Path(path): corpus_bytes(sentences, format)})


def corpus_bytes(sentences: Iterable[Sentence], format: SubmissionFormat) -> bytes:
    if format not in get_args(SubmissionFormat):
        raise InputError(f"There is no format '{format}'. {did_you_mean(format, get_args(SubmissionFormat))}")
    text = "".join(format_sentence(sentence, format) for sentence in sentences)
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        around = text[max(error.start - 20, 0) : error.end + 20]
        raise InputError(f"{around!r} holds half of a surrogate pair, which is not text.") from error
