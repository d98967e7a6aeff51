"""Searching the studies on offer: the cheapest, the likeliest, and the best for a budget."""

from dataclasses import dataclass

import numpy as np

from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.offers import Goal, Offers, Rows
from lcurve.analysis.design.result import Protocol
from lcurve.arrays import Floats
from lcurve.question import Question

NEARLY_AS_CHEAP = 1.02
"""Among studies that cost at most so many times the least, the likeliest is the answer."""
# Chances are compared in these steps, so that a negligible gain never buys a dearer study.
CHANCE_STEP = 0.005
# A next stage is sequenced like the cheapest study with this share of the best chance.
NEARLY_AS_LIKELY = 0.9


@dataclass(frozen=True)
class Choice:
    """One cell of some offers."""

    offers: Offers
    goal: Goal
    row: int
    column: int

    @property
    def cost(self) -> float:
        return float(self.offers.cost[self.row, self.column])

    @property
    def protocol(self) -> Protocol:
        return self.offers.protocol(self.goal, self.row, self.column)


class Search:
    """Over the offers for every mix of cases and controls. A method gives None if none will do."""

    def __init__(self, inputs: Inputs, asked: Question) -> None:
        self.inputs, self.asked = inputs, asked
        ways = inputs.precisions[asked.validation_sampling]
        self.offers = [Offers(inputs, asked, precision) for precision in ways]

    @property
    def least_cost(self) -> float:
        """Of any study, whatever its chance."""
        return min(float(offers.cost.min()) for offers in self.offers)

    def best_chance(self, goal: Goal, budget: float | None, *, is_eligible: bool = True) -> float:
        best = 0.0
        for offers in self.offers:
            rows, columns = offers.affordable(budget)
            chance = offers.chance(goal, rows, columns)
            counts = offers.is_eligible[rows] | (not is_eligible)
            best = max(best, chance[counts].max(initial=0))
        return float(best)

    def cheapest(self, goal: Goal, level: float, budget: float | None) -> Choice | None:
        """The likeliest of those that have this chance for nearly the least cost."""
        least = self._least_costly(goal, level, budget)
        if least is None:
            return None
        nearly = NEARLY_AS_CHEAP * least.cost
        return self.likeliest(goal, nearly if budget is None else min(nearly, budget), level)

    def likeliest(self, goal: Goal, budget: float | None, at_least: float = 0.0) -> Choice | None:
        """The cheapest of those with the best chance within a budget."""
        best = self.best_chance(goal, budget)
        level = np.floor(best / CHANCE_STEP) * CHANCE_STEP
        if best >= at_least:
            level = max(level, at_least)
        return self._least_costly(goal, min(level, best), budget)

    def promising(self, goal: Goal, budget: float | None) -> Choice:
        """The cheapest study that comes close to the best chance, whether or not it is eligible."""
        level = NEARLY_AS_LIKELY * self.best_chance(goal, budget, is_eligible=False)
        found = self._least_costly(goal, level, budget, is_eligible=False)
        assert found is not None
        return found

    def best_score(self, level: float, budget: float | None) -> Choice | None:
        """With no goal: the cheapest of those whose model has the best score with this chance."""
        found = []
        for offers in self.offers:
            rows, columns = offers.affordable(budget)
            is_worth = offers.is_worth_a_budget[rows]
            rows, columns = rows[is_worth], columns[is_worth]
            merit = offers.merit(offers.score_with(level))[rows]
            found.append(_first(offers, Goal(None, None), rows, columns, before=-merit))
        return _first_of(found)

    def _least_costly(
        self, goal: Goal, level: float, budget: float | None, *, is_eligible: bool = True
    ) -> Choice | None:
        found = []
        for offers in self.offers:
            rows, columns = offers.least_validation(goal, level, budget)
            counts = offers.is_eligible[rows] | (not is_eligible)
            rows, columns = rows[counts], columns[counts]
            found.append(_first(offers, goal, rows, columns, before=np.zeros(len(rows))))
        return _first_of(found)


Ranked = tuple[tuple[float, ...], Choice]


def _first(offers: Offers, goal: Goal, rows: Rows, columns: Rows, before: Floats) -> Ranked | None:
    """By `before`, then by cost, then by the expected score, then by size and depth."""
    if not len(rows):
        return None
    merit = offers.merit(offers.expected)
    keys = (before, offers.cost[rows, columns], -merit[rows], offers.N[rows], rows)
    first = np.lexsort(keys[::-1])[0]
    choice = Choice(offers, goal, int(rows[first]), int(columns[first]))
    return tuple(float(key[first]) for key in keys), choice


def _first_of(found: list[Ranked | None]) -> Choice | None:
    ranked = [each for each in found if each is not None]
    return min(ranked, key=lambda each: each[0])[1] if ranked else None
