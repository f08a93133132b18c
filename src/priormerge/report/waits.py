"""A forecast as sentences."""

import math

from priormerge import digits
from priormerge.analysis.forecasting import Forecast, Scenario
from priormerge.files.result import counted
from priormerge.report.text import Names

_GOAL = "the upper bound within the tolerance"
# Two median waits within this factor of each other share one sentence.
_ALIKE = 1.2


def has_wait(result: Forecast) -> bool:
    """Whether the wait is worth stating. Simulated futures repeat, which these data may not."""
    has_no_repeat = 1 < result.distance.n == result.distance.k
    return result.outcome == "already" or not (result.needs_repeats or has_no_repeat)


def findings(result: Forecast, names: Names) -> list[str]:
    """The wait under each posterior and, for two Dirichlet processes, the guarantee."""
    quicker, slower = sorted(result.scenarios, key=lambda scenario: scenario.additional)
    if result.outcome == "already":
        sentences = ["The distance is already within the tolerance."]
    elif not has_wait(result):
        sentences = _why_no_wait(result)
    elif quicker.outcome == slower.outcome and slower.additional <= _ALIKE * quicker.additional:
        sentences = [f"If the future follows either posterior, {_wait(slower, result.interval)}"]
    else:
        sentences = [
            f"If the future follows {names.of(slower.prior)}, {_wait(slower, slower.interval)}",
            f"If it follows {names.of(quicker.prior)}, {_wait(quicker, quicker.interval)}",
        ]
    return sentences + _guarantee(result, names.are_fitted)


def _why_no_wait(result: Forecast) -> list[str]:
    so_far = "Nothing has" if result.distance.n == result.distance.k else "Almost nothing has"
    sentences = [f"{so_far} repeated so far, so no wait is estimated: it would rest on repeats."]
    if result.needs_repeats:
        # Each prior keeps some weight on its base, which is harmless if the data come from it.
        outlook = "can merge only if their bases are close to the law of the data"
        if result.distance.space == "labels":
            outlook = "are not expected to merge"
        sentences.append(f"While that lasts, these priors {outlook}.")
    return sentences


def _guarantee(result: Forecast, are_fitted: bool) -> list[str]:
    if result.guarantee is None or math.isinf(result.guarantee):
        return []
    more = f"{result.guarantee:,.0f} more"
    if result.guarantee == 0 and are_fitted:
        return ["Priors refitted to further data could part again."]
    if result.guarantee == 0:
        claim = "No further data can part them again"
    elif result.outcome == "already":
        claim = f"Later data could part them, but not once there are {more} observations"
    else:
        claim = f"Whatever the new data are, {more} are enough"
    return [f"{claim}, as long as the parameters stay as they are."]


def note(result: Forecast) -> str:
    """How forecasts are made."""
    futures = counted(len(result.scenarios[0].futures), "future")
    return (
        f"Each prior simulated {futures} from its own posterior, until the upper bound first fell "
        f"within the tolerance of {digits.setting(result.tolerance)}. The waits are medians."
    )


def _wait(scenario: Scenario, interval: tuple[float, float]) -> str:
    low, high = digits.rough_range(*interval)
    spread = f"{low} or more" if math.isinf(interval[1]) else f"{low} to {high}"
    estimate = (
        f"about {digits.roughly(scenario.additional)} more observation"
        f"{'s' * (scenario.additional != 1)} should bring {_GOAL} "
        f"({digits.percent(scenario.level)} interval: {spread})"
    )
    horizon = digits.roughly(scenario.horizon)
    return {
        "simulated": f"{estimate}.",
        "extrapolated": f"{estimate}; this extends a simulation of {horizon} observations, so "
        "trust only its order of magnitude.",
        "never": "in practice they never merge: on its simulated course, the lower bound is still "
        "above the tolerance at 10^15 observations.",
        "beyond horizon": f"the {horizon} observations simulated do not bring {_GOAL}, and how "
        "many would is not known.",
        "undecided": f"no amount of data is expected to bring {_GOAL}; the lower bound is within "
        "it, so the priors may merge without the bounds showing it.",
    }[scenario.outcome]
