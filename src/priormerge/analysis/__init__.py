"""The questions: curve, rate, verdict, forecast and sweep."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["theory"])
