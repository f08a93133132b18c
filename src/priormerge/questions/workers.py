"""Running independent tasks, in this process or through joblib."""

import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from priormerge.arrays import Seed
from priormerge.data.univariate import make_normals_picklable
from priormerge.errors import InputError

Progress = Callable[[int, int], None]
Result = TypeVar("Result")

_MOST_THREADS = 2  # each holds the arrays of its task


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    jobs: int | None,
    progress: Progress | None,
    *,
    is_compiled: bool = False,
) -> list[Result]:
    """`function(*task)` for each task, in order.

    Callers cut their work into tasks and seed them without regard to `jobs`, which is why the
    numbers do not depend on it. With `jobs=None`, an active `joblib.parallel_config` decides.
    If there is none, tasks whose work `is_compiled` share the cores in threads.
    """
    if jobs is not None and (not isinstance(jobs, int | np.integer) or jobs == 0):
        raise InputError(f"jobs must be a number of workers, or -1 for every core, not {jobs!r}.")
    total = len(tasks)
    outcomes: Iterable[Result]
    if is_compiled and jobs is None and not _has_backend():
        outcomes = _through_threads(function, tasks)
    elif total <= 1 or (jobs in (None, 1) and "joblib" not in sys.modules):
        outcomes = (function(*task) for task in tasks)
    else:
        outcomes = _through_joblib(function, tasks, jobs)
    results = []
    if progress:
        progress(0, total)
    for outcome in outcomes:
        results.append(outcome)
        if progress:
            progress(len(results), total)
    return results


def _has_backend() -> bool:
    # None can be active unless joblib is loaded, and loading it slows a short run.
    if (parallel := sys.modules.get("joblib.parallel")) is None:
        return False
    backend, jobs = parallel.get_active_backend()
    return jobs is not None or type(backend) is not parallel.BACKENDS[parallel.DEFAULT_BACKEND]


def _through_threads(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
) -> Iterable[Result]:
    from joblib import cpu_count

    with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as threads:
        yield from threads.map(lambda task: function(*task), tasks)


def _through_joblib(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], jobs: int | None
) -> Iterable[Result]:
    import cloudpickle
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    make_normals_picklable()
    if get_active_backend()[0].supports_return_generator:
        parallel = Parallel(n_jobs=jobs, return_as="generator")
        return parallel(delayed(function)(*task) for task in tasks)
    # The multiprocessing backend answers all at once, and cannot send a lambda by itself.
    calls = (delayed(_run_pickled)(cloudpickle.dumps((function, task))) for task in tasks)
    return map(pickle.loads, Parallel(n_jobs=jobs)(calls))


def _run_pickled(call: bytes) -> bytes:
    import cloudpickle

    function, task = pickle.loads(call)
    return cloudpickle.dumps(function(*task))


def task_seeds(rng: Seed, count: int) -> list[np.random.SeedSequence]:
    """Independent seeds, one a task."""
    entropy = np.random.default_rng(rng).integers(2**63, size=2)
    return np.random.SeedSequence(entropy.tolist()).spawn(count)
