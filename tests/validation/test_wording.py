"""What a validation must say, and must not, for its numbers to be read rightly."""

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
