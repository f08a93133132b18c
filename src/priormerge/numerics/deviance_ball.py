"""The least of a linear function over the Poisson mixtures that fit some counts.

With D(μ) = Σ μ - f + f log(f/μ), half the deviance of the counts f, the problem and its dual are

    min c·x                    over x ≥ 0      with D(Ax) ≤ B,
    max ν (Σ f log(v/ν) - B)   over v, ν ≥ 0   with s = c - Aᵀ(v - ν) ≥ 0.

The dual has a variable for each class, and ν. Mehrotra's predictor and corrector follow the path
x s = τ, μ v = ν f + τ, ν (B - D) ∝ τ, for many c at once. With c = 0 and ν held at 1, the same path
leads to the least deviance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div, xlog1py

from priormerge.arrays import Floats
from priormerge.errors import SolverError

#: Counts whose deviance for each class exceeds this are bumpier than chance allows.
MOST_MISFIT = 3.0
_MOST_STEPS = 200
_TO_BOUNDARY, _LEAST_CENTRING = 0.95, 0.03
# The boundary of the ball is curved: the path keeps further from it, and steps along it are short.
_BOUNDARY_WEIGHT, _MOST_BEND = 0.1, 0.1
_DEVIANCE_GAP = 0.003


class Least(NamedTuple):
    """For each row of costs, a lower `bound`, and a `mixture` that fits and costs `gap` more."""

    bound: Floats
    gap: Floats
    mixture: Floats


class _Point(NamedTuple):
    """A row for each problem: (x, μ, B - D), their partners (s, v, ν), and y = v - ν."""

    primal: Floats
    dual: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class DevianceBall:
    """The x ≥ 0 whose deviance is within `reach` of the `least` that any attains.

    Attributes:
        kernel, scales: A, with its columns divided by `scales` so that each sums to 1.
        inside: A point on the path to the least deviance, well inside the ball.
    """

    kernel: Floats
    scales: Floats
    counts: Floats
    least: float
    reach: float
    inside: _Point

    @classmethod
    def around(cls, kernel: Floats, counts: Floats, quantile: float) -> "DevianceBall":
        """For independent Poisson `counts` with the means `kernel @ x`.

        The reach is `quantile`, times the dispersion of counts that no x fits.
        """
        scales, (classes, nodes) = kernel.sum(axis=0), kernel.shape
        kernel = kernel / scales
        x = (counts + 1) @ (kernel / kernel.sum(axis=1, keepdims=True))
        primal, dual = np.hstack([x, kernel @ x, 1]), np.append(np.full(nodes + classes, 0.5), 1)
        point, inside = _Point(primal[None], dual[None], np.full((1, classes), -0.5)), None
        for _ in range(_MOST_STEPS):
            least = 2 * float(kl_div(counts, kernel @ point.primal[0, :nodes]).sum())
            gap = least - 2 * xlog1py(counts, point.y[0]).sum()
            misfit = (least - gap) / classes
            reach = quantile * (2 * misfit if misfit > MOST_MISFIT else 1)
            inside = inside or (point if gap < reach / 2 else None)
            if inside and gap < _DEVIANCE_GAP * reach:
                return cls(kernel, scales, counts, least, reach, inside)
            point = _step(point, kernel, counts, np.zeros(nodes), None)
        raise SolverError("The best fit to the rare counts was not found.")

    def minimize(self, costs: Floats, rtol: float, atol: Floats | float) -> Least:
        """The least of each row of `costs` times x, with a duality gap within the tolerances."""
        kernel, counts, nodes, start = self.kernel, self.counts, len(self.scales), self.inside
        costs, budget = costs / self.scales, (self.least + self.reach) / 2
        centre = start.primal[0, :nodes]
        room = budget - kl_div(counts, kernel @ centre).sum()
        # The path starts where ν is so large that the costs hardly matter.
        nu = 2 * np.max(np.abs(costs) / start.dual[:, :nodes], axis=1, keepdims=True) + 1e-100
        point = _Point(np.tile(start.primal, nu.shape), nu * start.dual, nu * start.y)
        point.primal[:, -1] = room
        point.dual[:, :nodes] += costs
        found = Least(np.zeros(len(costs)), np.zeros(len(costs)), np.zeros(costs.shape))
        rows, atol = np.arange(len(costs)), np.broadcast_to(atol, len(costs))
        for _ in range(_MOST_STEPS):
            x, nu = point.primal[:, :nodes], point.dual[:, -1:]
            # D is convex, so a point just outside is brought in by mixing it with the centre.
            excess = np.maximum(kl_div(counts, x @ kernel.T).sum(axis=1, keepdims=True) - budget, 0)
            x = x + excess / (excess + room) * (centre - x)
            bound = nu[:, 0] * (xlog1py(counts, point.y / nu).sum(axis=1) - budget)
            gap = (costs * x).sum(axis=1) - bound
            if (done := np.abs(gap) <= atol + rtol * np.abs(bound)).any():
                for whole, part in zip(found, (bound, gap, x / self.scales), strict=True):
                    whole[rows[done]] = part[done]
                if done.all():
                    return found
                point = _Point(*(each[~done] for each in point))
                rows, costs, atol = rows[~done], costs[~done], atol[~done]
            point = _step(point, kernel, counts, costs, (budget, self.reach))
        raise SolverError("An end of the range over priors was not found.")


def _step(
    point: _Point, kernel: Floats, counts: Floats, costs: Floats, ball: tuple[float, float] | None
) -> _Point:
    """One step along the path. `ball` is B and the reach; without it, ν stays as it is."""
    (primal, dual, y), (classes, nodes) = point, kernel.shape
    means, v, room, nu = primal[:, nodes:-1], dual[:, nodes:-1], primal[:, -1:], dual[:, -1:]
    # The rows of Ax - μ = 0. Their normal equations would lose every digit at large counts.
    equations, roots = np.concatenate([kernel.T, -np.eye(classes)]), np.sqrt(primal / dual)[:, :-1]
    q, r = np.linalg.qr(roots[..., None] * equations)
    inverse = np.linalg.inv(r)

    def balanced(change: Floats, unmet: Floats) -> tuple[Floats, Floats]:
        """The nearest change of (x, μ) that adds `unmet` to Ax - μ, and that of y behind it."""
        z = (unmet[:, None] @ inverse - (change / roots)[:, None] @ q).swapaxes(1, 2)
        return change + roots * (q @ z)[..., 0], (inverse @ z)[..., 0]

    unmet, slope = -primal[:, :-1] @ equations, 1 - counts / means
    # ν falls by many orders of magnitude, so rounding must not be left to build up in s and v.
    drift = np.concatenate([costs - y @ kernel, y + nu, nu], axis=1) - dual
    misses, weights = -primal * (dual + drift), np.append(np.ones(nodes + classes), 0)
    tau = -misses[:, :nodes].sum(axis=1, keepdims=True) / nodes
    misses[:, nodes:-1] += nu * counts
    if ball:
        weights[-1] = _BOUNDARY_WEIGHT * nodes
        tau = (tau + room * nu / nodes) / (1 + _BOUNDARY_WEIGHT)
        pull = np.zeros_like(roots)
        pull[:, nodes:] = (counts - means) / v
        by_nu, y_by_nu = balanced(pull, 0 * unmet)
        stiffness = room / nu - _sums(slope * by_nu[:, nodes:])
        over = _sums(kl_div(counts, means)) + room - ball[0]

    def towards(misses: Floats, bend: Floats | float) -> tuple[_Point, Floats, Floats]:
        """Newton's step, how much of it can be taken, and the second-order change in D."""
        free = misses / dual
        change, dy = balanced(free[:, :-1], unmet)
        d_nu = d_room = 0 * nu
        if ball:
            d_nu = (over + bend + _sums(slope * change[:, nodes:]) + free[:, -1:]) / stiffness
            d_room = free[:, -1:] - room / nu * d_nu
            change, dy = change + d_nu * by_nu, dy + d_nu * y_by_nu
        d_primal = np.concatenate([change, d_room], axis=1)
        d_dual = drift + np.concatenate([-dy @ kernel, dy + d_nu, d_nu], axis=1)
        fall = -np.minimum(d_primal / primal, d_dual / dual).min(axis=1, keepdims=True)
        bend = _sums(counts * (change[:, nodes:] / means) ** 2) / 2
        return _Point(d_primal, d_dual, dy), _TO_BOUNDARY / np.maximum(fall, _TO_BOUNDARY), bend

    guess, length, bend = towards(misses, 0.0)
    misses += weights * tau * np.maximum((1 - length) ** 2, _LEAST_CENTRING)
    move, length, bend = towards(misses - length * guess.primal * guess.dual, length * bend)
    if ball:
        length = np.minimum(length, np.sqrt(_MOST_BEND * ball[1] / (bend + 1e-200)))
    return _Point(*(now + length * change for now, change in zip(point, move, strict=True)))


def _sums(rows: Floats) -> Floats:
    return rows.sum(axis=1, keepdims=True)
