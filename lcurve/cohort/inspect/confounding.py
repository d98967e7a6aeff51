"""Whether a sheet column, or the size of the libraries, follows the outcome."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its `stats` loads on first use, which spares every summary half a second.
from numpy.typing import NDArray
from scipy import sparse

from lcurve.arrays import Codes, Floats, Indices, Mask
from lcurve.cohort.batches import in_ranges, levels_of
from lcurve.cohort.column_roles import is_technical
from lcurve.cohort.groups import names_people
from lcurve.outcomes.base import Outcome

# Missing a plate costs a wrong study, and naming one costs little: so plates get the laxer limits.
_TECHNICAL_STRENGTH, _TECHNICAL_LEVEL = 0.15, 0.05
_OTHER_STRENGTH, _OTHER_LEVEL = 0.3, 0.01
_DEPTH_STRENGTH, _DEPTH_LEVEL, _DEPTH_RATIO = 0.35, 0.01, 1.1
_PERMUTATIONS, _MOST_PERMUTED = 1999, 1000


@dataclass(frozen=True)
class Association:
    column: str
    strength: float
    """Cramér's V or the correlation ratio, less its bias: 0 if unrelated, 1 if it tells all."""
    is_technical: bool


@dataclass(frozen=True, eq=False)
class Evidence:
    """The outcomes that count as independent, compared within their batches."""

    rows: Indices
    """Which samples these are. Several with the same group and outcome count once."""
    scores: Floats
    """The outcome as numbers: a 0/1 column for each class, or one column with an SD of a half."""
    names: NDArray[Any]
    strata: Codes
    """The classes, or the thirds of the one column."""
    batches: Codes

    @classmethod
    def of(cls, outcome: Outcome, groups: NDArray[Any], used: Mask) -> "Evidence":
        alike = pd.DataFrame({"group": groups, "stratum": outcome.strata, "used": used})
        rows = np.flatnonzero(used & ~alike.duplicated().to_numpy())
        contrasts = outcome.contrasts.iloc[rows]
        scores, strata = contrasts.to_numpy(dtype=float), outcome.strata[rows]
        if scores.shape[1] == 1:
            scores = scores / (2 * scores.std() or 1)
            strata = np.digitize(scores[:, 0], np.quantile(scores, [1 / 3, 2 / 3]))
        return cls(rows, scores, contrasts.columns.to_numpy(), strata, np.zeros_like(rows))

    def within(self, batches: pd.Series) -> "Evidence":
        return replace(self, batches=pd.factorize(batches.iloc[self.rows])[0])

    def following_columns(
        self, sheet: pd.DataFrame, *, technical_only: bool = False
    ) -> list[Association]:
        """The strongest first. Columns that name people are passed over."""
        sheet = sheet.iloc[self.rows]
        varied = [name for name in sheet if not names_people(name) and sheet[name].nunique() > 1]
        technical = [name for name in varied if is_technical(sheet[name])]
        found = []
        for name in technical if technical_only else varied:
            if name in technical:
                limits = _TECHNICAL_STRENGTH, _TECHNICAL_LEVEL / min(len(technical), 5)
            else:
                limits = _OTHER_STRENGTH, _OTHER_LEVEL / len(varied)
            if strength := self._strength_if_beyond(sheet[name], *limits, name in technical):
                found.append(Association(name, strength, name in technical))
        return sorted(found, key=lambda one: (-one.strength, one.column))

    def strength(self, column: pd.Series) -> float:
        """Of a column over all samples, whether or not chance could explain it."""
        return self._association(self._cells(column.iloc[self.rows]))[0]

    @property
    def isolated(self) -> list[str]:
        """The columns of scores for which the batches leave next to nothing to compare.

        For a class, the sum of squares within a batch is 1 / (1 / members + 1 / others).
        """
        within = (_centred(self.scores, self.batches) ** 2).sum(axis=0)
        total = ((self.scores - self.scores.mean(axis=0)) ** 2).sum(axis=0)
        is_isolated = (within < 2) & (within < 0.2 * total)
        if not is_isolated[total > 0].all():
            # A rare class may sit in one batch without spoiling the others' comparison.
            is_isolated &= total >= 4
        return self.names[is_isolated].tolist()

    def depth_gap(self, reads: NDArray[Any]) -> tuple[float, int] | None:
        """If library size follows the outcome: how strongly, and a depth that all strata reach.

        The strength is 2 × AUC − 1 for the class that library size tells best from the rest.
        """
        reads = np.asarray(reads, dtype=np.float64)[self.rows]
        by_stratum = [reads[self.strata == code] for code in np.unique(self.strata)]
        lows, medians = np.array([np.quantile(x, [0.1, 0.5], method="lower") for x in by_stratum]).T
        ranks = _centred(scipy.stats.rankdata(reads)[:, None] / len(reads), self.batches)[:, 0]
        basis, scores = self._basis, _centred(self.scores, self.batches)
        free = len(reads) - self.batches.max() - 1 - basis.shape[1]
        differ = any(x.max() > _DEPTH_RATIO * x.min() for x in (lows, medians))
        if not differ or free < 1 or not basis.size or not ranks.any():
            return None
        explained = min(((ranks @ basis) ** 2).sum() / (ranks @ ranks), 1)
        p_value = scipy.stats.beta.sf(explained, basis.shape[1] / 2, free / 2)
        sums = (scores**2).sum(axis=0)
        # A class of two or three has an extreme AUC by chance.
        counts = sums >= min(4, sums.max())
        strength = min(float(np.abs(2 * (ranks @ scores)[counts] / sums[counts]).max()), 1)
        if strength < _DEPTH_STRENGTH or p_value >= _DEPTH_LEVEL:
            return None
        depth = max(int(lows.min()), 1)
        return strength, depth - depth % 10 ** max(len(str(depth)) - 2, 0)

    @cached_property
    def _basis(self) -> Floats:
        """Orthonormal columns that span the scores' variation within batches."""
        directions, sizes, _ = np.linalg.svd(_centred(self.scores, self.batches), False)
        return directions[:, sizes > 1e-6]

    def _cells(self, levels: pd.Series) -> Codes:
        return pd.factorize(pd.factorize(levels)[0] * (self.batches.max() + 1) + self.batches)[0]

    def _strength_if_beyond(
        self, column: pd.Series, least: float, level: float, is_exact: bool
    ) -> float:
        # Dates and numbered plates may follow the outcome one by one, or drift with it.
        readings: Iterable[pd.Series | None] = (levels_of(column), in_ranges(column, 5))
        strengths = [0.0]
        for cells in (self._cells(levels) for levels in readings if levels is not None):
            strength, p_value = self._association(cells)
            if strength >= least and is_exact and len(cells) <= _MOST_PERMUTED:
                p_value = self._permutation_p_value(cells)
            if strength >= least and p_value < level:
                strengths.append(strength)
        return max(strengths)

    def _association(self, cells: Codes) -> tuple[float, float]:
        """From Pillai's trace, which for classes is χ² / n: the strength and an F test."""
        batches, directions = self.batches.max() + 1, self._basis.shape[1]
        levels, free = cells.max() + 1 - batches, len(cells) - batches
        most, by_chance = min(directions, levels), directions * levels / max(free, 1)
        if most - by_chance < 1e-9:
            return 0.0, 1.0
        trace = min(float(_explained(self._basis, cells).sum()), most)
        halves = directions * levels / 2, most * (free - max(directions, levels)) / 2
        strength = np.sqrt(max(trace - by_chance, 0) / (most - by_chance))
        return float(strength), float(scipy.stats.beta.sf(trace / most, *halves))

    def _permutation_p_value(self, cells: Codes) -> float:
        """Unlike χ², this holds for plates of two or three samples."""
        order = np.argsort(self.batches, kind="stable")
        keys = np.random.default_rng(0).random((len(cells), _PERMUTATIONS))
        shuffles = np.argsort(keys + self.batches[order, None], axis=0)
        traces = sum(_explained(one[shuffles], cells[order]) for one in self._basis[order].T)
        observed = _explained(self._basis, cells).sum()
        return float((1 + np.sum(traces >= observed - 1e-9)) / (1 + _PERMUTATIONS))


def _sums(values: Floats, codes: Codes) -> Floats:
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ values


def _centred(values: Floats, codes: Codes) -> Floats:
    return values - (_sums(values, codes) / np.bincount(codes)[:, None])[codes]


def _explained(values: Floats, codes: Codes) -> Floats:
    """Each centred column's sum of squares between the levels."""
    return (_sums(values, codes) ** 2 / np.bincount(codes)[:, None]).sum(axis=0)
