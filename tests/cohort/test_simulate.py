import numpy as np
import pytest
import xarray as xr
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from lcurve.cohort.simulate import simulate


def logs(dataset):
    counts = dataset["expression"].values
    return np.log2(1e6 * counts / counts.sum(axis=1, keepdims=True) + 1)


def differing_genes(dataset, column):
    first = (dataset[column] == dataset[column][0]).values
    return (stats.ttest_ind(logs(dataset)[first], logs(dataset)[~first]).pvalue < 1e-5).sum()


def test_effects_are_there_only_when_asked_for():
    null = simulate(n_genes=200, effect=0, batches=2, batch_effect=0)
    assert differing_genes(null, "label") == differing_genes(null, "batch") == 0
    real = simulate(n_genes=200, effect=1, batches=2, batch_effect=1)
    assert differing_genes(real, "label") > 15
    assert differing_genes(real, "batch") > 100


def test_genes_are_correlated():
    correlations = np.corrcoef(logs(simulate(n_samples=400, n_genes=100, effect=0)).T)
    assert (np.abs(np.triu(correlations, 1)) > 0.3).sum() > 20


def test_command(cli, tmp_path):
    store = tmp_path / "c.zarr"
    options = ("--samples", 120, "--genes", 50, "--classes", "3,1", "--repeats", 2)
    assert cli("simulate", "-o", store, *options, "--depth", "20k").status == 0
    dataset = xr.open_zarr(store).load()
    assert dataset["label"].to_series().value_counts().tolist() == [90, 30]
    assert set(dataset["patient"].to_series().value_counts()) == {2}
    assert np.median(dataset["expression"].sum("gene")) == pytest.approx(20_000, rel=0.1)


@pytest.mark.parametrize("options", [("--classes", "two"), ("--samples", 0), ("--depth", "full")])
def test_bad_options(cli, tmp_path, options):
    assert cli("simulate", "-o", tmp_path / "c.zarr", *options).status == 2
    assert not any(tmp_path.iterdir())


def marker_score(cohort, outcome):
    """Out of sample, the genes' best linear guess at `outcome`."""
    logs = np.log2(cohort["expression"].values + 1.0)
    logs -= logs.mean(axis=1, keepdims=True)
    return cross_val_predict(Ridge(), logs, outcome, cv=2)


@pytest.mark.parametrize(("effect", "low", "high"), [(1, 0.8, 0.9), (0, -0.15, 0.15)])
def test_genes_tell_a_response_as_well_as_its_noise_allows(effect, low, high):
    cohort = simulate(n_samples=600, n_genes=50, outcome="response", effect=effect)
    response = cohort["response"].values
    assert low < np.corrcoef(marker_score(cohort, response), response)[0, 1] < high


@pytest.mark.parametrize("censored", [0, 0.7])
def test_survival_is_censored_as_asked(censored):
    cohort = simulate(n_samples=1500, n_genes=2, outcome="survival", censored=censored)
    assert 1 - cohort["event"].values.mean() == pytest.approx(censored, abs=0.03)


@pytest.mark.parametrize(("echo", "is_news"), [(0, True), (1, False)])
def test_genes_that_echo_the_covariates_tell_nothing_more(echo, is_news):
    cohort = simulate(n_samples=600, n_genes=50, outcome="response", covariates=True, echo=echo)
    age, response = np.nan_to_num(cohort["age"].values, nan=60), cohort["response"].values
    clinical = np.column_stack([age, [len(stage) for stage in cohort["stage"].values]])
    rest = response - Ridge().fit(clinical, response).predict(clinical)
    assert np.corrcoef(marker_score(cohort, response), response)[0, 1] > 0.4
    assert (np.corrcoef(marker_score(cohort, rest), rest)[0, 1] > 0.15) == is_news


def test_a_depth_is_written_as_in_the_terminal():
    small = {"n_samples": 10, "n_genes": 20}
    assert simulate(**small, depth="1M").identical(simulate(**small, depth=1e6))
