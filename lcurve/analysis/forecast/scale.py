"""One scale for all metrics, on which higher is better and the noise is about even (1)."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from lcurve.arrays import Floats
from lcurve.outcomes.metric import Metric

# The angle of a share of 1, or of a loss of 0.
PERFECT = np.pi / 2
# A loss has no worst value, so its angle stops here, at about eleven times the baseline's loss.
LEAST_ANGLE = 0.02


@dataclass(frozen=True)
class Scale:
    """Any metric as an angle.

    A share p is arcsin √p, the transformation that steadies a binomial's variance. A loss is first
    made a share that halves with each `unit` of it. A score without a best end, such as a slope,
    is its arctangent in that unit.

    >>> Scale("share").angle(0.5).round(3), Scale("loss", best=0, unit=0.25).angle(0.25).round(3)
    (np.float64(0.785), np.float64(0.785))
    """

    kind: Literal["share", "loss", "open"]
    best: float = 1.0
    unit: float = 1.0
    """Negative where it takes the other direction: for a loss, where higher is better."""

    @classmethod
    def of(cls, metric: Metric, estimates: Floats, baseline: float | None) -> Self:
        """The scale for a pilot's estimates. `baseline` is the score of finding nothing."""
        if metric.is_share:
            return cls("share")
        direction = 1 if metric.higher_is_better else -1
        finite = estimates[np.isfinite(estimates)]
        if not np.isfinite(metric.best):
            largest = float(abs(finite).max(initial=0))
            return cls("open", unit=direction * (largest or 1.0))
        if metric.low < metric.best < metric.high:
            return cls("open")

        baseline_loss = 0.0 if baseline is None else abs(baseline - metric.best)
        largest_loss = float(abs(finite - metric.best).max(initial=0))
        unit = baseline_loss or largest_loss or 1.0
        return cls("loss", metric.best, -direction * unit)

    def angle(self, value: Any) -> Any:
        if self.kind == "open":
            return np.arctan(value / self.unit)
        if self.kind == "share":
            return np.arcsin(np.sqrt(np.clip(value, 0, 1)))
        loss = np.maximum((value - self.best) / self.unit, 0)
        share = 0.5**loss
        return np.maximum(np.arcsin(np.sqrt(share)), LEAST_ANGLE)

    def value(self, angle: Any) -> Any:
        """The inverse of `angle`."""
        if self.kind == "open":
            steepest = PERFECT - LEAST_ANGLE
            return self.unit * np.tan(np.clip(angle, -steepest, steepest))
        if self.kind == "share":
            return np.sin(np.clip(angle, 0, PERFECT)) ** 2
        share = np.sin(np.clip(angle, LEAST_ANGLE, PERFECT)) ** 2
        return self.best - self.unit * np.log2(share)

    def difference(self, angle: Any, other: Any) -> Any:
        """How much better the first is, in the metric's own units."""
        return np.sign(angle - other) * abs(self.value(angle) - self.value(other))
