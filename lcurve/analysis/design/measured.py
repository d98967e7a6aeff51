"""What one measured cell of a cube says about the variance of a validation."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import is_done, outcome_of, scheme_of, values_of
from lcurve.analysis.design.variances import Measured, check_prevalence
from lcurve.analysis.findings import batches
from lcurve.analysis.forecast.forecasts import parse_sizes
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import choose, find_metric, narrow
from lcurve.arrays import Floats
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric, every_group
from lcurve.question import METRIC_OPTIONS, Question

# A measured slope is trusted to say how closely another will be measured only within this range.
SOUND_SLOPES = (0.3, 5.0)


def metric_of(cube: xr.Dataset, question: Question) -> Metric:
    outcome = outcome_of(cube)
    metric = find_metric(cube, question.metric, **metric_options(outcome, question))
    if question.label is not None and outcome.has_classes:
        choose(cube, "label", question.label)
    check_prevalence(metric, outcome, question)
    return metric


def metric_options(outcome: Outcome | type[Outcome], question: Question) -> dict[str, Any]:
    """Those that bind the metric. A prevalence, and its class, may be for validation alone."""
    given = {name: getattr(question, name) for name in METRIC_OPTIONS}
    if question.prevalence is not None:
        declared = outcome.metrics.get(str(question.metric or outcome.default_metric))
        if declared is not None and "label" not in declared.takes:
            given["label"] = None
        if declared is None or not declared.moves_with_prevalence:
            given["prevalence"] = None
    return given


def nearest_measured(
    cube: xr.Dataset, model: str, N: int | str | None, depth: str | float | None
) -> xr.Dataset:
    """The model's finished cell at or just below a design."""
    own = narrow(cube, model=model)
    finished = is_done(own).any(["model", "fold"]).to_series()
    cells = finished[finished].reset_index()
    if cells.empty:
        raise InputError(
            f"No fold of {model!r} is finished. Run the sweep further, or name another model."
        )
    most_samples = np.inf if N in (None, "max") else parse_sizes(N)[-1]
    most_reads = np.inf if depth is None else parse_depth(depth)
    below = cells[(cells["N"] <= most_samples) & (cells["depth"] <= most_reads)]
    if below.empty:
        raise InputError(
            f"Nothing was measured at or below that size and depth. The smallest are "
            f"{cells['N'].min()} samples and {depth_label(cells['depth'].min())} reads."
        )
    nearest = below.sort_values(["N", "depth"])[-1:]
    return own.sel(N=nearest["N"].to_numpy(), depth=nearest["depth"].to_numpy())


def measured_in(cell: xr.Dataset, metric: Metric) -> Measured:
    scores = Scores(cell, metric)
    measured = Measured(
        metric,
        outcome_of(cell),
        score=scores.estimate.item(),
        shares=strata_shares(cell),
        design_effect=_design_effect(cell),
    )
    if metric.is_of_one_class_calls:
        sensitivity, specificity = (
            cautious_rate(Scores(cell, find_metric(cell, name, label=metric.label)))
            for name in ("sensitivity", "specificity")
        )
        measured = replace(measured, rates=(sensitivity, 1 - specificity))
        if metric.has_threshold or not metric.moves_with_prevalence:
            return measured
        # How many are called at the model's own cut-off is known from the pilot alone.
        return replace(measured, patients_behind_variance=_patients_tested(scores))
    if metric.is_share and (metric.is_pairwise or metric.cases is every_group):
        return measured
    # A mean over classes depends on each one's own rate, which the count of cases does not know.
    return replace(
        measured,
        unit_variance=_unit_variance(scores),
        patients_behind_variance=_patients_tested(scores),
    )


def slope_variance(cell: xr.Dataset, label: str | None) -> float | None:
    """That of a calibration slope of 1, times the patients; None if the pilot cannot tell."""
    try:
        scores = Scores(cell, find_metric(cell, "calibration_slope", label=label))
        slope = scores.estimate.item()
    except InputError:  # The cube was narrowed to some classes, or holds no probabilities.
        return None
    if not SOUND_SLOPES[0] <= slope <= SOUND_SLOPES[1]:
        return None
    variance = _unit_variance(scores) / slope**2
    return variance if variance > 0 else None


def strata_shares(cube: xr.Dataset) -> Floats:
    """The shares of the classes, or of events, among patients like those tested."""
    outcome = outcome_of(cube)
    is_met = values_of(cube, "is_test").any(axis=0) | (not scheme_of(cube).has_one_test_set)
    counts = np.bincount(outcome.strata[is_met], minlength=len(outcome.strata_names))
    return counts / is_met.sum()


def cautious_rate(scores: Scores) -> float:
    """With a hit and a miss added, so that 5 found of 5 is not planned for as perfect."""
    seen = np.nan_to_num(scores.independent_cases.item(), nan=1)
    return float((np.nan_to_num(scores.estimate.item()) * seen + 1) / (seen + 2))


def _unit_variance(scores: Scores) -> float:
    """From each patient's influence: the variance times the patients, with none in batches."""
    variance = (scores.influence**2).sum() * _patients_tested(scores)
    return float(variance / _design_effect(scores.cube))


def _patients_tested(scores: Scores) -> int:
    is_tested = scores.folds.is_test[scores.folds.done.reshape(-1)].any(axis=0)
    return max(len(np.unique(scores.folds.group[is_tested])), 1)


def _design_effect(cube: xr.Dataset) -> float:
    """Kish's, for batches as unbalanced as the pilot's."""
    batch = batches(cube)
    if batch is None:
        return 1.0
    codes = np.unique(batch.astype(str), return_inverse=True)[1]
    weights = outcome_of(cube).batch_weights(codes)
    return float(np.mean(weights**2) / weights.mean() ** 2) if weights.any() else 1.0
