"""Score `spanglish`, lingua, and a model that is trained on language ids, on the scored fifth of language_ids.conll.

It needs `lingua-language-detector` and, for the speeds, an idle machine.
"""

import time
from collections.abc import Callable
from itertools import accumulate

from lingua import Language, LanguageDetectorBuilder

import csw_ner
from experiments import common
from experiments.languages import data

options = common.parser(__doc__)
options.set_defaults(threads=1)
args = common.start(options)
parts = data.parts(args.data)
gold, names = parts["scored"], {Language.ENGLISH: "en", Language.SPANISH: "es"}
detector = LanguageDetectorBuilder.from_languages(*names).with_preloaded_language_models().build()


def in_mixed_mode(tweets: common.Sentences) -> list[list[str]]:
    found = []
    for tweet in tweets:
        sections = detector.detect_multiple_languages_of(" ".join(tweet.tokens))
        starts = accumulate((len(token) + 1 for token in tweet.tokens[:-1]), initial=0)
        found.append(
            [next((names[s.language] for s in sections if s.start_index <= at < s.end_index), "") for at in starts]
        )
    return found


def word_by_word(tweets: common.Sentences) -> list[list[str]]:
    return [[names.get(detector.detect_language_of(token), "") for token in tweet.tokens] for tweet in tweets]


def by(tagger: csw_ner.Tagger) -> Callable[[common.Sentences], list[list[str]]]:
    return lambda tweets: [tweet.languages for tweet in tagger.predict(tweets, languages=True)]


systems = {
    "`spanglish`, which finds the entities too": by(csw_ner.load("spanglish")),
    "lingua, in its mixed mode": in_mixed_mode,
    "lingua, word by word": word_by_word,
    f"a model trained on the ids of {len(parts['rest']):,} other tweets": by(csw_ner.train("crf", parts["rest"])),
}
rows = []
for name, system in systems.items():
    system(parts["chosen on"][:200])
    started = time.perf_counter()
    found = system(gold)
    rows.append([name, *data.accuracies(gold, found), f"{sum(map(len, gold)) / (time.perf_counter() - started):,.0f}"])
common.report(
    args.results / "languages.md",
    common.table(["System", "Accuracy", "In the minority language", "Words a second"], rows),
    f"On the English and Spanish words of {len(gold):,} tweets. The answers `ne` and `other` count as "
    f"wrong, and lingua never gives them. Another {len(parts['chosen on']):,} tweets chose our settings. `spanglish` "
    f"learned from no labelled tweet, and from the text of neither part. One of {common.hardware()}.",
)
