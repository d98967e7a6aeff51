"""`lcurve study`: from a pilot's files to the verdict and the report, in one command."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from lcurve.cli import sweeps
from lcurve.cli.data_options import with_data_options
from lcurve.cli.options import QUESTION, Format, print_answers, say, with_options
from lcurve.cli.results import announce
from lcurve.question import METRIC_OPTIONS, PRICES, Question

if TYPE_CHECKING:
    from lcurve.cohort.settings import Data
    from lcurve.studies.folder import StudyFolder
    from lcurve.sweep.plan import Plan

# By parameter. An option that is in none of these stands under its kind's last heading.
_OPTION_GROUPS = {
    "Start with these": (
        *("samples", "label", "output", "validate_above", "target", "budget", "sample_cost"),
        "million_reads_cost",
    ),
    "To predict a number, or survival": (
        *("response", "time", "event", "event_value", "censored_time", "start_date", "follow_up"),
    ),
    "The samples": ("covariates", "group", "batch", "exclude", "outcome_name", "source"),
    "The score": ("metric", "of_class", *(name for name in METRIC_OPTIONS if name != "label")),
    "Other costs": (*PRICES, "fixed_cost", "site_cost", "reuse_pilot", "currency"),
    "The design and its validation": (),
    "Reading the files, where lcurve asks": (),
    "Running": ("workers", "overwrite", "help"),
}


class GroupedHelp(TyperCommand):
    """The options of `study` under headings, with those that every study needs first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        sections |= {heading: [] for heading in _OPTION_GROUPS}
        parameters = {parameter.name: parameter for parameter in self.get_params(ctx)}
        listed = [name for names in _OPTION_GROUPS.values() for name in names]
        for name in dict.fromkeys([*listed, *parameters]):
            if name in parameters and (entry := parameters[name].get_help_record(ctx)):
                sections[_heading_of(name)].append(entry)
        for heading, entries in sections.items():
            with formatter.section(heading):
                formatter.write_dl(entries)


def _heading_of(name: str | None) -> str:
    for heading, names in _OPTION_GROUPS.items():
        if name in names:
            return heading
    if name == "matrix":
        return "Arguments"
    if name in QUESTION:
        return "The design and its validation"
    return "Reading the files, where lcurve asks"


@with_data_options()
@with_options(*(name for name in QUESTION if name != "label"))
def study(
    data: "Data",
    output: Annotated[
        str, Option("--output", "-o", help="The folder for the sweep file, results and report.")
    ] = "lcurve-study",
    of_class: Annotated[
        str | None, Option("--class", help="The class that a score or a prevalence is about.")
    ] = None,
    workers: sweeps.Workers = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Discard results that a change has outdated. Your edits and earlier stages stay.",
        ),
    ] = False,
    *,
    given: dict[str, Any],
) -> None:
    """Go from a pilot's files to a verdict and a report.

    It writes an ordinary sweep file, which you may edit, and runs it. Running the command again
    resumes or, once the sheet has grown, starts the study's next stage. With no goal, it shows
    what each budget buys.
    """
    if of_class is not None:
        given["label"] = of_class
    run_stage(data, output, given, workers=workers, overwrite=overwrite)
    design = f"`lcurve design {shlex.quote(output)}`"
    say(Format.TABLE, f"Open it to try other targets and prices, or use {design}.")


def run_stage(
    data: "Data",
    output: str,
    question: dict[str, Any],
    *,
    workers: int | None,
    overwrite: bool = False,
) -> None:
    """Begin or resume a stage, then print its answer and write its report."""

    # The imports are inside, so that the workers' process can start first.
    def plan(progress: Callable[[float], None]) -> "Plan":
        from lcurve.studies.beginning import begin
        from lcurve.studies.folder import StudyFolder

        folder = StudyFolder(output)
        planned = begin(folder, data, question, overwrite=overwrite, say=_tell, progress=progress)
        _tell("After Ctrl-C, the same command resumes.")
        return planned

    def finish(_results: str) -> None:
        from lcurve.studies.folder import StudyFolder

        _conclude(StudyFolder(output))

    sweeps.run_sweep(plan, finish, cluster={"workers": workers}, overwrite=overwrite)


def _conclude(folder: "StudyFolder") -> None:
    """Print the verdict, or what each budget buys, and write the report."""
    from lcurve.analysis.findings import confounding
    from lcurve.report import answers
    from lcurve.report.stages import stages_answer
    from lcurve.studies.study import Study, conclude

    design = conclude(folder)
    opened = Study(folder.path)
    cube, asked = opened.cube, Question(**opened.question)
    if design is not None:
        found = [answers.design_answer(cube, design)]
    else:
        found = [answers.frontier(cube, asked)]
        if answers.has_added_value(cube) and not confounding(cube):
            found.append(answers.added_value(cube, asked))
    if len(stages := opened.stages) > 1:
        found.append(stages_answer(stages))
    print_answers(found)
    print(flush=True)
    opened.report()
    announce(str(folder.page))


def _tell(sentence: str) -> None:
    say(Format.TABLE, sentence)
