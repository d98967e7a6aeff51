"""Commands that need only `results.zarr`. Each is a method of `cube.lcurve`, with its options."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lcurve.cli.options import (
    CELL,
    QUESTION,
    SCORE,
    Format,
    FormatOption,
    Results,
    open_results,
    print_answers,
    say,
    with_options,
)
from lcurve.errors import InputError
from lcurve.question import GOAL, METRIC_OPTIONS, OPTIONS, PRICES, SIZING
from lcurve.text import flag

if TYPE_CHECKING:
    from lcurve.studies.study import Study

# From each kind of figure to the method that draws it.
FIGURES = {"overview": "overview", "curves": "plot"} | {
    kind: f"plot_{kind.replace('-', '_')}"
    for kind in (
        *("classes", "depths", "heatmap", "confusion", "stability", "calibration", "tolerance"),
        *("backtest", "frontier", "chance", "roc", "risk-calibration", "predictions"),
        *("added-value", "vary"),
    )
}
Kind = StrEnum("Kind", list(FIGURES))  # type: ignore[misc]


def _explaining(method: str, purpose: str, *options: str) -> Callable[..., None]:
    def command(
        results: Results, output_format: FormatOption = Format.TABLE, *, given: dict[str, Any]
    ) -> None:
        explain = getattr(open_results(results).lcurve.explain, method)
        for name, parameter in inspect.signature(explain).parameters.items():
            if parameter.default is parameter.empty and name not in given:
                raise InputError(f"This command needs {flag(name)}.")
        print_answers([explain(**given)], output_format)

    command.__doc__ = purpose
    return with_options(*options)(command)  # type: ignore[no-any-return]


@with_options(*METRIC_OPTIONS, *CELL, "level")
def summary(
    results: Results,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", help=f"{OPTIONS['metric'].metadata['help']} May be repeated."),
    ] = None,
    output_format: FormatOption = Format.TABLE,
    *,
    given: dict[str, Any],
) -> None:
    """Show scores with intervals, also mid-run."""
    print_summary(results, metrics, output_format, given)


def print_summary(
    results: str,
    metrics: list[str] | None = None,
    output_format: Format = Format.TABLE,
    given: dict[str, Any] | None = None,
) -> None:
    from lcurve.analysis.selection import narrow
    from lcurve.report.answers import summary_metrics
    from lcurve.report.wording import progress_sentence, study_sentence

    options = dict(given or {})
    cube = narrow(open_results(results), **{axis: options.pop(axis, None) for axis in CELL})
    answers = [
        cube.lcurve.explain.summary(metric, **options)
        for metric in dict.fromkeys(metrics or summary_metrics(cube, options.get("label")))
    ]
    say(output_format, study_sentence(cube), progress_sentence(cube))
    if output_format is Format.TABLE:
        print()
    print_answers(answers, output_format)


@with_options("along", *SCORE, *CELL, "level")
def compare(
    results: Results,
    first: Annotated[str, Argument(help="A model, size or depth.")],
    second: Annotated[str, Argument(help="The one to subtract from it.")],
    output_format: FormatOption = Format.TABLE,
    *,
    given: dict[str, Any],
) -> None:
    """Compare two models, sizes or depths, fold by fold."""
    answer = open_results(results).lcurve.explain.compare(first, second, **given)
    print_answers([answer], output_format)


@with_options(*SCORE, "model", "level")
def forecast(
    results: Results,
    sizes: Annotated[
        list[str] | None,
        Option("--size", "-N", help="May be repeated. By default those measured, 2x and 4x."),
    ] = None,
    depths: Annotated[
        list[str] | None, Option("--depth", help="May be repeated. By default those measured.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
    *,
    given: dict[str, Any],
) -> None:
    """Forecast a score at sizes and depths that were not measured."""
    explain = open_results(results).lcurve.explain
    print_answers([explain.forecast(N=sizes or None, depth=depths or None, **given)], output_format)


@with_options(*SCORE, *CELL, *SIZING, "level")
def validation_size(
    results: Annotated[
        str | None, Argument(help="A sweep's output folder or its results.zarr.")
    ] = None,
    expected: Annotated[
        float | None, Option(help="With no sweep: the score that the model is expected to have.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
    *,
    given: dict[str, Any],
) -> None:
    """Size a validation set, from a sweep or from an expected score."""
    from lcurve.analysis.design import expected_score
    from lcurve.report.answers import sized_validation

    if results is not None and expected is None:
        answer = open_results(results).lcurve.explain.validation_size(**given)
    elif results is None and expected is not None:
        for name in given.keys() & {"label", *CELL}:
            raise InputError(f"{flag(name)} belongs to a sweep. Leave it out with --expected.")
        found = expected_score.validation_size(expected, **given)
        answer = sized_validation(found, f"The model's true score is taken to be {expected:g}.")
    else:
        raise InputError("Give either a sweep's results, or a score with --expected.")
    print_answers([answer], output_format)


@with_options(*QUESTION)
def design(
    results: Results, output_format: FormatOption = Format.TABLE, *, given: dict[str, Any]
) -> None:
    """Find the cheapest study for a target, or the best for a budget."""
    question = _or_the_studys(given, _study_in(results), output_format)
    print_answers([open_results(results).lcurve.explain.design(**question)], output_format)


@with_options(*QUESTION)
def report(
    results: Results,
    output: Annotated[
        str | None, Option("--output", "-o", help="By default, report.html beside the results.")
    ] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Write one HTML page with a planner, figures and methods."""
    location = output or _beside(results, "report.html")
    study = _study_in(results)
    stages = None if study is None else study.stages
    question = _or_the_studys(given, study, Format.TABLE)
    open_results(results).lcurve.report(location, stages=stages, **question)
    announce(location)


def _study_in(results: str) -> "Study | None":
    from lcurve.studies.record import RECORD

    if not Path(results, RECORD).is_file():
        return None
    from lcurve.studies.study import Study

    return Study(results)


def _or_the_studys(
    given: dict[str, Any], study: "Study | None", output_format: Format
) -> dict[str, Any]:
    """The question that was given or, if none was, the study's."""
    if study is None:
        return given
    from lcurve.studies.questions import standing

    question, note = standing(given, study.question)
    say(output_format, note)
    return question


@with_options(
    *SCORE, *CELL, "level", "forecast_to", "threshold", "margin", "bins", "hide", *QUESTION
)
def plot(
    results: Results,
    kind: Annotated[Kind, Argument(help="Which figure.")] = Kind["overview"],
    output: Annotated[
        str | None,
        Option("--output", "-o", help=".svg, .pdf or .png. By default KIND.png by the results."),
    ] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Save one figure as SVG, PDF or PNG."""
    from lcurve.report.figures.style import SINGLE, figure_format, panel, save_figure

    location = output or _beside(results, f"{kind}.png")
    figure_format(location)
    draw = getattr(open_results(results).lcurve, FIGURES[kind])
    takes = inspect.signature(draw).parameters
    for name in given.keys() - takes:
        raise InputError(f"{flag(name)} does not apply to the {kind} figure. Leave it out.")
    save_figure(
        draw(ax=panel(SINGLE), **given).figure if "ax" in takes else draw(**given), location
    )
    announce(location)


def _beside(results: str, name: str) -> str:
    """A file in the sweep's output folder, and never inside a store."""
    from lcurve.storage import join, resolve

    folder = results.rstrip("/\\")
    if resolve(folder).endswith(".zarr"):
        folder = resolve(folder).replace("\\", "/").rpartition("/")[0]
    return join(folder, name)


def announce(location: str) -> None:
    from lcurve.storage import redact
    from lcurve.text import printable

    print(f"Wrote {printable(redact(location))}")


PLANNING = {
    "design": design,
    "report": report,
    "frontier": _explaining(
        "frontier", "Show what each budget buys.", *(name for name in QUESTION if name not in GOAL)
    ),
    "validation-size": validation_size,
    "added-value": _explaining(
        "added_value",
        "Show what genes add to the clinical model, and at what cost.",
        *(*SCORE, "depth", "assurance", *PRICES, "currency"),
    ),
    "forecast": forecast,
    "plateau": _explaining(
        "plateau",
        "Find the size and depth at which each curve levels off.",
        *("margin", "assurance", *SCORE, "model"),
    ),
    "backtest": _explaining(
        "backtest",
        "Hide the largest sizes and forecast them from the rest.",
        *("hide", *SCORE, "model", "level"),
    ),
}
SCORES = {
    "summary": summary,
    "plot": plot,
    "best-of": _explaining(
        "best_of",
        "Show the best model's score, allowing for its selection.",
        *(*SCORE, "N", "depth", "level"),
    ),
    "compare": compare,
    "above-chance": _explaining(
        "above_chance",
        "Find the first N that beats a control with shuffled outcomes.",
        *(*SCORE, "depth", "level"),
    ),
    "tolerance": _explaining(
        "tolerance",
        "Find how many genes can fail before the score drops.",
        *("threshold", *SCORE, "N", "depth", "level"),
    ),
    "vary": _explaining(
        "vary", "Show the score at each value of a varied setting.", *SCORE, "N", "depth", "level"
    ),
    "smallest": _explaining(
        "smallest",
        "Find the smallest panel, or other varied value, that scores near the best.",
        *("margin", *SCORE, "N", "depth", "level"),
    ),
}
FITS = {
    "genes": _explaining("top_genes", "List the genes used most.", *CELL, "top"),
    "stability": _explaining("stability", "Show how well folds agree on the genes.", *CELL),
    "confusion": _explaining("confusion", "Show what each class was called.", *CELL),
    "misclassified": _explaining(
        "misclassified", "List the samples that are always called wrong.", *CELL, "min_share"
    ),
    "calibration": _explaining(
        "calibration",
        "Check whether the probabilities mean what they say.",
        *("label", *CELL, "bins", "by_bin"),
    ),
    "settings": _explaining("settings", "Show the settings that tuning chose.", *CELL),
    "failures": _explaining("failures", "List why fits failed, each reason once.", *CELL),
}
