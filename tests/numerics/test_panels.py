import numpy as np
import pytest
from scipy import stats

from priormerge.numerics import chebyshev
from priormerge.numerics.panels import resolve


@pytest.mark.parametrize("judge_all", [False, True])
def test_refined_panels_tile_each_row_in_order(judge_all):
    kinks = np.array([0.3, 0.71])

    def function(rows, x):
        return np.abs(x - kinks[rows, None])

    def judge(mesh):
        errors = chebyshev.roughness(mesh.values)
        return np.where(mesh.left >= 1, 0, 1 + 2 * (errors > 1e-9)), errors

    first = np.array([0, 0, 1]), np.array([0.0, 1, 0]), np.array([1.0, 2, 1])
    mesh = chebyshev.refine(function, judge, *first, judge_all=judge_all)
    assert np.array_equal((mesh.rows + mesh.left)[1:], (mesh.rows + mesh.right)[:-1])
    areas = np.bincount(mesh.rows, (mesh.right - mesh.left) / 2 * (mesh.values @ chebyshev.WEIGHTS))
    assert areas == pytest.approx((kinks**2 + (1 - kinks) ** 2) / 2, rel=1e-12)


@pytest.mark.parametrize("count", [1, 20, 700])
def test_peaks_of_any_width_have_their_integrals_and_quantiles(count):
    rng = np.random.default_rng(count)
    centres, widths = rng.uniform(-30, 30, count), 10 ** rng.uniform(-5, 0.5, count)
    panels = resolve(
        lambda rows, x: stats.norm.logpdf(x, centres[rows], widths[rows]),
        count,
        np.array([-100.0, 0, 100]),
    )
    assert panels.log_totals == pytest.approx(0, abs=1e-9)
    scores = rng.uniform(-4, 4, count)
    found = panels.invert(np.arange(count), stats.norm.logsf(scores))
    assert stats.norm.sf(found, centres, widths) == pytest.approx(stats.norm.sf(scores), rel=1e-8)
