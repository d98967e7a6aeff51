"""The most harmful predictions for samples that got none, so that a failure cannot flatter."""

from dataclasses import replace

import numpy as np

from lcurve.analysis.validation.patients import ValidationSet
from lcurve.arrays import Mask
from lcurve.outcomes.metric import Metric
from lcurve.outcomes.survival import Survival, status_at

# Puts a made-up prediction just beyond the real ones, so that it earns nothing from a tie.
BEYOND = 1e-6


def at_worst(metric: Metric, patients: ValidationSet, has_prediction: Mask) -> ValidationSet:
    """The same patients, with a prediction for every sample.

    A class is called wrongly, and with certainty. A number or a risk has no worst value, so it is
    put at the more harmful end of the range of the other samples' predictions.
    """
    if patients.outcome.has_classes:
        return _with_wrong_calls(metric, patients, has_prediction)
    given = patients.prediction[has_prediction]
    lowest, highest = given.min(), given.max()
    y = patients.outcome.y
    if isinstance(patients.outcome, Survival):
        # Among themselves they are in the wrong order too: the longer lived, the higher the risk.
        rank = np.lexsort((~y["event"], y["time"])).argsort() / len(y)
        high, low = highest + BEYOND * (1 + rank), lowest - BEYOND * (2 - rank)
        worst = np.where(_fares_badly(metric, patients), low, high)
    else:
        worst = np.where(y > (lowest + highest) / 2, lowest, highest)
    return replace(patients, prediction=np.where(has_prediction, patients.prediction, worst))


def _with_wrong_calls(
    metric: Metric, patients: ValidationSet, has_prediction: Mask
) -> ValidationSet:
    classes, truth = patients.outcome.classes.tolist(), patients.outcome.y
    wrong = (truth + 1) % len(classes)
    if metric.label is not None:
        code = classes.index(metric.label)
        wrong = np.where(truth == code, wrong, code)
    calls = np.where(has_prediction, patients.prediction, wrong)
    if patients.probabilities is None:
        return replace(patients, prediction=calls)

    codes = np.arange(len(classes))
    if metric.is_pairwise:
        # Last among the scores for its own class, and first among those for every other.
        worst = np.where(codes == truth[:, None], -BEYOND, 1 + BEYOND)
    else:
        worst = np.where(codes == wrong[:, None], 1.0, 0.0)
    probabilities = np.where(has_prediction[:, None], patients.probabilities, worst)
    return replace(patients, prediction=calls, probabilities=probabilities)


def _fares_badly(metric: Metric, patients: ValidationSet) -> Mask:
    """Whether each sample is outlived by more of those it is compared with than it outlives."""
    y = patients.outcome.y
    if metric.horizon is not None:
        return status_at(y, metric.horizon)[0]
    fares_badly = np.zeros(len(y), dtype=bool)
    for batch in np.unique(patients.batch):
        rows = patients.batch == batch
        time, event = y["time"][rows], y["event"][rows]
        event_times, censored_times = np.sort(time[event]), np.sort(time[~event])
        outlives = event_times.searchsorted(time, "left")
        later_events = len(event_times) - event_times.searchsorted(time, "right")
        still_followed = len(censored_times) - censored_times.searchsorted(time, "left")
        fares_badly[rows] = event & (later_events + still_followed > outlives)
    return fares_badly
