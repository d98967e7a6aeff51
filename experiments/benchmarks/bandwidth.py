"""Each step of one large cell, beside the speed at which one core reads memory."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from experiments.benchmarks import breast_counts
from experiments.benchmarks.page import seconds
from experiments.common import markdown_table
from lcurve.cohort.thinning import thin
from lcurve.models import elastic_net_path
from lcurve.models.registry import METHODS
from lcurve.steps.normalise import DESeqNormaliser
from lcurve.steps.select import VarianceSelector

N_SAMPLES = 750
STREAMED_BYTES = 2**30  # far more than any cache holds


def profile(repeats: int) -> str:
    table, labels = breast_counts.tables()
    counts = np.array(table.to_numpy(np.uint32).T[:N_SAMPLES], order="C")
    labels = labels[:N_SAMPLES]
    values = DESeqNormaliser().fit_transform(counts)
    X = VarianceSelector().fit_transform(values)

    def timed(call: Callable[[], Any]) -> float:
        call()
        times = []
        for _ in range(repeats):
            started = time.process_time()
            call()
            times.append(time.process_time() - started)
        return median(times)

    def fit(method: str) -> None:
        METHODS[method].load()(random_state=0).fit(X, labels)

    with threadpool_limits(1):
        stream = np.ones(STREAMED_BYTES // 4, dtype=np.float32)
        in_memory = STREAMED_BYTES, timed(lambda: stream @ stream)
        steps = {
            "*reading a gigabyte*": in_memory,
            "thinning": (counts.nbytes, timed(lambda: thin(counts, labels.index, 1e6, seed=0))),
            "normalising": (counts.nbytes, timed(lambda: DESeqNormaliser().fit_transform(counts))),
            "filtering": (values.nbytes, timed(lambda: VarianceSelector().fit_transform(values))),
            **{
                f"`{method}`": (X.nbytes, timed(lambda method=method: fit(method)))
                for method in ("shrunken_centroids", "random_forest", "elastic_net")
            },
            "of that, coordinate descent": _descent(lambda: fit("elastic_net")),
        }
    rows = [
        [name, seconds(cpu), f"{size / 1e6:,.0f} MB", f"{size / cpu / 1e9:.2f} GB/s"]
        for name, (size, cpu) in steps.items()
    ]
    return markdown_table(["step", "CPU time", "bytes", "rate"], rows)


def _descent(fit: Callable[[], None]) -> tuple[int, float]:
    """The bytes of standardised genes that the kernel reads during a fit, and its seconds."""
    advance, calls = elastic_net_path.advance, []

    def counted(training: Any, held_out: Any, solution: Any, *settings: Any) -> None:
        rows, started = solution.rows_read.item(), time.process_time()
        advance(training, held_out, solution, *settings)
        size = (solution.rows_read.item() - rows) * training.z[0].nbytes
        calls.append((size, time.process_time() - started))

    with patch.object(elastic_net_path, "advance", counted):
        fit()
    return tuple(map(sum, zip(*calls, strict=True)))
