"""Drawing scores as lines with bands, in a way that shows what is unfinished or forecast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Transform, offset_copy
from numpy.typing import NDArray

from lcurve.analysis.cube_access import unfilled_sizes
from lcurve.analysis.families import is_control
from lcurve.report.figures.style import MARKERS, MUTED, legend, look
from lcurve.store.schema import attribute

Look = dict[str, Any]
DASHES = (0, (3, 2))
DOTS = (0, (1, 2))
MOST_BANDS = 2
MOST_BARS = 8
_GREY = "#8C939C"


def model_look(cube: xr.Dataset, name: str) -> Look:
    """A model looks the same in every figure of a sweep, whichever others are drawn beside it."""
    models = attribute(cube, "models")
    order = sorted(models, key=lambda other: (is_control(models[other]), other))
    own = look(order.index(name))
    return own | {"color": _GREY} if models[name].get("permute") else own


def ordered_looks(count: int) -> list[Look]:
    """Light to dark, for series that have an order, such as depths."""
    shades = colormaps["viridis"](np.linspace(0.08, 0.78, count))[::-1]
    return [
        {"color": tuple(shade), "marker": MARKERS[(count - 1 - position) % len(MARKERS)]}
        for position, shade in enumerate(shades)
    ]


def log_axis(ax: Axes, places: Sequence[float], names: Sequence[str]) -> None:
    """A logarithmic x axis with ticks at the given places, leaving out labels that would touch."""
    logs = np.log(places)
    span = max(np.ptp(logs), 1.0)
    kept: list[int] = []
    for position in np.argsort(logs)[::-1]:
        if not kept or logs[kept[-1]] - logs[position] > 0.095 * span:
            kept.append(position)
    ax.set_xscale("log")
    ax.set_xlim(np.exp(logs.min() - 0.04 * span), np.exp(logs.max() + 0.04 * span))
    ax.set_xticks([places[i] for i in kept], [names[i] for i in kept])
    ax.xaxis.set_minor_locator(NullLocator())


def trained_sizes(cube: xr.Dataset) -> NDArray[np.int64]:
    """N, but where whole groups could not fill it, the samples that were trained on."""
    unfilled = unfilled_sizes(cube)
    return np.array([unfilled.get(size, size) for size in cube["N"].values.tolist()])


def size_axis(ax: Axes, sizes: Sequence[int]) -> None:
    log_axis(ax, sizes, [f"{size:,}" for size in sizes])


class Lines:
    """The series of one panel, and the legend that explains each kind of mark they used."""

    def __init__(self, ax: Axes, count: int = 1, *, are_ordered: bool = False) -> None:
        """`count` is the number of series to come.

        Overlapping bands blur. So of ordered series, such as depths, only the last has one, and
        more than a few others have bars.
        """
        self.ax, self._count, self._are_ordered = ax, count, are_ordered
        self._series: list[tuple[Artist, object]] = []
        self._marks: dict[str, Artist] = {}

    def measured(self, x: NDArray[Any], scores: xr.Dataset, name: object, look: Look) -> None:
        """`scores` has `estimate`, `folds` and `folds_planned` along x, and may have a band."""
        self._points(x, scores, name, look, joined=True)
        if "lower" in scores:
            self._band(x, scores, look)

    def fitted(self, scores: xr.Dataset, forecast: xr.Dataset, name: object, look: Look) -> None:
        """Measured points along N, and the curve through them, dashed where it is extrapolated."""
        if forecast["estimate"].isnull().all():
            self.measured(scores["N"].values, scores, name, look)
            self.note("no dashes: cannot be forecast")
            return
        self._points(scores["N"].values, scores, name, look, joined=False)
        x, y, beyond = (forecast[name].values for name in ("N", "estimate", "extrapolated"))
        reaching = np.convolve(beyond, [1, 1, 1], "same") > 0
        line = {"color": look["color"], "linewidth": 1.5}
        self.ax.plot(x, np.where(beyond, np.nan, y), **line)
        self.ax.plot(x, np.where(reaching, y, np.nan), linestyle=DASHES, **line)
        if not self._are_ordered or len(self._series) == self._count:
            shade: Look = {
                "alpha": 0.15 if self._are_ordered else 0.02 + 0.13 / self._count,
                "linewidth": 0,
            }
            self.ax.fill_between(
                x, forecast["lower"], forecast["upper"], color=look["color"], **shade
            )
        self._marks["extrapolated"] = Line2D([], [], color=MUTED, linewidth=1.5, linestyle=DASHES)

    def plain(self, x: NDArray[Any], y: NDArray[Any], name: object, look: Look) -> None:
        style: Look = {"linewidth": 1.7, "markersize": 4.5} | look
        (line,) = self.ax.plot(x, y, **style)
        self._series.append((line, name))

    def scatter(self, x: NDArray[Any], scores: xr.Dataset, name: object, look: Look) -> None:
        """As `measured`, for points that have no order: each gets a bar."""
        self._points(x, scores, name, look, joined=False)
        self.ax.vlines(x, scores["lower"], scores["upper"], color=look["color"], alpha=0.35)

    def level(self, y: float | None, name: str, **style: Any) -> None:
        if y is not None:
            usual: dict[str, Any] = {"color": MUTED, "linewidth": 1.1, "linestyle": DOTS}
            self._marks[name] = self.ax.axhline(y, **usual | style)

    def reference(self, x: NDArray[Any], y: NDArray[Any], name: str) -> None:
        (self._marks[name],) = self.ax.plot(x, y, color=MUTED, linewidth=1.1, linestyle=DOTS)

    def rings(self, x: NDArray[Any], y: NDArray[Any], name: str) -> None:
        style: Look = {"markersize": 12, "markerfacecolor": "none", "markeredgecolor": MUTED}
        (self._marks[name],) = self.ax.plot(x, y, "o", zorder=5, **style)

    def note(self, text: str) -> None:
        self._marks[text] = Line2D([], [], linestyle="none")

    def finish(self, *, is_share: bool) -> None:
        if is_share:
            low, high = self.ax.get_ylim()
            self.ax.set_ylim(max(low, -0.015), min(high, 1.015))
        entries = [*self._series, *((mark, name) for name, mark in self._marks.items())]
        legend(self.ax, [handle for handle, _ in entries], [name for _, name in entries])

    def _points(
        self, x: NDArray[Any], scores: xr.Dataset, name: object, look: Look, *, joined: bool
    ) -> None:
        y, style = scores["estimate"].values, "-" if joined else "none"
        (line,) = self.ax.plot(x, y, ls=style, linewidth=1.7, markersize=4.5, zorder=3, **look)
        if joined:
            line.set_transform(self._dodged(len(self._series) + 1))
        is_known = np.isfinite(y)
        self._series.append((line, name if is_known.any() else f"{name} (no values)"))
        partial = (
            scores.get("folds_scored", scores["folds"]) < scores["folds_planned"]
        ).values & is_known
        if partial.any():
            hollow: Look = {"linestyle": "none", "markerfacecolor": "white", "markersize": 5.5}
            self.ax.plot(
                x[partial], y[partial], zorder=4, transform=line.get_transform(), **hollow, **look
            )
            text = f"fewer than {int(scores['folds_planned'].max())} folds"
            self._marks[text] = Line2D([], [], color=MUTED, marker="o", **hollow)

    def _band(self, x: NDArray[Any], scores: xr.Dataset, look: Look) -> None:
        place, lower, upper = len(self._series), scores["lower"].values, scores["upper"].values
        if self._are_ordered and place < self._count:
            return
        if self._are_ordered or self._count <= MOST_BANDS:
            self.ax.fill_between(x, lower, upper, color=look["color"], alpha=0.13, linewidth=0)
            # A point without neighbours has no band, so it gets a bar.
            known = np.pad(np.isfinite(lower), 1)
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            self.ax.vlines(x[alone], lower[alone], upper[alone], color=look["color"], alpha=0.5)
        elif self._count <= MOST_BARS:
            bars = self.ax.vlines(x, lower, upper, color=look["color"], alpha=0.55, linewidth=1.1)
            bars.set_transform(self._dodged(place))
        else:
            self.note("too many for intervals")

    def _dodged(self, place: int) -> Transform:
        """Series that have bars stand a little apart, so that the bars do not hide each other."""
        has_bars = MOST_BANDS < self._count <= MOST_BARS and not self._are_ordered
        points = 2.2 * (place - (self._count + 1) / 2) if has_bars else 0
        return offset_copy(self.ax.transData, self.ax.figure.figure, points, units="points")
