"""Storage trouble: waits out what may pass, and words what does not."""

import errno
import os
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from lcurve import storage
from lcurve.errors import InputError, LcurveError, StoreUnavailableError

T = TypeVar("T")

# About two minutes in all, on top of the S3 client's own quick retries.
PAUSES = (0.5, 1, 2, 4, 8, 15, 30, 60)
# Windows refuses to replace or remove a file while a reader or a virus scanner has it open.
PAUSES_FOR_OPEN_FILE = (0.01, 0.05, 0.2, 0.5, 1, 2, 4) if os.name == "nt" else ()


def retrying(location: str, action: Callable[[], T]) -> T:
    """Run an action on a store. It must be safe to repeat."""
    pauses = iter(PAUSES if storage.is_url(location) else ())
    pauses_for_open_file = iter(() if storage.is_url(location) else PAUSES_FOR_OPEN_FILE)
    while True:
        try:
            return action()
        except (LcurveError, FileExistsError):
            raise
        except Exception as error:
            # Each storage client has errors of its own, which share no base class.
            if not isinstance(error, OSError) and not storage.is_url(location):
                raise
            if isinstance(error, PermissionError) and (moment := next(pauses_for_open_file, 0)):
                time.sleep(moment)
                continue
            if (status := http_status(error)) == HTTPStatus.PRECONDITION_FAILED:
                # The only condition that lcurve sends is that a file must not exist yet.
                raise FileExistsError(location) from None
            problem = storage.redact(f"Cannot use {location}: {error}.")
            if status == HTTPStatus.NOT_IMPLEMENTED:
                raise InputError(
                    f"{problem} The server lacks a feature that lcurve needs, such as the "
                    "conditional writes that keep two runs apart. Upgrade it, or use a folder."
                ) from None
            if _is_lasting(error):
                raise InputError(f"{problem} Check the location and your access to it.") from None
            if (pause := next(pauses, None)) is None:
                full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
                raise StoreUnavailableError(
                    f"{problem} Stored results are safe. "
                    f"{'Free some space' if full else 'When the storage is back'}, then run again."
                ) from None
            time.sleep(pause)


def http_status(error: Exception) -> int | None:
    """s3fs knows a refusal only by Amazon's wording of it, but keeps the server's answer."""
    answer = getattr(error.__cause__ or error, "response", None)
    return answer["ResponseMetadata"].get("HTTPStatusCode") if isinstance(answer, dict) else None


def _is_lasting(error: Exception) -> bool:
    return (
        isinstance(error, PermissionError | FileNotFoundError | NotADirectoryError)
        or getattr(error, "errno", None) == errno.EROFS
        or type(error).__name__ in ("NoCredentialsError", "ParamValidationError")
    )
