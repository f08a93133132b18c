"""Priors on how many labels have each abundance λ, and their fit to the rare counts.

Engen's extended negative binomial (1974) gives u = log λ the density exp(a - σu - bλ). In the
`Smooth` shapes σ may drift with u. `Levels` are finite communities with a few abundances.
Each row of a model is one shape, whose parameters z are standard normal.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from priormerge.arrays import Floats
from priormerge.species.count_classes import CountClasses

_FINE_NODES = np.linspace(-5, 3.8, 45)
_SIGMA, _SIGMA_SD = 0.4, 0.35
_TILT, _TILT_SD = 0.03, 0.05
_DRIFT_RANGE = 3.0
# σ wanders by the drift, and falls by the bend as u falls by one. Near-power laws, from smooth to
# bumpy; then finite communities, from lognormal to nearly even.
_DRIFTS = np.array([0.03, 0.1, 0.3, 1.2, 0.2, 0.2, 0.2])
_BENDS = np.array([0.04, 0.04, 0.04, 0.04, 0.3, 1.5, 8.0])
_ODDS = np.array([1, 1, 1, 1, 0.04, 0.04, 0.04])
_LEVEL_ODDS = {1: 0.04, 2: 0.04, 3: 0.02}
_LEVEL_GAP, _LEVEL_SD, _LABELS_SD = 1.5, 1.5, 2.0
# A level is two nodes this far to each side, so that moving it only shifts labels between them.
_NUDGE = 1e-4
_FAR_DEVIANCE = 60.0
_MOST_STEPS = 60
_STEP_LENGTHS = np.array([0, 1, 0.6, 0.3, 0.1, 0.03, 3e-3, 1e-4])[:, None]


@dataclass(frozen=True, eq=False)
class Smooth:
    """The log number of labels at each of the `rates` is `centre + basis @ z`."""

    centre: Floats
    basis: Floats
    odds: Floats
    rates: Floats
    kernel: Floats

    @classmethod
    def of(cls, classes: CountClasses) -> "Smooth":
        """The nodes reach well below the abundance of a typical singleton."""
        rates, centre, basis = _smooth_priors(round(2 * min(classes.typical_log_rate, -2)) / 2 - 10)
        centre = centre + np.log(classes.observed.sum() + 1)
        return cls(centre, basis, _ODDS, rates, classes.kernel(rates))

    def expected(self, z: Floats) -> Floats:
        """The labels in each class, for z of shape (shapes, trials, parameters)."""
        return _values(self, z) @ self.kernel.T

    def linearized(self, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """For each shape: the rates, the labels there, their logs' slopes in z, and the kernel."""
        rates = np.broadcast_to(self.rates, self.centre.shape)
        return rates, _values(self, z[:, None])[:, 0], self.basis, self.kernel


@dataclass(frozen=True, eq=False)
class Levels:
    """`centre + basis @ z` is the log number of labels at each level, and then their log rates."""

    centre: Floats
    basis: Floats
    odds: Floats
    classes: CountClasses

    @classmethod
    def of(cls, classes: CountClasses, levels: int) -> "Levels":
        sizes, observed = classes.edges[:-1], classes.observed + 1e-3
        middle = np.log(
            observed @ (sizes - 1) / observed.sum() + np.exp(classes.typical_log_rate - 9)
        )
        u = np.clip(middle, -30, 3) + _LEVEL_GAP * (np.arange(levels) - (levels - 1) / 2)
        labels = observed.sum() / levels / classes.kernel(np.exp(np.minimum(u, 3))).sum(axis=0)
        basis = np.diag(np.repeat([_LABELS_SD, _LEVEL_SD], levels))[None]
        return cls(
            np.append(np.log(labels), u)[None], basis, np.array([_LEVEL_ODDS[levels]]), classes
        )

    def expected(self, z: Floats) -> Floats:
        labels, rates = np.split(_values(self, z)[0], 2, axis=1)
        kernel = self.classes.kernel(rates.clip(max=100).ravel()).reshape(-1, *rates.shape)
        return (kernel * labels).sum(axis=2).T[None]

    def linearized(self, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        labels, rates = _values(self, z[:, None]).reshape(2, -1)
        rates = np.outer(np.exp([-_NUDGE, _NUDGE]), rates.clip(max=100)).ravel()
        grow, move = self.basis.reshape(2, len(labels), -1)
        slopes = np.concatenate([grow - move / _NUDGE, grow + move / _NUDGE])
        return rates[None], np.tile(labels / 2, (1, 2)), slopes[None], self.classes.kernel(rates)


Model = Smooth | Levels


class Fit(NamedTuple):
    """A normal approximation to the posterior of z under one shape: its precision is I + RᵀR."""

    model: Model
    mode: Floats
    root: Floats
    deviance: float

    @property
    def log_evidence(self) -> float:
        volume = np.linalg.slogdet(np.eye(len(self.root)) + self.root @ self.root.T)[1]
        return -(self.deviance + self.mode @ self.mode + volume) / 2


def fit_shapes(
    model: Model, observed: Floats, trust: Floats, start: Floats | None = None
) -> list[Fit]:
    """Fisher scoring for each shape's posterior mode. One too unlike the counts is left out."""
    z = np.zeros(model.basis.shape[::2]) if start is None else start[None]
    fits: list[Fit] = []
    for _ in range(_MOST_STEPS):
        _, labels, basis, kernel = model.linearized(z)
        expected = labels @ kernel.T + 1e-100
        scales, deviances = np.sqrt(trust / expected), 2 * kl_div(observed, expected) @ trust
        root = (scales[..., None] * kernel * labels[:, None]) @ basis
        # R has few rows, so the step is solved among the classes.
        among = np.eye(len(kernel)) + root @ root.swapaxes(1, 2)
        misses = (scales * (observed - expected))[..., None] + root @ z[..., None]
        step = (root.swapaxes(1, 2) @ np.linalg.solve(among, misses))[..., 0] - z
        gain = (step**2).sum(axis=1) + ((root @ step[..., None]) ** 2).sum(axis=(1, 2))
        # A fit that stays far from the counts will get no weight, so it need not be sharp.
        done = gain < 1e-2 * np.maximum(deviances - _FAR_DEVIANCE, 1)
        fits += [
            Fit(_rows(model, [at]), z[at], root[at], deviances[at]) for at in np.flatnonzero(done)
        ]
        if done.all():
            break
        tried = z[:, None] + _STEP_LENGTHS * step[:, None]
        losses = 2 * kl_div(observed, model.expected(tried) + 1e-100) @ trust + (tried**2).sum(
            axis=2
        )
        best = losses.argmin(axis=1)
        if not len(going := np.flatnonzero(~done & (best > 0))):
            break
        z, model = tried[going, best[going]], model if len(going) == len(z) else _rows(model, going)
    return fits


def _values(model: Model, z: Floats) -> Floats:
    logs = model.centre[:, None] + z @ model.basis.swapaxes(1, 2)
    return np.exp(np.minimum(np.maximum(logs, -200), 100))


def _rows(model: Model, rows: list[int] | np.ndarray) -> Model:
    return replace(model, centre=model.centre[rows], basis=model.basis[rows], odds=model.odds[rows])


@lru_cache(maxsize=8)
def _smooth_priors(least: float) -> tuple[Floats, Floats, Floats]:
    u = np.append(np.arange(least + 0.5, _FINE_NODES[0], 0.5), _FINE_NODES)
    widths, rates, bends = np.gradient(u), np.exp(u), _BENDS[:, None]
    wander = np.linalg.cholesky(np.exp(-np.abs(u[:, None] - u) / _DRIFT_RANGE))
    drifts = np.cumsum(widths[:, None] * wander, axis=0)
    drifts -= drifts[np.argmin(np.abs(u))]
    level, slope = 5 * np.maximum(bends, 1), np.maximum(_SIGMA_SD, 2 * bends) * u
    trends = np.broadcast_arrays(level, slope, _TILT_SD * rates, bends * u**2 / 4)
    centre = np.log(widths) - _SIGMA * u - _TILT * rates - bends * u**2 / 2
    return rates, centre, np.dstack([*trends, _DRIFTS[:, None, None] * drifts])
