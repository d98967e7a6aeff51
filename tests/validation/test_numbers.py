"""Each number against an independent one: see make_fixture.R and make_fixture.py."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sklearn

from lcurve.analysis.validation.claims import metric_with
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.risks import ClassRisks, EventRisks, mean_error
from lcurve.analysis.validation.scores import gain, score
from lcurve.analysis.validation.subgroups import spread, subgroups
from lcurve.analysis.validation.survival import (
    event_share,
    log_rank,
    median_follow_up,
    risk_groups,
)
from lcurve.outcomes import Classes, Response, Survival
from lcurve.outcomes.survival import survival_target

R = json.loads(Path(__file__).with_name("from_r.json").read_text())
SKSURV = json.loads(Path(__file__).with_name("from_sksurv.json").read_text())
Z = special.ndtri(0.975)
NAMES = np.array(["control", "case"], dtype=object)


def of_classes(case, p, cut_off=0.4):
    case, p = np.array(case, dtype=np.intp), np.array(p)
    return ValidationSet(Classes(case, NAMES), (p > cut_off).astype(np.intp), np.c_[1 - p, p])


def of_table(true_calls, misses, false_calls, true_rest):
    sizes = [true_calls, misses, false_calls, true_rest]
    return of_classes(np.repeat([1, 1, 0, 0], sizes), np.repeat([0.9, 0.1, 0.9, 0.1], sizes))


def of_times(given, risk="risk"):
    outcome = Survival(survival_target(given["time"], given["event"]))
    return ValidationSet(outcome, np.array(given[risk]))


def scored(name, patients, **options):
    return score(metric_with(patients.outcome, name, **options), patients)


def triple(found):
    return [found.estimate, found.lower, found.upper]


def standard_error(found):
    """Without the small-sample factor, as R's sandwich estimates are."""
    return np.linalg.norm(found.influence)


CLASSES = of_classes(R["classes"]["case"], R["classes"]["p"])
TIMES = of_times(R["survival"])
PATIENT = np.array(R["classes"]["patient"])


@pytest.mark.parametrize("name", ["accuracy", "sensitivity", "specificity", "ppv", "npv"])
def test_shares_have_the_intervals_of_prop_test(name):
    assert triple(scored(name, CLASSES, label="case")) == pytest.approx(R["classes"][name])


@pytest.mark.parametrize(("name", "size"), [("sensitivity", 20), ("ppv", 20), ("npv", 35)])
def test_a_perfect_share_has_wilsons_interval_for_its_denominator(name, size):
    interval = stats.binomtest(size, size).proportion_ci(method="wilson")
    found = scored(name, of_table(20, 0, 0, 35), label="case")
    assert triple(found) == pytest.approx([1, interval.low, 1])


def test_the_auc_has_the_variance_of_proc_and_a_logit_interval():
    found, area, variance = scored("auc", CLASSES), *map(R["classes"].get, ("auc", "auc_variance"))
    assert [found.estimate, found.variance] == pytest.approx([area, variance])
    margin = Z * np.sqrt(variance) / (area * (1 - area))
    expected = special.expit(special.logit(area) + np.array([-margin, margin]))
    assert [found.lower, found.upper] == pytest.approx(expected)


def test_the_gain_in_auc_is_that_of_delongs_test():
    other = of_classes(R["classes"]["case"], R["classes"]["other"])
    found = gain(Classes.metrics["auc"], scored("auc", CLASSES), scored("auc", other))
    assert triple(found) == pytest.approx(R["classes"]["auc_gain"])


def test_the_gain_in_a_share_has_newcombes_interval():
    both, only_ours, only_theirs, neither = sizes = 36, 12, 2, 5
    ours, theirs = (
        scored("accuracy", of_classes(np.ones(55), np.repeat(right, sizes)))
        for right in ([1.0, 1, 0, 0], [1.0, 0, 1, 0])
    )
    first, second = (stats.binomtest(k, 55).proportion_ci(method="wilson") for k in (48, 38))
    phi = (both * neither - only_ours * only_theirs) / np.sqrt(48 * 7 * 38 * 17)

    def arm(a, b):
        return np.sqrt(a**2 - 2 * phi * a * b + b**2)

    below = arm(48 / 55 - first.low, second.high - 38 / 55)
    above = arm(first.high - 48 / 55, 38 / 55 - second.low)
    expected = [10 / 55, 10 / 55 - below, 10 / 55 + above]
    assert triple(gain(Classes.metrics["accuracy"], ours, theirs)) == pytest.approx(expected)


@pytest.mark.parametrize("table", [(45, 9, 12, 150), (30, 4, 0, 90), (25, 0, 7, 60)])
def test_predictive_values_at_a_prevalence_follow_mercaldos_formulas(table):
    added, prevalence = (0 if all(table) else Z**2 / 2), 0.03
    hits, misses, alarms, rest = np.array(table) + added
    cases, controls = hits + misses, alarms + rest
    se, sp = hits / cases, rest / controls
    logits = {
        "ppv": np.log(se * prevalence / ((1 - sp) * (1 - prevalence))),
        "npv": np.log(sp * (1 - prevalence) / ((1 - se) * prevalence)),
    }
    variances = {
        "ppv": (1 - se) / (se * cases) + sp / ((1 - sp) * controls),
        "npv": se / ((1 - se) * cases) + (1 - sp) / (sp * controls),
    }
    for name, logit in logits.items():
        found = scored(name, of_table(*table), label="case", prevalence=prevalence)
        lower, upper = special.expit(logit + np.array([-Z, Z]) * np.sqrt(variances[name]))
        assert found.lower == pytest.approx(lower, rel=1e-5)
        assert found.upper == pytest.approx(max(upper, found.estimate), rel=1e-5)


def test_the_calibration_of_classes_is_that_of_glm():
    expected, clustered = R["classes"], replace(CLASSES, groups=PATIENT)
    slope = scored("calibration_slope", CLASSES)
    assert slope.estimate == pytest.approx(expected["slope"])
    assert standard_error(slope) == pytest.approx(expected["slope_se"], rel=1e-4)
    by_patient = standard_error(scored("calibration_slope", clustered))
    assert by_patient == pytest.approx(expected["slope_se_by_patient"], rel=1e-4)
    assert scored("brier", CLASSES).estimate == pytest.approx(expected["brier"])
    for patients, name in ((CLASSES, "ratio"), (clustered, "ratio_by_patient")):
        ratio = ClassRisks(patients, "case").observed_over_expected()
        assert triple(ratio) == pytest.approx(expected[name], rel=1e-4)


def test_the_roc_curve_is_that_of_scikit_learn():
    expected = sklearn.roc_curve(R["classes"]["case"], R["classes"]["p"], drop_intermediate=False)
    assert np.array(ClassRisks(CLASSES, "case").roc_curve()) == pytest.approx(
        np.array(expected[:2])
    )


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_net_benefit_follows_from_the_rates_of_proc(prevalence):
    thresholds, share = np.array([0.2, 0.4]), prevalence or np.mean(R["classes"]["case"])
    se, sp = (
        np.array(R["classes"][f"{it}_from_20_and_40"]) for it in ("sensitivity", "specificity")
    )
    expected = se * share - (1 - sp) * (1 - share) * thresholds / (1 - thresholds)
    found = ClassRisks(CLASSES, "case", prevalence).decision_curve(thresholds)
    assert found == pytest.approx(expected)


def test_weighting_to_a_prevalence_is_like_having_that_many_controls():
    is_control = CLASSES.outcome.y == 0
    rows = np.r_[np.flatnonzero(~is_control), np.tile(np.flatnonzero(is_control), 9)]
    whole = ClassRisks(CLASSES.take(rows), "case")
    weighted = ClassRisks(CLASSES, "case", prevalence=whole.observed_share)
    assert weighted.expected_share == pytest.approx(whole.expected_share)
    high = [risks.observed(risks.chance > 0.5).estimate for risks in (weighted, whole)]
    assert high[0] == pytest.approx(high[1])


def test_the_scores_of_a_number_are_those_of_scikit_learn_and_lm():
    expected = R["number"]
    observed, predicted = np.array(expected["observed"]), np.array(expected["predicted"])
    patients = ValidationSet(Response(observed), predicted)
    for name, function in (
        ("r2", sklearn.r2_score),
        ("rmse", sklearn.root_mean_squared_error),
        ("mae", sklearn.mean_absolute_error),
    ):
        found = scored(name, patients)
        assert found.estimate == pytest.approx(function(observed, predicted))
        left_out = [function(np.delete(observed, i), np.delete(predicted, i)) for i in range(120)]
        assert standard_error(found) == pytest.approx(np.sqrt(119 * np.var(left_out)), rel=0.05)
    slope = scored("calibration_slope", patients)
    assert slope.estimate == pytest.approx(expected["slope"])
    assert standard_error(slope) == pytest.approx(expected["slope_se"])
    assert triple(mean_error(patients)) == pytest.approx(expected["mean_error"])


def test_concordance_and_its_gain_are_those_of_the_survival_package():
    expected, found = R["survival"], scored("concordance", TIMES)
    assert found.estimate == pytest.approx(expected["concordance"])
    assert found.variance == pytest.approx(expected["concordance_variance"])
    clustered = scored("concordance", replace(TIMES, groups=PATIENT))
    assert clustered.variance == pytest.approx(expected["concordance_variance_by_patient"])
    other = scored("concordance", of_times(expected, "other_risk"))
    paired = gain(Survival.metrics["concordance"], found, other)
    assert [paired.estimate, paired.variance] == pytest.approx(
        [expected["gain"], expected["gain_variance"]]
    )


def test_the_slope_of_risks_is_that_of_coxph_with_efrons_ties():
    found = scored("calibration_slope", TIMES)
    assert found.estimate == pytest.approx(R["survival"]["slope"])
    assert standard_error(found) == pytest.approx(R["survival"]["slope_se"], rel=1e-4)


def test_kaplan_meier_and_its_interval_are_those_of_survfit():
    expected = R["survival"]
    assert triple(event_share(TIMES, 5)) == pytest.approx(expected["event_by_5"])
    clustered = event_share(replace(TIMES, groups=PATIENT), 5)
    assert triple(clustered) == pytest.approx(expected["event_by_5_by_patient"])
    assert median_follow_up(TIMES) == expected["median_follow_up"]
    benefit = EventRisks(TIMES, 5).net_benefit(TIMES.prediction > 0, np.array([0.3]))
    assert benefit == pytest.approx(expected["net_benefit_at_30"])


def test_risk_groups_are_those_of_survdiff_and_coxph():
    expected, groups = R["survival"], risk_groups(TIMES)
    assert [group.at_risk(4) for group in groups] == expected["at_risk_at_4"]
    assert log_rank(groups) == pytest.approx(expected["log_rank"])
    ratio = groups[-1].hazard_ratio
    assert np.log(ratio.estimate) == pytest.approx(expected["log_hazard_ratio"])
    # Student's t, on the events, makes it a little wider than R's normal interval.
    margin = np.log(ratio.upper / ratio.estimate) / expected["log_hazard_ratio_se"]
    assert Z < margin < 1.05 * Z


def test_scores_at_a_horizon_are_those_of_scikit_survival():
    baseline = np.array([0.5, 1.0, 1.5]), SKSURV["baseline"] * np.array([0.4, 1, 2])
    patients = replace(of_times(SKSURV), baseline_hazard=baseline)
    for name in ("auc", "brier"):
        found = scored(name, patients, horizon=SKSURV["horizon"])
        assert found.estimate == pytest.approx(SKSURV[name])
    alarms, found = EventRisks(patients, SKSURV["horizon"]).roc_curve()
    assert sklearn.auc(alarms, found) == pytest.approx(SKSURV["auc"])


def test_the_spread_between_centres_is_that_of_metafor():
    given = R["spread"]
    found = spread(np.array(given["scores"]), np.array(given["variances"]))
    assert triple(found) == pytest.approx(given["sd"], rel=1e-4)


def test_shares_are_compared_between_groups_by_pearsons_test():
    names = np.array(["a", "b", "c"])[np.arange(120) % 3]
    is_right = CLASSES.prediction == CLASSES.outcome.y
    table = stats.contingency.crosstab(names, is_right).count
    found = subgroups(Classes.metrics["accuracy"], CLASSES, names)
    assert found.p_value == pytest.approx(stats.chi2_contingency(table).pvalue)
