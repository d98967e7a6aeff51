"""Dates as sheets write them, read as numbers of days."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from lcurve.errors import InputError
from lcurve.text import data_key

_TIME_OF_DAY = r"(?:[ T:]\d\d?:\d\d.*)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_DIGITS_ONLY = r"((?:19|20)\d\d)([01]\d)([0-3]\d)"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)"
_WITH_A_NAMED_MONTH = (
    r"\d\d?\.?[- /]?[A-Za-z]{3,9}\.?[- /]?(?:\d{4}|\d\d)|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
_A_MONTH = r"(?:19|20)\d\d-[01]\d"

DATE = re.compile(
    f"(?:{_YEAR_FIRST}|{_DIGITS_ONLY}|{_YEAR_LAST}|{_WITH_A_NAMED_MONTH}|{_A_MONTH}){_TIME_OF_DAY}"
)
"""What looks like a date. A spreadsheet's number for a day looks like any other number."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_DAY = re.compile(r"([1-7]\d{4})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# Databases write 1900-01-01 or 9999-12-31 for a date that they lack.
_REAL_YEARS = range(1901, 2100)


def evident_order(cells: Iterable[str]) -> str | None:
    """Whether the day or the month comes first, if a number above 12 shows it.

    >>> evident_order(["03/04/2020", "25/04/2020"]), evident_order(["03/04/2020"])
    ('dmy', None)
    """
    examples: dict[str, str] = {}
    for cell in cells:
        if parts := re.fullmatch(_YEAR_LAST + _TIME_OF_DAY, cell):
            if int(parts[1]) > len(_MONTHS) >= int(parts[3]):
                examples.setdefault("dmy", cell)
            elif int(parts[3]) > len(_MONTHS) >= int(parts[1]):
                examples.setdefault("mdy", cell)
    if len(examples) > 1:
        raise InputError(
            f"The sheet has the day first in {examples['dmy']!r}, but the month first in "
            f"{examples['mdy']!r}. Write all its dates one way, best as in 2020-04-25."
        )
    return next(iter(examples), None)


def day_number(cell: str, order: str | None) -> int | None:
    """None if the cell is not the date of a real day.

    >>> {day_number(x, "dmy") for x in ("2020-04-03", "3/4/20", "03APR2020", "20200403", "43924")}
    {737518}
    """
    with suppress(ValueError):
        if (day := _date(cell, order)) is not None and day.year in _REAL_YEARS:
            return day.toordinal()
    return None


def refuse_unknown_order(cells: Iterable[str]) -> None:
    for cell in cells:
        readings = {day_number(cell, order) for order in ("dmy", "mdy")}
        if len(readings) > 1:
            raise InputError(
                f"Dates such as {cell!r} may have the day or the month first, and no other date "
                f"in those columns shows which. Set {data_key('date_order')} to dmy or mdy."
            )


def _date(cell: str, order: str | None) -> date | None:
    if parts := _SPREADSHEET_DAY.fullmatch(cell):
        return _SPREADSHEET_EPOCH + timedelta(days=int(parts[1]))
    for form in (_YEAR_FIRST, _DIGITS_ONLY):
        if parts := re.fullmatch(form + _TIME_OF_DAY, cell):
            return date(int(parts[1]), int(parts[2]), int(parts[3]))
    if parts := re.fullmatch(_YEAR_LAST + _TIME_OF_DAY, cell):
        day, month = (parts[3], parts[1]) if order == "mdy" else (parts[1], parts[3])
        return date(_year(parts[4]), int(month), int(day))
    if parts := re.fullmatch(f"({_WITH_A_NAMED_MONTH}){_TIME_OF_DAY}", cell):
        day, year = re.findall(r"\d+", parts[1])
        [name] = re.findall(r"[a-z]+", parts[1].lower())
        return date(_year(year), _MONTHS.index(name[:3]) + 1, int(day))
    return None


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else datetime.strptime(digits, "%y").year
