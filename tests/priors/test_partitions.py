"""The law on partitions: the integral over U against closed forms, and against itself."""

from collections import Counter
from math import factorial, prod

import numpy as np
import pytest

import priormerge as pm
from priormerge.data.histograms import Histograms
from priormerge.priors.partitions import CRMLaw

pytestmark = pytest.mark.slow

GENERAL = [
    pm.BetaJumps(alpha=2, concentration=0.5),
    pm.StableBetaJumps(alpha=5, concentration=2, sigma=0.4),
]


def integer_partitions(n, largest):
    if n == 0:
        yield []
    for first in range(1, min(n, largest) + 1):
        yield from ([first, *rest] for rest in integer_partitions(n - first, first))


@pytest.mark.parametrize(("alpha", "sigma"), [(0.1, 0), (1e4, 0), (0.5, 0.3), (40, 0.9)])
def test_the_integral_over_u_gives_the_named_priors_law(alpha, sigma):
    counts = [[], [1], [2], [1] * 50, [700], [5, 1, 1, 300], range(1, 200, 2)]
    histograms = Histograms.of([*map(pm.Data.from_counts, counts), pm.example("naegleria").data])
    named = pm.NormalizedGeneralizedGamma(alpha=alpha, sigma=sigma).partition_law
    general = CRMLaw(pm.GeneralizedGammaJumps(alpha=alpha, sigma=sigma))
    assert general.log_probability(histograms) == pytest.approx(
        named.log_probability(histograms), abs=1e-7
    )
    assert general.new_value_odds(histograms[:6]) == pytest.approx(
        named.new_value_odds(histograms[:6]), rel=1e-5
    )
    assert general.cluster_probabilities(60) == pytest.approx(
        named.cluster_probabilities(60), abs=1e-9
    )


@pytest.mark.parametrize("jumps", GENERAL)
def test_all_partitions_of_nine_add_up_to_the_law_of_the_clusters(jumps):
    prior, shapes = pm.NormalizedCRM(jumps=jumps), list(integer_partitions(9, 9))
    ways = [
        factorial(9) / prod(factorial(m) ** f * factorial(f) for m, f in Counter(shape).items())
        for shape in shapes
    ]
    histograms = Histograms.of(map(pm.Data.from_counts, shapes))
    chances = ways * np.exp(prior.partition_law.log_probability(histograms))
    assert chances.sum() == pytest.approx(1, abs=1e-8)
    by_clusters = np.bincount(histograms.k.astype(int), chances)[1:]
    assert prior.cluster_probabilities(9) == pytest.approx(by_clusters, abs=1e-8)


@pytest.mark.parametrize("jumps", GENERAL)
def test_the_odds_of_a_new_value_are_the_posteriors(jumps):
    prior = pm.NormalizedCRM(jumps=jumps)
    (odds,) = prior.partition_law.new_value_odds(Histograms.of([pm.example("naegleria").data]))
    expected = prior.posterior(pm.example("naegleria").data).new_value_probability
    assert odds / (1 + odds) == pytest.approx(expected, rel=2e-6)
