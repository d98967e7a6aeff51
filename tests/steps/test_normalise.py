import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from lcurve.errors import InputError
from lcurve.kernels.normalise import log2_scaled
from lcurve.steps.normalise import DESeqNormaliser, make_normaliser

DESEQ = json.loads((Path(__file__).parent / "fixtures/deseq.json").read_text())


def libraries(depth, n=40, genes=2000, seed=0):
    """Counts, and each sample's true size factor."""
    random = np.random.default_rng(seed)
    shares = np.exp(random.normal(0, 2, genes))
    factors = np.exp(random.normal(0, 0.4, n))
    return random.poisson(np.outer(factors, depth * shares / shares.sum())), factors


def log2_errors(estimated, true):
    errors = np.log2(estimated / true)
    return np.abs(errors - errors.mean())


@pytest.mark.parametrize("case", ["even", "odd"])
def test_size_factors_match_deseq2(case):
    r = DESEQ[case]
    normaliser = DESeqNormaliser().fit(r["training"])
    assert not normaliser.low_depth_rule_
    assert_allclose(normaliser.size_factors(r["training"]), r["factors"], rtol=1e-6)
    # Given a reference, DESeq2 rescales the batch's factors to a geometric mean of 1.
    new = normaliser.size_factors(r["new"])
    assert_allclose(new / np.exp(np.log(new).mean()), r["new_factors"], rtol=1e-6)
    expected = np.log2(np.array(r["training"]) / np.array(r["factors"])[:, None] + 1)
    assert_allclose(normaliser.transform(r["training"]), expected, atol=1e-5)


@pytest.mark.parametrize("depth", [1e3, 1e7])
def test_a_sample_is_normalised_the_same_alone(depth):
    counts, _ = libraries(depth, n=120)
    normaliser = DESeqNormaliser().fit(counts[:20])
    assert normaliser.low_depth_rule_ == (depth == 1e3)
    alone = [normaliser.transform(sample[None])[0] for sample in counts]
    assert_array_equal(alone, normaliser.transform(counts))


@pytest.mark.parametrize(
    ("zero_free", "genes", "others", "pooled"),
    [(100, 400, 1, False), (99, 400, 1, True), (20, 40, 1, False), (19, 40, 1, True),
     (100, 200, 145, False), (100, 200, 150, True)],
)  # fmt: skip
def test_the_low_depth_rule_begins_at_its_thresholds(zero_free, genes, others, pooled):
    counts = np.full((4, genes), 1000)
    counts[:, zero_free:] = np.array([[0], [others], [others], [others]])
    assert DESeqNormaliser().fit(counts).low_depth_rule_ == pooled


def test_the_low_depth_rule_is_the_median_of_ratios_over_pools():
    counts = np.array([[0, 9, 30, 2, 14], [4, 0, 50, 8, 0], [2, 12, 0, 5, 22]])
    pools = np.column_stack([counts[:, [0, 3, 1]].sum(axis=1), counts[:, 4], counts[:, 2]]) + 0.5
    expected = np.exp(np.median(np.log(pools) - np.log(pools).mean(axis=0), axis=1))
    assert_allclose(DESeqNormaliser().fit(counts).size_factors(counts), expected, rtol=1e-6)


def test_depth_is_recovered_when_every_gene_has_a_zero():
    counts, factors = libraries(2000)
    counts[np.arange(2000) % 30, np.arange(2000)] = 0
    normaliser = DESeqNormaliser().fit(counts[:30])
    assert normaliser.n_zero_free_ == 0
    assert log2_errors(normaliser.size_factors(counts), factors).max() < 0.2


def test_a_few_soaring_genes_do_not_move_the_factors_at_low_depth():
    counts, factors = libraries(3000)
    counts[::2, np.argsort(-counts.sum(axis=0))[:5]] *= 20
    assert log2_errors(counts.sum(axis=1), factors).max() > 0.5
    assert log2_errors(DESeqNormaliser().fit(counts).size_factors(counts), factors).max() < 0.2


def test_a_sample_with_no_read_in_any_reference_gene_is_scaled_by_its_total():
    normaliser = DESeqNormaliser().fit([[50, 49, 0], [50, 49, 2]])
    assert_allclose(normaliser.size_factors([[0, 0, 25]]), [0.25])


def test_libraries_beyond_32_bits_scale_exactly():
    counts = np.outer([1, 4] * 20, [2**33, 2**35, 2**40]).astype(np.uint64)
    assert_allclose(DESeqNormaliser().fit(counts).size_factors(counts[:2]), [0.5, 2], rtol=1e-6)


@given(arrays(np.uint32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 2**32 - 1)))
def test_any_counts_give_finite_values_and_zeros_stay_zero(counts):
    values = DESeqNormaliser().fit(counts[: len(counts) // 2 + 1]).transform(counts)
    assert np.isfinite(values).all()
    assert not values[counts == 0].any()


@given(arrays(np.float32, (3, 19), elements=st.floats(0, 2.0**40, width=32)))
def test_the_logarithm_kernel_matches_numpy(values):
    scales = np.float32([1e-3, 1, 77])
    expected = np.log2(values.astype(float) * scales[:, None] + 1)
    log2_scaled(values, scales)
    assert_allclose(values, expected, rtol=3e-7, atol=3e-7)


def test_values_that_are_not_counts_keep_their_gaps_and_their_source():
    values = np.float32([[0, 7, np.nan]])
    assert_array_equal(make_normaliser("linear").fit_transform(values), [[0, 3, np.nan]])
    assert_array_equal(make_normaliser("ready").fit_transform(values), [[0, 7, np.nan]])
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        make_normaliser("count")


def test_fractions_and_percentages_become_the_same_logarithms():
    fractions = np.array([[0, 3e-6, 0.999997], [1e-6, np.nan, 0.5]])
    for whole in (1, 100):
        logs = make_normaliser("proportions").fit_transform(whole * fractions)
        np.testing.assert_allclose(logs[:, :2], [[0, 2], [1, np.nan]], atol=1e-6)
