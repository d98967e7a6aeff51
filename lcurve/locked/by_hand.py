"""What a reader needs beside the coefficients: how values are prepared, and what a score means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lcurve.locked.frozen import FrozenModel
from lcurve.steps.normalise import (
    POOL_PSEUDOCOUNT,
    DESeqNormaliser,
    LinearNormaliser,
    PlainNormaliser,
    ProportionNormaliser,
)


def size_factor_reference(normaliser: Any, genes: Sequence[str]) -> pd.DataFrame | None:
    """By gene: the `reference` that a sample is compared with and, at low depth, its `pool`."""
    names = pd.Index(genes, name="gene")
    if not isinstance(normaliser, DESeqNormaliser | LinearNormaliser):
        return None
    if normaliser.low_depth_rule_:
        pools = normaliser.pools_
        return pd.DataFrame({"pool": pools, "reference": normaliser.reference_[pools]}, names)
    if _compares_totals(normaliser):
        return pd.DataFrame({"reference": normaliser.means_}, names)
    return pd.DataFrame({"reference": normaliser.reference_}, names[normaliser.genes_])


def baseline_survival(frozen: FrozenModel) -> pd.Series | None:
    if (baseline := frozen.fitted.baseline_hazard) is None:
        return None
    times, hazards = baseline
    return pd.Series(np.exp(-hazards), pd.Index(times, name="time"), name="survival")


def formula(frozen: FrozenModel, classes: Sequence[str]) -> str:
    """In sentences, from raw values to the prediction."""
    sentences = ["A score is the intercept, plus each term times its coefficient."]
    if frozen.needed.any():
        sentences.append(_gene_term(frozen.normaliser))
    if frozen.fitted.encoder is not None:
        sentences.append(
            "A covariate is in the sheet's own unit; the term name=level is 1 for that level, and "
            "0 for any other."
        )
    return " ".join([*sentences, _meaning_of_score(frozen, classes)])


def _compares_totals(normaliser: Any) -> bool:
    return isinstance(normaliser, LinearNormaliser) and len(normaliser.genes_) == 0


def _gene_term(normaliser: Any) -> str:
    if isinstance(normaliser, PlainNormaliser):
        return f"A gene's term is {'log2(value + 1)' if normaliser.log else 'its value'}."
    if isinstance(normaliser, ProportionNormaliser):
        return f"A gene's term is log2(value × {1e6 / normaliser.whole_:,.0f} + 1)."
    if normaliser.low_depth_rule_:
        factor = (
            "the median, on the log scale and over the pools of size_factor_reference, of (the "
            f"pool's reads + {POOL_PSEUDOCOUNT}) / reference"
        )
    elif _compares_totals(normaliser):
        factor = "the sum of the sample's values, over the sum of size_factor_reference"
    else:
        factor = (
            "the median, on the log scale, of value / reference over those genes of "
            "size_factor_reference whose value is above 0"
        )
    return f"A gene's term is log2(value / size factor + 1). The size factor is {factor}."


def _meaning_of_score(frozen: FrozenModel, classes: Sequence[str]) -> str:
    if frozen.fitted.baseline_hazard is not None:
        return (
            "The score is the risk, and the chance of no event by time t is baseline_survival at "
            "t, to the power exp(score)."
        )
    if frozen.prediction_range is not None:
        low, high = frozen.prediction_range
        return f"The prediction is the score, held between {low:g} and {high:g}."
    if not classes:
        return "The prediction is the score."
    if not frozen.has_probabilities and len(classes) == 2:
        return f"The class is {classes[1]} if the score is above 0."
    if not frozen.has_probabilities:
        return "The class is that with the highest score."
    if len(classes) == 2:
        return f"The probability of {classes[1]} is 1 / (1 + exp(−score))."
    return "A class's probability is exp(its score), over the sum of that for all classes."
