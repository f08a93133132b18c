"""Richness and diversity under any CRM, by quadrature. Jumps s are measured as x = U·s."""

import numpy as np
from scipy.special import digamma

from priormerge.arrays import Floats, Ints
from priormerge.crm.jumps import Jumps
from priormerge.crm.jumps.tilted import TiltedLaws, discovered
from priormerge.data.observations import Data
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import expectation, normal_rule
from priormerge.numerics.interpolation import interpolated
from priormerge.numerics.roots import falling_roots
from priormerge.posteriors.functionals import (
    LISTED_SEEN,
    LISTED_UNSEEN,
    MOST_TILT,
    DrawnJumps,
    Moments,
    commonest,
    draw_sums,
    slots,
)
from priormerge.posteriors.latent_u import LatentU

_RTOL = 1e-7
# The draws share the integrals at these few values of U.
_SCORES, _CHANCES = normal_rule(3.8, 39)


def mean_crm_diversity(jumps: Jumps, latent: LatentU, data: Data) -> tuple[float, float]:
    """The expected entropy, ψ(n + 1) - E Σ x log x / n, and Σ p², which is E Σ x² / n(n + 1).

    They need n >= 1; docs/derivations.md gives them.
    """

    def integrand(_: Ints, scores: Floats) -> Estimate:
        log_u, n = latent.log_at_scores(scores), float(data.n)
        seen = _seen_moments(jumps, log_u, data.sizes, data.multiplicities)
        mass, logs, squares, *_rest = np.add(seen, _levy_moments(jumps, log_u))
        # The mass has mean n. Using it in the place of n cancels most of the variation.
        means = [(digamma(n + 1) * mass - logs) / n, squares / n / (n + 1)]
        return Estimate.rounded(np.array(means)[:, None], _RTOL)

    entropy, simpson = expectation(integrand, np.ones(1, dtype=bool), _RTOL).value[:, 0]
    return max(float(entropy), 0.0), min(float(simpson), 1.0)


def draw_crm(
    jumps: Jumps, latent: LatentU, data: Data, size: int, rng: np.random.Generator
) -> DrawnJumps:
    """As `draw_gamma_form`, for any jumps."""
    log_u, node = latent.log_at_scores(_SCORES), rng.choice(len(_SCORES), size, p=_CHANCES)
    listed, rest = commonest(data, LISTED_SEEN)
    sizes, classes = np.unique(listed, return_inverse=True)
    laws = TiltedLaws(jumps, np.tile(sizes + 0.0, len(log_u)), np.repeat(log_u, len(sizes)))
    positions = laws.checked().panels.draw(node[:, None] * len(sizes) + classes, rng)
    seen = np.exp(jumps.log_size(positions) + log_u[node, None])

    def shortfall(rows: Ints, log_wait: Floats) -> Floats:
        found = discovered(jumps, log_u[rows], log_u[rows] + log_wait).log_totals
        return np.log(LISTED_UNSEEN) - found

    log_wait = falling_roots(shortfall, np.zeros(len(log_u)), 3.0, (-100.0, MOST_TILT), xtol=0.2)
    large = discovered(jumps, log_u, log_u + log_wait)
    is_drawn = slots(rng.poisson(np.exp(large.log_totals[node])))
    owner, unseen = node[np.nonzero(is_drawn)[0]], np.zeros(is_drawn.shape)
    unseen[is_drawn] = np.exp(jumps.log_size(large.draw(owner, rng)) + log_u[owner])

    tilt = np.logaddexp(0, log_wait)
    bulk = Moments(*np.array(_levy_moments(jumps, log_u + tilt))[:, node])

    def discover(times: Floats) -> tuple[Floats, Floats]:
        def logs(rows: Ints, log_times: Floats) -> Floats:
            start = (log_u + tilt)[rows]
            later = TiltedLaws(jumps, np.ones(len(rows)), start + np.logaddexp(0, log_times))
            found = discovered(jumps, start, start + log_times).log_totals
            return np.column_stack([found, later.log_tau + start])

        found, left = np.exp(logs(node, np.log(times))).T
        return found, left

    seen_bulk = Moments(*np.array(_seen_moments(jumps, log_u, data.sizes, rest))[:, node])
    sums = draw_sums(seen_bulk, rng), draw_sums(bulk, rng)
    return DrawnJumps(seen, unseen, *sums, bulk, tilt[node], discover)


def _levy_moments(jumps: Jumps, log_u: Floats) -> Moments:
    """Of the unseen jumps, from their size-biased law."""
    laws = TiltedLaws(jumps, np.ones(len(log_u)), log_u).checked()
    log_x = laws.log_sizes + log_u[laws.panels.rows, None]
    x, mass = np.exp(log_x), np.exp(laws.log_tau + log_u)

    def total(over_x: Floats) -> Floats:
        return mass * laws.panels.average(over_x)

    return Moments(
        mass=mass,
        logs=total(log_x),
        squares=total(x),
        mass_variance=total(x),
        logs_variance=total(x * log_x**2),
        squares_variance=total(x**3),
        logs_covariance=total(x * log_x),
        squares_covariance=total(x**2),
    )


def _seen_moments(jumps: Jumps, log_u: Floats, sizes: Ints, multiplicities: Ints) -> Moments:
    sizes, multiplicities = sizes[multiplicities > 0], multiplicities[multiplicities > 0]
    if not len(sizes):
        return Moments(*np.zeros((len(Moments._fields), len(log_u))))

    def of_one(rows: Ints, log_counts: Floats) -> Floats:
        laws = TiltedLaws(jumps, np.exp(log_counts), log_u[rows]).checked()
        panels = laws.panels
        log_x = laws.log_sizes + log_u[rows][panels.rows, None]
        terms = np.exp(log_x), np.exp(log_x) * log_x, np.exp(2 * log_x)
        means = [panels.average(term) for term in terms]
        x, logs, squares = (t - m[panels.rows, None] for t, m in zip(terms, means, strict=True))
        products = x * x, logs * logs, squares * squares, x * logs, x * squares
        return np.column_stack([*means, *map(panels.average, products)])

    rows = np.repeat(np.arange(len(log_u)), len(sizes))
    by_class = interpolated(of_one, rows, np.tile(np.log(sizes), len(log_u)), 10 * _RTOL)
    return Moments(*(multiplicities @ by_class.reshape(len(log_u), len(sizes), -1)).T)
