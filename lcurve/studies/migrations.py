"""What can be told of a study folder of 0.2.0, which kept no record. It becomes stage 1."""

import re
from pathlib import Path
from typing import Any

import xarray as xr

from lcurve.studies.record import digest
from lcurve.sweep.starter import size_ladder

_VERDICT = re.compile(rb'data-verdict="(\w+)"')


def choices(sweep: dict[str, Any], cube: xr.Dataset) -> dict[str, list[str]]:
    """The sizes, if they are a list that lcurve writes. Every other setting may be the user's."""
    largest = int(cube["N"].max())
    ladders = ([*size_ladder(smallest, largest), "max"] for smallest in range(2, largest + 1))
    sizes = sweep.get("N")
    is_lcurves = any(sizes == ladder for ladder in ladders)
    return {"N": [digest(sizes)]} if is_lcurves else {}


def verdict(page: Path, cube: xr.Dataset) -> str | None:
    """The verdict in the report, if that is about this cube's cohort."""
    content = page.read_bytes() if page.is_file() else b""
    found = _VERDICT.search(content)
    if found is None or cube.attrs["fingerprint"].encode() not in content:
        return None
    return None if found[1] == b"none" else found[1].decode()
