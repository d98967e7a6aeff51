"""Which training sizes a cohort and its splits allow."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Mask
from lcurve.cohort.inspect.findings import Finding
from lcurve.errors import InputError
from lcurve.outcomes.base import Outcome
from lcurve.sweep.splits import Scheme
from lcurve.text import counted

# Tuning must be able to test a class on one group after learning it from another.
GROUPS_PER_CLASS = 2
# Whole groups seldom add up to N exactly. A size may fall short of it by this much on average.
SHORTFALL = 0.1

# With this many classes there is something to learn. A training set may lack any other.
LEAST_CLASSES = 2

_NEVER = np.iinfo(np.int32).max


def resolve_sizes(
    asked: Sequence[int | str], splits: Scheme, outcome: Outcome, stored: Collection[int] = ()
) -> list[int]:
    """The sizes as ascending numbers, each of which every fold can supply.

    Those already `stored` pass even if groups cannot fill them, so that their cube can grow.
    """
    largest = splits.largest
    sizes = sorted({largest if size == "max" else int(size) for size in asked})
    if sizes[-1] > largest:
        raise InputError(
            f"N = {sizes[-1]} is beyond the training pool: of {len(outcome.y)} labelled samples, "
            f'scheme {splits.name!r} leaves {largest} to train on. Use N = {largest} or "max"; '
            "`lcurve forecast` predicts larger sizes from the curve."
        )
    stratum, needed = _limiting_stratum(splits, outcome)
    if stratum is not None and needed > sizes[0]:
        raise InputError(_too_rare(splits, outcome, stratum, sizes[0], needed))
    new = [size for size in sizes if size not in stored]
    trained_on = mean_sizes(splits, new)
    for size, mean in zip(new, trained_on, strict=True):
        if is_unfilled(size, mean, splits.groups) or mean < GROUPS_PER_CLASS:
            raise InputError(_unfilled(splits, size, mean))
    return sizes


def smallest_size(splits: Scheme, outcome: Outcome) -> int:
    """The smallest N at which every fold trains on enough groups of two classes, or events."""
    return _limiting_stratum(splits, outcome)[1]


def rare_classes(sizes: Sequence[int], splits: Scheme, outcome: Outcome) -> list[Finding]:
    """A finding for each class that some training sets of these sizes lack."""
    found = []
    for stratum, needed in _size_needed_by_stratum(splits, outcome, n_groups=1).items():
        lacking = [size for size in sizes if size < needed]
        if not lacking:
            continue
        which = "every size" if len(lacking) == len(sizes) else f"up to {max(lacking)} samples"
        sentence = (
            f"{_held(splits, outcome, stratum)} is missing from some training sets of {which}. A "
            "model never calls a class that it has not seen, so there its samples count as missed. "
            "To plan without it, merge it with another class or list its samples in data.exclude."
        )
        found.append(Finding("rare_class", sentence))
    return found


def mean_sizes(splits: Scheme, sizes: Sequence[int]) -> Floats:
    """The samples really trained on at each size, on average over the folds."""
    if splits.groups.max() + 1 == len(splits.groups):
        return np.array(sizes, dtype=float)
    entries = (np.sort(splits.fold(number).enters_at) for number in range(len(splits)))
    return np.mean([e.searchsorted(sizes, "right") - e.searchsorted(0) for e in entries], axis=0)


def is_unfilled(size: Any, trained_on: Any, groups: Codes) -> Any:
    """Whether a size is missed by more than a tenth, and by more than an ordinary group."""
    return size - trained_on > np.maximum(SHORTFALL * size, np.median(np.bincount(groups)))


def _limiting_stratum(splits: Scheme, outcome: Outcome) -> tuple[int | None, int]:
    """The events, or the second class to be plentiful enough, and the size at which it is."""
    needed = _size_needed_by_stratum(splits, outcome, GROUPS_PER_CLASS)
    if not needed:
        return None, GROUPS_PER_CLASS
    soonest = sorted(needed, key=needed.__getitem__)[:LEAST_CLASSES]
    return soonest[-1], needed[soonest[-1]]


def _size_needed_by_stratum(splits: Scheme, outcome: Outcome, n_groups: int) -> dict[int, int]:
    """The smallest N at which every fold trains on this many groups of each stratum."""
    strata = outcome.strata
    members = {stratum: np.flatnonzero(strata == stratum) for stratum in outcome.required_strata}
    needed = dict.fromkeys(members, 0)
    for number in range(len(splits) if members else 0):
        enters_at = splits.fold(number).enters_at
        for stratum, rows in members.items():
            entries: NDArray[Any] = np.unique(enters_at[rows])
            entries = entries[entries > 0]
            enough = entries[n_groups - 1] if len(entries) >= n_groups else _NEVER
            needed[stratum] = max(needed[stratum], int(enough))
    return needed


def _unfilled(splits: Scheme, size: int, trained_on: float) -> str:
    group_sizes = np.bincount(splits.groups)
    smaller = np.arange(GROUPS_PER_CLASS, size)
    works = smaller[~is_unfilled(smaller, mean_sizes(splits, smaller.tolist()), splits.groups)]
    instead = f"Use sizes up to {works[-1]}, or list" if len(works) else "Use a larger N, or list"
    return (
        f"N = {size} would train on only {trained_on:.0f} samples on average, because a group is "
        f"never divided and the largest holds {group_sizes.max()} of the {len(splits.groups)} "
        f"samples. {instead} most of that group's samples in data.exclude. If it is a placeholder "
        'such as "unknown", give those samples groups of their own.'
    )


def _held(splits: Scheme, outcome: Outcome, stratum: int) -> str:
    members: Mask = outcome.strata == stratum
    cases, groups = int(members.sum()), len(np.unique(splits.groups[members]))
    held = f"{outcome.required_strata[stratum]} ({cases} of {len(members)} samples"
    return f"{held}, in {counted(groups, 'group')})" if groups < cases else f"{held})"


def _too_rare(splits: Scheme, outcome: Outcome, stratum: int, size: int, needed: int) -> str:
    held = _held(splits, outcome, stratum)
    rule = f"every training set needs it in {GROUPS_PER_CLASS} independent samples"
    remedies = ""
    if len(outcome.classes) > LEAST_CLASSES:
        remedies = " You can also merge it with another class."
    if needed <= splits.largest:
        return (
            f"{held} is too rare for N = {size}: {rule}. The smallest N that works is {needed}. "
            f"Start N there.{remedies}"
        )
    return (
        f"{held} is too rare for any N: {rule}, and scheme {splits.name!r} leaves some fold with "
        f"fewer. Choose another split.{remedies}"
    )
