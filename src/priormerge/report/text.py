"""Numbers, priors and users' own names as text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from string import ascii_uppercase

from priormerge.analysis.settings import Pair, verdict_of
from priormerge.priors.prior import Prior

MISSING = "-"
_DIGITS = 3
_PARAMETER_DIGITS = 4
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]\d+)?")
# Nobody types this many digits, so a parameter that has them was computed.
_COMPUTED_DIGITS = 12


def nearest(value: float, digits: int = _DIGITS) -> str:
    """Rounded to the nearest."""
    return _rounded(value, digits, ROUND_HALF_EVEN)


def down(value: float, digits: int = _DIGITS) -> str:
    """Rounded down, so that a lower bound stays one."""
    return _rounded(value, digits, ROUND_FLOOR)


def up(value: float, digits: int = _DIGITS) -> str:
    """Rounded up, so that an upper bound stays one."""
    return _rounded(value, digits, ROUND_CEILING)


def bracket(lower: float, upper: float, tolerance: float) -> tuple[str, str]:
    """Both bounds rounded outward, with enough digits to show the verdict that they give."""
    verdict = verdict_of(lower, upper, tolerance)
    for digits in range(_DIGITS, 18):
        low, high = down(lower, digits), up(upper, digits)
        if verdict_of(float(low), float(high), tolerance) == verdict:
            break
    return low, high


def chance(probability: float) -> str:
    """A probability, with digits enough to tell it from 1."""
    return nearest(probability, _DIGITS + _leading_nines(probability))


def percent(share: float) -> str:
    """A share, which reads 0% or 100% only if it is that."""
    return f"{100 * share:.{_DIGITS + _leading_nines(share)}g}%"


def amount(count: float) -> str:
    """A count that is an expectation: whole from 100 on."""
    return f"{count:,.0f}" if count >= 100 or float(count).is_integer() else nearest(count)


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


def listed(items: Sequence[str]) -> str:
    """'A', 'A and B', 'A, B and C'."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def lowered(sentence: str) -> str:
    """A sentence, to follow an opening clause."""
    return sentence[0].lower() + sentence[1:]


def prior_text(prior: Prior) -> str:
    """The prior's string, with computed parameters cut to about four digits."""
    parameters, separator, base = str(prior).partition("base=")
    # A location is kept to the last place shown of the spread beside it.
    finest = min(filter(None, map(float, _NUMBER.findall(base))), default=math.inf)
    return (
        _NUMBER.sub(lambda number: _shortened(number[0], math.inf), parameters)
        + separator
        + _NUMBER.sub(lambda number: _shortened(number[0], finest), base)
    )


def parameter(value: float, spread: float = 0.0) -> str:
    """One parameter, cut if it was computed: to about four digits of itself or of `spread`."""
    return "-" * int(value < 0) + _shortened(f"{abs(value):.15g}", spread or math.inf)


def letter(index: int) -> str:
    """A, B, ..., Z, AA, AB, ..."""
    rounds, place = divmod(index, len(ascii_uppercase))
    return (letter(rounds - 1) if rounds else "") + ascii_uppercase[place]


@dataclass(frozen=True)
class Names:
    """The letters by which tables, sentences and figures refer to priors."""

    priors: tuple[Prior, ...]

    @classmethod
    def among(cls, groups: Iterable[Sequence[Prior]]) -> "Names":
        """For the priors in these pairs, in the order met."""
        return cls(tuple({id(prior): prior for group in groups for prior in group}.values()))

    def of(self, prior: Prior) -> str:
        """The letter of a prior, or its string if it has none."""
        # Equal priors keep their own letters; one that came back from a worker is only equal.
        places = [place for place, each in enumerate(self.priors) if each is prior]
        places += [place for place, each in enumerate(self.priors) if each == prior]
        return letter(places[0]) if places else prior_text(prior)

    def pair(self, pair: Pair) -> str:
        """'A vs B'."""
        return " vs ".join(map(self.of, pair))

    @property
    def key(self) -> list[tuple[str, str]]:
        """Each letter with its prior."""
        return [(letter(place), prior_text(prior)) for place, prior in enumerate(self.priors)]


def _rounded(value: float, digits: int, rounding: str) -> str:
    if math.isnan(value):
        return MISSING
    if value == 0:
        return "0"
    # From the shortest text, not the binary value, or 0.02 would round up to 0.0201.
    number = Context(prec=digits, rounding=rounding).create_decimal(repr(float(value)))
    return f"{number:f}" if -4 <= number.adjusted() < 16 else _with_exponent(number)


def _with_exponent(number: Decimal) -> str:
    digits, _, exponent = f"{number:e}".partition("e")
    return f"{digits}e{int(exponent):+03}"


def _leading_nines(value: float) -> int:
    return int(-math.log10(1 - value)) if 0 < value < 1 else 0


def _shortened(number: str, finest: float) -> str:
    if len(Decimal(number).normalize().as_tuple().digits) < _COMPUTED_DIGITS:
        return number
    value = float(number)
    magnitude = math.floor(math.log10(value))
    extra = magnitude - math.floor(math.log10(min(finest, value)))
    digits = max(_PARAMETER_DIGITS + max(extra, _leading_nines(value)), magnitude + 1)
    return nearest(value, digits)
