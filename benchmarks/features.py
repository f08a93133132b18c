"""The other features. Where no other tool has one, the peer is the plain way to the same answer."""

import shutil
from functools import partial

import inputs
import numpy as np
import peers
import scipy
from harness import Race, Side, Terms

import priormerge as pm


def _one_by_one(problems, **options):
    return [pm.distance(*problem, **options).upper for problem in problems]


def compare_labels():
    priors, data = inputs.label_priors(), inputs.species(10**4)
    return Race(
        Side(
            "`compare`, 10,000 labels, with the curve",
            lambda: pm.compare(priors, data).pairs[0].distance.upper,
        ),
        Side("its last `distance` alone", lambda: pm.distance(*priors, data).upper),
        Terms(1e-12),
    )


def _forecast(name, priors, data, tolerance):
    return Race(
        Side(f"`forecast`, {name}", partial(pm.forecast, *priors, data, tolerance, rng=0)),
        Side("`compare` on the data in hand", partial(pm.compare, priors, data)),
        Terms(),
    )


def forecast_labels():
    return _forecast("1,000 labels", inputs.label_priors(), inputs.species(1000), 0.002)


def forecast_many_labels():
    return _forecast("10,000 labels", inputs.label_priors(), inputs.species(10**4), 0.002)


def forecast_general_crm():
    priors = pm.parse_prior("crm(jumps=beta(alpha=2, concentration=3))"), inputs.label_priors()[0]
    return _forecast("a beta CRM, the example", priors, pm.example("naegleria").data, 0.02)


def _extrapolate(n):
    data = inputs.species(n)
    return Race(
        Side(f"`extrapolate`, {n:,} labels, with its curve", partial(pm.extrapolate, data)),
        Side(
            "`implications` of one prior", partial(pm.implications, inputs.label_priors()[:1], data)
        ),
        Terms(),
    )


def extrapolate_labels():
    return _extrapolate(10**4)


def extrapolate_many_labels():
    return _extrapolate(10**5)


def diversity_sites():
    sites = {seed: inputs.species(430, seed) for seed in range(50)}
    return Race(
        Side("`diversity`, 50 sites, with every verdict", lambda: pm.diversity(sites).exceeded),
        Side("iNEXT's `estimateD`", partial(peers.inext_diversity, sites.values())),
        Terms(times_faster=10),
    )


def forecast_line():
    data = pm.Data.from_values(inputs.values(100).round())
    return _forecast("100 rounded values", inputs.line_priors(), data, 0.02)


def _sweep(name, reference, data, size):
    alpha, sigma = np.geomspace(1, 100, size), np.linspace(0.1, 0.8, size)
    family = partial(pm.NormalizedGeneralizedGamma, base=reference.base)
    problems = [(reference, family(alpha=a, sigma=s), data) for a in alpha for s in sigma]
    return Race(
        Side(
            f"`sweep`, {size} by {size} priors, {name}",
            lambda: pm.sweep(reference, data, alpha=alpha, sigma=sigma).upper.ravel(),
        ),
        Side("a loop over `distance`", partial(_one_by_one, problems)),
        Terms(1e-3),
    )


def sweep_labels():
    return _sweep("10,000 labels", inputs.label_priors()[1], inputs.species(10**4), 10)


def sweep_line():
    data = pm.Data.from_values(inputs.values(10**4))
    return _sweep("10,000 values", inputs.line_priors()[1], data, 6)


def _fit(name, data):
    return Race(
        Side(f"`PitmanYor.fit`, {name}", lambda: pm.PitmanYor.fit(data).sigma),
        Side(
            "SciPy's Nelder–Mead",
            partial(peers.scipy_pitman_yor_sigma, data.sizes, data.multiplicities),
        ),
        Terms(1e-4),
    )


def fit_small():
    return _fit("1,000 labels", inputs.species(1000))


def fit_large():
    return _fit("k-mer histogram", pm.read(inputs.kmer_file(), layout="histogram"))


def fit_finite():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(10_000, rng.dirichlet(np.full(3000, 1.5)))
    data = pm.Data.from_counts(counts[counts > 0])
    return Race(
        Side("`Finite.fit`, 10,000 observations", lambda: pm.Finite.fit(data).gamma),
        Side(
            "SciPy's Nelder–Mead, summing over the labels",
            partial(peers.scipy_finite_gamma, data.sizes, data.multiplicities),
        ),
        Terms(1e-3),
    )


def samples():
    priors, sites = inputs.label_priors(), {seed: inputs.species(500, seed) for seed in range(100)}

    def together():
        return [each.pairs[0].distance.upper for each in pm.compare_samples(priors, sites).samples]

    return Race(
        Side("`compare_samples`, 100 sites of 500 labels", together),
        Side(
            "a loop over `distance`",
            partial(_one_by_one, [(*priors, site) for site in sites.values()]),
        ),
        Terms(1e-3),
    )


def typed_density():
    (built_in, other), data = inputs.label_priors(), inputs.species(1000)

    def density(s):
        return 30 * s**-1.6 * np.exp(-s) / scipy.special.gamma(0.4)

    def typed():
        prior = pm.NormalizedCRM(jumps=pm.Jumps.from_density(density))
        return pm.distance(prior, other, data).predictive

    return Race(
        Side("`distance`, a Lévy density typed in, 1,000 labels", typed),
        Side("the same prior built in", lambda: pm.distance(built_in, other, data).predictive),
        Terms(1e-3),
    )


def general_crm():
    (named, other), data = inputs.label_priors(), inputs.species(1000)

    def general():
        jumps = pm.StableBetaJumps(alpha=30, sigma=0.6, concentration=2)
        return pm.distance(pm.NormalizedCRM(jumps=jumps), other, data)

    return Race(
        Side("`distance`, normalized stable-beta, 1,000 labels", general),
        Side("generalized gamma, in closed form", partial(pm.distance, named, other, data)),
        Terms(),
    )


def _coupled(n, terms):
    problem = *inputs.line_priors(), pm.Data.from_values(inputs.values(n))
    return Race(
        Side(
            f"`coupled_distance`, normalised, {n:,} values",
            partial(pm.coupled_distance, *problem, normalized=True, rng=0),
        ),
        Side("the bounds of `distance`", partial(pm.distance, *problem)),
        terms,
    )


def coupled():
    return _coupled(1000, Terms(seconds=1))


def coupled_large():
    return _coupled(10_000, Terms())


def _table(sites):
    rows = [inputs.species_counts(500, seed) for seed in range(sites)]
    path = inputs.table_file(rows, f"table{sites}.csv")

    def by_polars():
        import polars

        return polars.read_csv(path).to_numpy().sum()

    return Race(
        Side(
            f"`load`, {sites:,} sites by 2,000 species",
            lambda: pm.load(path, samples="rows").data.n,
        ),
        Side("`polars.read_csv`, with no checks and no samples", by_polars),
        Terms(0),
    )


def reading_table():
    return _table(100)


def reading_large_table():
    return _table(1000)


def refusing_a_long_file():
    path = inputs.table_file(np.random.default_rng(0).poisson(20, (10**6, 5)), "long.csv")

    def offers():
        try:
            return pm.load(path)
        except pm.AmbiguousFileError as doubt:
            return len(doubt.choices[0].options) > 0

    def by_polars():
        import polars

        return polars.read_csv(path).height > 0

    return Race(
        Side("`load`, the offers for 10⁶ ambiguous rows", offers),
        Side("`polars.read_csv`, with no offers", by_polars),
        Terms(0),
    )


def _entropy_of_draws(labels):
    posterior = pm.PitmanYor(theta=50, sigma=0.7).posterior(inputs.species(labels))
    draws = posterior.sample(200, rng=0).normalized()
    listed = np.split(draws.weights, draws.offsets[1:-1])
    return Race(
        Side(f"`entropy` of 200 draws, {labels:,} labels seen", draws.entropy),
        Side(
            "`scipy.stats.entropy` of each draw's listed atoms",
            lambda: [scipy.stats.entropy(weights) for weights in listed],
        ),
        Terms(),
    )


def entropy_small():
    return _entropy_of_draws(1000)


def entropy_large():
    return _entropy_of_draws(10**4)


BENCHMARKS = [
    reading_table,
    reading_large_table,
    refusing_a_long_file,
    compare_labels,
    forecast_labels,
    forecast_many_labels,
    forecast_general_crm,
    forecast_line,
    extrapolate_labels,
    extrapolate_many_labels,
    *[diversity_sites] * bool(shutil.which("Rscript")),
    sweep_labels,
    sweep_line,
    fit_small,
    fit_large,
    fit_finite,
    samples,
    entropy_small,
    entropy_large,
    typed_density,
    general_crm,
    coupled,
    coupled_large,
]
