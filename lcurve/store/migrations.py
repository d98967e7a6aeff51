"""All that lcurve knows of the cubes of earlier releases.

Attributes are brought up to date in memory, for readers and runs alike, so reading never writes.
Only a run stores the result. Variables need no step here: see `schema`.
"""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lcurve.cohort.missing_marks import CODES, UNKNOWN
from lcurve.depths import FULL, depth_label
from lcurve.errors import LcurveError
from lcurve.pipeline.identity import BYTECODE_DIGEST, as_text, comparable, digest
from lcurve.pipeline.records import SPOILED_GENES, Record, ending, role_of, settings_of
from lcurve.store.schema import FORMAT_VERSION

if TYPE_CHECKING:
    import xarray as xr

Attributes = dict[str, Any]


def upgraded(attributes: Attributes) -> Attributes:
    for version in range(attributes["format_version"], FORMAT_VERSION):
        attributes = _STEPS[version](attributes) | {"format_version": version + 1}
    return attributes


def _from_1(stored: Attributes) -> Attributes:
    records, versions = json.loads(stored["models"]), json.loads(stored["versions"])
    # xgboost's version was kept for the whole cube, and not for the models that use it.
    xgboost = versions.get("xgboost-cpu") or versions.get("xgboost")
    for name, record in records.items():
        if xgboost and re.search("xgboost|BoostedTrees", json.dumps(record)):
            record["libraries"] = {"xgboost": xgboost}
        record |= family_in_format_1(name, record)
    return stored | {"models": json.dumps(records)}


def _from_2(stored: Attributes) -> Attributes:
    records = json.loads(stored["models"])
    for record in records.values():
        # Format 1 had no digests of code, and those of format 2 cannot be compared with today's.
        record["code"] = None
        # A cube of format 2 kept the records of format 1 until their models were run again.
        if "seed_key" not in record:
            record |= _seed_keys_in_format_1(record)
    return stored | {"models": json.dumps(records)}


# For each format version, the step to the next.
_STEPS: dict[int, Callable[[Attributes], Attributes]] = {1: _from_1, 2: _from_2}


def family_in_format_1(name: str, settings: Record) -> Record:
    """Only a list of counts in `corrupt` made a family.

    >>> family_in_format_1("svm_k2", {"corrupt": {"count": 2}})
    {'family': 'svm', 'varied': {'corrupt.count': 2}, 'role': 'corrupted'}
    """
    count = (settings.get("corrupt") or {}).get("count")
    family = name if count is None else name.removesuffix(ending(SPOILED_GENES, count))
    varied = {} if family == name else {SPOILED_GENES: count}
    return {"family": family, "varied": varied, "role": role_of(settings)}


def _seed_keys_in_format_1(record: Record) -> Record:
    """The settings seeded the fits. They held a digest of any code from a script or notebook."""

    def seed_key(settings: Record) -> str:
        return digest({key: value for key, value in settings.items() if key != "corrupt"})

    settings = settings_of(record)
    keys: Record = {"seed_key": seed_key(settings)}
    if BYTECODE_DIGEST.search(as_text(settings)):
        keys["unedited_seed_keys"] = [seed_key(settings), seed_key(comparable(settings))]
    return keys


def data_keys_as_first_read(stored: Attributes) -> dict[str, Any]:
    """The `[data]` keys that settle what an earlier release inferred about the cube's cohort."""
    kind = json.loads(stored["cohort"])["values"]
    depths = json.loads(stored["axes"])["depth"]
    return {
        "values": "linear" if kind == "scaled" else kind,
        "scale": {"linear": False, "scaled": True}.get(kind),
        "whole_assay": depths != [depth_label(FULL)],
        "annotations": False,
        "not_missing": [*sorted(UNKNOWN), *map(str, CODES)],
        "keep_normals": True,
    }


def is_copy_in_format_1(cohort: "xr.Dataset", name: str, results: Attributes) -> bool:
    """Whether a run made the cohort store of that name, in the days before it kept a record.

    Such a copy holds the very cohort of the results beside it, and was not their input.
    """
    # Opening a cube should not wait for the readers to load.
    from lcurve.cohort.labelled import prepare
    from lcurve.cohort.settings import Data

    if results.get("format_version") != 1:
        return False
    data = json.loads(results["sweep"])["data"]
    if str(data["matrix"]).rstrip("/").endswith(name):
        return False
    try:
        return prepare(cohort, Data(**data)).fingerprint == results["fingerprint"]
    except LcurveError:
        return False
