"""How large a validation set must be, if the model's score were known.

Sizes have assurance: the interval is as narrow as asked, or clears the bar, in that share of
validation sets, and not merely in the average one.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lcurve.analysis.design.precision import (
    EDGE,
    Precision,
    chance_of_clearing,
    of_independent_cases,
)
from lcurve.arrays import Floats, Mask
from lcurve.claim import LEVEL
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.question import Question
from lcurve.text import option

HALF_WIDTH = 0.05
# An error is in the outcome's own units, so its default half-width is this share of it.
RELATIVE_HALF_WIDTH = 0.1
MOST_PATIENTS = 2**24
# Below these, no interval keeps its level.
FEWEST_PATIENTS = 30
FEWEST_CASES = 20
# A cut-off is confirmed if it errs at most twice as often as planned, and at most this much more.
FIXED_RATE_MARGIN = 0.1


def fixed_rate(metric: Metric) -> float | None:
    """The specificity or sensitivity that the cut-off is set to give."""
    return metric.at_specificity or metric.at_sensitivity


def fixed_rate_bar(level: float) -> float:
    """What the validation must show of that rate.

    >>> [fixed_rate_bar(level) for level in (0.8, 0.9, 0.95, 0.99)]
    [0.7, 0.8, 0.9, 0.98]
    """
    return round(level - min(1 - level, level / 2, FIXED_RATE_MARGIN), 12)


def wanted_half_width(metric: Metric, asked: Question, score: float) -> float:
    if asked.half_width is not None:
        return asked.half_width
    if metric.best == 0 and score > 0:
        return float(f"{RELATIVE_HALF_WIDTH * score:.1g}")
    return HALF_WIDTH


def patients_to_measure(
    precision: Precision,
    score: ArrayLike,
    half_width: float,
    assurance: float,
    level: float = LEVEL,
) -> Floats:
    """The fewest patients whose interval is no wider than this; NaN if no number will do.

    >>> patients_to_measure(of_independent_cases(), [0.5, 0.9], 0.05, assurance=0.5).tolist()
    [381.0, 141.0]
    """
    score = np.asarray(score, dtype=float)
    # The interval is also wider when the estimate falls where the link is flatter (equation 9).
    link, step = precision.link, EDGE**0.5
    slopes = [link.slope(link.score(link.of(score) + side * step)) for side in (-1, 1)]
    stretch = np.log(slopes[0] / slopes[1]) / step
    noise = precision.variance_noise + stretch**2 * precision.at_sites(None, 0).variance(score, 1)

    def suffice(patients: Floats) -> Mask:
        unlucky = 1 + special.ndtri(assurance) * np.sqrt(
            noise / patients + precision.variance_error
        )
        return precision.half_width(score, patients / unlucky, level) <= half_width

    return _fewest(suffice, score.shape)


def patients_to_show(
    precision: Precision,
    score: float,
    bar: float,
    assurance: float,
    spread: float = 0.0,
    level: float = LEVEL,
) -> float:
    """The fewest patients whose interval clears the bar; NaN if no number will do.

    `spread` is the variance of the linked score, if that was itself only measured.

    >>> [patients_to_show(of_independent_cases(), score, 0.8, 0.8) for score in (0.9, 0.8)]
    [120.0, nan]
    """
    link = precision.link

    def suffice(patients: Floats) -> Mask:
        critical = precision.critical(bar, patients, level)
        if link.kind == "angle":
            # Hits are whole numbers, so half a hit is given away.
            half_hit = 0.5 / precision.independent_cases(score, patients)
            critical = critical + half_hit * link.slope(link.score(critical))
        error = np.sqrt(precision.variance(score, patients) + spread)
        return link.of(score) - critical >= special.ndtri(assurance) * error

    return float(_fewest(suffice, ()))


def patients_to_confirm(precision: Precision, metric: Metric, assurance: float) -> float:
    """Those who show the rate that the cut-off fixes, if the cut-off is right; else 0."""
    level = fixed_rate(metric)
    if level is None or precision.reference_share is None:
        return 0.0
    references = of_independent_cases(precision.reference_share)
    return patients_to_show(references, level, fixed_rate_bar(level), assurance)


def chance_to_confirm(
    precision: Precision, metric: Metric, patients: ArrayLike, cutoff_variance: ArrayLike
) -> Floats:
    """That these patients show that rate, when the training set has only estimated the cut-off."""
    level = fixed_rate(metric)
    if level is None or precision.reference_share is None:
        return np.ones(np.shape(patients))
    references = of_independent_cases(precision.reference_share)
    return chance_of_clearing(references, fixed_rate_bar(level), level, patients, cutoff_variance)


def fewest_patients(precision: Precision, score: float) -> float:
    if precision.link.kind != "angle":
        return FEWEST_PATIENTS
    cases_per_patient = precision.at_sites(None, 0).independent_cases(score, 1)
    return max(FEWEST_PATIENTS, float(np.ceil(FEWEST_CASES / cases_per_patient)))


def check_validation_options(metric: Metric, asked: Question) -> None:
    if metric.is_share and asked.half_width is not None and asked.half_width >= 0.5:
        raise InputError(
            f"{option('half_width')} is {asked.half_width!r}. Give a fraction above 0 and below "
            "0.5, such as 0.05."
        )
    metric.check_target(asked.validate_above, option("validate_above"))


def _fewest(suffice: Callable[[Floats], Mask], shape: tuple[int, ...]) -> Floats:
    """By bisection, for each of several questions at once."""
    too_few = np.ones(shape)
    enough = np.full(shape, float(MOST_PATIENTS))
    is_possible = suffice(enough)
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        holds = suffice(middle)
        too_few = np.where(holds, too_few, middle)
        enough = np.where(holds, middle, enough)
    return np.where(is_possible, enough, np.nan)
