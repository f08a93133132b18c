import contextlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priormerge import (
    BetaJumps,
    DirichletProcess,
    GeneralizedGammaJumps,
    InputError,
    NormalizedCRM,
    NormalizedGeneralizedGamma,
    PitmanYor,
    StableBetaJumps,
    parse_prior,
)
from priormerge.files.reading_result import example

PLANE = stats.multivariate_normal([0, 1], [[2, 0.5], [0.5, 1]])
MIXTURE = stats.Mixture([stats.Normal(mu=-1.5), stats.Normal(mu=2, sigma=3)], weights=[0.25, 0.75])
PRIORS = {
    "dp(alpha=10)": DirichletProcess(alpha=10),
    " Dirichlet Process ( α = 1e1, base=None, ) ": DirichletProcess(alpha=10),
    "DP(Alpha=1, base=Normal(-2, 5))": DirichletProcess(alpha=1, base=stats.norm(-2, 5)),
    "dp(alpha=gamma(2, scale=3))": DirichletProcess(alpha=stats.gamma(2, scale=3)),
    "dp(alpha=1, base=stats.binom(9, .5))": DirichletProcess(alpha=1, base=stats.binom(9, 0.5)),
    "dp(alpha=1, base=Uniform(a=2, b=5))": DirichletProcess(alpha=1, base=stats.Uniform(a=2, b=5)),
    "dp(alpha=1, base=multivariate_normal([0, 1], [[2, .5], [.5, 1]]))": DirichletProcess(
        alpha=1, base=PLANE
    ),
    "dp(alpha=1, base=[norm(0, 1), t(3)])": DirichletProcess(
        alpha=1, base=[stats.norm(0, 1), stats.t(3)]
    ),
    "Pitman-Yor(theta=-0.1, sigma=0.25)": PitmanYor(theta=-0.1, sigma=0.25),
    "stable(sigma=0.8)": PitmanYor(theta=0, sigma=0.8),
    "ngg(Alpha=1, Kappa=0, Gama=0.4)": PitmanYor(theta=0, sigma=0.4),
    **dict.fromkeys(
        [
            "NormalizedGeneralizedGamma(alpha=6, sigma=0.5)",
            "ngg(alpha=3, sigma=0.5, rate=4)",
            "ngg(beta=12, sigma=0.5)",
            "ngg(Alpha=2, Kappa=9, Gama=0.5)",
            "nig(alpha=6)",
        ],
        NormalizedGeneralizedGamma(alpha=6, sigma=0.5),
    ),
    "crm(jumps=beta(alpha=2, concentration=3))": NormalizedCRM(
        jumps=BetaJumps(alpha=2, concentration=3)
    ),
    "crm(jumps=stable_beta(alpha=2, concentration=3, sigma=0.1))": NormalizedCRM(
        jumps=StableBetaJumps(alpha=2, concentration=3, sigma=0.1)
    ),
    "crm(jumps=GeneralizedGammaJumps(alpha=2, sigma=0.1, rate=3))": NormalizedCRM(
        jumps=GeneralizedGammaJumps(alpha=2, sigma=0.1, rate=3)
    ),
}


@pytest.mark.parametrize(("text", "prior"), PRIORS.items(), ids=PRIORS)
def test_spellings_and_round_trips(text, prior):
    assert parse_prior(text) == prior
    assert parse_prior(str(prior)) == prior


def test_a_mixture_may_be_the_base():
    base = "mixture([Normal(mu=-1.5), Normal(mu=2, sigma=3)], weights=[0.25, 0.75])"
    assert parse_prior(f"dp(alpha=1, base={base})") == DirichletProcess(alpha=1, base=MIXTURE)


@pytest.mark.slow
@given(st.floats(1e-8, 1e10), st.floats(1e-14, 0.999))
def test_a_printed_prior_reads_back_exactly(mass, sigma):
    for prior in (
        PitmanYor(theta=mass, sigma=sigma),
        NormalizedGeneralizedGamma(alpha=mass, sigma=sigma),
    ):
        assert parse_prior(str(prior)) == prior


def test_fits_and_expected_clusters_give_the_published_values():
    data = example("naegleria").data
    assert parse_prior("py(fit)", data).theta == pytest.approx(46.24, abs=0.01)
    assert parse_prior("dp(FIT)", data).alpha == pytest.approx(369.15, abs=0.01)
    assert parse_prior("dp(clusters=25, n=50)").alpha == pytest.approx(19.233, abs=0.001)
    elicited = parse_prior("py(clusters=25, n=5e1, sigma=0.25)")
    assert elicited.theta == pytest.approx(12.2157, abs=0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dp(alpha=1", "brackets"),
        ("dp(alpha=1) + 2", "brackets"),
        ("dp(10)", "by name"),
        ("dq(alpha=1)", "Unknown family 'dq'"),
        ("dp(alhpa=1)", "no parameter 'alhpa'"),
        ("ngg(alpha=1)", "alpha=, sigma="),
        ("ngg(Alpha=1, Gama=0.4)", "Kappa"),
        ("ngg(Alpha=1, alpha=2, Kappa=1, Gama=0.4)", "twice"),
        ("ngg(alpha=1, beta=2, sigma=0.5)", "takes"),
        ("dp(alpha=-1)", "alpha"),
        ("dp(alpha=gamma(2, 4))", "argument 2 of gamma for a shift.*rate=, scale= or loc="),
        ("dp(alpha=uniform(1, 10))", "shift"),
        ("dp(alpha=expon(2))", "shift"),
        ("dp(alpha=gamma(2, rate=4, scale=1))", "not both"),
        ("dp(alpha=gamma(2, rate=0))", "rate must be positive"),
        ("dp(alpha=nan)", "finite number"),
        ("dp(alpha=True)", "not a number"),
        ("dp(alpha=9**9**9)", "not a number"),
        ("py(theta=1, sigma=beta(1, 1))", "sigma must be a finite number"),
        ("py(fit)", "needs data"),
        ("py(fit, sigma=0.5)", "no other parameter"),
        ("dp(alpha=1, base=describe([1]))", "not a distribution"),
        ("dp(alpha=1, base=gamma())", "It takes a first"),
        ("dp(alpha=1, base=norm(0, -1))", "invalid parameters"),
        ("dp(alpha=1, base=norm(0, 1).rvs())", "not a name"),
        ("dp(alpha=print('run'))", "not a number"),
        ("dp(alpha=" + "[" * 99 + "]" * 99 + ")", "levels of brackets"),
        ("crm(jumps=cauchy(alpha=1))", "jumps must be one of"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_prior(text)


def calls(names, arguments):
    keys = ["", *(f"{key}=" for key in ("alpha", "sigma", "theta", "base", "scale", "jumps"))]
    listed = st.lists(st.builds(str.__add__, st.sampled_from(keys), arguments), max_size=3)
    return st.builds(lambda name, items: f"{name}({', '.join(items)})", names, listed)


ARGUMENTS = st.recursive(
    st.sampled_from(["0", "1", "0.5", "-1", "1e308", "inf", "fit", "None", "[]", "[1, 2]", "'a'"]),
    lambda inner: calls(
        st.sampled_from(["norm", "gamma", "poisson", "multivariate_normal", "mixture", "Normal"]),
        inner,
    ),
    max_leaves=4,
)


@pytest.mark.slow
@given(
    st.text()
    | calls(st.sampled_from(["dp", "ngg", "py", "stable", "crm"]), ARGUMENTS)
    | ARGUMENTS.map("dp(alpha=1, base={})".format)
    | ARGUMENTS.map("dp(alpha={})".format)
)
def test_any_text_gives_a_prior_or_our_error(text):
    with contextlib.suppress(InputError):
        prior = parse_prior(text)
        assert parse_prior(str(prior)) == prior


@pytest.mark.slow
def test_the_example_and_priors_on_labels_need_no_heavy_library():
    script = (
        "import sys, priormerge.files.reading_result, priormerge as pm;"
        "pm.parse_prior('dp(alpha=1)');"
        "print({'polars', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_scipy_parameters_keep_their_capitals():
    prior = parse_prior("dp(alpha=1, base=scipy.stats.hypergeom(M=20, n=7, N=12))")
    assert str(prior) == "dp(alpha=1, base=hypergeom(M=20, n=7, N=12))"


def test_a_hyperprior_names_its_rate_scale_and_shift():
    for text in ("gamma(2, rate=4)", "gamma(shape=2, rate=4)", "expon(rate=2)", "beta(3, 3)"):
        assert parse_prior(f"dp(alpha={text})").alpha.distribution.mean() == 0.5
    with pytest.raises(InputError, match="shift"):
        DirichletProcess(alpha=stats.gamma(2, 4))
    prior = DirichletProcess(alpha=stats.uniform(1, 10))
    assert str(prior) == "dp(alpha=uniform(loc=1, scale=10))"
    assert parse_prior(str(prior)) == prior
