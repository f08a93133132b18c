"""The built site has an entry for every public name, and a browser draws it with nothing else."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import priormerge as pm

pytest.importorskip("zensical")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    script = Path(__file__).parents[1] / "docs" / "site" / "build.py"
    subprocess.run([sys.executable, script, folder], check=True)
    return folder / "site"


def test_the_site(site, browser):
    """One test, so that parallel workers do not each build the site."""
    entries = {
        heading["id"]: heading.parent
        for path in (site / "api").glob("*.html")
        for heading in BeautifulSoup(path.read_bytes(), "html.parser").select("h2.doc-heading")
    }
    for name in [*pm.__all__, "theory.merging_rate", "figures.curves"]:
        assert entries[f"priormerge.{name}"].select_one(".doc-contents > p").text
    handed_back = {"PairComparison", "Rate", "Conclusion", "Reading", "Simulated"}
    assert handed_back <= {name.rpartition(".")[2] for name in entries}
    assert "lower,\N{NO-BREAK SPACE}upper" in entries["priormerge.Distance"].text

    for path in site.rglob("*.html"):
        assert not re.search(r'\$|class="arithmatex', path.read_text("utf-8")), path.name
    page, events = browser
    page.goto((site / "bounds.html").as_uri())
    above, below = (
        part.bounding_box() for part in page.locator("mfrac").first.locator("> *").all()
    )
    assert above["y"] + above["height"] <= below["y"]
    assert [event for event in events if event.startswith("http")] == []
