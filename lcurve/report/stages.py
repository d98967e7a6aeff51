"""A study's stages in words: what each forecast, beside what the next then measured."""

from itertools import pairwise
from typing import Any

import pandas as pd

from lcurve.report.tables import MISSING, Answer
from lcurve.text import counted


def stages_answer(stages: pd.DataFrame) -> Answer:
    """`stages` is the table of `Study.stages`."""
    rows = stages.reset_index()
    table = rows[["stage", "date", "samples"]].assign(
        verdict=[_verdict(verdict) for verdict in rows["verdict"]],
        model=rows["model"].fillna(MISSING),
        N=rows["N"],
        forecast=rows["forecast"],
        measured=rows["estimate"],
    )
    metrics = rows["metric"].dropna().unique()
    heading = "The stages so far"
    if len(metrics) == 1:
        heading += f", by {metrics[0]}"
    else:
        table = table.assign(metric=rows["metric"].fillna(MISSING))
    notes = []
    for before, stage in pairwise(rows.itertuples()):
        if pd.notna(stage.forecast):
            notes.append(_comparison(stage))
            notes += _change_of_scoring(before, stage)
    return Answer(heading, table, notes, rows)


def _verdict(verdict: Any) -> str:
    return MISSING if pd.isna(verdict) else str(verdict).replace("_", " ")


def _change_of_scoring(before: Any, stage: Any) -> list[str]:
    if pd.isna(before.within_batches) or before.within_batches == stage.within_batches:
        return []
    within = stage if stage.within_batches else before
    return [
        f"Only stage {within.stage} compares samples within batches, so its score is not quite the "
        "same quantity."
    ]


def _comparison(stage: Any) -> str:
    depth = "full depth" if stage.depth == "full" else f"{stage.depth} reads"
    if stage.estimate > stage.forecast_upper:
        place = "above"
    elif stage.estimate < stage.forecast_lower:
        place = "below"
    else:
        place = "within"
    return (
        f"For {stage.model} trained on {counted(stage.N)} at {depth}, stage {stage.stage - 1} "
        f"forecast {stage.forecast:z.3f} (95% interval {stage.forecast_lower:z.3f} to "
        f"{stage.forecast_upper:z.3f}). Stage {stage.stage} measured {stage.estimate:z.3f}, which "
        f"is {place} that interval."
    )
