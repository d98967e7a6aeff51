"""The time and memory that a command or a call takes."""

import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from experiments.benchmarks.contestants import ONE_THREAD


class Time(NamedTuple):
    wall: float
    cpu: float

    @classmethod
    def median(cls, runs: Iterable["Time"]) -> "Time":
        return cls(*map(statistics.median, zip(*runs, strict=True)))


def time_command(command: Sequence[Any], **environment: str) -> Time:
    """CPU time covers every process that the command starts, whether or not it waits for them."""
    used: dict[int, float] = {}
    started = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)),
        env=os.environ | ONE_THREAD | environment,
        stdout=subprocess.DEVNULL,
    )
    family, looked = [process], started
    while process.poll() is None:
        if time.perf_counter() > looked + 0.5:  # Listing processes costs more than reading a few.
            with suppress(psutil.Error):
                family, looked = [process, *process.children(recursive=True)], time.perf_counter()
        for member in family:
            with suppress(psutil.Error):
                used[member.pid] = sum(member.cpu_times()[:2])
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} ended with status {process.returncode}.")
    return Time(time.perf_counter() - started, sum(used.values()))


def time_and_memory(call: Callable[[], Any]) -> tuple[float, int]:
    """CPU seconds, and how far resident memory rose, in bytes, as sampled every 2 ms."""
    process, done = psutil.Process(), threading.Event()
    levels = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            levels.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started = time.thread_time()
    try:
        call()
        return time.thread_time() - started, max(levels) - levels[0]
    finally:
        done.set()
