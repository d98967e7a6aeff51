"""Recognise a model's own training samples, from digests that hold neither their ids nor values.

Ids are no use: samples get renamed, and a digest of a hospital number is undone by trying every
number. So a sample is known by its values. A *band* is a few genes, and its digest is a one-way
hash of the cells of a fine grid in which the sample's values of those genes fall. Each band has
its own genes and its own shift of the grid, so rounding, or the loss of some genes, spoils only
some of a sample's digests, and one is enough. All digests are kept in one sorted list, which does
not say which belong together.

A coarser grid, or a sketch of random projections, would also find a second measurement of the same
patient. It would then tell anyone with a specimen that its donor took part, and its bits would
give away much of each profile. Here the question can be asked only with the values in hand.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcurve import seeds
from lcurve.arrays import Floats, Indices, Mask, Matrix, row_blocks

CANDIDATE_GENES = 512
"""Bands are drawn from this many genes with the most distinct values, since zeros tell little."""
BITS_IN_BAND = 56
"""A band of very few genes gets a grid that is fine enough for this."""
USUAL_RANGE_IN_SD = 3.5
MOST_CHANCE = 1e-12
"""A digest that a stranger is likelier than this to share is not kept."""
DIGEST_BYTES = 8
_SAMPLES_TO_CHOOSE_GENES = 200


class _Kind(NamedTuple):
    bands: int
    genes: int
    cells: int
    """In a gene's usual range."""


# The first kind outlasts rounding and lost genes. The second knows a sample that is mostly zeros.
_KINDS = (_Kind(bands=32, genes=16, cells=56), _Kind(bands=4, genes=256, cells=4096))


@dataclass(frozen=True, eq=False)
class Membership:
    bands: list[Indices]
    """Each band's genes, by their positions in the cohort."""
    steps: list[Floats]
    shifts: list[Floats]
    """The width and the origin of the grid, for each gene of each band."""
    takes_logs: bool
    digests: NDArray[np.uint64]
    recognisable: int
    """How many training samples have a digest. Few genes, or coarse values, leave some without."""

    @classmethod
    def of(cls, kind: str, versions: Sequence[Matrix], selected: Mask, salt: str) -> Self:
        """`versions` are the training samples as they were read, and then as they were thinned.

        The `salt` shifts the grid, so that two files do not show which samples they share.
        """
        random, takes_logs = seeds.generator("membership", salt), kind != "ready"
        pools = _candidate_genes(versions[0], selected)
        bands, steps, shifts = [], [], []
        for size in _KINDS:
            for pool in islice(cycle(pools), size.bands):
                band = random.permutation(pool)[: size.genes]
                spreads = _spreads(_scaled(versions[0][:, band], takes_logs))
                cells_in_range = max(size.cells, 2 ** (BITS_IN_BAND / len(band)))
                step = USUAL_RANGE_IN_SD * spreads / cells_in_range
                bands.append(band)
                steps.append(step)
                shifts.append(step * random.random(len(band)))

        kept, has_digest = [], np.zeros(len(versions[0]), dtype=bool)
        for version in versions:
            for number, band in enumerate(bands):
                values = _scaled(version[:, band], takes_logs)
                cells = _cells(values, steps[number], shifts[number])
                is_telling = _chance_of_match(values, cells, steps[number]) < MOST_CHANCE
                kept.append(_digests(number, cells[is_telling]))
                has_digest |= is_telling
        digests = np.unique(np.concatenate(kept))
        return cls(bands, steps, shifts, takes_logs, digests, int(has_digest.sum()))

    def can_recognise(self, columns: Indices) -> bool:
        """Whether a matrix with these genes could be seen to hold training samples."""
        return self.recognisable > 0 and len(self._whole_bands(columns)) > 0

    def recognise(self, values: Matrix, columns: Indices) -> Mask:
        """Which rows are training samples. Gene j is in `columns[j]`, or absent if that is −1."""
        is_training = np.zeros(len(values), dtype=bool)
        for number in self._whole_bands(columns):
            of_band = _scaled(values[:, columns[self.bands[number]]], self.takes_logs)
            cells = _cells(of_band, self.steps[number], self.shifts[number])
            is_training |= np.isin(_digests(number, cells), self.digests)
        return is_training

    def _whole_bands(self, columns: Indices) -> list[int]:
        return [number for number, band in enumerate(self.bands) if (columns[band] >= 0).all()]


def _candidate_genes(raw: Matrix, selected: Mask) -> list[Indices]:
    """Among all genes, and among the selected ones, which may be all that a later assay has."""
    some = raw[:: max(len(raw) // _SAMPLES_TO_CHOOSE_GENES, 1)]
    distinct = np.concatenate([_distinct_values(some.T[genes]) for genes in row_blocks(some.T)])
    ranked = np.argsort(-distinct, kind="stable")
    ranked = ranked[: max(int((distinct > 1).sum()), 1)]
    ranked_selected = ranked[selected[ranked]]
    return [genes[:CANDIDATE_GENES] for genes in (ranked, ranked_selected) if len(genes)]


def _distinct_values(by_gene: Matrix) -> Indices:
    ordered = np.sort(by_gene, axis=1)
    return 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)


def _scaled(raw: Matrix, takes_logs: bool) -> Floats:
    # A cohort is held in single precision, and new samples may be read in double.
    values = raw.astype(np.float32).astype(np.float64)
    return np.log2(1 + values) if takes_logs else values


def _spreads(values: Floats) -> Floats:
    spreads = np.ma.masked_invalid(values).std(axis=0).filled(0)
    return np.where(spreads > 0, spreads, 1.0)


def _cells(values: Floats, steps: Floats, shifts: Floats) -> Floats:
    """Whole numbers. A gap has a cell of its own."""
    cells = np.floor((values + shifts) / steps)
    return np.where(np.isnan(cells), np.inf, cells)


def _chance_of_match(values: Floats, cells: Floats, steps: Floats) -> Floats:
    """For each sample, the chance that a stranger falls in the same cell of every gene.

    A cell is as likely as the other training samples show, and at least as its width implies.
    """
    chance = np.ones(len(values))
    spreads = _spreads(values)
    _, different_genes = np.unique(np.nan_to_num(values), axis=1, return_index=True)
    for gene in different_genes.tolist():
        _, cell, sizes = np.unique(cells[:, gene], return_inverse=True, return_counts=True)
        seen = (sizes[cell] - 1) / max(len(values) - 1, 1)
        # Values of one decimal place fill only some cells of a finer grid.
        gaps = np.diff(np.unique(values[np.isfinite(values[:, gene]), gene]))
        resolution = max(steps[gene], gaps.min()) if len(gaps) else np.inf
        implied = resolution / (USUAL_RANGE_IN_SD * spreads[gene])
        chance *= np.maximum(seen, min(implied, 1))
    return chance


def _digests(band: int, cells: Floats) -> NDArray[np.uint64]:
    prefix = band.to_bytes(2, "little")
    rows = np.ascontiguousarray(cells, dtype="<f8")
    hashed = (hashlib.blake2b(prefix + row.tobytes(), digest_size=DIGEST_BYTES) for row in rows)
    return np.frombuffer(b"".join(each.digest() for each in hashed), dtype="<u8")
