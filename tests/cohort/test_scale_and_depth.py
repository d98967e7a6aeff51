"""Linear values are scaled, a small matrix must say what its depth is, and old results go on."""

import tarfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.errors import InputError
from lcurve.runner.in_memory import run_in_memory
from lcurve.steps.normalise import LinearNormaliser
from lcurve.store.resume import continuing_plan
from lcurve.sweep.plan import make_plan
from lcurve.sweep.starter import starter_sweep

RANDOM = np.random.default_rng(1)
NAMES = [f"s{n:02}" for n in range(60)]
SHEET = pd.DataFrame({"sample": NAMES, "y": ["a", "b"] * 30})
NOISE = pd.DataFrame(RANDOM.gamma(20, 5, (200, 60)), [f"g{n}" for n in range(200)], NAMES)
DEEPER = NOISE * np.tile([1, 1.5], 30)
NSC = {"nsc": {"method": "shrunken_centroids"}}


def sweep(matrix, samples=SHEET, label="y", depth=("full",), **keys):
    data = {"matrix": matrix, "samples": samples, "label": label, "group": False, **keys}
    split = {"scheme": "kfold", "k": 3}
    return lcurve.Sweep(data=data, N=["max"], depth=list(depth), split=split, models=NSC)


@pytest.mark.parametrize("values", [None, "linear"])
def test_a_difference_in_scale_alone_is_not_learnt(values):
    assert run_in_memory(sweep(DEEPER, values=values))["accuracy"].mean() < 0.7
    assert run_in_memory(sweep(DEEPER, values=values, scale=False))["accuracy"].mean() > 0.9


def test_equal_totals_are_left_alone_and_few_genes_are_asked_about():
    assert make_plan(sweep(DEEPER / DEEPER.sum() * 1e6)).cohort.kind == "linear"
    with pytest.raises(InputError, match=r"with 3 genes.*data\.scale"):
        make_plan(sweep(DEEPER.iloc[:3]))


@pytest.mark.parametrize("zeros", [0, 0.8])
def test_a_samples_scale_does_not_matter_with_gaps_or_zeros(zeros):
    values = NOISE.T.to_numpy() * (RANDOM.random((60, 200)) >= zeros)
    values[RANDOM.random(values.shape) < 0.02] = np.nan
    normaliser = LinearNormaliser().fit(values[:40])
    scaled = normaliser.transform(values[40:] * np.arange(1, 21)[:, None])
    np.testing.assert_allclose(scaled, normaliser.transform(values[40:]), rtol=1e-5)
    np.testing.assert_array_equal(np.isnan(scaled), np.isnan(values[40:]))


def test_a_locked_model_scales_new_samples(tmp_path):
    signal = DEEPER.copy()
    signal.iloc[:10, ::2] *= 2
    lcurve.fit(sweep(signal)).save(tmp_path / "m.lcurve")
    model = lcurve.load_model(tmp_path / "m.lcurve")
    calls, swapped = model.predict(signal), model.predict(signal * np.tile([1.5, 1 / 1.5], 30))
    assert list(calls["class"]) == list(SHEET["y"])
    np.testing.assert_allclose(swapped["p_a"], calls["p_a"], atol=1e-4)


def test_a_small_matrix_needs_a_word_before_it_gets_a_depth(tmp_path):
    counts, depth = NOISE.round(), ["1k"]
    with pytest.raises(InputError, match="only 200 genes and may be a panel"):
        make_plan(sweep(counts, depth=depth))
    sheet = SHEET.assign(reads=10**6)
    assert make_plan(sweep(counts, sheet, depth=depth, library_size="reads")).depths == [1000]
    lcurve.ingest(counts, SHEET, tmp_path / "c.zarr", whole_assay=True)
    assert make_plan(sweep(tmp_path / "c.zarr", None, depth=depth)).depths == [1000]
    with pytest.raises(InputError, match="only 2 genes"):
        make_plan(sweep(tmp_path / "c.zarr", None, depth=depth, genes=["g1", "g2"]))


def test_init_lists_depths_only_where_they_are_known(tmp_path):
    NOISE.round().to_csv(tmp_path / "m.csv")
    SHEET.to_csv(tmp_path / "s.csv", index=False)
    files = {"matrix": tmp_path / "m.csv", "samples": tmp_path / "s.csv", "label": "y"}
    text = starter_sweep(lcurve.Data(**files), tmp_path, "out")
    assert tomllib.loads(text)["depth"] == ["full"]
    assert "library_size" in text
    text = starter_sweep(lcurve.Data(**files, whole_assay=True), tmp_path, "out")
    assert tomllib.loads(text)["depth"] == ["500", "2k", "5k", "full"]


@pytest.fixture
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "fixtures" / "linear_format_1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return Path("sweep.toml")


@pytest.mark.parametrize("line", ['values = "linear"\n', ""])
def test_a_cube_of_unscaled_values_is_extended_as_it_was_begun(released, client, line):
    before = lcurve.open("out").load()
    text = released.read_text().replace('values = "linear"\n', line)
    released.write_text(text + '\n[models.again]\nmethod = "shrunken_centroids"\n')
    assert continuing_plan(lcurve.Sweep.from_file(released)).cohort.kind == "linear"
    after = lcurve.run(released, client=client, progress=False)
    np.testing.assert_array_equal(after["fit_seconds"].sel(model=["nsc"]), before["fit_seconds"])
    np.testing.assert_array_equal(after["accuracy"].sel(model=["again"]), before["accuracy"])
    notes = after.lcurve.explain.design(target=0.8).notes
    assert any("not how lcurve now reads it" in note for note in notes)
    released.write_text(text.replace('"out"', '"fresh"'))
    assert continuing_plan(lcurve.Sweep.from_file(released)).cohort.kind != "linear"


def test_scaled_cells_never_join_unscaled_ones(released, client):
    released.write_text(released.read_text().replace("[split]", "scale = true\n[split]"))
    with pytest.raises(InputError, match="the cohort changed"):
        lcurve.run(released, client=client, progress=False)


def test_a_model_of_unscaled_values_predicts_as_it_did(released):
    calls = lcurve.predict("nsc.lcurve", "salmon.merged.gene_counts.tsv")
    np.testing.assert_allclose(calls["p_case"][:3], [0.641505, 0.351275, 0.636074], atol=1e-5)
