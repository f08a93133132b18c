"""Two posteriors with their latent variables paired by quantiles."""

from collections.abc import Callable

import numpy as np

from priormerge.arrays import Floats, Ints
from priormerge.distances.general_crm.sides import Parts, side_of
from priormerge.measures.data import Data
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import expectation, normal_rule
from priormerge.posteriors.given_u import in_chunks
from priormerge.priors.prior import Prior

_ROUNDING = 1e-12  # in sums of masses that come to 1
_DENSITY_ERROR = 1e-9  # relative, in integrals of a Lévy density
_LATENT_ERROR = 1e-6  # relative, from the tabulated law of U


class GeneralPair:
    """`rough` holds both posteriors on a short rule with weights `rough_weights`.

    That is enough to choose a test function by, since any choice gives a valid lower bound.
    """

    def __init__(self, first: Prior, second: Prior, data: Data) -> None:
        self.data, self.sides = data, (side_of(first, data), side_of(second, data))
        self._is_random = any(side.is_random for side in self.sides)
        # These are the scores that `expectation` starts from.
        self._scores, self.rough_weights = normal_rule(*((3.0, 7) if self._is_random else (0.0, 1)))
        self.rough = self.given(self._scores)

    @property
    def quadrature_error(self) -> float:
        """The absolute error of a sum over all the parts.

        A jump seen m times is set by the data but for a share of about 1/m, which the density sets.
        """
        unseen = sum(side.predictive[0] for side in self.sides)
        return _ROUNDING + _DENSITY_ERROR * float(unseen + self.data.k / max(self.data.n, 1))

    def given(self, scores: Floats) -> tuple[Parts, Parts]:
        return self.sides[0].at_scores(scores), self.sides[1].at_scores(scores)

    def expect(
        self, function: Callable[[Parts, Parts], Estimate], rtol: float, judged: int = 1
    ) -> Estimate:
        """The means of the K components of `function`, the first `judged` of them to `rtol`."""

        def integrand(_: Ints, scores: Floats) -> Estimate:
            if np.array_equal(scores, self._scores):
                found = [function(*self.rough)]
            else:
                found = [function(*self.given(chunk)) for chunk in in_chunks(scores, self.data)]
            values = np.hstack([part.value for part in found])
            errors = np.hstack([np.broadcast_to(part.error, part.value.shape) for part in found])
            errors = errors + _LATENT_ERROR * np.abs(values) * (self.data.n > 0)
            return Estimate(values, errors)[:, None]

        is_random = np.array([self._is_random])
        steps = np.concatenate([side.steps for side in self.sides])
        return expectation(integrand, is_random, rtol, judged=judged, steps=lambda _: steps)[:, 0]
