"""A one-gene logistic model, cut where sensitivity + specificity is greatest."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lcurve.arrays import EITHER_FLOAT, Floats, Mask
from lcurve.errors import InputError
from lcurve.steps.parameter_checks import require
from lcurve.steps.select import f_statistics
from lcurve.text import listing, suggestion
from lcurve.ties import first_greatest

# R's glm stops at the same point, which is what keeps the slope finite for separable classes.
_MAX_STEPS = 25
_TOLERANCE = 1e-8


class YoudenClassifier(ClassifierMixin, BaseEstimator):
    """Calls a sample `positive` when its probability reaches `cutoff_`.

    The candidates for the cut-off lie midway between neighbouring training probabilities, and the
    lowest of those with the greatest Youden index wins. Of several genes, the one with the largest
    |t| is used. `positive` defaults to the later class in sorted order.

    Parameters
    ----------
    positive
        The class that is called above the cut-off.

    Examples
    --------
    >>> model = YoudenClassifier().fit([[1], [2], [4], [3], [7], [8]], list("nnnppp"))
    >>> model.predict([[0], [5]]).tolist()
    ['n', 'p']
    """

    def __init__(self, positive: Any = None) -> None:
        self.positive = positive

    def check_settings(self) -> None:
        is_one = self.positive is None or np.isscalar(self.positive)
        require("positive", self.positive, is_one, "one class")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        values, labels = validate_data(self, X, y, dtype=EITHER_FLOAT)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        names = self.classes_.tolist()
        if len(names) != 2:
            raise InputError(
                f"Only binary classification is supported, but y has {len(names)} class(es): "
                f"{listing(names)}."
            )
        if self.positive is not None and self.positive not in names:
            raise InputError(f"positive is {self.positive!r}. {suggestion(self.positive, names)}")
        self.positive_index_ = 1 if self.positive is None else names.index(self.positive)
        is_positive = codes == self.positive_index_

        self.gene_ = int(first_greatest(f_statistics(values, codes)))
        self.support_ = np.arange(values.shape[1]) == self.gene_
        gene = values[:, self.gene_].astype(np.float64)
        self.intercept_, self.slope_ = _logistic(gene, is_positive)
        self.cutoff_ = _youden_cutoff(expit(self.intercept_ + self.slope_ * gene), is_positive)
        self.settings_ = {"cutoff": self.cutoff_}
        return self

    def _positive_probability(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        gene = validate_data(self, X, reset=False)[:, self.gene_].astype(np.float64)
        return expit(self.intercept_ + self.slope_ * gene)

    def predict_proba(self, X: ArrayLike) -> Floats:
        positive = self._positive_probability(X)
        pair = [1 - positive, positive]
        return np.column_stack(pair if self.positive_index_ else pair[::-1])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        called = self._positive_probability(X) >= self.cutoff_
        return self.classes_[np.where(called, self.positive_index_, 1 - self.positive_index_)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _logistic(x: Floats, y: Mask) -> tuple[float, float]:
    """The unpenalised intercept and slope, by iteratively reweighted least squares."""
    centre = x.mean() if np.ptp(x) else x[0]
    design = np.column_stack([np.ones(len(x)), x - centre])
    logits, deviance = np.where(y, np.log(3), -np.log(3)), np.inf
    for _ in range(_MAX_STEPS):
        fitted = expit(logits)
        weighted = design.T * (fitted * (1 - fitted))
        target = weighted @ logits + design.T @ (y - fitted)
        intercept, slope = np.linalg.lstsq(weighted @ design, target)[0]
        logits = design @ [intercept, slope]
        previous, deviance = deviance, 2 * np.logaddexp(0, np.where(y, -logits, logits)).sum()
        if abs(previous - deviance) < _TOLERANCE * (deviance + 0.1):
            break
    return float(intercept - slope * centre), float(slope)


def _youden_cutoff(scores: Floats, is_positive: Mask) -> float:
    levels = np.unique(scores)
    # Between neighbouring floats the midpoint rounds to one of them, and must not be the lower.
    midpoints = np.maximum((levels[:-1] + levels[1:]) / 2, np.nextafter(levels[:-1], 2))
    cuts = np.concatenate([[0], midpoints])
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    missed, rejected = np.searchsorted(positives, cuts), np.searchsorted(negatives, cuts)
    # The index times both class sizes is a whole number, so ties are exact.
    return float(cuts[np.argmax(rejected * len(positives) - missed * len(negatives))])
