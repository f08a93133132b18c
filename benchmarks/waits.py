"""Compare a forecast's headline with when the verdict really turns to `merged`.

    python benchmarks/waits.py [--case 0] [--futures 5]

Fresh futures follow the leading scenario, and are judged as `compare` judges them at multiples of
the headline. It is within a factor of 1.5 if under half have merged at 1/1.5, and over half at 1.5.
"""

import argparse
import time

import numpy as np

import priormerge as pm
from priormerge.merging.settings import Settings
from priormerge.merging.verdict import judge
from priormerge.species.population import RareCounts

MULTIPLES = (1 / 1.5, 1.0, 1.5)


def cases() -> list[tuple[str, str, pm.Data, float]]:
    """Two priors, their data and a tolerance."""
    rng, line, plane = np.random.default_rng(0), "base=norm(0, 1)", "base=[norm(0, 1), norm(0, 1)]"
    rounded = pm.Data.from_values(rng.normal(size=100).round(1))
    shifted = pm.Data.from_values(rng.normal(1, 2, 40))
    points = pm.Data.from_values(rng.normal(size=(15, 2)).round())
    few, example = pm.Data.from_counts([3, 1, 1]), pm.example("naegleria").data
    return [
        (f"dp(alpha=1, {line})", f"py(theta=5, sigma=0.5, {line})", rounded, 0.02),
        (f"dp(alpha=1, {line})", f"dp(alpha=20, {line})", rounded, 0.02),
        (f"dp(alpha=2, {line})", f"ngg(alpha=2, sigma=0.3, {line})", shifted, 0.02),
        (f"dp(alpha=1, {line})", f"dp(alpha=gamma(2, scale=3), {line})", pm.Data.empty(), 0.05),
        (f"py(theta=1, sigma=0.25, {line})", "ngg(alpha=1, sigma=0.5, base=t(3))", rounded, 0.01),
        (f"dp(alpha=1, {plane})", f"dp(alpha=5, {plane})", points, 0.06),
        ("dp(alpha=1)", "dp(alpha=50)", few, 0.02),
        ("ngg(alpha=3, sigma=0.5)", "py(theta=3, sigma=0.5)", few, 0.02),
        ("ngg(alpha=46, sigma=0.67)", "py(theta=46, sigma=0.67)", example, 0.0003),
        ("py(theta=20, sigma=0.67)", "py(theta=100, sigma=0.67)", example, 0.02),
        ("crm(jumps=beta(alpha=2, concentration=3))", "dp(alpha=4)", few, 0.05),
    ]


def merged_by(result: pm.Forecast, data: pm.Data, multiples: tuple, futures: int) -> list[int]:
    """In how many futures the verdict has been `merged` by each multiple of the headline."""
    prior, settings = result.leading.prior, Settings(result.distance.scale, 1e-4)
    source = prior.posterior(data) if prior else RareCounts.of(data)
    waits = [round(multiple * result.additional) for multiple in multiples]
    counts = [0] * len(waits)
    for seed in range(futures):
        has_merged = False
        for at, grown in enumerate(source.futures(waits, seed)):
            if not has_merged:
                distance = settings.distance(result.priors, grown)
                found = judge(result.priors, grown, distance, result.tolerance, settings)
                has_merged = found.verdict == "merged"
            counts[at] += has_merged
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--case", type=int, action="append", help="a case's position")
    parser.add_argument("--futures", type=int, default=5)
    options, listed = parser.parse_args(), cases()
    print("| Case | Headline | Interval | Seconds | Merged at 1/1.5 | at 1 | at 1.5 |")
    print("|--:" * 7 + "|")
    for position in options.case or range(len(listed)):
        *pair, data, tolerance = listed[position]
        start, result = time.process_time(), pm.forecast(*pair, data, tolerance)
        seconds, (low, high) = time.process_time() - start, result.interval
        cells = [position, f"{result.additional:.0f}", f"{low:.0f} to {high:.0f}", f"{seconds:.1f}"]
        cells += merged_by(result, data, MULTIPLES, options.futures)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
