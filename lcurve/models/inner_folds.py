"""Inner cross-validation folds: stratified, with every group kept whole."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from lcurve.arrays import Indices
from lcurve.outcomes import kind_of_target, strata_of

InnerSplit = tuple[Indices, Indices]


def inner_splits(
    y: NDArray[Any], groups: ArrayLike | None, n_splits: int, random_state: Any = None
) -> list[InnerSplit]:
    """Deal whole groups into at most `n_splits` folds, stratum by stratum.

    For classes, there are no more folds than the rarest has groups. A class with a single group
    cannot be both learned and tested, so it stays in every training part. The list is empty when
    no class has two groups. The strata of other outcomes only even the folds out.
    """
    y = np.asarray(y)
    are_classes = kind_of_target(y).has_classes
    labels = np.unique(strata_of(y), return_inverse=True)[1]
    members = np.arange(len(labels)) if groups is None else np.asarray(groups)
    members = np.unique(members, return_inverse=True)[1]
    holds = np.zeros((members.max() + 1, labels.max() + 1), dtype=bool)
    holds[members, labels] = True
    groups_per_class = holds.sum(axis=0)

    rarest_class = np.where(holds, groups_per_class, np.inf).argmin(axis=1)
    dealt = check_random_state(random_state).permutation(len(holds))
    if are_classes:
        dealt = dealt[groups_per_class[rarest_class[dealt]] > 1]
        n_splits = groups_per_class[groups_per_class > 1].min(initial=n_splits)
    if len(dealt) < 2:
        return []
    dealt = dealt[np.argsort(rarest_class[dealt], kind="stable")]
    count = min(n_splits, len(dealt))

    fold_of_group = np.full(len(holds), -1)
    fold_of_group[dealt] = np.arange(len(dealt)) % count
    fold = fold_of_group[members]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def resolve_splits(
    cv: Any, X: Any, y: NDArray[Any], groups: ArrayLike | None, random_state: Any = None
) -> list[InnerSplit]:
    """The splits meant by a `cv` argument: a fold count, a splitter, or (train, test) pairs."""
    if isinstance(cv, Integral):
        return inner_splits(y, groups, int(cv), random_state)
    pairs: Iterable[Any] = cv.split(X, strata_of(y), groups) if hasattr(cv, "split") else cv
    # Indexing turns masks and negative positions into the plain ones that kernels trust.
    everyone = np.arange(len(X))
    return [(everyone[np.asarray(train)], everyone[np.asarray(test)]) for train, test in pairs]
