"""Time priormerge beside its peers and print a Markdown table.

Each side runs in a fresh process, so its peak memory includes Python, libraries and input. Where
both sides answer the same question, the answers must agree or the run fails.
"""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import commands
import features
import general
import inputs
import numpy as np
import plane
import species
import targets
from harness import Timing, time_side

import priormerge

BENCHMARKS = {
    build.__name__: build
    for group in (targets, features, general, plane, species, commands)
    for build in group.BENCHMARKS
}
COLUMNS = "Name", "Work", "Time", "MB", "Beside", "Time", "MB", "Result", "Target"


def time_here(name: str, which: str, directory: str) -> Timing:
    os.chdir(directory)
    return time_side(BENCHMARKS[name](), which)


def time_apart(name: str, which: str, directory: str) -> Timing:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(time_here, name, which, directory).result()


def cells(ours: Timing, peer: Timing) -> list[str]:
    terms, ratio = ours.terms, ours.seconds / peer.seconds
    if terms.rtol is not None:
        np.testing.assert_allclose(ours.answer, peer.answer, terms.rtol, equal_nan=False)
    goals = {}
    if terms.times_faster:
        goals[f"{terms.times_faster:,}× faster"] = 1 / ratio >= terms.times_faster
    if terms.times_as_long:
        goals[f"at most {terms.times_as_long}×"] = ratio <= terms.times_as_long
    if terms.seconds:
        goals[f"under {terms.seconds} s"] = ours.seconds < terms.seconds
    if terms.seconds_longer:
        longer = ours.seconds - peer.seconds
        goals[f"at most {terms.seconds_longer} s more"] = longer <= terms.seconds_longer
    if terms.megabytes:
        goals[f"under {terms.megabytes:,} MB"] = ours.megabytes < terms.megabytes
    return [
        *described(ours),
        *described(peer),
        f"{rounded(1 / ratio)}× faster" if ratio < 1 else f"{rounded(ratio)}× as long",
        "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in goals.items()),
    ]


def described(timing: Timing) -> list[str]:
    seconds = timing.seconds
    time = f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(seconds * 1000)} ms"
    return [timing.name, time, f"{timing.megabytes:,.0f}"]


def rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def print_row(row) -> None:
    print("| " + " | ".join(row) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--histogram", type=Path, help="a real k-mer histogram to use")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    if options.histogram:
        os.environ[inputs.HISTOGRAM_VARIABLE] = str(options.histogram.resolve())

    # As pip does for the peers. A checkout may have no bytecode, and would compile at every start.
    compileall.compile_dir(Path(priormerge.__file__).parent, quiet=1)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    failures = 0
    with tempfile.TemporaryDirectory() as directory:
        for name in options.names or BENCHMARKS:
            try:
                sides = [time_apart(name, which, directory) for which in ("ours", "peer")]
                print_row([name, *cells(*sides)])
            except Exception as error:
                failures += 1
                print(f"{name} failed: {error!r}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
