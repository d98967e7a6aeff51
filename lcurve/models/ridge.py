"""Ridge regression for classes, a number and survival, tuned in closed form and calibrated."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lcurve.arrays import Codes, Floats, Indices, Matrix
from lcurve.models.calibration import hazard_slope, martingale_residuals, softmax_calibration
from lcurve.models.ridge_path import RidgePath, Scaling
from lcurve.models.self_tuning import (
    LinearClassifier,
    LinearScores,
    SelfTuningRegressor,
    SelfTuningSurvival,
    TuningSet,
    shares_docs,
)
from lcurve.outcomes.survival import breslow
from lcurve.steps.parameter_checks import candidates, check_each, check_number
from lcurve.ties import first_least

# From a model that is all but constant to one that is all but unpenalised.
_PENALTIES = np.logspace(2, -5, 29)


class _HeldOut(NamedTuple):
    """What fits without a sample made of it."""

    samples: Indices
    errors: Floats
    """By (penalty, sample, target), as are the scores."""
    scores: Floats


class _Ridge(LinearScores):
    """It gives every gene a small weight, which suits a signal that is spread over many. With
    scaled features Z and targets Y, the coefficients B minimise

        ‖Y − ZB‖² / n + λ‖B‖².

    Each gene is divided by its SD plus the median SD, and then all by one number, so that their
    variances add up to 1. Covariates are standardised, and their variances add up to w, however
    many genes there are. λ and w have the least squared error when each group of samples is left
    out in turn, which takes no refit.

    Parameters
    ----------
    penalty
        λ, or a list to choose from. By default, four to each power of ten from 10⁻⁵ to 100.
    covariate_weight
        w, or a list to choose from.
    cv
        Only with a preprocessor: the most inner folds to use, a splitter, or (train, test) pairs.
    preprocessor
        A transformer that reads the outcome. It is refitted on each inner training part, and
        inner folds then take the place of single groups.
    random_state
        Seeds the inner folds.

    Attributes
    ----------
    penalty_, covariate_weight_
        The chosen λ and w; the middle candidates if no sample can be held out.
    penalties_, cv_errors_
        The candidates for λ, and the mean squared held-out error by (w, λ), or NaN.
    coef_, intercept_
        On the features' own scale, with a row for each of over two classes, else one.
    support_
        The features that vary in training.
    """

    _least_features = 0

    def __init__(
        self,
        penalty: float | ArrayLike | None = None,
        *,
        covariate_weight: float | ArrayLike = (1, 10, 100),
        cv: Any = 5,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.penalty = penalty
        self.covariate_weight = covariate_weight
        self.cv = cv
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        if self.penalty is not None:
            check_each(check_number, "penalty", self.penalty, 1e-8, 1e8)
        check_each(check_number, "covariate_weight", self.covariate_weight, 1e-3, 1e3)

    def _targets(self, y: NDArray[Any]) -> Floats:
        """Y, by (sample, target)."""
        raise NotImplementedError

    def _calibrate(self, y: NDArray[Any], samples: Indices, scores: Floats) -> tuple[float, Floats]:
        """The slope, and each target's offset, from these samples' held-out scores."""
        raise NotImplementedError

    def _fit(self, data: TuningSet) -> None:
        targets = self._targets(data.y)
        has_both_blocks = 0 < self.n_covariates_ < data.features.shape[1]
        weights = [1.0]
        if has_both_blocks:
            weights = sorted(map(float, candidates("covariate_weight", self.covariate_weight)))
        self.penalties_ = _PENALTIES
        if self.penalty is not None:
            self.penalties_ = np.unique(np.asarray(self.penalty, dtype=float))[::-1]

        if self.preprocessor is None:
            paths = [self._path(data.features, targets, weight) for weight in weights]
            held_out = [self._by_groups(path, data) for path in paths]
            row, column = self._choose(held_out)
            path = paths[row]
        else:
            held_out = self._by_folds(data, targets, weights)
            row, column = self._choose(held_out)
            path = self._path(data.features, targets, weights[row])
        self.covariate_weight_ = weights[row]
        self.penalty_ = float(self.penalties_[column])

        coef = path.coefficients(self.penalty_)
        samples, scores = held_out[row].samples, held_out[row].scores[column]
        if not len(samples):
            samples = np.arange(len(targets))
            scores = (data.features - path.scaling.centre) @ coef.T
        self.slope_, offsets = self._calibrate(data.y, samples, scores)
        self.coef_ = self.slope_ * coef
        self.intercept_ = offsets - self.coef_ @ path.scaling.centre
        self.support_ = path.scaling.factor > 0

        # Nothing new lies beyond the ends of the default grid.
        is_own_grid = self.penalty is not None and len(self.penalties_) > 1
        self.grid_edge_ = is_own_grid and column in (0, len(self.penalties_) - 1)
        self.settings_ = {"penalty": self.penalty_}
        if has_both_blocks:
            self.settings_["covariate_weight"] = self.covariate_weight_

    def _path(self, features: Matrix, targets: Floats, covariate_weight: float) -> RidgePath:
        scaling = Scaling.of(features, self.n_covariates_, covariate_weight)
        return RidgePath(features, targets, scaling)

    def _by_groups(self, path: RidgePath, data: TuningSet) -> _HeldOut:
        samples = np.arange(len(data.y))
        groups = samples if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
        if not groups.any():
            return self._joined([])
        return _HeldOut(samples, *path.left_out(groups, self.penalties_))

    def _by_folds(self, data: TuningSet, targets: Floats, weights: list[float]) -> list[_HeldOut]:
        """For each of the covariates' weights."""
        parts: list[list[_HeldOut]] = [[] for _ in weights]
        for train, test in self._splits(data):
            seen, unseen = self._fold(data, train, test)
            to_predict = targets[test] - targets[train].mean(axis=0)
            for of_weight, weight in zip(parts, weights, strict=True):
                scores = self._path(seen, targets[train], weight).scores(unseen, self.penalties_)
                of_weight.append(_HeldOut(test, to_predict - scores, scores))
        return [self._joined(of_weight) for of_weight in parts]

    def _joined(self, parts: list[_HeldOut]) -> _HeldOut:
        if not parts:
            nothing = np.empty((len(self.penalties_), 0, 0))
            return _HeldOut(np.empty(0, dtype=np.intp), nothing, nothing)
        samples, errors, scores = zip(*parts, strict=True)
        return _HeldOut(np.concatenate(samples), np.hstack(errors), np.hstack(scores))

    def _choose(self, held_out: list[_HeldOut]) -> tuple[int, int]:
        """The positions of w and λ. Of equals, the least w and the greatest λ win."""
        rows, columns = len(held_out), len(self.penalties_)
        if not len(held_out[0].samples):
            self.cv_errors_ = np.full((rows, columns), np.nan)
            return rows // 2, columns // 2
        self.cv_errors_ = np.array([np.mean(each.errors**2, axis=(1, 2)) for each in held_out])
        return divmod(int(first_least(self.cv_errors_.ravel())), columns)


@shares_docs
class RidgeClassifier(_Ridge, LinearClassifier):
    """Ridge regression of an indicator for each class, with calibrated probabilities.

    A logistic model of the held-out scores, with one slope, turns them into log odds.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.2, 5.2], [3.0, 5.1], [3.2, 5.1]]
    >>> RidgeClassifier().fit(X, ["a", "a", "b", "b"]).predict([[2.5, 5.1]]).tolist()
    ['b']
    """

    def _fit(self, data: TuningSet) -> None:
        super()._fit(data)
        if len(self.classes_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)

    def _targets(self, y: Codes) -> Floats:
        return np.eye(len(self.classes_))[y]

    def _calibrate(self, y: Codes, samples: Indices, scores: Floats) -> tuple[float, Floats]:
        # Inner folds never hold out a class with a single group. It counts with scores of 0.
        never_held_out = y[~np.isin(y, y[samples])]
        blank = np.zeros((len(never_held_out), scores.shape[1]))
        return softmax_calibration(np.vstack([scores, blank]), np.r_[y[samples], never_held_out])


@shares_docs
class RidgeRegressor(_Ridge, SelfTuningRegressor):
    """Ridge regression of a number.

    Examples
    --------
    >>> RidgeRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7]).predict([[1.5]]).round(1)
    array([4.])
    """

    def predict(self, X: ArrayLike) -> Floats:
        return self._scores(X)[:, 0]

    def _targets(self, y: Floats) -> Floats:
        return y[:, None]

    def _calibrate(self, y: Floats, samples: Indices, scores: Floats) -> tuple[float, Floats]:
        # The penalty was chosen for these very errors, so the scores need no other slope.
        return 1.0, y.mean(keepdims=True)


@shares_docs
class RidgeCox(_Ridge, SelfTuningSurvival):
    """Ridge regression of martingale residuals, with calibrated risks.

    A residual is a sample's events, less those expected of anyone followed for as long. A Cox
    model of the held-out scores turns them into log hazards, and gives the baseline hazard.

    Examples
    --------
    >>> X = np.arange(20.0)[:, None]
    >>> y = np.array([(True, 50 - x) for x in range(20)], [("event", bool), ("time", float)])
    >>> RidgeCox().fit(X, y).predict([[3], [15]]).argmax().item()
    1
    """

    def predict(self, X: ArrayLike) -> Floats:
        """The log hazard, relative to the average training sample."""
        return self._scores(X)[:, 0]

    def _targets(self, y: NDArray[Any]) -> Floats:
        return martingale_residuals(y, np.zeros(len(y)))[:, None]

    def _calibrate(self, y: NDArray[Any], samples: Indices, scores: Floats) -> tuple[float, Floats]:
        slope = hazard_slope(scores[:, 0], y[samples])
        self.baseline_ = breslow(y[samples], slope * scores[:, 0])
        return slope, np.zeros(1)
