"""Joining sample sheets to a matrix by id."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Indices
from lcurve.cohort.groups import names_people
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.numbers import are_numbers
from lcurve.cohort.read.formats.sheets import Sheet, read_list
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.read.sample_ids import (
    Link,
    Matches,
    barcode,
    id_columns,
    is_file,
    is_normal_tissue,
    match_ids,
    only_link,
    shared_name,
    short_names,
)
from lcurve.cohort.read.sheet_columns import MISSING
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing

_LEAST_OVERLAP = 0.1
_TISSUE_COLUMNS = ("sampletype", "tissuetype")


@dataclass
class Samples:
    """The samples that are kept, in the matrix's order."""

    positions: NDArray[np.intp]
    names: list[str]
    sheet: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    """Columns of the sheet being joined that have no one value for each sample."""

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        self.positions, self.sheet = self.positions[wanted], self.sheet[wanted]
        self.names = [name for name, is_kept in zip(self.names, wanted, strict=True) if is_kept]

    def add_columns(self, columns: pd.DataFrame, *, replace: bool) -> None:
        columns = columns.set_axis(self.sheet.index).loc[:, ~columns.columns.isin(self.dropped)]
        self.dropped.clear()
        first, second = (columns, self.sheet) if replace else (self.sheet, columns)
        self.sheet = pd.concat([first, second.loc[:, ~second.columns.isin(first.columns)]], axis=1)


def join(matrix: Matrix, positions: Indices, sheets: list[Sheet], data: Data) -> Samples:
    """The first sheet decides which of `positions` are kept. Later ones add columns."""
    ids, own = list(matrix.rows.index), matrix.rows.iloc[positions]
    samples = Samples(positions, short_names(list(own.index)), own.reset_index(drop=True))
    if nameless := (own.index == "").sum():
        samples.keep(own.index != "")
        samples.notes.append(f"Left out {counted(int(nameless))} with no id.")
    known = {*ids, *samples.names, *matrix.excluded, *matrix.controls}
    known |= {*matrix.unread, *short_names(matrix.unread)}
    unwanted = [] if data.exclude is None else read_list(data.exclude, data.encoding)
    if sheets:
        _join_first(samples, matrix, sheets[0], set(unwanted), data)
        known |= {*samples.names, *samples.left_out["sheet_only"]}
    elif samples.names != [name for name in own.index if name]:
        samples.notes.append(f"Samples are named after their files: {listing(samples.names, 3)}.")
    if data.exclude is not None:
        _exclude(samples, unwanted, ids, known)
    kept = matrix.rows.index[samples.positions]
    _refuse_repeats(kept, matrix.source)
    if unusable := kept.intersection(matrix.objections).tolist():
        more = (
            f" So it is with {counted(len(unusable) - 1, 'more sample')}." if unusable[1:] else ""
        )
        raise InputError(matrix.objections[unusable[0]] + more)
    _refuse_repeats(pd.Index(samples.names), sheets[0].source if sheets else matrix.source)
    for sheet in sheets[1:]:
        _join_later(samples, sheet, data)
    if not samples.names:
        raise InputError(f"No sample of {matrix.source} is left. Check data.exclude.")
    return samples


def files_in_sheet(ids: list[str], sheet: Sheet | None, data: Data) -> set[str] | None:
    """Which files `join` would keep, or None if the sheet is not joined by their names."""
    if sheet is None:
        return None
    link = only_link(ids, sheet, data.sample_column)
    return set(link.matches.pairs) if _overlaps(link, ids, sheet) else None


def _overlaps(link: Link, ids: list[str], sheet: Sheet) -> bool:
    listed = (sheet.cells.iloc[:, link.column] != "").sum()
    return len(link) > _LEAST_OVERLAP * min(len(ids), listed)


def _join_first(
    samples: Samples, matrix: Matrix, sheet: Sheet, unwanted: set[str], data: Data
) -> None:
    ids = list(matrix.rows.index[samples.positions])
    link = only_link(ids, sheet, data.sample_column)
    theirs = sheet.cells.iloc[:, link.column]
    if not _overlaps(link, ids, sheet):
        if data.sample_column is None and _shared_key(samples, sheet) is not None:
            samples.left_out = {"matrix_only": [], "sheet_only": []}
            return _join_later(samples, sheet, data)
        raise InputError(_no_overlap(matrix, sheet, theirs, link.matches))
    theirs = theirs[(theirs != "") & (theirs.str.casefold().isin(MISSING) <= theirs.isin(ids))]
    samples.notes.append(f"Joined {sheet.name} on its column {_title(sheet, link.column)}.")
    wanted = set(link.matches.pairs.values()) - unwanted
    sheet = _one_row_each(samples, sheet, link.column, wanted, data)
    theirs = theirs.drop_duplicates()

    pairs = link.matches.pairs
    line_of = dict(zip(theirs, theirs.index, strict=True))
    rows = sheet.cells.loc[[line_of[pairs[name]] for name in ids if name in pairs]]
    samples.keep(np.array([name in pairs for name in ids]))
    samples.names = [shared_name(name, pairs[name]) for name in ids if name in pairs]
    # A sheet such as the GDC's lists each file beside the sample that it belongs to.
    named = [at for at, name in enumerate(rows.columns) if headings.names_samples(name)]
    lists_files = headings.plain(rows.columns[link.column]) == "fileid" or all(map(is_file, theirs))
    if named and data.sample_column is None and lists_files:
        given = rows.iloc[:, named[0]]
        samples.names = [new or old for new, old in zip(given, samples.names, strict=True)]
    # The ids become the index. Their column stays only if it can serve as data.group.
    is_kept = [
        names_people(name) or list(rows.iloc[:, at]) != samples.names
        if at == link.column or at in named
        else bool(name or at)
        for at, name in enumerate(rows.columns)
    ]
    is_kept[link.column] &= not headings.names_samples(rows.columns[link.column])
    samples.add_columns(rows.loc[:, is_kept], replace=True)

    samples.left_out = {
        "matrix_only": sorted({*ids, *matrix.unread} - pairs.keys()),
        "sheet_only": sorted(set(theirs) - set(pairs.values())),
    }
    if (corner := matrix.columns.index.name) in samples.left_out["sheet_only"]:
        raise InputError(
            f"{matrix.source} has no column of gene ids: its first column is the sample "
            f"{corner!r}. Add one, or move the header one cell to the right."
        )
    if worded := sorted(set(samples.left_out["sheet_only"]) & set(matrix.columns.columns)):
        cells = matrix.columns[worded[0]]
        raise InputError(
            f"{matrix.source}: the column of sample {worded[0]!r} holds {cells.iloc[0]!r}, which "
            "is not a number, or has the name of an annotation. Correct or rename it."
        )
    samples.notes += _respellings(link.matches)
    for names, where in zip(
        samples.left_out.values(),
        (f"the matrix but not in {sheet.name}", f"{sheet.name} but not in the matrix"),
        strict=True,
    ):
        if names:
            samples.notes.append(f"Left out {counted(names)} in {where}: {listing(names, 5)}.")
    return None


def _join_later(samples: Samples, sheet: Sheet, data: Data) -> None:
    """By sample id, or by a column such as the patient's id that several samples may share."""
    link = only_link(samples.names, sheet, None)
    at, keys = link.column, [link.matches.pairs.get(name, "") for name in samples.names]
    shared = _shared_key(samples, sheet)
    is_by_sample = len(link) > 0 and headings.names_samples(sheet.cells.columns[at])
    if shared is not None and not is_by_sample:
        at, keys = shared
    elif len(link) == 0:
        raise InputError(
            f"{sheet.source} shares no ids with the samples. It has "
            f"{listing(sheet.cells.iloc[:3, at])}, and they are {listing(samples.names[:3])}. Give "
            "it a column of sample ids, or one that an earlier sheet has, such as the patient's id."
        )
    samples.notes.append(f"Joined {sheet.name} on its column {_title(sheet, at)}.")
    sheet = _one_row_each(samples, sheet, at, set(keys), data)
    theirs = sheet.cells.iloc[:, at]
    theirs = theirs.where(theirs.isin(keys), "")
    # The GDC's cases.submitter_id is a patient's.
    heading = sheet.cells.columns[at].replace("cases.", "case_")
    if names_people(heading) or all(len(barcode(key)) == 2 for key in keys if key):
        keys = [
            "" if normal else key for key, normal in zip(keys, _are_normal(samples), strict=True)
        ]
    rows = sheet.cells[theirs != ""].set_axis(theirs[theirs != ""]).reindex(keys).fillna("")
    if missed := sorted(np.array(samples.names, dtype=object)[rows.iloc[:, at] == ""]):
        samples.notes.append(
            f"The columns of {sheet.name} are empty for {counted(missed)} that it lacks or that "
            f"are normal tissue: {listing(missed, 5)}."
        )
    for name in set(data.columns) & set(rows.columns) & set(samples.sheet.columns):
        earlier, later = (
            side[[name]].iloc[:, 0].str.casefold().to_numpy() for side in (samples.sheet, rows)
        )
        if any(a != b and not {a, b} & MISSING for a, b in zip(earlier, later, strict=True)):
            raise InputError(
                f"{sheet.source} and an earlier sheet both have a column {name!r}, and they "
                "differ. Rename or remove one."
            )
    samples.add_columns(rows.loc[:, np.arange(rows.shape[1]) != at], replace=False)


def _title(sheet: Sheet, at: int) -> str:
    return repr(sheet.cells.columns[at] or at + 1)


def _one_row_each(samples: Samples, sheet: Sheet, at: int, wanted: set[str], data: Data) -> Sheet:
    """Merge a sample's rows, one for each lane or run. Columns in which they differ are lost."""
    cells = sheet.cells.set_axis(range(sheet.cells.shape[1]), axis=1)
    ids = cells[at][cells[at].isin(wanted - {""})]
    if ids.is_unique:
        return sheet
    filled = cells.loc[ids.index]
    spellings = filled.map(str.casefold)
    by_id = filled.mask(spellings.isin(MISSING)).groupby(ids)
    n_values = spellings.mask(spellings.isin(MISSING)).groupby(ids).nunique()[by_id.size() > 1]
    differ = (n_values > 1).any().to_numpy()
    names = sheet.cells.columns[differ]
    # Rows that nothing tells apart throughout are a mistake, not lanes.
    are_lanes = (
        (n_values > 1).all() & ((len(n_values) > 1) | (filled.nunique() == len(filled)))
    ).any()
    if len(names) and (not are_lanes or names.isin(data.columns).any()):
        column = max(np.flatnonzero(differ), key=lambda x: sheet.cells.columns[x] in data.columns)
        clashing = ids[ids.isin(n_values.index[n_values[column] > 1])]
        about = f" Its rows differ in {sheet.cells.columns[column]!r}."
        _refuse_repeats(pd.Index(clashing), sheet.source, clashing.index, about)
    firsts = ids.drop_duplicates()
    cells.loc[firsts.index] = (
        by_id.first().loc[firsts].fillna(filled.loc[firsts.index].set_axis(firsts)).to_numpy()
    )
    cells = cells.drop(ids.index.difference(firsts.index))
    left_out = (
        f" Left out the columns in which they differ: {listing(names)}." if len(names) else ""
    )
    samples.notes.append(f"Merged the rows of {counted(n_values)} in {sheet.name}.{left_out}")
    samples.dropped |= set(names)
    return replace(sheet, cells=cells.set_axis(sheet.cells.columns, axis=1))


def _shared_key(samples: Samples, sheet: Sheet) -> tuple[int, list[str]] | None:
    """A column of the sheet whose ids the samples already have, and each sample's id in it."""
    found = []
    for at in id_columns(sheet, None):
        theirs = sheet.cells.iloc[:, at]
        for name, ours in samples.sheet.items():
            count = ours[ours != ""].drop_duplicates().isin(theirs).sum()
            is_comparable = count and (name == theirs.name or not are_numbers(list(ours)).any())
            if is_comparable and theirs[theirs != ""].nunique() > 1:
                found.append((count, at, list(ours)))
    count, at, keys = max(found, key=lambda key: key[0], default=(0, 0, []))
    if count <= _LEAST_OVERLAP * min(len(samples.names), len(sheet.cells)):
        return None

    def lines(column: int, cells: list[str]) -> list[int | None]:
        line_of = {cell: line for line, cell in sheet.cells.iloc[:, column].items() if cell}
        return [line_of.get(cell) for cell in cells]

    for other_count, other, other_keys in found:
        pairs = zip(lines(at, keys), lines(other, other_keys), strict=True)
        if other_count == count and any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise InputError(
                f"{sheet.source} can be joined on {_title(sheet, at)} or {_title(sheet, other)}, "
                "which give samples different rows. Keep one of them, or add the sample ids."
            )
    return at, keys


def _are_normal(samples: Samples) -> list[bool]:
    tissues = samples.sheet.loc[:, [headings.plain(n) in _TISSUE_COLUMNS for n in samples.sheet]]
    return [
        is_normal_tissue(name) or any(re.search(r"\bnormal\b", cell, re.I) for cell in cells)
        for name, cells in zip(samples.names, tissues.to_numpy(), strict=True)
    ]


def _exclude(samples: Samples, unwanted: list[str], ids: list[str], known: set[str]) -> None:
    respelled = match_ids(known, set(unwanted) - known).pairs
    if unknown := sorted(set(unwanted) - known - set(respelled.values())):
        raise InputError(
            f"data.exclude lists {listing(unknown)}, which the cohort does not have. Its samples "
            f"look like {listing(samples.names[:3])}. Correct or remove those ids."
        )
    names = {*unwanted, *respelled}
    is_out = np.array(
        [
            bool({name, ids[at]} & names)
            for name, at in zip(samples.names, samples.positions, strict=True)
        ]
    )
    samples.left_out["excluded"] = sorted(names)
    if out := sorted(np.array(samples.names, dtype=object)[is_out]):
        samples.notes.append(f"data.exclude leaves out {counted(out)}: {listing(out, 5)}.")
    samples.keep(~is_out)


def _refuse_repeats(
    ids: pd.Index, source: str, lines: pd.Index | None = None, about: str = ""
) -> None:
    if ids.is_unique:
        return
    repeated = ids[ids.duplicated()].unique()
    where = ""
    if lines is not None:
        where = f" ({repeated[0]!r} on lines {', '.join(map(str, lines[ids == repeated[0]][:3]))})"
    raise InputError(
        f"{source} has duplicate sample ids: {listing(repeated, 5)}{where}.{about} Give each "
        f"sample its own id, leave controls out with {data_key('exclude')}, or name another column "
        f"of ids in {data_key('sample_column')}."
    )


def _respellings(matches: Matches) -> list[str]:
    notes = [
        f"Matched {counted(names)} to the sheet through {how}, such as {min(names)!r} to "
        f"{matches.pairs[min(names)]!r}."
        for how, names in matches.respelled.items()
    ]
    if matches.ambiguous:
        names = sorted(matches.ambiguous)
        notes.append(
            f"The sheet matches {counted(names)}, but not one-to-one: {listing(names, 5)}."
        )
    return notes


def _no_overlap(matrix: Matrix, sheet: Sheet, theirs: pd.Series, matches: Matches) -> str:
    other = ambiguous = headless = ""
    if not matrix.rows_are:
        other = f" (its other axis has {listing(matrix.columns.index[:3])})"
    if matches.ambiguous:
        ambiguous = f" {listing(sorted(matches.ambiguous), 3)} match, but not one-to-one."
    if are_numbers([*matrix.rows.index]).all():
        headless = " The matrix may lack its header."
    return (
        f"Only {len(matches.pairs):,} of the {len(matrix.rows):,} sample ids in {matrix.source} "
        f"match {sheet.source}. The matrix has {listing(matrix.rows.index[:3])}{other}, and the "
        f"sheet has {listing(theirs[:3])}.{ambiguous} Use the same ids "
        f"in both, or name the sheet's column of ids in {data_key('sample_column')}.{headless}"
    )
