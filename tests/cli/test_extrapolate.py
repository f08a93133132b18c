"""The extrapolate command, and the wording of forecasts that follow the rare counts."""

from pathlib import Path

import pytest

import priormerge as pm

pytestmark = pytest.mark.slow

EXAMPLE = "--example", "naegleria"


def histogram(rows):
    Path("h.txt").write_text("".join(f"{j} {f}\n" for j, f in rows.items()), encoding="utf-8")
    return "h.txt", "--layout", "histogram"


def test_every_output_has_the_numbers_of_the_library(command):
    files = "--csv", "e.csv", "--report", "e.html"
    found = command("extrapolate", *EXAMPLE, "--more", "1e3", "--more", "50", "--json", *files).json
    expected = pm.extrapolate(pm.example("naegleria").data, [1000, 50])
    assert found["extrapolation"]["new_values"] == pytest.approx(expected.new_values)
    assert found["extrapolation"]["unseen_share"]["value"] == pytest.approx(346 / 959, rel=0.02)
    assert Path("e.csv").read_text(encoding="utf-8").splitlines()[2].startswith("50,")
    assert "Engen" in Path("e.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "phrases"),
    [
        ({2: 400, 3: 90, 4: 20, 6: 1}, ["labels were removed", "Singletons look removed"]),
        ({1: 99, 2: 70, 3: 40, 4: 30, 5: 210}, ["at most about", '"at least 5"']),
        ({9: 30, 10: 22, 11: 20, 12: 11, 90: 1}, ["cannot say", "fewer than 9 times"]),
    ],
)
def test_what_is_missing_is_said(command, rows, phrases):
    words = command("extrapolate", *histogram(rows)).words
    assert all(phrase in words for phrase in phrases)


def test_a_forecast_leads_with_the_rare_counts_and_says_that_the_priors_stay_fixed(command):
    priors = "-p", "dp(alpha=10)", "-p", "py(theta=10, sigma=0.05)", "--futures", "3"
    found = command("forecast", *EXAMPLE, *priors, "--json").json
    assert "If the future follows the rare counts, about" in found["answer"][0]
    assert found["answer"][1].startswith("The priors stay fixed")
    assert found["forecasts"][0]["future_under"] == "rare counts"


@pytest.mark.parametrize("name", ["predict", "compare"])
def test_conclusions_that_are_left_out_get_no_verdict_in_words(command, name):
    found = command(name, *histogram({2: 400, 3: 90, 4: 20, 6: 1}), "--json").json
    words = " ".join(found["answer"])
    assert "are left out" in words
    assert "do not settle" not in words
    assert "figures for unseen labels" not in words
    assert found["pairs"][0]["conclusions"]["unseen_share"]["change"] is None


def test_the_figures_of_priors_say_that_a_lumped_bin_was_taken_as_exact(command):
    rows = {1: 99, 2: 70, 3: 40, 4: 30, 5: 210}
    assert "lumped counts as exact" in command("predict", *histogram(rows), "-p", "dp(fit)").words


def test_each_sample_of_a_table_gets_its_own_extrapolation(command):
    Path("t.csv").write_text("species,a,b,c\nx,9,0,1\ny,1,0,1\nz,1,0,5\n", encoding="utf-8")
    found = command("extrapolate", "t.csv", "--layout", "table", "--more", "5", "--json").json
    first, empty, _ = found["samples"]
    for record, counts in ((first, [9, 1, 1]), (found, [10, 2, 6])):
        expected = pm.extrapolate(pm.Data.from_counts(counts), 5)
        assert record["extrapolation"]["new_values"] == pytest.approx(expected.new_values)
    assert empty["problem"] == "The sample has no observations."
    assert "model's assumptions" in first["extrapolation"]["notes"][0]


def test_merged_samples_say_how_far_their_new_labels_differ(command):
    Path("t.csv").write_text("species,a,b\nx,900,800\ny,90,70\nz,10,1\n", encoding="utf-8")
    priors = "-p", "dp(alpha=1)", "-p", "py(theta=1, sigma=0.2)"
    words = command("compare", "t.csv", "--layout", "table", *priors).words
    assert "differ by over 5% in 2 of 2 samples (2 of them merged)" in words


def test_the_summary_of_many_samples_is_the_same_whatever_is_written(command):
    rows = "".join(f"s{site},{20 + site % 4},5,2,1,1,{site % 3}\n" for site in range(21))
    Path("t.csv").write_text("site,a,b,c,d,e,f\n" + rows, encoding="utf-8")
    options = "predict", "t.csv", "-p", "dp(alpha=9)", "-p", "py(theta=1, sigma=0.5)"
    options += "--layout", "table", "--samples", "rows"
    words = command(*options).words
    assert "The means of these priors differ by over 5%" in words
    assert command(*options, "--csv", "out.csv").words == words
    details = command(*options, "--details").words
    assert "nan" not in details
    assert command(*options, "--details", "--csv", "out.csv").words == details
