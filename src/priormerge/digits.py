"""Numbers as text, with no digit that is not known. Every table and sentence goes through here."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

MISSING = "-"
DIGITS = 3


def nearest(value: float, digits: int = DIGITS) -> str:
    """Rounded to the nearest."""
    return _rounded(value, digits, ROUND_HALF_EVEN)


def down(value: float, digits: int = DIGITS) -> str:
    """Rounded down, so that a lower bound stays one."""
    return _rounded(value, digits, ROUND_FLOOR)


def up(value: float, digits: int = DIGITS) -> str:
    """Rounded up, so that an upper bound stays one."""
    return _rounded(value, digits, ROUND_CEILING)


def known(value: float, error: float) -> str:
    """A value within `error` of the truth, which is not negative.

    It gets the two or three digits that are good to one unit in the last place, or else becomes
    an interval: '0.146', '0.15' or '0 to 0.30'.
    """
    if math.isnan(value) or not error > 0:
        return nearest(value)
    for digits in (DIGITS, DIGITS - 1):
        if value and error <= 10.0 ** (_magnitude(value) - digits + 1) / 2:
            return nearest(value, digits)
    return f"{down(max(value - error, 0.0), DIGITS - 1)} to {up(value + error, DIGITS - 1)}"


def plus_minus(value: float, error: float) -> str:
    """An estimate and its standard error, cut at the same place: '7.42 ± 0.06', '4,720 ± 30'."""
    if not math.isfinite(value):
        return MISSING
    if math.isnan(error) or error == 0:
        return amount(value)
    if math.isinf(error):
        return f"{amount(value)} ± inf"
    # An error of 1.1 rounded up to 2 would mislead, so one that starts with 1 keeps two digits.
    place = _magnitude(error) - f"{error:e}".startswith("1")
    place = max(place, _magnitude(value) - DIGITS if value else place)
    return f"{_at(value, place, ROUND_HALF_EVEN)} ± {_at(error, place, ROUND_CEILING)}"


def interval(low: float, high: float) -> str:
    """'0.12 to 0.35', '4,600 to 4,850': rounded outward, to about two digits of the width."""
    if math.isnan(low) or math.isnan(high):
        return MISSING
    if low == high:
        return amount(low)
    if math.isinf(high):
        return f"{_at(low, _magnitude(low) - 1, ROUND_FLOOR) if low else 0} or more"
    place = max(_magnitude(high - low) - 1, min(_magnitude(max(abs(low), abs(high))) - DIGITS, 0))
    if float(low).is_integer() and float(high).is_integer():
        place = max(place, 0)
    # In a wide interval the low end keeps two digits of its own, or it would read as 0.
    low_place = min(place, _magnitude(low) - 1) if low else 0
    if float(low).is_integer() and float(high).is_integer():
        low_place = max(low_place, 0)
    return f"{_at(low, low_place, ROUND_FLOOR)} to {_at(high, place, ROUND_CEILING)}"


def places_within(value: float, low: float, high: float, least: int = DIGITS) -> int:
    """The digits that an estimate needs, so that rounding leaves it well within its interval."""
    if not 0 < high - low < value < math.inf:
        return least
    return min(max(least, _magnitude(value) - _magnitude((high - low) / 2) + 1), 12)


def chance(probability: float) -> str:
    """A probability, with digits enough to tell it from 1."""
    return nearest(probability, DIGITS + leading_nines(probability))


def percent(share: float, digits: int = DIGITS) -> str:
    """A share, which reads 0% or 100% only if it is that."""
    return f"{float(nearest(100 * share, digits + leading_nines(share))):.15g}%"


def share(value: float, places: int = DIGITS) -> str:
    """An estimated share, whose leading nines count among its"""
    return percent(value, max(places - leading_nines(value), 1))


def amount(count: float) -> str:
    """A count that is an expectation: whole from 100 on."""
    return f"{count:,.0f}" if abs(count) >= 100 or float(count).is_integer() else nearest(count)


def roughly(count: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """A simulated count, to two digits."""
    if math.isinf(count):
        return "inf"
    count = float(_rounded(count, 2, rounding))
    return f"{count:,.0f}" if count < 1e10 else f"{count:.1e}"


def rough_range(low: float, high: float) -> tuple[str, str]:
    """An interval of simulated counts, rounded outward."""
    return roughly(low, ROUND_FLOOR), roughly(high, ROUND_CEILING)


def setting(value: float) -> str:
    """A number that the user chose, or that stands in for one."""
    return f"{value:.12g}" if float(f"{value:.12g}") == value else f"{value:.6g}"


def slope(value: float) -> str:
    """An exponent, to two places."""
    return MISSING if math.isnan(value) else f"{value:z.2f}"


def leading_nines(value: float) -> int:
    """How many nines follow the point in a value just under 1."""
    return int(-math.log10(1 - value)) if 0 < value < 1 else 0


def _magnitude(value: float) -> int:
    return _decimal(value).adjusted()


def _decimal(value: float) -> Decimal:
    # From the shortest text, not the binary value, or 0.02 would round up to 0.0201.
    return Decimal(repr(float(value)))


def _at(value: float, place: int, rounding: str) -> str:
    """Rounded to a multiple of 10^place."""
    number = _decimal(value).quantize(Decimal(1).scaleb(place), rounding, Context(prec=400))
    return f"{number:z,f}" if place >= -8 and number.adjusted() < 16 else _with_exponent(number)


def _rounded(value: float, digits: int, rounding: str) -> str:
    if math.isnan(value):
        return MISSING
    if value == 0 or math.isinf(value):
        return f"{value:zg}"
    number = Context(prec=digits, rounding=rounding).create_decimal(_decimal(value))
    return f"{number:f}" if -4 <= number.adjusted() < 16 else _with_exponent(number)


def _with_exponent(number: Decimal) -> str:
    digits, _, exponent = f"{number:e}".partition("e")
    return f"{digits}e{int(exponent):+03}"
