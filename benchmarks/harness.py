"""What a benchmark is, and how one side of it is timed."""

import resource
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SECONDS_A_SIDE = 1.0
COMMAND = Path(sysconfig.get_path("scripts")) / "priormerge"


@dataclass(frozen=True)
class Side:
    """A call to time. If it does one of `parts` equal parts of the work, its time is scaled up.

    `warm_up` runs first, untimed, to load libraries and compiled code. Without one, the first call
    serves: it is always followed by another, and the fastest counts.
    """

    name: str
    call: Callable[[], Any]
    parts: float = 1
    warm_up: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Terms:
    """What is asked of our side, relative to the peer's."""

    rtol: float | None = None  # of the two answers; None where they answer different questions
    times_faster: float | None = None
    times_as_long: float | None = None
    seconds: float | None = None
    seconds_longer: float | None = None
    megabytes: float | None = None


@dataclass(frozen=True)
class Race:
    ours: Side
    peer: Side
    terms: Terms


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    megabytes: float
    answer: Any
    terms: Terms


def time_side(race: Race, which: str) -> Timing:
    """The best wall time of one side, and the peak memory of this process or a command it ran."""
    side: Side = getattr(race, which)
    if side.warm_up:
        side.warm_up()
    times: list[float] = []
    while len(times) < (1 if side.warm_up else 2) or sum(times[1:] or times) < SECONDS_A_SIDE:
        answer = None  # free the last one first
        start = time.perf_counter()
        answer = side.call()
        times.append(time.perf_counter() - start)
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return Timing(
        side.name + (f" (1/{side.parts:g} timed)" if side.parts != 1 else ""),
        min(times) * side.parts,
        peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
        None if race.terms.rtol is None else answer,
        race.terms,
    )


def run(*arguments: Any, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, which must be a success."""
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done
