"""Telling relative abundances, such as a microbiome's, from other values."""

import numpy as np
import xarray as xr

from lcurve.arrays import Rows, row_blocks
from lcurve.cohort.settings import Data

_FEWEST_PARTS = 10
_ROUNDING = 0.01
# Tables often leave out rare or unclassified species, so totals may fall short of the whole.
_LEAST_TOTAL = 0.8
_LEAST_SMALL_PARTS = 0.6


def with_proportions_recognised(dataset: xr.Dataset, data: Data) -> xr.Dataset:
    """The cohort as a new sweep file should declare it, where `data` has left its values open.

    The reader does not infer this kind, since a file that says nothing must keep its meaning.
    """
    read_as = dataset.attrs["values"]
    if data.values or read_as == "counts" or not are_proportions(dataset["expression"].data):
        return dataset
    notes = [note for note in dataset.attrs["notes"] if f'values = "{read_as}"' not in note]
    notes.append('The values are shares of a whole, so they are taken as values = "proportions".')
    return dataset.assign_attrs(values="proportions", notes=notes)


def are_proportions(values: Rows) -> bool:
    """Whether each sample's values are shares of 1, or of 100, and most of them small ones.

    >>> shares = np.array([[60, 30, 5, 2, 1, 1, 1, 0, 0, 0.0]])
    >>> are_proportions(shares), are_proportions(shares / 100), are_proportions(shares / 10)
    (True, True, False)
    """
    n_parts = values.shape[1]
    if n_parts < _FEWEST_PARTS:
        return False
    totals, n_small = [], 0
    for rows in row_blocks(values):
        block = values[rows]
        if (block < 0).any():
            return False
        total = np.asarray(np.nansum(block, axis=1, dtype=np.float64))
        totals.append(total)
        n_small += int((block < total[:, None] / n_parts / 2).sum())
    # A dozen logarithms may add up to about 100 too, but they are all of one size.
    if n_small < _LEAST_SMALL_PARTS * values.size:
        return False
    usual, greatest = np.quantile(np.concatenate(totals), [0.5, 1])
    return any(
        usual >= _LEAST_TOTAL * whole and greatest <= (1 + _ROUNDING) * whole for whole in (1, 100)
    )
