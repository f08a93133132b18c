"""How many labels have each small abundance, inferred from the rare counts alone.

Several shapes of prior are fitted and averaged, so that the doubt about the shape is part of every
interval. docs/extrapolation.md gives the argument.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from priormerge.arrays import Floats
from priormerge.errors import SolverError
from priormerge.numerics.deviance_ball import MOST_MISFIT
from priormerge.species.abundance_shapes import Fit, Levels, Model, Smooth, fit_shapes
from priormerge.species.count_classes import CountClasses

#: Predictions were checked on real data for up to this many further observations per one in hand.
CHECKED_FOLD = 100
# However many labels a class holds, it is trusted only to this relative error.
_SLACK = 0.002
# The evidence is tempered: a shape that suits the seen labels need not suit the unseen ones.
# In a survey it is weak enough already.
_TEMPER = 0.5
_LEAST_WEIGHT = 1e-4
_NO_LABELS = 1e-80
_MOST_REFITS = 12


@dataclass(frozen=True, eq=False)
class Abundances:
    """The posterior of the number of labels, seen or not, at each abundance in `rates`.

    Attributes:
        labels: The likeliest number at each rate, with a row for each shape.
        fits, weights: The posterior under each shape, and how far each is believed.
        factors: For each shape, a root of the covariance of the logs of its `labels`.
        dispersion: Above 1 if no shape fits the counts, which then count as that much fewer.
    """

    classes: CountClasses
    rates: Floats
    labels: Floats
    fits: list[Fit]
    weights: Floats
    factors: list[Floats]
    dispersion: float

    @cached_property
    def exposure(self) -> Floats:
        """What one label at each rate adds to `observations`."""
        sizes = np.arange(1, self.classes.edges[-1])
        return sizes @ self.classes.chances(sizes, self.rates)

    @cached_property
    def observations(self) -> Floats:
        """Under each shape, the expected sum of the counts before any labels were removed."""
        counts = self.classes.counts
        common = counts.sizes @ (counts.multiplicities * (counts.sizes >= self.classes.edges[-1]))
        return self.labels @ self.exposure + common

    def deviations(self, slopes: Floats) -> Floats:
        """Posterior standard deviations of quantities, from their slopes in the log of `labels`.

        `slopes` has shape (quantities, shapes, rates), and the result (quantities, shapes).
        """
        spreads = [slopes[:, at] @ factor for at, factor in enumerate(self.factors)]
        return np.sqrt([(each**2).sum(axis=1) for each in spreads]).T

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """One posterior draw of rates and their labels: a refit to perturbed counts and prior."""
        trust = self.classes.trust(_SLACK, self.dispersion)
        for _ in range(_MOST_REFITS):
            fit = self.fits[rng.choice(len(self.fits), p=self.weights)]
            model, noise = fit.model, rng.standard_normal(len(fit.mode))
            model = replace(model, centre=model.centre + model.basis @ noise)
            observed = rng.gamma(self.classes.observed * trust) / trust
            for refit in fit_shapes(model, observed, trust, fit.mode - noise):
                rates, labels, *_ = model.linearized(refit.mode[None])
                return rates[0], labels[0]
        raise SolverError("No law of abundance could be drawn for the rare counts.")


def infer_abundances(classes: CountClasses) -> Abundances:
    """The posterior, by Laplace's method under each shape."""
    observed, dispersion = classes.observed, 1.0
    models: list[Model] = [Smooth.of(classes), Levels.of(classes)]
    for _ in range(_MOST_REFITS):
        trust = classes.trust(_SLACK, dispersion)
        fits = [fit for model in models for fit in fit_shapes(model, observed, trust)]
        misfit = min((fit.deviance / len(observed) for fit in fits), default=100.0)
        # With no singletons, a misfit means counts more even than chance, and no more doubt.
        if misfit < MOST_MISFIT or (fits and observed[0] == 0):
            break
        # A few levels are believed only if they fit the counts as they stand.
        dispersion, models = dispersion * 2 * misfit, models[:1]
    else:
        raise SolverError("No law of abundance could be fitted to the rare counts.")
    temper = 1 if classes.survey else _TEMPER
    weights = softmax([np.log(fit.model.odds[0]) + temper * fit.log_evidence for fit in fits])
    fits = [fit for fit, weight in zip(fits, weights, strict=True) if weight > _LEAST_WEIGHT]
    weights = weights[weights > _LEAST_WEIGHT]

    parts = [fit.model.linearized(fit.mode[None]) for fit in fits]
    rates = np.unique(np.hstack([part[0] for part in parts]))
    labels, factors = np.zeros((len(fits), len(rates))), []
    for row, fit, (own, counts, basis, _) in zip(labels, fits, parts, strict=True):
        held = counts[0] > _NO_LABELS
        places, slopes = np.searchsorted(rates, own[0, held]), basis[0, held]
        np.add.at(row, places, counts[0, held])
        _, values, axes = np.linalg.svd(fit.root, full_matrices=False)
        factors.append(np.zeros((len(rates), len(fit.mode))))
        factors[-1][places] = slopes - slopes @ axes.T * (1 - (1 + values**2) ** -0.5) @ axes
    return Abundances(classes, rates, labels, fits, weights / weights.sum(), factors, dispersion)
