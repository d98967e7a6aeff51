"""What a validation must say, and must not, for its numbers to be read rightly."""

import re

import numpy as np
import pytest

import lcurve
from tests.validation.test_validate import claiming, cohort, locked


@pytest.mark.parametrize("prevalence", [0.05, 0.8])
def test_patients_who_cannot_be_consecutive_are_weighted_to_the_prevalence(prevalence):
    model = claiming(metric="auc", label="case", bar=0.7, prevalence=prevalence)
    matrix, sheet = cohort()
    validation = lcurve.validate(model, matrix, sheet)
    is_case, chance = sheet["status"] == "case", model.predict(matrix)["p_case"]
    expected = prevalence * chance[is_case].mean() + (1 - prevalence) * chance[~is_case].mean()
    ratio = f"{prevalence / expected:.3f}"
    assert f"of {prevalence:.0%}, observed over expected was {ratio}" in validation.results
    for text in (validation.answer()[1], validation.results):
        assert f"{is_case.mean():.0%} are of class case, so they cannot be consecutive" in text
    assert "exact binomial test" in validation.methods
    assert "sampled by their outcome" not in validation.methods


def test_a_share_of_cases_within_chance_of_the_prevalence_is_left_alone():
    matrix, sheet = cohort()
    prevalence = (sheet["status"] == "case").mean() - 0.05
    validation = lcurve.validate(locked(), matrix, sheet, prevalence=prevalence)
    assert "consecutive" not in str(validation)
    assert "accuracy" in validation.scores.index


@pytest.mark.parametrize(("stretch", "words"), [(0.1, "too low"), (10, "too high"), (1, None)])
def test_the_answer_says_when_risks_are_clearly_wrong(stretch, words):
    matrix, sheet = cohort()
    sheet["days"] *= stretch
    horizon = 30 if stretch < 1 else 500
    validation = lcurve.validate(locked("survival"), matrix, sheet, horizon=horizon)
    answer = " ".join(validation.answer())
    if words is None:
        assert "miscalibrated" not in answer
    else:
        assert f"by time {horizon}, they are {words}: observed over expected" in answer


@pytest.mark.parametrize(
    ("time", "censored_time", "unit"),
    [
        ("days_to_death", "days_to_last_follow_up", "days"),
        ("OS_MONTHS", None, "months"),
        ("death", "last_seen", "units of death and last_seen"),
    ],
)
def test_follow_up_is_given_with_its_unit(time, censored_time, unit):
    matrix, sheet = cohort()
    days = sheet.pop("days")
    sheet[time] = days
    if censored_time:
        sheet[time] = days.where(sheet["died"] == 1)
        sheet[censored_time] = days.where(sheet["died"] == 0)
    data = lcurve.Data(
        matrix=matrix, samples=sheet, time=time, event="died", censored_time=censored_time
    )
    results = lcurve.validate(locked("survival"), data).results
    assert re.search(rf"reverse Kaplan-Meier method, was [\d,]+ {unit}\.", results)


def test_the_column_of_batches_is_named():
    model, (matrix, sheet) = claiming(metric="auc", bar=0.7, within_batches=True), cohort()
    sheet["plate"] = np.arange(150) % 3
    validation = lcurve.validate(model, lcurve.Data(matrix=matrix, samples=sheet, batch="plate"))
    assert "with the same plate" in str(validation)
    assert "with the same plate" in validation.methods


@pytest.mark.parametrize(("name", "hints"), [(None, 1), ("relapse", 0)])
def test_a_note_says_how_to_word_the_outcome(name, hints):
    matrix, sheet = cohort()
    data = lcurve.Data(matrix=matrix, samples=sheet, outcome_name=name)
    validation = lcurve.validate(locked(), data)
    assert " ".join(validation.notes).count("outcome_name") == hints
    assert f"predicts {name or 'status'} by" in validation.methods


def test_a_shallow_library_and_a_strange_covariate_are_told_apart():
    def counts(seed):
        matrix, sheet = cohort(60, seed)
        return (2 ** (matrix / 2 + 8)).round().astype(int), sheet

    matrix, sheet = counts(seed=0)
    data = {"matrix": matrix, "samples": sheet, "label": "status", "covariates": ["age"]}
    models = {"both": {"method": "ridge", "inputs": ["genes", "covariates"]}}
    model = lcurve.fit(lcurve.Sweep(N=["max"], data=data | {"values": "counts"}, models=models))
    matrix, sheet = counts(seed=1)
    matrix.iloc[:, :2] //= 100
    sheet.loc[sheet.index[2], "age"] *= 365
    validation = lcurve.validate(model, matrix, sheet)
    assert "(too few reads: 2; a covariate out of range: 1)" in validation.results
    notes = " ".join(validation.notes)
    assert "2 samples unlike the training samples: too few reads. Sequence deeper" in notes
    assert "another unit" not in notes


@pytest.mark.parametrize(
    ("outcome", "claim", "is_scored"),
    [
        ("survival", {"metric": "concordance"}, False),
        ("classes", {"metric": "auc"}, False),
        ("classes", {"metric": "balanced_accuracy"}, False),
        ("classes", {"metric": "sensitivity", "label": "case"}, False),
        ("classes", {"metric": "specificity", "label": "case"}, True),
    ],
)
def test_a_subgroup_of_few_cases_gets_no_score(outcome, claim, is_scored):
    matrix, sheet = cohort()
    is_case = sheet["died"] == 1 if outcome == "survival" else sheet["status"] == "case"
    cases, controls = sheet.index[is_case], sheet.index[~is_case]
    sheet["centre"] = "large"
    sheet.loc[[*cases[:4], *controls[:15]], "centre"] = "four"
    sheet.loc[[*cases[4:9], *controls[15:30]], "centre"] = "five"
    validation = lcurve.validate(claiming(outcome, **claim), matrix, sheet, by="centre")
    has_score = validation.subgroups.loc["centre", "estimate"].notna().to_dict()
    assert has_score == {"large": True, "five": True, "four": is_scored}
    assert ("too small for a score" in str(validation)) != is_scored
