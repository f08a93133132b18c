"""The finite prior against its definition: a Poisson number of labels with Dirichlet shares."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from finite_oracles import law_of_labels, log_joint, shares
from scipy import optimize, special, stats

import priormerge as pm
from priormerge.species.posterior_draws import draw_batches

EXAMPLE = pm.example("naegleria").data
EVEN = pm.Data.from_histogram({1: 26, 2: 18, 3: 12, 4: 7, 5: 9, 6: 5, 7: 6, 8: 4, 12: 5, 17: 5})
# Expected labels, gamma and the counts. In the last two the latent variable has two modes.
CASES = [
    (2, 4, [3, 1, 1]),
    (0.05, 0.5, [1]),
    (300, 0.02, [40, 7, 2, 1, 1]),
    (400, 1, [2, 1, 1]),
    (60, 10_000, [3, 2, 2, 1, 1, 1]),
    (51.8, 62.5, [15]),
    (60, 5.5, [21]),
]
every_case = pytest.mark.parametrize(("expected", "gamma", "counts"), CASES)


def assert_same_law(draws, others):
    assert stats.ks_2samp(np.round(draws, 9), np.round(others, 9), method="asymp").pvalue > 1e-3


def test_reference_values():
    prior = pm.parse_prior("mfm(expected=3000, gamma=0.15)")
    posterior = prior.posterior(EXAMPLE)
    found = [prior.log_likelihood(EXAMPLE), posterior.richness, posterior.new_value_probability]
    found += [posterior.expected_new_values(1000), posterior.entropy, posterior.simpson]
    known = [-2994.4942, 3000.7071, 0.26905269, 195.42337, 6.2716085, 0.0047841802]
    assert found == pytest.approx(known, rel=1e-7)
    assert str(prior) == "finite(expected=3000, gamma=0.15)"


@pytest.mark.slow
@every_case
def test_means_are_sums_over_the_number_of_labels(expected, gamma, counts):
    prior, n, k = pm.Finite(expected=expected, gamma=gamma), sum(counts), len(counts)
    posterior = prior.posterior(pm.Data.from_counts(counts))
    labels, chances = law_of_labels(prior, n, k)
    total, unseen, seen = n + gamma * labels, labels - k, np.add(counts, gamma)
    missed = np.exp(special.betaln(total, 500) - special.betaln(total - gamma, 500))
    logs = seen @ special.digamma(seen + 1) + unseen * gamma * special.digamma(gamma + 1)
    squares = seen @ (seen + 1) + unseen * gamma * (gamma + 1)
    given = labels, unseen * gamma / total, unseen * (1 - missed)
    given += special.digamma(total + 1) - logs / total, squares / total / (total + 1)
    found = posterior.richness, posterior.new_value_probability, posterior.expected_new_values(500)
    assert [*found, posterior.entropy, posterior.simpson] == pytest.approx(given @ chances, 1e-6)
    weight = special.logsumexp(log_joint(prior, n, k)[1])
    assert prior.partition_law.log_weight(n, k) == pytest.approx(weight, abs=1e-8)


def test_richness_without_data_and_under_other_priors():
    assert pm.Finite(expected=2, gamma=3).posterior().richness == pytest.approx(2 / -np.expm1(-2))
    for text in ("dp(alpha=1)", "py(fit)", "crm(jumps=beta(alpha=2, concentration=3))"):
        assert pm.parse_prior(text, EXAMPLE).posterior(EXAMPLE).richness == np.inf


def test_a_small_gamma_is_the_dirichlet_process():
    finite, dirichlet = pm.Finite(expected=3e9, gamma=1e-9), pm.DirichletProcess(alpha=3)
    assert finite.log_likelihood(EVEN) == pytest.approx(dirichlet.log_likelihood(EVEN), rel=1e-7)
    assert finite.expected_clusters(10**9) == pytest.approx(dirichlet.expected_clusters(10**9))
    assert pm.distance(finite, dirichlet, EVEN).upper < 1e-8


@pytest.mark.slow
@every_case
def test_draws_follow_the_definition(expected, gamma, counts):
    prior, rng = pm.Finite(expected=expected, gamma=gamma), np.random.default_rng(0)
    data, k, size = pm.Data.from_counts(counts), len(counts), 1500
    direct = shares(prior, counts, size, rng)
    labels, chances = law_of_labels(prior, data.n, k)
    richness, entropy = rng.choice(labels, size, p=chances), special.entr(direct).sum(axis=1)
    new_labels = np.count_nonzero(rng.multinomial(300, direct)[:, k:], axis=1)

    posterior = prior.posterior(data)
    listed = posterior.sample(size, rng)
    assert listed.truncation_error == 0
    assert_same_law(listed.sizes, richness)
    assert_same_law(listed.entropy(), entropy)
    assert_same_law(posterior.sample(size, rng, tolerance=0.02).entropy(), entropy)
    assert_same_law(posterior.sample_unseen_mass(size, rng), direct[:, k:].sum(axis=1))
    assert_same_law(posterior.sample_new_values(300, 200, rng), new_labels)

    (quick,) = draw_batches(prior, prior.posterior(data), [300], size, rng)
    assert_same_law(quick.richness(), richness)
    assert_same_law(quick.jumps.entropy, entropy)
    assert_same_law(quick.jumps.simpson, (direct**2).sum(axis=1))
    assert_same_law(quick.new_labels()[0], new_labels)


def test_a_long_future_sees_every_label():
    prior = pm.Finite(expected=500, gamma=40)
    future = prior.posterior().simulate(10**12, rng=0)
    assert future.n == 10**12
    assert abs(future.k - 500) < 4 * 500**0.5
    assert np.std(future.sizes) / np.mean(future.sizes) == pytest.approx(40**-0.5, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("data", [EVEN, pm.Data.from_counts([60, 30, 9])], ids=["many", "few"])
def test_the_fit_is_the_greatest_likelihood(data):
    def loss(logs):
        return -pm.Finite(expected=np.exp(logs[0]), gamma=np.exp(logs[1])).log_likelihood(data)

    best = optimize.minimize(loss, [np.log(data.k), 0], method="Nelder-Mead")
    fit = pm.parse_prior("finite(fit)", data)
    assert [fit.expected, fit.gamma] == pytest.approx(np.exp(best.x), rel=1e-3)


@pytest.mark.slow
def test_fits_on_the_boundaries():
    heavy, equal = pm.Finite.fit(EXAMPLE), pm.Finite.fit(pm.Data.from_counts([20] * 9))
    assert heavy == pm.DirichletProcess.fit(EXAMPLE)
    assert heavy.special_case == "the Dirichlet process"
    assert (equal.gamma, equal.special_case) == (10_000, "nearly equal shares")
    assert equal.expected == pytest.approx(9, rel=1e-3)
    assert pm.implications([heavy], EXAMPLE).predictions[0].richness == (np.inf,) * 3


@pytest.mark.slow
def test_richness_has_no_upper_end_where_a_dirichlet_process_fits_too():
    data = pm.Data.from_counts([3, 2, 2, 1, 1, 1])
    fitted, given = pm.implications(["finite(fit)", "mfm(expected=9, gamma=9)"], data).predictions
    assert 6 <= fitted.richness.low < fitted.richness.value < fitted.richness.high == np.inf
    assert given.richness.high < 20


def test_set_by_the_clusters_expected():
    prior = pm.parse_prior("finite(clusters=20, n=100, gamma=2)")
    assert prior.cluster_probabilities(100) @ np.arange(1, 101) == pytest.approx(20)


@pytest.mark.slow
def test_cluster_probabilities_of_even_shares_do_not_underflow():
    prior = pm.Finite(expected=3000, gamma=10_000)
    chances = prior.cluster_probabilities(5000)
    assert chances.sum() == pytest.approx(1)
    assert chances @ np.arange(1, 5001) == pytest.approx(prior.expected_clusters(5000))


@pytest.mark.slow
def test_the_interval_for_richness_allows_for_the_fit():
    """Against a grid over the hyperprior, which is flat in γ/(1 + γ) and log(1 + concentration)."""
    law = np.zeros(12_000)
    for share in np.arange(0.01, 0.7, 0.02):
        for concentration in np.expm1(np.linspace(3.3, 4.5, 16)):
            prior = pm.Finite(expected=concentration / share, gamma=share / (1 - share))
            labels, logs = log_joint(prior, EVEN.n, EVEN.k)
            factors = np.log(special.poch(1 + prior.gamma, EVEN.sizes - 1)) @ EVEN.multiplicities
            law[labels.astype(int)] += np.exp(logs + factors + 1500)
    known = np.searchsorted(np.cumsum(law) / law.sum(), [0.05, 0.95])
    found = pm.implications(["finite(fit)"], EVEN, draws=5000).predictions[0].richness
    assert [found.low, found.high] == pytest.approx(known, rel=0.06)


@pytest.mark.slow
def test_the_fit_joins_the_default_priors_and_richness_is_judged():
    assert len(pm.choose_priors(None, EXAMPLE).priors) == 3
    found = pm.implications(None, EVEN)
    assert found.choice.priors[3:] == (pm.Finite.fit(EVEN),)
    verdicts = [getattr(pair.conclusions.get("richness"), "verdict", None) for pair in found.pairs]
    assert verdicts == [None, None, "sensitive", None, "sensitive", "sensitive"]


@pytest.mark.slow
def test_a_sweep_runs_over_expected_and_gamma():
    found = pm.sweep("finite(expected=150, gamma=0.5)", EVEN, alpha=[150, 900], sigma=[0.5, 8])
    assert found.verdicts.tolist() == [["merged", "apart"], ["apart", "apart"]]
    assert (found.rows()[-1]["expected"], found.rows()[-1]["gamma"]) == (900, 8)


@pytest.mark.slow
def test_a_mixture_has_the_exact_posterior():
    y = [-2.48, -0.13, -1.54, 3.51, 3.31, 3.39, -2.69, 0.74]
    kernel = pm.NormalKernel(mean=0, kappa=0.1, df=4, scatter=2)
    posterior = pm.Mixture("mfm(expected=3, gamma=1)", kernel).posterior(y, rng=0)
    assert posterior.clusters.value == pytest.approx(3.3473669, abs=4 * posterior.clusters.error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("finite(expected=0, gamma=1)", "expected must be positive"),
        ("finite(expected=5, gamma=1e6)", "must lie between"),
        ("finite(expected=5, gamma=1, base=poisson(3))", "has atoms"),
    ],
)
def test_bad_parameters_are_refused(text, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.parse_prior(text)


@dataclass(frozen=True, kw_only=True)
class Outsider(pm.GammaFormPrior):
    """The finite prior as a user would write it, with only the members that are required."""

    sigma: float
    base: object = None

    def latent_law(self, n, k):
        return pm.Finite(expected=120, gamma=-self.sigma).latent_law(n, k)

    def log_partition_weight(self, n, k):
        return pm.Finite(expected=120, gamma=-self.sigma).log_partition_weight(n, k)


def test_a_family_of_ones_own_may_have_a_negative_sigma():
    own, named = Outsider(sigma=-1.0), pm.Finite(expected=120, gamma=1)
    assert own.expected_clusters(500) == pytest.approx(named.expected_clusters(500))
    assert own.posterior(EVEN).richness == pytest.approx(named.posterior(EVEN).richness)
    assert pm.distance(own, named, EVEN).upper < 1e-6
    assert str(replace(own, base=stats.norm(0, 1))) == "outsider(sigma=-1, base=norm(0, 1))"
    with pytest.raises(pm.InputError, match="only once there are data"):
        pm.distance(own, "dp(alpha=1)")
    for bad in ({"sigma": -1e6}, {"sigma": 1.0}, {"base": stats.poisson(2)}):
        with pytest.raises(pm.InputError):
            replace(own, **bad)
