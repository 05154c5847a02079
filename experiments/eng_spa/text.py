"""Measure the tokenizer against the official CALCS tokens, and the POS tagger on daily547."""

import numpy as np
import twokenize

import csw_ner
from csw_ner.corpus.layouts.columns import read_tweets
from csw_ner.corpus.scoring import Counts
from csw_ner.files.lines import read_lines
from csw_ner.resources.pos import TAGS, PosTagger
from experiments import common

args = common.start(common.parser(__doc__))
tweets = read_tweets(args.data / "eng-spa/calcs_dev_text.tsv", "utf-8")
rows = (line.split("\t") for _, line in read_lines(args.data / "eng-spa/calcs_dev.tsv"))
official = {(tweet, int(start), int(last) + 1) for tweet, _, start, last, *_ in rows}


def token_f1(split: object) -> float:
    found = set()
    for tweet, text in tweets.items():
        end = 0
        for token in split(text):
            start = text.index(token, end)
            found.add((tweet, start, end := start + len(token)))
    return Counts(len(found & official), len(found), len(official)).f1


ours = token_f1(lambda text: [token.text for token in csw_ner.tokenize(text)])
unrepaired = token_f1(lambda text: " ".join(twokenize.tokenize(text)).split())
daily = csw_ner.read_corpus(args.data / "ark-pos/daily547.conll", columns="token,pos")
predicted = PosTagger.from_ark(args.data / "ark-pos").tag_ids([csw_ner.Sentence(s.tokens) for s in daily])
accuracy = np.mean(np.array(TAGS)[predicted] == [tag for sentence in daily for tag in sentence.pos])
table = [
    ["Tokenizer, F1 of exact offsets on the official dev tweets", common.percent(ours)],
    ["twokenize alone, likewise", common.percent(unrepaired)],
    ["POS tagger, accuracy on daily547", common.percent(accuracy)],
]
common.report(args.results / "text.md", common.table(["Measure", "%"], table))
