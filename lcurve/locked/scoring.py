"""Score a locked model's predictions for new samples whose outcomes are known."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import score
from lcurve.cohort.groups import groups_of
from lcurve.cohort.labelled import read_outcome
from lcurve.cohort.settings import Data
from lcurve.locked.frozen import Results
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.classes import Classes
from lcurve.outcomes.metric import Metric
from lcurve.pipeline.fitting import FittedModel

# Shown beside the outcome's summary metrics, where it has them.
_ALSO_SHOWN = (
    *("rmse", "mae", "auc", "brier", "calibration_slope"),
    *("sensitivity", "specificity", "ppv", "npv"),
)


def score_predictions(
    fitted: FittedModel,
    classes: list[str],
    results: Results,
    sheet: pd.DataFrame,
    data: Data,
    options: Mapping[str, Any],
    level: float,
) -> list[dict[str, Any]]:
    """A row for each metric that the predictions allow, and for each class where it takes one.

    `results` and `sheet` hold the samples to score. `options` are those of metrics; `label` keeps
    the metrics of one class to that class.
    """
    patients = validation_set(fitted, classes, results, sheet, data)
    rows = []
    for metric in usual_metrics(patients.outcome, options):
        found = score(metric, patients, level)
        if found.exists:
            named = {"metric": metric.name, "label": metric.label, "title": metric.describe()}
            numbers = {"estimate": found.estimate, "lower": found.lower, "upper": found.upper}
            rows.append(named | numbers)
    return rows


def validation_set(
    fitted: FittedModel, classes: list[str], results: Results, sheet: pd.DataFrame, data: Data
) -> ValidationSet:
    """A model's results for the samples of `sheet`, beside their outcomes."""
    outcome = read_outcome(sheet, data)
    if isinstance(outcome, Classes):
        # The model's codes are kept, whichever of its classes are here.
        outcome = Classes(np.array([], dtype=np.intp), np.array(classes, object)).joined(outcome)
    return ValidationSet(
        outcome,
        results.prediction,
        probabilities=results.probabilities if results.probabilities.size else None,
        baseline_hazard=fitted.baseline_hazard,
        groups=groups_of(sheet, data.group, data.columns).to_numpy(dtype=str),
    )


def usual_metrics(outcome: Outcome, options: Mapping[str, Any]) -> Iterator[Metric]:
    names = dict.fromkeys((*outcome.summary_metrics, *_ALSO_SHOWN))
    declared = [outcome.metrics[name] for name in names if name in outcome.metrics]
    label = options.get("label")
    for of_class in (None, *(outcome.classes if label is None else [label])):
        for metric in declared:
            given = {**options, "label": of_class}
            if not metric.moves_with_prevalence:
                given["prevalence"] = None
            given = {name: given.get(name) for name in metric.takes}
            has_needs = all(given[name] is not None for name in metric.needs)
            if has_needs and metric.per_class == (of_class is not None):
                yield metric.with_options(outcome, **given)
