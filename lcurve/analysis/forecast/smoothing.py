"""One model's measured points as a smooth curve over N, at the deepest depth (6 to 9)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from lcurve.analysis.forecast.curves import Curves
from lcurve.analysis.forecast.depth_loss import DepthLoss
from lcurve.arrays import Floats

# What is left to gain falls as N to the minus this power.
SIZE_EXPONENT = 0.4

# The prior of the Gaussian process. The level's variance is so large that the level is free.
LEVEL_VARIANCE = 10.0
# The mean and SD of the slope in log N, at the largest size.
TYPICAL_SLOPE = 0.04
SLOPE_SD = 0.07
# The variance that the slope gains with each unit of log N, going back from the largest size.
SLOPE_DRIFT = 0.003

# Most of a point's sampling error is common to all sizes, and moves the curve without bending it.
# The smoother's noise is the rest: 15% of the sampling variance, plus 35% divided by the number of
# times that each sample was tested.
PERSISTENT_NOISE = 0.15
FOLD_NOISE = 0.35
# A shallower depth stands in for the deepest once its loss is added back, with an SD of this
# share of that loss.
RESTORED_LOSS_SD = 0.5
# Depths share their samples, so this share of their noise stays when they are averaged.
SHARED_DEPTH_NOISE = 0.5

# The data explain at least this share of the slope's variance, and leave as much, so that its
# precision is finite and above 0.
LEAST_EXPLAINED = 1e-3


def power_law(log_ratio: Floats) -> Floats:
    """How far a power law rises over this step in log N, if its slope at the start is 1 (7).

    >>> power_law(np.array([0, np.log(4), np.inf])).round(2).tolist()
    [0.0, 1.06, 2.5]
    """
    return (1 - np.exp(-SIZE_EXPONENT * log_ratio)) / SIZE_EXPONENT


class Slope(NamedTuple):
    """Of the angle in log N."""

    estimate: float
    precision: float


@dataclass(frozen=True)
class SmoothCurve:
    """A Gaussian process in log N: a cubic smoothing spline around a power law."""

    largest: float
    log_sizes: Floats
    """log(N / largest) for each size measured."""
    variances: Floats
    """Of each size's angle, from one pilot to the next."""
    precision: Floats
    """The inverse of the points' covariance."""
    coefficients: Floats
    """`precision` times the points' residuals from the prior mean."""
    depth_loss: DepthLoss

    @classmethod
    def of(cls, curves: Curves, model: int) -> Self | None:
        """None for a model without values."""
        is_known = np.isfinite(curves.angle[model])
        if not is_known.any():
            return None
        has_size, has_depth = is_known.any(axis=1), is_known.any(axis=0)
        measured = np.ix_(has_size, has_depth)
        is_known = is_known[measured]
        angle = curves.angle[model][measured]
        size = curves.size[model][measured]
        variance = curves.variance[model][measured]
        repeats = curves.repeats[model][measured]

        reads = curves.reads[has_depth]
        depth_loss = DepthLoss.of(angle, size, reads, curves.depth_variance[model, has_depth])
        loss, _ = depth_loss.at(reads)

        # The depths of each size are pooled into one point, by their precisions (6).
        noise = variance * (PERSISTENT_NOISE + FOLD_NOISE / repeats)
        noise += (RESTORED_LOSS_SD * loss) ** 2
        weights = np.where(is_known, 1 / noise, 0)
        weights /= weights.sum(axis=1, keepdims=True)

        def pooled(values: Floats) -> Floats:
            return np.nansum(weights * values, axis=1)

        share_left = SHARED_DEPTH_NOISE + (1 - SHARED_DEPTH_NOISE) * weights
        point_noise = pooled(share_left * noise)
        point_angle = pooled(angle + loss)
        point_size = pooled(size)

        largest = float(point_size.max())
        log_sizes = np.log(point_size / largest)
        covariance = _kernel(log_sizes, log_sizes) + np.diag(point_noise)
        precision = np.linalg.inv(covariance).astype(np.float64)
        coefficients = precision @ (point_angle - _prior_mean(log_sizes))
        return cls(largest, log_sizes, pooled(variance), precision, coefficients, depth_loss)

    def log_size(self, N: Floats) -> Floats:
        """Where these sizes lie on the curve, which ends at the largest size measured."""
        return np.minimum(np.log(N / self.largest), 0)

    def at(self, log_sizes: Floats) -> Floats:
        """The posterior mean (7)."""
        return _prior_mean(log_sizes) + _kernel(log_sizes, self.log_sizes) @ self.coefficients

    def variance_at(self, log_sizes: Floats) -> Floats:
        """The pilot's sampling variance, which no smoothing removes (8)."""
        distances = np.subtract.outer(log_sizes, self.log_sizes)
        nearness = special.softmax(-(distances**2), axis=1)
        below_smallest = np.maximum(self.log_sizes.min() - log_sizes, 0)
        return nearness @ self.variances + (SLOPE_SD * below_smallest) ** 2

    def slope(self) -> Slope:
        """Over the last doubling, by the data alone: the posterior with its prior divided out (9).

        The prior that belongs here is the fitted one, which `Posterior` adds.
        """
        doubling = np.log(2)
        ends = np.array([-doubling, 0])
        contrast = np.array([-1, 1]) / doubling
        prior_mean = contrast @ _prior_mean(ends)
        prior_variance = contrast @ _kernel(ends, ends) @ contrast

        cross_covariance = contrast @ _kernel(ends, self.log_sizes)
        shift = cross_covariance @ self.coefficients
        explained = cross_covariance @ self.precision @ cross_covariance / prior_variance
        explained = np.clip(explained, LEAST_EXPLAINED, 1 - LEAST_EXPLAINED)
        return Slope(
            estimate=float(prior_mean + shift / explained),
            precision=float(explained / (1 - explained) / prior_variance),
        )


def _prior_mean(log_sizes: Floats) -> Floats:
    return TYPICAL_SLOPE * power_law(log_sizes)


def _kernel(first: Floats, second: Floats) -> Floats:
    """The prior covariance between two lists of log sizes, none of them above 0 (7)."""
    uncertain_slope = SLOPE_SD**2 * np.outer(power_law(first), power_law(second))
    nearer = np.minimum.outer(-first, -second)
    further = np.maximum.outer(-first, -second)
    integrated_wiener = SLOPE_DRIFT * nearer**2 * (3 * further - nearer) / 6
    return LEVEL_VARIANCE + uncertain_slope + integrated_wiener
