"""Answers about the study to run: its design, its budget and its validation."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import xarray as xr

from lcurve.analysis.design import designs
from lcurve.analysis.design import validation_size as sizing
from lcurve.analysis.design.from_cube import inputs_of
from lcurve.analysis.design.frontier import frontier_of, round_steps
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.design.result import Design
from lcurve.analysis.design.table import as_table, frontier_table, protocol_row
from lcurve.analysis.families import candidates
from lcurve.analysis.scores import controls
from lcurve.question import GOAL, METRIC_OPTIONS, PRICES, Question, takes_question
from lcurve.report.answers.presenting import level_of, presents, readable, star_note
from lcurve.report.design_facts import money
from lcurve.report.tables import Answer
from lcurve.report.verdicts import beside_the_answer, words_for
from lcurve.report.wording import (
    amount,
    cell_phrase,
    has_reads,
)
from lcurve.ties import first_greatest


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
        [star_note(shown), *words.details, *inputs.notes, *beside_the_answer(cube, inputs)],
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
            star_note(rows),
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
    cost = f", which cost {money(question, amount(best['cost']))}" if is_priced else ""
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
    columns = ["model", "depth", "difference", "interval", "clear_from", "would_take", "cost"]
    if not has_reads(cube):
        columns.remove("depth")
    if not is_priced:
        columns.remove("cost")
    note = "The first sentence quotes the best of these models, which flatters it a little."
    return Answer(heading, readable(rows, *columns), [note] if len(deepest) > 1 else [], rows)


@presents(sizing.validation_size)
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
    return Answer(f"{heading} ({level_of(about)} interval)", table, notes, found)
