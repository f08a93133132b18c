import ctypes
import os
from pathlib import Path

import pytest

EXAMPLE = ("--example", "naegleria")
TWO = ("-p", "dp(alpha=1)", "-p", "dp(alpha=2)")


def replace_the_work(monkeypatch, work):
    monkeypatch.setattr("priormerge.compare", lambda *arguments, **options: work())


def raising(error):
    def work():
        raise error

    return work


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["compare"], 1, "Give a FILE"),
        (["compare", "--bogus"], 2, "--bogus"),
        (["compare", *EXAMPLE, "--tolerance", "1", "--tolerance=2"], 2, "given 2 times"),
        (["sweep", *EXAMPLE, "--alpha", "1", "--theta", "2"], 2, "given 2 times"),
        (["fit", "x.csv", "--header", "--no-header"], 2, "given 2 times"),
        (["nope"], 2, "nope"),
        (["compare", *EXAMPLE, "--tolerance", "x"], 2, "--tolerance"),
        (["compare", *EXAMPLE, "--tolerance", "nan"], 1, "tolerance"),
        (["compare", *EXAMPLE, "--seed", "-1"], 2, "--seed"),
        (["compare", *EXAMPLE, "--scale", "wide"], 1, "--scale"),
        (["compare", *EXAMPLE, "--layout", "counts"], 1, "--layout"),
        (["compare", *EXAMPLE, "--keep-order"], 1, "no order"),
        (["compare", *EXAMPLE, "-p", "dp(alpha=1)"], 1, "at least 2"),
        (["compare", *EXAMPLE, *TWO, "-p", "dp(alpha=-1)"], 1, "alpha"),
        (["compare", *EXAMPLE, "file.csv"], 1, "not both"),
        (["compare", "no\nsuch\x1b[2Jfile"], 1, r"such\x1b[2Jfile"),
        (["distance"], 1, "--prior"),
        (["distance", "-p", "dp(fit)", *TWO], 1, "needs data"),
        (["sweep", *TWO[:2], "--alpha", "1:2:1e9"], 1, "limit"),
        (["clusters", *TWO, "--probabilities"], 2, "--n"),
    ],
)
def test_a_failure_is_one_line(command, arguments, status, cause):
    outcome = command(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["--csv", "./data.csv"], "over the input"),
        (["--report", "missing/r.html"], "folder"),
        (["--plot", "figure.txt"], ".png"),
        (["--csv", "same", "--report", "./same"], "same file name"),
    ],
)
def test_destinations_are_checked_before_the_work(command, monkeypatch, outputs, cause):
    Path("data.csv").write_text("a\nb\na\n")
    replace_the_work(monkeypatch, lambda: pytest.fail("the work began"))
    assert cause in command("compare", "data.csv", *outputs).err
    assert Path("data.csv").read_text() == "a\nb\na\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (MemoryError(), 1, "Out of memory"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (ZeroDivisionError("two\nlines"), 1, "Unexpected ZeroDivisionError: two lines"),
    ],
)
def test_no_file_is_left_if_a_later_one_fails(command, monkeypatch, error, status, words):
    monkeypatch.delenv("PRIORMERGE_TRACEBACK", raising=False)
    monkeypatch.setattr("priormerge.report.page.page_of", lambda document: raising(error)())
    outputs = "--csv", "t.csv", "--report", "r.html"
    outcome = command("compare", *EXAMPLE, *TWO, *outputs)
    assert (outcome.status, outcome.err.count("\n"), os.listdir()) == (status, 1, [])
    assert words in outcome.err


def test_an_interrupt_lost_in_a_callback_is_still_an_interrupt(command, monkeypatch):
    def compile_kernel():
        ctypes.CFUNCTYPE(None)(raising(KeyboardInterrupt()))()
        raise RuntimeError("no compiled object yet")

    replace_the_work(monkeypatch, compile_kernel)
    outcome = command("compare", *EXAMPLE)
    assert (outcome.status, outcome.err) == (130, "priormerge: interrupted\n")
