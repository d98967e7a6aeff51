"""The rules by which the readers decide what a file does not say.

A rule acts only on a proof, or where a name and the values agree. Where they disagree, it asks.
The signs are defined in `gene_signs.py`, `sample_signs.py` and `axis_signs.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, Literal, TypeVar

import numpy as np

from lcurve.arrays import Mask
from lcurve.cohort.read.axis_signs import AxisSigns, Side
from lcurve.cohort.read.gene_signs import GeneSigns
from lcurve.cohort.read.sample_signs import SampleSigns

Signs = TypeVar("Signs")


class Effect(Enum):
    SET_ASIDE = auto()
    ASK = auto()


SET_ASIDE, ASK = Effect.SET_ASIDE, Effect.ASK


@dataclass(frozen=True)
class Rule(Generic[Signs]):
    effect: Effect
    reason: str
    """A question quotes it."""
    holds: Callable[[Signs], Mask]


NOT_A_GENE: tuple[Rule[GeneSigns], ...] = (
    Rule(SET_ASIDE, "a heading of clinical words alone", lambda it: it.has_clinical_heading),
    Rule(SET_ASIDE, "the sum of the genes", lambda it: it.is_total),
    Rule(
        SET_ASIDE,
        "a clinical word, in a name and with values unlike the genes'",
        lambda it: it.has_clinical_word & it.has_odd_name & it.has_odd_values,
    ),
    Rule(
        ASK,
        "its name has a clinical word, and is unlike theirs",
        lambda it: it.has_clinical_word & it.has_odd_name,
    ),
    Rule(
        ASK,
        "its name and values are unlike theirs",
        lambda it: (it.has_clinical_word | it.has_odd_name) & it.has_odd_values,
    ),
    Rule(ASK, "its values are far above theirs", lambda it: it.is_off_scale),
    Rule(ASK, "it stands out, at an end of the table", lambda it: it.is_odd_at_an_end),
)

NOT_A_SAMPLE: tuple[Rule[SampleSigns], ...] = (
    Rule(SET_ASIDE, "the heading of a statistic", lambda it: it.has_statistic_heading),
    Rule(
        SET_ASIDE,
        "a word for a name, and values of another kind",
        lambda it: it.is_word & it.is_other_kind,
    ),
    Rule(
        SET_ASIDE,
        "a word for a name, and computed from the samples",
        lambda it: it.is_computed_word,
    ),
    Rule(
        ASK,
        "neither the name nor the values are like the samples'",
        lambda it: (it.is_word & it.has_odd_profile) | (it.has_odd_name & it.is_other_kind),
    ),
)


@dataclass(frozen=True)
class AxisRule:
    reason: str
    rows_are: Callable[[AxisSigns], Side | None]


# The first tier in which any rule speaks decides, if its rules agree.
WHAT_THE_ROWS_ARE: tuple[tuple[AxisRule, ...], ...] = (
    (AxisRule("the sheet's ids", AxisSigns.by_sheet),),
    (AxisRule("the model's genes", AxisSigns.by_known_genes),),
    (AxisRule("the columns that the settings name", AxisSigns.by_named_columns),),
    (
        AxisRule("the form of the rows' ids", AxisSigns.by_row_ids),
        AxisRule("the form of the columns' ids", AxisSigns.by_column_ids),
    ),
    (
        AxisRule("a heading for genes", AxisSigns.by_gene_headings),
        AxisRule("a heading for patients", AxisSigns.by_patient_headings),
    ),
    (AxisRule("the table's shape", AxisSigns.by_shape),),
)


def verdicts(rules: Sequence[Rule[Signs]], signs: Signs) -> tuple[dict[int, str], dict[int, str]]:
    """The positions to set aside and those to ask about, each with the first reason that holds."""
    found: dict[Effect, dict[int, str]] = {SET_ASIDE: {}, ASK: {}}
    settled: set[int] = set()
    for rule in rules:
        positions = set(np.flatnonzero(rule.holds(signs)).tolist()) - settled
        found[rule.effect] |= dict.fromkeys(sorted(positions), rule.reason)
        settled |= positions
    return found[SET_ASIDE], found[ASK]


def axis_votes(signs: AxisSigns) -> dict[Literal["genes", "samples"], str]:
    """What the first tier that speaks takes the rows for, and why. Two answers are a question."""
    for tier in WHAT_THE_ROWS_ARE:
        if votes := {side: rule.reason for rule in tier if (side := rule.rows_are(signs))}:
            return votes
    return {}
