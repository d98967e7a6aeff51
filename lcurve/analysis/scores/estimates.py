"""A metric's estimates from a cube. This only reads: the statistics are in `resampled`."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.analysis.cube_access import in_blocks, outcome_of, scheme_of, values_of, with_all_axes
from lcurve.analysis.scores.folds import Folds, testable
from lcurve.analysis.scores.resampled import ResampledScores
from lcurve.arrays import Codes, Indices
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.store.schema import VARIABLES, Status, attribute

CLASS_AXES = {"label", "predicted"}


class Scores(ResampledScores):
    """Those of a cube, or of any selection from one."""

    def __init__(self, cube: xr.Dataset, metric: Metric) -> None:
        self.cube = with_all_axes(cube)
        super().__init__(folds_of(self.cube, metric.label), metric)


def folds_of(cube: xr.Dataset, label: str | None = None) -> Folds:
    """From a cube that has all its axes. With a `label`, it may lack the other classes."""
    outcome, scheme = outcome_of(cube), scheme_of(cube)
    is_test = values_of(cube, "is_test").astype(bool)
    batch = np.zeros(is_test.shape[1], dtype=np.intp)
    if "batch" in cube.variables:
        is_testable = testable(is_test, scheme)
        batch[is_testable] = _codes(cube["batch"].values[is_testable])
    settings = attribute(cube, "models") if "models" in cube.attrs else {}
    return Folds(
        outcome=outcome,
        group=_codes(values_of(cube, "group")),
        batch=batch,
        scheme=scheme,
        is_test=is_test,
        is_trainable=values_of(cube, "enters_at") > 0,
        done=values_of(cube, "status") == Status.DONE,
        n_train=values_of(cube, "n_train"),
        models=[settings.get(name, {}) for name in cube["model"].values.tolist()],
        read=partial(_read_predictions, cube, outcome.classes, label),
        stored=partial(_read_by_fold, cube, outcome.classes, label),
    )


def _codes(labels: NDArray[Any]) -> Codes:
    return np.unique(labels.astype(str), return_inverse=True)[1]


def _read_predictions(
    cube: xr.Dataset,
    classes: NDArray[np.object_],
    label: str | None,
    model: int,
    name: str,
    fold: Indices,
    sample: Indices,
) -> NDArray[Any]:
    declared = VARIABLES[name]
    is_by_class = "label" in declared.dims
    shape = [cube.sizes["N"], cube.sizes["depth"], len(fold)]
    if is_by_class:
        shape.append(cube.sizes["label"])
    values = declared.blank(tuple(shape))

    of_model = cube.isel(model=[model]) if cube.sizes["model"] > 1 else cube
    for _, folds, block in in_blocks(of_model, name):
        pairs = slice(*fold.searchsorted([folds.start, folds.stop]))
        values[:, :, pairs] = block[:, :, fold[pairs] - folds.start, sample[pairs]]
    return _for_every_class(cube, classes, label, values) if is_by_class else values


def _read_by_fold(
    cube: xr.Dataset, classes: NDArray[np.object_], label: str | None, name: str
) -> NDArray[Any] | None:
    """None if the cube lacks the variable, or some of the classes that are needed of it."""
    if name not in cube.variables:
        return None
    axes = CLASS_AXES & set(VARIABLES[name].dims)
    if all(np.array_equal(cube[axis].values, classes) for axis in axes):
        return values_of(cube, name)
    if axes == {"label"} and label is not None:
        return _for_every_class(cube, classes, label, values_of(cube, name))
    return None


def _for_every_class(
    cube: xr.Dataset, classes: NDArray[np.object_], label: str | None, values: NDArray[Any]
) -> NDArray[Any]:
    """With the last axis in the order of `classes`, and NaN for those that the cube lacks."""
    positions = cube.indexes["label"].get_indexer(classes)
    is_held = positions >= 0
    if label is None and not is_held.all():
        raise InputError("This needs every class. Pass the whole cube, and `label=` for one.")
    return np.where(is_held, values[..., positions], np.nan)
