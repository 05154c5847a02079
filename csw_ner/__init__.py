"""Named entity recognition for text that switches language mid-sentence.

Names are imported on first use, so that `import csw_ner` does not wait for TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from csw_ner.corpus.reading import read_corpus
    from csw_ner.corpus.sentence import Sentence
    from csw_ner.corpus.tags import Span
    from csw_ner.corpus.writing import write_corpus
    from csw_ner.errors import InputError
    from csw_ner.gazetteer.building import build_gazetteer
    from csw_ner.gazetteer.index import Gazetteer
    from csw_ner.gazetteer.lists import load_gazetteer
    from csw_ner.recipes.loading import load_recipe, save_recipe
    from csw_ner.recipes.schema import Recipe
    from csw_ner.results import Entity, TaggedText
    from csw_ner.runtime import configure
    from csw_ner.scoring.metrics import Scores, score
    from csw_ner.scoring.significance import compare
    from csw_ner.storage.resources import fetch
    from csw_ner.tagger import Tagger, load
    from csw_ner.text.tokenizer import tokenize
    from csw_ner.trainer import train
    from csw_ner.vectors.alignment import align_vectors
    from csw_ner.vectors.loading import load_vectors
    from csw_ner.vectors.reduction import reduce_vectors
    from csw_ner.vectors.table import Vectors
    from csw_ner.vectors.training import train_vectors

_HOMES = {
    "Entity": "results",
    "Gazetteer": "gazetteer.index",
    "InputError": "errors",
    "Recipe": "recipes.schema",
    "Scores": "scoring.metrics",
    "Sentence": "corpus.sentence",
    "Span": "corpus.tags",
    "TaggedText": "results",
    "Tagger": "tagger",
    "Vectors": "vectors.table",
    "align_vectors": "vectors.alignment",
    "build_gazetteer": "gazetteer.building",
    "compare": "scoring.significance",
    "configure": "runtime",
    "fetch": "storage.resources",
    "load": "tagger",
    "load_gazetteer": "gazetteer.lists",
    "load_recipe": "recipes.loading",
    "load_vectors": "vectors.loading",
    "read_corpus": "corpus.reading",
    "reduce_vectors": "vectors.reduction",
    "save_recipe": "recipes.loading",
    "score": "scoring.metrics",
    "tokenize": "text.tokenizer",
    "train": "trainer",
    "train_vectors": "vectors.training",
    "write_corpus": "corpus.writing",
}

__all__ = [
    "Entity",
    "Gazetteer",
    "InputError",
    "Recipe",
    "Scores",
    "Sentence",
    "Span",
    "TaggedText",
    "Tagger",
    "Vectors",
    "align_vectors",
    "build_gazetteer",
    "compare",
    "configure",
    "fetch",
    "load",
    "load_gazetteer",
    "load_recipe",
    "load_vectors",
    "read_corpus",
    "reduce_vectors",
    "save_recipe",
    "score",
    "tokenize",
    "train",
    "train_vectors",
    "write_corpus",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'csw_ner' has no attribute '{name}'")
    if _HOMES[name] == "tagger":
        import_module("csw_ner.runtime").start_tensorflow()
    return getattr(import_module(f"csw_ner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
