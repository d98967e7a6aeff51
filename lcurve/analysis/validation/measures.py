"""The scores that a paper on a fixed model reports, beside the one that its claim is about."""

from dataclasses import dataclass

from lcurve.analysis.validation.claims import Judgement, metric_with
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate, gain, score
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric

# Reported beside the outcome's summary metrics, where it has them.
_ALSO_REPORTED = (
    *("rmse", "mae", "auc", "brier", "calibration_slope"),
    *("sensitivity", "specificity", "ppv", "npv"),
)
# These judge absolute risks, of which a patient is given one whatever the batch.
_OF_CALIBRATION = ("brier", "calibration_slope")
# These change with the mix of classes, which a case-control sample sets at will.
OF_THE_MIX = ("accuracy", "brier")


@dataclass(frozen=True)
class Use:
    """Where and how the model is to be used."""

    label: str | None = None
    """The class that it is to find."""
    prevalence: float | None = None
    horizon: float | None = None
    is_case_control: bool = False
    """Whether the validation's patients were chosen by their outcome, or must be treated so."""
    unexpected_share: float | None = None
    """The share of cases among patients said to be consecutive, if the prevalence rules it out."""
    is_horizon_chosen: bool = False
    """Whether the horizon was taken from the validation's own events, for want of another."""


@dataclass(frozen=True)
class Measure:
    metric: Metric
    found: Estimate
    within_batches: bool = False


@dataclass(frozen=True)
class Gain:
    """Two models' scores on the same samples."""

    ours: Measure
    theirs: Estimate
    difference: Estimate
    """Positive where ours is the better."""


def reported_names(outcome: Outcome) -> list[str]:
    names = dict.fromkeys((*outcome.summary_metrics, *_ALSO_REPORTED))
    return [name for name in names if name in outcome.metrics]


def measures(patients: ValidationSet, use: Use, judgement: Judgement) -> dict[str, Measure]:
    """By metric, those that the patients allow. The claim's come first, as they were judged."""
    within_batches = patients.batches is not None
    found = {
        condition.metric.name: Measure(condition.metric, condition.found, within_batches)
        for condition in judgement.conditions
    }
    for name in reported_names(patients.outcome):
        metric = _metric_for(use, patients.outcome, name)
        if name in found or metric is None:
            continue
        these = patients.across_batches() if name in _OF_CALIBRATION else patients
        if (estimate := score(metric, these)).exists:
            found[name] = Measure(metric, estimate, these.batches is not None)
    return found


def measures_by_class(patients: ValidationSet, use: Use) -> dict[str, dict[str, Measure]]:
    """For each class against the rest, by metric. Predictive values are those in these patients."""
    outcome, within_batches = patients.outcome, patients.batches is not None
    names = [name for name in reported_names(outcome) if name not in _OF_CALIBRATION]
    names = [name for name in names if "label" in outcome.metrics[name].takes]
    if use.is_case_control:
        names = [name for name in names if not outcome.metrics[name].moves_with_prevalence]
    by_class = {}
    for label in outcome.classes:
        metrics = [metric_with(outcome, name, label=label) for name in names]
        by_class[str(label)] = {
            metric.name: Measure(metric, score(metric, patients), within_batches)
            for metric in metrics
        }
    return by_class


def gains(
    measured: dict[str, Measure], ours: ValidationSet, theirs: ValidationSet
) -> dict[str, Gain]:
    """For each measure that both models have. The two sets hold the same samples."""
    found = {}
    for name, measure in measured.items():
        metric = measure.metric
        if metric.low < metric.best < metric.high:  # a slope is no better for being higher
            continue
        pair = [it if measure.within_batches else it.across_batches() for it in (ours, theirs)]
        our_score, their_score = score(metric, pair[0]), score(metric, pair[1])
        if (difference := gain(metric, our_score, their_score)).exists:
            paired = Measure(metric, our_score, measure.within_batches)
            found[name] = Gain(paired, their_score, difference)
    return found


def _metric_for(use: Use, outcome: Outcome, name: str) -> Metric | None:
    """None if it takes an option that the use leaves open, or if the sampling distorts it."""
    if use.is_case_control and name in OF_THE_MIX:
        return None
    # Of two classes, each has the other's AUC, Brier score and slope.
    is_symmetric = len(outcome.classes) == 2 and not outcome.metrics[name].per_class
    label = None if is_symmetric else use.label
    metric = metric_with(outcome, name, label=label, prevalence=use.prevalence, horizon=use.horizon)
    return metric if set(metric.needs) <= set(metric.options) else None
