"""From raw values to predictions, with every step fixed at fit. Each sample is treated alone."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Codes, Floats, Indices, Mask, Matrix, row_blocks
from lcurve.locked.training_range import TrainingRange
from lcurve.pipeline.fitting import FittedModel
from lcurve.ties import are_tied, first_greatest

BLOCK_VALUES = 2**21
MOST_WEIGHTED_MISSING = 0.5


TOO_FEW_READS = "too few reads"
VALUES_OUT_OF_RANGE = "values out of range, as in another unit"
TOO_MANY_MISSING = "too many missing values"
COVARIATE_OUT_OF_RANGE = "a covariate out of range"
MISSING_COVARIATE = "a missing covariate"


class Results(NamedTuple):
    """Arrays with a row for each sample."""

    prediction: NDArray[Any]
    """A class's code, a number, or a log relative hazard."""
    probabilities: Floats
    """By class; without columns if the model gives none."""
    missing: NDArray[np.intp]
    """Of the selected genes."""
    reads: Floats
    """NaN unless the values are counts."""
    fault: NDArray[np.object_]
    """How the sample is unlike the training samples, or ""."""
    fault_kind: NDArray[np.object_]
    """The same without the sample's own values, and so fit for sharing."""


class Threshold(NamedTuple):
    """A class is called if its probability exceeds `probability`; else the likeliest other is."""

    label: str
    code: int
    probability: float
    sensitivity: float
    specificity: float
    """One of these two was asked for. The other is what held-out predictions gave."""

    def calls(self, probabilities: Floats) -> Codes:
        others = np.where(np.arange(probabilities.shape[1]) == self.code, -1, probabilities)
        own = probabilities[:, self.code]
        is_called = (own > self.probability) & ~are_tied(own, self.probability)
        return np.where(is_called, self.code, first_greatest(others))


@dataclass(eq=False, repr=False)
class FrozenModel:
    normaliser: Any
    fitted: FittedModel
    needed: Mask
    """The genes that can change a prediction."""
    read_shares: Floats | None
    """Each gene's mean share of a training sample's reads; None unless the values are counts."""
    training_range: TrainingRange
    threshold: Threshold | None = None
    prediction_range: tuple[float, float] | None = None
    """For a number: its least and greatest training value, within which predictions are held."""

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.fitted.classifier, "predict_proba")

    @property
    def n_selected(self) -> int:
        return int(self.fitted.genes_selected.sum())

    def transform(self, X: Matrix, covariates: pd.DataFrame | None = None) -> Results:
        """For rows of raw values, in which NaN is a missing value."""
        values, reads = X, np.full(len(X), np.nan)
        if self.read_shares is not None:
            values, reads = self._normalised_counts(X, self.read_shares)
        elif self.needed.any():
            values = self.normaliser.transform(X)
        missing = np.isnan(values[:, self.fitted.genes_selected]).sum(axis=1)
        fault, fault_kind = self._faults(X, values, reads, covariates)
        prediction, probabilities = self.fitted.predict(values, covariates)
        if self.prediction_range is not None:
            prediction = prediction.clip(*self.prediction_range)
        if probabilities is None:
            probabilities = np.empty((len(X), 0))
        elif self.threshold is not None:
            prediction = self.threshold.calls(probabilities)
        return Results(prediction, probabilities, missing, reads, fault, fault_kind)

    def transform_cohort(
        self, values: Matrix, columns: Indices, covariates: pd.DataFrame | None = None
    ) -> Results:
        """`transform` for a matrix that has gene j in `columns[j]`, or lacks it if that is −1.

        Blocks of samples go to local threads. Sending them to a cluster would take longer than
        predicting them.
        """

        def of_block(rows: slice) -> Results:
            block = values[rows].take(columns, axis=1).astype(np.float64)
            clinical = None if covariates is None else covariates.iloc[rows]
            return self.transform(np.where(columns < 0, np.nan, block), clinical)

        blocks = row_blocks(np.broadcast_to(0, (len(values), len(columns))), BLOCK_VALUES)
        parts = dask.compute(*map(dask.delayed(of_block), blocks), scheduler="threads")
        return Results(*map(np.concatenate, zip(*parts, strict=True)))

    def _faults(
        self, X: Matrix, values: Matrix, reads: Floats, covariates: pd.DataFrame | None
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """Each sample's first fault, and its kind."""
        trained = self.training_range
        is_shallow = reads < trained.least_reads
        kind_of_values = np.where(is_shallow, TOO_FEW_READS, VALUES_OUT_OF_RANGE)
        checks = [
            (trained.faults(X, values, reads), kind_of_values),
            (self._lost_weight(values), np.full(len(X), TOO_MANY_MISSING)),
        ]
        if covariates is not None:
            has_none = covariates.isna().all(axis=1).to_numpy()
            kind_of_covariates = np.where(has_none, MISSING_COVARIATE, COVARIATE_OUT_OF_RANGE)
            checks.append((trained.covariate_faults(covariates), kind_of_covariates))

        fault = np.full(len(X), "", dtype=object)
        kind = fault.copy()
        for found, found_kind in checks:
            is_first = (fault == "") & (found != "")
            fault[is_first] = found[is_first]
            kind[is_first] = found_kind[is_first]
        return fault, kind

    def _lost_weight(self, values: Matrix) -> NDArray[np.object_]:
        """A model may rest on so few of its selected genes that the limit on gaps lets all go."""
        faults, used = np.full(len(values), "", dtype=object), self.fitted.genes_used
        if used.sum() < self.n_selected:
            lost = np.isnan(values[:, used]).sum(axis=1)
            for row in np.flatnonzero(lost > MOST_WEIGHTED_MISSING * used.sum()):
                faults[row] = (
                    f"{lost[row]:,} of {used.sum():,} weighted values missing; the limit is half"
                )
        return faults

    def _normalised_counts(self, X: Matrix, shares: Floats) -> tuple[Matrix, Floats]:
        """The values, and the reads that each sample would have with none of its genes absent."""
        absent = np.isnan(X)
        counts = np.where(absent, 0, X)
        reads = counts.sum(axis=1) / (1 - (absent * shares).sum(axis=1))
        # DESeq's median passes over a zero, but a pool of genes would count it as lost reads.
        if absent.any() and self.normaliser.low_depth_rule_:
            counts = np.where(absent, np.outer(reads, shares), counts)
        values = self.normaliser.transform(counts)
        values[absent] = np.nan
        return values, reads
