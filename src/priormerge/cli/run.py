"""What every command does around its own work: check the outputs, read, and deliver."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from priormerge.cli.inputs import NamedPriors, parse_scale, read_source, uneven_columns_note
from priormerge.cli.interrupts import start_workers
from priormerge.cli.options import Source, TableOutput, Yardstick
from priormerge.cli.outputs import Destinations
from priormerge.cli.progress import ProgressBar
from priormerge.data.observations import Data, as_data
from priormerge.data.pooling import pool
from priormerge.data.survey import Survey
from priormerge.errors import InputError
from priormerge.files.reading_result import Reading
from priormerge.files.words import counted
from priormerge.merging.settings import checked_tolerance, natural_scale
from priormerge.priors.strings import names_beta_jumps
from priormerge.questions.choice import Choice
from priormerge.questions.workers import Progress
from priormerge.report.composing import Composition
from priormerge.report.document import Provenance


class Run:
    """One call of the command. Use `running`, which keeps a progress bar over all of it.

    Attributes:
        reading: What was read, if a file or an example was named.
        account: The sentence that opens the output.
        priors: Those named with --prior.
    """

    def __init__(
        self,
        bar: ProgressBar,
        source: Source,
        output: TableOutput,
        priors: Sequence[str] | None,
        yardstick: Yardstick | None,
        seed: int | None,
        jobs: int | None,
        wants: str | None,
    ) -> None:
        self._bar, self.seed, self.jobs = bar, seed, jobs
        metadata = getattr(source, "metadata", None)
        self.destinations = Destinations(output, [*(source.files or []), *filter(None, [metadata])])
        measures_distances, yardstick = yardstick is not None, yardstick or Yardstick()
        self.tolerance = checked_tolerance(yardstick.tolerance)
        scale = None if yardstick.scale is None else parse_scale(yardstick.scale)
        self.priors = NamedPriors.parse(priors)
        self.stage("Reading")
        self.reading, self.account = read_source(source, wants)
        data = self.reading.data if self.reading else None
        self.scale = natural_scale(data) if scale is None else scale
        if measures_distances and data is not None:
            self.account += uneven_columns_note(data)
        self.stage("Preparing the priors")
        if jobs and jobs != 1:
            start_workers(jobs)

    @cached_property
    def data(self) -> Data | None:
        """The one data set that was read, pooled if there are samples."""
        if self.reading and self.reading.allocations is not None:
            raise InputError("Allocations hold many partitions, and only compare takes them.")
        if self.reading and self.reading.pooled is None:
            raise InputError(
                "Labels cannot be matched between these samples, so they cannot be pooled. "
                "Give one at a time, or use compare, which takes each on its own."
            )
        if self.reading is None:
            return None
        for part in self.reading.parts.values():
            as_data(part)  # which refuses a survey
        return pool(self.reading.samples or {}, self.reading.data)

    @property
    def required_data(self) -> Data:
        """The same, for a command that cannot do without."""
        if (data := self.data) is None:
            raise InputError("Give a FILE, or try --example naegleria.")
        return data

    def presences(self) -> Survey | None:
        """The survey, if beta jumps were named or nothing but presences was read."""
        reading, survey = self.reading, self.only_survey
        if reading and reading.surveys and not survey:
            raise InputError(
                f"There are {len(reading.surveys):,} surveys, and priors are compared on one at a "
                "time: pick it with --column. To compare the surveys, use diversity."
            )
        if reading and any(map(names_beta_jumps, self.priors.texts)):
            survey = survey or reading.survey
        if survey:
            self.account += f" Only presences are used, in {counted(survey.units, 'unit')}."
        return survey

    @property
    def only_survey(self) -> Survey | None:
        """What was read, if it is nothing but one survey."""
        parts = list(self.reading.parts.values()) if self.reading else []
        return parts[0] if len(parts) == 1 and isinstance(parts[0], Survey) else None

    @property
    def measuring(self) -> dict[str, Any]:
        """The keywords that every function which judges distances takes."""
        return {"tolerance": self.tolerance, "scale": self.scale, "jobs": self.jobs}

    def choice(self, least: int = 2) -> Choice:
        """The priors named or, if none were, those that the data choose."""
        return self.priors.choice(self.data, least)

    def ask(self, of_one: Callable[[Any], object], of_each: Callable[[Reading], object]) -> None:
        """Deliver the answer for each sample or group, or else for the one data set or survey."""
        if survey := self.only_survey:
            self.deliver(of_one(survey), is_pooled=False)
        elif self.reading and self.reading.parts:
            self.deliver(of_each(self.reading), is_pooled=False)
        else:
            self.deliver(of_one(self.required_data))

    def workers(self, useful: int) -> int | None:
        """Those asked for with --jobs or else, as far as there are cores, so many."""
        if self.jobs is not None or useful < 2:
            return self.jobs
        from joblib import cpu_count

        if (jobs := min(useful, cpu_count())) > 1:
            start_workers(jobs)
        return jobs

    def stage(self, label: str) -> Progress | None:
        """Name the work that follows on the progress bar. Returns the library's `progress`."""
        return self._bar.stage(label)

    def deliver(
        self,
        *results: object,
        table: Sequence[object] | None = None,
        prior_note: str | None = None,
        is_pooled: bool = True,
    ) -> None:
        """Write the files that were asked for, and print.

        Args:
            table: The results whose rows go to --csv; by default the first.
            prior_note: How the data chose the priors, where no result records it.
            is_pooled: False if the results keep the samples apart.
        """
        reading = self.reading
        data = reading.data if reading else Data.empty()
        pooled = " The samples are pooled, with their individuals taken as independent." * bool(
            is_pooled and reading and reading.samples
        )
        settings = {} if self.seed is None else {"Seed": str(self.seed)}
        provenance = Provenance(self.account + pooled, prior_note or self.priors.note, settings)
        composition = Composition(results, provenance)
        self.stage("Writing")
        self.destinations.write(composition, table or results[:1])
        self._bar.close()
        layout = reading.layout if reading else None
        k = None if reading and reading.pooled is None else data.k
        facts = {"n": data.n, "k": k, "layout": layout, "seed": self.seed}
        self.destinations.show(composition, facts)


@contextmanager
def running(
    source: Source,
    output: TableOutput,
    priors: Sequence[str] | None = None,
    yardstick: Yardstick | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = 1,
    wants: str | None = None,
) -> Iterator[Run]:
    """Check the outputs and read the data, and yield the `Run` that delivers the results.

    A command on species `wants` "labels", which settles some files and orders the offers.
    """
    bar = ProgressBar()
    try:
        yield Run(bar, source, output, priors, yardstick, seed, jobs, wants)
    finally:
        bar.close()
