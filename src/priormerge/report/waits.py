"""A forecast as sentences."""

import math

from priormerge.analysis.forecasting import Forecast, Scenario
from priormerge.files.result import counted
from priormerge.report import text
from priormerge.report.text import Names

_GOAL = "the upper bound within the tolerance"
# Two median waits within this factor of each other share one sentence.
_ALIKE = 1.2


def findings(result: Forecast, names: Names) -> list[str]:
    """How many more observations, and how far to trust that."""
    return [repeats_caveat(result)] * result.needs_repeats + waits(result, names)


def repeats_caveat(result: Forecast) -> str:
    """What a forecast rests on when almost no value has repeated."""
    # Each prior keeps some weight on its base, which is harmless if the data come from it.
    outlook = "can merge only if their bases are close to the law of the data"
    if result.distance.space == "labels":
        outlook = "are not expected to merge"
    return (
        f"Nearly every observation so far was a new value, and while that lasts these priors "
        f"{outlook}. The posteriors expect repeats to come, and a forecast holds only if they do."
    )


def waits(result: Forecast, names: Names) -> list[str]:
    """The wait under each posterior and, for two Dirichlet processes, the guarantee."""
    quicker, slower = sorted(result.scenarios, key=lambda scenario: scenario.additional)
    if result.outcome == "already":
        sentences = ["The distance is already within the tolerance."]
    elif quicker.outcome == slower.outcome and slower.additional <= _ALIKE * quicker.additional:
        sentences = [f"If the future follows either posterior, {_wait(slower, result.interval)}"]
    else:
        sentences = [
            f"If the future follows {names.of(slower.prior)}, {_wait(slower, slower.interval)}",
            f"If it follows {names.of(quicker.prior)}, {_wait(quicker, quicker.interval)}",
        ]
    if result.guarantee == 0:
        sentences.append("No further data can part them again.")
    elif result.guarantee is not None and math.isfinite(result.guarantee):
        more = f"{result.guarantee:,.0f} more"
        sentences.append(
            f"Later data could part them, but not once there are {more} observations."
            if result.outcome == "already"
            else f"Whatever the new data are, {more} are enough."
        )
    return sentences


def note(result: Forecast) -> str:
    """How forecasts are made."""
    futures = counted(len(result.scenarios[0].futures), "future")
    return (
        f"Each prior simulated {futures} from its own posterior, until the upper bound first fell "
        f"within the tolerance of {text.setting(result.tolerance)}. The waits are medians."
    )


def _wait(scenario: Scenario, interval: tuple[float, float]) -> str:
    low, high = text.rough_range(*interval)
    spread = f"{low} or more" if math.isinf(interval[1]) else f"{low} to {high}"
    estimate = (
        f"about {text.roughly(scenario.additional)} more observation"
        f"{'s' * (scenario.additional != 1)} should bring {_GOAL} "
        f"({text.percent(scenario.level)} interval: {spread})"
    )
    horizon = text.roughly(scenario.horizon)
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
