"""One score for each stage, beside what the stage before forecast for the same point."""

from dataclasses import replace

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import is_done
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.families import candidates, identities
from lcurve.analysis.forecast.forecasts import at_usable_depths, forecast
from lcurve.analysis.scores.summary import summary
from lcurve.analysis.selection import best_model, contenders
from lcurve.depths import depth_label
from lcurve.errors import InputError
from lcurve.outcomes import kind_of
from lcurve.question import Question
from lcurve.store.schema import attribute
from lcurve.studies.folder import StudyFolder
from lcurve.studies.record import Measurement, Record, Stage


def with_measurement(stage: Stage, cube: xr.Dataset, folder: StudyFolder, record: Record) -> Stage:
    """The stage with its score, which is worked out from its cube if it has none yet."""
    if stage.measurement is not None:
        return stage
    before = record.stages.get(stage.number - 1)
    earlier = None
    if before is None or before.is_continued:
        earlier = folder.earlier_cube(stage.number - 1)
    asked = Question(**record.question if stage.question is None else stage.question)
    try:
        return replace(stage, measurement=measure(cube, asked, earlier))
    except InputError:  # as when nothing is finished, or the question is about another outcome
        return stage


def measure(cube: xr.Dataset, asked: Question, earlier: xr.Dataset | None) -> Measurement:
    """The best model's score at the largest size, and the greatest depth that a design may use.

    The model and depth are among those that the earlier stage could forecast, if there are any.
    """
    metric = metric_of(cube, asked)
    cube = at_usable_depths(cube)
    if asked.model in cube["model"].values:
        cube = cube.sel(model=[asked.model])
    foreseen = [] if earlier is None else _models_foreseen(cube, earlier)
    if earlier is not None and foreseen:
        cube = cube.sel(model=foreseen)
        is_foreseen = cube["depth"] <= at_usable_depths(earlier)["depth"].max()
        if is_foreseen.any():
            cube = cube.sel(depth=is_foreseen)
    point = contenders(cube).sel(model=[best_model(cube, metric)])
    model, N, depth = (point[axis].item() for axis in ("model", "N", "depth"))
    found = summary(point, metric)
    measurement = Measurement(
        metric=metric.describe(),
        model=model,
        N=N,
        depth=depth_label(depth),
        within_batches=bool(found.attrs["within_batches"]),
        estimate=_number(found["estimate"]),
        lower=_number(found["lower"]),
        upper=_number(found["upper"]),
    )
    if earlier is None or not foreseen:
        return measurement
    try:
        ahead = forecast(earlier, metric_of(earlier, asked), N=N, depth=depth, model=model)
    except InputError:  # The earlier stage lacks that depth, or that class.
        return measurement
    return replace(
        measurement,
        forecast=_number(ahead["estimate"]),
        forecast_lower=_number(ahead["lower"]),
        forecast_upper=_number(ahead["upper"]),
    )


def _models_foreseen(cube: xr.Dataset, earlier: xr.Dataset) -> list[str]:
    """The candidates with results that both stages define alike, for the same outcome."""
    columns = kind_of(cube.attrs).keys
    now, before = attribute(cube, "cohort"), attribute(earlier, "cohort")
    if any(now[key] != before.get(key) for key in columns):
        return []
    defined_now, defined_before = identities(cube), identities(earlier)
    return [
        name
        for name in candidates(cube)
        if defined_now[name] == defined_before.get(name) and is_done(cube).sel(model=name).any()
    ]


def _number(value: xr.DataArray) -> float | None:
    """JSON has no NaN."""
    number = float(value.item())
    return number if np.isfinite(number) else None
