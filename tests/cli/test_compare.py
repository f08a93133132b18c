import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import priormerge as pm

pytestmark = pytest.mark.slow

EXAMPLE = ("--example", "naegleria")
TWO = ("--prior", "dp(alpha=10)", "--prior", "ngg(alpha=30, sigma=0.6)")
DIRICHLET = ("--prior", "dp(alpha=1)", "--prior", "dp(alpha=3)")
PAIR_KEYS = {"priors", "lower", "upper", "adapted", "jumps", "atoms", "predictive", "verdict"}
VALUES = np.random.default_rng(0).normal(20, 4, 12).round(2)


def write(name, lines):
    Path(name).write_text("\n".join(map(str, lines)) + "\n", encoding="utf-8")
    return name


def on_line(unit=1):
    base = f"base=norm({20 * unit}, {5 * unit})"
    return "-p", f"dp(alpha=1, {base})", "-p", f"dp(alpha=4, {base})"


def assert_has_the_promised_keys(record):
    assert {"n", "k", "pairs"} <= set(record)
    for pair in record["pairs"]:
        assert set(pair) >= PAIR_KEYS
        assert len({len(pair["curve"][key]) for key in ("n", "lower", "upper", "adapted")}) == 1
        assert pair["curve"]["upper"][-1] == pair["upper"]


def test_json_holds_the_numbers_of_the_library(command):
    write("counts.txt", [40, 9, 3, 1, 1])
    record = command("compare", "counts.txt", "--layout", "counts", *TWO, "--json").json
    assert_has_the_promised_keys(record)
    (pair,) = record["pairs"]
    expected = pm.distance(*map(pm.parse_prior, TWO[1::2]), pm.Data.from_counts([40, 9, 3, 1, 1]))
    assert (record["n"], record["k"], pair["priors"]) == (54, 5, list(TWO[1::2]))
    for field in PAIR_KEYS - {"priors", "verdict"}:
        assert pair[field] == getattr(expected, field)


def test_what_json_cannot_hold_is_null(command):
    same = ("-p", "dp(alpha=1)") * 2
    (pair,) = command("compare", *EXAMPLE, *same, "--json").json["pairs"]
    assert (pair["upper"], pair["verdict"], pair["rate"]["slope"]) == (0, "merged", None)


def test_the_seed_moves_curves_but_not_distances(command):
    first, again, other = (
        command("compare", *EXAMPLE, *DIRICHLET[:2], *TWO[2:], "--json", "--seed", seed).json
        for seed in "112"
    )
    assert first == again
    assert first["pairs"][0]["upper"] == other["pairs"][0]["upper"]
    assert first["pairs"][0]["curve"]["upper"] != other["pairs"][0]["curve"]["upper"]


def test_keep_order_follows_the_file(command):
    write("labels.txt", "aaaabcd")
    arguments = "labels.txt", "--layout", "labels", "--no-header", *TWO, "--keep-order", "--json"
    curve = command("compare", *arguments).json["pairs"][0]["curve"]
    assert curve["k"] == [0, 1, 1, 1, 1, 2, 3, 4]


def test_a_change_of_units_changes_nothing(command):
    uppers = []
    for unit in (1, 1000):
        write("x.csv", VALUES * unit)
        arguments = "x.csv", "--layout", "values", *on_line(unit), "--scale", str(5 * unit)
        uppers.append(command("compare", *arguments, "--json").json["pairs"][0]["upper"])
    assert uppers[0] == pytest.approx(uppers[1], rel=1e-4)


def test_on_the_line_every_output_states_the_scale(command):
    write("x.csv", VALUES)
    sentence = "The scale is 5: values more than 2 x scale = 10 apart count as fully different."
    outputs = "--report", "r.html", "--plot", "p.svg", "--csv", "t.csv", "--tolerance", "1"
    assert sentence in command("compare", "x.csv", *on_line(), "--scale", "5", *outputs).words
    assert Path("r.html").read_text("utf-8").count(sentence) == 2  # also in the paragraph
    assert "The scale is 5: values more than" in Path("p.svg").read_text("utf-8")
    assert next(csv.DictReader(Path("t.csv").read_text().splitlines()))["scale"] == "5.0"
    record = command("compare", "x.csv", *on_line(), "--scale", "sd", "--json").json
    assert record["scale"] == pytest.approx(VALUES.std(ddof=1))
    assert "2 x scale" in record["scale_note"]


def test_values_are_not_silently_taken_for_labels(command):
    write("x.csv", VALUES)
    refused = command("compare", "x.csv", *DIRICHLET)
    assert refused.status == 1
    assert "base=norm(" in refused.err
    assert "--layout labels" in refused.err
    assert command("compare", "x.csv", *DIRICHLET, "--layout", "labels", "--json").json["k"] == 12


def test_a_table_gives_the_pooled_result_and_each_sample(command):
    write("t.csv", ["site,a,b,c", "north,30,4,1", "bare,0,0,0", "south,2,0,9"])
    priors = "-p", "dp(fit)", "-p", "dp(alpha=20)"
    record = command("compare", "t.csv", "--samples", "rows", *priors, "--json").json
    assert_has_the_promised_keys(record)
    assert (record["n"], record["k"], record["choice"]["used_data"]) == (46, 3, True)
    north, bare, south = record["samples"]
    assert (bare["pairs"], bare["problem"]) == ([], "The sample has no observations.")
    assert south["priors"][0] == str(pm.DirichletProcess.fit(pm.Data.from_counts([2, 9])))
    assert north["priors"][0] != south["priors"][0]


def test_names_stay_text_and_no_number_is_cut(command, monkeypatch):
    names = ["=1+1", "[red]x[/red]", "a\x1b[2Jb", ":smile:", "long name " * 12 + "end"]
    write("[b].csv", ["site,a,b", *(f"{name},1000000000,7" for name in names)])
    arguments = "compare", "[b].csv", "--samples", "rows", *DIRICHLET, "--csv", "out.csv"
    out = command(*arguments).out
    assert max(map(len, out.splitlines())) <= 80
    assert "\x1b" not in out
    for shown in ("[b].csv", "=1+1", "[red]x[/red]", r"a\x1b[2Jb", ":smile:"):
        assert shown in out
    assert Path("out.csv").read_text().splitlines()[1].startswith("'=1+1,")
    monkeypatch.setenv("COLUMNS", "30")
    for text in (out, command(*arguments).out):
        assert text.count(" 1,000,000,007 ") == len(names)
        assert "…" not in text


def test_a_refused_forecast_leaves_the_comparison(command):
    write("h.txt", ["1 600000000000000"])
    arguments = "h.txt", "--layout", "histogram", *DIRICHLET, "--forecast", "--json"
    record = command("compare", *arguments).json
    assert record["pairs"][0]["verdict"] == "merged"
    assert "past the limit" in record["forecasts"][0]["problem"]


@pytest.mark.parametrize("name", ["compare", "distance", "sweep"])
def test_by_default_the_unit_does_not_matter(command, name):
    uppers = []
    for unit in (1, 1000):
        write("x.csv", VALUES * unit)
        record = command(name, "x.csv", "--layout", "values", *on_line(unit), "--json").json
        assert record["scale"] == pytest.approx(unit * VALUES.std(ddof=1))
        uppers.append(record.get("pairs", record.get("sweep"))[0]["upper"])
    assert uppers[0] == pytest.approx(uppers[1], rel=1e-4)


def test_compare_takes_the_spread_only_when_it_chooses_the_priors():
    data = pm.Data.from_values(VALUES)
    chosen = pm.compare(None, data, n=[])
    assert chosen.scale == pytest.approx(VALUES.std(ddof=1))
    assert pm.compare(chosen.priors, data, n=[]).scale == 1
    assert pm.compare(None, pm.Data.from_values([2.5, 2.5]), n=[]).scale == 1


def test_without_repeats_no_wait_is_printed(command):
    write("h.txt", ["1 80"])
    priors = "-p", "dp(alpha=1)", "-p", "py(theta=1, sigma=0.5)"
    arguments = "compare", "h.txt", "--layout", "histogram", *priors, "--report", "r.html"
    for words in (command(*arguments).words, Path("r.html").read_text("utf-8")):
        assert "unlikely to help" in words
        assert "no wait is estimated" in words
        assert "should bring the posteriors" not in words
        assert "median" not in words


def test_nothing_is_promised_of_priors_that_a_refit_would_move(command):
    write("h.txt", ["1000 5"])
    arguments = "forecast", "h.txt", "--layout", "histogram", "-p", "dp(alpha=1)", "-p"
    assert "No further data can part" in command(*arguments, "dp(alpha=0.5)").words
    words = command(*arguments, "dp(fit)").words
    assert "No further data" not in words
    assert "refitted to further data could part" in words


def test_a_wide_error_is_printed_as_an_interval():
    priors = [pm.DirichletProcess(alpha=alpha) for alpha in (1, 2)]
    result = pm.compare(priors, pm.Data.from_counts([3, 1]))
    (pair,) = result.pairs
    wide = replace(pair.distance, adapted=0.146, error=0.146)
    result = replace(result, pairs=(replace(pair, distance=wide),))
    for table in (pm.html_report(result), result._repr_html_()):
        assert "<td>0 to 0.30</td>" in table


def test_accents_get_the_mark_that_excel_needs(command):
    for site, start in (("forêt", b"\xef\xbb\xbfsample,"), ("forest", b"sample,")):
        write("t.csv", ["site,a,b", f"{site},20,3", "bog,1,30"])
        command("compare", "t.csv", "--samples", "rows", *DIRICHLET, "--csv", "out.csv")
        assert Path("out.csv").read_bytes().startswith(start)
        assert site in Path("out.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(("unit", "is_said"), [(1, False), (1000, True)])
def test_a_column_that_outweighs_the_others_is_said_to(command, unit, is_said):
    np.save("x.npy", np.array([[0.1, 0.4], [1.3, -1.0], [2.2, 1.5]]) * [1, unit])
    words = command("distance", "x.npy", "--layout", "values", "--column", "1:2").words
    assert ("mostly about the wider column" in words) == is_said
