"""From a long table, with a row for each measurement, to a `Matrix`.

No value depends on the other samples in the file, so a locked model reads one sample as it read
a hundred.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from lcurve.arrays import Floats, Indices, Mask
from lcurve.cohort.read.formats.long_forms import (
    FEATURE,
    PLAIN,
    SAMPLE,
    VALUE,
    Layout,
    LongForm,
    Scale,
)
from lcurve.cohort.read.formats.long_values import (
    LIMITS,
    ROW,
    UNDETECTED_CYCLES,
    cells_where,
    read_values,
)
from lcurve.cohort.read.headings import plain
from lcurve.cohort.read.matrix import Matrix, axis
from lcurve.cohort.read.sheet_columns import texts
from lcurve.cohort.read.value_kinds import compact, kind_of_amounts
from lcurve.cohort.settings import Data
from lcurve.cohort.size_limits import check_dense
from lcurve.errors import InputError
from lcurve.text import counted, data_key, joined

_PLATES = ("plateid", "plate")
# Wells that differ in one of these are not replicates, whatever their sample is called.
_OCCASIONS = (
    *("biologicalsetname", "biogroupname", "group", "condition", "treatment", "tissue"),
    *("visit", "timepoint", "time", "day", "week"),
)
_CELL = "_cell"
# A column describes the samples if nearly all of them have a single value in it.
_NEARLY_ALL = 0.9


def read_measurements(layout: Layout) -> pa.Table:
    """The columns that matter, by key. Their cells repeat, so each is kept as a dictionary."""
    form, columns = layout.form, layout.columns
    positions = {SAMPLE: layout.sample, FEATURE: layout.feature, VALUE: layout.value}
    needed = {*form.symbols, *form.panels, *(key for mark in form.marks for key in mark.columns)}
    for at, key in enumerate(columns.keys):
        is_wanted = key in needed or not form.is_of_precursors
        if key and is_wanted and at not in (layout.sample, layout.value):
            positions.setdefault(key, at)
    batches = []
    for rows, cells in columns.read(list(positions.values()), form.is_of_wells):
        arrays = [rows, *(column.dictionary_encode() for column in cells)]
        batches.append(pa.record_batch(arrays, names=[ROW, *positions]))
    if not batches:
        raise InputError(f"{columns.source} has a header but no rows. It may be truncated.")
    return pa.Table.from_batches(batches)


def pivoted(layout: Layout, measurements: Iterable[pa.Table], data: Data) -> Matrix:
    """The matrix of one file's measurements, or of several files with the same layout."""
    form, source = layout.form, layout.columns.source
    sample, feature, value = (
        layout.columns.header[at] for at in (layout.sample, layout.feature, layout.value)
    )
    notes = [f"Read {form.name}: {value!r} for each {sample!r} and {feature!r}."]
    found = pa.concat_tables(measurements).to_pandas()
    notes += layout.columns.notes
    table = _without_marked(_with_both_ids(found, sample, notes), form, data, notes)
    if table.empty:
        raise InputError(
            f"{source} is {form.name}, but no row gives a {sample!r} and a {feature!r} other than "
            f"a control's. Fill them in, or name the column of targets in "
            f"{data_key('gene_column')}."
        )
    if form.is_of_precursors:
        table = table.drop_duplicates([SAMPLE, FEATURE, VALUE])
    values, is_undetected = read_values(table, layout, data, notes)

    row_of, samples = pd.factorize(table[SAMPLE])
    column_of, features = _features(table, form)
    _refuse_wide(row_of, len(features), layout)
    check_dense(len(samples), len(features), values.itemsize, source)
    cell_of = row_of * len(features) + column_of
    grid = _means(cell_of, values, (len(samples), len(features)))
    # Among replicates, the wells that amplified give the value.
    silent = cell_of[is_undetected]
    grid.flat[silent[np.isnan(grid.flat[silent])]] = UNDETECTED_CYCLES
    if layout.scale is Scale.COUNT or data.values == "counts":
        is_listed = np.zeros(grid.shape, dtype=bool)
        is_listed.flat[cell_of] = True
        grid[~is_listed] = 0

    objections = _judge_repeats(
        table, cell_of, ~np.isnan(values) | is_undetected, layout, data, notes
    )

    rows = axis(texts(samples), _about_samples(table, row_of, layout))
    left_out = set(found[SAMPLE].cat.categories) - set(samples)
    matrix = Matrix(
        source=source,
        blocks=[grid],
        rows=rows,
        columns=features,
        rows_are="samples",
        kind=_kind(layout.scale, grid),
        notes=notes,
        controls=sorted(left_out),
        objections=objections,
        may_hold_traits=form is PLAIN,
    )
    matrix = _without_empty(matrix)
    return replace(matrix, blocks=[compact(matrix.blocks[0], data.values or matrix.kind)])


def _with_both_ids(table: pd.DataFrame, sample: str, notes: list[str]) -> pd.DataFrame:
    """Without empty wells, footers, and the header where files were pasted together."""
    is_named = (table[SAMPLE] != "") & (table[FEATURE] != "") & (table[SAMPLE] != sample)
    if not is_named.all():
        count = counted(int((~is_named).sum()), "row")
        notes.append(f"Left out {count} without a sample and a target, such as a footer.")
    return table[is_named]


def _without_marked(
    table: pd.DataFrame, form: LongForm, data: Data, notes: list[str]
) -> pd.DataFrame:
    counts: Counter[str] = Counter()
    for mark in form.marks:
        if mark.of == FEATURE and data.annotations is False:
            continue
        is_marked = np.zeros(len(table), dtype=bool)
        for key in set(mark.columns) & set(table):
            is_marked |= cells_where(table[key], mark.test)
        if is_marked.any():
            marked = table[mark.of][is_marked]
            counts[mark.noun] += len(marked) if mark.of == VALUE else marked.nunique()
            table = table[~is_marked]
    if counts:
        parts = (counted(count, noun) for noun, count in counts.items())
        notes.append(f"Left out {joined(parts)}.")
    return table


def _features(table: pd.DataFrame, form: LongForm) -> tuple[Indices, pd.DataFrame]:
    """Each row's feature, and the features. An assay that is on two panels is two features."""
    panel = next((key for key in form.panels if key in table), None)
    keys = [FEATURE, panel] if panel else [FEATURE]
    column_of = table.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
    firsts = table.iloc[np.unique(column_of, return_index=True)[1]]
    names = texts(firsts[FEATURE])
    symbol = next((key for key in form.symbols if key in table), None)
    details = {"gene_name": texts(firsts[symbol])} if symbol else {}
    ids = names.copy()
    if (is_shared := pd.Index(names).duplicated(keep=False)).any():
        ids[is_shared] = names[is_shared] + " (" + texts(firsts[panel])[is_shared] + ")"
        details.setdefault("gene_name", names)
    return column_of, axis(ids, details)


def _refuse_wide(row_of: Indices, n_features: int, layout: Layout) -> None:
    if n_features > 1 and np.bincount(row_of).max() == 1:
        header = layout.columns.header
        raise InputError(
            f"{layout.columns.source} is headed like {layout.form.name}, but each "
            f"{header[layout.sample]!r} has one row, so no two have all the same "
            f"{header[layout.feature]!r}. If each row is a whole sample, set {data_key('rows')}."
        )


def _means(cell_of: Indices, values: Floats, shape: tuple[int, int]) -> Floats:
    """The mean of each cell's values, or NaN if it has none."""
    is_known = ~np.isnan(values)
    size = shape[0] * shape[1]
    sums = np.bincount(cell_of[is_known], values[is_known], minlength=size)
    counts = np.bincount(cell_of[is_known], minlength=size)
    with np.errstate(invalid="ignore"):
        return (sums / counts).reshape(shape)


def _judge_repeats(
    table: pd.DataFrame,
    cell_of: Indices,
    has_value: Mask,
    layout: Layout,
    data: Data,
    notes: list[str],
) -> dict[str, str]:
    """The objections to samples whose values were averaged, and may not be replicates."""
    table = table[has_value].assign(**{_CELL: cell_of[has_value]})
    is_repeat = table.duplicated(_CELL)
    doubtful = is_repeat
    if layout.form.is_of_wells:
        named = (*_OCCASIONS, *map(plain, data.columns))
        occasion = [_CELL, *table.columns.intersection(named).difference(_PLATES)]
        doubtful = is_repeat & ~table.duplicated(occasion)
    objections = {} if data.average_replicates else _objections(table[doubtful], layout)
    if averaged := set(texts(table[SAMPLE][is_repeat].unique())) - set(objections):
        notes.append(f"Averaged the replicates of {counted(averaged)}.")
    return objections


def _objections(repeats: pd.DataFrame, layout: Layout) -> dict[str, str]:
    """An id that occurs twice may be a replicate, a second visit, or another plate's sample."""
    columns = layout.columns
    remedy = (
        f"If these are technical replicates, set {data_key('average_replicates')}. Otherwise give "
        f"each sample its own id, or list it in {data_key('exclude')}."
    )
    if layout.form.is_of_precursors:
        remedy = f"Name the column whose values these are in {data_key('gene_column')}."
    firsts = repeats.drop_duplicates(SAMPLE)
    return {
        sample: f"{columns.place(row, columns.header[layout.value])}: sample {sample!r} has a "
        f"second value for {feature!r}. {remedy}"
        for sample, feature, row in zip(
            texts(firsts[SAMPLE]), firsts[FEATURE], firsts[ROW], strict=True
        )
    }


def _about_samples(table: pd.DataFrame, row_of: Indices, layout: Layout) -> dict[str, pd.Series]:
    """The columns that describe the samples, such as the plate, which join the sheet."""
    details = {}
    columns = layout.columns
    of_features = {*LIMITS, *layout.form.symbols, columns.keys[layout.feature]}
    for key in table.columns.intersection(columns.keys).difference(of_features, sort=False):
        pairs = pd.DataFrame({"row": row_of, "cell": table[key].array}).drop_duplicates()
        is_single = np.bincount(pairs["row"]) == 1
        if key not in _PLATES and is_single.mean() < _NEARLY_ALL:
            continue
        by_sample = pairs["cell"].astype(object).groupby(pairs["row"])
        if key in _PLATES:  # a sample has one for each panel
            cells = by_sample.agg(lambda plates: " + ".join(sorted(plates)))
        else:
            cells = by_sample.first().where(is_single, "")
        heading = columns.header[columns.keys.index(key)]
        details[heading] = cells
    return {heading: cells for heading, cells in details.items() if _says_something(cells)}


def _says_something(cells: pd.Series) -> bool:
    """A lone sample's columns may be a model's covariates."""
    return cells.nunique() > 1 or (len(cells) == 1 and cells.iloc[0] != "")


def _kind(scale: Scale, values: Floats) -> str | None:
    if scale in (Scale.CYCLES, Scale.LOGARITHM):
        return "ready"
    return kind_of_amounts(values) if scale is Scale.AMOUNT else None


def _without_empty(matrix: Matrix) -> Matrix:
    """Without the samples that failed throughout."""
    is_known: Mask = ~np.isnan(matrix.blocks[0])
    has_values = np.any(is_known, axis=1)
    if not has_values.any():
        raise InputError(
            f"{matrix.source} holds no values. Name their column in {data_key('layer')}."
        )
    notes = list(matrix.notes)
    if failed := list(matrix.rows.index[~has_values]):
        notes.append(f"Left out {counted(failed)} with no value at all.")
    if gaps := int((~is_known[has_values]).sum()):
        notes.append(f"The matrix lacks {counted(gaps, 'value')}, which models impute.")
    return replace(
        matrix,
        blocks=[matrix.blocks[0][has_values]],
        rows=matrix.rows[has_values],
        controls=[*matrix.controls, *failed],
        notes=notes,
    )
