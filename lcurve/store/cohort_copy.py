"""The `cohort.zarr` that an output keeps beside its results.

A user's own cohort may have that name and place, and look just the same. So a run stamps its copy
with a random token, and records a digest of the stamped root file beside it. A copy that has been
edited, or that a sweep has read as its input, matches no record and is the user's.
"""

import hashlib
import json
import os
import uuid

import numpy as np
import xarray as xr

from lcurve import storage
from lcurve.arrays import row_blocks
from lcurve.cohort.zarr_store import KIND, open_cohort, replace_cohort
from lcurve.errors import InputError, LcurveError, StoreUnavailableError
from lcurve.storage.folder import Folder
from lcurve.storage.owned import FileKind, OwnedFolder, check_file, write_file
from lcurve.storage.zarr_format import ROOT, store_keys
from lcurve.store.migrations import is_copy_in_format_1
from lcurve.store.reading import RESULTS
from lcurve.sweep.plan import Plan

COHORT = "cohort.zarr"

_UNFINISHED = "unfinished"
_RECORD = ".cohort-copy.json"
_RECORD_KIND = FileKind("record of a cohort's copy", rb'\A\{"lcurve_copies"')


class CohortCopy:
    """Opening one refuses a cohort that is in the way. Nothing is written until `keep`."""

    def __init__(self, output: Folder, plan: Plan) -> None:
        self._output, self._copy, self._dataset = output, output / COHORT, plan.dataset
        check_file((output / _RECORD).location, _RECORD_KIND)
        inputs = [data.matrix for data in (plan.sweep.data, plan.sweep.external_data) if data]
        # The user's own input is never rewritten, although the sweep may use only part of it.
        is_input = any(_is_same(given, self._copy.location) for given in inputs)
        stored = None if is_input else self._stored()
        self._is_ours = not is_input and self._is_a_runs(stored)
        is_current = is_input or (stored is not None and _are_equal(stored, plan.dataset))
        self._outdated = None if is_current else self._claim(stored)

    def keep(self) -> None:
        if self._outdated is not None:
            # Until the new copy is in place, the old one and half of either are the run's too.
            self._record([_digest(self._copy), _UNFINISHED])
            replace_cohort(self._outdated, self._dataset.assign_attrs(run_copy=uuid.uuid4().hex))
        self._record([_digest(self._copy)] if self._is_ours else [])

    def _stored(self) -> xr.Dataset | None:
        try:
            return open_cohort(self._copy.location, streamed=True)
        except StoreUnavailableError:
            raise
        except LcurveError:
            return None

    def _is_a_runs(self, stored: xr.Dataset | None) -> bool:
        if not self._copy.files():
            return True
        if (record := self._output.read_json(_RECORD)) is not None:
            return _digest(self._copy) in record["lcurve_copies"]
        results = ((self._output / RESULTS).read_json(ROOT) or {}).get("attributes", {})
        return stored is not None and is_copy_in_format_1(stored, COHORT, results)

    def _claim(self, stored: xr.Dataset | None) -> OwnedFolder:
        if stored is not None and not self._is_ours:
            raise InputError(
                f"{self._copy} holds another cohort than the sweep's, and is not a run's own "
                "copy, so it is left as it is. Use it as data.matrix, move it, or choose another "
                "`output`."
            )
        owned = OwnedFolder(self._copy, KIND, store_keys(None), is_recognised=self._is_ours)
        owned.check_replaceable(overwrite=True)
        return owned

    def _record(self, digests: list[str]) -> None:
        content = json.dumps({"lcurve_copies": digests}).encode()
        write_file((self._output / _RECORD).location, content, _RECORD_KIND)


def _are_equal(stored: xr.Dataset, given: xr.Dataset) -> bool:
    ours, theirs = stored["expression"].data, given["expression"].data
    return stored.drop_vars("expression").equals(given.drop_vars("expression")) and all(
        np.array_equal(ours[rows], theirs[rows], equal_nan=ours.dtype.kind == "f")
        for rows in row_blocks(ours)
    )


def _digest(copy: Folder) -> str:
    root = copy.read(ROOT)
    return _UNFINISHED if root is None else hashlib.sha256(root).hexdigest()


def _is_same(given: object, location: str) -> bool:
    if not isinstance(given, str):
        return False
    if storage.is_url(given) or storage.is_url(location):
        return storage.resolve(given) == location
    return os.path.realpath(storage.resolve(given)) == os.path.realpath(location)
