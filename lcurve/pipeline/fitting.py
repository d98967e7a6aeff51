"""Fit one model on one training subset, and predict new samples with it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from lcurve import seeds
from lcurve.arrays import Floats, Floats32, Mask, Matrix
from lcurve.errors import InputError
from lcurve.models.self_tuning import SelfTuningClassifier
from lcurve.outcomes.base import Outcome
from lcurve.pipeline.decisions import class_weights, decide
from lcurve.pipeline.grid_search import Samples, tune_and_fit
from lcurve.pipeline.identity import describe
from lcurve.pipeline.resolve import ResolvedModel
from lcurve.pipeline.stages import Stage
from lcurve.steps.covariates import CovariateEncoder
from lcurve.steps.normalise import make_normaliser
from lcurve.text import listing
from lcurve.ties import first_greatest


@dataclass(eq=False)
class Training:
    """A normalised training subset. It remembers the label-free steps that models have fitted."""

    X: Floats32
    y: NDArray[Any]
    """Class codes, numbers, or records of (event, time)."""
    groups: NDArray[np.integer]
    n_classes: int
    """0 for an outcome other than classes."""
    seed: int = 0
    """For the shared steps, whose result must not depend on which model asks first."""
    covariates: pd.DataFrame | None = None
    _fitted: dict[tuple[str, ...], Any] = field(default_factory=dict, repr=False)
    _latest: dict[tuple[str, ...], NDArray[Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def from_raw(
        cls,
        kind: str,
        raw: Matrix,
        outcome: Outcome,
        groups: NDArray[np.integer],
        covariates: pd.DataFrame | None,
        seed: int,
    ) -> tuple[Any, Self]:
        """The normaliser for this kind of values, fitted on them, and the subset that it gives."""
        normaliser = make_normaliser(kind)
        values = normaliser.fit_transform(raw)
        return normaliser, cls(values, outcome.y, groups, len(outcome.classes), seed, covariates)

    @cached_property
    def midrange(self) -> Floats32:
        return (np.fmin.reduce(self.X) + np.fmax.reduce(self.X)) / 2

    @cached_property
    def encoded(self) -> tuple[CovariateEncoder, Floats32]:
        encoder = CovariateEncoder()
        return encoder, encoder.fit_transform(self.covariates)

    def through(self, stages: Sequence[Stage]) -> tuple[list[Any], NDArray[Any]]:
        """These steps, fitted, and the training values that come out of them."""
        X, steps, outputs = self.X, [], {}
        for length, stage in enumerate(stages, start=1):
            key = tuple(earlier.key for earlier in stages[:length])
            if key not in self._fitted:
                self._fitted[key] = stage.build(seeds.seed(self.seed, *key)).fit(X)
            steps.append(self._fitted[key])
            with config_context(assume_finite=True):  # the fit has checked these very values
                X = self._latest[key] if key in self._latest else steps[-1].transform(X)
            outputs[key] = X
        # Fitted steps are small and all kept. Their outputs are large, so only one chain's are.
        self._latest = outputs or self._latest
        return steps, X


@dataclass(eq=False)
class FittedModel:
    steps: list[Any]
    classifier: Any
    """The method's estimator, for any outcome. Model files hold it under this name."""
    present: NDArray[np.intp]
    """The cohort's code for each class that the classifier has seen."""
    n_classes: int
    weights: Floats | None
    """Prior over training share, by class; None without priors or costs."""
    costs: Floats | None
    settings: dict[str, Any]
    grid_edge: bool
    genes_selected: Mask
    genes_used: Mask
    midrange: Floats32
    """Halfway between each gene's lowest and highest training value, where `corrupt` mirrors."""
    encoder: CovariateEncoder | None = None
    """None unless the model reads covariates."""
    reads_genes: bool = True

    @property
    def baseline_hazard(self) -> tuple[Floats, Floats] | None:
        """For survival, the training times of events and the cumulative hazard at a risk of 0."""
        return getattr(self.classifier, "baseline_", None)

    def predict(
        self, X: Matrix, covariates: pd.DataFrame | None = None
    ) -> tuple[NDArray[Any], Floats | None]:
        """Class codes, numbers or log relative hazards for normalised samples.

        Also returns the probabilities of all the cohort's classes, if the model gives any.
        """
        for step in self.steps:
            X = step.transform(X)
        if self.encoder is not None:
            if covariates is None:
                raise InputError(
                    f"The model needs the covariates {listing(self.encoder.columns_)}."
                )
            X = _joined(X, self.encoder.transform(covariates), self.reads_genes)
        # The estimator gets copies, since a user's pipeline may work in place.
        if not self.n_classes:
            return np.ravel(self.classifier.predict(X.copy())).astype(np.float64), None
        probabilities = None
        if hasattr(self.classifier, "predict_proba"):
            probabilities = np.zeros((len(X), self.n_classes))
            probabilities[:, self.present] = own = self.classifier.predict_proba(X.copy())
            if self.weights is not None and self.costs is not None:
                return decide(probabilities, self.weights, self.costs)
            if _calls_most_probable(self.classifier):
                return self.present[first_greatest(own)], probabilities
        predicted = np.ravel(self.classifier.predict(X.copy())).astype(np.intp)
        return self.present[predicted], probabilities


def fit_model(model: ResolvedModel, training: Training, seed: int) -> FittedModel:
    """Tune and fit a model. Steps that read labels, and all after them, are refitted in tuning."""
    y = training.y
    if model.identity["permute"]:
        y = y[seeds.generator(seed, "permute").permutation(len(y))]
    estimator = model.method.build(seed)
    present, weights, costs, rule = np.zeros(0, np.intp), None, None, None
    if training.n_classes:
        # Some classifiers insist on codes without gaps, and a training subset may lack a class.
        present, codes = np.unique(y, return_inverse=True)
        code_of = {model.classes[code]: position for position, code in enumerate(present)}
        estimator.set_params(**{k: _coded(v, code_of) for k, v in model.class_params.items()})
        if model.priors is not None or model.costs is not None:
            weights = class_weights(model.priors, y, training.n_classes)
            costs = 1 - np.eye(training.n_classes) if model.costs is None else model.costs
            rule = weights[present], costs[present]
        y = codes

    own = [stage.reads_labels or bool(stage.grid) for stage in model.steps]
    n_shared = own.index(True) if any(own) else len(own)
    shared, X = training.through(model.steps[:n_shared])
    inputs = model.identity.get("inputs", ["genes"])
    encoder, n_covariates, reads_genes = None, 0, "genes" in inputs
    if "covariates" in inputs:
        encoder, encoded = training.encoded
        X, n_covariates = _joined(X, encoded, reads_genes), encoded.shape[1]
    foreign = model.method.recipe is None
    kind: type = type(estimator)
    with _thread_pools(kind).limit(limits=1) if foreign else nullcontext():
        # An estimator that is not ours may work in place, on values that other models share.
        data = Samples(X.copy() if foreign else X, y.copy(), training.groups, n_covariates)
        tuned = tune_and_fit(model.steps[n_shared:], model.method, estimator, data, rule, seed)

    steps = [*shared, *tuned.steps]
    roles = (stage.role for stage in model.steps)
    by_role = dict(zip(roles, [*steps, *tuned.inner_steps], strict=True))
    selected = np.full(training.X.shape[1], reads_genes)
    if "select" in by_role:
        selected = _support(by_role["select"], len(selected))
    used, width = selected.copy(), int(selected.sum())
    if "reduce" in by_role:
        used[selected] = _support(by_role["reduce"], width)
    else:
        used[selected] = _support(tuned.estimator, width + n_covariates)[:width]
    settings = dict(getattr(tuned.estimator, "settings_", {}))
    for role, step in by_role.items():
        settings |= {f"{role}.{k}": v for k, v in getattr(step, "settings_", {}).items()}
    grid_edge = tuned.grid_edge or bool(getattr(tuned.estimator, "grid_edge_", False))
    return FittedModel(
        steps, tuned.estimator, present.astype(np.intp), training.n_classes, weights, costs,
        describe(settings | tuned.settings), grid_edge, selected, used, training.midrange,
        encoder, reads_genes,
    )  # fmt: skip


def _calls_most_probable(classifier: Any) -> bool:
    """If so, asking for its calls would only compute its probabilities again."""
    return getattr(type(classifier), "predict", None) is SelfTuningClassifier.predict


def _joined(genes: Matrix, covariates: Floats32, reads_genes: bool) -> Matrix:
    return np.hstack([genes, covariates]) if reads_genes else covariates.copy()


@cache
def _thread_pools(estimator_type: type) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only a new kind of estimator can add one."""
    return ThreadpoolController()


def _coded(names: Any, code_of: Mapping[str, int]) -> Any:
    """A class name, or a list or table of them, with codes in place of names."""
    if isinstance(names, Mapping):
        return {code_of[str(name)]: value for name, value in names.items() if str(name) in code_of}
    if isinstance(names, list | tuple):
        return [code_of[str(name)] for name in names if str(name) in code_of]
    return code_of.get(str(names))


def _support(estimator: Any, width: int) -> Mask:
    # scikit-learn's SVC has a `support_` too, which holds positions of samples.
    support = getattr(estimator, "support_", None)
    if support is None and hasattr(estimator, "get_support"):
        support = estimator.get_support()
    if isinstance(support, np.ndarray) and support.dtype == bool and len(support) == width:
        return support
    return np.ones(width, dtype=bool)
