"""Several files as the samples of one reading, or as the chains of one run."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import polars as pl

from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.files.labels import numbered, summed
from priormerge.files.reading_result import Reading
from priormerge.files.sampler_output import from_chains
from priormerge.files.words import counted


def joined(readings: dict[str, Reading]) -> Reading:
    """One reading from those of several files, given by path."""
    (first_path, first), every = next(iter(readings.items())), readings.values()
    for path, reading in readings.items():
        if _content(reading) != _content(first):
            raise InputError(
                f"{first_path} holds {_content(first)}, but {path} {_content(reading)}."
            )
    named = dict(zip(_sample_names(readings), every, strict=True))
    # What is true of every file is said once.
    notes = tuple(note for note in first.notes if all(note in other.notes for other in every))
    own = {name: [x for x in each.notes if x not in notes] for name, each in named.items()}
    notes += tuple(f"in {name}: {', '.join(each)}" for name, each in own.items() if each)
    if first.allocations is not None:
        arrays = [each.allocations for each in every if each.allocations is not None]
        return from_chains([chain for x in arrays for chain in x.reshape(-1, *x.shape[-2:])], notes)
    for path, reading in readings.items():
        if reading.pooled is None or len(reading.surveys or ()) > 1:
            raise InputError(f"{path} holds samples that cannot be pooled into one.")
    samples = {name: each.data for name, each in named.items()}
    surveys = {name: each.survey for name, each in named.items() if each.surveys and each.survey}
    notes = (f"one sample from each of {counted(len(samples), 'file')}", *notes)
    whole = Reading(first.data, first.layout, notes, samples, surveys=surveys or None)
    if any(reading.has_local_labels for reading in every):
        return unmatched(whole)
    return replace(whole, data=_pooled(samples.values()), columns=first.columns)


def unmatched(reading: Reading) -> Reading:
    """`reading`, for samples whose labels mean nothing outside their own."""
    if not reading.samples:
        return replace(reading, has_local_labels=True)
    every = reading.samples.values()
    sizes = np.concatenate([data.sizes for data in every])
    data = Data.from_histogram(sizes, np.concatenate([data.multiplicities for data in every]))
    return replace(reading, data=data, has_local_labels=True)


def _pooled(samples: Collection[Data]) -> Data:
    counts = np.concatenate([data.counts for data in samples if data.counts is not None])
    if points := [data.points for data in samples if data.points is not None]:
        return Data.from_values(np.concatenate(points), counts)
    labels = pl.concat([pl.Series(data.labels, dtype=pl.String) for data in samples])
    return summed(*numbered(labels), counts)


def _content(reading: Reading) -> str:
    if (points := reading.data.points) is not None:
        return "values" if points.ndim == 1 else f"values in R^{points.shape[1]}"
    return reading.layout if reading.layout in ("incidence", "allocations") else "labels"


def _sample_names(paths: Collection[str]) -> list[str]:
    """The files' names without their endings, if those differ; else their paths."""
    stems = [PurePath(os.path.basename(path).removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(paths)
