"""Thresholds, and the scores of predictions whose outcomes are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import lcurve
from lcurve import InputError
from tests.locked.cases import cohort, sweep

GENES = [f"g{number:03}" for number in range(150)]
# With more genes than it can bear, it is right about every training sample.
OVERFITTED = {"method": "sklearn.linear_model:LogisticRegression"}


def noisy(n, seed, classes="AB"):
    matrix, labels = cohort(n, classes=classes, seed=seed, genes=GENES)
    return matrix + np.random.default_rng(seed).normal(0, 2, matrix.shape), labels


def scores_of(calls):
    return pd.DataFrame(calls.attrs["scores"]).set_index("title")


@pytest.fixture(scope="module")
def model():
    return lcurve.fit(sweep(OVERFITTED, *noisy(90, 0, "ABC")))


@pytest.mark.parametrize("rate", ["specificity", "sensitivity"])
def test_a_threshold_keeps_its_rate_on_new_samples(rate, tmp_path):
    fitted = lcurve.fit(sweep(OVERFITTED, *noisy(200, 0)), label="B", **{f"at_{rate}": 0.97})
    fitted.save(tmp_path / "m")
    new, truth = noisy(1500, 1)
    calls = lcurve.predict(tmp_path / "m", new, samples=truth.to_frame(), label="label")
    assert (calls["class"] == "B").equals(calls["p_B"] > fitted.threshold.probability)
    found = scores_of(calls)["estimate"]
    assert found[f"{rate} for B"] == pytest.approx(0.97, abs=0.03)
    assert ((calls["p_B"] > 0.5) == (truth[calls.index] == "B")).mean() < 0.92
    for name in ("sensitivity", "specificity"):
        assert found[f"{name} for B"] == pytest.approx(getattr(fitted.threshold, name), abs=0.12)


def test_scores_are_those_of_the_calls_with_wilsons_intervals(model):
    new, truth = noisy(120, 1, "ABC")
    calls = model.predict(new, samples=truth.to_frame(), label="label", prevalence=0.01)
    scores, is_right = scores_of(calls), calls["class"] == truth
    for title, among in (("accuracy", is_right), ("sensitivity for B", is_right[truth == "B"])):
        interval = binomtest(among.sum(), len(among)).proportion_ci(method="wilson")
        expected = [among.mean(), interval.low, interval.high]
        assert scores.loc[title, ["estimate", "lower", "upper"]].tolist() == pytest.approx(expected)
    auc = roc_auc_score(truth, calls.filter(like="p_"), multi_class="ovr")
    assert scores["estimate"]["AUC"] == pytest.approx(auc, abs=1e-3)
    found, alarms = ((calls["class"] == "B")[rows].mean() for rows in (truth == "B", truth != "B"))
    ppv = 0.01 * found / (0.01 * found + 0.99 * alarms)
    assert scores["estimate"]["PPV for B at 1% prevalence"] == pytest.approx(ppv)


def test_absent_classes_unknown_outcomes_and_unclassified_samples(model):
    new, truth = noisy(60, 1, "ABC")
    new.iloc[:100, 1] = np.nan
    calls = model.predict(new, samples=truth.where(truth != "A").to_frame(), label="label")
    assert "Scored 39 of the 40 samples" in calls.attrs["notes"][-1]
    scored = (truth != "A") & (calls["reason"] == "")
    scores = scores_of(calls)["estimate"]
    assert scores["accuracy"] == pytest.approx((calls["class"] == truth)[scored].mean())
    assert "sensitivity for A" not in scores


def test_repeats_of_a_patient_do_not_narrow_the_intervals(model):
    new, truth = noisy(45, 1, "ABC")
    sheet = truth.to_frame().assign(patient=truth.index)
    once = scores_of(model.predict(new, samples=sheet, label="label")).loc["accuracy"]
    new, sheet = new.join(new.add_suffix("b")), pd.concat([sheet, sheet.add_suffix("b", axis=0)])
    data = lcurve.Data(matrix=new, samples=sheet, label="label", group="patient")
    assert scores_of(model.predict(data)).loc["accuracy", "lower"] == pytest.approx(once["lower"])


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("lda", {"at_specificity": 0.9}, "takes a class as label"),
        ("lda", {"label": "A"}, "with at_specificity or at_sensitivity"),
        ("lda", {"label": "a", "at_specificity": 0.9}, "Did you mean 'A'"),
        ("lda", {"label": "A", "at_specificity": 0.999}, "at least 999 samples"),
        ("lda", {"label": "A", "at_specificity": 95}, "Give a fraction"),
        ("lda", {"label": "A", "at_specificity": 0.9, "at_sensitivity": 0.9}, "cannot fix both"),
        ("sklearn.svm:LinearSVC", {"label": "A", "at_specificity": 0.9}, "does not give"),
    ],
)
def test_a_threshold_that_cannot_be_set_is_refused(method, options, message):
    with pytest.raises(InputError, match=message):
        lcurve.fit(sweep({"method": method}, *cohort()), **options)


def test_what_cannot_be_scored_is_refused(model):
    new, truth = noisy(8, 1, "ABCD")
    for options, message in (
        ({"label": "label"}, "classes that the model does not know: 'D'"),
        ({"response": "label"}, "predicts classes"),
        ({"prevalence": 0.1}, "prevalence is for scoring"),
        ({"horizon": 5}, "for a model of survival"),
    ):
        with pytest.raises(InputError, match=message):
            model.predict(new, samples=truth.to_frame(), **options)
