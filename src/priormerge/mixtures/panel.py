"""The standard panel: the models that one mixture is compared with when no others are named."""

import math

from priormerge.mixtures.model import Mixture
from priormerge.mixtures.posterior import MixturePosterior

PRIORS = ("dp(alpha=1)", "dp(alpha=3)", "py(theta=1, sigma=0.25)", "finite(expected=5, gamma=1)")
SIZE = len(PRIORS) + 2
_FACTORS = (1 / 4, 9.0)


def panel_for(first: MixturePosterior) -> dict[Mixture, float]:
    """The other models, each with the factor on the variance of the first's kernel.

    A kernel that learns would undo any change of scale, so it is fixed at what it learned. Each
    column adds to the difference that one factor makes, so the factor shrinks as they grow.
    """
    models = {Mixture(prior, first.kernel): 1.0 for prior in PRIORS}
    models.pop(Mixture(first.prior, first.kernel), None)
    for on_a_line in _FACTORS:
        factor = float(f"{on_a_line ** (1 / math.sqrt(first.y.shape[1])):.2g}")
        if kernel := first.fixed_kernel.scaled(factor):
            models[Mixture(first.prior, kernel)] = factor
    return models
