import pytest
from sklearn.utils.estimator_checks import check_estimator

from lcurve import models, steps

ESTIMATORS = [
    models.RadialSVMClassifier(C=10, gamma=0.3, cv=2),
    models.BoostedTreesClassifier(max_depth=2, n_estimators=4, cv=2),
    models.BoostedTreesRegressor(max_depth=2, n_estimators=10, cv=2),
    models.ElasticNetRegressor(l1_ratio=0.5),
    models.RidgeClassifier(),
    models.RidgeRegressor(),
    models.ForestRegressor(n_estimators=10),
    models.YoudenClassifier(),
    steps.DESeqNormaliser(),
    steps.MedianImputer(),
    steps.BootstrapEMImputer(imputations=1),
    steps.ChainedImputer(imputations=1, sweeps=1),
    steps.VarianceSelector(),
    steps.AnovaSelector(),
    steps.CorrelationSelector(),
    steps.PanelSelector(),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if isinstance(estimator, models.YoudenClassifier):
        # By design its cut-off is not 0.5, so it does not always call the more probable class.
        assert "Arrays are not equal" in str(failed.pop("check_classifiers_train"))
    assert not failed
