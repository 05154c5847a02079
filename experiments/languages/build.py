"""Teach `spanglish` its languages with no labelled data, and add the result to its folder.

English and Spanish tweets are spliced into mixed ones, whose ids are known. The tagger that learns from those then
labels real Spanglish, and learns again from both. All of these labels are model-made. The tweets of
language_ids.conll that choose settings or are scored are left out of the text.
"""

import json
import math
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import csw_ner
from csw_ner.corpus.folding import text_key
from csw_ner.corpus.normalizer import token_kind
from csw_ner.corpus.tokenizer import split_words
from csw_ner.crf.features import CrfKeys
from csw_ner.files.hashing import hash_file, hash_value
from csw_ner.model.languages import FILE, LanguageTagger
from csw_ner.model.sources import BUNDLED, open_model
from csw_ner.tagging.tagger import model_of
from experiments import common
from experiments.common import Sentences
from experiments.languages import data

SPLICED, ROUNDS = 24_000, 2
# Context counts for less than by default, since a lone word of the other language is common.
KEYS = CrfKeys(c1=0.05, c2=0.3, shortest_ngram=1, window=1, iterations=50)
MODEL = open_model("spanglish")
# The corpora count these as English, though tweets in any language have them.
ENGLISH = {"rt", "lol", "lmao", "omg", "ok", "wtf", "dm", "bye", "app", *("ha" * count for count in range(2, 9))}


def read_texts(file: Path) -> Sentences:
    lines = file.read_text("utf-8").splitlines()
    words = (line.split() if "spanglish" in file.name else split_words(line, "tweet") for line in lines)
    return [csw_ner.Sentence(own) for own in words if own]


def is_word(token: str) -> bool:
    return any(map(str.isalpha, token)) and token_kind(token) in (None, "hashtag") and token[0] not in ":;@"


def lexicon_of(english: Sentences, spanish: Sentences) -> dict[str, str]:
    """Return the language of each word that is clearly commoner in one language's tweets than in the other's."""
    counts = [Counter(word.lower() for s in own for word in s.tokens if is_word(word)) for own in (english, spanish)]
    prior, lexicon = math.log(counts[1].total() / counts[0].total()), {}
    for word in counts[0] | counts[1]:
        log_odds = prior + math.log((counts[0][word] + 0.3) / (counts[1][word] + 0.3))
        # Spanish tweets borrow more than English ones, and short words are often of both languages.
        if not (-3 < log_odds < 3 if len(word) < 4 else -2 < log_odds < 0.5):
            lexicon[word] = "en" if log_odds > 0 else "es"
    return lexicon | dict.fromkeys(ENGLISH, "en")


def corrected(tweets: Sentences, lexicon: dict[str, str]) -> Sentences:
    """Put right the ids of marks, of the names that the entity tagger is sure of, and of the lexicon's words."""

    def id_of(word: str, tag: str, guess: str) -> str:
        if not is_word(word) or tag != "O":
            return "other" if tag == "O" else "ne"
        return lexicon.get(word.lower(), guess)

    found = csw_ner.Tagger(MODEL).tag([s.tokens for s in tweets], min_score=0.5)
    return [replace(s, languages=list(map(id_of, s.tokens, own.tags, s.languages))) for s, own in zip(tweets, found)]


def in_language(tweets: Sentences, language: str) -> Sentences:
    return [replace(tweet, languages=[language] * len(tweet)) for tweet in tweets]


def spliced(host: csw_ner.Sentence, guest: csw_ner.Sentence, rng: random.Random) -> csw_ner.Sentence:
    """Put a word or a phrase of the guest into the host, go on with the guest to its end, or leave the host alone."""
    ours, theirs = (list(zip(s.tokens, s.languages)) for s in (host, guest))
    cut, start = rng.randint(0, len(ours)), rng.randrange(len(theirs))
    size = rng.choice([0, 1, 1, 1, 1, 2, 3, None])
    words = ours[:cut] + (theirs[start:] if size is None else theirs[start : start + size] + ours[cut:])
    return csw_ner.Sentence([word for word, _ in words], languages=[language for _, language in words])


def taught(sentences: Sentences) -> csw_ner.Tagger:
    return csw_ner.Tagger(replace(MODEL, languages=LanguageTagger.fit(MODEL.prepare(sentences), True, KEYS)))


def install(tagger: csw_ner.Tagger, folder: Path) -> None:
    """Add one file to the folder and its manifest, and leave the others as they are."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if FILE not in manifest["files"]:
        manifest["record"]["earlier_hashes"] = [hash_file(folder / "manifest.json")]
    # Weaker transitions trade a little accuracy overall for more on the words of a tweet's minority language.
    languages = model_of(tagger).languages
    replace(languages, transitions=0.7 * languages.transitions, name_bias=1.0).save(folder)
    manifest |= {"format_version": 4, "files": manifest["files"] | {FILE: hash_file(folder / FILE)}}
    del manifest["checksum"]
    sealed = json.dumps(manifest | {"checksum": hash_value(manifest)}, indent=1, ensure_ascii=False)
    (folder / "manifest.json").write_text(sealed + "\n", encoding="utf-8")


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--out", type=Path, default=BUNDLED / "spanglish", help="the model's folder")
    args = common.start(options)
    rng, parts = random.Random(0), data.parts(args.data)
    english, spanish, mixed = (
        read_texts(args.data / f"unlabelled/{name}-tweets.txt") for name in ("english", "spanish", "spanglish")
    )
    withheld = {text_key(tweet.tokens) for tweet in parts["chosen on"] + parts["scored"]}
    english, spanish, mixed = (
        [s for s in own if text_key(s.tokens) not in withheld] for own in (english, spanish, mixed)
    )
    lexicon = lexicon_of(english, spanish)
    samples = (in_language(rng.sample(own, SPLICED), name) for own, name in ((english, "en"), (spanish, "es")))
    pairs = zip(*(corrected(sample, lexicon) for sample in samples))
    made = [spliced(*rng.sample(pair, 2), rng) for pair in pairs]
    own: Sentences = []
    for round_number in range(1, ROUNDS + 1):
        tagger = taught(made + own)
        found = [s.languages for s in tagger.predict(parts["chosen on"], languages=True)]
        print("Accuracy on the tweets that choose settings:", data.accuracies(parts["chosen on"], found), flush=True)
        if round_number < ROUNDS:
            own = corrected(tagger.predict(mixed, languages=True), lexicon)
    install(tagger, args.out)


if __name__ == "__main__":
    main()
