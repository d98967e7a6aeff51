"""The columns of a sheet that a study uses, read as classes, statuses, numbers or dates.

A guess may stop a run, but may not change an answer. So the reader acts alone only on what is
certain, and keeps a sentence about each such decision, to be shown beside the verdict. Those
sentences name no sample.
"""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lcurve.cohort import dates, missing_marks
from lcurve.cohort.column_roles import holds_dates, mostly_match
from lcurve.cohort.missing_marks import how_to_mark, how_to_settle
from lcurve.cohort.read.formats.numbers import Numbers, are_numbers, evident_decimal
from lcurve.cohort.read.sheet_columns import MISSING, as_text, find_column, is_a_bound
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing

# A bare letter is no unit, since 2a and 3b are stages.
_WITH_A_UNIT = re.compile(
    r"([-+−]?[\d.,'’ ]*\d)(?: ?(%|[mc]m|[mk]g|ml|(?:day|week|month|year|yr|mo)s?)| ([^\W\d]\S*))",
    re.IGNORECASE,
)
_MAY_BE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_WHOLE_NUMBER = re.compile(r"-?[1-9]\d*")
_OTHER_MARK = {".": ",", ",": "."}
_CELLS_FOR_EVIDENCE = 200
# East Asian keyboards type these wide.
_FULL_WIDTH = {ord(narrow) + 0xFEE0: narrow for narrow in "0123456789.,-%"}


class SheetReader:
    """Each method gives a column over the rows that it was given, with NaN for a gap."""

    def __init__(self, sheet: pd.DataFrame, data: Data) -> None:
        self.sheet, self.data = sheet, data
        self.decisions: list[str] = []
        self.resolved: dict[str, Any] = {}
        """Meaning keys that the values themselves settled."""

    def setting(self, key: str) -> Any:
        return getattr(self.data, key)

    def cells(self, key: str) -> pd.Series:
        """The text of the column that a key of `[data]` names."""
        return find_column(self.sheet, self.setting(key), f"data.{key}")

    def say(self, decision: str) -> None:
        if decision not in self.decisions:
            self.decisions.append(decision)

    def categories(self, cells: pd.Series) -> pd.Series:
        unlisted = [x for x in self._doubted(cells) if x.casefold() in MISSING - {"null"}]
        if unlisted:
            self.say(
                f"In column {cells.name!r}, {listing(unlisted)} counts as a value, because "
                "data.missing takes the place of the usual words. If it is a gap, list it too."
            )
        return cells.where(cells != "")

    def classes(self, cells: pd.Series) -> pd.Series:
        """Categories, where taking a gap for one more of them would change every score."""
        words = [x for x in self._doubted(cells) if missing_marks.may_be_no_class(x)]
        if words:
            raise InputError(
                f"Column {cells.name!r} holds {listing(words)}, which may stand for a missing "
                f"value and not for a class. {how_to_settle(cells.name, words)}"
            )
        self._refuse_codes(pd.to_numeric(cells, errors="coerce"))
        return self.categories(cells)

    def statuses(self, cells: pd.Series) -> pd.Series:
        """What became of each patient. One of whom that is unknown is not thereby censored."""
        cells = self._without_unknown(cells)
        self._refuse_codes(pd.to_numeric(cells, errors="coerce"), is_status=True)
        return cells.where(cells != "")

    def numbers(self, cells: pd.Series, *, is_checked: bool = True) -> pd.Series:
        """Unless `is_checked`, a number that stands apart from the rest is taken as it is."""
        given = self._without_unknown(cells)
        given = given[given != ""]
        if given.empty:
            return pd.Series(np.nan, cells.index, name=cells.name)
        digits = self._without_unit(given)
        reader = Numbers(self._decimal_mark(digits), ",")
        values = reader.read(pa.array(digits, pa.string()), [0], str)[:, 0]
        if (is_wrong := ~np.isfinite(values)).any():
            raise _not_a_number(given[is_wrong])
        numbers = pd.Series(values, given.index, name=cells.name)
        if is_checked:
            self._refuse_codes(numbers)
        return numbers.reindex(cells.index)

    def days(self, *columns: pd.Series) -> list[pd.Series]:
        """Columns of dates as numbers of days. They share one order of day and month."""
        columns = tuple(self._without_unknown(cells) for cells in columns)
        written = [cell for cell in pd.concat(columns).unique() if cell]
        order = dates.evident_order(written)
        if order is not None and order != self.data.date_order:
            self.resolved["date_order"] = order
            first = "day" if order == "dmy" else "month"
            self.say(f"Dates are read with the {first} first, as those past the 12th show.")
        order = order or self.data.date_order
        if order is None:
            dates.refuse_unknown_order(written)
        numbers = {cell: dates.day_number(cell, order) for cell in written}
        days = [cells.map(numbers).astype(float) for cells in columns]
        for cells, read in zip(columns, days, strict=True):
            if len(wrong := cells[(cells != "") & read.isna()]):
                raise InputError(
                    f"{_place(wrong)} is not the date of a day, which {data_key('start_date')} "
                    "calls for. Write it as in 2020-04-25; or if it stands for a missing date, "
                    f"{how_to_mark(cells.name, wrong.iloc[:1])}."
                )
        return days

    def looks_like_dates(self, cells: pd.Series) -> bool:
        return mostly_match(self.known(cells), dates.DATE)

    def date_columns(self) -> list[str]:
        return [str(name) for name, cells in self.sheet.items() if holds_dates(cells)]

    def known(self, cells: pd.Series) -> pd.Series:
        """Only the cells that are neither blank nor a word for "unknown"."""
        return cells[~cells.isin(["", *self._unknown_words(cells)])]

    def _doubted(self, cells: pd.Series) -> list[str]:
        """A column's different values, but for those that the user vouches for."""
        vouched = {as_text(word).casefold() for word in self.data.not_missing or ()}
        return sorted(x for x in cells.unique() if x and x.casefold() not in vouched)

    def _unknown_words(self, cells: pd.Series) -> list[str]:
        return [cell for cell in self._doubted(cells) if missing_marks.is_unknown(cell)]

    def _without_unknown(self, cells: pd.Series) -> pd.Series:
        words = self._unknown_words(cells)
        is_unknown = cells.isin(words)
        if words:
            self.say(
                f"In column {cells.name!r}, {listing(words, 3)} is read as a missing value, for "
                f"{counted(int(is_unknown.sum()))}."
            )
        return cells.mask(is_unknown, "")

    def _refuse_codes(self, numbers: pd.Series, *, is_status: bool = False) -> None:
        vouched = pd.to_numeric(pd.Series(self.data.not_missing or []), errors="coerce")
        suspected = missing_marks.suspected_codes(numbers, is_status=is_status)
        codes = [code for code in suspected if code not in set(vouched)]
        if not codes:
            return
        is_code = numbers.isin(codes)
        others, written = numbers[~is_code], [f"{code:g}" for code in codes]
        raise InputError(
            f"Column {numbers.name!r} holds {listing(written)} for {counted(int(is_code.sum()))}, "
            f"beside values from {others.min():g} to {others.max():g}. That may be a code for a "
            f"missing value. {how_to_settle(numbers.name, written)}"
        )

    def _without_unit(self, cells: pd.Series) -> pd.Series:
        digits, units = split_units(cells)
        has_unit = units != ""
        if not has_unit.any():
            return digits
        first = cells[has_unit].iloc[0]
        unit = units[has_unit].iloc[0]
        bare = cells[~has_unit & (cells != "0")]
        bare = bare[are_numbers(list(bare))]
        # Among percentages, 30 can only be 30%. But 0.3 may be either.
        are_percentages = unit == "%" and bare.str.fullmatch(r"[1-9]\d.*|[2-9]([.,]\d+)?").all()
        unlike = cells[has_unit & (units != unit)]
        if len(unlike) or (len(bare) and not are_percentages):
            raise InputError(
                f"{_place(unlike if len(unlike) else bare)} may not be in the unit of {first!r}. "
                "Write the whole column in one unit."
            )
        self.say(
            f"Column {cells.name!r} is read as numbers, without the unit {unit!r}: "
            f"{first!r} is {digits[has_unit].iloc[0]}."
        )
        return digits

    def _decimal_mark(self, cells: pd.Series) -> str:
        """By the column's own numbers, else by the user, else by the sheet's other numbers."""
        written = list(cells.unique())
        if mark := evident_decimal(written) or self.data.sheet_decimal:
            return mark
        unclear = cells[cells.str.fullmatch(_MAY_BE_THOUSANDS)]
        if unclear.empty:
            return "."
        text = unclear.iloc[0]
        seen, whole = text[-4], text[:-4] + text[-3:]
        # Three decimals throughout are common, but 2.147 beside 425 is more likely a thousand.
        has_whole_numbers = any(map(_WHOLE_NUMBER.fullmatch, written))
        if self._sheets_decimal == _OTHER_MARK[seen]:
            self.say(
                f"In column {cells.name!r}, {seen!r} is read as the mark for thousands, since the "
                f"sheet's decimals have {self._sheets_decimal!r}."
            )
            return _OTHER_MARK[seen]
        if self.data.decimal:
            return self.data.decimal
        if not has_whole_numbers and seen in (".", self._sheets_decimal):
            return seen
        raise InputError(
            f"{_place(unclear)} may be {whole} or {text.replace(',', '.')}. Set "
            f"{data_key('sheet_decimal')} to {_OTHER_MARK[seen]!r} for the first, or to {seen!r} "
            "for the second."
        )

    @cached_property
    def _sheets_decimal(self) -> str | None:
        """The mark on which all the sheet's columns of numbers agree."""
        marks = set()
        for _, cells in self.sheet.items():
            some = pd.Series(cells.unique()[:_CELLS_FOR_EVIDENCE], dtype=object)
            written = list(self.known(some))
            if are_numbers(written).all() and not self.looks_like_dates(some):
                marks.add(evident_decimal(written))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None


def split_units(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell without its unit, and the unit in the singular, or "" if it has none.

    >>> [list(x) for x in split_units(pd.Series(["20 %", "61 Years", "3b"]))]
    [['20', '61', '3b'], ['%', 'year', '']]
    """
    cells = cells.map(lambda cell: cell.translate(_FULL_WIDTH))
    found = {cell: parts for cell in cells.unique() if (parts := _WITH_A_UNIT.fullmatch(cell))}
    digits = {cell: parts[1] for cell, parts in found.items()}
    units = {cell: (parts[2] or parts[3]).casefold() for cell, parts in found.items()}
    return (
        cells.map(lambda cell: digits.get(cell, cell)),
        cells.map(lambda cell: re.sub(r"(?<=\w\w)s$", "", units.get(cell, ""))),
    )


def _place(cells: pd.Series) -> str:
    return f"Column {cells.name!r}, sample {cells.index[0]!r}: {cells.iloc[0]!r}"


def _not_a_number(wrong: pd.Series) -> InputError:
    if is_a_bound(wrong.iloc[0]):
        remedy = "It is a bound, and not a gap, so write a number in its place, such as the limit"
    elif are_numbers([wrong.iloc[0]])[0]:
        remedy = "Write the whole column with one decimal mark"
    else:
        marking = how_to_mark(wrong.name, wrong.iloc[:1])
        remedy = f"Correct it; or if it stands for a missing value, {marking}"
    return InputError(f"{_place(wrong)} is not a number. {remedy}.")
