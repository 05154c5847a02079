"""The format of a saved model. It stands apart so that a place can be checked without loading a model."""

from csw_ner.files.manifest import CARD, FolderFormat

MODEL_FORMAT = FolderFormat("model", version=3, unlisted=(CARD,))
