"""Which Dask cluster a run uses, and how it is reached."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import dask
from dask.utils import parse_timedelta
from distributed import Client, Security, default_client

from lcurve.allocation import cores
from lcurve.errors import ClusterError, InputError
from lcurve.runner.estimate.memory import LocalSize
from lcurve.runner.local_cluster import local_client
from lcurve.stopping import raise_if_stopped
from lcurve.text import option

RECONNECT_SECONDS = 600


@dataclass(frozen=True)
class ClusterChoice:
    """With nothing set: the current client, else Dask's configured scheduler, else a local one."""

    client: Client | None = None
    workers: int | None = None
    scheduler: str | None = None
    scheduler_file: str | None = None
    tls_ca_file: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    wait: bool = False
    """Wait without end for the scheduler, and for workers that suit."""

    def __post_init__(self) -> None:
        routes = ("client", "workers", "scheduler", "scheduler_file")
        given = [route for route in routes if getattr(self, route) is not None]
        if len(given) > 1:
            raise InputError(f"Both {given[0]} and {given[1]} choose the cluster. Give only one.")
        if self.workers is not None and not 1 <= self.workers <= 8 * cores():
            raise InputError(
                f"workers is {self.workers}, with {cores()} cores to use. "
                f"Give a number from 1 to {8 * cores()}."
            )
        if self.client is not None and self.client.asynchronous:
            raise InputError("The Client is asynchronous. Give an ordinary one.")
        tls = (self.tls_ca_file, self.tls_cert, self.tls_key)
        if any(tls) and not (self.tls_ca_file and self.tls_cert):
            raise InputError(
                f"TLS needs {option('tls_ca_file')} and {option('tls_cert')}, and usually "
                f"{option('tls_key')}."
            )
        for file in filter(None, tls):
            if not Path(file).is_file():
                raise InputError(f"There is no TLS file at {file}. Check the path.")

    def settled(self) -> "ClusterChoice":
        """The same choice with the defaults filled in. It is local unless it names a route."""
        if self.client or self.workers or self.scheduler or self.scheduler_file:
            return self
        with suppress(ValueError):
            return replace(self, client=default_client())
        return replace(
            self,
            scheduler=dask.config.get("scheduler-address", None),
            scheduler_file=dask.config.get("scheduler-file", None),
        )

    @property
    def is_local(self) -> bool:
        return not (self.client or self.scheduler or self.scheduler_file)


class Connection:
    """A client that is replaced, where possible, when its scheduler goes away."""

    def __init__(self, choice: ClusterChoice, size: LocalSize, say: Callable[[str], None]) -> None:
        self.choice = choice
        self._size = size
        self._say = say
        self._owned = ExitStack()
        if choice.client is not None:
            self.client = choice.client

    def __enter__(self) -> "Connection":
        if self.choice.is_local:
            self.client = self._owned.enter_context(local_client(self._size))
        elif self.choice.client is None:
            patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
            if (problem := self._connect(patience)) is not None:
                raise InputError(
                    f"Cannot reach the Dask scheduler at {self._target}: {problem}. Check that it "
                    "is running, and the address and TLS files; "
                    f"{option('wait_for_cluster', True)} waits for it."
                )
        elif self.client.status not in ("running", "connecting"):
            raise InputError("The Dask Client is closed. Give one that is connected.")
        return self

    def __exit__(self, *_: object) -> None:
        self._owned.close()

    def restore(self) -> None:
        """Return once the scheduler answers again."""
        if self.choice.client is None and not self.choice.is_local:
            # Closing raises whatever went wrong in the client's own attempt to reconnect.
            with suppress(Exception):
                self._owned.close()
            problem = self._connect(RECONNECT_SECONDS)
        else:
            # A client that is not ours reconnects by itself, gives up, or breaks in the attempt.
            deadline = time.monotonic() + RECONNECT_SECONDS
            while self.client.status == "connecting" and time.monotonic() < deadline:
                raise_if_stopped()
                time.sleep(0.1)
            problem = None if self.client.status == "running" else "the client gave up"
        if problem is not None:
            raise ClusterError(
                f"The Dask scheduler is gone ({problem}). Finished cells are stored; "
                "run again to resume."
            )

    @property
    def _target(self) -> str:
        return self.choice.scheduler or f"the address in {self.choice.scheduler_file}"

    def _connect(self, patience: float) -> str | None:
        """Connect within `patience` seconds, or say what went wrong."""
        deadline, waiting = time.monotonic() + patience, False
        while True:
            try:
                address = self.choice.scheduler or self._address_in_file()
                client = Client(address, security=self._security(), timeout=5, set_as_default=False)
            except (OSError, json.JSONDecodeError) as error:
                problem = str(error.__cause__ or error)
                if time.monotonic() > deadline and not self.choice.wait:
                    return problem
            except (ValueError, TypeError, RuntimeError, KeyError) as error:
                return str(error)
            else:
                self.client = self._owned.enter_context(client)
                return None
            if not waiting:
                self._say(f"Waiting for the Dask scheduler at {self._target}.")
                waiting = True
            raise_if_stopped()
            time.sleep(0.5)

    def _address_in_file(self) -> str:
        # Read at each attempt, since a restarted scheduler may have moved. Client would wait for
        # a missing file for ever, without a word.
        return json.loads(Path(str(self.choice.scheduler_file)).read_bytes())["address"]

    def _security(self) -> Security | None:
        if self.choice.tls_ca_file is None:
            return None
        return Security(
            tls_ca_file=self.choice.tls_ca_file,
            tls_client_cert=self.choice.tls_cert,
            tls_client_key=self.choice.tls_key,
            require_encryption=True,
        )
