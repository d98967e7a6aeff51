"""The README's tables."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr

from experiments.common import markdown_table
from lcurve.depths import depth_label

Cubes = Mapping[str, xr.Dataset]

RECEPTORS = ("er", "pr", "her2")


def all_tables(cubes: Cubes) -> dict[str, str]:
    subtypes = cubes["subtypes"]
    receptors = pd.concat(_by_size(cubes[name]) for name in RECEPTORS)
    recall = subtypes.lcurve.summary("recall")["estimate"].squeeze("depth", drop=True)
    recall = recall.sel(model=["enet_pam50", "forest_pam50", "nsc_pam50"]).isel(N=[0, -1])
    by_depth = cubes["depth"].lcurve.summary("accuracy")["estimate"].to_series().unstack("depth")
    return {
        "Subtypes": _table(_by_size(subtypes)),
        "Recall on the panel": _table(recall.to_series().unstack("label"), ".2f"),
        "Confusion": _table(_confusion(subtypes, "enet_top25"), ".0%"),
        "Receptors": _table(receptors),
        "Depth": _table(by_depth.rename(columns=depth_label)),
        "Unsupervised": _table(_by_size(cubes["unsupervised"])),
        "Confusion of clusters": _table(_confusion(cubes["unsupervised"], "shared_pam50"), ".0%"),
    }


def _by_size(cube: xr.Dataset) -> pd.DataFrame:
    accuracy = cube.lcurve.summary("accuracy")["estimate"].squeeze("depth", drop=True)
    return accuracy.to_pandas().rename(columns="N = {}".format)


def _confusion(cube: xr.Dataset, model: str) -> pd.DataFrame:
    return cube.lcurve.confusion()["share"].sel(model=model).isel(N=-1, depth=0).to_pandas()


def _table(values: pd.DataFrame, style: str = ".3f") -> str:
    rows = values.map(lambda value: format(value, style)).reset_index()
    return markdown_table(rows.columns, rows.to_numpy())
