"""Whether the gaps in a column depend on something else that is known of the samples."""

import pandas as pd
import scipy  # Its `stats` loads on first use, and most sheets have no gaps.

# In a large cohort, even a difference too small to matter is beyond chance.
_LEAST_DIFFERENCE = 0.05
_LEAST_SHARE = 0.1
_LEAST_RANK_DIFFERENCE = 0.4


def are_uneven(
    is_gap: pd.Series, sides: pd.Series, *, level: float = 0.01, least: float = _LEAST_DIFFERENCE
) -> bool:
    """Whether gaps are commoner on some sides than on others, by `least` and beyond chance.

    >>> are_uneven(pd.Series([True] * 8 + [False] * 12), pd.Series(["alive"] * 9 + ["dead"] * 11))
    True
    """
    if is_gap.nunique() < 2 or sides.nunique() < 2:
        return False
    rates = is_gap.groupby(sides).mean()
    if rates.max() - rates.min() < least:
        return False
    table = pd.crosstab(is_gap, sides).to_numpy()
    test = scipy.stats.fisher_exact if len(rates) == 2 else scipy.stats.chi2_contingency
    return bool(test(table).pvalue < level)


def differ_in_rank(is_gap: pd.Series, numbers: pd.Series, *, level: float = 0.001) -> bool:
    """Whether the samples with a gap are many, and have clearly higher or lower numbers."""
    if not _LEAST_SHARE <= is_gap.mean() < 1:
        return False
    test = scipy.stats.mannwhitneyu(numbers[is_gap], numbers[~is_gap])
    share_higher = test.statistic / (is_gap.sum() * (~is_gap).sum())
    return bool(abs(2 * share_higher - 1) >= _LEAST_RANK_DIFFERENCE and test.pvalue < level)
