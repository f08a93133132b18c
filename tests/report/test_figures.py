import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import stats

import priormerge as pm

pytestmark = pytest.mark.filterwarnings("error")
PAIR = "dp(alpha=2) vs py(theta=1, sigma=0.25)"


def drawn(function, result):
    """Lay the figure out, and check that all of it is on the page and no style has changed."""
    style = matplotlib.rcParams.copy()
    ax = Figure(figsize=(5, 4), layout="constrained").add_subplot()
    assert function(result, ax) is ax
    ax.figure.draw_without_rendering()
    assert ax.figure.bbox.padded(1).count_contains(ax.get_tightbbox().corners()) == 4
    assert matplotlib.rcParams.copy() == style
    return ax


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label)


def test_curves_and_terms_draw_the_numbers(comparison):
    (pair,) = comparison.pairs
    ax = drawn(pm.figures.curves, comparison)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.array_equal(line(ax, PAIR).get_ydata(), pair.curve.upper[1:])
    assert np.isin(pair.curve.lower[1:], ax.collections[0].get_paths()[0].vertices).all()
    assert ax.get_legend().get_texts()[0].get_text() == PAIR
    ax = drawn(pm.figures.terms, pair)
    assert np.array_equal(line(ax, "jump term").get_ydata(), pair.curve.jumps[1:])


def test_zeros_and_nan_on_log_axes(priors, data, comparison):
    same = pm.compare([priors[0], pm.DirichletProcess(alpha=2)], data)
    assert np.isnan(
        line(
            drawn(pm.figures.curves, same), "dp(alpha=2) (A) vs dp(alpha=2) (B) (exactly 0)"
        ).get_ydata()
    ).all()
    own = pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=1, concentration=2))
    ax = drawn(pm.figures.terms, pm.merging_curve(priors[0], own, data, n=[data.n]))
    assert "not known to exist" in ax.texts[0].get_text()
    ax = drawn(pm.figures.curves, pm.merging_curve(*priors, data, n=[0]))
    assert len(line(ax, PAIR).get_xdata()) == 0


def test_forecast_marks_each_median_or_says_why_not(forecast, priors, data):
    ax = drawn(pm.figures.forecast, [forecast, pm.forecast(*priors, data, tolerance=2)])
    medians = [each.get_xdata()[0] for each in ax.lines]
    assert medians == [scenario.additional for scenario in forecast.every_scenario]
    assert [each.get_text().strip() for each in ax.texts[:2]] == ["already"] * 2


def test_the_heat_map_outlines_the_merged_cells(priors, data):
    result = pm.sweep(priors[0], data, alpha=[2, 50, 90], sigma=[0, 0.7])
    ax = drawn(pm.figures.sweep, result)
    assert np.array_equal(ax.images[0].get_array()[:, 1:], result.normalized_upper.T[:, 1:])
    corners = line(ax, "merged: within 0.02").get_xydata()
    assert set(np.abs(corners[~np.isnan(corners)])) == {0.5}
    listed = drawn(pm.figures.sweep, pm.sweep(priors[0], data, priors))
    assert [each.get_text() for each in listed.get_yticklabels()] == list(map(str, priors))


def test_sample_names_stay_text_and_fit(samples):
    labels = [each.get_text() for each in drawn(pm.figures.samples, samples).get_yticklabels()]
    assert labels[:2] == ["<b>x</b>", r"\$\frac{\$"]
    assert labels[-1] == "pooled"


def test_predictions(priors, data):
    prior = pm.DirichletProcess(alpha=1, base=stats.norm())
    result = pm.implications([prior], pm.Data.from_values([-1.0, 2.0]), draws=20)
    x, chances = line(drawn(pm.figures.predictive, result), "dp(alpha=1)").get_data()
    assert chances == pytest.approx((stats.norm.cdf(x) + (x >= -1) + (x >= 2)) / 3)
    assert drawn(pm.figures.new_values, result).lines[0].get_xdata() == pytest.approx(1 / 3 + 1 / 4)
    with pytest.raises(pm.InputError, match="on the line"):
        pm.figures.predictive(pm.implications(priors, data, draws=20))


def test_a_style_with_tex_does_not_reach_the_names(samples, comparison, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with matplotlib.rc_context({"text.usetex": True}):
        drawn(pm.figures.samples, samples)
        drawn(pm.figures.curves, comparison)


def test_curves_that_coincide_can_both_be_seen(comparison):
    ax = drawn(pm.figures.curves, dict.fromkeys("abc", comparison.pairs[0].curve))
    for name in "abc":
        line(ax, name).set_visible(False)
    with_none = pixels(ax)
    for name in "abc":
        line(ax, name).set_visible(True)
    with_all = pixels(ax)
    for name in "abc":
        line(ax, name).set_visible(False)
        shown = (pixels(ax) != with_all).sum()
        line(ax, name).set_visible(True)
        assert shown > 0.15 * (with_none != with_all).sum()
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)


def pixels(ax):
    ax.figure.set_layout_engine("none")
    return np.frombuffer(FigureCanvasAgg(ax.figure).print_to_buffer()[0], np.uint32)
