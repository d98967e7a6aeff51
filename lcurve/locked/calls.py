"""From a frozen model's results to a table: each sample's prediction, or why it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lcurve.arrays import Mask
from lcurve.errors import InputError
from lcurve.locked.frozen import (
    COVARIATE_OUT_OF_RANGE,
    MISSING_COVARIATE,
    TOO_FEW_READS,
    TOO_MANY_MISSING,
    VALUES_OUT_OF_RANGE,
    FrozenModel,
    Results,
)
from lcurve.locked.new_samples import LISTED
from lcurve.outcomes.survival import step_at
from lcurve.storage.owned import FileKind
from lcurve.text import counted, listing, option

CALLS_FILE = FileKind(
    "table of predictions",
    rb'\A(sample[,\t].*[,\t]missing[,\t]reason\b|\[\n  \{"sample": .*"missing": \d+, "reason": )',
)
UNCLASSIFIED = "unclassified"

_REMEDIES = {
    TOO_FEW_READS: "Sequence deeper, or fit the model at that depth.",
    VALUES_OUT_OF_RANGE: "Check the unit, the assay and the tissue.",
    TOO_MANY_MISSING: "Measure the genes that the model rests on.",
    COVARIATE_OUT_OF_RANGE: "Check its unit or spelling in the sheet.",
    MISSING_COVARIATE: "Fill it in.",
}
_COUNT_OR_PERCENTAGE = re.compile(r"[0-9]{1,9}|(100|[0-9]{1,2}(\.[0-9]+)?) ?%")


@dataclass(frozen=True)
class Limits:
    """When a sample is left unclassified.

    >>> Limits().missing_allowed(50), Limits(max_missing=6).missing_allowed(17)
    (5, 6)
    """

    max_missing: int | str = "10%"
    """Of the model's genes: a count, or a percentage, which is rounded down."""
    min_probability: float = 0.0
    max_missing_covariates: int = 0
    """One covariate often weighs as much as all the genes, so it has a limit of its own."""

    def __post_init__(self) -> None:
        if not _COUNT_OR_PERCENTAGE.fullmatch(str(self.max_missing)):
            raise InputError(
                f"{option('max_missing')} is {self.max_missing!r}. Give a number of genes, such as "
                "6, or a share of the model's genes, such as 25%."
            )
        if not (isinstance(self.min_probability, Real) and 0 <= self.min_probability <= 1):
            raise InputError(
                f"{option('min_probability')} is {self.min_probability!r}. "
                "Give a number from 0 to 1."
            )
        covariates = self.max_missing_covariates
        if not (isinstance(covariates, Integral) and covariates >= 0):
            raise InputError(
                f"{option('max_missing_covariates')} is {covariates!r}. "
                "Give a number of covariates, such as 1."
            )

    def overridden(
        self,
        max_missing: int | str | None = None,
        min_probability: float | None = None,
        max_missing_covariates: int | None = None,
    ) -> Self:
        """With those of the limits that are not None."""
        given: dict[str, Any] = {
            "max_missing": max_missing,
            "min_probability": min_probability,
            "max_missing_covariates": max_missing_covariates,
        }
        return replace(self, **{name: limit for name, limit in given.items() if limit is not None})

    def missing_allowed(self, n_genes: int) -> int:
        written = str(self.max_missing)
        wanted = float(written[:-1]) * n_genes / 100 if written.endswith("%") else int(written)
        return max(min(int(round(wanted, 6)), n_genes - 1), 0)

    def check_classifier(self, has_probabilities: bool) -> None:
        if self.min_probability and not has_probabilities:
            raise InputError(
                f"{option('min_probability')} needs class probabilities, which this model does not "
                "give. Leave it out, or use a classifier with predict_proba."
            )


def prediction_table(
    results: Results,
    covariate_gaps: pd.DataFrame,
    classes: Sequence[str],
    frozen: FrozenModel,
    limits: Limits,
    *,
    extrapolate: bool,
    horizon: float | None,
) -> pd.DataFrame:
    """One row for each sample. `reason` is empty exactly when the sample has a prediction.

    `covariate_gaps` is indexed by sample, and has a column for each of the model's covariates.
    """
    reasons = _faults(results, frozen, limits, extrapolate)
    n_gaps = covariate_gaps.sum(axis=1).to_numpy(dtype=np.intp)
    for row in np.flatnonzero((reasons == "") & (n_gaps > limits.max_missing_covariates)):
        lacking = covariate_gaps.columns[covariate_gaps.iloc[row]]
        reasons[row] = f"{', '.join(lacking)} missing; the limit is {limits.max_missing_covariates}"
    numbers = np.where(reasons == "", results.prediction, np.nan)
    if classes:
        columns = _calls(results, classes, reasons, limits)
    elif (baseline := frozen.fitted.baseline_hazard) is None:
        columns = {"prediction": numbers}
    else:
        columns = {"risk": numbers}
        if horizon is not None:
            hazard = step_at(baseline, horizon) * np.exp(np.minimum(numbers, 50))
            columns["event_probability"] = -np.expm1(-hazard)
    columns |= {"missing": results.missing + n_gaps, "reason": reasons.tolist()}
    return pd.DataFrame(columns, pd.Index(covariate_gaps.index.tolist(), name="sample"))


def notes_on_calls(
    calls: pd.DataFrame,
    results: Results,
    covariate_gaps: pd.DataFrame,
    absent_genes: Sequence[str],
    is_training: Mask,
) -> list[str]:
    """What a reader of the predictions should know. They count samples, and name none."""
    notes = []
    if absent_genes:
        notes.append(f"Genes absent, and treated as missing: {listing(absent_genes, LISTED)}.")
    has_gap, is_answered = covariate_gaps.any(axis=1), calls["reason"] == ""
    if (filled := covariate_gaps[has_gap & is_answered]).size:
        notes.append(
            f"Gaps in {listing(filled.columns[filled.any()])} were filled with the training "
            f"samples' usual value, for {counted(filled)}."
        )
    if (refused := covariate_gaps[has_gap & ~is_answered]).size:
        notes.append(
            f"Gaps in {listing(refused.columns[refused.any()])} leave {counted(refused)} without "
            f"a prediction. Fill them in, or allow some with {option('max_missing_covariates')}."
        )
    if is_training.any():
        notes.append(
            f"The model was trained on {is_training.sum():,} of these {counted(calls)}, so its "
            "predictions for them say nothing about its accuracy."
        )
    is_unlike = (results.fault != "") & (results.fault == calls["reason"].to_numpy())
    for kind, count in Counter(results.fault_kind[is_unlike]).most_common():
        notes.append(
            f"No prediction for {counted(count)} unlike the training samples: {kind}. "
            f"{_REMEDIES[kind]} With {option('extrapolate', True)} the model answers anyway."
        )
    return notes


def check_horizon(frozen: FrozenModel, horizon: float | None) -> None:
    if horizon is None:
        return
    if (baseline := frozen.fitted.baseline_hazard) is None:
        raise InputError(f"{option('horizon')} is for a model of survival. Leave it out.")
    if not (isinstance(horizon, Real) and 0 <= horizon <= baseline[0][-1]):
        raise InputError(
            f"{option('horizon')} is {horizon!r}. Give a time from 0 to {baseline[0][-1]:g}, when "
            "the last event of the training samples was seen."
        )


def _calls(
    results: Results, classes: Sequence[str], reasons: NDArray[np.object_], limits: Limits
) -> dict[str, Any]:
    """The columns for classes. Samples whose class is too doubtful are added to `reasons`."""
    codes, probabilities = results.prediction, results.probabilities.copy()
    probabilities[reasons != ""] = np.nan
    chosen = probabilities[np.arange(len(codes)), codes] if probabilities.size else np.array([])
    for row in np.flatnonzero(chosen < limits.min_probability):
        # Rounded down, so that the number shown is below the limit too.
        shown = np.floor(1000 * chosen[row]) / 1000
        reasons[row] = (
            f"{classes[codes[row]]} has probability {shown:.3f}; "
            f"the limit is {limits.min_probability:g}"
        )
    called = [UNCLASSIFIED if why else classes[at] for at, why in zip(codes, reasons, strict=True)]
    if not probabilities.size:
        return {"class": called}
    by_class = {f"p_{name}": probabilities[:, code] for code, name in enumerate(classes)}
    return {"class": called, "probability": chosen, **by_class}


def _faults(
    results: Results, frozen: FrozenModel, limits: Limits, extrapolate: bool
) -> NDArray[np.object_]:
    """Why each sample's values cannot be trusted, or ""."""
    faults = np.where(extrapolate, "", results.fault)
    faults[results.reads == 0] = "no reads"
    n_genes = frozen.n_selected
    for row in np.flatnonzero(results.missing > (allowed := limits.missing_allowed(n_genes))):
        faults[row] = (
            f"{results.missing[row]:,} of {n_genes:,} values missing; the limit is {allowed:,}"
        )
    return faults
