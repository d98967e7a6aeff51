"""Intervals for what a new cohort would show, from folds that share their samples.

The functions take and return NumPy arrays or xarray objects alike, with folds already reduced.
"""

from typing import Any

import numpy as np
from scipy import special

from lcurve.errors import InputError

Values = Any
# An interval that is symmetric in a logarithm spans at most this much each way: a factor of 20.
WIDEST_LOG_MARGIN = 3


def check_probability(name: str, value: float, low: float = 0.0) -> None:
    if not low < value < 1:
        raise InputError(
            f"{name} is {value!r}. Give a fraction above {low:g} and below 1, such as 0.9 for 90%."
        )


def normal_quantile(level: float) -> float:
    """Standard errors on each side of a two-sided interval.

    >>> round(normal_quantile(0.95), 2)
    1.96
    """
    check_probability("level", level)
    return float(special.ndtri(0.5 + level / 2))


def t_quantile(level: float, folds: Values) -> Values:
    """As `normal_quantile`, for a variance estimated from this many folds. NaN for one fold."""
    check_probability("level", level)
    return special.stdtrit(folds - 1.0, 0.5 + level / 2)


def t_inflation(level: float, values: Values) -> Values:
    """The factor on a variance from this many values that makes a normal interval Student's."""
    return (t_quantile(level, values) / normal_quantile(level)) ** 2


def log_symmetric(estimate: Values, margin: Values, bound: float) -> tuple[Values, Values]:
    """An interval that is symmetric in the logarithm of the distance from a bound.

    >>> [round(float(end), 2) for end in log_symmetric(2.0, 1.0, bound=0)]
    [1.21, 3.3]
    """
    distance = estimate - bound
    is_at_bound = distance == 0
    # The delta method: the logarithm's margin is the relative margin.
    log_margin = margin / np.where(is_at_bound, np.nan, abs(distance))
    factor = np.exp(np.minimum(log_margin, WIDEST_LOG_MARGIN))
    nearer = bound + distance / factor
    further = bound + distance * factor
    lower = np.where(is_at_bound, estimate - margin, np.minimum(nearer, further))
    upper = np.where(is_at_bound, estimate + margin, np.maximum(nearer, further))
    return lower, upper


def corrected_variance(fold_variance: Values, folds: Values, overlap: Values) -> Values:
    """Nadeau and Bengio's variance of a mean over folds. `overlap` is n_test / (n − n_test).

    More folds remove only the first term: the rest comes from the cohort itself.

    >>> round(corrected_variance(0.01, 100, 10 / 90), 5)
    0.00121
    """
    return fold_variance * (1 / folds + overlap)


def wilson(share: Values, size: Values, level: float = 0.95) -> tuple[Values, Values]:
    """Wilson's interval for a share seen in `size` independent cases.

    >>> [round(float(end), 3) for end in wilson(1.0, 20)]
    [0.839, 1.0]
    """
    weight = normal_quantile(level) ** 2 / size
    centre = (share + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding must not push an end past the share itself, or out of the unit interval.
    lower = np.minimum(centre - margin, share)
    upper = np.maximum(centre + margin, share)
    return np.clip(lower, 0, 1), np.clip(upper, 0, 1)
