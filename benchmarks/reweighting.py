"""Whether the reweighted answers that `compare_allocations` lets through hold.

Draws come from posteriors that are known exactly: those of 9 values, by listing every partition,
and the prior itself, which is the posterior under a flat likelihood, at n = 80. They are taken
independently, or each held for five steps on average, as a slow sampler would.

    python benchmarks/reweighting.py [REPEATS]
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

import priormerge as pm
from priormerge.mixtures.arviz_io import as_run
from priormerge.mixtures.reweight import Densities, Pool, Target

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mixture_oracles import CASES, all_partitions, enumerated, prior_draws

SOURCES = {"dp(alpha=1)": (1, 0), "py(theta=1, sigma=0.25)": (1, 0.25)}
TARGETS = [f"dp(alpha={alpha})" for alpha in (0.1, 0.3, 0.7, 1.5, 2, 3, 5, 10)]
TARGETS += [f"py(theta=1, sigma={sigma})" for sigma in (0.1, 0.2, 0.35, 0.5, 0.7)]
TARGETS += ["ngg(alpha=1, sigma=0.3)", "finite(expected=5, gamma=1)"]
KERNEL, Y = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2), CASES[0]["values"][:9]


def main(repeats: int) -> None:
    rng, partitions = np.random.default_rng(0), all_partitions(len(Y))
    laws = {name: pm.Mixture(name).prior for name in [*SOURCES, *TARGETS]}
    exact = {name: enumerated(pm.Mixture(name, KERNEL), Y)[0] for name in laws}
    print("n   draws  held  tried  answered  within 2 errors  beyond 3  worst")
    for n, size, hold in product((len(Y), 80), (1000, 6000), (1, 5)):
        scores = []
        for source, _ in product(SOURCES, range(repeats)):
            if n == len(Y):
                draws = rng.choice(partitions, size, p=exact[source])
            else:
                draws = prior_draws(*SOURCES[source], n, size, rng)
            run = as_run(draws[np.cumsum(rng.random(size) < 1 / hold) - 1])
            pool = Pool((Target(laws[source].partition_law),), (run,), Densities())
            for name in TARGETS:
                truth = exact[name] @ (partitions.max(axis=1) + 1)
                truth = truth if n == len(Y) else laws[name].expected_clusters(n)
                found = pool.reweighted(Target(laws[name].partition_law)).clusters
                scores.append(abs(found.value - truth) / found.error)
        given = np.array(scores)[np.isfinite(scores)]
        print(
            f"{n:<3} {size:>5} {hold:>5} {len(scores):>6} {len(given):>9} "
            f"{(given <= 2).mean():>16.1%} {(given > 3).sum():>9} {given.max():>6.1f}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
