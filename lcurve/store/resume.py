"""What an output already holds, seen from a plan. Nothing here writes."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.cohort.inspect.findings import Finding
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError, StoreError, UnsettledError
from lcurve.storage.folder import Folder
from lcurve.storage.owned import OwnedFolder
from lcurve.storage.zarr_format import ROOT, store_keys
from lcurve.store import compatibility
from lcurve.store.chunks import REVISION, read_status
from lcurve.store.frame import Published
from lcurve.store.migrations import data_keys_as_first_read, upgraded
from lcurve.store.reading import RESULTS
from lcurve.store.schema import AXES, CELL, VARIABLES, Status
from lcurve.sweep.plan import Earlier, Plan, make_plan
from lcurve.sweep.spec import Sweep
from lcurve.text import option

Axes = dict[str, list[Any]]

_READ_AS_BEGUN = (
    "The cohort is read as it was when these results were begun, which is not how lcurve now "
    "reads it. Run it into a new `output`, to see what would change or be asked."
)


@dataclass(frozen=True)
class Existing:
    folder: OwnedFolder
    published: Published | None
    """The store to build on; None to start afresh."""
    axes: Axes
    """The stored labels with the plan's new ones appended."""
    status: NDArray[np.int8]
    """Over `axes`, with the cells of redefined models pending."""
    redefined: list[str] = field(default_factory=list)

    def planned(self, plan: Plan) -> tuple[NDArray[np.intp], ...]:
        """The index that picks the plan's cells from an array over `axes`."""
        wanted = plan.axes
        named = ([self.axes[dim].index(label) for label in wanted[dim]] for dim in CELL[:-1])
        return np.ix_(*named, wanted["fold"])


def continuing_plan(
    sweep: Sweep,
    *,
    progress: Callable[..., None] | None = None,
    dataset: xr.Dataset | None = None,
) -> Plan:
    """The sweep's plan, which keeps what the cube in its output has settled."""
    if (found := _stored_results(sweep)) is None:
        return make_plan(sweep, progress=progress, dataset=dataset)
    stored, earlier = found
    try:
        plan = make_plan(sweep, progress=progress, earlier=earlier, dataset=dataset)
    except InputError:
        if kept := _as_first_read(sweep, stored, earlier, dataset):
            return kept
        raise
    if plan.cohort.fingerprint == earlier.fingerprint:
        return plan
    return _as_first_read(sweep, stored, earlier, dataset) or plan


def plan_as_stored(sweep: Sweep, fingerprint: str) -> Plan | None:
    """The plan that reads the cohort as its cube did, if that is not as `fingerprint` has it."""
    if (found := _stored_results(sweep)) is None:
        return None
    stored, earlier = found
    if fingerprint == earlier.fingerprint:
        return None
    try:
        return _as_first_read(sweep, stored, earlier)
    except UnsettledError:  # about the splits, which a model of the whole cohort does not have
        return None


def _stored_results(sweep: Sweep) -> tuple[dict[str, Any], Earlier] | None:
    # A store that cannot be read is reported, or replaced, when it is examined.
    with suppress(StoreError, KeyError):
        if sweep.output and (published := Published.find(Folder(sweep.output) / RESULTS)):
            stored = upgraded(published.attributes)
            sizes = tuple(decode_axes(stored["axes"])["N"])
            return stored, Earlier(stored["fingerprint"], json.loads(stored["split"]), sizes)
    return None


def _as_first_read(
    sweep: Sweep, stored: dict[str, Any], earlier: Earlier, dataset: xr.Dataset | None = None
) -> Plan | None:
    """The plan with its unset keys as the cube has them, if that gives the cube's very cohort.

    What lcurve infers about a matrix may improve. A cube must still be finished as it was begun.
    """
    settled = data_keys_as_first_read(stored)
    keys = {key: value for key, value in settled.items() if key not in sweep.data.model_fields_set}
    as_before = sweep.model_copy(update={"data": sweep.data.model_copy(update=keys)})
    if "values" in keys:
        dataset = None  # It may have been read as values of another kind.
    try:
        plan = make_plan(as_before, earlier=earlier, dataset=dataset)
    except UnsettledError:
        raise
    except InputError:
        return None
    if plan.cohort.fingerprint != earlier.fingerprint:
        return None
    notes = (_READ_AS_BEGUN, *plan.cohort.notes)
    found = [Finding("reading", _READ_AS_BEGUN), *plan.inspection.found]
    return replace(
        plan,
        cohort=replace(plan.cohort, notes=notes),
        inspection=replace(plan.inspection, found=found),
    )


def examine(results: Folder, plan: Plan, *, overwrite: bool = False) -> Existing:
    """Refuse to mix a changed sweep with finished cells, unless they are to be discarded."""
    root = results.read_json(ROOT)
    is_ours = None if root is None else {"fingerprint", "axes"} <= set(root.get("attributes", ()))
    keys = f"{store_keys([*AXES, *VARIABLES])}|{REVISION}"
    folder = OwnedFolder(results, "result store", keys, is_recognised=is_ours)
    fresh = Existing(folder, None, plan.axes, np.zeros(plan.shape, dtype=np.int8))
    try:
        published = _find(folder)
    except StoreError:
        if overwrite and root is None:
            return fresh
        raise
    if published is None:
        return fresh

    stored, new = upgraded(published.attributes), plan.attributes()
    stored_axes = decode_axes(stored["axes"])
    stored_status = read_status(folder, published.arrays["status"])
    done = dict(
        zip(stored_axes["model"], (stored_status == Status.DONE).sum((1, 2, 3)), strict=True)
    )

    if changes := compatibility.changed_foundations(stored, new):
        if sum(done.values()) and not overwrite:
            raise _conflict(folder, changes, sum(done.values()), "choose another `output`")
        return fresh
    redefined = compatibility.changed_models(stored, new)
    in_conflict = [name for name in redefined if done[name]]
    if in_conflict and not overwrite:
        changes, cells = [redefined[n] for n in in_conflict], sum(done[n] for n in in_conflict)
        harmless = compatibility.ways_to_accept(stored, new, in_conflict)
        raise _conflict(folder, changes, cells, "give the changed model a new name", harmless)

    axes = plan.axes
    axes |= {dim: list(dict.fromkeys([*stored_axes[dim], *axes[dim]])) for dim in CELL}
    status = np.zeros([len(axes[dim]) for dim in CELL], dtype=np.int8)
    status[tuple(slice(length) for length in stored_status.shape)] = stored_status
    for name in redefined:
        status[axes["model"].index(name)] = Status.PENDING
    return Existing(folder, published, axes, status, list(redefined))


def encode_axes(axes: Axes) -> str:
    """A second copy of the labels that grow, from which a damaged coordinate is restored."""
    depths = [depth_label(depth) for depth in axes["depth"]]
    return json.dumps(
        {"model": axes["model"], "N": axes["N"], "depth": depths, "folds": len(axes["fold"])}
    )


def decode_axes(text: str) -> Axes:
    axes = json.loads(text)
    folds = list(range(axes.pop("folds")))
    return axes | {"depth": [parse_depth(depth) for depth in axes["depth"]], "fold": folds}


def _find(folder: Folder) -> Published | None:
    if (published := Published.find(folder)) is not None:
        return published
    if any((folder / "status" / "c" / name).has("0/0/0") for name in (folder / "status/c").names()):
        raise StoreError(
            f"{folder} holds results but has lost its {ROOT}, which says what they are. "
            f"Restore that file, choose another `output`, or add {option('overwrite', True)} to "
            "discard them."
        )
    return None


def _conflict(
    folder: Folder, changes: list[str], cells: int, remedy: str, advice: str = ""
) -> InputError:
    return InputError(
        f"{folder} holds {cells:,} finished cells that this sweep cannot share: "
        f"{'; '.join(changes)}. Undo the change, {remedy}, or add {option('overwrite', True)} "
        f"to discard them. {advice}".strip()
    )
