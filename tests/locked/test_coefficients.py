"""A reader with the published tables, and no lcurve, gets the model's predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lcurve
from lcurve.report.locked_model import describe_model
from tests.locked import cases

GENES = [f"g{number:03}" for number in range(120)]
COLUMNS = {
    "two classes": {"label": "kind"},
    "three classes": {"label": "grade"},
    "response": {"response": "size"},
    "survival": {"time": "days", "event": "died"},
}
TOP = {"method": "anova", "count": 20}


def patients(n, seed, gene_effect=1.0):
    """Counts, and outcomes that follow two genes, age and stage."""
    rng, ids = np.random.default_rng(seed), [f"s{seed}_{number:03}" for number in range(n)]
    levels, age = rng.normal(0, 1, (len(GENES), n)), rng.uniform(40, 80, n).round()
    counts = rng.poisson(
        np.geomspace(2000, 20, len(GENES))[:, None] * 2**levels * rng.uniform(0.5, 2, n)
    )
    stage = rng.choice(["I", "II", "III"], n)
    risk = gene_effect * (levels[0] - levels[1]) + (age - 60) / 12 + (stage == "III")
    size = risk + rng.normal(0, 0.7, n)
    days, followed = rng.exponential(500 * np.exp(-risk)), rng.uniform(0, 2000, n)
    sheet = {"age": age, "stage": stage, "size": size, "kind": np.where(size > 0, "ill", "well")}
    sheet["grade"] = np.array(["low", "mid", "top"])[np.digitize(size, [-0.5, 1])]
    sheet |= {"days": np.minimum(days, followed), "died": 1 * (days < followed)}
    return pd.DataFrame(counts, GENES, ids), pd.DataFrame(sheet, ids)


def locked(outcome, definition, *, depth="full", cohort=None, **keys):
    counts, sheet = cohort or patients(150, 0)
    data = {"matrix": counts, "samples": sheet, "covariates": ["age", "stage"], "whole_assay": True}
    sweep = lcurve.Sweep(N="max", data=data | COLUMNS[outcome] | keys, models={"m": definition})
    return lcurve.fit(sweep, depth=depth)


def size_factors(model, values):
    table = model.size_factor_reference
    if "pool" in table:
        reference = table.groupby("pool")["reference"].first()
        ratios = (values.groupby(table["pool"]).sum() + 0.5).div(reference, axis=0)
    else:
        ratios = values.loc[table.index].div(table["reference"], axis=0)
    return np.exp(np.log(ratios[ratios > 0]).median())


def scores_by_hand(model, gene_terms, sheet=None):
    terms = gene_terms.T.assign(**{"(intercept)": 1})
    if sheet is not None:
        terms = terms.join([sheet["age"], pd.get_dummies(sheet[["stage"]], prefix_sep="=")])
    return terms[model.coefficients.index].astype(float) @ model.coefficients


@pytest.mark.parametrize("outcome", COLUMNS)
@pytest.mark.parametrize(
    ("definition", "depth"),
    [
        ({"method": "elastic_net", "select": TOP}, "full"),
        ({"method": "ridge"}, 2000),
        ({"method": "ridge", "select": TOP, "reduce": {"method": "pca", "components": 5}}, "full"),
    ],
    ids=["elastic net", "ridge at low depth", "ridge of components"],
)
def test_predictions_follow_from_raw_counts_and_the_sheet(outcome, definition, depth, tmp_path):
    locked(outcome, definition, depth=depth).save(tmp_path / "m")
    model, (counts, sheet) = lcurve.load_model(tmp_path / "m"), patients(40, 1)
    assert ("pool" in model.size_factor_reference) == (depth != "full")
    assert {"g000", "g001", "age"} <= set(model.coefficients.index)
    horizon = 365 if outcome == "survival" else None
    calls = model.predict(counts, samples=sheet, horizon=horizon, extrapolate=True)

    scores = scores_by_hand(model, np.log2(counts / size_factors(model, counts) + 1), sheet)
    if outcome == "three classes":
        by_hand = np.exp(scores).div(np.exp(scores).sum(axis=1), axis=0)
        assert_allclose(by_hand, calls[["p_low", "p_mid", "p_top"]], atol=1e-4)
        return
    score = scores["coefficient"]
    if outcome == "two classes":
        assert "probability of well is 1 / (1 + exp(−score))" in model.coefficients.attrs["formula"]
        assert_allclose(1 / (1 + np.exp(-score)), calls["p_well"], atol=1e-4)
    elif outcome == "response":
        known = patients(150, 0)[1]["size"]
        assert_allclose(score.clip(known.min(), known.max()), calls["prediction"], atol=1e-4)
    else:
        assert_allclose(score, calls["risk"], atol=1e-4)
        surviving = model.baseline_survival.asof(365) ** np.exp(score)
        assert_allclose(1 - surviving, calls["event_probability"], atol=1e-4)


PIPELINE = make_pipeline(StandardScaler(), PCA(4), LogisticRegression())
OTHERS = {
    "priors": {"method": "lda", "priors": {"A": 0.8, "B": 0.1, "C": 0.1}},
    "pipeline": {"method": PIPELINE},
    **{
        name: cases.MODELS[name]
        for name in ("shrunken_centroids", "ridge_pls", "generalised_pls", "youden")
    },
    **{name: cases.MODELS[name] for name in ("sparse_pca", "spectral_map", "rda", "pls")},
}


def blurred(name, n, seed):
    """So noisy that probabilities are far from 0 and 1."""
    matrix, labels = cases.case_cohort(name, n, seed)
    return matrix + np.random.default_rng(seed).normal(0, 2, matrix.shape), labels


@pytest.mark.parametrize("name", OTHERS)
def test_every_other_linear_classifier_has_its_coefficients(name):
    model, new = lcurve.fit(cases.sweep(OTHERS[name], *blurred(name, 60, 0))), blurred(name, 9, 1)
    scores = scores_by_hand(model, new[0])
    if name == "youden":
        scores.insert(0, "A", 0.0)
    by_hand = np.exp(scores).div(np.exp(scores).sum(axis=1), axis=0)
    calls = model.predict(new[0], extrapolate=True)
    assert_allclose(by_hand, calls.filter(like="p_"), atol=1e-4)


@pytest.mark.parametrize("name", ["random_forest", "xgboost", "svm", "cap", "cca"])
def test_other_models_have_none(name):
    assert lcurve.load_model(cases.VERSION_1 / f"{name}.lcurve").coefficients is None


def test_linear_scores_that_are_no_log_odds_are_not_passed_off_as_such():
    definition = {"method": SGDClassifier(loss="modified_huber")}
    assert lcurve.fit(cases.sweep(definition, *cases.cohort())).coefficients is None


def test_linear_values_with_and_without_a_size_factor():
    counts, sheet = patients(40, 1)
    for scale in (True, False):
        model = locked("survival", {"method": "ridge"}, values="linear", scale=scale)
        factors = size_factors(model, counts) if scale else 1
        score = scores_by_hand(model, np.log2(counts / factors + 1), sheet)["coefficient"]
        assert_allclose(score, model.predict(counts, samples=sheet)["risk"], atol=1e-4)


def test_the_genes_with_a_weight_are_named_strongest_first():
    model = locked("response", {"method": "elastic_net"})
    [sentence] = [each for each in describe_model(model) if "have a weight" in each]
    assert sentence.startswith(f"{len(model.weighted_genes)} genes")
    assert len(model.weighted_genes) < len(model.genes)
    assert set(sentence.partition(": ")[2].split(", ")[:2]) == {"'g000'", "'g001'"}


def test_percentages():
    (counts, sheet), (new, new_sheet) = patients(150, 0), patients(40, 1)
    cohort, new = (100 * counts / counts.sum(), sheet), 100 * new / new.sum()
    model = locked("survival", {"method": "ridge"}, cohort=cohort, values="proportions")
    assert "log2(value × 10,000 + 1)" in model.coefficients.attrs["formula"]
    score = scores_by_hand(model, np.log2(new * 10_000 + 1), new_sheet)["coefficient"]
    assert_allclose(score, model.predict(new, samples=new_sheet)["risk"], atol=1e-4)


def test_a_model_in_which_no_gene_has_a_weight_needs_none():
    cohort = patients(150, 0, gene_effect=0)
    definition = {"method": "elastic_net", "params": {"penalty": 10.0}}
    model, (counts, sheet) = locked("survival", definition, cohort=cohort), patients(40, 1)
    assert model.weighted_genes == model.genes == []
    assert "No gene has a weight: it predicts from the covariates" in " ".join(
        describe_model(model)
    )
    assert {term.partition("=")[0] for term in model.coefficients.index[1:]} == {"age", "stage"}
    unrelated = counts[:3].add_prefix("x", axis=0) // 100
    score = scores_by_hand(model, counts, sheet)["coefficient"]
    assert_allclose(model.predict(unrelated, samples=sheet)["risk"], score, atol=1e-4)
