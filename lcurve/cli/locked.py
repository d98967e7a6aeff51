"""Commands that lock a model and predict new samples with it."""

import re
import sys
import warnings
from collections.abc import Callable
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lcurve.cli import data_options as given
from lcurve.cli.options import Format, FormatOption, print_table, say
from lcurve.errors import DesignWarning, InputError
from lcurve.text import counted

if TYPE_CHECKING:
    import pandas as pd

    from lcurve.cohort.settings import Data

MaxMissing = Annotated[
    str | None,
    Option(
        "--max-missing",
        help="The most missing values that a classified sample may have, such as 6 or 25%. "
        "Unless set at fit, 10% of the model's genes.",
    ),
]
MaxMissingCovariates = Annotated[
    int | None,
    Option(
        "--max-missing-covariates",
        help="The most covariates that a sample with a prediction may lack. Unless set at fit, 0.",
    ),
]
MinProbability = Annotated[
    float | None,
    Option("--min-probability", help="The least probability that a sample's class must have."),
]
ImputeAbsent = Annotated[
    bool, Option("--impute-absent", help="Treat genes that the matrix lacks as missing values.")
]
Extrapolate = Annotated[
    bool, Option("--extrapolate", help="Also predict samples that are unlike the training samples.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]

OF_TRAINING = ("batch", "covariates", "scale", "library_size", "whole_assay", "genes")
_SUFFIXES = (".csv", ".tsv", ".json")


def fit(
    sweep: Annotated[str, Argument(help="A study's folder, or a sweep file.")],
    model: Annotated[str | None, Option("--model", help="Which of the sweep's models.")] = None,
    depth: Annotated[
        str | None,
        Option(help="Reads to train at, such as 100k. By default the design's, or full."),
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", help="The file to write. By default MODEL.lcurve.")
    ] = None,
    label: Annotated[
        str | None, Option("--class", "--label", help="The class to call at a threshold.")
    ] = None,
    at_specificity: Annotated[
        float | None, Option(help="Set the threshold for this specificity, such as 0.95.")
    ] = None,
    at_sensitivity: Annotated[
        float | None, Option(help="Set the threshold for this sensitivity.")
    ] = None,
    max_size: Annotated[
        int | None, Option(help="For a study: lock the design that trains on at most this many.")
    ] = None,
    max_missing: MaxMissing = None,
    max_missing_covariates: MaxMissingCovariates = None,
    min_probability: MinProbability = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a study's model with its claim, or any model of a sweep, and save it."""
    from lcurve import api
    from lcurve.locked.file_format import MODEL_FILE
    from lcurve.locked.locking import choose_model
    from lcurve.report.locked_model import describe_model
    from lcurve.storage import redact
    from lcurve.storage.owned import check_file
    from lcurve.studies.folder import is_study
    from lcurve.sweep.spec import Sweep

    # An output that is in the way is refused before the wait, wherever its name is known.
    if not is_study(sweep):
        model, _ = choose_model(Sweep.from_file(sweep), model)
    if model is not None:
        output = output or _file_name(model)
    if output is not None:
        check_file(output, MODEL_FILE, overwrite=overwrite)

    with given.reading_progress() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", DesignWarning)  # the description says them
        locked = api.fit(
            sweep,
            model,
            depth=depth,
            label=label,
            at_specificity=at_specificity,
            at_sensitivity=at_sensitivity,
            max_N=max_size,
            max_missing=max_missing,
            max_missing_covariates=max_missing_covariates,
            min_probability=min_probability,
            progress=progress,
        )
    output = output or _file_name(locked.about.name)
    locked.save(output, overwrite=overwrite)
    say(Format.TABLE, *locked.about.notes, *describe_model(locked), f"Wrote {redact(output)}.")


def _file_name(model: str) -> str:
    return re.sub(r"[^\w.-]", "_", model) + ".lcurve"


@given.with_data_options(omit=OF_TRAINING)
def predict(
    model: Annotated[str, Argument(help="A model file from `lcurve fit`.")],
    data: "Data",
    output: Annotated[
        str | None, Option("--output", "-o", help="A .csv, .tsv or .json file to write.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
    horizon: Annotated[
        float | None, Option(help="For survival: give the probability of the event by this time.")
    ] = None,
    prevalence: Annotated[
        float | None, Option(help="The class's share in use, for PPV and NPV.")
    ] = None,
    level: Annotated[float, Option(help="The coverage of the scores' intervals.")] = 0.95,
    max_missing: MaxMissing = None,
    max_missing_covariates: MaxMissingCovariates = None,
    min_probability: MinProbability = None,
    impute_absent: ImputeAbsent = False,
    extrapolate: Extrapolate = False,
    overwrite: Overwrite = False,
) -> None:
    """Predict new samples with a saved model, and score it if their outcomes are given."""
    from lcurve.locked.loading import load_model
    from lcurve.storage import redact

    if output is not None:
        inputs = [data.matrix, data.samples or []]
        paths = [path for each in inputs for path in (each if isinstance(each, list) else [each])]
        _check_output(output, [model, *paths], overwrite=overwrite)
    locked = load_model(model)
    with given.reading_progress() as progress:
        calls = locked.predict(
            data,
            horizon=horizon,
            prevalence=prevalence,
            level=level,
            max_missing=max_missing,
            max_missing_covariates=max_missing_covariates,
            min_probability=min_probability,
            impute_absent=impute_absent,
            extrapolate=extrapolate,
            progress=progress,
        )
    table, words = calls.reset_index(), [_tally(calls), *calls.attrs["notes"]]
    if output is None:
        print_table(table, output_format)
        if output_format is Format.TABLE:
            print()
    else:
        _write(table, output)
        words.append(f"Wrote {redact(output)}.")
    say(output_format, *words)
    if scores := calls.attrs["scores"]:
        _print_scores(scores, level, output_format, is_alone=output is not None)


def _print_scores(
    scores: list[dict[str, Any]], level: float, output_format: Format, *, is_alone: bool
) -> None:
    """Standard output holds one CSV or JSON table: the scores, if predictions went to a file."""
    import pandas as pd

    from lcurve.report.tables import Answer

    rows = pd.DataFrame(scores)
    if output_format is not Format.TABLE and is_alone:
        print_table(rows, output_format)
        return
    table = rows[["title", "estimate", "lower", "upper"]].rename(columns={"title": "metric"})
    answer = Answer(f"Scores on these samples, with {level * 100:g}% intervals", table, [], rows)
    print(f"\n{answer.text()}", file=sys.stdout if output_format is Format.TABLE else sys.stderr)


def _tally(calls: "pd.DataFrame") -> str:
    answered = calls[calls["reason"] == ""]
    share = f"{len(answered):,} of {counted(calls)}"
    if "class" not in calls:
        return f"Predicted {share}."
    counts = answered["class"].value_counts().sort_index()
    by_class = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return f"Classified {share}{': ' if by_class else ''}{by_class}."


def _check_output(output: str, inputs: list[str], *, overwrite: bool) -> None:
    from lcurve import storage
    from lcurve.locked.calls import CALLS_FILE
    from lcurve.storage.owned import check_file

    shown = storage.redact(output)
    if PurePath(output).suffix.lower() not in _SUFFIXES:
        raise InputError(f"The output {shown} must end in one of {', '.join(_SUFFIXES)}.")
    if storage.resolve(output) in map(storage.resolve, inputs):
        raise InputError(f"The output {shown} is also an input. Choose another output.")
    check_file(output, CALLS_FILE, overwrite=overwrite)


def _write(table: "pd.DataFrame", output: str) -> None:
    from lcurve.locked.calls import CALLS_FILE
    from lcurve.report.tables import to_csv, to_json
    from lcurve.storage.owned import write_file

    suffix = PurePath(output).suffix.lower()
    separator = "\t" if suffix == ".tsv" else ","
    text = to_json(table) if suffix == ".json" else to_csv(table, separator=separator)
    write_file(output, text.encode(), CALLS_FILE)


COMMANDS: dict[str, Callable[..., None]] = {"fit": fit, "predict": predict}
