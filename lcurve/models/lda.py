"""Linear discriminant analysis, with the posteriors of R's MASS."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lcurve.arrays import EITHER_FLOAT, Floats
from lcurve.steps.reduce.projection import centre, class_means, right_vectors
from lcurve.ties import first_greatest

# MASS's limit, as a standard deviation on the standardised scale, for a direction to count.
SINGULAR = 1e-4


class LinearDiscriminant(ClassifierMixin, BaseEstimator):
    """Gaussian classes with one pooled covariance (divisor n − K) and their training shares.

    With few samples the covariance is singular. MASS then ignores the directions in which no
    class varies, though they separate the training classes best. Here they get the genes' own
    variances, as in diagonal LDA, and `settings_["singular"]` is true.

    Examples
    --------
    >>> fitted = LinearDiscriminant().fit([[0], [2], [4], [6]], list("aabb"))
    >>> fitted.predict_proba([[3], [4]]).round(3)
    array([[0.5  , 0.5  ],
           [0.119, 0.881]])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=EITHER_FLOAT)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        centred, mean = centre(values)
        means = class_means(centred, codes)
        residuals = (centred - means[codes]) / np.sqrt(max(len(codes) - len(means), 1))
        scale = _scale(residuals, centred)

        vectors, spreads = right_vectors(residuals / scale)
        vectors, spreads = vectors[:, spreads > SINGULAR], spreads[spreads > SINGULAR]
        standard = means / scale
        along = standard @ vectors
        self.coef_ = (standard + (along / spreads**2 - along) @ vectors.T) / scale
        priors = np.bincount(codes) / len(codes)
        self.intercept_ = np.log(priors) - (self.coef_ * (means / 2 + mean)).sum(axis=1)
        self.settings_ = {"singular": bool(len(spreads) < centred.any(axis=0).sum())}
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=EITHER_FLOAT, reset=False)
        return softmax(values @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = first_greatest(self.predict_proba(X))
        return self.classes_[best]


def _scale(residuals: Floats, centred: Floats) -> Floats:
    """Each gene's deviation within classes; failing that, its overall one; failing that, 1."""
    within, overall = np.linalg.norm(residuals, axis=0), centred.std(axis=0)
    return np.where(within > SINGULAR * overall, within, np.where(overall > 0, overall, 1))
