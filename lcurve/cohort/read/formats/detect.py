"""Choosing the reader for whatever was given as `data.matrix`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
import xarray as xr

from lcurve import storage
from lcurve.cohort.dataset import COUNTED_SHARE
from lcurve.cohort.read.formats import objects, portals, stacked
from lcurve.cohort.read.formats.columns import (
    Columns,
    frame_columns,
    parquet_columns,
    table_columns,
)
from lcurve.cohort.read.formats.files import (
    WORKBOOKS,
    Progress,
    open_bytes,
    reading,
    shown,
    split_worksheet,
    suffix_of,
)
from lcurve.cohort.read.formats.grid import read_grid
from lcurve.cohort.read.formats.long import pivoted, read_measurements
from lcurve.cohort.read.formats.long_forms import Layout, long_layout
from lcurve.cohort.read.formats.matrix_market import read_matrix_market
from lcurve.cohort.read.formats.per_sample import file_ids, is_one_sample, read_samples
from lcurve.cohort.read.formats.protein_tables import read_protein_table
from lcurve.cohort.read.formats.sheets import Sheet
from lcurve.cohort.read.formats.table import Table, open_table
from lcurve.cohort.read.join import files_in_sheet
from lcurve.cohort.read.matrix import Matrix
from lcurve.cohort.read.tallies import summary_shares
from lcurve.cohort.settings import Data
from lcurve.cohort.zarr_store import is_cohort_store, open_cohort
from lcurve.errors import InputError
from lcurve.text import listing

_PIPELINES = (
    "*star_gene_counts.tsv",
    "*mirnas.quantification.txt",
    "*readspergene.out.tab",
    "*.genes.results",
    "*quant.sf",
    "*abundance.tsv",
    "*.counts",
    "*.rcc",
)
_TEXT = (".txt", ".tsv", ".csv", ".tab", ".count", ".htseq", ".adat")
_CLUTTER = re.compile(
    r".*\.summary$|\.|~\$|manifest|readme|annotations\.txt|gdc_(manifest|sample_sheet)"
)


def read_matrix(data: Data, sheet: Sheet | None, progress: Progress) -> Matrix:
    """The first `sheet` spares reading the files and columns of samples that it does not list."""
    given = data.matrix
    if isinstance(given, pd.DataFrame):
        columns = frame_columns(given, "The DataFrame")
        return _read_instrument(columns, sheet, data) or objects.from_frame(given, data)
    if isinstance(given, xr.Dataset | xr.DataArray):
        return objects.from_xarray(given, data, f"The {type(given).__name__}")
    if hasattr(given, "obs") and hasattr(given, "layers"):
        return objects.from_anndata(given, data)
    if isinstance(given, list) and given and all(isinstance(item, str) for item in given):
        locations = [storage.resolve(item) for item in given]
        return _read_files(_without_other_inputs(locations, data), sheet, data, progress)
    if not isinstance(given, str):
        raise InputError(
            f"data.matrix is a {type(given).__name__}, which has no ids. Give a path, URL, folder, "
            "glob or list of files; or a DataFrame, AnnData or xarray object."
        )
    location, worksheet = split_worksheet(given)
    with reading(location):
        files, path = storage.filesystem(location)
        is_web = "http" in files.protocol
        is_folder = not is_web and files.isdir(path)
        if (is_folder or suffix_of(location) == ".zarr") and is_cohort_store(location):
            stored = open_cohort(location, streamed=True)
            return objects.from_xarray(stored, data, storage.redact(location))
        is_glob = not is_web and re.search(r"[*?\[]", path) and not files.exists(path)
        names = files.find(path) if is_folder else files.glob(path) if is_glob else None
    if names is None:
        return _read_file(location, worksheet, sheet, data, progress)
    is_local = "file" in files.protocol
    found = [name if is_local else files.unstrip_protocol(name) for name in sorted(names)]
    if packed := [file for file in found if suffix_of(file) == ".mtx"]:
        if len(packed) > 1:
            raise InputError(
                f"{shown(location)} holds several MatrixMarket files: {listing(packed, 3)}. Name "
                "one, or join them into one .h5ad file."
            )
        return read_matrix_market(packed[0], data)
    found = _without_other_inputs(found, data)
    return _read_files(_sample_files(found, location, is_folder), sheet, data, progress)


def _read_file(
    location: str, worksheet: str | None, sheet: Sheet | None, data: Data, progress: Progress
) -> Matrix:
    suffix = suffix_of(location)
    if suffix in (".parquet", ".pq"):
        with open_bytes(location) as (stream, _):
            file, source = pq.ParquetFile(stream), shown(location)
            matrix = _read_instrument(parquet_columns(file, source), sheet, data)
            return matrix or objects.from_parquet(file, data, source)
    if suffix == ".mtx":
        return read_matrix_market(location, data)
    if suffix == ".h5ad":
        return objects.read_h5ad(location, data)
    with _opened(location, worksheet, data) as (table, within):
        if portals.is_geo(table):
            return portals.read_geo(table, data, progress)
        if portals.is_gct(table):
            return portals.read_gct(table, data, progress)
        if stacked.is_adat(table):
            return stacked.read_adat(table, data, progress)
        if matrix := _read_instrument(_columns_of(table, data, progress), sheet, within):
            return matrix
        if not is_one_sample(table):
            matrix = read_grid(table, data, progress)
            if shares := summary_shares(table):
                matrix.columns[COUNTED_SHARE] = [shares.get(x, "") for x in matrix.columns.index]
            return matrix
    return read_samples([storage.resolve(location)], None, data, progress)


@contextmanager
def _opened(location: str, worksheet: str | None, data: Data) -> Iterator[tuple[Table, Data]]:
    """The table, and the settings without a `layer` that was spent on choosing its worksheet."""
    is_spent = worksheet is None and suffix_of(location) in WORKBOOKS
    within = data.model_copy(update={"layer": None}) if is_spent else data
    with open_table(location, data.encoding, worksheet or data.layer, data.delimiter) as table:
        yield table, within


def _columns_of(table: Table, data: Data, progress: Progress) -> Columns:
    if stacked.is_wide_olink(table):
        return stacked.wide_olink_columns(table, data)
    if any(cell.strip() == "Heatmap Results" for row in table.head for cell in row[:2]):
        raise InputError(f"{table.source} is Biomark's heat map. Export its Table Results.")
    return table_columns(table, data.decimal, progress)


def _read_instrument(columns: Columns, sheet: Sheet | None, data: Data) -> Matrix | None:
    """The forms that are known by their headings, or None."""
    if layout := long_layout(columns, data):
        return pivoted(layout, [read_measurements(layout)], data)
    return read_protein_table(columns, sheet, data)


def _read_files(
    locations: list[str], sheet: Sheet | None, data: Data, progress: Progress
) -> Matrix:
    """One file for each sample, or one long table for each plate or panel."""
    folder, ids = file_ids(locations)
    wanted = files_in_sheet(ids, sheet, data)
    first = locations[ids.index(min(wanted))] if wanted else locations[0]
    if _is_of_a_pipeline(first) or not _is_long(first, data):
        return read_samples(locations, wanted, data, progress)
    layouts: list[Layout] = []
    parts = []
    for location in locations:
        with _opened(location, None, data) as (table, within):
            layout = long_layout(_columns_of(table, data, lambda share: None), within)
            if layout is None or (layouts and layout.columns.keys != layouts[0].columns.keys):
                raise InputError(
                    f"{table.source} has other columns than the long table {shown(first)}. Export "
                    "all in the same way, or choose the files with a glob."
                )
            layouts.append(layout)
            parts.append(read_measurements(layout))
        progress(len(parts) / len(locations))
    columns = replace(layouts[0].columns, source=folder or "the files")
    return pivoted(replace(layouts[0], columns=columns), parts, data)


def _is_of_a_pipeline(location: str) -> bool:
    return any(fnmatch(_bare_name(location), kind) for kind in _PIPELINES)


def _is_long(location: str, data: Data) -> bool:
    with _opened(location, None, data) as (table, within):
        if stacked.is_adat(table):
            raise InputError(f"{table.source} is an ADAT file. Name it alone, or merge them first.")
        return long_layout(_columns_of(table, data, lambda share: None), within) is not None


def _bare_name(location: str) -> str:
    return location.rpartition("/")[2].lower().removesuffix(".gz")


def _without_other_inputs(locations: list[str], data: Data) -> list[str]:
    sheets: list[Any] = data.samples if isinstance(data.samples, list) else [data.samples]
    others = (*sheets, data.transcripts, data.genes, data.exclude)
    taken = {storage.resolve(other) for other in others if isinstance(other, str)}
    return [location for location in locations if location not in taken] or locations


def _sample_files(found: list[str], location: str, is_folder: bool) -> list[str]:
    """In a folder, those of one known pipeline; failing that, every text file."""
    source = storage.redact(location)
    names = {file: _bare_name(file) for file in found}
    names = {file: name for file, name in names.items() if not _CLUTTER.match(name)}
    files = list(names)
    if is_folder:
        kinds = {
            kind: [file for file in names if fnmatch(names[file], kind)] for kind in _PIPELINES
        }
        kinds = {kind: matches for kind, matches in kinds.items() if matches}
        if len(kinds) > 1:
            raise InputError(
                f"{source} holds files of several kinds: {listing(kinds)}. Choose one with a glob."
            )
        files = next(iter(kinds.values()), [file for file in names if names[file].endswith(_TEXT)])
    if not files:
        fault = "is not a cohort store and holds no count files" if is_folder else "matches no file"
        raise InputError(f"{source} {fault}. Give a matrix, or a glob such as 'counts/*.txt'.")
    return files
