"""The cluster of this machine's own cores, which a run starts and stops."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec

import dask
from distributed import Client, LocalCluster

from lcurve.runner.estimate.memory import LocalSize
from lcurve.runner.fork_server import (
    WORKER_ENVIRONMENT,
    environment_restored,
    stop_signals_deferred,
)

# Diagnostics that nobody reads without a dashboard, and that cost a few percent of each core.
QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "200ms",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "2s",
}
_SETTINGS = QUIET | {
    "distributed.nanny.pre-spawn-environ": WORKER_ENVIRONMENT,
    # The launcher sets a crashing fit apart at once, where Dask would try it on more workers.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.scheduler.work-stealing-interval": "100ms",
    # It would drop a worker's copy of a depth between two fits that read it.
    "distributed.scheduler.active-memory-manager.start": False,
}


@contextmanager
def local_client(size: LocalSize) -> Iterator[Client]:
    started = ExitStack()
    # Dask passes settings to the workers through this process's own environment.
    with _main_script_hidden(), environment_restored(), dask.config.set(_SETTINGS):
        try:
            with stop_signals_deferred():
                # A scheduler runs any code it is sent, so nothing here listens beyond loopback.
                cluster = LocalCluster(
                    n_workers=size.workers,
                    threads_per_worker=1,
                    memory_limit=size.bytes_each,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    worker_dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    preload=["lcurve.runner.local_worker"],
                    silence_logs=logging.CRITICAL,
                )
                started.enter_context(cluster)
                client = Client(cluster, set_as_default=False, direct_to_workers=True)
                started.enter_context(client)
            yield client
        finally:
            with stop_signals_deferred():
                started.close()


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep worker processes from running the user's script, which may have no `__main__` guard.

    multiprocessing imports the main module in each child unless its spec is named "__main__".
    Workers do not need it: what it defines is sent to them by value.
    """
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
