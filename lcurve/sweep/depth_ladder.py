"""The depths that a first sweep measures: few, round, and close together where curves bend."""

import numpy as np

from lcurve.arrays import row_blocks
from lcurve.cohort.labelled import Cohort

# The depths that people buy.
_ROUND_DEPTHS = np.outer(10 ** np.arange(2, 10), [1, 2, 5]).ravel()
# Scores have mostly levelled off by this many reads for each gene that the assay detects.
_READS_PER_GENE = 200
# Libraries this much deeper than the bend get a depth between the two, as that is where money goes.
_WIDE_GAP = 8


def depth_ladder(n_genes: float, deepest: float) -> list[int]:
    """Up to three round depths, none over half of the `deepest` that will be measured.

    >>> depth_ladder(25_000, 61e6)
    [2000000, 5000000, 20000000]
    >>> depth_ladder(25_000, 20e6)
    [500000, 2000000, 5000000]
    """
    allowed = _ROUND_DEPTHS[deepest / 2 >= _ROUND_DEPTHS]
    if not len(allowed):
        return []

    def nearest(depth: float) -> int:
        return int(np.abs(np.log(allowed / depth)).argmin())

    bend = nearest(_READS_PER_GENE * max(n_genes, 1))
    if deepest >= _WIDE_GAP * allowed[bend]:
        third = nearest(np.sqrt(allowed[bend] * deepest))
    else:
        third = bend - 3
    rungs = {max(rung, 0) for rung in (bend - 1, bend, third)}
    return allowed[sorted(rungs)].tolist()


def detected_genes(cohort: Cohort) -> float:
    """The genes that average a read or more, scaled up for a panel from larger libraries."""
    assert cohort.library_size is not None
    totals = np.zeros(len(cohort.genes))
    for rows in row_blocks(cohort.values):
        totals += cohort.values[rows].sum(axis=0, dtype=np.float64)
    share_of_reads = totals.sum() / cohort.library_size.sum()
    return float((totals >= len(cohort.samples)).sum() / share_of_reads)
