"""Imports point one way, and the light paths stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import priormerge as pm

pytestmark = pytest.mark.slow

SOURCE = Path(pm.__file__).parent
LAYERS = [
    "cli",
    "merging",
    "species",
    "mixtures",
    "report",
    "questions",
    "files",
    "distances",
    "priors",
    "posteriors",
    "spaces",
    "crm",
    "data",
    "transport",
    "numerics",
]
NAMED_PRIORS = ("dirichlet", "generalized_gamma", "pitman_yor", "normalized_crm")
ALSO_FORBIDDEN = {
    "files": ("priormerge.distances",),
    "distances": tuple(f"priormerge.priors.{name}" for name in NAMED_PRIORS),
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_one_above_it(layer):
    above = tuple(f"priormerge.{name}" for name in LAYERS[: LAYERS.index(layer)])
    paths = list((SOURCE / layer).rglob("*.py"))
    assert paths
    forbidden = above + ALSO_FORBIDDEN.get(layer, ())
    assert not [
        (p.name, name) for p in paths for name in imported_by(p) if name.startswith(forbidden)
    ]


def test_labels_need_no_heavy_library():
    script = (
        "import sys, priormerge as pm; pm.compare(None, pm.example('naegleria').data);"
        "print(sorted({'numba', 'ot', 'scipy.stats', 'polars', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
