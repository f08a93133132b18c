"""Effective draws of the number of clusters per CPU second, beside BNPmix where R has it.

The model is a normal mixture with the data's mean, kappa = 0.01, df = 4 and scatter = 2. Each side
runs one chain, and its time includes the warm-up. One estimator gives both effective sizes.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import inputs
import numpy as np
from harness import run

import priormerge as pm
from priormerge.mixtures.sampler.diagnostics import effective_draws

PRIORS = {"dp(alpha=1)": 0.0, "py(theta=1, sigma=0.25)": 0.25}
TIMES_FASTER = 20
# BNPmix reports its clusters for every observation and draw, so they are counted outside the time.
BNPMIX = """
arguments <- commandArgs(TRUE)
y <- scan(arguments[1], quiet = TRUE)
draws <- as.integer(arguments[4])
invisible(loadNamespace("BNPmix"))
set.seed(0)
seconds <- system.time(fit <- BNPmix::PYdensity(y,
  mcmc = list(niter = draws * 1.1, nburn = draws / 10, method = arguments[2], model = "LS",
              hyper = FALSE, print_message = FALSE),
  prior = list(strength = 1, discount = as.numeric(arguments[3]), m0 = mean(y), k0 = 0.01,
               a0 = 2, b0 = 1),
  output = list(out_type = "CLUST")))
cat(sum(seconds[1:2]), apply(fit$clust, 1, function(row) length(unique(row))))
"""


def ours(y, prior, draws):
    model = pm.Mixture(prior, pm.NormalKernel(mean=y.mean(), kappa=0.01, df=4, scatter=2))
    assert model.posterior(y[:10], draws=200).allocations.size  # loads code, compiled or not
    start = time.process_time()
    allocations = model.posterior(y, draws, rng=0, chains=1).allocations
    return time.process_time() - start, allocations[0].max(axis=1) + 1.0


def bnpmix(rscript, y, method, sigma, draws):
    with tempfile.TemporaryDirectory() as directory:
        script, data = Path(directory, "fit.R"), Path(directory, "y.txt")
        script.write_text(BNPMIX)
        np.savetxt(data, y)
        seconds, *clusters = map(
            float, run(rscript, script, data, method, sigma, draws).stdout.split()
        )
    return seconds, np.array(clusters)


def described(seconds, clusters):
    effective = effective_draws(clusters[None])
    rate, error = effective / seconds, clusters.std() / effective**0.5
    return rate, f"{float(f'{rate:.3g}'):,g} (mean K {clusters.mean():.2f} ± {error:.2f})"


def has_bnpmix(rscript):
    check = [rscript, "-e", "library(BNPmix)"]
    return shutil.which(rscript) and not subprocess.run(check, capture_output=True).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[82, 1000, 10_000])
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that can load BNPmix")
    parser.add_argument("--values", type=Path, help="a column of numbers, for the size that it has")
    parser.add_argument("--methods", nargs="+", default=["MAR", "ICS", "SLI"], help="BNPmix's")
    options = parser.parse_args()
    given = np.loadtxt(options.values) if options.values else []
    methods = options.methods if has_bnpmix(options.rscript) else []
    columns = ["n", "Prior", "priormerge", *(f"BNPmix, {method}" for method in methods), "Result"]
    print("| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|")
    for n in options.sizes:
        y = given if len(given) == n else inputs.measurements(n).ravel()
        draws = 1000 * round(400 / n**0.5)
        for prior, sigma in PRIORS.items():
            found = [described(*ours(y, prior, draws))]
            found += [
                described(*bnpmix(options.rscript, y, each, sigma, draws)) for each in methods
            ]
            rates, cells = zip(*found, strict=True)
            result = "BNPmix is not installed"
            if methods:
                ratio = rates[0] / max(rates[1:])
                result = (
                    f"{ratio:.0f}× the best: {'met' if ratio >= TIMES_FASTER else '**missed**'}"
                )
            print("| " + " | ".join([f"{n:,}", prior, *cells, result]) + " |", flush=True)


if __name__ == "__main__":
    main()
