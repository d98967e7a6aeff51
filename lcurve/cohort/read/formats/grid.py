"""A table of ids, annotations and numbers, as a `Matrix`."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lcurve.arrays import Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.files import Progress
from lcurve.cohort.read.formats.header import at_width
from lcurve.cohort.read.formats.numbers import Numbers, are_missing, are_numbers
from lcurve.cohort.read.formats.table import Block, Table
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import as_text, texts
from lcurve.cohort.read.value_kinds import compact
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_size
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing, suggestion

# What a spreadsheet or R writes where a calculation failed.
_FAILED = re.compile(r"\s*(#|[+-]?inf(inity)?$)", re.IGNORECASE)
_COVERAGE = "it is a recount3 table, whose numbers are bases covered, about 100 for each read"


@dataclass(frozen=True)
class Rows:
    lines: NDArray[np.int64]
    words: list[pa.Array]
    """One array for each column of text."""
    values: NDArray[np.float64]


def read_grid(table: Table, data: Data, progress: Progress) -> Matrix:
    if not table.preview:
        raise InputError(f"{table.source} has a header but no rows. It may be truncated.")
    is_text, is_number = _contents(table)
    n_upper = _count_upper_rows(table, is_text, is_number, data)
    has_text, has_numbers = (
        list(np.any(cells[n_upper:], axis=0)) for cells in (is_text, is_number)
    )
    upper = [[as_text(cell) for cell in row] for row in table.take_rows(n_upper)]
    del table.preview[:n_upper]
    header = table.header
    id_at = id_position(header, table.preview, has_text, data.gene_column, table.source)
    may_be_values = [
        at != id_at and (has_numbers[at] or not has_text[at]) for at in range(len(header))
    ]
    is_value = value_columns(header, may_be_values, data)
    # A column without a name is a spacer if it is empty, and row numbers if it precedes the ids.
    numbers = [
        at
        for at, name in enumerate(header)
        if is_value[at] and (name or (has_numbers[at] and at > id_at))
    ]
    words = [id_at, *(at for at in range(len(header)) if not is_value[at] and at != id_at)]
    if not numbers:
        raise InputError(
            f"{table.source} has no column of numbers under its header on line "
            f"{table.header_line}. Give a table with a column of ids and a column of values for "
            f"each sample. If {table.delimiter!r} is not its delimiter, set "
            f"{data_key('delimiter')}."
        )
    if are_numbers([header[at] for at in numbers]).all():
        _refuse_absent_header(table, id_at, numbers, is_certain=data.samples is None or n_upper > 0)
    if data.gene_column is None and not headings.names_ids(header[id_at]):
        _refuse_absent_ids(table, id_at, has_text[id_at])

    reader = Numbers(data.decimal, table.delimiter)
    blocks, lines, cells = [], [], []
    count = 0
    for rows in read_rows(table, words, numbers, reader):
        blocks.append(compact(rows.values, data.values))
        lines.append(rows.lines)
        cells.append(rows.words)
        count += len(rows.lines)
        # Half the size that the file's length foretells is a safe lower bound.
        check_size(
            max(count, int(count / max(table.share(), 1e-9) / 2)), len(numbers), table.source
        )
        progress(table.share())
    ids, *details = (texts(pa.chunked_array(c).to_pylist()) for c in zip(*cells, strict=True))
    names = [header[at] or f"column_{at + 1}" for at in words[1:]]
    annotations = dict(zip(names, details, strict=True))
    notes = [f"Read as annotations, not values: {listing(annotations)}."] if annotations else []
    if upper:
        named = listing(row[id_at] for row in upper)
        notes.append(
            f"Read as part of the header, not as values: {counted(upper, 'row')}, {named}."
        )
    if not table.last_line.endswith("\n"):
        notes.append(f"{table.name} ends without a line break. Check that it is not truncated.")
    return Matrix(
        source=table.source,
        blocks=blocks,
        rows=axis(ids, annotations, name=header[id_at]),
        columns=_columns([header, *upper], id_at, numbers),
        lines=np.concatenate(lines),
        faults=reader.faults,
        outlying=outlying(numbers, words[1:]),
        doubt=_COVERAGE
        if any(row[0].startswith("##annotation=") for row in table.above if row)
        else None,
        notes=notes,
    )


def read_rows(
    table: Table, words: list[int], numbers: list[int], reader: Numbers
) -> Iterator[Rows]:
    """The columns at these positions, a block at a time."""
    for block in _read_ahead(table.blocks()):

        def place(cell: int, lines: NDArray[np.int64] = block.lines) -> str:
            row, column = divmod(cell, len(numbers))
            return f"{table.source}, line {lines[row]}, column {table.header[numbers[column]]!r}"

        values = reader.read(block.columns(numbers), range(len(numbers)), place)
        starts = np.arange(len(block.lines)) * block.width
        cells = [pc.utf8_trim_whitespace(block.cells.take(starts + at)) for at in words]
        # A spreadsheet pads blank rows with delimiters, and also footnotes, which are sentences.
        is_prose = pc.match_substring_regex(cells[0], r"^$|\S+ \S+ \S")
        keep = ~is_prose.to_numpy(zero_copy_only=False)
        keep[~keep] = ~np.isnan(values[~keep]).all(axis=1)
        if keep.all():
            yield Rows(block.lines, cells, values)
        else:
            yield Rows(block.lines[keep], [column.filter(keep) for column in cells], values[keep])


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Split the next block into cells on another core, while this one's become numbers."""
    with ThreadPoolExecutor(1) as splitter:
        coming = splitter.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = splitter.submit(next, blocks, None)
            yield block


def value_columns(header: list[str], hold_numbers: list[bool], data: Data) -> list[bool]:
    """Which columns of numbers are values. Among the values, `run` or `Start` may be a gene."""
    named = set(_named_annotations(data))
    may_be = [holds and name not in named for name, holds in zip(header, hold_numbers, strict=True)]
    for positions in (range(len(header)), reversed(range(len(header)))):
        for at in positions:
            if may_be[at] and header[at] and not headings.is_annotation(header[at]):
                break
            may_be[at] = may_be[at] and not header[at]
    return may_be


def outlying(numbers: list[int], words: list[int]) -> list[int]:
    """Which of the columns of numbers lie outside their longest unbroken run."""
    runs = np.searchsorted(words, numbers)
    return np.flatnonzero(runs != np.bincount(runs).argmax()).tolist()


def _named_annotations(data: Data) -> list[str]:
    """With a sheet, a gene may share the name of its label, as ERBB2 does."""
    return [*(data.annotations or ()), *(data.columns if data.samples is None else ())]


def _count_upper_rows(table: Table, is_text: Mask, is_number: Mask, data: Data) -> int:
    """How many rows under the header describe the columns, by units, groups or other names."""
    columns = np.any(is_number[len(is_number) // 2 :], axis=0)
    columns[0] = False
    for at, row in enumerate(table.preview[: len(is_text) - 1]):
        cells = list(compress(row, columns))
        are_words = 2 * is_text[at, columns].sum() > len(cells) > 1
        are_words &= not is_number[at, columns].any() and not any(map(_FAILED.match, cells))
        is_corner = headings.names_ids(row[0]) and not any(cells)  # as pandas writes two headers
        if not (are_words or is_corner or as_text(row[0]) in _named_annotations(data)):
            return at
    return len(is_text) - 1


def _columns(upper: list[list[str]], id_at: int, numbers: list[int]) -> pd.DataFrame:
    """The first of the header's rows that tells the columns apart, and the rest as annotations."""
    rows = [(row[id_at], [row[at] for at in numbers]) for row in upper]
    rows = [(name, cells) for name, cells in rows if any(cells)] or rows
    distinct = [at for at, (_, cells) in enumerate(rows) if len(set(cells)) == len(cells)]
    ids = rows.pop(distinct[0] if distinct else 0)[1]
    if not distinct and rows:  # several columns for each sample, named in a second row
        paired = [f"{name} {cell}" for name, cell in zip(ids, rows[0][1], strict=True)]
        if len(set(paired)) == len(paired):
            return axis(paired)
    details = {
        name or f"row_{at + 1}": cells
        for at, (name, cells) in enumerate(rows)
        if len(set(cells)) > 1
    }
    return axis(ids, details)


def id_position(
    header: list[str], rows: list[list[str]], has_text: list[bool], wanted: str | None, source: str
) -> int:
    """The column of row ids: the first, unless that is a row number or an annotation."""
    if wanted is not None:
        if wanted not in header:
            raise InputError(f"{source} has no column {wanted!r}. {suggestion(wanted, header)}")
        return header.index(wanted)
    firsts = [as_text(row[0]) for row in rows]
    is_filler = not header[0] and (not any(firsts) or is_counting(firsts))
    if headings.names_ids(header[0]) or not (header[0] or is_filler):
        return 0
    if has_text[0] and not headings.is_annotation(header[0]):
        return 0
    named = (at for at, name in enumerate(header) if headings.names_ids(name))
    worded = (
        at for at, name in enumerate(header) if has_text[at] and not headings.is_annotation(name)
    )
    return next(named, next(worded, 0) if is_filler else 0)


def is_counting(cells: list[str]) -> bool:
    """
    >>> is_counting(["0", "1", "2"]), is_counting(["1", "2", "9"])
    (True, False)
    """
    return cells in ([str(n) for n in range(start, start + len(cells))] for start in (0, 1))


def _refuse_absent_header(
    table: Table, id_at: int, numbers: list[int], *, is_certain: bool
) -> None:
    """Numbers may be the samples' ids, but those do not repeat and are no fractions."""
    corner, cells = table.header[id_at], [table.header[at] for at in numbers]
    may_be_ids = len(set(cells)) == len(cells) and not any(cell.startswith("0.") for cell in cells)
    if corner and not headings.names_ids(corner) and (is_certain or not may_be_ids):
        raise InputError(
            f"{table.source}, line {table.header_line}: this looks like a row of values, not a "
            "header. Add a row of ids above it, or write 'gene' or 'sample' in its first cell."
        )


def _refuse_absent_ids(table: Table, id_at: int, has_text: bool) -> None:
    heading = table.header[id_at]
    cells = [row[id_at].strip() for row in table.preview if id_at < len(row)]
    are_numbered = len(set(cells)) == len(cells) and all(map(str.isdigit, cells))
    # S01 beside S02 and S03 is a sample, although its counts could pass for Entrez ids.
    are_numbered &= not headings.is_series(table.header[id_at : id_at + 3])
    if (has_text or are_numbered) and not headings.is_annotation(heading):
        return
    raise InputError(
        f"{table.source}, line {table.header_line}: the first column, {heading!r}, holds values "
        f"such as {listing(cells[:3])}, not ids. Add a column of ids, or name it in "
        f"{data_key('gene_column')}."
    )


def _contents(table: Table) -> tuple[Mask, Mask]:
    """For the cells of the first rows, which are text and which are numbers."""
    width = len(table.header)
    rows = table.preview[: max(4, 100_000 // width)]
    cells = [cell for row in rows for cell in at_width(row, width)]
    # An accountant's (1) or 1- is a number to be refused, not text that makes its column a note.
    is_number = are_numbers([cell.strip(" ()").rstrip("-") for cell in cells]).reshape(-1, width)
    is_text = ~is_number & ~are_missing(cells).reshape(-1, width)
    return is_text, is_number
