"""What one model loses with fewer reads than the deepest depth measured (4, 5)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lcurve.arrays import Floats

# The mixture's components, all equally likely before any data. The losses are those at the
# shallowest depth, from too small to see to most of the way from a perfect score to chance.
LEAST_LOSS = 0.004
GREATEST_LOSS = 0.6
LOSS_STEPS = 14
# The loss falls as reads to the minus this power. Poisson noise alone would give 1.
DEPTH_EXPONENTS = (0.25, 0.5, 0.75, 1.0)
# Real losses stray from a power law: the SD of that, as a share of the loss.
DEPTH_MISFIT = 0.3
# The length scale of that misfit, in powers of ten of reads.
MISFIT_DECADES = 1.0
# Every gap has the deepest depth's noise in it, which is this share of its variance.
SHARED_GAP_NOISE = 0.5
# The variance of a gap that was measured at no size: so large that it says nothing.
UNMEASURED_VARIANCE = 1.0


@dataclass(frozen=True)
class DepthLoss:
    """A mixture of power laws in reads, each with a Gaussian process for its misfit."""

    reads: Floats
    """Those measured, ascending."""
    gaps: Floats
    """The deepest depth's angle less each other's."""
    gap_covariance: Floats

    @classmethod
    def of(cls, angle: Floats, size: Floats, reads: Floats, gap_variance: Floats) -> Self:
        """From angles and sizes over (N, depth). Larger sizes count for more (4)."""
        gaps_by_size = angle[:, -1:] - angle[:, :-1]
        weights = np.where(np.isfinite(gaps_by_size), size[:, :-1], 0)
        gaps = np.nansum(weights * gaps_by_size, axis=0) / np.maximum(weights.sum(axis=0), 1)

        variance = np.where(weights.any(axis=0), gap_variance[:-1], UNMEASURED_VARIANCE)
        shared = SHARED_GAP_NOISE * np.minimum.outer(variance, variance)
        own = (1 - SHARED_GAP_NOISE) * np.diag(variance)
        return cls(reads, gaps, shared + own)

    def at(self, reads: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and variance of the loss (5)."""
        if self.reads[0] >= self.reads[-1]:
            return np.zeros(len(reads)), np.zeros(len(reads))
        ascending, position = np.unique(reads, return_inverse=True)
        probabilities, means, variances = self._components(ascending)
        mean = probabilities @ means
        variance = probabilities @ (variances + (means - mean) ** 2)

        # Fewer reads never overtake more.
        mean = largest_from_here_on(np.maximum(mean, 0))
        return mean[position], np.maximum(variance, 0)[position]

    def _components(self, reads: Floats) -> tuple[Floats, Floats, Floats]:
        """Each component's posterior probability, and its means and variances at these reads."""
        measured = self.reads[:-1]
        prior_measured = self._power_laws(measured)
        prior_asked = self._power_laws(reads)
        covariance = _misfit(measured, prior_measured, measured, prior_measured)
        covariance += self.gap_covariance
        cross_covariance = _misfit(reads, prior_asked, measured, prior_measured)

        precision = np.linalg.inv(covariance)
        residuals = self.gaps - prior_measured
        coefficients = np.einsum("cij,cj->ci", precision, residuals)
        squared_distance = (coefficients * residuals).sum(axis=1)
        log_determinant = np.linalg.slogdet(covariance)[1]
        probabilities = special.softmax(-(squared_distance + log_determinant) / 2)

        means = prior_asked + np.einsum("cij,cj->ci", cross_covariance, coefficients)
        explained = ((cross_covariance @ precision) * cross_covariance).sum(axis=2)
        variances = (DEPTH_MISFIT * prior_asked) ** 2 - explained
        return probabilities, means, variances

    def _power_laws(self, reads: Floats) -> Floats:
        """The prior mean loss, by component and depth."""
        shallowest, deepest = self.reads[0], self.reads[-1]
        exponents = np.array(DEPTH_EXPONENTS)[:, None]
        # Each shape is 1 at the shallowest depth, and 0 at the deepest.
        shapes = ((deepest / reads) ** exponents - 1) / ((deepest / shallowest) ** exponents - 1)
        losses = np.geomspace(LEAST_LOSS, GREATEST_LOSS, LOSS_STEPS)
        return np.concatenate([loss * shapes for loss in losses])


def _misfit(reads: Floats, means: Floats, other_reads: Floats, other_means: Floats) -> Floats:
    """By component, the covariance of the misfits at two lists of depths."""
    decades = np.subtract.outer(np.log10(reads), np.log10(other_reads))
    correlation = np.exp(-((decades / MISFIT_DECADES) ** 2) / 2)
    return DEPTH_MISFIT**2 * means[:, :, None] * other_means[:, None, :] * correlation


def largest_from_here_on(values: Floats) -> Floats:
    """
    >>> largest_from_here_on(np.array([5, 1, 3, 2])).tolist()
    [5, 3, 3, 2]
    """
    return np.maximum.accumulate(values[::-1])[::-1]
