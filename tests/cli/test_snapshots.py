"""The whole output of some commands. Words must match, and numbers to 5%."""

import os
import shlex
from pathlib import Path

import pytest
from quoting import is_quoted

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).parent / "snapshots"
SITES = "site,a,b,c,d,e,f\nnorth,19,4,2,1,1,0\nsouth,1,0,0,2,17,3\nbare,0,0,0,0,0,0\n"
PRIORS = "-p dp(alpha=10) -p py(theta=1,sigma=0.5)"
COMMANDS = {
    "compare": "compare --example naegleria",
    "predict": "predict --example naegleria --more 10000",
    "extrapolate": "extrapolate --example naegleria",
    "fit": "fit --example naegleria",
    "distance": f"distance --example naegleria {PRIORS} --details",
    "samples": f"compare sites.csv --layout table --samples rows {PRIORS}",
    "diversity": "diversity sites.csv --layout table --samples rows",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_is_as_recorded(name, command):
    Path("sites.csv").write_text(SITES, encoding="utf-8")
    outcome, path = command(*shlex.split(COMMANDS[name])), FOLDER / f"{name}.txt"
    assert outcome.status == 0, outcome.err
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text("".join(f"{x.rstrip()}\n" for x in outcome.out.splitlines()), "utf-8")
    recorded = path.read_text("utf-8")
    assert is_quoted(recorded, outcome.out), outcome.out
    assert len(recorded.split()) == len(outcome.out.split())
