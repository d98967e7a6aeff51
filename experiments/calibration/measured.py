"""The table of measured curves, from which the prior is fitted and checked without any cohort.

A row is one metric of one model at one size and depth, in a pilot or (pilot -1) in the whole
cohort. A pilot's rows hold its 95% interval and what `lcurve.analysis.forecast.curves.Curves`
needs. Those of a truth hold `loss_error`, the standard error of its gap to the deepest depth.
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
from numpy.typing import ArrayLike

from experiments.calibration.tasks import Task
from lcurve.analysis.forecast.curves import Curves
from lcurve.analysis.forecast.scale import Scale
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.selection import find_metric
from lcurve.arrays import Floats
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.metric import Metric, mean_present
from lcurve.outcomes.predictions import quotient

TABLE = Path(__file__).parent / "curves.csv.xz"
TRUTH = -1
CELL = ["model", "N", "depth"]
SPECIFICITY = 0.9
# Further digits are noise, and would double the table's size.
DECIMALS = {"sd": 3, "depth_sd": 3, "pair_sd": 3, "loss_error": 3, "reads": 0, "repeats": 1}


def metrics(cube: xr.Dataset, task: Task) -> dict[str, Metric]:
    """Some of every family. Those about one class are about the cohort's rarest."""
    asked: dict[str, dict[str, Any]]
    match task.outcome:
        case "classes":
            whole = ("accuracy", "balanced_accuracy", "macro_f1", "auc", "log_loss", "brier")
            one = {"label": cube["label"].values[task.rarest_class]}
            asked = {name: {} for name in whole}
            asked |= dict.fromkeys(("recall", "precision", "calibration_slope"), one)
            asked["sensitivity"] = one | {"at_specificity": SPECIFICITY}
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
        columns = {"value": scores.estimate, "size": scores.n_train.round()}
        columns |= _of_truth(scores) if pilot == TRUTH else _of_pilot(scores)
        shape = scores.estimate.shape
        flat = {key: np.broadcast_to(values, shape).ravel() for key, values in columns.items()}
        tables.append(pd.DataFrame(flat, index).reset_index().assign(metric=name))
    keys = {"task": task.name, "pilot": pilot, "samples": cube.sizes["sample"]}
    keys["outcome"] = task.outcome
    table = pd.concat(tables).assign(**keys)
    leading = [*keys, "metric"]
    return table[[*leading, *table.columns.drop(leading)]]


def _of_truth(scores: Scores) -> dict[str, Any]:
    """The cohort is fixed here, so its folds and draws count as independent."""
    gaps = scores.by_fold[:, :, -1:] - scores.by_fold
    folds = np.isfinite(gaps).sum(axis=-1)
    squares = np.nansum((gaps - mean_present(gaps, -1)[..., None]) ** 2, axis=-1)
    return {"loss_error": np.sqrt(quotient(squares, folds * (folds - 1)))}


def _of_pilot(scores: Scores) -> dict[str, Any]:
    curves = Curves.from_scores(scores)
    lower, upper = scores.interval()
    return {
        "lower": lower,
        "upper": upper,
        "method": np.array(curves.methods)[:, None, None],
        "reads": curves.reads,
        "sd": np.sqrt(curves.variance),
        "repeats": curves.repeats,
        "depth_sd": np.sqrt(curves.depth_variance)[:, None],
        "pair_sd": np.sqrt(curves.pair_variance),
        "baseline": curves.baseline,
        "family": curves.family,
        **vars(curves.scale),
    }


def collect(runs: Path) -> pd.DataFrame:
    """The rows of every cube that has been kept in this folder."""
    tables = [pd.read_pickle(path) for path in sorted(runs.glob("*/*/*.rows"))]
    return pd.concat(tables, ignore_index=True)


def write(table: pd.DataFrame) -> None:
    table.round(DECIMALS).to_csv(TABLE, index=False, float_format="%.4g")


def read() -> pd.DataFrame:
    return pd.read_csv(TABLE, low_memory=False)


@dataclass(frozen=True)
class Truth:
    """One metric of a whole cohort."""

    rows: pd.DataFrame

    @cached_property
    def sizes(self) -> Floats:
        return np.unique(self.rows["N"]).astype(float)

    @property
    def largest(self) -> int:
        return int(self.sizes[-1])

    def at(self, model: str, N: ArrayLike, depth: float = np.inf, column: str = "value") -> Floats:
        """Interpolated in log N; NaN outside what was measured."""
        curve = self._curves.get((model, depth))
        if curve is None:
            return np.full(np.shape(N), np.nan)
        return np.interp(np.log(N), np.log(curve["N"]), curve[column], left=np.nan, right=np.nan)

    def best(self, model: str) -> float:
        """Its highest value at full depth."""
        return float(np.nanmax(self.at(model, self.sizes)))

    @cached_property
    def _curves(self) -> dict[tuple[str, float], np.recarray]:
        known = self.rows.dropna(subset="value").sort_values("N")
        by_curve = known.groupby(["model", "depth"])[["N", "value", "loss_error"]]
        return {key: rows.to_records() for key, rows in by_curve}


@dataclass(frozen=True)
class Pilot:
    """One metric of one pilot, with its truth. Arrays run over (model, N, depth)."""

    task: str
    outcome: str
    number: int
    metric: str
    samples: int
    models: list[str]
    sizes: Floats
    depths: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    curves: Curves
    truth: Truth

    @property
    def cohort(self) -> str:
        return self.task.partition("/")[0]


def pilots(table: pd.DataFrame) -> Iterator[Pilot]:
    is_truth = table["pilot"] == TRUTH
    truths = {key: Truth(rows) for key, rows in table[is_truth].groupby(["task", "metric"])}
    for (task, _), of_pilot in table[~is_truth].sort_values(CELL).groupby(["task", "pilot"]):
        by_metric = {
            name: _pilot(rows.to_records(), truths[task, name])
            for name, rows in of_pilot.groupby("metric")
        }
        ranking = by_metric[OUTCOMES[of_pilot["outcome"].iloc[0]].ranking_metric]
        for pilot in by_metric.values():
            if pilot is ranking:
                yield pilot
            else:
                yield replace(pilot, curves=replace(pilot.curves, ranking=ranking.curves))


def _pilot(rows: np.recarray, truth: Truth) -> Pilot:
    models, sizes, depths = (np.unique(rows[axis]) for axis in CELL)
    first = rows[0]

    def grid(name: str) -> Any:
        return np.array(rows[name]).reshape(len(models), len(sizes), len(depths))

    scale = Scale(first["kind"], first["best"], first["unit"])
    curves = Curves(
        scale=scale,
        family=first["family"],
        cohort_sd=OUTCOMES[first["outcome"]].cohort_sd,
        baseline=first["baseline"],
        methods=grid("method")[:, 0, 0].tolist(),
        inputs=[np.inf] * len(models),
        is_control=[False] * len(models),
        reads=grid("reads")[0, 0],
        size=grid("size"),
        angle=scale.angle(grid("value")),
        variance=grid("sd") ** 2,
        repeats=grid("repeats"),
        depth_variance=grid("depth_sd")[:, 0] ** 2,
        pair_variance=first["pair_sd"] ** 2,
    )
    return Pilot(
        task=first["task"],
        outcome=first["outcome"],
        number=int(first["pilot"]),
        metric=first["metric"],
        samples=int(first["samples"]),
        models=models.tolist(),
        sizes=sizes,
        depths=depths,
        estimate=grid("value"),
        lower=grid("lower"),
        upper=grid("upper"),
        curves=curves,
        truth=truth,
    )
