"""Random numbers inside compiled code, from a one-word `seed`. NumPy's cannot be inlined."""

import math
from typing import Any

import numpy as np

from priormerge.mixtures.sampler.inlining import inlined

_STEP, _MIX, _REMIX = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_WIDTH = math.sqrt(8 / math.e)


@inlined
def uniform(seed: Any) -> float:
    """A number in [0, 1), by SplitMix64."""
    seed[0] += _STEP
    bits = (seed[0] ^ (seed[0] >> np.uint64(30))) * _MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _REMIX
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def normal(seed: Any) -> float:
    """A standard normal, by the ratio of uniforms."""
    while True:
        height = 1 - uniform(seed)
        score = _WIDTH * (uniform(seed) - 0.5) / height
        if score * score <= 4 * (1 - height) or score * score <= -4 * math.log(height):
            return score


@inlined
def gamma(shape: float, seed: Any) -> float:
    """A standard gamma, by Marsaglia and Tsang's method, which needs a shape of 1 or more."""
    centre = shape + 2 / 3
    while True:
        score = normal(seed)
        root = 1 + score / math.sqrt(9 * centre)
        cube = root * root * root
        if math.log(1 - uniform(seed)) < score * score / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube * math.exp(math.log(1 - uniform(seed)) / shape)
