"""Opens a result store as an xarray dataset, also while a run is writing to it."""

import json
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from lcurve.errors import InputError, StoreError
from lcurve.storage import Location
from lcurve.storage.folder import Folder, in_parallel
from lcurve.store.chunks import (
    REVISION,
    Block,
    block_slices,
    blocks,
    finished_blocks,
    read_block,
    read_status,
    value_type,
)
from lcurve.store.compatibility import changed_foundations, changed_models
from lcurve.store.frame import Published
from lcurve.store.migrations import upgraded
from lcurve.store.schema import CELL, Status, Variable, schema_of
from lcurve.store.withdrawals import without_withdrawn

T = TypeVar("T")

RESULTS = "results.zarr"

_REPAIR = "Run the sweep again: it restores what is damaged and keeps the rest."


def open_cube(location: Location) -> xr.Dataset:
    """The cube under a sweep's `output`, or in a `results.zarr`, with sorted labels.

    It is a snapshot in which only finished cells hold values. Variables over `sample` or `gene`
    for each cell are read when they are indexed; the others are in memory.
    """
    folder, _ = _locate(Folder(location))
    cube, lost = _between_repairs(folder, partial(_snapshot, folder))
    if lost:
        warnings.warn(
            f"{lost:,} cells of {folder} are damaged and count as pending. {_REPAIR}", stacklevel=2
        )
    return cube


def _between_repairs(folder: Folder, read: Callable[[bytes | None], T]) -> T:
    """What `read(revision)` gives, from a time in which no finished cell was blanked."""
    while True:
        found = read(revision := folder.read(REVISION))
        if folder.read(REVISION) == revision:
            return found


def _snapshot(folder: Folder, revision: bytes | None) -> tuple[xr.Dataset, int]:
    """The cube, and how many finished cells it has lost."""
    _, published = _locate(folder)
    arrays, attributes = published.arrays, upgraded(published.attributes)
    schema = schema_of(attributes)
    # The status is written last, so it is read first.
    status = read_status(folder, arrays["status"])
    values: dict[str, Any] = {"status": status}
    coords = {name: _read_whole(folder, arrays[name]) for name in schema.axes}

    finished = np.count_nonzero(status)
    stored = [variable for variable in schema.cell_values if variable.name in arrays]
    narrow = [v for v in stored if not {"sample", "gene"} & set(v.dims)]
    values |= {v.name: _read_cells(folder, arrays[v.name], v, status) for v in narrow}
    for variable in stored:
        if variable in narrow:
            values[variable.name][status == Status.PENDING] = variable.fill
        else:
            lazy = _LazyCells(folder, published, revision, variable, status)
            values[variable.name] = indexing.LazilyIndexedArray(lazy)
    for name, variable in schema.variables.items():
        if name not in arrays:
            shape = [len(coords[dim]) for dim in variable.dims]
            values[name] = np.broadcast_to(variable.blank(()), shape)
        elif name not in values:
            # A depth's reads are recorded just before its first cell is run.
            needed = np.asarray(status.any(axis=(0, 1, 3))) if name == "reads" else None
            values[name] = _read_whole(folder, arrays[name], needed)

    cube = xr.Dataset(
        {
            name: xr.Variable(variable.dims, values[name], {"description": variable.description})
            for name, variable in schema.variables.items()
        },
        coords,
        {key: value for key, value in attributes.items() if key != "axes"},
    )
    unsorted = [dim for dim in CELL if not cube.indexes[dim].is_monotonic_increasing]
    in_order = cube.isel({dim: cube.indexes[dim].argsort() for dim in unsorted})
    return without_withdrawn(in_order), int(finished - np.count_nonzero(status))


def _locate(given: Folder) -> tuple[Folder, Published]:
    for folder in (given / RESULTS, given):
        published = Published.find(folder)
        if published is not None and "status" in published.arrays:
            return folder, published
    raise InputError(
        f"There are no results in {given}. Give the `output` folder of a sweep that has been "
        f"run, or its {RESULTS}."
    )


def _read_whole(
    folder: Folder, array: zarr.Array, needed: NDArray[np.bool_] | None = None
) -> NDArray[Any]:
    values = np.full(array.shape, array.fill_value, value_type(array))
    for block in blocks(array, axes=1):
        if (chunk := read_block(folder, array, block)) is not None:
            values[block_slices(array, block)] = chunk
        elif needed is None or needed[block]:
            raise _damaged(folder, array)
    return values


def _read_cells(
    folder: Folder, array: zarr.Array, variable: Variable, status: NDArray[np.int8]
) -> NDArray[Any]:
    """A whole variable. The cells of a chunk that is gone are set to pending in `status`."""
    values = variable.blank(array.shape)
    wanted = finished_blocks(array, status)
    chunks = in_parallel(lambda block: read_block(folder, array, block), wanted)
    for block, chunk in zip(wanted, chunks, strict=True):
        if chunk is None:
            status[block_slices(array, block)] = Status.PENDING
        else:
            values[block_slices(array, block)] = chunk
    return values


def _damaged(folder: Folder, array: zarr.Array) -> StoreError:
    return StoreError(f"A chunk of {array.path!r} in {folder} is lost or damaged. {_REPAIR}")


class _LazyCells(BackendArray):
    """Reads in this process. A dask array would be read by the workers of whichever cluster the
    notebook is connected to, and they need not see the store."""

    def __init__(
        self,
        folder: Folder,
        published: Published,
        revision: bytes | None,
        variable: Variable,
        status: NDArray[np.int8],
    ) -> None:
        self._folder, self._published, self._revision = folder, published, revision
        self._array, self._variable = published.arrays[variable.name], variable
        self.shape, self.dtype = self._array.shape, np.dtype(variable.dtype)
        self._done = status == Status.DONE

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        def read(outer: tuple[Any, ...]) -> NDArray[Any]:
            return _between_repairs(self._folder, partial(self._read, outer))

        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.OUTER, read
        )

    def _still_done(self, revision: bytes | None) -> NDArray[np.bool_]:
        """The cells that hold what they held when the cube was opened."""
        if revision == self._revision:
            return self._done
        done = read_status(self._folder, self._published.arrays["status"]) == Status.DONE
        _, published = _locate(self._folder)
        then, now = upgraded(self._published.attributes), upgraded(published.attributes)
        was, is_now = json.loads(then["axes"]), json.loads(now["axes"])
        has_only_grown = all(is_now[dim][: len(was[dim])] == was[dim] for dim in CELL[:-1])
        done[np.isin(was["model"], list(changed_models(then, now)))] = False
        return done & (has_only_grown and not changed_foundations(then, now))

    def _read(self, key: tuple[Any, ...], revision: bytes | None) -> NDArray[Any]:
        picks = [np.arange(length)[part] for part, length in zip(key, self.shape, strict=True)]
        shape = [pick.size for pick in picks if pick.ndim]
        picks = [np.atleast_1d(pick) for pick in picks]
        cells = np.ix_(*picks[: len(CELL)])
        if (self._done[cells] > self._still_done(revision)[cells]).any():
            raise StoreError(
                f"A run has repaired or overwritten cells of {self._folder} since it was opened. "
                "Open it again."
            )
        values = self._variable.blank(tuple(len(pick) for pick in picks))
        located = [np.divmod(picks[axis], self._array.chunks[axis]) for axis in range(len(CELL))]

        def fill(block: Block) -> None:
            inside = [of_pick == i for (of_pick, _), i in zip(located, block, strict=True)]
            within = np.ix_(*(offset[at] for (_, offset), at in zip(located, inside, strict=True)))
            done = self._done[block_slices(self._array, block)][within]
            if not done.any():
                return
            if (chunk := read_block(self._folder, self._array, block)) is None:
                raise _damaged(self._folder, self._array)
            chunk = chunk[within]
            chunk[~done] = self._variable.fill
            for axis in range(len(CELL), len(picks)):
                chunk = chunk.take(picks[axis], axis=axis)
            values[np.ix_(*inside)] = chunk

        in_parallel(fill, product(*(np.unique(of_pick).tolist() for of_pick, _ in located)))
        return values.reshape(shape)
