"""`extrapolate` and `prior_range` where the truth is known.

    python benchmarks/unseen.py simulated       communities of known shape, to 10 times the data
    python benchmarks/unseen.py surveys FILE    real surveys, with whole units held out
    python benchmarks/unseen.py entropy FILE    subsamples of deep real samples, beside iNEXT
    python benchmarks/unseen.py filtered FILE   the same, but we alone lose the singletons

A FILE is gzipped JSON with an entry for each data set. A survey has `shape`, and lists of `unit`,
`label` and `count`. A deep sample is a histogram {times seen: labels}.
The exit status is 1 if a target is missed.
"""

import argparse
import gzip
import json
import math
from functools import partial
from pathlib import Path

import numpy as np
from holdouts import print_groups, subsample
from scipy import sparse, stats
from scipy.special import digamma

import priormerge as pm

# The shares of k labels. The counts can show the first three shapes, once n is about k.
SHAPES = {
    "even": lambda k, _: np.ones(k),
    "a fifth 5 times commoner": lambda k, _: np.where(np.arange(k) < k / 5, 5.0, 1.0),
    "a tenth 20 times commoner": lambda k, _: np.where(np.arange(k) < k / 10, 20.0, 1.0),
    "three levels": lambda k, _: 4.0 ** (np.arange(k) % 3),
    "broken stick": lambda k, rng: rng.exponential(size=k),
    "lognormal, sd 1": lambda k, rng: rng.lognormal(0, 1, k),
    "lognormal, sd 2": lambda k, rng: rng.lognormal(0, 2, k),
    "Zipf, ending": lambda k, _: 1 / np.arange(1, k + 1),
}
SHOWN = list(SHAPES)[:3]


def percent(flags):
    return f"{np.mean(flags):.0%}"


def simulated(_, repeats, rng):
    names, sizes, scores = [], [], []
    for name, shape in SHAPES.items():
        for k, depth in [(k, d) for k in (300, 10_000, 50_000) for d in (0.2, 1, 3)] * repeats:
            shares = shape(k, rng)
            counts = rng.multinomial(n := int(depth * k), shares := shares / shares.sum())
            new = ((rng.multinomial(9 * n, shares) > 0) & (counts == 0)).sum()
            e = pm.extrapolate(pm.Data.from_counts(counts), 9 * n)
            error, every = abs(e.new_values[0] - new) / max(new, 1), e.range.predicted
            covers = e.low[0] <= new <= e.high[0], every.low[0] <= new <= every.high[0]
            scores.append([error, *covers, e.is_irregular])
            names.append(name)
            sizes.append(
                f"{'first three' if name in SHOWN else 'others'}, k = {k:,}, n = {depth} k"
            )
    scores = np.array(scores)
    print_groups(
        "median error | 90% intervals cover | the range covers | called irregular",
        [names, sizes],
        lambda rows: [f"{np.median(scores[rows, 0]):.1%}", *map(percent, scores[rows, 1:].T)],
    )
    print("\nTarget: coverage of 80% for each of the first three.")
    return all(scores[np.array(names) == name, 1].mean() >= 0.8 for name in SHOWN)


def inext_units(survey, more):
    """iNEXT's formula for incidence, from Chao2."""
    counts, units = survey.incidence.counts, survey.units
    q1, q2 = (counts == 1).sum(), (counts == 2).sum()
    unseen = (units - 1) / units * (q1**2 / (2 * q2) if q2 else q1 * (q1 - 1) / 2)
    return unseen * (1 - (1 - q1 / (units * unseen + q1)) ** more) if unseen else 0.0


def surveys(sets, repeats, rng):
    names, folds, scores = [], [], []
    for name, cells in sets.items():
        table = sparse.csr_array((cells["count"], (cells["unit"], cells["label"])), cells["shape"])
        units, labels = table.shape[0], pm.Survey(table).k
        for fold in [fold for fold in (2, 4, 10) if units // fold >= 5] * repeats:
            survey = pm.Survey(table[rng.choice(units, units // fold, replace=False)])
            more, new = units - survey.units, labels - survey.k
            e = pm.extrapolate(survey, more)
            errors = np.abs(np.array([e.new_values[0], inext_units(survey, more)]) - new)
            every = e.range.predicted
            covers = e.low[0] <= new <= e.high[0], every.low[0] <= new <= every.high[0]
            scores.append([*errors / max(new, 1), *covers])
            names.append(name)
            folds.append(f"to {fold} times the units")
    scores = np.array(scores)
    print_groups(
        "median error | iNEXT | 90% intervals cover | the range covers",
        [names, folds],
        lambda rows: [
            *(f"{x:.1%}" for x in np.median(scores[rows, :2], axis=0)),
            *map(percent, scores[rows, 2:].T),
        ],
    )
    ratio = np.median(scores[:, 0]) / np.median(scores[:, 1])
    print(f"\nError over iNEXT's: {ratio:.2f}. Targets: 0.7, and coverage of 85 to 95%.")
    return ratio <= 0.7 and 0.85 <= scores[:, 2].mean() <= 0.95


def inext_entropy(data):
    """The estimator of Chao, Wang and Jost (2013)."""
    n, (f1, f2) = data.n, (data.multiplicities[data.sizes == size].sum() for size in (1, 2))
    seen = data.multiplicities @ (data.sizes / n * (digamma(n) - digamma(data.sizes)))
    a = 2 * f2 / ((n - 1) * f1 + 2 * f2) if f2 else 2 / ((n - 1) * max(f1 - 1, 0) + 2)
    r = np.arange(1, min(40 / a, 1e7))
    return seen + f1 / n * np.sum((1 - a) ** r / (n - 1 + r))


def entropy(sets, repeats, rng, least=1):
    names, sizes, scores, variances = [], [], [], []
    for name, histogram in sets.items():
        whole = pm.Data.from_histogram({int(size): k for size, k in histogram.items()})
        shares = np.repeat(whole.sizes, whole.multiplicities) / whole.n
        truth, simpson = stats.entropy(shares), shares @ shares
        for n in [300, 1000, 2000, 5000] * repeats:
            data = subsample(whole, n, rng)
            kept = data.sizes >= least
            e = pm.extrapolate(pm.Data(data.sizes[kept], data.multiplicities[kept]), n)
            if e.censoring.counted_from != least:
                continue
            pairs = (e.entropy, truth), (e.simpson, simpson), (e.range.entropy, truth)
            covers = [ends.low <= x <= ends.high for ends, x in pairs]
            scores.append([e.entropy.value - truth, inext_entropy(data) - truth, *covers])
            names.append(name)
            sizes.append(f"n = {n:,}")
            variances.append(shares @ (np.log(shares) + truth) ** 2 / n)
    scores = np.array(scores)

    def errors(rows):
        return np.sqrt(np.mean(scores[rows, :2] ** 2, axis=0))

    print_groups(
        "bias | rms error | iNEXT | 90% intervals cover | Simpson's | the range covers",
        [names, sizes],
        lambda rows: [
            *(f"{x:.3f}" for x in (scores[rows, 0].mean(), *errors(rows))),
            *map(percent, scores[rows, 2:].T),
        ],
    )
    ratio, covered = math.prod(errors(slice(None)) ** [1, -1]), scores[:, 2].mean()
    if least > 1:
        return covered >= 0.85
    print(f"\nSampling alone gives an error of {np.mean(variances) ** 0.5:.3f}.")
    print(f"Error over iNEXT's: {ratio:.2f}. Targets: 0.5, and coverage of 85 to 95%.")
    return ratio <= 0.5 and 0.85 <= covered <= 0.95


MEASURES = {
    "simulated": simulated,
    "surveys": surveys,
    "entropy": entropy,
    "filtered": partial(entropy, least=2),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=MEASURES)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if (given.file is None) != (given.what == "simulated"):
        parser.error("give a FILE for real data, and none for simulated")
    data_sets = given.file and json.loads(gzip.decompress(given.file.read_bytes()))
    rng = np.random.default_rng(given.seed)
    raise SystemExit(not MEASURES[given.what](data_sets, given.repeats, rng))
