"""Paired jumps that travel along the routes of a plan."""

from dataclasses import dataclass

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.spaces.support_points import Routes


@dataclass(frozen=True, eq=False)
class RoutedJumps:
    """Each pair of jumps picks one of the `routes`, which all stay or all move, by its mass.

    `masses` (2, D, B + 1) are each side's, in blocks of `counts` (B,) ranks and then the rest.
    """

    routes: Routes
    counts: Floats
    masses: Floats

    def spread(self, sites: int, rng: np.random.Generator) -> Floats:
        """(3, D, sites): each side's mass, and the total variation of their difference.

        The single jumps are placed one by one. The blocks give each route a normal pair, with the
        mean and covariance of their jumps.
        """
        routes, masses, singles = self.routes, self.masses, self._singles
        draws, shares = masses.shape[1], routes.masses / routes.masses.sum()
        numbers = rng.multinomial(draws * singles, shares)
        picks = rng.permutation(np.repeat(np.arange(len(shares)), numbers)).reshape(draws, -1)
        starts, noise = sites * np.arange(draws)[:, None], self._noise(shares, rng)

        def summed(ends: Ints, own: Floats, noise: Floats | float) -> Floats:
            late = own[:, singles:].sum(axis=1, keepdims=True) * shares + noise
            early = np.bincount((starts + ends[picks]).ravel(), own[:, :singles].ravel(), size)
            return np.add(early, np.bincount((starts + ends).ravel(), late.ravel(), size))

        size = draws * sites
        first = summed(routes.sources, masses[0], noise[:, 0])
        second = summed(routes.targets, masses[1], noise[:, 1])
        if self._stays:
            variation = summed(routes.sources, np.abs(masses[0] - masses[1]), 0.0)
        else:
            variation = first + second
        return np.array([first, second, variation]).reshape(3, draws, sites)

    def normal_error(self) -> Floats:
        """(D,): about how far the normal pairs shift the law of an integral of the difference.

        By Stein's method that is the ratio of the third to the second moment of the terms.
        """
        counts = self.counts[self._singles :]
        sizes = self.masses[..., self._singles : -1] / counts
        terms = np.abs(sizes[0] - sizes[1]) if self._stays else sizes.max(axis=0)
        return terms**3 @ counts / np.maximum(terms**2 @ counts, 1e-300)

    @property
    def _singles(self) -> int:
        return int(np.argmax(self.counts > 1))

    @property
    def _stays(self) -> bool:
        return bool(self.routes.sources[0] == self.routes.targets[0])

    def _noise(self, shares: Floats, rng: np.random.Generator) -> Floats:
        """(D, 2, routes), with sums of 0, since the totals of the blocks are already drawn."""
        scaled = self.masses[..., self._singles : -1] / np.sqrt(self.counts[self._singles :])
        # A triangular root of the covariance, found without squaring, so that nothing cancels.
        root = np.asarray(np.linalg.qr(np.moveaxis(scaled, 0, -1), mode="r"))
        normals = rng.standard_normal((len(root), 2, len(shares))) * np.sqrt(shares)
        return root.transpose(0, 2, 1) @ (normals - normals.sum(axis=2, keepdims=True) * shares)
