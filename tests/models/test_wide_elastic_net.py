"""With thousands of genes, the inner folds take a third shortcut. It must not change the model."""

import numpy as np
import pytest

from experiments.benchmarks.other_outcomes import wide_task
from lcurve.models.elastic_net import ElasticNetClassifier, ElasticNetCox, ElasticNetRegressor

N_SAMPLES, N_GENES = 80, 2500


def cohort(estimator, *, is_correlated, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_SAMPLES, N_GENES))
    if is_correlated:
        X += rng.normal(size=(N_SAMPLES, 10)) @ rng.normal(size=(10, N_GENES)) / 3
    risk = X[:, :3].sum(axis=1)
    if estimator is ElasticNetClassifier:
        return X, np.digitize(risk, np.quantile(risk, [1 / 3, 2 / 3]))
    if estimator is ElasticNetRegressor:
        return X, risk + rng.normal(size=N_SAMPLES)
    records = zip(rng.random(N_SAMPLES) < 0.7, rng.exponential(np.exp(-risk)), strict=True)
    return X, np.array(list(records), [("event", bool), ("time", float)])


@pytest.mark.parametrize("n_covariates", [0, 2])
@pytest.mark.parametrize("is_correlated", [False, True])
@pytest.mark.parametrize("estimator", [ElasticNetClassifier, ElasticNetRegressor, ElasticNetCox])
def test_the_choice_is_as_good_as_the_exhaustive_one(estimator, is_correlated, n_covariates):
    X, y = cohort(estimator, is_correlated=is_correlated)
    brisk, exhaustive = (
        estimator(random_state=0, exhaustive=it).fit(X, y, n_covariates=n_covariates)
        for it in (False, True)
    )
    row = [0.1, 0.5, 0.9].index(brisk.l1_ratio_)
    [at_choice] = exhaustive.cv_deviance_[row, exhaustive.penalties_[row] == brisk.penalty_]
    assert at_choice <= 1.01 * np.nanmin(exhaustive.cv_deviance_)

    exact = estimator(brisk.l1_ratio_, penalty=brisk.penalty_, tol=1e-9, exhaustive=True)
    exact.fit(X, y, n_covariates=n_covariates)
    assert exact.coef_.any()
    if estimator is ElasticNetClassifier:
        np.testing.assert_allclose(brisk.predict_proba(X), exact.predict_proba(X), atol=0.01)
    else:
        np.testing.assert_allclose(brisk.predict(X), exact.predict(X), atol=0.05)


@pytest.mark.parametrize("n_penalties", [2, 5, 35, 100, 101])
def test_every_penalty_of_the_grid_can_be_chosen(n_penalties):
    X, y = cohort(ElasticNetRegressor, is_correlated=True)
    model = ElasticNetRegressor(0.5, n_penalties=n_penalties, random_state=0).fit(X, y)
    [deviance] = model.cv_deviance_
    assert len(deviance) == n_penalties
    is_known = ~np.isnan(deviance)
    assert is_known[: is_known.sum()].all()
    assert model.penalty_ == model.penalties_[0, np.nanargmin(deviance)]


@pytest.mark.slow
def test_genes_whose_slopes_rise_along_the_path_are_not_late():
    """A shared factor hides the genes that matter, until other genes have accounted for it."""
    task = wide_task("response", seed=0)
    brisk, exhaustive = (
        ElasticNetRegressor(0.5, random_state=0, exhaustive=it).fit(task.X, task.y).cv_deviance_
        for it in (False, True)
    )
    is_close_to_least = exhaustive < 1.02 * np.nanmin(exhaustive)
    np.testing.assert_allclose(brisk[is_close_to_least], exhaustive[is_close_to_least], rtol=0.005)


@pytest.mark.parametrize("ratios", [(0, 1), (1, 0.0005, 0.5), (0.002, 1), (0.9, 1)])
def test_each_ratio_is_judged_as_it_would_be_alone(ratios):
    X, y = cohort(ElasticNetRegressor, is_correlated=False)
    together = ElasticNetRegressor(ratios, random_state=0).fit(X, y).cv_deviance_
    alone = [ElasticNetRegressor(it, random_state=0).fit(X, y).cv_deviance_ for it in ratios]
    np.testing.assert_allclose(np.nanmin(together, axis=1), np.nanmin(alone, axis=(1, 2)), 0.02)
