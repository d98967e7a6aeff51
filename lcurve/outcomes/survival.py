"""The time to an event, such as relapse or death, which for some patients has not yet come."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from lcurve.arrays import Codes, Floats, Mask
from lcurve.errors import InputError
from lcurve.outcomes import survival_sheet
from lcurve.outcomes.base import (
    Columns,
    Estimators,
    Outcome,
    Sheet,
    Simulated,
    Stored,
    TestSet,
    by_name,
    follows,
)
from lcurve.outcomes.class_metrics import cases_of_auc
from lcurve.outcomes.metric import (
    FIT_SECONDS,
    Evidence,
    Metric,
    StoredFolds,
    brier_score,
    calibration_slope,
    slope_terms,
    weighted_by,
)
from lcurve.outcomes.predictions import (
    Predictions,
    Ranking,
    balancing_weights,
    ordered_pairs,
    quotient,
    sums_by,
)
from lcurve.outcomes.variables import CELL, Variable, cell_number
from lcurve.text import counted, data_key, option

FEWEST_EVENTS = 10
FEWEST_AT_HORIZON = 5
SIMULATED_MEAN_DAYS = 1500


def survival_target(time: ArrayLike, event: ArrayLike) -> NDArray[Any]:
    """Events and times as one array, in scikit-survival's form."""
    y = np.empty(np.shape(time), dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = event, time
    return y


def breslow(y: NDArray[Any], risk: Floats) -> tuple[Floats, Floats]:
    """The times of events, and the cumulative hazard at each for a log relative hazard of 0.

    >>> breslow(survival_target([1, 2, 2, 3], [1, 1, 0, 0]), np.zeros(4))[1].round(3)
    array([0.25 , 0.583])
    """
    times, position = np.unique(y["time"], return_inverse=True)
    at_risk = np.bincount(position, np.exp(risk))[::-1].cumsum()[::-1]
    events = np.bincount(position, y["event"])
    return times[events > 0], np.cumsum(events[events > 0] / at_risk[events > 0])


def step_at(steps: tuple[Floats, Floats], times: ArrayLike, before: float = 0.0) -> Floats:
    """A step function, given as its times and values, at other times."""
    return np.r_[before, steps[1]][steps[0].searchsorted(times, "right")]


def kaplan_meier(y: NDArray[Any], *, of_censoring: bool = False) -> tuple[Floats, Floats]:
    """Times, and the share still without the event, or still followed, just after each."""
    times, position = np.unique(y["time"], return_inverse=True)
    leaving, events = np.bincount(position), np.bincount(position, y["event"])
    at_risk = leaving[::-1].cumsum()[::-1]
    # At a tie the event comes first.
    hazard = quotient(leaving - events, at_risk - events) if of_censoring else events / at_risk
    return times, np.cumprod(1 - np.nan_to_num(hazard))


def concordance(y: NDArray[Any], risk: Floats) -> Any:
    """Harrell's C, as R's `survival::concordance`, for one set of risks or for each row of them.

    >>> float(concordance(survival_target([1, 2, 3], [1, 1, 0]), np.array([0.9, 0.1, 0.1])))
    0.8333333333333334
    """
    right, pairs = _concordant(y, np.atleast_2d(risk))
    return quotient(right.sum(axis=1), pairs.sum()).reshape(np.shape(risk)[:-1])[()]


def _outlived_from(y: NDArray[Any]) -> tuple[Codes, Codes]:
    """The order by time, events first, and where in it those start who outlive each event."""
    rank = 2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]
    order = np.argsort(rank, kind="stable")
    return order, np.where(
        y["event"][order], rank[order].searchsorted(rank[order], "right"), len(y)
    )


def _concordant(y: NDArray[Any], risk: Floats) -> tuple[Floats, Floats]:
    """Each sample's concordant pairs, ties as halves, and its comparable ones."""
    order, starts = _outlived_from(y)
    ordered, right, pairs = risk[:, order], np.zeros(risk.shape), np.zeros(len(y))
    step = max(2**20 // risk.size, 1)
    events = np.flatnonzero(starts < len(y))
    for block in (events[first : first + step] for first in range(0, len(events), step)):
        comparable = np.arange(len(y)) >= starts[block, None]
        agrees = (np.sign(ordered[:, block, None] - ordered[:, None]) + 1) / 2 * comparable
        right[:, block] += agrees.sum(axis=2)
        right += agrees.sum(axis=1)
        pairs[block] += comparable.sum(axis=1)
        pairs += comparable.sum(axis=0)
    back = np.argsort(order)
    return right[:, back], pairs[back]


def _concordant_pairs(metric: Metric, tests: Predictions) -> list[Floats]:
    risk = tests.read("risk")
    right, pairs = np.zeros(risk.shape), np.zeros(risk.shape)
    order = np.argsort(tests.part, kind="stable")
    for part in np.split(order, np.bincount(tests.part).cumsum()[:-1]):
        right[:, part], pairs[:, part] = _concordant(tests.y[part], risk[:, part])
    return [right * tests.done * tests.pair_weight, pairs * tests.done * tests.pair_weight]


def _stored_concordance(metric: Metric, folds: StoredFolds) -> Floats | None:
    tested = (folds.outcome.y[is_test] for is_test in folds.is_test)
    weights = np.array([np.mean(len(y) - _outlived_from(y)[1]) for y in tested])
    return weighted_by(weights, folds.read("concordance"))


def _cases_of_concordance(metric: Metric, evidence: Evidence) -> Floats:
    """Without signal its variance is 1 / (9 × events), as for Kendall's tau."""
    return 2.25 * evidence.groups(evidence.outcome.y["event"])


def status_at(y: NDArray[Any], horizon: float | None) -> tuple[Mask, Mask]:
    """Who had the event by the horizon, and who was followed past it. Others left too early."""
    return y["event"] & (y["time"] <= horizon), y["time"] > horizon


def censoring_weights(tests: Predictions, horizon: float | None) -> Floats:
    """One over each test's chance of being followed long enough, by its fold's training pool."""
    weights = np.zeros(len(tests.y))
    for fold in np.unique(tests.fold):
        columns, pool = tests.fold == fold, tests.outcome.y[tests.is_trainable[fold]]
        times, followed = kaplan_meier(pool, of_censoring=True)
        y, steps = tests.y[columns], (times[followed > 0], followed[followed > 0])
        is_case, is_control = status_at(y, horizon)
        until = np.where(is_case, np.nextafter(y["time"], -np.inf), horizon or 0)
        weights[columns] = (is_case | is_control) / step_at(steps, until, before=1)
    return weights * tests.done


def risk_by_horizon(tests: Predictions, horizon: float | None) -> Floats:
    """Each test's predicted chance of the event by the horizon."""
    times = tests.outcome.y["time"]
    latest = int(np.where(times <= horizon, times, -1).argmax())
    hazard = tests.read("baseline_hazard", latest)
    return -np.expm1(-hazard * np.exp(np.minimum(tests.read("risk"), 50)))


def _pairs_at_horizon(metric: Metric, tests: Predictions) -> list[Floats]:
    risk, weights = tests.read("risk"), censoring_weights(tests, metric.horizon)
    return ordered_pairs(tests, risk, status_at(tests.y, metric.horizon)[0], weights)


def _squared_errors(metric: Metric, tests: Predictions) -> list[Floats]:
    """Graf's Brier score divides by all who were tested, with those who left too early."""
    chance, is_case, weights = tests.outcome.predicted_and_observed(metric, tests)
    return [(chance - is_case) ** 2 * weights, tests.done.astype(float)]


def _cases_at_horizon(metric: Metric, evidence: Evidence) -> Floats:
    sizes = [evidence.groups(kind) for kind in status_at(evidence.outcome.y, metric.horizon)]
    return cases_of_auc(*sizes) if metric.is_pairwise else sizes[0] + sizes[1]


def _cox_slope(metric: Metric, tests: Predictions) -> list[Floats]:
    """Cox's model of the risk, with a baseline for each fold and batch, and Efron's ties.

    Of d tied events, the k-th (from 0) sees a risk set from which k/d of each of them has left.
    Each test's score is its score residual, as R's `residuals(fit, "score")` gives it.
    """
    risk = tests.read("risk")
    risk -= (sums_by(tests.part, risk) / np.bincount(tests.part))[:, tests.part]
    events, by_time = tests.done * tests.y["event"], Ranking(tests.y["time"][None], tests.part)
    gone, share_of_tie = _efron_fractions(tests)

    def in_risk_set(values: Floats) -> Floats:
        _, at_that_time, later = by_time.around(values)
        tied_events = by_time.around(values * events)[1]
        return at_that_time + later - gone * tied_events

    def while_at_risk(steps: Floats) -> Floats:
        earlier, at_that_time, _ = by_time.around(steps)
        after_leaving = events * by_time.around(steps * gone)[1]
        return earlier + at_that_time - after_leaving

    def newton_step(slope: Floats) -> tuple[Floats, Floats]:
        hazard = np.exp(np.clip(slope * risk, -12, 12))
        total = in_risk_set(hazard)
        mean = in_risk_set(hazard * risk) / total
        variance = np.maximum(in_risk_set(hazard * risk**2) / total - mean**2, 0)
        mean_in_tie = by_time.around(events * mean)[1] * share_of_tie
        exposure = while_at_risk(events / total)
        expected = while_at_risk(events * mean / total)
        score = events * (risk - mean_in_tie) - hazard * (risk * exposure - expected)
        return score, events * variance

    return slope_terms(newton_step, len(risk))


def _efron_fractions(tests: Predictions) -> tuple[Floats, Floats]:
    """k/d and 1/d for the k-th of d events at one time in one part. Both are 0 if censored."""
    is_event = tests.y["event"]
    time_code = np.unique(tests.y["time"], return_inverse=True)[1]
    tie = tests.part * (time_code.max() + 1) + time_code
    in_any_order = np.arange(len(tie), dtype=float)
    before, itself, after = Ranking(in_any_order[None], tie).around(is_event[None].astype(float))
    share_of_tie = itself / np.maximum(before + itself + after, 1)
    return before * share_of_tie, share_of_tie


_AT_HORIZON: dict[str, Any] = {
    "cases": _cases_at_horizon,
    "takes": ("horizon",),
    "needs": ("horizon",),
}


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    name = "survival"
    noun = "a time to an event"
    keys = ("time", "event")
    predicts_risk = True
    estimators = Estimators(
        "scikit-survival estimator",
        "sksurv.ensemble:RandomSurvivalForest",
        "SurvivalAnalysisMixin",
        tag=None,
    )
    variables = (
        cell_number("concordance", "Share of comparable test pairs in the right order"),
        Variable(
            "risk", (*CELL, "sample"), "float32", np.nan, "Log relative hazard; NaN if not tested"
        ),
        Variable(
            "baseline_hazard", (*CELL, "sample"), "float32", np.nan,
            "The fit's cumulative hazard for a risk of 0, at each sample's time",
        ),
        Variable("time", ("sample",), "float64", np.nan, "Time to the event, or of follow-up"),
        Variable("event", ("sample",), "bool", False, "The event was seen"),
    )  # fmt: skip
    metrics: ClassVar = by_name(
        Metric(
            "concordance", "concordance", _concordant_pairs, cases=_cases_of_concordance,
            shortcut=_stored_concordance, is_pooled=True, is_pairwise=True, baseline_name="chance",
            ignores_prevalence=True,
        ),
        Metric(
            "auc", "AUC", _pairs_at_horizon, is_pairwise=True, baseline_name="chance",
            ignores_prevalence=True, **_AT_HORIZON,
        ),
        brier_score(_squared_errors, baseline_name="quoting the cohort's risk", **_AT_HORIZON),
        calibration_slope(_cox_slope, cases=lambda _, seen: seen.groups(seen.outcome.y["event"])),
        FIT_SECONDS,
    )  # fmt: skip
    default_metric = ranking_metric = "concordance"
    # Survival is never predicted very well, so its cohorts lie closer together.
    cohort_sd = 0.08
    summary_metrics = ("concordance",)

    @staticmethod
    def is_target(y: NDArray[Any]) -> bool:
        return y.dtype.kind == "V"

    @staticmethod
    def can_train_on(y: NDArray[Any]) -> bool:
        return bool(y["event"].any())

    @staticmethod
    def tuning_score(y: NDArray[Any], predicted: NDArray[Any]) -> float:
        """Concordance, which is that of chance where no pair can be compared."""
        return float(np.nan_to_num(concordance(y, predicted), nan=0.5))

    @classmethod
    def read_columns(cls, sheet: Sheet) -> Columns:
        return survival_sheet.read_survival(sheet)

    @classmethod
    def refuse_informative_gaps(cls, sheet: Sheet, columns: Columns) -> None:
        survival_sheet.refuse_informative_gaps(sheet, columns)

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        return cls(survival_target(columns["time"], columns["event"] == 1))

    @classmethod
    def simulate(cls, patients: Simulated, random: np.random.Generator) -> Stored:
        """Exponential times in days, to the event and to the end of follow-up."""
        from scipy import optimize  # slow to import, and no analysis needs it

        hazards = np.exp(patients.risk_sd * special.ndtri((np.arange(200) + 0.5) / 200))
        leaving = optimize.brentq(
            lambda rate: np.mean(rate / (rate + hazards)) - patients.censored, 0, 1e12, maxiter=500
        )
        to_event, to_end = random.exponential(SIMULATED_MEAN_DAYS, (2, len(patients.risk)))
        to_event, to_end = to_event / np.exp(patients.risk), to_end / max(leaving, 1e-30)
        return {"time": np.ceil(np.minimum(to_event, to_end)), "event": 1 * (to_event <= to_end)}

    @classmethod
    def from_stored(cls, read: Callable[[str], NDArray[Any]]) -> Self:
        return cls(survival_target(read("time"), read("event")))

    def stored(self) -> Stored:
        return {"time": self.y["time"], "event": self.y["event"]}

    def describe(self) -> str:
        return f"with {counted(self.events, 'event')}"

    def check_learnable(self, columns: Mapping[str, str]) -> None:
        if self.events < FEWEST_EVENTS:
            raise InputError(
                f"Column {columns['event']!r} gives {counted(self.events, 'event')} in "
                f"{counted(self.y)}, and a survival model takes at least {FEWEST_EVENTS}. Add "
                "patients or follow-up, or choose a commoner event, such as relapse or death."
            )
        if not (_outlived_from(self.y)[1] < len(self.y)).any():
            raise InputError(
                f"By column {columns['time']!r}, nobody was followed past another's event, so "
                f"there is nothing to predict. Check {data_key('time')}."
            )

    @property
    def events(self) -> int:
        return int(self.y["event"].sum())

    @property
    def strata(self) -> Codes:
        return self.y["event"].astype(np.intp)

    @property
    def strata_names(self) -> list[str]:
        return ["censored", "event"]

    @property
    def required_strata(self) -> dict[int, str]:
        return {1: "The event"}

    def checked(self, metric: Metric) -> Metric:
        if "horizon" not in metric.needs:
            return metric
        times, horizon = self.y["time"], metric.horizon
        earliest = np.sort(times[self.y["event"]])[:FEWEST_AT_HORIZON][-1]
        latest = np.sort(times)[-FEWEST_AT_HORIZON:][0]
        allowed = f"from {earliest:g} to below {latest:g}, in the units of the time column"
        if horizon is None:
            raise InputError(
                f"{metric.name} counts the events up to some time. Give it as {option('horizon')}, "
                f"{allowed}; or choose concordance."
            )
        if not (isinstance(horizon, int | float | np.number) and earliest <= horizon < latest):
            raise InputError(
                f"{option('horizon')} is {horizon!r}, but it needs {FEWEST_AT_HORIZON} events "
                f"before it and {FEWEST_AT_HORIZON} patients followed past it. Give a time "
                f"{allowed}."
            )
        return metric

    @property
    def contrasts(self) -> pd.DataFrame:
        """Log-rank scores: each sample's events, less those expected by its time."""
        expected = step_at(breslow(self.y, np.zeros(len(self.y))), self.y["time"])
        return pd.DataFrame({"survival": self.y["event"] - expected})

    def score_fit(
        self, fitted: Any, inputs: tuple[Any, ...], test: TestSet, model: Any
    ) -> dict[str, Any]:
        risk = fitted.predict(*inputs)[0].astype(np.float32)
        if not np.isfinite(risk).all():
            raise ValueError("the model returned risks that are not finite")
        values = {"risk": risk}
        if fitted.baseline_hazard is not None:
            values["baseline_hazard"] = step_at(fitted.baseline_hazard, self.y["time"])
        if test.has_pairs:
            values["concordance"] = concordance(self.y[test.rows], risk)
        return values

    def constant_rules(self, batch: Codes) -> Stored:
        free = step_at(kaplan_meier(self.y), self.y["time"], before=1)
        hazard = -np.log(np.maximum(free, 1e-12))
        return {"risk": np.zeros((1, len(batch))), "baseline_hazard": hazard[None]}

    def predicted_and_observed(
        self, metric: Metric, tests: Predictions
    ) -> tuple[Floats, NDArray[Any], Floats]:
        chance = risk_by_horizon(tests, metric.horizon)
        is_case = status_at(tests.y, metric.horizon)[0]
        weights = censoring_weights(tests, metric.horizon)
        return chance, is_case, balancing_weights(is_case.astype(np.intp), tests.batch, weights)

    def for_function(self, read: Callable[[str], NDArray[Any]]) -> tuple[Any, Any]:
        return self.y, read("risk")

    def perfect_prediction(self) -> Stored:
        return {"risk": -1.0 * np.argsort(_outlived_from(self.y)[0])}

    def is_given_away_by(self, values: NDArray[Any]) -> bool:
        had_event = self.y["event"].astype(float)
        return follows(values, self.y["time"]) or follows(values, had_event)

    def is_confounded(self, batch: Codes, label: str | None = None) -> bool:
        parts = (self.y[batch == each] for each in np.unique(batch))
        return not any((_outlived_from(y)[1] < len(y)).any() for y in parts)
