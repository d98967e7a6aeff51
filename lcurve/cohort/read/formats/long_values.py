"""The values of a long table, with the marks that instruments write for what they cannot detect."""

import numpy as np
import pandas as pd
import pyarrow as pa

from lcurve.arrays import Floats, Mask
from lcurve.cohort.read.formats.long_forms import VALUE, Layout, Scale, Test, loose_numbers
from lcurve.cohort.read.formats.numbers import Numbers
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted

# The column of each measurement's line or row in its file.
ROW = "_row"
# The usual last cycle. Later ones are noise, and Biomark writes 999.
UNDETECTED_CYCLES = 40

_LOWER_LIMITS = ("lod", "platelod", "maxlod", "lql", "platelql", "lloq")
_UPPER_LIMITS = ("uloq",)
LIMITS = (*_LOWER_LIMITS, *_UPPER_LIMITS)

_BELOW = r"<.*|.*<|below.*|b?l?lo[dq]|bdl|blq|n\.?d\.?|not detected|undet.*|no ?(c[tq]|amp).*"
_ABOVE = r">.*|.*>|above.*|uloq"
_ABSENT = r"filtered|no ?data|excluded"


def cells_where(column: pd.Series, test: Test) -> Mask:
    """Apply a test once for each distinct cell."""
    return np.asarray(test(column.cat.categories), dtype=bool)[column.cat.codes]


def read_values(
    table: pd.DataFrame, layout: Layout, data: Data, notes: list[str]
) -> tuple[Floats, Mask]:
    """Each row's value or NaN, and which rows are wells that did not amplify. Adds to `notes`."""
    column = table[VALUE].cat.remove_unused_categories()
    cells, codes = column.cat.categories, column.cat.codes.to_numpy()
    is_below, is_above, is_absent = (
        cells.str.fullmatch(pattern, case=False) for pattern in (_BELOW, _ABOVE, _ABSENT)
    )
    # "< 0.5" states its own limit.
    stated = cells.str.extract(r"^[<>]=? ?(-?[\d.,]+)$", expand=False).fillna("")
    numbers = cells.where(~(is_below | is_above | is_absent), stated)
    first_rows = table[ROW].to_numpy()[np.unique(codes, return_index=True)[1]]
    values = _parsed(numbers, first_rows, layout, data)[codes]

    if layout.scale is Scale.CYCLES:
        return _cycles(values, table, notes)
    if layout.form.is_of_precursors:
        values[values == 0] = np.nan
    else:
        _set_to_limits(values, is_below[codes], is_above[codes], table, notes)
    return values, np.zeros(len(values), dtype=bool)


def _parsed(numbers: pd.Index, rows: np.ndarray, layout: Layout, data: Data) -> Floats:
    columns, decimal = layout.columns, data.decimal or layout.columns.decimal
    if layout.scale in (Scale.CYCLES, Scale.LOGARITHM):  # neither runs into thousands
        numbers, decimal = numbers.str.replace(",", "."), "."
    reader = Numbers(decimal, columns.delimiter)

    def place(cell: int) -> str:
        return columns.place(rows[cell], columns.header[layout.value])

    values = reader.read(pa.array(numbers, pa.string()), [0], place)[:, 0]
    if reader.faults:
        raise InputError(reader.faults[0])
    return values


def _cycles(values: Floats, table: pd.DataFrame, notes: list[str]) -> tuple[Floats, Mask]:
    """Instruments write a word, a blank, 0, −1 or 999 for a well that did not amplify."""
    is_undetected = ~((values > 0) & (values < UNDETECTED_CYCLES))
    values[is_undetected] = np.nan
    if is_undetected.any():
        notes.append(
            f"{counted(int(is_undetected.sum()), 'well')} of {len(values):,} did not amplify. "
            f"Where no replicate did, the value is {UNDETECTED_CYCLES} cycles."
        )
    if "call" in table:  # Biomark's verdict on the shape of a curve
        has_failed = cells_where(table["call"], lambda cells: cells.str.casefold() == "fail")
        if is_poor := int((has_failed & ~is_undetected).sum()):
            values[has_failed] = np.nan
            notes.append(f"Left out {counted(is_poor, 'well')} whose curve failed.")
    notes.append("The cycles are used as they are, not relative to a reference gene.")
    return values, is_undetected


def _set_to_limits(
    values: Floats, is_below: Mask, is_above: Mask, table: pd.DataFrame, notes: list[str]
) -> None:
    lower, upper = _limit(table, _LOWER_LIMITS), _limit(table, _UPPER_LIMITS)
    # Olink advises keeping such numbers, since they still tell samples apart.
    if count := int((values < lower).sum()):
        notes.append(
            f"Kept {counted(count, 'value')} of {len(values):,} below the limit of detection."
        )
    for is_marked, limit, side in ((is_below, lower, "below"), (is_above, upper, "above")):
        is_open = is_marked & np.isnan(values)
        values[is_open] = limit[is_open]
        marked = f"marked as {side} the assay's range"
        if count := int((is_marked & ~np.isnan(values)).sum()):
            notes.append(f"Set {counted(count, 'value')} {marked} to its limit.")
        if count := int((is_marked & np.isnan(values)).sum()):
            notes.append(
                f"Took as missing {counted(count, 'value')} {marked}, with no limit given."
            )


def _limit(table: pd.DataFrame, keys: tuple[str, ...]) -> Floats:
    """Each row's limit, from the first of these columns that gives one."""
    limit = np.full(len(table), np.nan)
    for key in keys:
        if key in table:
            distinct = np.asarray(loose_numbers(table[key].cat.categories), dtype=float)
            limit = np.where(np.isnan(limit), distinct[table[key].cat.codes], limit)
    return limit
