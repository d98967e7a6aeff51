"""Writes results so that a cell is never marked finished before its values are stored."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcurve.storage.folder import in_parallel
from lcurve.storage.zarr_format import ROOT
from lcurve.store import compatibility, withdrawals
from lcurve.store.chunks import (
    REVISION,
    Block,
    block_slices,
    chunk_shape,
    finished_blocks,
    read_block,
    write_block,
)
from lcurve.store.frame import Frame
from lcurve.store.lease import Lease
from lcurve.store.migrations import upgraded
from lcurve.store.resume import Existing, encode_axes
from lcurve.store.schema import CELL, STATUS, Schema, Status, Variable, place, schema_of
from lcurve.sweep.plan import Plan
from lcurve.sweep.work import Result

Index = tuple[int, ...]
Placed = list[tuple[Index, Result]]

FOLDS_PER_DESIGN_CHUNK = 128


class ResultWriter:
    """Opening one creates the store, or grows and repairs it, to hold the plan's cells."""

    def __init__(self, plan: Plan, existing: Existing, lease: Lease) -> None:
        self.folder = folder = existing.folder
        self.axes = existing.axes
        self.status = existing.status.copy()
        self.planned = existing.planned(plan)
        self.cells_lost = 0
        """Finished cells that became pending again because a chunk was lost or damaged."""
        self._lease = lease
        self._demoting = threading.Lock()
        self._position = [{label: i for i, label in enumerate(self.axes[dim])} for dim in CELL]

        self._schema = schema_of(plan.attributes())
        frame = _lay_out(plan, existing, self._schema)
        self._arrays = frame.arrays
        lease.check()
        self._discard(existing)
        self._revise()
        frame.write_arrays(folder)
        stored = existing.published.arrays if existing.published else {}
        chunks = self._finished_chunks()
        in_parallel(self._verify, [chunk for chunk in chunks if chunk[0].name in stored])
        # Cells finished before a variable existed stay finished, and hold nothing in it.
        in_parallel(self._write_blank, [chunk for chunk in chunks if chunk[0].name not in stored])
        if existing.published is not None:
            # This mends a damaged status chunk, which was read as pending.
            self._write_status(np.ones(self.status.shape, dtype=bool))
        frame.publish(folder)

    def write_reads(self, depth: float, reads: NDArray[Any] | None) -> None:
        array, row = self._arrays["reads"], (self.axes["depth"].index(depth),)
        values = np.full((1, array.shape[1]), np.nan) if reads is None else reads[None, :]
        stored = read_block(self.folder, array, row)
        if stored is None or not np.array_equal(stored, values, equal_nan=True):
            self._lease.check()
            write_block(self.folder, array, row, values)

    def write(self, results: Sequence[Result]) -> None:
        placed = [(self._index(result), result) for result in results]
        self._lease.check()
        # A copy, or one variable's damage would blank the others before the disk says "pending".
        in_parallel(partial(self._write_values, self.status.copy()), self._by_chunk(placed))
        self._lease.check()
        changed = np.zeros(self.status.shape, dtype=bool)
        for index, result in placed:
            place(STATUS, self.status, index, result)
            changed[index] = True
        self._write_status(changed)

    def _index(self, result: Result) -> Index:
        return tuple(at[label] for at, label in zip(self._position, result.cell, strict=True))

    def _by_chunk(self, placed: Placed) -> Iterator[tuple[Variable, Block, Placed]]:
        indices = np.array([index for index, _ in placed])
        by_shape: dict[tuple[int, ...], dict[Block, Placed]] = {}
        for variable in self._schema.cell_values:
            shape = self._arrays[variable.name].chunks[: len(CELL)]
            if shape not in by_shape:
                by_shape[shape] = defaultdict(list)
                blocks, offsets = (part.tolist() for part in np.divmod(indices, shape))
                for block, offset, (_, result) in zip(blocks, offsets, placed, strict=True):
                    by_shape[shape][tuple(block)].append((tuple(offset), result))
            for block, members in by_shape[shape].items():
                yield variable, block, members

    def _write_values(
        self, status: NDArray[np.int8], chunk: tuple[Variable, Block, Placed]
    ) -> None:
        variable, block, members = chunk
        array = self._arrays[variable.name]
        held = status[block_slices(array, block)]
        values = self._read_or_demote(variable, block) if held.any() else None
        if values is None:
            values = variable.blank((*held.shape, *array.shape[len(CELL) :]))
        for offset, result in members:
            place(variable, values, offset, result)
        write_block(self.folder, array, block, values)

    def _finished_chunks(self) -> list[tuple[Variable, Block]]:
        return [
            (variable, block)
            for variable in self._schema.cell_values
            for block in finished_blocks(self._arrays[variable.name], self.status)
        ]

    def _verify(self, chunk: tuple[Variable, Block]) -> None:
        if self._read_or_demote(*chunk) is None:
            # Plain xarray would fail on the damaged chunk until its cells are done again.
            self._write_blank(chunk)

    def _write_blank(self, chunk: tuple[Variable, Block]) -> None:
        variable, block = chunk
        array = self._arrays[variable.name]
        shape = (*self.status[block_slices(array, block)].shape, *array.shape[len(CELL) :])
        write_block(self.folder, array, block, variable.blank(shape))

    def _read_or_demote(self, variable: Variable, block: Block) -> NDArray[Any] | None:
        """A chunk's values. If they are gone its cells become pending, on disk too."""
        array = self._arrays[variable.name]
        values = read_block(self.folder, array, block)
        if values is None:
            with self._demoting:
                lost = np.zeros(self.status.shape, dtype=bool)
                lost[block_slices(array, block)] = True
                self.cells_lost += int(np.count_nonzero(self.status[lost]))
                self.status[lost] = Status.PENDING
                self._write_status(lost)
                self._revise()
        return values

    def _revise(self) -> None:
        self.folder.write(REVISION, uuid.uuid4().hex.encode())

    def _write_status(self, changed: NDArray[np.bool_]) -> None:
        array = self._arrays["status"]

        def write_chunk(block: Block) -> None:
            write_block(self.folder, array, block, self.status[block_slices(array, block)])

        in_parallel(write_chunk, finished_blocks(array, changed))

    def _discard(self, existing: Existing) -> None:
        """Remove what is being replaced; the status first, in case this is interrupted."""
        if existing.published is None:
            self.folder.remove("status", ROOT, "")
        for model in existing.redefined:
            for variable in (STATUS, *self._schema.cell_values):
                self.folder.remove(f"{variable.name}/c/{self.axes['model'].index(model)}")


def _lay_out(plan: Plan, existing: Existing, schema: Schema) -> Frame:
    axes, published = existing.axes, existing.published
    attributes = plan.attributes() | {"axes": encode_axes(axes)}
    if published is not None:
        stored_attributes = upgraded(published.attributes)
        attributes = compatibility.merged(stored_attributes, attributes)
        attributes |= withdrawals.after_run(plan, axes, stored_attributes)
    labels, variables = schema.labels(axes), schema.variables
    frame = Frame(labels, attributes)

    for variable in (STATUS, *schema.cell_values):
        stored = published.arrays.get(variable.name) if published else None
        frame.add(variable, chunk_shape(variable, labels) if stored is None else stored.chunks)
    for name, values in plan.design(len(axes["fold"])).items():
        by_fold = "fold" in variables[name].dims
        frame.add(variables[name], (FOLDS_PER_DESIGN_CHUNK,) if by_fold else (), values)
    frame.add(variables["reads"], (1,))
    return frame
