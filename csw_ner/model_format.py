"""The format of a saved model. It stands apart so that it can be checked without importing TensorFlow."""

from csw_ner.storage.manifest import FolderFormat

MODEL_FORMAT = FolderFormat("model", version=1)
