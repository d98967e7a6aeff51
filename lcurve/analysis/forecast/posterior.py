"""What a model truly scores at any size and depth, given a pilot and the prior (10 to 14).

The true angle is the pilot's smooth curve plus a few terms: corrections to its level, the gain
beyond its largest size, and the loss from fewer reads. Its variance is a sum of terms too. The
prior is their weights, fitted to the truth of many cohorts by `experiments.calibration`.
"""

import json
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.curves import ANY_FAMILY, Curves
from lcurve.analysis.forecast.scale import PERFECT
from lcurve.analysis.forecast.smoothing import SmoothCurve, power_law
from lcurve.analysis.forecast.terms import Terms, Weights
from lcurve.arrays import Floats

Prior = dict[str, Weights]
"""By family of metrics."""

# The SD of the true angles of similar models in one cohort.
MODEL_SD = 0.02
# That guess counts as much as this many models do, when their spread is estimated.
PRIOR_MODELS = 3
# Models further apart than this many standard deviations say little about each other.
PEER_RANGE = 4
# The SD of the true slopes of curves that are alike in level and signal.
RESIDUAL_SLOPE_SD = 0.03
# The share of a model's slope that is its own. The rest is the mean of its peers'.
OWN_SLOPE_SHARE = 0.5
# The lead over the baseline at which a curve is expected to rise at half the full rate.
HALF_SIGNAL = 0.15
# A model is about half way to knowing its inputs with this many samples for each.
SAMPLES_PER_INPUT = 10
# Standard errors by which a model must lead to be told from chance: a one-sided test at 5%.
CLEAR_LEAD = 1.645
# A pilot without errors is expected to be this many standard errors short of perfect, which is
# three eighths of a case, as in Anscombe's transformation.
UNSEEN_ERRORS = 1.22
# The methods whose gains have a weight of their own. Any other gains as they do on average.
KNOWN_METHODS = ("elastic_net", "random_forest", "ridge", "shrunken_centroids")


@cache
def shipped_prior() -> Prior:
    prior: Prior = json.loads((files(__package__) / "prior.json").read_text())
    return prior


class _Peers(NamedTuple):
    """The models that may be as good as one model, at each of some sizes."""

    models: list[int]
    weights: Floats
    """By peer and size. They add up to 1."""
    shift: Floats
    """By size: how far the model's angle is shrunk towards their mean."""


class _End(NamedTuple):
    """A curve at its largest size, steadied by its peers."""

    level: float
    variance: float
    slope: float
    reliability: float
    """Of that slope, from 0 to 1: its share against what similar cohorts usually gain."""


class Posterior:
    """Models go by their position in `curves`. One without values has no curve in `smooth`."""

    def __init__(self, curves: Curves, prior: Prior | None = None) -> None:
        self.curves = curves
        self._prior = prior
        self.smooth: dict[int, SmoothCurve] = {}
        for model in range(len(curves.methods)):
            curve = SmoothCurve.of(curves, model)
            if curve is not None:
                self.smooth[model] = curve

    @cached_property
    def weights(self) -> Weights:
        prior = self._prior or shipped_prior()
        return prior.get(self.curves.family) or prior[ANY_FAMILY]

    def predict(self, model: int, N: Floats, reads: Floats) -> Belief:
        """At these pairs of N and reads. N may be infinite, for the plateau."""
        return self.terms(model, N, reads).belief(self.weights)

    def beats_chance(self, model: int) -> bool:
        standard_error = np.sqrt(self._ranking._ends[model].variance)
        return bool(self._lead(model) > CLEAR_LEAD * standard_error)

    def still_to_gain(self, model: int, N: Floats) -> Belief:
        """From each size to the plateau, at the deepest depth (17)."""
        curve = self.smooth[model]
        with_plateau = np.append(N, np.inf)
        deepest = np.full_like(with_plateau, curve.depth_loss.reads[-1])
        terms = self.terms(model, with_plateau, deepest)
        centre = terms.belief(self.weights).centre
        gain = terms.gained(self.weights)

        # The level's error cancels. Below the largest size, that of the slope takes its place.
        slope_sd = RESIDUAL_SLOPE_SD * np.sqrt(1 - self._ends[model].reliability)
        within_sd = slope_sd * curve.log_size(N)
        return Belief(
            centre[-1] - centre[:-1],
            below=np.hypot(gain.below[-1] - gain.below[:-1], within_sd),
            above=np.hypot(gain.above[-1] - gain.above[:-1], within_sd),
        )

    def terms(self, model: int, N: Floats, reads: Floats) -> Terms:
        """The regressors at these pairs of N and reads."""
        curve = self.smooth[model]
        within = curve.log_size(N)
        smooth = curve.at(within)
        variance = curve.variance_at(within)
        # How far a power law of slope 1 rises beyond the largest size, or falls back within it.
        reach = power_law(np.maximum(np.log(N / curve.largest), 0))
        retreat = power_law(-within)

        above_baseline = np.nan_to_num(smooth - self.curves.baseline)
        shrinkage = variance / (variance + self.curves.cohort_sd**2)
        headroom = self._headroom(model)
        loss, loss_variance = curve.depth_loss.at(reads)
        loss_growth = loss * (reach - retreat)
        return Terms(
            smooth=smooth,
            ceiling=PERFECT - UNSEEN_ERRORS * np.sqrt(variance),
            level={
                "peers": self._peers(model, np.minimum(N, curve.largest)).shift,
                "shrinkage": shrinkage,
                "shrinkage * above baseline": shrinkage * above_baseline,
                "below baseline": np.maximum(-above_baseline, 0),
            },
            gain={name: reach * rate for name, rate in self._gain_rates(model).items()},
            depth={"measured": loss, "growth": loss_growth},
            level_variance={
                "sampling": variance,
                "sampling * headroom": variance * headroom,
                # Folds that are stratified show nothing of how pilots differ in their make-up.
                "1 / size": np.full_like(smooth, 1 / curve.largest),
            },
            gain_variance={"headroom": (reach * headroom * self._unsaturated(model)) ** 2},
            depth_variance={"measured": loss_variance, "growth": loss_growth**2},
        )

    def _gain_rates(self, model: int) -> dict[str, float]:
        """What the slope beyond the pilot is regressed on (13).

        A curve goes on rising if it has found a signal, and has inputs left to learn about. The
        more reliable its own slope, the less counts what other cohorts gained.
        """
        end = self._ends[model]
        lead = max(self._lead(model), 0)
        signal = lead / (lead + HALF_SIGNAL)
        from_prior = self._unsaturated(model) * (1 - end.reliability)
        with_signal = from_prior * signal
        rates = {
            "slope": signal * end.reliability * end.slope,
            "constant": from_prior,
            "signal": with_signal,
            "signal * headroom": with_signal * self._headroom(model),
            "signal * ranking headroom": with_signal * self._ranking._headroom(model),
        }
        for method in KNOWN_METHODS:
            rates[method] = with_signal if method == self.curves.methods[model] else 0.0
        return rates

    def _headroom(self, model: int) -> float:
        return max(PERFECT - self._ends[model].level, 0)

    def _unsaturated(self, model: int) -> float:
        """1 for a model of all genes, and less for one that has many samples for each input."""
        half_way = SAMPLES_PER_INPUT * self.curves.inputs[model]
        return 1 / (1 + self.smooth[model].largest / half_way)

    def _lead(self, model: int) -> float:
        """Over the baseline, in the metric that shows it best."""
        ranking = self._ranking
        return float(np.nan_to_num(ranking._ends[model].level - ranking.curves.baseline))

    @cached_property
    def _ranking(self) -> "Posterior":
        return self if self.curves.ranking is None else Posterior(self.curves.ranking)

    def _peers(self, model: int, N: Floats) -> _Peers:
        """Empirical-Bayes shrinkage, which allows for choosing the best of similar models (10).

        It is the stronger, the more of their spread the pilot's noise explains.
        """
        is_control = self.curves.is_control
        models = [model] if is_control[model] else [m for m in self.smooth if not is_control[m]]
        curves = [self.smooth[peer] for peer in models]
        angles = np.stack([curve.at(curve.log_size(N)) for curve in curves])
        gaps = angles - angles[models.index(model)]

        # Each model of a pair has half of the pair's variance.
        noise = self.curves.pair_variance / 2
        prior_variance = noise + MODEL_SD**2
        standard_gaps = gaps / np.sqrt(2 * prior_variance)
        similarity = np.exp(-((standard_gaps / PEER_RANGE) ** 4))

        count = similarity.sum(axis=0)
        mean_gap = (similarity * gaps).sum(axis=0) / count
        squares = (similarity * (gaps - mean_gap) ** 2).sum(axis=0)
        spread = (PRIOR_MODELS * prior_variance + squares) / (PRIOR_MODELS + count - 1)
        shrinkage = np.minimum(noise / spread, 1)
        return _Peers(models, weights=similarity / count, shift=shrinkage * mean_gap)

    @cached_property
    def _ends(self) -> dict[int, _End]:
        """Equation (11)."""
        slopes = {model: curve.slope() for model, curve in self.smooth.items()}
        at_largest = np.zeros(1)
        ends = {}
        for model, curve in self.smooth.items():
            own = slopes[model]
            peers = self._peers(model, np.array([curve.largest]))
            estimates = [slopes[peer].estimate for peer in peers.models]
            precisions = np.array([slopes[peer].precision for peer in peers.models])
            peers_slope = np.average(estimates, weights=peers.weights.ravel() * precisions)
            ends[model] = _End(
                level=(curve.at(at_largest) + peers.shift).item(),
                variance=curve.variance_at(at_largest).item(),
                slope=OWN_SLOPE_SHARE * own.estimate + (1 - OWN_SLOPE_SHARE) * peers_slope,
                reliability=own.precision / (own.precision + 1 / RESIDUAL_SLOPE_SD**2),
            )
        return ends
