"""From the text of the options to data, priors and numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from priormerge import limits
from priormerge.cli.options import Source
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.files.reading_result import Reading, example
from priormerge.merging.settings import Scale
from priormerge.priors.prior import Prior
from priormerge.priors.strings import FitRequest, as_request, names_beta_jumps, parse_prior
from priormerge.questions.arguments import centre_and_spread
from priormerge.questions.choice import Choice
from priormerge.report import origins, text
from priormerge.species.default_priors import choose_priors

_UNEVEN_SPREADS = 3


def read_source(source: Source, wants: str | None = None) -> tuple[Reading | None, str]:
    """The data, if any were named, and a sentence that says what was read."""
    options = asdict(source)
    files, name = options.pop("files"), options.pop("example")
    if files and name is not None:
        raise InputError("Give either a FILE or --example, not both.")
    if files:
        from priormerge.files.reading import load

        reading = load(files, **options, wants=wants)
        origin = {"-": "standard input"}.get(files[0], files[0])
        origin += f" and {len(files) - 1:,} more" * (len(files) > 1)
        return reading, f"Read {origin} as {reading.description}."
    if flags := [flag for flag, value in options.items() if value is not None]:
        raise InputError(f"--{flags[0]} says how to read a FILE, but none was given.")
    if name is None:
        return None, "No data were read: these results are for the priors themselves."
    reading = example(name)
    return reading, f"Read the example {name} as {reading.description}. From {reading.citation}."


@dataclass(frozen=True)
class NamedPriors:
    """The priors given with --prior. Those such as `py(fit)` are None until there are data."""

    texts: Sequence[str]
    fixed: Sequence[Prior | None]

    @classmethod
    def parse(cls, texts: Sequence[str] | None) -> Self:
        return cls(texts or [], [_without_data(each) for each in texts or []])

    @property
    def note(self) -> str | None:
        """Which of them the data chose."""
        if any(map(names_beta_jumps, self.texts)):
            return None  # the result's own `choice` says
        fitted = [text.letter(place) for place, prior in enumerate(self.fixed) if prior is None]
        return origins.fitted_note(fitted) if fitted else None

    def for_sample(self, data: Data | None) -> list[Prior]:
        """The priors, with those that ask for it fitted to these data."""
        pairs = zip(self.texts, self.fixed, strict=True)
        return [prior or parse_prior(each, data) for each, prior in pairs]

    def for_samples(self, samples: Mapping[str, Data]) -> Sequence[str] | None:
        """The strings, for a function that fits them to each sample; None if none were named."""
        requests = [as_request(each) for each in self.texts]
        for data in samples.values():
            if requests and data.points is not None and data.n:
                _require_bases(requests, data)
        return self.texts or None

    def given(self, data: Data | None) -> list[Prior] | None:
        """The priors for these data; None if none were named."""
        priors = self.for_sample(data)
        if priors and data is not None and data.points is not None:
            _require_bases(priors, data)
        return priors or None

    def choice(self, data: Data | None, least: int = 2) -> Choice:
        """The priors named or, if none were, those that the data choose."""
        if data is None and not self.texts:
            raise InputError(f"With no data, name at least {least} with --prior; or give a FILE.")
        return choose_priors(self.given(data), data or Data.empty(), least)


def _without_data(prior_string: str) -> Prior | None:
    try:
        return parse_prior(prior_string)
    except InputError:
        return None  # it needs data; or it is wrong, and says so when it is parsed with them


def _require_bases(priors: Sequence[Prior | FitRequest], data: Data) -> None:
    if any(prior.base is not None for prior in priors):
        return
    normals = [
        f"norm({text.parameter(centre, spread)}, {text.parameter(spread or 1.0)})"
        for centre, spread in zip(*centre_and_spread(data), strict=True)
    ]
    base = normals[0] if len(normals) == 1 else f"[{', '.join(normals)}]"
    raise InputError(
        "The file holds real values, but the priors have no base. Add one to each, such as "
        f"base={base}, or pass --layout labels if only ties matter."
    )


def uneven_columns_note(data: Data) -> str:
    """One scale serves every coordinate, so a column in larger units outweighs the others."""
    if data.points is None or data.points.ndim == 1:
        return ""
    _, spreads = centre_and_spread(data)
    widest, narrowest = spreads.max(), spreads[spreads > 0].min(initial=math.inf)
    if widest <= _UNEVEN_SPREADS * narrowest:
        return ""
    return (
        f" One column's standard deviation is {widest / narrowest:,.0f} times another's, and "
        "distances are Euclidean, so the verdict is mostly about the wider column. To count them "
        "alike, divide each by its standard deviation."
    )


def parse_scale(scale: str) -> Scale:
    """A positive number, or 'sd'."""
    return "sd" if scale.strip().lower() == "sd" else _number(scale, "--scale", "or sd")


def parse_axis(axis: str | None, flag: str, log_spaced: bool) -> list[float] | None:
    """'1,2,5', or 'FROM:TO:COUNT'."""
    if axis is None:
        return None
    form = "a list such as 1,2,5, or FROM:TO:COUNT"
    if axis.count(":") != 2:
        return [_number(each, flag, form) for each in axis.split(",")]
    start, stop, count = (_number(each, flag, form) for each in axis.split(":"))
    if not count.is_integer() or count < 2:
        raise InputError(f"The COUNT of {flag} must be a whole number, 2 or more, not {count:g}.")
    limits.refuse_above(limits.SWEPT_PRIORS, count, f"values of {flag}")
    spacing = np.geomspace if log_spaced and min(start, stop) > 0 else np.linspace
    return [float(f"{value:.15g}") for value in spacing(start, stop, int(count))]


def _number(number: str, flag: str, other_forms: str) -> float:
    try:
        if math.isfinite(value := float(number)):
            return value
    except ValueError:
        pass
    raise InputError(f"{flag} takes a number, {other_forms}; not {number!r}.")
