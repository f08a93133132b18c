"""Lévy measures on the positive half-line: the sizes of the jumps of a random measure."""

from priormerge.measures.jumps.areas import extended_wasserstein
from priormerge.measures.jumps.beta import BetaJumps, StableBetaJumps
from priormerge.measures.jumps.measure import GammaJumps, GeneralizedGammaJumps, Jumps

__all__ = [
    "BetaJumps",
    "GammaJumps",
    "GeneralizedGammaJumps",
    "Jumps",
    "StableBetaJumps",
    "extended_wasserstein",
]
