"""The reads that a nominal depth really gives, since shallow libraries stay as they are."""

import math
from collections.abc import Iterable

import numpy as np
import xarray as xr

from lcurve.analysis.cube_access import values_of
from lcurve.arrays import Floats
from lcurve.depths import depth_label, parse_depth
from lcurve.errors import InputError

_DECADES = 10.0 ** np.arange(1, 11)
_ROUND_DEPTHS = np.outer(_DECADES, [1, 1.5, 2, 3, 5, 7]).ravel()


class Reads:
    """The depths of a cube that has all its axes, and those between them."""

    def __init__(self, cube: xr.Dataset) -> None:
        self.measured: Floats = np.sort(cube["depth"].values)
        # The deepest measured level stands for the libraries: no shallower one can tell them apart.
        self._libraries = values_of(cube, "reads")[cube["depth"].values.argmax()]
        self.has_counts = bool(np.isfinite(self._libraries).all())

    def reached(self, depths: Floats) -> Floats:
        """Mean counted reads per sample; NaN for a cohort without counts."""
        distinct, position = np.unique(depths, return_inverse=True)
        thinned = np.minimum.outer(distinct, self._libraries)
        return thinned.mean(axis=1)[position]

    def position(self, depths: Floats) -> Floats:
        """Where depths lie on the surface. A cohort without counts has one place."""
        return self.reached(depths) if self.has_counts else np.ones_like(depths)

    def covers(self, depths: Floats) -> np.ndarray:
        """Whether each depth was measured, or lies between such and most libraries reach it."""
        between = (depths >= self.measured[0]) & (depths <= np.median(self._libraries))
        return np.isin(depths, self.measured) | between

    def choices(self) -> Floats:
        """The measured depths and round numbers between them."""
        return np.union1d(self.measured, _ROUND_DEPTHS[self.covers(_ROUND_DEPTHS)])

    def parse(self, written: str | float | Iterable[str | float] | None) -> Floats:
        """The depths that a caller asks for, in order; by default the measured ones."""
        if written is None:
            return self.measured
        given = np.ravel(np.array(written, dtype=object))
        depths = np.unique([parse_depth(one) for one in given])
        if not len(depths):
            raise InputError("depth is empty. Give at least one depth, or leave it out.")
        outside = depths[~self.covers(depths)]
        if len(outside):
            raise InputError(
                f"The pilot says nothing about a depth of {depth_label(outside[0])}. "
                f"Choose {self._allowed()}, or add the depth to the sweep and run it again."
            )
        return depths

    def _allowed(self) -> str:
        shallowest, deepest = self.measured[0], self.measured[-1]
        typical = float(np.median(self._libraries))
        if not shallowest < typical:
            return " or ".join(depth_label(depth) for depth in self.measured)
        span = f"a depth from {depth_label(shallowest)} to {depth_label(math.floor(typical))}"
        return f"{span} or {depth_label(deepest)}" if deepest > typical else span
