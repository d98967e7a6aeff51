"""What the page of a validation shows, section by section, as far as each applies."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lcurve.analysis.validation.risks import ClassRisks, Risks, risks_of
from lcurve.analysis.validation.scores import score
from lcurve.locked.intended_use import training_share
from lcurve.locked.validation import Evidence
from lcurve.outcomes import Response
from lcurve.report.tables import Answer
from lcurve.report.validation import figures, tables
from lcurve.report.validation.phrases import share, with_interval
from lcurve.report.wording import about_reads
from lcurve.text import capitalised, counted

THRESHOLDS, THRESHOLDS_IN_TABLE = 50, 5
# A decision curve ends at the first of these that is this many times the outcome's share.
_LAST_THRESHOLDS, _TIMES_THE_SHARE = (0.05, 0.1, 0.25, 0.5, 0.75), 4


@dataclass(frozen=True)
class Picture:
    figure: Figure
    title: str
    note: str = ""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    texts: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Answer] = field(default_factory=list)


def sections(evidence: Evidence) -> list[Section]:
    makers = (_patients, _performance, _calibration, _net_benefit, _risk_groups, _gain, _subgroups)
    return [section for make in makers for section in make(evidence)]


def _patients(evidence: Evidence) -> Iterator[Section]:
    texts, flow, about = [], evidence.flow, evidence.model.about
    if flow.not_assayed:
        texts.append(f"The sheet also lists {counted(flow.not_assayed)} that the matrix lacks.")
    if flow.not_in_sheet:
        texts.append(f"The matrix also holds {counted(flow.not_in_sheet)} that the sheet lacks.")
    if np.isfinite(evidence.median_reads):
        trained = "at full depth" if about.depth == "full" else f"on {about.depth} reads a sample"
        texts.append(
            f"The scored samples had a median of {about_reads(evidence.median_reads)} counted "
            f"reads. The model was trained {trained}."
        )
    picture = Picture(figures.flow(evidence), "The flow of samples")
    yield Section("patients", "The patients", texts, [picture], [tables.characteristics(evidence)])


def _performance(evidence: Evidence) -> Iterator[Section]:
    use, model, patients = evidence.use, evidence.model, evidence.patients
    texts, pictures, shown = [], [], [tables.scores(evidence)]
    if patients.batches is not None:
        main = evidence.main_measure
        across = with_interval(score(main.metric, patients.across_batches()), "95% interval ")
        texts.append(
            f"The samples are in {counted(int(patients.batch.max()) + 1, 'batch', 'batches')}. "
            f"Across batches, as in the figures, the {main.metric.describe()} is {across}."
        )
    if use.is_case_control and use.unexpected_share is None:  # else the cautions say it
        texts.append(_case_control_sentence(evidence))
    if evidence.risks:
        pictures.append(_roc(evidence))
    if len(evidence.risks) == 1:
        pictures.append(_chances(evidence, evidence.risks[0]))
    if use.label is not None and 0 < patients.is_of_class(use.label).mean() < 1:
        note = "From the sensitivity and specificity of the model's calls, with 95% intervals."
        if use.prevalence is not None:
            note += f" The dashed line is at {share(use.prevalence)}."
        drawn = figures.predictive_values(patients.across_batches(), use.label, use.prevalence)
        pictures.append(Picture(drawn, "Predictive values at any prevalence", note))
    if len(evidence.risks) > 1:
        texts.append(
            "The AUC is the mean of each class's against the rest, and the Brier score their sum. "
            "No class was named as the one to find, so there is no net benefit."
        )
    if len(model.classes) > 2:
        shown.append(tables.by_class(evidence))
    if model.classes:
        shown.append(tables.calls(evidence))
    yield Section("performance", "How well it predicts", texts, pictures, shown)


def _case_control_sentence(evidence: Evidence) -> str:
    use = evidence.use
    if use.prevalence is None:
        return (
            "These patients were chosen by their outcome, so they cannot show absolute risks, and "
            "scores that compare patients in pairs may differ from the population's."
        )
    is_assumed = use.prevalence == training_share(evidence.model, str(use.label))
    return (
        f"These patients were chosen by their outcome, so predictive values, calibration and net "
        f"benefit are weighted to a prevalence of {share(use.prevalence)}"
        f"{', which is that of the training samples' if is_assumed else ''}."
    )


def _by_name(risks: list[Risks]) -> dict[str, Risks]:
    return {tables.risk_name(each): each for each in risks}


def _both_models(evidence: Evidence) -> tuple[dict[str, Risks], str]:
    """The risks of one thing in use, by model, and a sentence if some samples had to go."""
    comparison, use = evidence.comparison, evidence.use
    if comparison is not None:
        pair = [*risks_of(comparison.ours, use), *risks_of(comparison.theirs, use)]
        if len(pair) == 2:
            is_everyone = len(comparison.ours) == len(evidence.patients)
            note = f" It shows the {counted(len(comparison.ours))} that both models predicted."
            names = [f"Model {name}" for name in tables.model_names(evidence)]
            return dict(zip(names, pair, strict=True)), "" if is_everyone else note
    return {f"Model {evidence.model.about.name}": risks_of(evidence.patients, use)[0]}, ""


def _roc(evidence: Evidence) -> Picture:
    if len(evidence.risks) > 1:
        drawn = figures.roc(_by_name(evidence.risks), None)
        return Picture(drawn, "ROC curves", "Of each class against the rest.")
    curves, note = _both_models(evidence)
    risks, point = next(iter(curves.values())), None
    if isinstance(risks, ClassRisks):
        outcome = risks.patients.outcome
        rates = [
            replace(outcome.metrics[it], label=risks.label) for it in ("specificity", "sensitivity")
        ]
        point = score(rates[0], risks.patients), score(rates[1], risks.patients)
        note = f"The point is where {evidence.model.about.name} calls, with 95% intervals.{note}"
    else:
        note = f"Patients are weighted for censoring.{note}"
    return Picture(figures.roc(curves, point), f"ROC curve for {tables.risk_name(risks)}", note)


def _chances(evidence: Evidence, risks: Risks) -> Picture:
    names, cut_off = ["with the event by then", "without"], None
    if isinstance(risks, ClassRisks):
        others = [name for name in evidence.model.classes if name != risks.label]
        names = [risks.label, others[0] if len(others) == 1 else "other classes"]
        point = evidence.model.threshold
        cut_off = point.probability if point is not None and point.label == risks.label else None
    drawn = figures.predicted_chances(risks, names, cut_off)
    return Picture(drawn, f"The predicted chance of {tables.risk_name(risks)}")


def _calibration(evidence: Evidence) -> Iterator[Section]:
    texts = []
    if (slope := evidence.slope) is not None:
        texts.append(
            f"The calibration slope is {with_interval(slope.found, '95% interval ')}. It should be "
            "1: below that the predictions are too extreme, and above it too timid."
        )
    if isinstance(evidence.patients.outcome, Response):
        drawn = figures.predicted_numbers(evidence.patients, evidence.outcome_name)
        picture = Picture(drawn, "Observed against predicted", "On the dashed line they are equal.")
        table = tables.calibration_of_numbers(evidence)
        yield Section("calibration", "Calibration", texts, [picture], [table])
    elif evidence.risks:
        note = (
            "Groups of about one size by predicted chance, with 95% intervals. On the dashed line, "
            "the chances are right."
        )
        of = "each class"
        if len(evidence.risks) == 1:
            of = tables.risk_in_population(evidence.risks[0])
        drawn = figures.calibration(_by_name(evidence.risks))
        picture = Picture(drawn, f"Calibration for {of}", note)
        yield Section(
            "calibration", "Calibration", texts, [picture], [tables.calibration(evidence)]
        )


def _net_benefit(evidence: Evidence) -> Iterator[Section]:
    if len(evidence.risks) != 1:
        return
    models, note = _both_models(evidence)
    ours, use = next(iter(models.values())), evidence.use
    curves = decision_curves(models, with_calls=evidence.model.threshold is not None)
    texts = [
        "Net benefit counts the cases that would be acted on, less the others who would be, "
        "weighted by the odds of the threshold. A model helps at thresholds where it beats both "
        "acting on all and acting on none."
    ]
    if use.prevalence is not None:
        trained = share(training_share(evidence.model, str(use.label)))
        texts.append(
            f"It is given at a prevalence of {share(use.prevalence)}. The model's chances are used "
            f"as it gives them, and {trained} of its training samples were {use.label}."
        )
    drawn = figures.decision_curves(curves, ours.observed_share)
    picture = Picture(drawn, f"Decision curve for {tables.risk_name(ours)}", note.strip())
    table = tables.net_benefit(curves, THRESHOLDS // THRESHOLDS_IN_TABLE)
    yield Section("net-benefit", "Net benefit", texts, [picture], [table])


def decision_curves(models: dict[str, Risks], *, with_calls: bool) -> pd.DataFrame:
    """By threshold: the net benefit of each model, the first one's calls, and acting on all."""
    ours = next(iter(models.values()))
    wanted = _TIMES_THE_SHARE * ours.observed_share
    last = next((end for end in _LAST_THRESHOLDS if end >= wanted), _LAST_THRESHOLDS[-1])
    thresholds = last * np.arange(1, THRESHOLDS + 1) / THRESHOLDS
    curves = {name: risks.decision_curve(thresholds) for name, risks in models.items()}
    if with_calls and isinstance(ours, ClassRisks):
        is_called = ours.patients.prediction == ours.patients.code(ours.label)
        curves["Locked cut-off"] = ours.net_benefit(is_called, thresholds)
    curves["Act on all"] = ours.net_benefit(np.ones(len(ours.patients), dtype=bool), thresholds)
    return pd.DataFrame(curves, thresholds)


def _risk_groups(evidence: Evidence) -> Iterator[Section]:
    if not evidence.risk_groups:
        return
    text = (
        "The patients are grouped by their predicted risk. The cuts were fixed with the model, "
        "where they made groups of about one size among the training samples."
    )
    if evidence.model.risk_cuts is None:
        text = (
            f"The patients are cut into {len(evidence.risk_groups)} groups of about one size by "
            "their predicted risk. The cuts come from these patients' predictions and not from "
            "their outcomes. They are no part of the locked model."
        )
    picture = Picture(
        figures.survival(evidence.risk_groups, evidence.time_unit), "Kaplan-Meier curves"
    )
    table = tables.risk_groups(evidence)
    yield Section("risk-groups", "Survival by risk group", [text], [picture], [table])


def _gain(evidence: Evidence) -> Iterator[Section]:
    if (comparison := evidence.comparison) is not None:
        yield Section("gain", "Against another model", tables=[tables.gains(evidence, comparison)])


def _subgroups(evidence: Evidence) -> Iterator[Section]:
    for number, (column, found) in enumerate(evidence.by.items(), 1):
        note = "With 95% intervals."
        if evidence.judgement.score.bar is not None:
            note += " The dashed line is the claim's bar, which is for everyone together."
        title = f"{capitalised(evidence.main_measure.metric.title)} by {column}"
        picture = Picture(figures.forest(evidence, found), title, note)
        table = tables.subgroups(evidence, column, found)
        yield Section(f"by-{number}", f"Differences by {column}", [], [picture], [table])
