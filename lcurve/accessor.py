"""`cube.lcurve`: every analysis and figure as a method of the cube, or of a selection from it."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import xarray as xr

from lcurve.errors import InputError
from lcurve.signatures import Values, keyword, spell_out, with_parameters
from lcurve.text import suggestion

_NARROWING = {
    "model": ("Only this model.", str | None),
    "N": ('Only this training size, or "max".', int | str | None),
    "depth": ('Only this depth, such as "100k" or "full".', float | str | None),
}
_CELL = tuple(_NARROWING)


@dataclass
class _Method:
    """A function of the cube, imported when first used: a summary should not load matplotlib."""

    module: str
    narrows: tuple[str, ...] = ()
    """Axes that the method takes as keywords, to narrow the cube before the function sees it."""
    function: str = ""
    """The function's name, where it is not the method's."""
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.function = self.function or name

    def __get__(self, accessor: "CubeAccessor | None", owner: type) -> Callable[..., Any]:
        function = getattr(import_module(f"lcurve.{self.module}"), self.function)
        if accessor is None:
            return function  # type: ignore[no-any-return]
        declared = inspect.signature(function)
        _cube, *options = declared.parameters.values()
        axes = [axis for axis in self.narrows if axis not in declared.parameters]

        def method(given: Values) -> Any:
            chosen = {axis: given.pop(axis, None) for axis in axes}
            return _call(function, accessor._cube, chosen, given)

        method.__name__ = self.name
        method.__annotations__["return"] = declared.return_annotation
        method.__doc__ = function.__doc__
        if axes:
            described = {axis: _NARROWING[axis][0] for axis in axes}
            method.__doc__ = with_parameters(function.__doc__, described)
        narrowing = [keyword(axis, _NARROWING[axis][1], None) for axis in axes]
        return spell_out(method, "given", here=options, last=narrowing)


@xr.register_dataset_accessor("lcurve")
class CubeAccessor:
    """Tables come back as plain xarray or pandas objects, and plots as matplotlib's."""

    summary = _Method("analysis.scores.summary", _CELL)
    baseline = _Method("analysis.scores.summary")
    best_of = _Method("analysis.scores.summary")
    compare = _Method("analysis.scores.compare", _CELL)
    above_chance = _Method("analysis.scores.controls", ("depth",))
    added_value = _Method("analysis.design.designs", ("depth",))
    tolerance = _Method("analysis.scores.varied", ("N", "depth"))
    vary = _Method("analysis.scores.varied", ("N", "depth"))
    smallest = _Method("analysis.scores.varied", ("N", "depth"))

    forecast = _Method("analysis.forecast.forecasts")
    backtest = _Method("analysis.forecast.forecasts")
    plateau = _Method("analysis.forecast.forecasts")
    design = _Method("analysis.design.designs")
    frontier = _Method("analysis.design.designs")
    validation_size = _Method("analysis.design.validation_size")

    gene_use = _Method("analysis.fits.gene_use", _CELL)
    top_genes = _Method("analysis.fits.gene_use", _CELL)
    stability = _Method("analysis.fits.gene_use", _CELL)
    confusion = _Method("analysis.fits.mistakes", _CELL)
    misclassified = _Method("analysis.fits.mistakes")
    calibration = _Method("analysis.fits.probabilities", _CELL)
    roc = _Method("analysis.fits.roc", _CELL)
    risk_calibration = _Method("analysis.fits.roc", _CELL)
    settings = _Method("analysis.fits.tuned_settings", _CELL)
    failures = _Method("analysis.fits.tuned_settings", _CELL)

    plot = _Method("report.figures.curves", function="plot_curves")
    plot_classes = _Method("report.figures.curves")
    plot_depths = _Method("report.figures.curves")
    overview = _Method("report.figures.curves")
    plot_heatmap = _Method("report.figures.maps")
    plot_confusion = _Method("report.figures.maps")
    plot_stability = _Method("report.figures.diagnostics")
    plot_calibration = _Method("report.figures.diagnostics")
    plot_tolerance = _Method("report.figures.diagnostics")
    plot_vary = _Method("report.figures.diagnostics")
    plot_backtest = _Method("report.figures.diagnostics")
    plot_added_value = _Method("report.figures.diagnostics")
    plot_roc = _Method("report.figures.predictions")
    plot_risk_calibration = _Method("report.figures.predictions")
    plot_predictions = _Method("report.figures.predictions")
    plot_frontier = _Method("report.figures.budgets")
    plot_chance = _Method("report.figures.budgets")
    report = _Method("report.page.document", function="write_report")

    def __init__(self, cube: xr.Dataset) -> None:
        self._cube = cube

    @property
    def explain(self) -> "_Explained":
        """The same analyses as the terminal and the report word them.

        Each takes the arguments of the method of its name, and returns an `Answer`, which prints
        as a heading, a table and notes.

        Examples
        --------
        >>> print(cube.lcurve.explain.design(target=0.5, sample_cost=150))  # doctest: +ELLIPSIS
        Trivial. A rule that ignores the data would already reach an accuracy of at...
        """
        return _Explained(self)


class _Explained:
    def __init__(self, accessor: CubeAccessor) -> None:
        self._accessor = accessor

    def __dir__(self) -> list[str]:
        answers = vars(import_module("lcurve.report.answers"))
        methods = {name for name, it in vars(CubeAccessor).items() if isinstance(it, _Method)}
        return [name for name in methods if callable(answers.get(name))]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in dir(self):
            raise AttributeError(f"{name!r} has no explanation. {suggestion(name, dir(self))}")
        method: _Method = replace(vars(CubeAccessor)[name], module="report.answers")
        return method.__get__(self._accessor, CubeAccessor)


def _call(
    function: Callable[..., Any],
    selection: xr.Dataset,
    chosen: Values,
    given: Values,
) -> Any:
    from lcurve.analysis.cube_access import like_slice, with_all_axes
    from lcurve.analysis.selection import narrow

    cube = _as_opened_by_lcurve(with_all_axes(selection))
    _refuse_chosen_samples(cube)
    result = function(narrow(cube, **chosen), **given)
    return like_slice(result, selection) if isinstance(result, xr.Dataset) else result


def _as_opened_by_lcurve(cube: xr.Dataset) -> xr.Dataset:
    """`xarray.open_zarr` is lazy, has NumPy's own strings, and leaves appended labels unsorted."""
    changed = {}
    for name, variable in cube.variables.items():
        is_wide = "model" in variable.dims and {"sample", "gene"} & set(variable.dims)
        if variable.dtype.kind == "T":
            changed[name] = (variable.dims, variable.values.astype(object))
        elif variable.chunks and not is_wide:
            changed[name] = (variable.dims, variable.values)
    cube = cube.assign(changed)
    unsorted = [axis for axis in ("N", "depth") if not cube.indexes[axis].is_monotonic_increasing]
    return cube.sortby(unsorted) if unsorted else cube


def _refuse_chosen_samples(cube: xr.Dataset) -> None:
    recorded = json.loads(cube.attrs.get("cohort", "{}")).get("n_samples", cube.sizes["sample"])
    if cube.sizes["sample"] != recorded:
        raise InputError(
            f"This selection holds {cube.sizes['sample']:,} of the {recorded:,} samples, but the "
            "stored scores cover them all. Pass the cube with every sample, or score the chosen "
            "ones yourself from `prediction` and `truth`."
        )
