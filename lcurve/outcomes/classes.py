"""Classes, such as subtypes or case and control."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats
from lcurve.errors import InputError
from lcurve.outcomes import class_metrics
from lcurve.outcomes.base import (
    Columns,
    Estimators,
    Outcome,
    Sheet,
    Simulated,
    Stored,
    TestSet,
    by_name,
)
from lcurve.outcomes.class_metrics import SMALLEST_PROBABILITY
from lcurve.outcomes.metric import FIT_SECONDS, Metric
from lcurve.outcomes.predictions import Predictions, balancing_weights, sums_by
from lcurve.outcomes.thresholds import fewest_references
from lcurve.outcomes.variables import CELL, Variable, cell_number
from lcurve.text import counted, data_key, listing, option, suggestion

# More values than this, each with few samples, are measurements or ids.
MOST_SMALL_CLASSES = 10
SMALL_CLASS = 5
_MEASUREMENT = re.compile(r"[<>≤≥]?=? ?[+\-−]?(\d[\d.,' ]*|[.,]\d+)([eE][+-]?\d+)? ?%?")


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    name = "classes"
    noun = "classes"
    keys = ("label",)
    has_classes = True
    estimators = Estimators(
        "scikit-learn classifier", "sklearn.svm:LinearSVC", "ClassifierMixin", tag="classifier"
    )
    variables = (
        cell_number("accuracy", "Share of test samples classified correctly"),
        cell_number("balanced_accuracy", "Mean recall over the classes in the test set"),
        cell_number("macro_f1", "Mean F1 over the classes in the test set"),
        cell_number("auc", "Mean one-against-rest area under the ROC curve"),
        cell_number("log_loss", "Mean negative log probability of the true class"),
        cell_number("expected_cost", "Mean cost per sample under the model's priors and costs"),
        cell_number("recall", "Share of a class's test samples that were found", "label"),
        cell_number("precision", "Share of the calls of a class that were right", "label"),
        cell_number("f1", "Harmonic mean of a class's recall and precision", "label"),
        Variable("confusion", (*CELL, "label", "predicted"), "int32", 0, "Test samples by outcome"),
        Variable(
            "prediction", (*CELL, "sample"), "int16", -1, "Position in `label`; -1 where not tested"
        ),
        Variable(
            "probability", (*CELL, "sample", "label"), "float32", np.nan, "Class probabilities"
        ),
        Variable("truth", ("sample",), "object", "", "The sample's label"),
    )
    metrics: ClassVar = by_name(*class_metrics.METRICS, FIT_SECONDS)
    default_metric = "accuracy"
    summary_metrics = ("accuracy", "balanced_accuracy")
    ranking_metric = "auc"

    names: NDArray[np.object_]
    """Sorted. `y` holds positions in it."""

    @staticmethod
    def is_target(y: NDArray[Any]) -> bool:
        return y.dtype.kind not in "fV"

    @classmethod
    def strata_of(cls, y: NDArray[Any]) -> Codes:
        return y

    @staticmethod
    def tuning_score(y: NDArray[Any], predicted: NDArray[Any]) -> float:
        """Accuracy."""
        return float(np.mean(predicted == y))

    @classmethod
    def of(cls, labels: Any) -> Self:
        names, y = np.unique(np.asarray(labels).astype(str), return_inverse=True)
        return cls(y, names.astype(object))

    @classmethod
    def read_columns(cls, sheet: Sheet) -> Columns:
        return {"label": sheet.classes(sheet.cells("label"))}

    @classmethod
    def from_columns(cls, columns: Columns) -> Self:
        labels = columns["label"]
        outcome = cls.of(labels)
        sizes = np.bincount(outcome.y)
        if len(sizes) <= MOST_SMALL_CLASSES:
            return outcome
        held = f"Column {labels.name!r} has {len(sizes):,} different values in {counted(labels)}"
        are_numbers = np.mean([bool(_MEASUREMENT.fullmatch(cell)) for cell in labels]) > 0.9
        if are_numbers and (sizes.mean() < SMALL_CLASS or np.median(sizes) == 1):
            raise InputError(
                f"{held}, so it is a measurement and not classes. To predict the number, name it "
                f"in {data_key('response')} in place of the label; or cut it into a few classes."
            )
        if len(sizes) > 0.8 * len(labels):
            raise InputError(
                f"{held}, so it holds ids and not classes. Name the column of classes in "
                f"{data_key('label')}."
            )
        return outcome

    @classmethod
    def simulate(cls, patients: Simulated, random: np.random.Generator) -> Stored:
        return {"label": patients.labels}

    @classmethod
    def from_stored(cls, read: Callable[[str], NDArray[Any]]) -> Self:
        return cls.of(read("truth"))

    def stored(self) -> Stored:
        return {"truth": self.names[self.y]}

    def describe(self) -> str:
        return f"in {counted(self.names, 'class', 'classes')}"

    def check_learnable(self, columns: Mapping[str, str]) -> None:
        if len(self.names) < 2:
            raise InputError(
                f"Every labelled sample is {self.names[0]!r}, so there is nothing to classify. "
                "Set data.label to a column with at least two classes."
            )

    @property
    def classes(self) -> NDArray[np.object_]:
        return self.names

    @property
    def strata(self) -> Codes:
        return self.y

    @property
    def strata_names(self) -> list[str]:
        return self.names.tolist()

    @property
    def required_strata(self) -> dict[int, str]:
        return {code: f"Class {name!r}" for code, name in enumerate(self.names)}

    def code(self, label: str) -> int:
        return self.names.tolist().index(label)

    def joined(self, other: Self) -> Self:
        folded = {name.casefold(): code for code, name in enumerate(self.names)}
        exact = {name: code for code, name in enumerate(self.names)}
        codes = np.array([exact.get(name, folded.get(name.casefold(), -1)) for name in other.names])
        if (codes < 0).any():
            raise InputError(
                "The external cohort has classes that the pilot lacks: "
                f"{listing(other.names[codes < 0])}. The pilot's are {listing(self.names)}. "
                "Rename them, or leave their samples out with `exclude`."
            )
        return replace(self, y=np.concatenate([self.y, codes[other.y]]))

    def checked(self, metric: Metric) -> Metric:
        if metric.label is None:
            return metric
        if (label := str(metric.label)) not in self.names:
            raise InputError(
                f"{metric.label!r} is not a class of this cohort. {suggestion(label, self.names)}"
            )
        is_case = self.y == self.code(label)
        for name, references in (("at_specificity", ~is_case), ("at_sensitivity", is_case)):
            level = getattr(metric, name)
            if level is not None and references.sum() < fewest_references(level):
                kind = "of other classes" if name == "at_specificity" else f"of {label!r}"
                raise InputError(
                    f"A threshold for {option(name, level)} takes at least "
                    f"{fewest_references(level):,} samples {kind}, and the cohort has "
                    f"{references.sum():,}. Ask for at most "
                    f"{np.floor(100 * references.sum() / (references.sum() + 1)) / 100:g}."
                )
        return replace(metric, label=label)

    @property
    def contrasts(self) -> pd.DataFrame:
        return pd.DataFrame(np.eye(len(self.names))[self.y], columns=self.names)

    def score_fit(
        self, fitted: Any, inputs: tuple[Any, ...], test: TestSet, model: Any
    ) -> dict[str, Any]:
        called, probabilities = fitted.predict(*inputs)
        truth, n_classes = self.y[test.rows], len(self.names)
        values = class_scores(truth, called, n_classes)
        shares = np.bincount(self.y[test.is_testable], minlength=n_classes) / test.is_testable.sum()
        cost = expected_cost(values["confusion"], model.priors, model.costs, shares)
        values |= {"expected_cost": cost, "prediction": called.astype(np.int16)}
        if probabilities is None:
            return values
        if not np.isfinite(probabilities).all():
            raise ValueError("the model returned probabilities that are not finite")
        return values | {
            "probability": probabilities.astype(np.float32),
            "log_loss": log_loss(truth, probabilities),
            "auc": auc(truth, probabilities) if test.has_pairs else np.nan,
        }

    def constant_rules(self, batch: Codes) -> Stored:
        one_hot = np.eye(len(self.names))[self.y] * self.batch_weights(batch)[:, None]
        held = sums_by(batch, one_hot.T).T[batch]
        commonest_first = np.argsort(-one_hot.sum(axis=0), kind="stable")
        # A batch that lacks the rule's class gets its own commonest.
        calls = [np.where(held[:, k] > 0, k, held.argmax(axis=1)) for k in commonest_first]
        shares = held / np.maximum(held.sum(axis=1, keepdims=True), 1e-12)
        # Rounding errors must not put batches of the same composition in an order.
        probability = np.broadcast_to(shares.round(12), (len(calls), *held.shape))
        return {"prediction": np.array(calls), "probability": probability}

    def predicted_and_observed(
        self, metric: Metric, tests: Predictions
    ) -> tuple[Floats, NDArray[Any], Floats]:
        code = self.code(str(metric.label))
        chance = tests.read("probability")[..., code]
        return chance, tests.y == code, class_metrics.weights_of(metric, tests)

    def for_function(self, read: Callable[[str], NDArray[Any]]) -> tuple[Any, Any]:
        return self.names.astype(str)[self.y], self.names.astype(str)[read("prediction")]

    def perfect_prediction(self) -> Stored:
        return {"prediction": self.y, "probability": np.eye(len(self.names))[self.y]}

    def is_given_away_by(self, values: NDArray[Any]) -> bool:
        pairs = set(zip(values, self.y, strict=True))
        return len(np.unique(values)) == len(pairs) == len(self.names)

    def without_batches(
        self, tests: Predictions, truth: NDArray[Any], predicted: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any], Codes]:
        return truth, predicted, np.zeros_like(tests.batch)  # the weights have balanced them

    def batch_weights(self, batch: Codes) -> Floats:
        return balancing_weights(self.y, batch, np.ones((1, len(batch))))[0]

    def is_confounded(self, batch: Codes, label: str | None = None) -> bool:
        y = self.y if label is None else (self.y == self.code(label)).astype(np.intp)
        weights = balancing_weights(y, batch, np.ones((1, len(batch))))[0]
        return bool((np.bincount(y, weights)[y] == 0).any())


# One test set's scores are a few lines of NumPy each, because scikit-learn's input checks cost more
# than a cheap cell's whole fit. The tests compare them with scikit-learn's.


def class_scores(truth: NDArray[Any], predicted: NDArray[Any], n_classes: int) -> dict[str, Any]:
    """The metrics that need only predicted classes. What is undefined is NaN."""
    confusion = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    confusion = confusion.reshape(n_classes, n_classes)
    hits, cases, calls = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        recall, precision, f1 = hits / cases, hits / calls, 2 * hits / (cases + calls)
    tested = cases > 0
    return {
        "confusion": confusion,
        "accuracy": hits.sum() / len(truth),
        "balanced_accuracy": recall[tested].mean(),
        "macro_f1": f1[tested].mean(),
        "recall": recall,
        "precision": precision,
        "f1": f1,
    }


def log_loss(truth: NDArray[Any], probabilities: NDArray[Any]) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth].astype(np.float64)
    return float(-np.log(np.clip(of_truth, SMALLEST_PROBABILITY, 1)).mean())


def auc(truth: NDArray[Any], probabilities: NDArray[Any]) -> float:
    """Mean one-against-rest AUC over the classes tested; NaN when there is only one."""
    tested = np.unique(truth)
    if len(tested) < 2:
        return np.nan
    areas = []
    for label in tested:
        cases = probabilities[truth == label, label]
        others = np.sort(probabilities[truth != label, label])
        below, not_above = others.searchsorted(cases, "left"), others.searchsorted(cases, "right")
        areas.append((below + not_above).mean() / (2 * len(others)))
    return float(np.mean(areas))


def expected_cost(
    confusion: NDArray[Any],
    priors: NDArray[Any] | None,
    costs: NDArray[Any] | None,
    shares: NDArray[Any],
) -> float:
    """Mean cost per sample, reweighted from the cohort's class `shares` to the `priors`.

    Weighting samples, not per-class rates, keeps the mean over folds right even when a fold tests
    only some classes, as in leave-one-out.
    """
    if priors is None and costs is None:
        return np.nan
    charged = confusion * (1 - np.eye(len(confusion)) if costs is None else costs)
    tested = confusion.sum(axis=1)
    if priors is None:
        return float(charged.sum() / tested.sum())
    if tested.all():
        return float(priors @ (charged.sum(axis=1) / tested))
    if (priors[shares == 0] > 0).any():
        return np.nan
    weights = np.divide(priors, shares, out=np.zeros(len(priors)), where=shares > 0)
    return float(weights @ charged.sum(axis=1) / tested.sum())
