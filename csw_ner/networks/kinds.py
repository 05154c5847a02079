"""The class behind each value of `members.network`."""

from csw_ner.networks.base import Network
from csw_ner.networks.gated.network import GatedNetwork
from csw_ner.networks.moe.network import MoeNetwork

NETWORKS: dict[str, type[Network]] = {"gated": GatedNetwork, "moe": MoeNetwork}
