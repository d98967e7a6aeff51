"""An inspection of a cohort, as text for the terminal and as one figure."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter, PercentFormatter

from lcurve.cohort.inspect.inspection import Inspection
from lcurve.outcomes.survival import kaplan_meier, step_at
from lcurve.report.figures import style
from lcurve.text import counted, listing, option, printable

_WIDTH = 80
_MOST_LISTED = 40
_MOST_CLASSES = 12
_MOST_NAMED = 8
_MOST_PAIRS = 3
_ALERT = "#B42318"


class InspectionReport(Inspection):
    """An inspection that prints and plots itself."""

    def __repr__(self) -> str:
        return describe(self)

    def plot(self) -> Figure:
        return draw(self)


def describe(inspection: Inspection) -> str:
    return "\n\n".join(section for section in _sections(inspection) if section) + "\n"


def draw(inspection: Inspection) -> Figure:
    """The outcome, libraries or missing values, confounders, and PCA's scores and residuals."""
    figure = Figure(figsize=(13, 8), layout="constrained")
    figure.get_layout_engine().set(hspace=0.06, wspace=0.05)  # type: ignore[union-attr, call-arg]
    (outcome, quality, tracking), (scores, distances, names) = figure.subplots(2, 3)
    figure.suptitle(_headline(inspection), x=0.005, ha="left", fontweight="bold", color=style.INK)
    _OUTCOME_PANELS[inspection.outcome.name if inspection.outcome else "classes"](
        outcome, inspection
    )
    (_draw_libraries if inspection.kind == "counts" else _draw_missing)(quality, inspection)
    _draw_tracking(tracking, inspection)
    _draw_components(scores, distances, inspection)
    _draw_names(names, inspection)
    return figure


def _headline(inspection: Inspection) -> str:
    samples, genes = counted(inspection.samples), counted(inspection.missing_by_gene, "gene")
    return f"{samples} × {genes}, values = {inspection.kind}"


def _sections(inspection: Inspection) -> Iterator[str]:
    samples = inspection.samples
    yield _section(_headline(inspection), inspection.notes, "")
    lines = []
    if (outcome := inspection.outcome) is not None:
        sizes = samples["label"].value_counts(sort=False)
        width = max(map(len, sizes.index))
        lines = [f"{name:<{width}} {n:>6,} {n / len(samples):>5.0%}" for name, n in sizes.items()]
    title = "Outcome" if outcome is None else f"Outcome: {outcome.noun}"
    yield _section(title, lines, f"Name its column with {option('label')}.")
    if inspection.covariates is not None:
        yield _section("Covariates", [_covariate(x) for _, x in inspection.covariates.items()])
    if "library_size" in samples:
        low, middle, high = samples["library_size"].quantile([0, 0.5, 1])
        yield _section("Library sizes", [f"{low:,.0f} to {high:,.0f} reads, median {middle:,.0f}"])
    lines = [
        f"In {counted(shares[shares > 0], noun)}; most in {shares.idxmax()} ({shares.max():.0%})"
        for shares, noun in ((samples["missing"], "sample"), (inspection.missing_by_gene, "gene"))
        if shares.any()
    ]
    yield _section("Missing values", lines)
    yield _section("Samples that are alike", _copy_lines(inspection))
    if outcome is not None:
        lines = [f"{one.strength:.2f}  {one.column}" for one in inspection.tracking]
        yield _section("Columns that follow the outcome (strength from 0 to 1)", lines)
    lines = []
    if (found := inspection.components) is not None:
        for name in inspection.outliers:
            at = samples.index.get_loc(name)
            score = found.score_distance[at] / found.score_limit
            residual = found.residual[at] / found.residual_limit
            lines.append(f"{name}  score {score:.2f}, residual {residual:.2f}")
    otherwise = "Too few samples or genes to tell." if found is None else "None."
    yield _section("PCA outliers (distances as multiples of their limits)", lines, otherwise)
    decisions = [one.sentence for one in inspection.found if one.kind == "reading"]
    if decisions:
        yield _section("How the sheet was read", decisions)
    others = [sentence for sentence in inspection.findings if sentence not in decisions]
    yield _section("What would distort a sweep", others, "Nothing found.")


def _covariate(values: pd.Series) -> str:
    if values.dtype == "category":
        held = listing(values.cat.categories, 6)
    else:
        held = f"{values.min():g} to {values.max():g}"
    return f"{values.name}: {held}; missing in {counted(int(values.isna().sum()))}"


def _copy_lines(inspection: Inspection) -> list[str]:
    """Only pairs in different groups are named, since replicates within one are expected."""
    samples = inspection.samples
    apart = inspection.repeats.between(pd.factorize(samples["group"])[0])
    lines = [" and ".join(samples.index[pair]) for pair in apart.pairs[:_MOST_NAMED]]
    if rest := len(apart.pairs) - len(lines):
        lines.append(f"and {counted(rest, 'more pair')}")
    if lines and not apart.are_plain:
        lines.append("Rare subtypes can explain so few.")
    if within := len(inspection.repeats.pairs) - len(apart.pairs):
        lines.append(f"{counted(within, 'pair')} within a group")
    return lines


def _section(title: str, lines: Sequence[str], otherwise: str = "None.") -> str:
    shown = list(lines[:_MOST_LISTED])
    if not lines and otherwise:
        shown.append(otherwise)
    if len(lines) > _MOST_LISTED:
        shown.append(f"and {len(lines) - _MOST_LISTED:,} more")
    wrapper = textwrap.TextWrapper(
        _WIDTH, "  ", "    ", break_on_hyphens=False, break_long_words=False
    )
    return "\n".join([title, *(wrapper.fill(printable(line)) for line in shown)])


def _members(inspection: Inspection) -> dict[str, np.ndarray]:
    """The samples of each class or stratum. The smallest share an entry when there are many."""
    labels = inspection.samples["label"]
    largest = labels.value_counts().index
    shown = largest[: _MOST_CLASSES - 1] if len(largest) > _MOST_CLASSES else largest
    members = {x or "all samples": labels == x for x in labels.cat.categories if x in shown}
    members["other classes"] = ~labels.isin(shown)
    return {name: member.to_numpy() for name, member in members.items() if member.any()}


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), [style.literal(name, 24) for name in names])
    ax.set_ylim(max(len(names), 4) - 0.4, -0.6)
    ax.grid(axis="x", color=style.RULE, linewidth=0.8)


def _say(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, ha="center", color=style.MUTED, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])


def _draw_classes(ax: Axes, inspection: Inspection) -> None:
    members = _members(inspection)
    sizes = [int(member.sum()) for member in members.values()]
    colours = [style.look(at)["color"] for at in range(len(sizes))]
    bars = ax.barh(range(len(sizes)), sizes, 0.7, color=colours)
    ax.bar_label(bars, [f"{size:,}" for size in sizes], padding=3, fontsize=9, color=style.INK)
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    style.tidy(ax, x="Samples", title="Classes", grid=False)
    _name_rows(ax, list(members))


def _draw_response(ax: Axes, inspection: Inspection) -> None:
    assert inspection.outcome is not None
    parts = [inspection.outcome.y[member] for member in _members(inspection).values()]
    ax.hist(parts, 25, stacked=True, color=[style.look(at)["color"] for at in range(len(parts))])
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    style.tidy(ax, x="Value, coloured by fifths", y="Samples", title="Response")


def _draw_survival(ax: Axes, inspection: Inspection) -> None:
    assert inspection.outcome is not None
    y = inspection.outcome.y
    steps, times = kaplan_meier(y), np.unique([0, *y["time"]])
    ax.step(times, step_at(steps, times, 1.0), where="post", color=style.look(1)["color"])
    left = y["time"][~y["event"]]
    ax.plot(
        left, step_at(steps, left, 1.0), "|", color=style.look(0)["color"], ms=7, mew=0.5, zorder=1
    )
    ax.set(ylim=(0, 1.03), xlim=(0, None))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    title = f"Survival: {counted(int(y['event'].sum()), 'event')}"
    style.tidy(ax, x="Time; ticks are censored", y="Without the event", title=title)


_OUTCOME_PANELS = {"classes": _draw_classes, "response": _draw_response, "survival": _draw_survival}


def _draw_libraries(ax: Axes, inspection: Inspection) -> None:
    members = _members(inspection)
    sizes = np.maximum(inspection.samples["library_size"].to_numpy(), 1)
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(sizes))
    for at, member in enumerate(members.values()):
        ax.scatter(sizes[member], at + jitter[member], 9, alpha=0.6, lw=0, **style.look(at))
        ax.vlines(np.median(sizes[member]), at - 0.38, at + 0.38, color=style.INK, lw=1.5)
    if sizes.max() > 30 * sizes.min():
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    style.tidy(ax, x="Reads, with each row's median", title="Library sizes", grid=False)
    _name_rows(ax, list(members))


def _draw_missing(ax: Axes, inspection: Inspection) -> None:
    if not inspection.missing_by_gene.any():
        style.tidy(ax, title="Missing values", grid=False)
        return _say(ax, "No value is missing")
    sides = {"Samples": inspection.samples["missing"], "Genes": inspection.missing_by_gene}
    for at, (name, shares) in enumerate(sides.items()):
        edges = np.linspace(0, 1, len(shares) + 1)
        ax.stairs(np.sort(shares)[::-1], edges, color=style.PALETTE[at], lw=1.8, label=name)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, fontsize=9)
    style.tidy(ax, x="Samples or genes, worst first", y="Values missing", title="Missing values")
    return None


def _draw_tracking(ax: Axes, inspection: Inspection) -> None:
    found = inspection.tracking[:_MOST_CLASSES]
    title = "Columns that follow the outcome"
    style.tidy(
        ax,
        x="Strength; red if it is about processing" if found else "",
        title=title,
        grid=False,
    )
    if not found:
        return _say(ax, "None found" if inspection.outcome else "No outcome given")
    colours = [_ALERT if one.is_technical else style.MUTED for one in found]
    ax.barh(range(len(found)), [one.strength for one in found], 0.7, color=colours)
    ax.set_xlim(0, 1)
    return _name_rows(ax, [one.column for one in found])


def _draw_components(scores: Axes, distances: Axes, inspection: Inspection) -> None:
    style.tidy(scores, title="PCA scores", grid=False)
    style.tidy(distances, title="PCA residuals", grid=False)
    if (found := inspection.components) is None:
        for ax in (scores, distances):
            _say(ax, "Too few samples or genes")
        return
    first, second = (f"PC{n + 1} ({found.explained[n]:.0%} of variance)" for n in (0, 1))
    style.tidy(scores, x=first, y=second, grid=False)
    style.tidy(distances, x="Score distance from samples of like outcome", y="Residual", grid=False)
    distances.axvline(found.score_limit, color=style.MUTED, lw=0.8, ls="--")
    distances.axhline(found.residual_limit, color=style.MUTED, lw=0.8, ls="--")
    index = inspection.samples.index
    outliers = index.get_indexer(pd.Index(inspection.outliers, dtype=object))
    for ax, (x, y) in (
        (scores, found.scores.T[:2]),
        (distances, (found.score_distance, found.residual)),
    ):
        for at, member in enumerate(_members(inspection).values()):
            ax.scatter(x[member], y[member], 14, alpha=0.65, lw=0, **style.look(at))
        ax.scatter(x[outliers], y[outliers], 70, facecolors="none", edgecolors=_ALERT, lw=0.9)
        for number, at in enumerate(outliers[:_MOST_NAMED], 1):
            ax.annotate(
                str(number),
                (x[at], y[at]),
                (5, 4),
                textcoords="offset points",
                color=_ALERT,
                size=9,
                path_effects=[withStroke(linewidth=2.5, foreground="white")],
            )
    for pair in inspection.copies[:500]:
        scores.plot(*found.scores[index.get_indexer(pd.Index(pair)), :2].T, color=style.INK, lw=1)


def _draw_names(ax: Axes, inspection: Inspection) -> None:
    style.tidy(ax, title="Outliers and samples that are alike", grid=False)
    ax.spines["bottom"].set_visible(False)
    ax.set(xticks=[], yticks=[])
    outliers, copies = inspection.outliers, inspection.copies
    lines = [counted(outliers, "outlier") + (", circled" if outliers else "")]
    lines += [f"  {n}  {style.literal(x)}" for n, x in enumerate(outliers[:_MOST_NAMED], 1)]
    if len(outliers) > _MOST_NAMED:
        lines.append("  …")
    lines += ["", counted(copies, "pair") + (" alike, joined by lines" if copies else " alike")]
    for first, second in copies[:_MOST_PAIRS]:
        lines += [f"  {style.literal(first)}", f"     ≈ {style.literal(second)}"]
    if len(copies) > _MOST_PAIRS:
        lines.append("  …")
    ax.text(0, 0.98, "\n".join(lines), va="top", size=9, color=style.INK, linespacing=1.35)
