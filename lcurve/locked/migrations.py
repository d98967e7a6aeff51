"""Bring the contents of an older model file up to date, in memory. Its answers do not change.

| format | added |
|---|---|
| 2 | numbers, survival and covariates; the usual unit and depth of the training samples |
| 3 | the claim, how the sheet was read, the training set's description and digests, and the range
      of a number. An older file has none of these, and goes without. |
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lcurve.arrays import Matrix
from lcurve.locked.training_range import (
    MEAN,
    TOTAL,
    TrainingRange,
    least_reads,
    usual_spread,
)

Contents = dict[str, Any]
"""The parts of `model.json`, with their arrays and estimators decoded."""

_PER_MILLION = (0.75e6, 1.33e6)


def upgraded(contents: Contents) -> Contents:
    for version, step in _STEPS.items():
        if contents["format_version"] == version:
            contents = step(contents) | {"format_version": version + 1}
    return contents


def _from_format_1(contents: Contents) -> Contents:
    frozen, (probe, results) = contents["model"], contents["probe"]
    state: dict[str, Any] = frozen.__dict__
    genes = TrainingRange(frozen.fitted.genes_selected, state.pop("lowest"), state.pop("highest"))
    kind, fewest_reads = contents["about"]["values"], state.pop("fewest_reads")
    frozen.training_range = range_from_probe(genes, kind, probe, fewest_reads)
    # A row held the class, three checks of the sample, and the probabilities.
    answers = results[:, 4:] if frozen.has_probabilities else results[:, 0]
    return contents | {"probe": [probe, answers], "probe_covariates": None}


def _from_format_2(contents: Contents) -> Contents:
    return contents | {"claim": None, "reading": {}, "training": None, "membership": None}


_STEPS = {1: _from_format_1, 2: _from_format_2}


def range_from_probe(
    genes: TrainingRange, kind: str, probe: Matrix, fewest_reads: float
) -> TrainingRange:
    """Format 1 has only its probe, which tells the usual level but not how samples differ."""
    if kind == "counts":
        usual = probe.sum(axis=1).mean()
        return replace(genes, least_reads=least_reads(max(fewest_reads, usual / 4), usual))
    genes = genes.with_usual(kind, probe)
    noise = np.nan_to_num(genes.levels(probe).std(axis=0))
    margin = np.full((2, 2), np.nan)
    if _PER_MILLION[0] < genes.usual_total < _PER_MILLION[1]:
        margin[TOTAL, 0] = np.log2(1.5)
    if kind == "linear":
        margin[TOTAL] = np.fmin(margin[TOTAL], np.log2(3) + 3 * noise[TOTAL])
    else:
        margin[MEAN] = 3 * usual_spread(probe) + 4 * noise[MEAN]
    return replace(genes, bounds=np.stack([-margin, margin]))
