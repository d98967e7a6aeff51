"""The report: one HTML file that needs no network, with the decision first."""

import base64
import gzip
import hashlib
import json
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lcurve.analysis.cube_access import is_done, origin_of
from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.designs import whole_frontier, with_model_named
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import metric_of
from lcurve.analysis.design.result import Design
from lcurve.analysis.families import identities
from lcurve.analysis.findings import findings
from lcurve.cohort.inspect.findings import Finding
from lcurve.errors import InputError
from lcurve.question import Question, takes_question
from lcurve.report.anonymous import anonymous
from lcurve.report.answers import what_budgets_buy
from lcurve.report.figures.budgets import draw_chance, draw_frontier
from lcurve.report.figures.style import panel
from lcurve.report.methods_paragraph import methods_paragraph, references
from lcurve.report.page.caveats import caveats
from lcurve.report.page.form import form_for
from lcurve.report.page.planner import planner_data
from lcurve.report.page.sections import MOST_ROWS, Picture, evidence_for, measured_evidence
from lcurve.report.stages import stages_answer
from lcurve.report.tables import for_reading, is_number_column
from lcurve.report.verdicts import Words, other_findings, words_for
from lcurve.report.wording import (
    has_reads,
    predicted,
    progress_sentence,
    scope_sentence,
    study_sentence,
)
from lcurve.storage import Location, redact
from lcurve.storage.owned import FileKind, check_file, write_file
from lcurve.store.schema import CELL, attribute
from lcurve.text import capitalised, printable
from lcurve.version import __version__

REPORT = FileKind("report", rb'<meta name="generator" content="lcurve')
# Every score in the planner reads the predictions again, so they are held if they are this small.
_MOST_BYTES_HELD = 2**28
_SCRIPTS = (
    *("numbers", "inputs", "validation", "offers", "decision", "words"),
    *("scenario", "chart", "answer"),
)
_NO_PLANNER = dict.fromkeys(("form", "chart", "budgets"))
_PROSE = 40
_HEADINGS = {
    "interval": "95% interval",
    "label": "Class",
    "p_value": "p",
    "share_any_N": "Share, all sizes",
}


@takes_question()
def write_report(
    cube: xr.Dataset, location: Location, question: Question, *, stages: pd.DataFrame | None = None
) -> None:
    """Write one HTML page with a planner, a paragraph for a grant, and the evidence.

    The options set where the planner starts. All can be left out.

    Parameters
    ----------
    location
        A path or URL that ends in .html.
    stages
        A study's `stages`, to show beside this one.

    Examples
    --------
    >>> cube.lcurve.report("report.html", target=0.8, sample_cost=150)  # doctest: +SKIP
    """
    if not redact(location).lower().endswith((".html", ".htm")):
        raise InputError(f"Cannot write a report to {redact(location)!r}. End the name in .html.")
    check_file(location, REPORT)
    write_file(location, report_html(cube, question, stages).encode(), REPORT)


def report_html(cube: xr.Dataset, asked: Question, stages: pd.DataFrame | None = None) -> str:
    cube = _with_predictions_held(anonymous(cube))
    metric, asked = metric_of(cube, asked), with_model_named(cube, asked)
    try:
        source = CubeInputs(cube)
        inputs = source.for_question(asked)
    except InputError as reason:  # as with a cube of controls, whose curves can still be shown
        if asked.has_goal:
            raise
        words = Words("No design", str(reason), [], "There is no design to propose.")
        decision: dict[str, Any] = {"verdict": "none", **_NO_PLANNER}
        found, evidence = findings(cube), measured_evidence(cube, metric, asked)
    else:
        design = decide(inputs, asked) if asked.has_goal else None
        words = words_for(cube, inputs, asked, design)
        if inputs.confounded:
            decision = {"verdict": "confounded", **_NO_PLANNER}
            evidence = measured_evidence(cube, metric, asked)
        else:
            decision = {"verdict": "none" if design is None else design.verdict}
            decision |= _planner(source, inputs, asked, design)
            evidence = evidence_for(cube, inputs, asked, design)
        found = other_findings(cube, inputs)
    methods = methods_paragraph(cube)
    definitions = {"split": attribute(cube, "split"), "models": identities(cube)}
    style = (files("lcurve.report") / "templates" / "report.css").read_text("utf-8")
    script = planner_script()
    needed = "Samples and reads" if has_reads(cube) else "Samples"
    warnings = [it for it in found if _is_still_a_risk(cube, it)]
    remarks = [("The cohort", it.sentence) for it in found if it not in warnings]
    return _render(
        title=f"{needed} needed to predict {predicted(cube)}",
        subtitle=f"{_kind_of_evidence(cube)} of {study_sentence(cube)}",
        unfinished=progress_sentence(cube),
        has_reads=has_reads(cube),
        warnings=[it.sentence for it in warnings],
        scope=scope_sentence(cube),
        words=words,
        **decision,
        stages=stages_answer(stages) if stages is not None and len(stages) > 1 else None,
        evidence_for=evidence.subject,
        sections=evidence.sections,
        caveats=[*remarks, *caveats(cube)],
        methods=methods,
        references=references(f"{methods} {words.methods}"),
        record=_record(cube),
        definitions=json.dumps(definitions, indent=2, ensure_ascii=False),
        style=Markup(style),
        script=Markup(script),
        script_hash=Markup(_digest(script)),
    )


def _with_predictions_held(cube: xr.Dataset) -> xr.Dataset:
    held = [name for name in cube.data_vars if {*CELL, "sample"} <= set(cube[name].dims)]
    if sum(cube[name].nbytes for name in held) > _MOST_BYTES_HELD:
        return cube
    return cube.assign({name: cube[name].variable.compute() for name in held})


def _kind_of_evidence(cube: xr.Dataset) -> str:
    origin = origin_of(cube)
    if origin.is_simulated:
        return "A simulation"
    return "A pilot" if origin.source is None else f"The public cohort {origin.source},"


def _is_still_a_risk(cube: xr.Dataset, found: Finding) -> bool:
    """Whether it belongs beside the verdict, which itself names what the design allows for."""
    if found.is_minor or found.kind == "library_size":
        return False
    sweep = attribute(cube, "sweep") if "sweep" in cube.attrs else {}
    named = np.atleast_1d(sweep.get("data", {}).get("batch") or []).tolist()
    return not (found.kind == "batch" and found.column in named)


def _planner(
    source: CubeInputs, inputs: Inputs, asked: Question, design: Design | None
) -> dict[str, Any]:
    """The controls and their data, with a chart and a table for a reader without scripts."""
    chart = None
    if asked.target is None and asked.validate_above is None:
        if len(frontier := whole_frontier(inputs, asked)):
            chart = Picture(
                draw_frontier(frontier, asked, design, panel()), "What each cost can buy"
            )
    elif design is not None and design.verdict != "trivial":
        chart = Picture(draw_chance(source.cube, design, panel()), "The chance against cost")
    data = planner_data(source, asked)
    return {
        "form": form_for(data, inputs, asked),
        "data": _packed(data),
        "chart": chart,
        "budgets": None if asked.has_goal else what_budgets_buy(inputs, asked),
    }


def planner_script(*, with_controls: bool = True) -> str:
    """Its parts share one scope. Without the controls it needs no browser."""
    folder = files("lcurve.report") / "templates" / "planner"
    names = [*_SCRIPTS, "controls"] if with_controls else _SCRIPTS
    return "\n".join(
        ['"use strict";', *((folder / f"{name}.js").read_text("utf-8") for name in names)]
    )


def _packed(data: dict[str, Any]) -> Markup:
    """Base64 has no character that could end a script element, whatever the labels hold."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return Markup(base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode())


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _render(**values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("lcurve.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.globals |= {"columns_of": _columns_of, "most_rows": MOST_ROWS}
    return environment.get_template("report.html").render(**values)


def _visible(value: Any) -> Any:
    """Escaping leaves control characters, and one in a label can reverse the rest of a line."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _columns_of(table: pd.DataFrame) -> list[tuple[str, str, list[str]]]:
    """Each column's heading, CSS class and cells. A model is named once for a run of rows."""
    columns: list[tuple[str, str, list[str]]] = []
    for name, cells in for_reading(table).items():
        is_prose = max(map(len, cells), default=0) > _PROSE
        style = "number" if is_number_column(table, name) else "prose" if is_prose else ""
        if name == "model" and not columns:
            cells = cells.mask(cells == cells.shift(), "")
        heading = _HEADINGS.get(name) or capitalised(name.replace("_", " "))
        columns.append((heading, style, list(cells)))
    return columns


def _record(cube: xr.Dataset) -> dict[str, str]:
    versions = attribute(cube, "versions")
    record = {
        "Sweep run with": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Report made with": f"lcurve {__version__}",
        "Seed": str(cube.attrs["seed"]),
        "Cohort (SHA-256 of ids, values, outcomes and groups)": cube.attrs["fingerprint"],
    }
    # Counts, unlike timings and probabilities, repeat exactly when a sweep is run again.
    if "confusion" in cube:
        counts = (cube["confusion"] * is_done(cube)).transpose(*CELL, ...).values
        digest = hashlib.sha256(np.ascontiguousarray(counts, dtype="<i4").data).hexdigest()
        record["Results (SHA-256 of every cell's confusion table)"] = digest
    return record
