"""Shared-task submissions: writing one with its record, making it again from the record, and comparing two."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
