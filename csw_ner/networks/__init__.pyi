from .own.network import WordNetwork as WordNetwork
from .own.network import register_network as register_network
from .words.config import WordConfig as WordConfig
