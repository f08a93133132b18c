"""Lévy measures on the positive half-line: the sizes of the jumps of a random measure."""

from priormerge.crm.jumps.areas import extended_wasserstein
from priormerge.crm.jumps.beta import BetaJumps, StableBetaJumps
from priormerge.crm.jumps.measure import GammaJumps, GeneralizedGammaJumps, Jumps

__all__ = [
    "BetaJumps",
    "GammaJumps",
    "GeneralizedGammaJumps",
    "Jumps",
    "StableBetaJumps",
    "extended_wasserstein",
]
