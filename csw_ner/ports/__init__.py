"""Holding other implementations against Keras, and moving weights to the PyTorch twins and back."""

import lazy_loader

# `check_module` imports PyTorch, which the rest does without.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
