import pytest

import priormerge as pm


@pytest.fixture(scope="package")
def awkward_names():
    return ["<b>x</b>", r"$\frac{$", "<script>alert(1)</script>", "a\x1b\u202eb", "wide" * 40]


@pytest.fixture(scope="package")
def data():
    return pm.Data.from_counts([30, 9, 4, 1, 1, 1])


@pytest.fixture(scope="package")
def priors():
    return [pm.DirichletProcess(alpha=2), pm.PitmanYor(theta=1, sigma=0.25)]


@pytest.fixture(scope="package")
def comparison(priors, data):
    return pm.compare(priors, data)


@pytest.fixture(scope="package")
def forecast(priors, data):
    return pm.forecast(*priors, data, futures=3)


@pytest.fixture(scope="package")
def samples(priors, data, awkward_names):
    return pm.compare_samples(priors, dict.fromkeys(awkward_names, data), data)
