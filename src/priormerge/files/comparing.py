"""The public `compare_samples`, which reads a table into samples before it compares them."""

from collections.abc import Mapping
from typing import Any

from priormerge.analysis import samples as analysis
from priormerge.files.account import Reading
from priormerge.files.questions import AmbiguousFileError
from priormerge.files.words import role
from priormerge.measures.data import Data


def compare_samples(
    priors: analysis.SamplePriors,
    samples: Any,
    pooled: Data | None = None,
    tolerance: float = 0.02,
    **options: Any,
) -> analysis.SampleComparison:
    """The distance and verdict for every pair of priors, in each sample and in the pooled data.

    A sample that is empty, or for which a fit or a distance is refused, gets a row that says so.
    If that is true of every sample, the first cause is raised instead.

    Returns a `SampleComparison`, with a row for each sample and pair. The distance is that of
    Catalano and Lavenant (2026).

    Args:
        priors: Priors or strings, of which those such as `py(fit)` are fitted to each sample; or a
            function from a sample to its priors; or None to choose them as `compare` would.
        samples: Each sample's name and data; or a `Reading`, or whatever `load` reads, which then
            gives the pooled data too.
        pooled: All the samples together. Without it there is no pooled row: only you know
            whether a label means the same in two samples.
        options: `more`, `threshold`, `scale`, `rtol`, `metric`, `jobs` and `progress`, as for
            `compare`. The scale "sd" is each sample's own, so its verdicts are as if it were alone.
            If `rtol` is not given and there are over 100 samples, it is 0.01 but for close calls,
            and nothing is simulated. The bounds still hold, but are a few percent wider, and more
            verdicts stay undecided.
    """
    if not isinstance(samples, Mapping):
        reading = samples if isinstance(samples, Reading) else _loaded(samples)
        samples, pooled = reading.samples, reading.pooled if pooled is None else pooled
    return analysis.compare_samples(priors, samples, pooled, tolerance, **options)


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
