"""What a model predicts: classes, a number, or a time to an event. A new kind is listed here."""

from typing import Any

from numpy.typing import NDArray

from lcurve.arrays import Codes
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.classes import Classes
from lcurve.outcomes.response import Response
from lcurve.outcomes.survival import Survival

OUTCOMES: dict[str, type[Outcome]] = {kind.name: kind for kind in (Classes, Response, Survival)}


def kind_of(attributes: Any) -> type[Outcome]:
    """The outcome of the cube that has these attributes. Format 1 knew only classes."""
    return OUTCOMES[attributes.get("outcome", Classes.name)]


def kind_of_target(y: NDArray[Any]) -> type[Outcome]:
    """The outcome of a `y` as estimators get it, which is all that scikit-learn tells them."""
    return next(kind for kind in OUTCOMES.values() if kind.is_target(y))


def strata_of(y: NDArray[Any]) -> Codes:
    """What splits keep in proportion."""
    return kind_of_target(y).strata_of(y)
