"""Keep some of the genes: by variance, by their link to the outcome, or from a fixed panel."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from lcurve.arrays import CACHE_SIZED, EITHER_FLOAT, Floats, Mask, Matrix, row_blocks
from lcurve.kernels.normalise import exp2_below, log2_scaled
from lcurve.outcomes.survival import breslow, step_at
from lcurve.steps.parameter_checks import check_gene_limit, check_number, survival_records
from lcurve.ties import among_greatest


class Selector(SelectorMixin, BaseEstimator):
    """A transformer whose `fit` sets `support_`, a mask over the genes."""

    support_: Mask

    def transform(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        takes_gaps = self.__sklearn_tags__().input_tags.allow_nan
        values = validate_data(self, X, reset=False, ensure_all_finite=not takes_gaps)
        # `take` keeps rows contiguous; indexing with the mask would return them transposed.
        return values.take(np.flatnonzero(self.support_), axis=1)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class TopSelector(Selector):
    """Keeps the `count` genes, or the `fraction` of them, that score highest."""

    def __init__(self, count: int | None = None, fraction: float | None = None) -> None:
        self.count = count
        self.fraction = fraction

    def check_settings(self) -> None:
        check_gene_limit(self.count, fraction=self.fraction)

    def n_kept(self, n_genes: int) -> int:
        """A quarter of the genes unless told otherwise, rounded up."""
        if self.count is not None:
            return min(self.count, n_genes)
        return max(1, math.ceil(round((self.fraction or 0.25) * n_genes, 6)))

    def _keep(self, scores: Floats) -> Self:
        if np.isnan(scores).any():
            raise ValueError("X contains NaN or infinity. Impute before selecting genes.")
        self.scores_ = scores
        self.support_ = among_greatest(scores, self.n_kept(len(scores)))
        return self


class VarianceSelector(TopSelector):
    """The genes that vary most over the training samples.

    Parameters
    ----------
    count, fraction
        How many genes to keep, or what share of them. By default a quarter.
    prior_cpm
        For log2 counts: the counts per million to add to every count before its variance is taken.
        Without it, deep libraries favour rare genes, whose logarithms swing widely between
        nothing and a few dozen reads. The values that are passed on do not change.

    Examples
    --------
    >>> VarianceSelector(count=1).fit([[0, 5, 1], [0, 9, 2]]).get_support()
    array([False,  True, False])
    """

    prior_cpm: float | None = None  # for model files that were saved without it

    def __init__(
        self,
        count: int | None = None,
        fraction: float | None = None,
        prior_cpm: float | None = None,
    ) -> None:
        super().__init__(count, fraction)
        self.prior_cpm = prior_cpm

    def check_settings(self) -> None:
        super().check_settings()
        if self.prior_cpm is not None:
            check_number("prior_cpm", self.prior_cpm, 0, 1e6)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.check_settings()
        values = validate_data(self, X, dtype=EITHER_FLOAT, ensure_all_finite=False)
        if self.prior_cpm:
            values = _with_prior_count(values, self.prior_cpm)
        squares = _moments(values, np.arange(len(values)))[1]
        return self._keep(squares / max(1, len(values) - 1))


class _Supervised(TopSelector):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class AnovaSelector(_Supervised):
    """The genes with the largest one-way F statistic; for two classes, the largest pooled |t|.

    Parameters
    ----------
    count, fraction
        How many genes to keep, or what share of them. By default a quarter.

    Examples
    --------
    >>> AnovaSelector(count=1).fit([[0, 1], [9, 2], [1, 8], [7, 9]], list("aabb")).get_support()
    array([False,  True])
    """

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        values, labels = validate_data(self, X, y, dtype=EITHER_FLOAT, ensure_all_finite=False)
        return self._keep(f_statistics(values, labels))


class CorrelationSelector(_Supervised):
    """The genes with the largest squared correlation with a number, and so the largest F.

    Parameters
    ----------
    count, fraction
        How many genes to keep, or what share of them. By default a quarter.

    Examples
    --------
    >>> CorrelationSelector(count=1).fit([[0, 3], [9, 2], [1, 1]], [1, 2, 3]).get_support()
    array([False,  True])
    """

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        values, response = validate_data(self, X, y, dtype=EITHER_FLOAT, y_numeric=True)
        response = response - response.mean(dtype=np.float64)
        scores = [
            _ratio((genes @ response) ** 2, (genes**2).sum(axis=1) * (response @ response))
            for genes in _centred_genes(values, np.arange(len(values)))
        ]
        return self._keep(np.concatenate(scores))


class CoxScoreSelector(_Supervised):
    """The genes with the largest score test in a Cox model of one gene, with Breslow's ties.

    Parameters
    ----------
    count, fraction
        How many genes to keep, or what share of them. By default a quarter.

    Examples
    --------
    >>> y = np.array([(1, 9), (0, 7), (1, 4), (1, 2)], [("event", bool), ("time", float)])
    >>> CoxScoreSelector(count=1).fit([[0, 0], [5, 1], [9, 2], [1, 3]], y).get_support()
    array([False,  True])
    """

    def fit(self, X: Any, y: Any) -> Self:
        self.check_settings()
        values, records = validate_data(self, X, dtype=EITHER_FLOAT), survival_records(y)
        check_consistent_length(values, records)
        latest_first = np.argsort(-records["time"], kind="stable")
        y = records[latest_first]
        times, deaths = np.unique(y["time"][y["event"]], return_counts=True)
        at_risk = np.searchsorted(-y["time"], -times, side="right")
        expected = step_at(breslow(y, np.zeros(len(y))), y["time"])
        scores = []
        for genes in _centred_genes(values, latest_first):
            means_at_risk = genes.cumsum(axis=1)[:, at_risk - 1] / at_risk
            information = genes**2 @ expected - means_at_risk**2 @ deaths
            scores.append(_ratio((genes @ (y["event"] - expected)) ** 2, information))
        return self._keep(np.concatenate(scores))


class PanelSelector(Selector):
    """The genes at fixed positions. In a sweep, a panel gives them by name.

    Parameters
    ----------
    columns
        The positions of the genes to keep.

    Examples
    --------
    >>> PanelSelector([0, 2]).fit_transform([[5, 6, 7]])
    array([[5, 7]])
    """

    def __init__(self, columns: Sequence[int] = (0,)) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        values = validate_data(self, X, ensure_all_finite=False)
        self.support_ = np.zeros(values.shape[1], dtype=bool)
        self.support_[np.asarray(self.columns)] = True
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def f_statistics(X: Matrix, y: NDArray[Any]) -> Floats:
    """Each gene's F statistic: 0 if it is constant, infinite if it is so only within classes."""
    classes, sizes = np.unique(y, return_counts=True)
    moments = [_moments(X, np.flatnonzero(y == label)) for label in classes]
    means = np.array([mean for mean, _ in moments])
    within = sum(squares for _, squares in moments) / max(1, len(y) - len(classes))
    means -= means[0].copy()
    between = sizes @ (means - sizes @ means / len(y)) ** 2 / max(1, len(classes) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(between == 0, 0, between / within)


def _with_prior_count(logs: Matrix, per_million: float) -> Matrix:
    """log2(2 ** logs / c + 1), where c is this many millionths of a sample's mean total."""
    # Measuring from the greatest value keeps the powers finite, and changes no variance.
    greatest = logs.max()
    if not np.isfinite(greatest):
        return logs  # The selector reports it.
    counts = np.empty(logs.shape, dtype=np.float32)
    total = exp2_below(np.ascontiguousarray(logs), greatest, counts)
    prior = per_million * total / len(logs) / 1e6
    log2_scaled(counts, np.full(len(counts), 1 / prior, dtype=np.float32))
    return counts


def _centred_genes(X: Matrix, rows: NDArray[np.intp]) -> Iterator[Floats]:
    """Blocks by (gene, sample), in which a constant gene is exactly zero."""
    for genes in row_blocks(X.T, CACHE_SIZED):
        block = np.subtract(X[rows, genes], X[0, genes], dtype=np.float64)
        yield (block - block.mean(axis=0)).T


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


@np.errstate(invalid="ignore")  # an infinity becomes NaN, which the selector reports
def _moments(X: Matrix, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The mean of these rows and their sum of squares about it, in one pass."""
    # Measuring from the first row avoids cancellation, and makes a constant gene exactly 0.
    origin = X[rows[0]]
    total, squares = np.zeros((2, X.shape[1]))
    # Blocks are summed in X's own precision, so another size would change the last digits.
    for part in row_blocks(X[: len(rows), : X.shape[1] // 8], CACHE_SIZED):
        block = X[rows[part]]
        block -= origin
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    return origin + total / len(rows), np.maximum(squares - total**2 / len(rows), 0)
