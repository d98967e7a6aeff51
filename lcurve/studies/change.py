"""How a cohort differs from that of a study's latest stage, and so whether it is the next."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.analysis.cube_access import outcome_of
from lcurve.arrays import by_row
from lcurve.cohort.labelled import Cohort
from lcurve.cohort.settings import MEANING_KEYS, Data
from lcurve.cohort.zarr_store import open_cohort
from lcurve.errors import LcurveError
from lcurve.storage.folder import Folder
from lcurve.store.cohort_copy import COHORT
from lcurve.store.schema import attribute
from lcurve.text import counted, joined

# Quality control and withdrawn consent take a few samples. More suggests the wrong sheet.
_MOST_LOST_SHARE = 0.1
# A gene's values in the same samples, counted afresh, correlate near 1, and in other people's
# near 0. With fewer samples than these, chance could pass for either.
_LEAST_CORRELATION = 0.5
_FEWEST_SAMPLES_COMPARED = 10
_GENES_COMPARED = 200


@dataclass(frozen=True)
class Change:
    """In samples. What an edit of the sweep file brings in or leaves out counts as no change."""

    before: int = 0
    new: int = 0
    lost: int = 0
    updated: int = 0
    """Those whose outcome is now another."""
    has_other_values: bool = False
    """Whether the same ids now hold unrelated values, as when two cohorts are numbered alike."""

    @property
    def is_none(self) -> bool:
        return not (self.new or self.lost or self.updated or self.has_other_values)

    @property
    def is_next_stage(self) -> bool:
        is_followed_up = self.updated > 0 and not self.has_other_values
        return (self.new > 0 or is_followed_up) and not self.has_lost_many

    @property
    def has_lost_many(self) -> bool:
        return self.lost > _MOST_LOST_SHARE * self.before

    @property
    def is_other_cohort(self) -> bool:
        is_replaced = self.has_other_values or (self.has_lost_many and self.new > 0)
        return is_replaced and not self.is_next_stage

    def describe(self) -> str:
        """
        >>> Change(before=100, new=50, lost=1).describe()
        '50 new samples and 1 sample gone'
        """
        parts = [
            (self.new, counted(self.new, "new sample")),
            (self.updated, counted(self.updated, "updated outcome")),
            (self.lost, f"{counted(self.lost)} gone"),
        ]
        return joined(words for number, words in parts if number)


def change_since(
    cube: xr.Dataset, output: Folder, cohort: Cohort, dataset: xr.Dataset, data: Data
) -> Change:
    """`cohort` is the labelled part of `dataset`, which was read with `data`."""
    settings = attribute(cube, "sweep")["data"]
    if any(settings.get(key) != name for key, name in data.outcome_columns.items()):
        return Change()  # Another outcome is another question of the same samples.

    copy = _stored_cohort(output)
    before = _outcomes(outcome_of(cube).stored(), cube["sample"].values)
    if "test" in attribute(cube, "sweep")["split"]:
        before = before[~cube["is_test"].any("fold").values]  # They are an external cohort.
    now = _outcomes(cohort.outcome.stored(), cohort.samples)

    excluded_before = [] if copy is None else copy.attrs.get("excluded", [])
    new = now.index.difference(before.index).difference(excluded_before)
    lost = before.index.difference(now.index).difference(dataset.attrs.get("excluded", []))
    shared = before.index.intersection(now.index)
    is_updated = (before.loc[shared] != now.loc[shared]).any(axis=1)
    described = data.describe()
    means_the_same = all(settings.get(key) == described.get(key) for key in MEANING_KEYS)
    return Change(
        before=len(before),
        new=len(new),
        lost=len(lost),
        updated=int(is_updated.sum()) if means_the_same else 0,
        has_other_values=copy is not None and _are_unrelated(copy, dataset),
    )


def _outcomes(variables: Mapping[str, np.ndarray], samples: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(variables, index=pd.Index(samples, dtype=object))


def _stored_cohort(output: Folder) -> xr.Dataset | None:
    """The copy that the latest run kept of its cohort."""
    try:
        return open_cohort((output / COHORT).location, streamed=True)
    except LcurveError:
        return None


def _are_unrelated(before: xr.Dataset, now: xr.Dataset) -> bool:
    samples = before.indexes["sample"].intersection(now.indexes["sample"])
    genes = before.indexes["gene"].intersection(now.indexes["gene"])
    if len(samples) < _FEWEST_SAMPLES_COMPARED or genes.empty:
        return False
    genes = genes[:: max(len(genes) // _GENES_COMPARED, 1)]
    ranks_before, ranks_now = (_values(each, samples, genes).rank() for each in (before, now))
    varies = (ranks_before.nunique() > 1) & (ranks_now.nunique() > 1)
    if not varies.any():
        return False
    correlations = ranks_before.loc[:, varies].corrwith(ranks_now.loc[:, varies])
    # Rare genes are mostly noise, and more so once a library has been sequenced again.
    return bool(correlations.quantile(0.9) < _LEAST_CORRELATION)


def _values(dataset: xr.Dataset, samples: pd.Index, genes: pd.Index) -> pd.DataFrame:
    columns = dataset.indexes["gene"].get_indexer(genes)
    values = by_row(dataset["expression"].data, lambda block: block[:, columns])
    return pd.DataFrame(values, index=dataset.indexes["sample"]).loc[samples]
