"""The Keras networks, one to a module, and the names with which to write your own. See docs/keras.md."""

from csw_ner.runtime import start_tensorflow

start_tensorflow()

from csw_ner.networks.own import WordNetwork, register_network  # noqa: E402
from csw_ner.recipes.members import WordConfig  # noqa: E402

__all__ = ["WordConfig", "WordNetwork", "register_network"]
