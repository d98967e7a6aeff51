"""Compiles kernels and imports libraries ahead of the cells that need them.

`python -m lcurve.runner.warm_up` compiles every kernel, as an image's build should.
"""

import pickle
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from lcurve.cohort.simulate import simulate
from lcurve.models.registry import METHODS
from lcurve.runner.in_memory import run_in_memory
from lcurve.steps.recipes import IMPUTE, REDUCE, SELECT
from lcurve.sweep.spec import Sweep
from lcurve.sweep.work import Study

_SELECTORS = [name for name in SELECT if name != "panel"]


def compile_kernels() -> None:
    exercise([*METHODS, *REDUCE, *_SELECTORS])
    wide = np.sin(np.arange(1200.0)).reshape(6, -1)
    IMPUTE["emb"].load()(imputations=1).fit_transform(np.where(wide > 0.99, np.nan, wide))


def warm_up(study: Study) -> None:
    """Keep one-off costs out of a cell's time, without fitting any model of the user's."""
    names = set()
    for pickled in study.models.values():
        # A model that cannot be loaded says why in its own cells.
        with suppress(Exception):
            model = pickle.loads(pickled)
            stages = (*model.steps, model.method)
            names |= {stage.identity["method"] for stage in stages}
            if any(stage.grid for stage in stages):
                import_module("dask_ml.model_selection")
    exercise(names)


def exercise(names: Iterable[str]) -> None:
    """Run a tiny sweep through these methods and steps, for each type that kernels are given."""
    models: dict[str, dict[str, Any]] = {"baseline": {"method": "sklearn.dummy:DummyClassifier"}}
    models["baseline"]["select"] = {"method": "variance", "prior_cpm": 1}
    for name in names:
        if name in METHODS:
            models[name] = {"method": name, "select": {"method": "variance", "count": 12}}
        elif name in REDUCE:
            models[name] = {"method": "lda", "reduce": name}
        elif name in _SELECTORS:
            models[name] = {"method": "lda", "select": {"method": name, "count": 5}}
    for classes, depth in ((2, 1000), (3, "full")):
        suited = {
            name: model
            for name, model in models.items()
            if classes == 2 or name not in METHODS or not METHODS[name].two_classes
        }
        cohort = simulate(n_samples=30, n_genes=20, classes=classes, effect=2)
        data = {"matrix": cohort, "label": "label"}
        run_in_memory(Sweep(N="max", depth=depth, data=data, split={"folds": 1}, models=suited))


if __name__ == "__main__":
    compile_kernels()
