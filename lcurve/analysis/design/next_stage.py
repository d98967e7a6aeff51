"""The larger pilot to collect when this one cannot decide (equation 11)."""

import numpy as np
from scipy import special

from lcurve.analysis.design.result import NextStage
from lcurve.analysis.design.search import Choice
from lcurve.arrays import Floats

OUT_OF_REACH = 0.05
"""A goal is out of reach if no study has a better chance than this."""
GROWTHS = np.array([1.5, 2, 3, 4])
"""How many times the pilot the next stage may be."""
STAGE_ROUNDING = 5
# A larger pilot always tells something.
MOST_VARIANCE_LEFT = 0.99


def next_stage(promising: Choice, chance: float, most_cost: float | None) -> NextStage | None:
    """The smallest stage that is more likely than not to settle it, or else the largest that fits.

    `promising` is the study with the best `chance`. The stage is sequenced as it would be.
    """
    offers, pilot = promising.offers, promising.offers.inputs.pilot
    samples = STAGE_ROUNDING * np.ceil(GROWTHS * pilot.samples / STAGE_ROUNDING)
    new_samples = samples - pilot.samples if pilot.is_own else samples
    depth, reads = _depth_for_genes(promising)
    cost = offers.costs.of_samples(new_samples, reads)
    fits = samples <= offers.inputs.max_N
    if most_cost is not None:
        fits &= cost <= most_cost
    if not fits.any():
        return None

    left, left_at_furthest = _variance_left(promising, samples / pilot.samples)
    settles = _chance_to_settle(chance, left, left_at_furthest, offers.asked.assurance)
    is_enough = fits & (settles > 0.5)
    chosen = is_enough.argmax() if is_enough.any() else np.flatnonzero(fits)[-1]
    return NextStage(
        samples=int(samples[chosen]),
        new_samples=int(new_samples[chosen]),
        to_recruit=int(offers.costs.with_failures(pilot.patients_for(new_samples[chosen]))),
        depth=depth,
        reads=reads,
        cost=float(cost[chosen]),
        chance=float(settles[chosen]),
    )


def _depth_for_genes(promising: Choice) -> tuple[float, float]:
    """A stage is sequenced even where the clinical model leads, so that it can judge the genes."""
    table = promising.offers.candidates.table
    row = table.iloc[promising.row]
    with_genes = table[table["reads_genes"]]
    if not row["reads_genes"] and len(with_genes):
        merit = promising.offers.merit(promising.offers.expected[with_genes.index])
        row = with_genes[merit == merit.max()].sort_values("depth", kind="stable").iloc[0]
    return float(row["depth"]), float(row["reads"])


def _variance_left(promising: Choice, growths: Floats) -> tuple[Floats, Floats]:
    """The share of the variance that each larger pilot would leave.

    That is for this study's result, and for that of the furthest study that is then on offer.
    """
    offers, table = promising.offers, promising.offers.inputs.candidates.table
    row = offers.candidates.table.iloc[promising.row]
    whole = offers.candidates.own.variance[promising.row]
    whole += offers.validation_variance(promising.goal, promising.column)
    # From a pilot twice as large, the study lies as far ahead as one of half its size does now.
    curve = table[(table["model"] == row["model"]) & (table["depth"] == row["depth"])]
    gain_variance = np.interp(row["N"] / growths, curve["N"], curve["gain_sd"] ** 2)
    of_level = row["level_sd"] ** 2 * (1 - 1 / growths)
    of_gain = row["gain_sd"] ** 2 - gain_variance

    def left_without(removed: Floats) -> Floats:
        return np.clip(1 - removed / whole, 1 - MOST_VARIANCE_LEFT, MOST_VARIANCE_LEFT)

    left = left_without(of_level + of_gain)
    # Without a limit, the furthest study grows with the pilot, and so stays as far ahead of it.
    has_limit = offers.asked.max_N is not None or offers.asked.budget is not None
    return left, left if has_limit else left_without(of_level)


def _chance_to_settle(
    chance: float, left: Floats, left_at_furthest: Floats, assurance: float
) -> Floats:
    """What a stage takes from the variance is the variance of how far it moves the estimate."""
    now = special.ndtri(np.clip(chance, OUT_OF_REACH, assurance))
    moves = np.sqrt(1 - left)
    to_give_up = (special.ndtri(OUT_OF_REACH) * np.sqrt(left_at_furthest) - now) / moves
    to_be_assured = (special.ndtri(assurance) * np.sqrt(left) - now) / moves
    return special.ndtr(to_give_up) + special.ndtr(-to_be_assured)
