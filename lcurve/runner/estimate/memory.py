"""How much memory a sweep needs. experiments/benchmarks/scale.py compares it with real peaks."""

from typing import TYPE_CHECKING, NamedTuple

from dask.utils import format_bytes

from lcurve.allocation import cores, memory_limit
from lcurve.arrays import RowSource
from lcurve.errors import InputError

# Workers read the constants, and need none of the readers.
if TYPE_CHECKING:
    from lcurve.sweep.plan import Plan

# Python with Dask, scikit-learn and numba loaded.
PROCESS_BYTES = 350 * 2**20
# The raw training subset, its normalised copy, and what a model derives from that.
TRAINING_COPIES = 3
# Dask stops giving a worker tasks at this share of its limit.
USABLE_SHARE = 0.8
# Blocks on their way to the workers or the store, and the profiles that inspection compares.
STREAMING_BYTES = 400 * 2**20


class LocalSize(NamedTuple):
    workers: int
    bytes_each: int


def worker_bytes(plan: "Plan", threads: int) -> int:
    """The least that a worker can do with. Depths that it is not using can spill to its disk."""
    training = 4 * plan.sizes[-1] * len(plan.cohort.genes)
    one_depth = plan.cohort.values.nbytes
    needed = PROCESS_BYTES + one_depth + threads * TRAINING_COPIES * training
    if plan.sweep.time_limit:
        # Timed cells run in a process of their own, with its own copy of the depth.
        needed += threads * (PROCESS_BYTES + one_depth)
    return int(needed / USABLE_SHARE)


def launcher_bytes(plan: "Plan") -> int:
    """A cohort store is streamed. Any other cohort is held, as read and as labelled."""
    values = plan.cohort.values
    held = 0 if isinstance(values, RowSource) else 2 * values.nbytes
    return PROCESS_BYTES + held + min(STREAMING_BYTES, 3 * values.nbytes)


def local_size(plan: "Plan", asked: int | None) -> LocalSize:
    """One worker for each core unless asked otherwise, and no more than memory allows."""
    spare = max(memory_limit() - launcher_bytes(plan), 0)
    workers = asked or max(1, min(cores(), spare // worker_bytes(plan, threads=1)))
    return LocalSize(workers, spare // workers)


def check_worker_memory(plan: "Plan", limit: int, remedy: str) -> None:
    if (needed := worker_bytes(plan, threads=1)) > limit:
        raise InputError(
            f"A worker needs {format_bytes(needed)} for N = {plan.sizes[-1]:,} and "
            f"{len(plan.cohort.genes):,} genes, but would have {format_bytes(limit)}. {remedy}, "
            "lower the largest N, or restrict data.genes."
        )


def check_local_memory(plan: "Plan", size: LocalSize) -> None:
    remedy = "Use fewer workers" if size.workers > 1 else "Use more memory or a cluster"
    check_worker_memory(plan, size.bytes_each, remedy)
