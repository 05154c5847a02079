"""Do `benchmark`'s intervals hold? These systems are equal by construction, so 95% of them should cover zero.

All are `small` on the same tweets. Each has its own number of copies of one entity-free tweet, which reshuffles
every epoch.
"""

from itertools import combinations

from csw_ner.benchmark import run_benchmark
from experiments import common

TWEETS, SYSTEMS = 2000, 8

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
harmless = min((tweet for tweet in train if not tweet.spans()), key=len)
copies = {str(count): [harmless] * count for count in range(SYSTEMS)}


def compared(names: list[str]) -> dict:
    """After the first call, every run is reused."""
    return run_benchmark(
        dict.fromkeys(names, "small"),
        train[:TWEETS],
        test=dev,
        more_data={name: copies[name] for name in names},
        overrides={"members.epochs": 10},
        out=args.runs / "intervals",
        jobs=args.jobs,
        threads=args.threads,
    ).systems


f1 = [score for system in compared(list(copies)).values() for score in system.f1]
intervals = [compared([first, second])[second].interval for first, second in combinations(copies, 2)]
covering, width = sum(low <= 0 <= high for low, high in intervals), sum(high - low for low, high in intervals)
common.report(
    args.results / "eng-spa/intervals.md",
    f"Of {len(intervals)} intervals between {SYSTEMS} equal systems, with three seeds each, {covering} cover zero. "
    f"Their mean width is {common.percent(width / len(intervals))} F1. The systems are `small` on {TWEETS:,} tweets, "
    f"whose runs score from {common.percent(min(f1))} to {common.percent(max(f1))}. "
    "The pairs share runs, and so are not independent.",
)
