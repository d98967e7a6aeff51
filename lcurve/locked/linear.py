"""A linear model as one weight for each gene and covariate, so that a reader can score by hand.

The method's own coefficients are for what it was given: selected genes, components, standardised
covariates. They are taken back through each of those steps, which must all be linear.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.pipeline import Pipeline

from lcurve.arrays import Floats, Mask, row_blocks
from lcurve.models.youden import YoudenClassifier
from lcurve.pipeline.fitting import FittedModel
from lcurve.steps.covariates import CovariateEncoder, GenesOnly
from lcurve.steps.impute.median import Imputer

INTERCEPT = "(intercept)"
ONE_SCORE = "coefficient"
# Some steps work in single precision.
_TOLERANCE = 1e-3
_TRIAL_SAMPLES = 4


class Linear(NamedTuple):
    """Scores are `x @ weights + intercept`."""

    weights: Floats
    """By input and score."""
    intercept: Floats


class _NotLinear(Exception):
    pass


def linear_form(fitted: FittedModel) -> Linear | None:
    """For the normalised genes followed by the encoded covariates; None if it is not linear.

    With classes there is a score for each, and probabilities are their softmax.
    """
    n_genes = len(fitted.genes_selected)
    n_covariates = 0 if fitted.encoder is None else len(fitted.encoder.mean_)
    try:
        form = _of_estimator(fitted.classifier)
        if fitted.reads_genes:
            for step in reversed(fitted.steps):
                form = _before(GenesOnly(step, n_covariates), form)
        else:
            no_weights = np.zeros((n_genes, len(form.intercept)))
            form = Linear(np.vstack([no_weights, form.weights]), form.intercept)
    except _NotLinear:
        return None
    if fitted.weights is not None:  # Bayes' rule moves the probabilities to the priors
        form = Linear(form.weights, form.intercept + np.log(fitted.weights))
    return form


def weighted_genes(fitted: FittedModel, form: Linear | None) -> Mask:
    """The genes whose values reach the prediction other than through a size factor."""
    if form is None:
        return fitted.genes_used
    weights = form.weights[: len(fitted.genes_used)]
    return np.asarray(weights.any(axis=1))


def coefficient_table(
    form: Linear, genes: Sequence[str], encoder: CovariateEncoder | None, classes: Sequence[str]
) -> pd.DataFrame:
    """The intercept, the genes that have a weight, and the covariates in the sheet's own units."""
    weights, intercept = form
    columns = list(classes) if len(classes) > 2 else [ONE_SCORE]
    if len(classes) == 2:  # the log odds of the second
        weights, intercept = np.diff(weights, axis=1), np.diff(intercept)

    of_genes = pd.DataFrame(weights[: len(genes)], list(genes), columns)
    parts = [of_genes[of_genes.any(axis=1)]]
    if encoder is not None:
        per_unit = weights[len(genes) :] / encoder.scale_[:, None]
        intercept = intercept - encoder.mean_ @ per_unit
        of_covariates = pd.DataFrame(per_unit, list(_terms(encoder)), columns)
        parts.append(of_covariates[np.isfinite(encoder.scale_)])
    table = pd.concat([pd.DataFrame([intercept], [INTERCEPT], columns), *parts])
    return table.rename_axis("term")


def _terms(encoder: CovariateEncoder) -> Iterator[str]:
    for name in encoder.columns_:
        if name in encoder.levels_:
            yield from (f"{name}={level}" for level in encoder.levels_[name] or [""])
        else:
            yield name


def _of_estimator(estimator: Any) -> Linear:
    if isinstance(estimator, Pipeline):
        return _before(estimator[:-1], _of_estimator(estimator[-1]))
    if isinstance(estimator, YoudenClassifier):
        weights, intercept = np.zeros((estimator.n_features_in_, 2)), np.zeros(2)
        weights[estimator.gene_, estimator.positive_index_] = estimator.slope_
        intercept[estimator.positive_index_] = estimator.intercept_
        return Linear(weights, intercept)
    if not hasattr(estimator, "coef_"):
        raise _NotLinear

    weights = np.atleast_2d(estimator.coef_).T.astype(np.float64)
    intercept = np.zeros(weights.shape[1]) + estimator.intercept_
    if len(getattr(estimator, "classes_", ())) == 2 and len(intercept) == 1:
        weights, intercept = np.hstack([np.zeros_like(weights), weights]), np.r_[0, intercept]
    form = _before(getattr(estimator, "preprocessor_", None), Linear(weights, intercept))
    _check_softmax(estimator, form)
    return form


def _check_softmax(estimator: Any, form: Linear) -> None:
    """Some of scikit-learn's linear classifiers come to their probabilities in other ways."""
    if not (hasattr(estimator, "predict_proba") and estimator.__module__.startswith("sklearn.")):
        return
    # Near the origin of the scores, probabilities are far from 0 and 1 and so tell rules apart.
    wanted = np.linspace(-1, 1, len(form.intercept))
    trial = np.linalg.lstsq(form.weights.T, wanted - form.intercept)[0][None]
    expected = softmax(trial @ form.weights + form.intercept, axis=1)
    if not np.allclose(estimator.predict_proba(trial), expected, atol=_TOLERANCE):
        raise _NotLinear


def _before(step: Any, form: Linear) -> Linear:
    """`form` is of the step's output. The result is of its input."""
    if step in (None, "passthrough") or isinstance(step, Imputer):
        return form
    if isinstance(step, Pipeline):
        for _, inner in reversed(step.steps):
            form = _before(inner, form)
        return form
    if isinstance(step, GenesOnly):
        of_genes, of_covariates = np.vsplit(form.weights, [len(form.weights) - step.n_covariates])
        form = _before(step.step, Linear(of_genes, form.intercept))
        return Linear(np.vstack([form.weights, of_covariates]), form.intercept)
    if hasattr(step, "get_support"):
        weights = np.zeros((step.n_features_in_, len(form.intercept)))
        weights[step.get_support()] = form.weights
        return Linear(weights, form.intercept)
    return _before_projection(step, form)


def _before_projection(step: Any, form: Linear) -> Linear:
    """A linear step is known by what it makes of each input alone."""
    width = step.n_features_in_
    # All positive, since some steps take nothing else.
    trials = np.random.default_rng(0).uniform(1, 10, (_TRIAL_SAMPLES, width))
    outputs = step.transform(trials.copy())
    of_mean = step.transform(trials.mean(axis=0, keepdims=True))
    if not np.allclose(of_mean, outputs.mean(axis=0), rtol=0, atol=1e-7 * abs(outputs).max()):
        raise _NotLinear

    at_zero = step.transform(np.zeros((1, width)))
    weights = np.empty((width, len(form.intercept)))
    for inputs in row_blocks(np.broadcast_to(0, (width, width))):
        units = np.eye(len(weights[inputs]), width, k=inputs.start)
        weights[inputs] = (step.transform(units) - at_zero) @ form.weights
    return Linear(weights, form.intercept + at_zero[0] @ form.weights)
