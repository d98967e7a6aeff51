"""Subtypes found without labels, as the intrinsic subtypes of breast cancer were.

SigClust (Liu, Hayes, Nobel and Marron) tests whether samples are more than one Gaussian cloud. Its
statistic is the cluster index: the within-cluster share of the sum of squares after the best split
in two. The null distribution is simulated from one Gaussian with the data's own spread. All of it
runs on n × n Gram matrices, so a simulation's cost does not grow with genes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.optimize import brentq
from scipy.spatial.distance import squareform
from scipy.stats import median_abs_deviation, rankdata, trim_mean
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lcurve.arrays import Floats
from lcurve.kernels.two_means import improve_split
from lcurve.steps.parameter_checks import (
    check_choice,
    check_seed,
    check_share,
    check_whole,
    require,
)
from lcurve.steps.reduce.dissimilarity import correlations
from lcurve.steps.reduce.projection import centre, class_means
from lcurve.ties import first_greatest

TRIMMED = 0.025

Members = list[int]


class IntrinsicClusterClassifier(ClassifierMixin, BaseEstimator):
    """Cluster the training samples, name each cluster, and classify by the nearest centroid.

    The tree joins samples by average linkage on 1 − Pearson's r. It is cut ever lower until
    `clusters` branches (by default, one per class) have `min_size` samples. Neighbouring
    clusters are then joined again unless SigClust finds at `p_value` that they hold more than
    one cloud; `p_value=1` keeps them all. Labels serve only to name the clusters, by Spearman
    correlation with the class means:

    - `labels="shared"`: each cluster takes its closest class, so two may take the same.
    - `labels="exclusive"`: each class, in `priority` order, takes its closest unused cluster.

    Fewer clusters than asked for is an outcome, recorded in `settings_`, and not an error.

    Parameters
    ----------
    clusters
        The number of clusters to look for.
    min_size
        The fewest samples in a cluster.
    scaling
        Of each gene: "none", "standard", or "robust", by its 2.5% and 97.5% quantiles.
    labels
        "shared" or "exclusive".
    priority
        The order in which classes choose their clusters. By default, the best match first.
    p_value
        SigClust's limit.
    simulations
        The number of draws from SigClust's null distribution.
    random_state
        Seeds those draws.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> genes = np.repeat(rng.normal(0, 3, (2, 30)), 10, axis=0) + rng.normal(size=(20, 30))
    >>> fitted = IntrinsicClusterClassifier(random_state=0).fit(genes, ["a"] * 10 + ["b"] * 10)
    >>> fitted.predict(genes[[0, 19]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        clusters: int | None = None,
        min_size: int = 5,
        scaling: str = "none",
        labels: str = "shared",
        priority: Sequence[Any] | None = None,
        p_value: float = 0.05,
        simulations: int = 100,
        random_state: Any = None,
    ) -> None:
        self.clusters = clusters
        self.min_size = min_size
        self.scaling = scaling
        self.labels = labels
        self.priority = priority
        self.p_value = p_value
        self.simulations = simulations
        self.random_state = random_state

    def check_settings(self) -> None:
        if self.clusters is not None:
            check_whole("clusters", self.clusters)
        check_whole("min_size", self.min_size)
        check_choice("scaling", self.scaling, ["none", "standard", "robust"])
        check_choice("labels", self.labels, ["shared", "exclusive"])
        check_share("p_value", self.p_value)
        check_whole("simulations", self.simulations)
        check_seed(self.random_state)
        if self.priority is not None:
            require("priority", self.priority, np.ndim(self.priority) == 1, "a list of classes")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.offset_, self.scale_ = _scaling(values, self.scaling)
        values = (values - self.offset_) / self.scale_
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))

        def distinct(members: Members) -> bool:
            return self.p_value == 1 or is_clustered(
                values[members], self.p_value, self.simulations, random
            )

        wanted = int(self.clusters or len(self.classes_))
        clusters, before_pruning = find_clusters(values, wanted, self.min_size, distinct)
        self.centroids_ = np.array([trim_mean(values[members], TRIMMED) for members in clusters])
        self.cluster_classes_ = self._name(_spearman(self.centroids_, class_means(values, codes)))
        self.settings_ = {
            "clusters_asked": wanted,
            "clusters_cut": before_pruning,
            "clusters": len(clusters),
            "classes_named": len(set(self.cluster_classes_)),
        }
        return self

    def _name(self, likeness: Floats) -> NDArray[np.intp]:
        """The class of each cluster. Classes that `priority` omits follow, best match first."""
        code_of = {label: code for code, label in enumerate(self.classes_)}
        listed = [] if self.priority is None else self.priority
        first = [code_of[label] for label in listed if label in code_of]
        order = np.array(list(dict.fromkeys([*first, *np.argsort(-likeness.max(0), stable=True)])))
        names = order[first_greatest(likeness[:, order])]
        if self.labels == "exclusive":
            unused = list(range(len(likeness)))
            for code in order[: len(unused)]:
                names[unused.pop(first_greatest(likeness[unused, code]))] = code
        return names

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Shares of positive correlation. They rank the classes but are not calibrated."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        likeness = _spearman((values - self.offset_) / self.scale_, self.centroids_)
        weights = np.maximum(likeness, 0)
        unlike_all = np.flatnonzero(~weights.any(axis=1))
        weights[unlike_all, first_greatest(likeness[unlike_all])] = 1
        shares = np.zeros((len(values), len(self.classes_)))
        np.maximum.at(shares.T, self.cluster_classes_, weights.T)
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = first_greatest(self.predict_proba(X))
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # a correlation needs more than a few genes
        return tags


def find_clusters(
    X: Floats, wanted: int, min_size: int, distinct: Callable[[Members], bool]
) -> tuple[list[Members], int]:
    """The members of each cluster, largest first, and the number of clusters before pruning.

    Samples on branches below `min_size` belong to no cluster. Two neighbours stay apart only if
    `distinct` holds for their union.
    """
    n = len(X)
    if n < 2 * min_size:
        return [list(range(n))], 1
    tree = linkage(squareform(1 - correlations(X, X), checks=False), method="average")
    nodes = to_tree(tree, rd=True)[1]
    children = tree[:, :2].astype(int)
    large = np.append(np.ones(n), tree[:, 3]) >= min_size

    # Undoing a join adds a cluster when both its branches are large. Cut at the highest level
    # that gives the most clusters, up to the number wanted.
    gained = large[children].sum(axis=1) - large[n:]
    counts = np.minimum(np.append(1, 1 + np.cumsum(gained[::-1])), wanted)
    undone = range(n - 1 - counts.argmax(), n - 1)

    below: dict[int, list[Members]] = {}

    def clusters_under(node: int) -> list[Members]:
        if node in below:
            return below[node]
        return [nodes[node].pre_order()] if large[node] else []

    for join in undone:
        left, right = map(clusters_under, children[join])
        if len(left) == len(right) == 1 and not distinct(left[0] + right[0]):
            below[n + join] = [left[0] + right[0]]
        else:
            below[n + join] = left + right
    clusters = sorted(clusters_under(2 * n - 2), key=lambda members: (-len(members), min(members)))
    return clusters, int(counts.max())


def _scaling(X: Floats, kind: str) -> tuple[Floats, Floats]:
    """Each gene's offset and scale, which test samples then share."""
    if kind == "none":
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    if kind == "standard":
        offset, scale = X.mean(axis=0), X.std(axis=0, ddof=min(1, len(X) - 1))
    else:
        low, high = np.quantile(X, [0.025, 0.975], axis=0)
        offset, scale = (low + high) / 2, (high - low) / 2
    return offset, np.where(scale > 1e-12 * np.abs(offset), scale, 1)


def _spearman(rows: Floats, others: Floats) -> Floats:
    # Rank correlations often tie exactly; rounding keeps a batch's arithmetic from choosing.
    return correlations(rankdata(rows, axis=1), rankdata(others, axis=1)).round(10)


def is_clustered(X: Floats, level: float, simulations: int, random: np.random.Generator) -> bool:
    """Whether at most the share `level` of simulated single clouds split as cleanly as X does."""
    centred = centre(X)[0]
    if len(X) < 3 or not centred.any():
        return False
    observed = cluster_index(centred @ centred.T, random)
    null = null_indices(len(X), null_variances(centred), random)
    as_clean = 0
    for _ in range(simulations):
        as_clean += next(null) <= observed
        if as_clean > level * simulations:
            return False
    return True


def cluster_index(gram: Floats, random: np.random.Generator) -> float:
    """The index of one run of 2-means, started from two random samples as R's `kmeans` is."""
    means = gram.mean(axis=0)
    gram = gram - means - (means - means.mean())[:, None]
    first, second = random.choice(len(gram), 2, replace=False)
    side = 2 * (gram[first] - gram[second]) > gram[first, first] - gram[second, second]
    side[first], side[second] = True, False
    return 1 - improve_split(gram, side) / gram.trace()


def null_variances(X: Floats) -> Floats:
    """The null Gaussian's variance along each axis, by soft thresholding (R's `icovest = 1`).

    Sample eigenvalues are lowered by τ and floored at the background noise, which is the
    squared MAD of all of X. τ* would keep their sum; of 100 values below it, τ is the one that
    gives the first axis the largest share, which is the most cautious.
    """
    n, p = X.shape
    centred = centre(X)[0]
    gram = centred @ centred.T if n <= p else centred.T @ centred
    eigenvalues = np.zeros(p)
    eigenvalues[: len(gram)] = np.maximum(np.linalg.eigvalsh(gram)[::-1], 0) / (n - 1)
    noise = median_abs_deviation(X, axis=None, scale=1 / 1.4826) ** 2

    def excess(shift: float) -> float:
        return np.maximum(eigenvalues - shift, noise).sum() - eigenvalues.sum()

    preserving = brentq(excess, 0, eigenvalues[0]) if excess(eigenvalues[0]) < 0 < excess(0) else 0
    choices = np.maximum(eigenvalues - preserving * np.arange(100)[:, None] / 100, noise)
    return choices[(choices[:, 0] / choices.sum(axis=1)).argmax()]


def null_indices(n: int, variances: Floats, random: np.random.Generator) -> Iterator[float]:
    """Cluster indices of one simulated cloud of n samples after another.

    All but fewer than n axes share the smallest variance. Their part of the Gram matrix is a
    Wishart matrix, which Bartlett's triangular factor gives from n² / 2 draws.
    """
    flat = variances == variances.min()
    freedom = int(flat.sum())
    own_axes = np.sqrt(variances[~flat] if freedom >= n else variances)
    below_diagonal = np.tri(n, k=-1, dtype=bool)
    while True:
        cloud = random.standard_normal((n, len(own_axes))) * own_axes
        gram = cloud @ cloud.T
        if freedom >= n:
            factor = np.diag(np.sqrt(random.chisquare(freedom - np.arange(n))))
            factor[below_diagonal] = random.standard_normal(n * (n - 1) // 2)
            gram += variances.min() * (factor @ factor.T)
        yield cluster_index(gram, random)
