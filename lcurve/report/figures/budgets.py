"""What money buys: the best score for each cost, and the chance of meeting a target."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.designs import choose_design, whole_frontier, with_model_named
from lcurve.analysis.design.from_cube import inputs_of
from lcurve.analysis.design.frontier import chance_by_cost
from lcurve.analysis.design.offers import Goal
from lcurve.analysis.design.result import Design
from lcurve.analysis.design.search import Search
from lcurve.errors import InputError
from lcurve.question import Question, takes_question
from lcurve.report.figures.lines import DASHES, DOTS, model_look
from lcurve.report.figures.style import (
    INK,
    MUTED,
    PALETTE,
    NothingToDraw,
    axes,
    legend,
    literal,
    tidy,
)
from lcurve.text import capitalised, option

# The chart of chances goes on to so many times the cost of the dearest study in the answer.
COSTS_BEYOND = 2
_GOAL: dict[str, Any] = {"color": INK, "linewidth": 1, "linestyle": DOTS}


@takes_question()
def plot_frontier(cube: xr.Dataset, question: Question, *, ax: Axes | None = None) -> Axes:
    """The best score for each cost, by the estimate and with assurance.

    With a `target` or `budget`, it marks that and the assured design.

    Parameters
    ----------
    ax
        The axes to draw on. By default, those of a new figure.

    Examples
    --------
    >>> ax = cube.lcurve.plot_frontier(sample_cost=150, million_reads_cost=4)
    """
    inputs, asked = inputs_of(cube, question), with_model_named(cube, question)
    if (frontier := whole_frontier(inputs, asked)).empty:
        raise NothingToDraw(inputs.confounded or "No design clearly beats guessing.")
    design = decide(inputs, asked) if asked.has_goal else None
    return draw_frontier(frontier, asked, design, axes(ax))


@takes_question()
def plot_chance(cube: xr.Dataset, question: Question, *, ax: Axes | None = None) -> Axes:
    """The best chance of success that each cost buys, for each model.

    Parameters
    ----------
    ax
        The axes to draw on. By default, those of a new figure.

    Examples
    --------
    >>> ax = cube.lcurve.plot_chance(target=0.8, sample_cost=150)
    """
    if question.target is None and question.validate_above is None:
        raise InputError(
            f"A chance is that of meeting a goal. Give {option('validate_above')} or "
            f"{option('target')}."
        )
    design = choose_design(cube, question)
    if design.verdict in ("trivial", "confounded"):
        raise NothingToDraw(
            f"The verdict is {design.verdict}, so there is no design. See `design`."
        )
    return draw_chance(cube, design, axes(ax))


def draw_frontier(frontier: pd.DataFrame, asked: Question, design: Design | None, ax: Axes) -> Axes:
    entries: dict[str, Artist] = {}
    names = {"estimate": "estimate", "assured": f"with a chance of {asked.assurance * 100:g}%"}
    for (basis, name), colour in zip(names.items(), PALETTE, strict=False):
        rows = frontier[frontier["basis"] == basis]
        # Deepening a study of one size costs little, and would draw as a saw edge.
        rows = rows.drop_duplicates("N", keep="last")
        cost, score = rows["cost"].to_numpy(), rows[basis].to_numpy()
        measured = np.where(rows["extrapolated"], np.nan, score)
        ax.plot(cost, score, color=colour, linewidth=1.5, linestyle=DASHES)
        (entries[name],) = ax.plot(cost, measured, "o-", color=colour, linewidth=2, markersize=3)
        if basis == "estimate":
            ax.fill_between(cost, rows["lower"], rows["upper"], color=colour, alpha=0.1, lw=0)
    if frontier["extrapolated"].any():
        entries["extrapolated"] = Line2D([], [], color=MUTED, linewidth=1.5, linestyle=DASHES)
    if asked.target is not None:
        entries["target"] = ax.axhline(asked.target, **_GOAL)
    if (frontier["folds"] < frontier["folds_planned"]).any():
        fewest = f"as few as {frontier['folds'].min()} of {frontier['folds_planned'].max()} folds"
        entries[fewest] = Line2D([], [], linestyle="none")
    y = literal(capitalised(frontier.attrs["title"]), limit=60)
    return _finish(ax, entries, asked, design, "assured", y, "What each cost can buy")


def draw_chance(cube: xr.Dataset, design: Design, ax: Axes) -> Axes:
    inputs, asked = design.inputs, design.question
    studies = (design.protocol, design.unlimited, design.closest, design.even_odds)
    costs = [study.cost.total for study in studies if study is not None]
    dearest = max(*costs, asked.budget or 0, design.cheapest or 0, 1)
    last_cost = COSTS_BEYOND * dearest
    if not costs:
        goal = Goal(asked.target, asked.validate_above)
        last_cost = max(last_cost, Search(inputs, asked).promising(goal, None).cost)
    entries: dict[str, Artist] = {}
    for model, rows in chance_by_cost(inputs, asked, last_cost).groupby("model"):
        look = model_look(cube, str(model))
        lines = ax.plot(rows["cost"], rows["chance"], markevery=0.15, markersize=4, **look)
        entries[str(model)] = lines[0]
    entries["assurance"] = ax.axhline(asked.assurance, **_GOAL)
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    goals = {"target": asked.target, "to show": asked.validate_above}
    stated = ", ".join(f"{name} {score:g}" for name, score in goals.items() if score is not None)
    title = f"{literal(capitalised(inputs.metric.describe()), limit=48)}: {stated}"
    return _finish(ax, entries, asked, design, "chance", "Chance that the study succeeds", title)


def _finish(
    ax: Axes,
    entries: dict[str, Artist],
    asked: Question,
    design: Design | None,
    height: str,
    y: str,
    title: str,
) -> Axes:
    if asked.budget is not None:
        entries["budget"] = ax.axvline(asked.budget, **_GOAL)
    if design is not None and (protocol := design.protocol) is not None:
        place = protocol.cost.total, getattr(protocol, height)
        point = ax.plot(*place, "o", color=INK, ms=8, mec="white", zorder=4)
        entries[f"the design, N = {protocol.N:,}"] = point[0]
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    x = "Cost of the whole study"
    if asked.currency:
        x += f" ({literal(asked.currency)})"
    tidy(ax, x="New samples" if asked.sample_cost is None else x, y=y, title=title)
    legend(ax, list(entries.values()), list(entries))
    return ax
