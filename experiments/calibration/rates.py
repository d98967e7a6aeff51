"""Rates over the cases of a check, with intervals from resampling whole cohorts."""

import numpy as np
import pandas as pd

from lcurve.analysis.scores.intervals import wilson

RESAMPLES = 2000
NOTHING = "–"


def ratio(rows: pd.DataFrame, top: pd.Series, bottom: pd.Series) -> tuple[float, float, float]:
    """The ratio of two sums, and the ends of its 95% percentile interval.

    A cohort's cases share their truth, and often their samples, so they are drawn together.
    """
    tops = top.groupby(rows["cohort"]).sum().to_numpy(float)
    bottoms = bottom.groupby(rows["cohort"]).sum().to_numpy(float)
    drawn = np.random.default_rng(0).integers(len(tops), size=(RESAMPLES, len(tops)))
    lower, upper = np.quantile(tops[drawn].sum(axis=1) / bottoms[drawn].sum(axis=1), [0.025, 0.975])
    return tops.sum() / bottoms.sum(), lower, upper


def percent(share: float, lower: float, upper: float) -> str:
    """
    >>> percent(0.803, 0.74, 0.862)
    '80% (74 to 86)'
    """
    return f"{round(100 * share)}% ({round(100 * lower)} to {round(100 * upper)})"


def rate(rows: pd.DataFrame, column: str) -> str:
    """How often the column is true, where it is known."""
    rows = rows.dropna(subset=column)
    if rows.empty:
        return NOTHING
    return percent(*ratio(rows, rows[column], pd.Series(1, rows.index)))


def counted_rate(rows: pd.DataFrame, column: str) -> str:
    count = rows[column].count()
    return f"{rate(rows, column)} of {count:,}" if count else NOTHING


def independent_rate(happened: pd.Series) -> str:
    """For shuffled outcomes, which share nothing. Resampling would give 0 to 0 for no event."""
    share = happened.mean()
    return f"{percent(share, *wilson(share, len(happened)))} of {len(happened):,}"


def error_cut(forecasts: pd.DataFrame) -> str:
    """By how much the forecasts' mean error is below the last value's."""
    rows = forecasts.dropna(subset=["error", "last_error"])
    if rows.empty:
        return NOTHING
    return percent(*ratio(rows, rows["last_error"] - rows["error"], rows["last_error"]))
