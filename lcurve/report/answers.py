"""Each analysis as a person reads it: one heading, table and notes for every interface.

A function here takes the arguments of the analysis of the same name, and returns an `Answer`.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pandas as pd
import xarray as xr

from lcurve.analysis.cube_access import outcome_of, unfilled_sizes
from lcurve.analysis.design import designs
from lcurve.analysis.design import validation_size as sizing
from lcurve.analysis.design.from_cube import inputs_of
from lcurve.analysis.design.frontier import frontier_of, round_steps
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.design.result import Design
from lcurve.analysis.design.table import as_table, frontier_table, protocol_row
from lcurve.analysis.families import candidates, with_costs
from lcurve.analysis.findings import batches
from lcurve.analysis.fits import gene_use, mistakes, probabilities, tuned_settings
from lcurve.analysis.forecast import forecasts
from lcurve.analysis.scores import compare as differences
from lcurve.analysis.scores import controls, varied
from lcurve.analysis.scores import summary as summaries
from lcurve.analysis.selection import furthest, takes_metric
from lcurve.errors import InputError
from lcurve.outcomes.metric import MARGIN, Metric
from lcurve.question import GOAL, METRIC_OPTIONS, PRICES, Question, takes_question
from lcurve.report.design_facts import money
from lcurve.report.tables import MISSING, Answer, rows_of
from lcurve.report.verdicts import beside_the_answer, words_for
from lcurve.report.wording import (
    amount,
    cell_phrase,
    depth_phrase,
    failure_sentence,
    has_reads,
    score_text,
    unfilled_sentence,
)
from lcurve.signatures import Values, spell_out
from lcurve.text import capitalised, counted, joined, option
from lcurve.ties import first_greatest

EXTRAPOLATED = "* marks a size outside those measured: the score there is extrapolated."
_ACROSS_BATCHES = "These count all batches together. Scores, and the figure, are within batches."


def _presents(
    analysis: Callable[..., Any], largest: tuple[str, ...] = ()
) -> Callable[[Callable[..., Answer]], Callable[..., Answer]]:
    """Make a function of a result, and of the arguments `asked`, into one of those arguments.

    The cube is first narrowed to the `largest` finished label of some axes. Keyword-only
    parameters of the presenter's own are added to the signature.
    """

    def decorate(present: Callable[..., Answer]) -> Callable[..., Answer]:
        declared = inspect.signature(analysis)
        _cube, *options = declared.parameters.values()
        _found, _asked, *own = inspect.signature(present).parameters.values()

        def answer(cube: xr.Dataset, given: Values) -> Answer:
            shown = {each.name: given.pop(each.name) for each in own if each.name in given}
            if largest:
                cube = furthest(cube, **dict.fromkeys(largest))
            found = analysis(cube, **given)
            asked = declared.bind(cube, **given)
            asked.apply_defaults()
            result = present(found, SimpleNamespace(**asked.arguments), **shown)
            if "N" in result.table:
                result = replace(result, notes=[*result.notes, unfilled_sentence(cube)])
            return result if has_reads(cube) else _without_depths(result)

        answer.__name__ = present.__name__
        answer.__doc__ = analysis.__doc__
        return spell_out(answer, "given", here=options, last=own)

    return decorate


def _without_depths(answer: Answer) -> Answer:
    return replace(answer, table=answer.table.drop(columns="depth", errors="ignore"))


def _title(found: xr.Dataset | pd.DataFrame) -> str:
    return capitalised(found.attrs["title"])


def _level(asked: SimpleNamespace) -> str:
    return f"{asked.level * 100:g}%"


def readable(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Those of the columns that exist, with the interval in one, and the folds if any are missing.

    `extrapolated` becomes a star on N, which `EXTRAPOLATED` explains.
    """
    shown = rows.copy()
    if "extrapolated" in rows:
        shown["N"] = [
            MISSING if pd.isna(size) else f"{size:,.0f}{'*' if is_outside else ''}"
            for size, is_outside in zip(rows["N"], rows["extrapolated"], strict=True)
        ]
    if "lower" in rows:
        shown["interval"] = [
            MISSING if pd.isna(lower) else f"{lower:z.3f} to {upper:z.3f}"
            for lower, upper in zip(rows["lower"], rows["upper"], strict=True)
        ]
    folds = ["folds", "folds_planned"] * bool((rows["folds"] < rows["folds_planned"]).any())
    return shown[[*(name for name in columns if name in shown), *folds]]


def _star(rows: pd.DataFrame) -> str:
    return EXTRAPOLATED * bool((rows["extrapolated"] & rows["N"].notna()).any())


# What was measured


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
    heading += ", within batches" * bool(found.attrs.get("within_batches"))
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


@_presents(differences.compare)
def compare(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    first, second = (
        f"{asked.along} " * (asked.along != "model") + found.attrs[side]
        for side in ("first", "second")
    )
    rows = rows_of(found)
    table = readable(rows, "model", "N", "depth", "label", "estimate", "interval", "p_value")
    return Answer(
        f"{_title(found)}: {first} minus {second}, with {_level(asked)} intervals",
        table.rename(columns={"estimate": "difference"}),
        ["Both are scored on the same test sets. Nothing is adjusted for the number of rows."],
        rows,
    )


@_presents(controls.above_chance)
def above_chance(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    note = "Where there is no N, no size does, and the difference is that at the largest."
    return Answer(
        f"{_title(found)}: the first N from which each model beats its control, which learnt "
        "shuffled outcomes",
        readable(found, "model", "depth", "N", "difference", "interval"),
        [note * bool(found["N"].isna().any())],
        found,
    )


@_presents(summaries.best_of)
def best_of(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows = rows_of(found.expand_dims(["model", "N", "depth"]))
    return Answer(
        f"{_title(found)} of the best of {counted(found['models'].item(), 'model')}, less what it "
        "gained by being picked",
        readable(rows, "model", "N", "depth", "estimate", "interval", "apparent"),
        ["Apparent is its own score, which flatters it."],
        rows,
    )


@_presents(varied.tolerance)
def tolerance(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    return Answer(
        f"{_title(found)}: how many features of each sample can fail while it meets "
        f"{asked.threshold:g}",
        readable(found, "model", "mode", "N", "depth", "tolerated", "assured", "most_tried"),
        [f"Tolerated goes by the estimate, and assured by its whole {_level(asked)} interval."],
        found,
    )


@_presents(varied.vary, largest=("N", "depth"))
def vary(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    shown = readable(found, "family", "setting", "N", "depth", "value", "estimate", "interval")
    heading = f"{_title(found)} at each varied value, with {_level(asked)} intervals"
    return Answer(heading, shown.astype({"value": object}), [], found)


@_presents(varied.smallest, largest=("depth",))
def smallest(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    values = ("smallest", "assured", "best")
    shown = readable(found, "family", "N", "depth", *values, "estimate", "interval")
    margins = found["margin"].unique()
    margin = f"{margins[0]:.3g}" if len(margins) == 1 else f"{MARGIN:.0%}"
    return Answer(
        f"{_title(found)}: the smallest {joined(found['setting'].unique(), 'or')} within {margin} "
        "of the best",
        shown.astype({name: object for name in values if shown[name].dtype.kind == "f"}),
        [
            "Smallest goes by the estimates, and the score is its own. Assured is within the "
            f"margin of every other value by the {_level(asked)} interval of their difference."
        ],
        found,
    )


# Beyond the pilot


def _forecast_answer(
    heading: str,
    rows: pd.DataFrame,
    *columns: str,
    note: str = "",
    lacks: str = "cannot be forecast",
) -> Answer:
    known = rows[rows["reason"] == ""]
    reasons = dict(zip(rows["model"], rows["reason"], strict=True))
    notes = [f"{model} {lacks}: {why}." for model, why in reasons.items() if why]
    star = _star(known) if "extrapolated" in known else ""
    return Answer(heading, readable(known, "model", *columns), [star, note, *notes], rows)


@_presents(forecasts.forecast)
def forecast(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    heading = f"{_title(found)}, forecast with {_level(asked)} intervals"
    return _forecast_answer(heading, rows_of(found), "N", "depth", "estimate", "interval")


@_presents(forecasts.backtest)
def backtest(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows, note = rows_of(found), ""
    if len(checks := rows.dropna(subset="error")):
        repeating = (checks["last_value"] - checks["observed"]).abs().mean()
        note = (
            f"The forecasts erred by {checks['error'].abs().mean():.3f} on average, and repeating "
            f"the last value by {repeating:.3f}. The intervals held {checks['covered'].sum()} of "
            f"{len(checks)} measured values. Both come from one cohort, so this checks the curve's "
            "shape and not its level."
        )
    columns = ("N", "depth", "estimate", "interval", "observed", "error", "covered")
    heading = f"{_title(found)} at hidden sizes, forecast from the smaller ones"
    return _forecast_answer(heading, rows, *columns, note=note)


@_presents(forecasts.plateau)
def plateau(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    margin = f"{found.attrs['margin']:.3g}"
    note = (
        f"With a chance of {asked.assurance:.0%}, more samples add no more than the gain, and N is "
        f"within {margin} of the plateau; there is no N if that takes over ten times the "
        "pilot."
    )
    if found["depth"].notna().any():
        note += f" Depth is the least that, as surely, is within {margin} of the deepest."
    heading = f"{_title(found)}: where each curve levels off"
    if found["plateau"].isna().all():
        note = ""
    columns = ("plateau", "interval", "gain", "N", "depth")
    return _forecast_answer(heading, found, *columns, note=note, lacks="has no plateau")


def _design_table(rows: pd.DataFrame, first: str, *others: str) -> pd.DataFrame:
    """Without a column of depths, or of validation, that no row has."""
    rows = rows.dropna(subset="N")
    patients = rows["validation_patients"].where(rows["validation_patients"] > 0)
    optional = {"depth": rows["depth"].where(rows["reads"].notna()), "validation": patients}
    rows = rows.assign(**optional).astype({"validation": "Int64"})
    present = [name for name, column in optional.items() if column.notna().any()]
    return readable(rows, first, "model", "N", *present, *others)


@takes_question()
def design(cube: xr.Dataset, question: Question) -> Answer:
    """The verdict with what to do, the designs behind it, and what inspection found."""
    return design_answer(cube, designs.choose_design(cube, question))


def design_answer(cube: xr.Dataset, chosen: Design) -> Answer:
    inputs, asked, rows = chosen.inputs, chosen.question, chosen.table
    words = words_for(cube, inputs, asked, chosen)
    protocols = {
        "estimate": chosen.even_odds,
        "assured": chosen.protocol,
        "closest": chosen.closest,
        "no budget": chosen.unlimited,
        "lesser claim": chosen.fallback,
    }
    studies = [
        {"basis": basis} | protocol_row(inputs, protocol)
        for basis, protocol in protocols.items()
        if protocol is not None
    ]
    studies += rows[rows["basis"] == "next"].to_dict("records")
    shown = as_table(inputs, asked, studies, [])
    last = "chance" if shown["chance"].notna().any() else "assured"
    return Answer(
        f"{words.title}. {words.headline}",
        _design_table(shown, "basis", "cost", "estimate", last),
        [_star(shown), *words.details, *inputs.notes, *beside_the_answer(cube, inputs)],
        rows,
    )


@takes_question(without=GOAL)
def frontier(cube: xr.Dataset, question: Question) -> Answer:
    """What the pilot shows, and the best design that each budget buys."""
    inputs, asked = inputs_of(cube, question), designs.with_model_named(cube, question)
    words = words_for(cube, inputs, replace(asked, validate_above=None), None)
    budgets = what_budgets_buy(inputs, asked)
    heading = f"{words.title}. {words.headline}"
    if len(budgets.table):
        heading += f" {budgets.heading}:"
    return Answer(
        heading,
        budgets.table,
        [*budgets.notes, *words.details, *inputs.notes, *beside_the_answer(cube, inputs)],
        designs.whole_frontier(inputs, asked),
    )


def what_budgets_buy(inputs: Inputs, asked: Question) -> Answer:
    steps = round_steps(frontier_of(inputs, asked, asked.assurance))
    rows = frontier_table(inputs, asked, {"assured": [choice.protocol for choice in steps]})
    notes = ["No budget should be spent yet. Enlarge the pilot."]
    if steps:
        chance = f"{asked.assurance * 100:g}%"
        notes = [
            f"Assured is what the study's model scores, with a chance of {chance}.",
            _star(rows),
        ]
    table = _design_table(rows, "cost", "estimate", "interval", "assured")
    return Answer("What each budget buys", table, notes, rows)


def has_added_value(cube: xr.Dataset) -> bool:
    """Whether there is a model of covariates alone, and one with genes to set against it."""
    return 0 < len(controls.clinical_models(cube)) < len(candidates(cube))


@takes_question(only=("metric", *METRIC_OPTIONS, "assurance", *PRICES, "currency"))
def added_value(cube: xr.Dataset, question: Question) -> Answer:
    """How much the genes add, from which N that is clear, and at what cost."""
    rows = designs.added_value(cube, question)
    sign = 1 if metric_of(cube, question).higher_is_better else -1
    deepest = rows[rows["depth"] == rows["depth"].max()]
    best = deepest.iloc[first_greatest(sign * deepest["difference"].to_numpy())]
    heading = (
        f"With {best['N']:,} training samples, genes change {rows.attrs['title']} by "
        f"{best['difference']:+z.3f} (95% interval {best['lower']:z.3f} to {best['upper']:z.3f}): "
        f"{best['model']} against {best['clinical']}, which reads the covariates alone. "
    )
    is_priced = question.sample_cost is not None
    cost = f", which cost {money(question, amount(best['cost']))}" * is_priced
    if pd.notna(best["clear_from"]):
        heading += f"The gain is clear from {best['clear_from']:,} training samples{cost}."
    elif pd.notna(best["would_take"]):
        heading += (
            "That is not yet clear. If the gain is real and of that size, showing it with a chance "
            f"of {question.assurance:.0%} takes about {best['would_take']:,} samples{cost}."
        )
    elif max(sign * best["lower"], sign * best["upper"]) > 0:
        heading += "This pilot cannot tell whether the genes help."
    else:
        heading += "With so few samples, the genes do harm."
    columns = ["model", *["depth"] * has_reads(cube), "difference", "interval", "clear_from"]
    note = "The first sentence quotes the best of these models, which flatters it a little."
    table = readable(rows, *columns, "would_take", *["cost"] * is_priced)
    return Answer(heading, table, [note * (len(deepest) > 1)], rows)


@_presents(sizing.validation_size)
def validation_size(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    cell = asked.cube.sel({axis: [found.attrs[axis]] for axis in ("N", "depth")})
    basis = f"The scores are those of {found.attrs['model']} at {cell_phrase(cell)}."
    return sized_validation(found, basis)


def sized_validation(found: pd.DataFrame, basis: str) -> Answer:
    """`basis` says where the score came from."""
    about, notes = SimpleNamespace(**found.attrs), [basis]
    scores = "sensitivity and specificity" if "label" in found else found["metric"].iloc[0]
    purpose = f"measure {scores} to within ±{about.half_width:g}"
    if about.validate_above is not None:
        purpose = f"show {scores} better than {about.validate_above:g}"
    if "label" in found:
        notes.append("Cases are samples of the class, and controls those of the others.")
    if "recruited" in found:
        notes.append("Samples are assayed, from among the consecutive patients who are recruited.")
    else:
        notes.append("Samples is the number of consecutive patients.")
    if about.fixed_rate_bar is not None:
        notes.append(
            f"They also show the rate that the cut-off fixes above {about.fixed_rate_bar:g}."
        )
    if found["samples"].isna().any():
        notes.append(
            "Where there is no number, none would do: the score does not clearly pass the bar, or "
            "the centres are too few."
        )
    heading = f"The validation set that has a chance of {about.assurance * 100:g}% to {purpose}"
    columns = found.columns.drop(["metric", "folds", "folds_planned"], errors="ignore")
    table = readable(found, *columns) if "folds" in found else found[columns]
    return Answer(f"{heading} ({_level(about)} interval)", table, notes, found)


# Inside the fits


@_presents(gene_use.top_genes)
def top_genes(found: pd.DataFrame, asked: SimpleNamespace, *, top: int | None = None) -> Answer:
    if top is not None and top < 1:
        raise InputError(f"{option('top')} is {top}. Give 1 or more.")
    shown = found.groupby("model").head(top or 20)
    more = f"{len(found) - len(shown):,} more rows: raise {option('top')}."
    return Answer(
        "The genes used most",
        readable(shown, "model", "N", "depth", "gene", "share", "share_any_N"),
        [
            "Share is that of the folds in which the model uses the gene, at this N and at any.",
            more * (len(shown) < len(found)),
        ],
        shown if top else found,
    )


@_presents(gene_use.stability, largest=("depth",))
def stability(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows = rows_of(found)
    return Answer(
        "Stability of the genes used: 1 for the same set in every fold, 0 for random sets",
        readable(rows, "model", "N", "depth", "stability", "genes", "always", "overlap"),
        [
            "Genes is the mean number used, and always the number used in every fold. Overlap is "
            "the share of training samples that two folds have in common, which itself makes them "
            "agree."
        ],
        rows,
    )


@_presents(mistakes.confusion, largest=("depth", "N"))
def confusion(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    counts = found["count"].squeeze(["N", "depth"]).transpose("model", "label", "predicted")
    square = counts.to_series().unstack(sort=False).add_prefix(" ")
    folds, planned = found["folds"].squeeze(["N", "depth"]).to_series(), asked.cube.sizes["fold"]
    captions = {name: f"{name}, in {done} of {planned} folds" for name, done in folds.items()}
    square = square.rename(captions, level="model").rename_axis(["model", "true \\ called"])
    heading = f"Test calls at {cell_phrase(asked.cube)}"
    notes = [] if batches(asked.cube) is None else [_ACROSS_BATCHES]
    return Answer(heading, square.reset_index(), notes, rows_of(found), ["model"])


@_presents(mistakes.misclassified)
def misclassified(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    often = "every call" if asked.min_share == 1 else f"at least {asked.min_share:.0%} of calls"
    heading = f"{counted(found)} wrong in {often}"
    if len(found):
        cell = asked.cube.sel(N=found["N"][:1].to_numpy(), depth=found["depth"][:1].to_numpy())
        heading += f", at {cell_phrase(cell)}"
    note = "One that many folds tested may have a wrong label; one tested once may just be hard."
    if batches(asked.cube) is not None:
        note = "A model may have learnt the batches, so these may only be unusual for their batch."
    return Answer(
        heading,
        readable(found, "sample", "group", "label", "called", "wrong", "calls", "tested_in"),
        [note],
        found,
    )


@_presents(probabilities.calibration, largest=("depth",))
def calibration(found: xr.Dataset, asked: SimpleNamespace, *, by_bin: bool = False) -> Answer:
    if by_bin:
        rows = rows_of(found[["stated", "observed", "calls", "folds", "folds_planned"]])
        rows = rows[rows["calls"] > 0]
    else:
        rows = rows_of(found.drop_dims("bin"))
    event = "the call" if asked.label is None else asked.label
    heading = f"The stated probability of {event} against how often it was right"
    return Answer(heading, readable(rows, *rows.columns.drop(["folds", "folds_planned"])), [], rows)


@_presents(tuned_settings.settings, largest=("depth",))
def settings(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    return Answer(
        "The settings that tuning chose, over the folds",
        readable(found, *found.columns.drop(["folds", "folds_planned"])),
        ["At edge counts the fits with any setting at the edge of its grid."],
        found,
    )


@_presents(tuned_settings.failures)
def failures(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    heading = f"{counted(int(found['cells'].sum()), 'cell')} failed." * bool(len(found))
    sentences = [failure_sentence(row) for row in found.to_dict("records")]
    return Answer(heading or "No cell has failed.", found[:0], sentences, found)
