"""The facts that fill the sentences about a design: its numbers and names, as text.

Those of the cohort, a metric and a model are embedded in the report. Its planner makes the rest.
"""

import json
import math
from decimal import Decimal
from importlib.resources import files
from typing import Any

import xarray as xr

from lcurve.analysis.cube_access import origin_of, outcome_of
from lcurve.analysis.design.costs import Costs
from lcurve.analysis.design.from_cube import best_row
from lcurve.analysis.design.inputs import Gain, Inputs, Pilot
from lcurve.analysis.design.offers import site_sd
from lcurve.analysis.design.result import Cost, Design, NextStage, Protocol, ValidationPlan
from lcurve.analysis.design.validation import fixed_rate, fixed_rate_bar
from lcurve.analysis.families import identities
from lcurve.depths import depth_label
from lcurve.question import CASE_CONTROL, Question
from lcurve.report.methods_paragraph import covariates_in_words, model_in_words
from lcurve.report.wording import (
    about_reads,
    amount,
    amounts,
    has_reads,
    nearest,
    percent,
    scope_sentence,
)
from lcurve.store.schema import attribute
from lcurve.text import counted, joined, option, printable
from lcurve.version import __version__

Facts = dict[str, Any]
"""Texts, and flags. A fact that is None or False is not known."""

MOST_CLASSES_NAMED = 6
# Said letter by letter, these begin with a vowel: "an RMSE".
_VOWEL_LETTERS = "AEFHILMNORSX"


# What does not depend on the goal or the prices


def of_cohort(cube: xr.Dataset, inputs: Inputs) -> Facts:
    pilot, outcome = inputs.pilot, outcome_of(cube)
    features = counted(cube.sizes["gene"], "feature")
    evidence = "simulation" if pilot.is_simulated else "cohort" if pilot.source else "pilot"
    return {
        "predicted": printable(_predicted_in_prose(cube)),
        "features": f"sequencing counts of {features}" if has_reads(cube) else features,
        "covariates": printable(covariates_in_words(cube)) if inputs.has_covariates else None,
        "pilot": _samples_with_cases(pilot, pilot.samples),
        "evidence": evidence,
        "is_own": pilot.is_own,
        "source": None if pilot.is_simulated or not pilot.source else printable(pilot.source),
        "is_simulated": pilot.is_simulated,
        "has_reads": has_reads(cube),
        "has_events": pilot.has_events,
        "scope": scope_sentence(cube),
        "record": _record(outcome.name, outcome.noun),
        "version": __version__,
    }


def of_metric(cube: xr.Dataset, inputs: Inputs, asked: Question) -> Facts:
    """Of the question, only the prevalence counts here."""
    metric, is_gain = inputs.metric, inputs.metric.higher_is_better
    facts: Facts = {
        "score": printable(metric.title),
        "a_score": printable(_with_article(metric.title)),
        "of_class": "" if metric.label is None else f" for {printable(metric.label)}",
        "conditions": _conditions(cube, inputs, asked),
        "side": "at least" if is_gain else "at most",
        "beyond": "above" if is_gain else "below",
        "limit": "lower" if is_gain else "upper",
        "case_name": inputs.case_name and printable(inputs.case_name),
        "max_N": f"{inputs.max_N:,}",
        "is_confounded": bool(inputs.confounded),
        "confounded": printable(inputs.confounded) or None,
        "has_costs": not inputs.confounded,
    }
    if (level := fixed_rate(metric)) is not None:
        facts["fixed_rate"] = "sensitivity" if metric.at_specificity is None else "specificity"
        facts["fixed_rate_bar"] = f"{fixed_rate_bar(level):g}"
    if inputs.confounded:
        return facts

    table = inputs.candidates.table
    facts["has_more_cases_than_in_use"] = (asked.prevalence or 1) < (inputs.pilot_risk or 0)
    facts["has_rivals"] = table["model"].nunique() > 1
    facts["beats_chance"] = bool(table["beats_chance"].any())
    facts["deepest_allowed"] = inputs.deepest_allowed and depth_label(inputs.deepest_allowed)
    if (folds := table["folds"].min()) < inputs.folds_planned:
        facts["unfinished"] = (
            f"Some scores behind this rest on {folds} of {inputs.folds_planned} planned folds."
        )
    if inputs.baseline is not None:
        facts |= {
            "baseline": _significant(inputs.baseline, 3),
            "trivial_advice": _trivial_advice(inputs),
        }
    greatest_gain = next(iter(inputs.gains.values()), None)
    return facts | of_gain(inputs, greatest_gain) | _pilot_result(cube, inputs, facts)


def of_model(cube: xr.Dataset, model: str) -> Facts:
    return {
        "model": printable(model),
        "method": printable(model_in_words(cube, model)),
        "reads_covariates": "covariates" in (identities(cube)[model].get("inputs") or []),
    }


def of_gain(inputs: Inputs, gain: Gain | None) -> Facts:
    if gain is None:
        return {}
    decimals = _decimals(inputs) + 1
    difference, lower, upper = (
        f"{value:+z.{decimals}f}" for value in (gain.difference, gain.lower, gain.upper)
    )
    return {
        "gain": f"{difference} (95% interval {lower} to {upper})",
        "gain_is_clear": gain.lower > 0 if inputs.sign > 0 else gain.upper < 0,
    }


def _predicted_in_prose(cube: xr.Dataset) -> str:
    """A column's name is no English, so it stands in quotes, unless the user gave a name."""
    outcome, name = outcome_of(cube), origin_of(cube).outcome_name
    if name is None:
        column = attribute(cube, "cohort").get(outcome.keys[-1])
        name = f"the outcome '{column}'" if outcome.events is None else f"the time to '{column}'"
    if 0 < len(outcome.classes) <= MOST_CLASSES_NAMED:
        return f"{name} ({joined(outcome.classes, 'or')})"
    return name


def _record(outcome: str, noun: str) -> str | None:
    """How often such designs succeeded when whole studies were replayed."""
    records = json.loads((files("lcurve.analysis.design") / "record.json").read_text())
    if outcome not in records:
        return None
    record = records[outcome]
    return (
        f"When whole studies to predict {noun} were replayed on {record['cohorts']} public "
        f"cohorts, {percent(record['succeeded'])} of those planned at 80% succeeded (95% interval "
        f"{percent(record['lower'])} to {percent(record['upper'])}; lcurve's manual, 'Whole "
        "studies, replayed')."
    )


def _with_article(title: str) -> str:
    """
    >>> [_with_article(title) for title in ("accuracy", "R²", "PPV", "Brier score")]
    ['an accuracy', 'an R²', 'a PPV', 'a Brier score']
    """
    vowels = _VOWEL_LETTERS if title.isupper() else "aeiouAEIOU"
    return f"an {title}" if title[0] in vowels else f"a {title}"


def _conditions(cube: xr.Dataset, inputs: Inputs, asked: Question) -> str:
    """All that says which quantity is promised, to follow the score."""
    metric, conditions = inputs.metric, []
    if metric.horizon is not None:
        column = attribute(cube, "cohort").get("time")
        has_dates = attribute(cube, "sweep")["data"].get("start_date")
        unit = " days" if has_dates else f", in the units of '{column}'"
        conditions.append(f"for an event by a time of {metric.horizon:,g}{unit}")
    if metric.at_specificity is not None:
        conditions.append(f"cut-off set for {100 * metric.at_specificity:g}% specificity")
    if metric.at_sensitivity is not None:
        conditions.append(f"cut-off set for {100 * metric.at_sensitivity:g}% sensitivity")
    if asked.prevalence is not None:
        cases = "have an event" if inputs.case_name is None else f"are {inputs.case_name}"
        conditions.append(f"where {100 * asked.prevalence:g}% of patients {cases}")
    if inputs.pilot.batch is not None:
        conditions.append(f"comparing patients of the same '{inputs.pilot.batch}' only")
    return printable(f" ({'; '.join(conditions)})") if conditions else ""


def _trivial_advice(inputs: Inputs) -> str:
    if inputs.baseline != inputs.metric.best:
        advice = "Ask for a better score than that"
        has_classes = inputs.pilot.strata and not inputs.pilot.has_events
        if has_classes and not inputs.metric.ignores_prevalence:
            advice += ", or choose one that weighs every class alike"
        return f"{advice}."
    fixed = joined([option("at_specificity", 0.9), option("at_sensitivity", 0.9)], "or")
    return (
        "Giving every sample the same call would do it. Ask for sensitivity at a fixed "
        f"specificity, or the reverse, with {fixed}."
    )


def _pilot_result(cube: xr.Dataset, inputs: Inputs, facts: Facts) -> Facts:
    """The candidates' estimates already allow for picking the best of several models."""
    table = inputs.candidates.table
    best = table.iloc[best_row(table, inputs.sign)]
    estimate, lower, upper = (_score(inputs, best[name]) for name in ("estimate", "lower", "upper"))
    result = (
        f"Trained on {_samples(inputs.pilot, int(best['N']))}, the best model has an expected "
        f"{facts['score']} of {estimate}{facts['of_class']}, with a 95% interval of {lower} to "
        f"{upper}{facts['conditions']}."
    )
    if not best["beats_chance"]:
        result += " That is not clearly better than guessing."
    elif inputs.baseline is not None and inputs.baseline != inputs.metric.best:
        result += f" Guessing gives {_score(inputs, inputs.baseline)}."
    outlook = f"That model is {of_model(cube, best['model'])['method']}. "
    if (count := table["model"].nunique()) > 1:
        outlook += f"Its score allows for its being the best of {count}. "
    outlook += "For a design, give a claim to show, a target or a budget."
    return {"pilot_result": result, "pilot_outlook": outlook}


# What does


def of_goal(target: float | None, bar: float | None) -> Facts:
    return {
        "target": None if target is None else _significant(target),
        "bar": None if bar is None else _significant(bar),
    }


def of_question(cube: xr.Dataset, inputs: Inputs, asked: Question) -> Facts:
    costs = Costs(inputs.pilot, asked)
    facts: Facts = {
        "has_goal": asked.has_goal,
        "seeks_cheapest": asked.target is not None or asked.budget is None,
        "has_validation": asked.validation,
        "is_priced": asked.sample_cost is not None,
        "paid_samples": costs.paid_samples and f"{costs.paid_samples:,}",
        "budget": asked.budget and money(asked, _significant(asked.budget)),
        "only_model": asked.model and of_model(cube, asked.model)["method"],
        "sites": asked.sites and counted(asked.sites, "centre"),
        "site_sd": _significant(site_sd(inputs, asked), 2),
    }
    for name in ("sample_cost", "patient_cost", "million_reads_cost", "site_cost"):
        price = getattr(asked, name)
        if price or (price is not None and name == "sample_cost"):
            facts[name] = money(asked, _significant(price))
    shares = {
        "assurance": asked.assurance,
        "failure_rate": asked.failure_rate,
        "counted_share": costs.counted_share,
    }
    return facts | {name: f"{nearest(1e3 * x) / 10:g}%" for name, x in shares.items() if x}


def of_design(design: Design) -> Facts:
    inputs, asked = design.inputs, design.question
    facts: Facts = {
        f"is_{design.verdict}": True,
        f"leads_with_{design.lead}": True,
        "is_short": design.verdict in ("undecided", "out_of_reach"),
        "has_costs": design.verdict not in ("trivial", "confounded"),
        "pilot_outlook": None,
    }
    if design.fewest_sites is not None and design.fewest_sites > 1:
        facts["fewest_sites"] = f"{design.fewest_sites:,}"
    if asked.budget is not None and (design.cheapest or 0) > asked.budget:
        verb = "needs" if asked.sample_cost is None else "costs"
        facts["cheapest"] = f"{verb} {money(asked, amount(design.cheapest or 0))}"
    if (site := design.new_site) is not None:
        estimate, lower, upper = (
            _score(inputs, x) for x in (site.estimate, site.lower, site.upper)
        )
        facts["new_site"] = f"{estimate}, anywhere from {lower} to {upper}"
    return facts | of_gain(inputs, design.gain)


def of_studies(cube: xr.Dataset, design: Design) -> dict[str, Facts]:
    """By the names under which the sentences know them."""
    protocols = {
        "plan": design.proposed,
        "closest": design.closest,
        "fallback": design.fallback,
        "even": design.even_odds,
        "other": design.case_control,
        "clinical": design.clinical,
        "in_hand": design.in_hand,
    }
    studies = {
        name: _of_protocol(design, protocol) | of_model(cube, protocol.model)
        for name, protocol in protocols.items()
        if protocol is not None
    }
    if design.next_stage is not None:
        studies["next"] = _of_stage(design, design.next_stage)
    return studies


def money(asked: Question, text: str) -> str:
    if asked.sample_cost is None:
        return f"{text} new samples"
    space = " " if len(asked.currency) > 1 else ""
    return f"{printable(asked.currency)}{space}{text}"


def _of_protocol(design: Design, protocol: Protocol) -> Facts:
    inputs, asked, cost = design.inputs, design.question, protocol.cost
    recalls = [f"{printable(name)} {percent(share)}" for name, share in protocol.recalls.items()]
    facts: Facts = {
        "N": f"{protocol.N:,}",
        "samples": _samples(inputs.pilot, protocol.N),
        "cases": _cases(inputs.pilot, protocol.N),
        "new": protocol.new_samples and f"{protocol.new_samples:,}",
        "to_recruit": protocol.to_recruit and counted(protocol.to_recruit, "new patient"),
        "reads_genes": protocol.reads_genes,
        "is_largest": inputs.max_N == protocol.N,
        "is_extrapolated": protocol.is_extrapolated,
        "is_sized_by_covariates": protocol.is_sized_by_covariates,
        "estimate": _score(inputs, protocol.estimate),
        "lower": _score(inputs, protocol.lower),
        "upper": _score(inputs, protocol.upper),
        "assured": _score(inputs, float(inputs.rounded_down(protocol.assured, inputs.step))),
        "chance": None if protocol.chance is None else percent(protocol.chance),
        "recalls": ", ".join(recalls) or None,
        "cost": money(asked, amount(cost.total)),
        "is_free": cost.total == 0,
        "parts": _parts(asked, cost),
        "has_parts": sum(map(bool, (cost.fixed, cost.centres, cost.training, cost.validation))) > 1,
        "pilot_credit": cost.pilot_credit and money(asked, amount(cost.pilot_credit)),
    }
    facts |= of_goal(protocol.target, protocol.bar) | _of_depth(design, protocol)
    if protocol.validation is not None:
        facts |= _of_validation(protocol.validation)
    return facts


def _of_validation(plan: ValidationPlan) -> Facts:
    facts: Facts = {
        "validation": f"{plan.patients:,}",
        "recruited": f"{plan.recruited:,}",
        "is_case_control": plan.sampling == CASE_CONTROL,
        "half_width": _significant(plan.half_width, 2),
    }
    if plan.cases is not None:
        facts["validation_cases"] = f"{plan.cases:,}"
        facts["validation_controls"] = f"{plan.patients - plan.cases:,}"
    if plan.slope_half_width is not None:
        facts["slope_half_width"] = f"{plan.slope_half_width:.2f}"
        facts["for_calibration"] = f"{plan.patients_for_calibration:,}"
    return facts


def _of_stage(design: Design, stage: NextStage) -> Facts:
    pilot = design.inputs.pilot
    return _of_depth(design, stage) | {
        "samples": _samples_with_cases(pilot, stage.samples),
        "more": _samples_with_cases(pilot, stage.new_samples, "more "),
        "cost": money(design.question, amount(stage.cost)),
        "chance": percent(stage.chance),
    }


def _of_depth(design: Design, study: Protocol | NextStage) -> Facts:
    if math.isnan(study.reads):
        return {}
    is_full = math.isinf(study.depth)
    share = Costs(design.inputs.pilot, design.question).counted_share
    return {
        "is_full": is_full,
        "counted": about_reads(study.reads if is_full else study.depth),
        "sequenced": share and about_reads(study.reads / share),
    }


def _parts(asked: Question, cost: Cost) -> str | None:
    if asked.sample_cost is None or cost.total == 0:
        return None
    # In the order in which they are added up.
    parts = {
        "fixed": cost.fixed,
        "for opening centres": cost.centres,
        "for new training samples": cost.training,
        "for validation": cost.validation,
    }
    texts = zip(amounts(list(parts.values())), parts, strict=True)
    return joined(f"{money(asked, text)} {part}" for text, part in texts if parts[part])


def _samples(pilot: Pilot, samples: int, more: str = "") -> str:
    """
    >>> _samples(Pilot(120, 40, {}, None), 58, "more ")
    '58 more samples from 20 patients'
    """
    text, patients = counted(samples, f"{more}sample"), int(pilot.patients_for(samples))
    return text if patients == samples else f"{text} from {counted(patients, 'patient')}"


def _cases(pilot: Pilot, samples: int) -> str | None:
    counts = pilot.split(samples)
    if not counts:
        return None
    if pilot.has_events:
        return f"{counts['event']:,} with an event and {counts['censored']:,} without"
    return joined(f"{count:,} {printable(name)}" for name, count in counts.items())


def _samples_with_cases(pilot: Pilot, samples: int, more: str = "") -> str:
    text, cases = _samples(pilot, samples, more), _cases(pilot, samples)
    return text if cases is None else f"{text} ({cases})"


def _significant(value: float, digits: int = 12) -> str:
    """
    >>> _significant(1234.5, 2), _significant(0.00001), _significant(0.1 + 0.2)
    ('1,200', '0.00001', '0.3')
    """
    return f"{Decimal(f'{value:z.{digits}g}').normalize():,f}"


def _decimals(inputs: Inputs) -> int:
    return max(0, round(-math.log10(inputs.step)))


def _score(inputs: Inputs, value: float) -> str:
    return f"{inputs.rounded(value):z.{_decimals(inputs)}f}"
