"""What every figure shares: colours, quiet axes, labels that stay text, and saving."""

import base64
import inspect
import io
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lcurve.errors import InputError
from lcurve.signatures import with_parameters
from lcurve.storage import Location, redact
from lcurve.storage.owned import FileKind, write_file
from lcurve.text import printable

# Okabe and Ito's colours, which stay distinct under every common colour-vision deficiency.
# Their yellow is too faint for a line on white. Markers repeat the distinction in print.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INK = "#22272E"
MUTED = "#5B6470"
RULE = "#E3E6EA"
SINGLE = (6.4, 4.3)
PANEL = (4.8, 3.7)
"""Inches. At this size the text is still readable on a phone."""

_LETTERS_PER_INCH = 17

# Without a date, the same figure is the same file.
_CREATOR = "lcurve figure"
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": _CREATOR},
    "pdf": {"CreationDate": None, "Creator": _CREATOR},
    "png": {"Software": _CREATOR},
}
_FIGURE = FileKind("figure", rb"(<dc:title>|/Creator \(|Software\x00)" + _CREATOR.encode())


Drawing = TypeVar("Drawing", bound=Callable[..., Any])
_PARAMETERS = {
    "label": "The class. By default each class or, of two, the rarer.",
    "horizon": "The time by which events are counted. By default, the median time of the events.",
    "model": "Only this model. A figure of one model shows the best by default.",
    "N": 'The training size, or "max". By default the largest, where one is needed.',
    "depth": 'The depth, such as "100k" or "full". By default the deepest, where one is needed.',
    "bins": "The number of ranges of prediction.",
    "level": "The intervals' coverage.",
    "ax": "The axes to draw on. By default, those of a new figure.",
}


class NothingToDraw(InputError):
    """The cube has no values for a figure."""


def drawing(function: Drawing) -> Drawing:
    """Complete a figure's docstring with the parameters that figures share, and an example."""
    takes = inspect.signature(function).parameters
    shared = {name: text for name, text in _PARAMETERS.items() if name in takes}
    method = function.__name__.removesuffix("_curves")
    example = f">>> {'ax' if 'ax' in takes else 'figure'} = cube.lcurve.{method}()"
    function.__doc__ = with_parameters(function.__doc__, shared)
    if ">>>" not in function.__doc__:
        function.__doc__ += f"\n\nExamples\n--------\n{example}"
    return function


def literal(text: object, limit: int = 40) -> str:
    r"""Text that matplotlib draws as it stands, where a pair of `$` would start a formula.

    >>> print(literal("$5 to $9"))
    \$5 to \$9
    """
    shown = printable(text)
    if len(shown) > limit:
        shown = f"{shown[: limit // 2]}…{shown[-(limit // 2 - 1) :]}"
    return shown.replace("$", r"\$")


def look(position: int) -> dict[str, Any]:
    """The colour and marker of the n-th series."""
    return {"color": PALETTE[position % len(PALETTE)], "marker": MARKERS[position % len(MARKERS)]}


def axes(ax: Axes | None) -> Axes:
    """The axes given, or those of a new pyplot figure, which a notebook then shows."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=SINGLE, layout="constrained").add_subplot()


def panel(size: tuple[float, float] = PANEL) -> Axes:
    """The axes of a figure that pyplot knows nothing of, so it needs no screen and no closing."""
    return Figure(figsize=size, layout="constrained").add_subplot()


def tidy(ax: Axes, *, x: str = "", y: str = "", title: str = "", grid: bool = True) -> None:
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(MUTED)
    ax.tick_params(which="both", length=0, labelsize=9, labelcolor=MUTED, pad=4)
    ax.set_axisbelow(True)
    if grid:
        ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        ax.grid(axis="y", color=RULE, linewidth=0.8)
    if x:
        ax.set_xlabel(x, fontsize=9.5, color=INK)
    if y:
        ax.set_ylabel(y, fontsize=9.5, color=INK)
    if title:
        ax.set_title(title, loc="left", fontsize=10.5, fontweight="bold", color=INK)


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object]) -> None:
    """A legend under the axes, where it hides no data.

    A figure with no layout engine would cut it off there, so it gets one inside the axes.
    """
    if not handles:
        return
    texts = [literal(label, limit=50) for label in labels]
    place: dict[str, Any] = {"loc": "best", "edgecolor": "none", "framealpha": 0.8}
    if ax.figure.figure.get_layout_engine() is not None:
        below = mpl.transforms.ScaledTranslation(0, -0.47, ax.figure.dpi_scale_trans)
        inches = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
        place = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "bbox_transform": ax.transAxes + below,
            "borderaxespad": 0,
            "frameon": False,
            "ncols": _columns(texts, int(inches * _LETTERS_PER_INCH)),
        }
    box = ax.legend(
        handles,
        ["-"] * len(texts),
        fontsize=8.5,
        labelcolor=INK,
        columnspacing=1.1,
        handlelength=1.8,
        handletextpad=0.5,
        **place,
    )
    # Set afterwards, because a legend drops any label that starts with an underscore.
    for slot, text in zip(box.get_texts(), texts, strict=True):
        slot.set_text(text)


def _columns(texts: Sequence[str], letters: int) -> int:
    """The fewest columns that give the fewest rows within a width. A handle takes six letters."""
    widths = np.array([len(text) + 6 for text in texts])
    for rows in range(1, len(texts)):
        columns = math.ceil(len(texts) / rows)
        if sum(part.max() for part in np.array_split(widths, columns)) <= letters:
            return columns
    return 1


def figure_format(location: Location) -> str:
    suffix = PurePosixPath(redact(location)).suffix.lower().lstrip(".")
    if suffix not in _METADATA:
        raise InputError(
            f"Cannot save a figure as {redact(location)!r}. End the name in .svg, .pdf or .png."
        )
    return suffix


def save_figure(figure: Figure, location: Location) -> None:
    """Save as SVG, PDF or PNG, by the name's ending, to a path or URL."""
    write_file(location, _render(figure, figure_format(location)), _FIGURE)


def svg_uri(figure: Figure) -> str:
    """A figure as the `src` of an `<img>`, where a browser runs no script that it may hold."""
    return "data:image/svg+xml;base64," + base64.b64encode(_render(figure, "svg")).decode()


def _render(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    # Text stays text: it can be edited, and journals refuse Type 3 fonts.
    settings: dict[Any, Any] = {
        "svg.fonttype": "none",
        "svg.hashsalt": "lcurve",
        "pdf.fonttype": 42,
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        if kind == "svg":  # whatever shows an SVG draws its text, with its own fonts
            warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        figure.savefig(content, format=kind, dpi=160, facecolor="white", metadata=_METADATA[kind])
    return content.getvalue()
