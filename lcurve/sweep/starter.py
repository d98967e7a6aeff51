"""A first sweep file that suits a cohort."""

import math
import os
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from lcurve import storage
from lcurve.cohort.inspect.settling import Settled, settle
from lcurve.cohort.labelled import Cohort
from lcurve.cohort.proportions import with_proportions_recognised
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.settings import LISTS_OR_FILES, LOCATIONS, NAMED_GENE_LISTS, Data
from lcurve.depths import depth_label
from lcurve.storage.owned import FileKind
from lcurve.sweep.depth_ladder import depth_ladder, detected_genes
from lcurve.sweep.schemes import Split, make_splits
from lcurve.sweep.sizes import is_unfilled, mean_sizes, resolve_sizes, smallest_size
from lcurve.sweep.splits import Scheme
from lcurve.text import printable

SEED = 1
# One draw's noise stays in the mean of any number of folds. Ten leave a third of it.
DRAWS = 10
# Above this many genes, models get the breast study's filter: the most variable quarter.
MANY_GENES = 2000
PRIOR_CPM = 1

_TEMPLATE = """\
# Check this with `lcurve plan`, then start it with `lcurve run`. Paths count from this file.
# Adding a size, a depth, a model or folds later computes only the new cells.
{top}
[data]
{remarks}{data}
[split]
{split}{models}"""

# They were chosen by measurement (experiments/defaults). The first is the quickest.
_MODELS = {"ridge": "ridge", "enet": "elastic_net"}
_MODEL = """
[models.{}]
method = "{}"
{}"""
_CONTROL = """
# A control that learns shuffled outcomes, and so shows what chance gives.
[models.shuffled]
method = "ridge"
{}permute = true
"""
CLINICAL = """
# The covariates alone, against which the report measures what the genes add.
[models.clinical]
method = "elastic_net"
inputs = ["covariates"]
"""

SWEEP_FILE = FileKind("sweep file", rb"\A# Check this with `lcurve plan`")

_ABOUT_PANELS = (
    "So few genes may be a panel cut from larger libraries, so no depths are listed. To add some, "
    "name the sheet's column of total reads as library_size, or set whole_assay = true."
)


def starter_sweep(
    data: Data,
    folder: Path,
    output: str,
    progress: Callable[[float], None] | None = None,
) -> str:
    """The text of a sweep file that will be saved in `folder`."""
    dataset = with_proportions_recognised(read_cohort(data, progress=progress), data)
    settled = settle(dataset, data, folder / f"{Path(output).name or 'sweep'}-groups.tsv")
    return starter_text(settled, dataset.attrs["values"], folder, output)


def starter_text(
    settled: Settled,
    values: str,
    folder: Path,
    output: str,
    *,
    folds: int | None = None,
    with_control: bool = False,
) -> str:
    """The same for a cohort that has been read and settled, whose values are of this kind."""
    data, cohort = settled.data, settled.cohort
    splits = make_splits(Split() if folds is None else Split(folds=folds), cohort, SEED)
    split = splits.settings
    top = {"output": output, "seed": SEED, "N": starter_sizes(cohort, splits)}
    settings = {"values": values} | data_table(data, folder)
    depths = starter_depths(cohort, settled.shared_depth)
    remarks = [_ABOUT_PANELS, *settled.remarks] if cohort.may_be_panel else settled.remarks
    return _TEMPLATE.format(
        top=_lines(top | {"depth": depths} | ({"draws": DRAWS} if len(depths) > 1 else {})),
        remarks="".join(map(comment, remarks)),
        data=_lines({key: settings[key] for key in Data.model_fields if key in settings}),
        split=_lines(split),
        models=_models(cohort, with_control=with_control),
    )


def data_table(data: Data, folder: Path) -> dict[str, Any]:
    """The settings that were given, as a sweep file in `folder` would hold them."""
    settings = data.describe()
    for key, value in settings.items():
        if key in LOCATIONS or (key in LISTS_OR_FILES and isinstance(value, str)):
            settings[key] = _seen_from(folder, value)
    return settings


def _models(cohort: Cohort, *, with_control: bool) -> str:
    select = _gene_filter(cohort)
    tables = [_MODEL.format(name, method, select) for name, method in _MODELS.items()]
    if with_control:
        tables.append(_CONTROL.format(select))
    if cohort.covariates is not None:
        tables.append(CLINICAL)
    return "".join(tables)


def _gene_filter(cohort: Cohort) -> str:
    if len(cohort.genes) <= MANY_GENES:
        return ""
    for_counts = f", prior_cpm = {PRIOR_CPM}" if cohort.kind == "counts" else ""
    return f'select = {{ method = "variance", fraction = 0.25{for_counts} }}\n'


def starter_sizes(cohort: Cohort, splits: Scheme) -> list[int | str]:
    """Up to six round sizes, evenly spaced on a log scale, as a forecast likes them."""
    [largest] = resolve_sizes(["max"], splits, cohort.outcome)
    needed = smallest_size(splits, cohort.outcome)
    smallest = min(max(needed, largest // 16, min(20, largest // 3)), largest)
    sizes = np.array(size_ladder(smallest, largest), dtype=int)
    unfilled = is_unfilled(sizes, mean_sizes(splits, sizes.tolist()), splits.groups)
    return [*sizes[~unfilled].tolist(), "max"]


def size_ladder(smallest: int, largest: int) -> list[int]:
    """The round sizes below the largest.

    >>> size_ladder(20, 120)
    [20, 30, 45, 60, 85]
    """
    rounded = {_round_up(size) for size in np.geomspace(smallest, largest, 6)[:-1]}
    return sorted(size for size in rounded if size < 0.9 * largest)


def _round_up(size: float) -> int:
    """
    >>> [_round_up(size) for size in (7, 41, 104, 333)]
    [7, 45, 110, 340]
    """
    step = 1 if size < 20 else 5 if size < 100 else 10 ** int(math.log10(size) - 1)
    return step * math.ceil(round(size, 6) / step)


def starter_depths(cohort: Cohort, shared: int | None) -> list[str]:
    """A ladder below the libraries, any depth that the classes share, and full depth."""
    if cohort.library_size is None or cohort.may_be_panel:
        return ["full"]
    deepest = shared or float(np.median(cohort.library_size))
    depths = depth_ladder(detected_genes(cohort), deepest)
    if shared:
        depths.append(shared)
    return [*map(depth_label, depths), "full"]


def comment(remark: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable(remark), 98))


def _seen_from(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_seen_from(folder, item) for item in value]
    if storage.is_url(value) or Path(value).is_absolute() or value in NAMED_GENE_LISTS:
        return value
    return Path(os.path.relpath(storage.resolve(value), storage.resolve(folder))).as_posix()


def _lines(table: dict[str, Any]) -> str:
    """TOML with each list on one line, which is easier to edit than tomli-w's one item a line."""

    def text(value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip()

    return "".join(f"{key} = {text(value)}\n" for key, value in table.items())
