"""The two places where Ctrl-C would otherwise print a traceback: workers, and C callbacks."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def start_workers(jobs: int) -> None:
    """Start joblib's reusable workers so that they ignore Ctrl-C. This process stops them."""
    from joblib import Parallel, delayed

    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        started = Parallel(jobs, return_as="generator")([delayed(os.getpid)()])
    finally:
        signal.signal(signal.SIGINT, handler)
    list(started)


@contextmanager
def recovering_lost_interrupts() -> Iterator[None]:
    """Raise a KeyboardInterrupt that Python had to drop, in place of whatever followed from it.

    One that arrives in a callback from C, as when Numba compiles, is only reported, and the
    compiler then fails with an error of its own.
    """
    lost, report = [], sys.unraisablehook

    def keep_interrupts(unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            lost.append(unraisable.exc_value)
        else:
            report(unraisable)

    sys.unraisablehook = keep_interrupts
    try:
        yield
    finally:
        sys.unraisablehook = report
        if lost:
            raise KeyboardInterrupt
