"""A metric's estimates with their intervals, its baseline, and the best of several models."""

from typing import Any

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import SURFACE, like_slice, values_of, with_all_axes
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.folds import FOLD
from lcurve.analysis.scores.resampled import ResampledScores
from lcurve.analysis.selection import MetricLike, by_class, contenders, find_metric, takes_metric
from lcurve.arrays import Floats
from lcurve.outcomes.metric import Metric
from lcurve.store.schema import Status
from lcurve.ties import first_least

# Draws of the errors, when the best of several models is corrected. They leave a fiftieth of an SD.
RESAMPLES = 2000
# With fewer folds than this, the correlation between models is taken from the patients instead.
FEWEST_FOLDS_TO_CORRELATE = 10
# Deviations smaller than this are rounding errors, and have no direction.
NEGLIGIBLE_LENGTH = 1e-12


def about(scores: Scores, level: float) -> dict[str, Any]:
    """The attributes of a table of scores."""
    return {
        "metric": scores.metric.name,
        "title": scores.metric.describe(),
        "level": level,
        "within_batches": int(scores.within_batches),
    }


@takes_metric(each_class=True)
def summary(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> xr.Dataset:
    """Estimates and intervals over (model, N, depth), and label for a per-class metric without one.

    Parameters
    ----------
    {metric}
    level
        The intervals' confidence level.

    Returns
    -------
    xarray.Dataset
        `estimate`, `lower` and `upper`; `folds` (done), `folds_scored` (those with a value),
        `folds_failed` and `folds_planned`; the mean `n_train`; and the distinct samples tested,
        `cases`.

    Examples
    --------
    >>> found = cube.lcurve.summary("sensitivity", label="Cancer", at_specificity=0.9)
    >>> found["estimate"].dims
    ('model', 'N', 'depth')
    """
    whole = with_all_axes(cube)

    def table(metric: Metric) -> xr.Dataset:
        scores = Scores(whole, metric)
        lower, upper = scores.interval(level)
        values = {
            "estimate": scores.estimate,
            "lower": lower,
            "upper": upper,
            "folds": scores.folds_done,
            "folds_scored": scores.folds_scored.astype(int),
            "folds_failed": (values_of(whole, "status") == Status.FAILED).sum(FOLD),
            "folds_planned": np.full_like(scores.folds_done, whole.sizes["fold"]),
            "n_train": scores.n_train,
            "cases": scores.samples_tested.astype(int),
        }
        return xr.Dataset(
            {name: (SURFACE, array) for name, array in values.items()},
            {dim: whole[dim].values for dim in SURFACE},
            about(scores, level),
        )

    return like_slice(by_class(whole, metric, table), cube)


def baseline(
    cube: xr.Dataset,
    metric: MetricLike = None,
    label: str | None = None,
    *,
    at_specificity: float | None = None,
    at_sensitivity: float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
) -> float | None:
    """The score of a rule that ignores the data, such as always calling the commonest class.

    Parameters
    ----------
    metric, label, at_specificity, at_sensitivity, prevalence, horizon
        As for `summary`.

    Returns
    -------
    float or None
        None where the metric has no such score, or is per class and no label is given.

    Examples
    --------
    >>> cube.lcurve.baseline("ppv", "Cancer", prevalence=0.05)
    0.05
    """
    found = find_metric(
        cube, metric, label=label, at_specificity=at_specificity, at_sensitivity=at_sensitivity,
        prevalence=prevalence, horizon=horizon, each_class=True,
    )  # fmt: skip
    if found.per_class and found.label is None:
        return None
    return Scores(cube, found).baseline


@takes_metric
def best_of(
    cube: xr.Dataset,
    metric: Metric,
    *,
    N: int | str | None = None,
    depth: float | str | None = None,
    level: float = 0.95,
) -> xr.Dataset:
    """The best model's score, less what it gained by being picked as the best.

    Parameters
    ----------
    {metric}
    N, depth
        Where the models are compared. By default, at the largest that have results.
    level
        The interval's confidence level.

    Returns
    -------
    xarray.Dataset
        The winner's row of `summary`, with `estimate`, `lower` and `upper` corrected. `apparent` is
        its own estimate, and `models` the number that it was picked from, controls aside.

    Examples
    --------
    >>> best = cube.lcurve.best_of("auc")
    >>> bool(best["estimate"] <= best["apparent"])
    True
    """
    cells = contenders(with_all_axes(cube), N=N, depth=depth)
    scores = Scores(cells, metric)
    estimate = scores.estimate.ravel()
    winner = int(first_least(metric.shortfall(estimate)))
    row = summary(cells.isel(model=[winner]), metric, level=level).squeeze()
    optimism = estimate[winner] - score_of_choosing(scores)
    corrected = row[["estimate", "lower", "upper"]] - optimism
    row = row.assign(apparent=row["estimate"], models=np.isfinite(estimate).sum())
    return row.assign(corrected.clip(metric.low, metric.high))


def score_of_choosing(scores: ResampledScores) -> float:
    """What new samples would score, with whichever of these cells looks best on this cohort.

    This is BBC-CV (Tsamardinos and others, 2018) with normal draws in place of bootstrap samples. A
    resample moves the estimates by some error, and the samples that it leaves out move them back by
    as much. So the cell is picked at estimate + error and scored at estimate − error, which are
    independent. Drawing lets the errors be as large as the intervals say, which a bootstrap of
    stored predictions understates.
    """
    has_value = np.isfinite(scores.estimate) & np.isfinite(scores.variance)
    if not has_value.any():
        return np.nan
    estimate = scores.estimate[has_value]
    errors = _correlated_normals(_deviations(scores)[has_value])
    errors *= np.sqrt(scores.variance[has_value])
    picked = scores.metric.shortfall(estimate + errors).argmin(axis=1, keepdims=True)
    scored = np.take_along_axis(estimate - errors, picked, axis=1)
    return float(scored.mean())


def _deviations(scores: ResampledScores) -> Floats:
    """With a last axis of folds or groups: values that correlate as the estimates' errors do."""
    has_few_folds = scores.folds_scored.max() < FEWEST_FOLDS_TO_CORRELATE
    if has_few_folds or scores.folds.scheme.has_one_test_set:
        return scores.influence
    return np.nan_to_num(scores.by_fold - scores.estimate[..., None])


def _correlated_normals(deviations: Floats) -> Floats:
    """Standard normal draws, with a column for each row of `deviations` and correlated as those."""
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    directions = deviations / np.maximum(lengths, NEGLIGIBLE_LENGTH)
    draws = np.random.default_rng(0).normal(size=(RESAMPLES // 2, directions.shape[1]))
    # Each draw comes with its opposite, so that a clear winner keeps its score exactly.
    return np.vstack([draws, -draws]) @ directions.T
