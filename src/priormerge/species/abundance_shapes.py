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
# For one, two and three levels. Only labels seen three times or more can show them, so the odds
# are in proportion to the number of those, within limits.
_LEVEL_ODDS, _SHOWING_LABELS = np.array([0.04, 0.02, 0.005]), (3, 60, 1200)
# Surveys run out of labels sooner.
_SURVEY_ODDS, _SURVEY_LEVEL_ODDS = np.array([1, 1, 1, 1, 3, 1, 1]), np.full(3, 0.3)
_LEVEL_GAP, _LEVEL_SD, _LABELS_SD = 1.5, 1.5, 2.0
# A level is two nodes this far to each side, so that moving it only shifts labels between them.
_NUDGE = 1e-4
_GREATEST_LEVEL = 60.0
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
        odds = _SURVEY_ODDS if classes.survey else _ODDS
        return cls(centre, basis, odds, rates, classes.kernel(rates))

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
    def of(cls, classes: CountClasses) -> "Levels":
        """A row each for one, two and three levels. A level that is not used holds no labels."""
        sizes, observed = classes.edges[:-1], classes.observed + 1e-3
        middle = np.log(observed @ (sizes - 1) / observed.sum() + 1e-15)
        is_used, levels = np.tri(3), np.arange(1, 4)[:, None]
        u = np.minimum(min(middle, 3) + _LEVEL_GAP * (np.arange(3) - (levels - 1) / 2), 3.5)
        labels = observed.sum() / levels / _kernels(classes, np.exp(u)).sum(axis=1)
        centre = np.hstack([np.where(is_used, np.log(labels), -np.inf), u])
        basis = np.eye(6) * np.hstack([_LABELS_SD * is_used, _LEVEL_SD * is_used])[:, None]
        least, usual, most = _SHOWING_LABELS
        odds = _LEVEL_ODDS * np.clip(observed @ (sizes > 2), least, most) / usual
        return cls(centre, basis, _SURVEY_LEVEL_ODDS if classes.survey else odds, classes)

    def expected(self, z: Floats) -> Floats:
        values = _values(self, z)
        return (_kernels(self.classes, values[..., 3:]) @ values[..., :3, None])[..., 0]

    def linearized(self, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        values, grow, move = _values(self, z[:, None])[:, 0], self.basis[:, :3], self.basis[:, 3:]
        labels, rates = values[:, :3] / 2, np.minimum(values[:, 3:], _GREATEST_LEVEL)
        rates = np.concatenate([rates * np.exp(-_NUDGE), rates * np.exp(_NUDGE)], axis=1)
        slopes = np.concatenate([grow - move / _NUDGE, grow + move / _NUDGE], axis=1)
        return rates, np.hstack([labels, labels]), slopes, _kernels(self.classes, rates)


Model = Smooth | Levels


class Fit(NamedTuple):
    """A normal approximation to the posterior of z under one shape: its precision is I + RᵀR."""

    shapes: Model
    row: int
    mode: Floats
    root: Floats
    deviance: float

    @property
    def model(self) -> Model:
        """This shape alone. It is not kept, since thousands of samples may share the `shapes`."""
        return _rows(self.shapes, [self.row])

    @property
    def log_evidence(self) -> float:
        volume = np.log1p(np.linalg.svd(self.root, compute_uv=False) ** 2).sum()
        return -(self.deviance + self.mode @ self.mode + volume) / 2


def fit_shapes(
    model: Model, observed: Floats, trust: Floats, start: Floats | None = None
) -> list[Fit]:
    """Fisher scoring for each shape's posterior mode. One too unlike the counts is left out."""
    z = np.zeros(model.basis.shape[::2]) if start is None else start[None]
    fits: list[Fit] = []
    shapes, rows = model, np.arange(len(z))
    for _ in range(_MOST_STEPS):
        _, labels, basis, kernel = model.linearized(z)
        expected = (kernel @ labels[..., None])[..., 0] + 1e-100
        scales, deviances = np.sqrt(trust / expected), 2 * kl_div(observed, expected) @ trust
        root = (scales[..., None] * kernel * labels[:, None]) @ basis
        # R has few rows, so the step is solved among the classes.
        among = root @ root.swapaxes(1, 2)
        # Far from the counts, R is so large that the identity would be lost in rounding.
        among += np.eye(len(observed)) * (1 + 1e-13 * among)
        misses = (scales * (observed - expected))[..., None] + root @ z[..., None]
        step = (root.swapaxes(1, 2) @ np.linalg.solve(among, misses))[..., 0] - z
        gain = (step**2).sum(axis=1) + ((root @ step[..., None]) ** 2).sum(axis=(1, 2))
        # A fit that stays far from the counts will get no weight, so it need not be sharp.
        done = gain < 1e-2 * np.maximum(deviances - _FAR_DEVIANCE, 1)
        fits += [
            Fit(shapes, rows[at], z[at], root[at].copy(), deviances[at])
            for at in np.flatnonzero(done)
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
        model = model if len(going) == len(z) else _rows(model, going)
        z, rows = tried[going, best[going]], rows[going]
    return fits


def _kernels(classes: CountClasses, rates: Floats) -> Floats:
    """For each row of rates, the chance of each class at each."""
    kernel = classes.kernel(np.minimum(rates.ravel(), 2 * _GREATEST_LEVEL))
    return kernel.T.reshape(*rates.shape, -1).swapaxes(-1, -2)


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
