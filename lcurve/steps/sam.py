"""Gene selection by significance analysis of microarrays (SAM), as in R's samr."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from lcurve.arrays import EITHER_FLOAT, Codes, Floats
from lcurve.steps.parameter_checks import check_gene_limit, check_seed, check_whole
from lcurve.steps.reduce.projection import centre, one_hot
from lcurve.steps.select import Selector, TopSelector
from lcurve.ties import among_greatest, first_least

DEFAULT_P_VALUE = 0.01
# With fewer genes, a hundred bins are too thinly filled to estimate s0 from.
GENES_TO_ESTIMATE_S0 = 500
SHUFFLES_AT_ONCE = 10


class SamSelector(Selector):
    """Keep the genes with the largest |d|, where d = r/(s + s0).

    r measures how far the class means lie apart and s is its standard error. The constant s0
    keeps genes of tiny variance from winning. Give a `count`, a `fraction` or a permutation
    `p_value`; with none of them, p < 0.01 is used. If no gene passes, the best one is kept and
    `settings_["passed"]` is 0.

    Parameters
    ----------
    count, fraction, p_value
        Which genes to keep. Give at most one of these.
    permutations
        The number of shuffles of the labels behind the p-values.
    random_state
        Seeds the shuffles.

    Examples
    --------
    >>> genes = np.random.default_rng(0).normal(size=(40, 30))
    >>> genes[20:, 4] += 3
    >>> SamSelector(count=1).fit(genes, [0] * 20 + [1] * 20).get_support(indices=True)
    array([4])
    """

    def __init__(
        self,
        count: int | None = None,
        fraction: float | None = None,
        p_value: float | None = None,
        permutations: int = 100,
        random_state: Any = None,
    ) -> None:
        self.count = count
        self.fraction = fraction
        self.p_value = p_value
        self.permutations = permutations
        self.random_state = random_state

    def check_settings(self) -> None:
        check_gene_limit(self.count, fraction=self.fraction, p_value=self.p_value)
        check_whole("permutations", self.permutations, most=100_000)
        check_seed(self.random_state)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        values, labels = validate_data(self, X, y, dtype=EITHER_FLOAT)
        check_classification_targets(labels)
        codes = np.unique(labels, return_inverse=True)[1]
        centred = centre(values)[0]
        # Constant genes have no d. Left in, they would drag s0 to zero and dilute the null.
        varying = np.asarray(centred.any(axis=0))
        statistic = SamStatistic(centred[:, varying], codes)
        self.scores_ = np.zeros(len(varying))
        self.scores_[varying] = statistic.observed
        self.s0_ = statistic.s0

        self.settings_: dict[str, int] = {}
        if self.count is None and self.fraction is None:
            random = check_random_state(self.random_state)
            shuffles = np.array([random.permutation(codes) for _ in range(self.permutations)])
            self.p_values_ = np.ones(len(varying))
            self.p_values_[varying] = statistic.p_values(shuffles)
            count = int((self.p_values_ < (self.p_value or DEFAULT_P_VALUE)).sum())
            self.settings_["passed"] = count
        else:
            count = TopSelector(self.count, self.fraction).n_kept(len(varying))
        strength = np.where(varying, np.abs(self.scores_), -np.inf)
        self.support_ = among_greatest(strength, max(count, 1))
        self.settings_["genes"] = int(self.support_.sum())
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class SamStatistic:
    """d for centred genes, under the true labels (`observed`) and under shuffled ones."""

    def __init__(self, centred: Floats, codes: Codes) -> None:
        self._centred = centred
        self._squares = np.einsum("ij,ij->j", centred, centred)
        self._sizes = np.bincount(codes)
        (r,), (s,) = self._parts(codes[None])
        self.s0 = _exchangeability_factor(r[s > 0], s[s > 0])
        self.observed = r / (s + self.s0)

    def p_values(self, shuffles: NDArray[np.intp]) -> Floats:
        """The share of all shuffled |d|, pooled over genes, that reach each gene's own."""
        # A shuffle that restores the true classes must count as a tie, whatever the rounding.
        bars = np.abs(self.observed) * (1 - 1e-9)
        order = bars.argsort()  # searching in order is much kinder to the cache
        reached = np.zeros(len(bars))
        for r, s in map(self._parts, _batches(shuffles)):
            null = np.sort(np.abs(r / (s + self.s0)), axis=None)
            reached[order] += len(null) - np.searchsorted(null, bars[order])
        return reached / (len(shuffles) * len(bars))

    def _parts(self, labellings: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """r and s for each labelling and gene, from one matrix product."""
        sizes, (n, p) = self._sizes, self._centred.shape
        members = one_hot(labellings).transpose(0, 2, 1).reshape(-1, n)
        means = (members @ self._centred).reshape(len(labellings), len(sizes), p) / sizes[:, None]
        between = sizes @ means**2
        within = self._squares - between
        within[within < 1e-12 * self._squares] = 0
        s = np.sqrt(within / max(n - len(sizes), 1) * (1 / sizes).sum())
        if len(sizes) == 2:
            return means[:, 1] - means[:, 0], s
        return np.sqrt(n * between) * np.exp(-np.log(sizes).sum() / 2), s


def _batches(shuffles: NDArray[np.intp]) -> Iterable[NDArray[np.intp]]:
    return np.array_split(shuffles, math.ceil(len(shuffles) / SHUFFLES_AT_ONCE))


def _exchangeability_factor(r: Floats, s: Floats) -> float:
    """The s0 under which the spread of d depends least on s."""
    if not len(s):
        return 1.0
    edges = np.unique(np.quantile(s, np.linspace(0, 1, 101)))
    bins = np.searchsorted(edges[1:-1], s)
    filled = np.unique(bins)
    if len(s) < GENES_TO_ESTIMATE_S0 or len(filled) < 2:
        return float(np.quantile(s, 0.05))
    choices = np.quantile(s, np.linspace(0, 1, 21))
    d = r / (s + np.append(0, choices[1:])[:, None])
    spreads = np.array([_median_deviation(d.compress(bins == bin_, axis=1)) for bin_ in filled])
    typical = spreads.mean(axis=0)
    variation = spreads.std(axis=0) / np.where(typical > 0, typical, 1)
    return float(choices[first_least(variation)])


def _median_deviation(rows: Floats) -> Floats:
    return _median(np.abs(rows - _median(rows)[:, None]))


def _median(rows: Floats) -> Floats:
    """On rows as short as a bin's, sorting is several times faster than `np.median`."""
    ordered, size = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2
