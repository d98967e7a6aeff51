"""Whole sweeps from a count file to a cube: against R, and at the size of a published figure."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv
import tomli_w
import xarray as xr
from scipy.stats import ttest_rel

import lcurve
from experiments.benchmarks import breast_counts
from experiments.benchmarks.contestants import HERE, rscript
from experiments.benchmarks.make_wide_cohort import CLASS_SIZES
from experiments.benchmarks.measure import Time, time_command
from experiments.benchmarks.page import ratio, seconds
from experiments.common import markdown_table
from lcurve.cohort.simulate import simulate
from lcurve.steps.normalise import DESeqNormaliser
from lcurve.steps.select import AnovaSelector

CORES = 2
METHODS = ("elastic_net", "random_forest", "shrunken_centroids")
TOP_QUARTER = {"method": "variance", "fraction": 0.25}
THREE_MODELS = {method: {"method": method, "select": TOP_QUARTER} for method in METHODS}
GRID = {"N": [100, 350, 750], "depth": [1e6, "full"]}
POPULATION = {"n_genes": 20_477, "classes": CLASS_SIZES, "depth": 2e7}


def against_r(folds: int, repeats: int) -> str:
    """lcurve's time is the median of `repeats` runs. R runs once."""
    sweep = GRID | {"split": {"folds": folds}}
    with _cohort_files(is_real=breast_counts.is_present()) as folder:
        runs = [_run(folder, sweep | {"models": THREE_MODELS}) for _ in range(repeats)]
        ours, cube = Time.median(time for time, _ in runs), runs[0][1]
        outside = _outside_the_fits(folder, sweep, THREE_MODELS, ours)
        theirs, r_cells = _run_r(folder, cube)

    rows = [
        [f"**{name}, {folds} folds**", seconds(a), seconds(b), f"**{ratio(b / a)}**"]
        for name, a, b in zip(("wall time", "CPU time"), ours, theirs, strict=True)
    ]
    for method in METHODS:
        a, b = (float(each.fit_seconds.sel(model=method).sum()) for each in (cube, r_cells))
        rows.append([f"`{method}` fits", seconds(a), seconds(b), ratio(b / a)])
    kind = "real" if breast_counts.is_present() else "simulated"
    heading = f"{kind} counts of {cube.sizes['sample']:,} samples"
    times = markdown_table([heading, "lcurve", "R", "speed-up"], rows)
    return "\n\n".join([times, outside, _paired_accuracy(cube, r_cells)])


def accuracy_against_r(folds: int) -> str:
    """Both sides get the same thinned counts, and ten times the timed sweep's test samples."""
    sweep = GRID | {"split": {"folds": folds, "test_fraction": 0.5}, "models": THREE_MODELS}
    with _cohort_files(2 * sum(CLASS_SIZES)) as folder:
        cube = _run(folder, sweep)[1]
        for thinned in xr.open_zarr(folder / "out/counts.zarr").counts:
            _write_counts(thinned, folder / f"counts_{float(thinned.depth)}.tsv")
        return _paired_accuracy(cube, _run_r(folder, cube)[1])


def _paired_accuracy(cube: xr.Dataset, r_cells: xr.Dataset) -> str:
    ours, theirs = (each.accuracy.mean(["N", "depth"]) for each in (cube, r_cells))
    rows = []
    for method in METHODS:
        a, b = ours.sel(model=method), theirs.sel(model=method)
        low, high = ttest_rel(a, b).confidence_interval()
        means = (f"{float(each.mean()):.4f}" for each in (a, b))
        difference = f"{float((a - b).mean()):+.4f}"
        rows.append([f"`{method}`", *means, difference, f"{low:+.4f} to {high:+.4f}"])
    folds = cube.sizes["fold"]
    header = [f"accuracy, {folds} paired folds", "lcurve", "R", "difference", "95% interval"]
    return markdown_table(header, rows)


def figure_1(folds: int) -> str:
    gene_sets = {"quarter": TOP_QUARTER, "panel": {"method": "panel", "genes": _panel()}}
    models = {
        f"{method}_{name}": {"method": method, "select": select}
        for method, (name, select) in product(METHODS, gene_sets.items())
    }
    sweep = {"N": list(range(100, 751, 50)), "split": {"folds": folds}}
    with _cohort_files() as folder:
        time, cube = _run(folder, sweep | {"models": models})
        outside = _outside_the_fits(folder, sweep, models, time)
    ends = cube.accuracy.mean(["model", "depth", "fold"]).values[[0, -1]]
    row = [folds, f"{cube.status.size:,}", *map(seconds, time), "{:.3f} → {:.3f}".format(*ends)]
    header = ["folds", "tuned models", "wall time", "CPU time", "mean accuracy, N = 100 → 750"]
    return markdown_table(header, [row]) + "\n\n" + outside


def _outside_the_fits(folder: Path, sweep: dict, models: dict, whole: Time) -> str:
    """The same sweep with classifiers that learn nothing costs what surrounds the fits."""
    idle = {
        name: model | {"method": "sklearn.dummy:DummyClassifier", "params": {"random_state": seed}}
        for seed, (name, model) in enumerate(models.items())
    }
    around = _run(folder, sweep | {"models": idle})[0].cpu
    start = _run(folder, {"N": [100], "split": {"folds": 1}, "models": idle})[0].cpu
    parts = {
        "tuning, fitting and predicting": whole.cpu - around,
        "thinning, normalising, filtering, scoring, scheduling, writing": around - start,
        "once per run: starting Python and the cluster, reading and storing the cohort": start,
    }
    rows = [[name, seconds(cpu), f"{cpu / whole.cpu:.0%}"] for name, cpu in parts.items()]
    return markdown_table(["lcurve's CPU time", "", "share"], rows)


def _run(folder: Path, sweep: dict[str, Any]) -> tuple[Time, xr.Dataset]:
    data = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "label"}
    (folder / "sweep.toml").write_text(tomli_w.dumps({"output": "out", "data": data} | sweep))
    shutil.rmtree(folder / "out", ignore_errors=True)
    time = time_command(
        [sys.executable, "-m", "lcurve", "run", folder / "sweep.toml", "--workers", CORES]
    )
    kept = ["status", "accuracy", "fit_seconds", "is_test", "enters_at"]
    return time, lcurve.open(folder / "out")[kept].load()


def _run_r(folder: Path, cube: xr.Dataset) -> tuple[Time, xr.Dataset]:
    """The same cells in R, with each one's `accuracy` and `fit_seconds`."""
    (folder / "cells.json").write_text(json.dumps(list(_cells(cube))))
    time = time_command([rscript(), HERE / "sweep.R", folder, CORES])
    cells = pd.read_csv(folder / "r.csv", index_col=["model", "N", "depth", "fold"])
    return time, cells.to_xarray()


def _cells(cube: xr.Dataset) -> Iterator[dict[str, Any]]:
    for fold, size, depth in product(cube.fold.values, cube.N.values, cube.depth.values):
        split = cube.sel(fold=fold)
        trained = (split.enters_at >= 0) & (split.enters_at <= size)
        yield {
            "fold": int(fold),
            "depth": "full" if np.isinf(depth) else str(depth),
            "train": cube["sample"].values[trained.values].tolist(),
            "test": cube["sample"].values[split.is_test.values].tolist(),
        }


@contextmanager
def _cohort_files(n_samples: int = sum(CLASS_SIZES), *, is_real: bool = False) -> Iterator[Path]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        if is_real:
            breast_counts.write(folder)
        else:
            cohort = simulate(n_samples=n_samples, **POPULATION)
            _write_counts(cohort.expression, folder / "counts.tsv")
            cohort.label.to_series().to_csv(folder / "samples.tsv", sep="\t")
        time_command([sys.executable, "-m", "lcurve.runner.warm_up"])
        yield folder


def _write_counts(counts: xr.DataArray, file: Path) -> None:
    columns = dict(zip(counts["sample"].values.tolist(), counts.values, strict=True))
    table = pyarrow.table({"gene": counts.gene.values.tolist(), **columns})
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter="\t"))


def _panel() -> list[str]:
    """Fifty markers found in other patients of the same population, as PAM50's were."""
    earlier = simulate(n_samples=400, draw=1, **POPULATION)
    values = DESeqNormaliser().fit_transform(earlier.expression.values)
    chosen = AnovaSelector(count=50).fit(values, earlier.label.values).get_support()
    return earlier.gene.values[chosen].tolist()
