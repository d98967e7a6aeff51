"""Coordinate descent along the elastic-net path of a logistic, Gaussian or Cox model.

With standardised genes z, the objective is n times glmnet's, where l1 = nλα and l2 = nλ(1 − α):

    loss(b + B z)  +  Σ_kj (l1 |B_kj| + l2 B_kj² / 2)

The loss is half the deviance, and the sum leaves out covariates. B has one row, or one per class
if there are over two. With two classes, the last scores zero. The families differ only in their
loss and its linearisation.

Arrays are float32 with samples along the last axis, so the inner loops vectorise. That axis is
padded: `present` is 1 for a sample and 0 for padding.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from lcurve.arrays import Floats, Floats32
from lcurve.kernels.compile import kernel
from lcurve.kernels.intrinsics import LANES, bits_at_least, dot, lowest_bit, prefetch

# Nothing here allocates, so reference counting (_nrt) would only cost time.
_entry = kernel(fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"}, _nrt=False)
_inner = partial(_entry, no_cpython_wrapper=True, cache=False)

LOGISTIC, GAUSSIAN, COX = range(3)
MAX_SWEEPS = 10_000
_TRUSTED_STEP = f32(1)  # how far one Newton step may move a sample's score
_TINY = f32(1e-30)
READ_AHEAD = 4  # genes are asked for this long before they are read
_NEARLY = f32(0.99)  # a gene whose slope is this near l1 is swept before it leaves zero


class Samples(NamedTuple):
    """Samples with their outcome, and room for a model's view of them. Cox's are in time order."""

    family: int
    z: Floats32  # (gene, sample)
    truth: Floats32  # (class, sample): one-hot classes, or a row of responses or of events
    scores: Floats32  # (class, sample); for classes, less each sample's top score
    odds: Floats32  # exp(scores)
    present: Floats32  # (sample,), as are the rest
    deaths: Floats32  # for Cox, the events at each distinct time, at its first sample
    residual: Floats32  # the loss's slope and curvature, for one class at a time
    weight: Floats32
    shift: Floats32  # scratch


class Solution(NamedTuple):
    """A point on a path, and what the next point needs to know."""

    n_penalised: int  # later columns are covariates, which never leave the working set
    coef: Floats32  # (row, gene)
    intercept: Floats32  # (row,)
    last_coef: Floats32  # the two above at the penalty before
    last_intercept: Floats32
    working: NDArray[np.uint32]  # (row, gene): the genes that sweeps visit, `sizes[row]` of them
    sizes: NDArray[np.int64]
    due: Floats32  # (row, gene): the l1 down to which a gene is taken to stay at zero
    entered: Floats32  # (row, gene): the l1 at which a gene first joined the working set, or 0
    values: Floats32  # scratch, one for each gene
    picks: NDArray[np.uint32]  # scratch, with READ_AHEAD to spare
    random: NDArray[np.uint32]  # (1,): the state of the generator that orders sweeps
    losses: Floats  # the training loss at the first point solved and at the latest, or zeros
    rows_read: NDArray[np.int64]  # (1,): the rows of z that sweeps and screens have read


class Step(NamedTuple):
    """One penalty of a path."""

    l1: f32
    l2: f32
    next_l1: f32
    daring: f32  # from 0, the strong rule, to 1; see `_due`
    check_all: bool  # look at every gene, whether or not it is due


@_inner
def _exp(x: f32) -> f32:
    """exp(x) to float32 precision in plain arithmetic, which vectorises where libm's does not."""
    x = x if x > f32(-40) else f32(-40)
    power = np.floor(x * f32(1.442695041) + f32(0.5))
    r = x - power * f32(0.6931471806)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
    return series * np.int32((np.int32(power) + 127) << 23).view(f32)


@_inner
def _score(data: Samples, fit: Solution) -> None:
    """Work out the scores and odds from the coefficients."""
    z, scores, top = data.z, data.scores, data.shift
    classes, n = scores.shape
    for k in range(classes):
        free = k < len(fit.sizes)
        start = fit.intercept[k] if free else f32(0)
        for i in range(n):
            scores[k, i] = start
        for m in range(fit.sizes[k] if free else 0):
            j = fit.working[k, m]
            coef = fit.coef[k, j]
            if coef != 0:
                for i in range(n):
                    scores[k, i] += coef * z[j, i]
        for i in range(n):
            top[i] = scores[k, i] if k == 0 or scores[k, i] > top[i] else top[i]
    for k in range(classes if data.family == LOGISTIC else 0):
        for i in range(n):
            scores[k, i] -= top[i]
            data.odds[k, i] = _exp(scores[k, i])


@_inner
def _risk_sets(data: Samples) -> None:
    """Sum exp(score) over each sample and all later ones, into `residual`.

    Scores can span more than exp can hold, so each sum is relative to the top score among its own
    terms. That goes in `shift`, the sample's own term in `odds`, and in `weight` the factor that
    carries a sum over from the next sample.
    """
    scores, top, n = data.scores[0], data.shift, len(data.present)
    highest = f32(-1e30)
    for i in range(n - 1, -1, -1):
        at = np.uint32(i)
        highest = max(highest, scores[at] if data.present[at] else f32(-1e30))
        data.weight[at] = (top[np.uint32(i + 1)] if i + 1 < n else highest) - highest
        top[at] = highest
    for i in range(n):
        data.odds[0, i] = _exp(min(scores[i] - top[i], f32(0)))
        data.weight[i] = _exp(data.weight[i])
    total = 0.0
    for i in range(n - 1, -1, -1):
        at = np.uint32(i)
        total = total * data.weight[at] + data.odds[0, at]
        data.residual[at] = total


@_inner
def _loss(data: Samples, floor: float) -> float:
    """Half the deviance."""
    total = 0.0
    if data.family == LOGISTIC:
        total = _class_loss(data, floor)
    elif data.family == GAUSSIAN:
        for i in range(len(data.present)):
            total += data.present[i] * np.float64(data.truth[0, i] - data.scores[0, i]) ** 2 / 2
    else:
        _risk_sets(data)
        for i in range(len(data.present)):
            total -= data.truth[0, i] * np.float64(data.scores[0, i])
            if data.deaths[i] > 0:
                each = np.float64(data.residual[i]) / data.deaths[i]
                total += data.deaths[i] * (np.log(each) + data.shift[i])
    return total


@_inner
def _class_loss(data: Samples, floor: float) -> float:
    """Σ −log p over the samples' true classes, with p held between `floor` and 1 − `floor`."""
    total, product = 0.0, 1.0
    for i in range(len(data.present)):
        right = everything = 0.0
        for k in range(len(data.odds)):
            right += data.truth[k, i] * data.odds[k, i]
            everything += data.odds[k, i]
        if data.present[i]:
            product *= min(max(right / everything, floor), 1 - floor)
        if product < 1e-200:  # One logarithm serves many samples.
            total, product = total - np.log(product), 1.0
    return total - np.log(product)


@_inner
def _linearise(data: Samples, k: int) -> tuple[f32, f32]:
    """Set row k's residuals and weights, and return the sum of each."""
    if data.family == LOGISTIC:
        return _linearise_class(data, k)
    if data.family == COX:
        _expected_events(data)
    residuals = weights = f32(0)
    for i in range(len(data.present)):
        if data.family == COX:
            expected = data.odds[0, i] * data.residual[i]
            residual, weight = data.truth[0, i] - expected, expected + f32(1e-9)
        else:
            residual, weight = data.truth[0, i] - data.scores[0, i], f32(1)
        data.residual[i], data.weight[i] = residual * data.present[i], weight * data.present[i]
        residuals += data.residual[i]
        weights += data.weight[i]
    return residuals, weights


@_inner
def _expected_events(data: Samples) -> None:
    """Leave Breslow's cumulative hazard in `residual`, scaled so that `odds` times it is a count.

    With that hazard held fixed the model is Poisson's, whose curvature is never below Cox's.
    """
    _risk_sets(data)
    for i in range(len(data.present)):
        data.residual[i] = data.deaths[i] / data.residual[i]
    hazard = 0.0
    for i in range(len(data.present)):
        hazard += data.residual[i]
        data.residual[i] = hazard
        hazard *= data.weight[i]


@_inner
def _linearise_class(data: Samples, k: int) -> tuple[f32, f32]:
    others, n = data.shift, len(data.present)
    for i in range(n):
        others[i] = 0
    for other in range(len(data.odds)):
        if other != k:
            for i in range(n):
                others[i] += data.odds[other, i]
    residuals = weights = f32(0)
    for i in range(n):
        scale = data.present[i] / (others[i] + data.odds[k, i])
        p, q, y = data.odds[k, i] * scale, others[i] * scale, data.truth[k, i]
        residual, weight = y * q - (f32(1) - y) * p, p * q + f32(1e-9) * data.present[i]
        data.residual[i], data.weight[i] = residual, weight
        residuals += residual
        weights += weight
    return residuals, weights


@_inner
def _descend(data: Samples, fit: Solution, k: int, penalty: Step) -> f32:
    """One pass over class k's working genes on the quadratic model. Returns twice the gain.

    Each gene moves about its weighted mean, which keeps the intercept optimal throughout.
    """
    z, residual, weight, shift = data.z, data.residual, data.weight, data.shift
    residuals, weights = _linearise(data, k)
    lift = residuals / weights
    gain = lift * residuals
    for i in range(len(shift)):
        shift[i] = lift
    for m in range(fit.sizes[k]):
        j = fit.working[k, m]
        l1, l2 = (penalty.l1, penalty.l2) if j < fit.n_penalised else (f32(0), f32(0))
        slope = undone = first = second = f32(0)
        for i in range(len(shift)):
            weighted = weight[i] * z[j, i]
            slope += z[j, i] * residual[i]
            undone += weighted * shift[i]
            first += weighted
            second += weighted * z[j, i]
        centre = first / weights
        curvature = max(second - centre * first, f32(1e-4) * second)
        pull = slope - undone + curvature * fit.coef[k, j]
        new = (pull - min(max(pull, -l1), l1)) / (curvature + l2)
        step = fit.values[m] = new - fit.coef[k, j]
        if step != 0:
            fit.coef[k, j] = new
            lift -= step * centre
            gain += (curvature + l2) * step * step
            for i in range(len(shift)):
                shift[i] += step * (z[j, i] - centre)
    _accept(data, fit, k, lift)
    fit.rows_read[0] += fit.sizes[k]
    return gain


@_inner
def _accept(data: Samples, fit: Solution, k: int, lift: f32) -> None:
    """Take the pass's step, shortened if it leaves the range where the quadratic model holds."""
    share, too_far = f32(1), data.family != GAUSSIAN
    while too_far:
        beyond = f32(0)
        for i in range(len(data.shift)):
            beyond += data.present[i] if share * abs(data.shift[i]) > _TRUSTED_STEP else f32(0)
        too_far = bool(beyond > 0 and share > 0)
        share *= f32(0.5) if too_far else f32(1)
    for m in range(fit.sizes[k] if share < 1 else 0):
        fit.coef[k, fit.working[k, m]] -= (f32(1) - share) * fit.values[m]
    fit.intercept[k] += share * lift
    for i in range(len(data.shift)):
        data.scores[k, i] += share * data.shift[i] * data.present[i]
        data.odds[k, i] = _exp(data.scores[k, i])


@_inner
def _shuffle(fit: Solution, k: int) -> None:
    """Reorder the working genes. In a fixed order, correlated genes need ten times the sweeps."""
    state = np.int64(fit.random[0])
    for m in range(fit.sizes[k] - 1, 0, -1):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        other = np.uint32((state * (m + 1)) >> 32)
        fit.working[k, m], fit.working[k, other] = fit.working[k, other], fit.working[k, m]
    fit.random[0] = state


@_inner
def _slopes(data: Samples, fit: Solution, count: int) -> None:
    """z·residual for the first `count` picks."""
    width = len(data.residual)
    for m in range(count):
        prefetch(data.z, fit.picks[m + READ_AHEAD] * width)
        fit.values[m] = dot(data.z, fit.picks[m] * width, data.residual)


@_inner
def _due(slope: f32, l1: f32, daring: f32) -> f32:
    """The l1 at which to look again at a gene that has this slope now.

    The strong rule lets a slope rise as fast as l1 falls. Once a model explains most of the
    deviance, slopes fall with its residuals instead, and a gene can be left alone for longer.
    """
    if_rising = (slope + l1) / f32(2)
    if_falling = slope * slope / max(l1, slope, _TINY)
    return if_rising + daring * (if_falling - if_rising)


@_inner
def _pick_due(fit: Solution, k: int, horizon: f32) -> int:
    """List the genes that are due at `horizon` in `picks`, and count them. Few of them are."""
    count, first, in_vectors = 0, k * fit.due.shape[1], fit.n_penalised // LANES * LANES
    for start in range(0, in_vectors, LANES):
        bits = bits_at_least(fit.due, first + start, horizon)
        while bits:
            fit.picks[np.uint32(count)] = start + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    for j in range(in_vectors, fit.n_penalised):
        fit.picks[np.uint32(count)] = j
        count += fit.due[k, j] >= horizon
    return count


@_inner
def _screen(data: Samples, fit: Solution, k: int, step: Step) -> f32:
    """Choose class k's working genes for the next penalty, looking only at genes that are due.

    Returns about twice what the genes at zero could still gain at this penalty.
    """
    l1, size = step.l1, 0
    for m in range(fit.sizes[k]):
        j = fit.working[k, size] = fit.working[k, m]
        stays = fit.coef[k, j] != 0 or j >= fit.n_penalised
        size += stays
        fit.due[k, j] = -1 if stays else l1
    # The strong rule errs only among many active genes, and then the others are cheap to check.
    horizon = f32(0) if step.check_all or len(data.z) < 3 * size + 64 else step.next_l1
    count = _pick_due(fit, k, horizon)
    weights = _linearise(data, k)[1]
    _slopes(data, fit, count)
    fit.rows_read[0] += count
    gain = f32(0)
    for m in range(count):
        j, slope = fit.picks[m], abs(fit.values[m])
        fit.due[k, j] = _due(slope, l1, step.daring)
        if slope >= _NEARLY * step.next_l1:
            fit.working[k, size], fit.last_coef[k, j] = j, 0
            fit.entered[k, j] = max(fit.entered[k, j], l1)
            size += 1
            gain += max(slope - l1, f32(0)) * (slope - l1)
    fit.sizes[k] = size
    return gain / (weights + step.l2)


@_inner
def _extrapolate(fit: Solution, reach: f32) -> None:
    """Start from where the last two solutions point, stopping any coefficient at zero."""
    for k in range(len(fit.sizes)):
        now = fit.intercept[k]
        fit.intercept[k] += reach * (now - fit.last_intercept[k])
        fit.last_intercept[k] = now
        for m in range(fit.sizes[k]):
            j = fit.working[k, m]
            now = fit.coef[k, j]
            ahead = now + reach * (now - fit.last_coef[k, j])
            fit.coef[k, j] = ahead if ahead * now > 0 else f32(0)
            fit.last_coef[k, j] = now


@_inner
def _solve(data: Samples, fit: Solution, step: Step, tolerance: float) -> int:
    """Sweep until neither the working genes nor the others gain. Returns the sweeps taken."""
    for sweep in range(MAX_SWEEPS):
        if sweep % 32 == 0:  # Often enough to keep the odds within float32's range.
            _score(data, fit)
        gain = f32(0)
        for k in range(len(fit.sizes)):
            _shuffle(fit, k)
            gain += _descend(data, fit, k, step)
        if gain < tolerance:
            gain = f32(0)
            for k in range(len(fit.sizes)):
                gain += _screen(data, fit, k, step)
            if gain < tolerance:
                return sweep + 1
    return MAX_SWEEPS


@_entry
def advance(
    data: Samples,
    held_out: Samples,
    fit: Solution,
    steps: Floats32,
    tolerance: float,
    is_brisk: bool,
    check_all: bool,
    record: Floats,
) -> None:
    """Solve at each of `steps`: rows of l1, l2, the next l1, and how far to extrapolate.

    Each row of `record` gets the training loss, the held-out loss and the number of sweeps.
    `data` is left with the first row's residuals and weights.
    """
    for t in range(len(steps)):
        _extrapolate(fit, steps[t, 3])
        first_loss, last_loss = fit.losses[0], fit.losses[1]
        explained = 1 - last_loss / first_loss if last_loss < first_loss else 0.0
        step = Step(steps[t, 0], steps[t, 1], steps[t, 2], f32(is_brisk * explained), check_all)
        record[t, 2] = _solve(data, fit, step, tolerance)
        _score(held_out, fit)
        record[t, 0] = _loss(data, np.float64(1e-30))
        fit.losses[0], fit.losses[1] = first_loss or record[t, 0], record[t, 0]
        record[t, 1] = _loss(held_out, np.float64(1e-5))
    _linearise(data, np.int64(0))
