"""A set of patients in aggregate, as the first table of a paper describes it. It names no one."""

from typing import Any

import pandas as pd
from pydantic import BaseModel

from lcurve.analysis.validation.survival import RiskCuts
from lcurve.outcomes.base import Outcome

QUARTILES = (0.25, 0.5, 0.75)


class Characteristic(BaseModel, frozen=True):
    """One part of the outcome, or one covariate. It has either `counts` or the figures after it."""

    name: str
    """A covariate's column. For the outcome, its variable: truth, response, time or event."""
    is_outcome: bool
    known: int
    missing: int
    counts: dict[str, int] | None = None
    """The samples of each category. Those of an event are "False" and "True"."""
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, float, float] | None = None


class TrainingSet(BaseModel, frozen=True):
    """The samples that a model learnt from."""

    samples: int
    patients: int
    characteristics: tuple[Characteristic, ...]
    risk_cuts: RiskCuts | None = None
    """For survival, from the risks that the model gives them."""


def characteristics(
    outcome: Outcome, covariates: pd.DataFrame | None
) -> tuple[Characteristic, ...]:
    """The outcome's, and then each covariate's."""
    described = [
        _describe(name, pd.Series(values), is_outcome=True)
        for name, values in outcome.stored().items()
    ]
    if covariates is not None:
        described += [
            _describe(str(name), values, is_outcome=False) for name, values in covariates.items()
        ]
    return tuple(described)


def _describe(name: str, values: pd.Series, *, is_outcome: bool) -> Characteristic:
    known = values.dropna()
    figures: dict[str, Any] = {}
    if not pd.api.types.is_float_dtype(values):
        figures["counts"] = known.astype(str).value_counts().sort_index().to_dict()
    elif len(known):
        figures["mean"] = known.mean()
        figures["sd"] = known.std() if len(known) > 1 else None
        figures["quartiles"] = tuple(known.quantile(QUARTILES))
    return Characteristic(
        name=name,
        is_outcome=is_outcome,
        known=len(known),
        missing=len(values) - len(known),
        **figures,
    )
