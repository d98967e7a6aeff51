"""What a metric declares, and how it is computed from stored predictions.

A metric is a function of sums. Each test contributes a few *terms*, such as "was right" and "was
tested", and `combine` turns their sums into the score. So folds can be pooled, and the part that
one fold or one patient plays follows from the same two functions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Mask
from lcurve.errors import InputError
from lcurve.outcomes.predictions import Predictions, quotient, sums_by
from lcurve.text import class_option, joined, option

MARGIN = 0.02

OPTIONS = {
    "label": "The class that the metric is about.",
    "at_specificity": "Call the class at the threshold that gives this specificity, such as 0.95.",
    "at_sensitivity": "Call the class at the threshold that gives this sensitivity.",
    "prevalence": "The class's share where the test will be used. By default, the cohort's.",
    "horizon": "The time by which events are counted, in the units of the time column.",
}
_FRACTIONS = ("at_specificity", "at_sensitivity", "prevalence")
_STEP = 1e-6


class Evidence(NamedTuple):
    """What stands behind some estimates, from which a metric counts its independent cases."""

    outcome: Any
    estimate: Floats
    sums: Floats | None
    """The metric's summed terms along the last axis, if they were needed for the estimate."""
    groups: Callable[[Mask | None], Floats]
    """The distinct groups tested that have one of these samples, or any sample."""


class StoredFolds(NamedTuple):
    """What the cube holds for each fold, which is far quicker to read than the predictions."""

    outcome: Any
    is_test: Mask
    read: Callable[[str], NDArray[Any] | None]


class Scored(NamedTuple):
    """Arrays with a row for each estimate."""

    estimate: Floats
    by_fold: Floats
    """Values whose mean is the estimate, and whose spread is that of the folds' scores."""
    sums: Floats | None = None
    influence: Floats | None = None
    """How far each group moves the estimate. Their squares add up to its sampling variance."""


def ratio(metric: "Metric", sums: Floats) -> Floats:
    return quotient(sums[..., 0], sums[..., 1])


def mean_ratio(metric: "Metric", sums: Floats) -> Floats:
    """The mean over classes of a ratio, from terms that alternate top and bottom."""
    return mean_present(quotient(sums[..., ::2], sums[..., 1::2]), -1)


def mean_present(values: Floats, axis: int) -> Floats:
    return quotient(np.nansum(values, axis), np.isfinite(values).sum(axis))


def every_group(metric: "Metric", evidence: Evidence) -> Floats:
    return evidence.groups(None)


def weighted_by(weights: Floats, values: Floats | None) -> Floats | None:
    """Sums by fold whose ratio is the weighted mean of the folds' stored values."""
    return None if values is None else np.stack(np.broadcast_arrays(values * weights, weights), -1)


def by_fold_size(metric: "Metric", folds: StoredFolds) -> Floats | None:
    return weighted_by(folds.is_test.sum(axis=1), folds.read(metric.name))


@dataclass(frozen=True)
class Metric:
    """A score of predictions, with the options that it was asked for.

    >>> from lcurve.outcomes.classes import Classes
    >>> Classes.metrics["recall"].describe(), Classes.metrics["log_loss"].higher_is_better
    ('recall', False)
    """

    name: str
    title: str
    terms: Callable[[Any, Predictions], list[Floats]] | None
    """Arrays over rows and tests. None for what is recorded and not computed."""
    combine: Callable[[Any, Floats], Floats] = ratio
    """From summed terms, along the last axis, to the score. Their scale must not matter."""
    cases: Callable[[Any, Evidence], Floats] = every_group
    """The most independent cases that the estimate can be worth."""
    shortcut: Callable[[Any, StoredFolds], Floats | None] | None = None
    """The same sums by fold without reading predictions, where the cube allows it."""
    least_variance: Callable[[Floats, Floats], Floats] | None = None
    """For a metric that is no share: the variance that so few cases leave, however they agree."""
    normal_variance: Callable[[Floats], Floats] | None = None
    """For a number's metric: a fixed model's variance with normal errors, times the cases."""
    low: float = 0.0
    high: float = 1.0
    best: float = 1.0
    higher_is_better: bool = True
    is_pooled: bool = False
    """Small test sets bias it, so the folds' own scores are never averaged."""
    is_pairwise: bool = False
    """It compares samples in pairs, each of which is among the terms of both its members."""
    is_skewed: bool = False
    """Its interval is symmetric in the logarithm of the distance from `best`."""
    is_in_model_units: bool = False
    """It depends on the model's priors and costs."""
    has_own_prior: bool = False
    """Its curves are forecast from a prior of their own, and not from that of similar metrics."""
    moves_with_prevalence: bool = False
    ignores_prevalence: bool = False
    """It is the same however common the cases are."""
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    baseline_name: str = "a rule that ignores the data"
    uninformed: float | None = None
    """The score of predictions that say nothing, if a constant one has no score."""

    label: str | None = None
    at_specificity: float | None = None
    at_sensitivity: float | None = None
    prevalence: float | None = None
    horizon: float | None = None

    @property
    def is_share(self) -> bool:
        return (self.low, self.high, self.higher_is_better) == (0, 1, True)

    @property
    def per_class(self) -> bool:
        return "label" in self.needs

    @property
    def is_of_one_class_calls(self) -> bool:
        """Whether it follows from one class's sensitivity, specificity and prevalence."""
        return "at_specificity" in self.takes

    @property
    def has_curve(self) -> bool:
        return self.terms is not None

    @property
    def has_threshold(self) -> bool:
        return self.at_specificity is not None or self.at_sensitivity is not None

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTIONS if getattr(self, name) is not None}

    def shortfall(self, value: Any) -> Any:
        """How far a score is from the best one, by which models are ranked."""
        if self.low < self.best < self.high:
            return abs(value - self.best)
        return self.best - value if self.higher_is_better else value - self.best

    def check_target(self, target: float | None, name: str = "The target") -> None:
        if target is None or self.low < target < self.high:
            return
        ends = {"above": self.low, "below": self.high}
        allowed = " and ".join(f"{side} {end:g}" for side, end in ends.items() if np.isfinite(end))
        example = ", such as 0.9 for 90%" if self.is_share else ""
        raise InputError(
            f"{name} for {self.describe()} is {target!r}. Give a number {allowed}{example}."
        )

    def negligible_loss(self, score: float) -> float:
        """The default margin below a score: 0.02, or 2% of it if the metric can exceed 1."""
        return MARGIN * (1 if self.high <= 1 else abs(score))

    def describe(self) -> str:
        """The metric as a sentence would name it."""
        link = "of" if self.name in ("recall", "precision", "f1") else "for"
        text = self.title if self.label is None else f"{self.title} {link} {self.label}"
        conditions = [
            f"{100 * self.options[name]:g}% {name.removeprefix('at_')}"
            for name in _FRACTIONS
            if name in self.options
        ]
        conditions += [] if self.horizon is None else [f"time {self.horizon:,g}"]
        return f"{text} at {joined(conditions)}" if conditions else text

    def with_options(self, outcome: Any, **options: Any) -> Self:
        """A copy with those options that are not None, checked against the cohort's outcome."""
        given = {name: value for name, value in options.items() if value is not None}
        for name, value in given.items():
            if name not in self.takes:
                others = [other for other, it in outcome.metrics.items() if name in it.takes]
                remedy = f", or choose {joined(others, 'or')}" if others else ""
                unwanted = class_option() if name == "label" else option(name)
                raise InputError(
                    f"{self.name} takes no {unwanted} (got {value!r}). Leave it out{remedy}."
                )
            is_number = isinstance(value, int | float | np.number)
            if name in _FRACTIONS and not (is_number and 0 < value < 1):
                raise InputError(
                    f"{option(name)} is {value!r}. Give a fraction above 0 and below 1, such as "
                    "0.9 for 90%."
                )
        metric = replace(self, **given)
        if metric.at_specificity is not None and metric.at_sensitivity is not None:
            raise InputError(
                f"One threshold cannot fix both. Give {option('at_specificity')} or "
                f"{option('at_sensitivity')}."
            )
        return outcome.checked(metric)

    def score(self, tests: Predictions, *, with_influence: bool = False) -> Scored:
        assert self.terms is not None
        terms = self.terms(self, tests)

        def summed(codes: Codes, size: int = 0) -> Floats:
            return np.stack([sums_by(codes, term, size) for term in terms], axis=-1)

        n_folds = len(tests.is_trainable)
        finished = sums_by(tests.fold, tests.done, n_folds) > 0
        scored = self.pool(summed(tests.fold, n_folds), finished)
        assert scored.sums is not None
        influence = self._influence(scored.sums, summed(tests.group))
        return scored._replace(influence=influence * (2 if self.is_pairwise else 1))

    def pool(self, by_fold: Floats, finished: Mask) -> Scored:
        """From sums over (..., fold, term). A fold whose sums are all 0 has no value either."""
        size = np.einsum("...t->...", abs(by_fold))
        counts = finished & (size > 0)
        by_fold = by_fold if counts.all() else np.where(counts[..., None], by_fold, 0)
        sums = np.einsum("...ft->...t", by_fold).astype(float)
        estimate = self.combine(self, sums)
        moves = counts.sum(axis=-1, keepdims=True) * self._influence(sums, by_fold)
        return Scored(estimate, np.where(counts, estimate[..., None] + moves, np.nan), sums)

    def _influence(self, sums: Floats, parts: Floats) -> Floats:
        """The delta method: the score's slope as each part's weight in the sums is raised."""
        steps = _STEP * np.einsum("...pt->...t", abs(parts))
        nudges = steps[..., None] * np.eye(sums.shape[-1])
        more, less = (self.combine(self, sums[..., None, :] + by) for by in (nudges, -nudges))
        gradient = np.nan_to_num(quotient(more - less, 2 * steps))
        return np.einsum("...pt,...t->...p", parts, gradient)


def loss(name: str, title: str, terms: Any, **declared: Any) -> Metric:
    """A metric that is 0 at best."""
    return Metric(name, title, terms, best=0, high=np.inf, higher_is_better=False, **declared)


def brier_score(terms: Any, **declared: Any) -> Metric:
    return loss(
        "brier", "Brier score", terms, is_skewed=True,
        least_variance=lambda estimate, cases: np.minimum(estimate, 1 / cases) ** 2,
        **declared,
    )  # fmt: skip


def calibration_slope(terms: Any, **declared: Any) -> Metric:
    """Below 1, predictions are too extreme; above 1, too timid; at 0 they say nothing."""
    return Metric(
        "calibration_slope", "calibration slope", terms, low=-np.inf, high=np.inf,
        baseline_name="a prediction that says nothing", uninformed=0, **declared,
    )  # fmt: skip


def slope_terms(newton_step: Callable[[Floats], tuple[Floats, Floats]], rows: int) -> list[Floats]:
    """The terms of a slope that maximises a likelihood; none where it has no finite maximum.

    `newton_step` gives each test's score and information at a column of slopes.
    """
    slope = np.zeros((rows, 1))
    for _ in range(25):
        score, information = newton_step(slope)
        total = information.sum(axis=1, keepdims=True)
        step = quotient(score.sum(axis=1, keepdims=True), np.where(total > 1e-9, total, 0))
        if not (abs(step) > 1e-7).any():
            break
        slope = slope + np.clip(np.nan_to_num(step), -1 - abs(slope), 1 + abs(slope))
    converged = abs(step) <= 1e-6
    return [(information * slope + score) * converged, information * converged]


FIT_SECONDS = loss("fit_seconds", "fitting time", None)
