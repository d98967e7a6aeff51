"""The methods and results of a validation, as a paper would give them, with their references."""

import math
from collections.abc import Iterator

from lcurve.analysis.validation.risks import mean_error
from lcurve.analysis.validation.scores import FEWEST_FOR_LOGIT
from lcurve.analysis.validation.survival import median_follow_up
from lcurve.locked.intended_use import STRICT_LEVEL
from lcurve.locked.model import LockedModel
from lcurve.locked.validation import Evidence
from lcurve.models.registry import METHODS
from lcurve.outcomes import Response
from lcurve.report import methods_paragraph
from lcurve.report.validation import tables
from lcurve.report.validation.phrases import (
    figure,
    outcomes_of,
    share,
    size_of,
    title_of,
    with_interval,
)
from lcurve.report.validation.verdict import findings, limitations
from lcurve.report.wording import percent
from lcurve.text import capitalised, counted, joined
from lcurve.version import __version__

CI = "95% CI "
_OF_RANKINGS = (
    "and an interval on the logit scale, or Wilson's where it is perfect or rests on fewer than "
    f"{FEWEST_FOR_LOGIT} cases or controls."
)

_REFERENCES = {
    "DeLong et al. 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas "
    "under two or more correlated receiver operating characteristic curves: a nonparametric "
    "approach. Biometrics 44:837–845.",
    "Graf et al. 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and "
    "comparison of prognostic classification schemes for survival data. Statistics in Medicine "
    "18:2529–2545.",
    "Harrell et al. 1982": "Harrell FE et al. (1982). Evaluating the yield of medical tests. JAMA "
    "247:2543–2546.",
    "Mercaldo et al. 2007": "Mercaldo ND, Lau KF, Zhou XH (2007). Confidence intervals for "
    "predictive values with an emphasis to case-control studies. Statistics in Medicine "
    "26:2170–2183.",
    "Newcombe 1998": "Newcombe RG (1998). Improved confidence intervals for the difference between "
    "binomial proportions based on paired data. Statistics in Medicine 17:2635–2650.",
    "Paule and Mandel 1982": "Paule RC, Mandel J (1982). Consensus values and weighting factors. "
    "Journal of Research of the National Bureau of Standards 87:377–385.",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Medical Decision Making 26:565–574.",
}


def references(paragraph: str) -> list[str]:
    ours = [entry for key, entry in _REFERENCES.items() if key in paragraph]
    return sorted([*ours, *methods_paragraph.references(paragraph)])


def methods(evidence: Evidence) -> str:
    parts = (_the_model, _the_plan, _the_samples, _the_scores, _calibration, _comparisons)
    return " ".join(sentence for part in parts for sentence in part(evidence))


def model_in_words(model: LockedModel) -> str:
    method = str(model.about.definition.get("method", model.about.name))
    if method in METHODS:
        method = METHODS[method].for_outcome(model.about.outcome).description
    else:
        method = method.partition("#")[0].rpartition(":")[2]
    inputs = [counted(model.frozen.n_selected, "feature")] if model.frozen.n_selected else []
    return f"{method} on {joined([*inputs, *model.covariates])}"


def _the_model(evidence: Evidence) -> Iterator[str]:
    model, about = evidence.model, evidence.model.about
    trained = about.trained_on or counted(sum(about.class_sizes.values()))
    thinned = "" if about.depth == "full" else f", thinned to {about.depth} reads each"
    yield (
        f"The model predicts {evidence.outcome_name} by {model_in_words(model)}, and was trained "
        f"on {trained}{thinned}."
    )
    if (point := model.threshold) is not None:
        yield (
            f"It calls {point.label} above a probability of {point.probability:.3g}, a cut-off "
            "that was set by cross-validation in the training samples."
        )
    yield (
        f"It was locked with all its preprocessing, and applied to each new sample with lcurve "
        f"{__version__}, without refitting or recalibration."
    )


def _the_plan(evidence: Evidence) -> Iterator[str]:
    claim, judgement = evidence.model.claim, evidence.judgement
    if claim is None:
        yield "No claim or size of validation was locked with the model."
        return
    demands = []
    for condition in judgement.conditions:
        if condition.bar is not None:
            is_higher = condition.metric.higher_is_better
            end, side = ("lower", "above") if is_higher else ("upper", "below")
            title = title_of(evidence.measures[condition.metric.name])
            demands.append(f"the {end} 95% limit of the {title} lies {side} {condition.bar:g}")
    if demands:
        yield f"The claim, locked with the model, was that {joined(demands, 'and that')}."
    if claim.half_width is not None:
        title = title_of(evidence.main_measure)
        yield f"The {title} was to be measured to within {claim.half_width:g}."
    if claim.patients:
        kind = "with the event" if claim.label is None else f"of class {claim.label}"
        cases = "" if claim.cases is None else f", {claim.cases:,} of them {kind}"
        chance = ""
        if claim.chance is not None:
            chance = f", in a design whose chance of success was put at {percent(claim.chance)}"
        yield f"The validation was planned for {counted(claim.patients, 'patient')}{cases}{chance}."
    if judgement.centres is not None:
        yield (
            f"The score's interval was widened for an assumed SD of {claim.site_sd:g} between "
            f"{counted(judgement.centres, 'centre')}."
        )


def _the_samples(evidence: Evidence) -> Iterator[str]:
    patients = evidence.patients
    if evidence.can_recognise:
        yield "None of the samples analysed was recognised, by its values, as a training sample."
    use = evidence.use
    if use.unexpected_share is not None:
        yield (
            "The share of cases differed from the stated prevalence (exact binomial test, "
            f"p < {STRICT_LEVEL:g}), so the patients were analysed as a case-control sample."
        )
    elif use.is_case_control:
        yield "Patients were sampled by their outcome."
    if use.is_case_control and use.prevalence is not None and evidence.risks:
        yield (
            "For calibration and net benefit, cases and controls were weighted to a prevalence of "
            f"{share(use.prevalence)}."
        )
    if evidence.flow.without_outcome:
        yield "Samples without an outcome were left out."
    if evidence.flow.unpredicted:
        if patients.outcome.has_classes:
            worst = "a wrong call"
        else:
            worst = "the more harmful end of the range of predictions"
        must_hold = "" if evidence.judgement.shown is None else " The claim had to hold both ways."
        yield (
            "Samples for which the model gave no prediction were left out. The main score was also "
            "computed with them in, by the answer that the model had withheld or, where the assay "
            f"had failed, by {worst}.{must_hold}"
        )
    if patients.count_patients() < len(patients):
        yield "In every interval, the samples of one patient counted as one cluster."
    if patients.batches is not None:
        columns = joined(evidence.batch_columns)
        yield f"Scores said to be within batches compared only samples with the same {columns}."


def _the_scores(evidence: Evidence) -> Iterator[str]:
    outcome, use = evidence.patients.outcome, evidence.use
    if outcome.has_classes:
        yield "Proportions have Wilson's intervals (Wilson 1927)."
        if evidence.patients.probabilities is not None:
            yield f"The AUC has DeLong's variance (DeLong et al. 1988), {_OF_RANKINGS}"
        if use.prevalence is not None:
            yield (
                f"Predictive values at a prevalence of {share(use.prevalence)} were derived from "
                "sensitivity and specificity, with logit intervals (Mercaldo et al. 2007)."
            )
    elif outcome.events is None:
        yield (
            "R² is one minus the mean squared error over the variance of the outcome. The "
            "intervals of 1 − R² and of the errors are on the log scale, with robust variances."
        )
    else:
        yield (
            "Concordance (Harrell et al. 1982) has the infinitesimal jackknife's variance, "
            + _OF_RANKINGS
        )
        if use.horizon is not None:
            yield (
                f"Scores at time {use.horizon:,g} weight patients by the inverse of their chance "
                "of being followed that long (Graf et al. 1999)."
            )
        if use.is_horizon_chosen:
            yield "That time was not set beforehand: it is the median time of the events, rounded."


def _calibration(evidence: Evidence) -> Iterator[str]:
    outcome = evidence.patients.outcome
    if evidence.slope is not None:
        regression = "the linear regression of the outcome on the prediction"
        if outcome.has_classes:
            regression = "the logistic regression of the outcome on the predicted log odds"
        elif outcome.events is not None:
            regression = "Cox's regression, with Efron's ties, on the predicted log hazard ratio"
        yield f"The calibration slope is that of {regression}, with a robust variance."
    if evidence.risks:
        estimated = "" if outcome.has_classes else ", by Kaplan-Meier's method,"
        yield f"Observed risks{estimated} were compared with predicted ones, overall and in groups."
    if len(evidence.risks) == 1:
        yield "Net benefit was computed across thresholds (Vickers and Elkin 2006)."
    if evidence.risk_groups:
        whose = "their" if evidence.model.risk_cuts is None else "the training samples'"
        yield (
            f"Patients were cut into {len(evidence.risk_groups)} groups at quantiles of {whose} "
            "predicted risks, and each was compared with the lowest in a Cox model of the two, "
            "with a robust variance."
        )


def _comparisons(evidence: Evidence) -> Iterator[str]:
    if (comparison := evidence.comparison) is not None:
        calls = ", and Newcombe's interval for proportions (Newcombe 1998)"
        yield (
            f"The model was compared on the same patients with another locked model, "
            f"{model_in_words(comparison.model)}, with the variance of the paired difference"
            f"{calls if evidence.model.classes else ''}."
        )
    if evidence.by:
        yield (
            f"The main score was computed by {joined(evidence.by)}, and is given for groups of at "
            f"least {tables.needs(evidence)}."
        )
    if any(not math.isnan(found.p_value) for found in evidence.by.values()):
        yield "Groups were compared by Cochran's Q, with a pooled variance for each case."
    if any(found.spread.exists for found in evidence.by.values()):
        yield "The SD between them (Paule and Mandel 1982) has a Q-profile interval."


def results(evidence: Evidence) -> str:
    shown = evidence.judgement.shown
    sentences = [*_who(evidence), *findings(evidence, CI)]
    if shown is not None:
        sentences.append(f"The claim was therefore {'shown' if shown else 'not shown'}.")
    sentences += [*_other_scores(evidence), *_differences(evidence), *limitations(evidence)]
    return " ".join(sentences)


def _who(evidence: Evidence) -> Iterator[str]:
    flow, patients = evidence.flow, evidence.patients
    yield f"Of {counted(flow.assayed)} assayed, {flow.eligible:,} were eligible and had an outcome."
    if flow.unpredicted:
        causes = "; ".join(f"{why}: {count:,}" for why, count in flow.without_prediction.items())
        yield f"The model gave no prediction for {flow.unpredicted:,} ({causes})."
    yield f"Scores rest on {size_of(patients)}{outcomes_of(patients)}."
    if patients.outcome.events is not None and math.isfinite(time := median_follow_up(patients)):
        yield (
            "The median follow-up, by the reverse Kaplan-Meier method, was "
            f"{figure(time)} {evidence.time_unit}."
        )


def _other_scores(evidence: Evidence) -> Iterator[str]:
    claimed = {condition.metric.name for condition in evidence.judgement.conditions}
    others = [
        f"{title_of(measure)} {with_interval(measure.found)}"
        for name, measure in evidence.measures.items()
        if name not in claimed
    ]
    if others:
        yield f"The other scores, with their 95% CIs, were: {'; '.join(others)}."
    if isinstance(evidence.patients.outcome, Response):
        error = with_interval(mean_error(evidence.patients), CI)
        yield f"The mean of observed less predicted values was {error}."
    if len(evidence.risks) == 1 and (ratio := evidence.risks[0].observed_over_expected()).exists:
        name = tables.risk_in_population(evidence.risks[0])
        yield f"For {name}, observed over expected was {with_interval(ratio, CI)}."


def _differences(evidence: Evidence) -> Iterator[str]:
    if evidence.risk_groups and (ratio := evidence.risk_groups[-1].hazard_ratio).exists:
        test = tables.log_rank_phrase(evidence)
        yield (
            f"The hazard ratio of the highest risk group to the lowest was "
            f"{with_interval(ratio, CI, 2)}{f'; across the groups, {test}' if test else ''}."
        )
    comparison = evidence.comparison
    # A rate of calls says more of the two cut-offs than of the two models, so rankings come first.
    names = evidence.patients.outcome.ranking_metric, evidence.main_measure.metric.name
    if not evidence.main_measure.metric.per_class:
        names = names[::-1]
    gains = {} if comparison is None else comparison.gains
    if comparison is not None and (gain := gains.get(names[0]) or gains.get(names[1])):
        yield (
            f"In {size_of(comparison.ours)}, the other model's {title_of(gain.ours)} was "
            f"{with_interval(gain.theirs, CI)}, and the gain over it "
            f"{with_interval(gain.difference, CI)}."
        )
    for column, found in evidence.by.items():
        if sentence := tables.spread_sentence(column, found, CI):
            yield capitalised(sentence)
