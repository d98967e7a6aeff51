import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from lcurve.models.elastic_net_path import Genes, LogisticProblem, Path


def cohort(seed, n, genes, classes):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    X = rng.normal(size=(classes, genes))[y] + rng.normal(size=(n, genes)) + rng.normal(size=(n, 1))
    return X * rng.lognormal(size=genes) + 10 * rng.normal(size=genes), y


def all_scores(scores):
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores


def objective(scores, y, coef, penalty, l1_ratio):
    loss = -log_softmax(all_scores(scores), axis=1)[np.arange(len(y)), y].mean()
    return loss + penalty * (l1_ratio * np.abs(coef) + (1 - l1_ratio) * coef**2 / 2).sum()


def least_objective(X, y, rows, penalty, l1_ratio):
    """Accelerated proximal gradient descent, in float64."""
    design = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(len(X))])
    truth = np.eye(y.max() + 1)[y]
    rate = 2 * len(X) / np.linalg.norm(design, 2) ** 2
    shrink = rate * penalty * np.append(np.ones(X.shape[1]), 0)
    coef = ahead = np.zeros((rows, design.shape[1]))
    for step in range(1500):
        errors = (softmax(all_scores(design @ ahead.T), axis=1) - truth)[:, -rows:]
        moved = ahead - rate * errors.T @ design / len(X)
        new = np.sign(moved) * np.maximum(np.abs(moved) - shrink * l1_ratio, 0)
        new /= 1 + shrink * (1 - l1_ratio)
        coef, ahead = new, new + step / (step + 3) * (new - coef)
    return objective(design @ coef.T, y, coef[:, :-1], penalty, l1_ratio)


@given(
    seed=st.integers(0, 1000),
    n=st.integers(12, 70),
    genes=st.sampled_from([1, 3, 17, 90, 250]),
    classes=st.integers(2, 5),
    l1_ratio=st.sampled_from([0.02, 0.1, 0.5, 0.9, 1.0]),
    point=st.integers(5, 60),
)
def test_the_path_reaches_the_least_objective(seed, n, genes, classes, l1_ratio, point):
    X, y = cohort(seed, n, genes, classes)
    problem = LogisticProblem(Genes(X), y)
    penalties = problem.penalties(l1_ratio, 100)
    path = Path(problem, l1_ratio, penalties, 1e-6, automatic=False, check_all=False)
    path.finish_at(point)
    coef, intercept = path.coefficients()
    assert coef.any()
    settings = penalties[point], l1_ratio
    reached = objective(X @ coef.T + intercept, y, coef * X.std(axis=0), *settings)
    assert reached == pytest.approx(least_objective(X, y, len(coef), *settings), abs=3e-5)


@given(seed=st.integers(0, 1000), n=st.integers(20, 70), classes=st.integers(2, 4))
def test_held_out_losses_are_those_of_the_coefficients(seed, n, classes):
    X, y = cohort(seed, n, 30, classes)
    test, train = np.split(np.arange(n), [n // 5])
    problem = LogisticProblem(Genes(X), y, train, test)
    path = Path(problem, 0.5, problem.penalties(0.5, 100), 1e-6, automatic=False, check_all=False)
    for stop in (1, 20, 45, 100):
        recorded = path.held_out_losses(stop)[-1]
        coef, intercept = path.coefficients()
        probabilities = softmax(all_scores(X[test] @ coef.T + intercept), axis=1)
        right = probabilities[np.arange(len(test)), y[test]].clip(1e-5, 1 - 1e-5)
        assert recorded == pytest.approx(-np.log(right).sum(), rel=1e-4, abs=1e-5)


@given(seed=st.integers(0, 1000), n=st.integers(6, 50), genes=st.integers(1, 40))
def test_both_parts_are_scaled_by_the_training_moments(seed, n, genes):
    X, y = cohort(seed, n, genes, 2)
    train, test = np.split(np.argsort(np.arange(n) % 3, kind="stable"), [n - 2])
    y[train[:2]] = 0, 1
    X[train, 0] = 0.1
    problem = LogisticProblem(Genes(X), y, train, test)
    spread = np.append(np.inf, X[train, 1:].std(axis=0))
    expected = (X - X[train].mean(axis=0)) / spread
    for part, rows in ((problem.training, train), (problem.held_out, test)):
        np.testing.assert_allclose(part.z[:, : len(rows)].T, expected[rows], atol=1e-4, rtol=1e-4)
        assert not part.z[:, len(rows) :].any()


@pytest.mark.parametrize("finish", [lambda path: path.finish_at(29), Path.solutions])
def test_a_gene_that_the_strong_rule_misses_is_found(finish):
    X, y = cohort(0, 40, 500, 3)
    problem = LogisticProblem(Genes(X), y)
    penalties = problem.penalties(0.9, 100)[:30]
    right, misled = (
        Path(problem, 0.9, penalties, 1e-9, automatic=False, check_all=False) for _ in range(2)
    )
    expected = right.solutions()[0][-1]
    assert not right.check_all, "an honest path is followed once"
    misled.fit.due[expected != 0] = 0
    finish(misled)
    np.testing.assert_allclose(misled.coefficients()[0], expected, atol=5e-3)
    assert np.abs(expected).max() > 0.1


@given(seed=st.integers(0, 1000), genes=st.integers(1, 200), classes=st.integers(2, 4))
def test_a_brisk_path_ends_at_the_least_objective(seed, genes, classes):
    X, y = cohort(seed, 40, genes, classes)
    problem = LogisticProblem(Genes(X), y)
    penalties = problem.penalties(0.5, 100)[:61:3]
    path = Path(problem, 0.5, penalties, 1e-6, automatic=False, check_all=False, is_brisk=True)
    path.finish_at(20)
    coef, intercept = path.coefficients()
    settings = penalties[-1], 0.5
    reached = objective(X @ coef.T + intercept, y, coef * X.std(axis=0), *settings)
    assert reached == pytest.approx(least_objective(X, y, len(coef), *settings), abs=3e-5)


def test_a_path_that_follows_a_denser_one_reads_less_and_loses_the_same():
    X, y = cohort(0, 60, 3000, 3)
    test, train = np.split(np.arange(60), [15])
    problem = LogisticProblem(Genes(X), y, train, test)
    scout, alone, follower = (
        Path(problem, it, problem.penalties(it, 34), 1e-6, automatic=False, check_all=False)
        for it in (0.1, 0.9, 0.9)
    )
    scout.advance_to(34)
    follower.follow(scout)
    np.testing.assert_allclose(follower.held_out_losses(34), alone.held_out_losses(34), rtol=0.02)
    assert follower.fit.rows_read < alone.fit.rows_read / 2
