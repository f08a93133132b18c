"""Jumps that hide their formulas, so that tests can force the shared quadrature."""

from dataclasses import dataclass

from priormerge.crm.jumps import GeneralizedGammaJumps, Jumps


@dataclass(frozen=True)
class Hidden(Jumps):
    jumps: Jumps

    def log_weight(self, positions):
        return self.jumps.log_weight(positions)


def hidden_gamma(alpha, sigma, rate=1.0):
    return Hidden(GeneralizedGammaJumps(alpha=alpha, sigma=sigma, rate=rate))
