"""Figures of one cell's test predictions: ROC, calibration, and predicted against observed."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from scipy import stats

from lcurve.analysis.cube_access import in_blocks, is_done, outcome_of, with_all_axes
from lcurve.analysis.findings import batches
from lcurve.analysis.fits.roc import risk_calibration, roc
from lcurve.analysis.selection import furthest, model_or_best, narrow
from lcurve.report.figures.lines import Lines, ordered_looks
from lcurve.report.figures.style import NothingToDraw, axes, drawing, literal, look, tidy
from lcurve.report.wording import at_depth, predicted, time_unit

_ENDS = np.array([0.0, 1.0])
_THIRDS = ("lowest third of risk", "middle third", "highest third")


def rarest_class(cube: xr.Dataset) -> str | None:
    outcome = outcome_of(cube)
    if not len(outcome.classes):
        return None
    return str(outcome.classes[np.bincount(outcome.strata).argmin()])


def usual_horizon(cube: xr.Dataset) -> float | None:
    """The median time of the events, to two digits; None if the outcome has no times."""
    if outcome_of(cube).events is None:
        return None
    return float(f"{np.median(cube['time'].values[cube['event'].values]):.2g}")


@drawing
def plot_roc(
    cube: xr.Dataset,
    *,
    label: str | None = None,
    horizon: float | None = None,
    model: str | None = None,
    N: int | str | None = None,
    depth: float | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One model's ROC curve, for each class or for events up to a time."""
    cell = _cell(cube, model, N, depth)
    curves = {name: roc(cell, **of).squeeze() for name, of in _events(cube, label, horizon).items()}
    if all(curve["sensitivity"].isnull().all() for curve in curves.values()):
        raise NothingToDraw("A ROC curve needs a model that gives probabilities.")
    lines = Lines(ax := axes(ax))
    for position, (name, curve) in enumerate(curves.items()):
        x, y = np.r_[1 - curve["specificity"], 0], np.r_[curve["sensitivity"], 0]
        lines.plain(x, y, name, look(position) | {"markevery": 0.2})
    lines.reference(_ENDS, _ENDS, "guessing")
    tidy(ax, x="1 − specificity", y="Sensitivity", title=_title(cell))
    lines.finish(is_share=True)
    return ax


@drawing
def plot_risk_calibration(
    cube: xr.Dataset,
    *,
    label: str | None = None,
    horizon: float | None = None,
    model: str | None = None,
    N: int | str | None = None,
    depth: float | str | None = None,
    bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """One model's predicted risks, or values, against those observed, in equally full bins."""
    cell = _cell(cube, model, N, depth)
    curves = {
        name: risk_calibration(cell, bins=bins, **of).squeeze(["model", "N", "depth"]).dropna("bin")
        for name, of in _events(cube, label, horizon).items()
    }
    values = np.concatenate(
        [curve[["predicted", "observed"]].to_dataarray() for curve in curves.values()], 1
    )
    if not values.size:
        raise NothingToDraw("Calibration needs a model that gives probabilities.")
    lines = Lines(ax := axes(ax))
    for position, (name, curve) in enumerate(curves.items()):
        points = curve.rename(observed="estimate")
        lines.measured(curve["predicted"].values, points, name, look(position))
    is_risk = "brier" in outcome_of(cube).metrics
    ends = np.array([0 if is_risk else values.min(), values.max()])
    lines.reference(ends, ends, "perfectly calibrated")
    subject = "risk" if is_risk else literal(predicted(cube), limit=24)
    tidy(ax, x=f"Predicted {subject}", y=f"Observed {subject}", title=_title(cell))
    lines.finish(is_share=is_risk)
    return ax


@drawing
def plot_predictions(
    cube: xr.Dataset,
    *,
    model: str | None = None,
    N: int | str | None = None,
    depth: float | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """What became of the test samples: a number against its prediction, or survival by risk.

    Examples
    --------
    >>> ax = lcurve.open("runs/survival").lcurve.plot_predictions()  # doctest: +SKIP
    """
    draw = {"response": _against_observed, "survival": _survival_by_risk}.get(outcome_of(cube).name)
    if draw is None:
        raise NothingToDraw("For classes, see the confusion, roc and risk-calibration figures.")
    cell = _cell(cube, model, N, depth)
    lines = Lines(ax := axes(ax))
    x, y = draw(lines, cell.isel(fold=is_done(cell).values.ravel(), model=0, N=0, depth=0))
    tidy(ax, x=x, y=y, title=_title(cell))
    lines.finish(is_share=False)
    return ax


def _against_observed(lines: Lines, folds: xr.Dataset) -> tuple[str, str]:
    """A sample that several folds tested is drawn once, as the first predicted it."""
    blocks = in_blocks(with_all_axes(folds), "predicted_response")
    by_fold = np.concatenate([block[0, 0] for _, _, block in blocks])
    predictions = pd.DataFrame(by_fold).bfill().iloc[0].to_numpy()
    observed = folds["response"].values
    subject = literal(predicted(folds), limit=24)
    if (batch := batches(folds)) is not None:
        tested = pd.DataFrame({"predicted": predictions, "observed": observed})
        tested = tested.mask(tested["predicted"].isna())
        predictions, observed = (tested - tested.groupby(batch).transform("mean")).to_numpy().T
        subject += ", less its batch's mean"
    style = look(0) | {"linestyle": "none", "markersize": 3, "alpha": 0.5}
    lines.plain(predictions, observed, "test samples", style)
    ends = np.array([np.nanmin(predictions), np.nanmax(predictions)])
    lines.reference(ends, ends, "exact prediction")
    return f"Predicted {subject}", f"Observed {subject}"


def _survival_by_risk(lines: Lines, folds: xr.Dataset) -> tuple[str, str]:
    """Kaplan–Meier curves. Risks are ranked within each fold and batch, as a concordance does."""
    batch = batches(folds)
    risks = pd.DataFrame(folds["risk"].values.T)
    by_batch = risks.groupby(np.zeros(len(risks)) if batch is None else batch)
    ranks = ((by_batch.rank() - 0.5) / by_batch.transform("count")).mean(axis=1)
    thirds = np.asarray(pd.cut(ranks, [0, 1 / 3, 2 / 3, 1], labels=False), dtype=float)
    time, event = folds["time"].values, folds["event"].values
    for third, (name, style) in enumerate(zip(_THIRDS, ordered_looks(3), strict=True)):
        if (own := thirds == third).any():
            curve = stats.ecdf(stats.CensoredData.right_censored(time[own], ~event[own])).sf
            x, y = np.r_[0, curve.quantiles], np.r_[1, curve.probabilities]
            steps = style | {"drawstyle": "steps-post", "marker": ""}
            lines.plain(x, y, f"{name} (n={own.sum():,})", steps)
    lines.ax.set_ylim(0, 1.02)
    return literal(f"Time, {time_unit(folds)}", limit=60), "Share without an event"


def _cell(cube: xr.Dataset, model: str | None, N: Any, depth: Any) -> xr.Dataset:
    return furthest(narrow(cube, model=model_or_best(cube, model)), depth=depth, N=N)


def _title(cell: xr.Dataset) -> str:
    return f"{literal(cell['model'].item(), limit=20)}, N = {cell['N'].item():,}{at_depth(cell)}"


def _events(
    cube: xr.Dataset, label: str | None, horizon: float | None
) -> dict[str, dict[str, Any]]:
    """The options of each line, by its name. Of two classes, one tells all."""
    classes = outcome_of(cube).classes
    labels = classes if label is None and len(classes) > 2 else [label or rarest_class(cube)]
    horizon = horizon or usual_horizon(cube)
    other = "mean of a bin" if horizon is None else f"events by {horizon:,g}, {time_unit(cube)}"
    return {str(name or other): {"label": name, "horizon": horizon} for name in labels}
