"""Answers about the scores that a sweep measured."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import xarray as xr

from lcurve.analysis.cube_access import outcome_of, unfilled_sizes
from lcurve.analysis.families import with_costs
from lcurve.analysis.scores import compare as differences
from lcurve.analysis.scores import controls, varied
from lcurve.analysis.scores import summary as summaries
from lcurve.analysis.selection import takes_metric
from lcurve.errors import InputError
from lcurve.outcomes.metric import MARGIN, Metric
from lcurve.report.answers.presenting import level_of, presents, readable, title_of
from lcurve.report.tables import Answer, rows_of
from lcurve.report.wording import (
    depth_phrase,
    has_reads,
    score_text,
    unfilled_sentence,
)
from lcurve.text import capitalised, counted, joined


def summary_metrics(cube: xr.Dataset, label: str | None = None) -> list[str]:
    """The metrics that a summary shows when none is asked for."""
    outcome = outcome_of(cube)
    if label is not None:
        return [
            next((n for n, it in outcome.metrics.items() if it.per_class), outcome.default_metric)
        ]
    costs = [name for name, it in outcome.metrics.items() if it.is_in_model_units]
    return [*outcome.summary_metrics, *(costs if with_costs(cube) else [])]


@takes_metric(each_class=True)
def summary(cube: xr.Dataset, metric: Metric, *, level: float = 0.95) -> Answer:
    """A metric's estimates and intervals, for each model, with sizes down and depths across."""
    found = summaries.summary(cube, metric, level=level)
    rows = rows_of(found).assign(**({} if metric.label is None else {"label": metric.label}))
    if metric.is_in_model_units:
        rows = rows[rows["model"].isin(_costed(cube))]
    by = ["label", "model"] if "label" in found.dims else ["model"]
    guesses = {
        name: summaries.baseline(cube, metric if name is None else replace(metric, label=name))
        for name in (found["label"].values if "label" in found.dims else [None])
    }
    guess = rows["label"].map(guesses) if "label" in found.dims else guesses[None]
    rows.insert(0, "metric", metric.name)
    rows.insert(rows.columns.get_loc("upper") + 1, "baseline", guess)
    rows = rows.astype({"baseline": float})

    heading = f"{capitalised(metric.describe())}, with {level * 100:g}% intervals"
    if found.attrs.get("within_batches"):
        heading += ", within batches"
    cells = rows.assign(text=[score_text(row) for row in rows.to_dict("records")])
    if "label" in found.dims:
        cases = cells.groupby("label")["cases"].transform("max")
        cells["label"] += [f" ({counted(count, 'case')})" for count in cases]
    elif metric.per_class:
        heading += f"; cases tested: {rows['cases'].max():,}"
    elif guess is not None:
        heading += f"; {metric.baseline_name} gives {guess:z.3f}"
    grid = cells.pivot(index=[*by, "N"], columns="depth", values="text")
    grid = grid.rename(columns=depth_phrase if has_reads(cube) else lambda _: "score")
    planned, notes = cube.sizes["fold"], []
    if cells["text"].str.endswith("]").any():
        notes = [f"[k/{planned}] marks a score from only k of the {planned} folds."]
    table = grid.reset_index()
    if unfilled := unfilled_sizes(cube):
        table["N"] = [f"{N:,} ({unfilled[N]:,} used)" if N in unfilled else N for N in table["N"]]
        notes.append(unfilled_sentence(cube))
    return Answer(heading, table, notes, rows, by)


def _costed(cube: xr.Dataset) -> list[str]:
    if models := with_costs(cube):
        return models
    raise InputError(
        "No model here has an expected cost. Give one `costs` or `priors` in the sweep file, and "
        "run the sweep again."
    )


@presents(differences.compare)
def compare(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    axis = "" if asked.along == "model" else f"{asked.along} "
    first, second = axis + found.attrs["first"], axis + found.attrs["second"]
    rows = rows_of(found)
    table = readable(rows, "model", "N", "depth", "label", "estimate", "interval", "p_value")
    return Answer(
        f"{title_of(found)}: {first} minus {second}, with {level_of(asked)} intervals",
        table.rename(columns={"estimate": "difference"}),
        ["Both are scored on the same test sets. Nothing is adjusted for the number of rows."],
        rows,
    )


@presents(controls.above_chance)
def above_chance(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    note = "Where there is no N, no size does, and the difference is that at the largest."
    return Answer(
        f"{title_of(found)}: the first N from which each model beats its control, which learnt "
        "shuffled outcomes",
        readable(found, "model", "depth", "N", "difference", "interval"),
        [note] if found["N"].isna().any() else [],
        found,
    )


@presents(summaries.best_of)
def best_of(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows = rows_of(found.expand_dims(["model", "N", "depth"]))
    return Answer(
        f"{title_of(found)} of the best of {counted(found['models'].item(), 'model')}, less what "
        "it gained by being picked",
        readable(rows, "model", "N", "depth", "estimate", "interval", "apparent"),
        ["Apparent is its own score, which flatters it."],
        rows,
    )


@presents(varied.tolerance)
def tolerance(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    return Answer(
        f"{title_of(found)}: how many features of each sample can fail while it meets "
        f"{asked.threshold:g}",
        readable(found, "model", "mode", "N", "depth", "tolerated", "assured", "most_tried"),
        [f"Tolerated goes by the estimate, and assured by its whole {level_of(asked)} interval."],
        found,
    )


@presents(varied.vary, largest=("N", "depth"))
def vary(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    shown = readable(found, "family", "setting", "N", "depth", "value", "estimate", "interval")
    heading = f"{title_of(found)} at each varied value, with {level_of(asked)} intervals"
    return Answer(heading, shown.astype({"value": object}), [], found)


@presents(varied.smallest, largest=("depth",))
def smallest(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    values = ("smallest", "assured", "best")
    shown = readable(found, "family", "N", "depth", *values, "estimate", "interval")
    margins = found["margin"].unique()
    margin = f"{margins[0]:.3g}" if len(margins) == 1 else f"{MARGIN:.0%}"
    return Answer(
        f"{title_of(found)}: the smallest {joined(found['setting'].unique(), 'or')} within "
        f"{margin} of the best",
        shown.astype({name: object for name in values if shown[name].dtype.kind == "f"}),
        [
            "Smallest goes by the estimates, and the score is its own. Assured is within the "
            f"margin of every other value by the {level_of(asked)} interval of their difference."
        ],
        found,
    )
