"""The models, sizes, depths and folds that a study has withdrawn from its cube.

Their cells stay in the store, so putting one back into the sweep file costs nothing. Readers leave
them out, so that they are in no answer and their pending cells count nowhere.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import xarray as xr

from lcurve.depths import depth_label
from lcurve.store.schema import CELL

if TYPE_CHECKING:
    from lcurve.sweep.plan import Plan

WITHDRAWN = "withdrawn"


def after_run(
    plan: "Plan", axes: Mapping[str, list[Any]], stored: Mapping[str, Any]
) -> dict[str, str]:
    """The attribute for a store of these axes, or none if nothing is withdrawn.

    Only a study withdraws. Any other run brings back what it names, and leaves the rest as it was.
    """
    before = json.loads(stored.get(WITHDRAWN, "{}"))
    planned = plan.axes
    withdrawn = {}
    for dim in CELL:
        left_out = [_plain(dim, label) for label in axes[dim] if label not in planned[dim]]
        if not plan.withdraws_others:
            left_out = [label for label in left_out if label in before.get(dim, ())]
        if left_out:
            withdrawn[dim] = left_out
    return {WITHDRAWN: json.dumps(withdrawn)} if withdrawn else {}


def without_withdrawn(cube: xr.Dataset) -> xr.Dataset:
    withdrawn = json.loads(cube.attrs.get(WITHDRAWN, "{}"))
    kept = {
        dim: [_plain(dim, label) not in labels for label in cube[dim].values.tolist()]
        for dim, labels in withdrawn.items()
    }
    return cube.isel(kept)


def _plain(dim: str, label: Any) -> Any:
    """JSON has no number for full depth."""
    return depth_label(label) if dim == "depth" else label
