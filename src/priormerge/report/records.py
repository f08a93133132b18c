"""Results as strictly valid JSON, with every digit."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from priormerge.analysis.allocations import AllocationComparison, PairOverDraws
from priormerge.analysis.choosing import Choice
from priormerge.analysis.comparison import Comparison, PairComparison
from priormerge.analysis.curve import FIELDS, Curve
from priormerge.analysis.forecasting import Forecast
from priormerge.analysis.inference import Implications
from priormerge.analysis.samples import Sample, SampleComparison, SamplePair
from priormerge.analysis.sweeping import Sweep
from priormerge.analysis.tables import DISTANCE_COLUMNS
from priormerge.report import waits, wording
from priormerge.report.contents import choice_of, distance_of
from priormerge.report.document import Provenance
from priormerge.report.summaries import (
    Clusters,
    Distances,
    Fits,
    NoForecast,
    PairDistance,
    Regimes,
)
from priormerge.report.text import Names

Record = dict[str, Any]


def json_text(results: Sequence[object], provenance: Provenance, facts: Record) -> str:
    """One object that starts with `facts`. NaN and infinity, which JSON lacks, are null."""
    record: Record = facts | {"read": provenance.source}
    choice = choice_of(results)
    if choice.priors:
        record |= _choice(choice)
        if provenance.prior_note:
            record["choice"] |= {"used_data": True, "note": provenance.prior_note}
    if distance := distance_of(results):
        note = wording.scale_note(distance)
        record |= {"space": distance.space, "scale": distance.scale, "scale_note": note}
    names = Names(choice.priors, choice.used_data or bool(provenance.prior_note))
    for result in results:
        if hasattr(result, "tolerance"):
            record["tolerance"] = result.tolerance
        if isinstance(result, Forecast | NoForecast):
            record.setdefault("forecasts", []).append(_forecast(result, names))
        else:
            record |= _record(result)
    return json.dumps(_plain(record), allow_nan=False)


def _record(result: object) -> Record:
    match result:
        case Comparison():
            return {"pairs": [_compared(pair) for pair in result.pairs]}
        case Distances():
            return {"pairs": [_pair(pair) for pair in result.pairs]}
        case SampleComparison():
            return {"samples": [_sample(sample) for sample in result.samples]}
        case AllocationComparison():
            return {
                "k": result.clusters.mean(),
                "draws": len(result.clusters),
                "note": f"{wording.PARTITION_OBSERVED} {wording.FOR_MIXTURE_POSTERIORS}",
                "pairs": [_over_draws(pair, result.n) for pair in result.pairs],
            }
        case Implications():
            return {"level": result.level, "predictions": result.rows()}
        case Sweep():
            grid = result.grid and asdict(result.grid)
            return {"grid": grid, "merged_ranges": result.merged_ranges, "sweep": result.rows()}
        case Fits():
            return {"fits": result.rows()}
        case Clusters():
            return {"clusters": result.rows()}
        case Regimes():
            regimes = [
                {"priors": _strings(each.curve.priors), "regime": each.k}
                | {"rate": asdict(each.rate), "curve": _curve(each.curve)}
                for each in result.regimes
            ]
            return {"regimes": regimes}
    raise TypeError(f"No JSON form for {type(result).__name__}")


def _choice(choice: Choice) -> Record:
    return {
        "priors": _strings(choice.priors),
        "choice": {
            "kind": choice.kind,
            "used_data": choice.used_data,
            "boundaries": [asdict(each) for each in choice.boundaries],
            "note": wording.choice_note(choice),
        },
    }


def _pair(pair: PairComparison | PairDistance | SamplePair) -> Record:
    fields = (*DISTANCE_COLUMNS, "predictive_error", "lower_method", "upper_method")
    distance = {field: getattr(pair.distance, field) for field in fields}
    return {"priors": _strings(pair.priors), **distance, "verdict": pair.verdict}


def _compared(pair: PairComparison) -> Record:
    return _pair(pair) | {
        "findings": wording.findings(pair),
        "rate": asdict(pair.rate),
        "curve": _curve(pair.curve),
    }


def _curve(curve: Curve) -> Record:
    record = {field: getattr(curve, field) for field in ("n", *FIELDS)}
    if curve.is_averaged:
        record |= {f"{field}_band": curve.band(field) for field in ("lower", "upper")}
    return record | {"random_orders": curve.replicates if curve.is_averaged else 0}


def _sample(sample: Sample) -> Record:
    return {
        "name": sample.name,
        "n": sample.n,
        "k": sample.k,
        "problem": sample.problem,
        **(_choice(sample.choice) if sample.choice else {"priors": [], "choice": None}),
        "pairs": [_pair(pair) | {"stalled": pair.is_stalled} for pair in sample.pairs],
    }


def _over_draws(pair: PairOverDraws, n: int) -> Record:
    means = {field: pair.mean(field) for field in DISTANCE_COLUMNS}
    return {
        "priors": _strings(pair.priors),
        **means,
        "verdict": pair.verdict,
        "findings": wording.over_draws(pair),
        "shares": pair.shares,
        "level": pair.level,
        "lower_interval": pair.interval("lower"),
        "upper_interval": pair.interval("upper"),
        "curve": {"n": [n]} | {field: [mean] for field, mean in means.items()},
    }


def _forecast(result: Forecast | NoForecast, names: Names) -> Record:
    record = {"priors": _strings(result.priors)}
    if isinstance(result, NoForecast):
        return record | {"problem": result.reason}
    fields = ("additional", "interval", "outcome", "horizon")
    return record | {
        **{field: getattr(result, field) for field in (*fields, "guarantee", "needs_repeats")},
        "level": result.scenarios[0].level,
        "findings": waits.findings(result, names),
        "scenarios": [
            {"future_under": str(each.prior)} | {field: getattr(each, field) for field in fields}
            for each in result.scenarios
        ],
    }


def _strings(priors: Sequence[object]) -> list[str]:
    return list(map(str, priors))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
