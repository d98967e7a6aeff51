"""A metric at sizes and depths that the pilot did not measure, and where its curve levels off."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve.analysis.cube_access import SURFACE, is_done, with_all_axes
from lcurve.analysis.findings import confounding, usable_depths
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.curves import Curves
from lcurve.analysis.forecast.enough import enough_reads, enough_samples
from lcurve.analysis.forecast.posterior import Posterior
from lcurve.analysis.forecast.reads import Reads
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.intervals import check_probability
from lcurve.analysis.selection import choose, narrow, takes_metric
from lcurve.arrays import Floats, Mask
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.text import option

LARGEST_N = 10**9
# How many times the largest measured size a design or a plateau may need, unless told otherwise.
FURTHEST = 10
# A forecast shows these multiples of the largest measured size, unless told otherwise.
SHOWN_MULTIPLES = (2, 4)
# A back-test leaves at least this many sizes to forecast from, unless told otherwise.
FEWEST_SHOWN = 3
_VALUES = ("estimate", "lower", "upper")
_PLATEAU_COLUMNS = (
    *("model", "plateau", "lower", "upper", "gain", "N", "extrapolated", "depth", "depth_loss"),
    *("folds", "folds_planned", "reason"),
)
Sizes = int | str | Iterable[int | str] | None
Depths = str | float | Iterable[str | float] | None


class Forecaster:
    """The posterior of one metric of a cube, and where each model has been measured.

    Models go by their position in `models`.
    """

    def __init__(
        self, cube: xr.Dataset, metric: Metric, known: dict[Metric, Curves] | None = None
    ) -> None:
        """`known` is as for `Curves.of`."""
        cube = with_all_axes(cube)
        for axis in ("N", "depth"):
            if not cube.indexes[axis].is_monotonic_increasing:
                cube = cube.sortby(axis)
        self.cube = cube
        self.metric = metric
        self.models = [str(name) for name in cube["model"].values]
        self.reads = Reads(cube)
        self.curves = Curves.of(cube, metric, known)
        self.posterior = Posterior(self.curves)
        self.scale = self.curves.scale
        self._has_value = np.isfinite(self.curves.angle)
        self._folds = is_done(cube).sum("fold").transpose(*SURFACE).values

    def sizes(self, model: int) -> NDArray[np.int64]:
        return self.cube["N"].values[self._has_value[model].any(axis=1)]

    def depths(self, model: int) -> Floats:
        """Those measured, and round numbers between them."""
        choices = self.reads.choices()
        return choices[self.spans(model, choices)]

    def spans(self, model: int, depths: Floats) -> Mask:
        measured = self.reads.measured[self._has_value[model].any(axis=0)]
        return (depths >= measured.min(initial=np.inf)) & (depths <= measured.max(initial=0))

    def is_outside(self, model: int, N: Any, depth: Floats) -> Mask:
        """Whether each pair lacks measured points around it, which makes it an extrapolation."""
        rows, columns = np.nonzero(self._has_value[model])
        point_sizes = self.cube["N"].values[rows]
        point_depths = self.reads.measured[columns]
        # With a last axis of measured points.
        is_smaller = point_sizes <= N[..., None]
        is_larger = point_sizes >= N[..., None]
        is_larger_and_deeper = is_larger & (point_depths >= depth[..., None])
        is_larger_and_shallower = is_larger & (point_depths <= depth[..., None])
        sides = (is_smaller, is_larger_and_deeper, is_larger_and_shallower)
        is_surrounded = np.all([side.any(axis=-1) for side in sides], axis=0)
        return np.asarray(~is_surrounded)

    def folds(self, model: int) -> int:
        """The fewest behind any of the model's points."""
        return min(self._folds[model][self._has_value[model]].tolist(), default=0)

    def reason(self, model: int) -> str:
        """Why there is no forecast, or "" if there is one."""
        if model in self.posterior.smooth:
            return ""
        return f"no finished fold has a value for {self.metric.describe()}"

    def predict(self, model: int, N: Any, depth: Floats) -> Belief:
        return self.posterior.predict(model, np.asarray(N, float), self.reads.position(depth))

    def surface(self, sizes: NDArray[np.int64], depths: Floats, level: float) -> xr.Dataset:
        check_probability("level", level)
        N, depth = np.meshgrid(sizes, depths, indexing="ij")
        models = range(len(self.models))
        values = {name: np.full((len(models), *N.shape), np.nan) for name in _VALUES}
        for model in self.posterior.smooth:
            kept = self.spans(model, depth)
            interval = self.predict(model, N[kept], depth[kept]).interval(self.scale, level)
            for name, part in zip(_VALUES, interval, strict=True):
                values[name][model, kept] = part
        return xr.Dataset(
            {
                **{name: (SURFACE, array) for name, array in values.items()},
                "extrapolated": (SURFACE, [self.is_outside(model, N, depth) for model in models]),
                "reason": ("model", np.array([self.reason(model) for model in models], object)),
                "folds": ("model", [self.folds(model) for model in models]),
                "folds_planned": ("model", [self.cube.sizes["fold"]] * len(models)),
            },
            {"model": self.cube["model"].values, "N": sizes, "depth": depths},
            _described(self.metric) | {"level": level},
        )


def at_usable_depths(cube: xr.Dataset) -> xr.Dataset:
    """Without the depths at which library size gives the outcome away, unless that is all."""
    cube = with_all_axes(cube)
    usable = usable_depths(cube)
    return cube.sel(depth=usable) if 0 < len(usable) < cube.sizes["depth"] else cube


@takes_metric
def forecast(
    cube: xr.Dataset,
    metric: Metric,
    *,
    N: Sizes = None,
    depth: Depths = None,
    level: float = 0.95,
    model: str | None = None,
) -> xr.Dataset:
    """What each model would score at other sizes and depths.

    Parameters
    ----------
    {metric}
    N
        Training sizes. By default those measured, with twice and four times the largest.
    depth
        Reads per sample, within the range measured. By default the measured depths.
    level
        The chance that the interval holds the true mean score.
    model
        Only this model. The others still inform its forecast.

    Returns
    -------
    xarray.Dataset
        `estimate`, `lower` and `upper` over (model, N, depth). `extrapolated` marks sizes outside
        those measured. A model without results has NaN, and a `reason`.

    Examples
    --------
    >>> found = cube.lcurve.forecast("auc", N=[40, 400], depth="100k", model="enet")
    >>> found["extrapolated"].squeeze().values.tolist()
    [False, True]
    """
    whole = Forecaster(cube, metric)
    measured = whole.cube["N"].values
    if N is None:
        N = [*measured, *(multiple * measured[-1] for multiple in SHOWN_MULTIPLES)]
    sizes = parse_sizes(N, largest=measured[-1])
    depths = whole.reads.parse(depth)
    result = whole.surface(sizes, depths, level)
    usable = at_usable_depths(whole.cube)
    if usable.sizes["depth"] < whole.cube.sizes["depth"]:
        # What deeper libraries give away must not be expected of the shallower ones.
        honest = Forecaster(usable, metric).surface(sizes, depths, level)
        for name in _VALUES:
            result[name] = honest[name].fillna(result[name])
    return _like(narrow(result, model=model), cube, keep_depth=depth is not None)


@takes_metric
def backtest(
    cube: xr.Dataset,
    metric: Metric,
    *,
    hide: int | None = None,
    level: float = 0.95,
    model: str | None = None,
) -> xr.Dataset:
    """Hide the largest sizes, forecast them from the rest, and compare with what was measured.

    Both sides come from one cohort, so this checks the curve's shape and not its level.

    Parameters
    ----------
    {metric}
    hide
        How many sizes to hide. By default those above half the largest, leaving three.
    level
        The level of the forecasts' intervals.
    model
        Only this model. The others still inform its forecast.

    Returns
    -------
    xarray.Dataset
        As `forecast`, with what was `observed`, the `error`, whether it was `covered`, and
        `last_value`, the rival forecast that repeats the largest size still shown.

    Examples
    --------
    >>> cube.lcurve.backtest(hide=1)["N"].values.tolist()
    [96]
    """
    whole = with_all_axes(cube).sortby(["N", "depth"])
    is_begun = is_done(whole).any(["model", "depth", "fold"]).values
    sizes = whole["N"].values[is_begun] if is_begun.any() else whole["N"].values
    if hide is None:
        in_last_doubling = int(np.count_nonzero(sizes > sizes[-1] / 2))
        hide = max(min(in_last_doubling, len(sizes) - FEWEST_SHOWN), 1)
    elif not isinstance(hide, int | np.integer) or not 1 <= hide < len(sizes):
        raise InputError(
            f"{option('hide')} is {hide!r}, and the cube has {len(sizes)} sizes. "
            "Give a whole number from 1 up that leaves some of them."
        )
    shown = sizes[: max(len(sizes) - hide, 1)]
    hidden = sizes[-hide:]
    blind = Forecaster(whole.sel(N=shown), metric)
    result = blind.surface(hidden, blind.reads.measured, level).drop_vars("extrapolated")
    if len(sizes) == 1:
        result["reason"][:] = "with one size measured, there is none to hide"
        result = result.assign({name: xr.full_like(result[name], np.nan) for name in _VALUES})

    scores = Scores(whole, metric)
    measured = xr.DataArray(scores.estimate, {axis: whole[axis] for axis in SURFACE}, SURFACE)
    observed = measured.sel(N=hidden)
    last_value = measured.sel(N=shown[-1], drop=True)
    is_point = scores.folds_done > 0
    fewest_folds = scores.folds_done.min(axis=(1, 2), where=is_point, initial=whole.sizes["fold"])
    largest_shown = [blind.sizes(model).max(initial=0) for model in range(len(blind.models))]
    result = result.assign(
        observed=observed,
        error=result["estimate"] - observed,
        last_value=last_value.broadcast_like(observed),
        covered=(result["lower"] <= observed) & (observed <= result["upper"]),
        fitted_up_to=("model", largest_shown),
        folds=np.minimum(result["folds"], fewest_folds),
    )
    return _like(narrow(result, model=model), cube, keep_depth=False)


@takes_metric
def plateau(
    cube: xr.Dataset,
    metric: Metric,
    *,
    margin: float | None = None,
    assurance: float = 0.8,
    model: str | None = None,
) -> pd.DataFrame:
    """Where each curve levels off, and the size and depth that are enough.

    Parameters
    ----------
    {metric}
    margin
        How much may be given up, in the metric's own units. By default 0.02, or 2% of the best
        score for a metric that can exceed 1.
    assurance
        The chance that each bound holds.
    model
        Only this model. The others still inform its forecast.

    Returns
    -------
    pandas.DataFrame
        A row for each model. `plateau`, with its 95% interval, is the score as N grows without
        limit, and `gain` the most that this adds to the largest size measured. `N` is the least
        size within the margin of the plateau; NaN if that is over ten times the pilot. `depth` is
        the least measured one within the margin of the deepest, for studies of up to four times the
        pilot, and `depth_loss` the most that it loses. A model that the pilot cannot tell from
        chance has no plateau, but a `reason`.

    Examples
    --------
    >>> table = cube.lcurve.plateau("auc", margin=0.01)
    """
    if margin is not None and not 0 < margin < metric.high - metric.low:
        raise InputError(
            f"{option('margin')} is {margin!r}. Give it above 0 and in the metric's own units, "
            "such as 0.02."
        )
    check_probability(option("assurance"), assurance)
    found = Forecaster(at_usable_depths(cube), metric)
    if margin is None:
        best_angle = np.fmax.reduce(found.curves.angle, axis=None)
        margin = metric.negligible_loss(float(found.scale.value(best_angle)))
    names = found.models if model is None else [choose(found.cube, "model", model)]
    is_confounded = confounding(cube) is not None
    rows = []
    for name in names:
        position = found.models.index(name)
        row = {
            "model": name,
            "extrapolated": False,
            "folds": found.folds(position),
            "folds_planned": found.cube.sizes["fold"],
            "reason": _why_no_plateau(found, position, is_confounded),
        }
        if not row["reason"]:
            row |= _size_columns(found, position, margin, assurance)
            row |= _depth_columns(found, position, margin, assurance)
        rows.append(row)
    result = pd.DataFrame(rows, columns=_PLATEAU_COLUMNS)
    result.attrs = _described(metric) | {"margin": margin, "assurance": assurance}
    return result


def _why_no_plateau(found: Forecaster, model: int, is_confounded: bool) -> str:
    """A curve that has not begun to rise says nothing of where it will level off."""
    if is_confounded:
        return "the pilot cannot tell the outcome from a technical cause"
    if reason := found.reason(model):
        return reason
    return "" if found.posterior.beats_chance(model) else "the pilot cannot tell it from chance"


def _size_columns(found: Forecaster, model: int, margin: float, assurance: float) -> dict:
    measured = found.sizes(model)
    largest = measured[-1]
    sizes = np.append(round_sizes(measured[0], FURTHEST * largest, measured), np.inf)
    enough = enough_samples(found.posterior, model, sizes, margin, assurance)
    needed = sizes[enough.first]
    at_plateau = found.predict(model, sizes[-1:], found.depths(model)[-1:])
    limit, lower, upper = at_plateau.interval(found.scale, 0.95)
    return {
        "plateau": limit.item(),
        "lower": lower.item(),
        "upper": upper.item(),
        "gain": max(enough.given_up[sizes == largest].item(), 0),
        "N": needed if np.isfinite(needed) else np.nan,
        "extrapolated": needed > largest,
    }


def _depth_columns(found: Forecaster, model: int, margin: float, assurance: float) -> dict:
    # Between measured depths, such a bound was found to hold too seldom.
    depths = np.intersect1d(found.depths(model), found.reads.measured)
    if len(depths) < 2:
        return {}
    reads = found.reads.position(depths)
    largest = found.sizes(model)[-1]
    enough = enough_reads(found.posterior, model, reads, largest, margin, assurance)
    return {"depth": depths[enough.first], "depth_loss": enough.given_up[enough.first]}


def round_sizes(smallest: int, largest: int, measured: Iterable[int]) -> NDArray[np.int64]:
    """Round numbers at most 5% apart, with the ends and the measured sizes between them.

    >>> round_sizes(94, 130, [111, 500]).tolist()
    [94, 96, 98, 100, 105, 110, 111, 115, 120, 125, 130]
    """
    one_decade = [*range(20, 50), *range(50, 100, 2), *range(100, 200, 5)]
    rounded = [size * 10**power for power in range(8) for size in one_decade]
    sizes = np.unique([*range(2, 20), *rounded, smallest, largest, *measured]).astype(np.int64)
    return sizes[(smallest <= sizes) & (sizes <= largest)]


def parse_sizes(written: Any, name: str = "N", largest: int | None = None) -> NDArray[np.int64]:
    """Training sizes in order. "max" stands for `largest`, if that is given.

    >>> parse_sizes([3000, 1.5e3, "max"], largest=80).tolist()
    [80, 1500, 3000]
    """
    given = np.ravel(np.array(written, dtype=object))
    sizes = [largest if largest and size == "max" else size for size in given]
    sizes = [float(size) if str(size).isdecimal() else size for size in sizes]
    if not sizes:
        raise InputError(f"{name} is empty. Give at least one number of samples, or leave it out.")
    for size in sizes:
        if not isinstance(size, Real) or not 2 <= float(size) <= LARGEST_N or size % 1:
            raise InputError(
                f"{name} holds {size!s}. Give whole numbers of samples from 2 to {LARGEST_N:,}."
            )
    return np.unique(np.array(sizes, dtype=np.int64))


def _described(metric: Metric) -> dict[Any, Any]:
    return {"metric": metric.name, "label": metric.label or "", "title": metric.describe()}


def _like(result: xr.Dataset, cube: xr.Dataset, keep_depth: bool) -> xr.Dataset:
    axes = ["model"] if keep_depth else ["model", "depth"]
    return result.squeeze([axis for axis in axes if axis not in cube.dims])
