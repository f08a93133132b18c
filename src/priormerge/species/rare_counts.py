"""How many labels have each small abundance, inferred from the rare counts alone.

A label's abundance λ is its expected count in a sample like the one in hand. Engen's extended
negative binomial (1974) gives u = log λ the density exp(a - σu - bλ). Here σ may drift with u, by
an amount that the counts choose, so that the doubt about the model is part of every interval. That
extension is this project's own: docs/extrapolation.md gives the argument.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from priormerge.arrays import Floats, Ints
from priormerge.data.censoring import Censoring
from priormerge.data.observations import Data
from priormerge.errors import SolverError

#: Predictions were checked on real data for up to this many further observations per one in hand.
CHECKED_FOLD = 100
# With more classes than this removed, those that remain say nothing of the unseen labels.
_MOST_REMOVED_CLASSES = 4
# Each class runs from one edge up to the next. Commoner labels say nothing of the unseen ones.
_EDGES = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 21])
#: Labels seen more often than this are not fitted.
COMMONEST_RARE = int(_EDGES[-1]) - 1
_FINE_NODES = np.linspace(-5, 3.8, 45)
# However many labels a class holds, it is trusted only to this relative error.
_SLACK = 0.002
_SIGMA, _SIGMA_SD = 0.4, 0.35
_TILT, _TILT_SD = 0.03, 0.05
_DRIFT_RANGE = 3.0
# The evidence is tempered: a shape that suits the seen labels need not suit the unseen ones.
_TEMPER = 0.5
_MOST_MISFIT = 3.0  # deviance for each class
_FAR_DEVIANCE = 60.0
_MOST_STEPS, _MOST_REFITS = 60, 12
_STEP_LENGTHS = np.append(0, 0.5 ** np.arange(20))[:, None]


@dataclass(frozen=True)
class _Shape:
    """A prior on the log density: σ wanders by `drift`, and falls by `bend` as u falls by one."""

    drift: float
    bend: float
    odds: float = 1.0


# Near-power laws, from smooth to bumpy; then finite communities, from lognormal to even.
_SHAPES = (
    *(_Shape(drift, bend=0.04) for drift in (0.03, 0.1, 0.3, 1.2)),
    *(_Shape(0.2, bend, odds=0.04) for bend in (0.3, 1.5, 8.0)),
    _Shape(0.05, 40.0, odds=0.04),
)


@dataclass(frozen=True, eq=False)
class Abundances:
    """The posterior of the number of labels, seen or not, at each abundance in `rates`.

    Attributes:
        fits, weights: The posterior under each shape of prior, and how far each is believed.
        sizes: The numbers of times seen that the fits speak for.
        other_observations: The observations of all commoner labels.
        is_irregular: The counts are bumpier than any random sample, so they were trusted less.
    """

    rates: Floats
    fits: list["_Fit"]
    weights: Floats
    sizes: Ints
    other_observations: int
    is_irregular: bool

    @cached_property
    def chances(self) -> Floats:
        """The chance of each of the `sizes` (rows) at each of the `rates`."""
        return poisson_chances(self.sizes, self.rates)

    @cached_property
    def labels(self) -> Floats:
        """The likeliest number of labels at each rate, with a row for each shape."""
        return np.array([fit.model.labels(fit.mode) for fit in self.fits])

    @property
    def exposure(self) -> Floats:
        """What one label at each rate adds to `observations`."""
        return self.sizes @ self.chances

    def observations(self, labels: Floats) -> Floats:
        """The expected size of the sample in hand, before any labels were removed."""
        return labels @ self.exposure + self.other_observations

    def deviations(self, slopes: Floats) -> Floats:
        """Posterior standard deviations of quantities, from their slopes in the log of `labels`.

        `slopes` has shape (quantities, shapes, rates), and the result (quantities, shapes).
        """
        own = [slopes[:, at] @ fit.model.basis for at, fit in enumerate(self.fits)]
        roots = [np.linalg.inv(np.linalg.cholesky(fit.precision)) for fit in self.fits]
        return np.linalg.norm([x @ root.T for x, root in zip(own, roots, strict=True)], axis=2).T

    def draw(self, rng: np.random.Generator) -> Floats:
        """One posterior draw of the labels at each rate: a refit to perturbed counts and prior."""
        for _ in range(_MOST_REFITS):
            fit = self.fits[rng.choice(len(self.fits), p=self.weights)]
            classes, noise = fit.classes, rng.standard_normal(len(fit.mode))
            model = replace(fit.model, centre=fit.model.centre + fit.model.basis @ noise)
            observed = rng.gamma(classes.observed * classes.trust) / classes.trust
            if refit := _fit(replace(classes, observed=observed), model, fit.mode - noise):
                return model.labels(refit.mode)
        raise SolverError("No law of abundance could be drawn for the rare counts.")


def can_extrapolate(cut: Censoring) -> bool:
    """Whether enough of the rare classes remain."""
    return cut.multiple_of == 1 and cut.whole_from <= min(
        _MOST_REMOVED_CLASSES + 1, (cut.lumped_from or np.inf) - 2
    )


def infer_abundances(data: Data, cut: Censoring) -> Abundances:
    """The posterior, by Laplace's method under each shape, from the classes that `cut` trusts."""
    edges = _EDGES[cut.whole_from - 1 :]
    if cut.lumped_from is not None and cut.lumped_from < edges[-1]:
        edges = np.append(edges[edges < cut.lumped_from], cut.lumped_from)
    below = np.append(0, np.cumsum(data.multiplicities))[np.searchsorted(data.sizes, edges)]
    observed = np.diff(below).astype(np.float64)
    u, sizes = _log_rates(observed), np.arange(1, edges[-1])
    chances = np.add.reduceat(poisson_chances(sizes, np.exp(u)), edges[:-1] - 1)
    models = [_Model.of(shape, u, observed.sum()) for shape in _SHAPES]

    # Counts that no shape fits are overdispersed: they carry as much as fewer labels would.
    dispersion = 1.0
    modes: dict[_Model, Floats] = {}
    for _ in range(_MOST_REFITS):
        classes = _Classes(observed, chances, 1 / (dispersion + _SLACK**2 * observed))
        fits = [fit for model in models if (fit := _fit(classes, model, modes.get(model)))]
        modes = {fit.model: fit.mode for fit in fits}
        misfit = min((fit.deviance / len(observed) for fit in fits), default=100.0)
        # With no singletons, a misfit means counts more even than chance, and no more doubt.
        if misfit < _MOST_MISFIT or (fits and observed[0] == 0):
            break
        dispersion *= 2 * misfit
    else:
        raise SolverError("No law of abundance could be fitted to the rare counts.")
    weights = softmax([np.log(fit.model.odds) + _TEMPER * fit.log_evidence for fit in fits])
    is_common = data.sizes >= edges[-1]
    others = int(data.sizes[is_common] @ data.multiplicities[is_common])
    return Abundances(np.exp(u), fits, weights, sizes, others, dispersion > 1)


def poisson_chances(sizes: Ints, rates: Floats) -> Floats:
    """The Poisson chance of each size (rows) at each rate."""
    return np.exp(xlogy(sizes[:, None], rates) - rates - gammaln(sizes + 1.0)[:, None])


def _log_rates(observed: Floats) -> Floats:
    """Nodes that reach well below the abundance of a typical singleton."""
    typical = np.log((1 + observed[1:].sum()) / (1 + observed[0]))
    return np.concatenate([np.arange(-5.5, min(typical, -2) - 10, -0.5)[::-1], _FINE_NODES])


@dataclass(frozen=True, eq=False)
class _Classes:
    """The labels in each class, its chance at each node, and the weight of its likelihood."""

    observed: Floats
    chances: Floats
    trust: Floats

    def deviance(self, expected: Floats) -> Floats:
        misses = xlogy(self.observed, self.observed / expected) - self.observed + expected
        return 2 * misses @ self.trust


@dataclass(frozen=True, eq=False)
class _Model:
    """The log number of labels at each node is `centre + basis @ z`, with z standard normal."""

    centre: Floats
    basis: Floats
    odds: float

    @classmethod
    def of(cls, shape: _Shape, u: Floats, total: float) -> "_Model":
        widths, rates = np.gradient(u), np.exp(u)
        wander = np.linalg.cholesky(np.exp(-np.abs(u[:, None] - u) / _DRIFT_RANGE))
        drifts = np.cumsum(widths[:, None] * wander, axis=0)
        drifts -= drifts[np.argmin(np.abs(u))]
        level, slope = 5 * max(shape.bend, 1), max(_SIGMA_SD, 2 * shape.bend)
        trends = [np.full_like(u, level), slope * u, _TILT_SD * rates, shape.bend * u**2 / 4]
        centre = np.log(widths * (total + 1)) - _SIGMA * u - _TILT * rates - shape.bend * u**2 / 2
        return cls(centre, np.column_stack([*trends, shape.drift * drifts]), shape.odds)

    def labels(self, z: Floats) -> Floats:
        return np.exp(np.clip(self.centre + z @ self.basis.T, -200, 100))


@dataclass(frozen=True, eq=False)
class _Fit:
    """A normal approximation to the posterior of z under one model."""

    model: _Model
    classes: _Classes
    mode: Floats
    precision: Floats
    deviance: float

    @property
    def log_evidence(self) -> float:
        return -(self.deviance + self.mode @ self.mode + np.linalg.slogdet(self.precision)[1]) / 2


def _fit(classes: _Classes, model: _Model, start: Floats | None = None) -> _Fit | None:
    """Fisher scoring for the posterior mode. None if the model is too unlike the counts."""
    z = np.zeros(model.basis.shape[1]) if start is None else start
    for _ in range(_MOST_STEPS):
        labels = model.labels(z)
        expected, slopes = classes.chances @ labels, (classes.chances * labels) @ model.basis
        scales = np.sqrt(classes.trust / expected)
        root, residuals = scales[:, None] * slopes, scales * (classes.observed - expected)
        # The precision is I + RᵀR, and R has few rows, so the step is solved among the classes.
        among = np.eye(len(root)) + root @ root.T
        step = root.T @ np.linalg.solve(among, residuals + root @ z) - z
        # A fit that stays far from the counts will get no weight, so it need not be sharp.
        deviance = float(classes.deviance(expected))
        if step @ step + np.sum((root @ step) ** 2) < max(1e-2, 1e-2 * (deviance - _FAR_DEVIANCE)):
            precision = np.eye(len(z)) + root.T @ root
            return _Fit(model, classes, z, precision, deviance)
        tried = z + _STEP_LENGTHS * step
        losses = classes.deviance(model.labels(tried) @ classes.chances.T) + (tried**2).sum(axis=1)
        if not (best := losses.argmin()):
            break
        z = tried[best]
    return None
