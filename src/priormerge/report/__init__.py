"""One view for each result, and the terminal text, JSON, figures and page made from the views."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["figures"])
