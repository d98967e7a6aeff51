"""Ask lcurve 0.2.0 the same questions of the same pilots, and keep its answers.

Run this file with the Python of an environment that has that release, after `run.py`.
"""

import gzip
import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from lcurve.analysis.design import designs
from lcurve.question import Question

# This checkout's modules need this checkout's lcurve, so none of them is imported.
HERE = Path(__file__).parent
KEPT = Path(os.environ.get("LCURVE_REPLAYS") or HERE / "runs")
PRICES = {"sample_cost": 150, "million_reads_cost": 4}
TARGET_ABOVE_BAR = 0.05
# The pilots before this one have both of `init`'s models.
FIRST_QUICK = 50
PILOT = ["task", "pilot", "metric", "max_N"]


def answers(task: str, pilot: int, metric: str, max_N: int, bars: list[float]) -> Iterator[Any]:
    packed = (KEPT / task / str(pilot) / "pilot.pickle.gz").read_bytes()
    cube = pickle.loads(gzip.decompress(packed))
    asked = {"metric": metric, "max_N": int(max_N), **PRICES}
    space = designs.DesignSpace(cube, Question(**asked))
    for bar in sorted(bars):
        target = round(bar + TARGET_ABOVE_BAR, 3)
        verdict, chosen, _ = space.decide(Question(**asked, validate_above=bar, target=target))
        if verdict != "assured":
            return
        design = chosen[chosen["basis"] == "assured"].iloc[0]
        yield task, pilot, metric, bar, int(design["N"]), int(design["validation_patients"])


def main() -> None:
    if not hasattr(designs, "DesignSpace"):
        raise SystemExit("Run this with the Python of an environment that has lcurve 0.2.0.")
    studies = pd.read_csv(HERE / "studies.csv.xz")
    asked = studies.query("question == 'bar' and stage == 1 and score + @TARGET_ABOVE_BAR < 0.999")
    asked = asked[~asked["task"].str.endswith("-permuted") & (asked["pilot"] < FIRST_QUICK)]
    rows = []
    for pilot, bars in asked.groupby(PILOT)["score"]:
        rows += answers(*pilot, bars.unique().tolist())
    assured = pd.DataFrame(rows, columns=["task", "pilot", "metric", "score", "N", "patients"])
    assured.to_csv(HERE / "released.csv", index=False)


if __name__ == "__main__":
    main()
