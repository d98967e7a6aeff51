"""The sampling variance of each kind of metric, from the mix of patients who are tested."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lcurve.analysis.design.precision import Link, Precision
from lcurve.arrays import Floats, Mask
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Evidence, Metric
from lcurve.question import CASE_CONTROL, CONSECUTIVE, Question
from lcurve.text import class_option, joined, option

CONTROLS_PER_CASE = (1, 2, 4, 8, 16)
"""The mixes from which a case-control design is chosen."""
# Separations of cases from controls, in standard deviations, at which a variance is tabulated.
SEPARATIONS = np.linspace(0, 6, 31)
# The values of a share, or of R², at which a variance is tabulated.
UNIT_SCORES = np.linspace(0.02, 0.98, 25)
SLOPES = np.geomspace(0.5, 4, 25)
# A variance estimated from m squared normal errors has a relative variance of this over m.
SQUARED_ERROR_NOISE = 14.0
# The same for a share that is not binomial, such as a ranking, over its independent cases.
SHARE_NOISE = 2.0
SIGNIFICANT_DIGITS = 5
DERIVATIVE_STEP = 1e-7


@dataclass(frozen=True)
class Measured:
    """What is known of one model on a group of patients: all that a variance needs."""

    metric: Metric
    outcome: Outcome
    score: float
    shares: Floats
    """Of the outcome's strata, among those patients."""
    rates: tuple[float, float] | None = None
    """For a metric of one class's calls: its sensitivity and its rate of false alarms."""
    unit_variance: float | None = None
    """Where no formula gives it: the score's variance times the number of patients."""
    patients_behind_variance: float = np.inf
    design_effect: float = 1.0
    """How many patients it takes to be worth one, when they are compared within batches."""

    @property
    def case_stratum(self) -> int | None:
        """That of the metric's class, or of events. Of two classes, by default the rarer."""
        outcome = self.outcome
        if outcome.events is not None:
            return outcome.strata_names.index("event")
        if self.metric.label is not None:
            return outcome.strata_names.index(self.metric.label)
        return int(self.shares.argmin()) if len(outcome.classes) == 2 else None

    def stratum_for(self, asked: Question) -> int | None:
        """The same, but a prevalence may be of a class that the metric does not name."""
        if asked.label is not None and self.outcome.has_classes:
            return self.outcome.strata_names.index(str(asked.label))
        return self.case_stratum


def precisions(measured: Measured, asked: Question, sampling: str) -> list[Precision]:
    """The ways to validate among patients of the stated prevalence, with this sampling."""
    stratum = measured.stratum_for(asked)
    shares = _in_use(measured, asked, stratum)
    if sampling == CONSECUTIVE:
        return [_precision(measured, shares, shares, stratum, CONSECUTIVE)]
    if stratum is None or not allows_case_control(measured.metric, measured.outcome):
        raise InputError(
            f"A case-control sample cannot measure {measured.metric.describe()}. It suits the AUC, "
            "sensitivity, specificity and predictive values of one class. Choose one of those, or "
            f"leave out {option('validation_sampling')}."
        )
    # Where cases are common, there are no controls to leave out.
    case_shares = {max(1 / (1 + ratio), shares[stratum]) for ratio in CONTROLS_PER_CASE}
    return [
        _precision(measured, with_share(shares, stratum, share), shares, stratum, CASE_CONTROL)
        for share in sorted(case_shares, reverse=True)
    ]


def training_precision(measured: Measured) -> Precision:
    """That of a test set like the training set, whose classes are in fixed numbers."""
    unbatched = replace(measured, design_effect=1.0)
    shares = measured.shares
    return _precision(unbatched, shares, shares, measured.case_stratum, CASE_CONTROL)


def cutoff_effect(measured: Measured) -> tuple[Floats, Floats]:
    """Scores, and how far each one's angle moves with that of the rate that a cut-off fixes."""
    metric = measured.metric
    assert measured.case_stratum is not None
    prevalence = measured.shares[measured.case_stratum]
    found, alarms = _rates_by_separation(measured)
    score = _score_of_rates(metric, found, alarms, prevalence)
    # A cut-off that slips moves both rates alike on the probit scale.
    moved = [special.ndtr(special.ndtri(rate) + DERIVATIVE_STEP) for rate in (found, alarms)]
    angle = Link("angle").of
    score_moves = angle(_score_of_rates(metric, moved[0], moved[1], prevalence)) - angle(score)
    if metric.at_specificity is not None:
        return score, abs(score_moves / (angle(moved[1]) - angle(alarms)))
    return score, abs(score_moves / (angle(moved[0]) - angle(found)))


def suits_any_prevalence(metric: Metric, outcome: Outcome) -> bool:
    """Whether the metric is moved to a stated prevalence, or is the same at every one."""
    # An area of one class against the rest depends on the mix of that rest.
    is_mean_of_areas = metric.is_pairwise and metric.label is None and len(outcome.classes) > 2
    return (metric.moves_with_prevalence or metric.ignores_prevalence) and not is_mean_of_areas


def allows_case_control(metric: Metric, outcome: Outcome) -> bool:
    return outcome.has_classes and suits_any_prevalence(metric, outcome)


def check_prevalence(metric: Metric, outcome: Outcome, asked: Question) -> None:
    if asked.prevalence is None:
        return
    if outcome.events is None and not outcome.has_classes:
        raise InputError(f"A number has no prevalence. Leave out {option('prevalence')}.")
    if outcome.has_classes and asked.label is None:
        raise InputError(f"Say which class has that prevalence, with {class_option()}.")
    if not suits_any_prevalence(metric, outcome):
        others = [
            name
            for name, other in outcome.metrics.items()
            if other.moves_with_prevalence or other.ignores_prevalence
        ]
        raise InputError(
            f"The pilot's {metric.describe()} does not hold at another prevalence, so no design "
            f"can promise it there. Leave out {option('prevalence')}, or choose "
            f"{joined(others, 'or')} as the {option('metric')}."
        )


def _in_use(measured: Measured, asked: Question, stratum: int | None) -> Floats:
    if asked.prevalence is None or stratum is None:
        return measured.shares
    return with_share(measured.shares, stratum, asked.prevalence)


def with_share(shares: Floats, stratum: int, share: float) -> Floats:
    """The other strata keep their proportions.

    >>> with_share(np.array([0.2, 0.2, 0.6]), 0, 0.6).round(2)
    array([0.6, 0.1, 0.3])
    """
    moved = shares * (1 - share) / (1 - shares[stratum])
    moved[stratum] = share
    return moved


def _precision(
    measured: Measured, assayed: Floats, in_use: Floats, stratum: int | None, sampling: str
) -> Precision:
    metric = measured.metric
    case_share = None if stratum is None else float(assayed[stratum])
    if measured.rates is not None:
        assert stratum is not None and case_share is not None
        scores, variance = _of_calls(measured, case_share, in_use[stratum], sampling)
    else:
        scores, variance = _of_other_scores(measured, assayed)

    noise = _variance_noise(measured, scores, variance, sampling)
    reference_share = None
    if case_share is not None and metric.has_threshold:
        reference_share = case_share if metric.at_specificity is None else 1 - case_share
    return Precision(
        link=Link.for_metric(metric),
        scores=_rounded(scores),
        unit_variance=_rounded(variance * measured.design_effect),
        variance_noise=noise,
        variance_error=noise / measured.patients_behind_variance,
        sampling=sampling,
        case_share=case_share,
        recruited_per_assayed=1.0 if stratum is None else float(assayed[stratum] / in_use[stratum]),
        reference_share=reference_share and reference_share / measured.design_effect,
    )


def _rounded(values: Floats) -> Floats:
    """So that every processor decides alike, and the report can embed them in few digits."""
    return np.array([float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in values])


def _variance_noise(measured: Measured, scores: Floats, variance: Floats, sampling: str) -> float:
    if not measured.metric.is_share:
        return SQUARED_ERROR_NOISE
    patients_per_case = 4 * float(np.interp(measured.score, scores, variance))
    # Among consecutive patients, the number of cases is binomial.
    of_count = max(patients_per_case - 1, 0) if sampling == CONSECUTIVE else 0.0
    is_binomial = not measured.metric.is_pairwise and np.isinf(measured.patients_behind_variance)
    return of_count if is_binomial else of_count + SHARE_NOISE * patients_per_case


def _cases(measured: Measured, shares: Floats) -> float:
    """The independent cases that one patient is worth, by the metric's own count."""
    strata = measured.outcome.strata
    stands_for = shares[strata] / np.bincount(strata)[strata]

    def patients(among: Mask | None) -> Floats:
        return np.array([stands_for.sum() if among is None else stands_for[among].sum()])

    evidence = Evidence(measured.outcome, np.array([measured.score]), None, patients)
    return float(measured.metric.cases(measured.metric, evidence)[0])


def _of_other_scores(measured: Measured, shares: Floats) -> tuple[Floats, Floats]:
    """As was measured, but no less than binomial cases, or normal errors, would give."""
    metric, link = measured.metric, Link.for_metric(measured.metric)
    is_slope = metric.low < metric.best < metric.high
    scores = np.array([measured.score])
    if is_slope or metric.best == metric.high:
        scores = SLOPES if is_slope else UNIT_SCORES
    variance = np.zeros(len(scores))
    if measured.unit_variance is not None:
        fewer_cases = _cases(measured, measured.shares) / _cases(measured, shares)
        variance += measured.unit_variance * fewer_cases * link.slope(measured.score) ** 2
    if is_slope:
        # Predictions that are half as spread out have twice the slope, and twice its error.
        variance *= (scores / np.clip(measured.score, SLOPES[0], SLOPES[-1])) ** 2
    if metric.is_share:
        variance = np.maximum(variance, 1 / (4 * _cases(measured, shares)))
    if metric.normal_variance is not None:
        variance = np.maximum(variance, metric.normal_variance(scores) * link.slope(scores) ** 2)
    return scores, variance


def _of_calls(
    measured: Measured, case_share: float, prevalence: float, sampling: str
) -> tuple[Floats, Floats]:
    """The delta method on sensitivity and false alarms, for each separation (equation 6).

    Among consecutive patients the share of cases varies too. For a predictive value, the sum is
    then that of a binomial share of the positive, or negative, calls.
    """
    metric = replace(measured.metric, prevalence=None)
    prevalence = measured.metric.prevalence or prevalence
    found, alarms = _rates_by_separation(measured)
    score = _score_of_rates(metric, found, alarms, prevalence)
    by_found = (
        _score_of_rates(metric, found + DERIVATIVE_STEP, alarms, prevalence) - score
    ) / DERIVATIVE_STEP
    by_alarms = (
        _score_of_rates(metric, found, alarms + DERIVATIVE_STEP, prevalence) - score
    ) / DERIVATIVE_STEP
    variance = by_found**2 * found * (1 - found) / case_share
    variance += by_alarms**2 * alarms * (1 - alarms) / (1 - case_share)
    if sampling == CONSECUTIVE:
        by_share = (
            _score_of_rates(metric, found, alarms, prevalence + DERIVATIVE_STEP) - score
        ) / DERIVATIVE_STEP
        variance += by_share**2 * prevalence * (1 - prevalence)
    return score, variance / (4 * score * (1 - score))


def _rates_by_separation(measured: Measured) -> tuple[Floats, Floats]:
    """Sensitivity and false alarms of two normal scores, as they move apart around the cut-off."""
    metric = measured.metric
    assert measured.rates is not None
    if metric.at_specificity is not None:
        alarms = np.full_like(SEPARATIONS, special.ndtri(1 - metric.at_specificity))
    elif metric.at_sensitivity is not None:
        alarms = special.ndtri(metric.at_sensitivity) - SEPARATIONS
    else:
        alarms = special.ndtri(measured.rates).mean() - SEPARATIONS / 2
    rates = special.ndtr([alarms + SEPARATIONS, alarms])
    found, alarms = np.clip(rates, 10 * DERIVATIVE_STEP, 1 - 10 * DERIVATIVE_STEP)
    return found, alarms


def _score_of_rates(metric: Metric, found: Floats, alarms: Floats, prevalence: float) -> Floats:
    true_calls, misses = prevalence * found, prevalence * (1 - found)
    false_calls, true_rest = (1 - prevalence) * alarms, (1 - prevalence) * (1 - alarms)
    return metric.combine(metric, np.stack([true_calls, false_calls, misses, true_rest], axis=-1))
