import pickle

import numpy as np
import pytest
import xarray as xr

import priormerge as pm

RAGGED = pm.Draws([[0.5, 0.25], [], [0.5], []], [[1, 2], [], [4], []])


def test_short_weights_are_kept_and_empty_draws_count():
    assert len(RAGGED) == 4
    assert RAGGED.total_mass.tolist() == [0.75, 0, 0.5, 0]
    assert RAGGED.integrate(np.square).tolist() == [1.5, 0, 8, 0]


@pytest.mark.parametrize("leading", [(), (6,), (2, 3)])
@pytest.mark.parametrize("trailing", [(), (1,), (2,)])
def test_rectangular_arrays_with_or_without_chains(leading, trailing):
    rng = np.random.default_rng(0)
    weights, atoms = rng.random((*leading, 4)), rng.random((*leading, 4, *trailing))
    draws = pm.Draws(weights, atoms)
    expected = (weights * atoms.reshape(*leading, 4, -1).sum(-1)).sum(-1).ravel()
    found = draws.integrate(lambda x: x.sum(axis=1) if trailing == (2,) else x)
    np.testing.assert_allclose(found, expected)


def test_shared_atoms_and_column_vectors():
    assert pm.Draws([[1, 0], [0, 2]], [5, 7]).integrate(lambda x: x).tolist() == [5, 14]
    columns = pm.Draws([[[1]], [[1], [2]]], [[[5]], [[5], [7]]])
    assert columns.integrate(lambda x: x).tolist() == [5, 19]
    equally_long = pm.Draws([[[1], [0]], [[1], [2]]], [[[5], [6]], [[5], [7]]])
    assert equally_long.integrate(lambda x: x).tolist() == [5, 19]


def sticks_and_atoms(components=4):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(components), (2, 3))
    return weights, rng.normal(size=(*weights.shape, 2))


@pytest.mark.slow
@pytest.mark.parametrize("components", [2, 4, 6])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda posterior: posterior,
        lambda posterior: posterior.stack(sample=("chain", "draw")),  # as az.extract does
        lambda posterior: posterior.transpose("draw", ..., "chain"),
    ],
)
def test_labelled_arrays_are_read_by_their_dimensions(arrange, components):
    weights, atoms = sticks_and_atoms(components)
    variables = {
        "w": (("chain", "draw", "w_dim_0"), weights),
        "mu": (("chain", "draw", "mu_dim_0", "mu_dim_1"), atoms),
        "grid": ("grid_dim_0", np.arange(components)),
    }
    posterior = arrange(xr.Dataset(variables))
    found = pm.Draws(posterior.w, posterior.mu).integrate(lambda x: x[:, 1])
    assert np.sort(found) == pytest.approx(np.sort((weights * atoms[..., 1]).sum(-1), axis=None))
    found = pm.Draws(posterior.w, posterior.grid).integrate(lambda x: x)
    assert np.sort(found) == pytest.approx(np.sort(weights @ np.arange(components), axis=None))


@pytest.mark.parametrize("kept", [1, 0.98])
def test_plain_arrays_with_a_draw_in_each_column_are_refused(kept):
    weights, atoms = sticks_and_atoms()
    for columns in (kept * weights[0].T, kept * weights.transpose(2, 0, 1)):
        with pytest.raises(pm.InputError, match="transpose"):
            pm.Draws(columns, np.zeros(columns.shape))
    with pytest.raises(pm.InputError, match="atoms need them too"):
        pm.Draws(xr.DataArray(weights[0].T, dims=("k", "sample")), atoms[0, ..., 0].T)


def test_text_atoms_are_labels():
    draws = pm.Draws([[0.2, 0.8], [1]], [["oak", "ash"], ["oak"]])
    assert draws.labels
    assert draws.integrate(lambda names: names == "oak").tolist() == [0.2, 1]


def test_indexing_and_pickling():
    assert RAGGED[-2].atoms.tolist() == [4]
    assert RAGGED[[2, 0]].atoms.tolist() == [4, 1, 2]
    assert RAGGED[:2].total_mass.tolist() == [0.75, 0]
    assert [len(draw.weights) for draw in pickle.loads(pickle.dumps(RAGGED))] == [2, 0, 1, 0]


def test_normalizing_rescales_weights_and_error():
    draws = pm.Draws([0.1, 0.4], [1, 2], [0, 2], truncation_error=0.01).normalized()
    np.testing.assert_allclose(draws.weights, [0.2, 0.8])
    assert draws.truncation_error == pytest.approx(0.04)
    with pytest.raises(pm.InputError, match="draw 1 has no mass"):
        RAGGED.normalized()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, -1]], [[0, 1]]), "negative"),
        (([[1, np.nan]], [[0, 1]]), "NaN"),
        (([[1, 1]], [[0, np.inf]]), "infinite"),
        (([[1, 1]], [[0, 1, 2]]), "shape"),
        (([[1, 1], [1]], [[0], [0, 1]]), "draw 0 has 2 weights and 1 atoms"),
        (([[1, 1], [1]], [[0, 1]]), "2 draws"),
        (([], []), "do not make draws"),
        (([1, 1], [0, 1], [0, 1]), "offsets"),
    ],
)
def test_bad_draws_are_refused_by_name(arguments, cause):
    with pytest.raises(pm.InputError, match=cause):
        pm.Draws(*arguments)


def test_an_integrand_must_give_one_number_an_atom():
    with pytest.raises(pm.InputError, match="one number an atom"):
        RAGGED.integrate(lambda x: x[:, None])
