"""A study's question: which one stands, and refusing a bad one before the sweep is run."""

from collections.abc import Mapping
from typing import Any

from lcurve.analysis.design.measured import metric_options
from lcurve.analysis.design.validation import check_validation_options
from lcurve.analysis.design.variances import check_prevalence
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric
from lcurve.question import Question
from lcurve.text import class_option, joined, option, suggestion

Options = Mapping[str, Any]


def given_only(options: Options) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def standing(given: Options, earlier: Options) -> tuple[dict[str, Any], str]:
    """The question to answer, and what the user must be told of it.

    A command gives a whole question or none. Were the two mixed, an option could never be dropped.
    """
    if not given and earlier:
        return dict(earlier), f"The earlier question stands: {_described(earlier)}."
    dropped = {name: value for name, value in earlier.items() if name not in given}
    if dropped:
        return dict(
            given
        ), f"Unlike the study's earlier question, this one lacks {_described(dropped)}."
    return dict(given), ""


def check_declared(options: Options, data: Data) -> None:
    """Refuse what is wrong whatever the cohort, before the wait for its files."""
    asked = Question(**options)
    if callable(asked.metric):
        raise InputError(
            "A study's record cannot hold a function. Name a metric here, and give your own to "
            "the study's `design` or `report`."
        )
    if data.outcome_kind is not None:
        metric = _declared_metric(asked, data.outcome_kind)
        metric.check_target(asked.target)
        check_validation_options(metric, asked)


def check(options: Options, outcome: Outcome) -> None:
    """Refuse a class, cut-off or horizon that does not suit the cohort."""
    asked = Question(**options)
    metric = _declared_metric(asked, outcome).with_options(
        outcome, **metric_options(outcome, asked)
    )
    check_prevalence(metric, outcome, asked)


def _declared_metric(asked: Question, outcome: Outcome | type[Outcome]) -> Metric:
    name = str(asked.metric or outcome.default_metric)
    if name not in outcome.metrics:
        raise InputError(
            f"{name!r} is not a metric for {outcome.noun}. {suggestion(name, outcome.metrics)}"
        )
    needs_class = outcome.metrics[name].per_class or (asked.prevalence and "label" in outcome.keys)
    if needs_class and asked.label is None:
        raise InputError(
            f"Say which class the score or prevalence is about, with {class_option()}."
        )
    return outcome.metrics[name]


def _described(options: Options) -> str:
    return joined(_option(name, value) for name, value in options.items())


def _option(name: str, value: Any) -> str:
    """As it is typed. To `lcurve study`, --label is the sheet's column and --class the class."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return option(name, value).replace(option("label"), class_option(), 1)
