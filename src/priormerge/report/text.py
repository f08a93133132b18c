"""Priors, lists and brackets as text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from string import ascii_uppercase

from priormerge.analysis.settings import Pair, verdict_of
from priormerge.digits import DIGITS, down, leading_nines, nearest, up
from priormerge.priors.prior import Prior

_PARAMETER_DIGITS = 4
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]\d+)?")
# Nobody types this many digits, so a parameter that has them was computed.
_COMPUTED_DIGITS = 12


def bracket(lower: float, upper: float, tolerance: float) -> tuple[str, str]:
    """Both bounds rounded outward, with enough digits to show the verdict that they give."""
    verdict = verdict_of(lower, upper, tolerance)
    for digits in range(DIGITS, 18):
        low, high = down(lower, digits), up(upper, digits)
        if verdict_of(float(low), float(high), tolerance) == verdict:
            break
    return low, high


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
    are_fitted: bool = False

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


def _shortened(number: str, finest: float) -> str:
    if len(Decimal(number).normalize().as_tuple().digits) < _COMPUTED_DIGITS:
        return number
    value = float(number)
    magnitude = math.floor(math.log10(value))
    extra = magnitude - math.floor(math.log10(min(finest, value)))
    digits = max(_PARAMETER_DIGITS + max(extra, leading_nines(value)), magnitude + 1)
    return nearest(value, digits)
