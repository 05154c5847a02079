"""Build `spanglish`, the model that ships in the package. It needs `csw-ner fetch fast` first.

A small network learns from the open corpora and from sentences made by templates. So does a teacher, XLM-R beside a
gated network. The small network is then fine-tuned on the teacher's labels for unlabelled tweets, with the templates'
names swapped into them: first on tweets of both languages, then on the mixed ones alone. eng-spa's dev set chooses each
bias on `O`, and nothing is trained on it. Each step leaves its result in --runs, so a stopped build goes on from there.

Then run `languages.build`, which adds its languages.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import csw_ner
from experiments import common
from experiments.spanglish import open_data
from experiments.spanglish.templates import with_typos, written_sentences

WIDTH, COMMON_WORDS, PRUNED_WORDS = 128, 90_000, 400_000
GOLD_BESIDE_THE_TEACHER = 300
"""Sentences of each corpus that the student meets again."""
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
    gold = with_title_case(open_sentences + written_sentences(args.data, 16_000, seed=1))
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
    gold = open_sentences + written_sentences(args.data, 8_000, seed=2)
    trained = step("teacher-float32", lambda out: csw_ner.train(recipe, gold, dev, out=out))
    csw_ner.export(trained, place, int8=True)


def make_unlabelled(place: Path, files: dict[str, int | None]) -> None:
    lines = []
    for name, count in files.items():
        texts = (args.data / f"unlabelled/{name}.txt").read_text("utf-8").split("\n")
        lines += common.shuffled(texts, np.random.default_rng(0))[:count]
    place.write_text("\n".join(lines), encoding="utf-8")


def distil(start: Path, text: Path, written: list[csw_ner.Sentence], **members: float) -> csw_ner.Tagger:
    gold = [sentence for found in corpora.values() for sentence in found[:GOLD_BESIDE_THE_TEACHER]]
    keys = {"teacher.model": step("teacher", make_teacher), "teacher.text": [text], "teacher.copies": 0}
    members = {"batch_size": 512, "head_learning_rate": 0.0, "lower_case": 0.15, **members}
    keys |= {f"members.{key}": value for key, value in members.items()}
    return csw_ner.train(start, with_title_case(gold + written), dev, overrides=keys)


def dropout(rate: float) -> dict[str, float]:
    return {f"{place}_dropout": rate for place in ("input", "output", "context", "embedding")}


def make_student(place: Path) -> None:
    text = step("unlabelled.txt", lambda out: make_unlabelled(out, UNLABELLED))
    written = written_sentences(args.data, 12_000, seed=3)
    keys = {"epochs": 6, "learning_rate": 0.002, "entity_free_share": 0.5, "swap_mentions": 0.4, "upper_case": 0.12}
    distil(step("base", make_base), text, written, **keys, **dropout(0.2)).save(place)


def make_spanglish() -> csw_ner.Tagger:
    text = step("mixed.txt", lambda out: make_unlabelled(out, {"spanglish-tweets": None}))
    written = with_typos(written_sentences(args.data, 6_000, seed=4))
    keys = {"epochs": 10, "learning_rate": 0.001, "entity_free_share": 0.8, "swap_mentions": 0.5, "upper_case": 0.08}
    return distil(step("student", make_student), text, written, **keys, **dropout(0.15))


if args.only:
    step(args.only, {"base": make_base, "teacher": make_teacher}[args.only])
    raise SystemExit

spanglish = make_spanglish()
spanglish.save(args.out, force=True)
print(f"Saved {args.out}. F1 on eng-spa dev: {100 * spanglish.evaluate(dev).f1:.2f}")
