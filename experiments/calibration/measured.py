"""The table of measured curves, from which the prior is fitted without any cohort.

A row is one metric of one model at one size and depth, in a pilot or (pilot -1) in the whole
cohort. Columns from `size` on are those of `lcurve.analysis.forecast.curves.Curves`.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from experiments.calibration import sweeps
from experiments.calibration.tasks import TASKS, Task
from lcurve.analysis.cube_access import outcome_of
from lcurve.analysis.forecast.curves import Curves
from lcurve.analysis.forecast.scale import Scale
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.metric import Metric

TABLE = Path(__file__).parent / "curves.csv.xz"
TRUTH = -1
CELL = ["model", "N", "depth"]


def metrics(cube: xr.Dataset, task: Task) -> dict[str, Metric]:
    """Some of every family. Those about one class are about the cohort's rarest."""
    asked: dict[str, dict[str, Any]]
    match task.outcome:
        case "classes":
            whole = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "log_loss", "brier")
            one = {"label": cube["label"].values[task.rarest_class]}
            asked = {name: {} for name in whole} | {"recall": one, "precision": one}
            asked |= {"sensitivity": one | {"at_specificity": 0.9}, "calibration_slope": one}
        case "response":
            asked = {name: {} for name in ("r2", "rmse", "mae", "calibration_slope")}
        case _:
            by = {"horizon": task.horizon}
            asked = {"concordance": {}, "auc": by, "brier": by, "calibration_slope": {}}
    found = {}
    for name, options in asked.items():
        with suppress(InputError):  # a small pilot may have too few events before the horizon
            found[name] = find_metric(cube, name, **options)
    return found


def rows_of(cube: xr.Dataset, task: Task, pilot: int) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([cube[axis].values for axis in CELL], names=CELL)
    tables = []
    for name, metric in metrics(cube, task).items():
        scores = Scores(cube, metric)
        columns: dict[str, Any] = {"value": scores.estimate, "size": scores.n_train.round()}
        if pilot != TRUTH:
            curves = Curves.from_scores(scores)
            columns |= {"method": np.array(curves.methods)[:, None, None], "reads": curves.reads}
            columns |= {"sd": curves.variance**0.5, "repeats": curves.repeats}
            columns |= {"depth_sd": curves.depth_variance[:, None] ** 0.5}
            columns |= {"pair_sd": curves.pair_variance**0.5, "baseline": curves.baseline}
            columns |= {"family": curves.family, **vars(curves.scale)}
        flat = {
            key: np.broadcast_to(it, scores.estimate.shape).ravel() for key, it in columns.items()
        }
        tables.append(pd.DataFrame(flat, index).reset_index().assign(metric=name))
    keys = {"task": task.name, "pilot": pilot, "samples": cube.sizes["sample"]}
    keys["outcome"] = outcome_of(cube).name
    table = pd.concat(tables).assign(**keys)
    return table[[*keys, "metric", *table.columns.drop([*keys, "metric"])]]


def collect() -> pd.DataFrame:
    """The rows of every cube that `sweeps` has kept."""
    tables = []
    for task in TASKS:
        swept = sweeps.kept(task, "pilot")
        for number, path in [*sweeps.kept(task, "truth"), *swept] if swept else []:
            scored = path.with_suffix(".rows")
            if not scored.exists():
                rows_of(sweeps.load(path), task, number).to_pickle(scored)
            tables.append(pd.read_pickle(scored))
    return pd.concat(tables, ignore_index=True)


def write(table: pd.DataFrame) -> None:
    rounded = table.round({"sd": 3, "depth_sd": 3, "pair_sd": 3, "reads": 0, "repeats": 1})
    rounded.to_csv(TABLE, index=False, float_format="%.4g")


def read() -> pd.DataFrame:
    return pd.read_csv(TABLE)


@dataclass(frozen=True)
class Truth:
    """One metric of a whole cohort."""

    rows: pd.DataFrame

    @cached_property
    def surface(self) -> xr.DataArray:
        return self.rows.set_index(CELL)["value"].to_xarray()

    @property
    def largest(self) -> int:
        return int(self.rows["N"].max())

    def at(self, model: str, N: Any, depth: float) -> Any:
        """Interpolated in log N and log reads; NaN outside what was measured."""
        surface = self.surface
        sizes, depths = np.log(surface["N"].values), surface["depth"].values
        values = surface.values[surface.indexes["model"].get_loc(model)]
        by_depth = [np.interp(np.log(N), sizes, one, np.nan, np.nan) for one in values.T]
        if depth in depths:
            return by_depth[depths.tolist().index(depth)]
        # Full depth is taken as five times the deepest level, which `init` puts 2 to 20 below it.
        places = np.log(np.minimum(depths, 5 * depths[-2]))
        return np.apply_along_axis(lambda one: np.interp(np.log(depth), places, one), 0, by_depth)


@dataclass(frozen=True)
class Pilot:
    """One metric of one pilot, with its truth."""

    task: str
    number: int
    metric: str
    samples: int
    cohort_samples: int
    models: list[str]
    depths: list[float]
    curves: Curves
    truth: Truth


def pilots(table: pd.DataFrame) -> Iterator[Pilot]:
    is_truth = table["pilot"] == TRUTH
    truths = {key: Truth(rows) for key, rows in table[is_truth].groupby(["task", "metric"])}
    for (task, number), of_pilot in table[~is_truth].groupby(["task", "pilot"]):
        by_metric = {name: _curves(rows) for name, rows in of_pilot.groupby("metric")}
        ranking = OUTCOMES[of_pilot["outcome"].iloc[0]].ranking_metric
        models, depths = sorted(set(of_pilot["model"])), sorted(set(of_pilot["depth"]))
        for name, curves in by_metric.items():
            signal, truth = None if name == ranking else by_metric[ranking], truths[task, name]
            samples = (int(rows["samples"].iloc[0]) for rows in (of_pilot, truth.rows))
            yield Pilot(task, number, name, *samples, models, depths,
                        replace(curves, ranking=signal), truth)  # fmt: skip


def _curves(rows: pd.DataFrame) -> Curves:
    rows = rows.sort_values(CELL)
    shape, first = [rows[axis].nunique() for axis in CELL], rows.iloc[0]

    def grid(name: str) -> Any:
        return rows[name].to_numpy().reshape(shape)

    scale = Scale(first["kind"], first["best"], first["unit"])
    return Curves(
        scale=scale,
        family=first["family"],
        cohort_sd=OUTCOMES[first["outcome"]].cohort_sd,
        baseline=first["baseline"],
        methods=grid("method")[:, 0, 0].tolist(),
        inputs=[np.inf] * shape[0],
        is_control=[False] * shape[0],
        reads=grid("reads")[0, 0],
        size=grid("size"),
        angle=scale.angle(grid("value")),
        variance=grid("sd") ** 2,
        repeats=grid("repeats"),
        depth_variance=grid("depth_sd")[:, 0] ** 2,
        pair_variance=first["pair_sd"] ** 2,
    )


if __name__ == "__main__":
    write(collect())
