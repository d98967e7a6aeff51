"""The `[data]` table of a sweep: where a cohort is and how to read it.

A key is declared here alone. The command line's options and the keywords of `lcurve.ingest` and
`lcurve.inspect` are made from these fields and their docstrings.
"""

import os
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, field_validator, model_validator

from lcurve import storage
from lcurve.outcomes import OUTCOMES
from lcurve.outcomes.base import Outcome
from lcurve.settings_table import SettingsTable
from lcurve.signatures import keyword, spell_out, with_parameters
from lcurve.storage import Location
from lcurve.text import joined

PROTEIN_CODING = "protein_coding"
NAMED_GENE_LISTS = (PROTEIN_CODING, "pam50")

# Marks a key that names sheet columns. Such a column is never read as a gene.
COLUMN = "names a column of the sheet"
Column = Annotated[str | None, COLUMN]

LOCATIONS = ("matrix", "samples", "transcripts")
LISTS_OR_FILES = ("genes", "exclude")
# The keys that give a sheet's values their meaning. Whatever reads a second sheet for the same
# study, such as an external cohort or a locked model, must read it with these.
MEANING_KEYS = (
    "event_value",
    "censored_time",
    "start_date",
    "date_order",
    "follow_up",
    "keep_normals",
    "missing",
    "not_missing",
    "match_case",
    "sheet_decimal",
)
# Those of them that only survival has.
SURVIVAL_KEYS = ("event_value", "censored_time", "start_date", "follow_up")
# These describe the column that another key names, and say nothing of a column of another name.
DESCRIBED_COLUMN = {"event_value": "event", "censored_time": "time", "start_date": "time"}

Result = TypeVar("Result")


class Data(SettingsTable):
    """A matrix, its sample sheet, and the columns that a sweep uses.

    Parameters
    ----------
    {keys}

    Examples
    --------
    >>> Data(matrix="counts.tsv", samples="samples.tsv", label="pam50").describe()
    {'matrix': 'counts.tsv', 'samples': 'samples.tsv', 'label': 'pam50'}
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, use_attribute_docstrings=True)

    matrix: Any
    """A matrix or cohort store; or a folder, glob or list of one file for each sample."""
    samples: Any = None
    """The sample sheet, or several, each joined to those before it."""
    label: Column = None
    """The sheet column that holds the classes."""
    response: Column = None
    """In place of label: the sheet column that holds a number to predict."""
    time: Column = None
    """In place of label: the sheet column of times to an event, or to the end of follow-up."""
    event: Column = None
    """With time: the sheet column that says whether the event was seen."""
    event_value: list[str] | str | None = None
    """The values of the event column that mean the event, where that is not clear."""
    censored_time: Column = None
    """With time: the sheet column of times for patients without the event, as in the GDC's."""
    start_date: Column = None
    """With time: the sheet column of starting dates. The times are then dates, and give days."""
    follow_up: Annotated[float | None, Field(gt=0, allow_inf_nan=False)] = None
    """With time: censor everyone at this time, to plan a study with a shorter follow-up."""
    group: Annotated[str | Literal[False] | None, COLUMN] = None
    """The sheet column that names the patient, or false if the samples are independent."""
    batch: Annotated[str | list[str] | Literal[False] | None, COLUMN] = None
    """The sheet column of plates, sites or runs, within which samples are compared; or false."""
    covariates: Annotated[list[str] | None, COLUMN] = None
    """Sheet columns, such as age and stage, that models use beside the genes."""
    outcome_name: str | None = None
    """The outcome in words, such as "relapse within five years", for the report's paragraphs."""
    source: str | None = None
    """The name of a public cohort that stands in for a pilot. Its samples are not credited."""

    values: Literal["counts", "log2_counts", "linear", "proportions", "ready"] | None = None
    """counts, log2_counts, linear, proportions or ready. Inferred by default."""
    scale: bool | None = None
    """Whether linear values are divided by a size factor. By default, if their totals differ."""
    library_size: Column = None
    """The sheet column of total reads, for a matrix that holds only some of the genes."""
    whole_assay: bool = False
    """The genes of a small matrix are all that was sequenced, so their reads are the depth."""
    exclude: list[str] | str | None = None
    """Samples to leave out: their ids, or a file with one on each line."""
    genes: list[str] | str | None = None
    """Genes to keep before depth is counted: their ids, a file, protein_coding or pam50."""

    sample_column: str | None = None
    """The sheet column of sample ids."""
    gene_column: str | None = None
    """The matrix column of gene ids."""
    annotations: list[str] | Literal[False] | None = None
    """Rows or columns of the matrix that are neither genes nor samples, or false if none is."""
    rows: Literal["genes", "samples"] | None = None
    """What the matrix's rows are: genes or samples."""
    layer: str | None = None
    """An AnnData layer, xarray variable or worksheet; or the columns of values to read."""
    average_replicates: bool = False
    """Average a sample that a long table or an ADAT file holds more than once."""
    strand: Literal["unstranded", "forward", "reverse"] | None = None
    """The column of STAR's counts: unstranded, forward or reverse."""
    transcripts: Any = None
    """The table of transcripts and their genes, for Salmon's and kallisto's files."""
    delimiter: str | None = None
    """The character between the matrix's cells, or tab or space."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where it is ambiguous."""
    sheet_decimal: Literal[".", ","] | None = None
    """The decimal mark of the sheet alone, where it is ambiguous."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 03/04/2020 in the sheet has the day first (dmy) or the month (mdy)."""
    encoding: str | None = None
    """The text encoding, such as shift_jis."""
    missing: list[str] | None = None
    """Marks for a gap in the sheet: age=999 for one column, or words to replace NA and its kind."""
    not_missing: list[str] | None = None
    """Values in the sheet that look like marks for a gap, such as Unknown or 99, but are real."""
    keep_normals: bool = False
    """Normal tissue belongs in the study, with the outcomes that the sheet gives it."""
    match_case: bool = False
    """Keep sheet values apart that differ only in spelling, such as the genotypes Aa and AA."""

    @field_validator(*LOCATIONS, *LISTS_OR_FILES, mode="before")
    @classmethod
    def _paths_become_text(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [cls._paths_become_text(item) for item in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("covariates", mode="before")
    @classmethod
    def _one_becomes_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
        if value is not None and (len(value) != 1 or value in '"\r\n'):
            raise ValueError(f"{value!r} cannot separate cells. Give one character, tab or space.")
        return value

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        given = list(self.outcome_columns)
        if given and self.outcome_kind is None:
            choices = joined((" with ".join(kind.keys) for kind in OUTCOMES.values()), "or")
            raise ValueError(f"The outcome is given by {joined(given)}. Give one of {choices}.")
        for key in SURVIVAL_KEYS:
            if getattr(self, key) is not None and self.event is None:
                raise ValueError(f"{key} is set, but no event column. Name it in event.")
        return self

    @property
    def meaning(self) -> dict[str, Any]:
        """Those of `MEANING_KEYS` that were given, fit for JSON."""
        defaults = type(self).model_fields
        given = {key: getattr(self, key) for key in MEANING_KEYS}
        return {key: value for key, value in given.items() if value != defaults[key].default}

    @property
    def outcome_columns(self) -> dict[str, str]:
        """The sheet columns of what is to be predicted, by key."""
        keys = (key for kind in OUTCOMES.values() for key in kind.keys)
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    @property
    def outcome_kind(self) -> type[Outcome] | None:
        given = tuple(self.outcome_columns)
        return next((kind for kind in OUTCOMES.values() if kind.keys == given), None)

    @property
    def columns_by_key(self) -> dict[str, list[str]]:
        fields = type(self).model_fields
        named = {key: value for key, value in self if COLUMN in fields[key].metadata and value}
        return {key: [value] if isinstance(value, str) else value for key, value in named.items()}

    @property
    def columns(self) -> list[str]:
        """The sheet columns that the keys name."""
        return [name for names in self.columns_by_key.values() for name in names]

    @property
    def batch_columns(self) -> list[str]:
        return [self.batch] if isinstance(self.batch, str) else list(self.batch or ())

    def relative_to(self, base: Location | None) -> "Data":
        """The same settings with absolute paths; relative ones count from the folder `base`."""

        def absolute(value: Any) -> Any:
            if isinstance(value, list):
                return [absolute(item) for item in value]
            return storage.resolve(value, base) if isinstance(value, str) else value

        changes = {key: absolute(getattr(self, key)) for key in LOCATIONS}
        for key in LISTS_OR_FILES:
            value = getattr(self, key)
            if isinstance(value, str) and value not in NAMED_GENE_LISTS:
                changes[key] = absolute(value)
        return self.model_copy(update=changes)

    def describe(self) -> dict[str, Any]:
        """The settings that were given, fit for JSON and free of credentials."""
        return {
            key: _plain(value)
            for key, value in self
            if value is not type(self).model_fields[key].default
        }


def with_data_keys(function: Callable[..., Result]) -> Callable[..., Result]:
    """Turn a function of `data`, its first parameter, into one of the keys of `Data`.

    `matrix` and `samples` come first, and the other keys are keyword-only. They take the place of
    {keys} in the docstring.
    """
    matrix, samples, *others = (
        keyword(key, field.annotation, Parameter.empty if field.is_required() else field.default)
        for key, field in Data.model_fields.items()
    )
    spelled_out = spell_out(
        function,
        "data",
        here=[key.replace(kind=Parameter.POSITIONAL_OR_KEYWORD) for key in (matrix, samples)],
        last=others,
        build=lambda given, _: Data(**given),
    )
    spelled_out.__doc__ = _with_keys(function.__doc__)
    return spelled_out


def _with_keys(docstring: str | None) -> str:
    described = {key: field.description or "" for key, field in Data.model_fields.items()}
    return with_parameters(docstring, described, "{keys}")


Data.__doc__ = _with_keys(Data.__doc__)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return storage.redact(value)
    return value if isinstance(value, bool | float) else f"<{type(value).__name__}>"


def data_from(matrix: Any, **keys: Any) -> Data:
    """`matrix` is a `Data`, or what its `matrix` takes. The keys that are not None are added."""
    given = dict(matrix) if isinstance(matrix, Data) else {"matrix": matrix}
    given |= {key: value for key, value in keys.items() if value is not None}
    return Data(**given)
