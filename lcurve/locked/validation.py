"""Validate a locked model: from new samples to every figure that its paper reports."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lcurve.analysis.validation.claims import Judgement, judge
from lcurve.analysis.validation.measures import Gain, Measure, Use, gains, measures
from lcurve.analysis.validation.patients import ValidationSet
from lcurve.analysis.validation.risks import Risks, risks_of
from lcurve.analysis.validation.subgroups import FEWEST_PATIENTS, Subgroups, subgroups
from lcurve.analysis.validation.survival import RiskGroup, risk_groups
from lcurve.arrays import Mask
from lcurve.claim import Claim
from lcurve.cohort.batches import batches_of
from lcurve.cohort.read.sheet_columns import find_column
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.locked.characteristics import Characteristic, characteristics
from lcurve.locked.frozen import MISSING_COVARIATE, TOO_MANY_MISSING
from lcurve.locked.intended_use import checked_against_prevalence, intended_use
from lcurve.locked.model import LockedModel
from lcurve.locked.new_samples import NewSamples, covariate_as_trained
from lcurve.locked.scoring import validation_set
from lcurve.outcomes import OUTCOMES
from lcurve.text import counted, data_key, joined, listing, option

NO_READS = "no reads"
FEWEST_SCORED = 2
_TIME_UNIT = re.compile(r"(?<![a-z])(?:hours|days|weeks|months|years)(?![a-z])")


@dataclass(frozen=True)
class Flow:
    """What became of the samples, in counts."""

    not_assayed: int
    """Rows of the sheet that the matrix lacks. They are not among the `assayed`."""
    not_in_sheet: int
    """Samples of the matrix that the sheet lacks. They are no part of this validation either."""
    assayed: int
    excluded: int
    without_outcome: int
    without_prediction: dict[str, int]
    """Of those with an outcome, by the cause."""

    @property
    def eligible(self) -> int:
        return self.assayed - self.excluded - self.without_outcome

    @property
    def unpredicted(self) -> int:
        return sum(self.without_prediction.values())

    @property
    def scored(self) -> int:
        return self.eligible - self.unpredicted


@dataclass(frozen=True)
class Comparison:
    """With another locked model, on the samples that both predicted."""

    model: LockedModel
    can_recognise: bool
    ours: ValidationSet
    theirs: ValidationSet
    gains: dict[str, Gain]


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """All that a validation found. Only `notes` may name a sample."""

    model: LockedModel
    use: Use
    outcome_name: str
    """In the user's words, or else by its column."""
    time_unit: str
    """For survival: such as "days", or else "units of" the columns of times."""
    batch_columns: list[str]
    flow: Flow
    eligible: ValidationSet
    """The samples with an outcome, whether or not they have a prediction."""
    patients: ValidationSet
    """Those that were scored."""
    judgement: Judgement
    """Without a claim, it holds the usual score for the outcome, and no bar."""
    measures: dict[str, Measure]
    comparison: Comparison | None
    by: dict[str, Subgroups]
    characteristics: tuple[Characteristic, ...]
    median_reads: float
    can_recognise: bool
    absent_genes: int
    extrapolated: int
    """The scored samples that are unlike the training samples."""
    decisions: list[str]
    """What was decided unasked in reading the outcome, such as to leave out normal tissue."""
    notes: list[str]

    @property
    def main_measure(self) -> Measure:
        return self.measures[self.judgement.score.metric.name]

    @property
    def slope(self) -> Measure | None:
        return self.measures.get("calibration_slope")

    @cached_property
    def risks(self) -> list[Risks]:
        """To judge calibration by: of the class to find, else of each class, or of the event."""
        prevalence = self.use.prevalence if self.use.is_case_control else None
        return risks_of(self.patients, replace(self.use, prevalence=prevalence))

    @cached_property
    def risk_groups(self) -> list[RiskGroup]:
        has_curves = self.patients.outcome.events is not None and not self.use.is_case_control
        return risk_groups(self.patients, self.model.risk_cuts) if has_curves else []


def gather_evidence(
    model: LockedModel,
    data: Data,
    *,
    against: LockedModel | None = None,
    by: Sequence[str] = (),
    impute_absent: bool = False,
    extrapolate: bool = False,
    progress: Callable[[float], None] | None = None,
    **stated_use: Any,
) -> Evidence:
    """`stated_use` holds the options of `intended_use`."""
    if against is not None:
        _check_comparable(model, against)
    leniency: dict[str, Any] = {"impute_absent": impute_absent, "extrapolate": extrapolate}
    new = model.apply(data, with_outcome=True, progress=progress, **leniency)
    _refuse_training_samples(model, new, new)
    flow = _flow(new)
    is_eligible = new.has_outcome
    is_scored = is_eligible & new.has_prediction

    eligible = replace(validation_set(new, model.frozen), batches=_batches(model, new))
    has_prediction = new.has_prediction[is_eligible]
    patients = eligible.take(has_prediction)
    _check_scorable(patients, flow)
    use = intended_use(model, patients, **stated_use)
    use = checked_against_prevalence(use, eligible)
    claim = model.claim or _usual_score(patients, use)
    _refuse_confounding(patients, claim)
    is_withheld = _is_withheld(new)[is_eligible]
    judgement = judge(claim, eligible, has_prediction=has_prediction, is_withheld=is_withheld)
    measured = measures(patients, use, judgement)

    comparison = None
    if against is not None:
        theirs = against.apply(new.data, progress=progress, **leniency)
        _refuse_training_samples(against, theirs, new)
        comparison = _comparison(against, theirs, new.sheet.index[is_scored], patients, measured)

    return Evidence(
        model=model,
        use=use,
        outcome_name=_outcome_name(new.data),
        time_unit=_time_unit(new.data),
        batch_columns=new.data.batch_columns,
        flow=flow,
        eligible=eligible,
        patients=patients,
        judgement=judgement,
        measures=measured,
        comparison=comparison,
        by={name: _subgroups(name, new.sheet[is_scored], patients, judgement) for name in by},
        characteristics=characteristics(patients.outcome, _covariates(model, new)[is_scored]),
        median_reads=float(np.median(new.results.reads[is_scored])),
        can_recognise=new.can_recognise,
        absent_genes=len(new.absent_genes),
        extrapolated=int((new.results.fault[is_scored] != "").sum()),
        decisions=list(new.decisions),
        notes=_notes(new),
    )


def _refuse_training_samples(model: LockedModel, applied: NewSamples, new: NewSamples) -> None:
    """Another sample of a training patient is no more independent than the sample itself."""
    is_training = new.sheet.index.isin(applied.sheet.index[applied.is_training])
    is_known = new.has_outcome & np.isin(new.groups, new.groups[is_training])
    if is_known.any():
        raise InputError(
            f"Model {model.about.name!r} was trained on the patients of {is_known.sum():,} of "
            f"these {counted(new.sheet)}: {listing(new.sheet.index[is_known], 5)}. A validation "
            "takes only new patients. Give a sheet without the training samples, or list them in "
            f"{data_key('exclude')}."
        )


def _flow(new: NewSamples) -> Flow:
    unpredicted = np.flatnonzero(new.has_outcome & ~new.has_prediction).tolist()
    not_in_sheet, excluded = (len(new.left_out[why]) for why in ("matrix_only", "excluded"))
    return Flow(
        not_assayed=len(new.left_out["sheet_only"]),
        assayed=len(new.sheet) + excluded,
        not_in_sheet=not_in_sheet,
        excluded=excluded,
        without_outcome=int((~new.has_outcome).sum()),
        without_prediction=dict(Counter(_cause(new, row) for row in unpredicted).most_common()),
    )


def _is_withheld(new: NewSamples) -> Mask:
    """Whether each sample was assayed well enough for an answer, which the model did not give."""
    is_withheld = ~new.has_prediction
    for row in np.flatnonzero(is_withheld).tolist():
        is_withheld[row] = _cause(new, row) not in (NO_READS, TOO_MANY_MISSING)
    return is_withheld


def _cause(new: NewSamples, row: int) -> str:
    """A sample's reason quotes its own values. This is the kind of reason, fit for sharing."""
    reason = new.calls["reason"].iloc[row]
    if new.results.reads[row] == 0:
        return NO_READS
    if reason == new.results.fault[row]:
        return str(new.results.fault_kind[row])
    if " values missing; " in reason:
        return TOO_MANY_MISSING
    if " missing; " in reason:
        return MISSING_COVARIATE
    return "no class probable enough"


def _outcome_name(data: Data) -> str:
    *times, column = data.outcome_columns.values()
    return data.outcome_name or (f"the time to {column}" if times else column)


def _time_unit(data: Data) -> str:
    """Dates give days. Otherwise only the names of the columns can tell the unit."""
    if data.time is None:
        return ""
    if data.start_date:
        return "days"
    columns = [name for name in (data.time, data.censored_time) if name]
    units = set(_TIME_UNIT.findall(" ".join(columns).lower()))
    return units.pop() if len(units) == 1 else f"units of {joined(columns)}"


def _notes(new: NewSamples) -> list[str]:
    notes = [note for note in new.notes if note not in new.decisions]
    if not new.data.outcome_name:
        notes.append(
            f"The page and the paragraphs call the outcome {_outcome_name(new.data)!r}. Give it "
            f"in your own words with {data_key('outcome_name')}."
        )
    return notes


def _covariates(model: LockedModel, new: NewSamples) -> pd.DataFrame:
    """Those of the training set that the sheet has, whether or not the model reads them."""
    table = pd.DataFrame(index=new.sheet.index) if new.covariates is None else new.covariates.copy()
    for trained in () if model.training is None else model.training.characteristics:
        if trained.is_outcome or trained.name in table:
            continue
        levels = None if trained.counts is None else list(trained.counts)
        # It only describes the patients, so the page can say that it is absent or unreadable.
        with suppress(InputError):
            table[trained.name] = covariate_as_trained(new.sheet, new.data, trained.name, levels)
    return table


def _batches(model: LockedModel, new: NewSamples) -> Any:
    """Of the samples with an outcome, if scores are to be taken within batches."""
    columns = new.data.batch_columns
    if model.claim is not None and not model.claim.within_batches:
        return None
    if model.claim is not None and not columns and new.data.batch is not False:
        raise InputError(
            "The claim compares patients within batches. Name this sheet's column of batches in "
            f"{option('batch')}, or give {option('batch', 'false')} if all were handled as one."
        )
    return batches_of(new.sheet[new.has_outcome], columns).to_numpy(str) if columns else None


def _check_scorable(patients: ValidationSet, flow: Flow) -> None:
    outcome = patients.outcome
    if patients.count_patients() < FEWEST_SCORED:
        causes = ", ".join(f"{cause} ({n:,})" for cause, n in flow.without_prediction.items())
        raise InputError(
            f"Of {counted(flow.eligible)} with an outcome, {flow.scored:,} got a prediction, from "
            f"{counted(patients.count_patients(), 'patient')}, which is too few to validate on."
            + (f" The causes are: {causes}. `lcurve predict` gives each one's." if causes else "")
        )
    if outcome.events == 0:
        raise InputError(
            "None of these patients had the event, so there is nothing to validate. Check "
            f"{data_key('event')}, or wait for more follow-up."
        )
    if len(np.unique(outcome.y)) < 2:
        raise InputError(
            "All of these patients have the same outcome, so they cannot show that the model "
            "tells outcomes apart. Add patients with another, or use `lcurve predict`."
        )


def _refuse_confounding(patients: ValidationSet, claim: Claim) -> None:
    if patients.batch.any() and patients.outcome.is_confounded(patients.batch, claim.label):
        raise InputError(
            "In these samples the batches follow the outcome, so within batches there is nothing "
            "to compare, and a score across them could not tell the outcome from the batch. Assay "
            f"patients with different outcomes together, or check {data_key('batch')}."
        )


def _usual_score(patients: ValidationSet, use: Use) -> Claim:
    """What leads the answer for a model without a claim. It has no bar."""
    outcome = patients.outcome
    gives_only_calls = outcome.has_classes and patients.probabilities is None
    return Claim(
        metric=outcome.summary_metrics[-1] if gives_only_calls else outcome.ranking_metric,
        label=use.label if len(outcome.classes) > 2 else None,
        within_batches=patients.batches is not None,
    )


def _check_comparable(model: LockedModel, other: LockedModel) -> None:
    def predicts(one: LockedModel) -> str:
        return listing(one.classes) if one.classes else OUTCOMES[one.about.outcome].noun

    if (model.about.outcome, model.classes) != (other.about.outcome, other.classes):
        raise InputError(
            f"Model {model.about.name!r} predicts {predicts(model)}, and {other.about.name!r} "
            f"predicts {predicts(other)}. Give {option('against')} a model of the same outcome."
        )


def _comparison(
    other: LockedModel,
    applied: NewSamples,
    scored: pd.Index,
    patients: ValidationSet,
    measured: dict[str, Measure],
) -> Comparison:
    rows = applied.sheet.index.get_indexer(scored)
    has_both: Mask = (rows >= 0) & applied.has_prediction[rows]
    if has_both.sum() < FEWEST_SCORED:
        raise InputError(
            f"Model {other.about.name!r} predicts {has_both.sum():,} of the {counted(scored)}, so "
            "there is nothing to compare. `lcurve predict` gives the reason for each."
        )
    ours, results = patients.take(has_both), applied.results
    theirs = replace(
        ours,
        prediction=results.prediction[rows[has_both]],
        probabilities=results.probabilities[rows[has_both]] if results.probabilities.size else None,
        baseline_hazard=other.frozen.fitted.baseline_hazard,
    )
    return Comparison(other, applied.can_recognise, ours, theirs, gains(measured, ours, theirs))


def _subgroups(
    column: str, sheet: pd.DataFrame, patients: ValidationSet, judgement: Judgement
) -> Subgroups:
    names = find_column(sheet, column, option("by")).to_numpy(dtype=str)
    found = subgroups(judgement.score.metric, patients, names)
    if not found.named:
        raise InputError(
            f"No value of column {column!r} is shared by {FEWEST_PATIENTS} patients. Give "
            f"{option('by')} a column of centres or of a few subgroups; cut a number into ranges."
        )
    return found
