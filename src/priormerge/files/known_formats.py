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
from priormerge.files.containers import Frame
from priormerge.files.options import AmbiguousFileError, Options, Suggestion, chosen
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
        joins_chains: Whether a cell's label is the set of its rows' labels, one for each chain.
        by: The column that names the sample, in a file that holds several.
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
    joins_chains: bool = False
    by: str | None = None
    has_local_labels: bool = False
    may_hold_pairs: bool = False


_AIRR = ("sequence_id", "v_call|j_call|junction|junction_aa|clone_id")
_AIRR_COUNTS = "duplicate_count|umi_count"
_BRACKEN = ("name", "taxonomy_id", "taxonomy_lvl")
_MIXCR_COUNTS = "clone_?Count|readCount|uniqueMoleculeCount|uniqueUMICount|uniqueTagCount.*"
_MOTHUR_SIZE = "num(Otus|ASVs|Phylos)"
_MOTHUR_ID = "Representative_Sequence"
_MIXCR_CELL = "cell|cell_?Id|(cell_?)?barcode|tagValueCELL.*"
_IMMUNOSEQ = "nucleotide|rearrangement"
_IMMUNOSEQ_COUNTS = r"count(\W+(templates|reads).*)?|templates"
_QIIME_TAXA = r"([kdpcofgs]|sk|D_\d+)__.*|.+;.+|Unassigned|Unclassified|Bacteria|Archaea|Eukaryota"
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
    Format("Kaiju", ("file", "percent", "reads", "taxon_name"), "counts",
           column="reads", labels="taxon_name", by="file"),
    Format("Bracken", ("taxonomy_id", "new_est_reads"), "counts",
           column="new_est_reads", labels="taxonomy_id"),
    Format("combined Bracken", (*_BRACKEN, ".+_num"), "table",
           column=".+_num", labels="taxonomy_id", samples="columns"),
    Format("10x contigs", ("barcode", "raw_clonotype_id"), "labels",
           column="raw_clonotype_id", cell="barcode", has_local_labels=True),
    Format("10x clonotypes", ("clonotype_id", "frequency", "proportion"), "counts",
           column="frequency", labels="clonotype_id", has_local_labels=True),
    Format("single-cell AIRR", (*_AIRR, "cell_id", "clone_id"), "labels",
           column="clone_id", cell="cell_id", has_local_labels=True),
    Format("single-cell AIRR", (*_AIRR, "cell_id", "junction"), "labels",
           column="junction", cell="cell_id", joins_chains=True),
    Format("single-cell AIRR", (*_AIRR, "cell_id"), "labels",
           column="junction_aa", cell="cell_id", joins_chains=True),
    Format("bulk AIRR", (*_AIRR, "clone_id", _AIRR_COUNTS), "counts",
           column=_AIRR_COUNTS, labels="clone_id", has_local_labels=True),
    Format("bulk AIRR", (*_AIRR, "clone_id"), "labels",
           column="clone_id", has_local_labels=True),
    Format("bulk AIRR", (*_AIRR, _AIRR_COUNTS), "counts",
           column=_AIRR_COUNTS, labels="sequence_id|junction", has_local_labels=True),
    Format("bulk AIRR", _AIRR, "labels",
           column="sequence|junction|junction_aa"),
    Format("single-cell MiXCR", ("clone_?Id", _MIXCR_CELL, _MIXCR_COUNTS), "labels",
           column="clone_?Id", cell=_MIXCR_CELL, joins_chains=True, has_local_labels=True),
    Format("MiXCR", (_MIXCR_COUNTS, "clone_?Id|(clone|read)Fraction|(n|aa)SeqCDR3"), "counts",
           column=_MIXCR_COUNTS, labels="clone_?Id", has_local_labels=True),
    Format("immunoSEQ", (_IMMUNOSEQ, "amino_?acid", _IMMUNOSEQ_COUNTS), "counts",
           column=_IMMUNOSEQ_COUNTS, labels=_IMMUNOSEQ, by="sample_name"),
    Format("immunoSEQ", (_IMMUNOSEQ, "amino_?acid", "(seq_)?reads"), "counts",
           column="(seq_)?reads", labels=_IMMUNOSEQ, by="sample_name"),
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
_NO_LABEL = ["None", "NA", "none"]
# mothur's repeated header, and what Kraken lists above, between or outside its ranks.
_NO_TABLE = re.compile(r"label|[A-Z]\d+|[UR-]|no rank|clade|sequence|assembly")
_KRAKEN_ROW = re.compile(r"[\d.,]+(\t\d+\t\d+){1,2}\t(U\t0\tunclassified|[R-]\t1\troot)")
_ABUNDANCES = re.compile(r"(label\s+num.*\n)?((unique|ASV|0\.\d+)[\t ]|\d\t)\d+([\t ][\w:,-]+){3}")
# The tables that are most often wanted.
_USUAL_CUTOFFS = ("S", "species", "0.03", "G", "genus", "6")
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


def mothur_abundances(text: str, options: Options) -> Frame | None:
    """mothur's rabund, sabund and list, which have a line for each cutoff that says its length."""
    if options.layout not in (None, "counts", "histogram") or not _ABUNDANCES.match(text):
        return None
    lines = {}
    for line in re.finditer(r"(?m)^(?!label)(\S+)[\t ](\S+)(.*)", text):
        if line[2] != str(len(cells := line[3].split())):
            return None
        are_members = not "".join(cells).isdigit()
        lines[line[1]] = [cell.count(",") + 1 if are_members else int(cell) for cell in cells]
    cutoff = _cutoff(list(lines), options, "The file has a line for each of the cutoffs")
    numbers, note = pl.Series(lines[cutoff]), f"mothur's abundances at the cutoff {shown(cutoff)}"
    if options.layout == "histogram" or (0 in numbers and options.layout is None):
        return Frame([pl.Series(range(1, len(numbers) + 1)), numbers], ["j", "OTUs"], note=note)
    if options.layout or are_members:
        return Frame([numbers], ["count"], note=note)
    choices = [Suggestion("a rabund", layout="counts"), Suggestion("a sabund", layout="histogram")]
    raise AmbiguousFileError("mothur writes two kinds of file in this shape.", choices)


def with_format(sheet: Sheet) -> tuple[Sheet, Format | None]:
    """The sheet with its format's options under the user's own, and only the rows that count."""
    options, ignored = sheet.options, sheet.find_all(sheet.options.ignore)
    names = [
        name if kind != "empty" and at not in ignored else ""
        for at, (name, kind) in enumerate(zip(sheet.names, sheet.kinds, strict=True))
    ]
    known = recognised(names) or recognised(sheet.names)
    if options.cutoff is not None and not (known and known.cutoff) and sheet.separator:
        raise InputError("--cutoff applies only to mothur's tables and Kraken's reports.")
    if known is None:
        return sheet, None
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
    if layout == "table" and known.samples == "rows" and columns and not options.column:
        _refuse_left_out(sheet, _matching(names, known.column))
    by = next((at + 1 for at in _matching(names, known.by) if sheet.distinct(at) > 1), None)
    labels = options.labels
    if labels is None and layout in ("counts", "table"):
        labels = _label_column(sheet, _matching(names, known.labels))
    if (known.has_local_labels or known.cell) and options.by is None:
        _refuse_mixed_samples(sheet, _matching(names, _SAMPLES))
    options = replace(
        options,
        layout=layout,
        column=columns,
        labels=labels,
        by=options.by or by,
        ignore=(*options.ignore, *(at + 1 for at in _matching(names, known.ignore))),
        samples=options.samples or (known.samples if layout == "table" else None),
    )
    sheet = replace(sheet, options=options, notes=[f"header of {known.name}", *sheet.notes])
    if (known.has_local_labels or known.cell) and labels != "none":
        clones = sheet.given()[0] if labels is None else sheet.find(labels)
        is_unnamed = sheet.text(clones).is_in(_NO_LABEL).fill_null(True)
        sheet = sheet.without(is_unnamed, "row", " with no clonotype")
    if known.cell:
        sheet = _one_row_a_cell(sheet, _matching(names, known.cell), known.joins_chains)
    return sheet, known


def _refuse_left_out(sheet: Sheet, taken: list[int]) -> None:
    """A tool's counts stand together, so others among them, or more beside them, are in doubt."""
    whole = [at for at in sheet.countable() if at not in taken]
    if whole and (whole[0] < taken[-1] or len(whole) > len(taken)):
        raise AmbiguousFileError(
            f"The numbers in {sheet.listed(whole)} may be counts too.",
            [
                Suggestion("counting them", column=sheet.ranges(sorted(taken + whole))),
                Suggestion("without them", column=sheet.ranges(taken)),
            ],
        )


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
    lead = f"The file has a table for each value of {sheet.name(column)}:"
    cutoff = _cutoff(cutoffs, sheet.options, lead)
    sheet.note(f"cutoff {shown(cutoff)}")
    return sheet.without(cells != cutoff, "row", " outside that table")


def _cutoff(cutoffs: list[str], options: Options, lead: str) -> str:
    usual = [each for each in _USUAL_CUTOFFS if each in cutoffs]
    wanted = next((x for x in cutoffs if _digits(x) == _digits(options.cutoff)), options.cutoff)
    return chosen(list(dict.fromkeys(usual + cutoffs)), wanted, "cutoff", lead)


def _digits(cutoff: object) -> str:
    """A cutoff such as 0.10, however a spreadsheet or a user has spelled it."""
    text = str(cutoff).replace(",", ".").lower()
    return text.rstrip("0") if "." in text else text


def _one_row_a_cell(sheet: Sheet, cell: list[int], joins_chains: bool) -> Sheet:
    for flag in _matching(sheet.names, "is_cell"):
        sheet = sheet.without(sheet.text(flag).str.contains("(?i)^f"), "row", " of no cell")
    sheet.refuse(sheet.columns[cell[0]].is_null().to_numpy(), cell[:1], "is empty")
    by, label = [] if sheet.options.by is None else [sheet.find(sheet.options.by)], sheet.given()[0]
    keys = {str(at): sheet.columns[at] for at in by + cell}
    rows = pl.DataFrame({**keys, "label": sheet.text(label)})
    joined = rows.select(pl.col("label").unique().sort().str.join("+").over(list(keys)))["label"]
    is_first = rows.drop("label").to_struct().is_first_distinct()
    if not joins_chains:
        fault = f"has a second value in {sheet.listed([label])}, but a cell counts once"
        sheet.refuse((~is_first & (joined != rows["label"])).to_numpy(), cell[:1], fault)
    sheet = replace(sheet, columns=[*sheet.columns[:label], joined, *sheet.columns[label + 1 :]])
    sheet.note("a clonotype is all the chains of a cell" * joins_chains)
    return sheet.without(~is_first, "row", " of a cell already counted")


def _expanded(sheet: Sheet) -> Sheet:
    """mothur's compressed count table lists `group,count` pairs. A comment numbers the groups."""
    pair = r"^([0-9]{1,6}),([0-9]{1,15})$"
    if len(sheet.columns) < 3 or not sheet.text(2).str.contains(pair).all():
        return sheet
    groups = list(filter(None, sheet.names[2:]))
    key = re.findall(r"(\d+),([^\s\";]+)", " ".join(sheet.comments.values()))
    places = {number: groups.index(name) for number, name in key if name in groups}
    places = places or {str(at + 1): at for at in range(len(groups))}
    counts = np.zeros((len(sheet.rows), len(groups)), np.int64)
    for column in range(2, len(sheet.columns)):
        cells = sheet.text(column)
        samples = cells.str.extract(pair, 1).replace_strict(places, default=None)
        faulty = (cells.is_not_null() & samples.is_null()).to_numpy()
        sheet.refuse(faulty, [column], "is not a pair of a sample and its count")
        sizes = cells.str.extract(pair, 2).cast(pl.Int64).drop_nulls().to_numpy()
        counts[cells.is_not_null().to_numpy(), samples.drop_nulls().to_numpy()] += sizes
    sheet.refuse(counts.sum(axis=1) != sheet.counts([1])[:, 0], [1], "is not the sum of its row")
    columns = [*sheet.columns[:2], *map(pl.Series, counts.T)]
    return replace(sheet, columns=columns, names=[*sheet.names[:2], *groups])
