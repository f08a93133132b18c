import math
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import priormerge as pm
from priormerge import digits
from priormerge.merging.verdict import Judgement
from priormerge.merging.views import compare as compare_view
from priormerge.merging.views import forecast as forecast_view
from priormerge.merging.views import verdicts
from priormerge.priors.strings import parse_prior
from priormerge.report import text
from priormerge.report.document import printable
from priormerge.report.view import Context


@given(st.floats(1e-300, 2))
def test_bounds_are_rounded_outward_and_no_further(value):
    assert (
        value * 0.99
        <= float(digits.down(value))
        <= value
        <= float(digits.up(value))
        <= value * 1.01
    )
    assert len(Decimal(digits.up(value)).as_tuple().digits) <= 3


@pytest.mark.parametrize(
    ("bounds", "shown"),
    [
        ((0.12349, 0.12341 + 1e-4), ("0.123", "0.124")),
        ((0.0, 0.02), ("0", "0.02")),
        ((0.0200004, 0.03), ("0.0200004", "0.03")),
        ((1.2345e-9, 9.9999e-7), ("1.23e-09", "1.00e-06")),
    ],
)
def test_a_bracket_shows_its_verdict(bounds, shown):
    assert verdicts.bracket(Judgement(*bounds, 0.02)) == shown


def test_nearly_certain_does_not_read_as_certain():
    assert digits.chance(0.9999912).startswith("0.99999")
    assert digits.percent(0.9999) == "99.99%"


def test_only_computed_parameters_are_shortened():
    assert text.prior_text(pm.DirichletProcess(alpha=12.345678)) == "dp(alpha=12.345678)"
    prior = pm.PitmanYor(theta=1e6 / 3, sigma=1 - 1e-5 / 3, base=stats.norm(1000 + 1 / 3, 1 / 300))
    expected = "py(theta=333333, sigma=0.999996667, base=norm(1000.333333, 0.003333))"
    assert text.prior_text(prior) == expected


def test_letters_do_not_run_out():
    assert [text.letter(index) for index in (0, 25, 26, 27, 702)] == ["A", "Z", "AA", "AB", "AAA"]


def test_control_characters_are_spelled_out_and_letters_are_kept():
    assert printable("é森\x1b[0m\n\u202e\udc80") == r"é森\x1b[0m\n\u202e\udc80"


@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [
        (0.001, 0.02, "between 0.001 and 0.02, within the tolerance"),
        (0.021, 0.5, "above the tolerance"),
        (0.0, 0.5, "at most 0.5, and these bounds do not show whether"),
        (0.0, 0.0, "exactly 0"),
    ],
)
def test_verdicts(lower, upper, words):
    assert words in verdicts.sentence(Judgement(lower, upper, 0.02))


@pytest.mark.slow
def test_a_hump_is_described():
    priors = [pm.DirichletProcess(alpha=alpha) for alpha in (10, 20)]
    (pair,) = pm.compare(priors, pm.Data.from_histogram({1: 5000})).pairs
    sentences = " ".join(compare_view.findings(pair))
    assert f"from about n = {float(digits.up(pair.rate.merged_from)):,.0f} to the end" in sentences
    assert f"peaks at {digits.up(pair.curve.upper.max())} near n = {pair.rate.peak_n}." in sentences


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "histogram", "words"),
    [
        ("dp(alpha=5)", {1: 500}, "For any data, theory bounds W_BL by a multiple of n^-1"),
        ("py(theta=1, sigma=0.5)", {1: 500}, "theory does not promise that W_BL falls"),
        ("ngg(alpha=1, sigma=0.5)", {10**4: 2}, "bounds W_BL by a multiple of n^-0.67"),
    ],
)
def test_theory_is_quoted_as_a_bound(other, histogram, words):
    priors = [pm.DirichletProcess(alpha=1), parse_prior(other)]
    (pair,) = pm.compare(priors, pm.Data.from_histogram(histogram), replicates=1).pairs
    assert words in " ".join(compare_view.findings(pair))


def test_without_repeats_the_line_is_not_said_to_stay_apart(forecast):
    on_labels = replace(forecast, needs_repeats=True, rare_counts=None)
    on_line = replace(on_labels, distance=replace(forecast.distance, space="line"))
    context = Context(text.Names(forecast.priors))
    assert "not expected to merge" in forecast_view.findings(on_labels, context)[1]
    assert "only if their bases are close" in forecast_view.findings(on_line, context)[1]


def test_a_forecast_says_whose_future_never_merges(forecast):
    first, second = forecast.scenarios
    endless = replace(second.futures[0], additional=math.inf, outcome="never")
    never = replace(second, futures=(endless,))
    sentences = forecast_view.findings(
        replace(forecast, scenarios=(first, never), rare_counts=None),
        Context(text.Names(forecast.priors)),
    )
    assert sentences[0].startswith("If the future follows B, in practice they never merge")
    assert sentences[1].startswith(
        f"If it follows A, about {digits.roughly(first.additional)} more"
    )
