"""Every page of the manual runs from top to bottom, and prints what it says that it prints.

CONTRIBUTING.md says what each kind of block means.
"""

import doctest
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from matplotlib import pyplot
from quoting import is_quoted
from typer.main import get_command

import priormerge as pm
from priormerge.cli.app import app
from priormerge.priors import families

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [path.relative_to(ROOT) for path in sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])]
RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
PUBLIC = {name: getattr(pm, name) for name in pm.__all__}
FUNCTIONS = [name for name, each in PUBLIC.items() if inspect.isfunction(each)]


def blocks(page):
    """The language and the text of each fenced block."""
    source = (ROOT / page).read_text("utf-8")
    found = re.findall(r"^( *)```(.*)\n((?s:.*?))^\1```", source, re.MULTILINE)
    return [(language, re.sub(f"(?m)^{indent}", "", text)) for indent, language, text in found]


def is_part(quote, record):
    """Whether the quoted JSON is within the record. A list is quoted by its first items."""
    if isinstance(quote, dict):
        return all(key in record and is_part(quote[key], record[key]) for key in quote)
    if isinstance(quote, list):
        return len(quote) <= len(record) and all(map(is_part, quote, record))
    return is_quoted(json.dumps(quote), json.dumps(record))


def run_shell(script, command):
    """What the script prints. What installs, tests or benchmarks is only checked to exist."""
    output = ""
    for line in script.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["priormerge", *arguments]:
                outcome = command(*arguments)
                assert outcome.status == (1 if "# refused" in line else 0), outcome.err
                output += outcome.out + outcome.err
            case ["make", target]:
                makefile = (ROOT / "Makefile").read_text("utf-8")
                (recipe,) = re.findall(rf"(?m)^{target}:.*\n(.*)", makefile)
                if recipe.startswith("\t$(BIN)/priormerge"):
                    output += run_shell(recipe.removeprefix("\t$(BIN)/"), command)
            case ["pip", "install", source]:
                project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
                assert source.startswith(".")
                assert set(re.findall(r"\w+", source)) <= set(project["optional-dependencies"])
            case ["python", path, *_]:
                assert (ROOT / path).is_file()
            case words:
                assert not words, f"The tests cannot run: {line}"
    return output


def run_r(script):
    """What the script prints, with this Python and its command on R's path."""
    if RSCRIPT is None:
        pytest.skip("R is not installed")
    Path("block.R").write_text(script)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"RETICULATE_PYTHON": sys.executable, "PATH": path}
    done = subprocess.run([RSCRIPT, "block.R"], env=settings, capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=str)
def test_page_runs(page, command, capsys, monkeypatch):
    families.families()  # loaded first, so that only what the page registers is undone
    monkeypatch.setattr(families, "_REGISTER", dict(families._REGISTER))
    variables, output = {"__name__": "__main__"}, ""
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), variables)
            output = capsys.readouterr().out
        elif language == "sh":
            output = run_shell(text, command)
        elif language == "r":
            output = run_r(text)
        elif language == "json":
            assert is_part(json.loads(text), json.loads(output)), f"{text}\nis not in\n{output}"
        else:
            assert language == "text"
            assert is_quoted(text, output), f"{text}\nis not in\n{output}"
    pyplot.close("all")


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ("A and B are\n0.449 apart", True),
        ("are 0.46 apart\n...\n1,200 more", True),
        ("are 0.49 apart", False),
        ("are 0.449 merged", False),
        ("1,200 more\n...\nA and B", False),
    ],
)
def test_a_stale_quote_is_caught(quote, holds):
    assert is_quoted(quote, "A and  B are 0.4491 apart, and need 1,190 more.") == holds


@pytest.mark.slow
def test_the_first_answer_fits_a_screen(command):
    assert len(command("compare", "--example", "naegleria").out.splitlines()) <= 50


def test_the_manual_names_every_command_and_option():
    reference = "".join(
        (DOCS / f"{p}.md").read_text("utf-8") for p in ("command", "files", "output")
    )
    for name, each in get_command(app).commands.items():
        flags = [flag for option in each.params for flag in option.opts if flag.startswith("--")]
        assert [word for word in (name, *flags) if f"`{word}" not in reference] == []


@pytest.mark.parametrize("module", [pm, pm.theory])
def test_each_public_function_says_what_it_returns(module):
    for name in module.__all__:
        if inspect.isfunction(function := getattr(module, name)):
            assert "Returns" in function.__doc__, name


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in PUBLIC[name].__doc__])
def test_the_example_in_a_docstring_runs(name, monkeypatch, tmp_path):
    families.families()
    monkeypatch.setattr(families, "_REGISTER", dict(families._REGISTER))
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"pm": pm}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.DocTestRunner(optionflags=flags).run(example).failed == 0


def test_each_public_function_has_an_example():
    assert [name for name in FUNCTIONS if ">>>" not in PUBLIC[name].__doc__] == []


def test_the_overview_has_every_public_name():
    overview = (DOCS / "library.md").read_text("utf-8")
    assert [name for name in pm.__all__ if not re.search(rf"`{name}\b", overview)] == []
