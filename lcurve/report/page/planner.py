"""What the report's planner starts from: a design's inputs, for every score that it offers.

The scripts in `templates/planner/` repeat the decision and the words from these, for any goal and
prices. A test holds them to Python's answers.
"""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from lcurve.analysis.cube_access import outcome_of
from lcurve.analysis.design import (
    decision,
    from_cube,
    frontier,
    next_stage,
    offers,
    precision,
    riley,
    search,
    validation,
)
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.forecast import belief, scale
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.question import CONSECUTIVE, METRIC_OPTIONS, MOST_PRICE, OPTIONS, Question
from lcurve.report import design_facts, verdicts, wording
from lcurve.report.figures.budgets import COSTS_BEYOND
from lcurve.report.figures.predictions import rarest_class, usual_horizon
from lcurve.report.figures.style import PALETTE
from lcurve.text import capitalised, flag, printable

PREVALENCES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
OPERATING_POINTS = (0.9, 0.95)
MOST_CLASSES = 8
_WITH_CONSTANTS = (
    *(decision, from_cube, frontier, next_stage, offers, precision, riley, search, validation),
    *(belief, scale, wording),
)

Json = dict[str, Any]


def planner_data(source: CubeInputs, asked: Question) -> Json:
    """Plain values for JSON. The first of its `metrics` is the question's own."""
    return _Planner(source, asked).data()


def other_questions(cube: xr.Dataset, asked: Question) -> Iterator[Question]:
    """The outcome's metrics with usual options: the overall ones, then those of each class."""
    outcome = outcome_of(cube)
    no_options: dict[str, Any] = dict.fromkeys(METRIC_OPTIONS)
    plain = replace(asked, **no_options)
    for metric in outcome.metrics.values():
        is_a_goal = metric.has_curve and metric.best in (metric.low, metric.high)
        if is_a_goal and not metric.per_class:
            horizon = (asked.horizon or usual_horizon(cube)) if "horizon" in metric.needs else None
            yield replace(plain, metric=metric.name, horizon=horizon)
    if not outcome.has_classes:
        return
    first = asked.label or rarest_class(cube)
    for level in OPERATING_POINTS:
        yield replace(plain, metric="sensitivity", label=first, at_specificity=level)
        yield replace(plain, metric="specificity", label=first, at_sensitivity=level)
    for name in ("ppv", "npv"):
        yield replace(plain, metric=name, label=first)
    for label in map(str, outcome.classes[:MOST_CLASSES]):
        yield replace(plain, metric="sensitivity", label=label, at_specificity=OPERATING_POINTS[0])


class _Planner:
    def __init__(self, source: CubeInputs, asked: Question) -> None:
        self.source, self.cube = source, source.cube
        # A user's function becomes a new metric at every asking, so it is bound once.
        if callable(asked.metric):
            asked = replace(asked, metric=metric_of(self.cube, asked))  # type: ignore[arg-type]
        self.asked = asked
        self._views: dict[Metric, Json] = {}
        self._lists: dict[tuple[int, ...], int] = {}
        self._models: Json = {}

    def data(self) -> Json:
        first = self.source.for_question(self.asked)
        # Every way of sampling that suits a metric is embedded, whichever was asked for.
        consecutive = replace(self.asked, validation_sampling=CONSECUTIVE)
        menu: dict[Metric, Json] = {}
        for question in (consecutive, *other_questions(self.cube, consecutive)):
            # A metric that this cohort cannot give is not offered.
            with suppress(InputError):
                plain = metric_of(self.cube, self._as_in_the_pilot(question))
                if plain not in menu and (prevalences := list(self._prevalences(question))):
                    menu[plain] = {"text": self._title(plain), "prevalences": prevalences}

        data = {
            "constants": _constants(),
            "rules": verdicts.RULES,
            "facts": design_facts.of_cohort(self.cube, first),
            "pilot": _pilot(first),
            "models": _with_choices(self._models),
            "metrics": list(menu.values()),
            "views": list(self._views.values()),
            "asked": vars(self.asked) | {"metric": first.metric.name},
            "defaults": {name: declared.default for name, declared in OPTIONS.items()},
            "flags": {name: flag(name) for name in OPTIONS},
            "palette": PALETTE,
        }
        return {**_finite(data), "lists": [list(steps) for steps in self._lists]}

    def _title(self, metric: Metric) -> str:
        unit = "" if metric.horizon is None else f", {wording.time_unit(self.cube)}"
        return capitalised(printable(metric.describe() + unit))

    def _as_in_the_pilot(self, question: Question) -> Question:
        """Without a prevalence, a label stays only if the metric is about that class."""
        return replace(question, prevalence=None, label=metric_of(self.cube, question).label)

    def _prevalences(self, question: Question) -> Iterator[Json]:
        """Those at which the metric can be promised, with the options that ask for each."""
        label = question.label or rarest_class(self.cube)
        stated = sorted({*PREVALENCES, self.asked.prevalence or PREVALENCES[0]})
        questions = [self._as_in_the_pilot(question)]
        questions += [replace(question, prevalence=share, label=label) for share in stated]
        for asked in questions:
            with suppress(InputError):
                inputs = self.source.for_question(asked)
                if not inputs.confounded:
                    yield self._setting(inputs, asked)

    def _setting(self, inputs: Inputs, asked: Question) -> Json:
        text = "As in the pilot"
        if asked.prevalence is not None:
            text = f"{100 * asked.prevalence:g}% {printable(inputs.case_name or 'events')}"
        if inputs.metric not in self._views:
            self._views[inputs.metric] = self._view(inputs)
        options = {name: getattr(asked, name) for name in METRIC_OPTIONS}
        return {
            "text": text,
            "options": options | {"metric": inputs.metric.name},
            "view": list(self._views).index(inputs.metric),
            "facts": design_facts.of_metric(self.cube, inputs, asked),
            "precisions": {
                way: list(map(asdict, mixes)) for way, mixes in inputs.precisions.items()
            },
            "slope_variance": inputs.slope_variance,
            "pilot_risk": inputs.pilot_risk,
        }

    def _view(self, inputs: Inputs) -> Json:
        """What does not depend on how the validation is sampled."""
        metric, table, own = inputs.metric, inputs.candidates.table, inputs.candidates.own
        of_curve = ["model", "depth", "reads", "reads_genes", "beats_chance", "least_N"]
        firsts = table[of_curve].drop_duplicates(["model", "depth"])
        sizes = np.split(table["N"].to_numpy(), firsts.index[1:])
        curves = [
            curve | {"sizes": self._list(own_sizes)}
            for curve, own_sizes in zip(firsts.to_dict("records"), sizes, strict=True)
        ]
        for model in table["model"].unique():
            if model not in self._models:
                self._models[model] = design_facts.of_model(self.cube, model)

        spreads = {"below": own.below, "above": own.above}
        spreads |= {name: table[name] for name in ("level_sd", "gain_sd", "cutoff_sd")}
        columns = {name: sd * 10**from_cube.SPREAD_DECIMALS for name, sd in spreads.items()}
        columns["centre"] = own.centre * 10**from_cube.CENTRE_DECIMALS
        columns["extrapolated"] = table["extrapolated"].astype(int)
        for name in ("estimate", "lower", "upper"):
            columns[name] = inputs.rounded(table[name]) / inputs.step
        return {
            "metric": {
                "title": printable(metric.describe()),
                "best": metric.best,
                "low": metric.low,
                "high": metric.high,
                "is_share": metric.is_share,
                "is_users_own": metric.terms is None,
                "fixed_rate": validation.fixed_rate(metric),
            },
            "scale": asdict(inputs.scale),
            **{name: getattr(inputs, name) for name in ("sign", "unit", "step", "max_N")},
            "baseline": inputs.baseline,
            "pilot_score": inputs.pilot_score,
            "gains": [
                (name, design_facts.of_gain(inputs, it)) for name, it in inputs.gains.items()
            ],
            "curves": curves,
            "columns": {name: self._list(values) for name, values in columns.items()},
            "recalls": [
                (printable(name), self._list(np.nan_to_num(wording.nearest(100 * shares), nan=-1)))
                for name, shares in inputs.candidates.recalls.items()
            ],
        }

    def _list(self, values: ArrayLike) -> int:
        """The place of a list of whole numbers, which is stored once.

        Each is stored less the one before it, which takes fewer digits.
        """
        steps = np.diff(np.round(np.asarray(values)).astype(np.int64), prepend=0)
        return self._lists.setdefault(tuple(steps.tolist()), len(self._lists))


def _with_choices(models: Json) -> list[tuple[str, Json]]:
    """A model is offered by its description, and by its name too only if two read alike."""
    methods = Counter(facts["method"] for facts in models.values())
    named = []
    for name, facts in models.items():
        choice = capitalised(facts["method"])
        if methods[facts["method"]] > 1:
            choice += f" ({facts['model']})"
        named.append((name, facts | {"choice": choice}))
    return named


def _pilot(inputs: Inputs) -> Json:
    pilot = inputs.pilot
    strata = [(printable(name), count) for name, count in pilot.strata.items()]
    return asdict(pilot) | {"strata": strata, "is_own": pilot.is_own}


def _constants() -> Json:
    """The scripts declare none of the design's numbers a second time."""
    found: Json = {"MOST_PRICE": MOST_PRICE, "COSTS_BEYOND": COSTS_BEYOND}
    for module in _WITH_CONSTANTS:
        for name, value in vars(module).items():
            if name.isupper() and name[0] != "_" and np.asarray(value).dtype.kind in "if":
                found[name] = value
    return found


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN, so both become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
