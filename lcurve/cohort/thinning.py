"""Shallower sequencing, imitated by keeping each read with the same probability."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lcurve import seeds, text
from lcurve.depths import FULL, depth_label
from lcurve.errors import InputError

# Workers thin, and need none of the readers.
if TYPE_CHECKING:
    from lcurve.cohort.labelled import Cohort


class Draw(NamedTuple):
    """One random thinning of a whole cohort."""

    depth: float
    number: int

    @classmethod
    def of_fold(cls, depth: float, fold: int, draws: int) -> Self:
        """Folds take the draws in turn. Full depth has only one."""
        return cls(depth, 0 if depth == FULL else fold % draws)


def thin(
    counts: NDArray[Any],
    samples: Iterable[str],
    depth: float,
    seed: int,
    library_size: NDArray[np.int64] | None = None,
    *,
    draw: int = 0,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The counts that `depth` reads a sample would have given, and the reads each then has.

    A sample's draw depends on its id and not on its row, so any block of rows may be thinned
    alone. A sample that is already shallower stays whole. `library_size` gives each sample's total
    reads when `counts` holds only some genes; the reads returned are on that scale. Each `draw` is
    independent of the others.

    >>> thinned, reads = thin(np.array([[600, 400], [3, 4]]), ["deep", "shallow"], 100, seed=1)
    >>> thinned[1].tolist(), bool(70 < reads[0] < 130)
    ([3, 4], True)
    """
    counted = counts.sum(axis=1, dtype=np.int64)
    reads = np.array(counted if library_size is None else library_size, dtype=np.int64)
    if math.isinf(depth):
        return counts, reads
    thinned = np.zeros(counts.shape, dtype=thinned_dtype(depth))
    # The first draw's stream has no number, as in the stored cubes that have only that one.
    draw_key = [draw] if draw > 0 else []
    for row, sample in enumerate(samples):
        library = int(reads[row])
        if library <= depth:
            thinned[row] = counts[row]
            continue
        random = seeds.generator(seed, "thin", sample, depth, *draw_key)
        thinned[row] = kept = random.binomial(counts[row].astype(np.int64), depth / library)
        reads[row] = kept.sum() + random.binomial(library - counted[row], depth / library)
    return thinned, reads


def thinned_dtype(depth: float) -> np.dtype[Any]:
    """The smallest type for a count at this depth, were all of a sample's reads in one gene."""
    # By Bernstein's inequality a draw exceeds this with probability below 1e-30.
    most = depth + 12 * math.sqrt(depth) + 50
    return np.dtype(np.uint16 if most < 2**16 else np.uint32 if most < 2**32 else np.int64)


def check_depths(cohort: "Cohort", depths: Iterable[float]) -> None:
    """Refuse a depth that thinning cannot give."""
    for depth in sorted(filter(math.isfinite, depths)):
        if cohort.library_size is None:
            raise InputError(
                f"Depth {depth_label(depth)} needs raw read counts, but the values are "
                f'{cohort.kind!r}. Use depth = ["full"], or give counts. Under [data], values = '
                '"counts" rounds expected counts, and "log2_counts" undoes log2(count + 1).'
            )
        if cohort.may_be_panel:
            raise InputError(
                f"Depth {depth_label(depth)} needs the size of the libraries, but the matrix has "
                f"only {text.counted(cohort.genes, 'gene')} and may be a panel cut from larger "
                "ones. If so, name the sheet's column of total reads in data.library_size. If "
                "these genes are all that was sequenced, as in miRNA-seq or a targeted assay, set "
                "data.whole_assay = true."
            )
        short = int((cohort.library_size < depth).sum())
        if 2 * short > len(cohort.samples):
            deepest = np.sort(cohort.library_size)[len(cohort.samples) // 2]
            raise InputError(
                f"Depth {depth_label(depth)} is more than {short:,} of the "
                f"{len(cohort.samples):,} samples have, and reads cannot be added. Choose a depth "
                f'up to the median library, {deepest:,} reads, or "full". If the matrix holds only '
                "a panel of genes, name the sheet's column of total reads in data.library_size."
            )


def shallow_samples(cohort: "Cohort", depths: Iterable[float]) -> list[str]:
    """A note for each depth that some libraries do not reach."""
    if cohort.library_size is None:
        return []
    short = {depth: cohort.samples[cohort.library_size < depth] for depth in depths}
    return [
        f"Depth {depth_label(depth)} is not reached by {text.counted(names)}, used whole: "
        f"{text.listing(names, 5)}."
        for depth, names in short.items()
        if len(names) and math.isfinite(depth)
    ]
