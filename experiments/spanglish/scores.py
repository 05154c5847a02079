"""Score `spanglish` on eng-spa dev, beside spaCy and dslim/bert-base-NER. None of them was trained on eng-spa."""

import argparse
from dataclasses import replace
from pathlib import Path

import open_data
import spacy
from spacy.tokens import Doc

import csw_ner

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("data", type=Path, help="the data folder, laid out as in experiments/README.md")
options.add_argument("--spacy", default="es_core_news_md", help="that model, installed or as a folder")
options.add_argument("--out", type=Path, default=Path("experiments/results/spanglish/scores.md"))
options.add_argument("--threads", type=int)
args = options.parse_args()
csw_ner.configure(threads=args.threads)


def by_spacy(sentences: list[csw_ner.Sentence]) -> list[csw_ner.Sentence]:
    nlp = spacy.load(args.spacy)
    docs = nlp.pipe(Doc(nlp.vocab, list(sentence.tokens)) for sentence in sentences)
    tags = ([f"{word.ent_iob_}-{word.ent_type_}" if word.ent_type_ else "O" for word in doc] for doc in docs)
    return [csw_ner.Sentence(sentence.tokens, found) for sentence, found in zip(sentences, tags)]


def without_handles(predicted: list[csw_ner.Sentence]) -> list[csw_ner.Sentence]:
    """The corpus labels no handle, hashtag or link, which anyone who knew that would filter out."""
    return [
        replace(s, tags=["O" if word.startswith(("@", "#", "http")) else tag for word, tag in zip(s.tokens, s.tags)])
        for s in predicted
    ]


def row(*cells: object) -> str:
    return "| " + " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"


dev, spanglish = open_data.eng_spa_dev(args.data), csw_ner.load("spanglish")
systems = {
    "`spanglish`": spanglish.predict(dev),
    "`dslim/bert-base-NER`": csw_ner.load("hf:dslim/bert-base-NER").predict(dev),
    "spaCy's `es_core_news_md`": by_spacy(dev),
}
lines = [row("PER, LOC and ORG", "Precision", "Recall", "F1", "F1 with handles, hashtags and links filtered out")]
lines.append(row("---", *["--:"] * 4))
for name, predicted in systems.items():
    scores = csw_ner.score(dev, predicted)
    lines.append(
        row(name, scores.precision, scores.recall, scores.f1, csw_ner.score(dev, without_handles(predicted)).f1)
    )

types = ["PER", "LOC", "ORG", "PROD", "TITLE"]
rename = {**dict(zip(types, types)), "GROUP": "ORG", "*": "O"}
all_five = csw_ner.read_corpus(args.data / "eng-spa/dev.conll", rename=rename)
lines += ["", row("F1 of `spanglish`", *types, "All five"), row("---", *["--:"] * 6)]
for name, case in {"as written": str, "in lower case": str.lower, "in capitals": str.upper}.items():
    scores = spanglish.evaluate([replace(s, tokens=list(map(case, s.tokens))) for s in all_five])
    lines.append(row(name, *(scores.types[kind].f1 for kind in types), scores.f1))
lines += [
    "",
    "eng-spa dev, with GROUP as ORG. One seed. Dev chose the bias on `O` of `spanglish`, and nothing of the others.",
]
args.out.parent.mkdir(parents=True, exist_ok=True)
args.out.write_text("\n".join(lines) + "\n", encoding="utf-8")
print(*lines, sep="\n")
