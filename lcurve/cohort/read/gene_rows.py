"""Which rows of a matrix are genes, which of them are kept, and what repeated ids mean."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lcurve.arrays import row_blocks
from lcurve.cohort.gene_ids import GeneIds
from lcurve.cohort.read.headings import gene_detail, is_decoy, is_tally, is_trait, plain
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.settings import PROTEIN_CODING, Data
from lcurve.errors import InputError
from lcurve.text import counted, listing

_NO_SYMBOL = ("NA", "<NA>", "NaN", "#N/A", "-", "--", "---", ".", "?")
_MONTH = "(jan|feb|mar|mrz|mär|apr|ma[iy]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
# SEPT2 and MARCH1 as spreadsheets rewrite them, and RIKEN's 2310009E13 as a number.
_MANGLED = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}([-./ ]\d+)?|{_MONTH}[-/ ](0\d|[1-9]\d)|\d{{4}}-\d\d-\d\d( [\d:]+)?"
    r"|\d\d?[-./]\d\d?[-./]\d\d(\d\d)?|\d[.,]\d+e\+\d+",
    re.IGNORECASE,
)


def choose_genes(
    matrix: Matrix, traits: Collection[int], data: Data
) -> tuple[NDArray[np.intp], pd.DataFrame, list[str]]:
    """The positions of the genes to keep, sorted by id; their details; and notes."""
    found, source = matrix.columns, matrix.source
    ids = found.index.to_numpy(dtype=object, copy=True)
    for name in found.columns:
        if plain(name) == "entrezgeneid":  # cBioPortal gives some genes no symbol
            ids = np.where((ids == "") | (ids == "NA"), found[name], ids)
    details = {gene_detail(name): found[name].to_numpy() for name in reversed(found.columns)}
    details.pop(None, None)
    genes = pd.DataFrame(details, index=pd.Index(ids, dtype=object), dtype=object)

    notes = []
    summary = np.array([is_tally(gene) or is_trait(gene) for gene in ids], dtype=bool)
    summary[list(traits)] = True
    if summary.any():
        notes.append(f"Left out what is not a gene: {listing(sorted(set(ids[summary])))}.")
    if traits and data.annotations is None:
        notes.append("If any is a gene, list the others in data.annotations, or set it to false.")
    # One NA may be a gene. Several are rows for which no symbol was found.
    nameless = ids == ""
    for word in _NO_SYMBOL if data.annotations is None else ():
        nameless |= (is_word := ids == word) & (is_word.sum() > 1)
    if nameless.any():
        notes.append(f"Left out {counted(ids[nameless], 'gene')} with no id.")
    # A store opens whole, with whatever was kept when it was made.
    keeps_decoys = matrix.is_store or data.annotations is False
    decoys = np.array([is_decoy(gene) and not keeps_decoys for gene in ids], dtype=bool)
    if decoys.any():
        notes.append(f"Left out decoys and contaminants: {listing(ids[decoys], 4)}.")
    keep = ~summary & ~nameless & ~decoys
    if data.genes is not None:
        wanted, absent = _wanted(genes, data, source)
        if (keep & ~wanted).any():
            notes.append(f"data.genes keeps {(keep & wanted).sum():,} of {keep.sum():,} genes.")
        if absent:
            notes.append(f"The matrix lacks {len(absent):,} of data.genes: {listing(absent)}.")
        keep &= wanted
    if not keep.any():
        which = "genes" if data.genes is None else "genes of data.genes"
        raise InputError(
            f"{source} holds no {which}. Its ids look "
            f"like {listing(ids[:3])}. Check the file, and that any list uses the same kind of id."
        )
    if mangled := _mangled(ids[keep]):
        notes.append(
            "Some gene ids look like dates or numbers that a spreadsheet made of names such as "
            f"SEPT2 or MARCH1: {listing(mangled)}. They are kept as they are; a panel will not "
            "find them."
        )
    positions = np.flatnonzero(keep)
    positions = positions[pc.sort_indices(pa.array(ids[positions])).to_numpy()]
    return positions, genes.iloc[positions], notes


def merge_repeats(
    values: NDArray[Any], genes: pd.DataFrame, kind: str
) -> tuple[NDArray[Any], pd.DataFrame, list[str]]:
    """One column for each id: the sum of counts or linear values, the mean of ready ones."""
    repeats = genes.index.duplicated()
    if not repeats.any():
        return values, genes, []
    values, starts = np.asarray(values), np.flatnonzero(~repeats)
    sizes = np.diff(starts, append=len(genes))
    is_wide = kind == "counts" and int(values.max()) * int(sizes.max()) >= 2**32
    merged = np.empty((len(values), len(starts)), dtype=np.int64 if is_wide else values.dtype)
    for rows in row_blocks(values):
        merged[rows] = values[rows, starts]
    for at in np.flatnonzero(sizes > 1):
        # Sorted, so that the rounding does not depend on the order of the file.
        copies = np.sort(values[:, starts[at] : starts[at] + sizes[at]], axis=1)
        if kind == "counts":
            merged[:, at] = copies.sum(axis=1, dtype=np.int64)
            continue
        present = (~np.isnan(copies)).sum(axis=1)
        divisor = np.where(present == 0, np.nan, present if kind == "ready" else 1)
        merged[:, at] = np.nansum(copies, axis=1) / divisor
    names = genes.index[repeats].unique()
    verb = "averaged" if kind == "ready" else "added up"
    note = f"The values of {counted(names, 'repeated gene id')} were {verb}: {listing(names)}."
    ordered = genes.sort_values(list(genes.columns)) if genes.shape[1] else genes
    return merged, ordered[~ordered.index.duplicated()].sort_index(), [note]


def _wanted(genes: pd.DataFrame, data: Data, source: str) -> tuple[NDArray[np.bool_], list[str]]:
    assert data.genes is not None
    if data.genes in (PROTEIN_CODING, [PROTEIN_CODING]):
        if "gene_type" not in genes:
            raise InputError(
                f"data.genes is {PROTEIN_CODING!r}, but {source} does not give the genes' types. "
                "Give a file that lists the protein-coding genes instead."
            )
        return np.array([plain(kind) == "proteincoding" for kind in genes["gene_type"]]), []
    ids = GeneIds(genes.index, genes.get("gene_name", ()))
    positions, absent = ids.select(data.genes, encoding=data.encoding)
    return np.isin(np.arange(len(ids)), positions), absent


def _mangled(ids: NDArray[np.object_]) -> list[str]:
    """
    >>> _mangled(np.array(["2-Sep", "Mar-01", "44621", "SEPT2", "DEC1", "TP53"], dtype=object))
    ['2-Sep', '44621', 'Mar-01']
    """
    numbers = [gene for gene in ids if gene.isascii() and gene.isdigit()]
    # A date's serial number stands out only among ids that are not numbers themselves.
    serials = [gene for gene in numbers if len(gene) == 5 and "36000" < gene < "50000"]
    if 2 * len(numbers) >= len(ids):
        serials = []
    return sorted({*serials, *filter(_MANGLED.fullmatch, ids)})
