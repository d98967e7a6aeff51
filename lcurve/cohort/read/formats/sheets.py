"""Sample sheets and lists of ids, as text."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lcurve.cohort.read.formats.files import (
    WORKBOOKS,
    name_of,
    open_bytes,
    open_text,
    shown,
    split_worksheet,
    suffix_of,
)
from lcurve.cohort.read.formats.header import at_width, delimiter_of, extent, split
from lcurve.cohort.read.formats.portals import geo_sheet, is_geo, read_cls
from lcurve.cohort.read.formats.table import Table, open_table
from lcurve.cohort.read.headings import names_ids, plain
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.read.sheet_columns import as_text, texts
from lcurve.cohort.size_limits import LARGEST_SHEET, MOST_IDS
from lcurve.errors import InputError


@dataclass(frozen=True)
class Sheet:
    source: str
    name: str
    """`source` without its folders, for notes that are kept with results."""
    cells: pd.DataFrame
    """Text, indexed by line. Which column holds the ids is not yet known."""


def is_cls(given: Any) -> bool:
    return isinstance(given, str) and suffix_of(given) == ".cls"


def cls_sheet(location: str, matrix: Matrix, encoding: str | None) -> Sheet:
    source = shown(location)
    if matrix.rows_are != "genes":
        raise InputError(
            f"{source} has no sample ids, so it can label only the GCT file that it was made for. "
            "Give a sheet with a column of ids."
        )
    return Sheet(source, name_of(location), read_cls(location, matrix.columns.index, encoding))


def read_sheet(given: Any, encoding: str | None) -> Sheet:
    if isinstance(given, pd.Series):
        given = given.to_frame(given.name or "label")
    if isinstance(given, pd.DataFrame):
        return Sheet("the sample sheet", "the sample sheet", _from_frame(given))
    if not isinstance(given, str):
        raise InputError(f"A sample sheet is a path, URL or DataFrame, not {type(given).__name__}.")
    location, worksheet = split_worksheet(given)
    if suffix_of(location) in (".parquet", ".pq"):
        with open_bytes(location) as (stream, _):
            cells = _from_frame(pd.read_parquet(stream))
    else:
        with open_table(location, encoding, worksheet) as table:
            cells = geo_sheet(table) if is_geo(table) else _one_row_per_case(_from_table(table))
    if cells.empty:
        raise InputError(f"{shown(location)} has a header but no samples.")
    return Sheet(shown(location), name_of(location), cells)


def read_list(given: list[str] | str, encoding: str | None) -> list[str]:
    """Ids from a list, or from the first column of a file, which may have a heading."""
    if not isinstance(given, str):
        return [as_text(item) for item in given]
    ids = [row[0] for row in read_list_rows(given, encoding) if row[0]]
    return ids[1:] if ids and names_ids(ids[0]) else ids


def read_list_rows(given: str, encoding: str | None) -> list[list[str]]:
    """The cells of a small file's lines, without blank lines and comments."""
    location, worksheet = split_worksheet(given)
    if suffix_of(location) in WORKBOOKS:
        with open_table(location, encoding, worksheet) as table:
            table.without_header()
            rows = [cells for _, cells in table.rows()]
    else:
        with open_text(location, encoding) as (stream, _):
            lines = stream.read(LARGEST_SHEET).removeprefix("\ufeff").splitlines()
        lines = [line for line in lines if not line.startswith("#")]
        delimiter = delimiter_of([f"{line}\n" for line in lines], "\t;,")
        rows = [split(line, delimiter) for line in lines]
    rows = [[as_text(cell) for cell in row] for row in rows]
    return [row for row in rows if any(row) and not row[0].startswith("#")]


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.index.names != [None] or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    cells = {at: texts(frame.iloc[:, at]) for at in range(frame.shape[1])}
    lines = range(1, len(frame) + 1)
    return pd.DataFrame(cells, index=lines, dtype=object).set_axis(texts(frame.columns), axis=1)


def _from_table(table: Table) -> pd.DataFrame:
    header = table.header
    if names_ids(header[0]):  # then the names are not shifted, and notes may stand beside them
        header = header + [""] * (len(table.first_row) - len(header))
    rows: dict[int, list[str]] = {}
    size = 0
    for line, cells in table.rows():
        if extent(cells) > len(header):
            raise table.wrong_width(line, cells)
        size += sum(map(len, cells)) + len(cells)
        if size > LARGEST_SHEET or len(rows) > MOST_IDS:
            raise InputError(
                f"{table.source} is beyond the limits for a sample sheet, {MOST_IDS:,} rows and "
                f"{LARGEST_SHEET // 2**20} MB. Check that it is not the matrix."
            )
        rows[line] = [as_text(cell) for cell in at_width(cells, len(header))]
    if rows and len(cells) < len(table.header) and not table.last_line.endswith("\n"):
        raise table.wrong_width(line, cells)
    return pd.DataFrame([*rows.values()], index=[*rows], columns=header, dtype=object)


def _one_row_per_case(cells: pd.DataFrame) -> pd.DataFrame:
    """The GDC's clinical table repeats a case for each treatment. Keep what the rows agree on."""
    names = [plain(name.rpartition(".")[2]) for name in cells.columns]
    is_clinical = {"treatmenttype", "diagnosisisprimarydisease"} & set(names)
    if "caseid" not in names or not is_clinical or not cells.columns.is_unique:
        return cells
    case = cells.iloc[:, names.index("caseid")]
    if "diagnosisisprimarydisease" in names:  # other rows are of earlier or later cancers
        is_primary = cells.iloc[:, names.index("diagnosisisprimarydisease")].str.lower() == "true"
        cells = cells[is_primary | ~case.isin(case[is_primary])]
    case = case[cells.index].to_numpy()
    agrees = cells.groupby(case).transform("nunique") == 1
    return cells.where(agrees, "")[~pd.Index(case).duplicated()]
