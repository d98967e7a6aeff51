"""A model knows its own training samples, and takes no stranger for one."""

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.cohort.thinning import thin
from lcurve.locked.membership import Membership
from tests.locked.cases import GENES, PANEL, VERSION_1, cohort, sweep

LDA = {"method": "lda"}
MANY_GENES = [f"g{number:03}" for number in range(200)]


def recognised(model, matrix, **options):
    return set(lcurve.predict(model, matrix, **options).attrs["training_samples"])


@pytest.mark.parametrize("genes", [GENES, MANY_GENES], ids=["few", "many"])
@pytest.mark.parametrize(("counts", "depth"), [(False, "full"), (True, "full"), (True, 2000)])
def test_renamed_and_reordered_samples_are_found_among_strangers(genes, counts, depth, tmp_path):
    matrix, labels = cohort(counts=counts, genes=genes)
    lcurve.fit(sweep(LDA, matrix, labels), depth=depth).save(tmp_path / "m")
    renamed = matrix.set_axis([f"again{number}" for number in range(45)], axis=1)
    # The strangers take the training samples' ids.
    strangers = cohort(300, counts=counts, genes=genes, seed=1)[0]
    strangers.columns = [*matrix.columns, *strangers.columns[45:]]
    mixed = renamed.join(strangers).iloc[::-1]
    assert recognised(tmp_path / "m", mixed) == set(renamed)


def test_the_thinned_training_counts_are_found_too():
    matrix, labels = cohort(counts=True, genes=MANY_GENES)
    spec = sweep(LDA, matrix, labels)
    thinned, _ = thin(matrix.T.to_numpy(), matrix.columns, 20_000, spec.seed)
    thinned = pd.DataFrame(thinned.T, matrix.index, matrix.columns)
    assert recognised(lcurve.fit(spec, depth=20_000), thinned) == set(matrix)


def test_rounding_and_lost_genes_do_not_hide_a_sample():
    matrix, labels = cohort(genes=MANY_GENES)
    model = lcurve.fit(sweep(LDA, matrix, labels))
    assert recognised(model, matrix.round(2)) == set(matrix)
    assert recognised(model, matrix[10:], impute_absent=True) == set(matrix)


def test_a_panel_cut_from_the_training_matrix_is_found():
    matrix, labels = cohort()
    model = lcurve.fit(sweep(LDA | {"select": PANEL}, matrix, labels))
    assert recognised(model, matrix[:6]) == set(matrix)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(25, 1, (n, 3)).round(1),
        lambda rng, n: rng.integers(0, 3, (n, 20)),
        lambda rng, n: rng.poisson(0.05, (n, 300)),
        lambda rng, n: rng.normal(0, 1, (n, 1)) + rng.normal(0, 0.1, (n, 40)),
    ],
    ids=["three coarse genes", "genotypes", "sparse counts", "one factor"],
)
def test_strangers_with_alike_values_are_not_taken_for_training_samples(draw):
    rng = np.random.default_rng(0)
    training, strangers = draw(rng, 200), draw(rng, 2000)
    everything = np.arange(training.shape[1])
    membership = Membership.of("ready", [training], everything >= 0, salt="")
    assert not membership.recognise(strangers, everything).any()
    assert membership.recognise(training, everything).sum() == membership.recognisable


def test_samples_that_are_mostly_zeros_are_found():
    rng = np.random.default_rng(0)
    training, strangers = rng.lognormal(0, 3, (2, 200, 400)) * (rng.random((2, 200, 400)) < 0.1)
    everything = np.arange(400)
    membership = Membership.of("linear", [training], everything >= 0, salt="")
    assert membership.recognise(training, everything).all()
    assert not membership.recognise(strangers, everything).any()


def test_training_samples_are_announced_and_left_out_of_the_scores():
    (matrix, labels), (new, truth) = cohort(), cohort(30, seed=1)
    model = lcurve.fit(sweep(LDA, matrix, labels))
    sheet = pd.concat([labels, truth]).to_frame()
    calls = model.predict(matrix.join(new), samples=sheet, label="label")
    notes = " ".join(calls.attrs["notes"])
    assert "trained on 45 of these 75 samples" in notes
    assert "Scored 30 of the 75 samples whose outcome is known; the others are training" in notes
    alone = model.predict(new, samples=truth.to_frame(), label="label")
    assert calls.attrs["scores"] == alone.attrs["scores"]


def test_an_older_file_says_that_it_cannot_tell():
    new = lcurve.load_model(VERSION_1 / "pca.lcurve").apply(lcurve.Data(matrix=cohort()[0]))
    assert not new.can_recognise
