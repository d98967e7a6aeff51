"""Gradient-boosted trees from xgboost for each outcome, with their depth and number tuned."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from lcurve.arrays import Codes, Floats, Matrix
from lcurve.errors import InputError
from lcurve.models.inner_folds import InnerSplit
from lcurve.models.self_tuning import (
    SelfTuningClassifier,
    SelfTuningEstimator,
    SelfTuningRegressor,
    SelfTuningSurvival,
    TuningSet,
    shares_docs,
)
from lcurve.outcomes.survival import breslow, step_at
from lcurve.steps.parameter_checks import candidates, check_each, check_share, check_whole
from lcurve.ties import are_tied

try:
    import xgboost
except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
    cause = str(error).strip().partition("\n")[0]
    raise InputError(
        f"xgboost cannot be loaded: {cause} It needs OpenMP: on a Mac, run `brew install libomp`, "
        'and on Linux install libgomp. Or use another method, such as "ridge".'
    ) from error

_BINS = 32
_PATIENCE = 10
_LEAST_GAIN = 1e-4
_COVARIATE_WEIGHT = 1e6  # against a gene's 1, in the draw of the columns that a tree sees


class _BoostedTrees(SelfTuningEstimator):
    """xgboost runs on one thread. The depth and the number of rounds with the least held-out loss
    win: the inner folds grow side by side until ten rounds bring no gain.

    Parameters
    ----------
    max_depth
        The depth of a tree, or a list to choose from.
    n_estimators
        The most rounds.
    learning_rate
        The share of each tree that is added.
    subsample
        The share of the samples that a tree sees.
    colsample_bytree
        The share of the genes that a tree sees, besides any covariates. By default that is all of
        up to 100 genes, and 10·√p of p genes beyond.
    cv
        The most inner folds to use, a splitter, or (train, test) pairs.
    preprocessor
        A transformer that reads the outcome. It is refitted on each inner training part.
    random_state
        Seeds the inner folds, and the samples and genes drawn.
    """

    _output_margin = False

    def __init__(
        self,
        max_depth: Any = (2, 4),
        n_estimators: int = 300,
        *,
        learning_rate: float = 0.2,
        subsample: float = 0.8,
        colsample_bytree: float | None = None,
        cv: Any = 5,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.max_depth = max_depth
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.cv = cv
        self.preprocessor = preprocessor
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_each(check_whole, "max_depth", self.max_depth, 1, 1000)
        check_whole("n_estimators", self.n_estimators)
        check_share("learning_rate", self.learning_rate)
        check_share("subsample", self.subsample)
        if self.colsample_bytree is not None:
            check_share("colsample_bytree", self.colsample_bytree)

    def _objective(self) -> dict[str, Any]:
        raise NotImplementedError

    def _targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """The outcome as xgboost takes it."""
        return y

    def _loss(self, y: NDArray[Any], output: NDArray[Any]) -> float:
        raise NotImplementedError

    def _fit(self, data: TuningSet) -> None:
        self._boost(data)

    def _boost(self, data: TuningSet) -> tuple[NDArray[Any], NDArray[Any]]:
        """Tune and fit. Returns the outcomes held out, or else all, and the output for them."""
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        depths = sorted(candidates("max_depth", self.max_depth))
        depth, rounds = depths[0], self.n_estimators
        if splits := self._splits(data):
            truth = data.y[np.concatenate([test for _, test in splits])]
            depth, rounds, output = self._tune(data, splits, truth, depths, seed)
        self.settings_ = {"max_depth": int(depth), "n_estimators": rounds}
        self.grid_edge_ = bool(splits) and (
            rounds == self.n_estimators or (len(depths) > 2 and depth == depths[-1])
        )

        training = self._binned(data.features, data.y, seed)
        booster = xgboost.train(self._params(depth, training, seed), training, rounds)
        # xgboost's own format, as an array, can be stored without pickle.
        self.trees_ = np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)
        self.support_ = np.zeros(data.features.shape[1], dtype=bool)
        self.support_[[int(name[1:]) for name in booster.get_score()]] = True
        return (truth, output) if splits else (data.y, self._output(data.features))

    def _output(self, features: Matrix) -> NDArray[Any]:
        booster = xgboost.Booster(model_file=bytearray(self.trees_))
        booster.set_param({"nthread": 1})
        kind = "margin" if self._output_margin else "value"
        return booster.inplace_predict(features, predict_type=kind).astype(np.float64)

    def _binned(self, features: Matrix, y: NDArray[Any], seed: int) -> xgboost.DMatrix:
        binned = xgboost.QuantileDMatrix(features, self._targets(y), max_bin=_BINS, nthread=1)
        if self.n_covariates_:
            sizes = features.shape[1] - self.n_covariates_, self.n_covariates_
            binned.set_info(feature_weights=np.repeat([1, _COVARIATE_WEIGHT], sizes))
        return binned

    def _params(self, depth: int, training: xgboost.DMatrix, seed: int) -> dict[str, Any]:
        n_genes = training.num_col() - self.n_covariates_
        share = self.colsample_bytree or min(1, 10 / max(n_genes, 1) ** 0.5)
        if self.n_covariates_:
            share = (share * n_genes + self.n_covariates_) / training.num_col()
        return self._objective() | {
            "max_depth": depth,
            "learning_rate": self.learning_rate,
            "subsample": self.subsample,
            "colsample_bytree": share,
            "max_bin": _BINS,
            "nthread": 1,
            "seed": seed,
            # Otherwise all boosters in a thread draw from one stream, and affect each other.
            "seed_per_iteration": True,
        }

    def _tune(
        self,
        data: TuningSet,
        splits: list[InnerSplit],
        truth: NDArray[Any],
        depths: list[int],
        seed: int,
    ) -> tuple[int, int, NDArray[Any]]:
        """The first depth and number of rounds with the least loss, and their held-out output."""
        folds = []
        for train, test in splits:
            seen, unseen = self._fold(data, train, test)
            training = self._binned(seen, data.y[train], seed)
            folds.append((training, xgboost.DMatrix(unseen, nthread=1)))
        least, best = np.inf, (depths[0], 1, np.zeros(len(truth)))
        for depth in depths:
            boosters = [xgboost.Booster(self._params(depth, f[0], seed), list(f)) for f in folds]
            losses: list[float] = []
            while len(losses) < self.n_estimators and not _has_levelled(losses):
                parts = []
                for booster, (training, held_out) in zip(boosters, folds, strict=True):
                    booster.update(training, len(losses))
                    parts.append(
                        booster.predict(
                            held_out, output_margin=self._output_margin, validate_features=False
                        )
                    )
                output = np.concatenate(parts, dtype=np.float64)
                losses.append(self._loss(truth, output))
                if losses[-1] < least and not are_tied(losses[-1], least):
                    least, best = losses[-1], (depth, len(losses), output)
        return best


@shares_docs
class BoostedTreesClassifier(_BoostedTrees, SelfTuningClassifier):
    """Gradient-boosted trees for classes, tuned by log-loss.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 3)) + np.repeat([[0], [4]], 20, axis=0)
    >>> BoostedTreesClassifier(random_state=0).fit(X, [0] * 20 + [1] * 20).predict([[4, 4, 4]])
    array([1])
    """

    def predict_proba(self, X: ArrayLike) -> Floats:
        return _by_class(self._output(self._features(X)))

    def _objective(self) -> dict[str, Any]:
        if len(self.classes_) > 2:
            return {"objective": "multi:softprob", "num_class": len(self.classes_)}
        return {"objective": "binary:logistic"}

    def _loss(self, y: Codes, output: Floats) -> float:
        return -float(np.log(_by_class(output)[np.arange(len(y)), y].clip(1e-7)).mean())


@shares_docs
class BoostedTreesRegressor(_BoostedTrees, SelfTuningRegressor):
    """Gradient-boosted trees for a number, tuned by squared error.

    Examples
    --------
    >>> X = np.arange(40.0)[:, None]
    >>> model = BoostedTreesRegressor(random_state=0).fit(X, 10 + 10 * (X[:, 0] > 19))
    >>> model.predict([[3], [35]]).round(-1).tolist()
    [10.0, 20.0]
    """

    def predict(self, X: ArrayLike) -> Floats:
        output = self._output(self._features(X))
        return self.centre_ + self.spread_ * output

    def _fit(self, data: TuningSet) -> None:
        # Standardising keeps the response's unit from deciding what counts as a gain.
        self.centre_, self.spread_ = float(data.y.mean()), float(data.y.std()) or 1.0
        self._boost(data)

    def _objective(self) -> dict[str, Any]:
        return {"objective": "reg:squarederror"}

    def _targets(self, y: Floats) -> Floats:
        return (y - self.centre_) / self.spread_

    def _loss(self, y: Floats, output: Floats) -> float:
        return float(np.mean((output - self._targets(y)) ** 2))


@shares_docs
class BoostedTreesCox(_BoostedTrees, SelfTuningSurvival):
    """Gradient-boosted trees for survival, tuned by Cox's partial likelihood.

    Trees overstate the risks of the samples that they were grown on, so the baseline hazard comes
    from the held-out risks.

    Examples
    --------
    >>> X = np.arange(40.0)[:, None]
    >>> y = np.array([(True, 50 - x) for x in range(40)], [("event", bool), ("time", float)])
    >>> BoostedTreesCox(random_state=0).fit(X, y).predict([[3], [35]]).argmax().item()
    1
    """

    _output_margin = True

    def predict(self, X: ArrayLike) -> Floats:
        """The log relative hazard."""
        return self._output(self._features(X))

    def _fit(self, data: TuningSet) -> None:
        self.baseline_ = breslow(*self._boost(data))

    def _objective(self) -> dict[str, Any]:
        # An unbounded Newton step overshoots in a leaf of early events, whose curvature is tiny.
        return {"objective": "survival:cox", "base_score": 1, "max_delta_step": 2}

    def _binned(self, features: Matrix, y: NDArray[Any], seed: int) -> xgboost.DMatrix:
        # Among tied events, xgboost's loss favours the earlier rows, which may be one site's.
        event_times = y["time"][y["event"]]
        if len(np.unique(event_times)) < len(event_times):
            shuffled = np.random.default_rng(seed).permutation(len(y))
            features, y = features[shuffled], y[shuffled]
        return super()._binned(features, y, seed)

    def _targets(self, y: NDArray[Any]) -> Floats:
        """Censoring is a negative sign, which a time of 0 cannot carry, so times become ranks."""
        ranks = 2.0 * np.unique(y["time"], return_inverse=True)[1] + 1
        return np.where(y["event"], ranks, -(ranks + 1))

    def _loss(self, y: NDArray[Any], output: Floats) -> float:
        times, hazard = breslow(y, output)
        jumps = step_at((times, np.diff(hazard, prepend=0)), y["time"][y["event"]])
        return -float((np.log(jumps) + output[y["event"]]).sum()) / max(len(jumps), 1)


def _by_class(table: Floats) -> Floats:
    """xgboost's output as probabilities that sum to 1 in double precision."""
    if table.ndim == 1:
        return np.column_stack([1 - table, table])
    return table / table.sum(axis=1, keepdims=True)


def _has_levelled(losses: list[float]) -> bool:
    earlier, latest = losses[:-_PATIENCE], losses[-_PATIENCE:]
    return bool(earlier) and min(latest) > min(earlier) - _LEAST_GAIN
