"""Every use of Dask beyond its documented interface. Look here first when a new Dask fails a test.

Each says why the public interface does not serve, and names the upstream thread if there is one.
Functions that run on the scheduler are nested, so that they travel by value: it needs no lcurve.
"""

import asyncio
import time
from concurrent.futures import wait
from typing import Any, NamedTuple

from distributed import Client, Future


class Death(NamedTuple):
    worker: str
    keys: set[str]
    """The tasks that it had been given."""


def worker_memory_limit(worker: Any) -> int | None:
    """Dask tells a task nothing of its worker's limit. None if there is none."""
    return worker.memory_manager.memory_limit


def worker_threads(worker: Any) -> int:
    return int(worker.state.nthreads)


def running_threads(client: Client) -> dict[str, int]:
    """The threads of each worker that is neither paused nor retiring.

    `Client.scheduler_info` has each worker's status too, but with all its metrics, which is slow
    for a thousand of them.
    """
    return client.sync(client.scheduler.ncores_running)


def deaths_since(client: Client, since: float) -> tuple[list[Death], float]:
    """The workers that left unasked, and the time of the scheduler's last event.

    A task hears of a death only once it has been given up, after several of them. The scheduler's
    log tells of each, but the fields of its events are not documented.
    """
    events = [(at, event) for at, event in client.get_events("all") if at > since]
    deaths = [
        Death(event["worker"], set(event["processing-tasks"]))
        for _, event in events
        if event.get("action") == "remove-worker" and not event["expected"]
    ]
    return deaths, max((at for at, _ in events), default=since)


def place_again(client: Client, workers: list[str], run_id: str) -> None:
    """Take from these workers the run's tasks that they have not begun, for Dask to place anew.

    Dask leaves tasks on a paused worker: https://github.com/dask/distributed/issues/3761 and
    https://github.com/dask/distributed/issues/5235.
    """
    stimulus = f"worker-paused-{time.monotonic()}"

    def release(dask_scheduler: Any) -> None:
        for worker in filter(None, map(dask_scheduler.workers.get, workers)):
            # Dask itself makes no use of `executing`. Without it, a running task is done twice.
            begun = getattr(worker, "executing", ())
            keys = [task.key for task in worker.processing if task not in begun]
            ours = {key: "released" for key in keys if run_id in str(key)}
            dask_scheduler.transitions(ours, stimulus)

    client.run_on_scheduler(release)


def gather_unless_lost(futures: list[Future], look_seconds: float) -> list[Any]:
    """The results of finished futures, or none if one is lost meanwhile.

    `Client.gather` would wait until that one is computed again, which may be never:
    https://github.com/dask/distributed/issues/1110.
    """
    client = futures[0].client

    async def gather() -> Any:
        return await client.gather(futures, asynchronous=True)

    answer = asyncio.run_coroutine_threadsafe(gather(), client.loop.asyncio_loop)
    while client.status == "running" and all(future.status == "finished" for future in futures):
        if wait([answer], look_seconds).done:
            return answer.result()
    return []
