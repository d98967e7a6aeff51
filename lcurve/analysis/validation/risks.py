"""Whether predicted risks mean what they say, and whether acting on them would do good."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from lcurve.analysis.scores.intervals import normal_quantile, t_quantile, wilson
from lcurve.analysis.validation.measures import Use
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate
from lcurve.analysis.validation.survival import event_share, quantile_groups
from lcurve.arrays import Floats, Mask
from lcurve.claim import LEVEL
from lcurve.outcomes.survival import censoring_weights, risk_by_horizon, status_at

FEWEST_BINS, MOST_BINS = 3, 10
SAMPLES_IN_BIN = 20


@dataclass(frozen=True)
class Bin:
    predicted: float
    observed: Estimate


@dataclass(frozen=True, eq=False)
class Risks(ABC):
    """Each sample's predicted chance of something, and whether it happened."""

    cases_in_bin: ClassVar[int]
    """A calibration plot has at most a bin for this many cases, or controls if those are fewer."""

    patients: ValidationSet

    @property
    @abstractmethod
    def chance(self) -> Floats: ...

    @property
    @abstractmethod
    def cases_and_controls(self) -> tuple[Floats, Floats]:
        """How much each sample counts as a case, and as a control."""

    @abstractmethod
    def observed(self, among: Mask) -> Estimate:
        """The share of these samples to which it happened."""

    @abstractmethod
    def _totals(self) -> tuple[Estimate, Estimate]:
        """The observed and the expected share of everyone, each with its influences."""

    @property
    def weights(self) -> Floats:
        """The share of the population that each sample stands for."""
        return np.full(len(self.patients), 1 / len(self.patients))

    @property
    def observed_share(self) -> float:
        return self._totals()[0].estimate

    @property
    def expected_share(self) -> float:
        return self._totals()[1].estimate

    def observed_over_expected(self) -> Estimate:
        """With its interval on the log scale, from each patient's influence on both."""
        observed, expected = self._totals()
        if not (observed.estimate > 0 and expected.estimate > 0):
            return Estimate()
        ratio = observed.estimate / expected.estimate
        on_log = observed.influence / observed.estimate - expected.influence / expected.estimate
        error = float(np.linalg.norm(on_log))
        factor = float(np.exp(normal_quantile(LEVEL) * error))
        return Estimate(ratio, (ratio * error) ** 2, ratio / factor, ratio * factor)

    def bins(self) -> list[Bin]:
        """Groups of about one size, by predicted chance."""
        fewer = min(int(np.count_nonzero(kind)) for kind in self.cases_and_controls)
        most = min(fewer // self.cases_in_bin, len(self.patients) // SAMPLES_IN_BIN)
        count = int(np.clip(most, FEWEST_BINS, MOST_BINS))
        group = quantile_groups(self.chance, count)
        bins = []
        for code in range(group.max() + 1):
            among = group == code
            predicted = float(np.average(self.chance[among], weights=self.weights[among]))
            bins.append(Bin(predicted, self.observed(among)))
        return [each for each in bins if each.observed.exists]

    def net_benefit(self, is_treated: Mask, thresholds: Floats) -> Floats:
        """Cases treated, less the others treated times the odds of the threshold, per patient."""
        if not is_treated.any():
            return np.zeros(len(thresholds))
        treated = self.weights[is_treated].sum()
        rightly = self.observed(is_treated).estimate
        return treated * (rightly - (1 - rightly) * thresholds / (1 - thresholds))

    def decision_curve(self, thresholds: Floats) -> Floats:
        """The net benefit of treating those whose predicted chance reaches each threshold."""
        benefits = [self.net_benefit(self.chance >= at, np.array([at])) for at in thresholds]
        return np.concatenate(benefits)

    def roc_curve(self) -> tuple[Floats, Floats]:
        """One minus specificity, and sensitivity, at every cut-off from the highest down."""
        rank = np.unique(-self.chance, return_inverse=True)[1]
        cases, controls = self.cases_and_controls
        found = np.cumsum(np.bincount(rank, cases)) / cases.sum()
        alarms = np.cumsum(np.bincount(rank, controls)) / controls.sum()
        return np.r_[0, alarms], np.r_[0, found]


@dataclass(frozen=True, eq=False)
class ClassRisks(Risks):
    """Of being of one class. The samples must hold that class, and another."""

    cases_in_bin = 2

    label: str
    prevalence: float | None = None
    """If given, cases and controls are weighted to it."""

    @cached_property
    def chance(self) -> Floats:
        assert self.patients.probabilities is not None
        return self.patients.probabilities[:, self.patients.code(self.label)].astype(float)

    @cached_property
    def is_case(self) -> Mask:
        return self.patients.is_of_class(self.label)

    @cached_property
    def weights(self) -> Floats:
        if self.prevalence is None:
            return super().weights
        of_case = self.prevalence / self.is_case.sum()
        of_control = (1 - self.prevalence) / (~self.is_case).sum()
        return np.where(self.is_case, of_case, of_control)

    @property
    def cases_and_controls(self) -> tuple[Floats, Floats]:
        return self.is_case.astype(float), (~self.is_case).astype(float)

    def observed(self, among: Mask) -> Estimate:
        """Wilson's interval. Weighting to a prevalence multiplies the odds by a known factor."""
        share = self.is_case[among].mean()
        in_sample = np.array([share, *wilson(share, self.patients.count_patients(among), LEVEL)])
        factor = self.weights[self.is_case][0] / self.weights[~self.is_case][0]
        estimate, lower, upper = factor * in_sample / (factor * in_sample + 1 - in_sample)
        return Estimate(float(estimate), lower=float(lower), upper=float(upper))

    def _totals(self) -> tuple[Estimate, Estimate]:
        return self._mean(self.is_case.astype(float)), self._mean(self.chance)

    def _mean(self, values: Floats) -> Estimate:
        mean = float(self.weights @ values)
        centre = np.full(len(values), mean)
        if self.prevalence is not None:  # the mix is then fixed, so only its parts vary
            centre = np.where(
                self.is_case, values[self.is_case].mean(), values[~self.is_case].mean()
            )
        return Estimate(mean, influence=self.patients.by_patient(self.weights * (values - centre)))


@dataclass(frozen=True, eq=False)
class EventRisks(Risks):
    """Of having the event by a horizon. What happened is estimated by Kaplan-Meier's method."""

    cases_in_bin = 8  # Kaplan-Meier's estimate is rough where few are still followed

    horizon: float

    @cached_property
    def chance(self) -> Floats:
        return risk_by_horizon(self.patients.as_tests(self.horizon), self.horizon)[0]

    @cached_property
    def cases_and_controls(self) -> tuple[Floats, Floats]:
        weights = censoring_weights(self.patients.as_tests(), self.horizon)[0]
        is_case, is_control = status_at(self.patients.outcome.y, self.horizon)
        return weights * is_case, weights * is_control

    def observed(self, among: Mask) -> Estimate:
        return event_share(self.patients.take(among), self.horizon)

    def _totals(self) -> tuple[Estimate, Estimate]:
        expected = float(self.chance.mean())
        influence = self.patients.by_patient(self.weights * (self.chance - expected))
        return event_share(self.patients, self.horizon), Estimate(expected, influence=influence)


def risks_of(patients: ValidationSet, use: Use) -> list[Risks]:
    """Of the class to find, else of each class, or of the event; none if the model gives none."""
    patients = patients.across_batches()
    if use.horizon is not None:
        return [] if use.is_case_control else [EventRisks(patients, use.horizon)]
    if patients.probabilities is None:
        return []
    labels = patients.outcome.classes.tolist() if use.label is None else [use.label]
    present = [label for label in labels if 0 < patients.is_of_class(label).mean() < 1]
    return [ClassRisks(patients, label, use.prevalence) for label in present]


def mean_error(patients: ValidationSet) -> Estimate:
    """For a number: observed less predicted, with Student's interval."""
    errors = patients.outcome.y - patients.prediction
    mean, count = float(errors.mean()), patients.count_patients()
    influence = patients.by_patient(errors - mean) / len(errors)
    variance = float(influence @ influence) * count / (count - 1)
    margin = float(t_quantile(LEVEL, count) * np.sqrt(variance))
    return Estimate(mean, variance, mean - margin, mean + margin)
