"""What every reducer shares: the decomposition and the scikit-learn interface."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lcurve.arrays import EITHER_FLOAT, Codes, Floats, Matrix
from lcurve.steps.parameter_checks import check_whole
from lcurve.ties import first_greatest

# An axis with less than this share of the total sum of squares is float32 rounding, not data.
ROUNDING = 1e-11


def centre(X: Matrix) -> tuple[Floats, Floats]:
    """The centred matrix and the column means. A constant column becomes exactly zero."""
    first = X[0].astype(np.float64)
    centred = X - first
    offset = centred.mean(axis=0)
    centred -= offset
    return centred, first + offset


def one_hot(codes: Codes) -> Floats:
    return np.eye(codes.max() + 1)[codes]


def class_means(X: Floats, codes: Codes) -> Floats:
    """One row per class. Every code up to the largest must occur."""
    members = one_hot(codes)
    return (members / members.sum(axis=0)).T @ X


def leading_eigenvectors(gram: Floats, count: int | None, total: float) -> tuple[Floats, Floats]:
    """Up to `count` eigenvectors and the roots of their positive eigenvalues, largest first."""
    size = len(gram)
    # Asking LAPACK for a subset pays only when the subset is small.
    values = vectors = np.empty(0)
    if count is not None and 5 * count < size:
        values, vectors = eigh(gram, subset_by_index=(size - count, size - 1))
    if len(values) != count:  # not tried, or the subset search lost tied eigenvalues
        values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > ROUNDING * total)[::-1][:count]
    return _signed(vectors[:, kept]), np.sqrt(values[kept])


def _signed(vectors: Floats) -> Floats:
    """LAPACK builds disagree on signs, so make each column's largest entry positive."""
    largest = first_greatest(np.abs(vectors).T)
    return vectors * np.sign(vectors[largest, np.arange(vectors.shape[1])])


def left_vectors(
    matrix: Floats, count: int | None = None, total: float | None = None
) -> tuple[Floats, Floats]:
    """U and s of the singular value decomposition, from the smaller of the two Gram matrices.

    Axes that are negligible beside `total`, by default the matrix's own sum of squares, are
    left out.
    """
    wide = matrix.shape[0] <= matrix.shape[1]
    gram = matrix @ matrix.T if wide else matrix.T @ matrix
    vectors, lengths = leading_eigenvectors(gram, count, gram.trace() if total is None else total)
    return (vectors if wide else matrix @ vectors / lengths), lengths


def right_vectors(
    matrix: Floats, count: int | None = None, total: float | None = None
) -> tuple[Floats, Floats]:
    """V and s of the same decomposition.

    >>> right_vectors(np.array([[3.0, 0, 0], [0, 0, 4]]), count=1)[0].ravel()
    array([0., 0., 1.])
    """
    left, lengths = left_vectors(matrix, count, total)
    return matrix.T @ (left / lengths), lengths


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Scores a sample as (features − `mean_`) · `axes_`. The features are usually its genes.

    There are as many scores as were asked for or as exist, whichever is fewer, and `settings_`
    records the number. Data with no axis at all get one column of zeros, so that the next step
    still has an input.
    """

    components: Any
    _reads_labels = False

    def check_settings(self) -> None:
        # A reducer that reads labels can take its count from the number of classes.
        if self.components is not None or not self._reads_labels:
            check_whole("components", self.components)

    def _find_axes(self, X: Matrix, codes: Any) -> tuple[Floats, Floats]:
        """`mean_` and `axes_`. `codes` numbers the classes, for a reducer that reads them."""
        raise NotImplementedError

    def _features(self, X: Matrix) -> NDArray[Any]:
        return X

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check_settings()
        codes = None
        if self._reads_labels:
            values, labels = validate_data(self, X, y, dtype=EITHER_FLOAT)
            check_classification_targets(labels)
            codes = np.unique(labels, return_inverse=True)[1]
        else:
            values = validate_data(self, X, dtype=EITHER_FLOAT)
        self.mean_, axes = self._find_axes(values, codes)
        self.settings_ = {"components": axes.shape[1]}
        self.axes_ = axes if axes.shape[1] else np.zeros((len(axes), 1))
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=EITHER_FLOAT, reset=False)
        return ((self._features(values) - self.mean_) @ self.axes_).astype(values.dtype)

    @property
    def _n_features_out(self) -> int:
        return self.axes_.shape[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._reads_labels
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
