"""Named entity recognition for text that switches language mid-sentence.

The public names are listed in `__init__.pyi`. Each is imported on first use, so `import csw_ner` is instant.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
