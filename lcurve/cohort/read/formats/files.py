"""A path or URL as bytes or text, with every failure as a sentence free of credentials."""

import csv
import datetime
import io
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import IO, Any
from urllib.parse import parse_qs

import ftfy
from fsspec.compression import compr
from fsspec.utils import infer_compression

from lcurve import storage
from lcurve.cohort.read.sheet_columns import as_text
from lcurve.cohort.size_limits import check_size
from lcurve.errors import InputError, LcurveError
from lcurve.text import data_key, listing, suggestion

Progress = Callable[[float], None]

WORKBOOKS = (".xlsx", ".xlsm")

_SAMPLE_BYTES = 2**20


def name_of(location: str) -> str:
    """A file's name alone, for notes, which travel with results. A URL's query may hold it.

    >>> name_of("https://host/download/?acc=GSE1&format=file&file=GSE1%5Fcounts.tsv.gz")
    'GSE1_counts.tsv.gz'
    """
    query = parse_qs(location.partition("?")[2]) if storage.is_url(location) else {}
    named = query.get("file") or query.get("filename") or [storage.redact(location)]
    return PurePosixPath(named[0]).name


def shown(location: str) -> str:
    """How messages name a file: without credentials, but with its name."""
    text, name = storage.redact(location), name_of(location)
    return text if text.rstrip("/").endswith(name) else storage.join(text, name)


def suffix_of(location: str) -> str:
    """
    >>> suffix_of("https://host/counts.TSV.gz?token=1")
    '.tsv'
    """
    path = PurePosixPath(name_of(location).lower())
    return (path.with_suffix("") if infer_compression(path.name) else path).suffix


def split_worksheet(location: str) -> tuple[str, str | None]:
    """
    >>> split_worksheet("study.xlsx#Clinical data"), split_worksheet("run#2.csv")
    (('study.xlsx', 'Clinical data'), ('run#2.csv', None))
    """
    found = re.fullmatch(r"(.*\.xls[xm])#(.+)", location, re.IGNORECASE)
    return (found[1], found[2]) if found else (location, None)


def optional(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading this form needs {module}. Install it with `pip install {module}`, or "
            f"install lcurve with its '{extra}' extra."
        ) from None


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Each file system, decompressor and parser has errors of its own. All mean the same here."""
    source = shown(location)
    try:
        yield
    except (LcurveError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {source}. Check the path.") from None
    except EOFError:
        raise InputError(f"{source} is truncated. Download or copy it again.") from None
    except Exception as error:
        cause = storage.redact(str(error)).rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {source}: {cause}. Check that it is whole, that it is the kind of file "
            "its name says, and that you may read it."
        ) from None


@contextmanager
def open_bytes(location: str) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
    """The decompressed bytes, and a function that gives the share of the file read so far."""
    with reading(location), ExitStack() as stack:
        files, path = storage.filesystem(location)
        compression = infer_compression(name_of(location))
        raw: Any
        if "http" in files.protocol:
            # One plain request suits every server; many give no length or ignore a range.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "download")
            # Some servers call a .gz file an encoding, which the client would then undo.
            options = {"auto_decompress": False, "headers": {"Accept-Encoding": "identity"}}
            files.get_file(path, str(copy), **(options if compression else {}))
            files, path = storage.filesystem(copy)
        raw = stack.enter_context(files.open(path, "rb"))
        size = getattr(raw, "size", None)
        if size is None or not raw.seekable():  # a pipe
            raw = io.BytesIO(raw.read())
            size = len(raw.getbuffer())
        if size == 0:
            raise InputError(f"{shown(location)} is empty. Save or download it again.")
        # Remote files lack part of a local one's interface, such as a limit on `readline`.
        buffered = stack.enter_context(io.BufferedReader(raw))
        stream = stack.enter_context(compr[compression](buffered, mode="rb"))
        yield stream, lambda: raw.tell() / size


@contextmanager
def open_text(location: str, encoding: str | None) -> Iterator[tuple[IO[str], Callable[[], float]]]:
    with open_bytes(location) as (stream, share):
        try:
            if encoding is None:
                _, encoding = ftfy.guess_bytes(_first_lines(stream))
                stream.seek(0)
            yield io.TextIOWrapper(stream, encoding=encoding), share  # type: ignore[type-var]
        except UnicodeError:
            raise InputError(
                f"{shown(location)} is not all {encoding or 'UTF-16'} text. Save it as UTF-8, or "
                f"name its encoding in {data_key('encoding')}, such as cp1252."
            ) from None


def _first_lines(stream: IO[bytes]) -> bytes:
    """Whole lines, so that no character is cut. In UTF-16, a line's end has a second byte."""
    lines = stream.read(_SAMPLE_BYTES) + stream.readline()
    return lines + b"\0" if len(lines) % 2 else lines


@contextmanager
def open_worksheet(
    location: str, name: str | None
) -> Iterator[tuple[IO[str], Callable[[], float]]]:
    """As tab-separated text: the worksheet `name`, or the only visible one with a table."""
    openpyxl = optional("openpyxl", "excel")
    with (
        open_bytes(location) as (stream, _),
        tempfile.TemporaryFile("w+", encoding="utf-8") as text,
    ):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles and validations
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                writer = csv.writer(text, delimiter="\t", lineterminator="\n")
                rows = _chosen(book, name, shown(location)).values
                width = 0
                for count, row in enumerate(rows, 1):
                    check_size(count, len(row), shown(location))
                    # A workbook does not store the blank cells at the end of a row.
                    width = max(width, len(row))
                    writer.writerow([*map(_cell, row), *[""] * (width - len(row))])
        size = max(1, text.tell())
        text.seek(0)
        yield text, lambda: os.lseek(text.fileno(), 0, os.SEEK_CUR) / size


def _chosen(book: Any, name: str | None, source: str) -> Any:
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size
    if name is not None:
        if name not in book.sheetnames:
            remedy = suggestion(name, book.sheetnames)
            raise InputError(f"{source} has no worksheet {name!r}. {remedy}")
        return book[name]
    tables = [s for s in book.worksheets if s.sheet_state == "visible" and _holds_table(s)]
    if len(tables) > 1:
        raise InputError(
            f"{source} has tables in the worksheets {listing(sheet.title for sheet in tables)}. "
            f"Name one after the path, as in {source}#{tables[0].title}."
        )
    return (tables or book.worksheets)[0]


def _holds_table(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=50, values_only=True)
    return sum(sum(cell is not None for cell in row) > 1 for row in rows) > 1


def _cell(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and not value.is_integer():
        # The padding keeps 1.234 from looking like a whole number grouped by a point.
        return (
            f"{value!r}0" if repr(value)[-4:-3] == "." and "e" not in repr(value) else repr(value)
        )
    return "" if value is None else as_text(value)
