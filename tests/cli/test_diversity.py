"""The diversity command, groups of samples, and tables that are surveys."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import priormerge as pm

SHARES = np.geomspace(8, 0.02, 40)
TABLE = np.random.default_rng(0).poisson([SHARES] * 6 + [SHARES**2 / 8] * 6)
PLOTS, HABITATS = [f"plot{at}" for at in range(12)], ["wood"] * 6 + ["heath"] * 6
GROUPS = {"wood": pm.Survey(TABLE[:6]), "heath": pm.Survey(TABLE[6:])}


def write(name, table=TABLE, **first):
    pl.DataFrame(first | {f"sp{at}": x for at, x in enumerate(table.T)}).write_csv(name)
    return name


def with_metadata(name):
    frame = pl.DataFrame({"ph": range(12), "#SampleID": PLOTS, "habitat": HABITATS})
    frame.reverse().write_csv("meta.tsv", separator="\t")
    return name, "--metadata", "meta.tsv", "--group", "habitat"


def unnamed_rows():
    Path("env.csv").write_text("\n".join(["habitat", *HABITATS]))
    return write("t.csv"), "--metadata", "env.csv", "--group", "habitat"


def records():
    rows = [(PLOTS[i], HABITATS[i], f"sp{j}", TABLE[i, j]) for i, j in np.argwhere(TABLE)]
    pl.DataFrame(rows, ["plot", "habitat", "species", "count"], orient="row").write_csv("r.csv")
    return "r.csv", "--by", "plot", "--group", "habitat"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        lambda: (write("t.csv", site=PLOTS, habitat=HABITATS), "--group", "habitat"),
        lambda: (write("t.csv", site=PLOTS, habitat=HABITATS), "--by", "habitat"),
        lambda: (write("t.csv", habitat=HABITATS), "--group", "habitat"),
        lambda: with_metadata(write("t.csv", site=PLOTS)),
        unnamed_rows,
        records,
    ],
)
def test_groups_are_the_same_surveys_wherever_they_are_named(command, arguments):
    (found,) = command("diversity", *arguments(), "--json").json["pairs"]
    assert found == pytest.approx(pm.diversity(GROUPS).pairs[0].row())


def test_a_sample_in_no_group_is_reported_and_one_in_two_is_refused(command):
    table = write("t.csv", site=PLOTS)
    metadata = pl.DataFrame({"site": PLOTS, "habitat": HABITATS})
    reading = pm.load(table, metadata=metadata.head(11))
    assert reading.surveys["heath"].units == 5
    assert "1 sample in no group left out, first 'plot11'" in reading.description
    twice = pl.concat([metadata, pl.DataFrame({"site": ["plot0"], "habitat": ["bog"]})])
    with pytest.raises(pm.InputError, match="'plot0' is in more than one group"):
        pm.load(table, metadata=twice)
    with pytest.raises(pm.InputError, match="names most of the samples"):
        pm.load(table, metadata=metadata.with_columns(pl.col("site") + "x"))


@pytest.mark.slow
def test_many_samples_are_ranked_and_their_pairs_counted(command):
    words = command("diversity", write("t.csv", site=PLOTS), "--csv", "p.csv", "--pairs").words
    assert "Of the 66 pairs" in words
    assert " vs " not in words
    assert "Individuals are taken as independent" in words
    assert pl.read_csv("p.csv").height == 66


@pytest.mark.slow
def test_the_report_keeps_names_as_text(command):
    table = write("t.csv", site=PLOTS, habitat=["<b>$x"] * 6 + ["=1+1"] * 6)
    command("diversity", table, "--group", "habitat", "--report", "r.html", "--csv", "d.csv")
    assert "<b>$x" not in Path("r.html").read_text(encoding="utf-8")
    assert "\n'=1+1," in Path("d.csv").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["extrapolate", "predict"])
def test_a_table_of_presences_is_one_survey(command, name):
    found = command(name, write("t.csv", np.sign(TABLE), site=PLOTS), "--more", "7", "--json").json
    assert "samples" not in found
    expected = pm.extrapolate(pm.Survey(TABLE), 7).new_values
    assert found["extrapolation"]["new_values"] == pytest.approx(expected)


@pytest.mark.slow
def test_counts_are_one_survey_on_request_and_groups_are_one_each(command):
    table = write("t.csv", site=PLOTS, habitat=HABITATS)
    found = command("extrapolate", table, "--survey", "--coverage", "0.99", "--json").json
    expected = pm.extrapolate(pm.Survey(TABLE), coverage=0.99).needed
    assert found["extrapolation"]["needed"]["value"] == expected.value
    found = command("extrapolate", table, "--group", "habitat", "--json").json
    assert [(x["name"], x["extrapolation"]["units"]) for x in found["samples"]] == [
        ("wood", 6),
        ("heath", 6),
    ]


def test_a_filtered_table_is_said_to_be(command):
    reading = pm.load(write("t.csv", TABLE * (TABLE > 1), site=PLOTS))
    assert "The table looks filtered: its samples lack singletons" in reading.description
    assert "filtered" not in pm.load(write("t.csv", site=PLOTS)).description
