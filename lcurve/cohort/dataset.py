"""A cohort as a Dataset: `expression(sample, gene)`, with the sample sheet as coordinates."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from lcurve.cohort.read.sheet_columns import as_text, texts

FORMAT_VERSION = 1
# The sheet column of each library's share of reads that were counted in genes.
COUNTED_SHARE = "counted_share"
# The attribute that says how many genes make up the whole assay, where that is known. It is a
# number so that it stops being true of a dataset from which genes are cut.
ASSAY_GENES = "assay_genes"
# The attributes that say where a cohort came from, if not from a pilot. A store passes them on.
SOURCE, SIMULATED = "source", "simulated"


def origin_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: attributes[name] for name in (SOURCE, SIMULATED) if name in attributes}


def cohort_dataset(
    values: NDArray[Any],
    sheet: pd.DataFrame,
    genes: Iterable[str],
    *,
    kind: str,
    notes: Iterable[str] = (),
    gene_details: Mapping[str, Iterable[str]] | None = None,
) -> xr.Dataset:
    """Wrap sorted values and their sheet of text, which is indexed by sample."""
    coords: dict[str, Any] = {"sample": _strings(sheet.index), "gene": _strings(genes)}
    coords |= {name: ("sample", _typed(column)) for name, column in sheet.items()}
    coords |= {name: ("gene", _strings(cells)) for name, cells in (gene_details or {}).items()}
    return xr.Dataset(
        {"expression": (("sample", "gene"), values)},
        coords=coords,
        attrs={"format_version": FORMAT_VERSION, "values": kind, "notes": list(notes)},
    )


def sheet_columns(dataset: xr.Dataset) -> list[str]:
    on_samples = (name for name, labels in dataset.coords.items() if labels.dims == ("sample",))
    return sorted(str(name) for name in on_samples if name != "sample")


def sheet_of(dataset: xr.Dataset) -> pd.DataFrame:
    """The sample sheet as text, indexed by sample. A missing value is ""."""
    columns = {name: texts(dataset[name].values) for name in sheet_columns(dataset)}
    index = pd.Index(texts(dataset["sample"].values), name="sample", dtype=object)
    return pd.DataFrame(columns, index=index, dtype=object)


def _strings(cells: Iterable[str]) -> NDArray[np.object_]:
    return np.array(list(cells), dtype=object)


def _typed(column: pd.Series) -> NDArray[Any]:
    """Numbers where they give back the very same text, so that an id such as 007 is kept."""
    numbers = pd.to_numeric(column, errors="coerce")
    lossless = all(as_text(number) == cell for number, cell in zip(numbers, column, strict=True))
    return numbers.to_numpy() if lossless and numbers.notna().any() else _strings(column)
