"""Every whole study on offer for one question: a training set, a validation set, cost and chance.

docs/design-model.md has the equations, whose numbers the comments here repeat.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from lcurve.analysis.design import riley, validation
from lcurve.analysis.design.costs import Costs
from lcurve.analysis.design.inputs import TOLERANCE, Candidates, Inputs
from lcurve.analysis.design.precision import RIGHT_ANGLE, Link, Precision
from lcurve.analysis.design.result import Cost, Protocol, ValidationPlan
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.forecasts import round_sizes
from lcurve.analysis.scores.intervals import normal_quantile
from lcurve.arrays import Floats, Mask
from lcurve.claim import LEVEL
from lcurve.errors import InputError
from lcurve.question import Question
from lcurve.text import option

Rows = NDArray[np.intp]

SITE_SD = 0.05
"""How a score varies between centres, unless the question says."""
# No validation is offered that is worth more independent cases than this, or than `max_N`. It
# measures a share to ±0.02, and a claim that needs more is too close to call.
MOST_CASES = 2500
# The validation's error is integrated out at these standard normal values.
NODES = np.linspace(-3.6, 3.6, 25)
NODE_WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
# Scores are compared in tenths of a step, so that a negligible gain never buys a dearer study.
RESOLUTION = 10


class Goal(NamedTuple):
    """A study succeeds if its model meets `target` and its validation clears `bar`."""

    target: float | None
    bar: float | None

    @property
    def exists(self) -> bool:
        return self.target is not None or self.bar is not None


def site_sd(inputs: Inputs, asked: Question) -> float:
    return SITE_SD * inputs.unit if asked.site_sd is None else asked.site_sd


class Offers:
    """Arrays have a row for each candidate, and a column for each size of validation, ascending."""

    def __init__(self, inputs: Inputs, asked: Question, precision: Precision) -> None:
        self.inputs, self.asked = inputs, asked
        self.costs = Costs(inputs.pilot, asked)
        self.precision = precision.at_sites(asked.sites, site_sd(inputs, asked))
        self.candidates = _allowed(inputs, asked, self.costs)
        self.N = self.candidates.table["N"].to_numpy()
        self.reads = self.candidates.table["reads"].to_numpy(float)
        self._needed: dict[float, Floats] = {}
        if not (self.costs.per_sample(self.reads) + asked.patient_cost).all():
            raise InputError(
                "Every design would be free, for all that the prices say. Give a "
                f"{option('sample_cost')} above 0."
            )

    # What each costs

    @cached_property
    def patients(self) -> Floats:
        """Those assayed in the validation. NaN where no number would measure the score as asked."""
        if not self.asked.validation:
            return np.zeros((len(self.N), 1))
        if self.asked.validate_above is None:
            return self._patients_to_measure()[:, None]
        return np.broadcast_to(self._ladder, (len(self.N), len(self._ladder)))

    @cached_property
    def cost(self) -> Floats:
        """Of the whole study; infinite where `patients` is NaN."""
        fixed = self.asked.fixed_cost + self.costs.of_centres
        total = fixed + self._training_cost[:, None] + self._validation_cost
        return np.nan_to_num(total, nan=np.inf)

    def affordable(self, budget: float | None) -> tuple[Rows, Rows]:
        """The rows that a budget pays for, each with its largest validation that it does."""
        most = np.finfo(float).max if budget is None else budget * (1 + TOLERANCE)
        counts = (self.cost <= most).sum(axis=1)
        rows = np.flatnonzero(counts)
        return rows, counts[rows] - 1

    @cached_property
    def _training_cost(self) -> Floats:
        return self.costs.of_samples(self.costs.new_samples(self.N), self.reads)

    @cached_property
    def _recruited(self) -> Floats:
        return np.ceil(self.patients * self.precision.recruited_per_assayed - TOLERANCE) + 0.0

    @cached_property
    def _validation_cost(self) -> Floats:
        return self.costs.of(self.patients, self._recruited, self.reads[:, None])

    # How large a validation is

    @cached_property
    def half_width(self) -> float:
        return validation.wanted_half_width(self.inputs.metric, self.asked, self.inputs.pilot_score)

    def _patients_to_measure(self) -> Floats:
        """Sized by what each model may score and not by the target, which a model can miss."""
        inputs, precision, assurance = self.inputs, self.precision, self.asked.assurance
        angles = np.stack([self.candidates.own.centre, self.candidates.own.quantile(1 - assurance)])
        scores = inputs.scale.value(angles)
        needed = validation.patients_to_measure(precision, scores, self.half_width, assurance)
        least = max(
            validation.fewest_patients(precision, inputs.pilot_score),
            validation.patients_to_confirm(precision, inputs.metric, assurance),
        )
        return np.maximum(needed.max(axis=0), least)

    @cached_property
    def _ladder(self) -> Floats:
        inputs, precision = self.inputs, self.precision
        fewest = validation.fewest_patients(precision, inputs.pilot_score)
        times_fewest = max(MOST_CASES, inputs.max_N) / validation.FEWEST_CASES
        most = times_fewest * max(
            fewest,
            validation.patients_to_confirm(precision, inputs.metric, 0.5) / validation.FEWEST_CASES,
        )
        return round_sizes(int(fewest), int(min(most, validation.MOST_PATIENTS)), []).astype(float)

    # What each is likely to achieve

    @cached_property
    def is_eligible(self) -> Mask:
        table = self.candidates.table
        return (table["beats_chance"] & (table["N"] >= table["least_N"])).to_numpy()

    def chance(self, goal: Goal, rows: Rows, columns: Rows) -> Floats:
        """That each of these studies succeeds (equations 7 and 8)."""
        scale, own = self.inputs.scale, self.candidates.own
        belief = Belief(own.centre[rows, None], own.below[rows, None], own.above[rows, None])
        least = -np.inf if goal.target is None else scale.angle(goal.target)
        if goal.bar is None:
            return belief.chance_of(least)[:, 0] * self._cutoff_holds[rows]
        needed = np.maximum(self._needed_angles(goal.bar)[columns], least)
        cutoff_variance = self.candidates.table["cutoff_sd"].to_numpy()[rows] ** 2
        is_confirmed = validation.chance_to_confirm(
            self.precision, self.inputs.metric, self._ladder[columns], cutoff_variance
        )
        return (belief.chance_of(needed) * NODE_WEIGHTS).sum(axis=1) * is_confirmed

    def least_validation(self, goal: Goal, level: float, budget: float | None) -> tuple[Rows, Rows]:
        """The rows that can have this chance, each with the smallest validation for it."""
        rows, enough = self.affordable(budget)
        can = self.chance(goal, rows, enough) >= level
        rows, enough = rows[can], enough[can]
        too_few = np.full(len(rows), -1)
        while (enough - too_few > 1).any():
            middle = (too_few + enough + 1) // 2
            holds = self.chance(goal, rows, middle) >= level
            too_few = np.where(holds, too_few, middle)
            enough = np.where(holds, middle, enough)
        return rows, enough

    def validation_variance(self, goal: Goal, column: int) -> float:
        """What the validation's error adds to the variance of the angle that decides success."""
        if goal.bar is None:
            return 0.0
        needed = np.minimum(self._needed_angles(goal.bar)[column], RIGHT_ANGLE)
        return float(NODE_WEIGHTS @ (needed - NODE_WEIGHTS @ needed) ** 2)

    def score_with(self, level: float) -> Floats:
        """What each row's own model meets with this chance; NaN if its cut-off is less sure."""
        of_score = level / self._cutoff_holds
        of_score = np.where(of_score < 1, of_score, np.nan)
        return self.inputs.scale.value(self.candidates.own.quantile(1 - of_score))

    def merit(self, scores: Floats) -> Floats:
        """Rounded scores, higher being better."""
        rounded = self.inputs.rounded_down(scores, self.inputs.step / RESOLUTION)
        return self.inputs.sign * rounded

    @cached_property
    def expected(self) -> Floats:
        return self.inputs.scale.value(self.candidates.own.centre)

    @cached_property
    def assured(self) -> Floats:
        return self.score_with(self.asked.assurance)

    @cached_property
    def is_worth_a_budget(self) -> Mask:
        """With no goal, a study must be assured of beating a rule that ignores the data."""
        inputs = self.inputs
        # Calling everyone a case has a perfect recall, which no model need beat.
        if inputs.baseline == inputs.metric.best:
            return self.is_eligible & np.isfinite(self.assured)
        as_quoted = inputs.rounded_down(self.assured, inputs.step)
        return self.is_eligible & np.isfinite(as_quoted) & (inputs.lead(as_quoted) > TOLERANCE)

    @cached_property
    def _cutoff_holds(self) -> Floats:
        """The chance that the locked cut-off's true specificity, or sensitivity, clears its bar."""
        level = validation.fixed_rate(self.inputs.metric)
        if level is None:
            return np.ones(len(self.N))
        angle = Link("angle").of
        margin = angle(level) - angle(validation.fixed_rate_bar(level))
        return special.ndtr(margin / self.candidates.table["cutoff_sd"].to_numpy())

    def _needed_angles(self, bar: float) -> Floats:
        """By validation size and node: the true angle that clears the bar, given that error."""
        if bar not in self._needed:
            link = self.precision.link
            critical = self.precision.critical(bar, self._ladder)
            error = np.sqrt(self.precision.variance(link.score(critical), self._ladder))
            linked = critical[:, None] - error[:, None] * NODES
            is_beyond_perfect = (link.kind == "angle") & (linked >= RIGHT_ANGLE)
            angles = self.inputs.scale.angle(link.score(linked))
            self._needed[bar] = np.where(is_beyond_perfect, np.inf, angles)
        return self._needed[bar]

    # One of them

    def protocol(self, goal: Goal, row: int, column: int) -> Protocol:
        own, costs = self.candidates.table.iloc[row], self.costs
        new_samples = int(costs.new_samples(self.N[row]))
        training_cost = float(self._training_cost[row])
        new_patients = [self.inputs.pilot.patients_for(new_samples), self._recruited[row, column]]
        chance = None
        if goal.exists:
            chance = float(self.chance(goal, np.array([row]), np.array([column]))[0])
        return Protocol(
            model=str(own["model"]),
            N=int(own["N"]),
            depth=float(own["depth"]),
            reads=float(own["reads"]),
            reads_genes=bool(own["reads_genes"]),
            new_samples=new_samples,
            to_recruit=int(costs.with_failures(new_patients).sum()),
            validation=self._plan(row, column) if self.asked.validation else None,
            cost=Cost(
                training=training_cost,
                validation=float(self._validation_cost[row, column]),
                centres=float(costs.of_centres),
                fixed=float(self.asked.fixed_cost),
                pilot_credit=float(costs.of_samples(own["N"], own["reads"])) - training_cost,
            ),
            target=goal.target,
            bar=goal.bar,
            chance=chance,
            estimate=float(own["estimate"]),
            lower=float(own["lower"]),
            upper=float(own["upper"]),
            assured=float(self.assured[row]),
            is_extrapolated=bool(own["extrapolated"]),
            is_sized_by_covariates=bool(own["N"] == own["least_N"] > costs.paid_samples),
            folds=int(own["folds"]),
            recalls={
                name: float(values[row])
                for name, values in self.candidates.recalls.items()
                if np.isfinite(values[row])
            },
        )

    def _plan(self, row: int, column: int) -> ValidationPlan:
        precision, patients = self.precision, int(self.patients[row, column])
        half_width = self.half_width
        if self.asked.validate_above is not None:
            half_width = float(precision.half_width(self.expected[row], patients))
        share = precision.case_share
        plan = ValidationPlan(
            patients=patients,
            cases=None if share is None else int(np.floor(share * patients + 0.5)),
            recruited=int(self._recruited[row, column]),
            sampling=precision.sampling,
            half_width=half_width,
            slope_half_width=None,
            patients_for_calibration=None,
        )
        if self.inputs.slope_variance is None:
            return plan
        risk = None if share is None else share / precision.recruited_per_assayed
        slope_error = np.sqrt(_slope_variance(self.inputs, share) / patients)
        return replace(
            plan,
            slope_half_width=float(normal_quantile(LEVEL) * slope_error),
            patients_for_calibration=riley.size_for_calibration(
                _slope_variance(self.inputs, risk), risk
            ),
        )


def _slope_variance(inputs: Inputs, risk: float | None) -> float:
    """A slope's information goes with the variance of the outcome, or with the number of events."""
    assert inputs.slope_variance is not None
    if risk is None or inputs.pilot_risk is None:
        return inputs.slope_variance
    ratio = inputs.pilot_risk / risk
    if not inputs.pilot.has_events:
        ratio *= (1 - inputs.pilot_risk) / (1 - risk)
    return inputs.slope_variance * ratio


def _allowed(inputs: Inputs, asked: Question, costs: Costs) -> Candidates:
    """No design trains on fewer samples than are already paid for."""
    table = inputs.candidates.table
    is_allowed = table["N"] >= min(costs.paid_samples, inputs.max_N)
    if asked.model is not None:
        if asked.model not in set(table["model"]):
            raise InputError(
                f"{asked.model!r} is a control or has no results, so it has no design. Choose "
                f"another {option('model')}."
            )
        is_allowed &= table["model"] == asked.model
    return inputs.candidates.take(np.flatnonzero(is_allowed))
