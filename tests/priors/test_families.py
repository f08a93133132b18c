"""A family defined outside the package, in the one file that the manual shows, works everywhere."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.cli import main
from priormerge.priors import families

DATA = pm.Data.from_counts([30, 12, 7, 3, 2, 2, 1, 1, 1, 1])


@pytest.fixture
def register(monkeypatch):
    """Whatever a test registers is forgotten afterwards."""
    families.families()
    monkeypatch.setattr(families, "_REGISTER", dict(families._REGISTER))


@pytest.fixture
def hedged(register):
    page = (Path(__file__).parents[2] / "docs/families.md").read_text("utf-8")
    variables = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)^data =", page, re.DOTALL | re.MULTILINE)[1], variables)
    return variables["Hedged"]


@pytest.mark.slow
def test_its_distances_and_means_are_those_of_the_same_hyperprior(hedged):
    same = pm.DirichletProcess(alpha=stats.rv_discrete(values=([2, 8], [0.5, 0.5])))
    assert pm.parse_prior("hedged(alpha=2)") == hedged(alpha=2)
    found, expected = (pm.distance(a, "py(fit)", DATA) for a in ("hedged(alpha=2)", same))
    assert (found.lower, found.upper) == pytest.approx((expected.lower, expected.upper), rel=1e-6)
    own, known = pm.implications([hedged(alpha=2), same], DATA).predictions
    for name in ("unseen_share", "entropy", "simpson"):
        assert getattr(own, name).value == pytest.approx(getattr(known, name).value, rel=1e-6)
    assert own.new_values == pytest.approx(known.new_values, rel=1e-6)


@pytest.mark.slow
def test_it_is_fitted_swept_and_reported(hedged, capsys):
    fits = {each.family: each for each in pm.fit(DATA).fits}
    best = fits["hedged Dirichlet"].prior
    assert best.log_likelihood(DATA) > hedged(alpha=1.2 * best.alpha).log_likelihood(DATA)
    assert pm.implications([best], DATA).predictions[0].allows_for_fit

    swept = pm.sweep("hedged(alpha=2)", DATA, alpha=[1, 2, 20])
    assert swept.priors == tuple(hedged(alpha=alpha) for alpha in (1, 2, 20))
    assert list(swept.verdicts[1:, 0]) == ["merged", "apart"]

    assert "the hedged Dirichlet prior hedged(alpha=2)" in pm.html_report(
        pm.compare(["hedged(alpha=2)", "dp(fit)"], DATA, n=[10])
    )
    assert main(["fit", "--example", "naegleria"]) == 0
    assert "hedged(alpha=" in capsys.readouterr().out


@pytest.mark.slow
def test_a_family_can_be_a_levy_density(register):
    def member(alpha, base):
        return pm.NormalizedCRM(jumps=pm.BetaJumps(alpha=alpha, concentration=1), base=base)

    pm.register_family(
        pm.Family(name="flat", title="flat", spellings={"alpha": member}, axes=["alpha"])
    )
    swept = pm.sweep("dp(alpha=3)", DATA, family="flat", alpha=[3])
    assert swept.upper[0, 0] == pytest.approx(
        pm.distance("dp(alpha=3)", member(3, None), DATA).upper
    )


def test_a_taken_name_is_refused(register):
    with pytest.raises(pm.InputError, match="taken by the Pitman-Yor"):
        pm.register_family(pm.Family(name="PitmanYor", title="mine", spellings={}))


@pytest.mark.parametrize("name", ["dp", "ngg", "py"])
def test_fits_of_many_data_sets_at_once_are_maxima(name):
    rng, family = np.random.default_rng(0), families.family_named(name)
    datasets = [pm.Data.from_counts(rng.zipf(power, 60)) for power in (1.2, 1.5, 2, 3)]
    datasets += [pm.Data.from_counts(rng.poisson(5, 40)), pm.Data.from_counts([2, 1])]
    for fit, data in zip(family.fitted(datasets), datasets, strict=True):
        concentration, sigma = family.place(fit)
        for factor, step in [(0.99, 0), (1.01, 0), (1, 0.002), (1, -0.002)]:
            rival = family.member((concentration or 0.01) * factor, max(sigma + step, 0))
            assert rival.log_likelihood(data) <= fit.log_likelihood(data) + 1e-9


def test_a_pickled_fit_is_still_known_as_one():
    fit = pickle.loads(pickle.dumps(pm.parse_prior("ngg(fit)", DATA)))
    assert pm.implications([fit], DATA).predictions[0].allows_for_fit


@pytest.mark.slow
def test_strings_stand_for_priors_everywhere():
    a, b = pm.DirichletProcess.fit(DATA), pm.PitmanYor(theta=1, sigma=0.5)
    texts = "dp(fit)", "py(theta=1, sigma=0.5)"
    assert pm.distance(*texts, DATA) == pm.distance(a, b, DATA)
    assert pm.merging_curve(*texts, DATA, [5]).priors == (a, b)
    assert pm.forecast(*texts, DATA, tolerance=2).priors == (a, b)
    assert pm.sweep(texts[0], DATA, texts[1:]).reference == a
    with pytest.raises(pm.InputError, match="fit needs data"):
        pm.distance(*texts)


def test_a_rate_of_zero_is_the_stable_process():
    found = pm.NormalizedGeneralizedGamma.from_rate(alpha=3, sigma=0.4, rate=0)
    assert found == pm.PitmanYor(theta=0, sigma=0.4)
