"""Locked models of a number and of survival, and those that read covariates."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import r2_score

import lcurve
from lcurve import InputError
from lcurve.claim import Claim
from lcurve.outcomes.survival import concordance, kaplan_meier, step_at, survival_target
from tests.locked.cases import GENES, VERSION_1

VERSION_2 = VERSION_1.with_name("v2")
VERSION_3 = VERSION_1.with_name("v3")
CLAIMS = {
    "classes": Claim(metric="sensitivity", label="A", at_specificity=0.9, bar=0.6, patients=150),
    "response": Claim(metric="r2", half_width=0.05, patients=200),
    "survival": Claim(metric="concordance", bar=0.7, patients=300, cases=200),
}
COLUMNS = {
    "classes": {"label": "kind"},
    "response": {"response": "size"},
    "survival": {"time": "days", "event": "died"},
}


@cache
def patients(n, seed):
    """Every outcome follows the first gene, age and stage."""
    rng, ids = np.random.default_rng(seed), [f"s{number:04}" for number in range(n)]
    genes, age = rng.normal(5, 1, (len(GENES), n)), rng.uniform(40, 80, n)
    stage = rng.choice(["I", "II", "3"], n)
    risk = genes[0] - 5 + (age - 60) / 12 + (stage == "3")
    days, followed = rng.exponential(500 * np.exp(-risk)), rng.uniform(0, 2000, n)
    size = 1000 * (risk + rng.normal(0, 0.5, n))
    sheet = {"age": age.round(), "stage": stage, "size": size, "kind": np.where(size > 0, "A", "B")}
    sheet |= {"days": np.minimum(days, followed), "died": 1 * (days < followed)}
    return pd.DataFrame(genes, GENES, ids), pd.DataFrame(sheet, ids)


@cache
def fitted(outcome, method="elastic_net", inputs=None):
    matrix, sheet = patients(200, 0)
    data = {"matrix": matrix, "samples": sheet, "covariates": ["age", "stage"], **COLUMNS[outcome]}
    table = {"method": method, "inputs": inputs and [inputs]}
    if inputs != "covariates":
        table["select"] = {"method": "anova", "count": 4}
    if method != "elastic_net":
        table["params"] = {"n_estimators": 30}
    point = {"label": "A", "at_specificity": 0.9} if outcome == "classes" else {}
    return lcurve.fit(lcurve.Sweep(N="max", data=data, models={"m": table}), **point)


def scores_of(calls):
    return pd.DataFrame(calls.attrs["scores"]).set_index("metric")["estimate"]


@pytest.mark.parametrize(
    ("outcome", "method", "inputs", "metric", "least"),
    [
        ("classes", "elastic_net", None, "accuracy", 0.8),
        ("response", "elastic_net", None, "r2", 0.85),
        ("response", "random_forest", None, "r2", 0.6),
        ("response", "xgboost", "genes", "r2", 0.2),
        ("survival", "elastic_net", None, "concordance", 0.78),
        ("survival", "elastic_net", "covariates", "concordance", 0.65),
        ("survival", "xgboost", None, "concordance", 0.7),
    ],
)
def test_each_outcome_is_saved_predicted_and_scored(
    outcome, method, inputs, metric, least, tmp_path
):
    model, (matrix, sheet) = fitted(outcome, method, inputs), patients(400, 1)
    model.save(tmp_path / "m")
    calls = lcurve.predict(tmp_path / "m", matrix, samples=sheet, **COLUMNS[outcome])
    assert_frame_equal(calls, model.predict(matrix, samples=sheet), check_exact=True)
    assert (calls["reason"] == "").mean() > 0.98
    assert scores_of(calls)[metric] > least


def test_scores_are_those_of_the_predictions():
    matrix, sheet = patients(400, 1)
    options = {"samples": sheet, "extrapolate": True}
    calls = fitted("response").predict(matrix, response="size", **options)
    assert scores_of(calls)["r2"] == pytest.approx(
        r2_score(sheet["size"], calls["prediction"]), 1e-4
    )
    calls = fitted("survival").predict(matrix, time="days", event="died", horizon=365, **options)
    y, scores = survival_target(sheet["days"], sheet["died"]), scores_of(calls)
    assert scores["concordance"] == pytest.approx(concordance(y, calls["risk"].to_numpy()), 1e-4)
    assert {"auc", "brier", "calibration_slope"} <= set(scores.index)
    observed = 1 - step_at(kaplan_meier(y), 365)
    assert calls["event_probability"].mean() == pytest.approx(observed, abs=0.06)
    with pytest.raises(InputError, match="when the last event"):
        fitted("survival").predict(matrix, samples=sheet, horizon=1e4)


def test_covariates_are_read_as_in_training_and_strange_ones_get_no_answer():
    model, (matrix, sheet) = fitted("response"), patients(400, 1)
    usual = model.predict(matrix, samples=sheet)
    late = sheet.index[sheet["stage"] == "3"]
    assert_frame_equal(model.predict(matrix[late], samples=sheet.loc[late]), usual.loc[list(late)])
    respelt = sheet.assign(stage=sheet["stage"].str.lower())
    assert_frame_equal(model.predict(matrix, samples=respelt), usual)

    odd = sheet[:4].assign(age=[60 * 365, 0.6, None, 60], stage=["I", "I", None, "IV"])
    calls = model.predict(matrix[odd.index], samples=odd, max_missing_covariates=2)
    reasons = [reason.partition(";")[0] for reason in calls["reason"]]
    assert reasons == ["age is 21900", "age is 0.6", "", "stage is 'IV'"]
    assert calls["prediction"].notna().tolist() == [False, False, True, False]
    assert any("Gaps in 'age', 'stage'" in note for note in calls.attrs["notes"])
    with pytest.raises(InputError, match="needs the covariates 'age', 'stage'"):
        model.predict(matrix)


def test_a_model_needs_only_its_own_inputs():
    matrix, sheet = patients(400, 1)
    clinical = fitted("survival", inputs="covariates")
    assert clinical.genes == []
    other_genes = matrix[:3].add_prefix("x", axis=0)
    assert clinical.predict(other_genes, samples=sheet)["risk"].notna().all()
    assert fitted("response", "xgboost", "genes").predict(matrix)["prediction"].notna().any()


@pytest.mark.parametrize("outcome", COLUMNS)
@pytest.mark.parametrize("folder", [VERSION_2, VERSION_3], ids=["format 2", "format 3"])
def test_stored_files_still_give_their_answers(folder, outcome):
    expected = pd.read_csv(folder / f"{outcome}.csv", index_col=0)
    calls = lcurve.predict(
        folder / f"{outcome}.lcurve", expected[GENES].T, samples=expected[["age", "stage"]]
    )
    columns = calls.columns.drop("reason")
    assert_frame_equal(calls[columns], expected[columns], check_dtype=False, rtol=1e-4)


@pytest.mark.parametrize("outcome", COLUMNS)
def test_stored_files_of_format_3_keep_their_claim_and_know_their_samples(outcome):
    model, (matrix, sheet) = lcurve.load_model(VERSION_3 / f"{outcome}.lcurve"), patients(200, 0)
    assert model.claim == CLAIMS[outcome]
    assert model.training.samples == 200
    assert model.apply(lcurve.Data(matrix=matrix, samples=sheet)).is_training.all()


@pytest.mark.parametrize("path", [VERSION_1 / "svm.lcurve", VERSION_2 / "survival.lcurve"])
def test_an_older_file_is_saved_again_whole_but_for_its_notes(path, tmp_path):
    (matrix, sheet), older = patients(6, 1), lcurve.load_model(path)
    older.save(tmp_path / "m")
    again, options = lcurve.load_model(tmp_path / "m"), {"samples": sheet, "extrapolate": True}
    assert_frame_equal(again.predict(matrix, **options), older.predict(matrix, **options))
    assert older.about.notes
    assert again.about == older.about.model_copy(update={"notes": []})


if __name__ == "__main__":
    # Wrote the fixtures. Never run it to mend a test: a changed format needs a new version.
    VERSION_3.mkdir()
    for name in COLUMNS:
        locked, (genes, new) = replace(fitted(name), claim=CLAIMS[name]), patients(6, 1)
        locked.save(VERSION_3 / f"{name}.lcurve")
        table = locked.predict(genes, samples=new).join([genes.T, new[["age", "stage"]]])
        table.rename_axis("sample").to_csv(VERSION_3 / f"{name}.csv", float_format="%.9g")
