"""How well `--fuzzy` finds mistyped products, how often it fires in ordinary tweets, and what it costs in speed."""

import csv
import random
import time
from collections.abc import Callable

import csw_ner
from experiments import common

KINDS = ("apple-devices", "cell-phone-models", "automobile-models", "soft-drink-brands", "mobile-apps", "toy-lines")
CONTEXTS = ("me compré {} ayer y ya no sirve", "is {} worth it or no?", "quiero devolver {}", "{} salió muy caro")

options = common.parser(__doc__)
options.add_argument("--seed", type=int, default=1, help="the rules were chosen on the lists and tweets of seed 0")
args = common.start(options)
rng = random.Random(args.seed)


def names_in(file: str) -> list[dict[str, str]]:
    with (args.data / "gazetteers/more" / file).open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def typo(name: str) -> str:
    """A letter is dropped, doubled, replaced or swapped, in the longest word."""
    word = max(name.split(), key=lambda word: len(word) * word.isalpha())
    if len(word) < 4 or not word.isalpha():
        return name
    at = rng.randrange(1, len(word) - 1)
    middle = rng.choice(
        [word[at + 1], word[at] * 2 + word[at + 1], rng.choice("aeinrs") + word[at + 1], word[at + 1] + word[at]]
    )
    return name.replace(word, word[:at] + middle + word[at + 2 :], 1)


CHANGES: dict[str, Callable[[str], str]] = {
    "one typo": typo,
    "a plural": lambda name: name + "s" if name[-1].isalpha() and name[-1] != "s" else name,
    "joined words": lambda name: "".join(name.rsplit(" ", 1)),
    "a hyphen as a space": lambda name: name.replace("-", " "),
}


def lookup(names: list[str], model: str = "lookup", fuzzy: bool = True) -> csw_ner.Tagger:
    return csw_ner.load(model).with_overlay(csw_ner.Gazetteer((name, "PROD", "", name) for name in names), fuzzy=fuzzy)


popular = {csw_ner.Gazetteer.key(row["name"]): row["name"] for row in names_in("popular.tsv") if row["kind"] in KINDS}
products = rng.sample(sorted(popular.values()), 300)
tagger, rows = lookup(products), []
for title, change in CHANGES.items():
    typed = [(name, changed) for name in products if (changed := change(name.lower())) != name.lower()]
    found = tagger.tag(rng.choice(CONTEXTS).format(changed) for _, changed in typed)
    right = sum(name in [entity.id for entity in result.entities] for (name, _), result in zip(typed, found))
    rows.append([title, len(typed), right / len(typed)])

tweets = rng.sample((args.data / "unlabelled/spanglish-tweets.txt").read_text("utf-8").splitlines(), 10_000)
loose = [entity for result in tagger.tag(tweets) for entity in result.entities if entity.score < 1]
print([(entity.text, entity.id) for entity in loose])

many = rng.sample(
    sorted({row["name"] for file in ("dbpedia-products.tsv", "wikipedia-films.tsv") for row in names_in(file)}), 100_000
)
seconds = []
for own in (csw_ner.load("spanglish"), lookup(many, "spanglish", fuzzy=False), lookup(many, "spanglish")):
    started = time.perf_counter()
    own.tag(["warming up"])
    ready = time.perf_counter()
    own.tag(tweets)
    seconds.append((time.perf_counter() - ready, ready - started))
common.report(
    args.results / "catalogue.md",
    common.table(["Mistyped by", "Mentions", "Right id, %"], rows),
    f"A list of 300 products, mistyped by rule. In {len(tweets):,} Spanglish tweets it has {len(loose)} matches that "
    "are not exact, right or wrong.",
    f"With {len(many):,} names, `spanglish` keeps {seconds[0][0] / seconds[2][0]:.0%} of the speed that it has with no "
    f"overlay, and {seconds[1][0] / seconds[2][0]:.0%} of that with an exact one. Indexing them takes "
    f"{seconds[2][1]:.0f} s at the start. {common.hardware()}.",
)
