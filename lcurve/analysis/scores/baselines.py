"""What a metric gives to rules that ignore the data, such as always calling one class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lcurve.analysis.scores.folds import Folds
from lcurve.arrays import Floats
from lcurve.outcomes.metric import Metric

# Scores are rounded to this many decimals, so that a baseline of 0.5 is not 0.49999999999999994.
DECIMALS = 12


def constant_scores(folds: Folds, metric: Metric) -> Floats:
    """The score of each such rule, NaN if it has none. A model that finds nothing is the first."""
    if metric.uninformed is not None or not metric.has_curve:
        return np.array([metric.uninformed], dtype=float)
    units = _units(folds) if metric.is_in_model_units else []
    if len(units) > 1:
        return np.array([np.nan])

    rules = folds.constant_predictions(units[0] if units else {})
    scored = metric.score(rules)
    scores = scored.estimate
    if scored.sums is not None and rules.outcome.has_classes:
        # Guessing by the classes' shares beats every constant call at macro F1. The rules call one
        # class each, from the commonest down.
        class_sizes = np.bincount(rules.y, minlength=len(scores))
        mixture = np.sort(class_sizes)[::-1] @ scored.sums
        scores = np.append(scores, metric.combine(metric, mixture))
    scores = scores.round(DECIMALS)
    # A negative zero would be printed with its sign.
    return np.where(scores == 0, 0.0, scores)


def _units(folds: Folds) -> list[Mapping[str, Any]]:
    """A model for each distinct choice of priors and costs."""
    distinct = {}
    for model in folds.models:
        choice = model.get("priors"), model.get("costs")
        if any(choice):
            distinct[str(choice)] = model
    return list(distinct.values())
