"""The sampling variances of a pilot's angles, alone (2) and in pairs (3)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lcurve.analysis.forecast.scale import Scale
from lcurve.analysis.scores.resampled import ResampledScores
from lcurve.arrays import Floats
from lcurve.outcomes.metric import mean_present
from lcurve.outcomes.predictions import quotient

# Folds that agree exactly must not make an angle certain: its SD is at least 0.003.
LEAST_VARIANCE = 1e-5
# A pair's variance is steadied by one imagined fold, with this share of a cell's own variance.
PAIRED_SHARE = 0.5
_SIZE_AXIS = 1
_DEPTH_AXIS = 2


@dataclass(frozen=True)
class Noise:
    """Arrays run over (model, N, depth)."""

    variance: Floats
    """Of each angle, from one pilot to the next."""
    deviations: Floats
    """With a last axis of folds: each fold's angle less the mean."""
    sizes: Floats
    """The samples trained on, or 0 where there is no value."""
    overlap: float
    """The share of the variance between folds that no number of folds removes."""

    @classmethod
    def of(cls, scores: ResampledScores, scale: Scale) -> Self:
        """The delta method carries the scores' variances over to their angles."""
        estimate = scores.estimate
        error = np.sqrt(scores.cohort_variance)
        if scale.kind == "share":
            # The derivative is infinite at 0 and 1, so it is taken one case short of them.
            per_case = np.maximum(estimate * (1 - estimate), 1 / scores.effective_cases)
            derivative = 1 / (2 * np.sqrt(per_case))
        else:
            rise = scale.angle(estimate + error) - scale.angle(estimate - error)
            derivative = quotient(rise, 2 * error)

        variance = np.nan_to_num((derivative * error) ** 2)
        deviations = scores.by_fold - estimate[..., None]
        return cls(
            variance=np.maximum(variance, LEAST_VARIANCE),
            deviations=deviations * derivative[..., None],
            sizes=np.where(np.isfinite(estimate), scores.n_train, 0),
            overlap=float(np.nanmax(scores.overlap, initial=0)),
        )

    def between_depths(self) -> Floats:
        """By model and depth: the variance of the gap to the deepest, over the sizes together."""
        is_measured = self.sizes.any(axis=_SIZE_AXIS)
        positions = np.arange(self.sizes.shape[_DEPTH_AXIS])
        deepest = np.where(is_measured, positions, 0).max(axis=-1)
        at_deepest = np.take_along_axis(self.deviations, deepest[:, None, None, None], _DEPTH_AXIS)
        gaps = _weighted_mean(self.deviations - at_deepest, self.sizes[..., None], _SIZE_AXIS)
        return self._paired_variance(gaps)

    def between_models(self) -> float:
        """The variance of the gap between two models at the larger sizes: the median pair's."""
        weights = self.sizes[..., None] ** 2
        levels = _weighted_mean(self.deviations, weights, (_SIZE_AXIS, _DEPTH_AXIS))
        first, second = np.triu_indices(len(levels), 1)
        variances = self._paired_variance(levels[first] - levels[second])
        return float(np.median(variances)) if len(variances) else 0.0

    def _paired_variance(self, gaps: Floats) -> Floats:
        """Nadeau and Bengio's variance of the mean of gaps that have a last axis of folds (3)."""
        folds = np.maximum(np.isfinite(gaps).sum(axis=-1), 1)
        centred = gaps - mean_present(gaps, -1)[..., None]
        squares = np.nansum(centred**2, axis=-1)
        from_folds = squares * (1 / folds + self.overlap)
        imagined = PAIRED_SHARE * self.variance.mean()
        return (from_folds + imagined) / folds


def _weighted_mean(values: Floats, weights: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Over the values that are present."""
    total = np.nansum(values * weights, axis)
    return quotient(total, np.where(np.isfinite(values), weights, 0).sum(axis))
