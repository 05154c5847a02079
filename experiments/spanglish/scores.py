"""Score `spanglish` on eng-spa dev, beside spaCy and dslim/bert-base-NER. None of them was trained on eng-spa."""

from dataclasses import replace

import spacy
from spacy.tokens import Doc

import csw_ner
from experiments import common
from experiments.spanglish import open_data
from experiments.spanglish.templates import written_sentences
from experiments.spanglish.today import todays_texts

options = common.parser(__doc__)
options.add_argument("--spacy", default="es_core_news_md", help="that model, installed or as a folder")
args = common.start(options)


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


dev, spanglish = open_data.eng_spa(args.data, "dev"), csw_ner.load("spanglish")
systems = {
    "`spanglish`": spanglish.predict(dev),
    "`dslim/bert-base-NER`": csw_ner.load("hf:dslim/bert-base-NER").predict(dev),
    "spaCy's `es_core_news_md`": by_spacy(dev),
}
peers = []
for name, predicted in systems.items():
    scores, filtered = (csw_ner.score(dev, tags) for tags in (predicted, without_handles(predicted)))
    peers.append([name, scores.precision, scores.recall, scores.f1, filtered.f1])

types = ["PER", "LOC", "ORG", "PROD", "TITLE"]
rename = {**dict(zip(types, types)), "GROUP": "ORG", "*": "O"}
all_five = csw_ner.read_corpus(args.data / "eng-spa/dev.conll", rename=rename)
texts = {
    name: [replace(s, tokens=list(map(case, s.tokens))) for s in all_five]
    for name, case in {"as written": str, "in lower case": str.lower, "in capitals": str.upper}.items()
}
texts["today's texts"] = today = todays_texts()
cases = []
for name, sentences in texts.items():
    scores = spanglish.evaluate(sentences)
    cases.append([name, *(scores.types[kind].f1 for kind in types), scores.f1])

scores = spanglish.evaluate(csw_ner.read_corpus(args.data / "wnut17/emerging.test.annotated", rename=open_data.WNUT))
cases.insert(0, ["WNUT-17's test set", *(scores.types[kind].f1 for kind in types), scores.f1])

# The same model wrote the templates' names and today's texts, so the names that they share flatter the score.
written = common.names_in(written_sentences(args.data, 60_000))
tagged_today = spanglish.predict(today)
by_novelty = [
    [name, *common.f1_by_listing(today, [tagged_today], written, listed=listed)]
    for name, listed in {"that the templates also use": True, "that they do not": False}.items()
]
common.report(
    args.results / "spanglish/scores.md",
    common.table(["PER, LOC and ORG", "Precision", "Recall", "F1", "F1 with no handle, hashtag or link"], peers),
    common.table(["F1 of `spanglish`", *types, "All five"], cases),
    common.table(["Names in today's texts", "Mentions", "F1"], by_novelty),
    "eng-spa dev, with GROUP as ORG. One seed. Dev chose the settings of `spanglish`, and nothing of the others. "
    "Today's texts are the 300 model-labelled chats, reviews, posts and queries of today.txt.",
)
