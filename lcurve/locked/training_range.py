"""What the training samples looked like, so that one of another unit or depth gets no answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Floats, Floats32, Mask, Matrix
from lcurve.cohort.read.value_kinds import is_targeted_panel
from lcurve.text import listing

MOST_OUTSIDE = 0.5
"""The share of a sample's genes that may lie outside their training range."""

# A level is the log2 of a sample's total over the usual one, or its mean distance from the usual
# values. Each is taken over all genes, and over the selected ones, which an assay may have alone.
TOTAL, MEAN = range(2)
_LEAST_SHARE_PRESENT = 0.9
# In deep libraries, a third of the usual depth barely moves a prediction, though a sixth does.
_DEEP_LIBRARY = 10_000_000
_FEWEST_FOR_MEDIAN = 3
_ROUNDING_OF_TOTALS = np.log2(1.1)


@dataclass(frozen=True, eq=False)
class TrainingRange:
    selected: Mask
    lowest: Floats32
    highest: Floats32
    """Each selected gene's normalised training range."""
    least_reads: float = 0.0
    """For counts: the shallowest library that is given an answer."""
    is_logged: bool = False
    usual: Floats | None = None
    """For other values: each gene's mean, on the linear scale and as given, by TOTAL and MEAN."""
    bounds: Floats | None = None
    """The least and greatest level allowed, by kind of level and set of genes. NaN allows any."""
    whole_share: float = 1.0
    """The chance that a positive value is a whole number."""
    categories: dict[str, list[str]] | None = None
    numbers: dict[str, tuple[float, float]] | None = None
    """The levels or the range of each covariate that the model reads."""
    by_median: bool = False
    """For a targeted panel, in which one marker can outweigh all others: `usual` holds medians,
    and a level is that of the median marker. Another unit moves every marker."""

    @classmethod
    def of(cls, kind: str, raw: Matrix, normalised: Matrix, selected: Mask) -> Self:
        chosen = normalised[:, selected]
        genes = cls(selected, np.fmin.reduce(chosen), np.fmax.reduce(chosen))
        if not selected.any():
            return genes
        if kind == "counts":
            shallow, usual = np.quantile(raw.sum(axis=1, dtype=np.float64), [0.05, 0.5])
            return replace(genes, least_reads=least_reads(shallow, usual))

        genes = genes.with_usual(kind, raw)
        # Shares of a whole add up exactly, so their total is the sharper test.
        if is_targeted_panel(raw) and not _have_one_total(genes._linear(raw)):
            genes = genes._with_medians(raw)
        levels = genes.levels(raw)
        low, high = np.fmin.reduce(levels), np.fmax.reduce(levels)
        # A new sample often passes the extremes of a few samples, or of a few genes.
        samples = np.isfinite(levels).sum(axis=0).clip(min=1)
        widths = np.sqrt([len(selected), max(selected.sum(), 1)])
        margin = (high - low) * np.maximum(np.maximum(0.2, 8 / samples), 1 / widths)
        margin[TOTAL] += _ROUNDING_OF_TOTALS
        margin[MEAN] += 0.25 * usual_spread(raw)
        if kind != "ready":
            margin[MEAN] = np.nan
        elif not (high[TOTAL, 0] - low[TOTAL, 0] < 1 and genes.usual_total > 1e5):
            margin[TOTAL] = np.nan  # They are not the logarithms of values per million.
        return replace(genes, bounds=np.stack([low - margin, high + margin]))

    def with_covariates(self, covariates: pd.DataFrame) -> Self:
        numbers = covariates.select_dtypes("number")
        levels = covariates.drop(columns=numbers.columns)
        return replace(
            self,
            categories={name: sorted(set(cells.dropna())) for name, cells in levels.items()},
            numbers={name: (float(x.min()), float(x.max())) for name, x in numbers.items()},
        )

    def covariate_faults(self, covariates: pd.DataFrame) -> NDArray[np.object_]:
        """For each sample, a covariate that is unlike the training samples', or ""."""
        faults = np.full(len(covariates), "", dtype=object)
        for name, levels in (self.categories or {}).items():
            cells = covariates[name]
            for row in np.flatnonzero(cells.notna() & ~cells.isin(levels)):
                faults[row] = f"{name} is {cells.iloc[row]!r}; training had {listing(levels, 4)}"
        for name, (low, high) in (self.numbers or {}).items():
            # Years given for days are near the range on its own scale, but not as a ratio.
            least = low / max(10, high / low) if low > 0 else 2 * low - high
            values = covariates[name].to_numpy()
            for row in np.flatnonzero(
                ((values < least) & (values != 0)) | (values > 2 * high - low)
            ):
                faults[row] = f"{name} is {values[row]:g}; training had {low:g} to {high:g}"
        if not self.selected.any():
            faults[covariates.isna().all(axis=1).to_numpy()] = "no covariates"
        return faults

    def faults(self, raw: Matrix, normalised: Matrix, reads: Floats) -> NDArray[np.object_]:
        """For each sample, how it is unlike the training samples, or ""."""
        faults = np.full(len(raw), "", dtype=object)
        if self.bounds is not None:
            levels = self.levels(raw)
            # The selected genes vary far more, so they are judged only for want of the others.
            levels[..., 1][np.isfinite(levels[..., 0] + self.bounds[0, :, 0])] = np.nan
            is_off = (levels < self.bounds[0]) | (levels > self.bounds[1])
            for row, kind, genes in np.argwhere(is_off)[::-1]:
                level = levels[row, kind, genes]
                verb = "are" if self.by_median else "sum to"
                faults[row] = (
                    f"values {verb} {2**level:.2g} times the training samples'"
                    if kind == TOTAL
                    else f"values average {level:+.2g} from the training samples'"
                )
            positives = (raw > 0).sum(axis=1)
            by_chance = self.whole_share**positives > 1e-6
            is_whole = ~(np.nan_to_num(raw) % 1).any(axis=1)
            faults[is_whole & ~by_chance] = (
                "whole numbers, like raw counts; training values were not"
            )
        outside = self._share_outside(normalised[:, self.selected])
        for row in np.flatnonzero(outside > MOST_OUTSIDE):
            faults[row] = f"{outside[row]:.0%} of values outside the training range"
        for row in np.flatnonzero(reads < self.least_reads):
            faults[row] = f"{reads[row]:,.0f} reads; the model needs {self.least_reads:,.0f}"
        return faults

    def with_usual(self, kind: str, raw: Matrix) -> Self:
        genes = replace(self, is_logged=kind == "ready")
        present = np.isfinite(raw).sum(axis=0).clip(min=1)
        usual = [
            np.nansum(x, axis=0, dtype=np.float64) / present for x in (genes._linear(raw), raw)
        ]
        share = float(((raw > 0) & (raw % 1 == 0)).sum() / max((raw > 0).sum(), 1))
        # Values of one decimal place are whole a tenth of the time, and some assays give no others.
        return replace(
            genes, usual=np.stack(usual), whole_share=max(share, 0.1) if share < 0.5 else 1.0
        )

    def _with_medians(self, raw: Matrix) -> Self:
        positive = np.where(self._linear(raw) > 0, self._linear(raw), np.nan)
        usual = [_medians(values.T) for values in (positive, raw)]
        return replace(self, usual=np.nan_to_num(np.stack(usual)), by_median=True)

    @property
    def usual_total(self) -> float:
        return 0.0 if self.usual is None else float(self.usual[TOTAL].sum())

    def _linear(self, raw: Matrix) -> Matrix:
        return np.exp2(np.minimum(raw, 60)) if self.is_logged else raw

    def levels(self, raw: Matrix) -> Floats:
        """By sample, kind of level and set of genes; NaN where too much of the set is missing."""
        assert self.usual is not None
        sets = np.stack([np.ones_like(self.selected), self.selected], axis=1).astype(np.float64)
        present, (amounts, centres) = np.isfinite(raw), self.usual
        expected, counted = present @ (amounts[:, None] * sets), present @ sets
        with np.errstate(divide="ignore", invalid="ignore"):
            total = np.log2((np.nan_to_num(self._linear(raw)) @ sets) / expected)
            mean = (np.nan_to_num(raw - centres) @ sets) / counted
        total[expected < _LEAST_SHARE_PRESENT * (amounts @ sets)] = np.nan
        is_scarce = counted < _LEAST_SHARE_PRESENT * sets.sum(axis=0)
        if self.by_median:
            total, mean = self._median_levels(raw, sets.astype(bool))
            total[is_scarce] = np.nan
        mean[is_scarce] = np.nan
        # A few selected genes may all be 0.
        return np.stack([np.maximum(total, -30), mean], axis=1)

    def _median_levels(self, raw: Matrix, sets: Mask) -> tuple[Floats, Floats]:
        assert self.usual is not None
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.log2(self._linear(raw) / self.usual[TOTAL])
        distances = raw - self.usual[MEAN]
        total = np.column_stack([_medians(ratios[:, genes]) for genes in sets.T])
        mean = np.column_stack([_medians(distances[:, genes]) for genes in sets.T])
        # Among one or two markers, an extreme one is the median.
        are_few = sets.sum(axis=0) < _FEWEST_FOR_MEDIAN
        total[:, are_few] = mean[:, are_few] = np.nan
        return total, mean

    def _share_outside(self, selected: Matrix) -> Floats:
        """The share of a sample's measured genes that lie well outside their training range."""
        span = self.highest - self.lowest
        # One gene alone is often a little outside by chance, so few genes get a wide margin.
        margin = span / np.sqrt((span > 0).sum().clip(min=1))
        judged = (span > 0) & ~np.isnan(selected)
        outside = (selected < self.lowest - margin) | (selected > self.highest + margin)
        return (outside & judged).sum(axis=1) / np.maximum(judged.sum(axis=1), 1)


def _medians(values: Matrix) -> Floats:
    """Of each row's finite values, or NaN."""
    finite = np.ma.masked_invalid(values.astype(np.float64))
    return np.ma.filled(np.ma.median(finite, axis=1), np.nan)


def _have_one_total(linear: Matrix) -> bool:
    totals = np.nansum(linear, axis=1, dtype=np.float64)
    return bool(totals.max() <= 2**_ROUNDING_OF_TOTALS * totals.min())


def least_reads(shallow: float, usual: float) -> float:
    """Just under the shallow end of training; lower if that is the usual depth, as when thinned."""
    near_training = min(0.75 * shallow, 0.5 * usual)
    deep_enough = max(_DEEP_LIBRARY, usual / 3)
    return float(min(near_training, deep_enough))


def usual_spread(raw: Matrix) -> float:
    """The root mean square of the genes' standard deviations."""
    return float(np.sqrt(np.ma.masked_invalid(raw).var(axis=0).mean()))
