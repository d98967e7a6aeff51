"""One file for each sample: HTSeq, STAR, the GDC's STAR counts, RSEM, Salmon and their like."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress, takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lcurve.cohort.dataset import COUNTED_SHARE
from lcurve.cohort.gene_ids import unversioned
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.files import Progress, shown
from lcurve.cohort.read.formats.grid import read_rows
from lcurve.cohort.read.formats.header import at_width
from lcurve.cohort.read.formats.numbers import Numbers, are_numbers
from lcurve.cohort.read.formats.sheets import read_sheet
from lcurve.cohort.read.formats.table import Table, open_table
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.read.tallies import summary_shares
from lcurve.cohort.read.value_kinds import compact
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_size
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing, suggestion

_STRANDS = ("unstranded", "forward", "reverse")
_GDC_STRANDS = dict(zip(_STRANDS, ("unstranded", "stranded_first", "stranded_second"), strict=True))
# RSEM, Salmon, kallisto, and the GDC's RNA and miRNA files.
_COUNT_COLUMNS = ("expected_count", "NumReads", "est_counts", "unstranded", "read_count")
_PLAIN_COUNT_COLUMNS = [headings.plain(name) for name in _COUNT_COLUMNS]
_COMPANION = re.compile(r"tpm|[fr]pkm|per_million|^stranded|length|isopct|posterior", re.IGNORECASE)
_WIDEST = 50
_STAR_TALLIES = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]


@dataclass(frozen=True)
class _Sample:
    source: str
    ids: pa.Array
    details: dict[str, pa.Array]
    values: NDArray[Any]
    column: str
    counted_share: str


def is_one_sample(table: Table) -> bool:
    """Whether one column holds counts and any other numbers merely go with them."""
    if _is_star(table):
        return True
    if len(table.header) > _WIDEST:
        return False
    columns = _number_columns(table)
    if _has_no_header(table):
        return len(table.header) <= 2 or columns == [len(table.header) - 1]
    counts = [at for at in columns if headings.plain(table.header[at]) in _PLAIN_COUNT_COLUMNS]
    others = (table.header[at] for at in columns if at not in counts)
    return len(counts) == 1 and all(map(_COMPANION.search, others))


def file_ids(locations: list[str]) -> tuple[str, list[str]]:
    """The folder that the files share, and their paths within it."""
    folder = _shared_folder([shown(location) for location in locations])
    # A lone quant.sf is known only by its folder.
    folder = folder.rpartition("/")[0] if len(locations) == 1 else folder
    return folder, [shown(location).removeprefix(folder).lstrip("/") for location in locations]


def read_samples(
    given: list[str], wanted: Collection[str] | None, data: Data, progress: Progress
) -> Matrix:
    """The files whose `file_ids` are wanted, or all."""
    folder, all_ids = file_ids(given)
    is_wanted = [wanted is None or name in wanted for name in all_ids]
    locations, ids = list(compress(given, is_wanted)), list(compress(all_ids, is_wanted))
    first = _read_sample(locations[0], data)
    check_size(len(locations), len(first.ids), "The set of files")
    genes = GeneMap.needed_for(first.column, first.ids, first.source, data)
    # A lone column of another name may hold anything, so its kind is inferred like a matrix's.
    kind = None if first.column == "last" else "counts"
    blocks, shares = [], []
    for number, location in enumerate(locations):
        sample = _read_sample(location, data) if number else first
        if sample.column != first.column:
            raise InputError(
                f"{first.source} has {first.column} counts, but {sample.source} has "
                f"{sample.column} counts. Use files from one pipeline; for STAR's, "
                f"{data_key('strand')} takes the same column from all."
            )
        values = _in_order_of(first, sample)
        values = genes.totals(values) if genes else values
        blocks.append(compact(values[None, :], data.values or kind))
        shares.append(sample.counted_share)
        progress((number + 1) / len(locations))

    details = {name: texts(cells.to_pylist()) for name, cells in first.details.items()}
    files = counted(locations, "file")
    return Matrix(
        source=folder or "the files",
        blocks=blocks,
        rows=axis(ids, {COUNTED_SHARE: shares} if any(shares) else None),
        columns=axis(genes.ids) if genes else axis(texts(first.ids.to_pylist()), details),
        rows_are="samples",
        kind=kind,
        unread=sorted(set(all_ids) - set(ids)),
        notes=[f"Read the {first.column} column of {files}.", *(genes.notes() if genes else ())],
    )


def _read_sample(location: str, data: Data) -> _Sample:
    with open_table(location, data.encoding, delimiter=data.delimiter) as table:
        is_star = _is_star(table)
        if is_star or _has_no_header(table):
            table.without_header()
            between = [f"column {n}" for n in range(2, len(table.header))]
            table.header = ["gene", *(_STRANDS if is_star else (*between, "count"))]
        header = table.header
        if not table.preview:
            raise InputError(f"{table.source} has a header but no rows. It may be truncated.")
        column, numbers = ("", [1, 2, 3]) if is_star else _count_column(table, data)
        if data.gene_column is not None and _position(table, data.gene_column) is None:
            remedy = suggestion(data.gene_column, header)
            raise InputError(f"{table.source} has no column {data.gene_column!r}. {remedy}")
        named = (_position(table, name) for name in (data.gene_column or "gene_id", "Name"))
        of_genes = next((at for at, name in enumerate(header) if headings.names_genes(name)), 0)
        id_at = next((at for at in named if at is not None), of_genes)
        details = [at for at, name in enumerate(header) if headings.gene_detail(name)]
        reader = Numbers(data.decimal, table.delimiter)
        parts = list(read_rows(table, [id_at, *details], numbers, reader))
        share = next(iter(summary_shares(table).values()), "")
    if reader.faults:
        raise InputError(next(iter(reader.faults.values())))
    ids, *words = map(pa.concat_arrays, zip(*(part.words for part in parts), strict=True))
    values = np.concatenate([part.values for part in parts])
    if is_star:
        in_genes = ~pc.is_in(ids, pa.array(_STAR_TALLIES)).to_numpy(zero_copy_only=False)
        column = data.strand or _strand_of(values[in_genes].sum(axis=0), table.source)
        values = values[:, [_STRANDS.index(column)]]
    annotations = dict(zip((header[at] for at in details), words, strict=True))
    return _Sample(table.source, ids, annotations, values[:, 0], column, share)


def _shared_folder(locations: list[str]) -> str:
    levels = zip(*(location.split("/")[:-1] for location in locations), strict=False)
    return "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))


def _is_star(table: Table) -> bool:
    return len(table.header) == 4 and table.header[0] in _STAR_TALLIES


def _has_no_header(table: Table) -> bool:
    first = table.header[0]
    if not first or headings.names_ids(first):
        return False
    is_gene_id = len(table.header) <= 2 and any(map(str.isdigit, first))
    is_gene_id |= headings.is_series([first, *(row[0] for row in table.preview[:2])])
    return is_gene_id or bool(are_numbers(table.header[-1:])[0])


def _position(table: Table, name: str) -> int | None:
    names = [headings.plain(heading) for heading in table.header[:_WIDEST]]
    return names.index(headings.plain(name)) if headings.plain(name) in names else None


def _count_column(table: Table, data: Data) -> tuple[str, list[int]]:
    if is_one_sample(table):
        # The GDC treats every library as unstranded, so that its projects can be compared.
        for name in (_GDC_STRANDS[data.strand or "unstranded"], *_COUNT_COLUMNS):
            if (position := _position(table, name)) is not None:
                return name, [position]
    columns = _number_columns(table)
    if data.layer is not None:
        columns = [at for at in columns if table.header[at] == data.layer] or columns
    if len(columns) != 1:
        raise InputError(
            f"{table.source} has {len(columns):,} columns of values, but a file in a folder, glob "
            "or list must hold one sample. Name the matrix itself, narrow the files with a glob "
            f"such as '*.counts', or name the column to read in {data_key('layer')}."
        )
    return "last", columns


def _number_columns(table: Table) -> list[int]:
    width = len(table.header)
    rows = [at_width(row, width) for row in table.preview[:5]]
    is_number = np.any([are_numbers(row) for row in rows], axis=0) if rows else [False] * width
    return [
        at
        for at, name in enumerate(table.header)
        if at > 0 and (is_number[at] or width == 2) and not headings.is_annotation(name)
    ]


def _strand_of(totals: NDArray[np.float64], source: str) -> str:
    """An unstranded library splits evenly between the strands, and a stranded one far from it."""
    forward = totals[1] / max(totals[1] + totals[2], 1)
    if totals[1] + totals[2] > 0:
        if abs(forward - 0.5) <= 0.1:
            return "unstranded"
        if abs(forward - 0.5) >= 0.3:
            return "forward" if forward > 0.5 else "reverse"
    raise InputError(
        f"{source} counts {totals[1]:,.0f} reads on the forward strand and {totals[2]:,.0f} on the "
        f"reverse, which does not show how the library was made. Set {data_key('strand')} to "
        "unstranded, forward or reverse."
    )


def _in_order_of(first: _Sample, sample: _Sample) -> NDArray[Any]:
    if sample.ids.equals(first.ids):
        return sample.values
    ours, theirs = (pc.sort_indices(one.ids).to_numpy() for one in (first, sample))
    if sample.ids.take(theirs).equals(first.ids.take(ours)):
        return sample.values[theirs][np.argsort(ours)]
    expected, found = set(first.ids.to_pylist()), set(sample.ids.to_pylist())
    faults = [
        f"{verb} {listing(sorted(ids), limit=3)}"
        for verb, ids in (("lacks", expected - found), ("adds", found - expected))
        if ids
    ]
    raise InputError(
        f"{sample.source} lists other genes than {first.source}: it "
        f"{' and '.join(faults) or 'repeats some'}. One of them is truncated, or was counted with "
        "another annotation. Count all samples with the same one."
    )


class GeneMap:
    """Adds up transcripts' counts by gene."""

    def __init__(self, transcripts: list[str], data: Data) -> None:
        sheet = read_sheet(data.transcripts, data.encoding)
        names = [headings.plain(name) for name in sheet.cells.columns]
        # The table often has no header, so its first row is kept as data too.
        cells = np.vstack([sheet.cells.columns.to_numpy(dtype=object), sheet.cells.to_numpy()])
        wanted = pd.Index(map(_bare, transcripts))
        keys = [[_bare(cell) for cell in column] for column in cells.T]
        key_at = int(np.argmax([wanted.isin(column).sum() for column in keys]))
        others = [at for at, name in enumerate(names) if at != key_at and name]
        others.sort(
            key=lambda at: (not re.search("gene(stable)?id", names[at]), "gene" not in names[at])
        )
        if not others or 2 * wanted.isin(keys[key_at]).sum() < len(wanted):
            raise InputError(
                f"{sheet.source} gives no gene for most transcripts. The counts have "
                f"{listing(transcripts[:3])}, and the table has {listing(cells[1:4, key_at])}. "
                "Give the transcripts and genes of the annotation that the index was built from."
            )
        pairs = pd.DataFrame({"transcript": keys[key_at], "gene": cells[:, others[0]]})
        pairs = pairs[pairs["transcript"].isin(wanted) & ~pairs["gene"].isin(["", "NA"])]
        genes = pairs.drop_duplicates().set_index("transcript")["gene"]
        if not genes.index.is_unique:
            raise InputError(
                f"{sheet.source} gives more than one gene for "
                f"{listing(genes.index[genes.index.duplicated()])}. Keep one for each transcript."
            )
        self._codes, self.ids = pd.factorize(genes.reindex(wanted))
        self._name = sheet.name if isinstance(data.transcripts, str) else "the table"
        self._unmapped = np.array(transcripts, dtype=object)[self._codes < 0]
        self._lost = self._all = 0.0

    @classmethod
    def needed_for(cls, column: str, ids: pa.Array, source: str, data: Data) -> "GeneMap | None":
        if data.transcripts is not None:
            return cls(ids.to_pylist(), data)
        if column in ("NumReads", "est_counts") and ".genes." not in source.rpartition("/")[2]:
            raise InputError(
                f"{source} counts transcripts. Give a table with each transcript and its gene as "
                f"{data_key('transcripts')}."
            )
        return None

    def totals(self, counts: NDArray[Any]) -> NDArray[Any]:
        # A negative count must not vanish into a sum, so it makes its gene's total invalid.
        sums = np.bincount(self._codes + 1, np.where(counts < 0, np.nan, counts))
        self._lost, self._all = self._lost + sums[0], self._all + sums.sum()
        return sums[1:]

    def notes(self) -> list[str]:
        if not len(self._unmapped):
            return []
        return [
            f"Left out {len(self._unmapped):,} transcripts that {self._name} gives no gene, with "
            f"{self._lost / max(self._all, 1):.1%} of the reads: {listing(self._unmapped, 3)}."
        ]


def _bare(transcript: str) -> str:
    """Without the version, and the further fields that GENCODE adds after a bar."""
    return unversioned(transcript.partition("|")[0])
