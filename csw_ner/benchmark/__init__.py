"""Several systems over seeds or folds, and the table that a paper prints."""

from csw_ner.benchmark.results import Benchmark, SystemScores
from csw_ner.benchmark.running import run_benchmark

__all__ = ["Benchmark", "SystemScores", "run_benchmark"]
