import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import FunctionTransformer

from lcurve.models import RidgeClassifier, RidgeCox, RidgeRegressor
from lcurve.models.ridge_path import RidgePath, Scaling
from lcurve.outcomes.survival import kaplan_meier, step_at, survival_target
from tests.models.pipelines import fit, outcome_of, planted, planted_outcome, skill

R = json.loads((Path(__file__).parent / "fixtures/ridge.json").read_text())


def as_in_r(estimator, outcome, y):
    model = estimator(R["penalties"]).fit(R["X"], y, groups=R["patient"])
    assert_allclose(model.cv_errors_[0], R[outcome]["errors"], rtol=1e-5)
    return model


def test_a_number_is_fitted_and_tuned_as_by_glmnet():
    model = as_in_r(RidgeRegressor, "response", R["response"]["y"])
    assert_allclose(model.coef_[0], R["response"]["coef"], atol=1e-6)
    assert_allclose(model.predict(R["X"]), R["response"]["predicted"], atol=1e-5)


def test_probabilities_are_those_of_glmnet_on_the_held_out_scores():
    model = as_in_r(RidgeClassifier, "classes", R["classes"]["y"])
    assert_allclose(model.predict_proba(R["X"])[:, 1], R["classes"]["predicted"], atol=1e-5)


def test_risks_and_baseline_are_those_of_coxph_on_the_held_out_scores():
    expected = R["survival"]
    model = as_in_r(RidgeCox, "survival", survival_target(expected["time"], expected["event"]))
    assert_allclose(model.predict(R["X"]), expected["predicted"], atol=1e-5)
    assert_allclose(model.baseline_hazard(expected["times"]), expected["hazard"], rtol=1e-5)


@pytest.mark.parametrize("n_genes", [3, 19, 20, 60])
def test_the_closed_form_gives_what_refits_give(n_genes):
    random = np.random.default_rng(n_genes)
    X, targets = random.normal(size=(20, n_genes)), random.normal(size=(20, 2))
    groups = np.unique(random.integers(12, size=20), return_inverse=True)[1]
    scaling, penalties = Scaling.of(X, 1, 10), np.array([10, 0.1, 1e-5])
    errors, scores = RidgePath(X, targets, scaling).left_out(groups, penalties)
    for train, test in LeaveOneGroupOut().split(X, groups=groups):
        refitted = RidgePath(X[train], targets[train], Scaling(X[train].mean(0), scaling.factor))
        expected = refitted.scores(X[test], penalties * len(X) / len(train))
        assert_allclose(scores[:, test], expected, atol=1e-6)
        assert_allclose(
            errors[:, test], targets[test] - targets[train].mean(0) - expected, atol=1e-6
        )


def test_a_patients_repeats_do_not_pass_for_signal():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 3)
    X = random.normal(size=(30, 200))[patients] + 0.1 * random.normal(size=(90, 200))
    y, new = patients % 2, random.normal(size=(200, 200))
    fooled, whole = (RidgeClassifier().fit(X, y, groups) for groups in (None, patients))
    assert fooled.cv_errors_.min() < 0.05 < 0.2 < whole.cv_errors_.min()
    assert whole.predict_proba(new)[:, 1].std() < 0.15 < fooled.predict_proba(new)[:, 1].std()


def test_genes_chosen_with_the_outcome_are_chosen_again_in_each_fold():
    random = np.random.default_rng(0)
    X, y, select = random.normal(size=(50, 1000)), random.normal(size=50), SelectKBest(f_regression)
    leaky = RidgeRegressor().fit(select.fit_transform(X, y), y)
    guarded = RidgeRegressor(preprocessor=select, random_state=0).fit(X, y)
    assert leaky.cv_errors_.min() < 0.6 * y.var() < 0.9 * y.var() < guarded.cv_errors_.min()


def test_inner_folds_and_left_out_samples_give_nearly_one_model():
    X, y = planted((30, 30, 30), effect=1.0)
    by_folds = RidgeClassifier(preprocessor=FunctionTransformer(), cv=30, random_state=0).fit(X, y)
    assert_allclose(
        by_folds.predict_proba(X), RidgeClassifier().fit(X, y).predict_proba(X), atol=0.1
    )


@pytest.mark.parametrize("effect", [0.0, 0.5, 1.0])
def test_probabilities_come_true_in_new_samples(effect):
    new, truth = planted((1000, 600, 400), n_genes=150, effect=effect, seed=99)
    stated, right = [], []
    for seed in range(10):
        model = RidgeClassifier().fit(*planted((50, 30, 20), 150, effect, seed))
        stated.append(model.predict_proba(new).max(axis=1).mean())
        right.append(model.score(new, truth))
    assert np.mean(stated) == pytest.approx(np.mean(right), abs=0.04)


def test_risks_come_true_in_new_samples():
    new, truth, _ = planted_outcome("survival", 3000, n_genes=200, effect=0.5, seed=99)
    gaps = []
    for seed in range(10):
        model = RidgeCox().fit(*planted_outcome("survival", 120, 200, effect=0.5, seed=seed)[:2])
        surviving = np.exp(-model.baseline_hazard(1.0) * np.exp(model.predict(new)))
        thirds = np.array_split(np.argsort(surviving), 3)
        gaps.append([surviving[x].mean() - step_at(kaplan_meier(truth[x]), 1.0) for x in thirds])
    assert np.abs(np.mean(gaps, axis=0)).max() < 0.04


@pytest.mark.parametrize("outcome", ["classes", "response", "survival"])
def test_a_covariate_is_not_drowned_by_a_thousand_genes(outcome):
    random = np.random.default_rng(0)
    sheet = pd.DataFrame({"age": random.normal(size=1000), "weight": random.normal(size=1000)})
    X = random.normal(size=(1000, 1000)).astype(np.float32)
    y = outcome_of(outcome, 1.5 * sheet["age"].to_numpy(), random)
    scores = []
    for inputs in (["covariates"], ["genes", "covariates"]):
        fitted = fit({"method": "ridge", "inputs": inputs}, X[:80], y[:80], covariates=sheet[:80])
        scores.append(skill(y[80:], fitted.predict(X[80:], sheet[80:])[0]))
    assert scores[0] > 0.72
    assert scores[1] > scores[0] - 0.02


def test_one_patient_is_fitted_at_the_middle_penalty():
    X, y = planted((5, 5))
    model = RidgeClassifier([10, 1, 0.1]).fit(X, y, groups=np.zeros(10))
    assert (model.penalty_, model.score(X, y)) == (1, 1)
