"""Elastic nets for classes, a number and survival, which tune themselves, and their paths."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline

from lcurve.arrays import Codes, Floats, Indices
from lcurve.models.elastic_net_path import (
    LEAST_L1_RATIO,
    CoxProblem,
    GaussianProblem,
    Genes,
    LogisticProblem,
    Path,
    Problem,
)
from lcurve.models.inner_folds import InnerSplit
from lcurve.models.self_tuning import (
    LinearClassifier,
    LinearScores,
    SelfTuningRegressor,
    SelfTuningSurvival,
    TuningSet,
    shares_docs,
)
from lcurve.outcomes.survival import breslow
from lcurve.steps.parameter_checks import (
    candidates,
    check_choice,
    check_each,
    check_number,
    check_switch,
    check_whole,
)
from lcurve.ties import first_least

_MOST_FOLDS_AT_ONCE = 10  # each holds a standardised copy of the data
_PATIENCE = 10
_CLEAR_RISE = 0.02
_WIDE = 2000  # with more genes than this, most of a path's time goes on those that stay at zero
_BRISK_POINTS = 34  # every third of the default grid
_KINKED_STRIDES = 3


class _ElasticNet(LinearScores):
    """It is glmnet's model, tuned over α and λ by least held-out deviance. Genes are
    standardised, and the coefficients B minimise

        −(1/n) log-likelihood + λ Σ (α |B| + (1 − α) B² / 2).

    The sum leaves out the covariates that `fit` is told of.

    Parameters
    ----------
    l1_ratio
        α, from 0 (ridge) to 1 (lasso), or a list to choose from.
    cv
        The most inner folds to use, a splitter, or (train, test) pairs.
    penalty
        λ, or a list to choose from. By default, glmnet's grid of `n_penalties` values.
    n_penalties
        The number of points on the default grid.
    tol
        A solution is accepted once a sweep gains under this share of the null deviance.
    exhaustive
        Take none of three shortcuts in the inner folds. One gives up an α once its held-out
        deviance has risen at ten penalties in a row and is clearly above its least. Another
        trusts the strong rule about which genes stay at zero. The third, with over 2,000 genes,
        solves the default grid roughly, at its first ten penalties and every third after, and
        interpolates the deviance. The final fit always meets `tol`, and checks every gene.
    preprocessor
        A transformer that reads the outcome. It is refitted on each inner training part.
    random_state
        Seeds the inner folds.

    Attributes
    ----------
    l1_ratio_, penalty_
        The chosen α and λ; the middle candidates if no sample can be held out.
    penalties_, cv_deviance_
        The candidates and their mean held-out deviance, (α, λ), or NaN.
    coef_, intercept_
        On the genes' own scale, with a row for each of over two classes, else one.
    support_
        The genes with a coefficient other than zero.
    """

    _family: ClassVar[type[Problem]]
    _least_features = 0

    def __init__(
        self,
        l1_ratio: float | ArrayLike = (0.1, 0.5, 0.9),
        cv: Any = 5,
        *,
        penalty: float | ArrayLike | None = None,
        n_penalties: int = 100,
        tol: float = 1e-6,
        exhaustive: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.penalty = penalty
        self.n_penalties = n_penalties
        self.tol = tol
        self.exhaustive = exhaustive
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_each(check_number, "l1_ratio", self.l1_ratio, 0, 1)
        if self.penalty is not None:
            check_each(check_number, "penalty", self.penalty, 1e-10, 1e10)
        check_whole("n_penalties", self.n_penalties, 2, 10_000)
        check_number("tol", self.tol, 1e-11, 1)
        check_switch("exhaustive", self.exhaustive)

    def _fit(self, data: TuningSet) -> None:
        genes = Genes(data.features)
        whole = self._family(genes, data.y, n_covariates=self.n_covariates_)
        ratios = np.array(candidates("l1_ratio", self.l1_ratio), dtype=float)
        self.penalties_ = np.array([self._grid(whole, ratio) for ratio in ratios])
        only_covariates = self.n_covariates_ == whole.n_genes > 0
        if only_covariates:
            self.penalties_ = self.penalties_[:1, :1]
        is_wide = whole.n_penalised > _WIDE
        is_brisk = is_wide and self.penalty is None and not self.exhaustive
        self.cv_deviance_ = np.full(self.penalties_.shape, np.nan)
        if self.penalties_.size > 1 and (splits := self._splits(data)):
            folds = self._problems(data, genes, splits)
            self.cv_deviance_ = self._cross_validate(folds, len(splits), ratios, is_brisk)

        row, column = _least(self.cv_deviance_)
        points = np.union1d(self._points(is_brisk), [column])
        path = self._path(whole, ratios[row], self.penalties_[row, points], is_brisk)
        column = int(points[path.finish_at(int(points.searchsorted(column)))])
        self.coef_, self.intercept_ = path.coefficients()
        self.l1_ratio_, self.penalty_ = float(ratios[row]), float(self.penalties_[row, column])
        self.support_ = np.asarray(self.coef_.any(axis=0))
        # No penalty is stronger than one that leaves no gene, so that end is not an edge.
        at_an_end = column in (0, self.penalties_.shape[1] - 1) and self.penalties_.shape[1] > 1
        self.grid_edge_ = bool(at_an_end and self.support_[: whole.n_penalised].any())
        chosen = {"l1_ratio": self.l1_ratio_, "penalty": self.penalty_}
        self.settings_ = {} if only_covariates else chosen

    def _grid(self, whole: Problem, l1_ratio: float) -> Floats:
        if self.penalty is None:
            return whole.penalties(l1_ratio, self.n_penalties)
        return np.unique(np.asarray(self.penalty, dtype=float))[::-1]

    def _points(self, is_brisk: bool) -> Indices:
        """The positions in the grid at which paths are solved. The last is always one."""
        count = self.penalties_.shape[1]
        stride = math.ceil(count / _BRISK_POINTS) if is_brisk else 1
        # The deviance has kinks where the first genes enter, and a weak signal's least is there.
        first = np.arange(min(count, _KINKED_STRIDES * stride))
        return np.unique(np.r_[first, np.arange(0, count, stride), count - 1])

    def _path(self, problem: Problem, l1_ratio: float, penalties: Floats, is_brisk: bool) -> Path:
        return Path(
            problem, l1_ratio, penalties, self.tol,
            automatic=self.penalty is None, check_all=bool(self.exhaustive), is_brisk=is_brisk,
        )  # fmt: skip

    def _problems(
        self, data: TuningSet, genes: Genes, splits: list[InnerSplit]
    ) -> Iterator[Problem]:
        for train, test in splits:
            y = data.y
            if self.preprocessor is not None:
                genes, y = (
                    Genes(np.vstack(self._fold(data, train, test))),
                    y[np.append(train, test)],
                )
                train, test = np.split(np.arange(len(y)), [len(train)])
            yield self._family(genes, y, train, test, self.n_covariates_)

    def _cross_validate(
        self, folds: Iterator[Problem], count: int, ratios: Floats, is_brisk: bool
    ) -> Floats:
        together = count <= _MOST_FOLDS_AT_ONCE
        stop_early = together and not self.exhaustive
        points = self._points(is_brisk)
        losses, held_out = np.zeros((len(ratios), len(points))), 0
        for batch in [list(folds)] if together else ([fold] for fold in folds):
            held_out += sum(fold.n_held_out for fold in batch)
            scouts: list[Path] = []
            for row in np.argsort(ratios):
                penalties = self.penalties_[row, points]
                paths = [self._path(fold, ratios[row], penalties, is_brisk) for fold in batch]
                for path, scout in zip(paths, scouts, strict=False):
                    path.follow(scout)
                losses[row] += self._summed_losses(paths, points, stop_early)
                # Ridge takes in every gene at once, which says nothing of their order.
                if is_brisk and not scouts and ratios[row] >= LEAST_L1_RATIO:
                    scouts = paths
        deviance = 2 * losses / max(held_out, 1)
        return np.array([_filled_in(of_ratio, points) for of_ratio in deviance])

    def _summed_losses(self, paths: list[Path], points: Indices, stop_early: bool) -> Floats:
        """The folds' held-out loss at each of `points`, or NaN from where it has clearly turned."""
        losses = np.full(len(paths[0].steps), np.nan)
        held_out = sum(path.problem.n_held_out for path in paths)
        stop = rises = 0
        while stop < len(losses):
            # No verdict can come before the run of rises is long enough, so go that far at once.
            stop = min(stop + max(_PATIENCE - rises, 2), len(losses))
            losses[:stop] = sum(path.held_out_losses(stop) for path in paths)
            falls = np.flatnonzero(np.diff(losses[:stop], prepend=np.inf) < 0)
            rises = int(points[stop - 1] - points[falls[-1]])
            has_turned = losses[stop - 1] > self._clearly_above(np.nanmin(losses), held_out)
            if stop_early and rises >= _PATIENCE and has_turned:
                break
        return losses

    def _clearly_above(self, loss: float, n_held_out: int) -> float:
        return (1 + _CLEAR_RISE) * loss


@shares_docs
class ElasticNetClassifier(_ElasticNet, LinearClassifier):
    """The binomial or multinomial elastic net.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.2, 5.2], [3.0, 5.1], [3.2, 5.1]]
    >>> model = ElasticNetClassifier(l1_ratio=1, penalty=0.1).fit(X, ["a", "a", "b", "b"])
    >>> model.predict([[2.5, 9.0]]).tolist(), model.support_.tolist()
    (['b'], [True, False])
    """

    _family = LogisticProblem

    def _can_score(self, y: Codes, train: Indices, test: Indices) -> bool:
        return super()._can_score(y, train, test) and bool(np.isin(y[test], y[train]).any())


@shares_docs
class ElasticNetRegressor(_ElasticNet, SelfTuningRegressor):
    """The Gaussian elastic net.

    Examples
    --------
    >>> model = ElasticNetRegressor(l1_ratio=1, penalty=0.01).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(1)
    array([7.])
    """

    _family = GaussianProblem

    def predict(self, X: ArrayLike) -> Floats:
        return self._scores(X)[:, 0]


@shares_docs
class ElasticNetCox(_ElasticNet, SelfTuningSurvival):
    """The Cox elastic net, with Breslow's rule for ties.

    Examples
    --------
    >>> y = np.array([(1, 9), (0, 7), (1, 4), (1, 2)], [("event", bool), ("time", float)])
    >>> model = ElasticNetCox(l1_ratio=1, penalty=0.1).fit([[0], [2], [1], [3]], y)
    >>> model.predict([[0], [3]]).round(1)
    array([-0.9,  0.9])
    """

    _family = CoxProblem

    def _fit(self, data: TuningSet) -> None:
        super()._fit(data)
        self.baseline_ = breslow(data.y, data.features @ self.coef_[0] + self.intercept_)

    def predict(self, X: ArrayLike) -> Floats:
        """The log hazard, relative to the average training sample."""
        return self._scores(X)[:, 0]

    def _clearly_above(self, loss: float, n_held_out: int) -> float:
        # Most of a partial likelihood is the size of the risk sets, so a share of it says little.
        return loss + _CLEAR_RISE * n_held_out


_FAMILIES = {
    "logistic": ElasticNetClassifier,
    "gaussian": ElasticNetRegressor,
    "cox": ElasticNetCox,
}


@dataclass(frozen=True)
class ElasticNetPath:
    """The solutions at each penalty, laid out as the estimators lay out one."""

    classes: NDArray[Any] | None
    penalties: Floats
    coef: Floats  # (penalty, row, gene)
    intercept: Floats  # (penalty, row)


def elastic_net_path(
    X: ArrayLike,
    y: ArrayLike,
    l1_ratio: float = 0.5,
    *,
    family: str = "logistic",
    penalties: ArrayLike | None = None,
    n_covariates: int = 0,
    tol: float = 1e-6,
) -> ElasticNetPath:
    """What `glmnet(X, y, family, alpha=l1_ratio, lambda=penalties)` fits.

    Parameters
    ----------
    X
        Samples by genes.
    y
        Classes, numbers, or records of (event, time).
    l1_ratio
        α, from 0 (ridge) to 1 (lasso).
    family
        "logistic", "gaussian" or "cox".
    penalties
        The values of λ; by default, glmnet's grid.
    n_covariates
        This many last columns have no penalty.
    tol
        A solution is accepted once a sweep gains under this share of the null deviance.

    >>> path = elastic_net_path([[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1], penalties=[1, 0.01])
    >>> path.coef.round(2).ravel().tolist()
    [0.0, 0.86]
    """
    check_choice("family", family, list(_FAMILIES))
    check_number("l1_ratio", l1_ratio, 0, 1)
    model = _FAMILIES[family](l1_ratio, penalty=penalties, tol=tol)
    model.check_settings()
    values, outcome = model._read(X, y)
    check_whole("n_covariates", n_covariates, 0, values.shape[1])
    problem = model._family(Genes(values), outcome, n_covariates=n_covariates)
    grid = model._grid(problem, l1_ratio)
    coef, intercept = model._path(problem, l1_ratio, grid, is_brisk=False).solutions()
    return ElasticNetPath(getattr(model, "classes_", None), grid[: len(coef)], coef, intercept)


def _filled_in(deviance: Floats, points: Indices) -> Floats:
    """The deviance at every penalty, from a spline through the points that were solved.

    >>> _filled_in(np.array([4, 0, 4, np.nan]), np.array([0, 2, 4, 6])).round(6).tolist()
    [4.0, 1.0, 0.0, 1.0, 4.0, nan, nan]
    """
    everywhere = np.arange(points[-1] + 1)
    if len(points) == len(everywhere):
        return deviance
    is_solved = ~np.isnan(deviance)
    return CubicSpline(points[is_solved], deviance[is_solved], extrapolate=False)(everywhere)


def _least(deviance: Floats) -> tuple[int, int]:
    """The first α and largest λ with the least deviance, or the middle ones if none is known."""
    rows, columns = deviance.shape
    if np.isnan(deviance).all():
        return rows // 2, columns // 2
    return divmod(int(first_least(deviance.ravel())), columns)
