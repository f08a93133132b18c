"""A lower bound on W₁ between two laws on the line, from their characteristic functions.

Any 1-Lipschitz h gives W₁ ≥ E h(X) − E h(X′). For a trigonometric polynomial h that is a finite
sum of characteristic functions. Its slope is taken to be a square wave, smoothed by a positive
kernel: so it stays within ±1, and cutting the series off costs sharpness but not validity.
"""

import numpy as np
from numpy.typing import NDArray

from priormerge.arrays import Floats

Complexes = NDArray[np.complex128]


def frequencies(period: Floats, harmonics: int) -> Floats:
    """(S, K): where the characteristic functions are needed, for laws that fit in `period` (S,)."""
    return 2 * np.pi / period[:, None] * np.arange(1, harmonics + 1)


def best_wave(gap: Complexes, frequency: Floats) -> Complexes:
    """Coefficients b (S, K) of a 1-Lipschitz h(x) = Re Σ b·e^(itx) that makes Re Σ b·gap large.

    `gap` is φ − φ′ at `frequency`. It may be rough: h is 1-Lipschitz whatever it is.
    """
    harmonics = gap.shape[1]
    cells, orders = 8 * harmonics, np.arange(1, harmonics + 1)
    # The Fejér–Korovkin kernel is the narrowest positive one of its degree.
    angle = np.pi / (harmonics + 2)
    kernel = (1 - orders / (harmonics + 2)) * np.cos(orders * angle)
    kernel += np.sin(orders * angle) / np.tan(angle) / (harmonics + 2)
    response = 2 * kernel * np.sinc(orders / cells) / (1j * frequency * cells)
    gains = np.fft.fft(np.pad(response * gap, [(0, 0), (1, 0)]), cells).real
    # Half of the cells slope up and half down, so that h is periodic.
    slopes = np.ones(gains.shape)
    np.put_along_axis(slopes, np.argpartition(gains, cells // 2)[:, : cells // 2], -1.0, axis=1)
    return response * np.fft.rfft(slopes)[:, 1 : harmonics + 1]
