"""Reading a cube, or a selection from one, whatever its outcome and however much is finished."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.arrays import Floats
from lcurve.cohort.dataset import SIMULATED, SOURCE
from lcurve.errors import InputError
from lcurve.outcomes import kind_of
from lcurve.outcomes.base import Outcome
from lcurve.store.schema import AXES, CELL, VARIABLES, Status, attribute
from lcurve.sweep.schemes import SCHEMES
from lcurve.sweep.sizes import is_unfilled
from lcurve.sweep.splits import Scheme

SURFACE = CELL[:-1]
BLOCK_BYTES = 2**24


def with_all_axes(cube: xr.Dataset) -> xr.Dataset:
    """Put back, at length one, the axes that `sel` or `isel` reduced to a single label."""
    of_samples = [v.name for v in kind_of(cube.attrs).variables if v.dims == ("sample",)]
    needed = ("status", "n_train", "is_test", *of_samples, "group", *CELL)
    if absent := [name for name in needed if name not in cube.variables]:
        raise InputError(
            f"This dataset lacks {', '.join(absent)}. Pass the cube from lcurve.open, or a part "
            "of it chosen with .sel or .isel."
        )
    dropped = [axis for axis in AXES if axis in cube.coords and axis not in cube.dims]
    if not dropped:
        return cube
    variables = {
        name: cube[name].variable.set_dims(VARIABLES[name].dims)
        for name in VARIABLES
        if name in cube
    }
    coords = {axis: np.atleast_1d(cube[axis].values) for axis in AXES if axis in cube.coords}
    return xr.Dataset(variables, coords, cube.attrs)


def like_slice(result: xr.Dataset, cube: xr.Dataset) -> xr.Dataset:
    """Drop again the axes that the caller's cube did not have."""
    return result.squeeze([a for a in result.dims if a not in cube.dims and result.sizes[a] == 1])


def values_of(cube: xr.Dataset, name: str) -> NDArray[Any]:
    """A variable's values, with its axes in the schema's order."""
    return _variable(cube, name).transpose(*VARIABLES[name].dims).values


def outcome_of(cube: xr.Dataset) -> Outcome:
    return kind_of(cube.attrs).from_stored(lambda name: values_of(cube, name))


class Origin(NamedTuple):
    """Where a cube's evidence came from, and what its user calls the outcome."""

    source: str | None
    """The public cohort that stands in for a pilot."""
    is_simulated: bool
    outcome_name: str | None

    @property
    def is_pilot(self) -> bool:
        """Whether the samples are the lab's own, and so already paid for."""
        return self.source is None and not self.is_simulated


def origin_of(cube: xr.Dataset) -> Origin:
    cohort = attribute(cube, "cohort") if "cohort" in cube.attrs else {}
    sweep = attribute(cube, "sweep") if "sweep" in cube.attrs else {}
    return Origin(
        source=cohort.get(SOURCE),
        is_simulated=cohort.get(SIMULATED, False),
        outcome_name=sweep.get("data", {}).get("outcome_name"),
    )


def scheme_of(cube: xr.Dataset) -> type[Scheme]:
    return SCHEMES[attribute(cube, "split")["scheme"]]


def is_done(cube: xr.Dataset) -> xr.DataArray:
    """A running sweep writes values before `status`, so only this says which values count."""
    return cube["status"] == Status.DONE


def fold_counts(cube: xr.Dataset) -> dict[str, xr.DataArray]:
    """`folds` and `folds_planned`, which go beside every figure that pools folds."""
    folds = is_done(cube).sum("fold")
    return {"folds": folds, "folds_planned": xr.full_like(folds, cube.sizes["fold"])}


def unfilled_sizes(cube: xr.Dataset) -> dict[int, int]:
    """The sizes that whole groups could not fill, with the samples trained on in the mean."""
    done = values_of(cube, "status") == Status.DONE
    others = tuple(axis for axis, name in enumerate(CELL) if name != "N")
    cells, sizes = done.sum(others), cube["N"].values
    means = (values_of(cube, "n_train") * done).sum(others) / np.maximum(cells, 1)
    groups = np.unique(cube["group"].values.astype(str), return_inverse=True)[1]
    short = (cells > 0) & is_unfilled(sizes, means, groups)
    return {int(size): round(mean) for size, mean in zip(sizes[short], means[short], strict=True)}


def in_blocks(cube: xr.Dataset, name: str) -> Iterator[tuple[int, slice, NDArray[Any]]]:
    """A wide variable, which may not fit in memory, by model and run of folds, as it is stored.

    Each item is the model's position, the folds' positions, and the values over (N, depth, fold,
    ...), with cells that are not finished left blank. Predicted numbers are held to the range of
    their training set, as a locked model's are.
    """
    declared, variable = VARIABLES[name], _variable(cube, name)
    done = values_of(cube, "status") == Status.DONE
    fold_bytes = variable.nbytes // (cube.sizes["model"] * cube.sizes["fold"])
    step = max(BLOCK_BYTES // fold_bytes, 1)
    is_held = name == kind_of(cube.attrs).held_to_range
    for model, start in product(range(len(done)), range(0, cube.sizes["fold"], step)):
        folds = slice(start, start + step)
        finished = done[model, :, :, folds]
        if finished.any():
            block = variable.isel(model=model, fold=folds).load().transpose(*declared.dims[1:])
            mask = finished.reshape(finished.shape + (1,) * (block.ndim - finished.ndim))
            values = np.where(mask, block.values, declared.blank(()))
            if is_held:
                np.clip(values, *_training_ranges(cube, model, folds), out=values)
            yield model, folds, values


def _training_ranges(cube: xr.Dataset, model: int, folds: slice) -> tuple[Floats, Floats]:
    """The least and greatest outcome that each cell learnt from, over (N, depth, fold, 1)."""
    y, enters_at = outcome_of(cube).y, values_of(cube, "enters_at")[folds]
    sizes = cube["N"].values[:, None, None, None]
    is_trained_on = (enters_at > 0) & (enters_at <= sizes)
    lowest = np.where(is_trained_on, y, np.inf).min(axis=-1)
    highest = np.where(is_trained_on, y, -np.inf).max(axis=-1)
    # In a selection of samples the range is unknown, and theirs would give their outcomes away.
    is_known = is_trained_on.sum(axis=-1) == values_of(cube, "n_train")[model, :, :, folds]
    lowest, highest = np.where(is_known, lowest, -np.inf), np.where(is_known, highest, np.inf)
    return lowest[..., None], highest[..., None]


def require_classes(cube: xr.Dataset, analysis: str) -> None:
    kind = kind_of(cube.attrs)
    if not kind.has_classes:
        raise InputError(
            f"{analysis} is about classes, and this cube predicts {kind.noun}. See summary for its "
            "scores, and risk_calibration for predicted against observed values."
        )


def _variable(cube: xr.Dataset, name: str) -> xr.Variable:
    if name not in cube.variables:
        raise InputError(f"This dataset lacks the variable {name!r}. Pass the whole cube.")
    return cube.variables[name]
