"""What a sweep will take, worked out without writing anything."""

import math
from dataclasses import dataclass

import numpy as np
from dask.utils import format_bytes, parse_bytes
from numpy.typing import NDArray

from lcurve.errors import InputError
from lcurve.runner.estimate import memory
from lcurve.runner.estimate.outline import aligned, outline
from lcurve.runner.estimate.timing import time_cells
from lcurve.storage.folder import Folder
from lcurve.store.output import Output
from lcurve.store.schema import Status
from lcurve.sweep.plan import Plan
from lcurve.text import counted, duration, listing

# Importing, starting workers and loading kernels.
START_SECONDS = 10.0
# Reading, storing and sending the cohort; and thinning and storing it at one depth.
SECONDS_PER_VALUE = 1e-7
# Scheduling and storing, which the launcher does alone.
LAUNCHER_SECONDS_PER_CELL = 2e-4


@dataclass(frozen=True, repr=False)
class Preview:
    outline: list[tuple[str, str]]
    cells: int
    pending: int
    failed: int
    workers: int
    seconds: float | None
    """The time that the pending cells should take; None if no model was timed."""
    worker_bytes: int
    launcher_bytes: int
    notes: list[str]

    def __repr__(self) -> str:
        cells = f"{self.cells:,}, of which {self.pending:,} to do"
        time = "not measured" if self.seconds is None else f"about {duration(self.seconds)}"
        rows = [
            *self.outline,
            ("Cells", cells + (f" and {self.failed:,} failed" if self.failed else "")),
            ("Time", f"{time} with {counted(self.workers, 'worker')}"),
            (
                "Memory",
                f"{format_bytes(self.worker_bytes)} for each worker, "
                f"{format_bytes(self.launcher_bytes)} for the launcher",
            ),
        ]
        return aligned([*rows, *(("Note", note) for note in self.notes)])


def preview(
    plan: Plan, *, workers: int | None, worker_memory: str | int | None, timed: bool
) -> Preview:
    """With `worker_memory` the workers are a cluster's; without, they share this machine."""
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}. Give a number from 1 up.")
    needed = memory.worker_bytes(plan, threads=1)
    size = memory.local_size(plan, workers)
    workers = size.workers
    if worker_memory is None:
        memory.check_local_memory(plan, size)
    else:
        memory.check_worker_memory(plan, _bytes(worker_memory), "Give each worker more")

    status = _stored_status(plan)
    pending = status == Status.PENDING
    notes = [*plan.notes, *plan.inspection.findings]
    seconds = None if pending.any() else 0.0
    if timed and pending.any():
        seconds, untimed = _run_seconds(plan, pending, workers)
        notes += untimed
    return Preview(
        outline(plan), status.size, int(pending.sum()), int((status == Status.FAILED).sum()),
        workers, seconds, needed, memory.launcher_bytes(plan), list(dict.fromkeys(notes)),
    )  # fmt: skip


def _bytes(written: str | int) -> int:
    try:
        return parse_bytes(written)
    except ValueError:
        raise InputError(f'{written!r} is not an amount of memory. Write it as "4GB".') from None


def _stored_status(plan: Plan) -> NDArray[np.int8]:
    if plan.sweep.output is None:
        return np.zeros(plan.shape, dtype=np.int8)
    existing = Output(Folder(plan.sweep.output), plan).existing
    return existing.status[existing.planned(plan)]


def _run_seconds(
    plan: Plan, pending: NDArray[np.bool_], workers: int
) -> tuple[float | None, list[str]]:
    counts = dict(zip(plan.axes["model"], pending.sum(axis=3), strict=True))
    waiting = [model for model in plan.models if counts[model.name].any()]
    # Planning must have no side effects, and only lcurve's and scikit-learn's fits are sure to.
    known = [
        model.name
        for model in waiting
        if model.method.recipe or model.identity["method"].startswith("sklearn.")
    ]
    per_cell, notes = time_cells(plan, known) if known else ({}, [])
    if foreign := [model.name for model in waiting if model.name not in known]:
        notes.append(f"The time leaves out {listing(foreign)}: planning never runs your own code.")
    if not per_cell:
        return None, notes
    fitting = sum(float((counts[name] * seconds).sum()) for name, seconds in per_cell.items())
    passes = 1 + sum(map(math.isfinite, plan.depths))
    return (
        START_SECONDS
        + SECONDS_PER_VALUE * plan.cohort.values.size * passes
        + max(fitting / min(workers, pending.sum()), LAUNCHER_SECONDS_PER_CELL * pending.sum())
    ), notes
