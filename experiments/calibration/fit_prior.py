"""Fit the prior to the table of measured curves, and write it into the package.

docs/forecast-model.md states the method, under "Fitting the weights".
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import lsq_linear

from experiments.calibration import measured
from experiments.calibration.tasks import share_patients
from lcurve.analysis.forecast import posterior
from lcurve.analysis.forecast.belief import TAIL_DEGREES
from lcurve.analysis.forecast.curves import ANY_FAMILY
from lcurve.analysis.forecast.posterior import KNOWN_METHODS, Posterior, Prior
from lcurve.analysis.forecast.terms import Terms, Weights, weighted_sum
from lcurve.arrays import Floats, Mask

SHIPPED = Path(posterior.__file__).with_name("prior.json")

# The weight of the pilot's slope is floored by hand. Few of the pilots are large enough to show
# what their slope is worth, and for those that are it must count for something.
LEAST_SLOPE_WEIGHT = 0.4
# So is that of the loss measured at a depth. `init`'s depths lose so little that a free fit would
# discount it, and then a large loss that was plainly measured would be discounted too.
LEAST_LOSS_WEIGHT = 1.0
# And that of the pilot's sampling variance. A free fit puts most of it down to the pilot's size,
# and would then be surer of a noisy pilot than its own interval is. This keeps 90% of the SD.
LEAST_SAMPLING_WEIGHT = 0.81
FLOORS = {
    ("gain", "slope"): LEAST_SLOPE_WEIGHT,
    ("depth", "measured"): LEAST_LOSS_WEIGHT,
    ("level_variance", "sampling"): LEAST_SAMPLING_WEIGHT,
}
# A simulated task against a real one. Simulated curves take off more sharply than real ones do.
SIMULATED_WEIGHT = 0.25
# A size beyond the pilot against one within it, since forecasts are asked for the former.
BEYOND_WEIGHT = 2
# A family's weights are drawn towards those of all metrics, as if by this many more tasks.
BORROWED_TASKS = 10
# The ridge penalty on each weight, as a share of the information about it.
RIDGE_PENALTY = 0.002
# Rounds of fitting the centre and the variance in turn.
ITERATIONS = 5
SIGNIFICANT_DIGITS = 3
# More samples may worsen these: a common class loses calls, and some models grow overconfident.
MAY_FALL = ("classes: one class", "classes: loss", "slope")

# What the first round takes for weights that it has not yet fitted, and guards against dividing
# by zero.
_FIRST_GAIN_VARIANCE = 0.003
_FIRST_TRUTH_VARIANCE = 1e-4
_LEAST_VARIANCE = 1e-6
_LEAST_INFORMATION = 1e-9

Parts = dict[str, dict[str, Floats]]


@dataclass(frozen=True)
class Cases:
    """Forecasts to be made, each with what came true. All are arrays of one length."""

    terms: Terms
    about: dict[str, Any]

    @classmethod
    def of(cls, pilots: Iterable[measured.Pilot]) -> Self:
        parts = [part for pilot in pilots for part in _cases(pilot)]
        terms = _joined([terms._asdict() for terms, _ in parts])
        return cls(Terms(**terms), _joined([about for _, about in parts]))

    def where(self, kept: Mask) -> Self:
        terms = _taken(self.terms._asdict(), kept)
        return type(self)(Terms(**terms), _taken(self.about, kept))

    def unrelated_to(self, cohort: str) -> Self:
        """Without the cohort, and without any that shares patients with it."""
        cohorts = self.about["cohort"]
        related = [other for other in np.unique(cohorts) if share_patients(cohort, other)]
        return self.where(~np.isin(cohorts, related))

    @cached_property
    def shares(self) -> Floats:
        """How much each case counts. Those of a real task add up to 1."""
        counts = np.where(self.about["is_beyond"], BEYOND_WEIGHT, 1.0)
        task = np.unique(self.about["task"], return_inverse=True)[1]
        within_task = counts / np.bincount(task, counts)[task]
        is_simulated = np.char.startswith(self.about["cohort"], "simulated")
        return np.where(is_simulated, SIMULATED_WEIGHT, 1) * within_task


def _joined(parts: list[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {key: _joined([part[key] for part in parts]) for key in parts[0]}
    return np.concatenate(parts)


def _taken(values: Any, kept: Mask) -> Any:
    if isinstance(values, dict):
        return {key: _taken(part, kept) for key, part in values.items()}
    return values[kept]


def _cases(pilot: measured.Pilot) -> Iterator[tuple[Terms, dict[str, Any]]]:
    """For each model, every size and depth that has a truth, from the pilot's smallest size up."""
    curves, truth = pilot.curves, pilot.truth
    found = Posterior(curves)
    N, reads = np.meshgrid(truth.sizes, curves.reads, indexing="ij")
    for model in found.smooth:
        by_depth = [truth.at(pilot.models[model], truth.sizes, depth) for depth in pilot.depths]
        angle = curves.scale.angle(np.column_stack(by_depth))
        loss = angle[:, -1:] - angle
        kept = np.isfinite(loss) & (np.nanmin(curves.size[model]) <= N)
        about = {
            "cohort": pilot.cohort,
            "task": pilot.task,
            "family": curves.family,
            "angle": angle,
            "loss": loss,
            "is_deepest": reads == reads.max(),
            "is_beyond": np.nanmax(curves.size[model]) < N,
            "share_unseen": 1 - pilot.samples / truth.rows["samples"].iloc[0],
        }
        about = {key: np.broadcast_to(value, N.shape)[kept] for key, value in about.items()}
        yield found.terms(model, N[kept], reads[kept]), about


class _NormalEquations(NamedTuple):
    gram: Floats
    moments: Floats


class _Regressions:
    """One family's weighted least squares, each with the normal equations that it borrows."""

    def __init__(self, borrowed: dict[str, _NormalEquations]) -> None:
        self._borrowed = borrowed
        self.own: dict[str, _NormalEquations] = {}

    def solve(
        self, name: str, parts: Parts, target: Floats, weights: Floats, least: float = -np.inf
    ) -> tuple[Weights, Floats]:
        """The terms' weights, none below `least`, and the fitted values."""
        keys = [(part, term) for part, terms in parts.items() for term in terms]
        X = np.column_stack([parts[part][term] for part, term in keys])
        gram = X.T @ (X * weights[:, None])
        moments = X.T @ (weights * target)
        self.own[name] = _NormalEquations(gram, moments)
        if name in self._borrowed:
            gram = gram + self._borrowed[name].gram
            moments = moments + self._borrowed[name].moments

        penalty = RIDGE_PENALTY * np.diag(gram) + _LEAST_INFORMATION
        root = np.linalg.cholesky(gram + np.diag(penalty))
        floors = [FLOORS.get(key, least) for key in keys]
        values = lsq_linear(root.T, np.linalg.solve(root, moments), (floors, np.inf), "bvls").x
        found: Weights = {part: {} for part in parts}
        for (part, term), value in zip(keys, values, strict=True):
            found[part][term] = float(value)
        return found, X @ values

    def solve_variance(
        self, name: str, parts: Parts, errors: Floats, variance: Floats, shares: Floats
    ) -> tuple[Weights, Floats, Floats]:
        """One EM step for Student's t. Also gives each case's variance and weight for the next."""
        robustness = (TAIL_DEGREES + 1) / (TAIL_DEGREES - 2 + errors**2 / variance)
        found, fitted = self.solve(name, parts, robustness * errors**2, shares / variance**2, 0)
        fitted = np.maximum(fitted, _LEAST_VARIANCE)
        return found, fitted, shares * robustness / fitted


def fit(cases: Cases) -> Prior:
    family = cases.about["family"]
    # Slopes are too unlike the other metrics to lend them anything.
    pooled = _Regressions(borrowed={})
    is_pooled = ~np.char.endswith(family, "slope")
    prior = {ANY_FAMILY: _weights(cases.where(is_pooled), ANY_FAMILY, pooled)}

    share = BORROWED_TASKS / len(np.unique(cases.about["task"]))
    borrowed = {
        name: _NormalEquations(share * equations.gram, share * equations.moments)
        for name, equations in pooled.own.items()
    }
    for name in np.unique(family).tolist():
        prior[name] = _weights(cases.where(family == name), name, _Regressions(borrowed))
    return prior


def _weights(cases: Cases, family: str, regressions: _Regressions) -> Weights:
    never_falls = not family.endswith(MAY_FALL)
    is_deepest = cases.about["is_deepest"]
    weights = _over_size(cases.where(is_deepest), never_falls, regressions)
    weights |= _over_depth(cases.where(~is_deepest), regressions)
    rounded = {
        part: {term: float(f"{value:.{SIGNIFICANT_DIGITS}g}") for term, value in terms.items()}
        for part, terms in weights.items()
    }
    return rounded | {"rules": {"never_falls": never_falls}}


def _over_size(cases: Cases, never_falls: bool, regressions: _Regressions) -> Weights:
    """The level and the gain, and their variances."""
    terms = cases.terms
    residuals = cases.about["angle"] - terms.smooth
    # Methods are taken against their mean, which is what any other method is expected to gain.
    regressors = {"level": terms.level, "gain": _with_centred_methods(terms.gain)}
    # The pilot is part of the cohort that gives the truth, so it errs less than for a population.
    unseen = cases.about["share_unseen"]
    level_variance = {name: unseen * values for name, values in terms.level_variance.items()}

    variance = terms.level_variance["sampling"]
    variance = variance + _FIRST_GAIN_VARIANCE * terms.gain_variance["headroom"]
    precision = cases.shares / variance
    for _ in range(ITERATIONS):
        centre, _ = regressions.solve("centre", regressors, residuals, precision)
        # The same fit, for the terms as the forecast has them.
        centre["gain"] = _with_centred_methods(centre["gain"])
        gain = weighted_sum(terms.gain, centre["gain"])
        if never_falls:
            gain = np.maximum(gain, 0)
        errors = residuals - weighted_sum(terms.level, centre["level"]) - gain

        gain_variance = terms.gain_variance | {"gain": gain**2}
        parts = {
            "level_variance": level_variance,
            "gain_variance_below": _only_where(errors < 0, gain_variance),
            "gain_variance_above": _only_where(errors >= 0, gain_variance),
        }
        spread, variance, precision = regressions.solve_variance(
            "variance", parts, errors, variance, cases.shares
        )
    return centre | spread


def _over_depth(cases: Cases, regressions: _Regressions) -> Weights:
    """The loss from fewer reads, and its variance."""
    terms, loss = cases.terms, cases.about["loss"]
    # The truth has noise of its own, which is fitted but is no part of a forecast's error.
    parts = {"depth_variance": terms.depth_variance, "truth": {"noise": np.ones(len(loss))}}
    variance = terms.depth_variance["measured"] + _FIRST_TRUTH_VARIANCE
    precision = cases.shares / variance
    for _ in range(ITERATIONS):
        centre, expected = regressions.solve("depth", {"depth": terms.depth}, loss, precision)
        spread, variance, precision = regressions.solve_variance(
            "depth variance", parts, loss - expected, variance, cases.shares
        )
    return centre | {"depth_variance": spread["depth_variance"]}


def _with_centred_methods(gain: dict[str, Any]) -> dict[str, Any]:
    mean = sum(gain[method] for method in KNOWN_METHODS) / len(KNOWN_METHODS)
    return gain | {method: gain[method] - mean for method in KNOWN_METHODS}


def _only_where(applies: Mask, terms: dict[str, Floats]) -> dict[str, Floats]:
    return {name: np.where(applies, values, 0) for name, values in terms.items()}


def as_json(prior: Prior) -> str:
    """With a line for each part, so that a refit can be read as a difference."""
    families = []
    for family, weights in prior.items():
        lines = [f"    {json.dumps(part)}: {json.dumps(terms)}" for part, terms in weights.items()]
        families.append(f"  {json.dumps(family)}: {{\n" + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(families) + "\n}\n"


def main() -> None:
    cases = Cases.of(measured.pilots(measured.read()))
    SHIPPED.write_text(as_json(fit(cases)))


if __name__ == "__main__":
    main()
