"""Fitting a model table for each outcome, with and without covariates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lcurve.errors import InputError
from lcurve.models.registry import METHODS
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.survival import step_at
from tests.models.pipelines import RidgeOnRanks, fit, outcome_of, planted_outcome, resolve, skill

ANOVA = {"method": "anova", "count": 5}
QUICK = {"xgboost": {"n_estimators": 25, "max_depth": 2}, "random_forest": {"n_estimators": 100}}
FOREIGN = {
    "classes": "sklearn.linear_model:RidgeClassifier",
    "response": "sklearn.linear_model:Ridge",
    "survival": RidgeOnRanks,
}
TABLES = {
    f"{outcome}-{name}": (outcome, {"method": name, "params": QUICK.get(name, {})})
    for name, recipe in METHODS.items()
    for outcome in recipe.outcomes
    if recipe.takes_covariates
} | {f"{outcome}-foreign": (outcome, {"method": FOREIGN[outcome]}) for outcome in OUTCOMES}

every_outcome = pytest.mark.parametrize("outcome", OUTCOMES)
every_table = pytest.mark.parametrize(("outcome", "table"), TABLES.values(), ids=TABLES)


def clinic(outcome, n, seed, n_genes=30, in_genes=0.0, echo=False):
    """Genes, covariates with gaps, and an outcome that follows age and stage."""
    rng = np.random.default_rng(seed)
    age, stage = rng.normal(60, 10, n), rng.choice(["I", "II", "III"], n)
    X, factor = rng.normal(size=(n, n_genes)), rng.normal(size=n)
    clinical = (age - 60) / 6 + 2 * (stage == "II") - 2 / 3
    X[:, :4] += 2 * (clinical if echo else factor)[:, None]
    sheet = pd.DataFrame({"age": age, "stage": pd.Categorical(stage)})
    sheet = sheet if echo else sheet.mask(rng.random(sheet.shape) < 0.03)
    return X.astype(np.float32), sheet, outcome_of(outcome, clinical + in_genes * factor, rng)


def held_out_skill(table, outcome, n=150, **cohort):
    (X, sheet, y), (new, new_sheet, truth) = (
        clinic(outcome, size, seed, **cohort) for seed, size in enumerate((n, 1000))
    )
    fitted = fit(table, X, y, covariates=sheet)
    return skill(truth, fitted.predict(new, new_sheet)[0]), fitted


@every_table
def test_covariates_pass_selection_and_are_not_counted_as_genes(outcome, table):
    found, fitted = held_out_skill(table | {"select": ANOVA}, outcome)
    assert found > 0.7
    assert fitted.genes_selected.shape == (30,) and fitted.genes_selected.sum() == 5
    assert not (fitted.genes_used & ~fitted.genes_selected).any()


@every_table
def test_a_clinical_model_reads_no_gene(outcome, table):
    found, fitted = held_out_skill(table | {"inputs": ["covariates"]}, outcome)
    assert found > 0.7
    assert not fitted.genes_used.any() and not fitted.genes_selected.any()
    X, sheet, _ = clinic(outcome, 5, 2)
    assert_array_equal(fitted.predict(X * np.nan, sheet)[0], fitted.predict(X, sheet)[0])


@pytest.mark.parametrize("method", ["elastic_net", "random_forest", "xgboost"])
def test_covariates_are_not_lost_among_many_genes(method):
    table = {"method": method, "params": QUICK.get(method, {})}
    assert held_out_skill(table, "response", n_genes=1000)[0] > 0.72


@every_outcome
def test_genes_add_what_they_know_and_nothing_if_they_echo_a_covariate(outcome):
    def scores(**cohort):
        return [
            held_out_skill({"method": "elastic_net", "inputs": inputs}, outcome, **cohort)[0]
            for inputs in (["genes"], ["covariates"], None)
        ]

    genes, clinical, both = scores(in_genes=2)
    assert both > max(genes, clinical) + 0.05
    genes, clinical, both = scores(echo=True)
    assert genes > 0.7 and both == pytest.approx(clinical, abs=0.015)


@every_outcome
def test_no_penalty_touches_a_covariate(outcome):
    X, sheet, y = clinic(outcome, 100, 0)
    heavy, alone = (
        fit({"method": "elastic_net", **keys}, X, y, covariates=sheet)
        for keys in ({"params": {"penalty": 1e4}}, {"inputs": ["covariates"]})
    )
    assert not heavy.genes_used.any()
    assert_allclose(heavy.classifier.coef_[:, 30:], alone.classifier.coef_, atol=1e-3)
    assert np.abs(alone.classifier.coef_).max() > 0.5


@every_outcome
@pytest.mark.parametrize("ours", [True, False])
def test_a_grid_is_searched_with_covariates(outcome, ours):
    table = {"method": FOREIGN[outcome], "tune": {"alpha": [1e9, 1]}}
    if ours:
        table = {"method": "elastic_net", "params": {"l1_ratio": 1, "penalty": 0.02}}
    rng = np.random.default_rng(0)
    X, sheet, _ = clinic(outcome, 150, 0)
    y = outcome_of(outcome, X[:, 10:14].sum(axis=1), rng)
    fitted = fit(table | {"select": ANOVA | {"count": [1, 4]}}, X, y, covariates=sheet)
    assert fitted.settings["select.count"] == 4
    assert np.flatnonzero(fitted.genes_selected).tolist() == [10, 11, 12, 13]


@pytest.mark.parametrize("outcome", ["response", "survival"])
def test_tuning_is_not_fooled_by_selected_noise_or_by_copies_of_a_patient(outcome):
    X, y, _ = planted_outcome(outcome, 50, n_genes=1500, effect=0)

    def gain(X, y, **keys):
        table = {"method": "elastic_net", "params": {"l1_ratio": 0.5}}
        fitted = fit(table | keys.pop("table", {}), X, y, **keys)
        deviance = fitted.classifier.cv_deviance_[0]
        return (deviance[0] - np.nanmin(deviance)) / (y.var() if outcome == "response" else 1)

    select = {"select": ANOVA | {"count": 20}}
    chosen = fit({"method": "elastic_net", **select}, X, y).genes_selected
    assert gain(X, y, table=select) < 0.15 < 0.5 < gain(X[:, chosen], y)
    copies = np.arange(50).repeat(3)
    X, y = X[copies, :60], y[copies]
    assert gain(X, y, groups=copies) < 0.15 < 0.5 < gain(X, y)


@pytest.mark.parametrize("outcome", ["response", "survival"])
def test_a_permuted_control_scores_at_chance(outcome):
    (X, y, _), (new, truth, _) = (planted_outcome(outcome, 80, seed=seed) for seed in range(2))
    table = {"method": "elastic_net", "params": {"l1_ratio": 0.5}, "permute": True}
    scores = [skill(truth, fit(table, X, y, seed=seed).predict(new)[0]) for seed in range(20)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)


def assert_survival_is_calibrated(table):
    (X, y, _), (new, _, signal) = (
        planted_outcome("survival", 400, effect=0.5, seed=s) for s in (0, 1)
    )
    fitted = fit(table, X, y)
    for horizon in (0.3, 1, 2):
        hazard = step_at(fitted.baseline_hazard, horizon) * np.exp(fitted.predict(new)[0])
        errors = np.exp(-hazard) - np.exp(-horizon * np.exp(signal))
        assert abs(errors.mean()) < 0.04 and np.abs(errors).mean() < 0.1
    return fitted


@pytest.mark.parametrize("method", ["elastic_net", "xgboost", RidgeOnRanks])
def test_survival_probabilities_are_right_at_any_horizon(method):
    assert_survival_is_calibrated({"method": method, "select": ANOVA})


@pytest.mark.parametrize(
    ("path", "params", "is_cox"),
    [
        ("linear_model:CoxPHSurvivalAnalysis", {"alpha": 1}, True),
        ("ensemble:RandomSurvivalForest", {"n_estimators": 15, "min_samples_leaf": 10}, False),
        ("svm:FastSurvivalSVM", {"rank_ratio": 0.0, "fit_intercept": True}, False),
    ],
)
def test_scikit_survival_estimators_go_by_import_path(path, params, is_cox):
    pytest.importorskip("sksurv", reason="scikit-survival is not a dependency")
    table = {"method": f"sksurv.{path}", "params": params, "select": ANOVA}
    assert (assert_survival_is_calibrated(table).classifier.slope_ is None) == is_cox


@pytest.mark.parametrize(
    ("table", "cohort", "message"),
    [
        (
            {"method": "svm"},
            {"outcome": "response"},
            "a number.*'elastic_net', 'random_forest', 'xg",
        ),
        (
            {"method": "random_forest"},
            {"outcome": "survival"},
            "'ridge', 'elastic_net', 'xgboost'.*sksurv",
        ),
        ({"method": "sklearn.svm:SVC"}, {"outcome": "response"}, "not a scikit-learn regressor"),
        ({"method": "sklearn.svm:SVR"}, {"outcome": "survival"}, "not a scikit-survival estimator"),
        ({"method": "sklearn.decomposition:PCA"}, {"outcome": "survival"}, "not a scikit-survival"),
        ({"method": "lcurve.models:ElasticNetCox"}, {}, "not a scikit-learn classifier"),
        ({"select": "sam"}, {"outcome": "survival"}, "cannot learn from a time.*'anova'"),
        ({"reduce": "rda"}, {"outcome": "response"}, "cannot learn from a number.*'pca'"),
        ({"priors": "equal"}, {"outcome": "response"}, "priors and costs are for classes"),
        ({"inputs": ["covariates"]}, {}, "data.covariates"),
        (
            {"inputs": ["covariates"], "select": "anova"},
            {"covariates": ["age"]},
            "select acts on genes",
        ),
        (
            {"inputs": ["covariates"], "method": "intrinsic_clusters"},
            {"covariates": ["age"]},
            "takes no",
        ),
        ({"inputs": []}, {}, "inputs"),
        ({"inputs": ["age"]}, {"covariates": ["age"]}, "inputs"),
    ],
)
def test_what_does_not_suit_is_refused_with_what_does(table, cohort, message):
    with pytest.raises(InputError, match=message):
        resolve({"method": "elastic_net"} | table, **cohort)


def test_inputs_are_part_of_a_model_only_where_there_are_covariates():
    table = {"method": "elastic_net"}
    assert resolve(table | {"inputs": ["genes"]}).identity == resolve(table).identity
    keys = {
        resolve(table | {"inputs": inputs}, covariates=["age"]).fit_key
        for inputs in (None, ["covariates", "genes"], ["genes"], ["covariates"])
    }
    assert len(keys) == 3
