"""Do the 200 tweets that `tag --choose` keeps fine-tune `spanglish` better than 200 random ones?"""

import numpy as np

import csw_ner
from experiments import common

LABELLED, POOL, DRAWS = 200, 5000, 3

args = common.start(common.parser(__doc__), small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")
spanglish = csw_ner.load("spanglish")
measured = {"random": [], "chosen": []}
for draw in range(DRAWS):
    pool = common.shuffled(train, np.random.default_rng(draw))[:POOL]
    doubts = [result.doubt for result in spanglish.tag([tweet.tokens for tweet in pool])]
    chosen = [pool[index] for index in np.argsort(doubts, kind="stable")[-LABELLED:]]
    for name, tweets in {"random": pool[:LABELLED], "chosen": chosen}.items():
        f1 = csw_ner.train(spanglish, tweets, seed=draw).evaluate(dev).f1
        measured[name].append([sum(map(len, tweets)), sum(len(tweet.spans()) for tweet in tweets), f1])
rows = []
for name, draws in measured.items():
    words, entities, f1 = np.array(draws).T
    rows.append([name, f"{words.mean():,.0f}", f"{entities.mean():.0f}", *f1, f1.mean()])
common.report(
    args.results / "spanglish/choosing.md",
    common.table(["Tweets", "Words", "Entities", *(f"Draw {draw}" for draw in range(DRAWS)), "Mean F1"], rows),
    f"F1 on eng-spa dev over all nine types, after fine-tuning with the defaults on {LABELLED} of a random {POOL:,}.",
)
