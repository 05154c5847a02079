"""spaCy's CPU tagger, trained by its own `train` on all the tweets, with the word vectors that our recipes have.

It needs the extra `spacy`. The model goes to --runs, and its labels for dev to --results.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train as run_training
from spacy.tokens import Doc, DocBin

import csw_ner
from csw_ner.corpus.tags import tags_from_spans
from experiments import common


def train_spacy(
    folder: Path, train: common.Sentences, dev: common.Sentences, steps: int, vectors: csw_ner.Vectors | None = None
) -> None:
    """Its `efficiency` settings. With vectors, that is the design of its `md` and `lg` pipelines."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch, blank = Path(name), spacy.blank("xx")
        settings = {"training.max_steps": steps}
        for part, sentences in (("train", train), ("dev", dev)):
            # Through spans, since spaCy refuses an entity that opens with I-.
            docs = [Doc(blank.vocab, list(s.tokens), ents=list(tags_from_spans(s.spans(), len(s)))) for s in sentences]
            DocBin(docs=docs).to_disk(scratch / f"{part}.spacy")
            settings |= {f"paths.{part}": str(scratch / f"{part}.spacy"), f"corpora.{part}.gold_preproc": True}
        if vectors is not None:
            blank.vocab.vectors = spacy.vectors.Vectors(strings=blank.vocab.strings, data=vectors.matrix.astype("f"))
            for word, row in vectors.row_of.items():
                blank.vocab.vectors.add(blank.vocab.strings.add(word), row=int(row))
            blank.to_disk(scratch / "vectors")
            settings["paths.vectors"] = str(scratch / "vectors")
            settings["components.tok2vec.model.embed.include_static_vectors"] = True
        init_config(lang="xx", pipeline=["ner"], optimize="efficiency").to_disk(scratch / "config")
        run_training(scratch / "config", scratch, overrides=settings)
        shutil.copytree(scratch / "model-best", folder, dirs_exist_ok=True)


def main() -> None:
    args = common.start(common.parser(__doc__))
    train, dev = common.eng_spa(args, "train", "dev")
    # It stops by itself, once dev F1 no longer rises.
    train_spacy(args.runs / "spacy", train, dev, steps=20_000, vectors=csw_ner.load_vectors("eng-spa-vectors"))
    nlp = spacy.load(args.runs / "spacy")
    docs = nlp.pipe(Doc(nlp.vocab, list(sentence.tokens)) for sentence in dev)
    predicted = [
        replace(sentence, tags=[f"{word.ent_iob_}-{word.ent_type_}" if word.ent_type_ else "O" for word in doc])
        for sentence, doc in zip(dev, docs, strict=True)
    ]
    csw_ner.write_corpus(args.results / "eng-spa/dev/spacy.txt", predicted, "lince")


if __name__ == "__main__":
    main()
