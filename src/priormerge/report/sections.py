"""The tables, findings and figures for each result on one data set."""

from collections.abc import Sequence
from functools import partial

from priormerge import digits
from priormerge.analysis.choosing import Boundary
from priormerge.analysis.comparison import Comparison, PairComparison
from priormerge.analysis.forecasting import Forecast
from priormerge.analysis.inference import Implications
from priormerge.analysis.sweeping import Sweep
from priormerge.report import figures, text, waits, wording
from priormerge.report.document import Finding, Picture, Section, Table
from priormerge.report.figures.canvas import height_for_rows
from priormerge.report.summaries import (
    Clusters,
    Distances,
    Fits,
    NoForecast,
    PairDistance,
    Regimes,
)
from priormerge.report.text import Names

_BRACKETS = (
    "The line is the upper bound, and the shading reaches down to the lower bound: the distance "
    "lies within it."
)
_TERMS = (
    "The two terms of W_AD. The jump term compares how the posteriors split their mass, and the "
    "atom term where they put it."
)
# Cluster numbers less likely than this under every prior are left to the CSV and the JSON.
_LEAST_PROBABILITY = 1e-3


def comparison(result: Comparison, names: Names, is_pooled: bool) -> list[Section]:
    """The distances, then the answers for each pair."""
    order = wording.order_note(result.pairs[0].curve)
    found = [
        Finding(names.pair(pair.priors), wording.findings(pair), pair.verdict)
        for pair in result.pairs
    ]
    pictures = [Picture(partial(figures.curves, result), f"{_BRACKETS} {order}")]
    pictures += [
        Picture(partial(figures.terms, pair, names=names), _TERMS, is_detail=True)
        for pair in result.pairs
        if pair.distance.has_adapted and pair.distance.adapted > 0
    ]
    pooled = ", with the samples pooled" * is_pooled
    return [
        Section(f"Distances{pooled}", _distance_blocks(result.pairs, names)),
        Section(f"Verdicts{pooled}", [*found, order], pictures),
    ]


def distances(result: Distances, names: Names) -> Section:
    """The distances, and the bounds that gave them."""
    found = []
    for pair in result.pairs:
        distance = pair.distance
        sentences = [
            wording.verdict(distance.lower, distance.upper, pair.tolerance),
            f"Lower bound: {distance.lower_method}. Upper bound: {distance.upper_method}.",
        ]
        found.append(Finding(names.pair(pair.priors), sentences, pair.verdict))
    return Section("Distances", [*_distance_blocks(result.pairs, names), *found])


def _distance_blocks(
    pairs: Sequence[PairComparison | PairDistance], names: Names
) -> list[str | Table]:
    rows = []
    for pair in pairs:
        each = pair.distance
        bounds = text.bracket(each.lower, each.upper, pair.tolerance)
        terms = [digits.known(x, each.error) for x in (each.adapted, each.jumps, each.atoms)]
        predictive = digits.known(each.predictive, each.predictive_error)
        rows.append([names.pair(pair.priors), *bounds, pair.verdict, *terms, predictive])
    columns = ["pair", "lower", "upper", "verdict", "W_AD", "jumps", "atoms", "predictive"]
    return [
        Table(columns, rows, words=["pair", "verdict"]),
        wording.tolerance_note(pairs[0].tolerance, pairs[0].distance.space == "labels"),
        wording.adapted_note([pair.distance for pair in pairs]),
    ]


def forecasts(results: Sequence[Forecast | NoForecast], names: Names, is_detail: bool) -> Section:
    """How many more observations, for each pair. `is_detail` if they follow a comparison."""
    title = "Forecast: how much more data"
    blocks: list[str | Table | Finding] = [
        Finding(
            names.pair(each.priors),
            waits.findings(each, names)
            if isinstance(each, Forecast)
            else [f"No forecast was made. {each.reason}"],
        )
        for each in results
    ]
    made = [each for each in results if isinstance(each, Forecast) and waits.has_wait(each)]
    waiting = [each for each in made if each.outcome != "already"]
    if waiting:
        blocks += [_scenarios(waiting, names), waits.note(waiting[0])]
    elif is_detail:
        return Section(title, blocks)
    picture = Picture(
        partial(figures.forecast, made, names=names),
        "The median wait and its interval, if the future follows one posterior or the other.",
        height_for_rows(2 * len(made)),
        is_detail,
    )
    return Section(title, blocks, [picture] if made else [])


def _scenarios(results: Sequence[Forecast], names: Names) -> Table:
    rows = [
        [
            names.pair(each.priors),
            names.of(scenario.prior),
            digits.roughly(scenario.additional),
            *digits.rough_range(*scenario.interval),
            scenario.outcome,
        ]
        for each in results
        for scenario in each.scenarios
    ]
    columns = ["pair", "under", "median", "low", "high", "outcome"]
    return Table(columns, rows, words=["pair", "under", "outcome"])


def implications(result: Implications, names: Names) -> Section:
    """What each posterior predicts."""
    rows = [
        [
            names.of(each.prior),
            digits.chance(each.new_value_probability),
            " to ".join(map(digits.chance, each.new_value_interval)),
            digits.amount(each.new_values),
            " to ".join(map(digits.amount, each.new_values_interval)),
        ]
        for each in result.predictions
    ]
    interval = f"{digits.percent(result.level)} interval"
    note = (
        "P(new) is the chance that the next observation is a value not seen so far, and its "
        "interval is for the share of the population not yet seen. New values are those expected "
        f"in {result.more:,} more observations. The means are computed and the intervals simulated."
    )
    pictures = [
        Picture(
            partial(figures.new_values, result),
            f"The expected number of new values, with its {interval}.",
            height_for_rows(len(rows)),
        )
    ]
    if all(each.is_on_line for each in result.predictions):
        caption = "The chance that the next observation is at most x."
        pictures.append(Picture(partial(figures.predictive, result), caption))
    table = Table(["prior", "P(new)", interval, "new values", interval], rows, ["prior"])
    return Section("What each prior predicts", [table, note], pictures)


def sweep(result: Sweep, names: Names) -> Section:
    """The distance to each prior of a sweep, and which have merged."""
    columns, places = ["prior"], [[text.prior_text(prior)] for prior in result.priors]
    title, height = f"Distance from {names.of(result.reference)}", height_for_rows(len(places))
    caption = "Each bar runs from the lower bound to the upper bound."
    if grid := result.grid:
        columns, height = [wording.first_axis(result), "sigma"], 4.4
        places = [[text.parameter(a), text.parameter(s)] for a in grid.alpha for s in grid.sigma]
        title += f" to {grid.family} priors"
        caption = "The upper bound over the grid. Within the outline, it is within the tolerance."
    rows = [
        [*place, *text.bracket(each.lower, each.upper, result.tolerance), str(verdict)]
        for place, each, verdict in zip(places, result.distances, result.verdicts.flat, strict=True)
    ]
    blocks: list[str | Table] = [
        Table([*columns, "lower", "upper", "verdict"], rows, ["prior", "verdict"]),
        wording.tolerance_note(result.tolerance, result.distances[0].space == "labels"),
        " ".join(wording.merged_region(result, names)),
    ]
    return Section(title, blocks, [Picture(partial(figures.sweep, result), caption, height)])


def fits(result: Fits) -> Section:
    """Each family's fit, or the boundary that it fell on."""
    rows = [
        [
            text.prior_text(fit.prior),
            f"{fit.log_likelihood:,.2f}",
            digits.amount(fit.expected_clusters or 0),
            digits.chance(fit.new_value_probability or 0),
        ]
        for fit in result.fits
        if fit.prior
    ]
    note = (
        "Each family is at its maximum partition likelihood, which depends only on how often "
        f"values repeat. Expected k is the number of distinct values that the prior expects among "
        f"n = {result.n:,} observations; {result.k:,} were seen. P(new) is the chance that the "
        "next observation is new."
    )
    table = Table(
        ["fitted prior", "log likelihood", "expected k", "P(new)"], rows, ["fitted prior"]
    )
    blocks: list[str | Table] = [table, note] if rows else []
    edges = [Boundary(fit.family, fit.boundary) for fit in result.fits if fit.boundary]
    return Section("Fits", [*blocks, *wording.boundaries(edges)])


def clusters(result: Clusters, names: Names) -> list[Section]:
    """The number of clusters that each prior expects, and its law."""
    letters = [letter for letter, _ in names.key]
    rows = [
        [f"{n:,}", *(digits.amount(value) if value >= 1000 else f"{value:.2f}" for value in values)]
        for n, *values in zip(result.sizes, *result.expected, strict=True)
    ]
    sections = [Section("Expected clusters among n observations", [Table(["n", *letters], rows)])]
    if result.probabilities:
        rows = [
            [f"{k:,}", *map(digits.chance, chances)]
            for k, chances in enumerate(zip(*result.probabilities, strict=True), start=1)
            if max(chances) >= _LEAST_PROBABILITY
        ]
        note = f"Rows under {_LEAST_PROBABILITY} are left out here. The CSV and JSON have them all."
        title = f"Probability of k clusters among {result.sizes[-1]:,} observations"
        sections.append(Section(title, [Table(["k", *letters], rows), note]))
    return sections


def regimes(result: Regimes, names: Names) -> Section:
    """The end of each regime's curve, and its slopes beside theory."""
    rows, curves = [], {}
    for regime in result.regimes:
        last, rate, pair = regime.curve.last, regime.rate, names.pair(regime.curve.priors)
        bounds = (
            digits.down(last.lower),
            digits.up(last.upper),
            digits.known(last.adapted, last.error),
        )
        slopes = map(digits.slope, (rate.slope, rate.adapted_slope, rate.theoretical_slope))
        rows.append([pair, regime.k, *bounds, *slopes])
        curves[f"{pair}, k = {regime.k}"] = regime.curve
    columns = ["pair", "k", "lower", "upper", "W_AD", "slope", "W_AD slope", "theory"]
    first = result.regimes[0]
    note = (
        f"The bounds are at n = {first.curve.last.n:,}. The log-log slopes, of the upper bound and "
        f"of W_AD, are measured from n = {first.rate.slope_from:,}. Theory gives the slope of a "
        "bound for large n, at the growth of k over the same sizes."
    )
    pictures = [Picture(partial(figures.curves, curves, names=names), _BRACKETS)]
    pictures += [
        Picture(partial(figures.terms, curve, names=names, title=label), _TERMS, is_detail=True)
        for label, curve in curves.items()
        if curve.last.has_adapted
    ]
    return Section("Regimes", [Table(columns, rows, ["pair", "k"]), note], pictures)
