"""Reads the files under one path or URL, with every request ready for passing trouble."""

import json
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from fsspec.implementations.cached import CachingFileSystem
from fsspec.implementations.local import LocalFileSystem

from lcurve import storage
from lcurve.storage.retry import http_status, retrying

T = TypeVar("T")
U = TypeVar("U")

# What macOS and Windows leave in a folder that they show or copy.
_LITTER = re.compile(r"(^|/)(\.DS_Store|\._[^/]+|Thumbs\.db|desktop\.ini)$")


class Folder:
    def __init__(self, location: storage.Location) -> None:
        self.location = storage.resolve(location)
        self._files, self._path = storage.filesystem(self.location)
        # A cache in front, as in filecache::s3://, would serve a store's files after they changed.
        while isinstance(self._files, CachingFileSystem):
            self._files = self._files.fs
        self.local = Path(self._path) if isinstance(self._files, LocalFileSystem) else None

    def __str__(self) -> str:
        return storage.redact(self.location)

    def __truediv__(self, name: str) -> "Folder":
        return Folder(storage.join(self.location, name))

    def has(self, key: str) -> bool:
        return self.read(key, end=1) is not None

    def is_file(self) -> bool:
        return bool(retrying(self.location, lambda: self._files.isfile(self._path)))

    def names(self) -> list[str]:
        def list_names() -> list[str]:
            try:
                paths = self._files.ls(self._path, detail=False)
            except FileNotFoundError:
                return []
            return [path.rstrip("/").rpartition("/")[2] for path in paths]

        return retrying(self.location, list_names)

    def files(self, under: str = "") -> list[str]:
        """Every file and link at any depth, but for a desktop's litter. Links are not followed."""
        return [key for key in self.files_and_litter(under) if not _LITTER.search(key)]

    def files_and_litter(self, under: str = "") -> list[str]:
        top = f"{self._path}/{under}".rstrip("/")

        def find() -> list[str]:
            try:
                return self._files.find(top)
            except FileNotFoundError:  # it was removed while it was being listed
                return []

        inside = f"{self._path}/"
        paths = retrying(self.location, find)
        return [path.removeprefix(inside) for path in paths if path.startswith(inside)]

    def read(self, key: str, end: int | None = None) -> bytes | None:
        def read_bytes() -> bytes | None:
            try:
                return self._files.cat_file(f"{self._path}/{key}", end=end)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                return None
            except OSError as error:
                # This is how S3 answers a request for the start of an empty file.
                if http_status(error) == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return b""
                raise

        return retrying(self.location, read_bytes)

    def read_json(self, key: str) -> dict[str, Any] | None:
        """None if the file is absent, or is not a whole JSON object."""
        try:
            document = json.loads(self.read(key) or b"")
        except ValueError:
            return None
        return document if isinstance(document, dict) else None


def in_parallel(action: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Overlap the waits for a disk or an object store."""
    with ThreadPoolExecutor(8, thread_name_prefix="lcurve-storage") as threads:
        return list(threads.map(action, items))
