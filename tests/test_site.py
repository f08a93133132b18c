"""The built site has an entry for every public name, and a browser draws it with nothing else."""

import html
import re
import subprocess
import sys
from pathlib import Path

import pytest

import priormerge as pm

pytestmark = pytest.mark.slow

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
        re.search(r'id="(.+?)"', part)[1]: part
        for path in (site / "api").glob("*.html")
        for part in re.split(r"<h2(?=[^>]*doc-heading)", path.read_text("utf-8"))[1:]
    }
    for name in [*pm.__all__, "theory.merging_rate", "figures.curves"]:
        assert re.search(r"doc-contents[^>]*>\s*<p[ >]", entries[f"priormerge.{name}"]), name
    handed_back = {"PairComparison", "Rate", "Conclusion", "Reading", "Simulated"}
    assert handed_back <= {name.rpartition(".")[2] for name in entries}
    words = html.unescape(re.sub("<[^>]*>", "", entries["priormerge.Distance"]))
    assert "lower,\N{NO-BREAK SPACE}upper" in words

    for path in site.rglob("*.html"):
        prose = re.sub(r"(?s)<code.*?</code>", "", path.read_text("utf-8"))  # R's code has dollars
        assert not re.search(r'\$|class="arithmatex', prose), path.name
    page, events = browser
    page.goto((site / "bounds.html").as_uri())
    above, below = (
        part.bounding_box() for part in page.locator("mfrac").first.locator("> *").all()
    )
    assert above["y"] + above["height"] <= below["y"]
    assert [event for event in events if event.startswith("http")] == []
