"""How often `diversity` calls two random parts of one place different.

    python benchmarks/false_verdicts.py surveys SURVEYS.json.gz [SPLITS]
    python benchmarks/false_verdicts.py communities COMMUNITIES.json.gz [SPLITS]

A file of surveys maps each name to a sparse table: its `shape`, and the `unit`, `label` and `count`
of each cell. A file of communities maps each name to a histogram. Every verdict but "unclear" is
false, so each share should be near 10% or below. The columns are the orders 0, 1 and 2.
"""

import gzip
import json
import sys

import numpy as np
from scipy.sparse import csr_array

import priormerge as pm


def sets_of_units(cells, rng):
    """For each design, two disjoint sets of the survey's units, and the options."""
    table = csr_array((cells["count"], (cells["unit"], cells["label"])), cells["shape"])
    order, half = rng.permutation(table.shape[0]), table.shape[0] // 2
    halves = [pm.Survey(table[part]) for part in (order[:half], order[half:])]
    return {
        "halves": (halves, {}),
        "halves, equal size": (halves, {"size": half}),
        "5 and the rest": ([pm.Survey(table[part]) for part in (order[:5], order[5:])], {}),
        "frequencies only": (
            [pm.Survey.from_frequencies(x.incidence, x.units) for x in halves],
            {},
        ),
    }


def samples_of_individuals(histogram, rng):
    """For each design, two independent samples of the community, and the options."""
    counts = np.repeat(list(map(int, histogram)), list(histogram.values()))
    small, twin, large = (rng.multinomial(n, counts / counts.sum()) for n in (500, 500, 5000))
    pair = [pm.Data.from_counts(each) for each in (small, large)]
    return {
        "500 and 500": ([pair[0], pm.Data.from_counts(twin)], {}),
        "500 and 5,000": (pair, {}),
        "the same, at 2,000": (pair, {"size": 2000}),
        "singletons removed": ([pm.Data.from_counts(x * (x > 1)) for x in (small, large)], {}),
    }


def false_shares(designs, source, splits, rng):
    found = {}
    for _ in range(splits):
        for design, (parts, options) in designs(source, rng).items():
            verdicts = pm.diversity(dict(enumerate(parts)), **options).pairs[0].verdicts
            found.setdefault(design, []).append([each != "unclear" for each in verdicts])
    return {design: np.mean(each, axis=0) for design, each in found.items()}


def main(kind, path, splits="200"):
    designs = {"surveys": sets_of_units, "communities": samples_of_individuals}[kind]
    with gzip.open(path) as file:
        sources = json.load(file)
    rng = np.random.default_rng(0)
    found = {name: false_shares(designs, x, int(splits), rng) for name, x in sources.items()}
    names = list(next(iter(found.values())))
    found["mean"] = {x: np.mean([each[x] for each in found.values()], axis=0) for x in names}
    print(f"{'':12}", *(f"{name:>20}" for name in names))
    for name, each in found.items():
        cells = (" ".join(f"{share:4.0%}" for share in shares) for shares in each.values())
        print(f"{name:12}", *(f"{cell:>20}" for cell in cells))


if __name__ == "__main__":
    main(*sys.argv[1:])
