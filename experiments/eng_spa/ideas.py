"""Which ideas help the network of `fast`, with no teacher? Each row adds one to the first."""

import csw_ner
from experiments import common
from experiments.eng_spa import extras

args = common.start(common.parser(__doc__))
keys = {"teacher.model": "", "members.epochs": 8, "members.entity_free_share": 0.15, "members.swap_mentions": 0.3}
plain = csw_ner.load_recipe("fast", keys)
hard = csw_ner.load_recipe(plain, {"scout.recipe": "fast", "members.entity_free_share": 0.05})
systems = {
    "15% of the entity-free tweets": plain,
    "the hard ones and 5% of the rest": hard,
    "those, and partial labels": csw_ner.load_recipe(hard, {"scout.gap": 0.7}),
    "public gazetteers": csw_ner.load_recipe(plain, {"resources.gazetteers": [extras.public_gazetteers(args)]}),
    "untyped names of other tweets": plain,
}
common.benchmark(
    args,
    "eng-spa/ideas",
    systems,
    *common.eng_spa(args, "train", "dev"),
    more_data={"untyped names of other tweets": extras.untyped_names(args)},
    note="The third row adds to the second, and the others to the first.",
)
