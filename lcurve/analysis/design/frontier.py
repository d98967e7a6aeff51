"""What each cost can buy: the best score, or the best chance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lcurve.analysis.design.decision import search_for
from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.offers import Goal
from lcurve.analysis.design.search import Choice, Search
from lcurve.question import Question

# A budget is listed if it is at least so many times the one before.
BUDGET_STEP = 1.5
COSTS_DRAWN = 40


def frontier_of(inputs: Inputs, question: Question, level: float) -> list[Choice]:
    """The studies whose model, with this chance, scores better than that of every cheaper one.

    With `validate_above`, each has the validation that makes it assured of that.
    """
    if inputs.confounded:
        return []
    asked = replace(question, target=None, budget=None)
    goal = Goal(None, asked.validate_above)
    ranked = []
    for offers in search_for(inputs, asked).offers:
        if goal.exists:
            rows, columns = offers.least_validation(goal, asked.assurance, None)
        else:
            rows, columns = offers.affordable(None)
        merit = offers.merit(offers.score_with(level))
        expected = offers.merit(offers.expected)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            if offers.is_worth_a_budget[row]:
                order = (offers.cost[row, column], -merit[row], -expected[row], offers.N[row], row)
                ranked.append((order, merit[row], Choice(offers, goal, row, column)))

    steps, record = [], -np.inf
    for _, own_merit, choice in sorted(ranked, key=lambda each: each[0]):
        if own_merit > record:
            steps.append(choice)
            record = own_merit
    return steps


def round_steps(steps: list[Choice]) -> list[Choice]:
    """Of a frontier's many studies, the cheapest, the best, and some about 50% apart in cost."""
    kept, least = [], -np.inf
    for choice in steps:
        if choice.cost > least or choice is steps[-1]:
            kept.append(choice)
            least = BUDGET_STEP * choice.cost
    return kept


def chance_by_cost(inputs: Inputs, question: Question, most_cost: float) -> pd.DataFrame:
    """For each model, the best `chance` that each `cost` buys, whether or not it beats guessing."""
    goal = Goal(question.target, question.validate_above)
    models = [question.model] if question.model else inputs.candidates.table["model"].unique()
    rows = []
    for model in models:
        search = Search(inputs, replace(question, model=model))
        for cost in np.linspace(search.least_cost, max(most_cost, search.least_cost), COSTS_DRAWN):
            rows.append((model, cost, search.best_chance(goal, cost, is_eligible=False)))
    return pd.DataFrame(rows, columns=["model", "cost", "chance"])
