"""How much the best coupling of V and V′ saves over pairing their quantiles.

Pairing quantiles is optimal for a cost that is convex in the difference. AD levels off at 2, so
for widely spread laws it pays to leave their common mass in place. Both laws are put on one grid,
which lets that happen, and the saving on the grid is taken off the accurate quantile value.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from priormerge.arrays import Floats, Ints
from priormerge.distances.gamma_pair import GammaConditionalPair, GammaPair
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import normal_rule

#: AD's mixed derivative in log c and log c′ is about 1 at most, and a correlation can fall by 2.
_CURVATURE = 2.0
#: Set by trials against dense transport: the share that a grid hides, per squared step in log c.
_BEND, _MOST_SAVED = 0.005, 0.4

Cost = Callable[[GammaConditionalPair], Estimate]


@dataclass(frozen=True, eq=False)
class GridProblem:
    """R transport problems: weights (R, M) on ascending nodes, and costs (R, M, M)."""

    source: Floats
    target: Floats
    cost: Floats

    def by_quantiles(self) -> tuple[Floats, Floats]:
        """The cost of pairing quantiles, and a bound by duality on what any plan saves over it."""
        count, size = self.source.shape
        levels = np.hstack([np.cumsum(side[:, :-1], axis=1) for side in (self.source, self.target)])
        moves_source = np.argsort(levels, axis=1, kind="stable") < size - 1
        i, j = (np.pad(m.cumsum(axis=1), [(0, 0), (1, 0)]) for m in (moves_source, ~moves_source))
        along = self.cost[np.arange(count)[:, None], i, j]
        steps = np.diff(along, axis=1)
        u, v = (
            np.pad(steps[moves].reshape(count, -1).cumsum(axis=1), [(0, 0), (1, 0)])
            for moves in (moves_source, ~moves_source)
        )
        u += along[:, :1]
        value = (self.source * u + self.target * v).sum(axis=1)
        excess = np.maximum(u[:, :, None] + v[:, None, :] - self.cost, 0.0)
        room = np.minimum(self.source[:, :, None], self.target[:, None, :])
        excess[room == 0] = 0.0
        bounds = (
            (self.source * excess.max(axis=2)).sum(axis=1),
            (self.target * excess.max(axis=1)).sum(axis=1),
            (room * excess).sum(axis=(1, 2)),
        )
        return value, np.minimum(np.min(bounds, axis=0), value)

    def optimum(self, row: int) -> float:
        from priormerge.transport.general import solve

        return solve(self.source[row], self.target[row], self.cost[row]).value


def pairing_gain(pair: GammaPair, cost: Cost, quantile_value: Floats, allowed: Floats) -> Estimate:
    """The saving for each data set, to within `allowed` if the space's finest grid can do that."""
    gain, error, earlier = np.zeros((3, len(pair.rows)))
    rows = np.flatnonzero(pair.both_random)
    if not rows.size:
        return Estimate(gain, error)
    scores, weights = normal_rule(4.0, 17)
    given = pair.at_scores(rows, scores)
    logs = np.log([given.first.rate, given.second.rate])
    spreads = np.sqrt((logs - (logs @ weights)[..., None]) ** 2 @ weights)
    error[rows] = np.minimum(_CURVATURE * spreads.prod(axis=0), quantile_value[rows])
    most_saved, widest = error.copy(), np.zeros(len(pair.rows))
    widest[rows] = spreads.max(axis=0)
    for size in pair.space.pairing_sizes:
        rows = rows[error[rows] > allowed[rows]]
        if not rows.size:
            break
        problem = _on_common_grid(pair, rows, size, cost)
        value, saving = problem.by_quantiles()
        # Where even the bound on the saving is small, it is left as an error and nothing is solved.
        solved = np.flatnonzero(saving > allowed[rows] / 2)
        saving[solved] = [max(value[row] - problem.optimum(row), 0.0) for row in solved.tolist()]
        # A grid that misprices the quantile plan may misstate the saving by as much.
        doubt = np.minimum(np.abs(value - quantile_value[rows]), saving)
        gain[rows], error[rows] = 0.0, 2 * saving
        gain[rows[solved]] = saving[solved]
        error[rows[solved]] = (doubt + 2 * np.abs(saving - earlier[rows]))[solved]
        # Against a discrete law the saving settles late, and a rare atom may lie beyond the grid.
        is_discrete = np.array([pair.steps(row).size > 0 for row in rows.tolist()])
        beyond = 4 * ndtr(-_reach(size)) * np.minimum(widest[rows], 1.0)
        error[rows] += allowed[rows] / 4 + is_discrete * (0.04 * saving + beyond)
        # Two grids may agree only because both step over the scale on which AD bends.
        step = 2 * _reach(size) * widest[rows] / (size - 1)
        error[rows] += np.minimum(_BEND * step**2, _MOST_SAVED) * quantile_value[rows]
        earlier[rows] = saving
    # No grid is finer than the widest laws need; what they may save at most still holds.
    error = np.minimum(error, np.maximum(most_saved, gain))
    return Estimate(np.minimum(gain, quantile_value), error)


def _reach(size: int) -> float:
    return min((size - 1) ** 0.5 + 0.3, 3.5)


def _on_common_grid(pair: GammaPair, rows: Ints, size: int, cost: Cost) -> GridProblem:
    """Both laws on the rates c that either has at `size` evenly spaced scores."""
    own = pair.at_scores(rows, np.linspace(-1.0, 1.0, size) * _reach(size))
    scores, chances = normal_rule(4.5, 16 * size + 1)
    fine = pair.at_scores(rows, scores)
    # Equal rates have V − V′ = k(σ − σ′).
    shift = pair.histograms.k[rows, None] * (own.first.sigma - own.second.sigma)
    latents, weights = [], []
    for side, others, law in (
        (own.first, own.second.latent + shift, fine.first),
        (own.second, own.first.latent - shift, fine.second),
    ):
        others = np.clip(others, side.latent[:, :1], side.latent[:, -1:])
        nodes = np.sort(np.hstack([side.latent, others]), axis=1)
        # Linear in log c, which is where the cost is nearly linear.
        lowest = nodes[:, :1]
        places, values = (
            np.log1p((v - lowest) / side.rate[:, :1])
            for v in (nodes, np.maximum(law.latent, lowest))
        )
        latents.append(nodes)
        weights.append(_spread_linearly(values, chances, places))
    room = (weights[0][:, :, None] > 0) & (weights[1][:, None, :] > 0)
    where, i, j = np.nonzero(room)
    costs = np.zeros(room.shape)
    given = pair.given(rows[where], latents[0][where, i, None], latents[1][where, j, None])
    costs[where, i, j] = cost(given).value[:, 0]
    return GridProblem(weights[0], weights[1], _filled(costs, weights[0] > 0, weights[1] > 0))


def _spread_linearly(values: Floats, chances: Floats, nodes: Floats) -> Floats:
    """The weights (R, M) that `values` (R, F) give to `nodes`; of equal nodes, to the first."""
    widths = np.diff(nodes, axis=1)
    past = np.clip(values[:, None, :] - nodes[:, :-1, None], 0.0, widths[..., None]) @ chances
    beyond = np.divide(past, widths, out=np.zeros(widths.shape), where=widths > 0)
    beyond = np.maximum.accumulate(beyond[:, ::-1], axis=1)[:, ::-1].clip(0.0, 1.0)
    return -np.diff(beyond, axis=1, prepend=1.0, append=0.0)


def _filled(costs: Floats, *used: np.ndarray) -> Floats:
    """Give a node without weight the costs of a neighbour, so that potentials pass through it."""
    for axis, is_used in enumerate(used, start=1):
        index = np.where(is_used, np.arange(is_used.shape[1]), is_used.argmax(axis=1)[:, None])
        nearest = np.expand_dims(np.maximum.accumulate(index, axis=1), 3 - axis)
        costs = np.take_along_axis(costs, nearest, axis)
    return costs
