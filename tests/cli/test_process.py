"""What only a process of its own can show."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import closing

import pytest

from priormerge.cli import progress

COMMAND = [sys.executable, "-m", "priormerge"]
SMALL = ["--example", "naegleria", "-p", "dp(alpha=1)", "-p", "py(theta=1, sigma=0.5)"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


def modules_imported_by(*arguments):
    done = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_help_imports_no_numerics():
    modules = modules_imported_by("compare", "--help")
    assert "typer" in modules
    assert not modules & {"numpy", "scipy"}


@pytest.mark.slow
def test_the_example_imports_nothing_heavy():
    modules = modules_imported_by("compare", "--example", "naegleria")
    assert "numpy" in modules
    heavy = {"scipy.stats", "scipy.integrate", "scipy.interpolate", "ot", "numba", "polars"}
    assert not modules & (heavy | {"matplotlib", "joblib", "jinja2"})


def test_version(command):
    assert command("--version").out.startswith("priormerge 0.")


@pytest.mark.slow
def test_a_closed_pipe_is_silent():
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    for extra in ([], ["--json"]):
        arguments = [*COMMAND, "distance", *SMALL, *extra]
        done = subprocess.run(arguments, stdout=writing_end, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (1, b"")
    os.close(writing_end)


@pytest.mark.slow
def test_workers_change_no_number(command):
    arguments = "sweep", *SMALL[:4], "--alpha", "1:9:5", "--json"
    assert json.loads(run(*arguments, "--jobs", "2").stdout) == command(*arguments).json


@pytest.mark.slow
def test_standard_input_and_a_terminal_that_knows_only_ascii():
    done = run(
        *("compare", "-", "--samples", "rows", *SMALL[2:]),
        input="site,a,b\nforêt,20,3\nbog,1,30\n",
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert done.stdout.startswith("Read standard input as table: n = 54, k = 2")
    assert r"for\xeat" in done.stdout


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_progress_bar_waits_for_long_work(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 60)
    with closing(progress.ProgressBar()) as bar:
        bar.stage("Curves")(1, 2)
    assert sys.stderr.getvalue() == ""

    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    with closing(progress.ProgressBar()) as bar:
        bar.stage("Reading")
        bar.stage("Curves")(1, 2)
        deadline = time.monotonic() + 30
        while not sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "50%" in sys.stderr.getvalue()


@pytest.mark.slow
def test_figures_ignore_the_backend_and_the_style_of_a_notebook(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\n")
    surroundings = {"MPLBACKEND": "not_installed", "MATPLOTLIBRC": str(tmp_path), "PATH": ""}
    done = run("compare", *SMALL, "--plot", tmp_path / "p.png", env=os.environ | surroundings)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "log"])
@pytest.mark.slow
def test_a_table_on_standard_output_is_added_to_the_log(command, tmp_path, name):
    arguments = ["fit", "--example", "naegleria", "--csv"]
    text = command(*arguments, "table.csv").out
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        done = subprocess.run([*COMMAND, *arguments, name], stdout=log, stderr=subprocess.PIPE)
    assert (tmp_path / "log").read_text() == "earlier\n" + (tmp_path / "table.csv").read_text()
    assert done.stderr.decode() == text


def test_two_outputs_cannot_share_standard_output(command):
    assert "Only one output" in command("distance", *SMALL, "--csv", "-", "--json").err


@pytest.mark.parametrize("name", ["distance", "mixture"])
def test_a_value_too_large_to_square_is_named(command, tmp_path, name):
    (tmp_path / "x.csv").write_text("x\n1.5\n2.5\n1e300\n")
    assert "The value 1e+300 is past the limit" in command(name, "x.csv").err
