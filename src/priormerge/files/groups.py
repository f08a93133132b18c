"""Samples put in groups, by a column of their own file or of a file of metadata."""

from collections import defaultdict
from dataclasses import replace

from priormerge.data.observations import Data
from priormerge.data.survey import Survey
from priormerge.errors import InputError
from priormerge.files.options import Column
from priormerge.files.reading_result import Reading
from priormerge.files.sheet import Sheet
from priormerge.files.words import counted, shown


def grouped(reading: Reading, sheet: Sheet, group: Column | None) -> Reading:
    """`reading` with a survey for each group. `sheet` has a row for each sample, or several."""
    if not reading.samples or reading.surveys or reading.survey is None:
        raise InputError(
            "--group needs samples that name their labels, as in a table or with --by. "
            "If each row is one record, and there are no plots, use --by in its place."
        )
    if group is None and len(sheet.columns) != 2:
        every = sheet.listed(range(len(sheet.columns)))
        raise InputError(f"Say with --group which of the metadata's {every} holds the groups.")
    column = 1 if group is None else sheet.find(group)
    names, matched = _sample_names(sheet, list(reading.samples), column)
    groups: dict[str, str | None] = {}
    for name, own in zip(names, sheet.text(column).to_list(), strict=True):
        if name in reading.samples and groups.setdefault(name, own) != own:
            raise InputError(f"The sample {shown(name)} is in more than one group.")
    members = defaultdict[str | None, dict[str, Data]](dict)
    for name, data in reading.samples.items():
        members[groups.get(name)][name] = data
    surveys = {key: Survey.from_samples(each) for key, each in members.items() if key is not None}
    if not surveys:
        raise InputError(f"No sample has a group in {sheet.listed([column])}.")
    notes = [f"{counted(len(surveys), 'group')} in {sheet.listed([column])}, matched by {matched}"]
    if left := list(members.get(None, ())):
        notes.append(f"{counted(len(left), 'sample')} in no group left out, first {shown(left[0])}")
    return replace(reading, surveys=surveys, notes=(*reading.notes, *notes))


def _sample_names(sheet: Sheet, samples: list[str], group: int) -> tuple[list[str], str]:
    """The sample that each row is about, and how that was told."""
    if samples[0] in ("row 1", "column 1") and len(samples) == len(sheet.rows):
        return samples, "order"
    by = [] if sheet.options.by is None else [sheet.find(sheet.options.by)]
    for at in by or sorted(range(len(sheet.columns)), key=lambda at: not sheet.roles[at]):
        names = sheet.text(at).to_list()
        if at != group and 2 * len({*names} & {*samples}) > len(samples):
            return names, f"the names in {sheet.listed([at])}"
    raise InputError(
        f"No column beside the groups names most of the samples, such as {shown(samples[0])}."
    )
