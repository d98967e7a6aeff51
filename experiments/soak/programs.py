"""The soak's scheduler, workers and launchers: the real programs, as processes of their own.

Importing takes ten times the CPU of all else that a fault costs. So each is forked from a process
that has imported this module and done nothing more.
"""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import dask
from distributed.cli import dask_scheduler, dask_worker

from experiments import unhurried
from lcurve.cli.app import main
from lcurve.runner import flusher, tasks
from lcurve.runner.local_cluster import QUIET
from lcurve.runner.warm_up import exercise
from lcurve.store import chunks, counts
from lcurve.studies import beginning

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
POISON = "poison"
"""While a file of this name exists, the next thinning task takes it and kills its worker."""


class Program:
    def __init__(self, folder: Path, function: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        # A pipe and not a file, which the fault of a full disk would strike too.
        self._output, theirs = context.Pipe(duplex=False)
        words = list(map(str, arguments))
        self._process = context.Process(target=_run, args=(folder, theirs, function, words))
        self._process.start()
        theirs.close()
        self.pid = self._process.pid

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, seconds: float) -> int | None:
        self._process.join(seconds)
        return self.poll()

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            if self.poll() is None:
                os.kill(self.pid, number)

    def said(self) -> str:
        return os.read(self._output.fileno(), 2**16).decode() if self._output.poll() else ""


def _run(folder: Path, output: Connection, function: Callable[..., None], words: list[str]) -> None:
    os.chdir(folder)
    for descriptor in (1, 2):
        os.dup2(output.fileno(), descriptor)
    # The inherited streams would take the pipe for the file that the soak may be printing to.
    sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
    multiprocessing.set_start_method("fork", force=True)  # as in any new process; for tqdm's lock
    function(words)


def scheduler(options: list[str]) -> None:
    _log_to_file()
    dask_scheduler.main([*LOOPBACK, "--port", "0", *options])


def worker(options: list[str]) -> None:
    _log_to_file()
    thin = tasks.thin

    def thin_or_die(*arguments: object, **keywords: object) -> object:
        with suppress(FileNotFoundError):
            Path(POISON).unlink()
            signal.raise_signal(signal.SIGKILL)
        return thin(*arguments, **keywords)

    tasks.thin = thin_or_die
    os.environ |= {unhurried.PAUSE: options.pop(), unhurried.MARK: "fit-began"}
    dask_worker.main([*LOOPBACK, "--nthreads", "1", "--no-nanny", *options])


def launcher(options: list[str]) -> None:
    _write_often()
    main(["run", *options])


def study(options: list[str]) -> None:
    _write_often()
    beginning.FOLDS = 4
    dask.config.set({"scheduler-file": options.pop(0)})
    main(["study", *options, "--output", "study"])


def _write_often() -> None:
    # Several blocks and chunks, as a large cohort and cube have.
    counts.VALUES_PER_CHUNK, chunks.CHUNK_CELLS = 1200, 512
    # Launchers live for a second or so, and most should be struck between or during flushes.
    flusher.FIRST_FLUSH_SECONDS = flusher.FLUSH_SECONDS = 0.2


def _log_to_file() -> None:
    with Path("cluster.log").open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)


for _module in ("api", "runner.launch", "report.answers", "report.page.document", "studies.study"):
    import_module(f"lcurve.{_module}")
dask.config.set(QUIET)
exercise(["random_forest", "elastic_net"])
gc.freeze()
