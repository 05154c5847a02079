from .own import WordNetwork as WordNetwork
from .own import register_network as register_network
from .words import WordConfig as WordConfig
