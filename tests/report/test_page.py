import pytest

import priormerge as pm
from priormerge import digits

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(tmp_path_factory, comparison, forecast, samples):
    path = tmp_path_factory.mktemp("report") / "report.html"
    pm.write_report(path, comparison, forecast, samples, source="From <i>file</i>.csv")
    return path


@pytest.fixture(scope="module")
def opened(browser, report):
    page, events = browser
    page.goto(report.as_uri())
    assert page.locator("img:visible").count() == 1
    assert page.locator("table:visible").count() == 0
    for heading in page.locator("summary").all():
        heading.click()
    return page, events


def test_the_page_needs_nothing_else(opened, report):
    page, events = opened
    assert [event for event in events if not event.startswith("data:")] == [report.as_uri()]
    assert page.evaluate("[...document.images].map(each => each.naturalWidth > 0)") == [True] * 5


def test_the_page_has_each_part(opened, comparison):
    page, _ = opened
    headings = " ".join(page.locator("h2").all_inner_texts())
    for part in ("Verdicts", "Forecast", "Each sample", "A paragraph for your paper", "Settings"):
        assert part in headings
    judged = comparison.pairs[0].judgement
    extent = f"between {digits.down(judged.lower)} and {digits.up(judged.upper)}"
    assert extent in page.inner_text(".finding.apart")
    for part in (extent, "Catalano and Lavenant", "dp(alpha=2)", "n = 46", "more observations"):
        assert part in page.inner_text("blockquote")


def test_names_stay_text(opened, awkward_names):
    page, _ = opened
    assert page.locator("b, i, script").count() == 0
    for name in (*awkward_names[:3], r"a\x1b\u202eb", "<i>file</i>"):
        assert name in page.inner_text("main")


@pytest.mark.parametrize("width", [320, 1200])
def test_the_page_fits_the_screen(opened, width):
    page, _ = opened
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("Math.min(...[...document.images].map(each => each.width))") >= 270


def test_only_results_make_a_report(data):
    for results in ([], [data]):
        with pytest.raises(pm.InputError, match="report"):
            pm.html_report(*results)
