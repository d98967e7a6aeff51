"""The labelled samples of a cohort, checked and in the form that a sweep works on."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve.arrays import Mask, Rows, RowSource, by_row, row_blocks
from lcurve.cohort.covariates import check_covariates, read_covariates
from lcurve.cohort.dataset import sheet_columns, sheet_of
from lcurve.cohort.groups import groups_of
from lcurve.cohort.outcome_reading import read_labelled
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.read.sheet_columns import find_column
from lcurve.cohort.read.value_kinds import may_be_panel, needs_scaling, refuse_constant
from lcurve.cohort.settings import Data
from lcurve.cohort.sheet_reader import SheetReader
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.classes import Classes
from lcurve.text import data_key, listing


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples, genes and classes are sorted by id, so nothing depends on the order of a file."""

    samples: NDArray[np.object_]
    genes: NDArray[np.object_]
    values: Rows
    """Samples × genes: uint32 or int64 for counts, otherwise float32 with NaN for missing."""
    kind: Literal["counts", "linear", "scaled", "proportions", "ready"]
    """Linear values that are to be divided by size factors are "scaled"."""
    outcome: Outcome
    groups: NDArray[np.object_]
    library_size: NDArray[np.int64] | None
    sheet: pd.DataFrame
    """Every column as text, indexed by sample. A missing value is ""."""
    notes: tuple[str, ...]
    is_external: NDArray[np.bool_]
    covariates: pd.DataFrame | None = None
    """By sample: columns of floats or categories, with NaN for a gap."""
    may_be_panel: bool = False
    """Whether `library_size` may be only a small part of the reads that were sequenced."""
    resolved: dict[str, Any] = field(default_factory=dict)
    """Meaning keys that the sheet's own values settled, and that a smaller sheet may not."""
    decisions: tuple[str, ...] = ()
    """What was decided about the sheet without asking, in sentences that name no sample."""

    @property
    def y(self) -> NDArray[Any]:
        return self.outcome.y

    @property
    def classes(self) -> NDArray[np.object_]:
        return self.outcome.classes

    def check_learnable(self, data: Data) -> None:
        """Refuse a cohort that cannot be trained on, though it might be tested on."""
        self.outcome.check_learnable(data.outcome_columns)
        refuse_constant(self.values)
        check_covariates(self.covariates, self.outcome)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that a result depends on."""
        sizes = None if self.library_size is None else self.library_size.tolist()
        outcome = self.outcome.stored().values()
        described = [self.samples, self.genes, *outcome, self.groups, self.is_external]
        digest = hashlib.sha256(
            json.dumps([self.kind, sizes, *(part.tolist() for part in described)]).encode()
        )
        if self.covariates is not None:
            cells = self.covariates.astype(object).where(self.covariates.notna(), None)
            digest.update(json.dumps(cells.to_dict("list")).encode())
        for rows in row_blocks(self.values):
            if self.kind == "counts":
                block = self.values[rows].astype("<i8")
            else:
                # NaN and zero each have several bit patterns. Infinity is never a value.
                block = np.nan_to_num(self.values[rows].astype("<f4"), nan=np.inf) + np.float32(0)
            digest.update(block.tobytes())
        return digest.hexdigest()


def prepare(dataset: xr.Dataset, data: Data) -> Cohort:
    """Keep the samples that have an outcome, and refuse a cohort that a sweep would misjudge.

    `dataset` comes from `read_cohort(data)`, which has applied `exclude`, `genes` and `values`.
    """
    _require_outcome(sheet_columns(dataset), data)
    cohort = as_read(dataset, data)
    _refuse_empty_samples(cohort.values, cohort.kind, cohort.sheet.index)
    _refuse_outcome_among_genes(cohort.values, cohort.genes, data, cohort.outcome)
    if cohort.kind != "linear":
        return cohort
    is_scaled, notes = needs_scaling(cohort.values, data.scale)
    return replace(cohort, kind="scaled" if is_scaled else "linear", notes=(*cohort.notes, *notes))


def as_read(dataset: xr.Dataset, data: Data) -> Cohort:
    """The samples that have an outcome, faults and all. If `data` names none, all are one class."""
    sheet, notes = sheet_of(dataset), list(dataset.attrs["notes"])
    values, kind = dataset["expression"].data, dataset.attrs["values"]
    kept: Mask | slice = slice(None)
    outcome: Outcome = Classes.of([""] * len(sheet))
    reader = SheetReader(sheet, data)
    if data.outcome_columns:
        labelled = read_labelled(reader)
        outcome, notes = labelled.outcome, notes + labelled.notes
        if not labelled.is_kept.all():
            sheet, kept = sheet[labelled.is_kept], labelled.is_kept
    covariates = read_covariates(reader, kept)
    dtype = None if kind == "counts" else np.float32
    if isinstance(values, RowSource):
        values = values.select(kept, dtype=dtype)
    else:
        values = np.ascontiguousarray(values[kept], dtype=dtype)
    return Cohort(
        samples=sheet.index.to_numpy(dtype=object),
        genes=dataset["gene"].values.astype(object),
        values=values,
        kind=kind,
        outcome=outcome,
        groups=groups_of(sheet, data.group, data.columns).to_numpy(dtype=object),
        library_size=library_sizes(values, kind, sheet, data.library_size),
        sheet=sheet,
        notes=tuple(notes),
        is_external=np.zeros(len(sheet), dtype=bool),
        covariates=covariates,
        may_be_panel=may_be_panel(dataset, data),
        resolved=reader.resolved,
        decisions=tuple(reader.decisions),
    )


def _require_outcome(columns: list[str], data: Data) -> None:
    if not data.outcome_columns:
        choices = f" Choose from {listing(columns, limit=20)}." if columns else ""
        raise InputError(
            f"{data_key('label')} must name the sheet column that holds the classes; or give "
            f"response for a number, or time and event for survival.{choices}"
        )


def load_cohort(data: Data, *, streamed: bool = False) -> Cohort:
    """Read and prepare in one step."""
    return prepare(read_cohort(data, streamed=streamed), data)


def library_sizes(
    values: Rows, kind: str, sheet: pd.DataFrame, column: str | None
) -> NDArray[np.int64] | None:
    """Reads per sample: those counted in genes, unless a column gives the whole library's."""
    if kind != "counts":
        if column is not None:
            raise InputError(
                f"data.library_size is set, but the values are {kind!r}, not read counts. Remove "
                'it, or set values = "counts" if they are counts.'
            )
        return None
    in_genes = by_row(values, lambda block: block.sum(axis=1, dtype=np.int64))
    if column is None:
        return in_genes
    cells = find_column(sheet, column, "data.library_size")
    ungrouped = cells.where(
        ~cells.str.fullmatch(r"\d{1,3}([, '.]\d{3}){2,}|\d{1,3}[, ']\d{3}"),
        cells.str.replace(r"\D", "", regex=True),
    )
    sizes = pd.to_numeric(ungrouped, errors="coerce").to_numpy(dtype=float).round()
    if (wrong := ~((sizes >= in_genes) & (sizes < 2**53))).any():
        first = int(wrong.argmax())
        raise InputError(
            f"Column {column!r} gives {cells.iloc[first]!r} as the library size of "
            f"{sheet.index[first]!r}, whose genes alone hold {in_genes[first]:,} reads. It must be "
            f"a number of reads (not millions), at least that large. {wrong.sum():,} samples are "
            "affected."
        )
    return sizes.astype(np.int64)


def _refuse_outcome_among_genes(
    values: Rows, genes: NDArray[Any], data: Data, outcome: Outcome
) -> None:
    """A real gene may share the label's name, as ERBB2 does, but its values are not the classes."""
    for key, name in data.outcome_columns.items():
        if name in genes and outcome.is_given_away_by(_column(values, genes == name)):
            raise InputError(
                f"The matrix holds the {key} {name!r} among its genes, which would give the "
                "answer away. Remove it from the matrix, or list the real genes in data.genes."
            )


def _column(values: Rows, is_wanted: Mask) -> NDArray[Any]:
    return by_row(values, lambda block: block[:, is_wanted])[:, 0]


def _refuse_empty_samples(values: Rows, kind: str, samples: pd.Index) -> None:
    empty = by_row(values, lambda rows: (rows == 0 if kind == "counts" else np.isnan(rows)).all(1))
    if empty.any():
        fault = "an empty library (no reads in any gene)" if kind == "counts" else "no values"
        raise InputError(
            f"These samples have {fault}: {listing(samples[empty])}. List them in data.exclude."
        )
