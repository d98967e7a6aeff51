"""Sizing a validation set with no sweep, from the score that a model is expected to have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lcurve.analysis.design import validation
from lcurve.analysis.design.measured import (
    metric_options,
)
from lcurve.analysis.design.validation_size import size_for_metric
from lcurve.analysis.design.variances import Measured, check_prevalence, with_share
from lcurve.claim import LEVEL
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import Metric
from lcurve.question import SIZING, Question, takes_question
from lcurve.text import joined, option, suggestion

# A case and a control, as a cube of any outcome would store them.
_TWO_PATIENTS = {
    "truth": np.array(["cases", "controls"]),
    "response": np.array([0.0, 1.0]),
    "time": np.array([1.0, 2.0]),
    "event": np.array([True, False]),
}


@takes_question(
    only=("metric", "at_specificity", "at_sensitivity", "prevalence", "horizon", *SIZING)
)
def validation_size(expected: float, question: Question, *, level: float = LEVEL) -> pd.DataFrame:
    """The validation set for a model that exists, from the score that it is expected to have.

    Parameters
    ----------
    expected
        The model's true score, as far as is known. For classes, there are taken to be two.
    level
        The interval's coverage.

    Returns
    -------
    pandas.DataFrame
        One row. `samples` is the number of independent samples to assay, and is missing if no
        number would do.

    Examples
    --------
    >>> table = lcurve.validation_size(0.9, metric="sensitivity", prevalence=0.1)
    >>> table[["cases", "samples"]].values.tolist()
    [[167, 1670]]
    """
    outcome, metric = _stand_in(question)
    metric.check_target(expected, "The expected score")
    validation.check_validation_options(metric, question)
    shares = np.bincount(outcome.strata) / len(outcome.strata)
    measured = Measured(metric, outcome, expected, shares)
    if question.prevalence is not None and measured.case_stratum is not None:
        shares = with_share(shares, measured.case_stratum, question.prevalence)
    # Without a stated cut-off, sensitivity and specificity are taken to be alike.
    rates = (0.5, 0.5) if metric.is_of_one_class_calls else None
    measured = replace(measured, shares=shares, rates=rates)
    return size_for_metric(measured, expected, 0.0, question, level)


def _stand_in(asked: Question) -> tuple[Outcome, Metric]:
    """The metric, with two made-up patients of its outcome who only say what counts as a case."""
    known = {
        name: kind
        for kind in reversed(OUTCOMES.values())
        for name, metric in kind.metrics.items()
        if (metric.is_share or metric.normal_variance) and "horizon" not in metric.needs
    }
    name = str(asked.metric or "")
    if name not in known or asked.horizon is not None:
        raise InputError(
            f"With no sweep, give one of these as {option('metric')}, without a horizon: "
            f"{joined(sorted(known), 'or')}. {suggestion(name, known) if name else ''}".rstrip()
        )
    outcome = known[name].from_stored(_TWO_PATIENTS.__getitem__)
    declared = outcome.metrics[name]
    if declared.is_share and asked.prevalence is None and declared.ignores_prevalence:
        raise InputError(f"Say how common the cases, or events, are with {option('prevalence')}.")
    if declared.moves_with_prevalence:
        is_fixed = asked.at_specificity is not None or asked.at_sensitivity is not None
        if asked.prevalence is None or not is_fixed:
            raise InputError(
                f"The variance of {declared.title} depends on who is called. Give "
                f"{option('prevalence')}, and {option('at_specificity')} or "
                f"{option('at_sensitivity')}."
            )
    label = str(outcome.classes[0]) if outcome.has_classes else None
    asked = replace(asked, label=label if "label" in declared.takes or asked.prevalence else None)
    options = metric_options(outcome, asked)
    for key in ("at_specificity", "at_sensitivity"):
        if options[key] is not None and key not in declared.takes:
            raise InputError(f"{name} takes no {option(key)}. Leave it out.")
    metric = replace(declared, **options)
    if outcome.events is None and not outcome.has_classes:
        check_prevalence(metric, outcome, asked)
    return outcome, metric
