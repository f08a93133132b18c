"""The distance, its curve and the comparison between beta processes given a survey."""

import json
import math

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import priormerge as pm

FREQUENCIES = {1: 14, 2: 9, 3: 6, 4: 5, 5: 5, 6: 1, 7: 7, 8: 4, 9: 2, 14: 2, 16: 1, 21: 1}
SURVEY = pm.Survey.from_frequencies(pm.Data.from_histogram(FREQUENCIES), units=30)
BETA = pm.BetaJumps(alpha=8, concentration=1)
STABLE = pm.StableBetaJumps(alpha=9, concentration=1, sigma=0.2)


def buffet(jumps, units, rng):
    """A table from the three-parameter Indian buffet process."""
    c, sigma, table, rate = jumps.concentration, jumps.sigma, np.zeros((0, 0)), jumps.alpha
    for unit in range(units):
        old = rng.random(table.shape[1]) < (table.sum(axis=0) - sigma) / (unit + c)
        new = rng.poisson(rate)
        table = np.vstack([np.pad(table, [(0, 0), (0, new)]), np.append(old, np.ones(new))])
        rate *= (c + sigma + unit) / (c + 1 + unit)
    return table


def by_definition(first, second, survey):
    """Sums on a fine grid of logits, from the Lévy densities and SciPy's beta laws."""
    t, units = np.linspace(-90, 60, 60_001), survey.units
    s, rest = special.expit(t), special.expit(-t)
    m, labels = survey.incidence.sizes[:, None], np.append(1, survey.incidence.multiplicities)
    tails = []
    for jumps in (first, second):
        sigma, power = jumps.sigma, jumps.concentration + jumps.sigma
        density = jumps.alpha * s**-sigma * rest ** (units + power) / special.beta(1 - sigma, power)
        unseen = integrate.cumulative_simpson(density[::-1], dx=t[1] - t[0], initial=0)[::-1]
        tails.append(np.vstack([unseen, stats.beta.sf(s, m - sigma, units - m + power)]))
    gap, total = (labels @ x @ (s * rest) for x in (abs(tails[0] - tails[1]), sum(tails)))
    return 2 * gap / total


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_the_distance_is_that_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    units = int(10 ** rng.uniform(0, 3))
    survey = pm.Survey.from_frequencies([1, 1, units, *rng.integers(1, units + 1, 2)], units)
    first, second = (
        pm.StableBetaJumps(
            alpha=rng.exponential(5), concentration=0.5 + rng.exponential(3) - sigma, sigma=sigma
        )
        for sigma in rng.uniform(0, 0.7, 2) * [seed % 2, 1]
    )
    found = pm.distance(first, second, survey)
    assert found.lower == pytest.approx(by_definition(first, second, survey), rel=1e-5)
    assert found.predictive <= found.upper < found.normalized_lower + 1e-8
    assert (found.n, found.k) == (units, 5)


def test_every_spelling_is_one_prior():
    spellings = BETA, "beta(alpha=8, concentration=1)", "crm(jumps=beta(alpha=8, concentration=1))"
    for prior in (*spellings, pm.NormalizedCRM(jumps=BETA)):
        assert pm.distance(prior, BETA, SURVEY).upper == 0


def test_a_point_of_the_curve_is_the_distance_given_the_first_units():
    table = buffet(STABLE, 12, np.random.default_rng(0))
    curve = pm.merging_curve(BETA, STABLE, pm.Survey(table))
    assert curve.n.tolist() == list(range(13))
    assert curve.upper[0] == pytest.approx(pm.extended_wasserstein(BETA, STABLE) / 8.5)
    for units in (1, 5, 12):
        alone = pm.distance(BETA, STABLE, pm.Survey(table[:units]))
        assert (curve.upper[units], curve.k[units]) == pytest.approx((alone.upper, alone.k))


def test_random_orders_of_frequencies_find_as_many_labels_as_rarefaction():
    curve = pm.merging_curve(BETA, STABLE, SURVEY, [10, 30], replicates=300)
    m, labels = np.array(list(FREQUENCIES.items())).T
    assert curve.k[0] == pytest.approx(labels @ stats.hypergeom.sf(0, 30, m, 10), abs=0.6)
    assert curve.upper[1] == pytest.approx(pm.distance(BETA, STABLE, SURVEY).upper)


def test_new_labels_are_the_integral_over_the_unseen_jumps():
    found = pm.compare([BETA, STABLE], SURVEY, more=20)
    for jumps, mean in zip((BETA, STABLE), found.new_values, strict=True):
        expected, _ = integrate.quad(
            lambda s, jumps=jumps: ((1 - s) ** 30 - (1 - s) ** 50) * jumps.density(s), 0, 1
        )
        assert mean == pytest.approx(expected, rel=1e-6)
    (pair,) = found.pairs
    assert (pair.verdict, pair.conclusions["new_values"].verdict) == ("apart", "sensitive")
    assert found.rows()[0]["second_new_values"] == found.new_values[1]


@pytest.mark.slow
def test_the_fit_maximises_the_chance_of_the_table_unit_by_unit():
    table = buffet(
        pm.StableBetaJumps(alpha=30, concentration=2, sigma=0.4), 15, np.random.default_rng(1)
    )

    def loss(place):
        (alpha, c, sigma), total = place, 0.0
        for unit, row in enumerate(table):
            m = table[:unit].sum(axis=0)
            chances = (m[m > 0] - sigma) / (unit + c)
            total += np.log(np.where(row[m > 0], chances, 1 - chances)).sum()
            rate = alpha * special.poch(c + sigma, unit) / special.poch(c + 1, unit)
            total += row[m == 0].sum() * math.log(rate) - rate
        return -total

    best = optimize.minimize(loss, [30, 2, 0.4], method="Nelder-Mead", tol=1e-7).x
    found = pm.compare(None, pm.Survey(table))
    jumps = found.priors[1].jumps
    assert (jumps.alpha, jumps.concentration, jumps.sigma) == pytest.approx(best, rel=1e-4)
    assert found.choice.kind == "fitted"


@pytest.mark.slow
def test_default_priors_differ_even_where_the_fits_are_one():
    found = pm.compare(None, SURVEY)
    assert pm.distance("beta(fit)", "stable_beta(fit)", SURVEY).upper == 0
    assert found.choice.kind == "matched"
    assert 0 == found.priors[0].jumps.sigma < found.priors[1].jumps.sigma


@pytest.mark.parametrize("frequencies", [[1, 1, 1], [4, 4]])
def test_a_survey_without_a_fit_says_so(frequencies):
    with pytest.raises(pm.InputError, match="no fit"):
        pm.compare(None, pm.Survey.from_frequencies(frequencies, 4))


@pytest.mark.parametrize("prior", ["dp(alpha=1)", "py(fit)", BETA])
@pytest.mark.parametrize(
    "question",
    [
        lambda prior: pm.distance(prior, "dp(alpha=2)", SURVEY),
        lambda prior: pm.coupled_distance(prior, prior, SURVEY),
        lambda prior: pm.forecast(prior, prior, SURVEY),
        lambda prior: pm.implications([prior, prior], SURVEY),
        lambda prior: pm.check(prior, SURVEY),
        lambda prior: pm.sweep(prior, SURVEY),
        lambda prior: pm.fit(SURVEY),
        lambda prior: pm.PitmanYor.fit(SURVEY),
        lambda prior: pm.DirichletProcess(alpha=1).posterior(SURVEY),
    ],
)
def test_other_questions_say_what_a_survey_goes_with(question, prior):
    with pytest.raises(pm.InputError, match=r"survey.*(extrapolate|beta jumps)"):
        question(prior)


@pytest.mark.slow
def test_the_commands(command, tmp_path):
    table, path = buffet(STABLE, 12, np.random.default_rng(0)), tmp_path / "plots.csv"
    names = ",".join(f"species{label}" for label in range(table.shape[1]))
    rows = (f"plot{at}," + ",".join(f"{x:g}" for x in row) for at, row in enumerate(table))
    path.write_text("\n".join([f"plot,{names}", *rows]))
    priors = "--prior", "beta(alpha=8, concentration=1)", "--prior", "stable_beta(fit)"
    expected = pm.compare(priors[1::2], pm.Survey(table), more=5)
    found = command("compare", str(path), *priors, "--more", "5", "--json").json
    assert found["new_values"] == pytest.approx(expected.new_values)
    assert found["pairs"][0]["curve"]["n"][-1] == 12
    assert "partition" not in json.dumps(found)
    alone = command("distance", str(path), *priors, "--json").json
    assert alone["pairs"][0]["upper"] == pytest.approx(expected.pairs[0].distance.upper)
    assert command("compare", str(path), "--json").json["units"] == 12


@pytest.mark.slow
def test_several_surveys_are_compared_one_at_a_time(command, tmp_path):
    path = tmp_path / "sites.csv"
    path.write_text("species,wet,dry\nplots,20,15\noak,9,4\nash,3,7\nelm,1,2\nfir,1,1\n")
    assert command("distance", str(path), "--column", "dry", "--json").json["pairs"][0]["upper"] > 0
    assert "2 surveys" in str(command("distance", str(path)))


@pytest.mark.slow
def test_a_fit_is_known_in_any_letter_case():
    assert pm.compare(["BETA(FIT)", "Stable_Beta(Fit)"], SURVEY).choice.fitted == (0, 1)


def test_under_one_new_label_is_negligible_as_it_is_for_counts():
    priors = [pm.BetaJumps(alpha=alpha, concentration=1) for alpha in (0.1, 0.6)]
    found = pm.compare(priors, SURVEY, more=100)
    assert np.diff(found.new_values) == pytest.approx(0.5 * sum(1 / np.arange(31, 131)))
    assert found.pairs[0].conclusions["new_values"].verdict == "robust"
