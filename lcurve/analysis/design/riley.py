"""Riley's criteria: the sizes that limit overfitting, and that let calibration be checked."""

import numpy as np
from scipy import special

from lcurve.analysis.scores.intervals import normal_quantile
from lcurve.claim import LEVEL

SHRINKAGE = 0.9
"""The least factor by which a regression's coefficients should be expected to need shrinking."""
CALIBRATION_HALF_WIDTH = 0.1
"""Of the intervals of the calibration slope, and of observed over expected events."""
# A model that has learnt nothing, or everything, would ask for no finite size.
EXPLAINED_RANGE = (0.01, 0.8)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def size_for_shrinkage(parameters: int, explained: float) -> int:
    """The samples for so many unpenalised parameters, given Cox and Snell's R² (equation 10).

    >>> size_for_shrinkage(24, 0.288)
    623
    """
    explained = float(np.clip(explained, *EXPLAINED_RANGE))
    return int(np.ceil(parameters / ((SHRINKAGE - 1) * np.log(1 - explained / SHRINKAGE))))


def explained_from_auc(auc: float, prevalence: float) -> float:
    """Cox and Snell's R² of a normal score with one variance in cases and controls.

    >>> round(explained_from_auc(0.81, 0.77), 2)
    0.21
    """
    separation = np.sqrt(2) * special.ndtri(np.clip(auc, 0.5, 0.999))
    weights = _WEIGHTS / _WEIGHTS.sum()
    information = 0.0
    for share in (prevalence, 1 - prevalence):
        # The log odds that a patient's own score gives to their true class.
        log_odds = special.logit(share) + separation**2 / 2 + separation * _NODES
        information += share * (weights @ special.log_expit(log_odds) - np.log(share))
    return float(1 - np.exp(-2 * information))


def explained_from_concordance(concordance: float, event_share: float) -> float:
    """Through Royston's D, as Jinks approximates it, and O'Quigley's R².

    >>> round(explained_from_concordance(0.7, 0.3), 2)
    0.12
    """
    lead = max(concordance - 0.5, 0)
    royston_d = 5.5 * lead + 10.26 * lead**3
    log_hazard_variance = royston_d**2 * np.pi / 8
    return float(1 - (1 + log_hazard_variance) ** -event_share)


def size_for_calibration(slope_variance: float, risk: float | None) -> int:
    """The validation patients who measure the slope and, for a `risk`, observed over expected.

    `slope_variance` is that of a calibration slope of 1, times the number of patients.

    >>> size_for_calibration(1.0, None), size_for_calibration(1.0, 0.1)
    (385, 3458)
    """
    ratio_variance = 0.0 if risk is None else (1 - risk) / risk
    standard_error = CALIBRATION_HALF_WIDTH / normal_quantile(LEVEL)
    return int(np.ceil(max(slope_variance, ratio_variance) / standard_error**2))
