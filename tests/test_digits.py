import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from priormerge import digits


def ends(text):
    return [Decimal(each.replace(",", "")) for each in text.split(" to ")]


@given(st.floats(1e-12, 2), st.floats(1e-15, 1))
def test_a_known_digit_is_good_to_one_unit(value, error):
    shown = ends(digits.known(value, error))
    low, high = max(value - error, 0), value + error
    if len(shown) == 1:
        unit = Decimal(1).scaleb(shown[0].as_tuple().exponent)
        shown = shown[0] - unit, shown[0] + unit
    assert float(shown[0]) <= low * (1 + 1e-12)
    assert high <= float(shown[1]) * (1 + 1e-12)


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9))
def test_an_interval_is_rounded_outward(low, width):
    shown = ends(digits.interval(low, low + width))
    assert float(shown[0]) <= low < low + width <= float(shown[1])


@pytest.mark.parametrize(
    ("function", "numbers", "shown"),
    [
        (digits.known, (0.14612, 1e-5), "0.146"),
        (digits.known, (0.14612, 0.003), "0.15"),
        (digits.known, (0.146, 0.146), "0 to 0.30"),
        (digits.known, (math.nan, math.nan), "-"),
        (digits.plus_minus, (7.4213, 0.052), "7.42 ± 0.06"),
        (digits.plus_minus, (4721.3, 28), "4,720 ± 30"),
        (digits.plus_minus, (-0.001, 0.11), "0.00 ± 0.11"),
        (digits.plus_minus, (0.123456, 1e-9), "0.1235 ± 0.0001"),
        (digits.interval, (4612.0, 4843.0), "4,610 to 4,850"),
        (digits.interval, (3.0, 9.0), "3 to 9"),
        (digits.interval, (0.00123, 0.351), "0.0012 to 0.36"),
        (digits.interval, (1234.0, math.inf), "1,200 or more"),
        (digits.percent, (1.234, 2), "120%"),
    ],
)
def test_only_known_digits_are_shown(function, numbers, shown):
    assert function(*numbers) == shown


@pytest.mark.parametrize(
    "figure", [(201_449, 201_300, 201_600), (0.049_849, 0.049_84, 0.049_86), (303.4, 261, 349)]
)
def test_a_rounded_estimate_stays_within_its_interval(figure):
    value, low, high = figure
    assert low < float(digits.nearest(value, digits.places_within(*figure))) < high
