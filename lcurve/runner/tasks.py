"""The functions that Dask runs."""

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from lcurve.allocation import limit_library_threads, returning_freed_memory
from lcurve.arrays import Matrix
from lcurve.cohort.thinning import thin
from lcurve.runner.dask_internals import worker_memory_limit
from lcurve.runner.isolation import evaluate_apart
from lcurve.sweep.cell import evaluate
from lcurve.sweep.work import Result, Unit

Block = tuple[Matrix, NDArray[np.int64] | None]
"""The values of a run of samples, and each one's reads."""


@dataclass(frozen=True)
class Fitted:
    """Not a tuple, or Dask would walk through every result to weigh it, and again to send it."""

    results: list[Result]
    dangerous: set[str]
    """Models that crashed their process or ran it out of memory."""


def thin_block(samples: Iterable[str], depth: float, draw: int, seed: int, block: Block) -> Block:
    counts, library_size = block
    return thin(counts, samples, depth, seed, library_size, draw=draw)


def fit(units: Sequence[Unit], study: bytes, *blocks: Block) -> Fitted:
    # Never undone, since the worker's other threads may be in the middle of a fit.
    limit_library_threads()
    loaded, values = pickle.loads(study), [block[0] for block in blocks]
    # Dask spills other depths as a fit grows, which helps only if their memory is handed back.
    held = sum(block.nbytes for block in values)
    with returning_freed_memory(worker_memory_limit(get_worker()), held):
        return Fitted([it for unit in units for it in evaluate(loaded, values, unit)], set())


def fit_apart(
    units: Sequence[Unit], inputs_key: str, time_limit: float | None, study: bytes, *blocks: Block
) -> Fitted:
    loaded, values = pickle.loads(study), [block[0] for block in blocks]
    memory_limit = worker_memory_limit(get_worker())
    return Fitted(*evaluate_apart(inputs_key, loaded, values, units, time_limit, memory_limit))
