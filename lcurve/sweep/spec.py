"""A sweep: the cohort, models, sizes, depths and splits whose every combination is scored."""

import os
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from dask.utils import parse_timedelta
from pydantic import (
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)

from lcurve import storage
from lcurve.cohort.settings import DESCRIBED_COLUMN, MEANING_KEYS, Data
from lcurve.depths import FULL, depth_label, parse_depth
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.pipeline.definition import Model
from lcurve.settings_table import SettingsTable
from lcurve.sweep.file import read_table
from lcurve.sweep.schemes import SCHEMES, Split

# An external cohort is another file, but it is labelled and scaled as the pilot is.
_INHERITED_BY_EXTERNAL = (
    *(key for kind in OUTCOMES.values() for key in kind.keys),
    *MEANING_KEYS,
    *("covariates", "group", "values", "genes", "library_size", "scale", "whole_assay"),
)


class Sweep(SettingsTable):
    """The contents of a sweep file. Tables may be given as dictionaries.

    Parameters
    ----------
    output
        The folder or URL for the results.
    seed
        Fixes the splits, the thinning and every fit.
    N
        Training sizes. "max" is the largest that the split allows.
    depth
        Reads per sample, such as 50000, "1M" or "full".
    draws
        Independent thinnings at each depth, which the folds take in turn.
    time_limit
        A fit that runs longer, such as "10m", is stopped and recorded as failed.
    data
        The cohort, as a `Data`.
    split
        How it is divided into training and test samples, as a `Split`.
    models
        A `Model` for each name.

    Examples
    --------
    >>> sweep = Sweep(
    ...     output="runs/pilot",
    ...     N=[50, 100, "max"],
    ...     depth=["10k", "full"],
    ...     data={"matrix": "counts.tsv", "samples": "samples.tsv", "label": "subtype"},
    ...     models={"enet": {"method": "elastic_net"}},
    ... )
    >>> sweep.depth
    [10000.0, inf]
    """

    is_whole_file = True

    output: str | None = None
    seed: Annotated[int, Field(strict=True)] = 1
    N: Annotated[list[int | Literal["max"]], Field(min_length=1)]
    depth: Annotated[list[float], Field(min_length=1)] = [FULL]
    draws: Annotated[int, Field(strict=True, ge=1)] = 1
    time_limit: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """In seconds."""
    data: Data
    split: Split = Split()
    models: Annotated[dict[str, Model], Field(min_length=1)]

    _folder: str | None = PrivateAttr(None)

    if TYPE_CHECKING:
        # Tables may be dictionaries and depths text, which the fields' types do not say.
        def __init__(self, /, **settings: Any) -> None: ...

    @classmethod
    def from_file(cls, location: storage.Location) -> Self:
        """Read a sweep file. Its relative paths count from the file's folder.

        Parameters
        ----------
        location
            Its path or URL.

        Examples
        --------
        >>> lcurve.Sweep.from_file("sweep.toml").N
        [20, 40, 'max']
        """
        return cls.from_table(read_table(location), location)

    @classmethod
    def from_table(cls, table: dict[str, Any], location: storage.Location) -> Self:
        """The sweep that a file at `location` would give, if it held this table."""
        try:
            sweep = cls(**table)
        except InputError as error:
            raise InputError(f"{storage.redact(location)}: {error}") from None
        folder = os.path.dirname(storage.resolve(location))  # noqa: PTH120 - may be a URL
        split = sweep.split
        if split.test is not None:
            split = split.model_copy(update={"test": split.test.relative_to(folder)})
        sweep = sweep.model_copy(
            update={
                "output": sweep.output and storage.resolve(sweep.output, folder),
                "data": sweep.data.relative_to(folder),
                "split": split,
            }
        )
        sweep._folder = folder
        return sweep

    @property
    def folder(self) -> str | None:
        """Where the sweep's file is, if it came from one."""
        return self._folder

    @property
    def external_data(self) -> Data | None:
        if (test := self.split.test) is None:
            return None
        inherited = set(_INHERITED_BY_EXTERNAL) - test.model_fields_set
        for key, column in DESCRIBED_COLUMN.items():
            if getattr(test, column) not in (None, getattr(self.data, column)):
                inherited.discard(key)
        return test.model_copy(update={key: getattr(self.data, key) for key in inherited})

    def with_batches(self) -> tuple[Data, Split]:
        """The two tables, with a batch column that only one of them names put into the other."""
        data, split = self.data, self.split
        if SCHEMES[split.scheme].leaves_out_batches:
            if data.batch is None:
                data = data.model_copy(update={"batch": split.column})
            elif split.column is None and len(data.batch_columns) == 1:
                split = split.model_copy(update={"column": data.batch_columns[0]})
        return data, split

    def describe(self) -> dict[str, Any]:
        """The sweep as plain JSON values, free of credentials."""
        split = self.split.settings()
        if self.split.test is not None:
            split["test"] = self.split.test.describe()
        return {
            "output": self.output and storage.redact(self.output),
            "seed": self.seed,
            "N": self.N,
            "depth": [depth_label(depth) if depth == FULL else int(depth) for depth in self.depth],
            "draws": self.draws,
            "time_limit": self.time_limit,
            "data": self.data.describe(),
            "split": split,
            "models": {name: model.describe() for name, model in self.models.items()},
        }

    @field_validator("output", mode="before")
    @classmethod
    def _path_becomes_text(cls, value: Any) -> Any:
        if value == "":
            raise ValueError('it is empty. Name a folder, such as "runs/pilot".')
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("N", mode="before")
    @classmethod
    def _sizes_are_whole(cls, value: Any) -> list[Any]:
        sizes = _as_list(value)
        for size in sizes:
            whole = type(size) in (int, float) and size >= 2 and size % 1 == 0
            if not whole and size != "max":
                raise ValueError(f'{size!r} is not a size. Give whole numbers from 2 up, or "max".')
        return sizes

    @field_validator("depth", mode="before")
    @classmethod
    def _depths_become_reads(cls, value: Any) -> list[float]:
        return [parse_depth(depth) for depth in _as_list(value)]

    @field_validator("time_limit", mode="before")
    @classmethod
    def _duration_becomes_seconds(cls, value: Any) -> Any:
        try:
            return parse_timedelta(value) if isinstance(value, str) else value
        except (ValueError, KeyError, IndexError):
            raise ValueError(f'{value!r} is not a duration. Give seconds, or "10m".') from None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.data.outcome_kind is None:
            raise ValueError(
                "data.label is missing. Name the sheet column that holds the classes; or give "
                "response for a number, or time and event for survival."
            )
        if SCHEMES[self.split.scheme].leaves_out_batches and not self.with_batches()[1].column:
            raise ValueError(f"scheme {self.split.scheme!r} needs 'column'. Add it to [split].")
        for name in self.models:
            if not name.strip() or not name.isprintable():
                raise ValueError(f"{name!r} cannot name a model. Use visible characters.")
        return self


def _as_list(value: Any) -> list[Any]:
    many = isinstance(value, list | tuple | range | np.ndarray)
    return [
        item.item() if isinstance(item, np.generic) else item
        for item in (value if many else [value])
    ]
