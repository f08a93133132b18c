import os
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats

import priormerge as pm
from priormerge.mixtures.sampler.schedule import Schedule
from priormerge.numerics.compiled import map_in_threads
from priormerge.questions.workers import run_tasks

PRIORS = pm.DirichletProcess(alpha=1), pm.PitmanYor(theta=1, sigma=0.25)
DATA = pm.Data.from_histogram(np.arange(1, 250), np.full(249, 2))


def answers(**keywords):
    samples = {"a": DATA, "b": pm.Data.from_counts([4, 1])}
    results = [
        pm.merging_curve(*PRIORS, DATA, n=[10, 1000], replicates=3, **keywords),
        pm.sweep(PRIORS[0], DATA, alpha=[1, 2, 3], sigma=[0, 0.5], **keywords),
        pm.compare_samples(PRIORS, samples, **keywords),
        pm.forecast(*PRIORS, samples["b"], futures=3, **keywords),
        pm.implications(PRIORS, samples["b"], draws=50, **keywords),
    ]
    return [result.to_csv() for result in results]


@pytest.mark.slow
def test_the_numbers_are_the_same_on_two_workers():
    assert answers(jobs=2) == answers(jobs=1)


@pytest.mark.slow
def test_the_numbers_are_the_same_on_a_dask_cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert os.getpid() not in run_tasks(os.getpid, [(), ()], None, None)
        assert os.getpid() not in run_tasks(os.getpid, [(), ()], None, None, is_compiled=True)
        on_cluster = answers()
    assert on_cluster == answers(jobs=1)


def test_progress_counts_up_to_the_total():
    calls = []
    assert run_tasks(pow, [(2, 3), (3, 2)], None, lambda *call: calls.append(call)) == [8, 9]
    assert calls == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.slow
def test_a_base_hidden_in_a_closure_reaches_the_workers_unchanged():
    # In a new process, since an earlier pickle could have taught this one to send a Normal.
    script = """if __name__ == "__main__":
        import joblib
        from scipy import stats
        from priormerge.questions.workers import run_tasks

        def means(base):
            return lambda shift: (lambda: float(base.mean()) + shift)

        for backend in ("multiprocessing", "loky"):
            with joblib.parallel_config(backend=backend):
                found = run_tasks(means(stats.Normal(mu=20, sigma=5)), [(0,), (1,)], 2, None)
            print([mean() for mean in found])
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == 2 * ["[20.0, 21.0]"]


def test_a_long_curve_in_threads_is_the_curve_of_one_job(monkeypatch):
    monkeypatch.setattr("priormerge.merging.curve._WORTH_THREADS", 100)
    monkeypatch.setattr("priormerge.merging.curve._VALUES_A_TASK", 200)
    a, b = (pm.DirichletProcess(alpha=alpha, base=stats.norm(alpha)) for alpha in (1, 2))
    data = pm.Data.from_values(stats.cauchy.rvs(size=300, random_state=0))
    one, shared = (pm.merging_curve(a, b, data, n=[3, 150, 250, 290], jobs=j) for j in (1, None))
    assert shared.upper.tolist() == one.upper.tolist()


def test_threads_keep_to_the_cores_that_are_allowed(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib reads this beside a container's limit

    def thread(*_):
        time.sleep(0.01)
        return threading.get_ident()

    assert len(set(run_tasks(thread, [()] * 4, None, None, is_compiled=True))) == 1
    assert len(set(map_in_threads(thread, range(4)))) == Schedule().threads == 1
