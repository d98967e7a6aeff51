"""A third class of a few samples neither stops a sweep nor flatters it."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import lcurve
from lcurve.analysis.findings import findings
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.starter import starter_sweep


def first_sweep(n_rare):
    cohort = lcurve.simulate(n_samples=120, n_genes=30, effect=1.5)
    labels = cohort["label"].values.astype(object)
    labels[:n_rare] = "rare"
    data = {"matrix": cohort.assign_coords(label=("sample", labels)), "label": "label"}
    sweep = tomllib.loads(starter_sweep(lcurve.Data(**data), Path(), "unused"))
    return sweep | {"data": data, "split": {"scheme": "kfold", "k": 5}, "output": None}


@pytest.mark.parametrize("n_rare", [1, 2, 3])
def test_the_curve_keeps_its_sizes_and_the_class_counts_as_missed(n_rare):
    sweep = first_sweep(n_rare)
    assert sweep["N"] == first_sweep(0)["N"]
    cube = run_in_memory(lcurve.Sweep(**sweep | {"models": {"ridge": {"method": "ridge"}}}))
    assert (cube["status"] == 1).all()

    smallest = cube.isel(model=0, N=0, depth=0)
    is_trained_on = (smallest["enters_at"] > 0) & (smallest["enters_at"] <= smallest["N"])
    lacks_it = ~(is_trained_on & (cube["truth"] == "rare")).any("sample")
    confusion = smallest["confusion"].sel(label="rare").isel(fold=np.flatnonzero(lacks_it))
    assert confusion.sum() == n_rare
    assert confusion.sel(predicted="rare").sum() == 0
    [sentence] = [found.sentence for found in findings(cube) if found.kind == "rare_class"]
    assert f"'rare' ({n_rare} of 120 samples)" in sentence and "count as missed" in sentence
    assert ("every size" in sentence) == (n_rare == 1)


def test_a_class_that_every_training_set_holds_gives_no_finding():
    sweep = first_sweep(12) | {"models": {"ridge": {"method": "ridge"}}}
    kinds = {found.kind for found in findings(run_in_memory(lcurve.Sweep(**sweep)))}
    assert "rare_class" not in kinds
