"""Whether new patients show the claim that was locked with a model."""

from dataclasses import dataclass, replace
from typing import Any

from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate, score
from lcurve.analysis.validation.worst_case import at_worst
from lcurve.arrays import Mask
from lcurve.claim import Claim
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric, ratio


@dataclass(frozen=True)
class Condition:
    """One score, and the bar that its interval must clear."""

    metric: Metric
    bar: float | None
    found: Estimate
    """Among the samples that have a prediction."""
    worst: Estimate | None = None
    """If some have none: with their withheld answers, or else those that harm this score most."""

    def limit(self, estimate: Estimate) -> float:
        """The worse end of the interval."""
        return estimate.lower if self.metric.higher_is_better else estimate.upper

    def clears(self, estimate: Estimate) -> bool:
        assert self.bar is not None
        limit = self.limit(estimate)
        return limit > self.bar if self.metric.higher_is_better else limit < self.bar

    @property
    def holds(self) -> bool:
        return self.clears(self.found) and (self.worst is None or self.clears(self.worst))


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    score: Condition
    fixed_rate: Condition | None = None
    """At an operating point, the rate that the cut-off was set for."""
    centres: int | None = None
    """The number over which the variance between centres was spread, if it was allowed for."""

    @property
    def conditions(self) -> list[Condition]:
        return [self.score] if self.fixed_rate is None else [self.score, self.fixed_rate]

    @property
    def shown(self) -> bool | None:
        """None if the claim has no bar."""
        with_bar = [condition for condition in self.conditions if condition.bar is not None]
        return all(condition.holds for condition in with_bar) if with_bar else None

    @property
    def half_width(self) -> float:
        return (self.score.found.upper - self.score.found.lower) / 2

    @property
    def is_precise(self) -> bool | None:
        """Whether the interval is as narrow as promised; None if no width was."""
        return None if self.claim.half_width is None else self.half_width <= self.claim.half_width


def judge(
    claim: Claim,
    patients: ValidationSet,
    *,
    has_prediction: Mask | None = None,
    is_withheld: Mask | None = None,
    centres: int | None = None,
) -> Judgement:
    """Score the claim's metric, and at an operating point its other half too.

    Samples outside `has_prediction` could flatter the model by their absence, so the claim must
    also hold with them in. One that `is_withheld` counts with the answer that the model had for it,
    as every sample did in the pilot. Any other counts against the model.
    `centres` is by default the number that was planned.
    """
    if not claim.within_batches:
        patients = patients.across_batches()

    def condition(name: str, bar: float | None, added_variance: float = 0.0) -> Condition:
        metric = metric_with(patients.outcome, name, **claim.metric_options)

        def scored(these: ValidationSet) -> Estimate:
            if bar is not None and _lacks_a_class(metric, these):
                return Estimate()
            estimate = score(metric, these)
            return estimate.widened(added_variance, metric) if added_variance else estimate

        if has_prediction is None or has_prediction.all():
            return Condition(metric, bar, scored(patients))
        found = scored(patients.take(has_prediction))
        has_answer = has_prediction if is_withheld is None else has_prediction | is_withheld
        worst = scored(at_worst(metric, patients, has_answer)) if found.exists else found
        return Condition(metric, bar, found, worst)

    if claim.sites and claim.site_sd:
        centres = centres or claim.sites
        main = condition(claim.metric, claim.bar, claim.site_sd**2 / centres)
    else:
        centres = None
        main = condition(claim.metric, claim.bar)

    fixed_rate = None
    if claim.at_specificity is not None:
        fixed_rate = condition("specificity", claim.fixed_rate_bar)
    elif claim.at_sensitivity is not None:
        fixed_rate = condition("sensitivity", claim.fixed_rate_bar)
    return Judgement(claim, main, fixed_rate, centres)


def _lacks_a_class(metric: Metric, patients: ValidationSet) -> bool:
    """A mean over the classes that happen to be there is not the mean that was claimed."""
    outcome = patients.outcome
    is_class_mean = outcome.has_classes and metric.label is None and metric.combine is not ratio
    return is_class_mean and len(set(outcome.y.tolist())) < len(outcome.classes)


def metric_with(outcome: Outcome, name: str, **options: Any) -> Metric:
    """One of the outcome's metrics, with the options that bear on a fixed model's score."""
    if name not in outcome.metrics or not outcome.metrics[name].has_curve:
        raise InputError(
            f"{name!r} is not a built-in metric for {outcome.noun}, so it cannot be validated. "
            "Compute it from the table that `lcurve predict` writes."
        )
    declared = outcome.metrics[name]
    bearing = {"label", "horizon"}
    if declared.moves_with_prevalence:
        bearing.add("prevalence")
    given: dict[str, Any] = {key: options.get(key) for key in bearing & set(declared.takes)}
    return replace(declared, **given)
