"""The base of every estimator that tunes itself: inner folds, and the guard against leakage.

A step that reads the outcome, such as choosing the most telling genes, must not have seen the
samples that tuning holds out. So it is given as the estimator's `preprocessor`, and a subclass
gets the features of an inner fold only from `_fold`, which refits it.
"""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from lcurve.arrays import EITHER_FLOAT, Codes, Floats, Indices, Matrix
from lcurve.errors import InputError
from lcurve.models.inner_folds import InnerSplit, resolve_splits
from lcurve.outcomes.survival import concordance, step_at
from lcurve.steps.covariates import on_genes
from lcurve.steps.parameter_checks import check_folds, check_seed, check_whole, survival_records
from lcurve.ties import first_greatest

Documented = TypeVar("Documented", bound=type)


@dataclass(frozen=True)
class TuningSet:
    """The training samples, as a self-tuning estimator sees them."""

    features: Matrix
    """After the preprocessor, which has seen every outcome: never for scoring an inner fold."""
    y: NDArray[Any]
    """Class codes, numbers, or (event, time) records."""
    groups: NDArray[Any] | None
    raw: Matrix


class SelfTuningEstimator(BaseEstimator):
    """A subclass for each outcome reads `y`, and one for each method supplies `_fit`."""

    cv: Any
    preprocessor: Any
    random_state: Any

    n_covariates_ = 0
    _layout: ClassVar[dict[str, Any]] = {"dtype": EITHER_FLOAT}
    """How the method's kernels want a matrix."""
    _least_features = 1

    def check_settings(self) -> None:
        """Refuse settings that no data could make right."""
        check_folds("cv", self.cv)
        check_seed(self.random_state)

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, *, n_covariates: int = 0
    ) -> Self:
        """Choose the settings on held-out samples, then fit on all.

        Parameters
        ----------
        X
            Samples by genes.
        y
            Classes, numbers, or records of (event, time) as scikit-survival takes them.
        groups
            Samples that share a group are held out together.
        n_covariates
            This many last columns of X are covariates, which skip the preprocessor.
        """
        self.check_settings()
        raw, outcome = self._read(X, y)
        if groups is not None and np.shape(groups) != outcome.shape:
            raise InputError(
                f"groups has shape {np.shape(groups)}. Give one for each of {len(raw)} samples."
            )
        check_whole("n_covariates", n_covariates, 0, raw.shape[1])
        self.n_covariates_ = int(n_covariates)
        self.preprocessor_, features = self._preprocess(raw, outcome)
        self._fit(TuningSet(features, outcome, None if groups is None else np.asarray(groups), raw))
        return self

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, NDArray[Any]]:
        raise NotImplementedError

    def _fit(self, data: TuningSet) -> None:
        """Tune and fit, and set `settings_` and `grid_edge_`."""
        raise NotImplementedError

    def _as_given(self, y: NDArray[Any]) -> NDArray[Any]:
        return y

    def _can_score(self, y: NDArray[Any], train: Indices, test: Indices) -> bool:
        """Whether an inner fold has something to learn from and something to test on."""
        return bool(len(test) and np.ptp(y[train]))

    def _splits(self, data: TuningSet) -> list[InnerSplit]:
        splits = resolve_splits(self.cv, data.raw, data.y, data.groups, self.random_state)
        return [split for split in splits if self._can_score(data.y, *split)]

    def _fold(self, data: TuningSet, train: Indices, test: Indices) -> tuple[Matrix, Matrix]:
        """An inner fold's training and held-out features, from a preprocessor of its own."""
        preprocessor, features = self._preprocess(data.raw[train], data.y[train])
        return features, self._through(preprocessor, data.raw[test])

    def _features(self, X: ArrayLike) -> Matrix:
        """New samples, as the fitted model reads them."""
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, **self._layout)
        return self._through(self.preprocessor_, values)

    def _preprocess(self, X: Matrix, y: NDArray[Any]) -> tuple[Any, Matrix]:
        if self.preprocessor is None:
            return None, X
        preprocessor = on_genes(clone(self.preprocessor), self.n_covariates_)
        return preprocessor, self._checked(preprocessor.fit_transform(X, self._as_given(y)))

    def _through(self, preprocessor: Any, X: Matrix) -> Matrix:
        return X if preprocessor is None else self._checked(preprocessor.transform(X))

    def _checked(self, features: Any) -> Matrix:
        return check_array(features, ensure_min_features=self._least_features, **self._layout)


class SelfTuningClassifier(ClassifierMixin, SelfTuningEstimator):
    """Predicts the most probable class."""

    _least_classes = 2

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        most_probable = first_greatest(self.predict_proba(X))
        return self.classes_[most_probable]

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Codes]:
        values, labels = validate_data(self, X, y, **self._layout)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < self._least_classes:
            raise InputError(f"The training samples hold one class, {labels[0]}. Two are needed.")
        return values, codes

    def _as_given(self, y: Codes) -> NDArray[Any]:
        return self.classes_[y]


class SelfTuningRegressor(RegressorMixin, SelfTuningEstimator):
    """Predicts a number."""

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Floats]:
        values, response = validate_data(self, X, y, y_numeric=True, **self._layout)
        return values, response.astype(np.float64)


class SelfTuningSurvival(SelfTuningEstimator):
    """Predicts a risk, as a log relative hazard: S(t | x) = exp(−H₀(t) · exp(risk))."""

    baseline_: tuple[Floats, Floats]
    """The training times of events, and H₀ at each."""

    def baseline_hazard(self, times: ArrayLike) -> Floats:
        """Breslow's cumulative hazard H₀ at these times, from the training samples."""
        check_is_fitted(self)
        return step_at(self.baseline_, times)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Harrell's concordance."""
        return float(concordance(survival_records(y), self.predict(X)))

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[Matrix, NDArray[Any]]:
        values, records = validate_data(self, X, **self._layout), survival_records(y)
        check_consistent_length(values, records)
        if not records["event"].any():
            raise InputError("The training samples hold no event. Use more samples.")
        return values, records

    def _can_score(self, y: NDArray[Any], train: Indices, test: Indices) -> bool:
        return bool(len(test) and y["event"][train].any())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class LinearScores(SelfTuningEstimator):
    """A model whose scores are `coef_` times the features, plus `intercept_`."""

    def _scores(self, X: ArrayLike) -> Floats:
        """By (sample, row of `coef_`), from the features in `support_` alone."""
        features, coef = self._features(X), self.coef_
        if not self.support_.all():
            features, coef = features[:, self.support_], coef[:, self.support_]
        return features @ coef.T + self.intercept_


class LinearClassifier(LinearScores, SelfTuningClassifier):
    """Probabilities are the softmax of the scores. Two classes have one row, for the second."""

    def decision_function(self, X: ArrayLike) -> Floats:
        """Scores by (sample, class), or the second class's log odds if there are two."""
        scores = self._scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        return softmax(self._class_scores(X), axis=1)

    def _class_scores(self, X: ArrayLike) -> Floats:
        scores = self.decision_function(X)
        return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def shares_docs(estimator: Documented) -> Documented:
    """Put a method's description, which its first base holds, under an estimator's first line."""
    summary, *remarks, example = inspect.cleandoc(estimator.__doc__ or "").split("\n\n")
    method, heading, rest = (inspect.getdoc(estimator.__bases__[0]) or "").partition("Parameters\n")
    estimator.__doc__ = "\n\n".join([summary, method.strip(), *remarks, heading + rest, example])
    return estimator
