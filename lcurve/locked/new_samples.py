"""Read new samples, and find a model's genes, covariates and outcome among them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve.arrays import Mask
from lcurve.cohort.covariates import covariate_numbers
from lcurve.cohort.groups import groups_of
from lcurve.cohort.outcome_reading import OutcomeReading, read_labelled
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.read.sheet_columns import _gist as gist
from lcurve.cohort.read.sheet_columns import find_column
from lcurve.cohort.settings import Data
from lcurve.cohort.sheet_reader import SheetReader
from lcurve.errors import InputError
from lcurve.locked.frozen import FrozenModel, Results
from lcurve.locked.reading import Reading
from lcurve.locked.training_range import TrainingRange
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.classes import Classes
from lcurve.text import listing, option

MOST_READS_ABSENT = 0.5
LISTED = 50


@dataclass(frozen=True, eq=False)
class NewSamples:
    """A model's answers for new samples. Every table and mask has a row for each, sorted by id."""

    data: Data
    """The settings that were given, completed by those of the training cohort."""
    sheet: pd.DataFrame
    """Every column as text. A missing value is ""."""
    covariates: pd.DataFrame | None
    """Those that the model reads."""
    calls: pd.DataFrame
    """As `predict` gives them. `reason` is empty exactly where there is a prediction."""
    results: Results
    """What the model made of every sample, whether or not that can be trusted."""
    classes: list[str]
    is_training: Mask
    can_recognise: bool
    """If not, `is_training` says nothing: the file is old, or the genes are too few."""
    absent_genes: list[str]
    left_out: dict[str, list[str]]
    """The ids that have no row here: `matrix_only`, `sheet_only` and `excluded`."""
    notes: list[str]

    @property
    def has_prediction(self) -> Mask:
        return (self.calls["reason"] == "").to_numpy()

    @property
    def has_outcome(self) -> Mask:
        return self._labelled[0].is_kept

    @property
    def decisions(self) -> list[str]:
        """What was decided unasked in reading the outcome. These sentences name no sample."""
        return self._labelled[1]

    @cached_property
    def _labelled(self) -> tuple[OutcomeReading, list[str]]:
        reader = SheetReader(self.sheet, self.data)
        return read_labelled(reader), reader.decisions

    @cached_property
    def outcome(self) -> Outcome:
        """Of the samples that have one. Classes have the model's codes, whichever are here."""
        outcome = self._labelled[0].outcome
        if not isinstance(outcome, Classes):
            return outcome
        labels = pd.Series(outcome.names[outcome.y])
        labels = respelt(labels, self.classes, match_case=self.data.match_case)
        if strangers := sorted(set(labels) - set(self.classes)):
            raise InputError(
                f"The sheet has classes that the model does not know: {listing(strangers)}. The "
                f"model's are {listing(self.classes)}. Rename them, or leave their samples out "
                f"with {option('exclude')}."
            )
        codes = pd.Index(self.classes).get_indexer(pd.Index(labels))
        return Classes(codes, np.array(self.classes, dtype=object))

    @cached_property
    def groups(self) -> NDArray[np.object_]:
        """The patient of each sample."""
        return groups_of(self.sheet, self.data.group, self.data.columns).to_numpy(dtype=object)


def read_samples(
    data: Data,
    reading: Reading,
    kind: str,
    genes: list[str],
    progress: Callable[[float], None] | None,
) -> xr.Dataset:
    """The matrix, whose values must be of the kind that the model was fitted on."""
    # A few samples say too little to tell linear from logged values. Counts show in any sample,
    # and to assume them would round whatever was given.
    if data.values is None and kind != "counts":
        data = data.model_copy(update={"values": kind})
    read = partial(read_cohort, progress=progress, known_genes=genes)
    data, dataset = _from_training_layer(data, reading.get("layer"), read)
    is_logged = data.values is None and dataset.attrs["values"] == "ready"
    if is_logged and reading.get("values") == "log2_counts":
        data = data.model_copy(update={"values": "log2_counts"})
        dataset = read(data)
    if (found := dataset.attrs["values"]) != kind:
        remedy = (
            f"Give raw counts with none missing. {option('values', 'counts')} rounds expected "
            f"counts, and {option('values', 'log2_counts')} undoes log2(count + 1)."
            if kind == "counts"
            else f"Give values on the training scale, and leave out {option('values')}."
        )
        raise InputError(
            f"The model was fitted on {kind!r} values, but the matrix's are {found!r}. {remedy}"
        )
    return dataset


def _from_training_layer(
    data: Data, layer: str | None, read: Callable[[Data], xr.Dataset]
) -> tuple[Data, xr.Dataset]:
    """A new file need not be laid out as the training one was, so it may lack that layer."""
    if layer is None or data.layer is not None:
        return data, read(data)
    layered = data.model_copy(update={"layer": layer})
    with suppress(InputError):  # any other fault is met again below
        return layered, read(layered)
    dataset = read(data)
    note = f"The model was trained on the layer {layer!r}, which this matrix does not have."
    return data, dataset.assign_attrs(notes=[*dataset.attrs["notes"], note])


def read_covariates(sheet: pd.DataFrame, data: Data, known: TrainingRange) -> pd.DataFrame | None:
    """The model's covariates, each as numbers or categories as it was in training."""
    numbers, categories = known.numbers or {}, known.categories or {}
    if not (names := sorted([*numbers, *categories])):
        return None
    if data.samples is None and not set(names) <= set(sheet):
        raise InputError(
            f"The model needs the covariates {listing(names)}. Give a sheet with those columns as "
            f"{option('samples')}."
        )
    columns = {it: covariate_as_trained(sheet, data, it, categories.get(it)) for it in names}
    return pd.DataFrame(columns, sheet.index)


def covariate_as_trained(
    sheet: pd.DataFrame, data: Data, name: str, levels: Sequence[str] | None
) -> pd.Series:
    """Its known values: numbers, or categories if it had these `levels` in training."""
    if levels is None:
        return covariate_numbers(sheet, name, data).dropna()
    cells = find_column(sheet, name, "The model's covariate")
    return respelt(cells[cells != ""], levels, match_case=data.match_case)


def respelt(cells: pd.Series, known: Sequence[str], *, match_case: bool) -> pd.Series:
    """The cells, in the training spelling wherever one sheet would have merged the two."""
    if match_case:
        return cells
    spellings = {gist(value): value for value in known}
    return cells.map(lambda cell: cell if cell in known else spellings.get(gist(cell), cell))


def check_absent(
    frozen: FrozenModel,
    genes: Sequence[str],
    present: Sequence[str],
    columns: NDArray[np.intp],
    *,
    impute: bool,
) -> list[str]:
    """The genes that the model needs and the matrix lacks, if they may be imputed."""
    lacking, needed = (columns < 0) & frozen.needed, int(frozen.needed.sum())
    absent = [genes[at] for at in np.flatnonzero(lacking).tolist()]
    if not absent:
        return []
    if len(absent) == needed:
        raise InputError(
            f"The matrix has none of the model's {needed:,} genes. Their ids look like "
            f"{listing(absent[:3])}, and the matrix's like {listing(present[:3])}. Use the same "
            f"kind of id, choosing its column with {option('gene_column')}."
        )
    lacks = f"The matrix lacks {len(absent):,} of the model's {needed:,} genes"
    lost = 0 if frozen.read_shares is None else frozen.read_shares[lacking].sum()
    if lost > MOST_READS_ABSENT:
        raise InputError(
            f"{lacks}: {listing(absent, LISTED)}. They held {lost:.0%} of the training reads, so "
            "the rest cannot be normalised as in training. Give the whole matrix, or fit the model "
            "with data.genes set to the genes that you measure."
        )
    if not impute:
        raise InputError(
            f"{lacks}: {listing(absent, LISTED)}. Add them, or pass "
            f"{option('impute_absent', True)} to treat them as missing values."
        )
    return absent
