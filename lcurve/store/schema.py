"""Every variable of `results.zarr`, declared once. The writer, reader and docs follow this.

A new variable is one row, here or in the outcome that it belongs to. A cube stored before the row
existed opens with `fill` in its place, and gains the array when it is next run.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.outcomes import OUTCOMES, kind_of
from lcurve.outcomes.variables import CELL, Variable, cell_number

if TYPE_CHECKING:
    from lcurve.sweep.work import Result

FORMAT_VERSION = 3

AXES = {
    "model": "object",
    "N": "int64",
    "depth": "float64",
    "fold": "int64",
    "label": "object",
    "predicted": "object",
    "sample": "object",
    "gene": "object",
}


class Status(IntEnum):
    PENDING = 0
    DONE = 1
    FAILED = 2


def place(
    variable: Variable, array: NDArray[Any], index: tuple[int, ...], result: "Result"
) -> None:
    """Replace whatever the cell at `index` held, since a failed cell may be tried again."""
    value = result.values.get(variable.name)
    if variable is STATUS:
        array[index] = Status.FAILED if result.failed else Status.DONE
    elif value is None:
        array[index] = variable.fill
    elif "sample" in variable.dims and len(value) < array.shape[len(CELL)]:
        array[index] = variable.fill
        array[index][result.test] = value
    elif "gene" in variable.dims:
        array[index] = np.unpackbits(value, count=array.shape[-1])
    else:
        array[index] = value


@dataclass(frozen=True)
class Schema:
    """The variables of one cube, apart from `status`."""

    cell_values: tuple[Variable, ...]
    design: tuple[Variable, ...]

    @property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in (STATUS, *self.cell_values, *self.design)}

    @property
    def axes(self) -> list[str]:
        used = {dim for variable in self.variables.values() for dim in variable.dims}
        return [axis for axis in AXES if axis in used]

    def labels(self, axes: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a plan's axes that the variables use. `predicted` repeats `label`."""
        return {name: axes["label" if name == "predicted" else name] for name in self.axes}


STATUS = Variable("status", CELL, "int8", 0, "0 pending, 1 done, 2 failed")

CELL_VALUES = (
    cell_number("fit_seconds", "Seconds spent tuning and fitting"),
    Variable("n_train", CELL, "int32", 0, "Samples trained on: at most N, in whole groups"),
    Variable("settings", CELL, "object", "", "The tuned settings and fit outcomes, as JSON"),
    Variable("grid_edge", CELL, "bool", False, "A tuned setting lies at the edge of its grid"),
    Variable("low_depth_rule", CELL, "bool", False, "Size factors came from pooled genes"),
    Variable("message", CELL, "object", "", "Why the cell failed"),
    Variable("genes_used", (*CELL, "gene"), "bool", False, "The fitted model reads this gene"),
)

DESIGN = (
    Variable("is_test", ("fold", "sample"), "bool", False, "The fold tests this sample"),
    Variable(
        "enters_at",
        ("fold", "sample"),
        "int32",
        -1,
        "The sample is trained on at every N from this one up; -1 for never",
    ),
    Variable("group", ("sample",), "object", "", "The sample's group, or its id if there is none"),
    Variable("batch", ("sample",), "object", "", "The sample's batch; empty if none is named"),
    Variable(
        "counted_share", ("sample",), "float64", np.nan, "Share of sequenced reads that are counted"
    ),
    Variable(
        "reads",
        ("depth", "sample"),
        "float64",
        np.nan,
        "Reads in the first draw; NaN if not counts",
    ),
)

# Every variable that a result store may hold.
VARIABLES = Schema(CELL_VALUES, DESIGN).variables | {
    variable.name: variable for kind in OUTCOMES.values() for variable in kind.variables
}


def schema_of(attributes: Mapping[str, Any]) -> Schema:
    """The variables of the cube that has these attributes."""
    own = kind_of(attributes).variables
    of_cells = [variable for variable in own if variable.dims[: len(CELL)] == CELL]
    of_samples = [variable for variable in own if variable not in of_cells]
    return Schema((*of_cells, *CELL_VALUES), (*of_samples, *DESIGN))


def attribute(cube: xr.Dataset, name: str) -> Any:
    """One of the cube's JSON attributes, decoded."""
    return json.loads(cube.attrs[name])


def blank_cube(axes: Mapping[str, Any], attrs: Mapping[str, Any]) -> xr.Dataset:
    """An in-memory cube with every cell pending."""
    schema = schema_of(attrs)
    coords = {
        name: np.array(list(labels), dtype=AXES[name])
        for name, labels in schema.labels(axes).items()
    }
    variables = {
        name: (
            variable.dims,
            variable.blank(tuple(len(coords[dim]) for dim in variable.dims)),
            {"description": variable.description},
        )
        for name, variable in schema.variables.items()
    }
    return xr.Dataset(variables, coords, {"format_version": FORMAT_VERSION, **attrs})
