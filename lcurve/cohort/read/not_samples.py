"""What stands among the samples and is none: other measures of them, and statistics."""

from dataclasses import replace

import numpy as np

from lcurve.arrays import Floats, Indices, Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.matrix import Matrix, spread
from lcurve.cohort.read.measures import around_sheet_ids, by_kind, one_measure
from lcurve.cohort.read.rules import NOT_A_SAMPLE, verdicts
from lcurve.cohort.read.sample_ids import best_link
from lcurve.cohort.read.sample_signs import SampleSigns
from lcurve.cohort.read.value_kinds import traits_of
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import data_key, listing

_GLIMPSE = 2**21
_MOST_GENES = 2000


def find_samples(matrix: Matrix, sheet: Sheet | None, data: Data) -> tuple[Matrix, Indices]:
    """The matrix with its samples' plain ids, and the positions of those that may be samples."""
    ids = list(matrix.rows.index)
    is_sample = ~matrix.rows.index.isin(data.annotations or ())
    if matrix.rows_are == "samples":
        return matrix, np.flatnonzero(is_sample)
    matrix = _with_doubt_of_reads(matrix)
    if sheet is not None:
        matches = len(best_link(ids, sheet, data.sample_column))
        if 2 * matches > min(len(ids), len(sheet.cells)):
            return matrix, np.flatnonzero(is_sample)  # the sheet says which they are
    genes = spread(len(matrix.columns), min(_MOST_GENES, max(20, _GLIMPSE // len(ids))))
    values = matrix.glimpse(np.arange(len(ids)), genes)
    traits = traits_of(values)
    measures = around_sheet_ids(ids, sheet, data) if sheet else by_kind(ids, traits)
    if measures:
        return one_measure(matrix, measures, traits, data)
    if sheet is None:
        is_sample &= [not headings.is_annotation(name) for name in ids]
        if data.annotations is None and is_sample.any():
            rest = np.flatnonzero(is_sample)
            is_sample[rest] = ~_are_statistics(
                [ids[at] for at in rest], values[rest], matrix.source
            )
    if not is_sample.any():
        raise InputError(
            f"{matrix.source} holds statistics, such as {listing(ids, 4)}, and no samples. Give "
            f"the matrix that they were computed from, or set {data_key('annotations')} to false."
        )
    if others := list(dict.fromkeys(matrix.rows.index[~is_sample])):
        note = (
            f"Left out what describes the genes and is not a sample: {listing(others)}. If that is "
            "wrong, list what does in data.annotations, or set it to false."
        )
        matrix = replace(matrix, notes=[*matrix.notes, note])
    return matrix, np.flatnonzero(is_sample)


def _are_statistics(ids: list[str], values: Floats, source: str) -> Mask:
    certain, doubtful = verdicts(NOT_A_SAMPLE, SampleSigns(ids, values))
    if doubtful:
        raise InputError(
            f"In {source}, {listing(ids[at] for at in doubtful)} may describe the genes: "
            f"{next(iter(doubtful.values()))}. List what is not a sample in "
            f"{data_key('annotations')}, or set that to false; or give a sample sheet."
        )
    return np.isin(np.arange(len(ids)), list(certain))


def _with_doubt_of_reads(matrix: Matrix) -> Matrix:
    """Intensities are often whole numbers, and then only the headings show that they are."""
    tests = (
        (matrix.rows.index, headings.names_intensity, "the samples are headed as intensities"),
        (matrix.columns.index, headings.is_protein_id, "the ids are those of proteins"),
    )
    for ids, test, doubt in tests:
        some = ids[spread(len(ids), 50)]
        if 4 * sum(map(test, some)) > len(some):
            return replace(matrix, doubt=matrix.doubt or doubt)
    return matrix
