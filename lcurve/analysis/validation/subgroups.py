"""A score in each centre or subgroup, and how much it truly varies between them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate, count_trials, score
from lcurve.arrays import Floats
from lcurve.claim import LEVEL
from lcurve.outcomes.metric import Metric, ratio

FEWEST_PATIENTS = 10
"""A smaller group is not named: its score says nothing, and its name may point to a patient."""
FEWEST_CASES = 5
"""A score of fewer cases, controls or events is not given, since a reader would believe it."""
FEWEST_FOR_SPREAD = 3
"""An SD between two groups is no more than their difference."""
_OF_ONE_SIDE = ("sensitivity", "specificity")
"""Each needs only cases, or only controls."""


@dataclass(frozen=True)
class Subgroup:
    name: str
    patients: ValidationSet
    found: Estimate


@dataclass(frozen=True)
class Subgroups:
    named: list[Subgroup]
    rest: Subgroup | None
    """The small groups and the samples of no group, together. It has no part in the spread."""
    p_value: float
    """Of Cochran's Q, for one true score in all of the named groups; NaN without two scores."""
    spread: Estimate
    """The SD of the groups' true scores, which a design takes as `site_sd`."""
    compared: int
    """The groups behind those two. One of few cases is among them, with its small weight."""

    @property
    def groups(self) -> list[Subgroup]:
        return self.named if self.rest is None else [*self.named, self.rest]


def subgroups(metric: Metric, patients: ValidationSet, names: NDArray[np.str_]) -> Subgroups:
    """`names` holds each sample's group, or ""."""

    def subgroup(name: str, members: NDArray[np.bool_]) -> Subgroup:
        these = patients.take(members)
        is_large = these.count_patients() >= FEWEST_PATIENTS
        return Subgroup(name, these, score(metric, these) if is_large else Estimate())

    given = sorted(set(names.tolist()) - {""})
    large = [name for name in given if patients.count_patients(names == name) >= FEWEST_PATIENTS]
    named = [subgroup(name, names == name) for name in large]
    is_rest = ~np.isin(names, large)
    rest = subgroup("all others", is_rest) if is_rest.any() else None

    scored = [each.found for each in named if np.isfinite(each.found.variance)]
    named = [_unscored_if_few(metric, each) for each in named]
    rest = None if rest is None else _unscored_if_few(metric, rest)
    if len(scored) < 2:
        return Subgroups(named, rest, np.nan, Estimate(), len(scored))
    estimates = np.array([each.estimate for each in scored])
    variances = _sampling_variances(metric, scored, score(metric, patients))
    p_value = float(special.chdtrc(len(scored) - 1, _cochran_q(estimates, variances)))
    has_spread = len(scored) >= FEWEST_FOR_SPREAD
    between = spread(estimates, variances) if has_spread else Estimate()
    return Subgroups(named, rest, p_value, between, len(scored))


def _unscored_if_few(metric: Metric, group: Subgroup) -> Subgroup:
    if group.found.exists and _scarcest(metric, group) < FEWEST_CASES:
        return replace(group, found=Estimate())
    return group


def _scarcest(metric: Metric, group: Subgroup) -> int:
    """The number of patients of the rarest kind that the score needs."""
    patients, outcome = group.patients, group.patients.outcome
    if outcome.events is not None:
        return patients.count_patients(outcome.y["event"])
    if not outcome.has_classes:
        return patients.count_patients()
    is_plain_share = metric.is_share and metric.combine is ratio and not metric.is_pairwise
    if is_plain_share or metric.name in _OF_ONE_SIDE:
        return count_trials(metric, patients.as_tests())
    kinds = outcome.y if metric.label is None else patients.is_of_class(metric.label)
    return min(patients.count_patients(kinds == kind) for kind in np.unique(kinds))


def _sampling_variances(metric: Metric, scored: list[Estimate], overall: Estimate) -> Floats:
    """One variance for each case, shared by all groups.

    A small group's own variance follows its luck: one that scores well looks precise, and one that
    is perfect looks certain. Its weight would then pass for a difference between groups.
    """
    cases = np.array([each.cases for each in scored])
    per_case = overall.variance * overall.cases
    if not metric.is_share:
        # R² and a slope depend on the range of the outcome, which is narrower within groups.
        own = np.array([each.variance for each in scored]) * cases
        per_case = max(per_case, float(np.average(own, weights=cases)))
    return per_case / cases


def spread(estimates: Floats, variances: Floats) -> Estimate:
    """Paule and Mandel's SD between groups, with its Q-profile interval.

    Each is the SD that, added to the sampling errors, brings Q down to a given value: its
    expectation for the estimate, and its quantiles for the limits.
    """
    freedom, tail = len(estimates) - 1, (1 - LEVEL) / 2

    def sd_at(wanted: float) -> float:
        def excess(sd: float) -> float:
            return _cochran_q(estimates, variances + sd**2) - wanted

        if excess(0) <= 0:
            return 0.0
        # Even without any sampling error, this SD would bring Q that low.
        enough = np.sqrt(np.var(estimates) * len(estimates) / wanted)
        return float(optimize.brentq(excess, 0, 2 * enough))

    lower, upper = sd_at(special.chdtri(freedom, tail)), sd_at(special.chdtri(freedom, 1 - tail))
    if upper == 0:  # the groups agree even better than chance allows, which proves no SD of 0
        return Estimate(0.0)
    return Estimate(sd_at(freedom), lower=lower, upper=upper)


def _cochran_q(estimates: Floats, variances: Floats) -> float:
    mean = np.average(estimates, weights=1 / variances)
    return float(np.sum((estimates - mean) ** 2 / variances))
