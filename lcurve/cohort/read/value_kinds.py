"""What kind of values a matrix holds, and whether they can be of that kind."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy import sparse

from lcurve.arrays import Floats, Mask, Rows, row_blocks
from lcurve.cohort.dataset import ASSAY_GENES
from lcurve.cohort.read.matrix import spread
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.text import counted, data_key

Place = Callable[[int, int], str]

NOT_COUNTS = ("linear", "proportions", "ready")

# Totals over two million genes still fit in 64 bits, and no logarithm of a real count is larger.
_MOST_READS = 2**40
LARGEST_LOG = 40
_LARGEST_VALUE = float(np.finfo(np.float32).max)
# Tables are often cut to their 2,000 or 5,000 most variable genes; transcriptomes have more.
_LARGEST_PANEL = 5000
# Among many genes, a model finds even this small a difference in scale between classes.
_EQUAL_TOTALS = 1.1
# A size factor from fewer markers than this may as well be the disease.
_FEWEST_GENES_TO_SCALE = 20
_LARGEST_TARGETED_PANEL = 100
# The mean correlation between markers, from which the amount of material may drive them all.
_MOVING_TOGETHER = 0.3
# No library has so many reads. Sums of base coverage and of intensities do.
_LARGEST_LIBRARY = 1e9
_JUDGED_VALUES = 2**20
_LAST_CYCLE = 50
_UNDETECTED = 999
_LARGEST_PERCENTAGE = 101  # allowing for rounding
_NO_PROPORTION = '{:g} is neither a fraction nor a percentage. Try values = "linear".'


@dataclass(frozen=True)
class Traits:
    """What the values of each row are like."""

    is_whole: Mask
    is_share: Mask
    is_signed: Mask
    is_mostly_tiny: Mask
    is_constant: Mask


def traits_of(values: Floats) -> Traits:
    count = np.maximum((~np.isnan(values)).sum(axis=1), 1)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return Traits(
        is_whole=~np.any(values % 1 > 0, axis=1),
        is_share=~((low < 0) | (high > 1)),
        is_signed=(values < 0).sum(axis=1) / count > 0.2,
        is_mostly_tiny=(np.abs(values) < 0.01).sum(axis=1) / count > 0.8,
        is_constant=~(high > low),
    )


def compact_sparse(values: Any, kind: str | None) -> Any:
    """`compact` for a sparse matrix, whose zeros mean the same in every kind."""
    packed = sparse.csr_array(values)
    content = compact(packed.data, kind)
    return sparse.csr_array((content, packed.indices, packed.indptr), packed.shape)


def compact(values: NDArray[Any], kind: str | None) -> NDArray[Any]:
    """Counts as integers. Anything amiss is left as it is, for `settle` to report."""
    if kind == "log2_counts":
        is_log = (values >= 0) & (values <= LARGEST_LOG)
        counts = np.exp2(values.clip(0, LARGEST_LOG), dtype=np.float64) - 1
        values = np.where(is_log, counts, np.where(values > 0, np.inf, values))
    if kind in NOT_COUNTS or not values.size:
        return values
    if not (values.min() >= 0 and (most := values.max()) <= _MOST_READS):
        return values
    whole = (np.rint(values) if kind and values.dtype.kind == "f" else values).astype(
        np.uint32 if most < 2**32 - 1 else np.int64
    )
    return whole if kind or np.array_equal(whole, values) else values


def settle(
    values: NDArray[Any], declared: str | None, place: Place, doubt: str | None = None
) -> tuple[NDArray[Any], str, list[str]]:
    """The checked values in their final type, their kind, and a note if that was inferred."""

    def refuse(is_wrong: Callable[[NDArray[Any]], NDArray[np.bool_]], fault: str) -> None:
        for rows in row_blocks(values):
            if (wrong := is_wrong(values[rows])).any():
                row, column = np.argwhere(wrong)[0]
                value = values[rows][row, column]
                raise InputError(f"{place(rows.start + row, column)}: {fault.format(value)}")

    kind, notes = declared, []
    if kind is None:
        kind, reason = _inferred(values, doubt)
        notes = [f'The values {reason}, so they are taken as values = "{kind}".']
        if kind == "ready" and _are_logs_of_counts(values[0]):
            notes.append('They look like log2(count + 1): values = "log2_counts" gives the counts.')
    if values.dtype == np.uint32 and kind in ("counts", "log2_counts"):
        return values, "counts", notes

    if kind == "log2_counts":
        refuse(np.isposinf, 'the value is too large for log2(count + 1). Try values = "counts".')
    refuse(lambda block: np.abs(block) > _LARGEST_VALUE, "{:g} is not a usable number. Correct it.")
    if kind != "ready":
        what = "a linear value" if kind in NOT_COUNTS else "a read count"
        remedy = 'Correct it, or set values = "ready" if these are normalised values.'
        refuse(lambda block: block < 0, f"{{:g}} is negative, which {what} cannot be. {remedy}")
    if kind == "proportions":
        refuse(lambda block: block > _LARGEST_PERCENTAGE, _NO_PROPORTION)
    if kind in NOT_COUNTS:
        return values if values.dtype.kind == "f" else values.astype(np.float64), kind, notes
    refuse(
        np.isnan,
        'the count is missing. Write 0 if there were no reads, or set values = "linear" to have '
        "missing values imputed.",
    )
    refuse(lambda block: block > _MOST_READS, "{:g} is too large for a read count. Correct it.")
    counts = np.empty(values.shape, dtype=np.uint32 if values.max() < 2**32 - 1 else np.int64)
    for rows in row_blocks(values):
        counts[rows] = np.rint(values[rows])
    return counts, "counts", notes


def kind_of_amounts(values: NDArray[Any]) -> str:
    """Intensities and concentrations are never reads, but a table may hold their logarithms."""
    are_linear = (values > LARGEST_LOG).any() and not (values < 0).any()
    return "linear" if are_linear else "ready"


def may_be_panel(dataset: xr.Dataset, data: Data) -> bool:
    """Whether the reads in the matrix may be a small part of those that were sequenced."""
    genes = dataset.sizes["gene"]
    is_settled = data.library_size is not None or dataset.attrs.get(ASSAY_GENES) == genes
    return dataset.attrs["values"] == "counts" and genes <= _LARGEST_PANEL and not is_settled


def needs_scaling(values: Rows, scale: bool | None) -> tuple[bool, list[str]]:
    """Whether linear values are to be divided by size factors, and a note."""
    totals = np.concatenate([np.nansum(values[rows], 1, float) for rows in row_blocks(values)])
    if scale or totals.max() <= _EQUAL_TOTALS * totals.min():
        return bool(scale), []
    differ = f"The samples' totals run from {totals.min():,.4g} to {totals.max():,.4g}"
    if scale is False:
        return False, [f"{differ} and are not scaled, so a model may learn that difference."]
    if is_targeted_panel(values) and not _move_together(values):
        return False, [
            f"The values are taken as the concentrations of a panel of {values.shape[1]}, and get "
            "no size factor. Set data.scale = true if they depend on the amount of material."
        ]
    if values.shape[1] < _FEWEST_GENES_TO_SCALE:
        raise InputError(
            f"{differ}, and with {counted(values.shape[1], 'gene')} that may be the amount of "
            f"material or the biology. Set {data_key('scale')} to true to remove the difference, "
            "or to false to keep it."
        )
    return True, [
        f"{differ}, so each sample is divided by a size factor. Set data.scale = false if the "
        "values are already comparable."
    ]


def is_targeted_panel(values: Rows) -> bool:
    """Whether there are few features, most of them found in most samples."""
    if values.shape[1] > _LARGEST_TARGETED_PANEL:
        return False
    zeros = sum(int((values[rows] == 0).sum()) for rows in row_blocks(values))
    return 2 * zeros < values.shape[0] * values.shape[1]


def _move_together(values: Rows) -> bool:
    """Whether the features rise and fall as one. Ranks allow each its own unit and skew."""
    table = pd.DataFrame(np.concatenate([values[rows] for rows in row_blocks(values)]))
    correlations = table.rank().corr().to_numpy()[np.triu_indices(table.shape[1], 1)]
    known = correlations[np.isfinite(correlations)]
    return len(known) > 0 and known.mean() >= _MOVING_TOGETHER


def refuse_constant(values: Rows) -> None:
    low = high = values[:1]
    for rows in row_blocks(values):
        block = values[rows]
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        if (high > low).any():
            return
    if len(values) > 1:
        raise InputError(
            "No gene varies: every sample has the same values, so there is nothing to learn from. "
            "Check that the matrix is the right file."
        )


def _are_logs_of_counts(row: NDArray[Any]) -> bool:
    """Judged on small values, since the rounding of a large logarithm hides whole numbers."""
    counts = np.exp2(row[(row > 0) & (row < 8)]) - 1
    return len(np.unique(counts)) >= 10 and np.allclose(counts, np.rint(counts), rtol=0, atol=0.02)


def _inferred(values: NDArray[Any], doubt: str | None) -> tuple[str, str]:
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    are_whole = values.dtype.kind != "f" or all(
        np.array_equal(values[rows], np.rint(values[rows]), equal_nan=True)
        for rows in row_blocks(values)
    )
    if (
        most == _UNDETECTED
        and not are_whole
        and not ((values > _LAST_CYCLE) & (values < most)).any()
    ):
        raise InputError(
            f"The values look like qPCR cycles, with {_UNDETECTED} for a well that failed. "
            f"Write 40 in its place and set {data_key('values')} to ready, or give the "
            "instrument's long table."
        )
    # Whole numbers with a negative among them are faulty counts, unless they are copy-number calls.
    if are_whole and least < 0 and not (least >= -2 and most <= 2):
        return "counts", "are whole numbers"
    if not least >= 0:
        return "ready", "include negative numbers"
    if not are_whole and most <= LARGEST_LOG:
        return "ready", "have decimals and are small"

    some = values[spread(len(values), max(8, _JUDGED_VALUES // values.shape[1]))].astype(float)
    totals = np.nansum(some, axis=1)
    if _are_per_million(totals, values.shape[1]):
        return "linear", "add up to a million in every sample, as TPM and CPM do and reads do not"
    if are_whole or (_are_mostly_whole(some) and not np.isnan(some).any()):
        if doubt := doubt or _why_not_reads(some, totals):
            raise _ambiguous(f"The values look like counts, but may not be reads: {doubt}.")
        if are_whole:
            return "counts", "are whole numbers"
        return "counts", "are often whole, as the estimated counts of Salmon and RSEM are"
    if _may_be_rescaled_reads(some, totals):
        raise _ambiguous(
            "The values have decimals throughout, but their zeros and unequal totals of millions "
            "are those of reads, as in tximport's scaled counts."
        )
    return "linear", "have decimals and are too large to be logarithms"


def _ambiguous(cause: str) -> InputError:
    return InputError(
        f"{cause} Set {data_key('values')} to counts if each unit is one read, or to linear to "
        "use them without a depth."
    )


def _are_per_million(totals: Floats, genes: int) -> bool:
    """Rounding moves a total a little, and mostly down, as does dropping the rarest genes."""
    rounding = 1 + 2 * np.sqrt(genes)
    lost = 0.1e6 if len(totals) >= 6 else rounding + genes / 10
    return bool(((totals >= 1e6 - lost) & (totals <= 1e6 + rounding)).all())


def _are_mostly_whole(values: Floats) -> bool:
    """An estimated count is whole wherever no read is shared with another gene."""
    # In normalised counts, the sample that the others were scaled to is whole throughout.
    has_fractions = (values % 1 > 0).any(axis=1)
    if 2 * has_fractions.sum() < len(values):
        return True
    positive = values[has_fractions][values[has_fractions] > 0]
    fractions = positive[positive % 1 > 0]
    # A floor or ceiling is whole, and so is a large number that was cut to a few digits.
    telling = positive[(positive > positive.min()) & (positive <= fractions.max())] % 1
    if len(telling) < 30:
        return 2 * len(fractions) < len(positive)
    whole, by_chance = (telling == 0).mean(), np.isclose(telling, 0.3, atol=1e-4).mean()
    return bool(whole >= 0.25 or whole >= max(0.08, 10 * by_chance))


def _why_not_reads(values: Floats, totals: Floats) -> str | None:
    whole = np.rint(values[values > 0]).clip(max=_MOST_READS).astype(np.int64)
    if (factor := np.gcd.reduce(whole)) >= 25 and len(np.unique(whole[:1000])) >= 10:
        return f"all are multiples of {factor}, as sums of base coverage are"
    if np.median(totals) > _LARGEST_LIBRARY and values.shape[1] >= 20:
        return (
            f"a sample holds {np.median(totals):,.0f}, as sums of base coverage or intensities do"
        )
    if _share_of_small(values) < 0.02:
        return "genes that are 0 in some samples are never small in others, as in base coverage"
    return None


def _share_of_small(values: Floats) -> float:
    """Where reads are so few that some samples have none, others have a handful."""
    totals = np.nansum(values, axis=1)
    sound = values[2 * totals >= np.median(totals)]  # a failed library is 0 in any gene
    rare = sound[:, (sound == 0).any(axis=0) & (sound > 0).any(axis=0)]
    reads = rare[rare > 0]
    return float((reads < 10).mean()) if len(reads) >= 200 and rare.shape[1] >= 20 else np.nan


def _may_be_rescaled_reads(values: Floats, totals: Floats) -> bool:
    """Any normalisation would have made the samples' upper quartiles alike."""
    if not (2e6 < np.median(totals) < _LARGEST_LIBRARY and _share_of_small(values) >= 0.1):
        return False
    low, high = np.percentile(
        [np.percentile(row[row > 0], 75) for row in values if (row > 0).any()], [10, 90]
    )
    return bool(high > 1.5 * low)
