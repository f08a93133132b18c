"""Draws of allocations: a row for each draw, and a column for each observation."""

import re
from collections import Counter, defaultdict

import numpy as np
import polars as pl

from priormerge.columns import EXACT_INTEGERS, finite_numbers
from priormerge.data.observations import Data
from priormerge.errors import InputError
from priormerge.files.count_tables import odd_ends
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import FILLED, Sheet
from priormerge.files.words import folded, is_run

# An element of a vector: Stan's z.3, NIMBLE's z[3], or z.3. once R has made that a name.
_ELEMENT = re.compile(r"(.*?[^\W\d]\w*)(?:\.(\d+)\.?|\[(\d+)\])")
# What tells apart chains that stand side by side, and ArviZ's wrapping: ('posterior', 'z[3]', 3).
_AROUND = re.compile(
    r"(?i)[._]?chain[\W_]?\d+[._ ]?|^X?\d+\.(?=\D)|^\((?:'posterior', )?'|(?<=\])',.*\)$"
)
_CHAIN = ("chain", ".chain", "chain__")
_DRAW = ("draw", ".draw", "draw__")


def read_allocations(sheet: Sheet, is_known: bool = False) -> Reading:
    """`is_known`: a sampler wrote the header, so that the allocations are one of its vectors."""
    for row, comment in sheet.comments.items():
        if comment.startswith("# Adaptation terminated"):
            sheet = sheet.without(np.asarray(sheet.rows) < row, "warm-up draw")
            break
    chains = _side_by_side(sheet, _columns(sheet, is_known))
    columns = [at for each in chains for at in each]
    if len(columns) < 2:
        raise InputError("Allocations have a row for each draw and a column for each observation.")
    numbers = sheet.numbers(columns)
    sheet.refuse(np.isnan(numbers), columns, "is empty, but every observation needs a cluster")
    sheet.refuse(_is_inexact(numbers), columns, "is not the whole number of a cluster")
    chain, draw = (
        [at for at in sheet.free(*FILLED) if folded(sheet.names[at]) in names][:1]
        for names in (_CHAIN, _DRAW)
    )
    if chain and draw:
        repeated = (sheet.text(chain[0]) + " " + sheet.text(draw[0])).is_first_distinct().not_()
        sheet.refuse(repeated.to_numpy(), draw, "is repeated in its chain, but a draw is one row")
    notes = sheet.account(
        f"draws in rows, observations in {sheet.listed(columns)}", columns + chain
    )
    if len(chains) > 1:
        edges = np.cumsum([len(each) for each in chains[:-1]])
        return from_chains(np.split(numbers, edges, axis=1), (*notes, "chains side by side"))
    if not chain:
        return _reading(numbers, notes)
    rows = pl.DataFrame({"chain": sheet.text(chain[0])}).with_row_index()
    groups = rows.partition_by("chain", maintain_order=True)
    return from_chains([numbers[group["index"].to_numpy()] for group in groups], notes)


def from_chains(chains: list[np.ndarray], notes: tuple[str, ...]) -> Reading:
    """Chains of shape (draws, n), kept apart if they are equally long."""
    if len({chain.shape[1] for chain in chains}) > 1:
        raise InputError("The chains differ in their number of observations.")
    if len({len(chain) for chain in chains}) > 1:
        return _reading(np.concatenate(chains), (*notes, "chains of unequal length joined"))
    return _reading(np.stack(chains), notes)


def read_cube(array: np.ndarray) -> Reading:
    """An array of shape (chains, draws, n)."""
    numbers = finite_numbers(array, "allocations")
    if numbers.ndim != 3 or not numbers.size or _is_inexact(numbers).any():
        raise InputError("Allocations are whole numbers, in an array of shape (chains, draws, n).")
    return _reading(numbers, ())


def are_partitions(sheet: Sheet) -> bool:
    """Whether each of many rows uses every number from the first label to its last, as draws do."""
    columns = sheet.unindexed("whole")
    if min(len(sheet.rows), len(columns)) < 10:
        return False
    ranked = np.sort(sheet.numbers(columns), axis=1)
    # Zeros and ones alone may well be presences.
    starts_alike = (ranked[:, 0] == 1).all() or ((ranked[:, 0] == 0).all() and ranked.max() > 1)
    return bool(starts_alike and (np.diff(ranked, axis=1) <= 1).all())


def are_draws(sheet: Sheet) -> bool:
    """Whether the names are a sampler's: the elements of vectors, with one of whole numbers.

    Sites may be called S.1 and S.2, so Stan's way needs a second sign: a vector of decimals.
    """
    vectors = [each for each in _vectors(sheet).values() if len(each) > 2]
    kinds = {sheet.kinds[at] for each in vectors for at in each}
    is_marked = any(sheet.names[each[0]].endswith(("]", ".")) for each in vectors)
    is_stan = "decimal" in kinds or any("method =" in text for text in sheet.comments.values())
    has_whole = any(all(sheet.kinds[at] == "whole" for at in each) for each in vectors)
    return has_whole and (is_marked or is_stan) and sheet.kinds[0] != "text"


def _bare_names(sheet: Sheet) -> list[str]:
    """The names less any mark of the chain, or the .1 that R and pandas add to a repeated name."""
    names = set(sheet.names)
    stems = (re.sub(r"\.\d+$", "", name) for name in sheet.names)
    pairs = zip(stems, sheet.names, strict=True)
    return [_AROUND.sub("", x if x in names and re.search(r"\d", x) else name) for x, name in pairs]


def _side_by_side(sheet: Sheet, columns: list[int]) -> list[list[int]]:
    """The columns of each chain: a name's second column is in the second."""
    names, seen, chains = _bare_names(sheet), Counter[str](), defaultdict(list)
    for at in columns:
        seen[names[at]] += bool(re.search(r"\d", names[at]))
        chains[max(seen[names[at]], 1)].append(at)
    return list(chains.values())


def _vectors(sheet: Sheet) -> dict[str, list[int]]:
    names, elements = _bare_names(sheet), defaultdict(list)
    for at in sheet.free(*FILLED):
        if element := _ELEMENT.fullmatch(names[at]):
            elements[element[1]].append((int(element[2] or element[3]), at))
    # ArviZ sorts its columns as text, which puts z[10] before z[2].
    return {name: [at for _, at in sorted(each)] for name, each in elements.items()}


def _columns(sheet: Sheet, is_known: bool) -> list[int]:
    vectors = _vectors(sheet)
    if wanted := sheet.options.column:
        return (vectors.get(str(wanted[0])) if len(wanted) == 1 else None) or sheet.given()
    whole = [
        name for name, each in vectors.items() if all(sheet.kinds[at] != "decimal" for at in each)
    ]
    if len(whole) > 1:
        raise AmbiguousFileError(
            f"The draws hold several vectors of whole numbers: {', '.join(whole)}.",
            [
                Suggestion(f"allocations in {x}", column=x)
                for x in sorted(whole, key=lambda x: -len(vectors[x]))
            ],
        )
    if is_known and whole:
        return vectors[whole[0]]
    if is_known and vectors:
        raise InputError("The draws hold no vector of whole numbers to be the allocations.")
    columns = [
        at for at in sheet.unindexed(*FILLED) if folded(sheet.names[at]) not in _CHAIN + _DRAW
    ]
    if columns[:1] == [0] and len(sheet.rows) > 5 and is_run(sheet.first_cells[0]):
        del columns[0]
    if odd := [columns[at] for at in odd_ends([sheet.names[at] for at in columns])]:
        raise AmbiguousFileError(
            f"The names in {sheet.listed(odd)} are unlike those of the observations.",
            [
                Suggestion("without them", ignore=list(map(sheet.typed, odd))),
                Suggestion("as observations", column=sheet.ranges(columns)),
            ],
        )
    return columns


def _is_inexact(numbers: np.ndarray) -> np.ndarray:
    return (numbers != np.floor(numbers)) | (np.abs(numbers) >= EXACT_INTEGERS)


def _reading(numbers: np.ndarray, notes: tuple[str, ...]) -> Reading:
    allocations = numbers.astype(np.int64, order="C")
    last = allocations.reshape(-1, allocations.shape[-1])[-1]
    return Reading(Data.from_labels(last), "allocations", notes, allocations=allocations)
