"""How a model's training sheet was read, so that a new one is read in the same way."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lcurve.cohort.read.sheet_columns import as_text, storable_name
from lcurve.cohort.settings import DESCRIBED_COLUMN, MEANING_KEYS, SURVIVAL_KEYS, Data
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.text import option

Reading = Mapping[str, Any]
"""Keys of `[data]`, with their values. None of them names a file or a sample."""

_OF_MATRIX = ("average_replicates", "strand")
# These may not suit a new matrix, so `read_samples` applies them only where they do.
_OF_TRAINING_FILE = ("values", "layer")
_OF_SHEET = tuple(key for key in MEANING_KEYS if key not in SURVIVAL_KEYS)
_OF_SAMPLES = ("group", "batch")
_OF_OUTCOME = (*(key for kind in OUTCOMES.values() for key in kind.keys), "outcome_name")


def reading_of(data: Data, resolved: Reading) -> dict[str, Any]:
    """`resolved` is what the training sheet itself made clear, as a smaller one may not."""
    keys = (*_OF_OUTCOME, *MEANING_KEYS, *_OF_SAMPLES, *_OF_MATRIX, *_OF_TRAINING_FILE)
    return dict(resolved) | _given(data, keys)


def as_in_training(data: Data, reading: Reading, *, with_outcome: bool) -> Data:
    """`data`, with the training value of each key that it leaves unset.

    The outcome's keys are added if it is wanted, or if `data` names it.
    """
    keys = [*_OF_MATRIX, *_OF_SHEET]
    if with_outcome or data.outcome_columns:
        _check_same_event(data, reading)
        keys += [*_OF_OUTCOME, *SURVIVAL_KEYS]
    inherited = {key: reading[key] for key in keys if key in reading}
    for key, column in DESCRIBED_COLUMN.items():
        if getattr(data, column) not in (None, reading.get(column)):
            inherited.pop(key, None)
    return Data(**inherited | _given(data, tuple(Data.model_fields)))


def with_patients_and_batches(
    data: Data, reading: Reading, sheet: pd.DataFrame
) -> tuple[Data, list[str]]:
    """`data` with the training `group` and `batch`, where the new sheet has those columns."""
    inherited, notes = {}, []
    for key in _OF_SAMPLES:
        named = reading.get(key)
        if not named or getattr(data, key) is not None:
            continue
        columns = [named] if isinstance(named, str) else named
        if all(storable_name(as_text(column)) in sheet for column in columns):
            inherited[key] = named
        else:
            notes.append(
                f"The training sheet's {key} was {named!r}, which this sheet lacks. If it has "
                f"another such column, name it in {option(key)}."
            )
    return data.model_copy(update=inherited), notes


def _given(data: Data, keys: tuple[str, ...]) -> dict[str, Any]:
    values = {key: getattr(data, key) for key in keys}
    return {k: value for k, value in values.items() if value is not Data.model_fields[k].default}


def _check_same_event(data: Data, reading: Reading) -> None:
    """The value that is the event in a column `censored` is its absence in a column `died`."""
    is_other_column = data.event not in (None, reading.get("event"))
    if is_other_column and "event_value" in reading and data.event_value is None:
        raise InputError(
            f"In training, the event was {reading['event_value']!r} in column "
            f"{reading['event']!r}. Say which value of column {data.event!r} is the event, with "
            f"{option('event_value')}."
        )
