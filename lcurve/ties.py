"""The one rule for choosing among values that differ only by rounding.

Processors and libraries add numbers up in different orders, so values that are equal on paper
differ in their last bits, and a plain `argmax` would let the machine choose. Here, a value within
`TOLERANCE` of the best, as a share of it, is tied with it, and the first of those wins. So list
the candidates with the one to prefer first.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lcurve.arrays import Mask

# About ten of the last bits of single precision, in which the kernels work.
TOLERANCE = 1e-6


def are_tied(values: ArrayLike, other: ArrayLike) -> Mask:
    """Whether each value equals `other` but for rounding. NaN equals nothing."""
    return np.isclose(values, other, rtol=TOLERANCE, atol=0)


def are_greatest(values: ArrayLike) -> Mask:
    """Which values are tied with the greatest along the last axis. NaN never is."""
    greatest = np.fmax.reduce(values, axis=-1, keepdims=True)
    return are_tied(values, greatest)


def first_greatest(values: ArrayLike) -> Any:
    """The position of the greatest value along the last axis, or 0 if all are NaN.

    >>> int(first_greatest([0.1, 0.3, 0.1 + 0.2]))
    1
    """
    return are_greatest(values).argmax(axis=-1)


def first_least(values: ArrayLike) -> Any:
    """The position of the least value along the last axis, or 0 if all are NaN.

    >>> first_least([[np.nan, 0.1 + 0.2, 0.3], [2, 3, 1]]).tolist()
    [1, 2]
    """
    return first_greatest(np.negative(values))


def among_greatest(values: ArrayLike, count: int) -> Mask:
    """A mask of the `count` greatest values, none of which may be NaN.

    >>> among_greatest([0.3, 0.1 + 0.2, 0.5, 0.2], 2).tolist()
    [True, False, True, False]
    """
    values = np.asarray(values)
    last_kept = np.partition(values, -count)[-count]
    is_tied = are_tied(values, last_kept)
    is_kept = (values > last_kept) & ~is_tied
    places_left = count - is_kept.sum()
    is_kept[np.flatnonzero(is_tied)[:places_left]] = True
    return is_kept
