"""From the forecast of the mean score to that of the one model which a study trains.

docs/design-model.md has the equations, whose numbers the comments here repeat.
"""

import numpy as np

from lcurve.analysis.design.variances import Measured, cutoff_effect, training_precision
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.scale import Scale
from lcurve.arrays import Floats

FORECAST_WIDENING = 1.1
"""The factor on the forecast's standard deviations, for the design that was chosen as cheapest."""
TRAINING_NOISE = 0.6
"""The SD of the true score between training sets, as a multiple of the standard error that a
validation set of the same size would have."""


def own_belief(
    mean: Belief, scale: Scale, measured: Measured, patients: Floats, widening: float
) -> Belief:
    """About one model's true angle, after training on so many patients (equations 1 and 2)."""
    precision = training_precision(measured)
    link, score = precision.link, scale.value(mean.centre)
    sd = TRAINING_NOISE * np.sqrt(precision.variance(score, patients))
    better = scale.angle(link.score(link.of(score) + sd))
    worse = scale.angle(link.score(link.of(score) - sd))
    variance = ((better - worse) / 2) ** 2
    if measured.metric.has_threshold:
        effect = np.interp(score, *cutoff_effect(measured))
        variance += effect**2 * cutoff_variance(measured, patients)
    return Belief(
        mean.centre,
        below=np.sqrt((widening * mean.below) ** 2 + variance),
        above=np.sqrt((widening * mean.above) ** 2 + variance),
    )


def cutoff_variance(measured: Measured, patients: Floats) -> Floats:
    """That of the angle of a locked cut-off's true specificity, or sensitivity; else 0.

    The cut-off is a quantile of held-out scores, which came from other fits than the final one.
    """
    reference_share = training_precision(measured).reference_share
    if reference_share is None:
        return np.zeros(len(patients))
    return (1 + TRAINING_NOISE**2) / (4 * reference_share * patients)
