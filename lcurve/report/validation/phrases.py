"""Numbers and names as the terminal, the tables and the paragraphs of a validation write them."""

import math

import numpy as np

from lcurve.analysis.validation.measures import Measure
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import Estimate
from lcurve.report.tables import MISSING
from lcurve.text import counted, joined

USUAL_DECIMALS, MOST_DECIMALS = 3, 12


def decimals_for(found: Estimate) -> int:
    """Three for a score of order 1. Otherwise, enough for two digits of the interval's width."""
    width = found.upper - found.lower
    if not 0 < width < math.inf:
        return USUAL_DECIMALS
    needed = 1 - math.floor(math.log10(width))
    is_of_order_one = 0.01 < max(abs(found.lower), abs(found.upper)) < 2
    return USUAL_DECIMALS if is_of_order_one else min(max(needed + 1, 0), MOST_DECIMALS)


def number(value: float, decimals: int = USUAL_DECIMALS) -> str:
    """
    >>> number(-0.12345), number(1234.5, 0), number(math.nan)
    ('-0.123', '1,234', '–')
    """
    return MISSING if math.isnan(value) else f"{value:z,.{decimals}f}"


def limits(found: Estimate, decimals: int | None = None) -> str:
    if math.isnan(found.lower):
        return MISSING
    decimals = decimals_for(found) if decimals is None else decimals
    return f"{number(found.lower, decimals)} to {number(found.upper, decimals)}"


def with_interval(found: Estimate, lead: str = "", decimals: int | None = None) -> str:
    """
    >>> with_interval(Estimate(0.8123, lower=0.77, upper=0.85), "95% CI ")
    '0.812 (95% CI 0.770 to 0.850)'
    >>> with_interval(Estimate(1520.7, lower=1311.2, upper=1763.9))
    '1,521 (1,311 to 1,764)'
    """
    decimals = decimals_for(found) if decimals is None else decimals
    estimate = number(found.estimate, decimals)
    return estimate if math.isnan(found.lower) else f"{estimate} ({lead}{limits(found, decimals)})"


def decimals_to_tell(found: Estimate, limit: float, bar: float) -> int:
    """Enough that the limit, as written, lies on its true side of the bar.

    >>> decimals_to_tell(Estimate(0.8, lower=0.70004, upper=0.9), 0.70004, 0.7)
    5
    """
    decimals = decimals_for(found)
    while decimals < MOST_DECIMALS and np.sign(round(limit, decimals) - bar) != np.sign(
        limit - bar
    ):
        decimals += 1
    return decimals


def share(value: float) -> str:
    """
    >>> share(0.2549), share(0.005), share(0.996)
    ('25%', '0.5%', '99.6%')
    """
    return f"{100 * value:.{3 if value > 0.99 else 2}g}%"


def figure(value: float) -> str:
    """A measurement, to three digits or to its units.

    >>> figure(58.349), figure(1825.0)
    ('58.3', '1,825')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def title_of(measure: Measure) -> str:
    title = measure.metric.describe()
    return f"{title} within batches" if measure.within_batches else title


def size_of(patients: ValidationSet, kind: str = "") -> str:
    """Such as "120 new patients", or "150 samples from 120 new patients"."""
    people = counted(patients.count_patients(), f"{kind} patient".strip())
    has_repeats = patients.count_patients() < len(patients)
    return f"{counted(len(patients))} from {people}" if has_repeats else people


def outcomes_of(patients: ValidationSet) -> str:
    """What happened to them, in brackets; nothing for a number."""
    outcome = patients.outcome
    if outcome.events is not None:
        return f" ({counted(outcome.events, 'event')})"
    sizes = [f"{patients.is_of_class(name).sum():,} {name}" for name in outcome.classes]
    return f" ({joined(sizes)})" if sizes else ""


def count_cases(patients: ValidationSet, label: str | None) -> int | None:
    """The patients with the event, or of the class; None if there is no such thing to count."""
    if patients.outcome.events is not None:
        return patients.count_patients(patients.outcome.y["event"])
    return None if label is None else patients.count_patients(patients.is_of_class(label))
