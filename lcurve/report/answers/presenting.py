"""What all answers share: an analysis's signature, and columns as a person reads them."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pandas as pd
import xarray as xr

from lcurve.analysis.selection import furthest
from lcurve.report.tables import MISSING, Answer
from lcurve.report.wording import (
    has_reads,
    unfilled_sentence,
)
from lcurve.signatures import Values, spell_out
from lcurve.text import capitalised

EXTRAPOLATED = "* marks a size outside those measured: the score there is extrapolated."


def presents(
    analysis: Callable[..., Any], largest: tuple[str, ...] = ()
) -> Callable[[Callable[..., Answer]], Callable[..., Answer]]:
    """Make a function of a result, and of the arguments `asked`, into one of those arguments.

    The cube is first narrowed to the `largest` finished label of some axes. Keyword-only
    parameters of the presenter's own are added to the signature.
    """

    def decorate(present: Callable[..., Answer]) -> Callable[..., Answer]:
        declared = inspect.signature(analysis)
        _cube, *options = declared.parameters.values()
        _found, _asked, *own = inspect.signature(present).parameters.values()

        def answer(cube: xr.Dataset, given: Values) -> Answer:
            shown = {each.name: given.pop(each.name) for each in own if each.name in given}
            if largest:
                cube = furthest(cube, **dict.fromkeys(largest))
            found = analysis(cube, **given)
            asked = declared.bind(cube, **given)
            asked.apply_defaults()
            result = present(found, SimpleNamespace(**asked.arguments), **shown)
            if "N" in result.table:
                result = replace(result, notes=[*result.notes, unfilled_sentence(cube)])
            return result if has_reads(cube) else _without_depths(result)

        answer.__name__ = present.__name__
        answer.__doc__ = analysis.__doc__
        return spell_out(answer, "given", here=options, last=own)

    return decorate


def _without_depths(answer: Answer) -> Answer:
    return replace(answer, table=answer.table.drop(columns="depth", errors="ignore"))


def title_of(found: xr.Dataset | pd.DataFrame) -> str:
    return capitalised(found.attrs["title"])


def level_of(asked: SimpleNamespace) -> str:
    return f"{asked.level * 100:g}%"


def readable(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Those of the columns that exist, with the interval in one, and the folds if any are missing.

    `extrapolated` becomes a star on N, which `EXTRAPOLATED` explains.
    """
    shown = rows.copy()
    if "extrapolated" in rows:
        shown["N"] = [
            MISSING if pd.isna(size) else f"{size:,.0f}{'*' if is_outside else ''}"
            for size, is_outside in zip(rows["N"], rows["extrapolated"], strict=True)
        ]
    if "lower" in rows:
        shown["interval"] = [
            MISSING if pd.isna(lower) else f"{lower:z.3f} to {upper:z.3f}"
            for lower, upper in zip(rows["lower"], rows["upper"], strict=True)
        ]
    is_partial = (rows["folds"] < rows["folds_planned"]).any()
    folds = ["folds", "folds_planned"] if is_partial else []
    return shown[[*(name for name in columns if name in shown), *folds]]


def star_note(rows: pd.DataFrame) -> str:
    has_star = (rows["extrapolated"] & rows["N"].notna()).any()
    return EXTRAPOLATED if has_star else ""
