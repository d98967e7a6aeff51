"""Nearest shrunken centroids by pamr's rule, with the threshold tuned from class sums."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from lcurve.arrays import EITHER_FLOAT, Codes, Floats, Indices, Mask, Matrix
from lcurve.kernels.centroids import class_sums, scores_by_threshold
from lcurve.models.inner_folds import InnerSplit
from lcurve.models.self_tuning import LinearClassifier, TuningSet
from lcurve.steps.parameter_checks import check_each, check_number, check_whole
from lcurve.ties import first_greatest


@dataclass(frozen=True)
class _Moments:
    """Class sizes, class means and each gene's within-class sum of squares."""

    sizes: Floats
    means: Floats
    squares: Floats

    @classmethod
    def of(cls, X: Matrix, y: Codes, n_classes: int) -> Self:
        # Measuring from a member of the class keeps a constant gene's spread at exactly zero.
        member = np.zeros(n_classes, dtype=np.intp)
        member[y] = np.arange(len(y))
        empty = cls(np.zeros(n_classes), X[member].astype(np.float64), np.zeros(X.shape[1]))
        return empty.adding(X, y, np.ones(len(y)))

    def adding(self, X: Matrix, y: Codes, weights: Floats) -> Self:
        """The moments once samples are added, or with weight −1 taken away."""
        sums, added = class_sums(X, y, weights, self.means)
        sizes = self.sizes + np.bincount(y, weights, len(self.sizes))
        shifts = sums / np.maximum(sizes, 1)[:, None]
        squares = self.squares + added - np.einsum("kj,kj->j", sums, shifts)
        squares[squares < 1e-12 * (self.squares + np.abs(added))] = 0
        return type(self)(sizes, self.means + shifts, squares)

    def standardise(self, errors: Floats) -> tuple[Floats, Floats, Floats]:
        """The overall centroid, each gene's scale s + s0, and the contrasts d."""
        present = self.sizes > 0
        centre = self.sizes @ self.means / self.sizes.sum()
        spread = np.sqrt(self.squares / max(self.sizes.sum() - present.sum(), 1))
        offset = np.median(spread)
        if offset == 0:  # Most genes are constant, and would be divided by zero.
            offset = np.median(spread[spread > 0]) if spread.any() else 1.0
        differences = self.means - centre
        differences[np.abs(differences) < 1e-12 * np.abs(centre)] = 0
        scale = spread + offset
        return centre, scale, differences * (present / errors)[:, None] / scale


class ShrunkenCentroidClassifier(LinearClassifier):
    """Nearest shrunken centroids (Tibshirani and others, 2002), as R's pamr computes them.

    With s_j the pooled within-class standard deviation of gene j, s0 the median of those, and
    m_k = sqrt(1/n_k − 1/n), the contrast of class k is d_kj = (x̄_kj − x̄_j) / (m_k (s_j + s0)).
    It is shrunk to u_kj = m_k·soft(d_kj, Δ). A sample with z_j = (x_j − x̄_j)/(s_j + s0) scores
    z·u_k − ‖u_k‖²/2 + log(n_k/n), and the softmax of its scores gives the probabilities.

    Parameters
    ----------
    threshold
        Δ, or a list to choose from. By default, `n_thresholds` equal steps from 0 to the largest
        contrast. The largest Δ with the fewest cross-validation errors wins.
    n_thresholds
        The number of points on the default grid.
    cv
        The most inner folds to use, a splitter, or (train, test) pairs.
    preprocessor
        A transformer that reads labels. It is refitted on each inner training part.
    random_state
        Seeds the inner folds.

    Attributes
    ----------
    threshold_, thresholds_
        The chosen Δ and the candidates.
    cv_errors_
        The share of held-out samples misclassified at each candidate; NaN if not tuned.
    centroids_
        The shrunken centroids, (classes, genes).
    coef_, intercept_
        The scores as a linear rule; one row, for the second class, if two classes.
    support_
        The genes that survive shrinkage.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.2, 5.2], [3.0, 5.1], [3.2, 4.9]]
    >>> model = ShrunkenCentroidClassifier(threshold=1.0).fit(X, ["a", "a", "b", "b"])
    >>> model.predict([[2.5, 9.0]]).tolist(), model.support_.tolist()
    (['b'], [True, False])
    """

    _layout: ClassVar[dict[str, Any]] = {"dtype": EITHER_FLOAT, "order": "C"}

    def __init__(
        self,
        threshold: float | ArrayLike | None = None,
        *,
        n_thresholds: int = 30,
        cv: Any = 10,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.threshold = threshold
        self.n_thresholds = n_thresholds
        self.cv = cv
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_whole("n_thresholds", self.n_thresholds, 2, 10_000)
        if self.threshold is not None:
            check_each(check_number, "threshold", self.threshold, 0)

    def _can_score(self, y: Codes, train: Indices, test: Indices) -> bool:
        return len(test) > 0

    def _fit(self, data: TuningSet) -> None:
        values, codes = data.features, data.y
        moments = _Moments.of(values, codes, len(self.classes_))
        self.class_prior_ = moments.sizes / len(codes)
        errors = np.sqrt(1 / moments.sizes - 1 / len(codes))
        centre, scale, contrasts = moments.standardise(errors)

        self.thresholds_ = self._candidates(np.abs(contrasts).max())
        self.cv_errors_ = np.full(len(self.thresholds_), np.nan)
        best = 0
        if len(self.thresholds_) > 1 and (splits := self._splits(data)):
            mistakes = [self._mistakes(data, split, moments, errors) for split in splits]
            self.cv_errors_ = np.concatenate(mistakes, axis=1).mean(axis=1)
            best = np.flatnonzero(self.cv_errors_ == self.cv_errors_.min())[-1]
        self.threshold_ = float(self.thresholds_[best])
        self._shrink(centre, scale, contrasts, errors)

        # The default grid runs from every gene to none, so nothing lies beyond its ends.
        at_an_end = best in (0, len(self.thresholds_) - 1) and len(self.thresholds_) > 1
        self.grid_edge_ = bool(at_an_end and self.threshold_ > 0 and self.support_.any())
        self.settings_ = {"threshold": self.threshold_}

    def _candidates(self, largest: float) -> Floats:
        if self.threshold is None:
            return np.linspace(0, largest, self.n_thresholds)
        return np.unique(self.threshold).astype(np.float64)

    def _mistakes(
        self, data: TuningSet, split: InnerSplit, whole: _Moments, errors: Floats
    ) -> Mask:
        """Which held-out samples each threshold gets wrong. As in pamr, folds keep the priors and
        m_k of the whole training set, so that one Δ shrinks all of them alike."""
        (train, test), y = split, data.y
        if self.preprocessor is None:
            values, rows = data.features, test
            times_used = np.bincount(train, minlength=len(y)).astype(np.float64)
            moments = whole.adding(values, y, times_used - 1)
        else:
            (learned, values), rows = self._fold(data, train, test), np.arange(len(test))
            moments = _Moments.of(learned, y[train], len(self.classes_))
        scores = scores_by_threshold(
            values, rows, *moments.standardise(errors), errors, self.thresholds_
        )
        scores += np.where(moments.sizes > 0, np.log(self.class_prior_), -np.inf)[:, None]
        return first_greatest(scores.swapaxes(1, 2)) != y[test]

    def _shrink(self, centre: Floats, scale: Floats, contrasts: Floats, errors: Floats) -> None:
        kept = np.maximum(np.abs(contrasts) - self.threshold_, 0)
        shrunk = errors[:, None] * np.sign(contrasts) * kept
        self.support_ = kept.any(axis=0)
        self.centroids_ = centre + shrunk * scale
        coef = shrunk / scale
        intercept = np.log(self.class_prior_) - (shrunk**2).sum(axis=1) / 2 - coef @ centre
        if len(self.classes_) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_ = coef, intercept
