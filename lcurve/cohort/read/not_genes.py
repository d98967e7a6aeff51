"""What stands among the genes and describes the samples instead, such as a survival time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lcurve.arrays import Indices, Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.gene_signs import EDGE, GeneSigns, is_copy
from lcurve.cohort.read.matrix import Matrix, spread
from lcurve.cohort.read.rules import NOT_A_GENE, verdicts
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import data_key, listing

_MOST_GENES = 2000


def find_traits(
    matrix: Matrix,
    samples: Indices,
    sheet: pd.DataFrame,
    data: Data,
    known_genes: Sequence[str] | None = None,
) -> dict[int, str]:
    """The positions and names of the supposed genes that are traits of the samples.

    `known_genes` are a locked model's. It reads no others, so no doubt about those need stop it.
    """
    ids = matrix.columns.index
    if unknown := set(data.annotations or ()).difference(
        ids, matrix.rows.index, matrix.rows.columns, matrix.columns.columns
    ):
        raise InputError(
            f"data.annotations lists {listing(sorted(unknown))}, which {matrix.source} does not "
            "have. Correct or remove those names."
        )
    is_trait = ids.isin(data.annotations or ())
    if matrix.rows_are != "samples" or matrix.may_hold_traits:
        for at in np.flatnonzero(ids.isin(data.columns)):
            values = matrix.glimpse(samples, np.array([at]))[:, 0]
            is_trait[at] |= ids[at] not in sheet or is_copy(values, sheet[ids[at]])
        if data.annotations is None:
            ask = data.genes is None and known_genes is None
            is_judged_trait = _judged(matrix, samples, sheet, ~is_trait, ask=ask)
            is_trait |= is_judged_trait & ~ids.isin(known_genes or ())
    return {at: ids[at] for at in np.flatnonzero(is_trait).tolist()}


def trait_columns(
    matrix: Matrix, samples: Indices, traits: dict[int, str], data: Data
) -> pd.DataFrame:
    """Their values as sheet columns. Logarithms were undone in reading, so those are not kept."""
    if not traits or data.values == "log2_counts":
        return pd.DataFrame(index=range(len(samples)))
    positions = np.array(list(traits))
    values = matrix.take(samples, positions)
    matrix.refuse_faults(values, samples, positions)
    return pd.DataFrame(dict(zip(traits.values(), map(texts, values.T), strict=True)), dtype=object)


def _judged(
    matrix: Matrix, samples: Indices, sheet: pd.DataFrame, is_open: Mask, *, ask: bool
) -> Mask:
    """Apply the rules to both ends of the open positions, and to a spread of the rest."""
    ids, found = matrix.columns.index, np.zeros(len(is_open), dtype=bool)
    seen = np.flatnonzero(is_open)
    seen = np.unique([*seen[:EDGE], *seen[spread(len(seen), _MOST_GENES)], *seen[-EDGE:]])
    seen = seen[[not headings.is_tally(ids[at]) and ids[at] != "" for at in seen]]
    if len(seen) < 3:
        return found
    signs = GeneSigns(matrix, samples, seen, sheet)
    if signs.is_typical.sum() < 2:
        return found
    certain, doubtful = verdicts(NOT_A_GENE, signs)
    if ask and doubtful:
        besides = f" So do {listing(signs.ids[at] for at in certain)}." if certain else ""
        raise InputError(
            f"In {matrix.source}, {listing(signs.ids[at] for at in doubtful)} may describe the "
            f"samples and be no gene, unlike {listing(ids[seen[signs.is_typical]][:3])}: "
            f"{next(iter(doubtful.values()))}.{besides} Among the genes, an outcome would give the "
            f"answer away. List all that are not genes in {data_key('annotations')}, or set that "
            "to false."
        )
    found[seen[list(certain)]] = True
    return found
