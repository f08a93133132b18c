"""How often `extrapolate(...).needed` holds the effort that a coverage really took.

    python benchmarks/effort.py COMMUNITIES.json.gz [RUNS]

The file maps each name to the histogram of a deep sample, which stands for the population. The goal
is a half, and then a quarter, of the share that the first observations leave unseen.
"""

import gzip
import json
import sys

import numpy as np

import priormerge as pm


def trial(shares, n, part, rng):
    drawn = rng.choice(len(shares), 100 * n, p=shares)
    labels, first = np.unique(drawn, return_index=True)
    order = np.argsort(first)
    times, coverage = first[order] + 1, np.cumsum(shares[labels[order]])
    goal = 1 - part * (1 - coverage[times <= n][-1])
    took = np.append(times, np.inf)[np.searchsorted(coverage, goal)] - n
    needed = pm.extrapolate(pm.Data.from_labels(drawn[:n]), 1, coverage=goal).needed
    return needed.low <= took <= needed.high, max(needed.value, 1) / min(took, 100 * n)


def main(path, runs="10"):
    with gzip.open(path) as file:
        histograms = json.load(file).values()
    every = [np.repeat(list(map(int, each)), list(each.values())) for each in histograms]
    rng = np.random.default_rng(0)
    for n in (300, 3000):
        for part in (0.5, 0.25):
            found = [trial(x / x.sum(), n, part, rng) for x in every for _ in range(int(runs))]
            covered, ratios = np.transpose(found)
            factor = np.exp(np.median(np.abs(np.log(ratios))))
            print(
                f"n = {n:,}, to {part:.0%} of the unseen share: {covered.mean():.0%} covered; "
                f"median ratio {np.median(ratios):.2f}, off by a factor of {factor:.2f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
