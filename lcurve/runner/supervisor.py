"""Keeps a window of the graph on the cluster, takes its results, and deals with what goes wrong."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dask.typing import Key
from distributed import KilledWorker

from lcurve.cohort.thinning import Draw
from lcurve.depths import depth_label
from lcurve.errors import ClusterError, LcurveError
from lcurve.runner.backlog import Backlog, Batch, batch_seconds
from lcurve.runner.cluster import Connection
from lcurve.runner.dask_internals import gather_unless_lost
from lcurve.runner.graph import Graph, Task, Thinning
from lcurve.runner.tasks import Fitted
from lcurve.runner.workers import Workers
from lcurve.stopping import raise_if_stopped
from lcurve.store.counts import CountStore
from lcurve.sweep.plan import Plan
from lcurve.sweep.work import Result

LOOK_SECONDS = 0.5
# A task is given up once this many workers have died under it. Fits run in a child process from
# the second time on, so until then pre-emption is a far likelier cause than the task.
MAX_DEATHS = 8
MAX_ERRORS = 10


def window(threads: int, *, can_grow: bool) -> int:
    """How many fits the scheduler holds at a time. Its memory does not grow with the sweep."""
    if not can_grow or not threads:
        return 3 * threads
    # An adaptive cluster grows until its tasks would take five seconds, so it is shown more.
    return max(64, threads * max(2, math.ceil(12 / batch_seconds(threads))))


class Supervisor:
    """`deliver` gets results as they come, and is called at least once a second."""

    def __init__(
        self,
        plan: Plan,
        backlog: Backlog,
        counts: CountStore,
        connection: Connection,
        deliver: Callable[[list[Result]], None],
        say: Callable[[str], None],
    ) -> None:
        self._plan, self._backlog, self._counts = plan, backlog, counts
        self._connection, self._deliver, self._say = connection, deliver, say
        self._workers = Workers(plan, say, wait=connection.choice.wait)
        self._graph = Graph(connection.client, self._workers, plan, counts)
        self._results: list[Result] = []
        self._next_look = 0.0
        self._errors: Counter[str] = Counter()
        self._thinning_deaths: Counter[Thinning] = Counter()
        self._given_up: dict[Draw, str] = {}

    def run(self) -> None:
        """Return when every cell has a result, and the thinned counts are stored."""
        try:
            while self._backlog.cells_left.total() or self._counts.missing:
                raise_if_stopped()
                finished: list[tuple[Task, Any]] = []
                try:
                    self._look()
                    self._submit()
                    finished = self._fetch()
                    del self._errors["launcher"]
                except LcurveError:
                    raise
                except Exception as error:
                    # A worker or scheduler that vanishes mid-call raises nearly anything.
                    self._recover(error)
                self._keep(finished)
        finally:
            self._graph.close()

    def _look(self) -> None:
        graph, client = self._graph, self._graph.client
        failed = [t for t in graph.tasks.values() if t.future.status in ("error", "cancelled")]
        if client.status != "running":
            raise ConnectionError("the scheduler closed the connection")
        if not failed and time.monotonic() < self._next_look:
            return
        self._workers.refresh(client)
        self._blame(self._workers.deaths(client, has_failures=bool(failed)))
        self._workers.relieve_paused(client, graph.run_id)
        if failed:
            graph.forget_lost_blocks()
        for task in (task for task in failed if task.future.key in graph.tasks):
            error = task.future.exception() if task.future.status == "error" else None
            if error is not None and not isinstance(error, KilledWorker):
                self._count_error(task.name, error)
            self._withdraw(task)
        if graph.is_stranded:
            self._start_over()
        self._next_look = time.monotonic() + LOOK_SECONDS

    def _submit(self) -> None:
        graph, threads = self._graph, sum(self._workers.ready.values())
        graph.study()
        room = window(threads, can_grow=not self._connection.choice.is_local)
        room -= sum(isinstance(task.work, Batch) for task in graph.tasks.values())
        while room > 0 and (batch := self._backlog.take(threads)) is not None:
            if batch.draw in self._given_up:
                self._fail(batch, self._given_up[batch.draw])
                continue
            try:
                graph.fit(batch, is_risky=self._backlog.is_risky(batch))
            except BaseException:
                self._backlog.retry(batch)
                raise
            room -= 1
        for depth, blocks in self._counts.missing.items() if threads else ():
            for number in sorted(blocks):
                graph.block(Draw(depth, 0), number)

    def _fetch(self) -> list[tuple[Task, Any]]:
        """The results of finished fits, and at most one block to store, so that memory is flat."""
        graph, missing = self._graph, self._counts.missing
        graph.has_news.clear()
        fits, blocks = [], []
        for task in [task for task in graph.tasks.values() if task.future.status == "finished"]:
            work = task.work
            if isinstance(work, Batch):
                # A depth's reads are stored before any of its cells is marked done.
                if work.draw.depth not in missing:
                    fits.append(task)
            elif work.draw.number == 0 and work.block in missing.get(work.draw.depth, ()):
                blocks.append(task)
            else:
                graph.remove(task)
        if not (wanted := fits + blocks[:1]):
            graph.has_news.wait(LOOK_SECONDS)
            return []
        values = gather_unless_lost([task.future for task in wanted], LOOK_SECONDS)
        return list(zip(wanted, values, strict=False))

    def _keep(self, finished: list[tuple[Task, Any]]) -> None:
        graph, backlog = self._graph, self._backlog
        for task, value in finished:
            graph.remove(task)
            if isinstance(task.work, Thinning):
                self._counts.write(task.work.draw.depth, task.work.block, *value)
            else:
                backlog.finish(task.work, value)
                self._results += value.results
        results, self._results = self._results, []
        self._deliver(results)
        if any(isinstance(value, Fitted) and value.dangerous for _, value in finished):
            for task in self._fits():
                if not task.is_apart and backlog.is_risky(task.work):
                    self._withdraw(task)
        for draw in graph.draws:
            if not backlog.cells_left[draw] and draw.depth not in self._counts.missing:
                graph.release(draw)

    def _blame(self, deaths: list[tuple[set[str], int]]) -> None:
        """Count each death against the tasks that its worker was running: the first in line."""
        graph = self._graph
        suspects: dict[Key, bool] = {}
        for keys, threads in deaths:
            held = [task for key, task in graph.tasks.items() if key in keys]
            held.sort(key=lambda task: not (isinstance(task.work, Batch) and task.work.deaths))
            thinnings = [task.work for task in held[:threads] if isinstance(task.work, Thinning)]
            self._thinning_deaths.update(thinnings)
            # Beside a thinning, which cannot be set apart, a fit is suspected but not counted.
            suspects |= {task.future.key: not thinnings for task in held[:threads]}
        for task in (task for task in self._fits() if task.future.key in suspects):
            graph.remove(task)
            batch = replace(task.work, deaths=max(task.work.deaths + suspects[task.future.key], 1))
            if batch.deaths < MAX_DEATHS:
                self._backlog.retry(batch)
            else:
                self._fail(batch, f"{batch.deaths} workers died while running this cell.")
        for (draw, _), count in self._thinning_deaths.items():
            if count >= MAX_DEATHS and draw not in self._given_up:
                self._give_up(draw, count)

    def _give_up(self, draw: Draw, deaths: int) -> None:
        self._given_up[draw] = reason = (
            f"{deaths} workers died while thinning to {depth_label(draw.depth)} reads. "
            "They may need more memory."
        )
        self._say(reason)
        for task in self._fits():
            if task.work.draw == draw:
                self._withdraw(task)
        self._graph.release(draw)
        if draw.number == 0:
            self._counts.give_up(draw.depth)

    def _fail(self, batch: Batch, reason: str) -> None:
        results = [Result.failure(cell, reason) for unit in batch.units for cell in unit.cells]
        self._backlog.finish(batch, Fitted(results, set()))
        self._results += results

    def _fits(self) -> list[Any]:
        return [task for task in self._graph.tasks.values() if isinstance(task.work, Batch)]

    def _withdraw(self, task: Task) -> None:
        self._graph.remove(task)
        if isinstance(task.work, Batch):
            self._backlog.retry(task.work)

    def _start_over(self) -> None:
        for task in self._fits():
            self._withdraw(task)
        self._graph.close()
        self._graph = Graph(self._connection.client, self._workers, self._plan, self._counts)

    def _recover(self, error: Exception) -> None:
        self._next_look = 0.0
        time.sleep(LOOK_SECONDS)
        if self._graph.client.status == "running":
            self._count_error("launcher", error)
            return
        self._say("Lost the Dask scheduler. Reconnecting.")
        self._connection.restore()
        self._workers = Workers(self._plan, self._say, wait=self._connection.choice.wait)
        self._start_over()

    def _count_error(self, source: str, error: BaseException) -> None:
        self._errors[source] += 1
        if self._errors[source] > MAX_ERRORS:
            raise ClusterError(
                f"The cluster keeps failing with {error!r}. Check that its scheduler and workers "
                "have the same Python and packages as this machine, then run again to resume."
            ) from error
