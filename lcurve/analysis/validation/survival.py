"""Survival in new patients: its Kaplan-Meier estimate, and the groups that a model's risks make."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lcurve.analysis.scores.intervals import normal_quantile, wilson
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate, score
from lcurve.arrays import Codes, Floats, Mask
from lcurve.claim import LEVEL
from lcurve.outcomes.survival import Survival, kaplan_meier

EVENTS_FOR_THREE_GROUPS = 30
"""With fewer, thirds would leave too few events in the lowest, so the patients are halved."""
_GROUP_NAMES = {2: ("Lower risk", "Higher risk"), 3: ("Low risk", "Middle risk", "High risk")}

RiskCuts = dict[int, tuple[float, ...]]
"""The risks that cut patients into halves (2) and thirds (3). Equal risks can leave fewer cuts."""


@dataclass(frozen=True)
class RiskGroup:
    name: str
    patients: ValidationSet
    hazard_ratio: Estimate
    """Against the lowest group, which has none itself."""

    def at_risk(self, time: float) -> int:
        return self.patients.count_patients(self.patients.outcome.y["time"] >= time)


def event_share(patients: ValidationSet, horizon: float) -> Estimate:
    """One minus Kaplan-Meier's estimate, with its interval on the log(−log) scale.

    For independent patients the variance is Greenwood's. There is no estimate if follow-up ends
    before the horizon with someone still free of the event.
    """
    y = patients.outcome.y
    times, position = np.unique(y["time"], return_inverse=True)
    at_risk = np.bincount(position)[::-1].cumsum()[::-1]
    events = np.bincount(position, y["event"]) * (times <= horizon)
    hazard = events / at_risk
    free = float(np.prod(1 - hazard))
    if not len(times) or (times[-1] < horizon and free > 0):
        return Estimate()
    if free in (0, 1):
        # With no variance to show, it is taken as a share of those whose fate is known.
        size = patients.count_patients(y["event"] | (y["time"] >= horizon))
        lower, upper = wilson(1 - free, size, LEVEL)
        return Estimate(
            1 - free, 0, float(lower), float(upper), patients.by_patient(np.zeros(len(y)))
        )

    survivors = np.maximum(at_risk - events, 1)
    had_event = y["event"] & (y["time"] <= horizon)
    expected = np.cumsum(hazard / survivors)[position]
    influence = patients.by_patient(free * (had_event / survivors[position] - expected))
    variance = float(influence @ influence)
    factor = np.exp(normal_quantile(LEVEL) * np.sqrt(variance) / (free * -np.log(free)))
    return Estimate(1 - free, variance, 1 - free ** (1 / factor), 1 - free**factor, influence)


def median_follow_up(patients: ValidationSet) -> float:
    """By the reverse Kaplan-Meier method; NaN if the events leave it unreached."""
    reverse = patients.outcome.y.copy()
    reverse["event"] = ~reverse["event"]
    times, followed = kaplan_meier(reverse)
    reached = times[followed <= 0.5]
    return float(reached[0]) if len(reached) else np.nan


def risk_groups(patients: ValidationSet, locked: RiskCuts | None = None) -> list[RiskGroup]:
    """Three groups or two by predicted risk, lowest first; none if all patients fall in one.

    Without the model's `locked` cuts, these patients' predictions set them, and never their
    outcomes.
    """
    patients = patients.across_batches()
    count = 3 if patients.outcome.y["event"].sum() >= EVENTS_FOR_THREE_GROUPS else 2
    cuts = (locked or risk_cuts(patients.prediction))[count]
    group = np.digitize(patients.prediction, cuts)
    filled = np.unique(group)
    if len(filled) < 2:
        return []
    names, is_lowest = _GROUP_NAMES[len(cuts) + 1], group == filled[0]
    groups = []
    for code in filled:
        is_member = group == code
        ratio = _hazard_ratio(patients, is_member, is_lowest)
        groups.append(RiskGroup(names[code], patients.take(is_member), ratio))
    return groups


def risk_cuts(risks: Floats) -> RiskCuts:
    """Each lies midway between two groups, so that rounding moves no one across it.

    >>> risk_cuts(np.array([5, 1, 2, 9, 9, 9]))
    {2: (7.0,), 3: (3.5, 7.0)}
    """
    ordered, cuts = np.sort(risks), {}
    for count in _GROUP_NAMES:
        last_of_group = np.flatnonzero(np.diff(quantile_groups(ordered, count)))
        midpoints = (ordered[last_of_group] + ordered[last_of_group + 1]) / 2
        cuts[count] = tuple(midpoints.tolist())
    return cuts


def quantile_groups(values: Floats, count: int) -> Codes:
    """At most `count` groups of about one size, numbered from the lowest values.

    >>> quantile_groups(np.array([5, 1, 2, 9, 9, 9]), 3).tolist()
    [1, 0, 0, 2, 2, 2]
    """
    ordered = np.sort(values)
    middle_rank = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
    return np.unique(middle_rank * count // len(values), return_inverse=True)[1]


def log_rank(groups: list[RiskGroup]) -> float:
    """The p-value for equal survival in all groups. It takes every sample as a patient."""
    outcomes = [group.patients.outcome.y for group in groups]
    everyone = np.concatenate(outcomes)
    times = np.unique(everyone["time"][everyone["event"]])
    at_risk = np.array([len(y) - np.sort(y["time"]).searchsorted(times) for y in outcomes])
    events = np.array([_events_at(times, y["time"][y["event"]]) for y in outcomes])

    total, died = at_risk.sum(axis=0), events.sum(axis=0)
    shares = at_risk / total
    excess = (events - shares * died).sum(axis=1)
    weights = died * (total - died) / np.maximum(total - 1, 1)
    covariance = np.diag(shares @ weights) - (shares * weights) @ shares.T
    statistic = excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:]
    return float(special.chdtrc(len(groups) - 1, statistic))


def _events_at(times: Floats, event_times: Floats) -> Floats:
    return np.bincount(times.searchsorted(event_times), minlength=len(times)).astype(float)


def _hazard_ratio(patients: ValidationSet, is_member: Mask, is_lowest: Mask) -> Estimate:
    """Cox's model of these two groups alone: its slope on membership is the log hazard ratio."""
    had_event = patients.outcome.y["event"]
    if (is_member & is_lowest).any() or not (
        had_event[is_member].any() and had_event[is_lowest].any()
    ):
        return Estimate()
    pair = replace(patients, prediction=is_member.astype(float)).take(is_member | is_lowest)
    slope = score(Survival.metrics["calibration_slope"], pair)
    ratio, lower, upper = np.exp([slope.estimate, slope.lower, slope.upper]).tolist()
    return Estimate(ratio, slope.variance * ratio**2, lower, upper)
