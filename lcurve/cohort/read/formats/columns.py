"""A table whose columns are read by name, whether it is text, Parquet or a DataFrame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from lcurve.cohort.read.formats.files import Progress
from lcurve.cohort.read.formats.table import FOOTER_CELLS, Table
from lcurve.cohort.read.headings import plain
from lcurve.cohort.read.sheet_columns import texts
from lcurve.errors import InputError
from lcurve.text import data_key, suggestion

# Some rows: the number of each, and an array of text for each column that was asked for.
Chunk = tuple[NDArray[np.int64], list[pa.Array]]

_PREVIEW_ROWS = 40


@dataclass(frozen=True)
class Columns:
    source: str
    header: list[str]
    preview: Callable[[int], list[str]]
    """The first cells of the column at a position."""
    read: Callable[[list[int], bool], Iterator[Chunk]]
    """The columns at some positions. The flag says that a row may omit its last, empty cells."""
    decimal: str | None = "."
    delimiter: str = ","
    row_word: str = "row"
    notes: list[str] = field(default_factory=list)
    """What reading has shown."""

    @cached_property
    def keys(self) -> list[str]:
        """The headings without case, spaces and punctuation."""
        return [plain(heading) for heading in self.header]

    def find(self, keys: Iterable[str]) -> int | None:
        """The position of the first of these that the table has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def named(self, heading: str, setting: str) -> int:
        """The position of the column that a setting names."""
        position = self.find([plain(heading)])
        if position is None:
            raise InputError(
                f"{self.source} has no column {heading!r} for {data_key(setting)}. "
                f"{suggestion(heading, self.header)}"
            )
        return position

    def place(self, row: int, heading: str) -> str:
        return f"{self.source}, {self.row_word} {row}, column {heading!r}"


def table_columns(table: Table, decimal: str | None, progress: Progress) -> Columns:
    notes: list[str] = []

    def preview(at: int) -> list[str]:
        return [row[at].strip() for row in table.preview if at < len(row)]

    def read(positions: list[int], is_ragged: bool) -> Iterator[Chunk]:
        table.pad_rows(len(table.header) if is_ragged else FOOTER_CELLS)
        for block in table.blocks():
            starts = np.arange(len(block.lines)) * block.width
            cells = [pc.utf8_trim_whitespace(block.cells.take(starts + at)) for at in positions]
            yield block.lines, cells
            progress(table.share())
        if not table.last_line.endswith("\n"):
            notes.append(f"{table.name} ends without a line break. Check that it is not truncated.")

    return Columns(
        table.source, table.header, preview, read, decimal, table.delimiter, "line", notes
    )


def frame_columns(frame: pd.DataFrame, source: str) -> Columns:
    """The named levels of its index count as columns."""
    levels = [at for at, name in enumerate(frame.index.names) if name is not None]
    header = list(texts([*(frame.index.names[at] for at in levels), *frame.columns]))

    def column(at: int) -> pd.Index | pd.Series:
        if at < len(levels):
            return frame.index.get_level_values(levels[at])
        return frame.iloc[:, at - len(levels)]

    def preview(at: int) -> list[str]:
        return list(texts(column(at).array[:_PREVIEW_ROWS]))

    def read(positions: list[int], is_ragged: bool) -> Iterator[Chunk]:
        yield np.arange(1, len(frame) + 1), [_spelled(column(at)) for at in positions]

    return Columns(source, header, preview, read)


def parquet_columns(file: pq.ParquetFile, source: str) -> Columns:
    """Read in batches, since a report of precursors is far larger than its matrix."""
    header = file.schema_arrow.names

    def preview(at: int) -> list[str]:
        batch = next(file.iter_batches(_PREVIEW_ROWS, columns=[header[at]]), None)
        return [] if batch is None else list(texts(batch.column(0).to_pylist()))

    def read(positions: list[int], is_ragged: bool) -> Iterator[Chunk]:
        names = [header[at] for at in positions]
        first = 1
        for batch in file.iter_batches(columns=list(dict.fromkeys(names))):
            cells = [batch[name].cast(pa.string()).fill_null("") for name in names]
            yield np.arange(first, first + len(batch)), cells
            first += len(batch)

    return Columns(source, header, preview, read)


def _spelled(column: pd.Index | pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return pa.array(texts(distinct), pa.string()).take(codes)
