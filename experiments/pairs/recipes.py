"""Train a recipe on the language pairs, with nothing chosen on dev.

Each run's labels for dev, and the processor time that training took, go to --results. So does seed 0's submission
for the test set, with its record. For `multilingual`, so do its language ids.
"""

import json
import time

import csw_ner
from csw_ner.submissions import submit
from experiments import common

options = common.parser(__doc__)
options.add_argument("recipe")
options.add_argument("--pairs", nargs="+", default=common.PAIRS)
options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
recipe = csw_ner.load_recipe(options.parse_args().recipe)
args = common.start(options, small_networks=recipe.runs_best_on_one_thread)

for seed in args.seeds:
    for pair in args.pairs:
        train, dev, test = (args.data / f"pairs/{pair}/{part}.conll" for part in ("train", "dev", "test"))
        model, results = args.runs / f"pairs/{pair}/{args.recipe}-{seed}", args.results / f"pairs/{pair}"
        started, trained = time.process_time(), set()
        tagger = csw_ner.train(
            recipe,
            train,
            seed=seed,
            out=model,
            force=True,
            on_epoch=lambda e, seen=trained: seen.add((e.member, e.number)),
        )
        seconds = time.process_time() - started
        predicted = tagger.predict(dev, languages=bool(tagger.languages))
        csw_ner.write_corpus(results / f"dev/{args.recipe}-{seed}.txt", predicted, "lince")
        gold = csw_ner.read_corpus(dev)
        # A run that resumed has not been timed whole.
        facts = (
            {"processor_seconds": round(seconds)} if len(trained) == sum(m.total_epochs for m in recipe.members) else {}
        )
        facts |= {"language_f1": csw_ner.score_languages(gold, predicted).weighted_f1} if tagger.languages else {}
        (results / f"dev/{args.recipe}-{seed}.json").write_text(json.dumps(facts) + "\n")
        print(pair, args.recipe, seed, common.percent(csw_ner.score(gold, predicted).f1), facts, flush=True)
        if seed == 0 and args.recipe != "small":
            submit(model, test, results / f"{args.recipe}.txt", format="lince")
        if seed == 0 and args.recipe == "multilingual" and tagger.languages:
            submit(model, test, results / "languages.txt", format="lince", languages=True)
