"""How far apart two posteriors are along n: verdict, curve, rate, forecast, sweep and theory."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["theory"])
