"""The data of ROC and risk-calibration figures, pooled over the finished folds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.analysis.cube_access import SURFACE, fold_counts, outcome_of
from lcurve.analysis.scores.estimates import folds_of
from lcurve.analysis.selection import find_metric
from lcurve.arrays import Floats
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.outcomes.predictions import quotient
from lcurve.text import class_option, option, suggestion

MOST_BINS = 100
SPECIFICITIES = np.arange(101) / 100


def roc(cube: xr.Dataset, *, label: str | None = None, horizon: float | None = None) -> xr.Dataset:
    """The sensitivity at each specificity, over (model, N, depth, specificity).

    The curve describes the test predictions. For one point with an interval, at a threshold that
    no sample chose for itself, see `summary("sensitivity", at_specificity=...)`.

    Parameters
    ----------
    label
        The class to be found. Of two, by default the rarer.
    horizon
        For a time to an event, the time by which events are counted.

    Examples
    --------
    >>> curve = cube.lcurve.roc(label="Cancer", model="enet", N="max", depth="full")
    >>> curve["sensitivity"].sel(specificity=0).item()
    1.0
    """

    def curve(predicted: Floats, happened: Floats, weights: Floats) -> list[Floats]:
        level = np.unique(-predicted, return_inverse=True)[1]
        found, alarms = (
            quotient(np.r_[0, np.bincount(level, part).cumsum()], part.sum())
            for part in (weights * happened, weights * (1 - happened))
        )
        # Where the curve is vertical, the highest sensitivity counts.
        return [np.interp(1 - SPECIFICITIES + 1e-12, alarms, found)]

    metric = _of_one_event(cube, "auc", label, horizon)
    return _pooled(cube, metric, curve, ["sensitivity"], "specificity", SPECIFICITIES)


def risk_calibration(
    cube: xr.Dataset, *, label: str | None = None, horizon: float | None = None, bins: int = 10
) -> xr.Dataset:
    """Predicted against observed risks, or values of a response, over (model, N, depth, bin).

    Parameters
    ----------
    label
        The class whose risk is predicted. Of two, by default the rarer.
    horizon
        For a time to an event, the time by which events are counted.
    bins
        The number of equally full bins, from the lowest predictions to the highest. Equal
        predictions stay together, so a bin may be empty.

    Returns
    -------
    xarray.Dataset
        Each bin's mean `predicted` and `observed` value, and its `share` of the tests.

    Examples
    --------
    >>> cube.lcurve.risk_calibration(label="Cancer", bins=5)["observed"].dims
    ('model', 'N', 'depth', 'bin')
    """
    if not 1 <= bins <= MOST_BINS:
        raise InputError(f"{option('bins')} is {bins}; give a whole number from 1 to {MOST_BINS}.")

    def means(predicted: Floats, happened: Floats, weights: Floats) -> list[Floats]:
        level = np.unique(predicted, return_inverse=True)[1]
        shares = np.bincount(level, weights) / weights.sum()
        slot = ((shares.cumsum() - shares / 2) * bins).astype(int)[level]
        totals = np.bincount(slot, weights, bins)
        sums = (np.bincount(slot, weights * values, bins) for values in (predicted, happened))
        return [*(quotient(each, totals) for each in sums), totals / totals.sum()]

    name = "brier" if "brier" in outcome_of(cube).metrics else None
    metric = _of_one_event(cube, name, label, horizon)
    names = ["predicted", "observed", "share"]
    return _pooled(cube, metric, means, names, "bin", np.arange(1, bins + 1))


def _of_one_event(
    cube: xr.Dataset, name: str | None, label: str | None, horizon: float | None
) -> Metric:
    outcome = outcome_of(cube)
    if label is None and len(outcome.classes) > 2:
        raise InputError(f"Give one class as {class_option()}. {suggestion('', outcome.classes)}")
    if label is None and outcome.has_classes:
        label = outcome.classes[np.bincount(outcome.y).argmin()]
    return find_metric(cube, name, label=label, horizon=horizon)


def _pooled(
    cube: xr.Dataset,
    metric: Metric,
    describe: Callable[[Floats, Floats, Floats], list[Floats]],
    names: list[str],
    axis: str,
    labels: NDArray[Any],
) -> xr.Dataset:
    folds = folds_of(cube, metric.label)
    blank = np.full((len(names), len(labels)), np.nan)
    rows = []
    for tests in folds.predictions():
        columns = np.broadcast_arrays(*folds.outcome.predicted_and_observed(metric, tests))
        for predicted, happened, weights in zip(*columns, strict=True):
            kept = weights > 0
            row = predicted[kept], 1.0 * happened[kept], weights[kept]
            rows.append(describe(*row) if kept.any() else blank)
    values = np.moveaxis(np.array(rows), 1, 0).reshape(len(names), *folds.done.shape[:3], -1)
    return xr.Dataset(
        {name: ((*SURFACE, axis), array) for name, array in zip(names, values, strict=True)},
        {dim: cube[dim].values for dim in SURFACE} | {axis: labels},
        metric.options | {"within_batches": int(folds.batch.any())},
    ).assign(fold_counts(cube))
