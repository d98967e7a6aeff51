"""Each analysis as a person reads it: one heading, table and notes for every interface.

A function here takes the arguments of the analysis of the same name, and returns an `Answer`.
"""

from lcurve.report.answers.ahead import backtest, forecast, plateau
from lcurve.report.answers.fits import (
    calibration,
    confusion,
    failures,
    misclassified,
    settings,
    stability,
    top_genes,
)
from lcurve.report.answers.measured import (
    above_chance,
    best_of,
    compare,
    smallest,
    summary,
    summary_metrics,
    tolerance,
    vary,
)
from lcurve.report.answers.planned import (
    added_value,
    design,
    design_answer,
    frontier,
    has_added_value,
    sized_validation,
    validation_size,
    what_budgets_buy,
)

__all__ = [
    "above_chance",
    "added_value",
    "backtest",
    "best_of",
    "calibration",
    "compare",
    "confusion",
    "design",
    "design_answer",
    "failures",
    "forecast",
    "frontier",
    "has_added_value",
    "misclassified",
    "plateau",
    "settings",
    "sized_validation",
    "smallest",
    "stability",
    "summary",
    "summary_metrics",
    "tolerance",
    "top_genes",
    "validation_size",
    "vary",
    "what_budgets_buy",
]
