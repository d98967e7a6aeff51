"""The regression of a true angle on what a pilot shows: its terms, and their sums (12 to 15)."""

from typing import NamedTuple

import numpy as np

from lcurve.analysis.forecast.belief import Belief
from lcurve.arrays import Floats

Weights = dict[str, dict[str, float]]
"""For each part of `Terms`, the weight of each term. `rules` holds what is not fitted."""


class Terms(NamedTuple):
    """The regressors, by name. Each has a value for every pair of size and depth."""

    smooth: Floats
    """The pilot's own curve, which is level beyond its largest size."""
    ceiling: Floats
    level: dict[str, Floats]
    gain: dict[str, Floats]
    depth: dict[str, Floats]
    level_variance: dict[str, Floats]
    gain_variance: dict[str, Floats]
    depth_variance: dict[str, Floats]

    def belief(self, weights: Weights) -> Belief:
        """About the true angle (15)."""
        gain = self.gained(weights)
        loss = self.lost(weights)
        centre = self._corrected_level(weights) + gain.centre - loss.centre
        symmetric = weighted_sum(self.level_variance, weights["level_variance"]) + loss.variance
        return Belief(
            centre,
            below=np.sqrt(symmetric + gain.below**2),
            above=np.sqrt(symmetric + gain.above**2),
        )

    def gained(self, weights: Weights) -> Belief:
        """About the gain beyond the pilot's largest size (13).

        A curve is more likely to take off than to fall back, so the two sides differ.
        """
        least = 0 if weights["rules"]["never_falls"] else -np.inf
        most = self.ceiling - self._corrected_level(weights)
        gain = np.clip(weighted_sum(self.gain, weights["gain"]), least, most)
        variances = self.gain_variance | {"gain": gain**2}
        return Belief(
            gain,
            below=np.sqrt(weighted_sum(variances, weights["gain_variance_below"])),
            above=np.sqrt(weighted_sum(variances, weights["gain_variance_above"])),
        )

    def lost(self, weights: Weights) -> Belief:
        """About the loss against the deepest depth (14)."""
        loss = weighted_sum(self.depth, weights["depth"])
        if weights["rules"]["never_falls"]:
            # The loss grows with N, but not faster than the score does.
            at_largest_size = weights["depth"]["measured"] * self.depth["measured"]
            loss = np.minimum(loss, at_largest_size + self.gained(weights).centre)
        sd = np.sqrt(weighted_sum(self.depth_variance, weights["depth_variance"]))
        return Belief(np.maximum(loss, 0), below=sd, above=sd)

    def _corrected_level(self, weights: Weights) -> Floats:
        """Equation (12)."""
        correction = weighted_sum(self.level, weights["level"])
        return np.minimum(self.smooth + correction, self.ceiling)


def weighted_sum(terms: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.sum([weight * terms[name] for name, weight in weights.items()], axis=0)
