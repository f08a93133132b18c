"""Finds the `View` of a result, in the `VIEWS` of the subject that the result belongs to.

A view is imported only when its result is shown, so no command pays for another's imports.
"""

import pkgutil
from collections.abc import Sequence
from typing import Any

from priormerge.errors import InputError
from priormerge.questions.samples import BySample
from priormerge.report.samples import SamplesView
from priormerge.report.view import View

_SUBJECTS = ("merging", "species", "mixtures")


def views_of(results: Sequence[object]) -> list[View[Any]]:
    """A view for each result, in order. One that `gathers` takes all the results of its kind."""
    kinds = list(map(_kind_of, results))
    views: list[View[Any]] = []
    for place, (result, kind) in enumerate(zip(results, kinds, strict=True)):
        if isinstance(result, BySample):
            views.append(SamplesView(result, kind))
        elif not kind.gathers:
            views.append(kind(result))
        elif kinds.index(kind) == place:
            views.append(kind([each for at, each in enumerate(results) if kinds[at] is kind]))
    return views


def _kind_of(result: object) -> Any:
    if isinstance(result, BySample):
        result = result.fullest
    for ancestor in type(result).__mro__:
        for subject in _SUBJECTS:
            package = f"priormerge.{subject}.views"
            if name := pkgutil.resolve_name(f"{package}:VIEWS").get(ancestor.__name__):
                return pkgutil.resolve_name(f"{package}.{name}")
    raise InputError(
        "A report takes results such as those of compare, forecast, implications and sweep, "
        f"not a {type(result).__name__}."
    )
