"""`compare` for a survey: the exact distance, its curve along the units, and the new labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from priormerge.checks import whole_number
from priormerge.data.observations import Data
from priormerge.data.survey import Survey
from priormerge.merging.compare import Comparison, PairComparison
from priormerge.merging.curve import Curve
from priormerge.merging.rate import rate_of
from priormerge.merging.verdict import Judgement
from priormerge.priors.beta_process import BetaProcess
from priormerge.questions.arguments import listed_priors
from priormerge.questions.choice import Boundary, Choice
from priormerge.questions.conclusions import Conclusion, checked_threshold
from priormerge.questions.tables import Row
from priormerge.species.conclusions import QUANTITIES
from priormerge.species.default_priors import PLAUSIBLE_SHORTFALL

_NEW = next(each for each in QUANTITIES if each.key == "new_values")


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyComparison(Comparison):
    """A `Comparison` whose `n` counts units.

    `new_values` holds each prior's expected number of new labels in `more` further units.
    """

    more: int
    new_values: tuple[float, ...]

    def rows(self) -> list[Row]:
        return [
            row | {"more": self.more, "first_new_values": first, "second_new_values": second}
            for row, (first, second) in zip(
                super().rows(), combinations(self.new_values, 2), strict=True
            )
        ]


def survey_choice(priors: object, survey: Survey) -> Choice:
    """The priors given or, for None, the fitted beta and stable-beta processes."""
    named = listed_priors(["beta(fit)", "stable_beta(fit)"] if priors is None else priors)
    found = tuple(BetaProcess.of(each, survey) for each in named)
    texts = [each.lower() if isinstance(each, str) else "" for each in named]
    fitted = tuple(at for at, text in enumerate(texts) if "fit" in text)
    is_plain = any("stable" in texts[at] and found[at].jumps.sigma == 0 for at in fitted)
    edge = (Boundary("stable-beta", "the beta process"),) * is_plain
    choice = Choice(found, "given", edge, fitted=fitted, likelihood="likelihood")
    if priors is None and is_plain:  # two equal priors would leave nothing to compare
        widest = BetaProcess.fit(survey, is_stable=True, shortfall=PLAUSIBLE_SHORTFALL)
        return replace(choice, priors=(found[0], widest), kind="matched", fitted=(0,))
    return replace(choice, kind="fitted") if priors is None else choice


def survey_comparison(
    choice: Choice,
    survey: Survey,
    curves: Sequence[Curve],
    tolerance: float,
    more: object,
    threshold: float,
) -> SurveyComparison:
    """The verdicts and the conclusions of the pairs that have these curves."""
    units, threshold = survey.units, checked_threshold(threshold)
    more = units if more is None else whole_number("more", more, least=1)
    new = tuple(BetaProcess.of(prior, survey).new_labels(units, more) for prior in choice.priors)
    pairs = []
    for curve, (first, second) in zip(curves, combinations(new, 2), strict=True):
        # Poisson laws are ordered, so W₁ is the gap between their means.
        gap = abs(first - second)
        conclusion = Conclusion(
            change=gap / max(first, second),
            shift=2 * gap / (math.sqrt(first) + math.sqrt(second)),
            threshold=threshold,
            is_negligible=gap < _NEW.negligible(more),
            title=_NEW.title,
        )
        judgement = Judgement(curve.last.lower, curve.last.upper, tolerance)
        rate = rate_of(curve, Data.empty(), tolerance)
        pairs.append(
            PairComparison(curve.priors, curve.last, judgement, curve, rate, {_NEW.key: conclusion})
        )
    return SurveyComparison(
        tuple(pairs), choice, units, survey.k, tolerance, 1.0, more=more, new_values=new
    )
