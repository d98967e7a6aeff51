"""No call and no choice may hang on the last bits, which differ between processors."""

import numpy as np
import pytest

import lcurve
from lcurve import models, steps, ties
from lcurve.analysis.selection import best_model
from lcurve.pipeline.decisions import decide
from lcurve.runner.in_memory import run_in_memory
from tests.models.pipelines import fit, planted_outcome

SEEDS = range(8)


def jittered(values, seed):
    """Moved by up to two of single precision's last bits."""
    values = np.asarray(values, dtype=float)
    bits = np.random.default_rng(seed).integers(-2, 3, values.shape)
    return values * (1 + bits * 2.0**-24)


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_the_first_of_equals_wins_in_any_unit(unit):
    for seed in SEEDS:
        values = unit * jittered([np.nan, 1, 3, 3, 1, 3, 2.999], seed)
        assert (ties.first_greatest(values), ties.first_least(values)) == (2, 1)
        assert np.flatnonzero(ties.among_greatest(values[1:], 2)).tolist() == [1, 2]
        assert ties.first_least(values[2:][[0, 4]]) == 1


def test_infinities_are_ordered_and_tie_with_each_other():
    assert ties.first_greatest([1e300, np.inf, np.inf]) == 1
    assert ties.among_greatest([1, np.inf, np.inf, np.inf], 2).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "model",
    [
        models.ElasticNetClassifier(penalty=100),
        models.ShrunkenCentroidClassifier(threshold=100),
        models.RidgeClassifier(),
        models.LinearDiscriminant(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_equally_likely_classes_give_the_first(model, n_classes):
    X = np.tile([[1.0, 2.0], [2.0, 1.0], [4.0, 4.0]], (n_classes, 1))
    model.fit(X, np.repeat(np.arange(n_classes), 3))
    intercept = model.intercept_
    for seed in SEEDS:
        model.intercept_ = intercept + jittered(np.ones(len(intercept)), seed) - 1
        assert not model.predict(X).any()


def test_equal_expected_costs_give_the_first_class():
    for seed in SEEDS:
        probabilities = jittered(np.tile([0.5, 0.25, 0.25], (20, 1)), seed)
        assert not decide(probabilities, np.array([1, 2, 2]), 1 - np.eye(3))[0].any()


@pytest.mark.parametrize("selector", [steps.VarianceSelector(3), steps.AnovaSelector(3)], ids=str)
def test_of_equal_genes_the_first_are_kept(selector):
    copies = np.outer([-2, -1, 1, 2.0], np.ones(10))
    for seed in SEEDS:
        kept = selector.fit(jittered(copies, seed), [0, 0, 1, 1]).get_support(indices=True)
        assert kept.tolist() == [0, 1, 2]


@pytest.mark.parametrize("outcome", ["classes", "response", "survival"])
def test_an_elastic_net_at_its_strongest_penalty_keeps_no_gene(outcome):
    emptied = 0
    for seed in range(20):
        X, y, _ = planted_outcome(outcome, 30, effect=0, seed=seed)
        net = fit({"method": "elastic_net", "params": {"l1_ratio": 0.9}}, X, y).classifier
        if net.penalty_ == net.penalties_[0, 0]:
            emptied += 1
            assert not net.support_.any()
    assert emptied


def test_of_equally_good_settings_the_first_is_chosen():
    X, y, _ = planted_outcome("response", 30)
    for alphas in ([1, 1 + 1e-7], [1 + 1e-7, 1]):
        fitted = fit({"method": "sklearn.linear_model:Ridge", "tune": {"alpha": alphas}}, X, y)
        assert fitted.settings["alpha"] == alphas[0]


def test_of_equally_good_models_the_first_is_best():
    cohort = lcurve.simulate(n_samples=40, n_genes=10, outcome="response")
    copies = {name: {"method": "ridge"} for name in "abc"}
    data = {"matrix": cohort, "response": "response"}
    cube = run_in_memory(lcurve.Sweep(N=["max"], data=data, split={"folds": 3}, models=copies))
    predicted = cube["predicted_response"]
    for seed in SEEDS:
        moved = predicted.copy(data=jittered(predicted, seed).astype(predicted.dtype))
        assert best_model(cube.assign(predicted_response=moved), "r2") == "a"
