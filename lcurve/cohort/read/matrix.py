"""A matrix as a reader found it, before anything is known about which axis is which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lcurve.arrays import Floats, RowSource, row_blocks
from lcurve.cohort.size_limits import check_dense
from lcurve.errors import InputError

_PART_CELLS = 2**18


@dataclass(frozen=True)
class Matrix:
    source: str
    """How messages name it."""
    blocks: list[Any]
    """The values in runs of rows, left as they were read so that they are copied only once. A
    sparse matrix or a store's `RowSource` is one block, with samples in rows."""
    rows: pd.DataFrame
    """Indexed by the rows' ids, with a column of text for each annotation."""
    columns: pd.DataFrame
    rows_are: Literal["genes", "samples"] | None = None
    """Set where the format leaves no doubt."""
    kind: str | None = None
    """The kind of values, where the format says."""
    lines: NDArray[np.int64] | None = None
    """Each row's line in the file."""
    faults: dict[int, str] = field(default_factory=dict)
    """For each column of the file with cells that are no numbers, a message about the first."""
    outlying: list[int] = field(default_factory=list)
    """Columns of the file that a column of text divides from the bulk of the numbers."""
    doubt: str | None = None
    """Why whole numbers may not be reads, where the format says."""
    is_store: bool = False
    notes: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    """Samples that were left out when a store was made."""
    controls: list[str] = field(default_factory=list)
    """Samples that the reader left out, as the instrument's controls or as failed."""
    unread: list[str] = field(default_factory=list)
    """Files of single samples that were not read, since the sheet does not list them."""
    objections: dict[str, str] = field(default_factory=dict)
    """For each sample that cannot be used as it stands, a message. It matters only if kept."""
    may_hold_traits: bool = False
    """Whether clinical numbers may stand among the genes, although the format gives `rows_are`."""
    assay_genes: int | None = None
    """The number of genes in the whole assay, where a store says."""
    origin: dict[str, Any] = field(default_factory=dict)
    """A store's attributes that say where it came from."""
    is_transposed: bool = False
    """Whether the blocks and lines belong to `columns` instead."""

    def transposed(self) -> "Matrix":
        flipped = not self.is_transposed
        return replace(self, rows=self.columns, columns=self.rows, is_transposed=flipped)

    def take(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Any:
        """The values at these positions, in that order, as one array or `RowSource`."""
        if isinstance(source := self.blocks[0], RowSource):
            if self.is_transposed:
                return np.asarray(source.select(columns, rows)).T.copy()
            is_every_gene = np.array_equal(columns, np.arange(source.shape[1]))
            return source.select(rows, slice(None) if is_every_gene else columns)
        if sparse.issparse(self.blocks[0]):
            check_dense(len(rows), len(columns), self.blocks[0].dtype.itemsize, self.source)
            return self.blocks[0][rows][:, columns].toarray()
        first = self.blocks[0].T if self.is_transposed else self.blocks[0]
        if first.shape == (len(rows), len(columns)) and len(self.blocks) == 1:
            in_order = all((np.diff(positions) > 0).all() for positions in (rows, columns))
            if in_order and first.flags.c_contiguous:
                return first
        dtype = np.result_type(*{block.dtype for block in self.blocks})
        taken = np.empty((len(rows), len(columns)), dtype=dtype)
        along, across = (columns, rows) if self.is_transposed else (rows, columns)
        order = np.argsort(along)
        start = 0
        for block in self.blocks:
            low, high = np.searchsorted(along, (start, start + len(block)), sorter=order)
            step = max(1, _PART_CELLS // block.shape[1])
            for part in (slice(at, min(at + step, high)) for at in range(low, high, step)):
                values = block[along[order[part]] - start].take(across, axis=1)
                if self.is_transposed:
                    taken[:, part] = values.T
                else:
                    taken[order[part]] = values
            start += len(block)
        if self.is_transposed:
            # Columns were laid side by side: scattering them would miss the cache at every value.
            places = np.argsort(order)
            for row in taken:
                row[:] = row.take(places)
        return taken

    def totals(self, rows: NDArray[np.intp], sets: Sequence[NDArray[np.intp]]) -> list[Floats]:
        """For each set of columns, the sum of its values in each of these rows."""
        sums = []
        for columns in sets:
            is_in = np.zeros(len(self.columns), dtype=bool)
            is_in[columns] = True
            parts, start = [], 0
            for block in self._blocks_in_memory():
                if sparse.issparse(block):
                    parts.append(block @ is_in.astype(float))
                elif self.is_transposed:
                    parts.append(block[is_in[start : start + len(block)]].sum(axis=0, dtype=float))
                else:
                    parts.append(block.sum(axis=1, dtype=float, where=is_in))
                start += block.shape[0]
            sums.append((np.sum(parts, 0) if self.is_transposed else np.concatenate(parts))[rows])
        return sums

    def _blocks_in_memory(self) -> Iterable[Any]:
        if isinstance(source := self.blocks[0], RowSource):
            return (source[rows] for rows in row_blocks(source))
        return self.blocks

    def glimpse(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """A copy of some values to judge them by, with NaN for whatever is no number."""
        values = np.array(self.take(rows, columns), dtype=float)
        return np.where(np.isinf(values), np.nan, values)

    def refuse_faults(
        self, values: NDArray[Any], rows: NDArray[np.intp], columns: NDArray[np.intp]
    ) -> None:
        """Refuse a cell that is no number, among the `values` that `take` gave."""
        positions = rows if self.is_transposed else columns
        for at in np.flatnonzero(np.isin(positions, list(self.faults))).tolist():
            if np.isinf(values[at] if self.is_transposed else values[:, at]).any():
                raise InputError(self.faults[int(positions[at])])

    def place(self, row: int, column: int) -> str:
        """Where a value stands in the source."""
        if self.lines is None:
            return self.source
        return f"{self.source}, line {self.lines[column if self.is_transposed else row]}"


def axis(ids: Any, details: dict[str, Any] | None = None, name: str = "") -> pd.DataFrame:
    """The `rows` or `columns` of a matrix."""
    index = pd.Index(ids, dtype=object, name=name)
    cells = {key: np.asarray(column, dtype=object) for key, column in (details or {}).items()}
    return pd.DataFrame(cells, index=index, dtype=object)


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` positions, evenly spaced.

    >>> spread(3, 5), spread(9, 3)
    (array([0, 1, 2]), array([0, 4, 8]))
    """
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
