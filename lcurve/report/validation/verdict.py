"""Whether the claim is shown, and what must be read beside that. None of it names a sample."""

from collections.abc import Iterator
from dataclasses import dataclass

from lcurve.analysis.validation.claims import Condition, Judgement
from lcurve.analysis.validation.measures import OF_THE_MIX
from lcurve.analysis.validation.scores import Estimate
from lcurve.locked.validation import Evidence
from lcurve.report.validation.phrases import (
    count_cases,
    decimals_for,
    decimals_to_tell,
    number,
    share,
    size_of,
    title_of,
    with_interval,
)
from lcurve.report.validation.tables import risk_in_population
from lcurve.text import capitalised, counted, joined

CALIBRATION_MARGIN = 1.25
"""Risks are clearly wrong if a ratio's whole interval is further from 1 than this factor."""


@dataclass(frozen=True)
class Verdict:
    kind: str
    """"shown", "not_shown" or "open"."""
    title: str
    sentences: list[str]


def verdict(evidence: Evidence) -> Verdict:
    judgement = evidence.judgement
    sentences = list(findings(evidence))
    if evidence.model.claim is None:
        sentences.append("The scores describe the model, and test no claim.")
        return Verdict("open", "No claim was fixed beforehand", sentences)
    if judgement.shown is None:
        return Verdict("open", "No bar was fixed beforehand", sentences)
    if judgement.shown:
        return Verdict("shown", "The claim is shown", sentences)
    if _is_undecided(judgement):
        sentences.append("These patients do not rule the claim out either.")
    return Verdict("not_shown", "The claim is not shown", sentences)


def findings(evidence: Evidence, lead: str = "95% interval ") -> Iterator[str]:
    """Each score that the claim is about, against its bar."""
    judgement = evidence.judgement
    opening = f"In {size_of(evidence.patients, 'new')}, the"
    if judgement.fixed_rate is not None:
        opening = f"In {size_of(evidence.patients, 'new')}, at the model's locked cut-off, the"
    for condition in judgement.conditions:
        title = title_of(evidence.measures[condition.metric.name])
        if not condition.found.exists:
            yield f"{opening} {title} could not be measured, for want of the cases that it takes."
        else:
            yield f"{opening} {title} was {_against_bar(condition, condition.found, lead)}."
        opening = "The"
    if at_worst := [it for it in judgement.conditions if it.worst is not None and it.worst.exists]:
        yield _at_worst(at_worst, evidence.flow.unpredicted, lead)
    if judgement.centres is not None:
        yield (
            f"The interval of the {judgement.score.metric.title} allows for an SD of "
            f"{judgement.claim.site_sd:g} between centres, and assumes the "
            f"{counted(judgement.centres, 'centre')} that the design planned."
        )
    if judgement.is_precise is not None and judgement.score.found.exists:
        promised = judgement.claim.half_width
        assert promised is not None
        decimals = decimals_to_tell(judgement.score.found, judgement.half_width, promised)
        relation = "within" if judgement.is_precise else "more than"
        yield (
            f"Half the width of the {judgement.score.metric.title}'s interval was "
            f"{number(judgement.half_width, decimals)}, which is {relation} "
            f"the {promised:g} that was planned."
        )


def _at_worst(conditions: list[Condition], unpredicted: int, lead: str) -> str:
    scores, with_bar, failing = [], [], []
    for condition in conditions:
        worst, title = condition.worst, condition.metric.title
        assert worst is not None
        decimals = decimals_for(worst)
        if condition.bar is not None:
            decimals = decimals_to_tell(worst, condition.limit(worst), condition.bar)
            with_bar.append(title)
            if not condition.clears(worst):
                failing.append(title)
        scores.append(f"the {title} would be {with_interval(worst, lead, decimals)}")

    ending = ""
    if len(with_bar) == len(conditions) == 1:
        ending = f", which {'does not clear' if failing else 'still clears'} the bar"
    elif failing:
        ending = f", so the {joined(failing, 'and the')} would miss the bar"
    elif with_bar:
        ending = ", which still meets the claim"
    return (
        f"With the {counted(unpredicted)} that got no prediction counted too, "
        f"{joined(scores)}{ending}."
    )


def _against_bar(condition: Condition, found: Estimate, lead: str) -> str:
    if condition.bar is None:
        return with_interval(found, lead, decimals_for(found))
    is_higher = condition.metric.higher_is_better
    decimals = decimals_to_tell(found, condition.limit(found), condition.bar)
    end, side = ("lower", "above") if is_higher else ("upper", "below")
    relation = side if condition.clears(found) else f"not {side}"
    return (
        f"{with_interval(found, lead, decimals)}: "
        f"the {end} limit is {relation} the bar of {condition.bar:g}"
    )


def _is_undecided(judgement: Judgement) -> bool:
    """Whether the better end of every interval still clears its bar."""
    for condition in judgement.conditions:
        found, bar = condition.found, condition.bar
        if bar is None:
            continue
        is_possible = found.upper > bar if condition.metric.higher_is_better else found.lower < bar
        if not is_possible:
            return False
    return True


def cautions(evidence: Evidence) -> list[str]:
    """All that must be read beside the verdict."""
    at_locking = [f"When the model was locked: {it}" for it in evidence.model.about.caveats]
    return [*limitations(evidence), *_miscalibration(evidence), *evidence.decisions, *at_locking]


def limitations(evidence: Evidence) -> list[str]:
    """Where the validation departs from its plan, or could not check something."""
    parts = (_unexpected_share, _shortfalls, _departures, _unchecked)
    return [sentence for part in parts for sentence in part(evidence)]


def _unexpected_share(evidence: Evidence) -> Iterator[str]:
    use = evidence.use
    if use.unexpected_share is None or use.prevalence is None:
        return
    stated = share(use.prevalence)
    weighted = "Predictive values"
    if evidence.risks:
        weighted = "Predictive values, calibration and net benefit"
    text = (
        f"Of these patients, {share(use.unexpected_share)} are of class {use.label}, so they "
        f"cannot be consecutive patients of a population with the stated prevalence of {stated}. "
        f"{weighted} are given at {stated}, as for a case-control sample."
    )
    claimed = evidence.main_measure.metric
    if claimed.name in OF_THE_MIX:
        text += f" The {claimed.title} is that of these patients, and would differ at {stated}."
    yield text


def _miscalibration(evidence: Evidence) -> Iterator[str]:
    """A model can rank patients well, and show its claim, with risks that are far out."""
    faults = []
    for risks in evidence.risks:
        ratio = risks.observed_over_expected()
        if _is_far_from_one(ratio):
            faults.append(
                f"For {risk_in_population(risks)}, they are too "
                f"{'low' if ratio.estimate > 1 else 'high'}: observed over expected was "
                f"{with_interval(ratio, '95% interval ')}."
            )
    slope = evidence.slope
    if evidence.risks and slope is not None and _is_far_from_one(slope.found):
        faults.append(
            f"They vary too {'little' if slope.found.estimate > 1 else 'much'} between patients: "
            f"the calibration slope was {with_interval(slope.found, '95% interval ')}."
        )
    if faults:
        opening = "The predicted risks are miscalibrated, so do not quote them to patients."
        yield " ".join([opening, *faults])


def _is_far_from_one(ratio: Estimate) -> bool:
    return ratio.lower > CALIBRATION_MARGIN or ratio.upper < 1 / CALIBRATION_MARGIN


def _shortfalls(evidence: Evidence) -> Iterator[str]:
    claim, eligible = evidence.model.claim, evidence.eligible
    if claim is not None:
        short = []
        if eligible.count_patients() < claim.patients:
            short.append(f"{eligible.count_patients():,} of the {claim.patients:,} patients")
        cases = count_cases(eligible, claim.label)
        if claim.cases is not None and cases is not None and cases < claim.cases:
            kind = "with the event" if claim.label is None else f"of class {claim.label}"
            short.append(f"{cases:,} of the {claim.cases:,} {kind}")
        if short:
            yield (
                f"The validation is smaller than planned: it has {joined(short)}. Testing the "
                "claim again as patients are added raises the chance of showing it by luck."
            )
    scored = evidence.patients
    if absent := [name for name in evidence.model.classes if not scored.is_of_class(name).any()]:
        yield f"No scored sample is of class {joined(absent, 'or')}, so no score covers that."


def _departures(evidence: Evidence) -> Iterator[str]:
    claim, flow = evidence.model.claim, evidence.flow
    if flow.excluded:
        yield (
            f"The authors excluded {counted(flow.excluded)}. If that depended on the predictions, "
            "the scores are too good."
        )
    if claim is not None and claim.within_batches and evidence.patients.batches is None:
        yield "The claim is within batches, and these samples were declared to be of one batch."
    if evidence.extrapolated:
        yield (
            f"{capitalised(counted(evidence.extrapolated))} unlike the training samples got a "
            "prediction on request, though the locked model would have given none."
        )
    if evidence.absent_genes:
        absent = counted(evidence.absent_genes, "gene")
        yield f"The matrix lacked {absent} of the model's, which it took as missing values."


def _unchecked(evidence: Evidence) -> Iterator[str]:
    ours, comparison = evidence.model, evidence.comparison
    blind = [] if evidence.can_recognise else [ours.about.name]
    if comparison is not None and not comparison.can_recognise:
        blind.append(comparison.model.about.name)
    for name in blind:
        yield (
            f"Model {name} cannot recognise its training samples in this matrix, so it could not "
            "be checked that these patients are new to it."
        )
    if comparison is not None and comparison.model.about.label != ours.about.label:
        other = comparison.model.about
        yield (
            f"Model {other.name} was trained on the column {other.label}, and model "
            f"{ours.about.name} on {ours.about.label}. Both are scored against the same outcome."
        )
