"""Clinical covariates: turning them into numbers, and carrying them past the steps for genes.

Wherever a matrix holds both, the covariates are its last columns.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from lcurve.arrays import Floats, Floats32, Matrix
from lcurve.errors import InputError
from lcurve.text import listing


class CovariateEncoder(TransformerMixin, BaseEstimator):
    """A table of covariates as standardised numbers, with everything learnt from training.

    A column of numbers stays one column, and its gaps take the training median. Any other column
    is categorical: it becomes an indicator for each training level but the commonest, which also
    stands in for gaps and for levels that training lacked. A covariate that does not vary in
    training is zero in every sample.

    >>> sheet = pd.DataFrame({"age": [40, None, 60, 50], "stage": ["I", "II", "II", None]})
    >>> CovariateEncoder().fit_transform(sheet).round(1)
    array([[-1.4,  1.7],
           [ 0. , -0.6],
           [ 1.4, -0.6],
           [ 0. , -0.6]], dtype=float32)
    """

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.columns_ = [str(name) for name in X]
        self.medians_: dict[str, float] = {}
        self.levels_: dict[str, list[str]] = {}
        for name, (_, column) in zip(self.columns_, X.items(), strict=True):
            known = column.dropna()
            if pd.api.types.is_numeric_dtype(column):
                self.medians_[name] = float(known.median()) if len(known) else 0.0
            else:
                levels, counts = np.unique(known.to_numpy(dtype=str), return_counts=True)
                self.levels_[name] = levels[np.argsort(-counts, kind="stable")[1:]].tolist()
        values = self._numbers(X)
        self.mean_ = values.mean(axis=0)
        self.scale_ = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
        return self

    def transform(self, X: pd.DataFrame) -> Floats32:
        return ((self._numbers(X) - self.mean_) / self.scale_).astype(np.float32)

    def _numbers(self, table: pd.DataFrame) -> Floats:
        given = {str(name): column for name, column in table.items()}
        if absent := [name for name in self.columns_ if name not in given]:
            raise InputError(f"The model needs the covariates {listing(absent)}. Add the columns.")
        return np.hstack([self._encoded(name, given[name]) for name in self.columns_], dtype=float)

    def _encoded(self, name: str, column: pd.Series) -> Matrix:
        known = column.notna().to_numpy()[:, None]
        if name in self.levels_:
            # A column stays even with no second level, so that a model always has an input.
            levels = np.array(self.levels_[name] or [""])
            return (column.astype(object).to_numpy(dtype=str)[:, None] == levels) & known
        numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)[:, None]
        if (unreadable := (known & ~np.isfinite(numbers)).ravel()).any():
            raise InputError(
                f"The covariate {name!r} is a number, but holds {listing(column[unreadable])}. "
                "Correct those cells, or leave them empty."
            )
        return np.where(known, numbers, self.medians_[name])


def count_parameters(covariates: pd.DataFrame | None) -> int:
    """The coefficients that a regression on these covariates estimates.

    >>> count_parameters(pd.DataFrame({"age": [40, 50, 60], "stage": ["I", "II", "III"]}))
    3
    """
    return 0 if covariates is None else CovariateEncoder().fit_transform(covariates).shape[1]


class GenesOnly(TransformerMixin, BaseEstimator):
    """Applies `step` to the genes, and passes the last `n_covariates` columns on as they are."""

    def __init__(self, step: Any, n_covariates: int) -> None:
        self.step = step
        self.n_covariates = n_covariates

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Matrix, y: Any = None) -> Matrix:
        genes, covariates = np.hsplit(X, [X.shape[1] - self.n_covariates])
        return np.hstack([self.step.fit_transform(genes, y), covariates])

    def transform(self, X: Matrix) -> Matrix:
        genes, covariates = np.hsplit(X, [X.shape[1] - self.n_covariates])
        return np.hstack([self.step.transform(genes), covariates])


def on_genes(step: Any, n_covariates: int) -> Any:
    """The step, made to pass over any covariates."""
    return GenesOnly(step, n_covariates) if n_covariates else step


def unwrapped(step: Any) -> Any:
    """The inverse of `on_genes`."""
    return step.step if isinstance(step, GenesOnly) else step
