"""A number, such as tumour purity or a drug's IC50."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats
from lcurve.errors import InputError
from lcurve.outcomes.base import (
    Columns,
    Estimators,
    Outcome,
    Sheet,
    Simulated,
    Stored,
    TestSet,
    by_name,
    follows,
)
from lcurve.outcomes.metric import FIT_SECONDS, Metric, calibration_slope, loss, ratio
from lcurve.outcomes.predictions import Predictions, quotient, sums_by
from lcurve.outcomes.variables import CELL, Variable, cell_number
from lcurve.text import data_key

QUANTILES = 5
SIMULATED_NOISE_SD = 0.5


def _errors(tests: Predictions) -> tuple[Floats, Floats]:
    """Each test's error and weight. Within batches, a batch's mean error is not counted."""
    errors, weights = tests.read("predicted_response") - tests.y, _weights(tests)
    if not tests.batch.any():
        return errors, weights
    # Taking out the mean of n samples leaves (n − 1) / n of their variance.
    sizes = _batch_sizes(tests)
    return tests.centred(errors, weights) * np.sqrt(sizes / np.maximum(sizes - 1, 1)), weights


def _batch_sizes(tests: Predictions) -> NDArray[np.intp]:
    return np.bincount(tests.batch[np.unique(tests.sample, return_index=True)[1]])[tests.batch]


def _weights(tests: Predictions) -> Floats:
    is_scored = tests.done & (_batch_sizes(tests) > 1)
    return is_scored.astype(float)


def _squared_errors(metric: Metric, tests: Predictions) -> list[Floats]:
    errors, weights = _errors(tests)
    return [errors**2 * weights, weights]


def _absolute_errors(metric: Metric, tests: Predictions) -> list[Floats]:
    errors, weights = _errors(tests)
    return [abs(errors) * weights, weights]


def _explained(metric: Metric, tests: Predictions) -> list[Floats]:
    errors, weights = tests.read("predicted_response") - tests.y, _weights(tests)
    errors = tests.centred(errors, weights) if tests.batch.any() else errors
    total = tests.centred(tests.y, weights) ** 2
    return [(total - errors**2) * weights, total * weights]


def _linear_slope(metric: Metric, tests: Predictions) -> list[Floats]:
    predicted, weights = tests.read("predicted_response"), _weights(tests)
    centred = tests.centred(predicted, weights)
    # What is left of equal predictions is rounding error.
    centred *= abs(centred) > 1e-9 * abs(predicted)
    return [centred * tests.centred(tests.y, weights) * weights, centred**2 * weights]


def _root_of_ratio(metric: Metric, sums: Floats) -> Floats:
    return np.sqrt(ratio(metric, sums))


_MEAN = "always predicting the mean"


@dataclass(frozen=True, eq=False)
class Response(Outcome):
    name = "response"
    noun = "a number"
    keys = ("response",)
    held_to_range = "predicted_response"
    estimators = Estimators(
        "scikit-learn regressor", "sklearn.svm:SVR", "RegressorMixin", tag="regressor"
    )
    variables = (
        cell_number("r2", "Share of the test set's variance that the predictions explain"),
        cell_number("rmse", "Root mean squared error"),
        cell_number("mae", "Mean absolute error"),
        Variable(
            "predicted_response", (*CELL, "sample"), "float32", np.nan, "NaN where not tested"
        ),
        Variable("response", ("sample",), "float64", np.nan, "The sample's measured value"),
    )
    metrics: ClassVar = by_name(
        Metric(
            "r2", "R²", _explained, low=-np.inf, is_pooled=True, is_skewed=True,
            has_own_prior=True, baseline_name=_MEAN,
            normal_variance=lambda r2: 4 * r2 * (1 - r2) ** 2,
        ),
        loss(
            "rmse", "RMSE", _squared_errors, combine=_root_of_ratio, is_pooled=True,
            is_skewed=True, baseline_name=_MEAN,
            # Few cases understate how heavy the tail of errors is: take it as at least normal.
            least_variance=lambda rmse, cases: rmse**2 / (2 * cases),
            normal_variance=lambda rmse: rmse**2 / 2,
        ),
        loss(
            "mae", "mean absolute error", _absolute_errors, is_pooled=True, is_skewed=True,
            baseline_name="always predicting the median",
            least_variance=lambda mae, cases: mae**2 * (np.pi / 2 - 1) / cases,
            normal_variance=lambda mae: mae**2 * (np.pi / 2 - 1),
        ),
        calibration_slope(_linear_slope),
        FIT_SECONDS,
    )  # fmt: skip
    default_metric = ranking_metric = "r2"
    summary_metrics = ("r2", "rmse")

    @staticmethod
    def is_target(y: NDArray[Any]) -> bool:
        return y.dtype.kind == "f"

    @staticmethod
    def tuning_score(y: NDArray[Any], predicted: NDArray[Any]) -> float:
        """Minus the mean squared error."""
        return -float(np.mean((predicted - y) ** 2))

    @classmethod
    def read_columns(cls, sheet: Sheet) -> Columns:
        return {"response": sheet.numbers(sheet.cells("response"))}

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        return cls(columns["response"].to_numpy(dtype=float))

    @classmethod
    def simulate(cls, patients: Simulated, random: np.random.Generator) -> Stored:
        noise = random.normal(0, SIMULATED_NOISE_SD, len(patients.risk))
        return {"response": (patients.risk + noise).round(3)}

    @classmethod
    def from_stored(cls, read: Callable[[str], NDArray[Any]]) -> Self:
        return cls(read("response"))

    def stored(self) -> Stored:
        return {"response": self.y}

    def describe(self) -> str:
        return f"with values from {self.y.min():.4g} to {self.y.max():.4g}"

    def check_learnable(self, columns: Mapping[str, str]) -> None:
        if np.ptp(self.y) == 0:
            raise InputError(
                f"Column {columns['response']!r} is {self.y[0]:g} for every sample, so there is "
                f"nothing to predict. Name another column in {data_key('response')}."
            )

    @property
    def strata(self) -> Codes:
        """Quantiles. Equal values stay together, so there may be fewer than `QUANTILES`."""
        ordered = np.sort(self.y)
        middle_rank = (ordered.searchsorted(self.y) + ordered.searchsorted(self.y, "right")) / 2
        return np.unique(middle_rank * QUANTILES // len(self.y), return_inverse=True)[1]

    @property
    def strata_names(self) -> list[str]:
        parts = (self.y[self.strata == stratum] for stratum in np.unique(self.strata))
        return [f"{part.min():.4g} to {part.max():.4g}" for part in parts]

    @property
    def contrasts(self) -> pd.DataFrame:
        return pd.DataFrame({"response": self.y}).rank()

    def score_fit(
        self, fitted: Any, inputs: tuple[Any, ...], test: TestSet, model: Any
    ) -> dict[str, Any]:
        values, truth = fitted.predict(*inputs)[0].astype(np.float32), self.y[test.rows]
        if not np.isfinite(values).all():
            raise ValueError("the model returned predictions that are not finite")
        errors = values - truth
        return {
            "predicted_response": values,
            "r2": 1 - quotient(np.mean(errors**2), truth.var()),
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": np.mean(abs(errors)),
        }

    def constant_rules(self, batch: Codes) -> Stored:
        means = (sums_by(batch, self.y[None])[0] / np.maximum(np.bincount(batch), 1))[batch]
        return {"predicted_response": np.stack([means, means + np.median(self.y - means)])}

    def predicted_and_observed(
        self, metric: Metric, tests: Predictions
    ) -> tuple[Floats, NDArray[Any], Floats]:
        predicted, weights = tests.read("predicted_response"), _weights(tests)
        if not tests.batch.any():
            return predicted, tests.y, weights
        centred = (tests.centred(each, weights) + self.y.mean() for each in (predicted, tests.y))
        return next(centred), next(centred), weights

    def without_batches(
        self, tests: Predictions, truth: NDArray[Any], predicted: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any], Codes]:
        predicted, truth, _ = self.predicted_and_observed(self.metrics["r2"], tests)
        return truth, predicted, np.zeros_like(tests.batch)

    def for_function(self, read: Callable[[str], NDArray[Any]]) -> tuple[Any, Any]:
        return self.y, read("predicted_response")

    def perfect_prediction(self) -> Stored:
        return {"predicted_response": self.y}

    def is_given_away_by(self, values: NDArray[Any]) -> bool:
        return follows(values, self.y)
