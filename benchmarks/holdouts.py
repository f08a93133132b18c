"""Predictions against what really happened: subsample real counts, then add the rest back.

    python benchmarks/holdouts.py labels FILE...   new labels, beside preseqR and iNEXT
    python benchmarks/holdouts.py filtered FILE... the same, but we alone lose the singletons
    python benchmarks/holdouts.py waits FILE...    the waits of `forecast`

A FILE is a histogram (two columns: times seen, labels), anything else that `priormerge.read`
takes, or, for `labels`, a JSON list of ready subsamples with the keys `set`, `times_seen`,
`labels`, `more`, `new_values` and perhaps `preseq`. preseqR's column needs `Rscript` on the path,
with that package installed. The exit status is 1 if a target is missed.
"""

import argparse
import json
import math
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import priormerge as pm
from priormerge.data.censoring import censoring
from priormerge.data.subsampling import histogram_of, subsamples
from priormerge.merging.settings import Settings
from priormerge.merging.verdict import judge

FOLDS = (2, 4, 10, 50, 100)
SIZES = {"under 1e3": 1e3, "1e3 to 1e4": 1e4, "1e4 to 1e5": 1e5, "1e5 to 3e6": 3e6}
PRESEQ = """
for (line in readLines(file("stdin"))) {
  v <- as.numeric(strsplit(line, " ")[[1]]); h <- matrix(v[-1], ncol = 2)
  cat(tryCatch(preseqR::ds.rSAC(h)(v[1]) - sum(h[, 2]), error = function(e) NaN), "\\n")
}
"""


@dataclass(frozen=True)
class Holdout:
    name: str
    data: pm.Data
    more: int
    new_values: int
    preseq: float = math.nan


def read_counts(path):
    try:
        return histogram_of(pm.read(path))
    except pm.InputError:
        return pm.read(path, layout="histogram")


def subsample(data, n, rng):
    return next(subsamples(data, [n], rng))


def holdouts(path, repeats, rng):
    """Each fold of the whole data set, and of a 30th and a 1000th of it."""
    if path.suffix == ".json":
        for case in json.loads(path.read_text(encoding="utf-8")):
            data = pm.Data.from_histogram(case["times_seen"], case["labels"])
            preseq = case.get("preseq", math.nan)
            yield Holdout(case["set"], data, case["more"], case["new_values"], preseq)
        return
    whole = read_counts(path)
    for n in [whole.n, *(n for n in (whole.n // 30, whole.n // 1000) if n >= 5000)] * repeats:
        pool = subsample(whole, n, rng)
        for data in (subsample(pool, n // fold, rng) for fold in FOLDS if n // fold >= 80):
            yield Holdout(path.stem, data, pool.n - data.n, pool.k - data.k)


def with_preseq(cases):
    """preseqR's ds.rSAC, where the file did not give it."""
    if not shutil.which("Rscript") or not any(math.isnan(case.preseq) for case in cases):
        return cases
    rows = ([1 + c.more / c.data.n, *c.data.sizes, *c.data.multiplicities] for c in cases)
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    values = subprocess.check_output(["Rscript", "-e", PRESEQ], input=text, text=True).split()
    return [replace(case, preseq=float(x)) for case, x in zip(cases, values, strict=True)]


def inext(data, more):
    """iNEXT's formula: the labels that Chao1 says are unseen, found at a geometric rate."""
    f1, f2 = (float(data.multiplicities[data.sizes == size].sum()) for size in (1, 2))
    unseen = (data.n - 1) / data.n * (f1**2 / (2 * f2) if f2 else f1 * (f1 - 1) / 2)
    return -unseen * math.expm1(more * math.log1p(-f1 / (data.n * unseen + f1))) if unseen else 0.0


def size_band(n):
    return next((f"n {name}" for name, top in SIZES.items() if n < top), "n over 3e6")


def print_groups(heading, groups, cells):
    """A row for each group of cases, and one for all of them."""
    print(f"| | cases | {heading} |\n" + "|---" * (heading.count("|") + 3) + "|")
    for names in [*groups, ["all"] * len(groups[0])]:
        for name in dict.fromkeys(names):
            rows = np.array(names) == name
            print(f"| {name} | {rows.sum()} | {' | '.join(cells(rows))} |")


def without_singletons(case):
    """The same question, put to a sample whose singletons were removed."""
    kept = case.data.sizes > 1
    return replace(case, data=pm.Data(case.data.sizes[kept], case.data.multiplicities[kept]))


def new_labels(paths, repeats, rng, is_filtered=False):
    cases = with_preseq([case for path in paths for case in holdouts(path, repeats, rng)])
    cases.sort(key=lambda case: case.data.n)
    if is_filtered:
        cases = [
            case for case in cases if censoring(without_singletons(case).data).counted_from == 2
        ]
    shown = map(without_singletons, cases) if is_filtered else cases
    found = [pm.extrapolate(case.data, case.more) for case in shown]
    truth = np.array([case.new_values for case in cases])
    estimates = [
        (e.new_values[0], case.preseq, inext(case.data, case.more))
        for e, case in zip(found, cases, strict=True)
    ]
    errors = np.abs(np.array(estimates) - truth[:, None]) / np.maximum(truth, 1)[:, None]
    covered = np.array([e.low[0] <= x <= e.high[0] for e, x in zip(found, truth, strict=True)])
    ends = [e.range.predicted for e in found]
    inside = np.array([e.low[0] <= x <= e.high[0] for e, x in zip(ends, truth, strict=True)])

    # Errors are compared on the same cases: those where preseqR, if it ran, gave an answer.
    compared = np.isfinite(errors[:, 1]) | np.isnan(errors[:, 1]).all()

    def medians(rows):
        return np.median(errors[rows & compared], axis=0)

    groups = [
        [case.name for case in cases],
        [f"to {1 + case.more / case.data.n:.0f} times n" for case in cases],
        [size_band(case.data.n) for case in cases],
    ]
    print_groups(
        "median error | preseqR | iNEXT | 90% intervals cover | the range covers",
        groups,
        lambda rows: [
            *(f"{x:.1%}" for x in medians(rows)),
            *(f"{each[rows].mean():.0%}" for each in (covered, inside)),
        ],
    )
    ours, preseq, _ = medians(True)
    print(f"\npreseqR gave no answer in {np.isnan(errors[:, 1]).sum()} cases.")
    if is_filtered:
        return covered.mean() >= 0.85
    print(f"Error over preseqR's: {ours / preseq:.2f}. Targets: 0.5, and coverage of 85 to 95%.")
    return 0.85 <= covered.mean() <= 0.95 and not ours > preseq / 2


def real_waits(whole, rng):
    """Priors fitted to a subsample, tolerances, and the waits in one random order of the rest."""
    for start in (n for n in (whole.n // 11, whole.n // 1000) if n >= 80):
        sizes = np.unique(np.geomspace(start, 11 * start, 49).astype(np.int64))
        path = list(subsamples(whole, sizes[::-1].tolist(), rng))[::-1]
        dp, *others = pm.choose_priors(None, path[0]).priors
        for pair in [(dp, others[-1]), (pm.DirichletProcess(alpha=10), others[0])]:
            found = pm.distance_batch(*pair, path, rtol=1e-3)
            # The tolerance is set from the subsample alone, as a user's is.
            for tolerance in found[0].normalized_upper * np.array([0.8, 0.5, 0.3]):
                yield pair, path[0], tolerance, verdict_wait(pair, path, found, tolerance)


def verdict_wait(pair, path, distances, tolerance):
    """When the verdict first turns to merged along a path, interpolated between its data sets."""
    judged = partial(judge, pair, tolerance=tolerance, settings=Settings(1.0, 1e-3))
    for after, (data, distance) in enumerate(zip(path, distances, strict=True)):
        if judged(data, distance).verdict == "merged":
            ends = [after, max(after - 1, 0)]
            turns = [judged(path[at], distances[at], is_upper_only=True).upper for at in ends]
            return np.interp(tolerance, turns, [path[at].n for at in ends]) - path[0].n
    return math.inf


def score(result, wait, n):
    """The factor of error, and whether the interval holds. An infinite wait is one past 10 n."""
    low, high = result.interval
    if math.isinf(wait):
        return max(10 * n / result.additional, 1), high >= 10 * n
    return max(result.additional / wait, wait / result.additional), low <= wait <= high


def waits(paths, repeats, rng):
    names, sizes, scores = [], [], []
    for path in paths * repeats:
        for pair, data, tolerance, wait in real_waits(read_counts(path), rng):
            result = pm.forecast(*pair, data, tolerance, rng=rng)
            slower = max(result.scenarios, key=lambda scenario: scenario.additional)
            if 0 < min(wait, result.additional) <= 10 * data.n:
                scores.append([*score(result, wait, data.n), *score(slower, wait, data.n)])
                names.append(path.stem)
                sizes.append(size_band(data.n))
    scores = np.array(scores)

    def cells(rows):
        ours, covered, theirs, theirs_covered = scores[rows].T
        return [
            f"{np.median(ours):.2f}",
            f"{ours.max():.2f}",
            f"{covered.mean():.0%}",
            f"{np.median(theirs):.2f}",
            f"{theirs_covered.mean():.0%}",
        ]

    heading = "median factor | worst | 90% intervals cover | factor under the slower prior | cover"
    print_groups(heading, [names, sizes], cells)
    print("\nWaits of up to 10 times the data. Targets: a factor of 1.5, and coverage of 80%.")
    return np.median(scores[:, 0]) <= 1.5 and scores[:, 1].mean() >= 0.8


MEASURES = {"labels": new_labels, "filtered": partial(new_labels, is_filtered=True), "waits": waits}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=MEASURES)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    measure = MEASURES[given.what]
    raise SystemExit(not measure(given.files, given.repeats, np.random.default_rng(given.seed)))
