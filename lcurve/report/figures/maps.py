"""Figures made of cells: the N × depth heat map, and the confusion table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from lcurve.analysis.design.costs import Costs
from lcurve.analysis.design.from_cube import pilot_of
from lcurve.analysis.findings import batches
from lcurve.analysis.fits.mistakes import confusion
from lcurve.analysis.forecast.reads import Reads
from lcurve.analysis.scores.summary import summary
from lcurve.analysis.selection import furthest, model_or_best, narrow, takes_metric
from lcurve.depths import depth_label
from lcurve.outcomes.metric import Metric
from lcurve.question import Question
from lcurve.report.figures.curves import SIZE_AXIS
from lcurve.report.figures.lines import trained_sizes
from lcurve.report.figures.style import INK, axes, drawing, literal, tidy
from lcurve.report.tables import MISSING
from lcurve.report.wording import amount, at_depth, percent
from lcurve.text import capitalised

_MOST_WRITTEN = 20
"""With more cells than this on a side, their numbers would be too small to read."""


@takes_metric
@drawing
def plot_heatmap(
    cube: xr.Dataset,
    metric: Metric,
    *,
    model: str | None = None,
    sample_cost: float | None = None,
    million_reads_cost: float = 0.0,
    counted_share: float | None = None,
    patient_cost: float = 0.0,
    failure_rate: float = 0.0,
    ax: Axes | None = None,
) -> Axes:
    """One model's metric over N and depth. Darker is better.

    Parameters
    ----------
    {metric}
    sample_cost, million_reads_cost, counted_share, patient_cost, failure_rate
        As for `design`. With them, each cell also shows what its training samples cost.
    """
    prices = Question(
        sample_cost=sample_cost,
        million_reads_cost=million_reads_cost,
        counted_share=counted_share,
        patient_cost=patient_cost,
        failure_rate=failure_rate,
    )
    model = model_or_best(cube, model, metric)
    scores = summary(narrow(cube, model=model), metric).squeeze("model").transpose("depth", "N")
    values, planned = scores["estimate"].values, cube.sizes["fold"]
    decimals = _decimals(values, metric)
    texts = [
        [_cell_text(value, decimals, folds, planned) for value, folds in zip(*row, strict=True)]
        for row in zip(values, scores["folds_scored"].values, strict=True)
    ]
    shortfall = metric.shortfall(values)
    known = shortfall[np.isfinite(shortfall)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    # Stretching a tiny range over all the shades would make noise look like a trend.
    shade = 1 - Normalize(low, max(high, low + 0.1 * (metric.best or low)))(shortfall)
    x, costs = SIZE_AXIS, None
    if sample_cost is not None:
        reads = Reads(cube).reached(cube["depth"].values)[:, None]
        spent = Costs(pilot_of(cube), prices).of_samples(cube["N"].values, reads)
        x, costs = f"{x}; small figures are their cost", [list(map(amount, row)) for row in spent]
    _cells(ax := axes(ax), shade, texts, costs)
    ax.set_xticks(range(cube.sizes["N"]), [f"{size:,}" for size in trained_sizes(cube)])
    ax.set_yticks(range(cube.sizes["depth"]), [depth_label(d) for d in cube["depth"].values])
    title = f"{literal(capitalised(metric.describe()), limit=32)}, {literal(model, limit=20)}"
    tidy(ax, x=x, y="Reads per sample", title=title, grid=False)
    ax.spines["bottom"].set_visible(False)
    return ax


@drawing
def plot_confusion(
    cube: xr.Dataset,
    *,
    model: str | None = None,
    N: int | str | None = None,
    depth: float | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Where each class's test samples went."""
    model = model_or_best(cube, model)
    shown = furthest(narrow(cube, model=model), depth=depth, N=N)
    pooled = confusion(shown).squeeze(["model", "N", "depth"])
    share = pooled["share"].transpose("label", "predicted").values
    ax = axes(ax)
    _cells(ax, share, [[_percent(value) for value in row] for row in share])
    ax.invert_yaxis()
    columns = [literal(name, limit=18) for name in cube["predicted"].values]
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = max(map(len, columns)) * len(columns) > 48
    ax.set_xticks(range(len(columns)), columns, **(slanted if is_crowded else {}))
    ax.set_yticks(range(len(share)), [literal(name, limit=18) for name in cube["label"].values])
    title = f"{literal(model, limit=20)}, N = {shown['N'].item():,}{at_depth(shown)}"
    folds, planned = pooled["folds"].item(), cube.sizes["fold"]
    x = "Called as" if batches(cube) is None else "Called as, within batches"
    if folds < planned:
        x += f" (only {folds} of {planned} folds)"
    tidy(ax, x=x, y="True class", title=title, grid=False)
    ax.spines["bottom"].set_visible(False)
    return ax


def _decimals(values: NDArray[Any], metric: Metric) -> int:
    """An error has its own scale, and gets three digits. Any other score gets two decimals."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if metric.best != 0 or largest == 0:
        return 2
    return max(2 - math.floor(math.log10(largest)), 0)


def _cell_text(value: float, decimals: int, folds: int, planned: int) -> str:
    if np.isnan(value):
        return MISSING
    return f"{value:z,.{decimals}f}" + (f"\n[{folds}/{planned}]" if folds < planned else "")


def _percent(share: float) -> str:
    return MISSING if np.isnan(share) else f"{share:.0%}" if share in (0, 1) else percent(share)


def _cells(
    ax: Axes,
    shade: NDArray[Any],
    texts: Sequence[Sequence[str]],
    small: Sequence[Sequence[str]] | None = None,
) -> None:
    """`shade` runs from 0, pale, to 1, dark."""
    depth_of_blue = 0.03 + 0.85 * np.ma.masked_invalid(shade)
    blues = colormaps["Blues"].with_extremes(bad="#F3F3F3")
    edges = [np.arange(count + 1) - 0.5 for count in shade.shape[::-1]]
    ax.pcolormesh(*edges, depth_of_blue, cmap=blues, vmin=0, vmax=1, edgecolor="white", lw=0.8)
    if max(shade.shape) > _MOST_WRITTEN:
        return
    size = min(9.5, 85 / shade.shape[1])
    for row, column in np.ndindex(shade.shape):
        style: dict[str, Any] = {
            "ha": "center",
            "color": "white" if shade[row, column] > 0.68 else INK,
        }
        ax.text(
            column, row, texts[row][column], va="bottom" if small else "center", size=size, **style
        )
        if small:
            ax.text(column, row - 0.06, small[row][column], va="top", size=0.72 * size, **style)
