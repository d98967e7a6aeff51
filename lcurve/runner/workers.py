"""A cluster's workers: which of them suit the sweep, which are paused, and which have died."""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dask.utils import format_bytes
from distributed import Client, get_worker

from lcurve.errors import InputError
from lcurve.runner import dask_internals
from lcurve.runner.estimate.memory import worker_bytes
from lcurve.sweep.plan import Plan
from lcurve.version import __version__

# How long a cluster may offer nothing but unsuitable workers, in case better ones are starting.
UNSUITABLE_SECONDS = 10.0
# Long enough for a paused worker to resume, or else to tell the scheduler what it is running.
PAUSED_SECONDS = 2.0


def _checks(plan: Plan) -> tuple[Callable[..., str | None], Callable[..., Any]]:
    """A function that says why a worker does not suit, and one that runs a task if it does.

    They are nested so that they travel by value, and run where lcurve is not installed.
    """
    libraries, fixed_bytes = plan.libraries, worker_bytes(plan, threads=0)
    thread_bytes = worker_bytes(plan, threads=1) - fixed_bytes

    def problem(dask_worker: Any) -> str | None:
        try:
            from lcurve.version import __version__ as version
        except ImportError:
            return f"does not have lcurve; install lcurve {__version__} there"
        if version != __version__:
            return f"has lcurve {version}; install lcurve {__version__} there"
        for name, wanted in libraries.items():
            from lcurve.pipeline.libraries import library_version

            # Without the library, only the model that needs it fails.
            with suppress(ImportError):
                if (found := library_version(name)) != wanted:
                    return f"has {name} {found}, whose results may differ; install {wanted} there"
        from lcurve.allocation import memory_limit
        from lcurve.runner.dask_internals import worker_memory_limit, worker_threads

        memory = min(filter(None, (worker_memory_limit(dask_worker), memory_limit())))
        threads = worker_threads(dask_worker)
        if memory < (needed := fixed_bytes + threads * thread_bytes):
            return (
                f"has {format_bytes(memory)} for {threads} thread(s) and needs "
                f"{format_bytes(needed)}; give it more memory or fewer threads"
            )
        return None

    suited: set[str] = set()

    def run_checked(pickled_function: bytes, *inputs: Any) -> Any:
        # Dask may give a task to a newcomer before the launcher has examined it.
        worker = get_worker()
        if worker.id not in suited and (reason := problem(worker)):
            raise RuntimeError(f"The worker {reason}.")
        suited.add(worker.id)
        return pickle.loads(pickled_function)(*inputs)

    return problem, run_checked


class Workers:
    """What the last `refresh` found."""

    def __init__(self, plan: Plan, say: Callable[[str], None], *, wait: bool) -> None:
        self._problem, self.run_checked = _checks(plan)
        self._say, self._wait = say, wait
        self.ready: dict[str, int] = {}
        """The threads of each worker that suits, and is neither paused nor retiring."""
        self._threads: dict[str, int] = {}
        self._problems: dict[str, str | None] = {}
        self._paused_since: dict[str, float] = {}
        self._unsuitable_since: float | None = None
        self._last_event = 0.0
        self._has_shrunk = self._said_waiting = self._said_stuck = False

    @property
    def allowed(self) -> list[str] | None:
        """The workers to which tasks must keep. None, meaning all, unless one does not suit."""
        suitable = [address for address, problem in self._problems.items() if not problem]
        return None if len(suitable) == len(self._problems) else suitable

    def deaths(self, client: Client, *, has_failures: bool) -> list[tuple[set[str], int]]:
        """For each worker that has died since the last call, its tasks and its threads."""
        if not has_failures and not self._has_shrunk:
            return []
        deaths, self._last_event = dask_internals.deaths_since(client, self._last_event)
        self._has_shrunk = False
        return [(death.keys, self._threads.get(death.worker, 1)) for death in deaths]

    def refresh(self, client: Client) -> None:
        present, running = client.nthreads(), dask_internals.running_threads(client)
        self._threads |= present
        self._has_shrunk |= not self._problems.keys() <= present.keys()
        self._problems = {at: problem for at, problem in self._problems.items() if at in present}
        if newcomers := [address for address in present if address not in self._problems]:
            answers = client.run(self._problem, workers=newcomers, on_error="return")
            for address, answer in answers.items():
                if not isinstance(answer, OSError):
                    self._admit(address, answer)
        self.ready = {at: running[at] for at in running if self._problems.get(at, "new") is None}
        now = time.monotonic()
        self._paused_since = {
            at: self._paused_since.get(at, now) for at in present if at not in running
        }
        self._mind_idleness()

    def relieve_paused(self, client: Client, run_id: str) -> None:
        """Have Dask place again the run's tasks that wait on a paused or retiring worker.

        Idle workers steal all of them but the last, which would stall the sweep.
        """
        now = time.monotonic()
        paused = [at for at, since in self._paused_since.items() if now - since > PAUSED_SECONDS]
        if not paused:
            return
        self._paused_since |= dict.fromkeys(paused, now)
        if not any(client.processing(paused).values()):
            return
        try:
            dask_internals.place_again(client, paused, run_id)
        except (AttributeError, TypeError) as error:
            if not self._said_stuck:
                self._say(
                    f"With this version of Dask, lcurve cannot take fits from a paused worker "
                    f"({error}). If the sweep stalls, restart {paused[0]}."
                )
            self._said_stuck = True

    def _admit(self, address: str, problem: Any) -> None:
        if isinstance(problem, BaseException):
            problem = f"cannot be examined ({problem!r}); match its Python and packages"
        self._problems[address] = problem
        if problem:
            self._say(f"Worker {address} gets no work: it {problem}.")

    def _mind_idleness(self) -> None:
        if self.allowed != []:
            self._unsuitable_since = None
        elif self._unsuitable_since is None:
            self._unsuitable_since = time.monotonic()
        elif time.monotonic() - self._unsuitable_since > UNSUITABLE_SECONDS and not self._wait:
            address, problem = next(iter(self._problems.items()))
            raise InputError(f"No worker can run this sweep. Worker {address} {problem}.")
        if not self.ready and not self._said_waiting:
            self._say(
                "Waiting for workers: Dask has paused them all, for lack of memory or to retire."
                if self._paused_since
                else "Waiting for workers to join the cluster."
            )
        self._said_waiting = not self.ready
