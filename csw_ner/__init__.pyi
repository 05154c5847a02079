# The public names. lazy_loader reads this file to make `__all__`, and imports each name on first use.

from .corpus.language_scores import LanguageScores as LanguageScores
from .corpus.language_scores import score_languages as score_languages
from .corpus.reading import read_corpus as read_corpus
from .corpus.relabelling import relabel as relabel
from .corpus.scoring import Scores as Scores
from .corpus.scoring import score as score
from .corpus.sentence import Sentence as Sentence
from .corpus.significance import compare as compare
from .corpus.significance import f1_interval as f1_interval
from .corpus.splits import split_corpus as split_corpus
from .corpus.tags import Span as Span
from .corpus.tokenizer import tokenize as tokenize
from .corpus.writing import write_corpus as write_corpus
from .errors import InputError as InputError
from .model.recipe import Recipe as Recipe
from .model.recipe import save_recipe as save_recipe
from .model.results import Entity as Entity
from .model.results import TaggedText as TaggedText
from .model.results import Word as Word
from .networks.augmentation import swap_mentions as swap_mentions
from .resources.gazetteer.index import Gazetteer as Gazetteer
from .resources.gazetteer.lists import build_gazetteer as build_gazetteer
from .resources.gazetteer.lists import load_gazetteer as load_gazetteer
from .resources.vectors.alignment import align_vectors as align_vectors
from .resources.vectors.alignment import reduce_vectors as reduce_vectors
from .resources.vectors.loading import load_vectors as load_vectors
from .resources.vectors.table import Vectors as Vectors
from .resources.vectors.training import train_vectors as train_vectors
from .runtime import configure as configure
from .tagging.cascade import cascade as cascade
from .tagging.export import export as export
from .tagging.tagger import Tagger as Tagger
from .tagging.tagger import load as load
from .training.fetching import fetch as fetch
from .training.line import train as train
from .training.start import load_recipe as load_recipe

__version__: str
