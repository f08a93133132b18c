"""Lévy measures on the positive half-line: the sizes of the jumps of a random measure."""

from priormerge.measures.jumps.base import Jumps
from priormerge.measures.jumps.beta import BetaJumps, StableBetaJumps
from priormerge.measures.jumps.gamma import GammaJumps, GeneralizedGammaJumps
from priormerge.measures.jumps.gaps import extended_wasserstein

__all__ = [
    "BetaJumps",
    "GammaJumps",
    "GeneralizedGammaJumps",
    "Jumps",
    "StableBetaJumps",
    "extended_wasserstein",
]
