"""glmnet's path of penalties, followed on one training set."""

import math
import warnings
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from lcurve.arrays import Codes, Floats, Floats32, Indices, Mask, Matrix
from lcurve.errors import InputError
from lcurve.kernels.elastic_net import (
    COX,
    GAUSSIAN,
    LOGISTIC,
    MAX_SWEEPS,
    READ_AHEAD,
    Samples,
    Solution,
    advance,
)
from lcurve.kernels.intrinsics import aligned_zeros
from lcurve.kernels.standardise import standardise
from lcurve.ties import TOLERANCE

_LANES = 16  # the sample axis is padded to whole cache lines
LEAST_L1_RATIO = 1e-3  # glmnet's stand-in for ridge when it places the grid
_SHUT = 1e30  # a penalty that no gene can overcome
_LEAD_IN = 0.9  # the ratio of successive penalties on the way down to a grid's first
_BRISK_SLACK = 50  # a brisk path's tolerance is this many times the final solution's


class Genes:
    """A matrix as the kernels read it: a contiguous float32 row for each gene."""

    def __init__(self, X: Matrix) -> None:
        if max(X.max(initial=0), -X.min(initial=0)) > 1e30:
            raise InputError(f"X holds {np.abs(X).max():.3g}; rescale it to lie within ±1e30.")
        # Centring first keeps the digits of a float64 gene whose mean dwarfs its spread.
        self.offset = X.mean(axis=0) if X.dtype == np.float64 else np.zeros(X.shape[1])
        centred = X - self.offset if X.dtype == np.float64 else X
        self.values = np.array(centred.T, dtype=np.float32, order="C")


class Problem:
    """A standardised training set, with held-out samples on the same scale.

    A subclass for each family arranges the samples. The last `n_covariates` columns have no
    penalty, so they are in the model from the path's start.
    """

    training: Samples
    held_out: Samples
    null_loss: float
    """Half the deviance of intercepts alone."""
    n_held_out: int
    """The held-out samples that count; for survival, their events."""
    null_intercept: Floats = np.zeros(1)
    spread = 1.0
    """What the outcome was divided by."""

    def __init__(
        self,
        genes: Genes,
        y: NDArray[Any],
        train: Indices | None = None,
        test: Indices | None = None,
        n_covariates: int = 0,
    ) -> None:
        self.n_genes = len(genes.values)
        self.n_penalised = self.n_genes - n_covariates
        train = np.arange(len(y)) if train is None else train
        train, test = self._arrange(y, train, train[:0] if test is None else test)
        self.n = len(train)
        # As in glmnet, the penalties of all columns average λ, though those of covariates are 0.
        self.unit = self.n_genes / self.n_penalised / self.spread if self.n_penalised else 1.0

        moments = np.empty((2, self.n_genes))
        train_at, test_at = train.astype(np.uint32), test.astype(np.uint32)
        standardise(genes.values, train_at, test_at, self.training.z, self.held_out.z, moments)
        self.mean, self.inverse_sd = moments[0] + genes.offset, moments[1]

        self._start = self._blank_solution()
        self.null_slopes = np.abs(self._null_residuals() @ self.training.z.T)
        self.null_slopes[:, self.n_penalised :] = 0

    def largest_penalty(self, l1_ratio: float) -> float:
        """The λ at which the first gene enters."""
        steepest = float(self.null_slopes.max(initial=0)) / self.n
        return max(steepest, 1e-6) / max(l1_ratio, LEAST_L1_RATIO) / self.unit

    def penalties(self, l1_ratio: float, count: int) -> Floats:
        """glmnet's grid."""
        smallest = 1e-2 if self.n < self.n_genes else 1e-4
        return self.largest_penalty(l1_ratio) * smallest ** np.linspace(0, 1, count)

    def null_solution(self, l1: float) -> Solution:
        """The model without genes, which is optimal at `l1`."""
        return deepcopy(self._start)._replace(due=(self.null_slopes + np.float32(l1)) / 2)

    def linearised(self) -> tuple[Floats32, float]:
        """At the latest solution: the residuals by (row, sample), and a row's most weight."""
        return self.training.residual[None].copy(), float(self.training.weight.sum())

    def held_out_loss(self, record: Floats) -> Floats:
        """Half the held-out deviance, from rows of the kernel's record."""
        return record[:, 1] * self.spread**2

    def on_own_scale(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        return coef, intercept

    def ends_path(self, unexplained: Floats, n_idle: int) -> Mask:
        """Whether glmnet would stop at each point, given the shares of deviance unexplained.

        The first `n_idle` points lie above this problem's own largest penalty, so do not count.
        """
        ends = np.zeros(len(unexplained), dtype=bool)
        if len(unexplained) > n_idle + 4:
            ends[n_idle + 4 :] = self._has_levelled(unexplained[n_idle:])
        return ends

    def _has_levelled(self, unexplained: Floats) -> Mask:
        """glmnet's rule, at the fifth point and after."""
        raise NotImplementedError

    def _arrange(self, y: NDArray[Any], train: Indices, test: Indices) -> tuple[Indices, Indices]:
        """Set `training`, `held_out` and the null model, and return their samples in order."""
        raise NotImplementedError

    def _null_residuals(self) -> Floats32:
        steps, tolerance = np.array([[_SHUT, _SHUT, _SHUT, 0]], np.float32), 1e-9 * self.null_loss
        record = np.zeros((1, 3))
        advance(self.training, self.held_out, self._start, steps, tolerance, False, False, record)
        self._start.last_coef[:], self._start.last_intercept[:] = (
            self._start.coef,
            self._start.intercept,
        )
        return self.linearised()[0]

    def _blank_solution(self) -> Solution:
        shape = len(self.null_intercept), self.n_genes
        covariates = self.n_penalised + np.flatnonzero(self.inverse_sd[self.n_penalised :])
        working = np.zeros(shape, np.uint32)
        working[:, : len(covariates)] = covariates
        return Solution(
            n_penalised=self.n_penalised,
            coef=np.zeros(shape, np.float32),
            intercept=self.null_intercept.astype(np.float32),
            last_coef=np.zeros(shape, np.float32),
            last_intercept=self.null_intercept.astype(np.float32),
            working=working,
            sizes=np.full(shape[0], len(covariates), np.int64),
            due=np.full(shape, -1, np.float32),
            entered=np.zeros(shape, np.float32),
            values=np.zeros(self.n_genes, np.float32),
            picks=np.zeros(self.n_genes + READ_AHEAD, np.uint32),
            random=np.ones(1, np.uint32),
            losses=np.zeros(2),
            rows_read=np.zeros(1, np.int64),
        )


class LogisticProblem(Problem):
    """Class codes. `y` may lack classes at `train`; held-out samples of those are dropped."""

    def _arrange(self, y: Codes, train: Indices, test: Indices) -> tuple[Indices, Indices]:
        classes = np.unique(y[train])
        test = test[np.isin(y[test], classes)]
        if len(classes) == 2:  # The one row of coefficients is the second class's.
            classes = classes[::-1]
        self.training = _blank_samples(LOGISTIC, self.n_genes, classes[:, None] == y[train])
        self.held_out = _blank_samples(LOGISTIC, self.n_genes, classes[:, None] == y[test])
        self.shares = self.training.truth.sum(axis=1, dtype=np.float64) / len(train)
        self.null_loss = -len(train) * float(self.shares @ np.log(self.shares))
        self.n_held_out = len(test)
        self.rows = 1 if len(classes) == 2 else len(classes)
        self.null_intercept = np.log(self.shares[: self.rows] / self.shares[-1])
        return train, test

    def _null_residuals(self) -> Floats32:
        if self.n_penalised < self.n_genes:
            return super()._null_residuals()
        residuals = (self.training.truth - self.shares[:, None]) * self.training.present
        return residuals[: self.rows].astype(np.float32)

    def linearised(self) -> tuple[Floats32, float]:
        data = self.training
        residuals = data.present * (data.truth - data.odds / data.odds.sum(axis=0))[: self.rows]
        return residuals, float((np.abs(residuals) * (1 - np.abs(residuals))).sum(axis=1).max())

    def on_own_scale(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        return coef, intercept - (intercept.mean() if len(coef) > 1 else 0)

    def ends_path(self, unexplained: Floats, n_idle: int) -> Mask:
        # Without covariates every point counts, since stored cubes were tuned that way.
        return super().ends_path(unexplained, n_idle * (self.n_penalised < self.n_genes))

    def _has_levelled(self, unexplained: Floats) -> Mask:
        return (unexplained[4:] < 1e-3) | (unexplained[3:-1] - unexplained[4:] < 1e-5)


class GaussianProblem(Problem):
    """A number. It is standardised, as in glmnet, so its unit does not change the ridge's share."""

    def _arrange(self, y: Floats, train: Indices, test: Indices) -> tuple[Indices, Indices]:
        self.centre = y[train].mean()
        self.spread = float(y[train].std()) if np.ptp(y[train]) else 1.0
        standard = (y[None] - self.centre) / self.spread
        self.training = _blank_samples(GAUSSIAN, self.n_genes, standard[:, train])
        self.held_out = _blank_samples(GAUSSIAN, self.n_genes, standard[:, test])
        self.null_loss, self.n_held_out = len(train) / 2, len(test)
        return train, test

    def on_own_scale(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        return coef * self.spread, intercept * self.spread + self.centre

    def _has_levelled(self, unexplained: Floats) -> Mask:
        gains = unexplained[3:-1] - unexplained[4:]
        return (unexplained[4:] < 1e-3) | (gains < 1e-5 * (1 - unexplained[4:]))


class CoxProblem(Problem):
    """Records of (event, time), with Breslow's rule for ties.

    A few held-out samples make poor risk sets. So their loss is, as in cv.glmnet, that of all
    samples less that of the training ones, and `held_out` holds all.
    """

    def _arrange(self, y: NDArray[Any], train: Indices, test: Indices) -> tuple[Indices, Indices]:
        self.n_held_out = int(y["event"][test].sum())
        everyone = np.append(train, test) if len(test) else test
        train, everyone = (at[np.argsort(y["time"][at], kind="stable")] for at in (train, everyone))
        self.training, self.held_out = (
            self._in_time_order(y[train]),
            self._in_time_order(y[everyone]),
        )
        first = np.flatnonzero(self.training.deaths)
        deaths = self.training.deaths[first].astype(np.float64)
        # If all events come at once there is nothing to explain, yet a tolerance is needed.
        self.null_loss = max(float(deaths @ np.log((len(train) - first) / deaths)), 1e-3)
        return train, everyone

    def _in_time_order(self, y: NDArray[Any]) -> Samples:
        data = _blank_samples(COX, self.n_genes, y["event"][None])
        np.add.at(data.deaths, np.searchsorted(y["time"], y["time"][y["event"]]), 1)
        return data

    def held_out_loss(self, record: Floats) -> Floats:
        return record[:, 1] - record[:, 0]

    def on_own_scale(self, coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
        # Any intercept fits as well. This one gives the training samples a mean risk of 0.
        return coef, -(coef @ self.mean)

    def _has_levelled(self, unexplained: Floats) -> Mask:
        gains = unexplained[:-4] - unexplained[4:]
        return (unexplained[4:] < 1e-2) | (gains < 1e-3 * (1 - unexplained[4:]))


class Path:
    """Solutions at falling penalties, each started from the ones before.

    With `automatic`, the penalties are glmnet's grid, and the path ends by its rule: once it
    explains nearly all of the null deviance, or hardly more than before.
    With `check_all`, no gene is left at zero on the strong rule's word alone. With `is_brisk`,
    solutions are rough and genes are looked at less often, until `finish_at`.
    """

    def __init__(
        self,
        problem: Problem,
        l1_ratio: float,
        penalties: Floats,
        tol: float,
        *,
        automatic: bool,
        check_all: bool,
        is_brisk: bool = False,
    ) -> None:
        self.problem, self.automatic, self.check_all = problem, automatic, check_all
        self.is_brisk = is_brisk
        self.tolerance = tol * problem.null_loss
        largest, scale = problem.largest_penalty(l1_ratio), problem.n * problem.unit
        self.n_idle = int((penalties > 1.001 * largest).sum())
        lead = max(0, math.floor(math.log(penalties[0] / largest, _LEAD_IN)))
        lead_in = penalties[0] / _LEAD_IN ** np.arange(lead, 0, -1)
        steps = _steps(scale * np.append(lead_in, penalties), l1_ratio)
        if automatic and l1_ratio < LEAST_L1_RATIO:  # glmnet starts ridge at the null model too.
            steps[: lead + 1, 1] = _SHUT
        self.fit = problem.null_solution(scale * largest * max(l1_ratio, LEAST_L1_RATIO))
        self.steps, self.record = steps[lead:], np.zeros((len(penalties), 3))
        self.done, self.end = 0, len(penalties)
        if lead:
            self._solve(steps[:lead], np.zeros((lead, 3)), is_brisk=is_brisk, check_all=False)

    def follow(self, scout: "Path") -> None:
        """Look at no gene before it entered a path of lower α, which takes more genes in sooner."""
        np.maximum(scout.fit.entered, scout.fit.due, out=self.fit.due)

    def advance_to(self, stop: int) -> None:
        """Solve up to but not including point `stop`, or to the path's end if that is sooner."""
        start, stop = self.done, min(stop, self.end)
        if stop <= start:
            return
        steps, record = self.steps[start:stop], self.record[start:stop]
        self._solve(steps, record, is_brisk=self.is_brisk, check_all=self.check_all)
        self.done = stop
        if self.automatic:
            unexplained = self.record[:stop, 0] / self.problem.null_loss
            if (ends := self.problem.ends_path(unexplained, self.n_idle)).any():
                self.end = 1 + int(ends.argmax())

    def held_out_losses(self, stop: int) -> Floats:
        """The loss at the points before `stop`. Past its end, a path keeps its last model."""
        self.advance_to(stop)
        return self.problem.held_out_loss(self.record[np.minimum(np.arange(stop), self.end - 1)])

    def finish_at(self, index: int) -> int:
        """Solve at a point, or at the path's end if that is sooner, checking every gene."""
        self.advance_to(index + 1)
        index = min(index, self.end - 1)
        again = self.steps[index : index + 1] * np.array([1, 1, 1, 0], np.float32)
        self._solve(again, self.record[index : index + 1], is_brisk=False, check_all=True)
        return index

    def solutions(self) -> tuple[Floats, Floats]:
        """The coefficients and intercepts at every point of a path not yet begun.

        The strong rule is trusted on the way, and one matrix product then checks it at every gene
        and point. If it has failed, which is rare, the path is followed again without it.
        """
        start, solved = deepcopy(self.fit), []
        while self.done < self.end:
            self.advance_to(self.done + 1)
            solved.append((*self.coefficients(), *self.problem.linearised()))
        coef, intercept, residuals, weights = map(np.array, zip(*solved, strict=True))
        if self.check_all or self._is_optimal_at_zero(coef == 0, residuals, weights):
            return coef, intercept
        self.fit, self.done, self.end, self.check_all = start, 0, len(self.steps), True
        return self.solutions()

    def _is_optimal_at_zero(self, at_zero: Mask, residuals: Floats32, weights: Floats) -> bool:
        """Whether no gene at zero has a slope clearly steeper than its penalty."""
        z = self.problem.training.z
        slopes = (residuals.reshape(-1, z.shape[1]) @ z.T).reshape(at_zero.shape)
        steepest = (np.abs(slopes) * at_zero).max(axis=(1, 2), initial=0)
        l1, l2 = self.steps[: len(at_zero), :2].T
        # The kernel's measure of what a gene could gain, which also sets the tolerance.
        return bool((np.maximum(steepest - l1, 0) ** 2 <= self.tolerance * (weights + l2)).all())

    def coefficients(self) -> tuple[Floats, Floats]:
        """The latest solution's coefficients and intercepts, on the genes' own scale."""
        # At the penalty where a gene is about to enter, rounding decides whether it has.
        is_rounding = np.abs(self.fit.coef) < TOLERANCE
        coef = np.where(is_rounding, 0, self.fit.coef) * self.problem.inverse_sd
        return self.problem.on_own_scale(coef, self.fit.intercept - coef @ self.problem.mean)

    def _solve(self, steps: Floats32, record: Floats, *, is_brisk: bool, check_all: bool) -> None:
        training, held_out = self.problem.training, self.problem.held_out
        tolerance = self.tolerance * (_BRISK_SLACK if is_brisk else 1)
        advance(training, held_out, self.fit, steps, tolerance, is_brisk, check_all, record)
        if record[:, 2].max() == MAX_SWEEPS:
            message = f"The elastic net did not converge in {MAX_SWEEPS:,} sweeps; raise tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)


def _steps(penalties: Floats, l1_ratio: float) -> Floats32:
    """The kernel's l1, l2, next l1 and reach. It extrapolates in log λ, by one step at most."""
    gaps = -np.diff(np.log(penalties))
    steps = np.zeros((len(penalties), 4), np.float32)
    steps[:, 0], steps[:, 1] = penalties * l1_ratio, penalties * (1 - l1_ratio)
    steps[:, 2] = np.append(steps[1:, 0], steps[-1, 0])
    steps[2:, 3] = np.minimum(gaps[1:] / gaps[:-1], 1)
    return steps


def _blank_samples(family: int, n_genes: int, truth: NDArray[Any]) -> Samples:
    """One block of zeros in which every row starts on a cache line."""
    classes, n = truth.shape
    rows, width = n_genes + 3 * classes + 5, math.ceil(n / _LANES) * _LANES
    block = aligned_zeros(rows * width, np.float32).reshape(rows, width)
    by_class = block[n_genes:-5].reshape(3, classes, width)
    data = Samples(family, block[:n_genes], *by_class, *block[-5:])
    data.truth[:, :n], data.present[:n] = truth, 1
    return data
