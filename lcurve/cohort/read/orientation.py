"""Which axis of a matrix holds the samples, and which of its columns holds the rows' ids."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import pandas as pd

from lcurve.cohort.read import headings
from lcurve.cohort.read.axis_signs import AxisSigns, Side
from lcurve.cohort.read.formats.grid import is_counting
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.read.rules import axis_votes
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted, data_key, listing

# Ids of genes may repeat or be absent here and there. Categories repeat all over.
_NEARLY_ALL = 0.8
_CATEGORIES = 0.5
_MOST_LONG_COLUMNS = 20
_MOST_REPLICATES = 4


def with_samples_in_rows(
    matrix: Matrix, sheet: Sheet | None, data: Data, known_genes: Sequence[str] | None
) -> Matrix:
    _refuse_long(matrix)
    is_open = data.gene_column is None and matrix.rows_are != "samples"
    if is_open and _distinct(matrix.rows.index) <= _CATEGORIES:
        is_categories = not headings.names_genes(matrix.rows.index.name or "")
        matrix = _with_other_ids(matrix, "repeats like a category") if is_categories else matrix
    rows_are = (
        matrix.rows_are or data.rows or _by_rules(AxisSigns(matrix, sheet, data, known_genes))
    )
    if rows_are == "samples":
        if data.gene_column is None and _distinct(genes := matrix.columns.index) <= _CATEGORIES:
            raise InputError(
                f"The {counted(genes, 'gene')} of {matrix.source} have few different ids: "
                f"{listing(genes.unique(), 3)}. Name their column in {data_key('gene_column')}, "
                f"or set {data_key('rows')} if these are not the genes."
            )
        return matrix
    if is_open:
        if len(matrix.rows) > 2 and is_counting(list(matrix.rows.index)):
            matrix = _with_other_ids(matrix, "only numbers the rows")
        _refuse_repeating_ids(matrix)
    return matrix.transposed()


def _by_rules(signs: AxisSigns) -> Side:
    votes, matrix = axis_votes(signs), signs.matrix
    if len(votes) == 1:
        return next(iter(votes))
    rows = f"{counted(matrix.rows, 'row')} ({listing(matrix.rows.index[:3])})"
    doubt = f"Nothing in {matrix.source} shows whether its {rows} are genes or samples."
    if votes:
        doubt = (
            f"In {matrix.source}, the {rows} are genes by {votes['genes']}, but samples by "
            f"{votes['samples']}."
        )
    raise InputError(f"{doubt} Set {data_key('rows')}, or give a sample sheet.")


def _refuse_long(matrix: Matrix) -> None:
    """A long table under unknown headings: two columns of ids repeat, and are crossed."""
    rows = matrix.rows
    if matrix.rows_are is not None or len(matrix.columns) > _MOST_LONG_COLUMNS:
        return
    named = [(rows.index.name or "column_1", rows.index), *rows.items()]
    # An id for each row makes it a matrix with categories, unless that only names the wells.
    if any(_distinct(cells) > _CATEGORIES and not _is_well(name) for name, cells in named):
        return
    codes = [(name, pd.factorize(cells)[0]) for name, cells in named]
    repeating = [(name, each) for name, each in codes if 2 <= each.max() + 1 <= len(rows) / 2]
    for (first, ours), (second, theirs) in combinations(repeating, 2):
        pairs = len(set(zip(ours, theirs, strict=True)))
        is_crossed = pairs >= _NEARLY_ALL * (ours.max() + 1) * (theirs.max() + 1)
        if is_crossed and pairs >= len(rows) / _MOST_REPLICATES:
            raise InputError(
                f"{matrix.source} is a long table, with a row for each {first!r} and {second!r}. "
                "Head its three columns 'sample', 'feature' and 'value', or pivot it into a matrix."
            )


def _is_well(heading: str) -> bool:
    return re.search("well|chamber|^pos(ition)?$", headings.plain(heading)) is not None


def _distinct(ids: pd.Index | pd.Series) -> float:
    return len(set(ids) - {""}) / len(ids)


def _other_ids(matrix: Matrix) -> list[str]:
    """The annotations that tell the rows apart, likeliest ids first."""
    names = [
        name
        for name, cells in matrix.rows.items()
        if _distinct(cells) >= _NEARLY_ALL
        and (headings.names_ids(name) or not headings.is_annotation(name))
    ]
    return sorted(names, key=lambda name: not headings.names_ids(name))


def _with_other_ids(matrix: Matrix, why: str) -> Matrix:
    if not (names := _other_ids(matrix)):
        return matrix
    first = matrix.rows.index.name or "column_1"
    rows = matrix.rows.assign(**{first: matrix.rows.index}).set_index(names[0])
    notes = [note for note in matrix.notes if repr(names[0]) not in note]
    note = f"The rows' ids are those of {names[0]!r}, since {first!r} {why}."
    return replace(matrix, rows=rows, notes=[*notes, note])


def _refuse_repeating_ids(matrix: Matrix) -> None:
    """Adding up a few repeats is routine. Losing a large share of the rows is the user's choice."""
    ids, others = matrix.rows.index, _other_ids(matrix)
    name, share = ids.name or "", _distinct(ids)
    least = _NEARLY_ALL if others and not headings.names_genes(name) else _CATEGORIES
    if share < least or share <= _CATEGORIES:
        other = f", such as {others[0]!r}" if others else ""
        same = f", or {name!r} itself to have its repeats merged" if name else ""
        raise InputError(
            f"The {counted(ids, 'row')} of {matrix.source} have only "
            f"{counted(set(ids) - {''}, 'different id')} in the column {name!r}: "
            f"{listing(ids.unique(), 3)}. Name the column of gene ids in "
            f"{data_key('gene_column')}{other}{same}."
        )
