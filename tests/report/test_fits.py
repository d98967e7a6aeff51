"""Genes, samples, probabilities and settings, against plain loops over the cube."""

import json
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss

from lcurve.analysis import cube_access
from lcurve.analysis.selection import best_model
from lcurve.errors import InputError
from lcurve.store.schema import Status
from tests.report.cubes import CENTROIDS, cohort, pilot, stored, sweep, unfinished

CORNER = {"model": "lda", "N": 180, "depth": np.inf}


def test_gene_use_counts_finished_folds_only(monkeypatch):
    monkeypatch.setattr(cube_access, "BLOCK_BYTES", 1000)
    cube = pilot().copy(deep=True)
    # A running sweep has written these values, but not yet their status.
    cube["status"].loc[{"fold": [1, 5]}] = Status.PENDING
    expected = pilot().genes_used.sel(fold=[0, 2, 3, 4]).mean("fold")

    found = cube.lcurve.gene_use()

    np.testing.assert_allclose(found.share, expected)
    assert (found.folds == 4).all()


def test_stability_of_equal_sized_sets_is_kunchevas_index():
    used = pilot().genes_used.sel(model="lda", N=36, depth=np.inf).values
    by_chance = 8 * 8 / 60
    pairs = [((a & b).sum() - by_chance) / (8 - by_chance) for a, b in combinations(used, 2)]

    found = pilot().lcurve.stability().sel(depth=np.inf)

    assert found.stability.sel(model="lda", N=36) == pytest.approx(np.mean(pairs))
    assert found.always.sel(model="lda", N=36) == used.all(axis=0).sum()
    assert found.stability.sel(model="lda", N=180) > 0.7
    assert abs(found.stability.sel(model="shuffled")).max() < 0.2


def test_overlap_is_the_share_of_training_samples_that_folds_have_in_common():
    enters_at = pilot().enters_at.values
    trained = (enters_at >= 0) & (enters_at <= 72)
    shared = np.mean([(a & b).sum() / 72 for a, b in combinations(trained, 2)])
    assert pilot().lcurve.stability().overlap.sel(N=72) == pytest.approx(shared)


def test_top_genes_break_ties_by_use_at_other_sizes():
    used = pilot().genes_used.sel(model="lda", depth=np.inf)
    always = used.sel(N=180).all("fold")
    overall = used.mean(["N", "fold"]).where(always, drop=True).to_series()

    found = pilot().sel(model="lda").lcurve.top_genes().head(len(overall))

    assert set(found.gene) == set(overall.index)
    assert found.share_any_N.tolist() == pytest.approx(sorted(overall, reverse=True))


def test_misclassified_finds_planted_wrong_labels():
    matrix = cohort(60, effect=3, classes=2)
    labels = matrix.label.values.copy()
    labels[[3, 40]] = np.where(labels[[3, 40]] == "class1", "class2", "class1")
    cube = sweep(
        matrix.assign_coords(label=("sample", labels)),
        N=["max"],
        split={"scheme": "kfold", "k": 3, "repeats": 2},
        models={"centroids": CENTROIDS, "shuffled": CENTROIDS | {"permute": True}},
    )

    found = cube.lcurve.misclassified()

    assert found["sample"].tolist() == matrix["sample"].values[[3, 40]].tolist()
    assert found.called.tolist() == matrix.label.values[[3, 40]].tolist()
    assert found.tested_in.tolist() == found.wrong.tolist() == [2, 2]


def test_confusion_pools_the_predictions():
    cell = pilot().sel(CORNER)
    classes = cell.label.values
    outcomes = Counter(
        (truth, classes[code])
        for calls in cell.prediction.values
        for truth, code in zip(cell.truth.values, calls, strict=True)
        if code >= 0
    )
    found = cell.lcurve.confusion()
    assert {key: n for key, n in found["count"].to_series().items() if n} == outcomes
    np.testing.assert_allclose(found.share.sum("predicted"), 1)


def test_within_batches_the_confusion_table_holds_the_recalls():
    cell = pilot().sel(model="lda", N=18, depth=500)
    is_first = (cell.truth.values == "class1") ^ (np.arange(240) % 4 == 0)
    batched = cell.assign(batch=("sample", np.where(is_first, "a", "b").astype(object)))
    shares = batched.lcurve.confusion().share
    np.testing.assert_allclose(np.diag(shares), batched.lcurve.summary("recall").estimate)
    np.testing.assert_allclose(shares.sum("predicted"), 1)
    assert not np.allclose(shares, cell.lcurve.confusion().share, atol=0.01)


@pytest.mark.parametrize("label", [None, "class2"])
def test_calibration_agrees_with_scikit_learn(label):
    cell = pilot().sel(CORNER)
    tested = cell.is_test.values
    probability = cell.probability.values[tested]
    truth = np.broadcast_to(cell.truth.values, tested.shape)[tested]
    stated = probability[:, 1] if label else probability.max(axis=1)
    happened = truth == (label or cell.label.values[probability.argmax(axis=1)])
    observed, means = calibration_curve(happened, stated, n_bins=5)

    found = cell.lcurve.calibration(label=label, bins=5)

    np.testing.assert_allclose(found.observed.dropna("bin"), observed)
    np.testing.assert_allclose(found.stated.dropna("bin"), means, rtol=1e-5)
    assert found.brier == pytest.approx(brier_score_loss(happened, stated), rel=1e-5)
    assert found.overconfidence == pytest.approx(stated.mean() - happened.mean(), abs=1e-6)


def test_a_model_without_probabilities_has_no_calibration():
    models = {"ridge": {"method": "sklearn.linear_model:RidgeClassifier"}}
    cube = sweep(cohort(60), N=["max"], split={"folds": 2}, models=models)
    assert cube.lcurve.calibration().brier.isnull().all()
    with pytest.raises(InputError, match="gives probabilities"):
        cube.lcurve.plot_calibration()


def test_settings_give_the_range_that_tuning_chose():
    cell = pilot().sel(CORNER | {"model": "nsc"})
    chosen = sorted(json.loads(text)["threshold"] for text in cell.settings.values)
    row = cell.lcurve.settings().set_index("setting").loc["threshold"]
    assert (row.lowest, row.typical, row.highest) == (chosen[0], chosen[2], chosen[-1])


def test_identical_failures_are_listed_once():
    cube = unfinished(pilot(), Status.FAILED, "too few", model="nsc", N=18)
    cube = unfinished(cube, Status.FAILED, "no memory", model="nsc", N=72, depth=500, fold=3)
    found = cube.lcurve.failures()
    assert found[["cells", "N", "message"]].to_numpy().tolist() == [
        [12, 18, "too few"],
        [1, 72, "no memory"],
    ]


def test_the_leader_is_never_a_control_or_a_model_without_results():
    cube = pilot().copy(deep=True)
    cube["accuracy"].loc[{"model": "shuffled"}] = 1.0
    assert best_model(cube) == "lda"
    assert best_model(unfinished(cube, model="lda")) == "nsc"


def test_choosing_samples_is_refused_because_scores_would_not_follow():
    with pytest.raises(InputError, match="100 of the 240 samples"):
        pilot().isel(sample=slice(100)).lcurve.summary()


def test_plain_open_zarr_with_unsorted_sizes_gives_the_same_answers(tmp_path):
    cube = pilot().sel(model=["lda", "nsc"], fold=[0, 1])
    plain = xr.open_zarr(stored(cube.isel(N=[3, 0, 1, 2]), tmp_path) / "results.zarr")
    xr.testing.assert_allclose(plain.lcurve.summary("recall"), cube.lcurve.summary("recall"))
    assert plain.lcurve.misclassified().equals(cube.lcurve.misclassified())
