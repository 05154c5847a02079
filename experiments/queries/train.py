"""What does the gazetteer add on code-mixed queries? The 2021 paper's Tables 2 to 5, and F1 against coverage."""

import json
from functools import cache
from pathlib import Path

import common
import query_report
from query_data import TEST_SETS, QueryData

import csw_ner
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.queries.names import mention_keys
from csw_ner.storage.atomic import write_text
from csw_ner.storage.hashing import hash_value

SETTINGS = {
    "precision": "auto",
    "members.encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "members.frozen_layers": 6,
    "members.learning_rate": 2e-4,
    "members.head_learning_rate": 3e-3,
    "members.stage_one_epochs": 3,
    "members.epochs": 2,
    "members.hide_matches": 0.0,
    "members.hide_true_matches": 0.6,
    "members.add_true_matches": 0.05,
    "members.add_false_matches": 0.01,
}
MODELS = {
    "xlmr": {"members.fusion": "none"},
    "gazetteer-moe": {},
    "concatenation": {"members.fusion": "concatenate"},
    "one-stage": {"members.stage_one_epochs": 0},
    "no-hiding": {"members.hide_true_matches": 0.0},
}
COVERAGES, ABLATION_COVERAGES = (0, 25, 50, 75, 100), (0, 100)

options = common.parser(__doc__)
options.add_argument("--sets", type=Path, help="a folder of test sets such as EMBER's, named as in query_data.py")
options.add_argument("--train", type=Path, help="a folder of training files such as mLOWNER's, used as they are")
options.add_argument("--sentences", type=int, default=5600, help="how many of MultiCoNER's to train on")
options.add_argument("--queries", type=int, default=250, help="how many in each generated test set")
options.add_argument("--only", nargs="+", choices=MODELS, help="train and run these, and write no report")
options.add_argument("--dev", action="store_true", help="with --only: print CoMix F1 on the dev names, for tuning")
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
sets = dev if args.dev else test
comix = [name for name in sets if name.startswith("comix")]


@cache
def names(coverage: int) -> csw_ner.Gazetteer:
    return distractors + data.share_of(flat(sets), coverage)


@cache
def model(name: str) -> "csw_ner.Tagger":
    recipe = csw_ner.load_recipe("gazetteer-moe", {**SETTINGS, **args.overrides, **MODELS[name]})
    return common.trained(
        recipe, args.runs / f"queries-{name}", train, gazetteer=None if name == "xlmr" else distractors
    )


def look_up(query: csw_ner.Sentence, gazetteer: csw_ner.Gazetteer) -> csw_ner.Sentence:
    """The longest matches. A name of several types takes the first in alphabetical order."""
    spans = [Span(start, end, types[0]) for start, end, types in gazetteer.longest_matches(query.tokens)]
    return csw_ner.Sentence(query.tokens, tags_from_spans(spans, len(query)))


@cache
def predicted(system: str, coverage: int, name: str) -> list[csw_ner.Sentence]:
    """Kept beside the model, so that a killed run goes on, and so that runs with --only can share the work."""
    if system == "lookup":
        return [look_up(query, names(coverage)) for query in sets[name]]
    if system == "xlmr" and coverage:
        return predicted(system, 0, name)
    key = hash_value([model(system).record, [query.tokens for query in flat(sets)]])[:12]
    file = args.runs / f"queries-predictions/{system}-{key}/{name}-{coverage}.conll"
    if not file.exists():
        tagger = model(system) if system == "xlmr" else model(system).with_gazetteer(names(coverage))
        csw_ner.write_corpus(file, tagger.predict(sets[name]))
    return csw_ner.read_corpus(file)


def comix_f1(system: str) -> dict[str, float]:
    coverages = COVERAGES if system in query_report.SYSTEMS else ABLATION_COVERAGES
    scores = {c: [csw_ner.score(sets[name], predicted(system, c, name)).f1 for name in comix] for c in coverages}
    return {str(coverage): round(sum(f1) / len(f1), 4) for coverage, f1 in scores.items() if f1}


if args.only:
    for system in args.only:
        print(system, comix_f1(system), flush=True)
    raise SystemExit
if args.dev:
    raise SystemExit("--dev needs --only: reports are of the test sets.")

results = args.results / "queries"
curves = {system: comix_f1(system) for system in ("lookup", *MODELS)}
asked = mention_keys(flat(test))
summary = {
    "comix_f1": {system: curves.pop(system) for system in query_report.SYSTEMS},
    "ablations": curves,
    "encoder": model("xlmr").recipe.members[0].encoder,
    "training_examples": len(train),
    "test_queries": len(flat(test)),
    "test_names_in_training": round(len(asked & mention_keys(train)) / len(asked), 4),
}
write_text(results / "summary.json", json.dumps(summary, indent=1) + "\n")
common.report(results / "tables.md", *query_report.paper_tables(test, predicted))
if comix:
    query_report.plot_coverage(summary["comix_f1"], results / "coverage.png")
    common.report(results / "coverage.md", *query_report.coverage_tables(summary, test, predicted))
