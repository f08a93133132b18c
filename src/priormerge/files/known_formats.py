"""The files of known tools, recognised by their exact headers.

A format only supplies the options that a user would otherwise have to give. To add one, add an
entry to `FORMATS`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from priormerge.errors import InputError
from priormerge.files.options import AmbiguousFileError, Suggestion
from priormerge.files.sheet import NUMERIC, Sheet
from priormerge.files.words import shown


@dataclass(frozen=True)
class Format:
    """A tool's file. Columns are regular expressions for a whole name.

    Letter case does not matter, and `_` also matches a space or a point.

    Attributes:
        header: The columns that the file must have, each with at least one filled cell.
        column: What is counted. Outside a table, the user is asked if several columns match.
        labels: What names the rows. Without it, each row is a label of its own.
        cutoff: The file holds one table for each value of this column, such as each rank.
        cell: Rows that share a value of this column are one observation.
        has_local_labels: Whether the tool numbers its labels afresh for each sample.
        may_hold_pairs: Whether a row may list `sample,count` pairs in place of its counts.
    """

    name: str
    header: tuple[str, ...]
    layout: str
    column: str | None = None
    labels: str | None = None
    ignore: str | None = None
    samples: str | None = None
    cutoff: str | None = None
    cell: str | None = None
    has_local_labels: bool = False
    may_hold_pairs: bool = False


_AIRR = ("sequence_id", "v_call|j_call|junction|junction_aa|clone_id")
_AIRR_COUNTS = "duplicate_count|umi_count"
_BRACKEN = ("name", "taxonomy_id", "taxonomy_lvl")
_MIXCR_COUNTS = "clone_?Count|readCount|uniqueMoleculeCount|uniqueUMICount|uniqueTagCount.*"
_MOTHUR_SIZE = "num(Otus|ASVs|Phylos)"
_MOTHUR_ID = "Representative_Sequence"
_QIIME_TAXA = "[kd]__.*|Unassigned(;.*)?"
_QIIME_ID = "#OTU_?ID|#Feature ?ID|feature-id"

# The first that fits is taken.
# fmt: off
FORMATS = (
    Format("mothur shared", ("label", "Group", _MOTHUR_SIZE), "table",
           labels="Group", ignore=f"label|{_MOTHUR_SIZE}", samples="rows", cutoff="label"),
    Format("mothur taxonomy summary", ("taxlevel", "rankID", "total"), "counts",
           column="total", labels="rankID", cutoff="taxlevel"),
    Format("mothur count table", (_MOTHUR_ID, "total", f"(?!(total|{_MOTHUR_ID})$).+"), "table",
           labels=_MOTHUR_ID, ignore="total", samples="columns", may_hold_pairs=True),
    Format("mothur count table", (_MOTHUR_ID, "total"), "counts",
           column="total", labels=_MOTHUR_ID),
    Format("QIIME or BIOM table", (_QIIME_ID,), "table",
           labels=_QIIME_ID, ignore="taxonomy|Consensus ?Lineage|Confidence", samples="columns"),
    Format("QIIME 2 bar plot", ("index", _QIIME_TAXA), "table",
           column=_QIIME_TAXA, labels="index", samples="rows"),
    Format("Kraken report", ("%", "reads", "taxReads", "taxID", "rank"), "counts",
           column="reads", labels="taxID", cutoff="rank"),
    Format("Bracken", ("taxonomy_id", "new_est_reads"), "counts",
           column="new_est_reads", labels="taxonomy_id"),
    Format("combined Bracken", (*_BRACKEN, ".+_num"), "table",
           column=".+_num", labels="taxonomy_id", samples="columns"),
    Format("10x contigs", ("barcode", "raw_clonotype_id"), "labels",
           column="raw_clonotype_id", cell="barcode", has_local_labels=True),
    Format("10x clonotypes", ("clonotype_id", "frequency", "proportion"), "counts",
           column="frequency", labels="clonotype_id", has_local_labels=True),
    Format("single-cell AIRR", (*_AIRR, "cell_id"), "labels",
           column="clone_id", cell="cell_id", has_local_labels=True),
    Format("bulk AIRR", (*_AIRR, "clone_id", _AIRR_COUNTS), "counts",
           column=_AIRR_COUNTS, labels="clone_id", has_local_labels=True),
    Format("bulk AIRR", (*_AIRR, "clone_id"), "labels",
           column="clone_id", has_local_labels=True),
    Format("bulk AIRR", (*_AIRR, _AIRR_COUNTS), "counts",
           column=_AIRR_COUNTS, labels="sequence_id|junction", has_local_labels=True),
    Format("bulk AIRR", _AIRR, "labels",
           column="sequence|junction|junction_aa"),
    Format("MiXCR", (_MIXCR_COUNTS, "clone_?Id|(clone|read)Fraction|(n|aa)SeqCDR3"), "counts",
           column=_MIXCR_COUNTS),
    Format("VDJtools", ("#?count", "freq(uency)?", "cdr3nt"), "counts",
           column="#?count"),
    Format("immunarch", ("Clones", r"CDR3\.(nt|aa)"), "counts",
           column="Clones"),
    Format("Stan draws", ("lp__|chain__",), "allocations"),
    Format("ArviZ draws", (r"\.?chain", r"\.?draw"), "allocations"),
)
# fmt: on

# These say the same in different shapes, so a known header is read under any of them.
_OF_LABELS = {"labels", "counts", "table"}
_NO_CLONOTYPE = ["None", "NA", "none"]
# mothur's repeated header, and what Kraken lists above, between or outside its ranks.
_NO_TABLE = re.compile(r"label|[A-Z]\d+|[UR-]|no rank|clade|sequence|assembly")
_KRAKEN_ROW = re.compile(r"[\d.,]+(\t\d+\t\d+){1,2}\t(U\t0\tunclassified|[R-]\t1\troot)")
_HTSEQ = "^__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)$"
_SAMPLES = "sample|sample_id|repertoire_id|subject_id"


def recognised(names: Sequence[str]) -> Format | None:
    """The format whose header these names are, if any."""
    distinct = list(set(names))
    return next((f for f in FORMATS if all(_matching(distinct, each) for each in f.header)), None)


def unwritten_header(row: Sequence[str]) -> list[str] | None:
    """Kraken writes no header. If `row` starts its report, the names that KrakenUniq uses."""
    if not _KRAKEN_ROW.fullmatch("\t".join(row)):
        return None
    minimizers = ["minimizers", "distinct minimizers"][: len(row) - 6]
    return ["%", "reads", "taxReads", *minimizers, "rank", "taxID", "taxName"]


def with_format(sheet: Sheet) -> tuple[Sheet, Format | None]:
    """The sheet with its format's options under the user's own, and only the rows that count."""
    options, ignored = sheet.options, sheet.find_all(sheet.options.ignore)
    names = [
        name if kind != "empty" and at not in ignored else ""
        for at, (name, kind) in enumerate(zip(sheet.names, sheet.kinds, strict=True))
    ]
    known = recognised(names) or recognised(sheet.names)
    if options.cutoff is not None and not (known and known.cutoff):
        raise InputError("--cutoff applies only to mothur's tables and Kraken's reports.")
    if known is None:
        return _without_summaries(sheet), None
    if known.cutoff:
        sheet = _at_cutoff(sheet, _matching(sheet.names, known.cutoff)[0])
    if known.may_hold_pairs:
        sheet = _expanded(sheet)
    layout = _layout(sheet, known)
    if layout is None:
        return sheet, None
    columns = options.column or tuple(at + 1 for at in _matching(names, known.column))
    if known.column and not columns:
        raise InputError(f"The header is that of {known.name}, but {known.column} is not filled.")
    if len(columns) > 1 and layout != "table" and not options.column:
        raise AmbiguousFileError(
            f"In {known.name}, more than one column can be counted.",
            sheet.choices(_matching(names, known.column), "column", "counting"),
        )
    labels = options.labels
    if labels is None and layout in ("counts", "table"):
        labels = _label_column(sheet, _matching(names, known.labels))
    if known.has_local_labels and options.by is None:
        _refuse_mixed_samples(sheet, _matching(names, _SAMPLES))
    options = replace(
        options,
        layout=layout,
        column=columns,
        labels=labels,
        ignore=(*options.ignore, *(at + 1 for at in _matching(names, known.ignore))),
        samples=options.samples or (known.samples if layout == "table" else None),
    )
    sheet = replace(sheet, options=options, notes=[f"header of {known.name}", *sheet.notes])
    if known.has_local_labels and labels != "none":
        clones = sheet.given()[0] if labels is None else sheet.find(labels)
        is_missing = sheet.text(clones).is_in(_NO_CLONOTYPE).fill_null(True)
        sheet = sheet.without(is_missing, "row", " with no clonotype")
    if known.cell:
        sheet = _one_row_a_cell(sheet, _matching(sheet.names, known.cell)[0])
    return sheet, known


def _without_summaries(sheet: Sheet) -> Sheet:
    """HTSeq's counts and MetaPhlAn-style lineages have no fixed header, but rows that are sums."""
    if sheet.kinds[0] != "text" or len(sheet.columns) == 1 or not sheet.free(*NUMERIC):
        return sheet
    names = sheet.columns[0]
    if not names.str.contains("__", literal=True).any():
        return sheet
    parents = names.str.extract(r"^(.*)\|[a-z]__[^|]*$")
    fault = "lies within another row's clade, so it is counted twice. Keep the rows of one rank"
    sheet.refuse(parents.is_in(names.implode()).fill_null(False).to_numpy(), [0], fault)
    return sheet.without(names.str.contains(_HTSEQ), "row", " of reads with no gene")


def _layout(sheet: Sheet, known: Format) -> str | None:
    """The layout to read. None if the user has picked a column that the format does not cover."""
    asked, has_column = sheet.options.layout, bool(sheet.options.column)
    if has_column and asked == "counts" and known.samples == "columns":  # one of the samples
        return asked
    if has_column and asked is None and known.layout == "labels":
        numbers = set(sheet.free(*NUMERIC)) - set(_matching(sheet.names, known.column))
        return None if numbers & set(sheet.given()) else known.layout
    if asked in (None, known.layout) or (not has_column and {asked, known.layout} <= _OF_LABELS):
        return known.layout
    if has_column:
        return None
    raise InputError(f"The header is that of {known.name}, which has the layout {known.layout}.")


def _matching(names: Sequence[str], pattern: str | None) -> list[int]:
    is_match = re.compile((pattern or "(?!)").replace("_", "[_ .]"), re.IGNORECASE).fullmatch
    return [at for at, name in enumerate(names) if is_match(name)]


def _label_column(sheet: Sheet, columns: list[int]) -> int | str:
    if len(columns) > 1 and any(map(sheet.has_repeats, columns)):
        raise AmbiguousFileError(
            "The file does not say which rows are one clone.",
            sheet.choices(columns, "labels", "labels in"),
        )
    return columns[0] + 1 if columns else "none"


def _refuse_mixed_samples(sheet: Sheet, columns: list[int]) -> None:
    if mixed := [at for at in columns if sheet.columns[at].drop_nulls().n_unique() > 1]:
        raise AmbiguousFileError(
            "The file holds several samples, and each may number its clonotypes afresh.",
            [
                *sheet.choices(mixed, "by", "samples in"),
                Suggestion("one numbering for all", ignore=list(map(sheet.typed, mixed))),
            ],
        )


def _at_cutoff(sheet: Sheet, column: int) -> Sheet:
    cells = sheet.text(column)
    cutoffs = [
        each
        for each in cells.drop_nulls().unique(maintain_order=True)
        if not _NO_TABLE.fullmatch(each)
    ]
    wanted = sheet.options.cutoff
    chosen = [each for each in cutoffs if wanted is None or _digits(each) == _digits(wanted)]
    if len(chosen) != 1:
        listed = ", ".join(map(shown, cutoffs))
        raise AmbiguousFileError(
            f"The file has a table for each value of {sheet.name(column)}: {listed}.",
            [Suggestion("that table alone", cutoff=each) for each in cutoffs],
        )
    sheet.note(f"cutoff {shown(chosen[0])}")
    return sheet.without(cells != chosen[0], "row", " outside that table")


def _digits(cutoff: object) -> str:
    """A cutoff such as 0.10, however a spreadsheet or a user has spelled it."""
    text = str(cutoff).replace(",", ".").lower()
    return text.rstrip("0") if "." in text else text


def _one_row_a_cell(sheet: Sheet, cell: int) -> Sheet:
    by = [] if sheet.options.by is None else [sheet.find(sheet.options.by)]
    for flag in _matching(sheet.names, "is_cell"):
        sheet = sheet.without(sheet.text(flag).str.contains("(?i)^f"), "row", " of no cell")
    sheet.refuse(sheet.columns[cell].is_null().to_numpy(), [cell], "is empty")
    is_new_cell, is_new_pair = (
        pl.DataFrame({str(at): sheet.columns[at] for at in key}).to_struct().is_first_distinct()
        for key in ([*by, cell], [*by, cell, *sheet.given()])
    )
    fault = f"has a second value in {sheet.listed(sheet.given())}, but a cell counts once"
    sheet.refuse((is_new_pair & ~is_new_cell).to_numpy(), [cell], fault)
    return sheet.without(~is_new_cell, "row", " of a cell already counted")


def _expanded(sheet: Sheet) -> Sheet:
    """mothur's compressed count table lists `sample,count` pairs, with samples counted from 1."""
    pair = r"^([1-9][0-9]{0,5}),([0-9]{1,15})$"
    if len(sheet.columns) < 3 or not sheet.text(2).str.contains(pair).all():
        return sheet
    counts = np.zeros((len(sheet.rows), len(sheet.columns) - 2), np.int64)
    for column in range(2, len(sheet.columns)):
        cells = sheet.text(column)
        samples, sizes = (cells.str.extract(pair, part).cast(pl.Int64) for part in (1, 2))
        is_valid = (samples <= counts.shape[1]).fill_null(False)
        faulty = (cells.is_not_null() & ~is_valid).to_numpy()
        sheet.refuse(faulty, [column], "is not a pair of a sample and its count")
        where = is_valid.to_numpy(), samples.drop_nulls().to_numpy() - 1
        counts[where] += sizes.drop_nulls().to_numpy()
    sheet.refuse(counts.sum(axis=1) != sheet.counts([1])[:, 0], [1], "is not the sum of its row")
    return replace(sheet, columns=[*sheet.columns[:2], *map(pl.Series, counts.T)])
