"""Learning curves: over N by model, depth or class, over depth, and all in one figure."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from lcurve.analysis.cube_access import require_classes
from lcurve.analysis.families import candidates
from lcurve.analysis.forecast.forecasts import forecast
from lcurve.analysis.scores.summary import baseline, summary
from lcurve.analysis.selection import (
    find_metric,
    furthest,
    model_or_best,
    narrow,
    require_results,
    takes_metric,
)
from lcurve.depths import depth_label
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.report.figures.lines import (
    Lines,
    log_axis,
    model_look,
    ordered_looks,
    size_axis,
    trained_sizes,
)
from lcurve.report.figures.style import MUTED, SINGLE, axes, drawing, literal, look, tidy
from lcurve.report.wording import about_reads, at_depth, depth_phrase, typical_reads
from lcurve.text import capitalised, option

SIZE_AXIS = "Training samples (N)"


@takes_metric
@drawing
def plot_curves(
    cube: xr.Dataset,
    metric: Metric,
    *,
    model: str | None = None,
    depth: float | str | None = None,
    forecast_to: int | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The metric against N, with intervals and the baseline.

    It draws a line for each model. Given a model and no depth, it draws one for each depth.

    Parameters
    ----------
    {metric}
    forecast_to
        Draw the forecast curves, dashed where they are extrapolated, up to this N.
    """
    shown = narrow(cube, model=model)
    require_results(cube)
    if shown.sizes["model"] == 1 and depth is None and cube.sizes["depth"] > 1:
        along, title = "depth", literal(shown["model"].item())
        names = [depth_phrase(value) for value in shown["depth"].values]
        looks = ordered_looks(len(names))
    else:
        shown = furthest(shown, depth=depth)
        along, names = "model", shown["model"].values.tolist()
        title = f"At {depth_phrase(shown['depth'].item())}" if cube.sizes["depth"] > 1 else ""
        looks = [model_look(cube, name) for name in names]
    scores = summary(shown, metric, level=level).assign_coords(N=trained_sizes(cube))
    sizes = scores["N"].values.tolist()
    ahead = None if forecast_to is None else _ahead(cube, shown, metric, forecast_to, level)

    lines = Lines(ax := axes(ax), len(names), are_ordered=along == "depth")
    across = "model" if along == "depth" else "depth"
    for position, (name, series) in enumerate(zip(names, looks, strict=True)):
        place = {along: position, across: 0}
        if ahead is not None and shown["model"].values[place["model"]] in candidates(cube):
            lines.fitted(scores.isel(place), ahead.isel(place), name, series)
        else:
            lines.measured(scores["N"].values, scores.isel(place), name, series)
    if forecast_to is not None:
        sizes.append(forecast_to)
    size_axis(ax, sizes)
    finish(lines, cube, metric, x=SIZE_AXIS, title=title)
    return ax


@drawing
def plot_classes(
    cube: xr.Dataset,
    metric: str = "recall",
    *,
    model: str | None = None,
    depth: float | str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Each class's score against N, for one model.

    Parameters
    ----------
    metric
        One that each class has, such as recall, precision or f1.
    """
    require_classes(cube, "plot_classes")
    found = find_metric(cube, metric, each_class=True)
    if not found.per_class:
        raise InputError(f"{metric} is not per class. Choose recall, precision or f1.")
    model = model_or_best(cube, model)
    shown = furthest(narrow(cube, model=model), depth=depth)
    scores = summary(shown, metric, level=level).squeeze(["model", "depth"])
    lines = Lines(ax := axes(ax), cube.sizes["label"])
    for position, name in enumerate(cube["label"].values):
        of_class = scores.isel(label=position)
        entry = f"{name} (n={int(of_class['cases'].max()):,})"
        lines.measured(trained_sizes(cube), of_class, entry, look(position))
    size_axis(ax, trained_sizes(cube).tolist())
    title = f"Classes, {literal(model, limit=24)}{at_depth(shown)}"
    tidy(ax, x=SIZE_AXIS, y=capitalised(found.title), title=title)
    lines.finish(is_share=True)
    return ax


@takes_metric
@drawing
def plot_depths(
    cube: xr.Dataset,
    metric: Metric,
    *,
    model: str | None = None,
    N: int | str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The metric against depth. Full depth stands at the median library size.

    It draws a line for each model. Given a model and no N, it draws one for each size.

    Parameters
    ----------
    {metric}
    """
    shown = narrow(cube, model=model)
    require_results(cube)
    if shown.sizes["model"] == 1 and N is None:
        along, title = "N", literal(shown["model"].item())
        names = [f"N = {size:,}" for size in shown["N"].values]
        looks = ordered_looks(len(names))
    else:
        shown = furthest(shown, N=N)
        along, title = "model", f"With {shown['N'].item():,} training samples"
        names = shown["model"].values.tolist()
        looks = [model_look(cube, name) for name in names]
    scores = summary(shown, metric, level=level).squeeze("N" if along == "model" else "model")
    places = np.nan_to_num([typical_reads(cube, depth) for depth in cube["depth"].values], nan=1)

    lines = Lines(ax := axes(ax), len(names), are_ordered=along == "N")
    for position, (name, series) in enumerate(zip(names, looks, strict=True)):
        lines.measured(places, scores.isel({along: position}), name, series)
    log_axis(ax, places.tolist(), [depth_label(depth) for depth in cube["depth"].values])
    x = "Reads per sample"
    if np.isinf(cube["depth"].values[-1]) and places[-1] > 1:
        x += f" (full: median {about_reads(places[-1])})"
    finish(lines, cube, metric, x=x, title=title)
    return ax


@takes_metric
@drawing
def overview(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> Figure:
    """A panel for each model that is not a control, with a line for each depth, on one scale.

    With a single depth, it is one panel with a line for each model.

    Parameters
    ----------
    {metric}
    """
    models: list[str | None] = [*candidates(cube)] if cube.sizes["depth"] > 1 else [None]
    columns = 2 if len(models) == 4 else min(len(models), 3)
    rows = math.ceil(len(models) / columns)
    size = SINGLE if len(models) == 1 else (3.7 * columns, 3.5 * rows + 0.5)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, gridspec_kw={"wspace": 0.06}).ravel()
    for ax in panels[len(models) :]:
        ax.remove()
    for position, (ax, model) in enumerate(zip(panels, models, strict=False)):
        plot_curves(cube, metric, model=model, level=level, ax=ax)
        if position % columns:
            ax.set_ylabel("")
    if len(models) > 1:
        same_scale(figure.axes)
        share_legend(figure, columns)
    box = figure.legends[0] if figure.legends else panels[0].get_legend()
    note = f"{level * 100:g}% intervals for a new cohort"
    if models != [None]:
        note += ", at the deepest depth"
    box.set_title(note, FontProperties(size=8.5))
    box.get_title().set_color(MUTED)
    return figure


def finish(lines: Lines, cube: xr.Dataset, metric: Metric, *, x: str, title: str) -> None:
    if not metric.per_class or metric.has_threshold:
        lines.level(baseline(cube, metric), "guessing")
    tidy(lines.ax, x=x, y=literal(capitalised(metric.describe()), limit=50), title=title)
    lines.finish(is_share=metric.is_share)


def _ahead(
    cube: xr.Dataset, shown: xr.Dataset, metric: Metric, end: int, level: float
) -> xr.Dataset:
    largest = int(cube["N"].max())
    if end <= largest:
        raise InputError(
            f"{option('forecast_to')} is {end}; give a size above the largest measured, {largest}."
        )
    between = np.geomspace(int(cube["N"].min()), end, 40).round().astype(int)
    sizes = np.union1d(between, cube["N"].values).tolist()
    # A forecast draws on every model and depth, whichever are drawn.
    ahead = forecast(cube, metric, N=sizes, level=level)
    return ahead.sel(model=shown["model"].values, depth=shown["depth"].values)


def same_scale(panels: list[Axes]) -> None:
    limits = np.array([ax.get_ylim() for ax in panels])
    for ax in panels:
        ax.set_ylim(limits.min(), limits.max())


def share_legend(figure: Figure, columns: int) -> None:
    entries = {}
    for ax in figure.axes:
        box = ax.get_legend()
        assert box is not None
        for text, handle in zip(box.get_texts(), box.legend_handles, strict=True):
            assert handle is not None
            entries[text.get_text().removesuffix(" (no values)")] = handle
        box.remove()
    figure.legend(
        entries.values(),
        list(entries),
        loc="outside lower center",
        ncols=min(len(entries), 2 * columns + 1),
        frameon=False,
        fontsize=9,
    )
