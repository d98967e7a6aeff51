"""Who was tested in which fold, and what was predicted for them: all that scores are made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Indices, Mask
from lcurve.outcomes.base import Outcome
from lcurve.outcomes.predictions import Predictions, quotient, sums_by
from lcurve.sweep.splits import Scheme

# The axis of folds, after those of model, N and depth.
FOLD = 3
# Rows of predictions are scored together up to about this many tests, which bounds the memory.
TESTS_AT_ONCE = 2**18


def nothing_stored(name: str) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Folds:
    """Plain arrays, from a cube or from anywhere else."""

    outcome: Outcome
    """The truth, by sample."""
    group: Codes
    """By sample. Groups are independent of each other, and the samples of one are not."""
    batch: Codes
    """By sample. All 0 unless scores are taken within batches."""
    scheme: type[Scheme]
    is_test: Mask
    """By fold and sample."""
    is_trainable: Mask
    """By fold and sample: whether the sample is in the fold's training pool."""
    done: Mask
    """By model, N, depth and fold: whether there are predictions."""
    n_train: NDArray[Any]
    """Likewise: the samples trained on."""
    models: Sequence[Mapping[str, Any]]
    """Each model's settings, of which scores read only `priors` and `costs`."""
    read: Callable[[int, str, Indices, Indices], NDArray[Any]]
    """Given a model, a variable such as "probability", and folds paired with samples, the
    predictions over (N, depth, pair). They are read piecemeal, as they may not fit in memory.
    """
    stored: Callable[[str], NDArray[Any] | None] = nothing_stored
    """A variable over (model, N, depth, fold, ...), if it is at hand. It only saves time."""

    @cached_property
    def is_testable(self) -> Mask:
        return testable(self.is_test, self.scheme)

    @cached_property
    def are_alike(self) -> bool:
        """Whether the test sets are of one size, and none lacks a stratum that others have."""
        sizes = self.is_test.sum(axis=1)
        holds_stratum = sums_by(self.outcome.strata, self.is_test) > 0
        is_ever_held = holds_stratum.any(axis=0)
        return bool((sizes == sizes[0]).all() and holds_stratum[:, is_ever_held].all())

    def overlap(self, n_train: Floats) -> Floats:
        """Nadeau and Bengio's r: the share of the folds' variance that no number of folds removes.

        Folds share their test samples or, if they all have the same, their training samples.
        """
        n_test = self.is_test.sum(axis=1).mean()
        n_untested = max(len(self.group) - n_test, 1)
        if self.scheme.has_one_test_set:
            return n_train / n_untested
        return np.full_like(n_train, n_test / n_untested)

    def between_strata(self, influence: Floats) -> Floats:
        """The variance from a cohort's mix of strata, which is the same in all of its folds.

        `influence` has a last axis of groups. This is its sum of squares between strata.
        """
        *surface, n_groups = influence.shape
        first_samples = np.unique(self.group, return_index=True)[1]
        strata = self.outcome.strata[first_samples[:n_groups]]
        totals = sums_by(strata, influence.reshape(-1, n_groups))
        squares = quotient(totals**2, np.bincount(strata))
        return np.nansum(squares, axis=1).reshape(surface)

    @cached_property
    def weights(self) -> Floats:
        """How much each sample counts in a score."""
        weights = np.ones(len(self.group))
        if self.batch.any():
            rows = self.is_testable
            weights[rows] = self.outcome.take(rows).batch_weights(self.batch[rows])
        return weights

    def predictions(self) -> Iterator[Predictions]:
        """Those of every model, size and depth, in that order, a few rows at a time."""
        fold, sample = np.nonzero(self.is_test)
        step = max(TESTS_AT_ONCE // len(fold), 1)
        for position, model in enumerate(self.models):
            read = cache(partial(self._read_rows, position, fold, sample))
            done = self.done[position].reshape(-1, len(self.is_test))
            for start in range(0, len(done), step):
                rows = slice(start, start + step)
                yield Predictions(
                    outcome=self.outcome,
                    fold=fold,
                    sample=sample,
                    group=self.group[sample],
                    batch=self.batch[sample],
                    done=done[rows][:, fold],
                    is_trainable=self.is_trainable,
                    model=model,
                    reader=partial(_some_rows, read, rows),
                )

    def constant_predictions(self, model: Mapping[str, Any]) -> Predictions:
        """A row for each rule that ignores the data, with every sample tested once."""
        outcome = self.outcome.take(self.is_testable)
        batch = self.batch[self.is_testable]
        rules = outcome.constant_rules(batch)
        n_rules = len(next(iter(rules.values())))
        everyone = np.arange(len(batch))

        def read(name: str, at: int | None) -> NDArray[Any]:
            return rules[name][:, everyone if at is None else np.full_like(everyone, at)]

        return Predictions(
            outcome=outcome,
            fold=np.zeros_like(everyone),
            sample=everyone,
            group=everyone,
            batch=batch,
            done=np.ones((n_rules, len(everyone)), dtype=bool),
            is_trainable=np.ones((1, len(everyone)), dtype=bool),
            model=model,
            reader=read,
        )

    def _read_rows(
        self, model: int, fold: Indices, sample: Indices, name: str, at: int | None
    ) -> NDArray[Any]:
        """A row for each size and depth, at each test's own sample or else at sample `at`."""
        values = self.read(model, name, fold, sample if at is None else np.full_like(sample, at))
        return values.reshape(-1, *values.shape[2:])


def _some_rows(
    read: Callable[[str, int | None], NDArray[Any]], rows: slice, name: str, at: int | None
) -> NDArray[Any]:
    return read(name, at)[rows]


def testable(is_test: Mask, scheme: type[Scheme]) -> Mask:
    """The samples that the scheme's folds may test, however few of them have been drawn."""
    return np.logical_or(is_test.any(axis=0), scheme.tests_everyone)


class Tested:
    """Counts who stands behind each estimate. `among` marks the samples to count, or is all."""

    def __init__(self, folds: Folds, is_scored: Mask) -> None:
        """`is_scored` marks, along its last axis, the folds that each estimate rests on."""
        self._folds = folds
        # Most estimates rest on the same folds, so each distinct set is counted once. Packed into
        # bytes, the sets sort far faster than rows of an array do.
        rows = is_scored.reshape(-1, is_scored.shape[-1])
        packed = np.ascontiguousarray(np.packbits(rows, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first_rows, set_of_row = np.unique(keys, return_index=True, return_inverse=True)
        self._set_of_estimate = set_of_row.reshape(is_scored.shape[:-1])
        times_tested = rows[first_rows].astype(np.float32) @ folds.is_test.astype(np.float32)
        self._was_tested = times_tested > 0

    def samples(self, among: Mask | None) -> Floats:
        counts = (self._was_tested & self._counted(among)).sum(axis=1)
        return counts[self._set_of_estimate]

    def groups(self, among: Mask | None) -> Floats:
        """Unequal weights make them worth fewer, by Kish's effective sample size."""
        is_counted = self._counted(among)
        samples_by_group = sums_by(self._folds.group, self._was_tested & is_counted)
        counts = np.count_nonzero(samples_by_group, axis=1)
        weights = self._folds.weights[is_counted]
        efficiency = quotient(weights.sum() ** 2, len(weights) * (weights**2).sum())
        return np.nan_to_num(efficiency) * counts[self._set_of_estimate]

    def _counted(self, among: Mask | None) -> Mask:
        is_testable = self._folds.is_testable
        return is_testable if among is None else among & is_testable
