# The public names. lazy_loader reads this file to make `__all__`, and imports each name on first use.

from .augmentation.names import swap_mentions as swap_mentions
from .corpus.reading import read_corpus as read_corpus
from .corpus.relabelling import relabel as relabel
from .corpus.sentence import Sentence as Sentence
from .corpus.tags import Span as Span
from .corpus.writing import write_corpus as write_corpus
from .errors import InputError as InputError
from .gazetteer.building import build_gazetteer as build_gazetteer
from .gazetteer.index import Gazetteer as Gazetteer
from .gazetteer.lists import load_gazetteer as load_gazetteer
from .recipes.loading import save_recipe as save_recipe
from .recipes.schema import Recipe as Recipe
from .runtime import configure as configure
from .scoring.metrics import Scores as Scores
from .scoring.metrics import score as score
from .scoring.significance import compare as compare
from .scoring.significance import f1_interval as f1_interval
from .tagging.cascade import cascade as cascade
from .tagging.export import export as export
from .tagging.results import Entity as Entity
from .tagging.results import TaggedText as TaggedText
from .tagging.tagger import Tagger as Tagger
from .tagging.tagger import load as load
from .text.tokenizer import tokenize as tokenize
from .training.fetching import fetch as fetch
from .training.run import train as train
from .training.start import load_recipe as load_recipe
from .vectors.alignment import align_vectors as align_vectors
from .vectors.loading import load_vectors as load_vectors
from .vectors.reduction import reduce_vectors as reduce_vectors
from .vectors.table import Vectors as Vectors
from .vectors.training import train_vectors as train_vectors

__version__: str
