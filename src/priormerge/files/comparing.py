"""The public `compare_samples`, which reads a table into samples before it compares them."""

import inspect
from collections.abc import Mapping
from typing import Any

from priormerge.analysis import samples as analysis
from priormerge.files.account import Reading
from priormerge.files.questions import AmbiguousFileError
from priormerge.files.words import role


def compare_samples(
    priors: Any, samples: Any, pooled: Any = None, *arguments: Any, **options: Any
) -> analysis.SampleComparison:
    """`samples` may also be a `Reading`, or whatever `load` reads: a data frame, a sparse matrix
    or files. The pooled data are then taken from it too.
    """
    if not isinstance(samples, Mapping):
        reading = samples if isinstance(samples, Reading) else _loaded(samples)
        samples, pooled = reading.samples, reading.pooled if pooled is None else pooled
    return analysis.compare_samples(priors, samples, pooled, *arguments, **options)


def _loaded(source: Any) -> Reading:
    from priormerge.files.reading import load

    roles = {role(str(name)): name for name in getattr(source, "columns", ())}
    try:
        if "sample" in roles and roles.keys() & {"label", "count"}:
            return load(source, by=roles["sample"])
        return load(source, "table" if roles else None)
    except AmbiguousFileError as doubt:
        doubt.add_note("Give these options to load, and pass its result as the samples.")
        raise


compare_samples.__doc__ = "\n\n".join(
    inspect.getdoc(each) or "" for each in (analysis.compare_samples, compare_samples)
)
compare_samples.__signature__ = inspect.signature(analysis.compare_samples)  # type: ignore[attr-defined]
