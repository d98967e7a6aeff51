"""Hold lcurve's answers for one pilot against the truth. Each check gives a row for each case."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from experiments.calibration.measured import Pilot
from experiments.calibration.sweeps import OTHER_METHODS
from lcurve.analysis.forecast import posterior
from lcurve.analysis.forecast.belief import Belief
from lcurve.analysis.forecast.enough import ADVISED_MULTIPLES, enough_reads
from lcurve.analysis.forecast.forecasts import round_sizes
from lcurve.analysis.forecast.posterior import Posterior, Prior
from lcurve.arrays import Floats

Rows = Iterator[dict[str, Any]]
Found = dict[str, pd.DataFrame]
"""The cases of each check, by its name."""

TIMES_THE_PILOT = np.array([3, 4, 5])
ASSURANCE = 0.8
ASSURANCES = (0.5, ASSURANCE, 0.95)
OUT_OF_REACH = 0.05
MARGIN = 0.02
# Pilots of all sizes are compared by their forecasts for a study of this size.
STUDY_SIZE = 500
# The same targets for every pilot, whatever its truth.
LADDERS = {
    ("classes", "accuracy"): np.arange(60, 100, 5) / 100,
    ("classes", "balanced_accuracy"): np.arange(60, 100, 5) / 100,
    ("classes", "auc"): np.arange(60, 100, 5) / 100,
    ("classes", "sensitivity"): np.arange(20, 100, 10) / 100,
    ("response", "r2"): np.arange(10, 90, 10) / 100,
    ("survival", "concordance"): np.arange(55, 90, 5) / 100,
}
# The table's values are rounded, and a truth of exactly 1 must count as covered.
ROUNDING = 1e-9


@contextmanager
def with_prior(prior: Prior) -> Iterator[None]:
    """Make lcurve answer with this prior in place of the shipped one."""
    with mock.patch.object(posterior, "shipped_prior", lambda: prior):
        yield


def check(pilots: Iterable[Pilot], prior: Prior) -> Found:
    found = defaultdict(list)
    for pilot in pilots:
        made = [summaries, forecasts]
        if (pilot.outcome, pilot.metric) in LADDERS:
            made += [designs, decisions, depths]
        about = {
            "cohort": pilot.cohort,
            "task": pilot.task,
            "outcome": pilot.outcome,
            "pilot": pilot.number,
            "metric": pilot.metric,
            "samples": pilot.samples,
        }
        forecaster = Posterior(pilot.curves, prior)
        for make in made:
            found[make.__name__] += [about | row for row in make(pilot, forecaster)]
    return {name: pd.DataFrame(rows) for name, rows in found.items() if rows}


def summaries(pilot: Pilot, found: Posterior) -> Rows:
    """At every size and depth that was swept."""
    for model, name in enumerate(pilot.models):
        for position, depth in enumerate(pilot.depths):
            ends = pilot.estimate, pilot.lower, pilot.upper
            interval = [values[model, :, position] for values in ends]
            for row in _against(pilot.truth.at(name, pilot.sizes, depth), *interval):
                if np.isfinite(row["estimate"]):
                    yield row


def forecasts(pilot: Pilot, found: Posterior) -> Rows:
    """At full depth, and as far as the truth goes. `last_error` is that of the last value."""
    sizes = TIMES_THE_PILOT * pilot.samples
    for model in found.smooth:
        truth = pilot.truth.at(pilot.models[model], sizes)
        interval = _belief(found, model, sizes).interval(pilot.curves.scale, 0.95)
        last_value = pilot.estimate[model, -1, -1]
        for row in _against(truth, *interval):
            last_error = abs(last_value - row["truth"])
            yield row | {"method": pilot.curves.methods[model], "last_error": last_error}


def designs(pilot: Pilot, found: Posterior) -> Rows:
    """For each target above guessing and each assurance, the least size that the forecast backs.

    That is the size at which some model, told from chance, has a mean score that meets the target
    with that probability. `below` is how far the target lies below the best model's truth.
    """
    scale, models = pilot.curves.scale, _defaults(pilot, found)
    if not models:
        return
    sizes = round_sizes(int(pilot.truth.sizes[0]), pilot.truth.largest, [])
    beliefs = [_belief(found, model, sizes) for model in models]
    is_eligible = np.array([found.beats_chance(model) for model in models])
    best = max(pilot.truth.best(pilot.models[model]) for model in models)
    ladder = LADDERS[pilot.outcome, pilot.metric]
    for target in ladder[scale.angle(ladder) > pilot.curves.baseline]:
        chances = np.array([belief.chance_of(scale.angle(target)) for belief in beliefs])
        eligible = np.where(is_eligible[:, None], chances, 0)
        about = {"target": target, "below": best - target}
        about["is_refused"] = chances.max() <= OUT_OF_REACH
        for assurance in ASSURANCES:
            is_enough = eligible.max(axis=0) >= assurance
            row = about | {"assurance": assurance, "is_offered": is_enough.any()}
            size = is_enough.argmax()
            chosen = eligible[:, size].argmax()
            truth = pilot.truth.at(pilot.models[models[chosen]], sizes[size])
            # A target that even the smallest size is sure of would flatter the rate.
            is_judged = size > 0 and np.isfinite(truth)
            row["stated"] = eligible[chosen, size] if is_judged else np.nan
            row["met"] = float(truth >= target) if is_judged else np.nan
            yield row


def decisions(pilot: Pilot, found: Posterior) -> Rows:
    """Whether the pilot shows anything, and how well it knows its best model's score."""
    models = _defaults(pilot, found)
    if not models:
        return
    beliefs = {model: _belief(found, model, np.array([STUDY_SIZE])) for model in models}
    eligible = [model for model in models if found.beats_chance(model)]
    bounds = [beliefs[model].quantile(1 - ASSURANCE).item() for model in eligible]
    best = max(beliefs.values(), key=lambda belief: belief.centre.item())
    _, lower, upper = best.interval(pilot.curves.scale, 0.95)
    yield {
        "is_told_from_chance": bool(eligible),
        "is_assured_anything": any(bound > pilot.curves.baseline for bound in bounds),
        "width": (upper - lower).item(),
    }


def depths(pilot: Pilot, found: Posterior) -> Rows:
    """What the advised depth truly loses, at the sizes that the advice is for."""
    if len(pilot.depths) == 1:
        return
    largest = int(pilot.sizes[-1])
    sizes = np.minimum(largest * np.array(ADVISED_MULTIPLES), pilot.truth.largest)
    for model in found.smooth:
        name = pilot.models[model]
        enough = enough_reads(found, model, pilot.curves.reads, largest, MARGIN, ASSURANCE)
        advised = pilot.depths[enough.first]
        losses = pilot.truth.at(name, sizes) - pilot.truth.at(name, sizes, advised)
        errors = pilot.truth.at(name, sizes, advised, column="loss_error")
        for loss, error in zip(losses, errors, strict=True):
            if np.isfinite(loss):
                yield {"is_shallower": advised < np.inf, "held": loss <= MARGIN, "error": error}


def _defaults(pilot: Pilot, found: Posterior) -> list[int]:
    return [model for model in found.smooth if pilot.models[model] not in OTHER_METHODS]


def _belief(found: Posterior, model: int, sizes: Floats) -> Belief:
    deepest = np.full(len(sizes), found.curves.reads[-1])
    return found.predict(model, sizes.astype(float), deepest)


def _against(truths: Floats, estimates: Floats, lowers: Floats, uppers: Floats) -> Rows:
    for truth, estimate, lower, upper in zip(truths, estimates, lowers, uppers, strict=True):
        if np.isfinite(truth):
            yield {
                "truth": truth,
                "estimate": estimate,
                "covered": lower - ROUNDING <= truth <= upper + ROUNDING,
                "width": upper - lower,
                "error": abs(estimate - truth),
            }
