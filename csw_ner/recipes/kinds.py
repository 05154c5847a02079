"""The kinds of network that `members.network` can name. A new one is a line in `NETWORKS`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from csw_ner.errors import InputError
from csw_ner.recipes.members import GatedConfig, MemberConfig, MoeConfig

_MEANINGS = {"graph": "ONNX graph", "twin": "PyTorch twin"}


@dataclass(frozen=True)
class NetworkKind:
    """A kind's parts, each given as itself or as `module:name`, so that a heavy library is imported only on use."""

    config: type[MemberConfig]
    featurizer: Any
    network: Any
    graph: Any = None
    """The function that writes it as an ONNX graph. Without one, it tags in Keras."""
    twin: Any = None

    def part(self, name: Literal["featurizer", "network", "graph", "twin"]) -> Any:
        given = getattr(self, name)
        if given is None:
            raise InputError(f"The network '{self.config.model_fields['network'].default}' has no {_MEANINGS[name]}.")
        return resolve_name(given) if isinstance(given, str) else given


NETWORKS = {
    "gated": NetworkKind(
        GatedConfig,
        featurizer="csw_ner.features.gated:GatedFeaturizer",
        network="csw_ner.networks.gated:GatedNetwork",
        graph="csw_ner.graphs.gated:gated_stages",
        twin="csw_ner.ports.torch_gated:GatedTwin",
    ),
    "moe": NetworkKind(
        MoeConfig,
        featurizer="csw_ner.features.moe:MoeFeaturizer",
        network="csw_ner.networks.moe:MoeNetwork",
        graph="csw_ner.graphs.moe:moe_stages",
        twin="csw_ner.ports.torch_moe:MoeTwin",
    ),
}
_BUILT_IN = frozenset(NETWORKS)


def kind_of(config: MemberConfig) -> NetworkKind:
    return NETWORKS[config.network]


def add_kinds(kinds: Mapping[str, NetworkKind]) -> None:
    """Users' own networks. A name that is given again, as when a notebook's cell runs twice, means the later one."""
    if taken := _BUILT_IN & set(kinds):
        raise InputError(f"The package has a network named '{min(taken)}'. Give yours another name.")
    NETWORKS.update(kinds)


def own_kinds(configs: Iterable[MemberConfig]) -> dict[str, NetworkKind]:
    """Those that another process would not know."""
    return {config.network: kind_of(config) for config in configs if config.network not in _BUILT_IN}
