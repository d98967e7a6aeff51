"""Finding the delimiter and the header among the first lines of a table."""

import csv
import re
from collections import Counter
from itertools import compress
from statistics import median_high

import clevercsv
import numpy as np

from lcurve.cohort.read.formats.numbers import are_missing, are_numbers
from lcurve.cohort.read.headings import names_ids
from lcurve.cohort.read.sheet_columns import as_text

COMMENT = re.compile(r'\s*"?(#|!series_|!sample_)', re.IGNORECASE)

_SAMPLE_CHARACTERS = 2**16


def split(line: str, delimiter: str) -> list[str]:
    if '"' not in line and delimiter != " ":
        return line.rstrip("\n").split(delimiter)
    line = line.strip() if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def at_width(cells: list[str], width: int) -> list[str]:
    """The row, cut or filled with blanks.

    >>> at_width(["a", "b"], 1), at_width(["a"], 2)
    (['a'], ['a', ''])
    """
    return cells[:width] + [""] * (width - len(cells))


def delimiter_of(lines: list[str], choices: str = "\t;,| ") -> str:
    """CleverCSV's answer, which titles and ragged rows do not defeat. One column needs none."""
    dialect = clevercsv.Detector().detect("".join(lines)[:_SAMPLE_CHARACTERS], list(choices))
    return dialect.delimiter if dialect and dialect.delimiter else "\t"


def header_position(rows: list[list[str]], is_comment: list[bool]) -> int:
    """The row that names the columns. Those above it are titles and comments, never values."""
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    table = [at for at, cells in enumerate(filled) if cells and not is_comment[at]]
    body = table[len(table) // 2 :]
    # The corner of a header may be empty or absent.
    least = median_high(len(filled[at]) for at in body) - 1
    wide = [at for at in table if len(filled[at]) >= least]
    firsts = Counter(filled[at][0] for at in wide)
    above = [at for at in range(wide[0]) if is_comment[at]][-1:]
    values = next((at for at in wide if _is_values(rows[at], rows[body[0]])), len(rows))
    # A header of numbered samples looks like values, so it counts where no other header precedes.
    has_header = any(_is_whole_header(rows[at], rows[values:]) for at in wide if at < values)
    for at in (*(at for at in wide if at < values + (not has_header)), *above):
        first = filled[at][0]
        if names_ids(first) and firsts[first] <= 1 and len(filled[at]) > max(least, 1):
            return at
    if not has_header and values < len(rows) and rows[values][0].strip():
        # The header is a comment, as in BED files, or lacks names for several annotations.
        for at in reversed(range(wide[0])):
            if filled[at] and _is_whole_header(rows[at], rows[values:]):
                return at
    return next((at for at in wide[:2] if len(filled[at]) > 1 or not rows[at][0]), wide[0])


def _is_values(row: list[str], later: list[str]) -> bool:
    """Whether it has mostly numbers, or ends in one, in columns where a later row has no words."""
    cells = [at for at in range(1, len(row)) if row[at].strip()]
    cells = cells[:: max(1, len(cells) // 200)]
    are = are_numbers([row[at] for at in cells])
    if not are.any() or not (2 * are.sum() > len(are) or are[-1]):
        return False
    below = [later[at] if at < len(later) else "" for at in compress(cells, are)]
    return bool((are_numbers(below) | are_missing(below)).mean() > 0.5)


def _is_whole_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a name of its own above each number of the first row below."""
    if not below or not 0 <= extent(below[0]) - extent(row) <= 1:
        return False
    shift = extent(below[0]) - extent(row)
    columns = np.flatnonzero(are_numbers(below[0]))
    names = [row[at - shift].strip() for at in columns.tolist() if at > 0]
    return all(names) and len(set(names)) == len(names) and not are_numbers(names).all()


def headings(header: list[str], rows: list[list[str]]) -> list[str]:
    """The columns' names. R writes none for the column of row names."""
    names = [as_text(cell) for cell in header]
    names[0] = names[0].lstrip("# ") or names[0]
    one_more = [row for row in rows if len(row) == len(names) + 1]
    if 2 * len(one_more) <= len(rows) or max(map(extent, one_more)) <= extent(names):
        return names[: extent(names)]
    if names_ids(names[0]) and not all(row[0].isdigit() or row[0] == row[1] for row in one_more):
        return names[: extent(names)]  # it is the last name that is absent
    return ["", *names[: extent(names)]]
