"""Which `[data]` settings stand, when a command meets a sweep file that is already there."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lcurve.cohort.settings import Data
from lcurve.studies.groups import without_groups_sheet
from lcurve.studies.record import Record, digest
from lcurve.sweep.starter import data_table
from lcurve.text import counted, joined

Table = dict[str, Any]

# lcurve chooses these for a cohort and its outcome, where the command does not give them.
CHOSEN_KEYS = ("values", "group", "batch")
_LONGEST_LIST_SHOWN = 5


@dataclass(frozen=True)
class Standing:
    table: Table
    """The settings to run with, as the sweep file would hold them, but for a sheet of groups."""
    groups_sheet: str | None = None
    """The sheet of groups that lcurve wrote, if it is in use."""
    changed: list[str] = field(default_factory=list)
    """The keys that the command sets otherwise than the file has them."""
    is_other_outcome: bool = False
    notes: list[str] = field(default_factory=list)


def standing(held: Table, data: Data, record: Record, folder: Path, *, overwrite: bool) -> Standing:
    """The file's table `held`, with what is new in the command's `data`.

    An option that the command merely repeats yields to an edit of the file. One that it leaves out
    stands, unless `overwrite` is set and it was only ever a command's.
    """
    held, groups_sheet = without_groups_sheet(held)
    given = data_table(data, folder)
    if groups_sheet is not None:
        given, _ = without_groups_sheet(given)
    differing = [key for key in given if not _is_same(key, given[key], held.get(key), folder)]
    changed = [key for key in differing if record.given.get(key) != digest(given[key])]
    is_other_outcome = any(key in changed for key in data.outcome_columns)

    dropped = []
    if overwrite:
        left_out = [key for key in held if key not in given]
        dropped = [key for key in left_out if record.given.get(key) == digest(held[key])]
        if is_other_outcome or "matrix" in changed:
            dropped += [key for key in left_out if is_chosen(record, key, held[key])]
    if groups_sheet and "group" in dropped:
        dropped.remove("group")  # The user may have corrected that sheet.
    if "group" in changed:
        groups_sheet = None

    table = {key: value for key, value in held.items() if key not in dropped}
    table |= {key: given[key] for key in changed}
    unasked = {
        key: value
        for key, value in table.items()
        if key not in changed
        and (key not in given or key in differing)
        and key != "values"
        and not is_chosen(record, key, value)
    }
    notes = []
    if unasked:
        notes.append(
            "These settings of sweep.toml stand, though they were not given this time: "
            f"{_described(unasked)}. Edit the file to change them."
        )
    if ended := {key: held[key] for key in dropped if key in record.given}:
        notes.append(f"These settings were not given again, and are dropped: {_described(ended)}.")
    return Standing(table, groups_sheet, [*changed, *dropped], is_other_outcome, notes)


def is_chosen(record: Record, key: str, value: Any) -> bool:
    """Whether a setting is as lcurve chose it, and so is lcurve's to renew."""
    return digest(value) in record.chosen.get(key, ())


def _is_same(key: str, given: Any, held: Any, folder: Path) -> bool:
    """Whether two values mean the same, as two spellings of one path do."""
    meanings = []
    for value in (given, held):
        absolute = Data.model_construct(**{"matrix": None, key: value}).relative_to(folder)
        meaning = getattr(absolute, key)
        is_one_item = isinstance(meaning, list) and len(meaning) == 1
        meanings.append(meaning[0] if is_one_item else meaning)
    return bool(meanings[0] == meanings[1])


def _described(settings: Table) -> str:
    def text(value: Any) -> str:
        if isinstance(value, list) and len(value) > _LONGEST_LIST_SHOWN:
            return f"a list of {counted(value, 'item')}"
        return json.dumps(value, ensure_ascii=False, default=str)

    return joined(f"{key} = {text(value)}" for key, value in settings.items())
