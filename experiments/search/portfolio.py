"""From the trials of library.py: choose the first points of `auto`, compare ways to select, and rank the keys.

It rewrites the package's portfolio.toml.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import tomli_w

import csw_ner.search
from csw_ner.search import open_search
from csw_ner.search.objective import Scoring
from csw_ner.search.selection import Candidate, Selector, Weights
from csw_ner.search.trained import Predictions
from experiments import common
from experiments.search.library import TRIALS, corpora

SIZE, SPLITS, SENTENCES_TO_CHOOSE_ON = 6, 5, 150
# Too slow to learn here. They have the settings of `xlmr`, and of experiments/queries for MiniLM.
TRANSFORMERS = {2: 2e-4, 3: 5e-5}

args = common.start(common.parser(__doc__))
searches, candidates, selectors, sizes, times = {}, {}, {}, {}, []
for name, _, dev in corpora(args):
    searches[name] = {kind: open_search(args.runs / f"library/{name}/{kind}") for kind in TRIALS}
    trials = [(search, trial) for search in searches[name].values() for trial in search.trials]
    candidates[name] = [
        Candidate(number, Predictions.load(search.folder / f"members/trial-{trial.number}"), trial.dev_f1, 1.0, "")
        for number, (search, trial) in enumerate(trials)
    ]
    times.append([trial.seconds for _, trial in trials])
    selectors[name], sizes[name] = Selector(dev, Scoring()), len(dev)
points, seconds = [trial.params for _, trial in trials], np.median(times, axis=0)


least = {name: selectors[name].loss(own) for name, own in candidates.items()}


def loss(chosen: Sequence[int]) -> float:
    """Return the ensemble's loss as a share of that of all the trials, on average over the corpora."""
    return fmean(selectors[n].loss([own[i] for i in chosen]) / least[n] for n, own in candidates.items())


portfolio: list[int] = []
for _ in range(SIZE):
    others = (number for number in range(len(points)) if number not in portfolio)
    before = loss(portfolio) if portfolio else 2.0
    # Between the gain itself, which would favour the dearest points, and the gain for each second.
    portfolio.append(max(others, key=lambda number: (before - loss([*portfolio, number])) / seconds[number] ** 0.5))

members = [{key.removeprefix("members."): value for key, value in points[number].items()} for number in portfolio]
for index, rate in TRANSFORMERS.items():
    branch = csw_ner.search.load_space("auto")["kind"].inputs()[1 + index]
    fixed = {key.removeprefix("members."): value.obj for key, value in branch.named_args if value.name == "literal"}
    members.append({**fixed, "learning_rate": rate, "swap_mentions": 0.1})
rounded = [{k: float(f"{v:.2g}") if isinstance(v, float) else v for k, v in member.items()} for member in members]
heading = "# The first points of `auto`. experiments/search/portfolio.py writes this file.\n\n"
text = "\n".join(f"[[members]]\n{tomli_w.dumps(member)}" for member in rounded)
Path(csw_ner.search.__file__).with_name("portfolio.toml").write_text(heading + text)


def best_single(selector: Selector, own: list[Candidate], is_used: np.ndarray) -> Weights:
    return {max(own, key=lambda candidate: selector.score_of({candidate: 1.0}, 0.0, is_used)): 1.0}


def greedy_by_f1(selector: Selector, own: list[Candidate], is_used: np.ndarray) -> Weights:
    def shares(chosen: list[Candidate]) -> Weights:
        return {candidate: chosen.count(candidate) / len(chosen) for candidate in chosen}

    chosen: list[Candidate] = []
    for _ in range(8):
        chosen.append(max(own, key=lambda candidate: selector.score_of(shares([*chosen, candidate]), 0.0, is_used)))
    return shares(chosen)


def as_a_search(selector: Selector, own: list[Candidate], is_used: np.ndarray) -> Weights:
    return selector.greedy(sorted(own, key=lambda c: -selector.score_of({c: 1.0}, 0.0, is_used)), is_used)


RULES: dict[str, Callable[[Selector, list[Candidate], np.ndarray], Weights]] = {
    "the best single trial": best_single,
    "the mean of all trials": lambda _, own, __: dict.fromkeys(own, 1 / len(own)),
    "greedy selection by F1": greedy_by_f1,
    "a search's selection": as_a_search,
    "the same, among the portfolio alone": lambda s, own, used: as_a_search(s, [own[i] for i in portfolio], used),
}
rows = []
for rule, select in RULES.items():
    scores, unbiased = defaultdict(list), []
    for (name, selector), split in product(selectors.items(), range(SPLITS)):
        is_used = np.random.default_rng(split).permutation(sizes[name]) < SENTENCES_TO_CHOOSE_ON
        weights = select(selector, candidates[name], is_used)
        scores[name].append(selector.score_of(weights, selector.bias_for(weights, is_used), ~is_used))
        unbiased.append(selector.score_of(weights, 0.0, ~is_used))
    rows.append([rule, *(means := list(map(fmean, scores.values()))), fmean(means), fmean(unbiased)])

shares = [{kind: search.importance() for kind, search in own.items()} for own in searches.values()]
ranked = [
    [f"{kind}: `{key.removeprefix('members.')}`", *(own[kind][key] for own in shares)]
    for kind in TRIALS
    for key in sorted(shares[0][kind], key=lambda key: -sum(own[kind][key] for own in shares))
    if any(own[kind][key] for own in shares)
]
common.report(
    args.results / "search/portfolio.md",
    common.table(["Held-out F1", *candidates, "Mean", "With no bias on `O`"], rows),
    f"Among the same {len(points)} random points of `auto` on each corpus, with no transformer. Each rule chooses on "
    f"{SENTENCES_TO_CHOOSE_ON} sentences of dev and is scored on the others, over {SPLITS} such splits. "
    "These dev sets chose the portfolio and the search's rule, so the last two rows are biased upwards.",
    common.table(["Importance, %", *candidates], ranked),
    f"From {' and '.join(map(str, TRIALS.values()))} trials of the two kinds, so trust only the larger shares.",
)
