"""A fixed model's score on new patients, with the interval that a referee would compute.

The variance is the sum of the patients' squared influences, so the samples of one patient are one
cluster. The interval follows from what the metric declares:

| metric                        | interval                                                      |
|-------------------------------|---------------------------------------------------------------|
| a share of calls              | Wilson's                                                      |
| a share moved to a prevalence | on the logit scale (Mercaldo), adjusted if a cell is empty    |
| AUC, concordance              | on the logit scale, with DeLong's variance for classes        |
| ... with under ten cases      | Wilson's, for the cases that it is worth                      |
| an error, R²                  | Student's t, on the log of the distance from the best score   |
| a slope                       | Student's t                                                   |
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special

from lcurve.analysis.scores.intervals import normal_quantile, t_quantile, wilson
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.arrays import Floats, Mask
from lcurve.claim import LEVEL
from lcurve.outcomes.metric import Evidence, Metric
from lcurve.outcomes.predictions import Predictions
from lcurve.outcomes.survival import status_at

# A share this close to 0 or 1 is there but for rounding.
ROUNDING = 1e-9
# The change in a rate from which a predictive value's slope is taken.
STEP = 1e-7
# With six cases, a tenth of the logit intervals of an AUC lie wholly above the truth.
FEWEST_FOR_LOGIT = 10


@dataclass(frozen=True)
class Estimate:
    """All NaN where the patients allow no such score, as for an AUC without cases."""

    estimate: float = np.nan
    variance: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    influence: Floats = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)
    """How far each patient moves the estimate."""
    cases: float = np.nan
    """The independent cases behind it, to which its precision is proportional."""

    @property
    def exists(self) -> bool:
        return bool(np.isfinite(self.estimate))

    def widened(self, variance: float, metric: Metric, level: float = LEVEL) -> Self:
        """With the variance of an independent source added to that of each arm of the interval."""
        margin = normal_quantile(level) * np.sqrt(variance)
        lower = self.estimate - np.hypot(self.estimate - self.lower, margin)
        upper = self.estimate + np.hypot(self.upper - self.estimate, margin)
        return replace(
            self,
            variance=self.variance + variance,
            lower=float(np.maximum(lower, metric.low)),
            upper=float(np.minimum(upper, metric.high)),
        )


def score(metric: Metric, patients: ValidationSet, level: float = LEVEL) -> Estimate:
    """The model brings its own cut-off, so `at_specificity` and `at_sensitivity` are not used.

    >>> from lcurve.outcomes.classes import Classes
    >>> patients = ValidationSet(Classes.of(list("AABB" * 5)), np.array([0, 0, 1, 0] * 5))
    >>> found = score(Classes.metrics["accuracy"], patients)
    >>> found.estimate, round(found.lower, 3), round(found.upper, 3)
    (0.75, 0.531, 0.888)
    """
    if not len(patients):
        return Estimate()
    if metric.has_threshold:
        metric = replace(metric, at_specificity=None, at_sensitivity=None)
    tests = patients.as_tests(metric.horizon)
    scored = metric.score(tests, with_influence=True)
    assert scored.sums is not None and scored.influence is not None
    if not np.isfinite(scored.estimate[0]):
        return Estimate()
    estimate = float(np.clip(scored.estimate[0], metric.low, metric.high))
    influence = np.nan_to_num(scored.influence[0])
    if metric.is_pairwise and patients.outcome.has_classes:
        influence = influence * _delong_factors(metric, patients)
    variance = float(influence @ influence)
    cases = _independent_cases(metric, patients, scored.estimate, scored.sums)

    if not metric.is_share:
        variance, lower, upper = _student(metric, estimate, variance, cases, level)
    elif metric.moves_with_prevalence and metric.prevalence is not None:
        has_empty_cell = (scored.sums < ROUNDING).any()
        if has_empty_cell:
            variance, lower, upper = _adjusted_logit(metric, patients, scored.sums[0], level)
        else:
            lower, upper = logit_interval(estimate, variance, level)
    elif metric.is_pairwise and variance > ROUNDING**2 and _has_enough_cases(metric, patients):
        lower, upper = logit_interval(estimate, variance, level)
    else:
        # A ranking that is perfect, or of few cases, shows too little of its own variance. So it
        # too is taken as a share of the cases that it is worth.
        if not metric.is_pairwise and variance <= ROUNDING**2:
            cases = min(cases, count_trials(metric, tests))
        variance, lower, upper = _wilson(estimate, variance, cases, level)
    lower, upper = min(lower, estimate), max(upper, estimate)
    return Estimate(estimate, variance, lower, upper, influence, cases)


def gain(metric: Metric, ours: Estimate, theirs: Estimate, level: float = LEVEL) -> Estimate:
    """By how much one model is better than another on the same patients.

    For an error, that is by how much it is lower. Shares of calls get Newcombe's interval, from the
    two intervals and their correlation. The others get DeLong's, from the paired influences.
    """
    if not (ours.exists and theirs.exists):
        return Estimate()
    first, second = (ours, theirs) if metric.higher_is_better else (theirs, ours)
    difference = first.estimate - second.estimate
    influence = first.influence - second.influence
    variance = float(influence @ influence)
    if metric.is_share and not metric.is_pairwise:
        spreads = np.linalg.norm(first.influence) * np.linalg.norm(second.influence)
        correlation = first.influence @ second.influence / spreads if spreads > ROUNDING**2 else 0

        def arm(one: float, other: float) -> float:
            return float(np.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0)))

        below = arm(first.estimate - first.lower, second.upper - second.estimate)
        above = arm(first.upper - first.estimate, second.estimate - second.lower)
    else:
        quantile = normal_quantile(level) if metric.is_share else t_quantile(level, len(influence))
        below = above = float(quantile * np.sqrt(variance))
    return Estimate(difference, variance, difference - below, difference + above, influence)


def logit_interval(share: float, variance: float, level: float = LEVEL) -> tuple[float, float]:
    """Symmetric in the log odds, whose standard error follows by the delta method.

    >>> [round(end, 3) for end in logit_interval(0.9, 0.03**2)]
    [0.824, 0.945]
    """
    margin = normal_quantile(level) * np.sqrt(variance) / (share * (1 - share))
    centre = special.logit(share)
    return float(special.expit(centre - margin)), float(special.expit(centre + margin))


def _wilson(share: float, variance: float, most: float, level: float) -> tuple[float, float, float]:
    """The variance and the interval, for as many trials as would leave that variance.

    For independent patients that is their number. Repeats and unequal weights make it less.
    """
    spread = share * (1 - share)
    size = most if min(spread, variance) < ROUNDING**2 else min(spread / variance, most)
    lower, upper = wilson(share, size, level)
    # A share of 0 or 1 is given the variance of one miss.
    return max(spread, (size - 1) / size**2) / size, float(lower), float(upper)


def _student(
    metric: Metric, estimate: float, variance: float, cases: float, level: float
) -> tuple[float, float, float]:
    """The variance and the interval of a score that is no share."""
    if not cases > 1:
        return np.nan, np.nan, np.nan
    variance = variance * cases / (cases - 1)
    if metric.least_variance is not None:
        least = metric.least_variance(np.array(estimate), np.array(cases))
        variance = max(variance, float(least))
    margin = float(t_quantile(level, cases) * np.sqrt(variance))
    distance = estimate - metric.best
    is_bounded_by_best = metric.best in (metric.low, metric.high)
    if is_bounded_by_best and abs(distance) > ROUNDING * margin:
        with np.errstate(over="ignore"):
            factor = np.exp(margin / abs(distance))
        ends = sorted([metric.best + distance / factor, metric.best + distance * factor])
    else:
        ends = [estimate - margin, estimate + margin]
    return variance, float(max(ends[0], metric.low)), float(min(ends[1], metric.high))


def _adjusted_logit(
    metric: Metric, patients: ValidationSet, table: Floats, level: float
) -> tuple[float, float, float]:
    """Mercaldo's adjusted logit interval: z²/2 patients are added to each cell of the table."""
    is_case = patients.is_of_class(metric.label)
    added = normal_quantile(level) ** 2 / 2
    true_calls, false_calls, misses, true_rest = table
    rates = np.array([true_calls / (true_calls + misses), false_calls / (false_calls + true_rest)])
    seen = np.array([_worth(patients, is_case), _worth(patients, ~is_case)])
    sizes = seen + 2 * added
    rates = (rates * seen + added) / sizes

    def share_at(rates: Floats) -> float:
        return float(metric.combine(metric, np.concatenate([rates, 1 - rates])))

    share = share_at(rates)
    slopes = np.array([share_at(rates + step) - share for step in STEP * np.eye(2)]) / STEP
    variance = float(np.sum(slopes**2 * rates * (1 - rates) / sizes))
    return variance, *logit_interval(share, variance, level)


def _kinds_compared(metric: Metric, patients: ValidationSet) -> list[Mask]:
    """The samples on each side of a ranking's pairs. Concordance has events on one, at least."""
    y = patients.outcome.y
    if not patients.outcome.has_classes:
        return [y["event"]] if metric.horizon is None else list(status_at(y, metric.horizon))
    kinds = y if metric.label is None else patients.is_of_class(metric.label)
    return [kinds == kind for kind in np.unique(kinds)]


def _has_enough_cases(metric: Metric, patients: ValidationSet) -> bool:
    kinds = _kinds_compared(metric, patients)
    return min(patients.count_patients(kind) for kind in kinds) >= FEWEST_FOR_LOGIT


def _delong_factors(metric: Metric, patients: ValidationSet) -> Floats:
    """DeLong's variance divides by one less than the cases, and one less than the controls."""
    factors = np.ones(patients.count_patients())
    for kind in _kinds_compared(metric, patients):
        members = np.unique(patients.patient[kind])
        factors[members] = np.sqrt(len(members) / max(len(members) - 1, 1))
    return factors


def _worth(patients: ValidationSet, among: Mask | None) -> float:
    """The patients who have one of these samples. Unequal weights make them worth fewer (Kish)."""
    count = patients.count_patients(among)
    if not patients.batch.any():
        return count
    weights = patients.outcome.batch_weights(patients.batch)
    weights = weights if among is None else weights[among]
    if not weights.any():
        return count
    return float(count * weights.mean() ** 2 / np.mean(weights**2))


def _independent_cases(
    metric: Metric, patients: ValidationSet, estimate: Floats, sums: Floats
) -> float:
    """The most that the score can be worth, by the metric's own count."""

    def groups(among: Mask | None) -> Floats:
        return np.array([_worth(patients, among)], dtype=float)

    cases = metric.cases(metric, Evidence(patients.outcome, estimate, sums, groups))[0]
    return float(cases) if cases > 0 else _worth(patients, None)


def count_trials(metric: Metric, tests: Predictions) -> int:
    """The patients in a share's denominator: those for whom it is defined, taken one at a time."""
    assert metric.terms is not None
    by_sample = np.stack(metric.terms(metric, tests), axis=-1)[0]
    is_trial = np.isfinite(metric.combine(metric, by_sample))
    return len(np.unique(tests.group[is_trial]))
