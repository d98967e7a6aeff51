"""DataFrames, AnnData and xarray objects, and the files that hold them."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr
from numpy.typing import NDArray
from scipy import sparse

from lcurve.arrays import RowSource, row_blocks
from lcurve.cohort.dataset import ASSAY_GENES, origin_attributes
from lcurve.cohort.read import headings
from lcurve.cohort.read.formats.files import open_bytes, optional, shown
from lcurve.cohort.read.formats.grid import id_position, outlying, value_columns
from lcurve.cohort.read.formats.numbers import Numbers, are_numbers
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.read.value_kinds import NOT_COUNTS, compact, compact_sparse
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_dense, check_size
from lcurve.errors import InputError
from lcurve.text import data_key, listing, suggestion


def from_parquet(file: pq.ParquetFile, data: Data, source: str) -> Matrix:
    check_size(file.metadata.num_rows, file.metadata.num_columns, source)
    return from_frame(file.read().to_pandas(self_destruct=True), data, source)


def from_frame(frame: pd.DataFrame, data: Data, source: str = "The DataFrame") -> Matrix:
    check_size(len(frame), frame.shape[1], source)
    if frame.empty:
        raise InputError(f"{source} is empty.")
    header = list(texts(frame.columns))
    worded = {
        at: texts(frame.iloc[:, at])
        for at, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "iuf"
    }
    ids, name = texts(frame.index.get_level_values(0)), str(frame.index.names[0] or "")
    has_text = [at in worded and not are_numbers([*worded[at]]).any() for at in range(len(header))]
    id_at = None
    if data.gene_column not in (None, name) or (frame.index.dtype.kind == "i" and not name):
        # An unnamed index of whole numbers counts rows, if any column can serve as the ids.
        at = id_position(["", *header], [[""]], [False, *has_text], data.gene_column, source)
        if at > 0:
            id_at, ids, name = at - 1, texts(frame.iloc[:, at - 1]), header[at - 1]
    hold_numbers = [not is_text and at != id_at for at, is_text in enumerate(has_text)]
    is_value = value_columns(header, hold_numbers, data)
    numbers = [at for at in range(len(header)) if is_value[at]]
    details = [at for at in range(len(header)) if not is_value[at] and at != id_at]
    annotations = {header[at]: texts(frame.iloc[:, at]) for at in details}
    if not numbers:
        raise InputError(f"{source} has no column of numbers. Check that it is the matrix.")

    reader = Numbers(data.decimal or ".", ",")
    if spelled := [(position, at) for position, at in enumerate(numbers) if at in worded]:
        frame = frame.copy(deep=False)
        for position, at in spelled:

            def place(row: int, column: str = header[at]) -> str:
                return f"{source}, row {ids[row]!r}, column {column!r}"

            cells = pa.array(worded[at], pa.string())
            frame.isetitem(at, reader.read(cells, [position], place)[:, 0])
    frame = frame if len(numbers) == len(header) else frame.iloc[:, numbers]
    is_plain = all(isinstance(dtype, np.dtype) for dtype in frame.dtypes)
    values = frame.to_numpy() if is_plain else frame.to_numpy(dtype=float, na_value=np.nan)
    return Matrix(
        source=source,
        blocks=_blocks(values, data.values, source),
        rows=axis(ids, annotations, name),
        columns=axis([header[at] for at in numbers], name=str(frame.columns.name or "")),
        faults=reader.faults,
        outlying=outlying(numbers, details),
    )


def read_h5ad(location: str, data: Data) -> Matrix:
    anndata, h5py = optional("anndata", "h5ad"), optional("h5py", "h5ad")
    source = shown(location)
    with open_bytes(location) as (stream, _), h5py.File(stream) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="anndata")  # of older files and repeated names
        layers = list(file.get("layers", ()))
        if "raw/X" in file:
            layers.append("raw")
        _check_layer(data.layer, layers, "X" in file, source)
        is_raw = data.layer == "raw" and "layers/raw" not in file
        obs = anndata.io.read_elem(file["obs"])
        var = anndata.io.read_elem(file["raw/var" if is_raw else "var"])
        key = "raw/X" if is_raw else f"layers/{data.layer}" if data.layer else "X"
        if isinstance(file[key], h5py.Dataset):  # a sparse matrix is a group
            check_dense(len(obs), len(var), file[key].dtype.itemsize, source)
        return _annotated(anndata.io.read_elem(file[key]), obs, var, layers, data, source)


def from_anndata(given: Any, data: Data) -> Matrix:
    source = "The AnnData"
    layers = [name for name in given.layers if name]
    if given.raw is not None:
        layers.append("raw")
    _check_layer(data.layer, layers, given.X is not None, source)
    if data.layer and data.layer in given.layers:
        return _annotated(given.layers[data.layer], given.obs, given.var, layers, data, source)
    holder = given.raw if data.layer else given
    return _annotated(holder.X[:], given.obs, holder.var, layers, data, source)


def from_xarray(given: xr.Dataset | xr.DataArray, data: Data, source: str) -> Matrix:
    array = given if isinstance(given, xr.DataArray) else _variable(given, data.layer, source)
    if array.ndim != 2 or any(dim not in array.coords for dim in array.dims):
        raise InputError(
            f"{source} has the dimensions {listing(array.dims)}. It needs two, samples and genes, "
            "each with its ids as a coordinate."
        )
    check_size(array.shape[0], array.shape[1], source)
    if headings.names_samples(str(array.dims[1])) or headings.names_genes(str(array.dims[0])):
        array = array.T
    rows, columns = (
        axis(
            texts(array[dim].values),
            {str(n): texts(c.values) for n, c in array.coords.items() if c.dims == (dim,) != (n,)},
        )
        for dim in array.dims
    )
    attributes = given.attrs if "format_version" in given.attrs else {}
    kind = attributes.get("values")
    # Logarithms that were undone when the cohort was ingested must not be undone again.
    wanted = "counts" if kind == "counts" else data.values
    # A store's values stay where they are, unless they are to become another kind.
    is_final = array.dtype == np.uint32 if kind == "counts" else array.dtype.kind == "f"
    if isinstance(array.data, RowSource) and kind and is_final and data.values in (None, kind):
        blocks: list[Any] = [array.data]
    else:
        blocks = _blocks(array.values, wanted, source)
    is_named = headings.names_samples(str(array.dims[0])) or headings.names_genes(
        str(array.dims[1])
    )
    return Matrix(
        source=source,
        blocks=blocks,
        rows=rows,
        columns=columns,
        rows_are="samples" if is_named else None,
        kind=kind,
        notes=list(attributes.get("notes", ())),
        is_store=bool(attributes),
        assay_genes=attributes.get(ASSAY_GENES),
        origin=origin_attributes(attributes),
        excluded=list(attributes.get("excluded", ())),
    )


def _variable(dataset: xr.Dataset, layer: str | None, source: str) -> xr.DataArray:
    names = [name for name, variable in dataset.data_vars.items() if variable.ndim == 2]
    name = layer or (names[0] if len(names) == 1 else "expression")
    if name not in names:
        raise InputError(f"{source} has no matrix {name!r}. Set layer. {suggestion(name, names)}")
    traits = [key for key, variable in dataset.data_vars.items() if variable.ndim == 1]
    return dataset.set_coords(traits)[name]


def _check_layer(layer: str | None, layers: list[str], has_x: bool, source: str) -> None:
    if layer not in layers and (layer is not None or not has_x):
        remedy = suggestion(layer, layers) if layers else "It has no layers."
        raise InputError(
            f"{source} has no layer {layer or 'X'!r} for {data_key('layer')}. {remedy}"
        )


def _annotated(
    values: Any, obs: pd.DataFrame, var: pd.DataFrame, layers: list[str], data: Data, source: str
) -> Matrix:
    if data.gene_column is not None:
        if data.gene_column not in var:
            remedy = suggestion(data.gene_column, var.columns)
            raise InputError(f"{source} has no column {data.gene_column!r} in var. {remedy}")
        var = var.set_index(data.gene_column)
    rows, columns = (
        axis(texts(frame.index), {str(name): texts(cells) for name, cells in frame.items()})
        for frame in (obs, var)
    )
    if sparse.issparse(values):
        blocks = [compact_sparse(values, data.values)]
    else:
        check_size(len(obs), len(var), source)
        blocks = _blocks(np.asarray(values), data.values, source)
    matrix = Matrix(source, blocks, rows, columns, "samples")
    if layers and data.layer is None:
        return replace(matrix, notes=[f"Read X. data.layer can choose {listing(layers)} instead."])
    return matrix


def _blocks(values: Any, kind: str | None, source: str) -> list[NDArray[Any]]:
    if values.dtype.kind not in "iufb" or 0 in values.shape:
        raise InputError(f"{source} holds no numbers. Check that it is the matrix.")
    if kind != "log2_counts" and (values.dtype == np.uint32 or kind in NOT_COUNTS):
        return [values]
    return [compact(values[rows], kind) for rows in row_blocks(values)]
