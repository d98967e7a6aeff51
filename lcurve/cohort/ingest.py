"""Reading a cohort and keeping it as a store."""

from collections.abc import Callable

import xarray as xr

from lcurve.cohort.dataset import sheet_of
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.read.sheet_columns import check_columns
from lcurve.cohort.settings import Data
from lcurve.cohort.zarr_store import claim_destination, write_cohort
from lcurve.storage import Location


def ingest(
    data: Data,
    output: Location | None,
    *,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> xr.Dataset:
    """The cohort, which is also written to `output` if there is one."""
    if output is not None:
        claim_destination(output, overwrite=overwrite)
    dataset = read_cohort(data, progress=progress)
    check_columns(sheet_of(dataset), data)
    if output is not None:
        write_cohort(dataset, output, overwrite=overwrite)
    return dataset
