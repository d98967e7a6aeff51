"""Class priors and misclassification costs, and the decision that minimises expected cost."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcurve.errors import InputError
from lcurve.text import listing, suggestion
from lcurve.ties import first_least

Floats = NDArray[np.float64]


def check_class_names(key: str, names: Iterable[Any], classes: Sequence[str]) -> None:
    for name in names:
        if str(name) not in classes:
            raise InputError(
                f"{key} names {name!r}, which is not a class of the cohort. "
                f"{suggestion(name, classes)}"
            )


def prior_vector(priors: str | Mapping[str, float], classes: Sequence[str]) -> Floats:
    """The priors in class order, scaled to sum to 1."""
    if isinstance(priors, str):
        return np.full(len(classes), 1 / len(classes))
    check_class_names("priors", priors, classes)
    lacking = [name for name in classes if not priors.get(name)]
    if lacking:
        raise InputError(
            f"priors has no share above 0 for {listing(lacking)}. Give one for every class, "
            'or write priors = "equal".'
        )
    shares = np.array([priors[name] for name in classes])
    return shares / shares.sum()


def cost_matrix(costs: Mapping[str, float | Mapping[str, float]], classes: Sequence[str]) -> Floats:
    """Costs by [true, predicted]. Unless given, a mistake costs 1 and a right answer 0.

    >>> cost_matrix({"ill": 5}, ["ill", "well"])
    array([[0., 5.],
           [1., 0.]])
    """
    check_class_names("costs", costs, classes)
    matrix = 1 - np.eye(len(classes))
    for true, row in costs.items():
        if isinstance(row, Mapping):
            check_class_names(f"costs.{true}", row, classes)
            for predicted, cost in row.items():
                matrix[classes.index(true), classes.index(predicted)] = cost
        else:
            matrix[classes.index(true)] *= row
    if not (matrix > matrix.diagonal()[:, None]).any():
        raise InputError("costs makes no mistake cost more than a right answer. Raise one.")
    return matrix


def class_weights(priors: Floats | None, y: NDArray[Any], n_classes: int) -> Floats:
    """Each class's prior over its share of the training samples; 0 for a class with none."""
    shares = np.bincount(y, minlength=n_classes) / len(y)
    wanted = shares if priors is None else priors
    return np.divide(wanted, shares, out=np.zeros(n_classes), where=shares > 0)


def decide(
    probabilities: Floats, weights: Floats, costs: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """Move probabilities to the priors by Bayes' rule, and pick the class of least expected cost.

    >>> decide(np.array([[0.2, 0.8]]), np.ones(2), np.array([[0, 5], [1, 0]]))[0]
    array([0])
    """
    moved = probabilities * weights
    moved /= moved.sum(axis=1, keepdims=True)
    return first_least(moved @ costs), moved
