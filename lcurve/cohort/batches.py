"""The batches that sheet columns define."""

import re
from collections.abc import Sequence

import pandas as pd

from lcurve.cohort.column_roles import mostly_match
from lcurve.cohort.dates import DATE
from lcurve.cohort.read.sheet_columns import find_column

NOT_GIVEN = "(not given)"

_FEWEST_TO_ORDER = 11
# Narrow ranges, because within the one that spans a change of kit the outcome may still follow it.
_RANGE_SAMPLES, _MOST_RANGES = 4, 100


def in_ranges(column: pd.Series, count: int) -> pd.Series | None:
    """Dates or numbers of many values as `count` ranges, each named by its ends; else None.

    >>> in_ranges(pd.Series([f"{n}.5" for n in range(15)]), 5).unique()[:2].tolist()
    ['0.5 to 2.5', '3.5 to 5.5']
    """
    counts = column[column != ""].value_counts()
    cells = counts.index.to_series()
    if len(cells) < _FEWEST_TO_ORDER:
        return None
    order = _dates(cells) if mostly_match(cells, DATE) else pd.to_numeric(cells, errors="coerce")
    if order.notna().mean() < 0.9:
        return None
    counts = counts[order.dropna().sort_values(kind="stable").index]
    place = ((counts.cumsum() - counts / 2) / counts.sum() * count).astype(int)
    names = {at: f"{part[0]} to {part[-1]}" for at, part in counts.groupby(place).groups.items()}
    return column.map(place.map(names)).fillna("")


def levels_of(column: pd.Series) -> pd.Series:
    """A column's values, or ranges if it is a measurement or a date that few samples share."""
    given = column[column != ""]
    is_fine = 2 * given.nunique() > len(given) or mostly_match(given, re.compile(r"-?\d+\.\d+"))
    ranges = in_ranges(column, min(len(given) // _RANGE_SAMPLES, _MOST_RANGES)) if is_fine else None
    return column if ranges is None else ranges


def batches_of(sheet: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Each sample's batch: "" if no column is named, and the combination if several are."""
    named = [levels_of(find_column(sheet, name, "data.batch")) for name in columns]
    parts = [levels.replace("", NOT_GIVEN) for levels in named]
    joined = [", ".join(cells) for cells in zip(*parts, strict=True)] if parts else ""
    return pd.Series(joined, sheet.index, dtype=object)


def _dates(cells: pd.Series) -> pd.Series:
    starts = pd.to_numeric(cells.str.extract(r"^(\d\d?)\D", expand=False))
    is_day_first = bool((starts > 12).any())
    return pd.to_datetime(cells, errors="coerce", format="mixed", dayfirst=is_day_first, utc=True)
