"""A pilot's forecast beside what the next stage then measured, as the demo shows it."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lcurve.analysis.families import candidates
from lcurve.analysis.findings import usable_depths
from lcurve.analysis.forecast.forecasts import forecast
from lcurve.analysis.scores.summary import summary
from lcurve.depths import depth_label
from lcurve.report.figures.curves import SIZE_AXIS, same_scale, share_legend
from lcurve.report.figures.lines import Lines, size_axis
from lcurve.report.figures.style import INK, literal, look, tidy
from lcurve.text import capitalised


def check_figure(pilot: xr.Dataset, larger: xr.Dataset) -> Figure:
    """A panel for each model, at the greatest depth that both have and that a design may use."""
    depth = max(set(usable_depths(pilot)) & set(usable_depths(larger)))
    models = candidates(larger)
    ticks = np.union1d(pilot["N"].values[:1], larger["N"].values)
    sizes = np.union1d(np.geomspace(ticks[0], ticks[-1], 40).round(), pilot["N"]).astype(int)
    ahead = forecast(pilot, N=sizes, depth=depth).squeeze("depth")
    before, after = (summary(cube).sel(depth=depth) for cube in (pilot, larger))
    figure = Figure(figsize=(3.7 * len(models), 4), layout="constrained")
    for ax, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        lines = Lines(ax)
        name = f"pilot of {pilot.sizes['sample']:,}, forecast and 95% band"
        lines.fitted(before.sel(model=model), ahead.sel(model=model), name, look(0))
        name, style = f"all {larger.sizes['sample']:,}, measured", {"color": INK, "marker": "s"}
        lines.plain(larger["N"].values, after["estimate"].sel(model=model).values, name, style)
        size_axis(ax, ticks.tolist())
        y = capitalised(after.attrs["title"]) * (model == models[0])
        tidy(ax, x=SIZE_AXIS, y=y, title=literal(f"{model}, {depth_label(depth)} reads"))
        lines.finish(is_share=False)
    same_scale(figure.axes)
    share_legend(figure, len(models))
    return figure
