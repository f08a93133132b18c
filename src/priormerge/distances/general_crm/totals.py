"""Lower bounds from the law of the unseen mass plus or minus the seen mass."""

import math

import numpy as np

from priormerge.arrays import Floats
from priormerge.distances.bounds.wrapped import Complexes, best_wave, frequencies
from priormerge.distances.general_crm.pair import GeneralPair
from priormerge.distances.general_crm.sides import Parts
from priormerge.measures.data import Data
from priormerge.numerics.estimate import Estimate
from priormerge.numerics.expectation import is_sharp


def integral_gap(pair: GeneralPair, seen_sign: int, to_beat: float, rtol: float) -> float:
    """A lower bound on W₁ between the two laws; 0 as soon as it is plain that it cannot win."""
    data, weights = pair.data, pair.rough_weights

    def gap(first: Parts, second: Parts, frequency: Floats) -> tuple[Complexes, Floats]:
        own, error = _log_characteristic(first, data, frequency, seen_sign)
        other, other_error = _log_characteristic(second, data, frequency, seen_sign)
        return np.exp(own) - np.exp(other), error + other_error

    # Read off the characteristic function, a variance stays finite for heavy tails.
    logs = np.array([_log_characteristic(s, data, np.ones(1), seen_sign)[0] for s in pair.rough])
    means = np.array([side.unseen.means * (1 - seen_sign) for side in pair.rough])
    variances = -2 * logs.real[..., 0] + (means - (means @ weights).mean()) ** 2
    spread = math.sqrt((variances @ weights).max())
    if 2 * spread < to_beat:
        return 0.0
    harmonics = 48 if data.n == 0 and is_sharp(rtol) else 12
    frequency = frequencies(np.clip([8 * spread], 1e-12, 12.0), harmonics)
    rough_gap = weights @ gap(*pair.rough, frequency[0])[0]
    wave = best_wave(rough_gap[None], frequency)[0]
    if (rough_gap @ wave).real < to_beat:
        return 0.0

    def gain(first: Parts, second: Parts) -> Estimate:
        values, errors = gap(first, second, frequency[0])
        return Estimate((values @ wave).real[None], errors @ np.abs(wave) + pair.quadrature_error)

    return float(pair.expect(gain, max(rtol, 1e-2)).low[0])


def _log_characteristic(
    parts: Parts, data: Data, frequency: Floats, seen_sign: int
) -> tuple[Complexes, Floats]:
    """(Q, K) for (unseen + seen_sign × (seen − 1)), and the error in its exponential."""
    logs, errors = parts.unseen.cumulants(frequency)
    logs = logs + 1j * np.outer(parts.unseen.means * (1 - seen_sign), frequency)
    if parts.seen is None:
        return logs, errors
    seen, seen_errors = (
        data.multiplicities @ part.reshape(len(logs), -1, len(frequency))
        for part in parts.seen.cumulants(frequency)
    )
    return logs + (seen if seen_sign > 0 else seen.conj()), errors + seen_errors
