"""What one fixed model predicted for new patients, beside what happened to them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Mask
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.predictions import Predictions
from lcurve.outcomes.survival import step_at


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """Arrays with an entry for each sample. The model has seen none of them."""

    outcome: Outcome
    """The truths. Classes must have the model's codes."""
    prediction: NDArray[Any]
    """The code of the class called at the model's own cut-off, a number, or a log hazard ratio."""
    probabilities: Floats | None = None
    """With a column for each class."""
    baseline_hazard: tuple[Floats, Floats] | None = None
    """Times, and the model's cumulative hazard at each for a log hazard ratio of 0."""
    groups: NDArray[Any] | None = None
    """The patient of each sample. By default, each is a patient of its own."""
    batches: NDArray[Any] | None = None
    """If given, scores compare only samples of the same batch."""

    def __len__(self) -> int:
        return len(self.prediction)

    @cached_property
    def patient(self) -> Codes:
        return np.arange(len(self)) if self.groups is None else _codes(self.groups)

    @cached_property
    def batch(self) -> Codes:
        return np.zeros(len(self), dtype=np.intp) if self.batches is None else _codes(self.batches)

    def count_patients(self, among: Mask | None = None) -> int:
        """Those who have one of these samples, or any sample."""
        return len(np.unique(self.patient if among is None else self.patient[among]))

    def code(self, label: str | None) -> int:
        return int(self.outcome.classes.tolist().index(label))

    def is_of_class(self, label: str | None) -> Mask:
        return self.outcome.y == self.code(label)

    def by_patient(self, values: Floats) -> Floats:
        """The sum of each patient's values."""
        return np.bincount(self.patient, values).astype(float)

    def across_batches(self) -> Self:
        return self if self.batches is None else replace(self, batches=None)

    def take(self, rows: Mask) -> Self:
        def part(values: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if values is None else values[rows]

        return replace(
            self,
            outcome=self.outcome.take(rows),
            prediction=self.prediction[rows],
            probabilities=part(self.probabilities),
            groups=part(self.groups),
            batches=part(self.batches),
        )

    def as_tests(self, horizon: float | None = None) -> Predictions:
        """In the form that metrics take: one fit, which tests every sample once."""
        everyone = np.ones((1, len(self)), dtype=bool)

        def read(variable: str, sample: int | None) -> NDArray[Any]:
            if variable == "probability":
                return self._probabilities()[None]
            if variable == "baseline_hazard":
                return np.full((1, len(self)), self._hazard_by(horizon))
            return self.prediction[None]

        return Predictions(
            outcome=self.outcome,
            fold=np.zeros(len(self), dtype=np.intp),
            sample=np.arange(len(self)),
            group=self.patient,
            batch=self.batch,
            done=everyone,
            # Censoring is weighted by that of the "training pool", which here is these patients'.
            is_trainable=everyone,
            model={},
            reader=read,
        )

    # What the model does not give is NaN, and so are the metrics that need it.

    def _probabilities(self) -> Floats:
        if self.probabilities is None:
            return np.full((len(self), len(self.outcome.classes)), np.nan)
        return self.probabilities

    def _hazard_by(self, horizon: float | None) -> float:
        if self.baseline_hazard is None or horizon is None:
            return np.nan
        return float(step_at(self.baseline_hazard, horizon))


def _codes(labels: NDArray[Any]) -> Codes:
    return np.unique(labels, return_inverse=True)[1]
