import numpy as np
import pytest
from scipy import stats

import priormerge as pm


def test_a_dirichlet_process_predicts_its_closed_forms():
    data = pm.Data.from_counts([50, 30, 20])
    (found,) = pm.implications([pm.DirichletProcess(alpha=20)], data, 400, draws=2000).predictions
    assert found.new_value_probability == pytest.approx(20 / 120)
    assert found.new_value_interval == pytest.approx(stats.beta(20, 100).interval(0.9), rel=0.03)
    chances = 20 / (120 + np.arange(400))
    assert found.new_values == pytest.approx(chances.sum())
    cdf = stats.poisson_binom(chances).cdf(np.arange(100))
    assert found.new_values_interval == pytest.approx(np.searchsorted(cdf, [0.05, 0.95]), abs=1)
    with pytest.raises(pm.InputError, match="on the line"):
        found.cdf(0.0)


def test_the_predictive_distribution_function_steps_at_the_data():
    prior = pm.PitmanYor(theta=2, sigma=0.5, base=stats.uniform(0, 10))
    (found,) = pm.implications([prior], pm.Data.from_values([4, 1, 1, 1])).predictions
    new, at_one, at_four = 3 / 6, 2.5 / 6, 0.5 / 6
    expected = [0, new * 0.09, new * 0.1 + at_one, new * 0.4 + at_one + at_four, 1]
    assert found.cdf([-1, 0.9, 1, 4, 10]) == pytest.approx(expected)
