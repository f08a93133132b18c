"""What was read, from a file or from the examples that ship with the package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from priormerge.arrays import Ints
from priormerge.data.censoring import censoring
from priormerge.data.observations import Data
from priormerge.data.survey import Survey, has_labels, least_kept
from priormerge.digits import percent
from priormerge.errors import InputError
from priormerge.files.words import counted, shown

LAYOUTS = ("values", "labels", "counts", "histogram", "table", "incidence", "allocations")


@dataclass(frozen=True, eq=False)
class Reading:
    """The data in a file, and an account of how they were read.

    Attributes:
        data: All observations, pooled over the samples. For allocations, the last draw's partition.
        layout: One of `LAYOUTS`.
        notes: The columns counted and left out, and everything skipped.
        samples: One data set for each site of a table, each value of `by`, or each file.
        allocations: Cluster labels, of shape (draws, n), or (chains, draws, n) where the source
            says which chain each draw is from.
        citation: The source of a built-in example.
        has_local_labels: Whether a label means something only within its own sample, as a row
            number or `clonotype1` does. Such samples cannot be matched, so `data` counts the
            labels of different samples as different.
        surveys: A `Survey` for each column of incidence frequencies, or each group of samples.
        columns: For values, the name of each column read, or else its position.
        rows: For values, the row of the table that each observation of `data` is in, counted from
            1 below the header. None for several files.
        sample_rows: The same for each of the `samples`.
        last_row: The number of that table's last row, which may have been skipped.
    """

    data: Data
    layout: str
    notes: tuple[str, ...] = ()
    samples: dict[str, Data] | None = None
    allocations: Ints | None = None
    citation: str | None = None
    has_local_labels: bool = False
    surveys: dict[str, Survey] | None = None
    columns: tuple[str, ...] = ()
    rows: Sequence[int] | Ints | None = None
    sample_rows: dict[str, Ints] | None = None
    last_row: int = 0

    @property
    def pooled(self) -> Data | None:
        """`data`; or None if the samples cannot be matched, so that their joint k is unknown."""
        return None if self.samples and self.has_local_labels else self.data

    @cached_property
    def survey(self) -> Survey | None:
        """The samples as the units of one survey; None unless their labels can be matched."""
        if self.surveys and not self.samples:
            return next(iter(self.surveys.values()))
        are_frequencies = any(each.table is None for each in (self.surveys or {}).values())
        if are_frequencies or self.has_local_labels or not self.samples:
            return None
        is_matched = all(map(has_labels, self.samples.values()))
        return Survey.from_samples(self.samples) if is_matched else None

    @cached_property
    def parts(self) -> Mapping[str, Data | Survey]:
        """What a question takes one by one: `surveys`, else `samples`. Presences are one survey."""
        every = (self.samples or {}).values()
        are_presences = len(every) > 1 and all(x.sizes.max(initial=1) == 1 for x in every)
        if are_presences and not self.surveys and self.survey:
            return {"all": self.survey}
        return self.surveys or self.samples or {}

    @property
    def size(self) -> str:
        """n and k, with the number of samples or draws."""
        if self.allocations is not None:
            *chains, draws, n = self.allocations.shape
            each = f"{counted(chains[0], 'chain')} of " if chains else ""
            return f"{each}{counted(draws, 'draw')} of n = {n:,} observations"
        size = f"n = {self.data.n:,}" + (f", k = {self.data.k:,}" if self.pooled else "")
        return size + (f" in {counted(len(self.samples), 'sample')}" if self.samples else "")

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences that say if the rarest labels look removed, or the last bin lumped."""
        is_counted = self.layout not in ("values", "allocations")
        if not is_counted or any(isinstance(each, Survey) for each in self.parts.values()):
            return ()
        if (
            len(self.parts) > 1
            and self.samples
            and (least := least_kept(self.samples.values())) > 1
        ):
            rare = "singletons" if least == 2 else f"labels seen fewer than {least:,} times"
            return (f"The table looks filtered: its samples lack {rare}, as after denoising.",)
        return censoring(self.data).notes

    @property
    def description(self) -> str:
        """One line: the layout, n and k, the notes, the commonest label, and any cautions."""
        account = "; ".join([f"{self.layout}: {self.size}", *self.notes, *self._remarks()])
        return ". ".join([account, *(caution.rstrip(".") for caution in self.cautions)])

    def _remarks(self) -> list[str]:
        data = self.pooled
        if data is None:
            return ["not pooled, since labels cannot be matched between the samples"]
        if self.layout in ("values", "allocations") or not data.n:
            return []
        name = ""
        if data.labels is not None and data.counts is not None:
            label = data.labels[data.counts.argmax()]
            name = f" {shown(label)}" if isinstance(label, str) else ""
        return [f"the commonest label{name} has {percent(data.sizes[-1] / data.n)} of n"]


def _naegleria() -> Reading:
    times_seen = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 17, 18, 27, 55]
    genes = [346, 57, 19, 12, 9, 5, 4, 2, 4, 5, 4, 1, 1, 1, 1, 1, 1]
    return Reading(
        Data.from_histogram(times_seen, genes),
        "histogram",
        notes=("expressed sequence tags from the aerobic cDNA library of Naegleria gruberi",),
        citation="Susko and Roger (2004), as tabulated by De Blasi et al. (2015)",
    )


# In km/s.
_GALAXIES = """
9172 9350 9483 9558 9775 10227 10406 16084 16170 18419 18552 18600 18927 19052 19070 19330 19343
19349 19440 19473 19529 19541 19547 19663 19846 19856 19863 19914 19918 19973 19989 20166 20175
20179 20196 20215 20221 20415 20629 20795 20821 20846 20875 20986 21137 21492 21701 21814 21921
21960 22185 22209 22242 22249 22314 22374 22495 22746 22747 22888 22914 23206 23241 23263 23484
23538 23542 23666 23706 23711 24129 24285 24289 24366 24717 24990 25633 26690 26995 32065 32789
34279
"""


def _galaxies() -> Reading:
    return Reading(
        Data.from_values([int(each) / 1000 for each in _GALAXIES.split()]),
        "values",
        notes=("velocities of galaxies in the Corona Borealis region, in 1,000 km/s",),
        citation="Postman, Huchra and Geller (1986), as tabulated by Roeder (1990)",
        columns=("velocity",),
    )


EXAMPLES = {"naegleria": _naegleria, "galaxies": _galaxies}


def example(name: str) -> Reading:
    """A built-in data set, with its `citation`.

    Returns a `Reading`. The counts of "naegleria" are from Susko and Roger (2004). The 82
    velocities of "galaxies" are those of Roeder (1990), from Postman, Huchra and Geller (1986).

    Examples:
        >>> pm.example("galaxies").data
        Data(n=82, k=82, values)
    """
    build = EXAMPLES.get(name.strip().lower())
    if build is None:
        raise InputError(f"There is no example {name!r}. Choose from: {', '.join(EXAMPLES)}.")
    return build()
