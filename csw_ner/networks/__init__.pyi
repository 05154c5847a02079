from .networks.own.network import WordNetwork as WordNetwork
from .networks.own.network import register_network as register_network
from .networks.words.config import WordConfig as WordConfig
