"""From `Data` to a cohort Dataset: read, orient, join, choose genes, and check the values."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from lcurve.cohort.dataset import ASSAY_GENES, COUNTED_SHARE, SOURCE, cohort_dataset
from lcurve.cohort.groups import with_people_from_ids
from lcurve.cohort.read.formats.detect import read_matrix
from lcurve.cohort.read.formats.sheets import cls_sheet, is_cls, read_sheet
from lcurve.cohort.read.gene_rows import choose_genes, merge_repeats
from lcurve.cohort.read.join import join
from lcurve.cohort.read.not_genes import find_traits, trait_columns
from lcurve.cohort.read.not_samples import find_samples
from lcurve.cohort.read.orientation import with_samples_in_rows
from lcurve.cohort.read.sheet_columns import tidy_sheet
from lcurve.cohort.read.tallies import with_counted_share
from lcurve.cohort.read.value_kinds import settle
from lcurve.cohort.settings import Data


def read_cohort(
    data: Data,
    *,
    progress: Callable[[float], None] | None = None,
    known_genes: Sequence[str] | None = None,
    streamed: bool = False,
) -> xr.Dataset:
    """The matrix with its sheet joined by id, both axes sorted, and `notes` on what was done.

    `progress` is called with the share read so far. `known_genes` tells the axes apart when there
    is no sheet to do so. If `streamed`, a cohort store's values stay in it, as a `RowSource`.
    """
    given = data.samples if isinstance(data.samples, list) else [data.samples]
    given = [sheet for sheet in given if sheet is not None]
    # Sheets are small, so a fault in one is found before the wait for the matrix.
    early = [None if is_cls(sheet) else read_sheet(sheet, data.encoding) for sheet in given]
    matrix = read_matrix(data, next(iter(early), None), progress or (lambda share: None))
    sheets = [
        sheet or cls_sheet(location, matrix, data.encoding)
        for sheet, location in zip(early, given, strict=True)
    ]
    matrix = with_samples_in_rows(matrix, next(iter(sheets), None), data, known_genes)
    matrix, positions = find_samples(matrix, next(iter(sheets), None), data)
    samples = join(matrix, positions, sheets, data)
    traits = find_traits(matrix, samples.positions, samples.sheet, data, known_genes)
    samples.add_columns(trait_columns(matrix, samples.positions, traits, data), replace=False)
    columns, genes, gene_notes = choose_genes(matrix, traits, data)

    names = pd.Index(samples.names, dtype=object)
    order = np.argsort(names)
    rows, names = samples.positions[order], names[order]
    sheet = samples.sheet.iloc[order].set_axis(names)
    sheet, sheet_notes = tidy_sheet(sheet, data, is_stored=matrix.is_store and not sheets)
    # Depth is then the whole library's, so leaving genes out must not shrink the share.
    is_settled = data.library_size is not None and COUNTED_SHARE in sheet
    with_shares = sheet if is_settled else with_counted_share(sheet, matrix, rows, columns)
    values = matrix.take(rows, columns)
    values = values if streamed else np.asarray(values)
    matrix.refuse_faults(values, rows, columns)
    # Free the blocks before the values are copied again. Arrow would keep their memory for reuse.
    matrix.blocks.clear()
    pa.default_memory_pool().release_unused()

    def place(row: int, column: int) -> str:
        where = matrix.place(rows[row], columns[column])
        return f"{where}, gene {genes.index[column]!r} of sample {names[row]!r}"

    values, kind, value_notes = settle(values, data.values or matrix.kind, place, matrix.doubt)
    sheet = with_shares if kind == "counts" else sheet
    values, merged, repeat_notes = merge_repeats(values, genes, kind)
    notes = (*matrix.notes, *samples.notes, *sheet_notes, *gene_notes, *repeat_notes, *value_notes)
    dataset = cohort_dataset(
        values,
        with_people_from_ids(sheet),
        merged.index,
        kind=kind,
        notes=dict.fromkeys(notes),
        gene_details=dict(merged.items()),
    )
    if assay_genes := len(merged) if data.whole_assay else matrix.assay_genes:
        dataset.attrs[ASSAY_GENES] = assay_genes
    dataset.attrs.update(matrix.origin)
    if data.source:
        dataset.attrs[SOURCE] = data.source
    excluded = sorted({*matrix.excluded, *samples.left_out.get("excluded", ())})
    left_out = samples.left_out | {"excluded": excluded}
    return dataset.assign_attrs({why: ids for why, ids in left_out.items() if ids})
