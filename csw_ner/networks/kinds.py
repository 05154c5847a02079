"""The kinds of network that `members.network` can name. A new one is a folder, and an entry in `NETWORKS`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from csw_ner.errors import InputError
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.feature_crf import FeatureCrfConfig, FeatureCrfFeaturizer, crf_stages
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.runtime import start_tensorflow

Part = Literal["featurizer", "train", "network", "schedule", "graph", "twin", "to_transformers", "language_model"]
_MEANINGS = {"network": "Keras model or port", "graph": "ONNX graph", "twin": "PyTorch twin"}


@dataclass(frozen=True)
class NetworkKind:
    """A kind's parts, each given as itself or as `module:name`, so that a framework is imported only on use."""

    config: type[MemberConfig]
    featurizer: Any
    network: Any
    schedule: Any = None
    """How its network starts and trains, in either framework."""
    graph: Any = None
    """The function that writes it as an ONNX graph. Without one, it tags in Keras."""
    twin: Any = None
    to_transformers: Any = None
    """The function that writes it as a checkpoint of `transformers`."""
    language_model: Any = None
    """The network that continues its encoder's pretraining."""
    train: Any = "fitting:train_network"
    """The function that takes a `MemberTask`, and returns the trained member and its history."""

    def check_has(self, name: Part) -> None:
        if getattr(self, name) is None:
            raise InputError(f"The network '{self.config.model_fields['network'].default}' has no {_MEANINGS[name]}.")

    def part(self, name: Part) -> Any:
        self.check_has(name)
        given = getattr(self, name)
        if name in ("network", "language_model"):
            start_tensorflow()
        return resolve_name(f"{__package__}.{given}") if isinstance(given, str) else given


NETWORKS = {
    "gated": NetworkKind(
        GatedConfig,
        featurizer="words:WordFeaturizer",
        network="gated.network:GatedNetwork",
        schedule="gated.schedule:GatedSchedule",
        graph="gated.graph:gated_stages",
        twin="gated.twin:GatedTwin",
    ),
    "crf": NetworkKind(
        FeatureCrfConfig, FeatureCrfFeaturizer, network=None, graph=crf_stages, train="feature_crf_training:train_crf"
    ),
    "moe": NetworkKind(
        MoeConfig,
        featurizer="moe.features:MoeFeaturizer",
        network="moe.network:MoeNetwork",
        schedule="moe.schedule:MoeSchedule",
        graph="moe.graph:moe_stages",
        twin="moe.twin:MoeTwin",
        to_transformers="moe.to_transformers:write_checkpoint",
        language_model="moe.masked_language:MaskedLanguageModel",
    ),
}
_BUILT_IN = frozenset(NETWORKS)


def kind_of(config: MemberConfig) -> NetworkKind:
    return NETWORKS[config.network]


def add_kinds(kinds: Mapping[str, NetworkKind]) -> None:
    """Register users' own networks.

    A name that is given again, as when a notebook's cell runs twice, means the later one.
    """
    if taken := _BUILT_IN & set(kinds):
        raise InputError(f"The package has a network named '{min(taken)}'. Give yours another name.")
    NETWORKS.update(kinds)


def own_kinds(configs: Iterable[MemberConfig]) -> dict[str, NetworkKind]:
    """Return the kinds that a user registered, which another process would not know."""
    return {config.network: kind_of(config) for config in configs if config.network not in _BUILT_IN}
