"""Build `spanglish`, the model that ships in the package. It needs `csw-ner fetch fast` first.

A small network learns from the open corpora and from sentences made by templates. So does a teacher, XLM-R beside a
gated network. The small network is then fine-tuned on the teacher's labels for unlabelled tweets, with the templates'
names swapped into them. eng-spa's dev set chooses each bias on `O`, and nothing is trained on it. Each step leaves its
result in --runs, so a stopped build goes on where it was.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import csw_ner
from experiments import common
from experiments.spanglish import open_data
from experiments.spanglish.templates import written_sentences

WIDTH, COMMON_WORDS, PRUNED_WORDS = 128, 90_000, 400_000
WRITTEN_FOR_BASE, WRITTEN_FOR_TEACHER, WRITTEN_BESIDE_THE_TEACHER = 16_000, 8_000, 12_000
GOLD_BESIDE_THE_TEACHER = 300
"""Sentences of each corpus in the last step."""
UNLABELLED = {"spanglish-tweets": None, "spanish-tweets": 30_000, "english-tweets": 20_000}
"""How many lines of each file the teacher labels, where that is not all."""

options = common.parser(__doc__)
options.add_argument("--out", type=Path, default=Path("csw_ner/models/spanglish"))
options.add_argument("--only", choices=["base", "teacher"], help="do this step and stop, to do the two side by side")
args = common.start(options)
corpora, dev = open_data.labelled(args.data), open_data.eng_spa(args.data, "dev")
open_sentences = [sentence for sentences in corpora.values() for sentence in sentences]


def step(name: str, make: Callable[[Path], object]) -> Path:
    """The place of a step's result, which `make` is asked to fill if it is empty."""
    place = args.runs / "spanglish" / name
    if not place.exists():
        make(place)
    return place


def make_names(place: Path) -> None:
    csw_ner.Gazetteer(open_data.names(args.data)).save(place)


def make_vectors(place: Path) -> None:
    """The commonest words, those of the open texts, and names that share their rows and so cost only their letters."""
    table = csw_ner.load_vectors("eng-spa-vectors")
    texts = (line for file in (args.data / "unlabelled").iterdir() for line in file.read_text("utf-8").split("\n"))
    seen = {token.text for text in texts for token in csw_ner.tokenize(text)}
    seen |= {
        token for sentence in [*open_sentences, *written_sentences(args.data, 60_000)] for token in sentence.tokens
    }
    wanted = {*table.words[:COMMON_WORDS], *(form for word in seen for form in (word, word.title()))}
    paid_for = Counter(row for word, row in table.row_of.items() if word in wanted)
    wanted |= {word for word in table.words[:PRUNED_WORDS] if word.istitle() and table.row_of[word] in paid_for}
    csw_ner.reduce_vectors(table.only(wanted), WIDTH, remove=1).in_8_bits().save(place)


def small_recipe(vectors: object, **members: object) -> csw_ner.Recipe:
    """The network of `fast`, with the public gazetteers."""
    resources = {
        "vectors": vectors,
        "vector_rows": 0,
        "calendar_words": False,
        "gazetteers": [step("names", make_names)],
    }
    members = {"entity_free_share": 0.6, "swap_mentions": 0.3, "lower_case": 0.25, "upper_case": 0.08, **members}
    keys = {
        f"{table}.{key}": v
        for table, found in (("resources", resources), ("members", members))
        for key, v in found.items()
    }
    return csw_ner.load_recipe("fast", {"teacher.model": "", **keys})


def with_title_case(sentences: list[csw_ner.Sentence]) -> list[csw_ner.Sentence]:
    """With copies of a few in title case. Training puts others in lower case and in capitals by itself."""
    return sentences + [replace(s, tokens=list(map(str.capitalize, s.tokens))) for s in sentences[::32]]


def make_base(place: Path) -> None:
    gold = with_title_case(open_sentences + written_sentences(args.data, WRITTEN_FOR_BASE, seed=1))
    csw_ner.train(small_recipe(step("vectors", make_vectors), epochs=6), gold, dev, out=place)


def make_teacher(place: Path) -> None:
    gated = small_recipe("eng-spa-vectors", epochs=6)
    transformer = {
        "network": "moe",
        "fusion": "none",
        "placeholders": True,
        "frozen_layers": 4,
        "stage_one_epochs": 0,
        "epochs": 1,
        "learning_rate": 8e-5,
        "entity_free_share": 0.35,
        "batch_size": 512,
        "swap_mentions": 0.1,
        "lower_case": 0.25,
        "upper_case": 0.03,
    }
    recipe = csw_ner.Recipe(**{**dict(gated), "precision": "auto", "members": [*gated.members, transformer]})
    gold = open_sentences + written_sentences(args.data, WRITTEN_FOR_TEACHER, seed=2)
    trained = step("teacher-float32", lambda out: csw_ner.train(recipe, gold, dev, out=out))
    csw_ner.export(trained, place, int8=True)


def make_unlabelled(place: Path) -> None:
    lines = []
    for name, count in UNLABELLED.items():
        texts = (args.data / f"unlabelled/{name}.txt").read_text("utf-8").split("\n")
        lines += [texts[index] for index in np.random.default_rng(0).permutation(len(texts))[:count]]
    place.write_text("\n".join(lines), encoding="utf-8")


if args.only:
    step(args.only, {"base": make_base, "teacher": make_teacher}[args.only])
    raise SystemExit

gold = [sentence for found in corpora.values() for sentence in found[:GOLD_BESIDE_THE_TEACHER]]
gold = with_title_case(gold + written_sentences(args.data, WRITTEN_BESIDE_THE_TEACHER, seed=3))
lessons = {
    "teacher.model": step("teacher", make_teacher),
    "teacher.text": [step("unlabelled.txt", make_unlabelled)],
    "teacher.copies": 0,
    "members.epochs": 6,
    "members.batch_size": 512,
    "members.learning_rate": 0.002,
    "members.head_learning_rate": 0.0,
    "members.entity_free_share": 0.5,
    "members.swap_mentions": 0.4,
    "members.lower_case": 0.15,
    "members.upper_case": 0.12,
    **{f"members.{place}_dropout": 0.2 for place in ("input", "output", "context", "embedding")},
}
spanglish = csw_ner.train(step("base", make_base), gold, dev, overrides=lessons)
card = (args.out / "README.md").read_bytes() if args.out.exists() else None
spanglish.save(args.out, force=True)
if card:
    (args.out / "README.md").write_bytes(card)
print(f"Saved {args.out}. F1 on eng-spa dev: {100 * spanglish.evaluate(dev).f1:.2f}")
