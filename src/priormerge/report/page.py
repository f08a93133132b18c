"""A report as one HTML page, which needs no other file, no script and no network."""

import base64
from importlib.resources import files

from priormerge.errors import InputError
from priormerge.files.writing import FilePath, write_whole
from priormerge.report.canvas import image_of
from priormerge.report.composing import Composition
from priormerge.report.document import Document, Finding, Picture, Provenance, Table, printable


def html_report(*results: object, source: str | None = None) -> str:
    """The page for these results: verdicts in words, figures, settings and a paragraph for a paper.

    Returns the text of one HTML file, which needs no other.

    Args:
        results: Any results, such as those of `compare`, `forecast`, `implications` and `sweep`,
            for one set of priors, in the order to show them.
        source: A sentence that says what the data are.

    >>> import priormerge as pm
    >>> pm.html_report(pm.extrapolate(pm.example("naegleria").data))[:15]
    '<!DOCTYPE html>'
    """
    if not results:
        raise InputError("A report needs at least one result, such as that of compare.")
    return page_of(Composition(results, Provenance(source)).document())


def write_report(path: FilePath, *results: object, source: str | None = None) -> None:
    """Write `html_report(*results)` to a file, whole or not at all. Returns nothing.

    >>> import priormerge as pm
    >>> pm.write_report("fits.html", pm.fit(pm.example("naegleria").data))
    """
    write_whole(path, html_report(*results, source=source))


def page_of(document: Document) -> str:
    """The document as HTML."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_url"] = _data_url
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["finding"] = lambda block: isinstance(block, Finding)
    template = files("priormerge.report").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(document=document)


def _data_url(picture: Picture) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(image_of([picture], "svg")).decode()
