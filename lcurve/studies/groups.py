"""The sheet of groups that lcurve writes when no column says which samples are one person's.

The user may correct it. As the cohort grows, their rows stand and only new samples are placed.
"""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lcurve.cohort.dataset import sheet_of
from lcurve.cohort.inspect.inspection import inspect_repeats
from lcurve.cohort.inspect.screening import profiles
from lcurve.cohort.labelled import Cohort
from lcurve.cohort.read.formats.sheets import read_sheet
from lcurve.cohort.read.sheet_columns import tidy_sheet
from lcurve.cohort.settings import Data

GROUPS_SHEET = "sweep-groups.tsv"
_ANY_GROUPS_SHEET = re.compile(r"sweep-groups(-\d+)?\.tsv")


def without_groups_sheet(table: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """A `[data]` table with only the user's sheets, and the name of lcurve's if it had one."""
    sheets = table.get("samples")
    if not isinstance(sheets, list) or not sheets:
        return table, None
    if not _ANY_GROUPS_SHEET.fullmatch(str(sheets[-1])):
        return table, None
    *own, groups_sheet = sheets
    table = {key: value for key, value in table.items() if key != "samples"}
    if own:
        table["samples"] = own if len(own) > 1 else own[0]
    return table, groups_sheet


def with_groups_sheet(table: dict[str, Any], groups_sheet: str | None) -> dict[str, Any]:
    if groups_sheet is None:
        return table
    own = table.get("samples", [])
    sheets = own if isinstance(own, list) else [own]
    return table | {"samples": [*sheets, groups_sheet]}


def read_groups(path: Path, data: Data) -> pd.DataFrame:
    """The sheet, indexed by sample.

    It is read apart from the cohort, since as the only sheet it would shut new samples out.
    """
    cells = read_sheet(str(path), data.encoding).cells
    rows = cells.set_index(cells.columns[0])
    rows = rows[~rows.index.duplicated(keep="last")]
    tidied, _ = tidy_sheet(rows, data)
    return tidied.set_axis(rows.index)


def with_columns(dataset: xr.Dataset, groups: pd.DataFrame) -> xr.Dataset:
    """The dataset with the sheet's columns, which are blank for samples that it lacks."""
    aligned = groups.reindex(sheet_of(dataset).index, fill_value="")
    columns = {name: ("sample", cells.to_numpy(object)) for name, cells in aligned.items()}
    return dataset.assign_coords(columns)


def extended(groups: pd.DataFrame, column: str, cohort: Cohort) -> pd.DataFrame | None:
    """The sheet with a group for each new sample of the cohort; None if there is none."""
    names = groups[column].reindex(cohort.samples, fill_value="").to_numpy(object)
    is_new = names == ""
    if not is_new.any():
        return None
    taken = set(groups[column])
    unused = (name for number in count(1) if (name := f"set{number}") not in taken)
    names[is_new] = [next(unused) for _ in range(is_new.sum())]

    cohort = replace(cohort, groups=names)
    repeats = inspect_repeats(cohort, profiles(cohort.values, cohort.kind), complete=True).plain
    # Two earlier samples that are apart may have been parted by the user.
    repeats = repeats.only(is_new[repeats.pairs].any(axis=1))
    people = repeats.merged_with(pd.factorize(names)[0])
    # A person keeps the name that an earlier sample of theirs has.
    earlier_first = np.argsort(is_new, kind="stable")
    name_of_person = pd.Series(names[earlier_first]).groupby(people[earlier_first]).first()

    grown = groups.reindex(groups.index.union(cohort.samples), fill_value="")
    grown.loc[cohort.samples, column] = name_of_person[people].to_numpy()
    return grown
