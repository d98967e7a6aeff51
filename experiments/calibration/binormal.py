"""Would a pilot's sensitivity be better known if it were averaged with what its AUC implies?

For two normal scores of one variance, the sensitivity at a specificity is Φ(√2 Φ⁻¹(AUC) − Φ⁻¹(Sp)).
This reads the kept cubes, since the table of curves has one specificity only.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from experiments.calibration import measured, rates, sweeps
from experiments.calibration.tasks import TASKS, Task
from experiments.common import markdown_table
from lcurve.analysis.scores.summary import summary
from lcurve.errors import InputError

SPECIFICITIES = (0.9, 0.95, 0.99)
MODELS = ("ridge", "enet")


def cases(task: Task) -> Iterator[dict[str, Any]]:
    """For each pilot, model and specificity, the errors at the pilot's largest size."""
    paths = [it for name in MODELS for it in (sweeps.RUNS / task.name).glob(f"truth-{name}-*.gz")]
    whole = [sweeps.load(path).sel(depth=[np.inf]) for path in paths]
    label = whole[0]["label"].values[task.rarest_class]
    truths = {}
    for specificity in SPECIFICITIES:
        rows = pd.concat(_sensitivity(cube, label, specificity) for cube in whole)
        truths[specificity] = measured.Truth(rows.assign(loss_error=np.nan))

    for path in sweeps.kept_pilots(task).values():
        cube = sweeps.load(path).isel(N=[-1], depth=[-1])
        auc = summary(cube, "auc", label=label)["estimate"]
        for specificity, truth in truths.items():
            for row in _sensitivity(cube, label, specificity).itertuples():
                separation = np.sqrt(2) * special.ndtri(auc.sel(model=row.model).item())
                binormal = special.ndtr(separation - special.ndtri(specificity))
                true = truth.at(row.model, row.N)
                yield {
                    "cohort": task.cohort,
                    "specificity": specificity,
                    "measured": row.value - true,
                    "blended": (row.value + binormal) / 2 - true,
                }


def _sensitivity(cube: xr.Dataset, label: str, specificity: float) -> pd.DataFrame:
    """No rows if there are too few controls to place the threshold."""
    try:
        found = summary(cube, "sensitivity", label=label, at_specificity=specificity)
    except InputError:
        return pd.DataFrame(columns=[*measured.CELL, "value"])
    return found["estimate"].to_dataframe("value").reset_index()


def table(errors: pd.DataFrame) -> str:
    rows = []
    for specificity, part in errors.groupby("specificity"):
        squares = part[["measured", "blended"]] ** 2
        cut = rates.ratio(part, squares["measured"] - squares["blended"], squares["measured"])
        by_cohort = squares.groupby(part["cohort"]).mean()
        worse = f"{(by_cohort['blended'] > by_cohort['measured']).sum()} of {len(by_cohort)}"
        error = " → ".join(f"{value:.3f}" for value in np.sqrt(squares.mean()))
        bias = " → ".join(f"{value:+.3f}" for value in part[["measured", "blended"]].mean())
        rows.append([f"{specificity:.0%}", len(part), error, bias, rates.percent(*cut), worse])
    header = ["specificity", "cases", "RMS error", "bias", "squared error less by"]
    return markdown_table([*header, "cohorts made worse"], rows)


def main() -> None:
    tasks = [task for task in TASKS if task.kind == "real" and task.outcome == "classes"]
    errors = pd.DataFrame(row for task in tasks for row in cases(task))
    print(table(errors.astype({"measured": float, "blended": float}).dropna()))


if __name__ == "__main__":
    main()
