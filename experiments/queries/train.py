"""What does the gazetteer add on code-mixed queries? The 2021 paper's Tables 2 to 5, and F1 against coverage."""

import json
from functools import cache
from pathlib import Path

import csw_ner
from experiments import common
from experiments.queries import report
from experiments.queries.data import TEST_SETS, QueryData, mention_keys

SETTINGS = {
    "members.min_steps": 0,
    "precision": "auto",
    "members.encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "members.frozen_layers": 6,
    "members.learning_rate": 2e-4,
    "members.head_learning_rate": 3e-3,
    "members.stage_one_epochs": 3,
    "members.epochs": 2,
}
MODELS = {
    "xlmr": {"members.fusion": "none"},
    "gazetteer-moe": {},
    "concatenation": {"members.fusion": "concatenate"},
    "one-stage": {"members.stage_one_epochs": 0},
    "more-hiding": {"members.hide_true_matches": 0.6},
}
COVERAGES, ABLATION_COVERAGES = (0, 25, 50, 75, 100), (0, 100)

options = common.parser(__doc__)
options.add_argument("--sets", type=Path, help="a folder of test sets such as EMBER's, named as in data.py")
options.add_argument("--train", type=Path, help="a folder of training files such as mLOWNER's, used as they are")
options.add_argument("--sentences", type=int, default=5600, help="how many of MultiCoNER's to train on")
options.add_argument("--queries", type=int, default=250, help="how many in each generated test set")
args = common.start(options)


def read_folder(folder: Path) -> dict[str, list[csw_ner.Sentence]]:
    files = {file.stem: csw_ner.read_corpus(file) for file in sorted(folder.glob("*.conll"))}
    if not files:
        raise SystemExit(f"{folder} holds no .conll file.")
    return files


def flat(sets: dict[str, list[csw_ner.Sentence]]) -> list[csw_ner.Sentence]:
    return [query for queries in sets.values() for query in queries]


data = QueryData(args.data, args.sentences)
train = flat(read_folder(args.train)) if args.train else data.train
dev = data.generate("dev", 60)
test = read_folder(args.sets) if args.sets else data.generate("test", args.queries)
if unknown := sorted(test.keys() - TEST_SETS):
    raise SystemExit(
        f"The set {unknown[0]} is in none of the paper's tables. Name each as one of: {', '.join(TEST_SETS)}"
    )
distractors = data.distractors(flat(dev) + flat(test))
comix = [name for name in test if name.startswith("comix")]


@cache
def names(coverage: int) -> csw_ner.Gazetteer:
    return distractors + data.share_of(flat(test), coverage)


@cache
def model(name: str) -> "csw_ner.Tagger":
    keys, lists = {**SETTINGS, **MODELS[name]}, None if name == "xlmr" else distractors
    return csw_ner.train(
        "gazetteer-moe", train, overrides=keys, gazetteer=lists, out=args.runs / f"queries/{name}", force=True
    )


@cache
def predicted(system: str, coverage: int, name: str) -> list[csw_ner.Sentence]:
    if system == "xlmr":
        return predicted(system, 0, name) if coverage else model(system).predict(test[name])
    tagger = csw_ner.load(system) if system == "lookup" else model(system)
    return tagger.with_gazetteer(names(coverage), keep_own=False).predict(test[name])


def comix_f1(system: str) -> dict[str, float]:
    coverages = COVERAGES if system in report.SYSTEMS else ABLATION_COVERAGES
    scores = {c: [csw_ner.score(test[name], predicted(system, c, name)).f1 for name in comix] for c in coverages}
    return {str(coverage): round(sum(f1) / len(f1), 4) for coverage, f1 in scores.items() if f1}


results = args.results / "queries"
curves = {system: comix_f1(system) for system in ("lookup", *MODELS)}
asked = mention_keys(flat(test))
summary = {
    "comix_f1": {system: curves.pop(system) for system in report.SYSTEMS},
    "ablations": curves,
    "encoder": model("xlmr").recipe.members[0].encoder,
    "training_examples": len(train),
    "test_queries": len(flat(test)),
    "test_names_in_training": round(len(asked & mention_keys(train)) / len(asked), 4),
}
common.report(results / "summary.json", json.dumps(summary, indent=1))
common.report(results / "tables.md", *report.paper_tables(test, predicted))
if comix:
    report.plot_coverage(summary["comix_f1"], results / "coverage.png")
    common.report(results / "coverage.md", *report.coverage_tables(summary, test, predicted))
