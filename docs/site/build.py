"""Build the documentation site: python docs/site/build.py [FOLDER]

The pages are written for a repository viewer. They are copied to FOLDER/docs, with the API
reference, and Zensical builds FOLDER/site from them. A broken link, reference or formula fails.
"""

import argparse
import html
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import yaml
from math_core import LatexError, LatexToMathML
from reference import SOURCE, reference_pages, with_linked_names

HERE = Path(__file__).resolve().parent
DOCS, ROOT = HERE.parent, HERE.parents[1]
#: The name on the site of each page.
NAMES = {
    ROOT / "README.md": "index.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    **{path: path.relative_to(DOCS).as_posix() for path in DOCS.rglob("*.md")},
}
#: Browsers set MathML badly without a font that is made for it.
FONT = "ziamath/fonts/STIXTwoMath-Regular.ttf"
LINK = re.compile(r"\[([^\[\]]*)\]\(([\w./-]+)(#[\w-]+)?\)")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build" / "manual")
    folder = parser.parse_args().folder.resolve()
    config, pages = config_and_pages()
    settings = folder / "mkdocs.yml"
    if settings.exists():
        shutil.rmtree(folder / "docs")
    shutil.copytree(DOCS / "figures", folder / "docs" / "figures")
    shutil.copy(HERE / "style.css", folder / "docs")
    shutil.copy(distribution("ziamath").locate_file(FONT), folder / "docs")
    settings.write_text(yaml.safe_dump(config), "utf-8")
    for name, text in pages.items():
        (folder / "docs" / name).parent.mkdir(exist_ok=True)
        (folder / "docs" / name).write_text(text, "utf-8")
    zensical = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    if subprocess.run(zensical, cwd=folder).returncode:
        sys.exit("The site has faults, which are named above.")
    for page in (folder / "site").rglob("*.html"):
        typeset(page)
    print(f"Open {folder / 'site' / 'index.html'}")


def config_and_pages():
    """Zensical's settings, and the Markdown of every page by its name on the site."""
    config = yaml.safe_load((HERE / "site.yml").read_text("utf-8"))
    if unlisted := [name for name in NAMES.values() if repr(name) not in repr(config["nav"])]:
        sys.exit(f"Add {', '.join(unlisted)} to nav in docs/site/site.yml.")
    pages = {name: relinked(path) for path, name in NAMES.items()}
    pages["library.md"] = with_linked_names(pages["library.md"])

    handler = config["plugins"][-1]["mkdocstrings"]["handlers"]["python"]
    handler["paths"] = [str(SOURCE)]
    handler["options"]["extensions"] = [f"{HERE / 'reference.py'}:SharedEntries"]
    (section,) = [entry["Reference"] for entry in config["nav"] if "Reference" in entry]
    for title, text in reference_pages(handler["options"]["filters"]).items():
        name = f"api/{title.lower().replace(' ', '-')}.md"
        pages[name] = text
        section.append({title: name})
    return config, pages


def relinked(page):
    """The page with its links as the site needs them. One to source code keeps only its text."""

    def relink(link):
        text, target, anchor = link.groups("")
        path = (page.parent / target).resolve()
        if not path.exists():
            sys.exit(f"{page.relative_to(ROOT)} links to {target}, which does not exist.")
        if path not in NAMES and path.parent != DOCS / "figures":
            return text
        name = NAMES.get(path, f"figures/{path.name}")
        address = Path(os.path.relpath(name, Path(NAMES[page]).parent)).as_posix()
        return f"[{text}]({address}{anchor})"

    text = re.sub(r"<!--.*?-->", "", page.read_text("utf-8"), flags=re.DOTALL)
    return LINK.sub(relink, text).replace('src="docs/', 'src="')


def typeset(page):
    """Set each formula of a built page as MathML, which browsers draw with no script."""
    converter = LatexToMathML(annotation=True)

    def mathml(formula):
        latex, is_displayed = html.unescape(formula[2]), formula[1] == "div"
        try:
            return converter.convert_with_local_state(latex, displaystyle=is_displayed)
        except LatexError as error:
            sys.exit(f"A formula of {page.name} cannot be set: {error}")

    page.write_text(FORMULA.sub(mathml, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
