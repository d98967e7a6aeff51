"""Designs as the tables that `cube.lcurve.design` and `frontier` return."""

from typing import Any

import numpy as np
import pandas as pd

from lcurve.analysis.design.costs import Costs
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.result import Design, NextStage, Protocol
from lcurve.question import Question

Row = dict[str, Any]

COLUMNS = (
    *("basis", "reachable", "verdict", "model", "N", "patients", "depth", "reads"),
    *("sequenced_reads", "cost", "estimate", "lower", "upper", "assured", "chance"),
    *("extrapolated", "folds", "folds_planned", "training_cost", "pilot_credit"),
    *("validation_cost", "fixed_cost", "new_samples", "new_patients", "validation_patients"),
    *("validation_cases", "validation_recruited", "to_recruit"),
)
_COUNTS = "^(N$|new_|cases_|folds|to_recruit$|validation_recruited$|.*patients$)"


def design_table(design: Design) -> pd.DataFrame:
    """Where a basis cannot be met, its row holds the study with the best chance."""
    inputs, asked = design.inputs, design.question
    rows = []
    for basis, met in (("estimate", design.even_odds), ("assured", design.protocol)):
        protocol = met or design.closest
        row = {"basis": basis, "reachable": met is not None, "extrapolated": False}
        if protocol is not None:
            row |= protocol_row(inputs, protocol)
            row |= {f"recall_{name}": recall for name, recall in protocol.recalls.items()}
        rows.append(row)
    if design.next_stage is not None:
        rows.append(_stage_row(inputs, asked, design.next_stage))

    recalls = [f"recall_{name}" for name in inputs.candidates.recalls]
    table = as_table(inputs, asked, rows, recalls).assign(verdict=design.verdict)
    if design.cheapest is not None:
        table.attrs["cheapest"] = design.cheapest
    if design.unlimited is not None:
        table.attrs["budget_needed"] = design.unlimited.cost.total
    return table


def frontier_table(
    inputs: Inputs, asked: Question, steps: dict[str, list[Protocol]]
) -> pd.DataFrame:
    rows = [
        {"basis": basis} | protocol_row(inputs, protocol)
        for basis, protocols in steps.items()
        for protocol in protocols
    ]
    return as_table(inputs, asked, rows, []).drop(columns=["reachable", "verdict", "chance"])


def protocol_row(inputs: Inputs, protocol: Protocol) -> Row:
    cost, plan = protocol.cost, protocol.validation
    return _samples(inputs, protocol.N, protocol.new_samples) | {
        "model": protocol.model,
        "depth": protocol.depth,
        "reads": protocol.reads,
        "cost": cost.total,
        "estimate": protocol.estimate,
        "lower": protocol.lower,
        "upper": protocol.upper,
        "assured": protocol.assured,
        "chance": np.nan if protocol.chance is None else protocol.chance,
        "extrapolated": protocol.is_extrapolated,
        "folds": protocol.folds,
        "training_cost": cost.training + cost.pilot_credit,
        "pilot_credit": cost.pilot_credit,
        "validation_cost": cost.validation + cost.centres,
        "fixed_cost": cost.fixed,
        "validation_patients": 0 if plan is None else plan.patients,
        "validation_cases": np.nan if plan is None or plan.cases is None else plan.cases,
        "validation_recruited": 0 if plan is None else plan.recruited,
        "to_recruit": protocol.to_recruit,
    }


def as_table(inputs: Inputs, asked: Question, rows: list[Row], further: list[str]) -> pd.DataFrame:
    cases = [f"{prefix}cases_{name}" for prefix in ("", "new_") for name in inputs.pilot.strata]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *cases, *further])
    share = Costs(inputs.pilot, asked).counted_share
    table["folds_planned"] = inputs.folds_planned
    table["sequenced_reads"] = table["reads"] / (share or np.nan)
    if table["N"].notna().all():
        counts = table.filter(regex=_COUNTS).columns
        table[counts] = table[counts].astype(int)
    table.attrs = {
        "metric": inputs.metric.name,
        "label": inputs.metric.label or "",
        "title": inputs.metric.describe(),
        "target": asked.target,
        "validate_above": asked.validate_above,
        "budget": asked.budget,
        "assurance": asked.assurance,
        "max_N": inputs.max_N,
        "counted_share": share,
        "baseline": inputs.baseline,
        "notes": list(inputs.notes),
    }
    return table


def _stage_row(inputs: Inputs, asked: Question, stage: NextStage) -> Row:
    whole = float(Costs(inputs.pilot, asked).of_samples(stage.samples, stage.reads))
    return _samples(inputs, stage.samples, stage.new_samples) | {
        "basis": "next",
        "reachable": False,
        "depth": stage.depth,
        "reads": stage.reads,
        "cost": stage.cost,
        "chance": stage.chance,
        "extrapolated": False,
        "folds": inputs.folds_planned,
        "training_cost": whole,
        "pilot_credit": whole - stage.cost,
        "validation_cost": 0.0,
        "fixed_cost": 0.0,
        "validation_patients": 0,
        "validation_recruited": 0,
        "to_recruit": stage.to_recruit,
    }


def _samples(inputs: Inputs, samples: int, new_samples: int) -> Row:
    pilot = inputs.pilot
    row: Row = {"N": samples, "new_samples": new_samples}
    for prefix, count in (("", samples), ("new_", new_samples)):
        row[f"{prefix}patients"] = int(pilot.patients_for(count))
        row |= {f"{prefix}cases_{name}": cases for name, cases in pilot.split(count).items()}
    return row
