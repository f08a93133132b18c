"""Each tutorial runs from top to bottom, and prints what it says that it prints."""

import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

DOCS = Path(__file__).parents[2] / "docs"
NUMBER = r"(-?\d+(?:[.,]\d+)*(?:e-?\d+)?)"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def assert_quoted(quote, output):
    """The words are exact. Numbers may differ by 5%, so that a sharper bound breaks nothing."""
    parts = re.split(NUMBER, " ".join(quote.split()))
    found = re.search(NUMBER.join(map(re.escape, parts[::2])), " ".join(output.split()))
    assert found, f"{quote}\nis not in\n{output}"
    printed, quoted = (
        [float(n.replace(",", "")) for n in ns] for ns in (found.groups(), parts[1::2])
    )
    assert printed == pytest.approx(quoted, rel=0.05)


@pytest.mark.parametrize("name", ["ecologist", "genomics", "mixtures", "theorist"])
def test_tutorial(name, command, capsys):
    page, variables, output = blocks(DOCS / "tutorials" / f"{name}.md"), {}, ""
    assert {language for language, _ in page} == {"python", "sh", "text"}
    for language, code in page:
        if language == "python":
            exec(code, variables)
            output = capsys.readouterr().out
        elif language == "sh":
            program, *arguments = shlex.split(code.replace("\\\n", " "))
            outcome = command(*arguments)
            assert (program, outcome.status) == ("priormerge", 0), outcome.err
            output = outcome.out
        else:
            assert_quoted(code, output)
    pyplot.close("all")


def test_the_reference_names_every_command_and_option():
    from typer.main import get_command

    from priormerge.cli.app import app

    reference = (DOCS / "command.md").read_text("utf-8")
    for name, each in get_command(app).commands.items():
        flags = [flag for option in each.params for flag in option.opts if flag.startswith("--")]
        assert [word for word in (name, *flags) if f"`{word}" not in reference] == []


def test_the_python_in_the_reference_runs(command):
    (code,) = [code for language, code in blocks(DOCS / "command.md") if language == "python"]
    exec(code, {})
    pyplot.close("all")
    assert "The spring survey." in Path("report.html").read_text("utf-8")


def test_the_reference_quotes_the_answer_and_it_fits_a_screen(command):
    (_, line), (_, quote), *_ = blocks(DOCS / "command.md")
    output = command(*shlex.split(line)[1:]).out
    assert_quoted(quote, output)
    assert len(output.splitlines()) <= 45
