"""Test every bound on W_BL against the others and against simulation, on random problems.

    python benchmarks/validity.py [--problems 240] [--first 0]

Prints each violation, the counts, and how wide the brackets are. Exits with 1 on a violation.
"""

import argparse
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import stats

import priormerge as pm
from priormerge.distances.between_posteriors import posterior_pair
from priormerge.distances.bounds.bracket import Bracket
from priormerge.distances.coupled import CoupledDistance
from priormerge.distances.result import Method
from priormerge.measures.data import Data
from priormerge.priors.prior import GammaFormPrior
from priormerge.spaces import space_for

SIZES = (0, 1, 10, 100, 1000, 10_000)
SPACES = ("labels", "line", "line") * 6 + ("plane",)
STANDARD_ERRORS = 4.0
RTOL = 1e-3


@dataclass(frozen=True)
class Problem:
    """Two priors and a data set, all decided by `seed`."""

    seed: int
    space: str
    a: GammaFormPrior
    b: GammaFormPrior
    data: Data
    scale: float

    @classmethod
    def of(cls, seed: int) -> "Problem":
        rng = np.random.default_rng(seed)
        space = SPACES[seed % len(SPACES)]
        n = int(rng.choice(SIZES[:4] if space == "plane" else SIZES))
        base = random_base(space, rng)
        other_base = base if rng.random() < 0.6 else random_base(space, rng)
        a, b = random_prior(base, n, rng), random_prior(other_base, n, rng)
        return cls(
            seed, space, a, b, random_data(space, n, rng), float(rng.choice([0.1, 1, 1, 10]))
        )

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


@dataclass(frozen=True)
class Trial:
    """Every bound for one problem, and the simulated coupling."""

    problem: Problem
    lower: dict[Method, float]
    upper: dict[Method, float]
    coupled: CoupledDistance
    is_quantile_pairing_best: bool

    @classmethod
    def of(cls, problem: Problem, draws: int) -> "Trial":
        a, b, data = problem.a, problem.b, problem.data
        space = space_for(a.base, b.base, problem.scale)
        rtol = 1e-2 if problem.space == "plane" else RTOL
        pair = posterior_pair(a, b, [data], space.holding([data], rtol))
        bounds = Bracket(pair, rtol).found
        lower, upper = (
            {method: float(values[0]) for method, values in side.items()}
            for side in (bounds["lower"], bounds["upper"])
        )
        is_slow = problem.space == "plane" or (problem.space == "line" and data.k > 2000)
        coupled = pm.coupled_distance(
            a,
            b,
            data,
            draws=draws // 4 if is_slow else draws,
            rng=problem.seed,
            scale=problem.scale,
        )
        return cls(problem, lower, upper, coupled, not pair.both_random[0])

    @property
    def ratio(self) -> float:
        least, greatest = min(self.upper.values()), max(self.lower.values())
        return least / greatest if greatest > 0 else np.inf if least else 1.0

    def comparisons(self) -> list[tuple[str, str, bool]]:
        """The kind of each comparison, what it says, and whether that holds."""
        coupled = self.coupled
        allowed = STANDARD_ERRORS * coupled.standard_error + coupled.truncation_error
        simulated = f"simulated {coupled.value:.6g} ± {allowed:.2g}"
        found = []
        for method, low in self.lower.items():
            for other, high in self.upper.items():
                claim = f"{method} {low:.9g} ≤ {other} {high:.9g}"
                found.append(("lower ≤ upper", claim, low <= high))
            claim = f"{method} {low:.6g} ≤ {simulated}"
            found.append(("lower ≤ simulated", claim, low <= coupled.value + allowed))
        # These are bounds on the cost of the very coupling that is simulated.
        own = [Method.MATCHED] if self.problem.space == "labels" else [Method.VARIANCE]
        for method in [*own, Method.LOWERED] + [Method.ADAPTED] * self.is_quantile_pairing_best:
            if method in self.upper:
                high = self.upper[method]
                claim = f"{simulated} ≤ {method} {high:.6g}"
                found.append((f"simulated ≤ {method}", claim, coupled.value - allowed <= high))
        return found

    def violations(self) -> list[str]:
        return [
            f"{self.problem}: not {claim}" for _, claim, holds in self.comparisons() if not holds
        ]


def width_table(trials: list[Trial]) -> str:
    """The median and worst upper/lower by space and n, in Markdown."""
    ratios = defaultdict(list)
    for trial in trials:
        ratios[trial.problem.space, trial.problem.data.n].append(trial.ratio)
    lines = ["| Space | n | Problems | Median upper/lower | Worst |", "|---|--:|--:|--:|--:|"]
    for (space, n), own in sorted(ratios.items()):
        lines.append(f"| {space} | {n:,} | {len(own)} | {np.median(own):.3f} | {max(own):.3f} |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=240)
    parser.add_argument("--first", type=int, default=0, help="the first problem's seed")
    parser.add_argument("--draws", type=int, default=400)
    options = parser.parse_args()
    trials, made, failed = [], Counter(), Counter()
    for seed in range(options.first, options.first + options.problems):
        trials.append(trial := Trial.of(Problem.of(seed), options.draws))
        for violation in trial.violations():
            print(violation, flush=True)
        for kind, _, holds in trial.comparisons():
            made[kind] += 1
            failed[kind] += not holds
    print("| Comparison | Made | Violated |\n|---|--:|--:|")
    print(*(f"| {kind} | {made[kind]:,} | {failed[kind]} |" for kind in sorted(made)), sep="\n")
    print("\n" + width_table(trials))
    return int(failed.total() > 0)


if __name__ == "__main__":
    sys.exit(main())
