"""From cells of text to numbers, whichever marks the writer's country uses."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lcurve.cohort.read.sheet_columns import MISSING
from lcurve.errors import InputError
from lcurve.text import data_key

NUMBER = r"^[+\-−]?(\d[\d.,'’ \x{a0}\x{202f}]*|[.,]\d+)([eE][+-]?\d+)?$"

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_MISSING = pa.array(sorted(MISSING | {"none", "-"}))
_OTHER = {".": ",", ",": "."}


def are_numbers(cells: list[str]) -> NDArray[np.bool_]:
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    return pc.match_substring_regex(trimmed, NUMBER).to_numpy(zero_copy_only=False)


def are_missing(cells: list[str]) -> NDArray[np.bool_]:
    trimmed = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    return pc.is_in(pc.utf8_lower(trimmed), _MISSING).to_numpy(zero_copy_only=False)


class Numbers:
    """Reads the number cells of one file, in which the decimal mark never changes.

    A cell that is no finite number becomes infinity, since it matters only if it is kept.
    `faults` holds a message about the first such cell of each column.
    """

    def __init__(self, decimal: str | None, delimiter: str) -> None:
        self._decimal, self._delimiter = decimal, delimiter
        self.faults: dict[int, str] = {}

    def read(
        self, cells: pa.Array, columns: Sequence[int], place: Callable[[int], str]
    ) -> NDArray[np.float64]:
        """Rows of these columns, with NaN for a gap. `place` says where the n-th cell stands."""
        content = cells.buffers()[2].to_pybytes()
        if self._decimal is None and (b"." in content or b"," in content):
            self._decimal = self._find_decimal(cells, place)
        # Any letter but an exponent's means a missing value or a mistake.
        point = b"" if self._decimal == "," else b"."
        is_plain = not content.translate(None, b"0123456789+-eE" + point)
        numbers = cells if is_plain else self._tidied(cells)
        try:
            values = _floats(numbers)
        except pa.ArrowInvalid:
            numbers = self._ungrouped(self._tidied(cells))
            is_wrong = pc.invert(pc.match_substring_regex(numbers, _PLAIN))
            values = _floats(pc.if_else(is_wrong, "inf", numbers))
        values = values.reshape(-1, len(columns))
        if (wrong := np.isinf(values)).any():
            for at in np.flatnonzero(wrong.any(axis=0)).tolist():
                if columns[at] not in self.faults:
                    cell = int(wrong[:, at].argmax()) * len(columns) + at
                    self.faults[columns[at]] = self._fault(cells[cell].as_py().strip(), place(cell))
            values = np.where(wrong, np.inf, values)
        return values

    def _tidied(self, cells: pa.Array) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), _MISSING), None, cells)
        if self._decimal == ",":
            cells = _swapped(cells)
        return cells

    def _ungrouped(self, cells: pa.Array) -> pa.Array:
        marks = r"[,'’ \x{a0}\x{202f}]"
        cells = pc.replace_substring(cells, "−", "-")
        is_grouped = pc.match_substring_regex(cells, rf"^-?[1-9]\d?\d?({marks}\d{{3}})+(\.\d*)?$")
        if not pc.any(is_grouped).as_py():
            return cells
        return pc.if_else(is_grouped, pc.replace_substring_regex(cells, marks, ""), cells)

    def _find_decimal(self, cells: pa.Array, place: Callable[[int], str]) -> str | None:
        cells = _only_numbers(cells)
        if mark := _evident_decimal(cells):
            return mark
        if (at := _first(cells, r"\d,\d{3}$")) < 0:
            if (at := _first(cells, r"\d\.\d{3}$")) < 0:
                return None
            if self._delimiter == ",":
                return "."
            if self._delimiter != ";" and _first(cells, r"^[1-9]\d\d$") < 0:
                return "."
        text = cells[at].as_py()
        whole, mark = text[:-4] + text[-3:], text[-4]
        raise InputError(
            f"{place(at)}: {text!r} may be {whole} or {text.replace(',', '.')}. Set "
            f"{data_key('decimal')} to {_OTHER[mark]!r} for the first, or to {mark!r} for the "
            "second."
        )

    def _fault(self, text: str, place: str) -> str:
        mark = f" with {self._decimal!r} as the decimal mark" if are_numbers([text])[0] else ""
        return (
            f"{place}: {text[:40]!r} is not a finite number{mark}. Correct it, or write NA if the "
            "value is missing."
        )


def evident_decimal(cells: list[str]) -> str | None:
    """The decimal mark, if any of the cells can be read in only one way.

    >>> evident_decimal(["2.147", "18,1"]), evident_decimal(["2.147", "425"])
    (',', None)
    """
    return _evident_decimal(_only_numbers(pa.array(cells, pa.string())))


def _evident_decimal(cells: pa.Array) -> str | None:
    # Thousands come in threes, and follow one to three digits that are not a zero.
    decimal = r"[.,](\d{1,2}|\d{4,}|\d*[eE][+-]?\d+)$|(^-?0?|\d{4}|\d[ '’]\d{3})[.,]\d+$"
    if (at := _first(cells, decimal + r"|\d,\d{3}\.\d+$|\d\.\d{3},\d+$")) >= 0:
        return max(".,", key=cells[at].as_py().rfind)
    if (at := _first(cells, r"\d[.,]\d{3}[.,]\d{3}$")) >= 0:
        return _OTHER[cells[at].as_py()[-4]]
    return None


def _only_numbers(cells: pa.Array) -> pa.Array:
    """A stray word such as "n.d." or "chr1,chr2" says nothing about the numbers."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.match_substring_regex(cells, NUMBER), cells, "")


def _first(cells: pa.Array, pattern: str) -> int:
    """The position of the first match, or -1. Most files have one near their start."""
    found = (pc.match_substring_regex(part, pattern) for part in (cells[:1000], cells))
    return next((at for hits in found if (at := pc.index(hits, True).as_py()) >= 0), -1)


def _floats(cells: pa.Array) -> NDArray[np.float64]:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _swapped(cells: pa.Array) -> pa.Array:
    """Points for commas and commas for points."""
    validity, offsets, content = cells.buffers()
    swapped = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(
        cells.type, len(cells), [validity, offsets, swapped], offset=cells.offset
    )
