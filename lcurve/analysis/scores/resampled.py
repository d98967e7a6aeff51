"""A metric's estimates from resampled predictions, with their variance by source.

docs/statistics.md states the method, under Pooling and Intervals.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcurve.analysis.scores.baselines import constant_scores
from lcurve.analysis.scores.folds import FOLD, Folds, Tested
from lcurve.analysis.scores.intervals import (
    corrected_variance,
    log_symmetric,
    normal_quantile,
    t_inflation,
    wilson,
)
from lcurve.arrays import Floats, Mask
from lcurve.outcomes.metric import Evidence, Metric, Scored, StoredFolds, mean_present
from lcurve.outcomes.predictions import quotient

# The level that `variance` and `effective_cases` stand for, since few folds widen by Student's t.
USUAL_LEVEL = 0.95
# A share of 0 or 1 is as uncertain as one that is this many cases short of it.
HALF_A_CASE = 0.5
# Calls round the scores, which in simulations leaves this share of the excess from swapped roles.
EXCESS_FOR_CALLS = 0.5
# With fewer folds than this, their spread is too rough to be split into parts.
FEWEST_FOLDS_TO_SPLIT = 5


@dataclass(frozen=True)
class VarianceBySource:
    """An estimate's variance, in the metric's own units."""

    folds: Floats
    """What the spread between folds shows."""
    strata: Floats | float
    """That of the cohort's mix of strata, which stratified folds hide."""
    cases: Floats
    """What so few tested cases leave, however well the folds agree."""
    training: Floats
    """That of training sets where one fold cannot show it, and otherwise 0."""
    has_one_test_set: bool

    @property
    def total(self) -> Floats:
        resampled = self.folds + self.strata
        if self.has_one_test_set:
            # Such folds show nothing of how test sets vary, so the two add up.
            return resampled + self.cases + self.training
        # Otherwise both measure the same error, and the larger is believed.
        return np.maximum(resampled, self.cases) + self.training


class ResampledScores:
    """One metric, for one class if it is per class. Arrays run over (model, N, depth).

    Folds of one size are averaged. They are pooled if they differ in size or lack a class, or if
    small test sets would bias the metric. Samples that have batches are scored within them.
    """

    def __init__(self, folds: Folds, metric: Metric) -> None:
        self.folds = folds
        self.metric = metric

    # The estimates

    @cached_property
    def estimate(self) -> Floats:
        return np.clip(self._scored.estimate, self.metric.low, self.metric.high)

    @property
    def by_fold(self) -> Floats:
        """With a last axis of folds: values whose mean is the estimate; NaN where there is none."""
        return self._scored.by_fold

    @cached_property
    def influence(self) -> Floats:
        """With a last axis of groups: how far each moves the estimate."""
        influence = self._scored.influence
        if influence is None:
            influence = self._from_predictions(with_influence=True).influence
        assert influence is not None
        return np.nan_to_num(influence)

    @property
    def within_batches(self) -> bool:
        return self.metric.has_curve and bool(self.folds.batch.any())

    @cached_property
    def is_confounded(self) -> bool:
        """Whether batches leave nothing to compare, so that there is no estimate."""
        if not self.within_batches:
            return False
        rows = self.folds.is_testable
        tested = self.folds.outcome.take(rows)
        return tested.is_confounded(self.folds.batch[rows], self.metric.label)

    @cached_property
    def _scored(self) -> Scored:
        # The folds' stored scores were taken across batches.
        scored = None if self.within_batches else self._from_stored_folds()
        if scored is None:
            scored = self._from_predictions(with_influence=False)
        lacks_pairs = self.metric.is_pairwise and not self.folds.scheme.has_pairs
        if self.is_confounded or lacks_pairs:
            return scored._replace(
                estimate=np.full_like(scored.estimate, np.nan),
                by_fold=np.full_like(scored.by_fold, np.nan),
            )
        return scored

    def _from_stored_folds(self) -> Scored | None:
        """The quick way, without reading predictions, where the metric and the folds allow it."""
        metric, folds = self.metric, self.folds
        is_as_stored = set(metric.options) == set(metric.needs)
        can_be_averaged = is_as_stored and not metric.is_pooled and folds.are_alike
        values = folds.stored(metric.name) if can_be_averaged or not metric.has_curve else None
        if values is not None:
            if metric.per_class:
                values = values[..., folds.outcome.classes.tolist().index(metric.label)]
            by_fold = np.where(folds.done & np.isfinite(values), values, np.nan)
            return Scored(mean_present(by_fold, FOLD), by_fold)
        if metric.shortcut is None:
            return None
        sums = metric.shortcut(metric, StoredFolds(folds.outcome, folds.is_test, folds.stored))
        return None if sums is None else metric.pool(sums, folds.done)

    def _from_predictions(self, *, with_influence: bool) -> Scored:
        parts = [
            self.metric.score(tests, with_influence=with_influence)
            for tests in self.folds.predictions()
        ]
        surface = self.folds.done.shape[:FOLD]

        def joined(pieces: tuple[Floats, ...]) -> Floats | None:
            if pieces[0] is None:
                return None
            rows = np.concatenate(pieces)
            return rows.reshape(*surface, *rows.shape[1:])

        return Scored._make(joined(field) for field in zip(*parts, strict=True))

    # What stands behind them

    @cached_property
    def folds_done(self) -> Floats:
        return self.folds.done.sum(FOLD)

    @cached_property
    def folds_scored(self) -> Floats:
        """Fewer than `folds_done` where a fold has no value, as for an AUC of one class."""
        return np.isfinite(self.by_fold).sum(FOLD).astype(float)

    @cached_property
    def n_train(self) -> Floats:
        """The mean number really trained on, which whole groups may keep below N."""
        return mean_present(np.where(self.folds.done, self.folds.n_train, np.nan), FOLD)

    @cached_property
    def overlap(self) -> Floats:
        return self.folds.overlap(self.n_train)

    @cached_property
    def samples_tested(self) -> Floats:
        """Distinct samples; for a per-class metric, those of the class."""
        if not self.metric.per_class:
            return self._tested.samples(None)
        outcome = self.folds.outcome
        return self._tested.samples(outcome.classes[outcome.y] == self.metric.label)

    @cached_property
    def independent_cases(self) -> Floats:
        """The most cases the estimate can be worth, however well the folds agree."""
        return self._cases_among(self._tested.groups)

    @cached_property
    def effective_cases(self) -> Floats:
        """The number of independent cases that would make a share as uncertain as this one is."""
        return self._effective_cases(USUAL_LEVEL)

    @cached_property
    def _tested(self) -> Tested:
        # A fold that has no value for one class has still tested its other samples.
        is_scored = self.folds.done if self.metric.per_class else np.isfinite(self.by_fold)
        return Tested(self.folds, is_scored)

    def _cases_among(self, count_groups: Callable[[Mask | None], Floats]) -> Floats:
        """The metric's own count of its cases, such as the events for a concordance."""
        evidence = Evidence(self.folds.outcome, self.estimate, self._scored.sums, count_groups)
        cases = self.metric.cases(self.metric, evidence)
        return np.where(cases > 0, cases, np.nan)

    def _effective_cases(self, level: float) -> Floats:
        return self._variance_of_one_case / self._sources_of_a_share(level).total

    # Their variances

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """For the mean score that a new cohort from the same population would give."""
        metric, estimate = self.metric, self.estimate
        if metric.is_share:
            return wilson(estimate, self._effective_cases(level), level)
        margin = normal_quantile(level) * np.sqrt(self.variance_by_source(level).total)
        if metric.is_skewed:
            lower, upper = log_symmetric(estimate, margin, metric.best)
        else:
            lower, upper = estimate - margin, estimate + margin
        return np.clip(lower, metric.low, metric.high), np.clip(upper, metric.low, metric.high)

    @cached_property
    def variance(self) -> Floats:
        """What the 95% interval stands for."""
        if self.metric.is_share:
            return _binomial_variance(self.estimate, self.effective_cases)
        return self.variance_by_source().total

    def variance_by_source(self, level: float = USUAL_LEVEL) -> VarianceBySource:
        """As an interval at this level takes it: a part that few values show is raised by t/z."""
        if self.metric.is_share:
            return self._sources_of_a_share(level)
        from_folds = self._from_folds(t_inflation(level, self.folds_scored))
        if not self.metric.has_curve:
            # What is recorded and not computed, such as a time, has nothing but its folds.
            from_folds = np.where(self.folds_scored > 1, from_folds, np.nan)
            return self._sources(from_folds, np.zeros_like(from_folds), 0.0)
        from_cases = self._from_cases(level)
        sources = self._sources(from_folds, from_cases, from_cases * self.independent_cases)
        if self._scored.influence is None or self.folds.scheme.has_one_test_set:
            return sources
        return replace(sources, strata=self.folds.between_strata(self.influence))

    @cached_property
    def fold_variance(self) -> Floats:
        """Nadeau and Bengio's variance of the estimate; NaN with fewer than two folds."""
        squares = np.nansum((self.by_fold - self.estimate[..., None]) ** 2, FOLD)
        folds = np.where(self.folds_scored > 1, self.folds_scored, np.nan)
        return corrected_variance(squares / (folds - 1), folds, self.overlap)

    @cached_property
    def cohort_variance(self) -> Floats:
        """The variance of the estimate from one cohort to the next, which a forecast takes.

        `variance` has a term for having drawn few folds at random. Rounds of k-fold test every
        sample equally often, so there it is taken out, and one prior serves every scheme.
        """
        if not self.folds.scheme.tests_in_rounds:
            return self.variance
        folds = np.maximum(self.folds_scored, 1)
        share_left = self.overlap / corrected_variance(1, folds, self.overlap)
        endless = np.full_like(share_left, np.inf)
        with_endless_folds = self.fold_variance * share_left * self.for_swapped_roles(endless)
        if self.metric.is_share:
            least = _binomial_variance(self.estimate, self.independent_cases)
        else:
            least = self._least_variance
        bounded = np.minimum(np.maximum(with_endless_folds, least), self.variance)
        return np.where(self.folds_scored >= FEWEST_FOLDS_TO_SPLIT, bounded, self.variance)

    def for_swapped_roles(self, folds: Floats) -> Floats:
        """The factor on Nadeau and Bengio's variance for samples that also train each other.

        When one sample helps to get another right, the other helps it in return, and no spread
        between folds shows that. For a linear rule without signal, the variance is 2N/n times what
        the folds' overlap accounts for.
        """
        if self.folds.scheme.has_one_test_set or not self.metric.has_curve:
            return np.ones_like(folds)
        excess = 2 * self.n_train / len(self.folds.group) - 1
        if self.metric.is_share and not self.metric.is_pairwise:
            excess = EXCESS_FOR_CALLS * excess
        # Both are for folds whose scores have a variance of 1.
        with_swaps = self.overlap * (1 + excess)
        without = corrected_variance(1, np.maximum(folds, 1), self.overlap)
        return np.fmax(with_swaps / without, 1)

    def _sources_of_a_share(self, level: float) -> VarianceBySource:
        # Wilson's interval is already wide for few cases, so t is for folds that differ in kind.
        has_few_folds = self.folds.scheme.has_few_folds
        inflation = t_inflation(level, self.folds_scored) if has_few_folds else 1.0
        of_one_case = self._variance_of_one_case
        from_folds = np.minimum(self._from_folds(inflation), of_one_case)
        return self._sources(from_folds, of_one_case / self.independent_cases, of_one_case)

    def _sources(
        self, from_folds: Floats, from_cases: Floats, of_one_case: Floats | float
    ) -> VarianceBySource:
        # One fold shows nothing of how training sets vary: count it as a mean of N cases does.
        training = np.where(self.folds_scored == 1, quotient(of_one_case, self.n_train), 0)
        return VarianceBySource(
            folds=from_folds,
            strata=0.0,
            cases=from_cases,
            training=training,
            has_one_test_set=self.folds.scheme.has_one_test_set,
        )

    def _from_folds(self, inflation: Floats | float) -> Floats:
        """0 with fewer than two folds."""
        variance = self.fold_variance * self.for_swapped_roles(self.folds_scored)
        return np.nan_to_num(variance * inflation)

    def _from_cases(self, level: float) -> Floats:
        """For a metric that is no share: the sum of the groups' squared influences."""
        # Predictions are slow to read, so they are read for this only where folds show nothing.
        folds_show_nothing = (self.folds_scored == 1) | self.folds.scheme.has_one_test_set
        has_influence = folds_show_nothing | (self._scored.influence is not None)
        if not has_influence.any():
            return self._least_variance
        inflation = t_inflation(level, np.maximum(self.independent_cases, 2))
        seen = inflation * (self.influence**2).sum(axis=-1)
        return np.maximum(self._least_variance, np.where(has_influence, seen, 0))

    @cached_property
    def _least_variance(self) -> Floats:
        """What the metric declares, or else 0. NaN where there are no cases."""
        cases = self.independent_cases
        if self.metric.least_variance is None:
            return np.where(np.isnan(cases), np.nan, 0.0)
        return self.metric.least_variance(self.estimate, cases)

    @cached_property
    def _variance_of_one_case(self) -> Floats:
        """For a share p, p(1 − p)."""
        bernoulli = self.estimate * (1 - self.estimate)
        return np.maximum(bernoulli, HALF_A_CASE / self.independent_cases)

    # What can be had without data

    @cached_property
    def best_constant(self) -> float | None:
        """The best score of any rule that ignores the data. A target up to it is trivial."""
        scores = self._constant_scores[np.isfinite(self._constant_scores)]
        if not len(scores):
            return None
        return float(scores[self.metric.shortfall(scores).argmin()])

    @cached_property
    def baseline(self) -> float | None:
        """Where a model sits that finds nothing: for one class, it calls the commonest."""
        fallback = self._constant_scores[0]
        if self.metric.per_class and np.isfinite(fallback):
            return float(fallback)
        return self.best_constant

    @cached_property
    def _constant_scores(self) -> Floats:
        return constant_scores(self.folds, self.metric)


def _binomial_variance(share: Floats, cases: Floats) -> Floats:
    """p(1 − p)/m, and for a share of 0 or 1 that of about one case more or less."""
    return np.maximum(share * (1 - share), 1 / cases) / cases
