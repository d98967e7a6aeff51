"""A radial support vector machine, tuned on a grid, with class probabilities."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn import config_context
from sklearn.svm import SVC

from lcurve.arrays import Codes, Floats, Mask, Matrix
from lcurve.models.inner_folds import InnerSplit
from lcurve.models.self_tuning import SelfTuningClassifier, TuningSet
from lcurve.steps.parameter_checks import candidates, check_each, check_positive, check_switch
from lcurve.ties import first_least

# The default grid for gamma, in units of 1 / (the features' total variance).
_RELATIVE_GAMMAS = (1 / 64, 1 / 16, 1 / 4, 1, 4)
_CLIP = 1e-7  # libsvm keeps a pair's probability this far from 0 and 1


class RadialSVMClassifier(SelfTuningClassifier):
    """One-against-one C-SVC with the kernel exp(−gamma·‖x − x'‖²).

    `C` and `gamma` are numbers or lists. The pair with the fewest held-out errors wins; among
    equals, the smallest gamma and then the smallest C. Its held-out decision values also fit each
    class pair's sigmoid, so probabilities cost no further fit and respect groups. The genes are
    read once, for the distances between samples.

    Parameters
    ----------
    C
        The cost of a margin error.
    gamma
        By default 1/64, 1/16, 1/4, 1 and 4, over the genes' total variance.
    scale
        Standardise the genes.
    tol
        libsvm's tolerance.
    cv
        The most inner folds to use, a splitter, or (train, test) pairs.
    preprocessor
        A transformer that reads the outcome. It is refitted on each inner training part.
    random_state
        Seeds the inner folds.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 3)) + np.repeat([[0], [4]], 20, axis=0)
    >>> RadialSVMClassifier(random_state=0).fit(X, [0] * 20 + [1] * 20).predict([[4, 4, 4]])
    array([1])
    """

    def __init__(
        self,
        C: Any = (0.5, 2, 8, 32, 128),
        gamma: Any = None,
        *,
        scale: bool = True,
        tol: float = 1e-3,
        cv: Any = 5,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.scale = scale
        self.tol = tol
        self.cv = cv
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_each(check_positive, "C", self.C)
        if self.gamma is not None:
            check_each(check_positive, "gamma", self.gamma)
        check_positive("tol", self.tol)
        check_switch("scale", self.scale)

    def _fit(self, data: TuningSet) -> None:
        features, codes = data.features, data.y
        self.mean_, self.scale_ = self._scaling(features)
        points = (features - self.mean_) / self.scale_
        distances = _squared_distances(points, points)

        costs = sorted(candidates("C", self.C))
        if self.gamma is None:
            total_variance = distances.mean() / 2 or 1
            gammas = [relative / total_variance for relative in _RELATIVE_GAMMAS]
        else:
            gammas = sorted(candidates("gamma", self.gamma))
        splits = self._splits(data)
        held_out, self.cv_errors_ = self._search(data, splits, distances, gammas, costs)
        g, c = len(gammas) // 2, len(costs) // 2
        if splits:
            g, c = divmod(int(first_least(self.cv_errors_.ravel())), len(costs))
        self.gamma_, self.C_ = float(gammas[g]), float(costs[c])
        self.settings_ = {"C": self.C_, "gamma": self.gamma_}
        # On easy data the whole grid ties and its corner wins, yet a wider grid could not help.
        inside = self.cv_errors_[_inside(gammas), _inside(costs)]
        self.grid_edge_ = bool(inside.min() > self.cv_errors_.min() + 1e-12)

        kernel = np.exp(-self.gamma_ * distances)
        weights, self.intercept_ = self._solve(kernel, codes, self.C_)
        support = weights.any(axis=1)
        self.support_vectors_, self.dual_coef_ = points[support], weights[support]
        # The only member of a class is never held out, so its fitted value has to stand in.
        fitted = kernel @ weights + self.intercept_
        decisions = np.where(np.isnan(held_out[g, c]), fitted, held_out[g, c])
        self.sigmoids_ = np.empty((decisions.shape[1], 2))
        for pair, (first, second) in enumerate(combinations(range(len(self.classes_)), 2)):
            rows = (codes == first) | (codes == second)
            self.sigmoids_[pair] = fit_sigmoid(decisions[rows, pair], codes[rows] == first)

    def pair_decisions(self, X: ArrayLike) -> Floats:
        """Decision values for the class pairs (0, 1), (0, 2), …; above 0 favours the first."""
        points = (self._features(X) - self.mean_) / self.scale_
        kernel = np.exp(-self.gamma_ * _squared_distances(points, self.support_vectors_))
        return kernel @ self.dual_coef_ + self.intercept_

    def predict_proba(self, X: ArrayLike) -> Floats:
        return class_probabilities(self.pair_decisions(X), self.sigmoids_, len(self.classes_))

    def _scaling(self, features: Matrix) -> tuple[Floats, Floats]:
        mean = features.mean(axis=0, dtype=np.float64)
        if not self.scale:
            return mean, np.ones(len(mean))
        deviation = features.std(axis=0, ddof=1, dtype=np.float64)
        return mean, np.where(np.ptp(features, axis=0) > 0, deviation, 1)

    def _fold_distances(
        self, data: TuningSet, splits: list[InnerSplit], distances: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """Each split's distances among its training part, and from the held-out part to it."""
        if self.preprocessor is None:
            for train, test in splits:
                yield distances[np.ix_(train, train)], distances[np.ix_(test, train)]
            return
        for split in splits:
            parts = self._fold(data, *split)
            mean, scale = self._scaling(parts[0])
            seen, unseen = ((part - mean) / scale for part in parts)
            yield _squared_distances(seen, seen), _squared_distances(unseen, seen)

    def _search(
        self,
        data: TuningSet,
        splits: list[InnerSplit],
        distances: Floats,
        gammas: list[float],
        costs: list[float],
    ) -> tuple[Floats, Floats]:
        """Held-out decisions by (gamma, C, sample, pair), and mean error rates by (gamma, C)."""
        codes, classes = data.y, np.eye(len(self.classes_))
        first, second = (classes[side] for side in np.triu_indices(len(classes), 1))
        held_out = np.full((len(gammas), len(costs), len(codes), len(first)), np.nan)
        errors = np.zeros((len(gammas), len(costs)))
        folds = self._fold_distances(data, splits, distances)
        for (train, test), (within, across) in zip(splits, folds, strict=True):
            for g, gamma in enumerate(gammas):
                kernel, test_kernel = np.exp(-gamma * within), np.exp(-gamma * across)
                for c, cost in enumerate(costs):
                    weights, intercepts = self._solve(kernel, codes[train], cost)
                    held_out[g, c, test] = test_kernel @ weights + intercepts
            decisions = held_out[:, :, test]
            votes = (decisions > 0) @ first + (decisions <= 0) @ second
            errors += (votes.argmax(axis=-1) != codes[test]).mean(axis=-1) / len(splits)
        return held_out, errors

    def _solve(self, kernel: Floats, codes: Codes, cost: float) -> tuple[Floats, Floats]:
        """Each pair's weights on the samples, and its intercept: NaN if a class is absent."""
        with config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(C=cost, kernel="precomputed", tol=self.tol).fit(kernel, codes)
        # libsvm packs a vector's K − 1 weights in one column; scikit-learn negates a lone pair.
        sign = -1 if len(machine.classes_) == 2 else 1
        pairs = list(combinations(range(len(self.classes_)), 2))
        weights, intercepts = np.zeros((len(codes), len(pairs))), np.full(len(pairs), np.nan)
        owner = np.repeat(np.arange(len(machine.classes_)), machine.n_support_)
        for solved, (i, j) in enumerate(combinations(range(len(machine.classes_)), 2)):
            pair = pairs.index((machine.classes_[i], machine.classes_[j]))
            weights[machine.support_[owner == i], pair] = machine.dual_coef_[j - 1, owner == i]
            weights[machine.support_[owner == j], pair] = machine.dual_coef_[i, owner == j]
            intercepts[pair] = machine.intercept_[solved]
        return sign * weights, sign * intercepts


def _inside(grid: list[float]) -> slice:
    """All but the ends, if that leaves any."""
    return slice(1, -1) if len(grid) > 2 else slice(None)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    return np.maximum(lengths - 2 * (a @ b.T), 0)


def fit_sigmoid(decisions: Floats, is_first: Mask) -> Floats:
    """Platt's (A, B), with P(first class) = 1/(1 + exp(A·decision + B)).

    They minimise the cross-entropy to targets (N₊ + 1)/(N₊ + 2) and 1/(N₋ + 2), which keep the
    sigmoid finite when the classes separate. Newton's method, with steps halved until they help.
    """
    n_first, n_second = is_first.sum(), (~is_first).sum()
    targets = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
    design = np.column_stack([decisions, np.ones(len(decisions))])

    def loss(params: Floats) -> float:
        exponent = design @ params
        return np.sum(np.logaddexp(0, exponent) - (1 - targets) * exponent)

    params = np.array([0, np.log((n_second + 1) / (n_first + 1))])
    for _ in range(100):
        fitted = expit(-design @ params)
        gradient = design.T @ (targets - fitted)
        if np.abs(gradient).max() < 1e-6:
            break
        step = np.linalg.lstsq(design.T * (fitted * (1 - fitted)) @ design, gradient)[0]
        before = loss(params)
        while loss(params - step) > before:
            step /= 2
        params = params - step
    return params


def class_probabilities(decisions: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Couple the pairs' probabilities r: minimise Σ (r_ji·p_i − r_ij·p_j)² subject to Σ p = 1.

    Columns of `decisions` follow the pairs (0, 1), (0, 2), …, (1, 2), …
    """
    first, second = np.triu_indices(n_classes, 1)
    wins = expit(-(decisions * sigmoids[:, 0] + sigmoids[:, 1])).clip(_CLIP, 1 - _CLIP)
    r = np.zeros((len(decisions), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins

    # The objective is pᵀQp; a last row and column carry the constraint's multiplier.
    system = np.ones((len(decisions), n_classes + 1, n_classes + 1))
    system[:, :-1, :-1] = np.eye(n_classes) * (r**2).sum(axis=1)[:, None] - r * r.swapaxes(1, 2)
    system[:, -1, -1] = 0
    solution = np.linalg.solve(system, np.eye(n_classes + 1)[-1])[:, :-1].clip(min=0)
    return solution / solution.sum(axis=1, keepdims=True)
