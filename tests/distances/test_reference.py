"""Every reference case, computed from the definitions by quadrature and linear programs."""

import json
from pathlib import Path

import pytest
from scipy import stats

import priormerge as pm

pytestmark = pytest.mark.slow

CASES = json.loads((Path(__file__).parents[1] / "reference_values.json").read_text())["distances"]
FAMILIES = {"dp": pm.DirichletProcess, "ngg": pm.NormalizedGeneralizedGamma, "py": pm.PitmanYor}


def prior(kind, base=None, **parameters):
    return FAMILIES[kind](**parameters, base=base and getattr(stats, base[0])(*base[1:]))


@pytest.fixture(params=CASES, ids=lambda case: case["name"])
def case(request):
    return request.param


@pytest.fixture(params=[1, -1], ids=["as given", "reversed"])
def found(request, case):
    if "values" in case:
        data = pm.Data.from_values(case["values"])
    else:
        data = pm.Data.from_histogram({int(j): count for j, count in case["histogram"].items()})
    return pm.distance(*[prior(**case["first"]), prior(**case["second"])][:: request.param], data)


def test_values(case, found):
    for field in ("adapted", "jumps", "atoms", "predictive", "mean_bound"):
        if field in case:
            assert getattr(found, field) == pytest.approx(case[field], rel=case["rtol"]), field
    assert found.error <= max(case["rtol"], 1e-4) * found.adapted


def test_bracket_overlaps_and_is_no_wider(case, found):
    least, most = case["w_bl_at_least"], case["w_bl_at_most"]
    assert least * (1 - 1e-3) <= found.lower <= most * (1 + 1e-3)
    assert least * (1 - 1e-3) <= found.upper <= most * (1 + 1e-3)
    assert found.lower <= found.upper <= found.adapted + found.error
    if "aerobic" in case["name"]:
        assert found.upper <= 1.01 * found.lower
