"""The peer of `crf`: what a user of sklearn-crfsuite would write. It has words, shapes and character 3- to 5-grams.

Run as `plain_crfsuite.py TRAIN DEV OUT`, it trains, and writes its labels for DEV. It imports nothing of csw_ner.
"""

import re
import sys
from pathlib import Path

import sklearn_crfsuite


def read(path: str | Path) -> list[list[list[str]]]:
    blocks = Path(path).read_text("utf-8").strip().split("\n\n")
    return [[line.split("\t") for line in block.split("\n")] for block in blocks]


def features(words: list[str]) -> list[list[str]]:
    lower = [word.lower() for word in words]
    shapes = [
        re.sub(r"(.)\1+", r"\1", re.sub(r"\d", "d", re.sub("[A-Z]", "X", re.sub("[a-z]", "x", w)))) for w in words
    ]
    rows = []
    for place, word in enumerate(f"<{word}>" for word in lower):
        row = ["bias", *(word[start : start + n] for n in (3, 4, 5) for start in range(len(word) - n + 1))]
        for other in range(max(place - 1, 0), min(place + 2, len(words))):
            row += [f"{other - place}w={lower[other]}", f"{other - place}s={shapes[other]}"]
        rows.append(row)
    return rows


def train(path: str | Path) -> sklearn_crfsuite.CRF:
    corpus = read(path)
    crf = sklearn_crfsuite.CRF(c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    return crf.fit(
        [features([row[0] for row in rows]) for rows in corpus], [[row[-1] for row in rows] for rows in corpus]
    )


if __name__ == "__main__":
    labels = train(sys.argv[1]).predict([features([row[0] for row in rows]) for rows in read(sys.argv[2])])
    Path(sys.argv[3]).write_text("".join("\n".join(own) + "\n\n" for own in labels))
