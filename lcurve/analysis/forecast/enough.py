"""The size from which little is left to gain, and the depth from which little is lost (17)."""

from typing import NamedTuple

import numpy as np

from lcurve.analysis.forecast.depth_loss import largest_from_here_on
from lcurve.analysis.forecast.posterior import Posterior
from lcurve.arrays import Floats

# Advice on depth must hold for studies of these multiples of the pilot's largest size.
ADVISED_MULTIPLES = (1, 4)


class Enough(NamedTuple):
    """Over ascending sizes or depths."""

    given_up: Floats
    """The most that each falls short of the last, with some assurance, in the metric's units."""
    first: int
    """The position from which all are within the margin."""


def enough_samples(
    posterior: Posterior, model: int, sizes: Floats, margin: float, assurance: float
) -> Enough:
    """At the deepest depth. The last of `sizes` is infinite."""
    deepest = np.full_like(sizes, posterior.smooth[model].depth_loss.reads[-1])
    centre = posterior.predict(model, sizes, deepest).centre
    most_to_gain = posterior.still_to_gain(model, sizes).quantile(assurance)
    given_up = posterior.curves.scale.difference(centre + most_to_gain, centre)
    return Enough(given_up, _first_within(given_up, margin))


def enough_reads(
    posterior: Posterior, model: int, reads: Floats, largest: int, margin: float, assurance: float
) -> Enough:
    """`largest` is the largest size measured."""
    given_up = np.zeros(len(reads))
    for multiple in ADVISED_MULTIPLES:
        terms = posterior.terms(model, np.full_like(reads, multiple * largest), reads)
        at_deepest = terms.belief(posterior.weights).centre[-1]
        most_lost = terms.lost(posterior.weights).quantile(assurance)
        in_units = posterior.curves.scale.difference(at_deepest, at_deepest - most_lost)
        given_up = np.maximum(given_up, in_units)
    given_up[-1] = 0
    return Enough(given_up, _first_within(given_up, margin))


def _first_within(given_up: Floats, margin: float) -> int:
    return int(np.argmax(largest_from_here_on(given_up) <= margin))
