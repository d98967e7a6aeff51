"""Paired differences between two models, sizes or depths, which share their test sets."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from lcurve.analysis.cube_access import SURFACE, is_done
from lcurve.analysis.families import same_costs
from lcurve.analysis.scores.baselines import DECIMALS
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.folds import FOLD
from lcurve.analysis.scores.intervals import check_probability, corrected_variance
from lcurve.analysis.scores.resampled import ResampledScores
from lcurve.analysis.scores.summary import about
from lcurve.analysis.selection import by_class, choose, label_text, takes_metric
from lcurve.arrays import Floats
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric, mean_present
from lcurve.outcomes.predictions import quotient
from lcurve.store.schema import Status
from lcurve.text import suggestion


@takes_metric(each_class=True)
def compare(
    cube: xr.Dataset,
    first: Any,
    second: Any,
    metric: Metric,
    *,
    along: str = "model",
    level: float = 0.95,
) -> xr.Dataset:
    """The metric of `first` minus that of `second`, over the folds that both have finished.

    It uses Nadeau and Bengio's corrected t. Nothing is adjusted for the number of comparisons.

    Parameters
    ----------
    first, second
        Two models, sizes or depths.
    {metric}
    along
        What they are: "model", "N" or "depth".
    level
        The intervals' confidence level.

    Returns
    -------
    xarray.Dataset
        `estimate`, `lower`, `upper`, a two-sided `p_value`, `folds` and `folds_planned`, over the
        other two axes, and over the classes for a per-class metric without `label`.

    Examples
    --------
    >>> cube.lcurve.compare("100k", "full", along="depth")["p_value"].dims
    ('model', 'N')
    """
    check_probability("level", level)
    if along not in SURFACE:
        raise InputError(f"Cannot compare along {along!r}. {suggestion(along, SURFACE)}")
    if cube.sizes[along] == 1:
        raise InputError(
            f"There is only one {along} here, so nothing to compare it with. Do not select one "
            "first, or compare along another axis: model, N or depth."
        )
    labels = [choose(cube, along, first), choose(cube, along, second)]
    if labels[0] == labels[1]:
        raise InputError(f"Both sides of the comparison are {first!r}. Name two different ones.")
    if metric.is_in_model_units and along == "model" and not same_costs(cube, *labels):
        raise InputError(
            "These two models have different priors or costs, so their expected costs are in "
            "different units. Give both the same, or compare another metric, such as recall."
        )
    pair = cube.sel({along: labels})
    # A fold counts only where both sides have finished it.
    pair["status"] = pair["status"].where(is_done(pair).all(along), Status.PENDING)
    names = {"first": label_text(along, labels[0]), "second": label_text(along, labels[1])}

    def table(metric: Metric) -> xr.Dataset:
        sides = [Scores(pair.isel({along: [side]}), metric) for side in (0, 1)]
        estimate, folds, variance, freedom = paired_difference(*sides)
        error = np.sqrt(variance)
        margin = special.stdtrit(freedom, 0.5 + level / 2) * error
        t = quotient(abs(estimate), error)
        widest = metric.high - metric.low
        values = {
            "estimate": estimate,
            "lower": np.maximum(estimate - margin, -widest),
            "upper": np.minimum(estimate + margin, widest),
            "p_value": 2 * special.stdtr(freedom, -t),
            "folds": folds,
            "folds_planned": np.full_like(folds, cube.sizes["fold"]),
        }
        return xr.Dataset(
            {name: (SURFACE, array) for name, array in values.items()},
            {dim: cube[dim].values for dim in SURFACE if dim != along},
            about(sides[0], level) | {"along": along} | names,
        ).squeeze(along)

    return by_class(cube, metric, table)


class Difference(NamedTuple):
    mean: Floats
    folds: Floats
    variance: Floats
    degrees_of_freedom: Floats


def paired_difference(first: ResampledScores, second: ResampledScores) -> Difference:
    """The first less the second, for scores of the same folds."""
    by_fold = first.by_fold - second.by_fold
    # Rounded, so that equal scores differ by exactly 0.
    mean = mean_present(by_fold, FOLD).round(DECIMALS)
    folds = np.isfinite(by_fold).sum(FOLD)
    fold_freedom = np.where(folds > 1, folds - 1.0, np.nan)
    fold_spread = np.nansum((by_fold - mean[..., None]) ** 2, FOLD) / fold_freedom
    overlap = np.fmax(first.overlap, second.overlap)
    for_swapped_roles = [side.for_swapped_roles(folds.astype(float)) for side in (first, second)]
    from_folds = corrected_variance(fold_spread, fold_freedom + 1, overlap)
    from_folds *= np.fmax(*for_swapped_roles)

    cases = np.fmin(first.independent_cases, second.independent_cases)
    if first.metric.is_share:
        # Folds can agree by chance, but shares that differ by d disagree on d of the cases or more.
        # This is McNemar's variance, allowing that the next case may be the first disagreement.
        least = np.maximum(abs(mean) - mean**2, 1 / cases) / cases
    else:
        least = np.where(np.isnan(cases), np.nan, 0.0)

    has_one_test_set = first.folds.scheme.has_one_test_set or len(first.folds.is_test) == 1
    if not (has_one_test_set and first.metric.has_curve):
        return Difference(mean, folds, np.maximum(from_folds, least), fold_freedom)

    # Such folds show nothing of how test sets vary, so the two parts add up.
    from_cases = ((first.influence - second.influence) ** 2).sum(axis=-1)
    from_cases = np.maximum(from_cases, least)
    variance = np.nan_to_num(from_folds) + from_cases
    # Welch and Satterthwaite's degrees of freedom.
    fold_term = np.nan_to_num(from_folds**2 / fold_freedom)
    case_term = quotient(from_cases**2, cases - 1)
    freedom = np.where(variance > 0, quotient(variance**2, fold_term + case_term), cases - 1)
    return Difference(mean, folds, variance, freedom)
