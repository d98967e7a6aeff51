import sys

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from lcurve.errors import InputError
from lcurve.models.boosting import BoostedTreesClassifier, BoostedTreesCox, BoostedTreesRegressor
from lcurve.outcomes.survival import survival_target
from tests.models.pipelines import planted, planted_outcome, resolve


def plain_xgboost(**settings):
    return xgboost.XGBClassifier(learning_rate=0.2, max_bin=32, n_jobs=1, **settings)


@pytest.mark.parametrize("sizes", [(40, 30), (30, 25, 20)])
def test_equals_xgboost_at_the_settings_of_least_held_out_loss(sizes):
    X, y = planted(sizes, n_genes=12, effect=1)
    folds = StratifiedKFold(3)
    model = BoostedTreesClassifier([1, 3], 5, subsample=1, cv=folds).fit(X, y)

    def loss(settings):
        held_out = cross_val_predict(
            plain_xgboost(**settings), X, y, cv=folds, method="predict_proba"
        )
        return log_loss(y, held_out)

    grid = [{"max_depth": d, "n_estimators": n} for d in (1, 3) for n in range(1, 6)]
    assert model.settings_ == min(grid, key=loss)
    reference = plain_xgboost(**model.settings_).fit(X, y)
    assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-6)
    assert (model.support_ == (reference.feature_importances_ > 0)).all()


def test_stops_at_once_on_noise_even_after_selection_or_with_copies_of_a_patient():
    X, y = np.random.default_rng(0).normal(size=(60, 1000)), np.arange(60) % 2
    copies = np.arange(60).repeat(3)

    def rounds(*arguments, **settings):
        model = BoostedTreesClassifier(3, 40, random_state=0, **settings)
        return model.fit(*arguments).settings_["n_estimators"]

    assert rounds(SelectKBest(k=20).fit_transform(X, y), y) > 15
    assert rounds(X, y, preprocessor=SelectKBest(k=20)) < 8
    assert rounds(X[copies, :20], y[copies]) > 15
    assert rounds(X[copies, :20], y[copies], copies) < 8


@pytest.mark.parametrize("outcome", ["response", "survival"])
def test_other_outcomes_equal_xgboost_at_the_chosen_settings(outcome):
    X, y, _ = planted_outcome(outcome, 80, n_genes=12)
    kind = BoostedTreesRegressor if outcome == "response" else BoostedTreesCox
    model = kind(2, 30, subsample=1, random_state=0).fit(X, y)
    assert model.settings_["n_estimators"] > 3
    reference = xgboost.XGBRegressor(learning_rate=0.2, max_bin=32, n_jobs=1, **model.settings_)
    if outcome == "survival":
        reference.set_params(objective="survival:cox", base_score=1, max_delta_step=2)
        y = np.where(y["event"], y["time"], -y["time"])
    expected = reference.fit(X, y).predict(X, output_margin=True)
    assert_allclose(model.predict(X), expected, rtol=1e-4, atol=1e-4)


def test_under_tied_times_the_order_of_the_rows_is_no_risk():
    is_early_row = np.arange(400)[:, None] < 200
    false_log_ratios = []
    for seed in range(20):
        times = np.random.default_rng(seed).integers(1, 4, 400)
        model = BoostedTreesCox(max_depth=1, n_estimators=15, random_state=seed)
        model.fit(is_early_row.astype(float), survival_target(times, True), np.zeros(400))
        false_log_ratios.append(np.subtract(*model.predict([[1], [0]])))
    assert abs(np.mean(false_log_ratios)) < 0.08


def test_without_openmp_the_error_gives_the_remedy(monkeypatch, tmp_path):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libxgboost.dylib is not loaded.\\nA')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost")
    monkeypatch.delitem(sys.modules, "lcurve.models.boosting")
    with pytest.raises(InputError, match=r"dylib is not loaded\. It needs .*brew install libomp"):
        resolve({"method": "xgboost"})
