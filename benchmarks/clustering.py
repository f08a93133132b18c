"""The default mixture's clusters and held-out density, beside mclust where R has it.

Each file is a CSV with a header, of measurements and perhaps the known groups in a last column
`label`. The Rand index, adjusted, is that of the point partition against those. The density is the
mean held-out log density over three folds, by row number modulo 3. mclust chooses among 1 to 20
clusters by BIC. The seconds are CPU time for all the rows, or without labels for one fold.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import run

import priormerge as pm
from priormerge.mixtures.point_partition import rand_index

MCLUST = """
suppressMessages(library(mclust))
read <- function(at) as.matrix(read.table(commandArgs(TRUE)[at]))
set.seed(0)
seconds <- system.time(fit <- Mclust(read(1), G = 1:20, verbose = FALSE))
logs <- dens(read(2), modelName = fit$modelName, parameters = fit$parameters, logarithm = TRUE)
cat(sum(seconds[1:2]), sum(logs), fit$classification)
"""


def ours(seen, unseen):
    """The seconds, the total log density of the unseen rows, and the seen rows' clusters."""
    model = pm.Mixture("dp(alpha=1)")
    model.posterior(seen[:300], draws=1, warmup=0).density(unseen[:1])  # loads the compiled code
    start = time.process_time()
    posterior = model.posterior(seen, rng=0)
    partition, seconds = posterior.partition, time.process_time() - start
    return seconds, np.log(posterior.density(unseen)).sum(), partition


def mclust_by(rscript):
    check = [rscript, "-e", "library(mclust)"]
    if not shutil.which(rscript) or subprocess.run(check, capture_output=True).returncode:
        return {}

    def mclust(seen, unseen):
        with tempfile.TemporaryDirectory() as directory:
            paths = [Path(directory, name) for name in ("fit.R", "seen.txt", "unseen.txt")]
            paths[0].write_text(MCLUST)
            np.savetxt(paths[1], seen)
            np.savetxt(paths[2], unseen)
            seconds, log, *labels = map(float, run(rscript, *paths).stdout.split())
        return seconds, log, np.array(labels, int)

    return {"mclust": mclust}


def described(fit, y, labels):
    folds = [np.arange(1, len(y) + 1) % 3 == fold for fold in range(1 if labels is None else 3)]
    found = [fit(y[~held], y[held]) for held in folds]
    density = sum(log for _, log, _ in found) / np.sum(folds)
    if labels is None:
        return f"-, {density:.2f}, {found[0][0]:.1f} s"
    seconds, _, partition = fit(y, y[:2])
    return f"{rand_index(partition, labels):.2f}, {density:.2f}, {seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that can load mclust")
    options = parser.parse_args()
    fits = {"priormerge": ours} | mclust_by(options.rscript)
    print(f"| Data | {' | '.join(fits)} |\n" + "| --- " * (1 + len(fits)) + "|")
    for path in options.files:
        table, labels = pl.read_csv(path, infer_schema_length=None), None
        if "label" in table.columns:
            labels = np.unique(table["label"], return_inverse=True)[1]
        y = table.drop("label", strict=False).to_numpy().astype(float)
        cells = [described(fit, y, labels) for fit in fits.values()]
        print(f"| {path.name.partition('.')[0]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
