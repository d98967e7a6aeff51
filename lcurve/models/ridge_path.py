"""Ridge regression at every penalty, and its held-out predictions, from one eigendecomposition.

With centred features Z and targets Y for n samples, let ZZ'/n = U diag(d) U'. At the penalty λ,
the fitted values are HY, with H = U diag(d / (d + λ)) U', and 11'/n more for the intercept. A group
g whose rows are left out of the sum of squares has the errors (I − H_gg)⁻¹ times its residuals.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lcurve.arrays import Codes, Floats, Indices, Matrix

# An eigenvalue below this share of the largest is the rounding error of a zero.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Scaling:
    """Centres each feature, and multiplies it by its factor."""

    centre: Floats
    factor: Floats

    @classmethod
    def of(cls, features: Matrix, n_covariates: int, covariate_weight: float) -> Self:
        """The genes' variances then add up to 1, and the covariates' to `covariate_weight`."""
        # Measuring from the first sample makes a constant feature's spread exactly zero.
        offsets = features.astype(np.float64)
        offsets -= features[0].astype(np.float64)
        mean_offset = offsets.mean(axis=0)
        mean_square = np.einsum("ij,ij->j", offsets, offsets) / len(offsets)
        spread = np.sqrt(np.maximum(mean_square - mean_offset**2, 0))
        of_genes, of_covariates = np.split(spread, [len(spread) - n_covariates])
        # Full standardising would make as much of a gene that is all noise as of any other.
        varying = of_genes[of_genes > 0]
        usual_spread = float(np.median(varying)) if len(varying) else 0.0
        factors = [
            _factors(of_genes, usual_spread, total_variance=1.0),
            _factors(of_covariates, 0.0, total_variance=covariate_weight),
        ]
        return cls(features[0] + mean_offset, np.concatenate(factors))

    def apply(self, features: Matrix) -> Floats:
        scaled = features - self.centre
        scaled *= self.factor
        return scaled


def _factors(spread: Floats, added_spread: float, total_variance: float) -> Floats:
    """In proportion to 1 / (spread + added_spread), and 0 for a constant feature."""
    varies = spread > 0
    factors = np.zeros(len(spread))
    if varies.any():
        factors[varies] = 1 / (spread[varies] + added_spread)
        factors *= np.sqrt(total_variance) / np.linalg.norm(factors * spread)
    return factors


class RidgePath:
    """The B that minimises ‖Y − ZB‖² / n + λ‖B‖² for any λ, where Y has a column for each target.

    A *score* is a prediction less the mean target of the samples that were fitted.
    """

    def __init__(self, features: Matrix, targets: Floats, scaling: Scaling) -> None:
        self.scaling = scaling
        self._scaled = scaling.apply(features)
        self._targets = targets - targets.mean(axis=0)
        self._variances, self._axes = _principal_axes(self._scaled)
        self._projected = self._axes.T @ self._targets

    def coefficients(self, penalty: float) -> Floats:
        """By (target, feature), on the features' own scale."""
        return (self._dual(penalty).T @ self._scaled) * self.scaling.factor

    def scores(self, features: Matrix, penalties: Floats) -> Floats:
        """Of new samples, by (penalty, sample, target)."""
        kernel = self.scaling.apply(features) @ self._scaled.T
        return np.array([kernel @ self._dual(penalty) for penalty in penalties])

    def left_out(self, groups: Codes, penalties: Floats) -> tuple[Floats, Floats]:
        """Each sample's errors and scores from a fit without its group.

        Both are by (penalty, sample, target). There must be at least two groups.
        """
        n_samples = len(groups)
        shrinkage = self._variances / (self._variances + penalties[:, None])
        residuals = self._targets - self._axes @ (shrinkage[:, :, None] * self._projected)
        errors = np.empty_like(residuals)
        mean_of_others = np.empty_like(self._targets)
        for members in _groups_by_size(groups):
            errors[:, members] = self._errors(members, shrinkage, residuals[:, members])
            own_sum = self._targets[members].sum(axis=1, keepdims=True)
            mean_of_others[members] = -own_sum / (n_samples - members.shape[1])
        # The others' mean falls as a sample's own target rises, which would pass for a signal.
        return errors, self._targets - errors - mean_of_others

    def _errors(self, members: Indices, shrinkage: Floats, residuals: Floats) -> Floats:
        """(I − H_gg)⁻¹ times the residuals, by (penalty, group, member, target)."""
        axes = self._axes[members]
        of_intercept = 1 / len(self._axes)
        size = members.shape[1]
        if size == 1:
            leverage = shrinkage @ (axes[:, 0] ** 2).T + of_intercept
            return residuals / (1 - leverage)[:, :, None, None]
        errors = np.empty_like(residuals)
        for at, factors in enumerate(shrinkage):
            hat = (axes * factors) @ axes.transpose(0, 2, 1) + of_intercept
            errors[at] = np.linalg.solve(np.eye(size) - hat, residuals[at])
        return errors

    def _dual(self, penalty: float) -> Floats:
        """The A for which B = Z'A."""
        shrunk = self._projected / (self._variances + penalty)[:, None]
        return self._axes @ shrunk / len(self._axes)


def _principal_axes(scaled: Floats) -> tuple[Floats, Floats]:
    """d and U, from whichever of ZZ' and Z'Z is smaller."""
    n_samples, n_features = scaled.shape
    is_wide = n_features >= n_samples
    products = scaled @ scaled.T if is_wide else scaled.T @ scaled
    squares, vectors = np.linalg.eigh(products)
    is_real = squares > _NEGLIGIBLE * squares.max(initial=0)
    squares, vectors = squares[is_real], vectors[:, is_real]
    axes = vectors if is_wide else scaled @ vectors / np.sqrt(squares)
    return squares / n_samples, axes


def _groups_by_size(groups: Codes) -> list[Indices]:
    """For each size of group, the samples by (group, member).

    >>> [members.tolist() for members in _groups_by_size(np.array([0, 1, 0, 2]))]
    [[[1], [3]], [[0, 2]]]
    """
    in_order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[in_order]]
    return [in_order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
