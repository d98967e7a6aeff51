"""Score a locked model's predictions for new samples whose outcomes are known."""

from collections.abc import Iterator, Mapping
from typing import Any

from lcurve.analysis.validation.measures import reported_names
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import score
from lcurve.locked.frozen import FrozenModel
from lcurve.locked.new_samples import NewSamples
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric


def validation_set(new: NewSamples, frozen: FrozenModel) -> ValidationSet:
    """The samples that have an outcome, even those whose results cannot be trusted."""
    known, results = new.has_outcome, new.results
    return ValidationSet(
        new.outcome,
        results.prediction[known],
        probabilities=results.probabilities[known] if frozen.has_probabilities else None,
        baseline_hazard=frozen.fitted.baseline_hazard,
        groups=new.groups[known].astype(str),
    )


def score_predictions(
    patients: ValidationSet, options: Mapping[str, Any], level: float
) -> list[dict[str, Any]]:
    """A row for each metric that the predictions allow, and for each class where it takes one.

    `options` are those of metrics; `label` keeps the metrics of one class to that class.
    """
    rows = []
    for metric in _metrics(patients.outcome, options):
        found = score(metric, patients, level)
        if found.exists:
            named = {"metric": metric.name, "label": metric.label, "title": metric.describe()}
            numbers = {"estimate": found.estimate, "lower": found.lower, "upper": found.upper}
            rows.append(named | numbers)
    return rows


def _metrics(outcome: Outcome, options: Mapping[str, Any]) -> Iterator[Metric]:
    declared = [outcome.metrics[name] for name in reported_names(outcome)]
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
