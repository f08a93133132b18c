"""The commands other than compare."""

import csv
from pathlib import Path

import pytest

EXAMPLE = ("--example", "naegleria")
DIRICHLET = ("-p", "dp(alpha=1)", "-p", "dp(alpha=30)")


def test_distance_without_data_is_between_the_priors(command):
    outcome = command("distance", *DIRICHLET)
    assert "No data were read" in outcome.words
    record = command("distance", *DIRICHLET, "--json").json
    assert (record["n"], record["pairs"][0]["atoms"]) == (0, 0)
    assert record["pairs"][0]["lower"] > 1


def test_forecast_gives_the_wait_and_the_guarantee(command):
    arguments = "forecast", *EXAMPLE, *DIRICHLET, "--futures", "3"
    (found,) = command(*arguments, "--json").json["forecasts"]
    assert 0 < found["additional"] <= found["guarantee"]
    assert f"{found['guarantee']:,.0f} more are enough" in command(*arguments).words


def test_never_is_an_answer(command):
    arguments = "forecast", *EXAMPLE, *DIRICHLET, "--futures", "1", "--tolerance", "0"
    (found,) = command(*arguments, "--json").json["forecasts"]
    assert (found["additional"], found["outcome"]) == (None, "never")
    assert "they never merge" in found["findings"][0]


@pytest.mark.slow
def test_predict_gives_the_chance_of_a_new_value(command):
    arguments = "predict", *EXAMPLE, "-p", "dp(alpha=41)", "--more", "1"
    (row,) = command(*arguments, "--json").json["predictions"]
    assert row["new_value_probability"] == row["new_values"] == pytest.approx(41 / 1000)
    assert "A (rejected) 0.041" in command(*arguments).words


@pytest.mark.slow
def test_sweep_lays_out_the_grid_and_names_the_merged_region(command):
    arguments = "sweep", *EXAMPLE, "-p", "dp(alpha=10)", "--alpha", "1:100:3", "--sigma", "0,0.5"
    record = command(*arguments, "--json").json
    assert record["grid"] == {"family": "ngg", "alpha": [1, 10, 100], "sigma": [0, 0.5]}
    assert record["merged_ranges"] == [[0, 1, 10]]  # 2 x 9 / 969 is just within 0.02
    assert (
        "merge are alpha = 1 to 10 at sigma = 0." in command(*arguments, "--plot", "map.png").words
    )
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_sweep_says_when_the_data_chose_its_prior(command):
    words = command("sweep", *EXAMPLE, "--alpha", "46").words
    assert "A py(theta=46.24, sigma=0.6685)" in words
    assert "the data chose it" in words


def test_fit_matches_the_published_values_and_names_boundaries(command):
    pitman_yor = command("fit", *EXAMPLE, "--json").json["fits"][2]
    assert pitman_yor["new_value_probability"] == pytest.approx(0.3606, abs=5e-5)
    Path("ones.txt").write_text("1\n1\n1\n1\n")
    words = command("fit", "ones.txt", "--layout", "counts").words
    assert "on the boundary (all singletons)" in words
    assert "alpha" not in words


def test_clusters_match_the_published_values(command):
    assert "50 25.00" in command("clusters", "-p", "dp(alpha=19.233)", "--n", "50").words
    arguments = "clusters", "-p", "dp(alpha=1.2)", "--n", "500", "--probabilities"
    tenth = command(*arguments, "--json").json["clusters"][9]
    assert (tenth["k"], tenth["probability"]) == (10, pytest.approx(0.0984448739))
    assert "10 0.0984" in command(*arguments).words


@pytest.mark.slow
def test_regime_measures_the_slopes_of_the_theorem(command):
    priors = "-p", "dp(alpha=1)", "-p", "ngg(alpha=1, sigma=0.5)"
    few, many = command("regime", *priors, "--k", "5", "--k", "n^0.75", "--json").json["regimes"]
    assert few["curve"]["n"][-1] == 10**12
    assert few["rate"]["slope"] == pytest.approx(-2 / 3, abs=0.01)
    assert many["rate"]["slope"] == pytest.approx(-1 / 4, abs=0.01)


@pytest.mark.slow
def test_predict_marks_a_rejected_prior_in_its_files(command):
    outputs = "--csv", "out.csv", "--report", "out.html", "--more", "1000", "--more", "5000"
    command("predict", *EXAMPLE, *outputs)
    assert "A (rejected)" in Path("out.html").read_text("utf-8")
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8").splitlines()))
    assert [(row["more"], row["rejected"]) for row in rows[:3]] == [
        ("1000", "True"),
        ("5000", "True"),
        ("1000", "False"),
    ]


@pytest.mark.slow
def test_check_says_where_a_prior_is_off(command):
    outcome = command("check", *EXAMPLE, "-p", "dp(fit)", "-p", "dp(alpha=1)", "--plot", "fit.png")
    assert "it expects 267 labels seen once, not 346" in outcome.words
    assert "labels, not 473" in outcome.words
    assert Path("fit.png").stat().st_size
    (found,) = command("check", *EXAMPLE, "-p", "py(fit)", "--json").json["checks"]
    assert (found["rejected"], found["classes"][0]["observed"]) == (False, 346)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "key"), [("predict", "predictions"), ("fit", "fits")])
def test_samples_are_kept_apart(name, key, command):
    Path("sites.csv").write_text(
        "site,a,b,c,d,e\nnorth,9,4,1,1,0\nsouth,1,0,0,2,7\nbare,0,0,0,0,0\n"
    )
    arguments = name, "sites.csv", "--samples", "rows"
    found = command(*arguments, "--json").json
    assert [(each["name"], key in each) for each in found["samples"]] == [
        ("north", True),
        ("south", True),
        ("bare", False),
    ]
    assert found[key] != found["samples"][0][key]
    words = command(*arguments).words
    assert "north 15 4" in words
    assert "pooled 25 5" in words
