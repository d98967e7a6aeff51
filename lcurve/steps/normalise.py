"""From raw values to float32 on the log2 scale, with everything frozen at fit."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from lcurve.arrays import CACHE_SIZED, row_blocks
from lcurve.errors import InputError
from lcurve.kernels.normalise import log2_scaled, pool_sums
from lcurve.text import suggestion

MIN_REFERENCE_GENES = 100
MIN_REFERENCE_SHARE = 0.9
MIN_LINEAR_REFERENCE = 5
POOL_READS = 10
POOL_PSEUDOCOUNT = 0.5
LARGEST_FRACTION = 1.01  # allowing for rounding


class DESeqNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """log2(count / size factor + 1), with DESeq's median-of-ratios size factors.

    The reference is each gene's geometric mean over the training samples, so it exists only for
    genes without a zero. Those are used if they number at least min(100, half the genes) and hold
    90% of the reads. Otherwise (`low_depth_rule_`) genes of similar mean are merged into pools
    that average 10 reads, 0.5 is added, and the pools take the place of genes.

    Examples
    --------
    >>> counts = np.array([[10, 20, 40], [40, 80, 160]])
    >>> DESeqNormaliser().fit(counts).size_factors(counts).round(3)
    array([0.5, 2. ])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        counts = self._counts(X, reset=True)
        means = counts.mean(axis=0, dtype=np.float64)
        log_means = _mean_logs(counts)
        zero_free = np.flatnonzero(np.isfinite(log_means))
        self.n_zero_free_ = len(zero_free)
        self.low_depth_rule_ = bool(
            len(zero_free) < min(MIN_REFERENCE_GENES, len(means) / 2)
            or means[zero_free].sum() < MIN_REFERENCE_SHARE * means.sum()
        )
        self.mean_reads_ = float(means.sum())
        if self.low_depth_rule_:
            self.pools_ = _pools(means)
            log_reference = _mean_logs(np.concatenate([self._pooled(b) for b in _blocks(counts)]))
        else:
            self.genes_ = zero_free
            log_reference = log_means[zero_free]
        self.reference_ = np.exp(log_reference).astype(np.float32)
        return self

    def size_factors(self, X: Any) -> NDArray[np.float64]:
        """Each sample's depth relative to the training reference."""
        check_is_fitted(self)
        counts = self._counts(X, reset=False)
        return np.concatenate([self._factors(block) for block in _blocks(counts)])

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        counts = self._counts(X, reset=False)
        result = np.empty(counts.shape, dtype=np.float32)
        for rows in row_blocks(counts, CACHE_SIZED):
            block = result[rows]
            block[:] = counts[rows]
            log2_scaled(block, (1 / self._factors(block)).astype(np.float32))
        return result

    def _counts(self, X: Any, *, reset: bool) -> NDArray[Any]:
        # Unsigned integers need no checks, and those cost more than normalising a small panel.
        is_counts = type(X) is np.ndarray and X.dtype.kind == "u" and X.ndim == 2 and X.size > 0
        counts = validate_data(self, X, reset=reset, skip_check_array=is_counts)
        if not is_counts:
            check_non_negative(counts, type(self).__name__)
        return counts

    def _pooled(self, counts: NDArray[np.float32]) -> NDArray[np.float32]:
        pooled = np.full((len(counts), self.pools_.max() + 1), POOL_PSEUDOCOUNT, dtype=np.float32)
        pool_sums(counts, self.pools_, pooled)
        return pooled

    def _factors(self, counts: NDArray[np.float32]) -> NDArray[np.float64]:
        ratios = self._pooled(counts) if self.low_depth_rule_ else counts.take(self.genes_, axis=1)
        ratios /= self.reference_
        factors = _log_median_of_positives(ratios)
        # With no read in any reference gene, the total is all that is known about the depth.
        for row in np.flatnonzero(factors == 0):
            factors[row] = max(counts[row].sum(dtype=np.float64), 1) / self.mean_reads_
        return factors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class PlainNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """For values that need no size factor: log2(x + 1) if `log`, and otherwise as they are."""

    def __init__(self, log: bool = True) -> None:
        self.log = log

    def fit(self, X: Any, y: Any = None) -> Self:
        validate_data(self, X, ensure_all_finite=False)
        self.low_depth_rule_ = False
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        values = validate_data(
            self, X, reset=False, dtype=np.float32, order="C", copy=self.log,
            ensure_all_finite=False,
        )  # fmt: skip
        if self.log:
            values += 1
            np.log2(values, out=values)
        return values


class LinearNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """log2(x / size factor + 1), for linear values that may have gaps and have no unit of reads.

    The size factor is the median ratio to the training samples' geometric mean, over the genes
    that are positive in 90% of them. Where those hold under half of the total, as in a sparse
    table, it is the ratio of the sample's total to the training mean of the same genes.

    Examples
    --------
    >>> values = np.outer([1, 4], np.linspace(1.5, 30, 20))
    >>> LinearNormaliser().fit_transform(values)[:, 0]
    array([2., 2.], dtype=float32)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        values = validate_data(self, X, ensure_all_finite="allow-nan")
        measured, positive, sums, logs = np.zeros((4, values.shape[1]))
        for block in _blocks(values):
            measured += (~np.isnan(block)).sum(axis=0)
            positive += (block > 0).sum(axis=0)
            sums += np.nansum(block, axis=0, dtype=np.float64)
            logs += np.log(np.where(block > 0, block, 1)).sum(axis=0, dtype=np.float64)
        self.means_ = sums / np.maximum(measured, 1)
        genes = np.flatnonzero(positive >= MIN_REFERENCE_SHARE * len(values))
        is_sparse = len(genes) < MIN_LINEAR_REFERENCE or 2 * sums[genes].sum() < sums.sum()
        self.genes_ = genes[:0] if is_sparse else genes
        self.reference_ = np.exp(logs[self.genes_] / positive[self.genes_]).astype(np.float32)
        self.low_depth_rule_ = False
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        values = validate_data(
            self, X, reset=False, dtype=np.float32, order="C", copy=True,
            ensure_all_finite="allow-nan",
        )  # fmt: skip
        for rows in row_blocks(values):
            block = values[rows]
            block /= self._factors(block)[:, None]
            np.log2(block + 1, out=block)
        return values

    def _factors(self, block: NDArray[np.float32]) -> NDArray[np.float64]:
        factors = np.zeros(len(block))
        if len(self.genes_):
            ratios = np.nan_to_num(block.take(self.genes_, axis=1)) / self.reference_
            factors = _log_median_of_positives(ratios)
        for row in np.flatnonzero(factors == 0):
            total = np.nansum(block[row], dtype=np.float64)
            usual = self.means_[~np.isnan(block[row])].sum()
            factors[row] = total / usual if total > 0 and usual > 0 else 1
        return factors


class ProportionNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """log2(parts per million + 1), for relative abundances.

    They are percentages if a training value is above 1, and otherwise fractions.

    Examples
    --------
    >>> ProportionNormaliser().fit_transform([[0, 0.0003, 99.9997]]).round(1)
    array([[ 0. ,  2. , 19.9]], dtype=float32)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        values = validate_data(self, X, ensure_all_finite="allow-nan")
        self.whole_ = 100 if (values > LARGEST_FRACTION).any() else 1
        self.low_depth_rule_ = False
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        values = validate_data(
            self, X, reset=False, dtype=np.float32, order="C", ensure_all_finite="allow-nan"
        )
        per_million = values * np.float32(1e6 / self.whole_)
        return np.log2(per_million + 1)


Normaliser = DESeqNormaliser | LinearNormaliser | PlainNormaliser | ProportionNormaliser


def make_normaliser(kind: str) -> Normaliser:
    """The normaliser for a cohort's kind of values."""
    if kind == "counts":
        return DESeqNormaliser()
    if kind == "scaled":
        return LinearNormaliser()
    if kind == "proportions":
        return ProportionNormaliser()
    if kind in ("linear", "ready"):
        return PlainNormaliser(log=kind == "linear")
    raise InputError(f"values is {kind!r}. {suggestion(kind, ['counts', 'linear', 'ready'])}")


def _blocks(counts: NDArray[Any]) -> Iterator[NDArray[np.float32]]:
    return (counts[rows].astype(np.float32, order="C") for rows in row_blocks(counts, CACHE_SIZED))


def _mean_logs(values: NDArray[Any]) -> NDArray[np.float64]:
    """Each column's mean logarithm; -inf if it has a zero."""
    # The product of 16 counts below 2**63 fits a float64, which saves 15 logarithms in 16.
    total = np.zeros(values.shape[1])
    with np.errstate(divide="ignore"):
        for start in range(0, len(values), 16):
            total += np.log(values[start : start + 16].prod(axis=0, dtype=np.float64))
    return total / len(values)


def _pools(means: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Each gene's pool. Pools fill in order of rising mean, and a short last one is merged.

    >>> _pools(np.array([30.0, 1, 6, 4, 12]))
    array([2, 0, 0, 0, 1], dtype=uint32)
    """
    order = np.argsort(means, kind="stable")
    in_order, n_full, reads = [], 0, 0.0
    for mean in means[order].tolist():
        in_order.append(n_full)
        reads += mean
        if reads >= POOL_READS:
            n_full, reads = n_full + 1, 0.0
    pools = np.empty(len(means), dtype=np.uint32)
    pools[order] = np.minimum(in_order, max(0, n_full - 1))
    return pools


def _log_median_of_positives(ratios: NDArray[np.float32]) -> NDArray[np.float64]:
    """exp(median(log)) of each row's positive values, or 0 if it has none. Reorders the rows."""
    width = ratios.shape[1]
    if ratios.min() > 0:
        ratios.partition(width // 2, axis=1)
        upper = ratios[:, width // 2]
        lower = upper if width % 2 else ratios[:, : width // 2].max(axis=1)
    else:
        ratios.sort(axis=1)
        positives = np.count_nonzero(ratios, axis=1).clip(min=1)
        rows, first = np.arange(len(ratios)), width - positives
        lower, upper = (ratios[rows, first + (positives - odd) // 2] for odd in (1, 0))
    return np.sqrt(lower.astype(np.float64) * upper)
