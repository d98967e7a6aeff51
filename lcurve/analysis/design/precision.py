"""How closely a validation set measures the score of one fixed model.

docs/design-model.md has the equations, whose numbers the comments here repeat.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lcurve.analysis.scores.intervals import normal_quantile, wilson
from lcurve.arrays import Floats
from lcurve.claim import LEVEL
from lcurve.outcomes.metric import Metric
from lcurve.question import CONSECUTIVE

RIGHT_ANGLE = np.pi / 2
# Keeps a share, or a distance from the best score, away from where its link has no slope.
EDGE = 1e-6
# The variance is needed at the critical score, which depends on it only weakly.
CRITICAL_ITERATIONS = 4


@dataclass(frozen=True)
class Link:
    """A scale on which an estimate is about normal, and a better score is higher (equation 3).

    >>> Link("distance", best=0, sign=-1).of([0.5, 1.0]).round(2)
    array([ 0.69, -0.  ])
    """

    kind: Literal["angle", "distance", "identity"]
    best: float = 1.0
    sign: int = 1

    @classmethod
    def for_metric(cls, metric: Metric) -> Self:
        sign = 1 if metric.higher_is_better else -1
        if metric.is_share:
            return cls("angle")
        if np.isfinite(metric.best) and metric.best in (metric.low, metric.high):
            return cls("distance", metric.best, sign)
        return cls("identity", sign=sign)

    def of(self, score: ArrayLike) -> Floats:
        score = np.asarray(score, dtype=float)
        if self.kind == "angle":
            return np.arcsin(np.sqrt(np.clip(score, 0, 1)))
        if self.kind == "distance":
            return -np.log(self._distance(score))
        return self.sign * score

    def score(self, linked: ArrayLike) -> Floats:
        linked = np.asarray(linked, dtype=float)
        if self.kind == "angle":
            return np.sin(np.clip(linked, 0, RIGHT_ANGLE)) ** 2
        if self.kind == "distance":
            return self.best - self.sign * np.exp(-linked)
        return self.sign * linked

    def slope(self, score: ArrayLike) -> Floats:
        """How far the link moves for each unit of the score."""
        score = np.asarray(score, dtype=float)
        if self.kind == "angle":
            return 0.5 / np.sqrt(np.maximum(score * (1 - score), EDGE))
        if self.kind == "distance":
            return 1 / self._distance(score)
        return np.ones_like(score)

    def _distance(self, score: Floats) -> Floats:
        return np.maximum(self.sign * (self.best - score), EDGE**2)


@dataclass(frozen=True)
class Precision:
    """One way to sample a validation set, and the variance that it leaves in one metric."""

    link: Link
    scores: Floats
    """True scores, ascending, at which `unit_variance` is given."""
    unit_variance: Floats
    """That of the linked estimate, times the number of patients assayed."""
    variance_noise: float
    """The relative variance of the estimated variance, times the number of patients assayed."""
    variance_error: float = 0.0
    """The relative variance of `unit_variance` itself, if a pilot had to estimate it."""
    sampling: str = CONSECUTIVE
    case_share: float | None = None
    """Of the patients assayed, those of the metric's class, or with an event."""
    recruited_per_assayed: float = 1.0
    reference_share: float | None = None
    """Of the patients assayed, those who show the rate that a cut-off fixes."""
    site_variance: float = 0.0
    """What the choice of centres adds, in the score's own units. More patients do not remove it."""

    def at_sites(self, sites: int | None, site_sd: float) -> Self:
        return replace(self, site_variance=site_sd**2 / sites if sites else 0.0)

    def variance(self, score: ArrayLike, patients: ArrayLike) -> Floats:
        """Of the linked estimate (equation 4)."""
        score = np.asarray(score, dtype=float)
        from_patients = np.interp(score, self.scores, self.unit_variance) / np.asarray(patients)
        return from_patients + self.site_variance * self.link.slope(score) ** 2

    def independent_cases(self, score: ArrayLike, patients: ArrayLike) -> Floats:
        """For a share: the binomial trials that would leave the same variance."""
        return 1 / (4 * self.variance(score, patients))

    def half_width(self, score: ArrayLike, patients: ArrayLike, level: float = LEVEL) -> Floats:
        """Of the interval around this estimate."""
        if self.link.kind == "angle":
            lower, upper = wilson(np.asarray(score), self.independent_cases(score, patients), level)
            return np.asarray(upper - lower) / 2
        margin = normal_quantile(level) * np.sqrt(self.variance(score, patients))
        linked = self.link.of(score)
        return abs(self.link.score(linked + margin) - self.link.score(linked - margin)) / 2

    def critical(self, bar: float, patients: ArrayLike, level: float = LEVEL) -> Floats:
        """The linked estimate whose interval just clears the bar (equation 5).

        It is infinite where even a perfect result would not.
        """
        z = normal_quantile(level)
        score = np.full(np.shape(patients), bar)
        for _ in range(CRITICAL_ITERATIONS):
            if self.link.kind == "angle":
                # Wilson's interval is the inverse of the score test.
                score = bar + z * np.sqrt(bar * (1 - bar) / self.independent_cases(score, patients))
            else:
                linked = self.link.of(bar) + z * np.sqrt(self.variance(score, patients))
                score = self.link.score(linked)
        is_impossible = (self.link.kind == "angle") & (score >= 1)
        return np.where(is_impossible, np.inf, self.link.of(score))


def of_independent_cases(share: float = 1.0) -> Precision:
    """For a plain share, where each patient is one of its trials with this chance.

    >>> round(float(of_independent_cases().half_width(0.5, 381)), 3)
    0.05
    """
    return Precision(
        Link("angle"), np.zeros(1), np.array([1 / (4 * share)]), variance_noise=1 / share - 1
    )


def chance_of_clearing(
    precision: Precision, bar: float, score: float, patients: ArrayLike, spread: ArrayLike = 0.0
) -> Floats:
    """That the interval clears the bar, if the linked score is normal with variance `spread`."""
    lead = precision.link.of(score) - precision.critical(bar, patients)
    return special.ndtr(lead / np.sqrt(precision.variance(score, patients) + np.asarray(spread)))
