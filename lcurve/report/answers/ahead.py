"""Answers about sizes beyond the pilot."""

from types import SimpleNamespace

import pandas as pd
import xarray as xr

from lcurve.analysis.forecast import forecasts
from lcurve.report.answers.presenting import level_of, presents, readable, star_note, title_of
from lcurve.report.tables import Answer, rows_of


def _forecast_answer(
    heading: str,
    rows: pd.DataFrame,
    *columns: str,
    note: str = "",
    lacks: str = "cannot be forecast",
) -> Answer:
    known = rows[rows["reason"] == ""]
    reasons = dict(zip(rows["model"], rows["reason"], strict=True))
    notes = [f"{model} {lacks}: {why}." for model, why in reasons.items() if why]
    star = star_note(known) if "extrapolated" in known else ""
    return Answer(heading, readable(known, "model", *columns), [star, note, *notes], rows)


@presents(forecasts.forecast)
def forecast(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    heading = f"{title_of(found)}, forecast with {level_of(asked)} intervals"
    return _forecast_answer(heading, rows_of(found), "N", "depth", "estimate", "interval")


@presents(forecasts.backtest)
def backtest(found: xr.Dataset, asked: SimpleNamespace) -> Answer:
    rows, note = rows_of(found), ""
    if len(checks := rows.dropna(subset="error")):
        repeating = (checks["last_value"] - checks["observed"]).abs().mean()
        note = (
            f"The forecasts erred by {checks['error'].abs().mean():.3f} on average, and repeating "
            f"the last value by {repeating:.3f}. The intervals held {checks['covered'].sum()} of "
            f"{len(checks)} measured values. Both come from one cohort, so this checks the curve's "
            "shape and not its level."
        )
    columns = ("N", "depth", "estimate", "interval", "observed", "error", "covered")
    heading = f"{title_of(found)} at hidden sizes, forecast from the smaller ones"
    return _forecast_answer(heading, rows, *columns, note=note)


@presents(forecasts.plateau)
def plateau(found: pd.DataFrame, asked: SimpleNamespace) -> Answer:
    margin = f"{found.attrs['margin']:.3g}"
    note = (
        f"With a chance of {asked.assurance:.0%}, more samples add no more than the gain, and N is "
        f"within {margin} of the plateau; there is no N if that takes over ten times the "
        "pilot."
    )
    if found["depth"].notna().any():
        note += f" Depth is the least that, as surely, is within {margin} of the deepest."
    heading = f"{title_of(found)}: where each curve levels off"
    if found["plateau"].isna().all():
        note = ""
    columns = ("plateau", "interval", "gain", "N", "depth")
    return _forecast_answer(heading, found, *columns, note=note, lacks="has no plateau")
