"""W_BL between two beta processes given a survey, which is exact.

There is no latent variable, so the matched coupling costs what the pieces gain: W₁ between the two
laws of each seen jump, plus W_* between the unseen jumps.
"""

from collections.abc import Sequence

import numpy as np

from priormerge.arrays import in_groups
from priormerge.crm.jumps.areas import tail_gaps, untilted
from priormerge.crm.jumps.batches import BetaTails
from priormerge.data.survey import Survey
from priormerge.distances.result import Distance, Method
from priormerge.priors.beta_process import BetaProcess

_ROUNDING = 1e-9


def survey_distances(a: BetaProcess, b: BetaProcess, surveys: Sequence[Survey]) -> list[Distance]:
    """Each distance, over the mean of the two expected numbers of labels in a further unit."""
    sizes = sorted({survey.units for survey in surveys})
    unseen = [untilted([prior.unseen(size) for size in sizes]) for prior in (a, b)]
    # A column for each piece: its distance, and its two means.
    new = np.array([tail_gaps(*unseen), unseen[0].means, unseen[1].means])
    # A complex number holds a label's presences and absences, so that surveys share their pieces.
    keys = [each.incidence.sizes * (1 - 1j) + 1j * each.units for each in surveys]
    distinct = np.unique(np.concatenate([[1], *keys]))

    def pieces(keys: np.ndarray) -> np.ndarray:
        own, other = (
            BetaTails(keys.real - jumps.sigma, keys.imag + (jumps.concentration + jumps.sigma))
            for jumps in (a.jumps, b.jumps)
        )
        return np.column_stack([tail_gaps(own, other), own.means, other.means])

    seen, found = in_groups(pieces, distinct).T, []
    for survey, key in zip(surveys, keys, strict=True):
        gaps, own, other = np.append(1, survey.incidence.multiplicities) * np.column_stack(
            [new[:, sizes.index(survey.units)], seen[:, np.searchsorted(distinct, key)]]
        )
        unit, error = float(own.sum() + other.sum()) / 2, _ROUNDING * (str(a) != str(b))
        value, means = float(gaps.sum()) / unit, float(np.abs(own - other).sum()) / unit
        upper = min(value + error, 2.0)
        found.append(
            Distance(
                n=survey.units,
                k=survey.k,
                lower=max(value - error, 0.0),
                upper=upper,
                **dict.fromkeys(("adapted", "jumps", "atoms", "error"), np.nan),
                predictive=means,
                predictive_error=error,
                mean_bound=means,
                normalized_upper=upper,
                lower_method=str(Method.PIECES),
                upper_method=str(Method.MATCHED),
                space="survey",
                scale=1.0,
                rounding=error,
            )
        )
    return found
