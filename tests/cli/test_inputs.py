"""The options for reading, and several files on one command line."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PRIORS = ("-p", "dp(alpha=1)", "-p", "dp(alpha=5)")


@pytest.fixture
def files(command):
    Path("a.csv").write_text("species,count\noak,3\nelm,1\n")
    Path("b.csv").write_text("species,count\noak,2\n")
    return "a.csv", "b.csv"


def sizes(record):
    return [(each["name"], each["n"], each["k"]) for each in record["samples"]]


def test_several_files_are_one_sample_each(command, files):
    record = command("compare", *files, *PRIORS, "--json").json
    assert (record["n"], record["k"], sizes(record)) == (6, 2, [("a", 4, 2), ("b", 2, 1)])


def test_samples_that_cannot_be_matched_have_no_pooled_result(command, files):
    arguments = (*files, "--labels", "none", *PRIORS)
    record = command("compare", *arguments, "--json").json
    assert (record["k"], sizes(record)) == (None, [("a", 4, 2), ("b", 2, 1)])
    assert "not pooled" in command("compare", *arguments).words
    assert "cannot be pooled" in command("distance", *arguments).err


def test_no_input_is_written_over(command, files):
    for name in files:
        assert "Refusing" in command("compare", *files, *PRIORS, "--csv", name).err
        assert Path(name).read_text().startswith("species,count")


def test_draws_from_several_chains_are_compared(command):
    Path("z.csv").write_text(
        "chain,draw,z[0],z[1],z[2]\n0,0,0,0,1\n0,1,0,1,1\n1,0,0,1,2\n1,1,0,0,0\n"
    )
    record = command("compare", "z.csv", *PRIORS, "--json").json
    assert (record["n"], record["k"]) == (3, 2)
