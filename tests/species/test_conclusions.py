import json

import pytest

import priormerge as pm
from priormerge.report.composing import Composition
from priormerge.report.document import Provenance
from priormerge.species.conclusions import QUANTITIES, HillNumber, Quantity


@pytest.fixture
def third_order():
    """Another Hill number, added by saying how it is computed and what it is called."""
    QUANTITIES.append(
        Quantity(
            "triples",
            "the chance of a triple",
            "triples",
            draws=lambda of: of.posterior.sample(len(of), of.rng).normalized().power_sum(3),
            hill=HillNumber("hill_3", "Hill 3", lambda chance: chance**-0.5),
        )
    )
    yield
    QUANTITIES.pop()


def test_one_definition_reaches_every_output(third_order):
    result = pm.implications(["dp(alpha=1)", "dp(alpha=40)"], pm.Data.from_counts([6, 3, 1]))
    exact = (6 * 7 * 8 + 3 * 4 * 5 + 1 * 2 * 3 + 2) / (11 * 12 * 13)
    row = result.rows()[0]
    assert row["triples"] == pytest.approx(exact, rel=0.06)
    assert row["hill_3_low"] < result.predictions[0].hill_3.value < row["hill_3_high"]
    record = json.loads(Composition([result], Provenance()).json_text({}))
    assert record["pairs"][0]["conclusions"]["triples"]["verdict"] == "sensitive"
    assert "the chance of a triple" in " ".join(record["answer"])
