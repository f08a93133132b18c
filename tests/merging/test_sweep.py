import pytest

import priormerge as pm

DATA = pm.Data.from_histogram({1: 30, 5: 20, 100: 9})
REFERENCE = pm.DirichletProcess(alpha=20)


def test_each_cell_is_the_distance_to_its_prior():
    result = pm.sweep(REFERENCE, DATA, alpha=[100, 1, 15, 20, 25], sigma=[0, 0.5], family="py")
    assert result.upper.shape == (5, 2)
    assert result.upper[4, 1] == pytest.approx(
        pm.distance(REFERENCE, pm.PitmanYor(theta=100, sigma=0.5), DATA).upper
    )
    assert result.upper[2, 0] == 0
    assert result.verdicts[:, 0].tolist() == ["apart", "merged", "merged", "merged", "apart"]
    assert result.merged_ranges[0] == (0, 15, 25)
    assert result.rows()[9]["theta"] == 100
    assert result.rows()[9]["upper"] == result.upper[4, 1]


def test_an_axis_left_out_stays_at_the_reference():
    reference = pm.NormalizedGeneralizedGamma(alpha=3, sigma=0.4)
    assert pm.sweep(reference, DATA, alpha=[3, 9]).priors[0] == reference
    around = pm.sweep(REFERENCE, DATA, family="dp")
    assert around.grid.alpha[0] < 20 < around.grid.alpha[-1]
    assert around.upper.min() == 0


def test_a_plain_list_gives_flat_arrays():
    others = [pm.DirichletProcess(alpha=1), pm.PitmanYor(theta=1, sigma=0.25)]
    result = pm.sweep(REFERENCE, DATA, others)
    assert result.lower.tolist() == pytest.approx(
        [pm.distance(REFERENCE, other, DATA).lower for other in others]
    )


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"alpha": []}, "no values of alpha"),
        ({"alpha": [-1]}, "alpha"),
        ({"sigma": [1.5]}, "sigma"),
        ({"sigma": [0.5], "family": "dp"}, "no sigma"),
        ({"family": "beta"}, "family"),
        ({"priors": [REFERENCE], "alpha": [1]}, "not both"),
    ],
)
def test_bad_grids_are_named(keywords, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.sweep(REFERENCE, DATA, **keywords)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ngg", "py"])
def test_priors_that_share_a_batch_keep_their_own_distances(family):
    reference = pm.PitmanYor(theta=2, sigma=0.3)
    result = pm.sweep(reference, DATA, alpha=[0.1, 2, 500], sigma=[0, 0.3], family=family)
    for prior, batched in zip(result.priors, result.distances, strict=True):
        alone = pm.distance(reference, prior, DATA)
        assert batched.upper == pytest.approx(alone.upper, rel=1e-4, abs=0)
        assert batched.predictive == pytest.approx(alone.predictive, rel=1e-8, abs=0)
        assert abs(batched.adapted - alone.adapted) <= batched.error + alone.error
