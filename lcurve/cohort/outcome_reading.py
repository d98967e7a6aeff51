"""Which samples have an outcome and what it is. Samples are left out only at random."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lcurve.arrays import Mask
from lcurve.cohort import tissues
from lcurve.cohort.column_roles import is_technical
from lcurve.cohort.inspect.confounding import Evidence
from lcurve.cohort.sheet_reader import SheetReader
from lcurve.errors import InputError
from lcurve.outcomes.base import Columns, Outcome
from lcurve.outcomes.gaps import are_uneven, differ_in_rank
from lcurve.outcomes.statuses import evident_meanings
from lcurve.text import counted, data_key, joined, listing

# Fewer gaps than this share cannot move a score far, whatever they follow.
_NOTABLE_SHARE = 0.1
# With more, the outcome was given only to the part of the sheet that the study is about.
_SUBSET_SHARE = 2 / 3
# A column that follows the outcome so closely shows what the missing outcomes would have been.
_STANDS_IN = 0.8
_FEWEST_TO_STAND_IN = 3
_MOST_LEVELS = 20
# Every column of the sheet is tried, so the evidence must be strong.
_LEVEL, _LEAST_DIFFERENCE = 0.001, 0.3
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class OutcomeReading:
    is_kept: Mask
    outcome: Outcome
    """Of the samples that are kept."""
    notes: list[str]
    """These name samples, unlike the reader's decisions."""


def read_labelled(reader: SheetReader) -> OutcomeReading:
    """Leave out the samples that have no outcome of their own, unless that would bias the rest."""
    sheet, data = reader.sheet, reader.data
    kind = data.outcome_kind
    assert kind is not None
    columns = kind.read_columns(reader)
    is_known = _is_known(columns)
    is_eligible = ~tissues.normals_to_leave_out(reader, is_known)
    kind.refuse_informative_gaps(reader, _of(columns, is_eligible))
    is_kept, is_gap = is_eligible & is_known, is_eligible & ~is_known
    if not is_kept.any():
        named = joined(f"{key} column {name!r}" for key, name in data.outcome_columns.items())
        raise InputError(f"No sample of the matrix has a value in the {named}.")
    outcome = kind.from_columns(_of(columns, is_kept))
    tissues.mention_normals(reader, is_kept, outcome)

    notes = []
    if is_gap.any():
        lacking = joined((f"{name!r} {key}" for key, name in data.outcome_columns.items()), "or")
        left_out = f"Left out {counted(int(is_gap.sum()))} with no {lacking}"
        notes.append(f"{left_out}: {listing(sheet.index[is_gap], limit=3)}.")
        if is_gap[is_eligible].mean() >= _NOTABLE_SHARE:
            _refuse_gaps_that_follow(reader, sheet[is_eligible], is_gap[is_eligible], outcome)
            reader.say(f"{left_out}. The answer is for patients like the other {is_kept.sum():,}.")
    return OutcomeReading(is_kept, outcome, notes)


def _is_known(columns: Columns) -> Mask:
    return np.all([values.notna() for values in columns.values()], axis=0)


def _of(columns: Columns, rows: Mask) -> Columns:
    return {key: values[rows] for key, values in columns.items()}


def _refuse_gaps_that_follow(
    reader: SheetReader, sheet: pd.DataFrame, gaps: Mask, outcome: Outcome
) -> None:
    """A missing outcome cannot be seen, but another column may show what it would have been."""
    is_gap = pd.Series(gaps, sheet.index)
    count = len(outcome.y)
    evidence = Evidence.of(outcome, np.arange(count), np.ones(count, dtype=bool))
    own = {reader.cells(key).name for key in reader.data.outcome_columns}
    for name in sheet.columns.difference(list(own)):
        cells = reader.known(sheet[name]).reindex(sheet.index)
        if not cells[is_gap].notna().any() or is_technical(sheet[name]):
            continue
        follow = _follow_levels if cells.nunique() <= _MOST_LEVELS else _follow_numbers
        if follow(is_gap, cells, evidence):
            raise InputError(
                f"The gaps in the outcome follow it: the {counted(int(gaps.sum()))} without one "
                f"differ from the rest in column {name!r}, which tells of the outcome. Leaving "
                "them out would distort every score. Fill them in; or if the study is not about "
                f"such samples, take them out of the sheet or list them in {data_key('exclude')}."
            )


def _follow_levels(is_gap: pd.Series, cells: pd.Series, evidence: Evidence) -> bool:
    levels, labelled = cells.dropna(), cells[~is_gap]
    # If only the dead have a value, it is a time or a cause of death, and the living are missed.
    by_status = are_uneven(is_gap[levels.index], levels, level=_LEVEL, least=_NEARLY_ALL)
    if by_status and evident_meanings(levels):
        return True
    if is_gap.mean() > _SUBSET_SHARE:
        return False
    # A level with no outcomes at all is another population, as normal tissue is to a subtype.
    counts = labelled.value_counts()
    levels = levels[levels.isin(counts.index[counts >= _FEWEST_TO_STAND_IN])]
    is_uneven = are_uneven(is_gap[levels.index], levels, level=_LEVEL, least=_LEAST_DIFFERENCE)
    return is_uneven and evidence.strength(labelled.fillna("")) >= _STANDS_IN


def _follow_numbers(is_gap: pd.Series, cells: pd.Series, evidence: Evidence) -> bool:
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    is_number = numbers.notna()
    if not differ_in_rank(is_gap[is_number], numbers[is_number], level=_LEVEL):
        return False
    labelled = numbers[~is_gap]
    # A clean cut, as at the age of 18, says whom the study is about.
    is_a_subset = not numbers[is_gap].between(labelled.min(), labelled.max()).any()
    if is_a_subset or labelled.nunique() < 2:
        return False
    scores = pd.DataFrame(evidence.scores, labelled.index)
    scores = scores.loc[:, scores[labelled.notna()].nunique() > 1]
    return bool(scores.corrwith(labelled.rank()).abs().max() >= _STANDS_IN)
