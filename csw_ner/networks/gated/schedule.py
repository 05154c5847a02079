"""How the 2018 network starts, from nothing or from a source, and which optimizers train it."""

from csw_ner.networks.batching import Batch
from csw_ner.networks.inheritance import NEW_TYPE_HANDICAP, for_bits, for_labels, teaches_new_type, with_more_rows
from csw_ner.networks.schedule import Group, Schedule, first_value
from csw_ner.networks.trained import TrainedMember
from csw_ner.networks.words import UNKNOWN_CHARACTER

# At the rate that spares what the network knows, a few hundred steps would not teach it a new type. Where there is
# none to learn, a quicker head only unlearns the types that a small sample happens to lack.
_HEAD_SPEED_FOR_NEW_TYPES, _MENTIONS_OF_A_NEW_TYPE = 10, 4


class GatedSchedule(Schedule):
    def initialize(self, seed: int) -> None:
        self.network.assign((name, first_value(name, shape, seed)) for name, shape in self.network.shapes().items())

    def inherited(self, source: TrainedMember) -> Batch:
        old, new, config = source.arrays, self.network.featurizer, self.network.config
        characters, words = "char_cnn/embedding/embeddings", "word_embedding/embeddings"
        mixed_width = (4 if config.gate == "none" else 2) * config.lstm_units
        lists = source.featurizer.gazetteer_types, new.gazetteer_types
        labels = source.labels, self.network.labels
        arrays = {
            characters: with_more_rows(old[characters], len(new.alphabet) + 2, UNKNOWN_CHARACTER),
            "dense_0/kernel": for_bits(old["dense_0/kernel"], mixed_width, *lists),
            "categorization/kernel": for_labels(old["categorization/kernel"], *labels),
            "categorization/bias": for_labels(old["categorization/bias"], *labels, handicap=NEW_TYPE_HANDICAP),
        }
        if words in old:
            arrays[words] = old[words][new.rows_in(source.featurizer)]
        return arrays

    def groups(self) -> list[Group]:
        config, names = self.network.config, self.network.trained_names()
        rate = config.head_learning_rate
        if rate == "auto":
            is_new = self.source and teaches_new_type(self.train.sentences, self.source.labels, _MENTIONS_OF_A_NEW_TYPE)
            rate = _HEAD_SPEED_FOR_NEW_TYPES * config.learning_rate if is_new else 0.0
        head = [name for name in names if rate and name.startswith("categorization/")]
        rest = Group([name for name in names if name not in head], config.optimizer, config.learning_rate)
        return [rest, Group(head, config.optimizer, rate)] if head else [rest]
