"""What inspection found in a cube's cohort, and what that leaves for a design to rest on."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from lcurve.analysis.cube_access import outcome_of
from lcurve.cohort.inspect.confounding import Evidence
from lcurve.cohort.inspect.findings import Finding, of_library_sizes
from lcurve.store.schema import attribute

# Beside an answer this number explains nothing. It stays in the finding's `strength`.
_STRENGTH = re.compile(r" \(strength [\d.]+\)")


def findings(cube: xr.Dataset) -> list[Finding]:
    """What in the cohort could distort the scores, the gravest first.

    Parameters
    ----------
    cube
        A sweep's results. One stored without findings is examined for library size alone.

    Examples
    --------
    >>> [found.sentence for found in findings(cube)]  # doctest: +SKIP
    ["Column 'plate' follows the outcome, so samples are compared only within a batch."]
    """
    return [replace(found, sentence=_STRENGTH.sub("", found.sentence)) for found in _recorded(cube)]


def _recorded(cube: xr.Dataset) -> list[Finding]:
    if "findings" in cube.attrs:
        return [Finding(**fields) for fields in attribute(cube, "findings")]
    reads = np.fmax.reduce(np.atleast_2d(cube["reads"].values))
    if np.isnan(reads).any():
        return []
    everyone = np.ones(len(reads), dtype=bool)
    return of_library_sizes(Evidence.of(outcome_of(cube), cube["group"].values, everyone), reads)


def batches(cube: xr.Dataset) -> NDArray[Any] | None:
    """Each sample's batch, if the sweep names one."""
    return cube["batch"].values if "batch" in cube and (cube["batch"] != "").any() else None


def usable_depths(cube: xr.Dataset) -> list[float]:
    """The depths at which library size cannot stand in for the outcome."""
    deepest = min((found.depth for found in findings(cube) if found.depth), default=np.inf)
    return [depth for depth in np.atleast_1d(cube["depth"]).tolist() if depth <= deepest]


def confounding(cube: xr.Dataset) -> Finding | None:
    """Why the pilot cannot tell the outcome from a technical cause, if that is so."""
    for found in findings(cube):
        if found.kind == "confounded" and not found.waved_off:
            return found
        if found.depth and not usable_depths(cube):
            remedy = (
                f"None was measured: add {found.depth} to the `depth` setting, and run it again."
            )
            return replace(found, sentence=f"{found.sentence} {remedy}")
    return None


def counted_share(cube: xr.Dataset) -> float | None:
    """Counted reads for each read sequenced, if most libraries' tallies are known.

    A harmonic mean, since every library is sequenced until it has as many counted reads.
    """
    shares = cube["counted_share"].values if "counted_share" in cube else np.array([np.nan])
    known = shares[shares > 0]
    return float(1 / np.mean(1 / known)) if 2 * len(known) > len(shares) else None
