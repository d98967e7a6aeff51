"""Each promise about a validation is played out: a model is locked, and validated many times."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import special

import lcurve
from lcurve.analysis.design import validation
from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import inputs_of
from lcurve.analysis.design.measured import measured_in, metric_of
from lcurve.analysis.design.variances import precisions
from lcurve.analysis.scores.intervals import wilson
from lcurve.analysis.validation.claims import judge, metric_with
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.scores import score
from lcurve.claim import Claim
from lcurve.errors import InputError
from lcurve.outcomes.classes import Classes
from lcurve.outcomes.thresholds import threshold_for
from lcurve.question import Question
from tests.analysis.quick_cubes import LinearRule, population, quick_cube

SIGNAL = {"classes": 1.6, "response": 1.0, "survival": 0.9}
CASE = {"label": "case"}
REPEATS = 200
QUESTIONS = [
    *(("classes", {"metric": name}) for name in ("accuracy", "balanced_accuracy", "macro_f1")),
    *(("classes", {"metric": name}) for name in ("auc", "log_loss", "brier", "calibration_slope")),
    *(
        ("classes", {"metric": name} | CASE)
        for name in ("sensitivity", "specificity", "ppv", "npv", "f1")
    ),
    *(("response", {"metric": name}) for name in ("r2", "rmse", "mae", "calibration_slope")),
    ("survival", {"metric": "concordance"}),
    ("survival", {"metric": "calibration_slope"}),
    *(("survival", {"metric": name, "horizon": 0.4}) for name in ("auc", "brier")),
]


@cache
def pilot(kind, samples=600, seed=0):
    return quick_cube(
        *population(kind, samples, SIGNAL[kind], seed, share=0.35),
        N=(60, 120, 240, "max"),
        scheme="kfold",
        k=5,
    )


@cache
def everyone(kind):
    return population(kind, 30_000, SIGNAL[kind], seed=1, share=0.35)[:2]


def predictions_of(rule, X, outcome):
    prediction, probabilities = rule.predict(X)
    hazard = getattr(rule, "baseline_hazard", None)
    return ValidationSet(outcome, prediction, probabilities, hazard)


@cache
def locked(kind):
    """A model like the pilot's, on the whole population."""
    rule = LinearRule(*population(kind, 480, SIGNAL[kind], seed=2, share=0.35)[:2])
    return predictions_of(rule, *everyone(kind))


def validations(whole, sizes):
    random = np.random.default_rng(0)
    for patients in np.resize(sizes, REPEATS):
        yield whole.take(random.choice(len(whole), int(patients)))


def name_of(value):
    return value if isinstance(value, str) else value["metric"]


@pytest.mark.parametrize(("kind", "options"), QUESTIONS, ids=name_of)
def test_every_metric_is_measured_and_shown_as_often_as_was_said(kind, options):
    asked, whole = Question(**options), locked(kind).take(slice(None, None, 3))
    cells = [pilot(kind, seed=seed).isel(N=[-1]) for seed in range(10, 14)]
    metric = metric_of(cells[0], asked)
    ways = [precisions(measured_in(cell, metric), asked, "consecutive")[0] for cell in cells]
    truth = score(metric_with(whole.outcome, metric.name, **metric.options), whole)
    # What about 300 patients would give, so that every metric is tried at a like size.
    half_width = (truth.upper - truth.lower) / 2 * np.sqrt(len(whole) / 300)
    sign = 1 if metric.higher_is_better else -1
    bar = truth.estimate - sign * 1.5 * half_width
    claim = Claim(metric=metric.name, **metric.options, bar=bar, half_width=half_width)

    patients = [
        validation.patients_to_measure(way, truth.estimate, half_width, 0.8) for way in ways
    ]
    assert np.mean([judge(claim, each).is_precise for each in validations(whole, patients)]) > 0.7
    assert np.mean(patients) < 2 * 300

    patients = [validation.patients_to_show(way, truth.estimate, bar, 0.8) for way in ways]
    shown = np.mean([judge(claim, each).shown for each in validations(whole, patients)])
    assert 0.72 < shown < 0.93


@pytest.mark.parametrize("level", [0.95, 0.99])
def test_a_predictive_value_is_sized_on_the_positive_calls(level):
    prevalence, sensitivity = 0.01, 0.7
    positive = prevalence * sensitivity + (1 - prevalence) * (1 - level)
    ppv = prevalence * sensitivity / positive
    sized = lcurve.validation_size(ppv, metric="ppv", prevalence=prevalence, at_specificity=level)
    random = np.random.default_rng(0)
    calls = random.binomial(sized["samples"].item(), positive, 4000)
    lower, upper = wilson(random.binomial(calls, ppv) / calls, calls)
    assert 0.75 < np.mean(upper - lower <= 0.1) < 0.88


def test_an_operating_point_confirms_its_specificity_too():
    asked = {"metric": "sensitivity", "prevalence": 0.4, "at_specificity": 0.99}
    controls = lcurve.validation_size(0.8, **asked)["controls"].item()
    right = np.random.default_rng(0).binomial(controls, 0.99, 4000)
    assert 0.75 < np.mean(wilson(right / controls, controls)[0] > 0.98) < 0.9


def test_a_case_control_sample_assays_few_of_those_recruited():
    asked = {"metric": "auc", "prevalence": 0.01, "validate_above": 0.75}
    consecutive = lcurve.validation_size(0.85, **asked)
    (row,) = lcurve.validation_size(0.85, validation_sampling="case-control", **asked).itertuples()
    assert row.samples < consecutive["samples"].item() / 10
    assert row.recruited == pytest.approx(row.cases / 0.01, rel=0.02)

    random = np.random.default_rng(0)
    outcome = Classes.of(["case"] * row.cases + ["control"] * row.controls)
    shown = []
    for _ in range(REPEATS):
        marker = random.normal(np.sqrt(2) * special.ndtri(0.85) * (outcome.y == 0))
        risk = special.expit(marker)
        patients = ValidationSet(outcome, (marker < 0.7).astype(int), np.c_[risk, 1 - risk])
        shown.append(judge(Claim(metric="auc", bar=0.75), patients).shown)
    assert 0.72 < np.mean(shown) < 0.93


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one of these as metric"),
        ({"metric": "auc"}, "how common the cases"),
        ({"metric": "ppv", "prevalence": 0.1}, "at_specificity or at_sensitivity"),
        ({"metric": "r2", "prevalence": 0.1}, "A number has no prevalence"),
        ({"metric": "accuracy", "at_specificity": 0.9}, "takes no at_specificity"),
    ],
)
def test_an_expected_score_needs_what_its_variance_depends_on(options, message):
    with pytest.raises(InputError, match=message):
        lcurve.validation_size(0.8, **options)


def test_the_command_needs_no_sweep(cli):
    done = cli("validation-size", "--expected", 0.9, "--metric", "accuracy", "--assurance", 0.5)
    assert done.out.split().count("141") == 1
    assert cli("validation-size").status == 2


def whole_studies(kind, design):
    """Train on a fresh set of the design's size, lock, and validate. The population is known."""
    X, outcome = everyone(kind)
    protocol, claim, random = design.protocol, design.claim, np.random.default_rng(3)
    for _ in range(REPEATS):
        train = random.choice(len(X), protocol.N)
        test = random.choice(len(X), protocol.validation.patients)
        rule = LinearRule(X[train], outcome.take(train))
        patients = predictions_of(rule, X[test], outcome.take(test))
        if claim.at_specificity is not None:
            held_out = np.zeros(len(train))
            for fold in np.array_split(np.arange(len(train)), 5):
                others = np.delete(train, fold)
                inner = LinearRule(X[others], outcome.take(others))
                held_out[fold] = inner.predict(X[train[fold]])[1][:, 0]
            cut = threshold_for(
                held_out, outcome.y[train] == 0, at_specificity=claim.at_specificity
            )
            patients = replace(patients, prediction=(patients.probabilities[:, 0] <= cut) * 1)
        yield judge(claim, patients).shown


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("classes", {"metric": "auc", "validate_above": 0.76}),
        ("classes", {"metric": "sensitivity", "at_specificity": 0.9, "validate_above": 0.4} | CASE),
        ("response", {"metric": "r2", "validate_above": 0.33}),
        ("survival", {"metric": "concordance", "validate_above": 0.63}),
    ],
    ids=name_of,
)
def test_whole_studies_succeed_as_often_as_their_design_says(kind, options):
    """The pilot is so large that its forecast is taken as the truth."""
    asked = Question(**options, reuse_pilot=False, max_N=1200)
    design = decide(inputs_of(pilot(kind, 8000), asked, widening=0), asked)
    assert np.mean(list(whole_studies(kind, design))) == pytest.approx(
        design.protocol.chance, abs=0.1
    )
