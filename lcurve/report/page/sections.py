"""The report's evidence, in sections that fold away. They hold plain text, which is escaped."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lcurve.analysis.cube_access import is_done, outcome_of
from lcurve.analysis.design.from_cube import best_row
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.measured import nearest_measured
from lcurve.analysis.design.result import Design, Protocol
from lcurve.analysis.families import (
    candidates,
    corruption_series,
    permuted_controls,
    same_costs,
    varied_families,
)
from lcurve.analysis.findings import batches
from lcurve.analysis.forecast.forecasts import SHOWN_MULTIPLES, at_usable_depths
from lcurve.analysis.forecast.reads import Reads
from lcurve.analysis.scores.controls import clinical_models
from lcurve.analysis.scores.estimates import Scores
from lcurve.analysis.scores.summary import summary
from lcurve.analysis.selection import best_model, find_metric
from lcurve.errors import InputError
from lcurve.outcomes.metric import Metric
from lcurve.question import METRIC_OPTIONS, PRICES, Question
from lcurve.report import answers
from lcurve.report.figures import curves, diagnostics, maps, predictions
from lcurve.report.figures.style import panel, svg_uri
from lcurve.report.methods_paragraph import model_in_words
from lcurve.report.tables import Answer
from lcurve.report.wording import cell_phrase, depth_phrase, score_text, time_unit
from lcurve.text import capitalised, counted, joined

MOST_ROWS = 15
"""A longer table is folded."""
MOST_PANELS = 6


@dataclass(frozen=True)
class Picture:
    ax: Axes
    title: str
    note: str = ""

    @property
    def source(self) -> str:
        assert isinstance(self.ax.figure, Figure)
        return svg_uri(self.ax.figure)


@dataclass
class Section:
    anchor: str
    title: str
    texts: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)

    def draw(self, title: str, note: str, plot: Callable[..., Axes], *of: Any, **how: Any) -> None:
        try:
            self.pictures.append(Picture(plot(*of, ax=panel(), **how), title, note))
        except InputError as reason:
            self.texts.append(f"The figure “{title}” is left out. {reason}")


@dataclass(frozen=True)
class Subject:
    """What the evidence is about: the design's model, at the measured cell closest to it."""

    cube: xr.Dataset
    metric: Metric
    asked: Question
    cell: xr.Dataset
    study: Protocol | None = None

    @property
    def model(self) -> str:
        return str(self.cell["model"].item())

    @property
    def where(self) -> dict[str, Any]:
        return {axis: self.cell[axis].item() for axis in ("N", "depth")}


@dataclass(frozen=True)
class Evidence:
    subject: str
    """Which question the sections are for."""
    sections: list[Section]


def measured_evidence(cube: xr.Dataset, metric: Metric, asked: Question) -> Evidence:
    """For a cube that supports no design."""
    if Scores(cube, metric).is_confounded:
        reason = (
            f"No learning curve is shown. Samples are compared only within a batch, and no batch "
            f"holds what {metric.describe()} must compare."
        )
        return Evidence(reason, [])
    cell = nearest_measured(cube, best_model(cube, metric), None, None)
    subject = Subject(cube, metric, asked, cell)
    return Evidence(f"It is for {metric.describe()}. {_key(subject)}", [_curves(subject)])


def evidence_for(
    cube: xr.Dataset, inputs: Inputs, asked: Question, design: Design | None
) -> Evidence:
    study = None if design is None else design.proposed or design.closest
    usable = at_usable_depths(cube)
    if study is not None:
        cell = _closest(usable, study)
    else:
        table = inputs.candidates.table
        best = table.iloc[best_row(table, inputs.sign)]
        cell = nearest_measured(usable, asked.model or best["model"], None, best["depth"])
    subject = Subject(cube, inputs.metric, asked, cell, study)
    found = [_curves(subject), _forecast(subject), _predictions(subject), _validation(subject)]
    if answers.has_added_value(cube):
        found.insert(0, _added_value(subject))
    return Evidence(f"{_purpose(subject)} {_key(subject)}", [*found, _models(subject)])


def _purpose(subject: Subject) -> str:
    metric, asked, study = subject.metric, subject.asked, subject.study
    goals = {"a claim": asked.validate_above, "a target": asked.target, "a budget": asked.budget}
    stated = [f"{name} of {value:,.12g}" for name, value in goals.items() if value is not None]
    text = "Whatever the planner shows, this is for the question that the report was made with: "
    text += f"{metric.describe()}, with {joined(stated)}." if stated else f"{metric.describe()}."
    if study is None:
        return f"{text} Where one model is shown, it is {subject.model}."
    depth = f" at {depth_phrase(study.depth)}" if np.isfinite(study.reads) else ""
    return (
        f"{text} That question's study trains {study.model} on {counted(study.N)}{depth}. The "
        f"nearest that was measured is {cell_phrase(subject.cell)}."
    )


def _key(subject: Subject) -> str:
    """The short names that figures and tables use."""
    cube = subject.cube
    names = [f"“{name}” is {model_in_words(cube, name)}" for name in candidates(cube)]
    if len(names) > MOST_PANELS:
        names = [f"“{subject.model}” is {model_in_words(cube, subject.model)}"]
    text = f"Below, {'; '.join(names)}."
    if outcome_of(cube).events is not None:
        text += f" Times are given {time_unit(cube)}."
    return text


def _closest(cube: xr.Dataset, design: Protocol) -> xr.Dataset:
    """The finished cell whose size, and then whose reads, are closest to a design's by ratio."""
    own = cube.sel(model=[design.model])
    cells = is_done(own).any(["model", "fold"]).to_series().loc[lambda done: done].reset_index()
    reads = Reads(cube).position
    for values, wanted in (
        (cells["N"], design.N),
        (pd.Series(reads(cells["depth"].to_numpy())), reads(np.array([design.depth]))),
    ):
        gap = abs(np.log(values / wanted))[cells.index]
        cells = cells[gap == gap.min()]
    return own.sel(N=cells["N"][:1].to_numpy(), depth=cells["depth"][:1].to_numpy())


def _curves(subject: Subject) -> Section:
    cube, metric, asked = subject.cube, subject.metric, subject.asked
    names, title = candidates(cube), capitalised(metric.describe())
    section = Section("curves", "Learning curves, as measured")
    section.texts.append(
        "Points are scores on samples that the model had not seen. Their 95% intervals are for "
        "what a new cohort would show. Two models whose intervals overlap may still differ: see "
        "the paired differences under Models."
    )
    if (usable := at_usable_depths(cube)).sizes["depth"] < cube.sizes["depth"]:
        section.texts.append(
            f"Beyond {depth_phrase(usable['depth'].values.max())}, library size gives the outcome "
            "away, so those scores may be too good. No design uses them."
        )
    shown = cube.sel(model=list(dict.fromkeys([*names, *permuted_controls(cube).values()])))
    note = "Grey lines learnt shuffled outcomes." if permuted_controls(cube) else ""
    section.draw(
        f"{title} by size", note, curves.plot_curves, shown, metric, depth=subject.where["depth"]
    )
    if cube.sizes["depth"] > 1:
        section.draw(
            f"{title} by depth", "", curves.plot_depths, shown, metric, N=subject.where["N"]
        )
        for name in [name for name in names if name not in clinical_models(cube)][:MOST_PANELS]:
            note = "The interval is that of the deepest depth; the others are about as wide."
            section.draw(
                f"{name} at each depth", note, curves.plot_curves, cube, metric, model=name
            )
        curves.same_scale([picture.ax for picture in section.pictures])
        note = "Darker is better."
        if asked.sample_cost is not None:
            note += " Below each score is the cost of its training samples, if all were new."
        prices = {name: getattr(asked, name) for name in PRICES}
        section.draw(
            "Samples against reads",
            note,
            maps.plot_heatmap,
            cube,
            metric,
            model=subject.model,
            **prices,
        )
    usual = [find_metric(cube, name) for name in answers.summary_metrics(cube)]
    section.answers += [answers.summary(cube, one) for one in dict.fromkeys([metric, *usual])]
    return section


def _forecast(subject: Subject) -> Section:
    """From the same models and depths as the design, so that its numbers are among these."""
    cube, metric, study = at_usable_depths(subject.cube), subject.metric, subject.study
    sizes = [multiple * int(cube["N"].max()) for multiple in SHOWN_MULTIPLES]
    depths = [subject.where["depth"]]
    if study is not None:
        sizes, depths = [*sizes, study.N], sorted({*depths, study.depth})
    section = Section("forecast", "Forecast beyond the pilot")
    note = (
        "Points are measured. The line may be less hopeful, since it allows for a lucky pilot. The "
        "95% band includes the pilot's own sampling error."
    )
    shown = {"model": subject.model, "depth": subject.where["depth"], "forecast_to": max(sizes)}
    section.draw("The forecast", note, curves.plot_curves, cube, metric, **shown)
    note = "The largest sizes were hidden, and forecast from the others."
    section.draw("Back-test", note, diagnostics.plot_backtest, cube, metric, model=subject.model)
    section.answers += [
        answers.forecast(cube, metric, N=sizes, depth=depths, model=subject.model),
        answers.plateau(cube, metric),
        answers.backtest(cube, metric, model=subject.model),
    ]
    return section


def _predictions(subject: Subject) -> Section:
    cube, cell, metric = subject.cube, subject.cell, subject.metric
    outcome = outcome_of(cube)
    section = Section("predictions", "The predictions: what is right and what is wrong")
    section.texts.append(
        f"These are the test predictions of {subject.model} at {cell_phrase(cell)}."
    )
    if len(outcome.classes):
        note = "At the model's own cut-off. Each row adds up to 100%."
        section.draw("What each class was called", note, maps.plot_confusion, cell)
        note = "n counts the samples tested."
        where = {"model": subject.model, "depth": subject.where["depth"]}
        section.draw("Recall of each class", note, curves.plot_classes, cube, **where)
        section.answers.append(_class_scores(cell))
        # Where batches follow the outcome, a lasting mistake may only be unusual for its batch.
        if batches(cube) is None:
            section.answers.append(_lasting_mistakes(subject))
    else:
        title = (
            "Predicted against observed" if outcome.events is None else "Events by predicted risk"
        )
        section.draw(title, "", predictions.plot_predictions, cell)
    event = {"label": metric.label, "horizon": metric.horizon}
    if "auc" in outcome.metrics:
        note = "Each cut-off trades false alarms for cases found."
        section.draw("ROC curve", note, predictions.plot_roc, cell, **event)
    note = "On the dotted line, predictions mean what they say."
    section.draw(
        "Calibration",
        note,
        predictions.plot_risk_calibration,
        cell,
        bins=5 if cube.sizes["sample"] < 300 else 10,
        **event,
    )
    return section


def _class_scores(cell: xr.Dataset) -> Answer:
    table = pd.DataFrame({"label": cell["label"].values})
    for name in ("recall", "precision", "f1"):
        found = summary(cell, name)
        rows = found.to_dataframe().to_dict("records")
        table["cases"] = [row["cases"] for row in rows]
        table[found.attrs["title"]] = list(map(score_text, rows))
    return Answer("Scores by class, with 95% intervals", table, [], table)


def _lasting_mistakes(subject: Subject) -> Answer:
    """Counts alone, since the page is made for sharing."""
    answer = answers.misclassified(subject.cube, model=subject.model, **subject.where)
    table = answer.rows.groupby(["label", "called"]).size().reset_index(name="samples")
    notes = [*answer.notes, "“lcurve misclassified” names them."]
    return Answer(answer.heading, table, notes, table)


def _validation(subject: Subject) -> Section:
    asked, cube = subject.asked, subject.cube
    section = Section("validation", "Validation, from the pilot's scores")
    section.texts.append(
        "The design sizes validation for the one score in the goal, as it is forecast. This table "
        "goes by what the pilot measured, and allows for the pilot's own error."
    )
    options = {"model": subject.model, "assurance": asked.assurance, "prevalence": asked.prevalence}
    if len(outcome_of(cube).classes) and not subject.metric.has_threshold:
        options["label"] = asked.label if asked.prevalence else None
    else:
        own = ("metric", *METRIC_OPTIONS, "half_width", "validate_above")
        options |= {name: getattr(asked, name) for name in own}
    section.answers.append(answers.validation_size(cube, **options, **subject.where))
    return section


def _added_value(subject: Subject) -> Section:
    cube, metric = subject.cube, subject.metric
    section = Section("added", "What the genes add to the clinical model")
    answer = answers.added_value(cube, subject.asked)
    section.texts.append(answer.heading)
    note = (
        "Above the dotted line, the genes help."
        if metric.higher_is_better
        else "Below the dotted line, the genes help."
    )
    usable = at_usable_depths(cube)
    section.draw("The gain from genes", note, diagnostics.plot_added_value, usable, metric)
    section.answers.append(replace(answer, heading="Each model and depth"))
    return section


def _models(subject: Subject) -> Section:
    cube, metric, model, where = subject.cube, subject.metric, subject.model, subject.where
    section = Section("models", "Models, genes and settings")
    one_depth = cube.sel(depth=[where["depth"]])
    at_cell = one_depth.sel(N=[where["N"]])
    others = [name for name in candidates(cube) if name != model]
    others = [
        name for name in others if not metric.is_in_model_units or same_costs(cube, model, name)
    ]
    if others:
        section.answers.append(answers.best_of(cube, metric, depth=where["depth"]))
        paired = [answers.compare(at_cell, model, other, metric) for other in others]
        table = pd.concat([one.table for one in paired]).drop(
            columns=["N", "depth"], errors="ignore"
        )
        table.insert(0, "comparison", [f"{model} minus {other}" for other in others])
        heading = f"Paired differences in {metric.describe()}, at {cell_phrase(subject.cell)}"
        section.answers.append(replace(paired[0], heading=heading, table=table))
    if permuted_controls(cube):
        section.answers.append(answers.above_chance(cube, metric))
    note = "1 is the same genes in every fold, and 0 a random choice."
    section.draw("Stability of the genes used", note, diagnostics.plot_stability, one_depth)
    if corruption_series(cube):
        target = subject.asked.target
        section.draw(
            "Failed features", "", diagnostics.plot_tolerance, at_cell, metric, threshold=target
        )
        if target is not None:
            section.answers.append(answers.tolerance(at_cell, target, metric))
    if families := varied_families(cube):
        with suppress(InputError):  # none of them has finished
            section.draw("A varied setting", "", diagnostics.plot_vary, at_cell, metric)
            if any(family.is_ordered for family in families):
                section.answers.append(answers.smallest(one_depth, metric))
    genes = answers.top_genes(one_depth.sel(model=[model]), N=where["N"])
    if (genes.rows["share"] == 1).sum() < cube.sizes["gene"]:
        section.answers.append(replace(genes, notes=genes.notes[:1]))
    section.answers.append(answers.settings(one_depth.sel(model=candidates(cube))))
    return section
