"""Outputs written in each released format. They must open whole, and grow, in every release.

Each archive holds a sweep file, its output, and in expected.json every variable as first read.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import lcurve
from lcurve.cohort.zarr_store import write_cohort
from lcurve.errors import StoreError
from lcurve.store import schema
from lcurve.store.schema import CELL, FORMAT_VERSION, Variable


def unpack(name, folder):
    with tarfile.open(Path(__file__).parent / f"fixtures/{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=[*range(1, FORMAT_VERSION + 1), "2_response", "2_survival"])
def output(request, tmp_path):
    return unpack(f"format_{request.param}", tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_holds(dataset, output, store):
    expected = json.loads((output / "expected.json").read_text())[store]
    assert expected
    for name, values in expected.items():
        np.testing.assert_equal(dataset[name].values.tolist(), values, name)


def test_it_opens_whole(output):
    assert_holds(lcurve.open(output), output, "results")
    assert_holds(xr.open_zarr(output / "counts.zarr", chunks=None), output, "counts")


def test_it_is_extended_without_touching_its_cells(output, client):
    sweep = output / "sweep.toml"
    sweep.write_text(sweep.read_text().replace("folds = 2", "folds = 3"))
    cube = lcurve.run(sweep, client=client, progress=False)
    assert (cube["status"].sel(fold=2) == 1).all()
    assert_holds(cube.isel(fold=slice(2)), output, "results")


def test_it_gains_variables_when_run_and_not_when_read(output, client, monkeypatch):
    added = (
        Variable("narrow", CELL, "float64", np.nan, ""),
        Variable("wide", (*CELL, "sample"), "int16", -1, ""),
    )
    monkeypatch.setattr(schema, "CELL_VALUES", (*schema.CELL_VALUES, *added))
    for variable in added:
        monkeypatch.setitem(schema.VARIABLES, variable.name, variable)
    before = contents(output)
    opened = lcurve.open(output).load()
    lcurve.plan(output / "sweep.toml", timed=False)
    assert contents(output) == before
    assert opened["narrow"].isnull().all() and (opened["wide"] == -1).all()

    for _ in range(2):
        assert_holds(lcurve.run(output / "sweep.toml", client=client), output, "results")
    stored = xr.open_zarr(output / "results.zarr", chunks=None)
    assert stored.attrs["format_version"] == FORMAT_VERSION
    assert (stored["wide"] == -1).all() and (stored["status"] == 1).all()


def overwrite_with_another_cohort(output, client):
    sweep = lcurve.Sweep(
        output=output,
        N=[12],
        depth=["1k"],
        data={"matrix": lcurve.simulate(n_samples=60, n_genes=12, depth=2e4), "label": "label"},
        split={"folds": 2},
        models={"nsc": {"method": "shrunken_centroids"}},
    )
    return lcurve.run(sweep, client=client, overwrite=True, progress=False)


def test_the_cohort_that_was_its_input_is_never_replaced(output, client):
    before = contents(output / "cohort.zarr")
    with pytest.raises(lcurve.InputError, match="not a run's own copy"):
        overwrite_with_another_cohort(output, client)
    assert contents(output / "cohort.zarr") == before


def test_unmarked_stores_are_known_by_what_they_hold(tmp_path, client):
    unpack("format_1_with_copy", tmp_path)
    copy = (tmp_path / "cohort.zarr").rename(tmp_path / "aside")
    # The same ids and labels as the copy's, with other values.
    write_cohort(lcurve.simulate(n_samples=24, n_genes=8, depth=9e4), tmp_path / "cohort.zarr")
    with pytest.raises(lcurve.InputError, match="not a run's own copy"):
        overwrite_with_another_cohort(tmp_path, client)

    shutil.rmtree(tmp_path / "cohort.zarr")
    copy.rename(tmp_path / "cohort.zarr")
    overwrite_with_another_cohort(tmp_path, client)
    for store in ("cohort", "counts", "results"):
        assert xr.open_zarr(tmp_path / f"{store}.zarr").sizes["sample"] == 60


def test_a_newer_format_is_refused(output):
    root = output / "results.zarr/zarr.json"
    document = json.loads(root.read_text())
    document["attributes"]["format_version"] = FORMAT_VERSION + 1
    root.write_text(json.dumps(document))
    with pytest.raises(StoreError, match="Upgrade lcurve"):
        lcurve.open(output)


def test_a_cube_keeps_the_test_fraction_that_its_sweep_file_leaves_out(study, client):
    study.change(split={"folds": 1, "test_fraction": 0.1}, depth=["full"])
    before = study.run(client).load()
    study.take_fits()
    study.change(split={"folds": 2})
    after = study.run(client)
    assert len(study.take_fits()) == 2
    assert after["is_test"].sum("sample").values.tolist() == [4, 4]
    assert after["N"].equals(before["N"])
    assert study.calm()["is_test"].sum("sample").values.tolist() == [10, 10]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="format 1 holds Python 3.11's bytecode")
@pytest.mark.parametrize("version", [1, 2])
def test_a_users_own_classes_resume_without_a_refit(version, tmp_path, client, monkeypatch):
    """The archive's script has a class of its own, and uses another from the module beside it."""
    unpack(f"format_{version}_own_classes", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(folds):
        sys.modules.pop("own_classes", None)
        script, names = tmp_path / "script.py", {"__name__": "__main__"}
        exec(compile(script.read_text(), str(script), "exec"), names)
        return lcurve.run(names["sweep"](tmp_path, folds), client=client, progress=False)

    before = lcurve.open(tmp_path / "run").load()
    after = run(folds=3)
    assert (after["status"] == 1).all()
    assert after["fit_seconds"].isel(fold=slice(2)).equals(before["fit_seconds"])
    # The classes guess at random, so the third fold shows that their seeds have stayed.
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert after["prediction"].isel(fold=2).values.tolist() == expected

    module = tmp_path / "own_classes.py"
    module.write_text(module.read_text().replace("SHARE = 0.5", "SHARE = 0.6"))
    with pytest.raises(lcurve.InputError, match="the code of 'own_classes' was edited"):
        run(folds=4)


def test_sizes_that_need_the_first_releases_test_fraction_name_it(study):
    study.change(split={"folds": 1}, N=[48])
    with pytest.raises(lcurve.InputError) as beyond_any:
        lcurve.plan(study.file, timed=False)
    assert "test_fraction" not in str(beyond_any.value)
    study.change(N=[42])
    with pytest.raises(lcurve.InputError, match=r"write `test_fraction = 0.1` under \[split\]"):
        lcurve.plan(study.file, timed=False)
    study.change(split={"folds": 1, "test_fraction": 0.1})
    lcurve.plan(study.file, timed=False)
