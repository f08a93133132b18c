import numpy as np
import pytest
from scipy import stats

import priormerge as pm
from priormerge.data.bases import as_base
from priormerge.spaces import space_for
from priormerge.spaces.random_cells import cell_sampler_for
from priormerge.spaces.support_points import LineSupport, PointSupport

NORMAL, PLANE = stats.norm(0, 1), stats.multivariate_normal([0, 0])


def cell_sampler(bases, values, scale=1.0):
    return cell_sampler_for(space_for(*map(as_base, bases), scale), pm.Data.from_values(values))


@pytest.mark.parametrize(("dimension", "support"), [(1, LineSupport), (2, PointSupport)])
def test_the_norm_the_function_and_the_plan_agree(dimension, support):
    rng = np.random.default_rng(0)
    points = 4 * rng.standard_cauchy((60, dimension)).round(1).squeeze()
    surplus = np.subtract(*rng.dirichlet(np.ones(60), 2))
    exact = pm.bounded_lipschitz(points, points, surplus.clip(0), -surplus.clip(None, 0), scale=3)
    support = support(points, 3.0)
    assert support.norms(surplus[None]) == pytest.approx([exact])
    assert support.potential(surplus) @ surplus == pytest.approx(exact)
    routes = support.routes(surplus)
    for ends, sign in ((routes.sources, 1), (routes.targets, -1)):
        carried = np.bincount(ends, routes.masses, 60)
        assert carried == pytest.approx(np.maximum(sign * surplus, 0), abs=1e-12)
    steps = (points[routes.sources] - points[routes.targets]).reshape(-1, dimension)
    assert np.minimum(np.linalg.norm(steps, axis=1) / 3, 2) @ routes.masses == pytest.approx(exact)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "values", "length"),
    [(NORMAL, np.linspace(0.3, 1.3, 501), 0.002), (PLANE, [[0.0, 0.0], [0.06, 0.08]], 0.1)],
)
def test_sending_values_to_nodes_does_not_part_them_on_average(base, values, length):
    cut, rng, lengths = cell_sampler((base, base), values), np.random.default_rng(0), []
    for _ in range(60):
        tiling = cut.draw(rng)
        measure = np.bincount(tiling.nodes[:2], [1.0, -1.0], len(tiling.bands))
        lengths.append(tiling.inner.norms(measure[None])[0])
    assert np.mean(lengths) <= length + 3 * stats.sem(lengths)
    assert np.mean(lengths) > 0.6 * length


def test_two_bases_in_the_plane_share_their_cells():
    # The second coordinates agree, so the distance is that between the first.
    bases = [[first, NORMAL] for first in (NORMAL, stats.norm(0.1, 1.3))]
    tiling = cell_sampler(bases, [[0.0, 0.0]]).draw(np.random.default_rng(0))
    exact = pm.distance(*(pm.DirichletProcess(alpha=1, base=base[0]) for base in bases)).atoms
    surplus = np.append(0, tiling.bases[0] - tiling.bases[1])
    assert tiling.central.norms(surplus[None]) == pytest.approx([exact], rel=0.1)
