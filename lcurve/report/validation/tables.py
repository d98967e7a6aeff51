"""A validation's tables, as text that the terminal and the page both show."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from lcurve.analysis.validation.measures import measures_by_class
from lcurve.analysis.validation.risks import ClassRisks, EventRisks, Risks, mean_error
from lcurve.analysis.validation.subgroups import FEWEST_CASES, FEWEST_PATIENTS, Subgroups
from lcurve.analysis.validation.survival import event_share, log_rank
from lcurve.locked.characteristics import Characteristic
from lcurve.locked.validation import Comparison, Evidence
from lcurve.report.tables import MISSING, Answer
from lcurve.report.validation.phrases import (
    count_cases,
    decimals_for,
    figure,
    limits,
    number,
    p_value,
    share,
    size_of,
    title_of,
    with_interval,
)
from lcurve.text import capitalised, counted, joined

Row = Sequence[str]

# By the name under which an outcome stores each of its parts.
_OUTCOME_PARTS = {
    "truth": "Outcome",
    "response": "Outcome",
    "time": "Time to the event or last contact",
}
_EVENT = "event"


def _table(heading: str, columns: Row, rows: Sequence[Row], *notes: str) -> Answer:
    table = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    return Answer(heading, table, [note for note in notes if note], table)


def scores(evidence: Evidence) -> Answer:
    rows = []
    for measure in evidence.measures.values():
        found = measure.found
        estimate = number(found.estimate, decimals_for(found))
        rows.append([capitalised(title_of(measure)), estimate, limits(found)])
    notes = [cut_off_note(evidence)]
    if evidence.patients.batches is not None:
        columns = joined(evidence.batch_columns)
        notes.append(f"Scores “within batches” compare only samples with the same {columns}.")
    return _table("Scores", ["Score", "Estimate", "95% interval"], rows, *notes)


def cut_off_note(evidence: Evidence) -> str:
    model = evidence.model
    if model.threshold is not None:
        point = model.threshold
        return f"The model calls {point.label} above a probability of {point.probability:.3g}."
    if not model.classes:
        return ""
    return "No cut-off was set when the model was locked, so the calls are its method's own."


def calls(evidence: Evidence) -> Answer:
    patients, classes = evidence.patients, evidence.model.classes
    rows = []
    for name in classes:
        called = np.bincount(
            patients.prediction[patients.is_of_class(name)], minlength=len(classes)
        )
        rows.append([name, *(f"{count:,}" for count in called)])
    columns = ["True class", *(f"Called {name}" for name in classes)]
    return _table("Samples by class and call", columns, rows)


def by_class(evidence: Evidence) -> Answer:
    measured = measures_by_class(evidence.patients, evidence.use)
    titles = [capitalised(each.metric.title) for each in next(iter(measured.values())).values()]
    rows = [
        [name, *(with_interval(each.found) for each in of_class.values())]
        for name, of_class in measured.items()
    ]
    within = "" if evidence.patients.batches is None else ", within batches"
    return _table(
        f"Each class against the rest{within}, with 95% intervals", ["Class", *titles], rows
    )


def calibration(evidence: Evidence) -> Answer:
    rows = [
        [
            risk_in_population(risks),
            number(risks.observed_share),
            number(risks.expected_share),
            with_interval(risks.observed_over_expected()),
        ]
        for risks in evidence.risks
    ]
    columns = ["Chance of", "Observed", "Expected", "Ratio (95% interval)"]
    return _table("Observed over expected", columns, rows)


def calibration_of_numbers(evidence: Evidence) -> Answer:
    patients = evidence.patients
    error = mean_error(patients)
    means = [
        number(it.mean(), decimals_for(error)) for it in (patients.outcome.y, patients.prediction)
    ]
    columns = ["Mean observed", "Mean predicted", "Difference (95% interval)"]
    return _table("Calibration in the large", columns, [[*means, with_interval(error)]])


def risk_name(risks: Risks) -> str:
    if isinstance(risks, EventRisks):
        return f"the event by time {risks.horizon:,g}"
    assert isinstance(risks, ClassRisks)
    return risks.label


def risk_in_population(risks: Risks) -> str:
    """Its name, with the prevalence if the patients are weighted to one."""
    if isinstance(risks, ClassRisks) and risks.prevalence is not None:
        return f"{risks.label} at a prevalence of {share(risks.prevalence)}"
    return risk_name(risks)


def net_benefit(curves: pd.DataFrame, every: int) -> Answer:
    """From `sections.decision_curves`, at one of `every` thresholds."""
    shown = curves.iloc[every - 1 :: every]
    rows = [
        [share(at), *map(number, values)]
        for at, values in zip(shown.index, shown.values, strict=True)
    ]
    return _table("Net benefit per patient", ["Threshold", *curves.columns], rows)


def risk_groups(evidence: Evidence) -> Answer:
    horizon, rows = evidence.use.horizon, []
    for position, group in enumerate(evidence.risk_groups):
        patients = group.patients
        ratio = with_interval(group.hazard_ratio, decimals=2) if position else "1"
        row = [group.name, f"{patients.count_patients():,}", f"{patients.outcome.events:,}", ratio]
        if horizon is not None:
            row.append(with_interval(event_share(patients, horizon)))
        rows.append(row)
    columns = ["Group", "Patients", "Events", "Hazard ratio (95% interval)"]
    if horizon is not None:
        columns.append(f"Share with the event by time {horizon:,g}")
    test = log_rank_phrase(evidence)
    return _table("Risk groups", columns, rows, f"{capitalised(test)}." if test else "")


def log_rank_phrase(evidence: Evidence) -> str:
    """Empty where patients have several samples, which that test cannot allow for."""
    if evidence.patients.count_patients() < len(evidence.patients):
        return ""
    return f"log-rank {p_value(log_rank(evidence.risk_groups))}"


def model_names(evidence: Evidence) -> tuple[str, str]:
    """This model's and the other's, which must differ to head two columns."""
    assert evidence.comparison is not None
    ours, theirs = evidence.model.about.name, evidence.comparison.model.about.name
    return ours, f"the other {theirs}" if theirs == ours else theirs


def gains(evidence: Evidence, comparison: Comparison) -> Answer:
    ours, theirs = model_names(evidence)
    rows = []
    for gain in comparison.gains.values():
        decimals = decimals_for(gain.ours.found)
        both = [number(each.estimate, decimals) for each in (gain.ours.found, gain.theirs)]
        difference = with_interval(gain.difference, decimals=decimals)
        rows.append([capitalised(title_of(gain.ours)), *both, difference])
    notes = [f"Both are scored on the same {size_of(comparison.ours)}."]
    if lost := len(evidence.patients) - len(comparison.ours):
        notes.append(f"That leaves out {counted(lost)} for which {theirs} gave no prediction.")
    notes.append(f"A gain is positive where {ours} is the better, so for an error it is the fall.")
    if evidence.model.classes:
        notes.append("Each model calls at its own cut-off.")
    columns = ["Score", f"Model {ours}", f"Against {theirs}", "Gain (95% interval)"]
    return _table(f"The gain over {theirs}", columns, rows, *notes)


def subgroups(evidence: Evidence, column: str, found: Subgroups) -> Answer:
    label, title = evidence.use.label, title_of(evidence.main_measure)
    has_cases = count_cases(evidence.patients, label) is not None
    rows = []
    for group in found.groups:
        row = [group.name, f"{group.patients.count_patients():,}"]
        if has_cases:
            row.append(f"{count_cases(group.patients, label):,}")
        rows.append([*row, with_interval(group.found)])
    columns = ["Group", "Patients"]
    if has_cases:
        columns.append("With the event" if label is None else f"Of class {label}")
    columns.append(f"{capitalised(title)} (95% interval)")

    notes = [spread_sentence(column, found)]
    if found.rest is not None:
        notes.append(
            f"“All others” holds the groups of fewer than {FEWEST_PATIENTS} patients, and the "
            "samples with no value."
        )
    if any(not group.found.exists for group in found.groups):
        notes.append(f"A dash marks a group too small for a score, which takes {needs(evidence)}.")
    if found.compared > max(sum(group.found.exists for group in found.named), 1):
        notes.append("Such a group still counts, for what it is worth, in comparing the groups.")
    return _table(f"By {column}", columns, rows, *notes)


def needs(evidence: Evidence) -> str:
    """What a subgroup must have to be given a score."""
    outcome, patients = evidence.patients.outcome, f"{FEWEST_PATIENTS} patients"
    if outcome.events is not None:
        return f"{patients}, {FEWEST_CASES} of them with the event"
    if outcome.has_classes:
        return f"{patients}, with {FEWEST_CASES} of each class that the score rests on"
    return patients


def spread_sentence(column: str, found: Subgroups, lead: str = "95% interval ") -> str:
    if math.isnan(found.p_value):
        return ""
    scored = counted(found.compared, "group")
    test = f"{p_value(found.p_value)} for no difference"
    if not found.spread.exists:
        return f"Between the {scored} by {column}, {test}."
    sd = with_interval(found.spread, lead)
    return f"Between the {scored} by {column}, the SD of the true scores was {sd}; {test}."


def characteristics(evidence: Evidence) -> Answer:
    """The training and the validation samples, side by side."""
    training = evidence.model.training
    ours = {(each.name, each.is_outcome): each for each in evidence.characteristics}
    if training is None:
        rows = [row for each in ours.values() for row in _characteristic_rows(None, each)]
        note = "The model's file holds no summary of its training samples."
        return _table("The scored samples", ["", "Validation"], [row[::2] for row in rows], note)

    patients = evidence.patients
    rows = [["Patients", f"{training.patients:,}", f"{patients.count_patients():,}", ""]]
    if (training.samples, len(patients)) != (training.patients, patients.count_patients()):
        rows.append(["Samples", f"{training.samples:,}", f"{len(patients):,}", ""])
    for trained in training.characteristics:
        rows += _characteristic_rows(trained, ours.get((trained.name, trained.is_outcome)))
    notes = [
        "Numbers are given as the median (quartiles). The standardised difference is that of the "
        "means or shares, over their pooled SD."
    ]
    if len(ours) < len(training.characteristics):
        notes.append("A dash marks a column that the new sheet lacks, or that could not be read.")
    columns = ["", "Training", "Validation", "Standardised difference"]
    return _table("The training samples and the scored samples", columns, rows, *notes)


def _characteristic_rows(
    trained: Characteristic | None, new: Characteristic | None
) -> Iterator[list[str]]:
    pair = trained, new
    known = trained or new
    assert known is not None
    name = _OUTCOME_PARTS.get(known.name, known.name) if known.is_outcome else known.name
    if known.counts is None:
        yield [name, *map(_quartiles, pair), _difference_of_means(trained, new)]
    elif known.is_outcome and known.name == _EVENT:
        yield ["Had the event", *_category(trained, new, ["True"])]
    else:
        for level in known.counts:
            yield [f"{name}: {level}", *_category(trained, new, [level])]
        # Values that training never saw are free text, which might say who a patient is.
        if others := [level for level in (new and new.counts) or {} if level not in known.counts]:
            yield [f"{name}: any other", *_category(trained, new, others)]
    if any(each is not None and each.missing for each in pair):
        counts = [MISSING if each is None else f"{each.missing:,}" for each in pair]
        yield [f"{name}: missing", *counts, ""]


def _quartiles(described: Characteristic | None) -> str:
    if described is None or described.quartiles is None:
        return MISSING
    first, median, third = map(figure, described.quartiles)
    return f"{median} ({first} to {third})"


def _difference_of_means(trained: Characteristic | None, new: Characteristic | None) -> str:
    if trained is None or new is None or trained.sd is None or new.sd is None:
        return ""
    assert trained.mean is not None and new.mean is not None
    return _standardised(new.mean - trained.mean, trained.sd**2, new.sd**2)


def _category(
    trained: Characteristic | None, new: Characteristic | None, levels: list[str]
) -> list[str]:
    cells, shares = [], []
    for described in (trained, new):
        if described is None or not described.known:
            cells.append(MISSING)
            continue
        count = sum((described.counts or {}).get(level, 0) for level in levels)
        shares.append(count / described.known)
        cells.append(f"{count:,} ({share(shares[-1])})")
    if len(shares) < 2:
        return [*cells, ""]
    return [*cells, _standardised(shares[1] - shares[0], *(p * (1 - p) for p in shares))]


def _standardised(difference: float, *variances: float) -> str:
    pooled = math.sqrt(sum(variances) / len(variances))
    return number(difference / pooled, 2) if pooled > 0 else ""
