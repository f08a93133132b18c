"""A Hamiltonian move of large normal clusters, with their members summed out.

Where large clusters overlap, their members pin their shapes and the shapes pin the members, so
sweeps crawl. This moves the shapes and weights alone, then deals the members afresh.

A cluster is a lower triangular `frame` H, which takes (1, y) to (1, standard normal scores), and
the `root` 2√J of a weight J. Frames move by left multiplication, so that in these coordinates
every direction has about unit curvature. docs/kernels.md has the argument.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priormerge.arrays import Floats, Ints

# A weight wanders over a range that grows as the root of n, and a trajectory should cross it.
_STEPS_A_ROOT = 1.0


@dataclass(frozen=True, eq=False)
class NormalDrift:
    """The move for `points`, in units where the kernel's mean is 0 and its scatter the identity.

    Weights bounce off `least_weight`.
    """

    points: Floats
    kappa: float
    df: float
    least_weight: float

    def moved(self, frames: Any, weights: Floats, rng: np.random.Generator) -> Ints | None:
        """Each point's cluster at the end of one trajectory; None if that is rejected."""
        roots, wall = 2 * np.sqrt(weights), 2 * np.sqrt(self.least_weight)
        scales, identity = self._scales, np.eye(frames.shape[1])
        size = min(0.9, 2.0 * (len(roots) * np.count_nonzero(scales)) ** -0.25)
        size *= rng.uniform(0.6, 1)
        push = rng.standard_normal(frames.shape) * (scales > 0)
        speed = rng.standard_normal(len(roots))
        before = self._log_density(frames, roots) - ((push**2).sum() + speed @ speed) / 2
        force, pull = self._forces(frames, roots)
        for _ in range(1 + int(rng.uniform(0.3, 1.7) * _STEPS_A_ROOT * len(self.points) ** 0.5)):
            push, speed = push + size / 2 * force, speed + size / 2 * pull
            roots, speed = _bounced(roots + size / 2 * speed, speed, wall)
            half = size * scales * push / roots[:, None, None]
            if not np.abs(half).max() < 0.5:
                return None
            frames = np.linalg.solve(identity - half, (identity + half) @ frames)
            roots, speed = _bounced(roots + size / 2 * speed, speed, wall)
            force, pull = self._forces(frames, roots)
            push, speed = push + size / 2 * force, speed + size / 2 * pull
        after = self._log_density(frames, roots) - ((push**2).sum() + speed @ speed) / 2
        if not after - before > -rng.standard_exponential():
            return None
        logs = self._log_parts(frames, roots, self._products)
        running = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        return (running < rng.random(len(self.points)) * running[-1]).sum(axis=0)

    def _log_density(self, frames: Floats, roots: Floats) -> float:
        logs = self._log_parts(frames, roots, self._products)
        tops = logs.max(axis=0)
        fit = tops.sum() + np.log(np.exp(logs - tops).sum(axis=0)).sum()
        base = (np.log(np.einsum("kaa->ka", frames)) @ self._powers).sum()
        base -= (frames**2 @ np.diag(self._prior_products)).sum() / 2
        return float(fit + base - np.log(roots).sum() - roots @ roots / 4)

    def _forces(self, frames: Floats, roots: Floats) -> tuple[Floats, Floats]:
        """The gradients, in single precision: their errors only lower the chance of acceptance."""
        shares = self._log_parts(frames, roots, self._rough_products)
        shares -= shares.max(axis=0)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares *= 1 / shares.sum(axis=0)
        products = (shares @ self._rough_products.T).reshape(frames.shape)
        counts = products[:, 0, 0]
        force = -frames @ (products + self._prior_products) @ frames.mT
        force += np.eye(frames.shape[1]) * (self._powers + counts[:, None, None])
        return force * self._scales * 2 / roots[:, None, None], (2 * counts - 1) / roots - roots / 2

    def _log_parts(self, frames: Floats, roots: Floats, products: Any) -> Any:
        """(clusters, points): the log of each weight times its density."""
        forms = (frames.mT @ frames).reshape(len(frames), -1) / -2
        forms[:, 0] += np.log(np.einsum("kaa->ka", frames)).sum(axis=1) + 2 * np.log(roots)
        return forms.astype(products.dtype) @ products

    @cached_property
    def _products(self) -> Floats:
        padded = np.vstack([np.ones(len(self.points)), self.points.T])
        return (padded[:, None] * padded).reshape(-1, len(self.points))

    @cached_property
    def _rough_products(self) -> Any:
        return self._products.astype(np.float32)

    @cached_property
    def _prior_products(self) -> Floats:
        return np.diag([self.kappa, *np.ones(self.points.shape[1])])

    @cached_property
    def _powers(self) -> Floats:
        """Of a frame's diagonal, in the base's density against the left-invariant measure."""
        d = self.points.shape[1]
        return self.df - d + 2.0 * np.arange(d + 1)

    @cached_property
    def _scales(self) -> Floats:
        """One over the root of one member's information on each entry; 0 where it is fixed."""
        side = self.points.shape[1] + 1
        return np.tri(side, k=-1) + np.diag([0, *np.full(side - 1, 0.5**0.5)])


def _bounced(roots: Floats, speed: Floats, wall: float) -> tuple[Floats, Floats]:
    return wall + np.abs(roots - wall), np.where(roots < wall, -speed, speed)
