"""Metrics from stored predictions: pooling, thresholds, batches and the user's own."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats
from sklearn import linear_model
from sklearn import metrics as reference

import lcurve.accessor  # noqa: F401
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.classes import Classes
from lcurve.outcomes.response import Response
from lcurve.outcomes.survival import Survival, concordance, survival_target
from tests.analysis.known_curves import known_cube, partly_done
from tests.analysis.quick_cubes import population, quick_cube

NEEDED = {"label": "case", "horizon": 0.5}
EVERY_METRIC = [
    (kind, name, {key: NEEDED[key] for key in metric.needs})
    for kind, outcome in OUTCOMES.items()
    for name, metric in outcome.metrics.items()
    if metric.has_curve and not metric.is_in_model_units
]
CLINICAL = [
    ("classes", "sensitivity", {"label": "case", "at_specificity": 0.9}),
    ("classes", "specificity", {"label": "case", "at_sensitivity": 0.9}),
    ("classes", "ppv", {"label": "case", "at_specificity": 0.9, "prevalence": 0.1}),
]


@cache
def cube_of(kind, n=120, signal=1.5, share=0.4, **split):
    return quick_cube(*population(kind, n, signal, share=share), **(split or {"folds": 12}))


def scores(cube, metric=None, **options):
    return Scores(cube, find_metric(cube, metric, **options))


def estimate(cube, metric=None, **options):
    return scores(cube, metric, **options).estimate.item()


def pooled(cube, truth, variable):
    fold, sample = np.nonzero(cube["is_test"].values)
    return cube[truth].values[sample], cube[variable].values[0, 0, 0, fold, sample]


def test_rare_cases_are_pooled_for_precision_and_f1():
    cube = cube_of("classes", n=100, share=0.1, folds=30, test_fraction=0.1)
    truth, called = pooled(cube, "truth", "prediction")
    truth, called = truth == "case", called == 0
    expected = {
        "precision": reference.precision_score(truth, called),
        "ppv": reference.precision_score(truth, called),
        "npv": reference.precision_score(~truth, ~called),
        "f1": reference.f1_score(truth, called),
        "sensitivity": reference.recall_score(truth, called),
        "specificity": reference.recall_score(~truth, ~called),
    }
    for name, value in expected.items():
        assert estimate(cube, name, label="case") == pytest.approx(value), name
    assert estimate(cube, "macro_f1") == pytest.approx(
        reference.f1_score(truth, called, average="macro")
    )
    found, alarms = 0.02 * expected["sensitivity"], 0.98 * (1 - expected["specificity"])
    in_use = estimate(cube, "ppv", label="case", prevalence=0.02)
    assert in_use == pytest.approx(found / (found + alarms))


def test_unequal_folds_are_pooled_and_one_without_a_value_is_counted():
    X, outcome, groups = population("classes", 90, 1.5)
    folds = np.where(np.arange(90) < 3, "a", np.where(np.arange(90) % 4, "b", "c"))
    cube = quick_cube(X, outcome, groups, scheme="given", column=folds)
    truth, called = pooled(cube, "truth", "prediction")
    assert estimate(cube) == pytest.approx(np.mean(outcome.classes[called] == truth))
    found = cube.lcurve.summary("auc").squeeze()
    assert (found["folds"], found["folds_scored"]) == (3, 2)


def test_metrics_of_probabilities_agree_with_scikit_learn():
    cube = cube_of("classes")
    truth, probability = pooled(cube, "truth", "probability")
    truth, chance = truth == "control", probability[:, 1].astype(float)
    assert estimate(cube, "brier") == pytest.approx(reference.brier_score_loss(truth, chance))
    fit = linear_model.LogisticRegression(C=1e12, tol=1e-9).fit(
        special.logit(chance)[:, None], truth
    )
    assert estimate(cube, "calibration_slope") == pytest.approx(fit.coef_.item(), abs=1e-4)
    curve = cube.lcurve.roc(label="control")["sensitivity"].squeeze()
    area = -curve.isel(specificity=slice(None, None, -1)).integrate("specificity")
    assert area == pytest.approx(reference.roc_auc_score(truth, chance), abs=0.005)
    bins = cube.lcurve.risk_calibration(label="control", bins=4).squeeze()
    assert bins["share"].values == pytest.approx(0.25, abs=0.01)
    assert (bins["observed"] * bins["share"]).sum() == pytest.approx(truth.mean())


def test_metrics_of_a_response_agree_with_scikit_learn():
    cube = cube_of("response")
    truth, predicted = pooled(cube, "response", "predicted_response")
    assert estimate(cube) == pytest.approx(reference.r2_score(truth, predicted))
    assert estimate(cube, "rmse") ** 2 == pytest.approx(
        reference.mean_squared_error(truth, predicted)
    )
    assert estimate(cube, "mae") == pytest.approx(reference.mean_absolute_error(truth, predicted))
    slope = stats.linregress(predicted, truth).slope
    assert estimate(cube, "calibration_slope") == pytest.approx(slope)


def test_censoring_does_not_move_the_metrics_at_a_horizon():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 1))
    time, end = random.exponential(np.exp(-X[:, 0])), random.exponential(1, 3000)
    outcome = Survival(survival_target(np.minimum(time, end), time < end))
    cube = quick_cube(X, outcome, np.arange(3000), scheme="kfold", k=3)
    tested, everyone = cube["is_test"].values, np.ones((3, 1))
    cube["risk"].values[:] = np.where(tested, X[:, 0], np.nan)
    cube["baseline_hazard"].values[:] = everyone * outcome.y["time"]
    happened, chance = time <= 1, 1 - np.exp(-np.exp(X[:, 0]))
    area, brier = reference.roc_auc_score(happened, chance), np.mean((chance - happened) ** 2)
    assert estimate(cube, "auc", horizon=1) == pytest.approx(area, abs=0.015)
    assert estimate(cube, "brier", horizon=1) == pytest.approx(brier, abs=0.008)
    assert cube.lcurve.baseline("brier", horizon=1) == pytest.approx(happened.var(), abs=0.008)


@pytest.mark.parametrize(("kind", "name", "options"), EVERY_METRIC)
def test_predictions_give_what_the_stored_folds_give(kind, name, options):
    found = scores(partly_done(cube_of(kind, scheme="kfold", k=7, repeats=2), 0.7), name, **options)
    computed = found._from_predictions(with_influence=True)
    np.testing.assert_allclose(computed.by_fold, found.by_fold, atol=1e-5)
    assert np.nanmean(found.by_fold) == pytest.approx(found.estimate.item())


@pytest.mark.parametrize(("kind", "name", "options"), EVERY_METRIC + CLINICAL)
def test_every_metric_has_an_interval_a_baseline_and_comparisons(kind, name, options):
    models = {"signal": slice(5), "noise": slice(5, None)}
    apart = np.arange(240) % 3 == 0
    for split in ({"folds": 8}, {"scheme": "external", "folds": 2, "column": apart}):
        cube = quick_cube(*population(kind, 240, 2, share=0.4), models=models, **split)
        best = cube.lcurve.summary(name, **options).sel(model="signal").squeeze()
        assert best["lower"] < best["estimate"] < best["upper"]
        assert np.isfinite(cube.lcurve.baseline(name, **options))
        lead = cube.lcurve.compare("signal", "noise", name, **options).squeeze()
        assert lead["lower"] < lead["estimate"] < lead["upper"]
        assert (lead["estimate"] > 0) == OUTCOMES[kind].metrics[name].higher_is_better


@pytest.mark.parametrize(
    ("name", "options", "baseline", "best"),
    [
        ("recall", {}, 0, 1),
        ("specificity", {}, 1, 1),
        ("precision", {}, 0.4, 0.4),
        ("f1", {}, 0, 0.8 / 1.4),
        ("npv", {"prevalence": 0.05}, 0.95, 0.95),
        ("sensitivity", {"at_specificity": 0.9}, 0.1, 0.1),
        ("ppv", {"at_sensitivity": 0.9, "prevalence": 0.05}, 0.05, 0.05),
        ("brier", {}, 0.24, 0.24),
    ],
)
def test_constant_rules_have_scores_for_one_class_too(name, options, baseline, best):
    found = scores(cube_of("classes"), name, label="case", **options)
    assert (found.baseline, found.best_constant) == pytest.approx((baseline, best))


def test_the_baseline_of_macro_f1_is_that_of_guessing():
    assert cube_of("classes").lcurve.baseline("macro_f1") == pytest.approx(0.5)


def with_scores(score, n, repeats=1):
    """A cube in which each sample is tested once, and has this probability of being a case."""
    cube = quick_cube(*population("classes", n, 0, repeats=repeats), scheme="kfold", k=2)
    cube["probability"].values[:] = np.c_[score, 1 - score]
    return cube


def test_a_threshold_finds_what_the_default_cut_off_misses():
    cube = with_scores(np.r_[np.linspace(0.2, 0.3, 50), np.linspace(0, 0.1, 50)], 100)
    assert estimate(cube, "sensitivity", label="case", at_specificity=0.95) == 1
    assert estimate(cube, "specificity", label="case", at_sensitivity=0.95) == 1


def test_a_patient_does_not_help_to_choose_their_own_threshold():
    # The 20 controls are ten patients. The highest patient's samples shield neither each other nor
    # themselves, and a threshold at the pooled 90th percentile would have called none of them.
    cube = with_scores(
        np.r_[np.full(20, 0.5), np.repeat(np.linspace(0, 0.4, 10), 2)], 40, repeats=2
    )
    assert estimate(cube, "specificity", label="case", at_specificity=0.9) == pytest.approx(0.9)


def test_thresholds_give_noise_the_sensitivity_of_chance():
    random, cube = np.random.default_rng(0), with_scores(np.zeros(48), 48)
    found = []
    for score in random.random((300, 48)):
        cube["probability"].values[:] = np.c_[score, 1 - score]
        found.append(estimate(cube, "sensitivity", label="case", at_specificity=0.95))
    # The best threshold for these very samples would give 2 / 25.
    assert np.mean(found) == pytest.approx(0.05, abs=0.008)


def on_two_plates(kind, signal):
    """The outcome follows the plate, which every gene shows."""
    random = np.random.default_rng(1)
    plate = np.arange(600) % 2
    X = random.normal(size=(600, 10))
    trait = 3 * (plate - 0.5) + signal * X[:, 0] + random.normal(size=600)
    outcome = {
        "classes": Classes.of(np.where(trait > 0.3, "case", "control")),
        "response": Response(trait),
        "survival": Survival(survival_target(np.exp(-trait) / 2, random.random(600) < 0.8)),
    }[kind]
    X[:, 1] = X[:, 1] / 2 + 1.7 * plate
    return quick_cube(X, outcome, np.arange(600), batch=plate, folds=10, test_fraction=0.3)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_a_plate_effect_scores_nothing_within_plates_and_biology_still_does(kind):
    artefact, real = on_two_plates(kind, 0), on_two_plates(kind, 3)
    for _, name, options in (row for row in EVERY_METRIC + CLINICAL if row[0] == kind):
        within, across = (
            scores(c, name, **options) for c in (artefact, artefact.drop_vars("batch"))
        )
        sign = 1 if within.metric.higher_is_better else -1
        assert min(sign * end.item() for end in within.interval()) <= sign * within.best_constant, (
            name
        )
        if across.best_constant < 1:
            assert sign * across.estimate > sign * across.best_constant, name
    found = scores(real, OUTCOMES[kind].ranking_metric)
    assert found.interval()[0] > found.baseline + 0.1


def test_balanced_accuracy_within_batches_is_the_weighted_mean_of_theirs():
    X, outcome, groups = population("classes", 100, 1.5)
    batch = np.r_[np.repeat([0, 1, 2], [35, 10, 5]), np.repeat([0, 1], [10, 40])]
    cube = quick_cube(X, outcome, groups, batch=batch, scheme="kfold")
    called = cube["prediction"].max("fold").values.ravel()
    each = [
        reference.balanced_accuracy_score(outcome.y[batch == b], called[batch == b]) for b in (0, 1)
    ]
    expected = np.average(each, weights=[1 / (1 / 35 + 1 / 10), 1 / (1 / 10 + 1 / 40)])
    assert estimate(cube, "balanced_accuracy") == pytest.approx(expected)
    assert estimate(cube, reference.balanced_accuracy_score) == pytest.approx(expected, abs=0.01)


def test_batches_of_one_class_each_leave_no_estimate():
    cube = cube_of("classes")
    found = scores(cube.assign(batch=cube["truth"]))
    assert found.is_confounded
    assert np.isnan([found.estimate, *found.interval()]).all()


def test_batches_that_lack_classes_raise_the_baseline():
    cube = known_cube(cases=(30, 30, 30, 30))
    cube = cube.assign(batch=("sample", np.repeat(["x", "y"], 60)))
    assert cube.lcurve.baseline("balanced_accuracy") == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("kind", "function", "name", "options"),
    [
        ("classes", reference.accuracy_score, "accuracy", {}),
        ("classes", reference.recall_score, "recall", {"label": "case"}),
        ("classes", reference.roc_auc_score, "auc", {}),
        ("response", lambda truth, prediction: abs(truth - prediction).mean(), "mae", {}),
    ],
)
def test_a_function_is_a_metric(kind, function, name, options):
    cube = cube_of(kind)
    own, built_in = scores(cube, function, **options), scores(cube, name, **options)
    np.testing.assert_allclose(own.by_fold, built_in.by_fold, atol=1e-6)
    assert own.metric.higher_is_better == built_in.metric.higher_is_better
    assert own.best_constant == pytest.approx(built_in.best_constant)
    np.testing.assert_allclose(own.interval(), built_in.interval(), rtol=0.15)


@pytest.mark.parametrize(
    ("kind", "function", "name"),
    [
        ("classes", reference.accuracy_score, "accuracy"),
        ("response", reference.r2_score, "r2"),
        ("survival", concordance, "concordance"),
    ],
)
def test_a_function_is_scored_within_batches_too(kind, function, name):
    cube = on_two_plates(kind, 1)
    own, built_in = scores(cube, function), scores(cube, name)
    assert own.estimate == pytest.approx(built_in.estimate, abs=0.01)
    assert own.baseline == pytest.approx(built_in.baseline, abs=0.005)
    assert abs(estimate(cube.drop_vars("batch"), name) - own.estimate) > 0.03


def test_a_function_is_pooled_where_folds_are_single_samples():
    cube = cube_of("classes", n=40, scheme="loo")
    truth, called = pooled(cube, "truth", "prediction")
    found = cube.lcurve.summary(reference.matthews_corrcoef).squeeze()
    assert found["estimate"] == pytest.approx(
        reference.matthews_corrcoef(truth == "control", called)
    )
    assert found["lower"] < found["estimate"] < found["upper"]


def test_the_best_of_ten_models_of_noise_is_quoted_at_chance():
    models = {f"m{i}": slice(4 * i, 4 * i + 4) for i in range(10)}
    cubes = (
        quick_cube(*population("classes", 60, 0, seed, genes=40), models=models, folds=12)
        for seed in range(25)
    )
    found = [cube.lcurve.best_of() for cube in cubes]
    assert np.mean([best["apparent"] for best in found]) > 0.58
    assert np.mean([best["estimate"] for best in found]) == pytest.approx(0.5, abs=0.03)
    assert sum(best["lower"] > 0.5 for best in found) <= 1


def test_a_clear_winner_keeps_its_score():
    models = {"signal": slice(5), "noise": slice(5, None)}
    best = quick_cube(*population("classes", 200, 3), models=models, folds=12).lcurve.best_of()
    assert (best["model"], best["models"]) == ("signal", 2)
    assert best["estimate"] == pytest.approx(best["apparent"].item(), abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "call", "message"),
    [
        ("response", lambda it: it.summary("accuracy"), "for classes.*Choose from 'r2', 'rmse'"),
        ("classes", lambda it: it.summary("concordance"), "Choose from 'accuracy'"),
        ("survival", lambda it: it.confusion(), "about classes"),
        ("response", lambda it: it.roc(), "predicts a number"),
        ("survival", lambda it: it.summary("auc"), "Give it as horizon, from"),
        ("survival", lambda it: it.summary("brier", horizon=1825), "followed past it"),
        ("survival", lambda it: it.summary(horizon=1), "choose auc or brier"),
        ("response", lambda it: it.summary(label="case"), "takes no label"),
        ("classes", lambda it: it.summary("ppv", prevalence=5), "prevalence is 5"),
        ("classes", lambda it: it.summary("ppv", at_specificity=0.99), "at least 99 samples"),
        ("classes", lambda it: it.summary("f1", at_specificity=0.9, at_sensitivity=0.9), "both"),
        ("classes", lambda it: it.summary(lambda truth, prediction: 1), "whether higher is better"),
        ("classes", lambda it: it.summary(lambda truth: 1), r"must take \(truth, prediction\)"),
        ("classes", lambda it: it.added_value(), "covariates"),
    ],
)
def test_what_does_not_suit_the_outcome_is_refused(kind, call, message):
    with pytest.raises(InputError, match=message):
        call(cube_of(kind).lcurve)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_intervals_of_forty_samples_of_noise_hold_the_truth(kind):
    # Without signal, and trained on most of the cohort, is where they are hardest pressed.
    name, truth = {"classes": ("auc", 0.5), "survival": ("concordance", 0.5)}.get(
        kind, ("r2", None)
    )
    found = [
        scores(quick_cube(*population(kind, 40, 0, seed), folds=20), name) for seed in range(60)
    ]
    truth = truth or np.mean([each.estimate for each in found])
    lower, upper = np.array([each.interval() for each in found]).reshape(-1, 2).T
    assert np.mean((lower < truth) & (truth < upper)) >= 0.9
