"""Score the models of train.py on mix_dev, and write their labels with their records."""

import csw_ner
from csw_ner.submissions import submit
from experiments import common
from experiments.mix.data import Mix

args = common.start(common.parser(__doc__))
mix, folder, dev_file = Mix(args.data), args.runs / "mix", args.data / "multiconer/mix_dev.conll"
dev, moe = csw_ner.read_corpus(dev_file), csw_ner.load(folder / "gazetteer-moe")
mix.lists.save(folder / "lists", force=True)


def submitted(name: str, **lists: object) -> common.Sentences:
    return submit(folder / name, dev_file, args.results / f"mix/{name}.txt", format="lince", **lists)


def with_lists(names: csw_ner.Gazetteer) -> common.Sentences:
    return moe.with_gazetteer(names, keep_own=False).predict(dev)


def overall(predicted: common.Sentences) -> list[float]:
    scores = csw_ner.score(dev, predicted)
    return [scores.precision, scores.recall, scores.f1, scores.macro_f1]


def where(names: csw_ner.Gazetteer, predicted: common.Sentences, *, listed: bool) -> list[object]:
    return common.f1_by_listing(dev, [baseline, predicted], names, listed=listed)


def coverage(names: csw_ner.Gazetteer) -> list[float]:
    """The shares of mix_train's mentions that are matched, under the wrong type, lost to an overlap, and not listed."""
    matched = wrong_type = overlapped = not_listed = 0
    for sentence in mix.mixed:
        kept = {(match.start, match.end) for match in names.longest_matches(sentence.tokens)}
        for span in sentence.spans():
            types = names.types_of(sentence.mention(span))
            if not types:
                not_listed += 1
            elif (span.start, span.end) not in kept:
                overlapped += 1
            elif span.label in types:
                matched += 1
            else:
                wrong_type += 1
    counts = [matched, wrong_type, overlapped, not_listed]
    return [count / sum(counts) for count in counts]


baseline, public = submitted("xlmr"), submitted("public-lists")
ours = submitted("gazetteer-moe", gazetteer=folder / "lists", keep_gazetteer=False)
tagged = {
    "`gazetteer-moe`, public lists alone": public,
    "`gazetteer-moe`, public lists and training names": ours,
    "the last, with its lists taken away": with_lists(csw_ner.Gazetteer()),
    "the last, as an oracle with every dev name too": with_lists(mix.lists + common.names_in(dev)),
}
rows = [[name, *overall(tags), common.gap(dev, tags, baseline)] for name, tags in tagged.items()]
common.report(
    args.results / "mix/results.md",
    common.table(
        ["mix_dev", "Precision", "Recall", "F1", "Macro F1", "F1 above `xlmr`"],
        [["`xlmr`", *overall(baseline), ""], *rows],
    ),
    common.table(
        ["Mentions", "Gold", "F1 of `xlmr`", "F1 of `gazetteer-moe`"],
        [
            ["in the public lists, under any type", *where(mix.public_lists, public, listed=True)],
            ["not in them", *where(mix.public_lists, public, listed=False)],
            ["in those or among the training names", *where(mix.lists, ours, listed=True)],
            ["in neither", *where(mix.lists, ours, listed=False)],
        ],
    ),
    common.table(
        ["Mentions of mix_train, %", "Matched", "Under the wrong type", "Lost to an overlapping match", "Not listed"],
        [["public lists", *coverage(mix.public_lists)]],
    ),
    f"One seed, and no epoch is chosen. All start from one XLM-R base that has learnt from {len(mix.first_stage):,} "
    f"code-mixed sentences, and go on over the same {len(mix.second_stage):,} others, all made from training files.",
)
