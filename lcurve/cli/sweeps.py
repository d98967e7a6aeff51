"""Commands that write, check and run a sweep."""

import shlex
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lcurve.cli import data_options as given
from lcurve.cli.results import print_summary
from lcurve.errors import InputError
from lcurve.stopping import stopping_cleanly
from lcurve.text import listing

if TYPE_CHECKING:
    from lcurve.cohort.settings import Data
    from lcurve.sweep.plan import Plan

SweepFile = Annotated[str, Argument(help="The sweep file.")]
Workers = Annotated[int | None, Option(help="Local worker processes. [default: one per core]")]


@given.with_data_options()
def init(
    data: "Data",
    output: Annotated[str, Option("--output", "-o", help="The file to write.")] = "sweep.toml",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a sweep file that suits a cohort."""
    from lcurve import storage
    from lcurve.storage.owned import check_file, write_file
    from lcurve.sweep.starter import SWEEP_FILE, starter_sweep

    path = Path(output)
    if path.suffix != ".toml" or storage.is_url(output):
        raise InputError(f"Cannot write a sweep to {output!r}. Name a local .toml file.")
    check_file(path, SWEEP_FILE, overwrite=overwrite)
    with given.reading_progress() as progress:
        text = starter_sweep(data, path.parent, f"runs/{path.stem}", progress)
    write_file(path, text.encode(), SWEEP_FILE)
    print(f"{text}\nWrote {path}. Next: lcurve plan {shlex.quote(output)}")


def plan(
    sweep: SweepFile,
    workers: Workers = None,
    worker_memory: Annotated[
        str | None, Option(help="Plan for a cluster whose workers have this much, such as 4GB.")
    ] = None,
    timing: Annotated[bool, Option(help="Time a few trial cells to predict the run.")] = True,
) -> None:
    """Check a sweep, and show its cells, time and memory. Nothing is written."""
    from lcurve import api

    print(api.plan(sweep, workers=workers, worker_memory=worker_memory, timed=timing))


def run(
    sweep: SweepFile,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    scheduler_file: Annotated[str | None, Option(help="A Dask scheduler's file.")] = None,
    tls_ca_file: Annotated[str | None, Option(help="The cluster's certificate authority.")] = None,
    tls_cert: Annotated[str | None, Option(help="This client's certificate.")] = None,
    tls_key: Annotated[str | None, Option(help="This client's private key.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Redo failed cells.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Discard stored cells that a change has outdated.")
    ] = False,
    wait_for_lease: Annotated[
        bool, Option("--wait-for-lease", help="Wait if another run holds the output.")
    ] = False,
    wait_for_cluster: Annotated[
        bool, Option("--wait-for-cluster", help="Wait without end for a scheduler and workers.")
    ] = False,
) -> None:
    """Start, resume or extend a sweep."""
    cluster = {"workers": workers, "scheduler": scheduler, "scheduler_file": scheduler_file}
    tls = {"tls_ca_file": tls_ca_file, "tls_cert": tls_cert, "tls_key": tls_key}
    run_sweep(
        partial(plan_of_file, sweep),
        print_summary,
        cluster=cluster | tls | {"wait": wait_for_cluster},
        retry_failed=retry_failed,
        overwrite=overwrite,
        wait_for_lease=wait_for_lease,
    )


def plan_of_file(sweep: str, progress: Callable[[float], None]) -> "Plan":
    from lcurve.store.resume import continuing_plan
    from lcurve.sweep.spec import Sweep

    return continuing_plan(Sweep.from_file(sweep), progress=progress)


def run_sweep(
    make_plan: Callable[[Callable[[float], None]], "Plan"],
    conclude: Callable[[str], None],
    *,
    cluster: dict[str, Any],
    retry_failed: bool = False,
    overwrite: bool = False,
    wait_for_lease: bool = False,
) -> None:
    """Run a plan, and hand its output to `conclude` unless every cell failed.

    `make_plan` is given a function to call with the share of the data that it has read.
    """
    from lcurve.runner.fork_server import fork_server

    is_remote = cluster.get("scheduler") or cluster.get("scheduler_file")
    farewell = "Stopped. Finished cells are stored; run again to resume."
    with stopping_cleanly(farewell), fork_server(is_local=not is_remote):
        from lcurve.runner.cluster import ClusterChoice
        from lcurve.runner.launch import launch, output_of
        from lcurve.runner.progress import Progress

        chosen = ClusterChoice(**cluster)
        with given.reading_progress() as progress:
            planned = make_plan(progress)
        tally = launch(
            planned,
            chosen,
            Progress(shown=True),
            retry_failed=retry_failed,
            overwrite=overwrite,
            wait_for_lease=wait_for_lease,
        )
    output = output_of(planned)
    print(f"{tally.computed:,} cells computed, {tally.cells:,} in all, in {output}\n")
    if tally.failed < tally.cells:
        conclude(output.location)
    if tally.failed:
        _report_failures(output.location, planned.axes["model"], tally.failed)
        raise typer.Exit(1)


def _report_failures(location: str, models: list[str], count: int) -> None:
    from lcurve.store.reading import open_cube
    from lcurve.store.schema import Status
    from lcurve.text import printable

    cube = open_cube(location).sel(model=models)
    messages = cube["message"].to_series()[(cube["status"] == Status.FAILED).to_series()]
    print(f"{count:,} cells failed; `lcurve run --retry-failed` tries them again.", file=sys.stderr)
    for message, cells in Counter(messages).most_common(5):
        affected = listing(messages[messages == message].index.unique("model"), limit=3)
        print(printable(f"  {cells:,} of {affected}: {message}"), file=sys.stderr)


COMMANDS = {"init": init, "plan": plan, "run": run}
