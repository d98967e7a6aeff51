"""Small cubes from real fits, made once for all the tests of analyses, figures and commands."""

from functools import cache

import lcurve
import lcurve.accessor
from lcurve.cohort.dataset import SIMULATED
from lcurve.runner.in_memory import run_in_memory
from lcurve.storage.folder import Folder
from lcurve.storage.owned import OwnedFolder
from lcurve.storage.zarr_format import store_keys
from lcurve.store.chunks import chunk_shape
from lcurve.store.frame import Frame
from lcurve.store.schema import AXES, Status, schema_of

CENTROIDS = {"method": "sklearn.neighbors:NearestCentroid"}
LDA = {"method": "lda", "select": {"method": "anova", "count": 8}}
SPLITS = {
    "kfold": {"scheme": "kfold", "k": 3},
    "loo": {"scheme": "loo"},
    "batch": {"scheme": "batch", "column": "batch"},
    "external": {"scheme": "external", "folds": 3},
}


def cohort(n_samples, **changes):
    settings = {"n_genes": 60, "classes": [3, 2, 1], "effect": 0.7, "depth": 1e5, "batches": 3}
    return as_pilot(lcurve.simulate(n_samples=n_samples, **settings | changes))


def as_pilot(simulated):
    """Without the mark of a simulation, its samples count as a lab's own."""
    del simulated.attrs[SIMULATED]
    return simulated


def sweep(matrix, **settings):
    data = {"matrix": matrix, "label": "label", "group": "patient"}
    return run_in_memory(lcurve.Sweep(data=data, **settings))


@cache
def pilot():
    """Three classes, two depths, and a model with each kind of control."""
    return sweep(
        cohort(240),
        N=[18, 36, 72, "max"],
        depth=[500, "full"],
        split={"folds": 6, "test_fraction": 0.25},
        models={
            "lda": LDA,
            "shuffled": LDA | {"permute": True},
            "spoiled": LDA | {"corrupt": {"count": [1, 8]}},
            "nsc": {"method": "shrunken_centroids", "params": {"cv": 3}, "costs": {"class3": 4}},
        },
    )


@cache
def varied():
    panel = {"method": "lda", "select": "anova", "vary": {"select.count": [2, 8]}}
    return sweep(cohort(60), N=["max"], split={"folds": 6}, models={"panel": panel})


@cache
def of_scheme(name):
    split = SPLITS[name] | ({"test": cohort(30, draw=1)} if name == "external" else {})
    models = {"lda": LDA, "shuffled": LDA | {"permute": True}}
    return sweep(cohort(30 if name == "loo" else 60), N=[18, "max"], split=split, models=models)


def unfinished(cube, status=Status.PENDING, message="", **where):
    """A copy in which the cells at `where` are pending or failed, and hold nothing."""
    cube = cube.copy(deep=True)
    for variable in schema_of(cube.attrs).cell_values:
        cube[variable.name].loc[where] = variable.fill
    cube["status"].loc[where] = status
    cube["message"].loc[where] = message
    return cube


def stored(cube, folder):
    """Write the cube as the `results.zarr` of this folder."""
    axes = {name: cube[name].values.tolist() for name in AXES}
    frame = Frame(axes, cube.attrs)
    for name, variable in schema_of(cube.attrs).variables.items():
        chunks = chunk_shape(variable, axes) if "model" in variable.dims else (1,)
        frame.add(variable, () if variable.dims == ("sample",) else chunks, cube[name].values)
    results = OwnedFolder(
        Folder(folder) / "results.zarr", "cube", store_keys(None), is_recognised=None
    )
    frame.write_arrays(results)
    frame.publish(results)
    return folder


AWKWARD_CLASSES = ("$5 and $\\frac{", "<img src=x onerror=alert(1)>", "=1+1 [red]Ω\x1b[2J")
AWKWARD_MODEL = "_$x^$ </title><script>alert(1)</script>"


@cache
def awkward():
    """Classes, genes, samples and a model whose names mean something to some program."""
    matrix = cohort(90, effect=0.5, batches=1)
    names = dict(zip(("class1", "class2", "class3"), AWKWARD_CLASSES, strict=True))
    matrix = matrix.assign_coords(
        label=("sample", [names[name] for name in matrix.label.values]),
        gene=[f"@<b>{name}" for name in matrix.gene.values],
        sample=[f"+<i>{name}" for name in matrix["sample"].values],
    )
    split = {"folds": 4, "test_fraction": 0.3}
    return sweep(
        matrix, N=[18, "max"], depth=[500, "full"], split=split, models={AWKWARD_MODEL: LDA}
    )
