"""Random forests for classes and for a number, which tune their genes per split and their size."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from lcurve.arrays import Codes, Floats, Floats32, Indices
from lcurve.kernels.forest_growth import LEAF, Rules, Trees, grow_trees
from lcurve.kernels.forest_samples import Ranked, add_votes, check_trees, rank_genes
from lcurve.models.self_tuning import (
    SelfTuningClassifier,
    SelfTuningEstimator,
    SelfTuningRegressor,
    TuningSet,
    shares_docs,
)
from lcurve.steps.parameter_checks import (
    candidates,
    check_each,
    check_whole,
    is_number,
    is_whole,
    require,
)
from lcurve.ties import are_greatest, first_least

_NEW_SAMPLES = np.zeros((0, 0), np.uint8)
_NAMED_RULES = {"sqrt": np.sqrt, "log2": np.log2}

Tally = tuple[NDArray[np.int32], Floats]
"""Votes by (sample, class); or for a number, their count in one column, and their sum."""


def draw_bags(groups: NDArray[Any], n_trees: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """How often each tree draws each sample, when it draws whole groups with replacement."""
    names, members = np.unique(groups, return_inverse=True)
    size = len(names)
    drawn = rng.integers(size, size=(n_trees, size)) + size * np.arange(n_trees)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.uint8)
    return counts.reshape(drawn.shape).take(members, axis=1)


class _Forest(SelfTuningEstimator):
    """It is Breiman's: unpruned trees on bootstrap samples. Each tree draws whole groups, so a
    sample is out of bag only along with the rest of its group. Covariates are tried at every split.

    Parameters
    ----------
    n_estimators
        The number of trees, or a list to choose from. The smaller forests are the first trees of
        the largest, so they cost nothing.
    max_features
        The genes tried at each split (mtry), as a count, a fraction, "sqrt" or "log2", or a list to
        choose from. The default is ½, 1 and 2 times the square root of the genes.
    min_samples_leaf
        The fewest bootstrap draws that a leaf may hold.
    preprocessor
        A transformer that reads the outcome. Out-of-bag samples would have informed it, so tuning
        then uses inner folds, and refits it on each training part.
    cv
        With a preprocessor, the most inner folds to use, a splitter, or (train, test) pairs.
    random_state
        Seeds the bags, the genes tried and the inner folds.

    Attributes
    ----------
    max_features_, n_estimators_
        The chosen settings.
    tuning_errors_
        The held-out error rate or mean squared error by (max_features, n_estimators) candidate,
        ascending; NaN if nothing was tuned.
    feature_importances_
        Each gene's share of the total fall in impurity.
    support_
        The genes that some tree splits on.
    """

    _layout: ClassVar[dict[str, Any]] = {"dtype": np.float32, "order": "C"}
    _min_split: ClassVar[int]

    def __init__(
        self,
        n_estimators: int | Sequence[int] = 500,
        *,
        max_features: float | str | Sequence[float | str] | None = None,
        min_samples_leaf: int = 1,
        cv: Any = 5,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.cv = cv
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_each(check_whole, "n_estimators", self.n_estimators, 1, 100_000)
        if self.max_features is not None:
            check_each(_check_mtry, "max_features", self.max_features)
        check_whole("min_samples_leaf", self.min_samples_leaf, 1, 1_000_000)

    def _blank_tally(self, n: int) -> Tally:
        raise NotImplementedError

    def _errors(self, tally: Tally, y: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
        """Each sample's error, and a second one that breaks ties."""
        raise NotImplementedError

    def _targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """What the trees are grown on."""
        return y

    def _can_score(self, y: NDArray[Any], train: Indices, test: Indices) -> bool:
        return len(test) > 0

    def _fit(self, data: TuningSet) -> None:
        X, y = data.features, data.y
        units = np.arange(len(y)) if data.groups is None else data.groups
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        sizes = sorted({int(size) for size in candidates("n_estimators", self.n_estimators)})
        n_genes = X.shape[1] - self.n_covariates_
        mtrys = self._mtrys(n_genes or X.shape[1])
        bags = draw_bags(units, sizes[-1], rng)
        forests: dict[int, Trees] = {}
        losses = np.zeros((len(mtrys), len(sizes), 3))
        if len(mtrys) * len(sizes) > 1 and self.preprocessor is None:
            ranked = rank_genes(X)
            forests = dict(zip(mtrys, self._grow(ranked, y, bags, mtrys, rng), strict=True))
            losses += [self._losses(trees, sizes, ranked[0], y, bags) for trees in forests.values()]
        elif len(mtrys) * len(sizes) > 1:
            for train, test in self._splits(data):
                seen, unseen = self._fold(data, train, test)
                unseen_by_gene = unseen.T.copy()
                fold_bags = draw_bags(units[train], sizes[-1], rng)
                losses += [
                    self._losses(trees, sizes, unseen_by_gene, y[test], _NEW_SAMPLES)
                    for trees in self._grow(rank_genes(seen), y[train], fold_bags, mtrys, rng)
                ]

        row, column = self._choose(losses)
        self.max_features_, self.n_estimators_ = mtrys[row], sizes[column]
        trees = forests.get(mtrys[row]) or next(
            self._grow(rank_genes(X), y, bags, [mtrys[row]], rng)
        )
        self._keep(trees, X.shape[1])
        room_below, room_above = mtrys[0] > 1, mtrys[-1] < (n_genes or X.shape[1])
        at_an_end = (row == 0 and room_below) or (row == len(mtrys) - 1 and room_above)
        self.grid_edge_ = len(mtrys) > 1 and at_an_end
        self.settings_ = {"max_features": self.max_features_, "n_estimators": self.n_estimators_}

    def _tally(self, X: ArrayLike) -> Tally:
        values = self._features(X)
        votes, sums = self._blank_tally(len(values))
        check_trees(self.trees_, values.shape[1], votes.shape[1])  # They may be from a file.
        n_trees = len(self.trees_.roots) - 1
        add_votes(self.trees_, 0, n_trees, values.T.copy(), _NEW_SAMPLES, votes, sums)
        return votes, sums

    def _mtrys(self, n_genes: int) -> list[int]:
        if self.max_features is None:
            middle = int(np.sqrt(n_genes))
            counts = [(middle + 1) // 2, middle, 2 * middle]
        else:
            choices = candidates("max_features", self.max_features)
            counts = [_gene_count(choice, n_genes) for choice in choices]
        return sorted({min(max(count, 1), n_genes) for count in counts})

    def _grow(
        self, ranked: Ranked, y: NDArray[Any], bags: NDArray[np.uint8], mtrys: list[int], rng: Any
    ) -> Iterator[Trees]:
        """A forest for each mtry. They share their bags, so they are judged on the same samples."""
        values, levels = ranked
        # With no genes to draw, covariates are drawn in their place.
        always = self.n_covariates_ if self.n_covariates_ < len(values) else 0
        for mtry in mtrys:
            rules = Rules(mtry, self.min_samples_leaf, self._min_split, always)
            yield grow_trees(values, levels, self._targets(y), bags, rules, rng.integers(2**63))

    def _losses(
        self,
        trees: Trees,
        sizes: list[int],
        values: Floats32,
        y: NDArray[Any],
        bags: NDArray[np.uint8],
    ) -> Floats:
        """By number of trees: the samples voted on, and the sums of their two errors."""
        tally, losses = self._blank_tally(len(y)), []
        for start, stop in zip([0, *sizes], sizes, strict=False):
            add_votes(trees, start, stop, values, bags, *tally)
            judged = tally[0].any(axis=1)
            losses.append([judged.sum(), *(each[judged].sum() for each in self._errors(tally, y))])
        return np.array(losses)

    def _choose(self, losses: Floats) -> tuple[int, int]:
        """The best candidate; or the middle mtry and all the trees, if no sample was held out."""
        judged, errors, tie_breaker = np.moveaxis(losses, -1, 0)
        with np.errstate(invalid="ignore"):
            self.tuning_errors_, tie_breaker = errors / judged, tie_breaker / judged
        if not judged.any():
            return len(losses) // 2, losses.shape[1] - 1
        has_least_error = are_greatest(-self.tuning_errors_.ravel())
        best = first_least(np.where(has_least_error, tie_breaker.ravel(), np.nan))
        return divmod(int(best), losses.shape[1])

    def _keep(self, trees: Trees, n_genes: int) -> None:
        roots = trees.roots[: self.n_estimators_ + 1]
        self.trees_ = trees = Trees._make([roots, *(field[: roots[-1]] for field in trees[1:])])
        splits = trees.gene != LEAF
        gains = np.bincount(trees.gene[splits], trees.gain[splits], n_genes)
        self.feature_importances_ = gains / (gains.sum() or 1)
        self.support_ = np.bincount(trees.gene[splits], minlength=n_genes) > 0


@shares_docs
class ForestClassifier(_Forest, SelfTuningClassifier):
    """A random forest of Gini trees, which vote.

    The settings with the fewest out-of-bag errors win, and ties go to the lowest Brier score.
    Probabilities are shares of the votes after one more has been split evenly, so none is 0.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]]
    >>> ForestClassifier(random_state=0).fit(X, list("aaabbb")).predict([[0.9]]).tolist()
    ['b']
    """

    _least_classes = 1
    _min_split = 2

    def predict_proba(self, X: ArrayLike) -> Floats:
        return _shares(self._tally(X)[0])

    def _blank_tally(self, n: int) -> Tally:
        return np.zeros((n, len(self.classes_)), np.int32), np.zeros(0)

    def _errors(self, tally: Tally, y: Codes) -> tuple[NDArray[Any], Floats]:
        votes, truth = tally[0], y[:, None] == np.arange(len(self.classes_))
        return votes.argmax(axis=1) != y, ((_shares(votes) - truth) ** 2).sum(axis=1)


@shares_docs
class ForestRegressor(_Forest, SelfTuningRegressor):
    """A random forest of least-squares trees, which are averaged.

    The settings with the least out-of-bag squared error win. As in R's ranger, a node of five
    bootstrap draws or fewer is not split.

    Examples
    --------
    >>> X = np.arange(40.0)[:, None]
    >>> ForestRegressor(random_state=0).fit(X, 10 * (X[:, 0] > 19)).predict([[3], [35]]).round()
    array([ 0., 10.])
    """

    _min_split = 6

    def predict(self, X: ArrayLike) -> Floats:
        return self._means(self._tally(X))

    def _fit(self, data: TuningSet) -> None:
        self.centre_, self.spread_ = float(data.y.mean()), float(data.y.std()) or 1.0
        super()._fit(data)

    def _targets(self, y: Floats) -> Floats:
        return (y - self.centre_) / self.spread_

    def _blank_tally(self, n: int) -> Tally:
        return np.zeros((n, 1), np.int32), np.zeros(n)

    def _errors(self, tally: Tally, y: Floats) -> tuple[Floats, Floats]:
        return (self._means(tally) - y) ** 2, np.zeros(len(y))

    def _means(self, tally: Tally) -> Floats:
        votes, sums = tally
        return self.centre_ + self.spread_ * sums / np.maximum(votes[:, 0], 1)


def _shares(votes: NDArray[np.int32]) -> Floats:
    return (votes + 1 / votes.shape[1]) / (votes.sum(axis=1, keepdims=True) + 1)


def _check_mtry(name: str, value: Any) -> None:
    is_named = isinstance(value, str) and value in _NAMED_RULES
    is_size = is_number(value) and value > 0 and (value <= 1 or is_whole(value))
    wanted = "a whole number, a fraction above 0 and up to 1.0, 'sqrt' or 'log2'"
    require(name, value, is_named or is_size, wanted)


def _gene_count(choice: float | str, n_genes: int) -> int:
    if isinstance(choice, str):
        return int(_NAMED_RULES[choice](n_genes))
    return int(choice if is_whole(choice) else choice * n_genes)
