"""General CRMs, beside the same work with named priors."""

from functools import partial

import inputs
import numpy as np
import scipy
from harness import COMMAND, Race, Side, Terms, run

import priormerge as pm

BETA, NAMED = "crm(jumps=beta(alpha=30, concentration=10))", "ngg(alpha=300, sigma=0.05)"
OTHER = "py(theta=46, sigma=0.67)"


def _classes(count, terms):
    data = pm.Data.from_histogram({m: max(1, 10**7 // m**2) for m in range(1, count + 1)})
    return Race(
        Side(
            f"`distance`, beta CRM, {count:,} count classes",
            partial(pm.distance, BETA, OTHER, data),
        ),
        Side("generalized gamma, in closed form", partial(pm.distance, NAMED, OTHER, data)),
        terms,
    )


def crm_classes():
    return _classes(3700, Terms(seconds=2, megabytes=300))


def crm_many_classes():
    return _classes(37_000, Terms())


def crm_located():
    base, data = scipy.stats.norm(), pm.Data.from_values(inputs.values(100).round(1))
    constant = pm.GeneralizedGammaJumps(alpha=2, sigma=0.3)

    def distance(jumps):
        return pm.distance(pm.NormalizedCRM(jumps=jumps, base=base), inputs.line_priors()[1], data)

    def varying(x):
        return constant.tilted(np.abs(x))

    return Race(
        Side("`distance`, jumps that depend on location, 100 values", partial(distance, varying)),
        Side("the same jumps everywhere", partial(distance, constant)),
        Terms(),
    )


def _command(arguments, terms):
    ours, named = (
        partial(run, COMMAND, *arguments, "-p", prior, "-p", OTHER) for prior in (BETA, NAMED)
    )
    return Race(
        Side(f"`priormerge {' '.join(arguments)}`, beta CRM", ours),
        Side("with a generalized gamma", named),
        terms,
    )


def crm_compare():
    return _command(["compare", "--example", "naegleria"], Terms(times_as_long=5))


def crm_predict():
    return _command(["predict", "--example", "naegleria"], Terms(times_as_long=5))


def crm_regime():
    return _command(["regime"], Terms(times_as_long=5))


def crm_forecast():
    return _command(["forecast", "--example", "naegleria"], Terms(seconds=5))


def crm_report():
    return _command(
        ["compare", "--example", "naegleria", "--report", "page.html"], Terms(seconds=5)
    )


def survey_compare():
    rng = np.random.default_rng(0)
    frequencies = rng.binomial(1000, rng.beta(0.2, 20, 10**5))
    survey = pm.Survey.from_frequencies(frequencies[frequencies > 0], units=1000)
    return Race(
        Side("`compare`, a survey of 1,000 units", partial(pm.compare, None, survey)),
        Side("its frequencies as counts", partial(pm.compare, None, survey.incidence)),
        Terms(),
    )


BENCHMARKS = [
    crm_classes,
    crm_many_classes,
    crm_located,
    crm_compare,
    crm_predict,
    crm_regime,
    crm_forecast,
    crm_report,
    survey_compare,
]
