"""Delimited text or a worksheet, as a header and a stream of rows."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lcurve.cohort.read.formats import header as top
from lcurve.cohort.read.formats.files import (
    WORKBOOKS,
    name_of,
    open_bytes,
    open_text,
    open_worksheet,
    shown,
    suffix_of,
)
from lcurve.cohort.size_limits import LONGEST_LINE, LONGEST_PREAMBLE
from lcurve.errors import InputError
from lcurve.text import counted, data_key

_FROM_READS = "It holds reads, not counts. Align and count them first."
_UNREAD = {
    **dict.fromkeys((".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "Write it from R with write.csv."),
    **dict.fromkeys((".fastq", ".fq", ".bam", ".sam", ".cram"), _FROM_READS),
    **dict.fromkeys((".cel", ".idat"), "It is a raw array. Give the table of processed values."),
    **dict.fromkeys((".h5", ".hdf5", ".loom"), "Give it as .h5ad, or as a MatrixMarket folder."),
    **dict.fromkeys((".tar", ".tgz"), "It is an archive. Unpack it, and give the folder."),
    **dict.fromkeys(
        (".raw", ".mzml", ".wiff", ".mgf"), "It holds spectra. Give the proteins' table."
    ),
    **dict.fromkeys((".eds", ".pcrd", ".rdml", ".ixo"), "It is a qPCR run. Export its Ct values."),
    ".gctx": "Export it as a GCT file.",
    ".biom": "Export it with `biom convert --to-tsv`.",
}
# Text that is not a table, by how it starts.
_UNREAD_TEXT = {
    r"<Header>": "It is a NanoString RCC file. Export all lanes as one table of counts.",
    r"\^[A-Z]+ = ": "It is a GEO SOFT file. Give the series matrix or the supplementary counts.",
    r"%%MatrixMarket": "It is a MatrixMarket file. Give it a name that ends in .mtx.",
    r"(?i)<(!doctype|html|\?xml|table)": "It is a web page or XML. Download the table itself.",
    r'\{\s*("|$)': "It is JSON. Save it as CSV or TSV.",
    r"MTD\s+mzTab": "It is an mzTab file. Give the table of proteins by runs.",
    r"version https://git-lfs": "It is only a Git LFS pointer. Fetch it with `git lfs pull`.",
    r".*[\x00-\x08]": "It is not a text file. Give CSV or TSV, or a file whose name ends in .gz, "
    ".xlsx, .parquet or .h5ad to match what it is. If it is text, name its encoding in "
    "data.encoding.",
}
_OLD_WORKBOOK = b"\xd0\xcf"
_HEAD_ROWS = 40
_HEAD_CHARACTERS = 2**23
_BLOCK_CHARACTERS = 2**21
_SEPARATOR = "\x1f"
# A footer, such as "Calibrator, P01", is a word and its value.
FOOTER_CELLS = 2
_SECTION = re.compile(r"\[[A-Za-z ]+\][\s,;]*$")


@dataclass(frozen=True)
class Preamble:
    """The settings that an instrument writes above its table, which may run to any length."""

    first_line: str
    table_line: str
    """The first line of the table."""
    delimiter: str | None = None


ADAT = Preamble(r"\^HEADER|!Checksum", r"\t+SeqId\t", "\t")
_QPCR = Preamble(
    r'"?(\* [^=]+=|Block Type\b|SDS \d|\[Sample Setup\]|\[Results\])',
    r'(?i)"?(well|pos)(?=.*\bsample).*\b(c[tqт]|crt)\b',
)


@dataclass(frozen=True)
class Block:
    """Some rows, as one flat array of their cells."""

    lines: NDArray[np.int64]
    cells: pa.Array
    width: int

    def columns(self, positions: list[int]) -> pa.Array:
        wanted = np.zeros(self.width, dtype=bool)
        wanted[positions] = True
        return self.cells.filter(np.tile(wanted, len(self.lines)))


class Table:
    """`above` holds the titles and comments, and `preview` the first rows. It is read once."""

    def __init__(
        self, stream: IO[str], location: str, share: Callable[[], float], delimiter: str | None
    ) -> None:
        self.source, self.name, self.share = shown(location), name_of(location), share
        self.location, self.last_line = location, ""
        self._stream = stream
        self._padded_cells = 0
        self.preamble, skipped = self._skip_preamble()
        delimiter = delimiter or (self.preamble.delimiter if self.preamble else None)
        lines = self._head()
        for start, advice in _UNREAD_TEXT.items():
            if lines and re.match(start, lines[0]):
                raise InputError(f"Cannot read {self.source}. {advice}")
        is_comment = [top.COMMENT.match(line) is not None for line in lines]
        if len(lines) > 1 and re.match(r"#1\.[23]\W*$", lines[0]):  # a GCT file, whose sizes follow
            is_comment[1] = True
        content = [line for line in lines if line.strip() and not top.COMMENT.match(line)]
        self.delimiter = delimiter or top.delimiter_of(content)
        rows = [top.split(line, self.delimiter) for line in lines]
        is_row = [top.extent(row) > 0 and not is_comment[at] for at, row in enumerate(rows)]
        if not any(is_row):
            raise InputError(f"{self.source} is empty: it holds no rows. Save it again.")
        at = top.header_position(rows, is_comment)
        self.above, self.first_row = rows[:at], rows[at]
        self.preview = [row for n, row in enumerate(rows) if n > at and is_row[n]]
        self.header = top.headings(rows[at], self.preview)
        self.header_line = skipped + at + 1
        self.head, self._head_lines, self._first_line = rows, lines, skipped + 1
        self._header_text, self._pending = lines[at], lines[at + 1 :]
        self._line = self.header_line + 1

    def all_rows(self) -> Iterator[tuple[int, list[str]]]:
        """As `rows`, from the first line on, for a form with its own kind of header."""
        self._pending, self._line = list(self._head_lines), self._first_line
        return self.rows()

    def pad_rows(self, cells: int) -> None:
        """Let `blocks` fill up the rows that have at most so many cells."""
        self._padded_cells = cells

    def without_header(self) -> None:
        """Take the first row as data."""
        self.preview.insert(0, self.first_row)
        self._pending.insert(0, self._header_text)
        self._line -= 1

    def take_rows(self, count: int) -> list[list[str]]:
        """Remove the first rows, which are not like the others."""
        rows: list[list[str]] = []
        while len(rows) < count and (line := (self._pending or [self._readline()]).pop(0)):
            for record in self._records(self._line, [line]):
                rows.append(self._evened(*record).split(_SEPARATOR))
            self._line += 1
        return rows

    def blocks(self) -> Iterator[Block]:
        """The rows, each exactly as wide as the header."""
        width = len(self.header)
        for first, lines in self._runs():
            text = "".join(lines)
            if '"' not in text and "#" not in text and "!" not in text and self.delimiter != " ":
                rows = pc.split_pattern(pc.ascii_rtrim(pa.array(lines), "\n"), self.delimiter)
                if pc.all(pc.equal(pc.list_value_length(rows), width)).as_py():
                    yield Block(np.arange(first, first + len(lines)), rows.flatten(), width)
                    continue
            records = list(self._records(first, lines))
            if records:
                even = pa.array([self._evened(line, record) for line, record in records])
                cells = pc.split_pattern(even, _SEPARATOR).flatten()
                yield Block(np.array([line for line, _ in records]), cells, width)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and cells, however many it has."""
        for first, lines in self._runs():
            for line, record in self._records(first, lines):
                yield line, record.split(_SEPARATOR)

    def wrong_width(self, line: int, cells: list[str]) -> InputError:
        count, width = max(top.extent(cells), min(len(cells), len(self.header))), len(self.header)
        remedy = (
            "The file may be truncated, or the row may have lost a cell."
            if count < width
            else "Give every column a name, and quote a cell that holds the delimiter."
        )
        remedy += f" If {self.delimiter!r} is not the delimiter, set {data_key('delimiter')}."
        return InputError(
            f"{self.source}, line {line}: the row that starts with {cells[0][:40]!r} has "
            f"{counted(count, 'cell')}, but the header on line {self.header_line} has "
            f"{width:,}. {remedy}"
        )

    def _skip_preamble(self) -> tuple[Preamble | None, int]:
        """Move to where an instrument's table starts, and count the lines passed."""
        first = self._readline().removeprefix("\ufeff")
        preamble = next((x for x in (ADAT, _QPCR) if re.match(x.first_line, first)), None)
        skipped = 0
        if preamble is not None:
            lines = enumerate(iter(self._readline, ""), 1)
            skipped = next((n for n, line in lines if re.match(preamble.table_line, line)), 0)
        if preamble is ADAT and not skipped:
            raise InputError(
                f"{self.source} is an ADAT file, but has no table with a row SeqId. It is "
                "truncated or was edited."
            )
        self._stream.seek(0)
        for _ in range(skipped):
            self._readline()
        return preamble if skipped else None, skipped

    def _head(self) -> list[str]:
        lines: list[str] = []
        rows = characters = 0
        while rows < _HEAD_ROWS and (characters < _HEAD_CHARACTERS or rows < 4):
            if not (line := self._readline()):
                break
            lines.append(line.removeprefix("\ufeff"))
            if self.preamble is not None and _SECTION.match(line):
                break
            if line.strip("\t;,| \n") and not top.COMMENT.match(lines[-1]):
                rows, characters = rows + 1, characters + len(line)
            elif len(lines) > LONGEST_PREAMBLE:
                raise InputError(
                    f"{self.source} has no table in its first {LONGEST_PREAMBLE:,} lines. Remove "
                    "the comments and blank lines above the header."
                )
        while sum(line.count('"') for line in lines) % 2 and len(lines) < 2 * _HEAD_ROWS:
            lines.append(self._readline())  # the rest of a cell with a line break in it
        return [line for line in lines if line]

    def _readline(self) -> str:
        line = self._stream.readline(LONGEST_LINE)
        if len(line) == LONGEST_LINE:
            raise InputError(
                f"{self.source} has a line longer than the limit of {LONGEST_LINE:,} characters. "
                "Check that it is a table."
            )
        return line

    def _runs(self) -> Iterator[tuple[int, list[str]]]:
        """Runs of whole lines, each with the number of its first."""
        lines = self._pending
        while True:
            *whole, last = (self._stream.read(_BLOCK_CHARACTERS) + self._readline()).split("\n")
            lines += [f"{line}\n" for line in whole]
            if last:
                lines.append(last)
            if not lines:
                return
            self.last_line = next((x for x in reversed(lines) if x.strip()), self.last_line)
            first, self._line = self._line, self._line + len(lines)
            if self.preamble is not None:  # another section may follow the table
                ends = [at for at, line in enumerate(lines) if _SECTION.match(line)]
                if ends:
                    yield first, lines[: ends[0]]
                    return
            yield first, lines
            lines = []

    def _records(self, first: int, lines: list[str]) -> Iterator[tuple[int, str]]:
        """Rows with their quotes resolved, and without blank rows and comments."""
        numbered = enumerate(lines, first)
        for number, line in numbered:
            if top.COMMENT.match(line) and not self._is_row(line):
                continue
            # Only the part up to the last quote needs the slower parser.
            quoted, quote, rest = line.rstrip("\n").rpartition('"')
            if line.count('"') % 2:
                later = chain((text for _, text in numbered), iter(self._next_line, ""))
                record = _SEPARATOR.join(self._broken_row(number, chain([line], later)))
            elif self.delimiter == " " and ("  " in line or line[0] == " "):
                record = _SEPARATOR.join(top.split(line, " "))
            else:
                start = _SEPARATOR.join(top.split(quoted + quote, self.delimiter))
                record = start + rest.replace(self.delimiter, _SEPARATOR)
            if record.strip():
                yield number, record

    def _next_line(self) -> str:
        self._line += 1
        return self._readline()

    def _broken_row(self, number: int, lines: Iterator[str]) -> list[str]:
        try:
            return next(csv.reader(lines, delimiter=self.delimiter, strict=True))
        except csv.Error:
            raise InputError(
                f"{self.source}, line {number}: a quotation mark is never closed. Close it; or the "
                "file may be truncated."
            ) from None

    def _is_row(self, line: str) -> bool:
        """Whether a line that starts like a comment is a row, such as that of the sample #7."""
        cells = top.split(line, self.delimiter)
        is_full = len(cells) >= len(self.header) and top.extent(cells) > 1
        return is_full and re.fullmatch(r"#\S+", cells[0].strip()) is not None

    def _evened(self, line: int, record: str) -> str:
        width = len(self.header)
        if record.count(_SEPARATOR) + 1 == width:
            return record
        cells = record.split(_SEPARATOR)
        is_cut = line == self._line - 1 and not self.last_line.endswith("\n")
        if len(cells) <= (min(self._padded_cells, FOOTER_CELLS) if is_cut else self._padded_cells):
            cells += [""] * (width - len(cells))
        if not top.extent(cells) <= width <= len(cells):
            raise self.wrong_width(line, cells)
        return _SEPARATOR.join(cells[:width])


@contextmanager
def open_table(
    location: str,
    encoding: str | None = None,
    worksheet: str | None = None,
    delimiter: str | None = None,
) -> Iterator[Table]:
    suffix = suffix_of(location)
    if suffix in _UNREAD:
        raise InputError(f"Cannot read {shown(location)}. {_UNREAD[suffix]}")
    if suffix == ".xls":  # often a name for tab-separated text
        with open_bytes(location) as (content, _):
            if content.read(2) == _OLD_WORKBOOK:
                raise InputError(f"Cannot read {shown(location)}. Save it as .xlsx or CSV.")
    if suffix in WORKBOOKS:
        with open_worksheet(location, worksheet) as (stream, share):
            yield Table(stream, location, share, "\t")
    else:
        with open_text(location, encoding) as (stream, share):
            yield Table(stream, location, share, delimiter)
