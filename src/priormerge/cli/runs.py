"""What each command does: read, ask the library, deliver."""

from collections.abc import Sequence
from typing import Any

from priormerge.analysis.allocations import compare_allocations
from priormerge.analysis.comparison import compare
from priormerge.analysis.forecasting import Forecast, forecast
from priormerge.analysis.inference import implications
from priormerge.analysis.rate import rate_of
from priormerge.analysis.regimes import regime_curve
from priormerge.analysis.samples import SampleComparison, compare_samples
from priormerge.analysis.settings import (
    Pair,
    Settings,
    checked_tolerance,
    natural_scale,
    pairs_of,
)
from priormerge.analysis.sweeping import sweep
from priormerge.analysis.tables import Row
from priormerge.checks import whole_number
from priormerge.cli.inputs import NamedPriors, parse_axis, parse_scale, read_source
from priormerge.cli.interrupts import start_workers
from priormerge.cli.options import Source, TableOutput, Yardstick
from priormerge.cli.outputs import Destinations
from priormerge.cli.progress import progress_bar
from priormerge.errors import InputError, SolverError
from priormerge.measures.data import Data
from priormerge.priors.dirichlet import DirichletProcess
from priormerge.priors.generalized_gamma import NormalizedGeneralizedGamma
from priormerge.priors.pitman_yor import PitmanYor
from priormerge.report import summaries, wording
from priormerge.report.document import Provenance

_FAMILIES = {
    "Dirichlet": DirichletProcess,
    "generalized gamma": NormalizedGeneralizedGamma,
    "Pitman-Yor": PitmanYor,
}
_RTOL = 1e-4
_REGIME_POINTS = 60


class Run:
    """One call of the command. Making it checks the outputs and reads the data."""

    def __init__(
        self,
        source: Source,
        output: TableOutput,
        priors: Sequence[str] | None = None,
        yardstick: Yardstick | None = None,
        *,
        seed: int | None = None,
        jobs: int = 1,
    ) -> None:
        self.destinations = Destinations(output, source.file)
        yardstick = yardstick or Yardstick()
        self.tolerance = checked_tolerance(yardstick.tolerance)
        scale = None if yardstick.scale is None else parse_scale(yardstick.scale)
        self.seed, self.jobs = seed, jobs
        self.priors = NamedPriors.parse(priors)
        with progress_bar("Reading"):
            self.reading, self.account = read_source(source)
        data = self.reading.data if self.reading else None
        self.scale = natural_scale(data) if scale is None else scale
        if jobs > 1 or jobs < 0:
            start_workers(jobs)

    @property
    def data(self) -> Data | None:
        """The one data set that was read, pooled if there are samples."""
        if self.reading and self.reading.allocations is not None:
            raise InputError("Allocations hold many partitions, and only compare takes them.")
        return self.reading.data if self.reading else None

    @property
    def required_data(self) -> Data:
        if (data := self.data) is None:
            raise InputError("Give a FILE, or try --example naegleria.")
        return data

    def compare(self, keep_order: bool, with_forecast: bool) -> None:
        """Every pair of priors: on one data set, on each sample too, or on each draw."""
        if self.reading and self.reading.allocations is not None:
            return self._compare_draws(self.reading.allocations, keep_order or with_forecast)
        data = self.required_data
        if keep_order and data.order is None:
            raise InputError("--keep-order needs a sequence of observations: counts have no order.")
        with progress_bar("Curves") as progress:
            result = compare(
                self.priors.given(data),
                data,
                **self._measuring,
                keep_order=keep_order,
                rng=self.seed,
                progress=progress,
            )
        results: list[object] = [result]
        if with_forecast or "report" in self.destinations.paths:
            results += [self._forecast_or_reason(pair) for pair in pairs_of(result.priors)]
        rows = result.rows()
        if self.reading and self.reading.samples:
            priors = self.priors.for_sample if self.priors.texts else None
            with progress_bar("Samples") as progress:
                each = compare_samples(
                    priors, self.reading.samples, data, **self._measuring, progress=progress
                )
            results, rows = [*results, each], each.rows()
        self._deliver(results, rows)

    def _compare_draws(self, allocations: Any, wants_sequence: bool) -> None:
        if wants_sequence:
            raise InputError("Allocations have no curves: drop --keep-order and --forecast.")
        if self.priors.note:
            self.priors.given(self.reading.data if self.reading else None)  # a typing error first
            raise InputError(
                "The partitions already reflect the sampler's prior, so nothing is fitted to them. "
                "Give parameters, such as dp(alpha=1) or dp(clusters=6, n=82)."
            )
        priors = self.priors.given(None)
        with progress_bar("Draws") as progress:
            result = compare_allocations(
                priors, allocations, self.tolerance, jobs=self.jobs, progress=progress
            )
        self._deliver([result], result.rows())

    def distance(self) -> None:
        """One bracket for each pair."""
        choice, data = self.priors.choice(self.data), self.data or Data.empty()
        settings = Settings.of(data, self.scale, _RTOL, None)
        with progress_bar("Distances"):
            pairs = [
                summaries.PairDistance(pair, settings.distance(pair, data), self.tolerance)
                for pair in pairs_of(choice.priors)
            ]
        result = summaries.Distances(pairs, choice, self.tolerance)
        self._deliver([result], result.rows())

    def forecast(self, **options: Any) -> None:
        """How much more data, for each pair. The options are those of `forecast`."""
        choice = self.priors.choice(self.data)
        found = [self._forecast(pair, **options) for pair in pairs_of(choice.priors)]
        pairs = [summaries.PairDistance(f.priors, f.distance, self.tolerance) for f in found]
        now = summaries.Distances(pairs, choice, self.tolerance)
        self._deliver([now, *found], [row for each in found for row in each.rows()])

    def _forecast(self, pair: Pair, **options: Any) -> Forecast:
        with progress_bar("Forecast") as progress:
            options |= {"rng": self.seed, "progress": progress}
            return forecast(pair[0], pair[1], self.data, **self._measuring, **options)

    def _forecast_or_reason(self, pair: Pair) -> Forecast | summaries.NoForecast:
        """A refused forecast must not cost the user the comparison that it follows."""
        try:
            return self._forecast(pair)
        except (InputError, SolverError) as error:
            return summaries.NoForecast(pair, str(error))

    def predict(self, more: float | None, level: float) -> None:
        """What each posterior predicts."""
        data = self.required_data
        priors = self.priors.given(data)
        with progress_bar("Predictions") as progress:
            result = implications(
                priors, data, more, level=level, rng=self.seed, jobs=self.jobs, progress=progress
            )
        self._deliver([result], result.rows())

    def sweep(self, alpha: str | None, sigma: str | None, family: str | None) -> None:
        """From the first prior, to a grid or to the other priors."""
        choice = self.priors.choice(self.data, least=1)
        reference, *others = choice.priors[-1:] if choice.used_data else choice.priors
        with progress_bar("Sweep") as progress:
            result = sweep(
                reference,
                self.data,
                others or None,
                alpha=parse_axis(alpha, "--alpha", log_spaced=True),
                sigma=parse_axis(sigma, "--sigma", log_spaced=False),
                family=family,
                **self._measuring,
                progress=progress,
            )
        note = wording.reference_note(choice) if choice.used_data else None
        self._deliver([result], result.rows(), note)

    def fit(self) -> None:
        """Each family at its maximum partition likelihood."""
        data = self.required_data
        with progress_bar("Fits"):
            fits = [summaries.Fit.of(name, family, data) for name, family in _FAMILIES.items()]
        result = summaries.Fits(fits, data.n, data.k)
        self._deliver([result], result.rows())

    def clusters(self, sizes: Sequence[float], with_probabilities: bool) -> None:
        """The number of clusters under each prior."""
        counts = sorted({whole_number("--n", size, least=1) for size in sizes})
        result = summaries.Clusters.of(self.priors.choice(None, 1), counts, with_probabilities)
        self._deliver([result], result.rows())

    def regime(self, laws: Sequence[str], largest: float) -> None:
        """A curve for each pair and each law of k."""
        choice, last = self.priors.choice(None), whole_number("--up-to", largest, least=1)
        sizes = [round(last ** (step / _REGIME_POINTS)) for step in range(_REGIME_POINTS)] + [last]
        regimes = []
        with progress_bar("Curves"):
            for pair in pairs_of(choice.priors):
                for law in laws:
                    curve = regime_curve(*pair, int(law) if law.isdecimal() else law, sizes)
                    rate = rate_of(curve, Data.empty(), self.tolerance)
                    regimes.append(summaries.Regime(law, curve, rate))
        self.account = wording.REGIME
        result = summaries.Regimes(regimes, choice)
        self._deliver([result], result.rows())

    @property
    def _measuring(self) -> dict[str, Any]:
        return {"tolerance": self.tolerance, "scale": self.scale, "jobs": self.jobs}

    def _deliver(
        self, results: Sequence[object], rows: list[Row], prior_note: str | None = None
    ) -> None:
        data = self.reading.data if self.reading else Data.empty()
        settings = {} if self.seed is None else {"Seed": str(self.seed)}
        account = self.account
        if self.reading and self.reading.samples and not isinstance(results[-1], SampleComparison):
            account += " The samples are pooled."
        provenance = Provenance(account, prior_note or self.priors.note, settings)
        layout = self.reading.layout if self.reading else None
        facts = {"n": data.n, "k": data.k, "layout": layout, "seed": self.seed}
        self.destinations.deliver(results, rows, provenance, facts)
