"""Ctrl-C and SIGTERM: both unwind a command, so that results are flushed and nothing is left.

A signal becomes an exception wherever the program happens to be. A finaliser may drop it there, and
an import may turn it into another. So the signal is also noted, and every loop that can last calls
`raise_if_stopped`.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lcurve.errors import LcurveError

_received: list[int] = []


class _Stop(KeyboardInterrupt):
    """A plain KeyboardInterrupt that passes through `exec` makes Python die by SIGINT at exit."""


def raise_if_stopped() -> None:
    if _received:
        raise _Stop


def _stop(number: int, _frame: Any) -> None:
    _received.append(number)
    # A scheduler may send it again while the results are being saved.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Stop


@contextmanager
def stopping_cleanly(farewell: str = "") -> Iterator[None]:
    """If a signal stops the block, print `farewell` and exit with 128 plus the signal's number."""
    with ExitStack() as restore:
        restore.callback(_received.clear)
        for number in (signal.SIGINT, signal.SIGTERM):
            # A shell has its background jobs ignore Ctrl-C.
            if signal.getsignal(number) is not signal.SIG_IGN:
                handler_before = signal.signal(number, _stop)
                restore.callback(signal.signal, number, handler_before)
        restore.enter_context(_dropped_stops_hidden())
        try:
            yield
            raise_if_stopped()
        except (LcurveError, OSError, MemoryError):
            # Results may not have been saved, so the user must hear of it.
            raise
        except BaseException:
            if not _received:
                raise
            if farewell:
                print(farewell, file=sys.stderr)
            sys.exit(128 + _received[0])


@contextmanager
def _dropped_stops_hidden() -> Iterator[None]:
    """Python prints a traceback for an exception that a finaliser drops."""
    show = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if dropped.exc_type is _Stop else show(dropped)
    try:
        yield
    finally:
        sys.unraisablehook = show
