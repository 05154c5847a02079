"""Named entity recognition for text that switches language mid-sentence.

The public names are listed in `__init__.pyi`. Each is imported on first use, so `import csw_ner` is instant.
"""

import os

import lazy_loader

# Both libraries report their use over the network, and read these settings when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
