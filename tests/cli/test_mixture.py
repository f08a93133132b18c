"""`priormerge mixture`, and `compare` on another sampler's allocations."""

import csv
from pathlib import Path

import numpy as np
import pytest

import priormerge as pm

pytestmark = pytest.mark.slow

Y = np.random.default_rng(0).normal(np.repeat([25, 15], 10)).round(3)
PRIORS = "-p", "dp(alpha=1)", "-p", "dp(alpha=6)"
QUICK = "mixture", "y.csv", "--draws", "300"


@pytest.fixture(autouse=True)
def measurements(command):
    np.savetxt("y.csv", Y, "%g")


def test_the_command_gives_what_the_library_does(command):
    kernel = "normal(mean=20, kappa=0.05, df=4, scatter=5)"
    record = command(*QUICK, *PRIORS, "--kernel", kernel, "--json", "--csv", "out.csv").json
    result = pm.compare_mixtures([pm.Mixture(p, kernel) for p in PRIORS[1::2]], Y, draws=300, rng=0)
    for name, conclusion in result.pairs[0].conclusions.items():
        found = record["pairs"][0]["conclusions"][name]
        assert (found["verdict"], found["change"]) == (conclusion.verdict, conclusion.change)
    assert record["posteriors"][0]["partition"] == (result.posteriors[0].partition + 1).tolist()
    assert (
        record["pairs"][0]["changed_observations"]
        == (result.pairs[0].changed_observations + 1).tolist()
    )
    assert (record["posteriors"][1]["kernel"], record["choice"]["used_data"]) == (kernel, False)
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert float(row["log_bayes_factor"]) == result.pairs[0].log_bayes_factor.value


def test_the_panel_tells_the_prior_from_the_kernel(command):
    words = command(*QUICK, "--report", "out.html").words
    assert "Which of these priors you use matters for the number of clusters" in words
    assert "Which of these kernels you use" in words
    assert "The prior was varied over A, B, C and D." in words
    assert "E dp(alpha=1) with a narrower kernel F dp(alpha=1) with a wider kernel" in words
    assert words.split("Answer")[1].startswith(" Under dp(alpha=1) (A), the best partition has 2")
    page = Path("out.html").read_text("utf-8")
    assert page.count("<img") == 3
    assert "collapsed Gibbs sampling" in page.split("<blockquote>")[1]


def test_short_chains_say_so_in_every_output(command):
    words = command("mixture", "y.csv", *PRIORS, "--draws", "9", "--plot", "out.svg").words
    assert "There is no verdict on A and B. The chains have not mixed" in words
    assert "inf" not in words
    assert "sensitive" not in words


@pytest.mark.parametrize("dimension", [2, 3])
def test_several_columns(command, dimension):
    np.save("y.npy", Y[:, None] + np.random.default_rng(0).normal(size=(20, dimension)))
    arguments = "y.npy", "--column", f"1:{dimension}", "--draws", "100", "--plot", "out.svg"
    assert "mean=[" in command("mixture", *arguments, *PRIORS).words


def test_a_sweep_and_a_curve(command):
    record = command(*QUICK, "--alpha", "1,8", "--sigma", "0", "--json", "--plot", "a.svg").json
    assert [row["clusters_verdict"] for row in record["sweep"]] == ["robust", "sensitive"]
    words = command(*QUICK, *PRIORS, "--curve", "--plot", "b.svg").words
    assert "the number of clusters is sensitive from n = 10 to 20" in words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-p", "dp(alpha=1, base=norm(0, 1))"), "kernel holds the base"),
        (("--layout", "labels"), "needs measurements"),
        (("--sweep", *PRIORS), "starts from one model"),
        (("--sweep", "--assignments", "a.csv"), "goes with a comparison"),
        (("--kernel", "normal(df=-1)"), "df must be positive"),
    ],
)
def test_mistakes_are_named(command, options, message):
    assert message in command(*QUICK, *options).err


def test_compare_points_to_it(command):
    assert "use priormerge mixture" in command("compare", "y.csv").words


def test_allocations_are_reweighted_or_refitted(command):
    for name, prior in zip("ab", ("dp(alpha=1)", "dp(alpha=20)"), strict=True):
        draws = pm.Mixture(prior).posterior(Y, 4000, 0, chains=1).allocations[0]
        np.savetxt(f"{name}.csv", draws, "%d", ",")
    arguments = "compare", "a.csv", "--layout", "allocations", "-p", "dp(alpha=1)"
    near = command(*arguments, "-p", "dp(alpha=1.5)", "--json").json
    assert (near["n"], near["draws"]) == (20, 4000)
    assert near["pairs"][0]["conclusions"]["clusters"]["verdict"] == "sensitive"
    far = *arguments, "-p", "dp(alpha=20)"
    assert "There is no verdict on B" in command(*far, "--plot", "out.svg").words
    assert "matters for the number of clusters" in command(*far, "--refit", "b.csv").words
    assert command(*far, "--refit", "b.csv", "--csv", "b.csv").status == 1
    assert "sampler's own prior" in command(*arguments).err
    assert "No priors were compared" in command(*arguments[:4], "--report", "out.html").words
    assert command(*arguments[:4], "--json").json["k"] == near["k"]
    assert "nothing is fitted" in command(*arguments, "-p", "py(fit)").err
    assert "only compare" in command("fit", "a.csv", "--layout", "allocations").err


def test_each_row_of_the_file_gets_its_cluster(command):
    cells = [*Y[:3], "NA", *Y[3:], "NA"]
    lines = ["bird,wing", *(f"b{at},{cell}" for at, cell in enumerate(cells))]
    Path("birds.csv").write_text("\n".join(lines))
    options = "--draws", "300", "--assignments", "out.csv", "--json"
    (first, _) = command("mixture", "birds.csv", *PRIORS, *options).json["posteriors"]
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["row"] for row in rows] == [str(at) for at in range(1, 23)]
    assert rows.pop()["cluster"] == ""
    long, short = rows[0]["cluster"], rows[-1]["cluster"]
    assert [row["cluster"] for row in rows] == [long] * 3 + [""] + [long] * 7 + [short] * 10
    assert first["best_clusters"][int(long) - 1]["mean_wing"] == pytest.approx(Y[:10].mean())
    Path("line.csv").write_text(",".join(map(str, Y)))
    command("mixture", "line.csv", *PRIORS, *options)
    assert len(Path("out.csv").read_text().splitlines()) == 1 + len(Y)


def test_the_galaxies(command):
    words = command("mixture", "--example", "galaxies", *PRIORS, "--draws", "300").words
    assert "Roeder (1990)" in words
    assert "cluster size certainty velocity" in words
    y = pm.example("galaxies").data.points
    assert (len(y), y.mean(), y.std(ddof=1)) == pytest.approx((82, 20.828, 4.564), abs=1e-3)
