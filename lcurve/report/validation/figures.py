"""A validation's figures. Each is a figure of its own, which needs no screen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lcurve.analysis.validation.claims import metric_with
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.risks import Risks
from lcurve.analysis.validation.scores import Estimate, score
from lcurve.analysis.validation.subgroups import Subgroups
from lcurve.analysis.validation.survival import RiskGroup, quantile_groups
from lcurve.arrays import Floats
from lcurve.locked.validation import Evidence
from lcurve.outcomes.survival import kaplan_meier
from lcurve.report.figures.style import (
    INK,
    MUTED,
    PALETTE,
    PANEL,
    RULE,
    legend,
    literal,
    look,
    panel,
    tidy,
)
from lcurve.report.validation.phrases import outcomes_of, size_of, title_of
from lcurve.text import capitalised, counted

SQUARE = (4.8, 4.5)
MOST_DOTS = 600
"""Beyond this a scatter is drawn as its density, which keeps the page light."""
PREVALENCES = np.geomspace(0.002, 0.9, 25)
_REFERENCE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (3, 3))}
_EVERYONE: dict[str, Any] = {"color": "#A6ADB7", "linewidth": 2.2, "zorder": 1.8, "label": "line"}
_LINE_STYLES = ("-", "--", "-.", ":")


def _finished(ax: Axes, names: list[str] | None = None) -> Figure:
    """With a legend for the lines that were given a label."""
    if names:
        legend(ax, ax.get_legend_handles_labels()[0], names)
    assert isinstance(ax.figure, Figure)
    return ax.figure


def _line(position: int) -> dict[str, Any]:
    """Lines differ in their dashes too, for print. The label only marks one for the legend."""
    dashes = _LINE_STYLES[position % len(_LINE_STYLES)]
    return {"color": look(position)["color"], "linestyle": dashes, "label": "line"}


def _arms(found: list[Estimate]) -> Floats:
    return np.array([[it.estimate - it.lower, it.upper - it.estimate] for it in found]).T.clip(0)


def flow(evidence: Evidence) -> Figure:
    counts = evidence.flow
    before_outcome = {
        "excluded by the authors": counts.excluded,
        "without a usable outcome": counts.without_outcome,
    }
    unpredicted = {f"not predicted: {why}": n for why, n in counts.without_prediction.items()}
    outcomes = outcomes_of(evidence.patients) if len(evidence.model.classes) <= 2 else ""
    stages = [
        (f"{counted(counts.assayed)} assayed", before_outcome),
        (f"{counted(counts.eligible)} with an outcome", unpredicted),
        (f"{size_of(evidence.patients)} scored\n{literal(outcomes.strip(), 60)}".strip(), {}),
    ]
    ax = panel((PANEL[0], 3.0))
    ax.set(xlim=(0, 1), ylim=(2.35, -0.3))
    ax.set_axis_off()
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": MUTED}
    arrow = {"arrowstyle": "->", "color": MUTED, "shrinkA": 0, "shrinkB": 0}
    for level, (text, losses) in enumerate(stages):
        ax.text(0.03, level, text, va="center", fontsize=9.5, color=INK, bbox=box)
        if level < len(stages) - 1:
            ax.annotate("", (0.12, level + 0.74), (0.12, level + 0.17), arrowprops=arrow)
        if lines := [f"{count:,} {why}" for why, count in losses.items() if count]:
            ax.annotate("", (0.22, level + 0.47), (0.12, level + 0.47), arrowprops=arrow)
            ax.text(0.24, level + 0.47, "\n".join(lines), va="center", fontsize=8.5, color=INK)
    return _finished(ax)


def roc(curves: dict[str, Risks], point: tuple[Estimate, Estimate] | None) -> Figure:
    """`point` is the specificity and the sensitivity of the model's calls."""
    ax, names = panel(SQUARE), list(curves)
    ax.plot([0, 1], [0, 1], **_REFERENCE)
    for position, risks in enumerate(curves.values()):
        ax.plot(*risks.roc_curve(), linewidth=1.6, clip_on=False, **_line(position))
    if point is not None:
        specificity, sensitivity = point
        at = 1 - specificity.estimate, sensitivity.estimate
        upwards, sideways = _arms([sensitivity]), _arms([specificity])[::-1]
        ax.errorbar(*at, yerr=upwards, xerr=sideways, fmt="none", color=INK, linewidth=1)
        ax.plot(*at, "o", color=INK, markersize=5, clip_on=False, label="point")
        names.append("Calls")
    ax.set(xlim=(0, 1), ylim=(0, 1))
    tidy(ax, x="1 − specificity", y="Sensitivity")
    return _finished(ax, names)


def predictive_values(patients: ValidationSet, label: str, prevalence: float | None) -> Figure:
    ax = panel(SQUARE)
    prevalences = np.union1d(PREVALENCES, [] if prevalence is None else [prevalence])
    for position, name in enumerate(("ppv", "npv")):
        metrics = [
            metric_with(patients.outcome, name, label=label, prevalence=at) for at in prevalences
        ]
        found = [score(metric, patients) for metric in metrics]
        ax.plot(prevalences, [it.estimate for it in found], clip_on=False, **_line(position))
        lower, upper = [it.lower for it in found], [it.upper for it in found]
        ax.fill_between(prevalences, lower, upper, color=PALETTE[position], alpha=0.15, linewidth=0)
    if prevalence is not None:
        ax.axvline(prevalence, **_REFERENCE)
    ax.set(xscale="log", ylim=(0, 1), xlim=(prevalences[0], prevalences[-1]))
    ticks = [0.002, 0.01, 0.05, 0.2, 0.5, 0.9]
    ax.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    ax.minorticks_off()
    tidy(ax, x=f"Prevalence of {literal(label)}", y="Predictive value")
    return _finished(ax, ["PPV", "NPV"])


def calibration(curves: dict[str, Risks]) -> Figure:
    ax, highest = panel(SQUARE), 0.0
    ax.plot([0, 1], [0, 1], **_REFERENCE)
    for position, risks in enumerate(curves.values()):
        bins = risks.bins()
        predicted, observed = [it.predicted for it in bins], [it.observed for it in bins]
        shares, style = [it.estimate for it in observed], look(position)
        ax.errorbar(predicted, shares, _arms(observed), fmt="none", color=style["color"], alpha=0.6)
        ax.plot(
            predicted, shares, linewidth=1, markersize=4.5, clip_on=False, label="line", **style
        )
        highest = max(highest, *predicted, *(it.upper for it in observed))
    top = min(1.05 * highest, 1)
    ax.set(xlim=(0, top), ylim=(0, top))
    tidy(ax, x="Predicted chance", y="Observed share")
    return _finished(ax, list(curves) if len(curves) > 1 else None)


def predicted_chances(risks: Risks, names: list[str], cut_off: float | None) -> Figure:
    """How the chances are spread among the cases, upwards, and among the controls, downwards."""
    ax = panel(SQUARE)
    edges = np.linspace(0, min(1.02 * max(risks.chance.max(), cut_off or 0.01), 1), 26)
    for position, (weights, side) in enumerate(zip(risks.cases_and_controls, (1, -1), strict=True)):
        shares = np.histogram(risks.chance, edges, weights=weights)[0] / weights.sum()
        ax.stairs(side * shares, edges, fill=True, color=PALETTE[1 - position], label="bars")
    if cut_off is not None:
        ax.axvline(cut_off, label="line", **_REFERENCE)
        names = [*names, "cut-off"]
    ax.set_xlim(edges[0], edges[-1])
    tidy(ax, x="Predicted chance", y="Share of each group")
    ax.yaxis.set_major_formatter(lambda share, _: f"{abs(100 * share):.0f}%")
    return _finished(ax, names)


def predicted_numbers(patients: ValidationSet, name: str) -> Figure:
    ax, predicted, observed = panel(SQUARE), patients.prediction, patients.outcome.y
    if len(patients) > MOST_DOTS:
        ax.hexbin(predicted, observed, gridsize=24, mincnt=1, vmin=0, cmap="Blues", linewidths=0)
    else:
        ax.plot(
            predicted, observed, "o", color=PALETTE[0], markersize=3, alpha=0.4, markeredgewidth=0
        )
    group = quantile_groups(predicted, int(np.clip(len(patients) // 20, 3, 10)))
    means = [np.bincount(group, values) / np.bincount(group) for values in (predicted, observed)]
    ax.plot(*means, linewidth=1.2, markersize=4.5, label="line", **look(1))
    ends = [min(predicted.min(), observed.min()), max(predicted.max(), observed.max())]
    ax.plot(ends, ends, **_REFERENCE)
    tidy(ax, x=f"Predicted {literal(name)}", y=f"Observed {literal(name)}")
    return _finished(ax, ["means of groups of one size"])


def decision_curves(curves: pd.DataFrame, highest: float) -> Figure:
    """A line for each column, over thresholds. `highest` is the benefit of a perfect model."""
    ax = panel(SQUARE)
    for position, name in enumerate(curves):
        is_everyone = position == len(curves.columns) - 1
        style = _EVERYONE if is_everyone else _line(position)
        ax.plot(curves.index, curves[name], **style)
    ax.axhline(0, color=INK, linewidth=1, label="line")
    ax.set(xlim=(0, curves.index[-1]), ylim=(-0.2 * highest, 1.08 * highest))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    tidy(ax, x="Threshold: the chance at which one would act", y="Net benefit")
    return _finished(ax, [*curves.columns, "Act on none"])


def survival(groups: list[RiskGroup], unit: str) -> Figure:
    """Kaplan-Meier curves with ticks for censoring, over the numbers at risk."""
    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    ax, below = figure.subplots(2, sharex=True, height_ratios=[5, 0.45 * len(groups)])
    colours = [PALETTE[0], PALETTE[4], PALETTE[1]] if len(groups) > 2 else PALETTE
    last = max(group.patients.outcome.y["time"].max() for group in groups)
    round_times = MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, last)
    ticks = [time for time in round_times if 0 <= time <= last]
    for position, (group, colour) in enumerate(zip(groups, colours, strict=False)):
        y = group.patients.outcome.y
        times, free = kaplan_meier(y)
        style = _line(position) | {"color": colour}
        ax.step(np.r_[0, times], np.r_[1, free], where="post", linewidth=1.5, **style)
        if len(y) <= MOST_DOTS:
            is_censored = np.isin(times, y["time"][~y["event"]])
            ax.plot(
                times[is_censored], free[is_censored], "|", color=colour, markersize=4, alpha=0.5
            )
        for tick in ticks:
            at_risk = f"{group.at_risk(tick):,}"
            below.text(tick, position, at_risk, ha="center", va="center", fontsize=8.5, color=INK)

    names = [group.name for group in groups]
    ax.set(ylim=(0, 1.02), xlim=(-0.04 * last, 1.03 * last), xticks=ticks)
    tidy(ax, x=f"Time ({literal(unit)})", y="Share without the event")
    ax.tick_params(labelbottom=True)
    ax.legend(
        ax.get_legend_handles_labels()[0], names, loc="lower left", fontsize=8.5, frameon=False
    )
    below.set_yticks(range(len(groups)), names)
    below.set_ylim(len(groups) - 0.5, -0.5)
    below.set_title("Number at risk", loc="left", fontsize=9, color=INK)
    below.spines[:].set_visible(False)
    below.tick_params(length=0, labelbottom=False, labelsize=8.5, labelcolor=MUTED)
    return figure


def forest(evidence: Evidence, found: Subgroups) -> Figure:
    """Each group's score, over that of everyone."""
    groups = [group for group in found.groups if group.found.exists]
    main = evidence.main_measure
    names = [*(literal(group.name, 24) for group in groups), "Everyone"]
    estimates = [*(group.found for group in groups), main.found]
    ax = panel((PANEL[0], 1.1 + 0.26 * len(names)))
    rows, values = np.arange(len(names)), [it.estimate for it in estimates]
    ax.errorbar(values, rows, xerr=_arms(estimates), fmt="none", color=PALETTE[0], linewidth=1.2)
    ax.plot(values[:-1], rows[:-1], "s", color=PALETTE[0], markersize=4.5)
    ax.plot(values[-1], rows[-1], "D", color=INK, markersize=6)
    ax.axvline(main.found.estimate, color=MUTED, linewidth=0.8)
    if (bar := evidence.judgement.score.bar) is not None:
        ax.axvline(bar, **_REFERENCE).set_color(PALETTE[1])
    tidy(ax, x=literal(capitalised(title_of(main)), 60), grid=False)
    ax.grid(axis="x", color=RULE, linewidth=0.8)
    ax.set_yticks(rows, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return _finished(ax)
