"""The inner loop: choose among the grids of a model's steps and method, then refit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from lcurve.arrays import Floats, Matrix
from lcurve.models.inner_folds import inner_splits
from lcurve.models.risk_scores import HazardScale, final_step, risk_score
from lcurve.outcomes import kind_of_target
from lcurve.outcomes.base import Outcome
from lcurve.pipeline.decisions import decide
from lcurve.pipeline.stages import Stage
from lcurve.steps.covariates import on_genes, unwrapped
from lcurve.ties import first_greatest

INNER_FOLDS = 5

Rule = tuple[Floats, Floats]
"""The weights of the training classes, and their rows of the cost matrix."""


@dataclass(frozen=True)
class Samples:
    """What the inner loop learns from. The last `n_covariates` columns of X are no genes."""

    X: Matrix
    y: NDArray[Any]
    groups: NDArray[Any]
    n_covariates: int = 0

    @property
    def kind(self) -> type[Outcome]:
        return kind_of_target(self.y)


@dataclass(frozen=True)
class Tuned:
    steps: list[Any]
    """For the genes, before the covariates join them."""
    estimator: Any
    inner_steps: list[Any]
    """Those that the estimator holds as its preprocessor."""
    settings: dict[str, Any]
    grid_edge: bool


def tune_and_fit(
    stages: Sequence[Stage],
    method: Stage,
    estimator: Any,
    data: Samples,
    rule: Rule | None,
    seed: int,
) -> Tuned:
    """Fit the steps that cannot be shared and the estimator, with the best values of their grids.

    An estimator that tunes itself must not do so on genes that were chosen with the outcomes of its
    own held-out samples, so it takes such steps as its `preprocessor` and refits them itself.
    """
    steps = [(stage.role, stage.build(seed)) for stage in stages]
    tunes_itself = method.recipe is not None and hasattr(estimator, "preprocessor")
    step_path = "{}__step__{}" if data.n_covariates else "{}__{}"
    if tunes_itself and any(stage.reads_labels for stage in stages):
        estimator.set_params(preprocessor=Pipeline(steps))
        steps, step_path = [], "method__preprocessor__{}__{}"
    outside = [(role, on_genes(step, data.n_covariates)) for role, step in steps]
    pipeline = Pipeline([*outside, ("method", estimator)])

    axes = {
        f"{stage.role}.{key}": (step_path.format(stage.role, key), values)
        for stage in stages
        for key, values in stage.grid.items()
    } | {key: (f"method__{key}", values) for key, values in method.grid.items()}
    own = {"groups": data.groups, "n_covariates": data.n_covariates}
    best = {}
    if axes:
        fit_params = {f"method__{key}": value for key, value in own.items() if tunes_itself}
        best = _search(pipeline, dict(axes.values()), data, fit_params, rule, seed)
        pipeline.set_params(**best)

    if method.recipe is None and data.kind.predicts_risk:
        before = Pipeline(steps) if steps else None
        estimator = HazardScale(estimator, preprocessor=before, random_state=seed)
        outside, tunes_itself = [], True
    X = data.X
    for _, step in outside:
        X = step.fit_transform(X, data.y)
    inside = None
    if tunes_itself:
        inside = unwrapped(estimator.fit(X, data.y, **own).preprocessor_)
    else:
        _keep_groups_whole(estimator, data.y, data.groups, seed)
        estimator.fit(X, data.y)
    return Tuned(
        [unwrapped(step) for _, step in outside],
        estimator,
        [] if inside is None else list(inside.named_steps.values()),
        {name: best[path] for name, (path, _) in axes.items()},
        any(at_edge(best[path], values) for path, values in axes.values()),
    )


def at_edge(chosen: Any, values: Sequence[Any]) -> bool:
    """Whether the choice is the least or greatest of three or more numbers.

    >>> at_edge(10, [0.1, 1, 10]), at_edge(1, [0.1, 1, 10]), at_edge(2, [2, 4])
    (True, False, False)
    """
    numbers = all(isinstance(value, Real) for value in values)
    return numbers and len(values) > 2 and chosen in (min(values), max(values))


def _search(
    pipeline: Pipeline,
    grid: dict[str, list[Any]],
    data: Samples,
    fit_params: dict[str, Any],
    rule: Rule | None,
    seed: int,
) -> dict[str, Any]:
    """The first of the candidates with the best mean score over the inner folds."""
    splits = inner_splits(data.y, data.groups, INNER_FOLDS, seed)
    splits = [(train, test) for train, test in splits if data.kind.can_train_on(data.y[train])]
    if not splits or all(len(values) == 1 for values in grid.values()):
        return {path: values[0] for path, values in grid.items()}

    from dask_ml.model_selection import GridSearchCV  # takes over a second to import

    # Any other scheduler would wait for the worker that this very fit is occupying.
    search = GridSearchCV(
        pipeline, grid, scoring=partial(_score, rule=rule), cv=splits, iid=False, refit=False,
        scheduler="synchronous", cache_cv=False, return_train_score=False,
    )  # fmt: skip
    results = search.fit(data.X, data.y, **fit_params).cv_results_
    return results["params"][first_greatest(results["mean_test_score"])]


def _score(estimator: Any, X: Matrix, y: NDArray[Any], rule: Rule | None) -> float:
    """The outcome's own score for tuning, or by a `rule` minus the expected cost."""
    if rule is None:
        kind = kind_of_target(y)
        predicted = risk_score(estimator, X) if kind.predicts_risk else estimator.predict(X)
        return kind.tuning_score(y, np.ravel(predicted))
    weights, costs = rule
    seen = estimator.classes_
    decisions = decide(estimator.predict_proba(X), weights[seen], costs[seen])[0]
    return -float(np.mean(weights[y] * costs[y, decisions]))


def _keep_groups_whole(estimator: Any, y: NDArray[Any], groups: NDArray[Any], seed: int) -> None:
    """Give folds of whole groups to a final estimator such as LogisticRegressionCV."""
    estimator = final_step(estimator)
    cv = getattr(estimator, "cv", "none")
    if (cv is None or isinstance(cv, int)) and len(np.unique(groups)) < len(groups):
        splits = inner_splits(y, groups, cv or INNER_FOLDS, seed)
        # Stacking and calibration insist that every sample is held out once.
        if sum(len(test) for _, test in splits) == len(y):
            estimator.set_params(cv=splits)
