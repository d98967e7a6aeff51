"""Data that were given as Python objects, which a sweep file cannot name."""

from pathlib import Path

from dask.base import tokenize

from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.settings import LOCATIONS, Data
from lcurve.cohort.zarr_store import is_cohort_store, write_cohort

# These say how to read the objects, and a store has been read.
_SPENT_KEYS = (
    *LOCATIONS,
    *("values", "genes", "sample_column", "gene_column", "annotations", "rows", "layer"),
    *("strand", "delimiter", "encoding"),
)
_NAME_LENGTH = 8


def on_disk(data: Data, folder: Path) -> Data:
    """The same data as files. Objects go into a store in `folder`, named after what it holds."""
    given = [getattr(data, key) for key in LOCATIONS]
    items = [item for value in given for item in (value if isinstance(value, list) else [value])]
    if all(item is None or isinstance(item, str) for item in items):
        return data
    dataset = read_cohort(data)
    store = folder / f"data-{tokenize(dataset)[:_NAME_LENGTH]}.zarr"
    if not is_cohort_store(store):
        write_cohort(dataset, store)
    kept = {key: getattr(data, key) for key in data.model_fields_set if key not in _SPENT_KEYS}
    return Data(matrix=str(store), **kept)
