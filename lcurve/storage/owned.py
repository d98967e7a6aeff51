"""The one place that writes, replaces or removes files. It touches only what lcurve made.

Whoever writes says what kind of thing it is, and how to recognise one. Anything else in its place
is refused by name, whatever the flags, and so is every link.
"""

import errno
import os
import re
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lcurve import storage
from lcurve.errors import InputError
from lcurve.storage import Location
from lcurve.storage.folder import Folder, in_parallel
from lcurve.storage.retry import retrying
from lcurve.text import listing, option

_HEAD_BYTES = 2**25
_PARTIAL = re.compile(r"(?<![^/])\.([^/]+)\.[0-9a-f]{32}\.partial$")


@dataclass(frozen=True)
class FileKind:
    name: str
    mark: bytes
    """A regular expression that every such file of lcurve's matches, and no other file."""


def check_file(location: Location, kind: FileKind, *, overwrite: bool = True) -> None:
    """Refuse a place that holds anything but such a file, or holds one that is to be kept."""
    place = Folder(location)
    _refuse_link(place)
    if place.local is not None and place.local.exists() and not place.local.is_file():
        raise _foreign(place, kind.name)
    parent, name = _split(place)
    if content := parent.read(name, end=_HEAD_BYTES):
        if not re.search(kind.mark, content):
            raise _foreign(place, kind.name)
        if not overwrite:
            raise _exists(place)


def write_file(
    location: Location, content: bytes, kind: FileKind, *, overwrite: bool = True
) -> None:
    """Write a file in one step, so that a reader never sees half of it."""
    check_file(location, kind, overwrite=overwrite)
    _put(*_split(Folder(location)), content)


def move_file(source: Path, target: Path, kind: FileKind) -> None:
    """Give a local file of lcurve's another name, in one step."""
    check_file(source, kind)
    check_file(target, kind)
    target.parent.mkdir(parents=True, exist_ok=True)
    retrying(str(target), partial(source.replace, target))
    _sync(target.parent)


def move_store(source: Folder, target: Folder, *, last: str) -> None:
    """Move a store to a place that holds nothing. On a local disk that is one step."""
    _refuse_link(source)
    _refuse_link(target)
    if target.files() or target.is_file():
        raise InputError(f"{target} is in the way of {source}. Move it elsewhere.")
    if target.local is not None:
        target.local.parent.mkdir(parents=True, exist_ok=True)
    _move(source, target, last)


class OwnedFolder(Folder):
    """A folder in which lcurve may write, and remove the files that it names itself.

    `own_keys` is a regular expression for those names. `is_recognised` says that the folder is
    known for lcurve's by its mark, and None that it has no mark yet or has lost it. It is then
    taken only if it holds nothing else.
    """

    def __init__(
        self, folder: Folder, kind: str, own_keys: str, *, is_recognised: bool | None
    ) -> None:
        super().__init__(folder.location)
        self._own_keys = re.compile(own_keys)
        _refuse_link(self)
        keys = self.files()
        self.strangers = [key for key in keys if not self._owns(key)]
        visible = [key for key in self.strangers if not key.rpartition("/")[2].startswith(".")]
        if self.is_file() or is_recognised is False or (visible and not is_recognised):
            raise _foreign(self, kind, visible)
        for key in keys:
            if self.local is not None and (self.local / key).is_symlink():
                _refuse_link(self / key)

    def write(self, key: str, content: bytes) -> None:
        """Replace a file in one step."""
        assert self._owns(key), key
        _put(self, key, content)

    def create(self, key: str, content: bytes) -> bool:
        """Write a file unless it exists. Of several processes that try, one succeeds."""

        def create_file() -> None:
            if self.local is None:
                self._files.pipe_file(f"{self._path}/{key}", content, mode="create")
                return
            self.local.mkdir(parents=True, exist_ok=True)
            with (self.local / key).open("xb") as file:
                file.write(content)

        try:
            retrying(self.location, create_file)
        except FileExistsError:
            # A request whose answer was lost is sent again, and then finds its own file.
            return self.read(key) == content
        return True

    def remove(self, *under: str) -> None:
        """Remove lcurve's files at or under each of these keys in turn; "" is everything."""
        for top in under:
            _remove(self, [key for key in self.files(top) if self._owns(key)])

    def check_replaceable(self, *, overwrite: bool) -> None:
        if self.local is not None and Path.cwd().is_relative_to(self.local.resolve()):
            raise InputError(
                f"{self} is the folder that you are working in, so it cannot become a store. "
                "Name one inside it, such as cohort.zarr."
            )
        if self.strangers:
            raise InputError(
                f"{self} holds {listing(self.strangers, 3)}, which lcurve did not make and will "
                "not remove. Move that elsewhere, or choose another output."
            )
        if not overwrite and self.files():
            raise _exists(self)

    def replace(self, build: Callable[[Path], None], *, last: str) -> None:
        """Put what `build` makes in this folder's place. A failure harms nothing there.

        An object store cannot rename a folder, so its files move one by one. The file `last`
        leaves first and arrives last, so that half a folder is never taken for a whole one.
        """
        self.check_replaceable(overwrite=True)
        beside = None if self.local is None else self.local.parent
        if beside is not None:
            retrying(self.location, lambda: beside.mkdir(parents=True, exist_ok=True))
        aside = Folder(f"{self.location}.{uuid.uuid4().hex[:8]}.replaced")
        with TemporaryDirectory(".partial", ".lcurve-", beside) as scratch:
            staged, is_vacated = Path(scratch, "store"), False
            retrying(scratch, lambda: build(staged))
            try:
                _move(self, aside, last)
                is_vacated = True
                _move(Folder(staged), self, last)
            except BaseException:
                if is_vacated:
                    _remove_folder(self)
                _move(aside, self, last)
                raise
        _remove_folder(aside)

    def _owns(self, key: str) -> bool:
        return self._own_keys.fullmatch(_PARTIAL.sub(r"\1", key)) is not None


def write_durably(path: Path, content: bytes | memoryview) -> None:
    """Replace a local file in one step, and return only when it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def _sync(path: Path) -> None:
    """Make a file, or the renames in a folder, survive a power cut. Windows cannot do so."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            # Some file systems, such as certain network shares, cannot sync a folder.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def _put(folder: Folder, key: str, content: bytes) -> None:
    if (local := folder.local) is not None:
        retrying(folder.location, lambda: write_durably(local / key, content))
    else:
        retrying(folder.location, lambda: folder._files.pipe_file(f"{folder._path}/{key}", content))


def _remove(folder: Folder, keys: Collection[str]) -> None:
    def remove_file(key: str) -> None:
        # `rm` would read brackets in the user's path as a pattern.
        with suppress(FileNotFoundError):
            folder._files.rm_file(f"{folder._path}/{key}")

    in_parallel(lambda key: retrying(folder.location, lambda: remove_file(key)), keys)


def _remove_folder(folder: Folder) -> None:
    _remove(folder, folder.files_and_litter())
    if folder.local is not None:
        for emptied, _, _ in os.walk(folder.local, topdown=False):
            Path(emptied).rmdir()


def _move(source: Folder, target: Folder, last: str) -> None:
    if not (keys := set(source.files_and_litter())):
        return
    if source.local is not None and target.local is not None:
        in_parallel(_sync, source.local.rglob("*"))
        _remove_folder(target)  # at most empty folders, onto which Windows cannot rename
        retrying(target.location, partial(source.local.rename, target.local))
        _sync(target.local.parent)
        return
    batches = [keys - {last}, keys & {last}]
    for batch in batches:
        in_parallel(lambda key: _put(target, key, source.read(key) or b""), batch)
    for batch in reversed(batches):
        _remove(source, batch)


def _split(place: Folder) -> tuple[Folder, str]:
    parent, name = os.path.split(place.location)
    return Folder(parent), name


def _refuse_link(place: Folder) -> None:
    if place.local is not None and place.local.is_symlink():
        raise InputError(
            f"{place} is a link, and lcurve neither writes through a link nor replaces one. "
            "Move it, or choose another output."
        )


def _foreign(place: Folder, kind: str, held: Collection[str] = ()) -> InputError:
    holding = f" (it holds {listing(held, 3)})" if held else ""
    return InputError(
        f"{storage.redact(place.location)} exists and is not a {kind} that lcurve made{holding}, "
        "so it is left as it is. Move it, or choose another output."
    )


def _exists(place: Folder) -> InputError:
    return InputError(
        f"{place} already exists. Choose another output, or pass {option('overwrite', True)}."
    )
