"""The data sets that ship with the package."""

from priormerge.errors import InputError
from priormerge.files.account import Reading
from priormerge.measures.data import Data


def _naegleria() -> Reading:
    times_seen = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 17, 18, 27, 55]
    genes = [346, 57, 19, 12, 9, 5, 4, 2, 4, 5, 4, 1, 1, 1, 1, 1, 1]
    return Reading(
        Data.from_histogram(times_seen, genes),
        "histogram",
        notes=("expressed sequence tags from the aerobic cDNA library of Naegleria gruberi",),
        citation="Susko and Roger (2004), as tabulated by De Blasi et al. (2015)",
    )


EXAMPLES = {"naegleria": _naegleria}


def example(name: str) -> Reading:
    """A built-in data set, with its `citation`.

    Returns a `Reading`. The counts of "naegleria" are from Susko and Roger (2004).
    """
    build = EXAMPLES.get(name.strip().lower())
    if build is None:
        raise InputError(f"There is no example {name!r}. Choose from: {', '.join(EXAMPLES)}.")
    return build()
