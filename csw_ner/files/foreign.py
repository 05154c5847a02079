"""Naming a file that is not text, so that nobody is told to try another encoding on it."""

from pathlib import Path

from csw_ner.errors import InputError

SIGNATURE_BYTES = 8

_AS_TEXT = "Save it as CSV or JSON lines first."
_RENAME = "Give it the suffix {}, and it will be read."
_SIGNATURES = {
    b"PAR1\x15": ("a Parquet file", _AS_TEXT),
    b"ARROW1": ("an Arrow file", _AS_TEXT),
    b"\xff\xff\xff\xff": ("an Arrow stream", _AS_TEXT),
    b"SQLite f": ("an SQLite database", _AS_TEXT),
    b"\xd0\xcf\x11\xe0": ("an Excel or Word file (xls, doc)", _AS_TEXT),
    b"%PDF-": ("a PDF file", "Extract its text first."),
    b"PK\x03\x04": ("a zip archive", "Unpack it first."),
    b"7z\xbc\xaf": ("a 7z archive", "Unpack it first."),
    b"Rar!\x1a": ("a RAR archive", "Unpack it first."),
    b"\x1f\x8b": ("compressed with gzip", _RENAME.format(".gz")),
    b"BZh91AY": ("compressed with bzip2", _RENAME.format(".bz2")),
    b"\xfd7zXZ": ("compressed with xz", _RENAME.format(".xz")),
    b"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _RENAME.format(".zst")),
    **{bytes([0x80, protocol]): ("a pickle", "Pickles can run code, so none is read.") for protocol in range(2, 6)},
}
# These are zip archives or have no signature, so their names say more than their first bytes.
_SUFFIXES = {
    ".xlsx": ("an Excel workbook (xlsx)", _AS_TEXT),
    ".ods": ("an OpenDocument spreadsheet (ods)", _AS_TEXT),
    ".docx": ("a Word document (docx)", "Save it as plain text first."),
    ".parquet": ("a Parquet file", _AS_TEXT),
    ".spacy": ("a spaCy DocBin", _AS_TEXT),
    ".tar": ("a tar archive", "Unpack it first."),
    ".tgz": ("a tar archive", "Unpack it first."),
}


def refuse_foreign(path: Path, start: bytes) -> None:
    """`path` has no compression's suffix, and `start` is the first bytes of its content."""
    by_content = (found for signature, found in _SIGNATURES.items() if start.startswith(signature))
    if found := _SUFFIXES.get(path.suffix.lower()) or next(by_content, None):
        raise InputError(f"{path} is {found[0]}, which cannot be read as it is. {found[1]}")
