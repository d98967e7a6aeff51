"""One launcher per output. Two that write the same chunk would lose each other's results.

A lease is a numbered file, and the highest number holds the output. Taking over means creating the
next number, which only one contender can do. The holder looks for a higher number before each
write, so one that was wrongly taken for dead stops instead of doing harm.
"""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import psutil

from lcurve.errors import LcurveError, StoreError
from lcurve.stopping import raise_if_stopped
from lcurve.storage.folder import Folder
from lcurve.storage.owned import OwnedFolder
from lcurve.text import option

HEARTBEAT_SECONDS = 10.0
EXPIRY_SECONDS = 60.0
# How long a holder that seems dead by the clock is watched for a sign of life.
WATCHED_HEARTBEATS = 2.5
# How far two readings of one process's start may differ.
_START_SECONDS = 2.0
_OPENING = b'{"token": "'

_held_by_this_process: set[str] = set()


@dataclass(frozen=True)
class Holder:
    token: str
    host: str
    namespace: int
    """Containers can share a host name without seeing each other's processes."""
    pid: int
    process_started: float
    heartbeat: float
    released: bool = False

    @classmethod
    def this_process(cls) -> Self:
        namespace = Path("/proc/self/ns/pid")
        return cls(
            token=uuid.uuid4().hex,
            host=socket.gethostname(),
            namespace=namespace.stat().st_ino if namespace.exists() else 0,
            pid=os.getpid(),
            process_started=psutil.Process().create_time(),
            heartbeat=time.time(),
        )

    def is_active(self, observer: "Holder") -> bool | None:
        """None if only a clock says that it is not, since clocks can be wrong."""
        if self.released:
            return False
        if (self.host, self.namespace) != (observer.host, observer.namespace):
            return abs(time.time() - self.heartbeat) < EXPIRY_SECONDS or None
        if self.pid == observer.pid:
            return self.token in _held_by_this_process
        try:
            process = psutil.Process(self.pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            # Another start means that the number was reused, or that the clock has been set.
            has_same_start = abs(process.create_time() - self.process_started) <= _START_SECONDS
            return True if has_same_start else None
        except psutil.NoSuchProcess:
            return False


def _is_lease(content: bytes) -> bool:
    """A whole one or the start of one, since a full disk or a kill may cut its creation short."""
    begins_alike = _OPENING.startswith(content[: len(_OPENING)])
    return b'"heartbeat"' in content or (begins_alike and b"}" not in content)


def _claim(folder: Folder) -> OwnedFolder:
    contents = (folder.read(key) for key in folder.files() if key.endswith(".json"))
    is_foreign = not all(_is_lease(content or b"") for content in contents)
    return OwnedFolder(folder, "lease", r"\d+\.json", is_recognised=False if is_foreign else None)


class Lease:
    """Holds an output for the length of a `with` block.

    With `waiting`, a held output is waited for, and `waiting` is told who holds it.
    """

    def __init__(self, output: Folder, waiting: Callable[[str], None] | None = None) -> None:
        self._output = output
        self._folder = _claim(output / ".lease")
        self._waiting = waiting
        self._me = Holder.this_process()
        self._number = 0
        self._leaving = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="lcurve-lease", daemon=True)

    def __enter__(self) -> Self:
        _held_by_this_process.add(self._me.token)
        try:
            self._acquire()
        except BaseException:
            _held_by_this_process.discard(self._me.token)
            raise
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._heart.join()
        _held_by_this_process.discard(self._me.token)
        # A lease that cannot be released expires, and the error that led here matters more.
        with suppress(LcurveError):
            self._record(released=True)

    def check(self) -> None:
        if max(self._numbers(), default=0) != self._number:
            raise StoreError(
                f"Another run took over {self._output}, or it was deleted, so this run has "
                "stopped writing. Let the other finish, then run again."
            )

    def _acquire(self) -> None:
        announced = False
        while True:
            latest = max(self._numbers(), default=0)
            holder = self._holder(latest) if latest else None
            if holder is None or not self._is_alive(latest, holder):
                self._number = latest + 1
                created = self._folder.create(f"{self._number}.json", self._content())
                if created and max(numbers := self._numbers()) == self._number:
                    for number in set(numbers) - {self._number}:
                        self._folder.remove(f"{number}.json")
                    return
                continue
            held = (
                f"{self._output} is held by another run: process {holder.pid} on host "
                f"{holder.host!r}."
            )
            if self._waiting is None:
                raise StoreError(
                    f"{held} Let it finish or stop it, choose another `output`, or add "
                    f"{option('wait_for_lease', True)}. A dead run's lease ends within "
                    f"{EXPIRY_SECONDS:.0f} s."
                )
            if not announced:
                self._waiting(f"{held} Waiting for it.")
                announced = True
            raise_if_stopped()
            time.sleep(1)

    def _is_alive(self, number: int, holder: Holder) -> bool:
        if (is_active := holder.is_active(self._me)) is not None:
            return is_active
        deadline = time.monotonic() + WATCHED_HEARTBEATS * HEARTBEAT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 10)
            if (now := self._holder(number)) != holder:
                return now is None or not now.released
        return False

    def _numbers(self) -> list[int]:
        stems = (name.removesuffix(".json") for name in self._folder.names())
        return [int(stem) for stem in stems if stem.isdecimal()]

    def _holder(self, number: int) -> Holder | None:
        # A local file is empty for an instant after its creation; for good if its writer died.
        for pause in (0, 0.5):
            time.sleep(pause)
            with suppress(ValueError, TypeError):
                return Holder(**json.loads(self._folder.read(f"{number}.json") or b""))
        return None

    def _content(self, released: bool = False) -> bytes:
        holder = replace(self._me, heartbeat=time.time(), released=released)
        return json.dumps(asdict(holder)).encode()

    def _record(self, released: bool = False) -> None:
        self.check()
        self._folder.write(f"{self._number}.json", self._content(released))

    def _beat(self) -> None:
        while not self._leaving.wait(HEARTBEAT_SECONDS):
            # The next flush meets the same trouble, and reports it.
            with suppress(LcurveError):
                self._record()
