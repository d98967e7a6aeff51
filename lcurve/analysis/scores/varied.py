"""Scores against one setting of a model: a varied one, or the number of genes that fail."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.analysis.families import Family, corruption_series, varied_families
from lcurve.analysis.scores.baselines import DECIMALS
from lcurve.analysis.scores.compare import compare
from lcurve.analysis.scores.summary import summary
from lcurve.analysis.selection import takes_metric
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.text import listing, option
from lcurve.ties import first_least

_SCORE = ["estimate", "lower", "upper", "folds", "folds_planned"]


@takes_metric
def vary(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> pd.DataFrame:
    """The score at each value of a varied setting, for each family, size and depth.

    Parameters
    ----------
    {metric}
    level
        The intervals' confidence level.

    Examples
    --------
    >>> table = cube.lcurve.vary("auc", N="max")
    """
    scores = summary(cube, metric, level=level)
    rows = []
    for family, place, curve in _curves(scores, required_families(cube)):
        for member in curve.to_dict("records"):
            rows.append({"family": family.name, "setting": family.setting, **place, **member})
    return _table(rows, scores)


@takes_metric
def smallest(
    cube: xr.Dataset, metric: Metric, *, margin: float | None = None, level: float = 0.95
) -> pd.DataFrame:
    """The smallest value of a varied setting, such as a panel's size, that scores near the best.

    One row for each family, size and depth. `best` is the value with the best estimate, and
    `smallest` the least whose estimate is within `margin` of that; `model` and the scores are
    those of `smallest`. `assured` is the least that is within the margin of every other value by
    the interval of their paired difference, and is missing if the data are too few to show that.

    Parameters
    ----------
    {metric}
    margin
        The loss that does not matter, in the metric's units. By default 0.02, or 2% of the best
        score for a metric that can exceed 1.
    level
        The intervals' confidence level.

    Examples
    --------
    >>> table = cube.lcurve.smallest("balanced_accuracy", margin=0.01)
    """
    widest = 1 if metric.is_share else np.inf
    if margin is not None and not 0 <= margin < widest:
        raise InputError(
            f"{option('margin')} is {margin}. Give a difference in {metric.title}, such as 0.02."
        )
    families = required_families(cube)
    if not any(family.is_ordered for family in families):
        raise InputError(
            f"The values of {listing({family.setting for family in families})} are not numbers, so "
            "none is the smallest. See vary for their scores, or compare two of the models."
        )
    scores = summary(cube, metric, level=level)

    @cache
    def worst_loss(model: str, other: str) -> xr.DataArray:
        difference = compare(cube, model, other, metric, level=level)
        if metric.low < metric.best < metric.high:
            return np.maximum(-difference["lower"], difference["upper"])  # type: ignore[return-value]
        return -difference["lower"] if metric.higher_is_better else difference["upper"]

    def first_assured(
        near: pd.DataFrame, scored: pd.DataFrame, place: dict[str, Any], allowed: float
    ) -> Any:
        for value, model in zip(near["value"], near["model"], strict=True):
            others = scored.loc[scored["value"] != value, "model"]
            if all(worst_loss(model, other).sel(place) <= allowed for other in others):
                return value
        return None

    rows = []
    ordered = [family for family in families if family.is_ordered]
    for family, place, curve in _curves(scores, ordered):
        scored = curve.dropna(subset="estimate")
        if scored.empty:
            continue
        shortfall = metric.shortfall(scored["estimate"])
        best = scored.iloc[first_least(shortfall.to_numpy())]
        allowed = metric.negligible_loss(best["estimate"]) if margin is None else margin
        behind_best = (shortfall - shortfall.min()).round(DECIMALS)
        near = scored[behind_best <= allowed]
        rows.append(
            {
                "family": family.name,
                "setting": family.setting,
                **place,
                "margin": allowed,
                "best": best["value"],
                "smallest": near["value"].iloc[0],
                "assured": first_assured(near, scored, place, allowed),
                **near.iloc[0][["model", *_SCORE]],
            }
        )
    if not rows:
        raise InputError(f"No model of a family has a value of {metric.title} yet.")
    table = _table(rows, scores)
    is_whole = pd.api.types.is_integer_dtype(table["best"])
    return table.astype({"assured": "Int64" if is_whole else float})


@takes_metric
def tolerance(
    cube: xr.Dataset, threshold: float, metric: Metric, *, level: float = 0.95
) -> pd.DataFrame:
    """How many genes can fail in a sample before the score is worse than `threshold`.

    One row per size, depth and model of the sweep file that has `corrupt`. `tolerated` is the
    largest count up to which every count tried passes by its estimate, and `assured` the same by
    the worse end of its interval; they are missing if the smallest count fails. `most_tried` is the
    largest count that has results. The scores and folds are those of the tolerated count, or else
    of the smallest.

    Parameters
    ----------
    threshold
        The worst score that passes.
    {metric}
    level
        The intervals' confidence level.

    Examples
    --------
    >>> table = cube.lcurve.tolerance(0.7, N="max", depth="full")
    """
    if not metric.low <= threshold <= metric.high:
        if metric.is_share:
            allowed = "a fraction from 0 to 1, such as 0.9"
        elif metric.higher_is_better:
            allowed = f"{metric.high:g} or less"
        else:
            allowed = f"{metric.low:g} or more"
        raise InputError(f"The threshold is {threshold}. For {metric.title}, give {allowed}.")
    scores = summary(cube, metric, level=level)
    worse_end = "lower" if metric.higher_is_better else "upper"

    def until_first_failure(curve: pd.DataFrame, column: str) -> pd.DataFrame:
        values = curve[column]
        passes = values >= threshold if metric.higher_is_better else values <= threshold
        return curve[passes.cummin()]

    rows = []
    for series, place, curve in _curves(scores, required_series(cube)):
        tolerated = until_first_failure(curve, "estimate")
        assured = until_first_failure(curve, worse_end)
        shown = tolerated.iloc[-1] if len(tolerated) else curve.iloc[0]
        rows.append(
            {
                "model": series.name,
                "mode": series.mode,
                **place,
                "tolerated": tolerated["value"].max(),
                "assured": assured["value"].max(),
                "most_tried": curve.dropna(subset="estimate")["value"].max(),
                **shown[_SCORE],
            }
        )
    counts = dict.fromkeys(("tolerated", "assured", "most_tried"), "Int64")
    return _table(rows, scores).astype(counts)


def required_families(cube: xr.Dataset) -> list[Family]:
    if families := varied_families(cube):
        return families
    raise InputError(
        "No model of this cube varies a setting. In the sweep file, give one a line such as "
        '`vary = { "select.count" = [5, 20, 100] }`, and run the sweep again.'
    )


def required_series(cube: xr.Dataset) -> list[Family]:
    if series := corruption_series(cube):
        return series
    raise InputError(
        "No model of this cube spoils its test samples. Give one a `corrupt` table with a list "
        "of counts in the sweep file, and run the sweep again."
    )


def _curves(
    scores: xr.Dataset, families: list[Family]
) -> Iterator[tuple[Family, dict[str, Any], pd.DataFrame]]:
    """For each family, size and depth, the members' values and scores."""
    for family in families:
        members = scores[_SCORE].sel(model=list(family.members.values())).reset_coords(drop=True)
        table = members.to_dataframe(["N", "depth", "model"])
        for (size, depth), rows in table.groupby(["N", "depth"]):
            curve = rows.reset_index()[["model", *_SCORE]]
            curve.insert(0, "value", list(family.members))
            yield family, {"N": size, "depth": depth}, curve


def _table(rows: list[dict[str, Any]], scores: xr.Dataset) -> pd.DataFrame:
    table = pd.DataFrame(rows).astype({"folds": int, "folds_planned": int})
    table.attrs = dict(scores.attrs)
    return table
