"""A process that imports what local workers need, while the launcher reads the cohort.

Workers are then forked from it in an instant, and share its pages. This module imports nothing
heavy, so that the process can start first.
"""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import forkserver, resource_tracker
from typing import Any

import dask

WORKER_ENVIRONMENT = {
    # Dask's setting makes glibc hand back, and fault in again, every array that a fit allocates.
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Apple's Accelerate, which threadpoolctl cannot limit.
    "VECLIB_MAXIMUM_THREADS": "1",
}
# The server's socket lies 32 bytes deeper, and a socket's path has at most 107.
_LONGEST_TEMPORARY_PATH = 75


@contextmanager
def fork_server(*, is_local: bool = True) -> Iterator[None]:
    """For a program of lcurve's own, since Python has only one such server for each process."""
    is_local &= not any(dask.config.get(f"scheduler-{key}", None) for key in ("address", "file"))
    # Elsewhere, system libraries that NumPy loads do not survive a fork.
    can_fork = sys.platform == "linux" and len(tempfile.gettempdirb()) <= _LONGEST_TEMPORARY_PATH
    if not is_local or not can_fork:
        yield
        return
    # It would otherwise import from the working folder.
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    server: Any = forkserver._forkserver  # type: ignore[attr-defined]
    try:
        with stop_signals_deferred(), environment_restored():
            os.environ.update(WORKER_ENVIRONMENT | paths)
            forkserver.set_forkserver_preload(["lcurve.runner.local_worker"])
            forkserver.ensure_running()
        # Its settings must exist first, or leaving the block would remove them all.
        import distributed  # noqa: F401

        with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
            yield
    finally:
        # After an early error it would go on importing, and keep the terminal's pipes open.
        if server._forkserver_pid is not None:
            os.kill(server._forkserver_pid, signal.SIGKILL)
            server._stop()


@contextmanager
def environment_restored() -> Iterator[None]:
    """What is set for the workers must not reach the programs that the user starts later."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def stop_signals_deferred() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM until the block ends, since Dask cannot close half a cluster.

    Processes started from the block inherit a blocked Ctrl-C, which covers their imports.
    """
    received: list[int] = []
    with ExitStack() as restore:
        restore.callback(lambda: signal.raise_signal(received[0]) if received else None)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, lambda number, _: received.append(number))
                restore.callback(signal.signal, number, before)
        if sys.platform != "win32":
            # Left to start with the first worker, this helper would unblock the signal.
            resource_tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
