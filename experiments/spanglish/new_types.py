"""Teach `spanglish` a new type from 40 examples that label nothing else, and see what it learns and forgets."""

import random
import tomllib
from pathlib import Path

import numpy as np

import csw_ner
from experiments import common

OLD_TYPES = ["PER", "LOC", "ORG", "PROD", "TITLE"]
MATERIAL = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def examples(kind: str, half: int, count: int, seed: int) -> common.Sentences:
    lists = ([item.strip() for item in MATERIAL[kind][name].split("|")] for name in ("templates", "mentions"))
    templates, mentions = (items[len(items) // 2 :] if half else items[: len(items) // 2] for items in lists)
    rng, sentences = random.Random(seed), []
    for number in range(count):
        before, after = templates[number % len(templates)].split("{}")
        left, mention, right = (
            [t.text for t in csw_ner.tokenize(part)] for part in (before, rng.choice(mentions), after)
        )
        tags = [*["O"] * len(left), f"B-{kind}", *[f"I-{kind}"] * (len(mention) - 1), *["O"] * len(right)]
        sentences.append(csw_ner.Sentence([*left, *mention, *right], tags, labelled_types={kind}))
    return sentences


def old_types_dev(data: Path) -> common.Sentences:
    rename = {**dict(zip(OLD_TYPES, OLD_TYPES)), "GROUP": "ORG", "*": "O"}
    return csw_ner.read_corpus(data / "eng-spa/dev.conll", rename=rename, labelled_types=OLD_TYPES)


def measure(kind: str, seed: int, dev: common.Sentences, **options: object) -> list[float]:
    """F1 on the examples, on new ones and on the old types, and the new type's share of dev's tweets."""
    taught = examples(kind, 0, 40, seed)
    tagger = csw_ner.train("spanglish", taught, seed=seed, **options)
    predicted = tagger.predict(dev)
    fired = np.mean([any(span.label == kind for span in sentence.spans()) for sentence in predicted])
    new = tagger.evaluate(examples(kind, 1, 200, seed))
    return [tagger.evaluate(taught).f1, new.f1, csw_ner.score(dev, predicted).f1, float(fired)]


if __name__ == "__main__":
    args = common.start(common.parser(__doc__), small_networks=True)
    dev = old_types_dev(args.data)
    rows = [[kind, *np.mean([measure(kind, seed, dev) for seed in range(3)], axis=0)] for kind in MATERIAL]
    common.report(
        args.results / "spanglish/new-types.md",
        common.table(["New type", "F1 on the 40", "On new examples", "Old types", "% of dev's tweets given it"], rows),
        "The mean of three seeds, at the defaults, which were chosen with these same types. The examples are filled in "
        "from model-written templates, and the new ones share no template and no mention with them. The old types are "
        f"scored on eng-spa dev, where `spanglish` has {common.percent(csw_ner.load('spanglish').evaluate(dev).f1)}.",
    )
