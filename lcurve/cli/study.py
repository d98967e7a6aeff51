"""`lcurve study`: from a pilot's files to the verdict and the report, in one command."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lcurve.cli import sweeps
from lcurve.cli.data_options import reading_progress, with_data_options
from lcurve.cli.options import QUESTION, Format, open_results, print_answers, say, with_options
from lcurve.cli.results import announce
from lcurve.errors import InputError
from lcurve.question import Question
from lcurve.text import duration, flag, joined, suggestion

if TYPE_CHECKING:
    from lcurve.cohort.settings import Data
    from lcurve.outcomes.base import Outcome
    from lcurve.outcomes.metric import Metric
    from lcurve.sweep.plan import Plan

FOLDS = 20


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
        bool, Option("--overwrite", help="Start afresh, as after adding samples to the pilot.")
    ] = False,
    *,
    given: dict[str, Any],
) -> None:
    """Go from a pilot's files to a verdict and a report.

    It writes an ordinary sweep file, which you may edit, and runs it. Running the command again
    resumes. With no target or budget, it shows what each budget buys.
    """
    from lcurve.storage import is_url

    given |= {} if of_class is None else {"label": of_class}
    asked = Question(**given)
    if data.outcome_kind:
        _declared_metric(asked, data.outcome_kind).check_target(asked.target)
    if is_url(output):
        raise InputError("The output must be a local folder. For a URL, see `lcurve init`.")
    sweep = Path(output) / "sweep.toml"
    if sweep.exists() and not overwrite:
        _refuse_other_data(sweep, data)
    else:
        _write_sweep(sweep, data)

    def prepare(planned: "Plan") -> None:
        _check_options(asked, planned.cohort.outcome)
        _say_how_long(planned, workers, is_afresh=overwrite)

    def finish(results: str) -> None:
        conclude(results, given, str(Path(output) / "report.html"))
        design = f"`lcurve design {shlex.quote(results)}`"
        say(Format.TABLE, f"Open it to try other targets and prices, or use {design}.")

    sweeps.run_sweep(
        str(sweep), finish, cluster={"workers": workers}, overwrite=overwrite, prepare=prepare
    )


def conclude(results: str, given: dict[str, Any], report: str) -> None:
    """Print the verdict, or what each budget buys, and write the report."""
    from lcurve.analysis.findings import confounding
    from lcurve.report import answers

    cube, asked = open_results(results), Question(**given)
    found = [(answers.design if asked.has_goal else answers.frontier)(cube, asked)]
    if answers.has_added_value(cube) and not confounding(cube):
        found.append(answers.added_value(cube, asked))
    print_answers(found)
    print(flush=True)
    cube.lcurve.report(report, **given)
    announce(report)


def _declared_metric(asked: Question, outcome: "Outcome | type[Outcome]") -> "Metric":
    name = str(asked.metric or outcome.default_metric)
    if name not in outcome.metrics:
        raise InputError(
            f"{name!r} is not a metric for {outcome.noun}. {suggestion(name, outcome.metrics)}"
        )
    needs_class = outcome.metrics[name].per_class or (asked.prevalence and "label" in outcome.keys)
    if needs_class and asked.label is None:
        raise InputError("Say which class the score or prevalence is about, with --class.")
    return outcome.metrics[name]


def _check_options(asked: Question, outcome: "Outcome") -> None:
    """A class, cut-off or horizon that does not suit the cohort is refused before the sweep."""
    from lcurve.analysis.design.validation import metric_options

    _declared_metric(asked, outcome).with_options(outcome, **metric_options(outcome, asked))


def _say_how_long(planned: "Plan", workers: int | None, *, is_afresh: bool) -> None:
    from lcurve.runner.estimate.preview import preview

    if is_afresh:
        planned = replace(planned, sweep=planned.sweep.model_copy(update={"output": None}))
    if seconds := preview(planned, workers=workers, worker_memory=None, timed=True).seconds:
        print(f"This should take about {duration(seconds)}. After Ctrl-C, it resumes.", flush=True)


def _write_sweep(path: Path, data: "Data") -> None:
    from lcurve.cohort.inspect.settling import settle
    from lcurve.cohort.read.reader import read_cohort
    from lcurve.storage.owned import check_file, write_file
    from lcurve.sweep.starter import SWEEP_FILE, starter_text

    check_file(path, SWEEP_FILE)
    with reading_progress() as progress:
        dataset = read_cohort(data, progress=progress)
    settled = settle(dataset, data, path.parent / "sweep-groups.tsv")
    values = dataset.attrs["values"]
    text = starter_text(settled, values, path.parent, ".", folds=FOLDS, with_control=True)
    write_file(path, text.encode(), SWEEP_FILE)
    announce(str(path))


def _refuse_other_data(path: Path, data: "Data") -> None:
    """A sweep file that is there is run as it stands, so it must be about the same cohort."""
    from lcurve.cohort.settings import LISTS_OR_FILES, LOCATIONS
    from lcurve.storage import resolve
    from lcurve.sweep.spec import Sweep

    def comparable(key: str, value: Any) -> Any:
        if key in LOCATIONS and isinstance(value, list | tuple):
            return [comparable(key, item) for item in value]
        is_path = key in (*LOCATIONS, *LISTS_OR_FILES) and isinstance(value, str | Path)
        return resolve(value) if is_path else value

    written = Sweep.from_file(path).data
    changed = [
        key if key == "matrix" else flag(key)
        for key in sorted(data.model_fields_set)
        if comparable(key, getattr(data, key)) != comparable(key, getattr(written, key))
    ]
    if changed:
        raise InputError(
            f"{path} is for a study with another {joined(changed)}. Choose another folder with "
            "--output, or add --overwrite to replace that study."
        )
