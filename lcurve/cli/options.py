"""The options of the commands that read results, each declared once, and how commands print."""

import inspect
import shutil
import sys
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lcurve import question
from lcurve.signatures import Values, keyword, spell_out
from lcurve.text import flag

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from lcurve.report.tables import Answer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, Option("--format", help="How to print the answer.")]
Results = Annotated[str, Argument(help="A sweep's output folder or its results.zarr.")]

QUESTION = tuple(question.OPTIONS)
SCORE = ("metric", *question.METRIC_OPTIONS)
CELL = ("model", "N", "depth")

# The type, default and help of each option that is no part of a Question.
_OPTIONS: dict[str, tuple[Any, Any, str]] = {
    "N": (str, None, "Only this training size, or 'max'."),
    "depth": (str, None, "Only this depth, such as 100k or full."),
    "level": (float, 0.95, "The intervals' coverage."),
    "along": (str, "model", "What the two are: model, N or depth."),
    "threshold": (float, None, "The score that must be kept, such as 0.9."),
    "hide": (int, None, "How many sizes to hide. By default, those above half the largest."),
    "margin": (float, None, "The loss of score that does not matter, such as 0.02."),
    "top": (int, None, "Genes to list for each model. By default 20 in a table, else all."),
    "min_share": (float, 1.0, "The share of calls that must be wrong."),
    "bins": (int, 10, "Ranges of stated probability."),
    "by_bin": (bool, False, "List each range."),
    "forecast_to": (int, None, "Continue the curves to this N."),
}
_SEVERAL_FLAGS = {"N": [flag("N"), "-N"], "label": ["--class", "--label"]}


def with_options(*names: str) -> Callable[[Callable[..., None]], Any]:
    """Give a command the named options, which it receives as the dict `given`.

    That holds only the options that differ from their defaults, by their names in Python.
    """

    added = [_parameter(name) for name in dict.fromkeys(names)]
    defaults = {each.name: each.default for each in added}

    def changed(options: Values, _others: Values) -> Values:
        return {name: value for name, value in options.items() if value != defaults[name]}

    return partial(spell_out, parameter="given", last=added, build=changed)


def _parameter(name: str) -> inspect.Parameter:
    if declared := question.OPTIONS.get(name):
        kind: Any = str if name == "metric" else declared.type
        default, text = declared.default, declared.metadata["help"]
    else:
        kind, default, text = _OPTIONS[name]
    flags = _SEVERAL_FLAGS.get(name, [flag(name)])
    if default is True:
        flags = [f"{flags[0]}/--no-{flags[0].removeprefix('--')}"]
    annotation = Annotated[kind, Option(*flags, help=text, show_default=bool(default))]
    return keyword(name, annotation, default)


def open_results(results: str) -> "xr.Dataset":
    from lcurve import api

    return api.open(results)


def print_table(frame: "pd.DataFrame", output_format: Format) -> None:
    from lcurve.report.tables import WRITERS

    if output_format is not Format.TABLE:
        # A program must get every label whole, whatever the terminal's encoding.
        reconfigure(sys.stdout, encoding="utf-8")
    print(WRITERS[output_format](frame), end="")


def reconfigure(stream: Any, **settings: str) -> None:
    """A notebook's or a test's stand-in for a stream takes any text as it is."""
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(**settings)


def say(output_format: Format, *sentences: str) -> None:
    """Print the words that go with a table. Beside CSV or JSON they go to standard error."""
    from lcurve.report.tables import wrapped

    if text := wrapped(*sentences):
        print(text, file=sys.stdout if output_format is Format.TABLE else sys.stderr)


def print_answers(answers: Iterable["Answer"], output_format: Format = Format.TABLE) -> None:
    import pandas as pd

    answers = list(answers)
    if output_format is Format.TABLE:
        width = shutil.get_terminal_size().columns
        print("\n\n".join(answer.text(width) for answer in answers))
        return
    print_table(pd.concat([answer.rows for answer in answers]), output_format)
    for answer in answers:
        say(output_format, answer.heading, *answer.notes)
