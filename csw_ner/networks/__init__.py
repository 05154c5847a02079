"""The networks, a folder to each, and the names with which to write your own. Only the framework in use is imported."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
