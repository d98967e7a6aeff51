"""One run of a sweep, from its plan to a store in which every cell is finished."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lcurve.errors import InputError
from lcurve.runner.backlog import Backlog
from lcurve.runner.cluster import ClusterChoice, Connection
from lcurve.runner.estimate.memory import check_local_memory, local_size
from lcurve.runner.estimate.outline import aligned, outline
from lcurve.runner.flusher import Flusher
from lcurve.runner.progress import Progress
from lcurve.runner.supervisor import Supervisor
from lcurve.stopping import raise_if_stopped
from lcurve.storage.folder import Folder
from lcurve.store.counts import CountStore
from lcurve.store.lease import Lease
from lcurve.store.output import Output
from lcurve.store.schema import Status
from lcurve.store.writer import ResultWriter
from lcurve.sweep.plan import Plan
from lcurve.sweep.work import Result


@dataclass(frozen=True)
class Tally:
    """Counts over the sweep's own cells."""

    cells: int
    computed: int
    failed: int


def output_of(plan: Plan) -> Folder:
    if plan.sweep.output is None:
        raise InputError('output is missing. Name a folder for the results, such as "runs/pilot".')
    return Folder(plan.sweep.output)


def launch(
    plan: Plan,
    cluster: ClusterChoice,
    progress: Progress,
    *,
    retry_failed: bool = False,
    overwrite: bool = False,
    wait_for_lease: bool = False,
) -> Tally:
    raise_if_stopped()
    output, cluster = output_of(plan), cluster.settled()
    size = local_size(plan, cluster.workers)
    if cluster.is_local:
        check_local_memory(plan, size)

    # A cluster of threads shares this process, whose thread limits are restored at the end.
    with (
        ExitStack() as stack,
        threadpool_limits(None),
        Lease(output, progress.warn if wait_for_lease else None) as lease,
    ):
        stores = Output(output, plan, overwrite=overwrite)
        plan = stores.plan
        progress.note(aligned([*outline(plan), *(("Note", note) for note in plan.notes)]))
        writer = stores.prepare(lease)

        wanted = writer.status[writer.planned] == Status.PENDING
        if retry_failed:
            wanted |= writer.status[writer.planned] == Status.FAILED
        computed, connection = 0, None
        while wanted.any() or stores.counts.missing:
            if writer.cells_lost:
                progress.warn(f"{writer.cells_lost:,} cells were in damaged chunks; redoing them.")
                writer.cells_lost = 0
            if connection is None:
                connection = stack.enter_context(Connection(cluster, size, progress.warn))
            _compute(plan, wanted, stores.counts, connection, writer, progress)
            computed += int(wanted.sum())
            # A chunk may have been lost while the run was under way.
            wanted = writer.status[writer.planned] == Status.PENDING
        failed = int((writer.status[writer.planned] == Status.FAILED).sum())
    return Tally(wanted.size, computed, failed)


def _compute(
    plan: Plan,
    wanted: NDArray[np.bool_],
    counts: CountStore,
    connection: Connection,
    writer: ResultWriter,
    progress: Progress,
) -> None:
    failures: Counter[str] = Counter()

    def deliver(results: list[Result]) -> None:
        flusher.add(results)
        for result in (result for result in results if result.failed):
            failures[model := result.cell.model] += 1
            counter.set_postfix_str(f"{failures.total()} failed", refresh=False)
            if failures[model] == 1:
                progress.warn(f"Model {model!r} failed in a cell: {result.values['message']}")
        counter.update(len(results))

    done = wanted.size - int(wanted.sum())
    with progress.counter(done, wanted.size) as counter, Flusher(writer.write) as flusher:
        Supervisor(plan, Backlog(plan, wanted), counts, connection, deliver, progress.warn).run()
