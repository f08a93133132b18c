"""The posterior of any normalized CRM given U, by quadrature (James, Lijoi and Prünster, 2009).

It has the jumps e^(−Us) ρ_x(ds) at unseen x, and one jump with law ∝ s^m e^(−Us) ρ_x(ds) at a value
seen m times. Without data, log U is −inf.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from priormerge.arrays import LAWS_AT_ONCE, Complexes, Floats, Ints, in_groups
from priormerge.crm.jumps.batches import QuadratureBatch
from priormerge.crm.jumps.tilted import JumpsByRow, TiltedLaws
from priormerge.data.histograms import Histograms
from priormerge.errors import InputError
from priormerge.numerics.expectation import WIDEST_SCORE, normal_rule
from priormerge.numerics.numeric_law import NumericLaw, ladder_edges
from priormerge.posteriors.conditional import ChosenJumps, Conditional, PosteriorBatch, Weights
from priormerge.posteriors.latent_u import LatentTable, LatentU, tabulate
from priormerge.posteriors.tilted_intensity import TiltedIntensity, log_exponents, log_moments

_TERMS_AT_ONCE = 200_000


@dataclass(frozen=True, eq=False)
class QuadratureConditional(Conditional):
    """`log_u` and `log_totals`, the logarithm of the mean mass before scaling, are (R, Q).

    `log_weights` (R, Q, 1 + C) are the logarithms of `new` and `seen`.
    """

    tilted: TiltedIntensity
    histograms: Histograms
    log_u: Floats
    log_totals: Floats
    log_weights: Floats

    @property
    def varies(self) -> bool:  # type: ignore[override]
        return self.tilted.varies

    @cached_property
    def new(self) -> Floats:
        return np.exp(self.log_weights[..., 0])

    @cached_property
    def seen(self) -> Floats:
        return np.exp(self.log_weights[..., 1:])

    def unseen_jumps(self, places: Floats | None = None) -> QuadratureBatch:
        return self._unseen(self.tilted.at(places))

    def seen_jumps(self, chosen: ChosenJumps | None = None) -> QuadratureBatch:
        states, counts, classes = self.every_class() if chosen is None else chosen
        laws = TiltedLaws(self.tilted.seen(classes), counts, self.log_u.ravel()[states])
        return QuadratureBatch(laws.checked(), self.log_totals.ravel()[states])

    def log_transform(self, frequency: Floats, seen_sign: int) -> tuple[Complexes, Floats]:
        shape = (*self.new.shape, frequency.shape[1])
        by_state = np.repeat(frequency, shape[1], axis=0)
        jumps, shares = self.tilted.unseen
        found = self._unseen(jumps).cumulants(np.repeat(by_state, len(shares), axis=0))
        logs, errors = (shares @ part.reshape(*shape[:2], len(shares), -1) for part in found)

        def cumulants(chosen: ChosenJumps) -> Floats:
            logs, errors = self.seen_jumps(chosen).cumulants(by_state[chosen.states])
            # Interpolation judges each column against its own size, and would reject a tiny,
            # noisy one. So the real part is added to the others here, and taken off below.
            return np.hstack([logs.real, logs.real + logs.imag, logs.real + errors])

        if seen_sign:
            parts = self.by_class(cumulants, 3 * shape[2], 1e-7, exactly=self.varies)
            sums = np.einsum("rqck,rc->rqk", parts, self.histograms.multiplicities)
            real, imaginary, seen_errors = np.split(sums, 3, axis=-1)
            logs = logs + real + 1j * seen_sign * (imaginary - real)
            errors = errors + np.abs(seen_errors - real)
        means = self.new + seen_sign * (1 - self.new)
        return np.asarray(logs + 1j * means[..., None] * frequency[:, None]), errors

    def log_seen_draws(self, states: Ints, classes: Ints, rng: np.random.Generator) -> Floats:
        """(N, k): the log jumps at k values of these classes, drawn in each of N `states`."""
        count = self.seen.shape[2]
        every, draws = self.every_class(), np.empty((len(states), len(classes)))
        used, places = np.unique(states, return_inverse=True)
        length = max(1, LAWS_AT_ONCE // count)
        for start in range(0, len(used) if len(classes) else 0, length):
            rows = (count * used[start : start + length, None] + np.arange(count)).ravel()
            laws = self.seen_jumps(every.only(rows))
            here = np.flatnonzero((start <= places) & (places < start + length))
            draws[here] = laws.log_draws(count * (places[here, None] - start) + classes, rng)
        return draws

    def _unseen(self, jumps: JumpsByRow) -> QuadratureBatch:
        states, places = np.divmod(np.arange(self.log_u.size * len(jumps.index)), len(jumps.index))
        log_u = self.log_u.ravel()[states]
        laws = TiltedLaws(jumps[places], np.ones(len(states)), log_u, divisible=True)
        return QuadratureBatch(laws.checked(), self.log_totals.ravel()[states])


class QuadraturePosteriors(PosteriorBatch):
    """The posteriors of data sets that are all empty, or none of them."""

    predictive_error = 1e-6

    def __init__(self, tilted: TiltedIntensity, histograms: Histograms) -> None:
        self.tilted, self.histograms, self.varies = tilted, histograms, tilted.varies
        self._rows, self._has_data = np.arange(len(histograms)), bool(histograms.n.any())

    @property
    def is_random(self) -> NDArray[np.bool_]:
        return self.histograms.n > 0

    def at_scores(self, rows: Ints, scores: Floats) -> QuadratureConditional:
        histograms = self.histograms[rows]
        if not self._has_data:
            log_u = np.full((len(rows), np.shape(scores)[-1]), -np.inf)
            log_totals = np.full(log_u.shape, np.log(self.tilted.mean))
            log_weights = np.dstack([np.zeros(log_u.shape), log_u])
            return QuadratureConditional(self.tilted, histograms, log_u, log_totals, log_weights)
        offsets = self._law.at_scores(rows, self._directions[rows, None] * scores)
        log_u = self._table.log_modes[rows, None] + offsets
        log_rates = self._log_rates(rows, offsets)
        log_sums = self._log_sums(rows, log_rates)
        log_weights = log_rates - log_sums[..., None]
        return QuadratureConditional(self.tilted, histograms, log_u, log_sums - log_u, log_weights)

    @cached_property
    def rounding(self) -> Floats | float:
        """Sizes are held as logarithms near −log U, which is about 1/α for a tiny mass α."""
        if not self._has_data:
            return 0.0
        offsets = self._law.at_scores(self._rows, np.array([-1.0, 1.0]))
        return 1e-15 * np.abs(self._table.log_modes[:, None] + offsets).max(axis=1)

    @property
    def base_error(self) -> float:
        return self.tilted.mean_error

    @cached_property
    def latent(self) -> LatentU:
        """The law of U given the first data set."""
        if not self._has_data:
            raise InputError("Without data U is 0: it has a law only from one observation on.")
        return LatentU(self._table.log_modes[0], partial(self._table.log_density, self._rows[:1]))

    @cached_property
    def predictive(self) -> Weights:
        if not self._has_data:
            return Weights(np.ones(len(self._rows)), np.zeros(self.histograms.sizes.shape))
        if self.tilted.is_guessed:
            # `seen_jumps` raises if a jump lies where the density could only be extrapolated.
            given = self.at_scores(self._rows, np.array([-5.0, 5.0]))
            given.by_class(
                lambda chosen: given.seen_jumps(chosen).means[:, None], 1, 1e-3, self.varies
            )
        scores, weights = normal_rule(WIDEST_SCORE, 281)
        offsets = self._law.at_scores(self._rows, scores)
        chances = weights @ np.exp(self._log_rates(self._rows, offsets))
        chances /= np.exp(self._log_sums(self._rows, np.log(chances[:, None] + 1e-300)))
        return Weights(chances[:, 0], chances[:, 1:])

    def new_value_density(self, places: Floats) -> Floats:
        if not self.varies:
            return super().new_value_density(places)
        jumps = self.tilted.at(places)
        if not self._has_data:
            means = np.array([kind.mean for kind in jumps.kinds])[jumps.index]
            return means[None] / self.tilted.mean
        scores, weights = normal_rule(WIDEST_SCORE, 141)
        log_u = self.at_scores(self._rows, scores).log_u[0]
        return (weights @ np.exp(_log_unseen_rates(jumps, log_u)))[None] / self.histograms.n

    def log_laplace(self, scores: Floats, u: Floats) -> Floats:
        if not self._has_data:
            exponents = log_exponents(*self.tilted.unseen, np.log(u / self.tilted.mean))
            return np.broadcast_to(-np.exp(exponents), (len(self._rows), len(scores), len(u)))
        # With f the density of log U and m the unscaled mean mass, the transform at u is
        # f(U + u/m) / f(U) divided by (1 + u/mU)^n. So the table gives it with no new integral.
        table, rows = self._table, self._rows
        offsets = self._law.at_scores(rows, self._directions[:, None] * scores)
        log_sums = self._log_sums(rows, self._log_rates(rows, offsets))
        steps = np.logaddexp(0, np.log(u) - log_sums[..., None])
        later = table.log_density(rows, (offsets[..., None] + steps).reshape(len(rows), -1))
        rise = later.reshape(steps.shape) - table.log_density(rows, offsets)[..., None]
        return np.minimum(rise - self.histograms.n[:, None, None] * steps, 0.0)

    def _log_rates(self, rows: Ints, offsets: Floats) -> Floats:
        """(R, Q, 1 + C): the logarithm of U times the unseen mass, and times each mean jump."""
        logs = self._table.further_terms(rows, offsets)
        logs[..., 1:] += np.log(self.histograms.sizes[rows, None])
        return logs

    def _log_sums(self, rows: Ints, log_rates: Floats) -> Floats:
        numbers = np.pad(self.histograms.multiplicities[rows], [(0, 0), (1, 0)], constant_values=1)
        top = np.where(numbers[:, None] > 0, log_rates, -np.inf).max(axis=2)
        terms = np.exp(np.minimum(log_rates - top[..., None], 0))
        return top + np.log(np.einsum("rqc,rc->rq", terms, numbers))

    @cached_property
    def _directions(self) -> Floats:
        """(S,): 1 where the scaled unseen mass rises with U, and −1 where it falls."""
        rates = self._log_rates(self._rows, self._law.at_scores(self._rows, np.array([-1.0, 1.0])))
        log_new = rates[..., 0] - self._log_sums(self._rows, rates)
        return np.where(log_new[:, 1] >= log_new[:, 0], 1.0, -1.0)

    @cached_property
    def _law(self) -> NumericLaw:
        log_density = self._table.log_density
        return NumericLaw(log_density, ladder_edges(log_density, len(self._rows)))

    @cached_property
    def _table(self) -> LatentTable:
        n, k = self.histograms.n, self.histograms.k
        size = max(1, _TERMS_AT_ONCE // self.histograms.sizes.shape[1])
        terms = partial(in_groups, self._terms, size=size)
        return tabulate(terms, np.log(n / self.tilted.mean), n, k)

    def _terms(self, rows: Ints, log_u: Floats) -> Floats:
        """The log density of log U and its slope; then log U·τ₁(U) over the base, and for each
        class of count m the logarithm of U/m times its mean jump.
        """
        histograms, (jumps, shares) = self.histograms[rows], self.tilted.unseen
        points, classes = np.nonzero(histograms.multiplicities)
        if self.varies:
            log_new = logsumexp(_log_unseen_rates(jumps, log_u), b=shares, axis=1)
            found = log_moments(
                self.tilted.seen(classes), histograms.sizes[0, classes], log_u[points]
            )
        else:  # the unseen mass is τ₁, so one call gives it along with the seen jumps
            counts = np.append(histograms.sizes[points, classes], np.ones(len(rows)))
            tilts = np.append(log_u[points], log_u)
            found = log_moments(jumps[np.zeros(len(counts), np.int64)], counts, tilts)
            log_new, found = found[len(points) :, 0] - 1, found[: len(points)]
        log_factors, log_repeats = np.zeros((2, *histograms.sizes.shape))
        log_factors[points, classes], log_repeats[points, classes] = found.T
        with np.errstate(over="ignore"):
            psi = np.exp(log_exponents(jumps, shares, log_u))
            repeats = np.expm1(log_repeats) * histograms.sizes * histograms.multiplicities
            slope = -repeats.sum(axis=1) - np.exp(log_new)
        log_density = (log_factors * histograms.multiplicities).sum(axis=1) - psi
        return np.column_stack([log_density, slope, log_new, log_repeats])


def _log_unseen_rates(jumps: JumpsByRow, log_u: Floats) -> Floats:
    """(U, J): log u·τ₁(u) for each row of the jumps."""
    # Rows of one kind stand together, since each kind costs a call in every block of rows.
    places, points = np.divmod(np.arange(len(jumps.index) * len(log_u)), len(log_u))
    found = log_moments(jumps[places], np.ones(len(points)), log_u[points])
    return found[:, 0].reshape(-1, len(log_u)).T - 1
