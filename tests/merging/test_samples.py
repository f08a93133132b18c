import csv
import io

import numpy as np
import pytest
from scipy import stats

import priormerge as pm

PRIORS = [pm.DirichletProcess(alpha=1), pm.PitmanYor(theta=1, sigma=0.5)]
SAMPLES = {
    "=1+1": pm.Data.from_counts([900, 90, 10]),
    "<b>": pm.Data.empty(),
    "rare": pm.Data.from_counts([1] * 50),
}
POOLED = pm.Data.from_counts([900, 90, 10] + [1] * 50)


def test_an_empty_sample_gets_a_row_and_the_rest_go_on():
    common, empty, rare, pooled = pm.compare_samples(PRIORS, SAMPLES, POOLED).rows()
    assert common["upper"] == pytest.approx(pm.distance(*PRIORS, SAMPLES["=1+1"]).upper)
    assert (common["verdict"], common["stalled"]) == ("merged", False)
    assert (rare["verdict"], rare["stalled"]) == ("apart", True)
    assert (empty["upper"], empty["note"]) == (None, "The sample has no observations.")
    assert (pooled["pooled"], pooled["n"]) == (True, 1050)


@pytest.mark.slow
def test_batched_samples_get_their_own_distances_with_any_number_of_workers():
    rng = np.random.default_rng(0)
    sites = {site: pm.Data.from_labels(rng.zipf(2, site % 23)) for site in range(60)}
    alone, shared = (pm.compare_samples(PRIORS, sites, jobs=jobs).rows() for jobs in (1, 2))
    assert alone == shared
    # A batch shares its quadrature nodes, so it agrees with single calls to rtol and no further.
    expected = [pm.distance(*PRIORS, site).upper for site in sites.values() if site.n]
    assert [row["upper"] for row in alone if row["n"]] == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_singletons_stall_a_hyperprior_only_if_it_lets_alpha_grow():
    priors = [pm.DirichletProcess(alpha=each) for each in (1, stats.uniform(1, 9), stats.gamma(2))]
    (sample,) = pm.compare_samples(priors, {"rare": SAMPLES["rare"]}).samples
    assert [pair.verdict for pair in sample.pairs] == ["apart"] * 3
    assert [pair.is_stalled for pair in sample.pairs] == [False, True, True]


def test_a_refused_fit_gets_a_row_too():
    result = pm.compare_samples(lambda data: [PRIORS[1], pm.DirichletProcess.fit(data)], SAMPLES)
    assert result.samples[0].pairs
    assert "singletons" in result.samples[2].problem


def test_a_mistake_that_spoils_every_sample_is_raised():
    mixed = [PRIORS[0], pm.DirichletProcess(alpha=1, base=stats.norm(0, 1))]
    with pytest.raises(pm.InputError, match="base"):
        pm.compare_samples(mixed, SAMPLES)


def test_tables_agree_and_keep_names_as_text():
    result = pm.compare_samples(PRIORS, SAMPLES, POOLED)
    upper = [row["upper"] for row in result.rows()]
    assert result.to_polars()["upper"].to_list() == upper
    assert result.to_pandas()["upper"].dropna().tolist() == [value for value in upper if value]
    cells = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert [row["sample"] for row in cells] == ["'=1+1", "<b>", "rare", "pooled"]
    assert float(cells[0]["upper"]) == upper[0]
    assert "<b>" not in result._repr_html_()
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.slow
def test_many_samples_with_their_own_fits_get_valid_bounds_quickly():
    rng = np.random.default_rng(0)
    sites = {at: pm.Data.from_counts(rng.poisson(rng.lognormal(0, 2, 30))) for at in range(101)}
    result = pm.compare_samples(["dp(fit)", "py(fit)"], sites)
    for sample in result.samples[::20]:
        data = sites[int(sample.name)]
        sharp, (pair,) = pm.distance("dp(fit)", "py(fit)", data), sample.pairs
        assert pair.priors[1].sigma == pytest.approx(pm.PitmanYor.fit(data).sigma, abs=1e-7)
        assert 0.9 * sharp.lower - 1e-9 <= pair.distance.lower <= sharp.upper + 1e-9
        assert sharp.lower - 1e-9 <= pair.distance.upper <= 1.03 * sharp.upper + 1e-9


@pytest.mark.slow
def test_default_priors_on_numbers_give_an_answer_free_of_the_unit():
    values = np.random.default_rng(0).normal(size=(2, 12))
    uppers = [
        [row["upper"] for row in pm.compare_samples(None, samples, rtol=0.01).rows()]
        for samples in (
            {at: pm.Data.from_values(unit * x) for at, x in enumerate(values)} for unit in (1, 1000)
        )
    ]
    assert uppers[0] == pytest.approx(uppers[1], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("more", [None, 1, 10**7])
def test_each_sample_has_the_new_values_of_its_own_posteriors(more):
    priors = ["ngg(alpha=3, sigma=0.7)", "py(theta=1, sigma=0.1)", "ngg(alpha=40, sigma=0.05)"]
    sites = {"cut": pm.Data.from_histogram({2: 400, 3: 90, 4: 20}), "all": POOLED}
    sites |= {"one": pm.Data.from_counts([1]), "rare": SAMPLES["rare"]}
    cut, *rest = pm.compare_samples(priors, sites, more=more, tolerance=2).samples
    assert [pair.new_values for pair in cut.pairs] == [None] * 3
    for sample in rest:
        data, ahead = sites[sample.name], more or sample.n
        for pair in sample.pairs:
            means = [prior.posterior(data).expected_new_values(ahead) for prior in pair.priors]
            assert pair.new_values == pytest.approx((ahead, *means), rel=1e-4)


@pytest.mark.slow
def test_a_sample_of_numbers_is_judged_as_if_it_were_alone():
    values = np.random.default_rng(0).normal(size=(2, 30))
    sites = {"narrow": pm.Data.from_values(values[0]), "wide": pm.Data.from_values(99 * values[1])}
    for sample in pm.compare_samples(None, sites, tolerance=2).samples:
        alone = pm.compare(None, sites[sample.name], 2, n=[], replicates=2).pairs[0].distance
        assert sample.pairs[0].distance.scale == pytest.approx(alone.scale)
        assert sample.pairs[0].distance.upper == pytest.approx(alone.upper, rel=1e-3)
