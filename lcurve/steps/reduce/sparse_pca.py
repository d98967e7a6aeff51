"""Sparse principal components, by the EM method of Sigg and Buhmann (R's nsprcomp)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from lcurve.arrays import Floats, Floats32, Mask, Matrix
from lcurve.steps.parameter_checks import (
    check_gene_limit,
    check_positive,
    check_seed,
    check_switch,
    check_whole,
)
from lcurve.steps.reduce.projection import Reducer, centre
from lcurve.steps.select import TopSelector
from lcurve.ties import first_greatest

DEFAULT_FRACTION = 0.05
MAX_STEPS = 100
# The search runs in float32, for half the memory traffic. Less than this share is its rounding.
EXHAUSTED = 1e-10


class SparsePrincipalComponents(Reducer):
    """Axes of high variance that each load on at most `count` genes, or on a `fraction` of them.

    Each axis is the best of `restarts` searches. A search first finds its genes by
    soft-thresholded power steps, then refits their loadings without the threshold. The direction
    found is taken out of the data before the next axis is sought. Scores are the centred genes
    times the loadings, so they may be correlated and need not fall in variance.

    Parameters
    ----------
    components
        The most axes to keep.
    count, fraction
        The most genes on one axis, or their share. By default 5%.
    nonnegative
        Allow positive loadings only.
    restarts
        The number of searches for each axis.
    tolerance
        When a search has converged.
    random_state
        Seeds the searches.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> genes = rng.normal(size=(50, 20))
    >>> genes[:, [3, 7]] += 5 * rng.normal(size=(50, 1))
    >>> fitted = SparsePrincipalComponents(components=1, count=2, random_state=0).fit(genes)
    >>> np.flatnonzero(fitted.support_)
    array([3, 7])
    """

    def __init__(
        self,
        components: int = 10,
        count: int | None = None,
        fraction: float | None = None,
        nonnegative: bool = False,
        restarts: int = 5,
        tolerance: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.components = components
        self.count = count
        self.fraction = fraction
        self.nonnegative = nonnegative
        self.restarts = restarts
        self.tolerance = tolerance
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_gene_limit(self.count, fraction=self.fraction)
        check_switch("nonnegative", self.nonnegative)
        check_whole("restarts", self.restarts)
        check_positive("tolerance", self.tolerance)
        check_seed(self.random_state)

    @property
    def support_(self) -> Mask:
        """The genes that any axis loads on."""
        return np.asarray(self.axes_.any(axis=1))

    def _find_axes(self, X: Matrix, codes: None) -> tuple[Floats, Floats]:
        centred, mean = centre(X)
        varying = np.flatnonzero(centred.any(axis=0))
        limit = TopSelector(self.count, self.fraction or DEFAULT_FRACTION).n_kept(X.shape[1])
        random = check_random_state(self.random_state)

        # One row per gene, so that a support's rows are cheap to copy out.
        residual = (centred.T[varying] / (np.linalg.norm(centred) or 1)).astype(np.float32, "C")
        basis = np.empty((len(varying), 0), dtype=np.float32)
        axes = np.empty((X.shape[1], 0))
        for _ in range(min(self.components, len(X) - 1, len(varying))):
            if np.vdot(residual, residual) < EXHAUSTED:
                break
            starts = random.standard_normal((self.restarts, len(varying))).astype(np.float32)
            loadings = self._best_axis(residual, basis, starts, limit)
            direction = _unit(loadings - basis @ (loadings @ basis))
            residual -= np.outer(direction, direction @ residual)
            basis = np.column_stack([basis, direction])
            axis = np.zeros(X.shape[1])
            axis[varying] = loadings * np.sign(loadings[first_greatest(np.abs(loadings))])
            axes = np.column_stack([axes, _unit(axis)])
        return mean, axes

    def _best_axis(
        self, residual: Floats32, basis: Floats32, starts: Floats32, limit: int
    ) -> Floats32:
        starts = _unit(np.abs(starts) if self.nonnegative else starts)
        searches = self._climb(residual, basis, starts, limit)[0]
        variances = np.zeros(len(searches))
        for restart, loadings in enumerate(searches):
            genes = np.flatnonzero(loadings)
            refitted, variance = self._climb(
                residual[genes], basis[genes], loadings[None, genes], len(genes)
            )
            loadings[genes], variances[restart] = refitted[0], variance[0]
        return searches[first_greatest(variances)]

    def _climb(
        self, residual: Floats32, basis: Floats32, loadings: Floats32, limit: int
    ) -> tuple[Floats32, Floats32]:
        """Step each row of `loadings`, in place, until its variance settles; return both."""
        variances = np.zeros(len(loadings), dtype=np.float32)
        active = np.arange(len(loadings))
        for step in range(MAX_STEPS + 1):
            scores = loadings[active] @ residual
            reached = (scores**2).sum(axis=1)
            moving = np.abs(reached - variances[active]) > self.tolerance * reached
            variances[active] = reached
            # A start is not sparse, so it must take a step whatever its variance.
            moving |= step == 0
            active = active[moving]
            if step == MAX_STEPS or not len(active):
                break
            update = (residual @ _unit(scores[moving]).T).T
            update = _unit(_shrink(np.maximum(update, 0) if self.nonnegative else update, limit))
            # Only the part outside the earlier axes counts as length, since only it adds variance.
            outside = 1 - ((update @ basis) ** 2).sum(axis=1, keepdims=True)
            loadings[active] = update / np.sqrt(np.maximum(outside, 1e-4))
        return loadings, variances


def _shrink(loadings: Floats32, limit: int) -> Floats32:
    """Soft-threshold each row just enough to leave at most `limit` non-zero entries."""
    if limit >= loadings.shape[1]:
        return loadings
    sizes = np.abs(loadings, order="C")
    cut = np.partition(sizes, -limit - 1, axis=1)[:, -limit - 1, None]
    shrunk = np.copysign(np.maximum(sizes - cut, 0), loadings)
    # Identical genes, common at low depth, can tie at the top and so all shrink to nothing.
    for row in np.flatnonzero(~shrunk.any(axis=1)):
        top = np.argsort(-sizes[row], kind="stable")[:limit]
        shrunk[row, top] = loadings[row, top]
    return shrunk


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)
