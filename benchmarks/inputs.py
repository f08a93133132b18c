"""Seeded data and priors. Files are written to the working directory, which is temporary."""

import os
from pathlib import Path

import numpy as np
import scipy

import priormerge as pm

HISTOGRAM_VARIABLE = "PRIORMERGE_BENCHMARK_HISTOGRAM"


def weighted_atoms(count, dimension=None):
    """x, y and their weights, each of total 1, unsorted."""
    rng = np.random.default_rng(0)
    shape = (count,) if dimension is None else (count, dimension)
    return rng.normal(0, 1, shape), rng.normal(1, 2, shape), *rng.dirichlet(np.ones(count), 2)


def values(count):
    return np.random.default_rng(0).normal(1, 2, count)


def line_priors():
    base = scipy.stats.norm(0, 1)
    return (
        pm.NormalizedGeneralizedGamma(alpha=1, sigma=0.5, base=base),
        pm.DirichletProcess(alpha=1, base=base),
    )


def label_priors():
    return pm.NormalizedGeneralizedGamma(alpha=30, sigma=0.6), pm.DirichletProcess(alpha=10)


def species_counts(n, seed=0):
    """How many of n individuals belong to each of 2,000 species with Zipf-like abundances."""
    abundance = np.arange(1, 2001) ** -1.3
    return np.random.default_rng(seed).multinomial(n, abundance / abundance.sum())


def species(n, seed=0):
    return pm.Data.from_counts(species_counts(n, seed))


def measurements(n, dimension=1):
    """From 0.3 N(-4, 1) + 0.5 N(0, 0.7²) + 0.2 N(5, 1.5²), in each coordinate."""
    rng = np.random.default_rng(1)
    component = rng.choice(3, (n, 1), p=[0.3, 0.5, 0.2])
    centres, spreads = np.array([-4, 0, 5])[component], np.array([1, 0.7, 1.5])[component]
    return rng.normal(centres, spreads, (n, dimension))


def table_file(rows, name):
    rows = np.reshape(rows, (len(rows), -1))
    header = ",".join(f"c{column}" for column in range(rows.shape[1]))
    np.savetxt(name, rows, "%d", ",", header=header, comments="")
    return Path(name)


def kmer_file():
    """The file given to --histogram, or one like it: 2,500 count classes and n = 2.3e9."""
    if HISTOGRAM_VARIABLE in os.environ:
        return Path(os.environ[HISTOGRAM_VARIABLE])
    sizes = np.concatenate([np.arange(1, 2001), np.geomspace(2010, 6e5, 500).round()])
    shape = sizes**-1.8 * np.exp(-sizes / 240)
    shape[0] *= 2  # read errors are seen once
    multiplicities = np.ceil(2.3e9 * shape / (sizes @ shape))
    np.savetxt("kmers.txt", np.column_stack([sizes, multiplicities]), "%d", delimiter="\t")
    return Path("kmers.txt")


def values_file(count):
    path = Path(f"values{count}.csv")
    if not path.exists():
        rng = np.random.default_rng(0)
        with path.open("w") as file:
            file.write("x\n")
            for _ in range(count // 1000):
                file.write("\n".join(map(repr, rng.normal(1, 2, 1000).tolist())) + "\n")
    return path
