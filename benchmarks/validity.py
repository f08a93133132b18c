"""Test the bounds and the simulated bracket on seeded random problems and on known answers.

    python benchmarks/validity.py bounds   [--space line] [--first 0] [--count 60] [--finite]
    python benchmarks/validity.py widths   [--space line] [--first 0] [--count 60] [--keep FILE]
    python benchmarks/validity.py coverage [--case 0] [--first 0] [--count 60]

`bounds` checks every computed bound against the others and against simulation. `widths` measures
upper/lower; with `--keep`, parts that are run one by one add up in that file. `coverage` counts the
seeds at which a simulated end misses a known answer. Exits with 1 on a violation.
"""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from problems import Problem
from scipy import integrate, special, stats

import priormerge as pm
from priormerge.data.observations import Data
from priormerge.distances.between_posteriors import posterior_pair
from priormerge.distances.bounds.bracket import Bracket
from priormerge.distances.result import Distance, Method
from priormerge.distances.simulation.coupled import RISK, CoupledDistance, Simulation
from priormerge.spaces import space_for

RTOL = 1e-3


@dataclass(frozen=True)
class Trial:
    """Every computed bound for one problem, and the simulated brackets."""

    problem: Problem
    lower: dict[Method, float]
    upper: dict[Method, float]
    known: Distance
    scaled: CoupledDistance
    normalized: CoupledDistance

    @classmethod
    def of(cls, problem: Problem, draws: int) -> "Trial":
        a, b, data = problem.a, problem.b, problem.data
        rtol = 1e-2 if problem.space == "plane" else RTOL
        space = space_for(a.base, b.base, problem.scale).holding([data], rtol)
        bounds = Bracket(posterior_pair(a, b, [data], space), rtol).found
        lower, upper = (
            {method: float(values[0]) for method, values in bounds[side].items()}
            for side in ("lower", "upper")
        )
        known, is_slow = problem.computed(rtol), problem.space == "plane" or data.k > 2000
        scaled, normalized = (
            problem.simulated(known, each, problem.seed, 128 if is_slow else draws)
            for each in (False, True)
        )
        return cls(problem, lower, upper, known, scaled, normalized)

    def comparisons(self) -> list[tuple[str, str, bool]]:
        """The kind of each comparison, what it says, and whether that holds."""
        lower, upper, scaled = self.lower.items(), self.upper.items(), self.scaled
        claims = [("lower ≤ upper", *low, *high) for low in lower for high in upper]
        claims += [("lower ≤ simulated", *low, "simulated", scaled.upper) for low in lower]
        claims += [("simulated ≤ upper", "simulated", scaled.lower, *high) for high in upper]
        known, normalized = self.known, self.normalized
        claims += [
            ("W_P", "predictive", known.normalized_lower, "simulated", normalized.upper),
            ("W_P", "simulated", normalized.lower, "normalized_upper", known.normalized_upper),
        ]
        if self.problem.space != "plane":
            # The matched coupling is among those tried, so its bound holds for the mean cost too.
            cost = scaled.value - 4 * scaled.standard_error - scaled.truncation_error
            claims.append(("cost ≤ matched", "cost", cost, "matched", self.upper[Method.MATCHED]))
        return [
            (kind, f"{name} {low:.9g} ≤ {other} {high:.9g}", low <= high)
            for kind, name, low, other, high in claims
        ]

    def violations(self) -> list[str]:
        return [
            f"{self.problem}: not {claim}" for _, claim, holds in self.comparisons() if not holds
        ]


@dataclass(frozen=True)
class Known:
    """A problem whose distance lies between `least` and `most`, which all but agree."""

    name: str
    problem: Problem
    normalized: bool
    least: float
    most: float

    def misses(self, seeds: range, draws: int | None) -> tuple[int, int]:
        """How many simulated lower ends are too high, and how many upper ends too low."""
        known = self.problem.computed(1e-2)
        found = [self.problem.simulated(known, self.normalized, seed, draws) for seed in seeds]
        return sum(x.lower > self.most for x in found), sum(x.upper < self.least for x in found)


def known_answers() -> list[Known]:
    """Cases in which the coupling or the witness is optimal, so that an end can really miss."""
    dp, ngg, none = pm.DirichletProcess, pm.NormalizedGeneralizedGamma, Data.empty()
    counts = Data.from_histogram({1: 40, 2: 7, 9: 2})
    values = Data.from_values([0.0, 1.0, 1.0, 2.5])

    def case(name, a, b, data, normalized, least, most=None, scale=1.0):
        return Known(name, Problem(0, name, a, b, data, scale), normalized, least, most or least)

    def exact(a, b, data, factor=1.0):
        found = pm.distance(a, b, data)
        return factor * found.lower, factor * found.upper

    def on_labels(name, a, b, data):
        return case(name, a, b, data, False, *exact(a, b, data))

    def shifted(name, first, second, data, scale, distance):
        a, b = dp(alpha=2, base=first), dp(alpha=2, base=second)
        return case(name, a, b, data, True, distance * 2 / (2 + data.n), scale=scale)

    def on_two_points(name, base, share=0.5, length=1.0, alphas=(1, 8), slack=0.0):
        # The weight of one point is a beta variable, and BL is the difference of two of those.
        x = np.geomspace(1e-14, 1, 40_000)
        first, second = (special.betaincc(a * share, a * (1 - share), x) for a in alphas)
        distance = length * integrate.trapezoid(np.abs(first - second), x)
        a, b = (dp(alpha=alpha, base=base) for alpha in alphas)
        return case(name, a, b, none, True, distance - slack, distance + slack)

    def one_jump(name, a, b):
        # BL is at least the change in the chance of a tie, Σ p². And each side is within twice
        # the chance of no tie of a single atom.
        ties = [prior.cluster_probabilities(2)[0] for prior in (a, b)]
        return case(name, a, b, none, True, abs(ties[0] - ties[1]), 2 * (2 - sum(ties)))

    def far_mass(share, far=10.0):
        near, away = stats.Normal(mu=0, sigma=1e-9), stats.Normal(mu=far, sigma=1e-9)
        return stats.Mixture([near, away], weights=[1 - share, share])

    def as_labels(name, base):
        a, b, bounds = (
            dp(alpha=1, base=base),
            dp(alpha=9, base=base),
            exact(dp(alpha=1), dp(alpha=9), none),
        )
        return case(name, a, b, none, False, *bounds, scale=1e-7)

    # The distance depends only on the difference of the two laws, so a mixture scales it.
    rare = dp(alpha=stats.rv_discrete(values=([1, 50], [0.9999, 0.0001]))())
    modes = [stats.Uniform(a=alpha, b=alpha + 1e-6) for alpha in (1, 50)]
    plane = [stats.multivariate_normal([shift, 0]) for shift in (0, 0.5)]
    return [
        on_labels("labels, no data", ngg(alpha=1, sigma=0.9), ngg(alpha=3, sigma=0.5), none),
        on_labels("labels", dp(alpha=1), dp(alpha=9), counts),
        on_labels("labels, rare jumps", dp(alpha=1e-6), dp(alpha=3e-6), counts),
        case(
            "labels, rare latent",
            rare,
            dp(alpha=1),
            none,
            False,
            *exact(dp(alpha=1), dp(alpha=50), none, 1e-4),
        ),
        shifted("line, shifted base", stats.norm(0, 1), stats.norm(0.5, 1), values, 10.0, 0.05),
        on_two_points("line, two points", pm.WeightedPoints([0.0, 1.0])),
        as_labels("line, tiny scale", stats.cauchy(0, 1)),
        shifted("plane, shifted base", *plane, none, 10.0, 0.05),
        on_two_points("plane, two points", pm.WeightedPoints([[0.0, 0.0], [0.6, 0.8]])),
        as_labels("plane, tiny scale", plane[0]),
        on_two_points("line, rare atom", pm.WeightedPoints([0, 10], [999, 1]), 1e-3, 2, (1, 10)),
        on_two_points("line, rare far mass", far_mass(1e-4), 1e-4, 2, (1e3, 1e4), slack=1e-8),
        on_two_points("plane, rare atom", pm.WeightedPoints(np.eye(2), [999, 1]), 1e-3, 2**0.5),
        on_two_points(
            "plane, rare far mass", [far_mass(1e-4), far_mass(0.5, 0)], 1e-4, 2, (1e3, 1e4), 1e-8
        ),
        one_jump("labels, one jump", dp(alpha=1e-12), pm.PitmanYor(theta=1e-3, sigma=1e-3)),
        one_jump("labels, one jump, θ ≪ σ", dp(alpha=2e-5), pm.PitmanYor(theta=2e-5, sigma=1e-3)),
        one_jump("labels, one jump, no latent", dp(alpha=1e-12), ngg(alpha=1e-9, sigma=1e-3)),
        one_jump("labels, one jump, one σ", dp(alpha=1e-12), dp(alpha=1e-3)),
        case(
            "labels, rare mode of a latent",
            dp(alpha=stats.Mixture(modes, weights=[0.999, 0.001])),
            dp(alpha=1),
            none,
            False,
            *exact(dp(alpha=1), dp(alpha=50), none, 1e-3) + np.array([-1e-5, 1e-5]),
        ),
    ]


def check_bounds(problems: list[Problem], draws: int) -> bool:
    made, failed = Counter(), Counter()
    for problem in problems:
        trial = Trial.of(problem, draws)
        for violation in trial.violations():
            print(violation, flush=True)
        for kind, _, holds in trial.comparisons():
            made[kind] += 1
            failed[kind] += not holds
    print("| Comparison | Made | Violated |\n|---|--:|--:|")
    print(*(f"| {kind} | {made[kind]:,} | {failed[kind]} |" for kind in sorted(made)), sep="\n")
    return not failed.total()


def measure_widths(problems: list[Problem], keep: Path | None) -> None:
    """Print the median and worst upper/lower by space, and each space's widest problem."""
    records = json.loads(keep.read_text()) if keep and keep.exists() else {}
    for problem in problems:
        start, known = time.process_time(), problem.computed()
        space = space_for(problem.a.base, problem.b.base, problem.scale)
        simulation = Simulation(problem.a, problem.b, problem.data, space, known, normalized=True)
        found = simulation.run(np.random.default_rng(problem.seed))
        records[f"{problem.space} {problem}"] = {
            "space": problem.space,
            "computed": known.upper / max(known.lower, 1e-300),
            "simulated": found.upper / max(found.lower, 1e-300),
            "seconds": time.process_time() - start,
        }
        if keep:
            keep.write_text(json.dumps(records))
    by_space = defaultdict(list)
    for name, record in records.items():
        figures = (record[key] for key in ("simulated", "computed", "seconds"))
        by_space[record["space"]].append((*figures, name))
    columns = "W_BL computed: median | worst | W_P simulated: median | 90% | worst"
    print(f"| Space | Problems | {columns} | Median seconds |")
    print("|---" + "|--:" * 7 + "|")
    for space, own in sorted(by_space.items()):
        simulated, computed, seconds, _ = zip(*own, strict=True)
        figures = *np.quantile(computed, [0.5, 1]), *np.quantile(simulated, [0.5, 0.9, 1])
        cells = [space, len(own), *(f"{x:.3f}" for x in figures), f"{np.median(seconds):.1f}"]
        print("| " + " | ".join(map(str, cells)) + " |")
    print("", *(max(own)[-1] for own in by_space.values()), sep="\n")


def check_coverage(cases: list[Known], seeds: range, draws: int | None) -> bool:
    print("| Case | Seeds | Lower too high | Upper too low |\n|---|--:|--:|--:|")
    allowed, worst = stats.binom.ppf(0.999, len(seeds), RISK), 0
    for case in cases:
        misses = case.misses(seeds, draws)
        print(f"| {case.name} | {len(seeds):,} | {misses[0]} | {misses[1]} |", flush=True)
        worst = max(worst, *misses)
    return worst <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["bounds", "widths", "coverage"])
    parser.add_argument("--space", choices=["labels", "near", "line", "plane"])
    parser.add_argument("--finite", action="store_true", help="with a finite prior on one side")
    parser.add_argument("--case", type=int, action="append", help="a known answer's position")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=60, help="how many seeds")
    parser.add_argument("--draws", type=int, default=400, help="0 for coupled_distance's default")
    parser.add_argument("--keep", type=Path, help="a file in which parts add up")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    if options.what == "coverage":
        cases = known_answers()
        chosen = [cases[position] for position in options.case or range(len(cases))]
        return int(not check_coverage(chosen, seeds, options.draws or None))
    make = Problem.finite if options.finite else Problem.of
    problems = [make(seed, options.space) for seed in seeds]
    if options.what == "bounds":
        return int(not check_bounds(problems, options.draws))
    measure_widths(problems, options.keep)
    return 0


if __name__ == "__main__":
    sys.exit(main())
