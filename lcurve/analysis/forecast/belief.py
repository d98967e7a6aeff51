"""The distribution of a true mean score, as an angle (16)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from lcurve.analysis.forecast.scale import Scale
from lcurve.arrays import Floats, Mask

# Errors have the tails of Student's t, since a few curves take off or stall.
TAIL_DEGREES = 8
# A belief without any spread still has a chance of 0 or 1, and no division by zero.
LEAST_SD = 1e-9


@dataclass(frozen=True)
class Belief:
    """A two-piece Student's t: its median, and a standard deviation for each side."""

    centre: Floats
    below: Floats
    above: Floats

    @property
    def variance(self) -> Floats:
        """The mean square about the median."""
        return (self.below**2 + self.above**2) / 2

    def quantile(self, probability: float | Floats) -> Floats:
        t = special.stdtrit(TAIL_DEGREES, probability)
        return self.centre + t * self._t_scale(is_below=probability < 0.5)

    def chance_of(self, angle: float | Floats) -> Floats:
        """The probability of this angle or a better one."""
        t = (self.centre - angle) / self._t_scale(is_below=angle < self.centre)
        return special.stdtr(TAIL_DEGREES, t)

    def interval(self, scale: Scale, level: float) -> tuple[Floats, Floats, Floats]:
        """The estimate, lower end and upper end, in the metric's own units."""
        tail = (1 - level) / 2
        worse = scale.value(self.quantile(tail))
        better = scale.value(self.quantile(1 - tail))
        return scale.value(self.centre), np.minimum(worse, better), np.maximum(worse, better)

    def _t_scale(self, is_below: Mask | bool) -> Floats:
        """The scale that gives Student's t the standard deviation of this side."""
        sd = np.maximum(np.where(is_below, self.below, self.above), LEAST_SD)
        return sd * np.sqrt((TAIL_DEGREES - 2) / TAIL_DEGREES)
