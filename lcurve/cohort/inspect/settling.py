"""Choosing `group` and `batch` for the user, so that a first sweep is not stopped."""

import os
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.cohort.dataset import sheet_of
from lcurve.cohort.groups import unused_columns
from lcurve.cohort.inspect.inspection import (
    grouped_by,
    inspect_cohort,
    inspect_repeats,
    ungrouped_people,
)
from lcurve.cohort.inspect.screening import profiles
from lcurve.cohort.labelled import Cohort, prepare
from lcurve.cohort.settings import Data
from lcurve.errors import UnsettledError
from lcurve.storage.owned import write_durably
from lcurve.text import counted

_SETS = "same_person"


@dataclass(frozen=True)
class Settled:
    data: Data
    cohort: Cohort
    shared_depth: int | None
    """Where library size follows the outcome, the greatest depth that may support a design."""
    remarks: list[str]
    """What was chosen and why, and what no setting can cure."""


def settle(dataset: xr.Dataset, data: Data, groups_file: Path) -> Settled:
    """Set those of the two keys that are unset and needed.

    Groups that no column gives in full get a sheet of their own, which the user can check and edit.
    """
    cohort = prepare(dataset, data.model_copy(update={"group": data.group or False}))
    cohort.check_learnable(data)
    remarks: list[str] = []
    if data.group is None:
        cohort, column, remarks = _grouped(cohort, data)
        if column is None and remarks:
            column = next(x for n in count() if (x := _SETS + "_" * n) not in cohort.sheet)
            ids = sheet_of(dataset).index.to_series()
            sets = pd.Series(cohort.groups, cohort.sheet.index).reindex(ids.index).fillna(ids)
            saved = save_groups(sets.to_frame(column), groups_file)
            sheets = data.samples if isinstance(data.samples, list) else [data.samples]
            sheets = [*(x for x in sheets if x is not None), os.path.relpath(saved)]
            data = data.model_copy(update={"samples": sheets})
            remarks.append(
                f"{saved.name} puts the {counted(cohort.samples)} into "
                f"{counted(set(cohort.groups), 'group')}. Check it."
            )
        data = data.model_copy(update={"group": column})

    may_batch, found = data.batch is None, inspect_cohort(cohort, data).found
    while may_batch and (stopping := [x.column for x in found if x.kind == "batch" and x.stops]):
        columns = [*data.batch_columns, stopping[0]]
        data = data.model_copy(update={"batch": columns if len(columns) > 1 else columns[0]})
        found = inspect_cohort(cohort, data).found
    # Either guess about a date could change the verdict, so that is left to the user.
    if questions := [one.sentence for one in found if one.kind == "date" and one.stops]:
        raise UnsettledError(questions[0])
    grave = [one for one in found if one.kind in ("confounded", "batch", "library_size")]
    remarks += [one.sentence for one in grave]
    return Settled(data, cohort, next((one.depth for one in grave if one.depth), None), remarks)


def _grouped(cohort: Cohort, data: Data) -> tuple[Cohort, str | None, list[str]]:
    """The cohort with one person's samples together, the column that does that if any, and why."""
    remarks = []
    if column := ungrouped_people(cohort, data):
        cohort = grouped_by(cohort, column)
        remarks.append(
            f"Samples share values of {column!r}, so they are kept on one side of every split. "
            "Write group = false if they are independent."
        )
    groups, profile = pd.factorize(cohort.groups)[0], profiles(cohort.values, cohort.kind)
    if (repeats := inspect_repeats(cohort, profile).between(groups).plain).are_plain:
        remarks.append("The values of some samples look like repeats of others.")
        unused = cohort.sheet[unused_columns(cohort.sheet, data.columns)]
        if column is None and (column := repeats.explaining_column(unused)):
            return grouped_by(cohort, column), column, remarks
        if not repeats.is_searched.all():
            repeats = inspect_repeats(cohort, profile, complete=True).between(groups).plain
        sets = np.array([f"set{code + 1}" for code in repeats.merged_with(groups)], dtype=object)
        return replace(cohort, groups=sets), None, remarks
    return cohort, column if column and (cohort.sheet[column] != "").all() else None, remarks


def save_groups(sets: pd.DataFrame, path: Path) -> Path:
    """Beside an earlier sheet that differs, since the user may have corrected that one."""
    content = sets.rename_axis("sample").to_csv(sep="\t", lineterminator="\n").encode()
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    free = next(name for name in names if not name.exists() or name.read_bytes() == content)
    write_durably(free, content)
    return free
