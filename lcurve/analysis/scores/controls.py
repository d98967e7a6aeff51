"""Models against their controls: shuffled labels, and covariates alone."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from lcurve.analysis.families import candidates, identities, permuted_controls
from lcurve.analysis.scores.compare import compare
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.summary import about
from lcurve.analysis.selection import best_model, takes_metric
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric


@takes_metric
def above_chance(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> pd.DataFrame:
    """For each model and depth, the first N from which it beats its permuted-label control.

    The interval of the paired difference must exclude zero at that N and at every larger one, so
    trying many sizes adds no false alarms. `N` is missing if there is no such size; the difference
    is then the one at the largest size.

    Parameters
    ----------
    {metric}
    level
        The intervals' confidence level.

    Examples
    --------
    >>> cube.lcurve.above_chance("auc", depth="full")[["model", "control"]].values.tolist()
    [['centroids', 'shuffled']]
    """
    controls = permuted_controls(cube)
    if not controls:
        raise InputError(
            "No model of this cube has a permuted-label control. Copy a model's table in the sweep "
            "file under a new name, add `permute = true` to it, and run the sweep again."
        )
    rows = []
    for model, control in controls.items():
        for depth, curve, clear in _leads(cube, model, control, metric, level):
            if len(clear):
                row = clear.iloc[0].to_dict()
            else:
                row = curve.iloc[-1].to_dict()
                row["N"] = None
            rows.append({"model": model, "control": control, "depth": depth, **row})
    return _table(rows, cube, metric, level).astype({"N": "Int64"})


@takes_metric
def added_value(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> pd.DataFrame:
    """What genes add to the covariates alone, for each model that reads genes and each depth.

    The comparison is with the best model that has `inputs = ["covariates"]`. `difference` and its
    interval are at the largest size, `N`. `clear_from` is the first size from which the interval
    favours the genes at every larger one, and is missing if there is none. For the difference at
    every size, use `compare` on the row's `model` and `clinical`.

    Parameters
    ----------
    {metric}
    level
        The intervals' confidence level.

    Examples
    --------
    >>> cube.lcurve.added_value("concordance")  # doctest: +SKIP
    """
    without_genes = clinical_models(cube)
    with_genes = [model for model in candidates(cube) if model not in without_genes]
    if not without_genes or not with_genes:
        raise InputError(
            "This takes a model that reads genes and one that reads only covariates. Name them in "
            'data.covariates, give one model `inputs = ["covariates"]`, and run the sweep again.'
        )
    clinical = best_model(cube.sel(model=without_genes), metric)
    rows = []
    for model in with_genes:
        for depth, curve, clear in _leads(cube, model, clinical, metric, level):
            names = {"model": model, "clinical": clinical, "depth": depth}
            at_largest = curve.iloc[-1].to_dict()
            clear_from = min(clear["N"], default=None)
            rows.append({**names, **at_largest, "clear_from": clear_from})
    return _table(rows, cube, metric, level).astype({"N": int, "clear_from": "Int64"})


def clinical_models(cube: xr.Dataset) -> list[str]:
    """The models that read no genes, controls aside."""
    models = identities(cube)
    return [name for name in candidates(cube) if models[name].get("inputs") == ["covariates"]]


def _leads(
    cube: xr.Dataset, model: str, other: str, metric: Metric, level: float
) -> Iterator[tuple[float, pd.DataFrame, pd.DataFrame]]:
    """For each depth, the differences by size, and those from which `model` stays clearly ahead."""
    if metric.low < metric.best < metric.high:
        raise InputError(
            f"{metric.name} is best at {metric.best:g}, so a larger one is no gain. Choose another "
            "metric, or see its differences with compare."
        )
    difference = compare(cube, model, other, metric, level=level).sortby("N")
    for depth in cube["depth"].values:
        at_depth = difference.sel(depth=depth).reset_coords(drop=True)
        curve = at_depth.to_dataframe().reset_index()
        tested = curve[curve["lower"].notna()]
        beats = tested["lower"] > 0 if metric.higher_is_better else tested["upper"] < 0
        last_failure = max(tested.loc[~beats, "N"], default=0)
        clear = tested[tested["N"] > last_failure]
        yield depth, tested if len(tested) else curve, clear


def _table(
    rows: list[dict[str, Any]], cube: xr.Dataset, metric: Metric, level: float
) -> pd.DataFrame:
    table = pd.DataFrame(rows).drop(columns="p_value").rename(columns={"estimate": "difference"})
    table.attrs = dict(about(Scores(cube, metric), level).items())
    return table.astype({"folds": int, "folds_planned": int})
