import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import f_oneway, pearsonr

from lcurve.steps.select import (
    AnovaSelector,
    CorrelationSelector,
    CoxScoreSelector,
    VarianceSelector,
)
from tests.models.pipelines import planted_outcome


def values(n=45, genes=40):
    random = np.random.default_rng(0)
    return (1000 + random.normal(size=(n, genes)) * random.random(genes)).astype(np.float32)


def test_variance_keeps_the_most_variable_genes_in_their_order():
    X = values()
    variances = X.var(axis=0, ddof=1, dtype=float)
    selector = VarianceSelector(count=7).fit(X)
    assert_allclose(selector.scores_, variances, rtol=1e-4)
    assert_array_equal(selector.transform(X), X[:, np.sort(np.argsort(-variances)[:7])])


@pytest.mark.parametrize("sizes", [(30, 15), (20, 20, 4, 1)])
def test_anova_matches_scipy(sizes):
    X, y = values(), np.repeat(np.arange(len(sizes)), sizes)
    expected = f_oneway(*(X[y == k].astype(float) for k in range(len(sizes)))).statistic
    assert_allclose(AnovaSelector().fit(X, y).scores_, expected, rtol=1e-3, atol=1e-5)


def test_anova_ranks_a_perfect_gene_first_and_a_constant_one_last():
    X, y = values(), np.arange(45) % 3
    X[:, 0], X[:, 1] = 0.1, 0.1 * y
    order = np.argsort(AnovaSelector().fit(X, y).scores_)
    assert (order[0], order[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "genes", "kept"),
    [({}, 20_477, 5120), ({"fraction": 0.07}, 100, 7), ({"fraction": 1e-9}, 9, 1),
     ({"fraction": 1}, 9, 9)],
)  # fmt: skip
def test_a_fraction_is_rounded_up(settings, genes, kept):
    assert VarianceSelector(**settings).fit(values(3, genes)).support_.sum() == kept


def test_ties_go_to_the_earlier_gene():
    assert VarianceSelector(count=2).fit(np.ones((3, 5))).get_support(True).tolist() == [0, 1]


def test_correlations_are_scipys():
    X, y, _ = planted_outcome("response", 50)
    X[:, -1] = 0.1
    expected = [pearsonr(gene, y).statistic ** 2 for gene in X.T[:-1].astype(float)]
    assert_allclose(CorrelationSelector().fit(X, y).scores_, [*expected, 0], atol=1e-12)


def test_the_score_test_is_the_slope_squared_over_the_curvature_of_breslows_likelihood():
    X, y, _ = planted_outcome("survival", 50, n_genes=8)
    X[:, -1], y["time"] = 0.1, np.floor(3 * y["time"])
    at_risk = y["time"] >= y["time"][y["event"], None]

    def score_test(gene, step=1e-3):
        below, at, above = (
            (b * gene[y["event"]] - np.log(at_risk @ np.exp(b * gene))).sum()
            for b in (-step, 0, step)
        )
        return ((above - below) / 2) ** 2 / (2 * at - above - below)

    expected = [score_test(gene) for gene in X.T[:-1].astype(float)]
    assert_allclose(CoxScoreSelector().fit(X, y).scores_, [*expected, 0], rtol=1e-3)


def test_a_prior_count_passes_over_rare_genes_at_any_depth():
    random = np.random.default_rng(0)
    per_million = np.r_[np.full(20, 0.1), np.full(20, 100), 998_000]
    swing = np.r_[np.full(20, 1.5), np.full(20, 0.8), 0]
    shares = per_million / 1e6 * 2 ** (swing * random.normal(size=(200, 41)))
    for depth in (1e8, 1e9):
        logs = np.log2(random.poisson(depth * shares) + 1)
        assert VarianceSelector(20).fit(logs).get_support()[:20].all()
        damped = VarianceSelector(20, prior_cpm=1).fit(logs)
        np.testing.assert_array_equal(damped.transform(logs), logs[:, 20:40])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_prior_count_is_added_to_the_counts(dtype):
    counts = np.random.default_rng(0).lognormal(4, 3, size=(30, 200)) + 1
    expected = np.log2(counts + 50 * counts.sum(axis=1).mean() / 1e6).var(axis=0, ddof=1)
    selector = VarianceSelector(prior_cpm=50).fit(np.log2(counts).astype(dtype))
    np.testing.assert_allclose(selector.scores_, expected, rtol=1e-4)


@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_a_prior_count_does_not_hide_a_gap(gap):
    with pytest.raises(ValueError, match="Impute"):
        VarianceSelector(prior_cpm=1).fit([[1, gap], [2, 3], [4, 5]])
