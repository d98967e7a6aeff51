"""The slope that turns a model's held-out scores into log odds or log hazards.

It is fitted by maximum likelihood, with a weak normal prior that keeps it finite where the scores
separate the samples perfectly. It is never below a small positive value, so that a model that has
found nothing gives everyone nearly the same risk, and still puts them in its own order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from lcurve.arrays import Codes, Floats
from lcurve.outcomes.survival import breslow, step_at

# These are slopes for each standard deviation of the scores.
PRIOR_SD = 2.5
LEAST_SLOPE = 0.01
_STEEPEST_HAZARD = 20.0

# Scores that vary less than this are rounding errors. The targets that they predict are about 1.
_NO_SPREAD = 1e-12
_MOST_STEPS = 100
_CONVERGED = 1e-10
_SHORTEST_STEP = 1e-6


def martingale_residuals(y: NDArray[Any], risk: Floats) -> Floats:
    """Each sample's events, less those that a Cox model expects at these log relative hazards."""
    expected = step_at(breslow(y, risk), y["time"]) * np.exp(risk)
    return y["event"] - expected


def hazard_slope(scores: Floats, y: NDArray[Any]) -> float:
    """The coefficient of the scores in a Cox model, with Breslow's rule for ties."""
    spread = float(scores.std())
    if spread < _NO_SPREAD:
        return LEAST_SLOPE
    standard = (scores - scores.mean()) / spread

    def gradient(slope: float) -> float:
        return float(standard @ martingale_residuals(y, slope * standard)) - slope / PRIOR_SD**2

    # Beyond this slope, the hazard of the most extreme sample would overflow.
    steepest = min(_STEEPEST_HAZARD, np.log(np.finfo(float).max) / 2 / np.abs(standard).max())
    if gradient(LEAST_SLOPE) <= 0:
        return LEAST_SLOPE / spread
    if gradient(steepest) >= 0:
        return steepest / spread
    return brentq(gradient, LEAST_SLOPE, steepest) / spread


def softmax_calibration(scores: Floats, codes: Codes) -> tuple[float, Floats]:
    """One slope, and an offset for each class, for softmax(slope · scores + offsets).

    `scores` is by (sample, class), and every class must be among the `codes`.
    """
    n_classes = scores.shape[1]
    log_shares = np.log(np.bincount(codes) / len(codes))
    # For two classes, this is the standard deviation of the difference between their scores.
    spread = float(np.sqrt(2 * scores.var(axis=0).sum()))
    if spread < _NO_SPREAD:
        return LEAST_SLOPE, log_shares
    centre = scores.mean(axis=0)
    standard = (scores - centre) / spread

    # By (sample, class, parameter): the slope, then the offsets of all classes but the first.
    of_offsets = np.broadcast_to(np.eye(n_classes)[:, 1:], (*scores.shape, n_classes - 1))
    design = np.concatenate([standard[:, :, None], of_offsets], axis=2)
    start = np.r_[0.0, log_shares[1:] - log_shares[0]]
    fitted = _most_probable(design, codes, start)
    if fitted[0] < LEAST_SLOPE:
        fitted = np.r_[LEAST_SLOPE, start[1:]]
    slope = float(fitted[0]) / spread
    return slope, np.r_[0.0, fitted[1:]] - slope * centre


def _most_probable(design: Floats, codes: Codes, start: Floats) -> Floats:
    """Newton's method for a softmax of `design @ parameters`, with the prior on the first."""
    precision = np.zeros(len(start))
    precision[0] = 1 / PRIOR_SD**2
    samples = np.arange(len(codes))
    observed = design[samples, codes].sum(axis=0)
    rows = design.reshape(-1, len(start))

    def evaluate(parameters: Floats) -> tuple[float, Floats]:
        logits = design @ parameters
        logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        loss = precision @ parameters**2 / 2 - logs[samples, codes].sum()
        return float(loss), np.exp(logs)

    parameters = start
    loss, probabilities = evaluate(parameters)
    for _ in range(_MOST_STEPS):
        expected = np.einsum("ik,ikj->ij", probabilities, design)
        gradient = observed - expected.sum(axis=0) - precision * parameters
        squares = rows.T @ (rows * probabilities.reshape(-1, 1))
        information = squares - expected.T @ expected + np.diag(precision)
        step = np.linalg.lstsq(information, gradient)[0]
        if gradient @ step < _CONVERGED:
            return parameters + step
        length = 1.0
        while (tried := evaluate(parameters + length * step))[0] > loss and length > _SHORTEST_STEP:
            length /= 2
        parameters = parameters + length * step
        loss, probabilities = tried
    return parameters
