"""The command that validates a locked model on new patients."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lcurve.cli import data_options as given
from lcurve.cli.locked import OF_TRAINING, Extrapolate, ImputeAbsent
from lcurve.cli.options import Format, FormatOption, print_table, say

if TYPE_CHECKING:
    from lcurve.cohort.settings import Data


@given.with_data_options(omit=set(OF_TRAINING) - {"batch"})
def validate(
    model: Annotated[str, Argument(help="A model file from `lcurve fit`.")],
    data: "Data",
    against: Annotated[
        str | None,
        Option(help="Another model file, such as the clinical model's, to compare with."),
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="A sheet column of centres or subgroups. Repeatable.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", help="The page to write, ending in .html.")
    ] = None,
    of_class: Annotated[
        str | None,
        Option(
            "--class",
            "--of-class",
            help="The class to find. By default the claim's or, of two, the rarer.",
        ),
    ] = None,
    prevalence: Annotated[
        float | None, Option(help="That class's share in use, for PPV, NPV and net benefit.")
    ] = None,
    horizon: Annotated[
        float | None, Option(help="For survival: the time at which risks are judged.")
    ] = None,
    validation_sampling: Annotated[
        str | None,
        Option(help="consecutive, or case-control if patients were chosen by their outcome."),
    ] = None,
    impute_absent: ImputeAbsent = False,
    extrapolate: Extrapolate = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Test a saved model's claim on new patients, and write it up."""
    from lcurve import api
    from lcurve.storage import redact

    if output is not None:
        from lcurve.report.validation.page import check_page

        check_page(output)
    with given.reading_progress() as progress:
        validation = api.validate(
            model,
            data,
            against=against,
            by=by,
            of_class=of_class,
            prevalence=prevalence,
            horizon=horizon,
            validation_sampling=validation_sampling,
            impute_absent=impute_absent,
            extrapolate=extrapolate,
            progress=progress,
        )
    if output is not None:  # first, since printing ends the command if its reader has gone
        validation.report(output)
    if output_format is Format.TABLE:
        print(f"{validation}\n")
    else:
        table = validation.scores
        if against is not None:
            gains = validation.gains[["estimate", "lower", "upper"]]
            table = table.join(gains.set_axis(["gain", "gain_lower", "gain_upper"], axis=1))
        print_table(table.reset_index(), output_format)
        say(output_format, *validation.answer())
    say(output_format, *validation.notes)
    if output is None:
        say(output_format, "For the figures, and paragraphs for a paper, add -o validation.html.")
    else:
        say(output_format, f"Wrote {redact(output)}.")
