"""The sweep as Dask tasks: cohort block → thinned block → fits.

Blocks are read from their store and sent as they are first needed, and again if every copy dies.
Dask places the tasks, steals them, and recomputes what is lost.
"""

import itertools
import operator
import pickle
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
from dask.typing import Key
from distributed import Client, Future

from lcurve.cohort.thinning import Draw
from lcurve.depths import FULL, depth_label
from lcurve.runner import tasks
from lcurve.runner.backlog import Batch
from lcurve.runner.workers import Workers
from lcurve.store.counts import CountStore
from lcurve.sweep.plan import Plan

COHORT = Draw(FULL, 0)


class Thinning(NamedTuple):
    draw: Draw
    block: int


class Task(NamedTuple):
    future: Future
    work: Batch | Thinning
    name: str
    """Its key without what makes each attempt's unique."""
    is_apart: bool = False
    """It fits in a child process of its worker's."""


class Graph:
    """The part of the sweep that is on one client's scheduler."""

    def __init__(self, client: Client, workers: Workers, plan: Plan, counts: CountStore) -> None:
        self.client, self._workers, self._plan, self._counts = client, workers, plan, counts
        self.run_id = uuid.uuid4().hex[:12]
        self.tasks: dict[Key, Task] = {}
        """Those whose end has not been dealt with, in the order of their submission."""
        self.has_news = threading.Event()
        self._serials = itertools.count()
        self._pickled_study = pickle.dumps(plan.study())
        self._pickled_checks = cloudpickle.dumps(workers.run_checked)
        self._loaded: dict[str, Future] = {}
        self._blocks: dict[Draw, dict[int, Future]] = defaultdict(dict)
        self._restrictions: set[frozenset[str]] = set()

    @property
    def draws(self) -> list[Draw]:
        """The thinned draws of which the cluster holds blocks, or is making them."""
        return [draw for draw in self._blocks if draw != COHORT]

    @property
    def is_stranded(self) -> bool:
        """Whether tasks were kept to workers that have all gone, while others are ready."""
        ready = self._workers.ready
        return bool(ready) and any(allowed.isdisjoint(ready) for allowed in self._restrictions)

    def study(self) -> Future:
        """A task, since nothing can be sent to an adaptive cluster until one makes it grow."""
        return self._load("samples and models", bytes, self._pickled_study)

    def block(self, draw: Draw, number: int) -> Future:
        if not _is_alive(self._blocks[draw].get(number)):
            self._blocks[draw][number] = self._new_block(draw, number)
        return self._blocks[draw][number]

    def fit(self, batch: Batch, *, is_risky: bool) -> None:
        blocks = [self.block(batch.draw, number) for number in range(len(self._counts.rows))]
        limit, first = self._plan.sweep.time_limit, batch.units[0]
        function = partial(tasks.fit, batch.units)
        if is_apart := is_risky or limit is not None:
            function = partial(tasks.fit_apart, batch.units, f"{self.run_id} {batch.draw}", limit)
        models = f", {first.models[0]}" if len(first.models) == 1 else ""
        name = f"fit at {_reads(first.depth)}-fold {first.fold.number}, N {first.size}{models}"
        future = self._submit(name, function, [self.study(), *blocks], int(batch.deaths > 0))
        self.tasks[future.key] = Task(future, batch, name, is_apart)

    def remove(self, task: Task) -> None:
        """Stop following a task. A thinned block stays for the fits that read it."""
        del self.tasks[task.future.key]
        if isinstance(task.work, Batch):
            task.future.release()

    def release(self, draw: Draw) -> None:
        for future in self._blocks.pop(draw, {}).values():
            self.tasks.pop(future.key, None)
            future.release()

    def forget_lost_blocks(self) -> None:
        """Dask does not report a block as lost if its worker died just as it arrived."""
        sent = [
            future
            for blocks in self._blocks.values()
            for future in blocks.values()
            if str(future.key).startswith("send") and future.status == "finished"
        ]
        holders = self.client.who_has(sent) if sent else {}
        if lost := [future for future in sent if not holders.get(future.key)]:
            self.client.cancel(lost)

    def close(self) -> None:
        """Take everything off the cluster, which may outlive the run and want to shrink."""
        for task in list(self.tasks.values()):
            self.remove(task)
        for draw in list(self._blocks):
            self.release(draw)
        for future in self._loaded.values():
            future.release()

    def _load(self, name: str, read: Callable[[bytes], Any], content: bytes) -> Future:
        """What every task needs goes to the cluster once."""
        if not _is_alive(self._loaded.get(name)):
            key = self._key(f"load {name}")
            self._loaded[name] = self.client.submit(read, content, key=key, priority=1)
        return self._loaded[name]

    def _new_block(self, draw: Draw, number: int) -> Future:
        cohort, rows = self._plan.cohort, self._counts.rows[number]
        if draw == COHORT:
            reads = None if cohort.library_size is None else cohort.library_size[rows]
            return self._send(f"send cohort-block {number}", (cohort.values[rows], reads))
        if draw.number == 0 and (stored := self._counts.read(draw.depth, number)) is not None:
            return self._send(f"send {_reads(draw.depth)}-block {number}", (stored, None))
        name = f"thin to {_reads(draw.depth)}-draw {draw.number}, block {number}"
        function = partial(tasks.thin_block, cohort.samples[rows], *draw, self._plan.sweep.seed)
        future = self._submit(name, function, [self.block(COHORT, number)])
        self.tasks[future.key] = Task(future, Thinning(draw, number), name)
        return future

    def _send(self, name: str, block: tasks.Block) -> Future:
        key, ready = self._key(name), list(self._workers.ready)
        return self.client.scatter({key: block}, workers=ready, timeout=1)[key]

    def _submit(
        self, name: str, function: Callable[..., Any], inputs: list[Future], priority: int = 0
    ) -> Future:
        if allowed := self._workers.allowed:
            self._restrictions.add(frozenset(allowed))
        future = self.client.submit(
            operator.call,
            # As a task's own function, it would be pickled by value on each of three hops.
            self._load("checks", pickle.loads, self._pickled_checks),
            # Pickled apart, so that only a worker which suits ever imports lcurve to read it.
            pickle.dumps(function),
            *inputs,
            key=self._key(name),
            workers=allowed,
            priority=priority,
            # First in, first out: this orders the folds, and tells what a dead worker was running.
            fifo_timeout=0,
        )
        future.add_done_callback(lambda _: self.has_news.set())
        return future

    def _key(self, name: str) -> str:
        """The dashboard groups tasks by what comes before the first hyphen."""
        return f"{name}-{self.run_id}-{next(self._serials)}"


def _is_alive(future: Future | None) -> bool:
    return future is not None and future.status not in ("error", "cancelled")


def _reads(depth: float) -> str:
    return "full depth" if depth == FULL else f"{depth_label(depth)} reads"
