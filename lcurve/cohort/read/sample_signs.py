"""The signs that what stands among the samples describes the genes instead, as a mean does.

Each is a mask over the candidates. `rules.py` says what follows from them.
"""

import re
import warnings
from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from lcurve.arrays import Floats, Mask
from lcurve.cohort.read import headings
from lcurve.cohort.read.value_kinds import traits_of

# With fewer samples or genes, the values show nothing.
_FEWEST = 3
# Among fewer values, a sample may by chance be whole, small or of one sign throughout.
_MANY_VALUES = 20
_MOST_COMPUTED = 50
_SUMMARIES = (
    np.sum,
    np.mean,
    np.median,
    np.max,
    np.min,
    np.std,
    lambda x, axis: x.std(axis, ddof=1),
)


class SampleSigns:
    def __init__(self, ids: list[str], values: Floats) -> None:
        self.ids, self._values = ids, values
        self._traits = traits_of(values)
        self._starts = np.array([re.split(r"\d", name.casefold())[0] for name in ids])
        self._none = np.zeros(len(ids), dtype=bool)

    @cached_property
    def has_statistic_heading(self) -> Mask:
        return np.array([headings.is_statistic(name) for name in self.ids], dtype=bool)

    @cached_property
    def has_odd_name(self) -> Mask:
        """Outside every numbered series of samples, such as S1, S2 and S3."""
        if min(self._values.shape) < _FEWEST or not self._is_usual_kind.any():
            return self._none
        has_letters = np.array([bool(re.search("[a-z]", start)) for start in self._starts])
        return has_letters & ~np.isin(self._starts, self._series)

    @cached_property
    def is_word(self) -> Mask:
        """An odd name that is no id: TCGA-Y1-0007 and B7 are ids, and log2FC is a word."""
        is_id = np.array([bool(re.search(r"\d\d|\d.?$", name)) for name in self.ids])
        return self.has_odd_name & ~is_id

    @cached_property
    def is_other_kind(self) -> Mask:
        """Values that no sample could have beside the others."""
        traits, values, is_usual = self._traits, self._values, self._is_usual_kind
        if not is_usual.any():
            return self._none
        samples = values[is_usual]
        found = self._none.copy()
        if traits.is_whole[is_usual].all():
            found |= ~traits.is_whole
        if not (samples < 0).any():
            found |= traits.is_signed
        if values.shape[1] >= _MANY_VALUES or not traits.is_signed[is_usual].any():
            found |= traits.is_whole != traits.is_whole[is_usual].all()
            found |= self._is_fraction != self._is_fraction[is_usual].all()
        found &= ~traits.is_constant
        has_gaps = np.any(np.isnan(values), axis=1)  # or words, such as the chromosomes X and MT
        if self._series and not has_gaps[~self.has_odd_name].any():
            found |= self.is_word & (has_gaps | (traits.is_constant & (values[:, 0] != 0)))
        return found

    @cached_property
    def is_computed_word(self) -> Mask:
        """A total, a mean or the like of the samples, or of some of them."""
        found = self._none.copy()
        suspects = self.is_word & ~self._traits.is_constant & ~self.is_other_kind
        for at in np.flatnonzero(suspects)[:_MOST_COMPUTED]:
            is_other = ~self.has_odd_name if self._series else np.arange(len(found)) != at
            others = self._values[is_other & ~self.is_other_kind & ~self.has_statistic_heading]
            found[at] = _is_derived(self._values[at], others, by_regression=bool(self._series))
        return found

    @cached_property
    def has_odd_profile(self) -> Mask:
        """Unlike samples that resemble each other, or of one sign among those that have both."""
        is_sample = ~self.has_odd_name
        if not self._series or not self.is_word.sum() > 0 or not is_sample.any():
            return self._none
        ranks = pd.DataFrame(self._values.T).rank()
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of constants
            likeness = ranks.corrwith(ranks.loc[:, is_sample].mean(axis=1)).to_numpy()
            typical = np.nanmedian(likeness[is_sample])
        is_unlike = (typical > 0.6) & (likeness < typical / 2)
        if self._values.shape[1] >= _MANY_VALUES and self._traits.is_signed[is_sample].all():
            is_unlike |= ~(self._values < 0).any(axis=1)
        return is_unlike

    @cached_property
    def _is_fraction(self) -> Mask:
        return self._traits.is_share & ~self._traits.is_whole

    @cached_property
    def _is_numbered(self) -> Mask:
        return pd.Index(self._starts).duplicated(keep=False)

    @cached_property
    def _is_usual_kind(self) -> Mask:
        """Those with the kind of values that most samples have. None, if there is no such kind."""
        traits = self._traits
        kinds = list(zip(traits.is_whole, self._is_fraction, traits.is_signed, strict=True))
        voters = self._is_numbered if self._is_numbered.any() else ~self.has_statistic_heading
        votes = Counter(kinds[at] for at in np.flatnonzero(voters)).most_common(1)
        if not votes or 2 * votes[0][1] <= voters.sum():
            return self._none
        return np.array([kind == votes[0][0] for kind in kinds])

    @cached_property
    def _series(self) -> list[str]:
        """How the ids of each series of samples start."""
        return sorted(set(self._starts[self._is_usual_kind & self._is_numbered]))


def _is_derived(column: Floats, samples: Floats, *, by_regression: bool) -> bool:
    """Whether it is a total, a mean or the like of the samples, or of some of them."""
    is_known = ~np.isnan(column) & ~np.isnan(samples).any(axis=0)
    column, samples = column[is_known], samples[:, is_known]
    if len(samples) < 2 or len(np.unique(column)) < 4:
        return False
    rounding = next((0.51 / 10**n for n in range(6) if np.allclose(column, column.round(n), 0)), 0)

    def equals(found: Floats) -> bool:
        return bool(np.allclose(column, found, rtol=1e-4, atol=rounding + 1e-6))

    if any(map(equals, samples)):
        return False  # a copy of a sample is a sample, which the search for repeats will find
    if any(equals(summary(samples, axis=0)) for summary in _SUMMARIES):
        return True
    if not by_regression or len(column) < len(samples) + 10:
        return False
    weights = np.linalg.lstsq(samples.T, column, rcond=None)[0]
    is_mixture = (np.abs(weights) > 0.05 * np.abs(weights).max()).sum() > 1
    residual = (column - weights @ samples).std()
    return bool(is_mixture and residual <= min(rounding + 1e-6, 0.01 * column.std()))
