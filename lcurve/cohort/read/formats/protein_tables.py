"""The tables of proteins by runs that MaxQuant, FragPipe, DIA-NN and Spectronaut write."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcurve.arrays import Floats, Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.columns import Columns
from lcurve.cohort.read.formats.numbers import Numbers
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.read.value_kinds import compact, kind_of_amounts
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_size
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing, suggestion


@dataclass(frozen=True)
class Measure:
    title: str
    pattern: str
    """A whole heading, with the sample's id as its group. R writes dots for the spaces."""
    is_intensity: bool = True


@dataclass(frozen=True)
class ProteinTable:
    program: str
    ids: tuple[str, ...]
    """Headings as `headings.plain` spells them, the preferred first."""
    measures: tuple[Measure, ...]
    """The preferred first."""


_TABLES = (
    ProteinTable(
        "MaxQuant",
        ("proteinids", "majorityproteinids", "sequence"),
        (
            Measure("Ratio H/L normalized", r"Ratio.H.L.normalized.(.+)"),
            Measure("LFQ intensity", r"LFQ.intensity.(.+)"),
            # Beside the channels of each experiment stand their sums over all experiments.
            Measure("Reporter intensity corrected", r"Reporter.intensity.corrected.(\d+\D.*)"),
            Measure("Reporter intensity corrected", r"Reporter.intensity.corrected.(\d+)"),
            Measure("Intensity", r"Intensity.(.+)"),
            Measure("iBAQ", r"iBAQ.(?!peptides)(.+)"),
            Measure("MS/MS count", r"MS.MS.[Cc]ount.(.+)", is_intensity=False),
        ),
    ),
    ProteinTable(
        "FragPipe",
        ("peptidesequence", "proteinid", "protein"),
        (
            Measure("MaxLFQ Intensity", r"(.+).MaxLFQ.Intensity"),
            Measure(
                "Intensity",
                r"(?!.*(?:MaxLFQ|Unique|Total|Razor|Mean|Median).Intensity)(.+).Intensity",
            ),
            Measure(
                "Spectral Count",
                r"(?!Combined|.*(?:Unique|Total).Spectral)(.+).Spectral.Count",
                is_intensity=False,
            ),
        ),
    ),
    ProteinTable(
        "Spectronaut",
        ("pgproteingroups", "pgproteinaccessions"),
        (Measure("PG.Quantity", r"(?:\[\d+\] |X\.\d+\.\.)?(.+)\.PG\.Quantity"),),
    ),
    ProteinTable(
        "DIA-NN",
        ("precursorid", "proteingroup", "genes"),
        (Measure("run", rf"(?i)(.+\.(?:{headings.RAW_SPECTRA}))"),),
    ),
)
_SYMBOLS = ("genenames", "genes", "gene", "pggenes")
# MaxQuant puts a + in these.
_FLAGS = ("reverse", "decoy", "potentialcontaminant", "contaminant", "onlyidentifiedbysite")
_NOT_QUANTIFIED = "Filtered"


def read_protein_table(columns: Columns, sheet: Sheet | None, data: Data) -> Matrix | None:
    """The matrix, or None if the table is of no such form."""
    _refuse_spectra(columns)
    for form in _TABLES:
        id_at = columns.find(form.ids)
        if id_at is not None and (found := _measures_in(form, columns.header)):
            break
    else:
        return None
    if data.gene_column is not None:
        id_at = columns.named(data.gene_column, "gene_column")
    listed = set() if sheet is None else set(sheet.cells.to_numpy().ravel())
    measured = {id_at, *(at for samples in found.values() for at in samples)}
    if sum(x in listed for at, x in enumerate(columns.header) if x and at not in measured) > 1:
        return None  # the sheet's samples are other columns
    measure = _chosen(found, columns, listed, data)
    samples = found[measure]
    # A sheet may give the whole headings.
    if any(columns.header[at] in listed for at in samples):
        samples = {at: columns.header[at] for at in samples}

    keys = [key for key in (*form.ids, *_SYMBOLS, *_FLAGS) if key in columns.keys]
    words, values = _read(columns, [id_at, *map(columns.keys.index, keys)], list(samples), data)
    ids, details = words[0], dict(zip(keys, words[1:], strict=True))
    notes = [f"Read {form.program}'s {measure.title!r} column of {counted(samples)}."]
    notes += columns.notes
    if others := {other.title for other in found} - {measure.title}:
        notes.append(f"data.layer can choose {listing(sorted(others))} instead.")

    is_marked = _are_marked(details, form, len(ids)) & (data.annotations is not False)
    if is_marked.any():
        count = counted(int(is_marked.sum()), "row")
        notes.append(
            f"Left out {count} of decoys, contaminants or doubtful proteins: "
            f"{listing(ids[is_marked], 4)}."
        )
    values, kind = values[~is_marked], None
    if measure.is_intensity:
        values[values == 0] = np.nan
        kind = kind_of_amounts(values)
        if gaps := np.isnan(values).sum():
            notes.append(f"{gaps / values.size:.1%} of the values are 0 or blank, and so missing.")
    symbols = [details[key][~is_marked] for key in _SYMBOLS if key in details]
    return Matrix(
        source=columns.source,
        blocks=[compact(np.ascontiguousarray(values.T), data.values or kind)],
        rows=axis(list(samples.values())),
        columns=axis(ids[~is_marked], {"gene_name": symbols[0]} if symbols else None),
        rows_are="samples",
        kind=kind,
        notes=notes,
    )


def _refuse_spectra(columns: Columns) -> None:
    keys = set(columns.keys)
    if {"rawfile", "sequence"} <= keys:
        what, better = "MaxQuant's table of single peptide ions", "proteinGroups.txt"
    elif {"spectrum", "peptide"} <= keys:
        what, better = "FragPipe's table of single spectra", "combined_protein.tsv"
    elif {"rfilename", "pgproteingroups"} <= keys:
        what, better = "Spectronaut's report without protein quantities", "one with PG.Quantity"
    else:
        return
    raise InputError(f"{columns.source} is {what}. Give {better}.")


def _measures_in(form: ProteinTable, header: list[str]) -> dict[Measure, dict[int, str]]:
    """For each measure that the table has, its columns' positions and samples."""
    found = {}
    for measure in form.measures:
        matches = (re.fullmatch(measure.pattern, heading) for heading in header)
        if samples := {at: match[1] for at, match in enumerate(matches) if match}:
            found[measure] = samples
    return found


def _chosen(
    found: dict[Measure, dict[int, str]], columns: Columns, listed: Collection[str], data: Data
) -> Measure:
    if data.layer is None:
        in_sheet = (m for m in found if any(columns.header[at] in listed for at in found[m]))
        return next(in_sheet, next(iter(found)))
    for measure in found:
        if headings.plain(measure.title) == headings.plain(data.layer):
            return measure
    raise InputError(
        f"{columns.source} has no columns of {data.layer!r} for {data_key('layer')}. "
        f"{suggestion(data.layer, (measure.title for measure in found))}"
    )


def _read(
    columns: Columns, words: list[int], numbers: list[int], data: Data
) -> tuple[list[np.ndarray], Floats]:
    """The cells of the columns `words`, and the rows of values."""
    reader = Numbers(data.decimal or columns.decimal, columns.delimiter)
    cells, blocks = [], []
    count = 0
    for rows, arrays in columns.read([*words, *numbers], False):

        def place(cell: int, rows: np.ndarray = rows) -> str:
            column, row = divmod(cell, len(rows))
            return columns.place(rows[row], columns.header[numbers[column]])

        written = pa.concat_arrays(arrays[len(words) :])
        written = pc.if_else(pc.equal(written, _NOT_QUANTIFIED), "", written)
        values = reader.read(written, [0], place).reshape(len(numbers), len(rows)).T
        if reader.faults:
            raise InputError(reader.faults[0])
        is_row = ~np.isnan(values).all(axis=1)  # not a blank row or a footer
        blocks.append(values[is_row])
        cells.append([array.filter(is_row) for array in arrays[: len(words)]])
        count += len(rows)
        check_size(count, len(numbers), columns.source)
    if not any(map(len, blocks)):
        raise InputError(f"{columns.source} has a header but no values. It may be truncated.")
    whole = [texts(pa.chunked_array(parts).to_pylist()) for parts in zip(*cells, strict=True)]
    return whole, np.concatenate(blocks)


def _are_marked(details: dict[str, np.ndarray], form: ProteinTable, count: int) -> Mask:
    is_marked = np.zeros(count, dtype=bool)
    for key, cells in details.items():
        if key in _FLAGS:
            is_marked |= cells == "+"
        elif key in form.ids:
            is_marked |= [headings.is_decoy(cell) for cell in cells]
    return is_marked
