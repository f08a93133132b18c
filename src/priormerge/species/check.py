"""Does a prior fit? The labels seen once, twice and so on, against what it expects."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import chdtrc, digamma, softmax

from priormerge.arrays import Floats, Ints, Seed
from priormerge.checks import finite_number
from priormerge.data.censoring import Censoring, censoring
from priormerge.data.observations import Data, as_data
from priormerge.errors import InputError
from priormerge.numerics.roots import falling_root
from priormerge.priors.families import fitted_family
from priormerge.priors.prior import Prior
from priormerge.priors.strings import PriorLike, as_prior
from priormerge.questions.fields import Field, values
from priormerge.questions.tables import Row, Tabular
from priormerge.species.estimates import Ranged
from priormerge.species.posterior_draws import draw_batches

SIGNIFICANCE = 0.05
#: The share of samples from the prior that fall within the bands of a `Check`.
BAND = 0.95
_BAND_DEVIATIONS = 1.96
_DRAWS = 2000
_ENDS = np.array([1, 2, 3, 4, 6, *(d * 10**p for p in range(1, 16) for d in (1, 2, 5))])
_LEAST_EXPECTED = 5.0
_SUMMED = 200  # larger counts are integrated over
_NODES = 12  # in each class of those
# Added to each variance. Counts are whole, so one that is nearly certain is far from normal.
_GRAIN = 0.25
_CLASSES = (
    Field("seen_from", "first"),
    Field("seen_to", "last"),
    Field("observed"),
    Field("expected"),
    Field("expected_low", "low"),
    Field("expected_high", "high"),
)
OUTCOME = (Field("p_value"), Field("rejected", "is_rejected"))


class _ClassCounts(NamedTuple):
    """The fields of a `Check` on the classes."""

    first: Ints
    last: Ints
    observed: Ints
    expected: Floats
    low: Floats
    high: Floats
    p_value: float


@dataclass(frozen=True, eq=False)
class Check(Tabular):
    """The result of `check`.

    Attributes:
        first, last: The classes: labels seen from `first` to `last` times.
        observed, expected, low, high: The labels in each class; what the prior expects, given n
            and k; and the range of 95% of such samples, in a normal approximation.
        shape_p_value: The chance of classes as far from those expected; NaN if there are too few
            labels, or too few repeats, to test that.
        clusters, clusters_p_value: The k that the prior expects, with its 95% range, both
            simulated; and the chance of one as extreme as that observed, never given below 0.001.
            None and NaN for a prior that was fitted to these data, since the fit matches k.
        significance: A prior that is true is rejected with about this chance.
        censoring: What seems to be missing from the data, which alone can reject any prior.
    """

    prior: Prior
    n: int
    k: int
    first: Ints
    last: Ints
    observed: Ints
    expected: Floats
    low: Floats
    high: Floats
    shape_p_value: float
    clusters: Ranged | None
    clusters_p_value: float
    significance: float
    censoring: Censoring

    @property
    def p_value(self) -> float:
        """Of the two independent tests together, by Šidák's rule; NaN if neither could be made."""
        found = [p for p in (self.shape_p_value, self.clusters_p_value) if not math.isnan(p)]
        if len(found) < 2:
            return found[0] if found else math.nan
        return min(found) * (2 - min(found))

    @property
    def is_rejected(self) -> bool:
        """Whether the data contradict the prior. False is no proof that it is right."""
        return self.p_value < self.significance

    @property
    def misfit(self) -> float:
        """The share of the labels that would have to change class for the prior to fit exactly."""
        return float(np.abs(self.observed - self.expected).sum() / 2 / self.k)

    @property
    def worst(self) -> int:
        """The place of the class that lies furthest outside its band."""
        return int(np.argmax(np.abs(self.observed - self.expected) / (self.high - self.low + 2)))

    @property
    def classes(self) -> list[Row]:
        """The table of the classes."""
        columns = {key: column.tolist() for key, column in values(_CLASSES, self).items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def rows(self) -> list[Row]:
        return [{"prior": str(self.prior)} | row | values(OUTCOME, self) for row in self.classes]


def check(
    prior: PriorLike, data: Data, *, significance: float = SIGNIFICANCE, rng: Seed = 0
) -> Check:
    """Whether the counts could have come from this prior. Returns a `Check`: read `is_rejected`.

    One test asks whether the number of labels is plausible, and one whether their counts are,
    given that number. Both allow for parameters that were fitted to these data, as by `py(fit)`.
    docs/derivations.md gives the tests.

    >>> import priormerge as pm
    >>> data = pm.example("naegleria").data
    >>> pm.check("dp(fit)", data).is_rejected, pm.check("py(fit)", data).is_rejected
    (True, False)
    """
    data = as_data(data)
    if data.n == 0:
        raise InputError("There are no observations to check a prior against.")
    if not 0.002 < (significance := finite_number("significance", significance)) < 1:
        raise InputError(f"The significance must lie between 0.002 and 1, not {significance:g}.")
    prior = as_prior(prior, data)
    if prior.base is not None and prior.base.has_atoms:
        raise InputError(f"Under the base {prior.base}, which has atoms, ties are not clusters.")
    family = fitted_family(prior, data)
    clusters, chance = (None, math.nan) if family else _test_clusters(prior, data, rng)
    shape = _test_shape(prior, data, has_free_sigma=bool(family and len(family.axes) > 1))
    return Check(prior, data.n, data.k, *shape, clusters, chance, significance, censoring(data))


def _test_clusters(prior: Prior, data: Data, rng: Seed) -> tuple[Ranged, float]:
    generator = np.random.default_rng(rng)
    batches = draw_batches(prior, prior.posterior(Data.empty()), [data.n], _DRAWS - 1, generator)
    drawn = np.concatenate([batch.new_labels()[0] for batch in batches])
    low, high = np.quantile(drawn, [(1 - BAND) / 2, (1 + BAND) / 2], method="inverted_cdf")
    beyond = min(np.sum(drawn <= data.k), np.sum(drawn >= data.k))
    chance = min(2 * (int(beyond) + 1) / _DRAWS, 1.0) if data.n > 1 else math.nan
    return Ranged(float(drawn.mean()), float(low), float(high)), chance


def _test_shape(prior: Prior, data: Data, has_free_sigma: bool) -> _ClassCounts:
    """Given n and k, the counts are k independent draws, conditioned to add up to n."""
    sizes, chances = _law_of_counts(prior, data)
    last = _class_ends(sizes, data.k * chances, data.n - data.k + 1)
    members = np.searchsorted(last + 0.5, sizes) == np.arange(len(last))[:, None]
    observed = np.bincount(np.searchsorted(last, data.sizes), data.multiplicities, len(last))
    expected = data.k * (members @ chances)

    # Rows of deviations whose products are covariances. Conditioning is a projection.
    weights = np.sqrt(data.k * chances)
    given, _ = np.linalg.qr(np.column_stack([weights, weights * sizes]))
    deviations = members * weights
    deviations -= deviations @ given @ given.T
    covariance = deviations @ deviations.T
    reach = _BAND_DEVIATIONS * np.sqrt(np.diag(covariance))

    form, free = prior.gamma_form(), None
    if has_free_sigma and form and form.sigma != 0:
        free = deviations @ (weights * digamma(sizes - form.sigma))
    chance = _p_value(observed - expected, covariance, free)
    band = np.maximum(expected - reach, 0), expected + reach
    first = np.append(1, last[:-1] + 1)
    return _ClassCounts(first, last, observed.astype(np.int64), expected, *band, chance)


def _law_of_counts(prior: Prior, data: Data) -> tuple[Floats, Floats]:
    """Counts up to the largest possible, and their chances, tilted to have the mean n/k."""
    largest = data.n - data.k + 1
    if data.k in (1, data.n):
        return np.array([float(largest)]), np.ones(1)
    sizes = np.arange(1.0, min(largest, _SUMMED) + 1)
    log_widths = np.zeros(len(sizes))
    if largest > _SUMMED:
        edges = np.log(np.append(_ENDS[(_ENDS >= _SUMMED) & (largest > _ENDS)], largest) + 0.5)
        halves, form = np.diff(edges)[:, None] / 2, prior.gamma_form()
        # Even shares leave the counts within about 1/√γ of each other.
        nodes, weights = leggauss(_NODES * math.ceil(math.sqrt(1 - form.sigma) / 3 if form else 1))
        logs = (edges[:-1, None] + halves * (nodes + 1)).ravel()
        sizes = np.append(sizes, np.exp(logs))
        log_widths = np.append(log_widths, logs + np.log(halves * weights).ravel())
    logs = prior.partition_law.log_count_weights(sizes, data.n / data.k) + log_widths

    def tilted(stretched: float) -> Floats:
        return softmax(logs + math.sinh(stretched) / largest * sizes)

    def shortfall(stretched: float) -> float:
        repeats = tilted(stretched) @ (sizes - 1) + 1e-200
        return math.log((data.n - data.k) / data.k / repeats)

    return sizes, tilted(falling_root(shortfall, 0.0, 2.0, (-45.0, 45.0), xtol=1e-12))


def _class_ends(sizes: Floats, expected: Floats, largest: int) -> Ints:
    """Round classes, joined until each expects a few labels."""
    ends = _ENDS[largest > _ENDS]
    below = np.append(0, np.cumsum(expected))[np.searchsorted(sizes, ends + 0.5)]
    kept, reached = [], 0.0
    for end, labels in zip(ends, below, strict=True):
        if min(labels - reached, expected.sum() - labels) >= _LEAST_EXPECTED:
            kept.append(end)
            reached = labels
    return np.array([*kept, largest])


def _p_value(residuals: Floats, covariance: Floats, free: Floats | None) -> float:
    """A chi-squared test, which leaves out the direction `free` that a fitted σ could follow."""
    if len(residuals) < 2:
        return math.nan
    variances, directions = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 0)
    scales = np.sqrt(variances + _GRAIN)
    scores, shares = residuals @ directions / scales, variances / scales**2
    freedom = shares.sum()
    if free is not None and (along := free @ directions / scales).any():
        along /= np.linalg.norm(along)
        scores, freedom = scores - along * (along @ scores), freedom - shares @ along**2
        if freedom < 0.1:
            return math.nan
    return float(chdtrc(max(freedom, 1), scores @ scores))
