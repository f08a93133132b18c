"""Priors and lists as text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from string import ascii_uppercase

from priormerge.digits import leading_nines, nearest
from priormerge.priors.families import families
from priormerge.priors.prior import Prior
from priormerge.questions.arguments import Pair

_PARAMETER_DIGITS = 4
# A longer string would bury a sentence or a legend, so it is cut.
_LONGEST_LABEL = 40
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e[-+]\d+)?")
# Nobody types this many digits, so a parameter that has them was computed.
_COMPUTED_DIGITS = 12


def listed(items: Sequence[str], most: int | None = None) -> str:
    """'A', 'A and B', 'A, B and C'; past `most` items, 'A, B and 7 more'."""
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def lowered(sentence: str) -> str:
    """A sentence, to follow an opening clause."""
    return sentence[0].lower() + sentence[1:]


def capitalised(words: str) -> str:
    """Words, to open a sentence. A prior string keeps its spelling."""
    return words if re.match(r"\w+\(", words) else words[0].upper() + words[1:]


def family_title(prior: Prior) -> str | None:
    """The name of the prior's family in words, if it has one."""
    name, own = str(prior).partition("(")[0], getattr(prior, "title", None)
    return next((family.title for family in families() if family.name == name), own)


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
    """What to call priors: a letter in a table, words in a sentence, a string in a legend."""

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

    def both(self, pair: Pair) -> str:
        """'A and B'."""
        return " and ".join(map(self.of, pair))

    def spoken(self, prior: Prior) -> str:
        """For a sentence: 'Pitman-Yor (B)' if it is the only one of its family, else its label."""
        titles = list(map(family_title, self.priors))
        if (title := family_title(prior)) and titles.count(title) == 1:
            return f"{title} ({self.of(prior)})"
        return self.label(prior)

    def label(self, prior: Prior) -> str:
        """For a legend: the prior's string, less a base that all share.

        One that is long or not unique loses its base and gains its letter: see `footnotes`.
        """
        words = self._without_base(prior)
        if self._is_clear(words) or prior not in self.priors:
            return words
        short = re.sub(r", base=.*", ")", words)
        return f"{short if len(short) <= _LONGEST_LABEL else 'prior'} ({self.of(prior)})"

    def _is_clear(self, words: str) -> bool:
        return len(words) <= _LONGEST_LABEL and self._strings.count(words) <= 1

    def _without_base(self, prior: Prior) -> str:
        return prior_text(prior).replace(f", base={self.shared_base})", ")")

    @cached_property
    def _strings(self) -> list[str]:
        return list(map(self._without_base, self.priors))

    def legend(self, pair: Pair) -> str:
        """'dp(alpha=1) vs py(theta=1, sigma=0.5)'."""
        return " vs ".join(map(self.label, pair))

    @cached_property
    def shared_base(self) -> str | None:
        """The base as text, if every prior has the same."""
        bases = {prior_text(prior).partition("base=")[2][:-1] for prior in self.priors}
        return (bases.pop() or None) if len(bases) == 1 else None

    @property
    def footnotes(self) -> list[str]:
        """What the labels leave out, for under a figure."""
        notes = [
            f"{letter(place)}: {words}"
            for place, words in enumerate(self._strings)
            if not self._is_clear(words)
        ]
        return notes + [f"The base is {self.shared_base}."] * bool(self.shared_base)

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
