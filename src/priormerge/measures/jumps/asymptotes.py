"""Continuing a density past the sizes at which floating point can evaluate it."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats


@dataclass(frozen=True)
class Asymptote:
    """A power times an exponential: value + slope·x + bend·expm1(growth·x) at x = t - position.

    `is_exact` says that the log weight it was fitted to has this form, to rounding.
    """

    position: float
    value: float
    slope: float
    bend: float
    growth: float
    is_exact: bool

    @classmethod
    def fit(cls, positions: Floats, log_weights: Floats, growth: float) -> "Asymptote":
        """Fit the stretch that ends at positions[-1], where the asymptote takes over."""
        end, value = float(positions[-1]), float(log_weights[-1])
        if not np.isfinite(log_weights).all():
            return cls(end, -np.inf, 0.0, 0.0, growth, True)
        x, rise = positions - end, log_weights - value
        terms = np.column_stack([x, np.expm1(growth * x)])
        slope, bend = np.linalg.lstsq(terms, rise)[0]
        if growth * x[0] < 0 and bend > -1e-9:
            # This term grows outwards, so rounding in it would swamp a pure power.
            slope, bend = x @ rise / (x @ x), 0.0
        is_exact = bool(np.abs(terms @ [slope, bend] - rise).max() < 1e-8)
        return cls(end, value, float(slope), float(bend), growth, is_exact)

    def __call__(self, positions: Floats) -> Floats:
        x = positions - self.position
        return self.value + self.slope * x + self.bend * np.expm1(np.minimum(self.growth * x, 600))
