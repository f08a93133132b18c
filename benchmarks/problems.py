"""Seeded random problems: two priors and a data set, on labels, the line or the plane."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

import priormerge as pm
from priormerge.data.observations import Data
from priormerge.distances.result import Distance
from priormerge.distances.simulation.coupled import CoupledDistance, Simulation
from priormerge.priors.prior import GammaFormPrior, Prior
from priormerge.spaces import space_for

SIZES = (0, 1, 10, 100, 1000, 10_000)
SPACES = ("labels", "line", "line") * 6 + ("plane",)


@dataclass(frozen=True)
class Problem:
    """Two priors and a data set, all decided by `seed`.

    The space "near" is labels with nearly equal random intensities.
    """

    seed: int
    space: str
    a: Prior
    b: Prior
    data: Data
    scale: float

    @classmethod
    def of(cls, seed: int, space: str | None = None) -> "Problem":
        rng = np.random.default_rng(seed)
        space = space or SPACES[seed % len(SPACES)]
        if space == "near":
            data = random_data("labels", int(rng.choice(SIZES)), rng)
            return cls(seed, space, *nearly_equal_priors(data, rng), data, 1.0)
        n = int(rng.choice(SIZES[:4] if space == "plane" else SIZES))
        base = random_base(space, rng)
        other_base = base if rng.random() < 0.6 else random_base(space, rng)
        a, b = random_prior(base, n, rng), random_prior(other_base, n, rng)
        return cls(
            seed, space, a, b, random_data(space, n, rng), float(rng.choice([0.1, 1, 1, 10]))
        )

    @classmethod
    def finite(cls, seed: int, space: str | None = None) -> "Problem":
        """The same with a finite prior first, against that one, another or a general CRM."""
        problem, rng = cls.of(seed, space), np.random.default_rng([seed, 1])
        data = problem.data if problem.data.n else random_data(problem.space, 3, rng)
        base = stats.norm() if problem.a.base and problem.a.base.has_atoms else problem.a.base
        a, other = (
            pm.Finite(
                expected=float(f"{data.k * 10 ** rng.uniform(-1, 2):.2g}"),
                gamma=float(rng.choice([0.01, 0.3, 1, 3, 30, 1000])),
                base=base,
            )
            for _ in range(2)
        )
        near = replace(a, expected=a.expected * 1.1)
        general = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=3, concentration=2), base=base)
        rivals = problem.b, problem.b, problem.b, other, near, general
        return replace(problem, a=a, b=rivals[rng.integers(len(rivals))], data=data)

    def computed(self, rtol: float = 1e-4) -> Distance:
        return pm.distance(self.a, self.b, self.data, scale=self.scale, rtol=rtol)

    def simulated(
        self, known: Distance, normalized: bool, seed: int, draws: int | None
    ) -> CoupledDistance:
        """The bracket of simulation alone, which no computed bound has cut down."""
        space = space_for(self.a.base, self.b.base, self.scale)
        simulation = Simulation(self.a, self.b, self.data, space, known, normalized)
        simulation.computed = CoupledDistance(0.0, 2.0)
        return simulation.run(np.random.default_rng(seed), draws)

    def __str__(self) -> str:
        sizes = f"n = {self.data.n}, k = {self.data.k}, scale = {self.scale:g}"
        return f"seed {self.seed}: {self.a} against {self.b}, {sizes}"


def random_base(space: str, rng: np.random.Generator) -> object:
    if space == "labels":
        return None
    if space == "plane":
        return stats.multivariate_normal(rng.integers(2, size=2), rng.choice([1, 4]))
    bases = (
        stats.norm(0, 1),
        stats.norm(1, 2),
        stats.cauchy(0, 1),
        stats.expon(-1, 3),
        stats.uniform(-3, 6),
        stats.Mixture([stats.Normal(mu=-50), stats.Normal(mu=50)], weights=[0.3, 0.7]),
        stats.poisson(2),
    )
    return bases[rng.integers(len(bases))]


def random_prior(base: object, n: int, rng: np.random.Generator) -> GammaFormPrior:
    mass = float(f"{10 ** rng.uniform(-1, 2.5):.2g}")
    sigma = float(rng.choice([0.05, 0.25, 0.5, 0.75, 0.9]))
    # Only a Dirichlet process with a fixed alpha may have a base with atoms.
    family = rng.integers(1 if hasattr(base, "dist") and base.dist.name == "poisson" else 6)
    if family == 0:
        return pm.DirichletProcess(alpha=mass, base=base)
    if family == 1:
        hyperpriors = stats.gamma(2, scale=mass), stats.lognorm(1.5, scale=mass)
        return pm.DirichletProcess(alpha=hyperpriors[rng.integers(2)], base=base)
    if family < 4:
        return pm.NormalizedGeneralizedGamma(alpha=mass, sigma=sigma, base=base)
    theta = -sigma / 2 if n and rng.random() < 0.2 else mass
    return pm.PitmanYor(theta=theta, sigma=sigma, base=base)


def nearly_equal_priors(data: Data, rng: np.random.Generator) -> tuple[Prior, Prior]:
    """Two priors on labels with random intensities, which differ a little or in family only."""
    mass, sigma = float(f"{10 ** rng.uniform(-0.5, 2.5):.2g}"), float(rng.choice([0.25, 0.5, 0.75]))
    step = float(rng.choice([0.01, 0.1]))
    first = pm.PitmanYor(theta=mass, sigma=sigma)
    gamma = pm.DirichletProcess(alpha=stats.gamma(4, scale=mass / 4))
    return (
        (first, pm.PitmanYor(theta=mass * (1 + step), sigma=sigma)),
        (first, pm.PitmanYor(theta=mass, sigma=sigma + step / 5)),
        (first, pm.NormalizedGeneralizedGamma(alpha=mass, sigma=sigma)),
        (gamma, pm.DirichletProcess(alpha=stats.gamma(4 + 4 * step, scale=mass / (4 + 4 * step)))),
        (gamma, pm.DirichletProcess(alpha=stats.lognorm(0.5, scale=0.88 * mass))),
    )[rng.integers(5)]


def random_data(space: str, n: int, rng: np.random.Generator) -> Data:
    if n == 0:
        return Data.empty()
    if space == "labels":
        return Data.from_labels(rng.zipf(rng.choice([1.05, 1.5, 3]), n))
    shape = (n, 2) if space == "plane" else (n,)
    samples = (
        rng.normal(0, 1, shape),
        rng.normal(1, 2, shape),
        rng.standard_cauchy(shape),
        rng.normal(rng.choice([-50, 0, 50], shape), 1),
    )
    values = samples[rng.integers(len(samples))]
    return Data.from_values(values.round(rng.choice([0, 1, 2, 12])))
