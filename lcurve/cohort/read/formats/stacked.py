"""Tables with a stack of rows that describe the assays above the samples: ADAT and wide Olink."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from lcurve.arrays import Floats
from lcurve.cohort.read.formats.columns import Columns, frame_columns
from lcurve.cohort.read.formats.files import Progress
from lcurve.cohort.read.formats.header import at_width, extent
from lcurve.cohort.read.formats.numbers import Numbers
from lcurve.cohort.read.formats.table import ADAT, Table
from lcurve.cohort.read.headings import plain
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import as_text, texts
from lcurve.cohort.read.value_kinds import kind_of_amounts
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_size
from lcurve.errors import InputError
from lcurve.text import counted, listing, suggestion

Rows = Iterator[tuple[int, list[str]]]

_ADAT_CONTROLS = ("qc", "calibrator", "buffer", "blank")
_OLINK_ID = re.compile(r"OID\d+")
# The first cells of the rows under Olink's samples.
_OLINK_FOOTER = re.compile(
    r"(plate|max)?lod|missingdatafreq|normalization|assaywarning|lowestquantifiablelevel|[lu]loq"
)


def is_adat(table: Table) -> bool:
    return table.preamble is ADAT


def read_adat(table: Table, data: Data, progress: Progress) -> Matrix:
    """SomaScan's samples by aptamers. The fields of the samples stand left of those of aptamers."""
    rows = table.all_rows()
    aptamers, fields = _adat_header(rows, table.source)
    width = len(aptamers)
    first = len(fields) + 1
    reader = Numbers(data.decimal or ".", table.delimiter)
    described, values = [], []
    for line, cells in rows:
        if len(cells) < first + width or extent(cells) > first + width:
            raise InputError(
                f"{table.source}, line {line}: the row has {counted(extent(cells), 'cell')}, and "
                f"the aptamers need {first + width:,}. The ADAT file is truncated or was edited."
            )

        def place(cell: int, line: int = line) -> str:
            return f"{table.source}, line {line}, aptamer {aptamers['SeqId'][cell]!r}"

        described.append(texts(cells[: len(fields)]))
        values.append(reader.read(pa.array(cells[first : first + width]), range(width), place))
        check_size(len(values), width, table.source)
        progress(table.share())
    if not values:
        raise InputError(f"{table.source} lists no samples. The ADAT file is truncated.")
    samples = pd.DataFrame(described, columns=fields, dtype=object).set_index("SampleId")
    matrix = Matrix(
        source=table.source,
        blocks=[np.concatenate(values)],
        rows=samples.loc[:, (samples != "").any()],
        columns=_aptamer_axis(aptamers, data, table.source),
        rows_are="samples",
        notes=["Read SomaScan's ADAT file."],
    )
    matrix = _without_adat_controls(matrix, aptamers, data)
    if np.isinf(matrix.blocks[0]).any():
        raise InputError(next(iter(reader.faults.values())))
    if data.average_replicates:
        matrix = _averaged(matrix)
    return replace(matrix, kind=kind_of_amounts(matrix.blocks[0]))


def _adat_header(rows: Rows, source: str) -> tuple[pd.DataFrame, list[str]]:
    """The fields of each aptamer, and the names of the samples' fields."""
    aptamers: dict[str, list[str]] = {}
    fields: list[str] = []
    for _, cells in rows:
        if cells[0].strip():
            fields = [as_text(cell) for cell in cells[: extent(cells)]]
            break
        if filled := [at for at, cell in enumerate(cells) if cell.strip()]:
            aptamers[cells[filled[0]].strip()] = list(texts(cells[filled[0] + 1 :]))
    if "SeqId" not in aptamers or "SampleId" not in fields:
        raise InputError(
            f"{source} is an ADAT file, but its table lacks the row SeqId or the column SampleId. "
            "It is truncated or was edited."
        )
    width = extent(aptamers["SeqId"])
    padded = {name: at_width(cells, width) for name, cells in aptamers.items()}
    return pd.DataFrame(padded, dtype=object), fields


def _aptamer_axis(aptamers: pd.DataFrame, data: Data, source: str) -> pd.DataFrame:
    name = data.gene_column or "SeqId"
    if name not in aptamers:
        raise InputError(f"{source} has no field {name!r}. {suggestion(name, aptamers.columns)}")
    symbols = [field for field in ("EntrezGeneSymbol", "Target") if field in aptamers]
    return axis(aptamers[name], {"gene_name": aptamers[symbols[0]]} if symbols else None)


def _without_adat_controls(matrix: Matrix, aptamers: pd.DataFrame, data: Data) -> Matrix:
    samples, notes = matrix.rows, list(matrix.notes)
    is_sample = np.ones(len(samples), dtype=bool)
    if "SampleType" in samples:
        is_sample = ~samples["SampleType"].str.casefold().isin(_ADAT_CONTROLS).to_numpy()
    if not is_sample.any():
        raise InputError(f"{matrix.source} holds only controls. Give the study's ADAT file.")
    if controls := list(samples.index[~is_sample]):
        types = listing(samples["SampleType"][~is_sample].unique())
        notes.append(f"Left out {counted(controls, 'control sample')}: {types}.")

    is_protein = np.ones(len(aptamers), dtype=bool)
    if "Type" in aptamers and data.annotations is not False:
        is_protein = aptamers["Type"].str.contains("protein|^$", case=False).to_numpy()
    if not is_protein.all():
        others = aptamers["Type"][~is_protein]
        notes.append(f"Left out {counted(others, 'control aptamer')}: {listing(others.unique())}.")

    if "RowCheck" in samples and (flagged := (samples["RowCheck"][is_sample] == "FLAG").sum()):
        notes.append(f"Kept {counted(int(flagged))} that the column 'RowCheck' flags.")
    return replace(
        matrix,
        blocks=[matrix.blocks[0][np.ix_(is_sample, is_protein)]],
        rows=samples[is_sample],
        columns=matrix.columns[is_protein],
        controls=controls,
        notes=notes,
    )


def _averaged(matrix: Matrix) -> Matrix:
    ids = matrix.rows.index
    if ids.is_unique:
        return matrix
    means: Floats = pd.DataFrame(matrix.blocks[0], ids).groupby(ids, sort=False).mean().to_numpy()
    by_sample = matrix.rows.groupby(ids, sort=False)
    rows = by_sample.first().where(by_sample.nunique() == 1, "")
    note = f"Averaged the replicates of {counted(ids[ids.duplicated()].unique())}."
    return replace(matrix, blocks=[means], rows=rows, notes=[*matrix.notes, note])


def is_wide_olink(table: Table) -> bool:
    """Whether rows named Assay and OlinkID stand above the samples."""
    stack = {plain(row[0]): row[1:] for row in table.head if row}
    return "assay" in stack and any(map(_OLINK_ID.fullmatch, stack.get("olinkid", ())))


def wide_olink_columns(table: Table, data: Data) -> Columns:
    """The long table that Olink's software would have written in its place."""
    rows = [list(texts(cells)) for _, cells in table.all_rows()]
    grid = pd.DataFrame(rows, dtype=object).fillna("")
    keys = [plain(cell) for cell in grid[0]]
    last_above = max(at for at, key in enumerate(keys) if key in ("assay", "olinkid", "unit"))
    titles = " ".join(keys[:last_above])
    value = "Quantified" if "quantified" in titles else "Ct" if "ctdata" in titles else "NPX"
    assays, ids = grid.iloc[keys.index("assay")], grid.iloc[keys.index("olinkid")]
    is_assay = ids.str.fullmatch(_OLINK_ID.pattern)
    samples = grid.iloc[
        [
            at
            for at, key in enumerate(keys)
            if at > last_above and key and not _OLINK_FOOTER.fullmatch(key)
        ]
    ]
    # Each panel has its own columns of plates and warnings.
    no_panels = pd.Series("", grid.columns)
    panels = grid.iloc[keys.index("panel")] if "panel" in keys else no_panels
    details = {(panels[at], assays[at]): at for at in grid.columns[~is_assay]}
    parts = []
    for at in grid.columns[is_assay]:
        part = {"SampleID": samples[0], "OlinkID": ids[at], "Assay": assays[at]}
        part |= {"Panel": panels[at], value: samples[at]}
        for heading in ("Plate ID", "QC Warning"):
            if (panels[at], heading) in details:
                part[heading] = samples[details[panels[at], heading]]
        for key in {"lod", "lloq", "uloq"}.intersection(keys):
            part[key.upper()] = grid.at[keys.index(key), at]
        parts.append(pd.DataFrame(part))
    columns = frame_columns(pd.concat(parts, ignore_index=True), table.source)
    return replace(columns, decimal=data.decimal, delimiter=table.delimiter, row_word="value")
