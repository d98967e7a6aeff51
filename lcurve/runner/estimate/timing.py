"""How long cells take, from a few trial cells whose scores are thrown away.

No formula comes within a factor of two across machines and cohorts: an elastic net's time depends
on how separable the classes are. The trials run in a child process, under a time limit.
"""

import math
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lcurve.cohort.thinning import thin
from lcurve.runner.isolation import dismiss_idle_children, evaluate_apart
from lcurve.sweep.plan import Plan
from lcurve.sweep.work import Unit

CELL_SECONDS = 20.0
"""No trial is longer."""
GROWTH_SECONDS = 5.0
"""A size that should take longer is tried on fewer samples, which still shows how time grows."""
LEAST_GROWTH = 1.5
"""Sizes that are closer than this show little but noise."""
ALL_SECONDS = 60.0
"""After this long, no larger size is tried."""


def time_cells(
    plan: Plan, names: Sequence[str]
) -> tuple[dict[str, NDArray[np.float64]], list[str]]:
    """Seconds per cell over (N, depth) for the models that could be timed, and why others not."""
    cohort, study, fold = plan.cohort, plan.study(), plan.splits.fold(0)
    sizes = sorted({plan.sizes[i] for i in (0, len(plan.sizes) // 2, -1)})
    depths = sorted({plan.depths[0], plan.depths[-1]})
    curves: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    problems: dict[str, str] = {}
    try:
        for depth in depths:
            values = np.asarray(cohort.values)
            if math.isfinite(depth):
                values, _ = thin(values, cohort.samples, depth, study.seed, cohort.library_size)
            key, deadline = uuid.uuid4().hex, time.monotonic() + ALL_SECONDS / len(depths)
            trials: dict[str, dict[int, float]] = {n: {} for n in names if n not in problems}
            for size in sizes:
                if size > sizes[0] and time.monotonic() > deadline:
                    break
                models_at: dict[int, tuple[str, ...]] = defaultdict(tuple)
                for name, seen in trials.items():
                    if tried := size if size == sizes[0] else affordable_size(seen, size):
                        models_at[tried] += (name,)
                units = [Unit(fold, tried, depth, models) for tried, models in models_at.items()]
                for result in evaluate_apart(key, study, [values], units, CELL_SECONDS, None)[0]:
                    if not result.failed:
                        trials[result.cell.model][result.cell.size] = result.seconds
                    elif size == sizes[0]:
                        problems[result.cell.model] = result.values["message"]
            for name, seen in trials.items():
                if seen:
                    curves[name].append(extend(seen, plan.sizes))
    finally:
        dismiss_idle_children()
    seconds = {
        name: np.linspace(found[0], found[-1], len(plan.depths), axis=1)
        for name, found in curves.items()
    }
    notes = [
        f"Model {name!r} did not finish a trial cell, so its time is left out: {problem}"
        for name, problem in problems.items()
        if name not in seconds
    ]
    return seconds, notes


def affordable_size(seen: dict[int, float], wanted: int) -> int | None:
    """The size to try next, given the seconds at smaller ones. None if no trial is worth it.

    >>> [affordable_size({100: seconds}, 1000) for seconds in (0.1, 1, 4)]
    [1000, 500, None]
    """
    if not seen:
        return None
    sizes = np.arange(max(seen), wanted + 1)
    size = int(sizes[extend(seen, sizes.tolist()).round(6) <= GROWTH_SECONDS].max(initial=0))
    return size if size == wanted or size >= LEAST_GROWTH * max(seen) else None


def extend(seen: dict[int, float], sizes: Sequence[int]) -> NDArray[np.float64]:
    """Join the times seen by power laws, and continue the last one, from linear to cubic.

    >>> extend({10: 1.0, 20: 4.0}, [10, 40]).round(6).tolist()
    [1.0, 16.0]
    """
    x, y, wanted = np.log(list(seen)), np.log(list(seen.values())), np.log(sizes)
    power = np.clip((y[-1] - y[-2]) / (x[-1] - x[-2]), 1, 3) if len(x) > 1 else 1
    return np.exp(np.interp(wanted, x, y) + power * np.maximum(wanted - x[-1], 0))
