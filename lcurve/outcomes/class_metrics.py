"""The metrics of classes. A new one is a function for its terms and a row of `METRICS`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from lcurve.arrays import Codes, Floats
from lcurve.outcomes.metric import (
    Evidence,
    Metric,
    StoredFolds,
    brier_score,
    by_fold_size,
    calibration_slope,
    loss,
    mean_present,
    mean_ratio,
    slope_terms,
    weighted_by,
)
from lcurve.outcomes.predictions import (
    Predictions,
    balancing_weights,
    ordered_pairs,
    quotient,
    sums_by,
)
from lcurve.outcomes.thresholds import held_out_calls

# The floor glmnet uses. A forest can give the true class no votes at all, and one such sample
# must not outweigh the rest of the test set.
SMALLEST_PROBABILITY = 1e-5
# The slope of an ROC curve is 0 or infinite at its ends, so it is taken at least this far inside.
_ROC_MARGIN = 0.01
# The columns of a two-by-two table.
TRUE_CALL, FALSE_CALL, MISS, TRUE_REST = range(4)


def weights_of(metric: Metric, tests: Predictions) -> Floats:
    """Each test's weight. One class is balanced over batches against all the others together."""
    y = tests.y
    if metric.label is not None:
        y = (y == tests.outcome.code(metric.label)).astype(np.intp)
    return balancing_weights(y, tests.batch, tests.done.astype(float))


def _classes_scored(metric: Metric, tests: Predictions | Evidence) -> Codes:
    """Of two classes, each tells all about the other."""
    if metric.label is not None:
        return np.array([tests.outcome.code(metric.label)])
    n_classes = len(tests.outcome.classes)
    return np.arange(1 if n_classes == 2 else 0, n_classes)


# Metrics of the calls of all classes


def _right_calls(metric: Metric, tests: Predictions) -> list[Floats]:
    is_right, weights = tests.read("prediction") == tests.y, weights_of(metric, tests)
    return [is_right * weights, weights]


def _hits_and_cases(metric: Metric, tests: Predictions) -> list[Floats]:
    is_right, weights = tests.read("prediction") == tests.y, weights_of(metric, tests)
    of_classes = (weights * (tests.y == k) for k in range(len(tests.outcome.classes)))
    return [term for cases in of_classes for term in (cases * is_right, cases)]


def _hits_cases_calls(metric: Metric, tests: Predictions) -> list[Floats]:
    called, weights = tests.read("prediction"), weights_of(metric, tests)
    return [
        weights * counts
        for k in range(len(tests.outcome.classes))
        for counts in ((called == k) & (tests.y == k), tests.y == k, called == k)
    ]


def _stored_counts(*parts: str) -> Callable[[Metric, StoredFolds], Floats | None]:
    """For each class in turn, these sums of the confusion table, written as for `einsum`."""

    def counts(metric: Metric, folds: StoredFolds) -> Floats | None:
        if (confusion := folds.read("confusion")) is None:
            return None
        sums = np.stack([np.einsum(f"...{part}->...k", confusion) for part in parts], -1)
        return sums.reshape(*confusion.shape[:-2], -1)

    return counts


def _mean_f1(metric: Metric, sums: Floats) -> Floats:
    hits, cases, calls = sums[..., ::3], sums[..., 1::3], sums[..., 2::3]
    return mean_present(quotient(2 * hits, (cases + calls) * (cases > 0)), -1)


def _costs(metric: Metric, tests: Predictions) -> list[Floats]:
    called, weights = tests.read("prediction"), weights_of(metric, tests)
    priors, costs = tests.model.get("priors"), tests.model.get("costs")
    if priors is None and costs is None:
        return [np.zeros_like(weights), np.zeros_like(weights)]
    if priors is not None:
        class_totals = sums_by(tests.y, weights, len(priors))
        to_priors = np.nan_to_num(quotient(np.array(priors), class_totals))
        weights = weights * to_priors[:, tests.y]
    charged = called != tests.y if costs is None else np.array(costs)[tests.y, called]
    return [charged * weights, weights]


def _groups_by_class(evidence: Evidence) -> Floats:
    outcome = evidence.outcome
    return np.stack([evidence.groups(outcome.y == k) for k in range(len(outcome.classes))], -1)


def _size_of_mean(sizes: Floats) -> Floats:
    """The cases that a plain mean of shares is worth, when the shares rest on unequal numbers."""
    present = (sizes > 0).astype(float)
    return quotient(present.sum(-1) ** 2, np.nansum(quotient(present, sizes), -1))


def _cases_of_class_mean(metric: Metric, evidence: Evidence) -> Floats:
    return np.minimum(_size_of_mean(_groups_by_class(evidence)), evidence.groups(None))


# Metrics of the calls of one class


def _two_by_two(metric: Metric, tests: Predictions) -> list[Floats]:
    """True and false positives, and false and true negatives."""
    code = tests.outcome.code(metric.label)
    is_case = tests.y == code
    if not metric.has_threshold:
        called, weights = tests.read("prediction") == code, weights_of(metric, tests)
        kinds = called & is_case, called & ~is_case, ~called & is_case, ~called & ~is_case
        return [weights * is_of_kind for is_of_kind in kinds]

    score, weights = tests.read("probability")[..., code], weights_of(metric, tests)
    levels = metric.at_specificity, metric.at_sensitivity
    calls = held_out_calls(score, is_case, tests.group, weights, *levels)
    cases, controls = weights * is_case, weights * ~is_case
    n_cases = cases.sum(axis=1, keepdims=True)
    n_controls = controls.sum(axis=1, keepdims=True)
    found = np.nan_to_num(quotient((cases * calls).sum(axis=1, keepdims=True), n_cases))
    alarms = np.nan_to_num(quotient((controls * calls).sum(axis=1, keepdims=True), n_controls))
    # A reference that scores unusually leaves its own rate at the level, since the threshold moves,
    # and so changes the other rate. These terms pass that on. They add up to nothing.
    slope = _roc_slope(found, alarms) * np.nan_to_num(quotient(n_cases, n_controls))
    if metric.at_specificity is not None:
        passed_on = slope * controls * (calls - alarms)
        true = cases * calls - passed_on
        false = controls * alarms
    else:
        passed_on = np.nan_to_num(quotient(cases * (calls - found), slope))
        true = cases * found
        false = controls * calls - passed_on
    return [true, false, cases - true, controls - false]


def _roc_slope(sensitivity: Floats, false_alarms: Floats) -> Floats:
    """The slope there of the ROC curve of two normal distributions with one variance."""
    z_controls = special.ndtri(np.clip(false_alarms, _ROC_MARGIN, 1 - _ROC_MARGIN))
    z_cases = special.ndtri(np.clip(sensitivity, _ROC_MARGIN, 1 - _ROC_MARGIN))
    return np.exp((z_controls**2 - z_cases**2) / 2)


def _stored_two_by_two(metric: Metric, folds: StoredFolds) -> Floats | None:
    if metric.has_threshold or (confusion := folds.read("confusion")) is None:
        return None
    k = folds.outcome.code(metric.label)
    hits, cases, calls = (
        confusion[..., k, k],
        np.einsum("...p->...", confusion[..., k, :]),
        np.einsum("...l->...", confusion[..., k]),
    )
    rest = folds.is_test.sum(axis=1) - cases - calls + hits
    return np.stack([hits, calls - hits, cases - hits, rest], -1)


def _table(metric: Metric, sums: Floats) -> Floats:
    """The four kinds of call along the first axis, as shares of those who will be tested."""
    table = np.moveaxis(sums, -1, 0)
    if metric.prevalence is None:
        return quotient(table, table.sum(axis=0))
    per_case = quotient(metric.prevalence, table[TRUE_CALL] + table[MISS])
    per_control = quotient(1 - metric.prevalence, table[FALSE_CALL] + table[TRUE_REST])
    return table * np.stack([per_case, per_control, per_case, per_control])


def _share_of(good: tuple[int, ...], bad: tuple[int, ...], metric: Metric, sums: Floats) -> Floats:
    table = _table(metric, sums)
    return quotient(table[list(good)].sum(axis=0), table[[*good, *bad]].sum(axis=0))


def _cases_of_table(metric: Metric, evidence: Evidence) -> Floats:
    """The size of a share that is as uncertain as the two rates make this one (delta method)."""
    is_case = evidence.outcome.y == evidence.outcome.code(metric.label)
    sizes = evidence.groups(is_case), evidence.groups(~is_case)
    if evidence.sums is None:  # the mean of the folds' stored recalls
        return sizes[0]
    true, false, missed, rest = np.moveaxis(evidence.sums, -1, 0)
    cases, controls = true + missed, false + rest
    # Half a hit and half a miss, so that a rate of 0 or 1 is not taken as certain.
    found, alarms = (
        (np.clip(quotient(part, whole), 0, 1) * size + 0.5) / (size + 1)
        for part, whole, size in ((true, cases, sizes[0]), (false, controls, sizes[1]))
    )

    def at(found: Floats, alarms: Floats) -> Floats:
        table = [found * cases, alarms * controls, (1 - found) * cases, (1 - alarms) * controls]
        return metric.combine(metric, np.stack(table, -1))

    share, step = at(found, alarms), 1e-7
    by_found, by_alarms = (at(found + step, alarms) - share, at(found, alarms + step) - share)
    slopes = [by_found / step, by_alarms / step]
    if metric.at_specificity is not None:
        slopes[1] = slopes[1] + slopes[0] * _roc_slope(found, alarms)
    elif metric.at_sensitivity is not None:
        slopes[0] = slopes[0] + slopes[1] / _roc_slope(found, alarms)
    variance = sum(
        quotient(slope**2 * rate * (1 - rate), size)
        for slope, rate, size in zip(slopes, (found, alarms), sizes, strict=True)
    )
    return quotient(share * (1 - share), variance)


def _of_one_class(
    name: str,
    title: str,
    combine: Callable[[Metric, Floats], Floats],
    *,
    is_pooled: bool = True,
    is_rate: bool = False,
) -> Metric:
    return Metric(
        name, title, _two_by_two, combine, _cases_of_table, _stored_two_by_two, is_pooled=is_pooled,
        takes=("label", "at_specificity", "at_sensitivity", "prevalence"), needs=("label",),
        baseline_name="always calling the commonest class", moves_with_prevalence=not is_rate,
        ignores_prevalence=is_rate,
    )  # fmt: skip


# Metrics of probabilities


def _log_losses(metric: Metric, tests: Predictions) -> list[Floats]:
    of_truth = tests.read("probability")[:, np.arange(len(tests.y)), tests.y]
    weights = weights_of(metric, tests)
    return [-np.log(np.clip(of_truth, SMALLEST_PROBABILITY, 1)) * weights, weights]


def _squared_errors(metric: Metric, tests: Predictions) -> list[Floats]:
    codes = _classes_scored(metric, tests)
    errors = tests.read("probability")[..., codes] - (tests.y[:, None] == codes)
    weights = weights_of(metric, tests)
    return [(errors**2).sum(axis=-1) * weights, weights]


def _pairs(metric: Metric, tests: Predictions) -> list[Floats]:
    probability = tests.read("probability")
    return [
        term
        for k in _classes_scored(metric, tests)
        for term in ordered_pairs(
            tests, probability[..., k], tests.y == k, tests.done.astype(float)
        )
    ]


def _stored_pairs(metric: Metric, folds: StoredFolds) -> Floats | None:
    cases = folds.is_test @ np.eye(len(folds.outcome.classes))[folds.outcome.y]
    if cases.shape[1] == 2:
        return weighted_by(cases.prod(axis=1) / cases.sum(axis=1), folds.read("auc"))
    # A stored AUC is the mean over the classes that its fold happened to test.
    is_whole = metric.label is None and cases[:, cases.any(axis=0)].all()
    return by_fold_size(metric, folds) if is_whole else None


def cases_of_auc(cases: Floats, controls: Floats) -> Floats:
    """Hanley and McNeil's variance is about that of a share of this many cases."""
    return 3 * quotient(cases * controls, cases + controls)


def _cases_of_pairs(metric: Metric, evidence: Evidence) -> Floats:
    y, codes = evidence.outcome.y, _classes_scored(metric, evidence)
    sizes = [cases_of_auc(evidence.groups(y == k), evidence.groups(y != k)) for k in codes]
    # K one-against-rest areas hold K − 1 independent ones.
    areas = (np.array(sizes) > 0).sum(axis=0)
    independent = np.where(areas > 1, 1 - quotient(1, areas), 1)
    return np.minimum(_size_of_mean(np.stack(sizes, -1)) * independent, evidence.groups(None))


def _logistic_slope(metric: Metric, tests: Predictions) -> list[Floats]:
    """Regress each class on the logit of its probability, with one slope for all classes."""
    codes, floor = _classes_scored(metric, tests), SMALLEST_PROBABILITY
    logit = special.logit(np.clip(tests.read("probability")[..., codes], floor, 1 - floor))
    weights, happened = weights_of(metric, tests)[..., None], tests.y[:, None] == codes

    def mean(values: Floats, by: Floats) -> Floats:
        totals = (values * by).sum(axis=1, keepdims=True), by.sum(axis=1, keepdims=True)
        return np.nan_to_num(quotient(*totals))

    logit -= mean(logit, weights)
    share = np.clip(mean(happened, weights), floor, 1 - floor)
    intercept = special.logit(share)

    def newton_step(slope: Floats) -> tuple[Floats, Floats]:
        nonlocal intercept
        for _ in range(4):
            fitted = special.expit(intercept + slope[..., None] * logit)
            spread = fitted * (1 - fitted)
            gap = (share - mean(fitted, weights)) / np.maximum(mean(spread, weights), 1e-12)
            intercept = intercept + np.clip(gap, -2, 2)
        centred = logit - mean(logit, spread * weights)
        score, information = (happened - fitted) * centred, spread * centred**2
        return (score * weights).sum(axis=-1), (information * weights).sum(axis=-1)

    return slope_terms(newton_step, len(logit))


HITS, CASES, CALLS = "kk", "kp", "lk"
_sensitivity = partial(_share_of, (TRUE_CALL,), (MISS,))
_precision = partial(_share_of, (TRUE_CALL,), (FALSE_CALL,))
_COMMONEST, _SHARES = "always calling the commonest class", "quoting the class shares"

METRICS = (
    Metric(
        "accuracy", "accuracy", _right_calls, shortcut=by_fold_size, has_own_prior=True,
        baseline_name=_COMMONEST,
    ),
    Metric(
        "balanced_accuracy", "balanced accuracy", _hits_and_cases, mean_ratio,
        _cases_of_class_mean, _stored_counts(HITS, CASES), baseline_name="chance",
        ignores_prevalence=True,
    ),
    Metric(
        "macro_f1", "macro F1", _hits_cases_calls, _mean_f1, _cases_of_class_mean,
        _stored_counts(HITS, CASES, CALLS), is_pooled=True, baseline_name="chance",
    ),
    Metric(
        "auc", "AUC", _pairs, mean_ratio, _cases_of_pairs, _stored_pairs, is_pairwise=True,
        takes=("label",), baseline_name="chance", ignores_prevalence=True,
    ),
    loss(
        "log_loss", "log-loss", _log_losses, shortcut=by_fold_size, baseline_name=_SHARES,
        # Even when every case scored alike, the next may be one that the model thought 1 in n.
        least_variance=lambda estimate, cases: (np.log1p(cases) / cases) ** 2,
    ),
    loss(
        "expected_cost", "expected cost", _costs, cases=_cases_of_class_mean, shortcut=by_fold_size,
        least_variance=lambda cost, n: np.maximum(cost, 1 / n) * np.maximum(cost, 1) / n,
        is_in_model_units=True, baseline_name="always making the cheapest call",
    ),
    _of_one_class("recall", "recall", _sensitivity, is_pooled=False, is_rate=True),
    _of_one_class("precision", "precision", _precision),
    _of_one_class("f1", "F1", partial(_share_of, (TRUE_CALL, TRUE_CALL), (FALSE_CALL, MISS))),
    _of_one_class("sensitivity", "sensitivity", _sensitivity, is_rate=True),
    _of_one_class(
        "specificity", "specificity", partial(_share_of, (TRUE_REST,), (FALSE_CALL,)), is_rate=True
    ),
    _of_one_class("ppv", "PPV", _precision),
    _of_one_class("npv", "NPV", partial(_share_of, (TRUE_REST,), (MISS,))),
    brier_score(_squared_errors, takes=("label",), baseline_name=_SHARES),
    calibration_slope(_logistic_slope, takes=("label",)),
)  # fmt: skip
