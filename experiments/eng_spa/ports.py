"""The 2018 paper's Model 1 in both ports, over three seeds: F1, the time of an epoch, and memory."""

import csw_ner
from experiments import common

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
model_1 = csw_ner.load_recipe("calcs2018").member_alone(0)
systems = {name: model_1.with_values({"members.framework": name}) for name in ("keras", "torch")}
note = f"Each run has {args.threads or 'all'} of {common.hardware()}."
common.benchmark(args, "eng-spa/ports", systems, train, dev, note=note)
