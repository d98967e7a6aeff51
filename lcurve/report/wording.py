"""Phrases that the terminal, the figures and the page share.

Numbers are rounded half up, as JavaScript rounds them, so that the planner writes the same words.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import origin_of, outcome_of, scheme_of, unfilled_sizes
from lcurve.depths import depth_label
from lcurve.outcomes import kind_of
from lcurve.store.schema import Status, attribute
from lcurve.text import counted, joined

# Smaller costs are written to two decimals.
SMALLEST_WHOLE_AMOUNT = 100


def nearest(value: Any) -> Any:
    """
    >>> float(nearest(2.5))
    3.0
    """
    return np.floor(value + 0.5)


def percent(share: float) -> str:
    """
    >>> percent(0.804), percent(0.999), percent(0.001)
    ('80%', '>99%', '<1%')
    """
    whole = nearest(100 * share)
    return ">99%" if whole > 99 else "<1%" if whole < 1 else f"{whole:.0f}%"


def amount(cost: float) -> str:
    """Rounded up, so that a budget of that much is enough.

    >>> amount(123456.2), amount(12.504)
    ('123,457', '12.51')
    """
    return amounts([cost])[0]


def amounts(parts: Sequence[float]) -> list[str]:
    """The parts of a cost, rounded so that they add up to the `amount` of their sum.

    >>> amounts([7000, 21846.6, 44295.7])
    ['7,000', '21,847', '44,296']
    """
    totals = np.cumsum(parts)
    per_unit = 1 if totals[-1] >= SMALLEST_WHOLE_AMOUNT else 100
    rounded = np.ceil(np.round(totals * per_unit, 6))
    return [f"{part / per_unit:,.15g}" for part in np.diff(rounded, prepend=0)]


def about_reads(reads: float) -> str:
    """
    >>> about_reads(2_640_000), about_reads(166_667), about_reads(500)
    ('2.6M', '170k', '500')
    """
    last_digit = 10 ** max(len(f"{nearest(reads):.0f}") - 2, 0)
    reads = nearest(reads / last_digit) * last_digit
    unit, suffix = (1e6, "M") if reads >= 1e6 else (1e3, "k") if reads >= 1e3 else (1, "")
    return f"{reads / unit:g}{suffix}"


def depth_phrase(depth: float) -> str:
    """
    >>> depth_phrase(1e4), depth_phrase(math.inf)
    ('10k reads', 'full depth')
    """
    return "full depth" if math.isinf(depth) else f"{depth_label(depth)} reads"


def has_reads(cube: xr.Dataset) -> bool:
    """Whether depth means anything here: arrays and ready-made values have none."""
    return bool(cube["reads"].notnull().any())


def at_depth(cube: xr.Dataset, link: str = ", ") -> str:
    """The end of a phrase about a cube of one depth; empty if the values are not counts."""
    return link + depth_phrase(cube["depth"].item()) if has_reads(cube) else ""


def cell_phrase(cell: xr.Dataset) -> str:
    """The size and depth of a cube that has one of each."""
    return f"N = {cell['N'].item():,}{at_depth(cell, ' and ')}"


def typical_reads(cube: xr.Dataset, depth: float) -> float:
    """The depth itself or, for full depth, the median library; NaN if the values are not counts."""
    return float(np.median(cube["reads"].sel(depth=depth))) if math.isinf(depth) else float(depth)


def score_text(row: Mapping[str, Any]) -> str:
    """A row of a summary as one cell. A mean over fewer folds than planned says so.

    >>> score_text(dict(estimate=0.8123, lower=0.77, upper=0.85, folds=3, folds_planned=10))
    '0.812 (0.77–0.85) [3/10]'
    """
    if row["folds"] == 0:
        return "failed" if row.get("folds_failed") else "pending"
    if math.isnan(row["estimate"]):
        return "undefined"
    text = f"{row['estimate']:z.3f}"
    if not math.isnan(row["lower"]):
        text += f" ({row['lower']:z.2f}{' to ' if row['lower'] < 0 else '–'}{row['upper']:z.2f})"
    if (folds := row.get("folds_scored", row["folds"])) < row["folds_planned"]:
        text += f" [{folds:.0f}/{row['folds_planned']}]"
    return text


def predicted(cube: xr.Dataset) -> str:
    """The outcome in the user's words, or else by the name of its column in the sample sheet."""
    if name := origin_of(cube).outcome_name:
        return name
    cohort = attribute(cube, "cohort")
    *times, column = (str(cohort.get(key)) for key in kind_of(cube.attrs).keys)
    return f"the time to {column}" if times else column


def time_unit(cube: xr.Dataset) -> str:
    """Only dates tell the unit; otherwise the column's name may."""
    sweep = attribute(cube, "sweep") if "sweep" in cube.attrs else {}
    if sweep.get("data", {}).get("start_date"):
        return "in days"
    return f"in the units of '{attribute(cube, 'cohort').get('time', 'time')}'"


def study_sentence(cube: xr.Dataset) -> str:
    """What was predicted, and how it was tested."""
    tests = scheme_of(cube).summary(attribute(cube, "split"), cube.sizes["fold"])
    return f"{counted(cube.sizes['sample'])} {outcome_of(cube).describe()}; {tests}."


def scope_sentence(cube: xr.Dataset) -> str:
    return f"The results are for {scheme_of(cube).scope}."


def unfilled_sentence(cube: xr.Dataset) -> str:
    """Which sizes whole groups could not fill; empty if none."""
    sizes = [f"N = {size:,} trained on {mean:,}" for size, mean in unfilled_sizes(cube).items()]
    if not sizes:
        return ""
    return f"Whole groups could not fill every size: on average, {joined(sizes)} samples."


def progress_sentence(cube: xr.Dataset) -> str:
    """How many cells are unfinished; empty if none is."""
    status = cube["status"].values
    done, pending, failed = (
        int((status == state).sum()) for state in (Status.DONE, Status.PENDING, Status.FAILED)
    )
    if done == status.size:
        return ""
    gaps = [f"{n:,} {state}" for n, state in ((pending, "pending"), (failed, "failed")) if n]
    return f"Only {done:,} of {status.size:,} cells are done: {joined(gaps)}."


def failure_sentence(row: Mapping[str, Any]) -> str:
    """A row of `failures`."""
    return (
        f"{counted(row['cells'], 'cell')} of {row['model']} failed, first at N = {row['N']:,}, "
        f"{depth_phrase(row['depth'])}, fold {row['fold']}: {row['message']}"
    )
