"""Choosing a metric, model, size, depth or class of a cube, by the name a person would give it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import xarray as xr

from lcurve.analysis.cube_access import is_done, outcome_of, with_all_axes
from lcurve.analysis.families import candidates
from lcurve.analysis.scores.estimates import Scores
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.metric import OPTIONS, Metric
from lcurve.outcomes.user_metric import UserMetric
from lcurve.signatures import Values, spell_out, with_parameters
from lcurve.text import class_option, joined, listing, suggestion
from lcurve.ties import first_least

MetricLike = str | Metric | Callable[[Any, Any], Any] | None
Result = TypeVar("Result")

_NOUNS = {"model": "model", "N": "size", "depth": "depth", "label": "class"}
_METRIC_ENTRIES = {
    "metric": "A metric's name, or a function of (truth, prediction). By default, the outcome's.",
    **OPTIONS,
}


def choose(cube: xr.Dataset, axis: str, written: Any) -> Any:
    """The label on `axis` that `written` names. A size may be "max", a depth "10k" or "full"."""
    labels = cube[axis].values.ravel().tolist() if axis in cube.coords else []
    text = depth_label(parse_depth(written)) if axis == "depth" else str(written)
    if axis == "N" and text == "max":
        return max(labels)
    by_text = {label_text(axis, label): label for label in labels}
    if text in by_text:
        return by_text[text]
    remedy = (
        f"It has {', '.join(by_text) or 'none'}."
        if axis in ("N", "depth") or not labels
        else suggestion(text, by_text)
    )
    raise InputError(f"The cube has no {_NOUNS[axis]} {text!r}. {remedy}")


def label_text(axis: str, label: Any) -> str:
    return depth_label(label) if axis == "depth" else str(label)


def narrow(cube: xr.Dataset, **chosen: Any) -> xr.Dataset:
    """Keep only the chosen label of each axis, and every axis. None keeps all the labels."""
    return cube.sel(
        {axis: [choose(cube, axis, label)] for axis, label in chosen.items() if label is not None}
    )


def require_results(cube: xr.Dataset) -> None:
    if not is_done(cube).any():
        raise InputError(
            f"No cell of {listing(cube['model'].values)} is finished at the sizes and depths asked "
            "for. Wait for `lcurve run`, or see why cells failed with `lcurve failures`."
        )


def furthest(cube: xr.Dataset, **chosen: Any) -> xr.Dataset:
    """Narrow the cube; an axis given as None goes to its largest label that has results."""
    cube = narrow(cube, **chosen)
    require_results(cube)
    for axis in chosen:
        done = is_done(cube)
        started = done.any([other for other in done.dims if other != axis])
        cube = cube.sel({axis: [cube[axis].values[started.values].max()]})
    return cube


def contenders(cube: xr.Dataset, *, N: Any = None, depth: Any = None) -> xr.Dataset:
    """The models that are not controls, by default at the largest size and depth with results."""
    require_results(cube)
    started = cube.sel(model=is_done(cube).any(["N", "depth", "fold"]))
    return furthest(started.sel(model=candidates(started)), depth=depth, N=N)


def best_model(cube: xr.Dataset, metric: MetricLike = None) -> str:
    """The contender with the best score. To quote that score, see `best_of`."""
    found, cells = find_metric(cube, metric), contenders(cube)
    shortfall = found.shortfall(Scores(cells, found).estimate.ravel())
    return str(cells["model"].values[first_least(shortfall)])


def model_or_best(cube: xr.Dataset, model: str | None, metric: MetricLike = None) -> str:
    return best_model(cube, metric) if model is None else choose(cube, "model", model)


def find_metric(
    cube: xr.Dataset,
    metric: MetricLike = None,
    *,
    label: Any = None,
    at_specificity: float | None = None,
    at_sensitivity: float | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    each_class: bool = False,
) -> Metric:
    """A metric of the cube's outcome, with its options checked and bound.

    With `each_class`, a per-class metric may stay without a label, for `by_class` to fill in.
    """
    outcome = outcome_of(with_all_axes(cube))
    found = _declared(outcome, metric, label).with_options(
        outcome, label=label, at_specificity=at_specificity, at_sensitivity=at_sensitivity,
        prevalence=prevalence, horizon=horizon,
    )  # fmt: skip
    if found.label is not None:
        choose(cube, "label", found.label)
    elif found.per_class and not each_class:
        classes = cube["label"].values.ravel().tolist()
        if len(classes) > 1:
            raise InputError(
                f"{found.name} belongs to one class: give it as {class_option()}. "
                f"{suggestion('', classes)}"
            )
        return found.with_options(outcome, label=classes[0])
    return found


def _declared(outcome: Outcome, metric: MetricLike, label: Any) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        return UserMetric.of(metric, outcome, label)
    name = outcome.default_metric if metric is None else str(metric)
    if name in outcome.metrics:
        return outcome.metrics[name]
    if others := [kind.noun for kind in OUTCOMES.values() if name in kind.metrics]:
        raise InputError(
            f"{name} is a metric for {joined(others)}, and this cube predicts {outcome.noun}. "
            f"Choose from {listing(outcome.metrics, limit=20)}."
        )
    raise InputError(f"{metric!r} is not a metric. {suggestion(name, outcome.metrics)}")


def by_class(cube: xr.Dataset, metric: Metric, table: Callable[[Metric], xr.Dataset]) -> xr.Dataset:
    """The table of a metric; or those of every class along `label`, if it lacks one."""
    if not metric.per_class or metric.label is not None:
        result = table(metric)
        return result if metric.label is None else result.assign_coords(label=metric.label)
    labels = cube["label"].values
    tables = [table(find_metric(cube, metric, label=label)) for label in labels]
    shared = ("folds", "folds_failed", "folds_planned", "n_train")
    own = [str(name) for name in tables[0].data_vars if name not in shared]
    result = xr.concat(tables, "label", own, "minimal", "override", join="override")
    result.attrs["title"] = metric.describe()
    return result.assign_coords(label=labels).transpose(..., "label")


@overload
def takes_metric(function: Callable[..., Result]) -> Callable[..., Result]: ...
@overload
def takes_metric(
    *, each_class: bool
) -> Callable[[Callable[..., Result]], Callable[..., Result]]: ...
def takes_metric(function: Any = None, *, each_class: bool = False) -> Any:
    """Let a function of a cube and a bound `metric` be called with a name and the metric's options.

    The options join its signature as keywords, and its docstring in place of {metric}.
    """
    if function is None:
        return partial(takes_metric, each_class=each_class)
    declared = inspect.signature(find_metric).parameters
    kind = inspect.signature(function).parameters["metric"].kind

    def bound_metric(chosen: Values, others: Values) -> Metric:
        return find_metric(others["cube"], **chosen, each_class=each_class)

    spelled_out = spell_out(
        function,
        "metric",
        here=[declared["metric"].replace(kind=kind)],
        last=[declared[name] for name in OPTIONS],
        build=bound_metric,
    )
    spelled_out.__doc__ = with_parameters(function.__doc__, _METRIC_ENTRIES, "{metric}")
    return spelled_out
