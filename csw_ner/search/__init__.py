"""Hyperopt searches over recipe keys, which leave a model, resume exactly and scale out."""

from csw_ner.search.driver import run_search
from csw_ner.search.folder import open_search
from csw_ner.search.objective import Objective
from csw_ner.search.results import Search
from csw_ner.search.selection import Selection
from csw_ner.search.space import load_space
from csw_ner.search.trial import Trial

__all__ = ["Objective", "Search", "Selection", "Trial", "load_space", "open_search", "run_search"]
