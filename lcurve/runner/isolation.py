"""Evaluates cells in a child process, where a crash, a memory hog or a hang harms only one cell."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil
from dask.utils import format_bytes
from numpy.typing import NDArray

from lcurve import allocation
from lcurve.runner.estimate.memory import PROCESS_BYTES
from lcurve.sweep.work import Result, Study, Unit

# Below the point at which Dask, or a container's limit, would end the whole worker.
MEMORY_SHARE = 0.9
WATCH_SECONDS = 0.05

# This process's children, and whether each is in use.
_children: "dict[Child, bool]" = {}
_turns = threading.Condition()


class Stopped(Exception):
    """The child is gone. The message says why."""


class Child:
    """A process that keeps its inputs between tasks, and ends when this process does."""

    def __init__(self) -> None:
        self.inputs_key: str | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-m", "lcurve.runner.isolated_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            # Out of Ctrl-C's way, which would end its imports with a traceback.
            start_new_session=True,
        )
        self._watched = psutil.Process(self._process.pid)
        self._replies: SimpleQueue[Any] = SimpleQueue()
        arguments = (self._process.stdout, self._replies)
        threading.Thread(target=_forward, args=arguments, daemon=True).start()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def memory(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return self._watched.memory_info().rss
        return 0

    def send(self, *message: Any) -> None:
        assert self._process.stdin is not None
        # If the child has died, `receive` says how. Windows calls its pipe invalid, not broken.
        with suppress(OSError):
            pickle.dump(message, self._process.stdin, protocol=5)
            self._process.stdin.flush()

    def receive(self, time_limit: float | None, memory_limit: int) -> Any:
        deadline = time.monotonic() + (time_limit or math.inf)
        while True:
            with suppress(Empty):
                if (reply := self._replies.get(timeout=WATCH_SECONDS)) is None:
                    raise self.stop(f"The model crashed its process ({self._cause_of_death()}).")
                return reply
            if time.monotonic() > deadline:
                raise self.stop(f"The cell exceeded its time limit of {time_limit:g} s.")
            if self.memory() + psutil.Process().memory_info().rss > MEMORY_SHARE * memory_limit:
                raise self.stop(
                    f"The model ran out of memory: its worker has {format_bytes(memory_limit)}."
                )

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        return (signal.strsignal(-code) or f"signal {-code}") if code < 0 else f"exit status {code}"

    def stop(self, reason: str) -> Stopped:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        return Stopped(reason)


def _forward(stream: IO[bytes], replies: "SimpleQueue[Any]") -> None:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(stream))
    replies.put(None)


def evaluate_apart(
    inputs_key: str,
    study: Study,
    blocks: Sequence[NDArray[Any]],
    units: Sequence[Unit],
    time_limit: float | None,
    memory_limit: int | None,
) -> tuple[list[Result], set[str]]:
    """Every cell's result, and the models whose cells had to be stopped."""
    memory_limit = min(memory_limit or sys.maxsize, allocation.memory_limit())
    child_bytes = PROCESS_BYTES + sum(block.nbytes for block in blocks)
    results: list[Result] = []
    stopped: set[str] = set()
    for unit in units:
        while unit.models:
            finished = len(results)
            try:
                with _borrowed(inputs_key, child_bytes, memory_limit) as child:
                    if child.inputs_key != inputs_key:
                        child.send("forget")
                        child.send("load", study, list(blocks), time_limit is not None)
                        child.receive(None, memory_limit)
                        child.inputs_key = inputs_key
                    child.send("evaluate", unit)
                    for _ in unit.models:
                        results.append(child.receive(time_limit, memory_limit))
            except Stopped as reason:
                culprit = unit.cells[len(results) - finished]
                results.append(Result.failure(culprit, str(reason)))
                stopped.add(culprit.model)
            unit = unit._replace(models=unit.models[len(results) - finished :])
    return results, stopped


def dismiss_idle_children() -> None:
    with _turns:
        for child in [child for child, in_use in _children.items() if not in_use]:
            child.stop("dismissed")


@contextmanager
def _borrowed(inputs_key: str, child_bytes: int, memory_limit: int) -> Iterator[Child]:
    """Threads take turns, since a child for each could be more than the cores or memory bear."""
    cores = allocation.cores()

    def available() -> Child | None:
        for child in [it for it, in_use in _children.items() if not (in_use or it.is_alive())]:
            del _children[child]
        if idle := [child for child, in_use in _children.items() if not in_use]:
            return max(idle, key=lambda child: child.inputs_key == inputs_key)
        if len(_children) >= cores:
            return None
        used = sum(max(child.memory(), child_bytes) for child in _children)
        spare = MEMORY_SHARE * memory_limit - psutil.Process().memory_info().rss - used
        return Child() if spare > child_bytes or not _children else None

    with _turns:
        child = _turns.wait_for(available)
        assert child is not None
        _children[child] = True
    try:
        yield child
    except BaseException:
        # Its replies would otherwise reach the next borrower.
        child.stop("abandoned")
        raise
    finally:
        with _turns:
            _children[child] = False
            _turns.notify_all()
