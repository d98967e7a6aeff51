"""Judging a claim from plain predictions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.validation_coverage import batched, classes, numbers, times
from lcurve import InputError
from lcurve.analysis.validation.claims import judge
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.claim import Claim
from lcurve.outcomes import Classes


def drawn(draw, size=200, seed=0):
    return draw(np.random.default_rng(seed), size)


@pytest.mark.parametrize(
    ("draw", "metric"), [(classes, "auc"), (numbers, "r2"), (times, "concordance")]
)
def test_a_claim_is_shown_just_when_the_lower_limit_is_above_its_bar(draw, metric):
    patients = drawn(draw)
    without_bar = judge(Claim(metric=metric), patients)
    assert without_bar.shown is None
    lower = without_bar.score.found.lower
    assert judge(Claim(metric=metric, bar=lower - 1e-6), patients).shown is True
    assert judge(Claim(metric=metric, bar=lower), patients).shown is False


def test_for_an_error_the_upper_limit_must_lie_below_the_bar():
    patients = drawn(numbers)
    found = judge(Claim(metric="rmse"), patients).score.found
    assert judge(Claim(metric="rmse", bar=found.upper + 1e-6), patients).shown
    assert not judge(Claim(metric="rmse", bar=found.estimate + 1e-6), patients).shown


def test_an_operating_point_needs_both_halves_at_the_locked_cut_off():
    patients = drawn(classes)
    is_case, is_called = patients.outcome.y == 1, patients.prediction == 1
    claim = Claim(metric="sensitivity", label="case", at_specificity=0.99, bar=0.3)
    judged = judge(replace(claim, fixed_rate_bar=0.7), patients)
    assert judged.shown
    assert judged.score.found.estimate == pytest.approx(is_called[is_case].mean())
    assert judged.fixed_rate.found.estimate == pytest.approx(1 - is_called[~is_case].mean())
    assert not judge(replace(claim, fixed_rate_bar=0.95), patients).shown


def test_a_claim_within_batches_gets_no_credit_for_the_batch():
    random = np.random.default_rng(0)
    patients = batched(random, 600)
    by_batch = (patients.batch + random.random(600)) / 3
    only_batch = replace(patients, probabilities=np.c_[1 - by_batch, by_batch])
    assert judge(Claim(metric="auc", bar=0.5), only_batch).shown
    assert not judge(Claim(metric="auc", bar=0.5, within_batches=True), only_batch).shown


def test_centres_add_their_variance():
    patients, claim = drawn(classes), Claim(metric="auc", sites=4, site_sd=0.1)
    plain = judge(Claim(metric="auc"), patients).score.found
    for centres, added in ((None, 0.01 / 4), (10, 0.01 / 10)):
        widened = judge(claim, patients, centres=centres).score.found
        assert widened.variance == pytest.approx(plain.variance + added)
        assert widened.lower < plain.lower


def test_a_promised_width_is_checked():
    patients = drawn(classes)
    assert judge(Claim(metric="auc", half_width=0.1), patients).is_precise is True
    assert judge(Claim(metric="auc", half_width=0.02), patients).is_precise is False


@pytest.mark.parametrize(
    ("draw", "claim"),
    [
        (classes, Claim(metric="auc")),
        (classes, Claim(metric="balanced_accuracy")),
        (classes, Claim(metric="ppv", label="case", prevalence=0.1)),
        (classes, Claim(metric="brier")),
        (numbers, Claim(metric="r2")),
        (times, Claim(metric="concordance")),
        (times, Claim(metric="auc", horizon=0.5)),
    ],
)
@given(seed=st.integers(0, 999))
def test_the_worst_case_is_no_better_than_what_the_model_would_have_said(draw, claim, seed):
    patients = drawn(draw, 80, seed)
    has_prediction = np.random.default_rng(seed + 1).random(80) > 0.15
    has_prediction[0] = False
    has_prediction[[patients.prediction.argmin(), patients.prediction.argmax()]] = True
    whole = judge(claim, patients).score
    worst = judge(claim, patients, has_prediction=has_prediction).score.worst or whole.found
    shortfall = whole.metric.shortfall
    assert shortfall(worst.estimate) >= shortfall(whole.found.estimate) - 1e-9


def test_withholding_the_hard_samples_does_not_show_a_claim():
    patients, claim = drawn(classes), Claim(metric="accuracy", bar=0.9)
    is_right = patients.prediction == patients.outcome.y
    assert judge(claim, patients.take(is_right)).shown
    judged = judge(claim, patients, has_prediction=is_right)
    assert judged.score.found.estimate == 1
    assert judged.score.worst.estimate == pytest.approx(is_right.mean())
    assert judged.shown is False


def test_a_withheld_answer_counts_as_it_stands():
    patients, claim = drawn(classes), Claim(metric="accuracy", bar=0.5)
    is_withheld = np.arange(len(patients)) % 2 == 0
    assert not judge(claim, patients, has_prediction=~is_withheld).shown
    judged = judge(claim, patients, has_prediction=~is_withheld, is_withheld=is_withheld)
    assert judged.score.worst == judge(claim, patients).score.found
    assert judged.shown


def test_a_mean_over_classes_is_not_shown_without_one_of_them():
    truth = np.arange(100) % 2
    patients = ValidationSet(Classes(truth, np.array(list("ABC"), dtype=object)), truth)
    assert judge(Claim(metric="accuracy", bar=0.9), patients).shown
    assert judge(Claim(metric="balanced_accuracy", bar=0.9), patients).shown is False


def test_a_metric_that_is_not_built_in_is_refused():
    with pytest.raises(InputError, match="not a built-in metric"):
        judge(Claim(metric="my_score"), drawn(classes))
