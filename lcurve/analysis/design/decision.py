"""From the inputs and a question to a `Design`. Every decision about a design is made here."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
import pandas as pd

from lcurve.analysis.design import validation
from lcurve.analysis.design.inputs import TOLERANCE, Inputs
from lcurve.analysis.design.next_stage import OUT_OF_REACH, next_stage
from lcurve.analysis.design.offers import Goal, site_sd
from lcurve.analysis.design.result import Design, NewSite, NextStage, Protocol
from lcurve.analysis.design.search import Choice, Search
from lcurve.analysis.scores.intervals import normal_quantile
from lcurve.claim import LEVEL, Claim
from lcurve.errors import InputError
from lcurve.question import CASE_CONTROL, Question
from lcurve.text import option

EVEN_ODDS = 0.5
NEW_SITE_LOSS = 0.03
"""What a score is expected to lose at a centre that gave no training samples."""
MOST_SITES = 1000
# A case-control validation is mentioned if cases are rarer than this, and it costs at most that
# share of the consecutive one.
RARE_CASES = 0.2
WORTHWHILE_COST = 0.8
# A lesser claim is looked for at most this many steps below the one asked for.
MOST_STEPS = 300


def decide(inputs: Inputs, asked: Question) -> Design:
    if not asked.has_goal:
        raise InputError(
            f"Give a target to reach, as in {option('target', 0.8)}, a score to show, as in "
            f"{option('validate_above', 0.7)}, or a {option('budget')} to stay within."
        )
    inputs.metric.check_target(asked.target)
    validation.check_validation_options(inputs.metric, asked)
    goal = Goal(asked.target, asked.validate_above)
    if inputs.confounded:
        return Design("confounded", asked, inputs)
    if goal.exists and is_trivial(inputs, goal):
        return _with_reasons(Design("trivial", asked, inputs))

    search = search_for(inputs, asked)
    design = _for_goal(search, goal) if goal.exists else _for_budget(search)
    return _with_reasons(replace(design, cheapest=search.least_cost))


def search_for(inputs: Inputs, asked: Question) -> Search:
    search = Search(inputs, asked)
    if np.isfinite(search.least_cost):
        return search
    remedy = f"Raise {option('half_width')}, or leave it out with {option('validation', False)}."
    if asked.sites is not None:
        remedy = f"The spread between centres alone takes at least {_sites_to_measure(search)}."
        remedy += f" Raise {option('sites')} or {option('half_width')}."
    raise InputError(
        f"No validation set can measure {inputs.metric.describe()} that closely. {remedy}"
    )


def is_trivial(inputs: Inputs, goal: Goal) -> bool:
    """Whether a rule that ignores the data would succeed. To beat that rule is a real claim."""
    meets_target = goal.target is None or inputs.lead(goal.target) <= TOLERANCE
    is_perfect = inputs.baseline == inputs.metric.best
    clears_bar = goal.bar is None or is_perfect or inputs.lead(goal.bar) < -TOLERANCE
    return bool(meets_target and clears_bar)


def _for_goal(search: Search, goal: Goal) -> Design:
    inputs, asked = search.inputs, search.asked
    design = Design(
        "undecided",
        asked,
        inputs,
        even_odds=_protocol(search.cheapest(goal, EVEN_ODDS, asked.budget)),
        fewest_sites=_fewest_sites(search, goal),
    )
    if (assured := _assured(search, goal)) is not None:
        design = replace(design, verdict="assured", lead="protocol", protocol=assured.protocol)
        return _with_alternatives(design, goal)

    closest = _closest(search, goal)
    fallback = _fallback(search, goal)
    design = replace(design, closest=_protocol(closest), fallback=_protocol(fallback))
    if (unlimited := search.cheapest(goal, asked.assurance, None)) is not None:
        design = replace(design, verdict="out_of_reach", lead="budget")
        design = replace(design, unlimited=unlimited.protocol)
        return _with_alternatives(design, goal)
    if design.fewest_sites is not None:
        return replace(design, verdict="out_of_reach", lead="sites")

    design = replace(design, lead="nothing" if fallback is None else "fallback")
    best_chance = search.best_chance(goal, asked.budget, is_eligible=False)
    if best_chance <= OUT_OF_REACH:
        return replace(design, verdict="out_of_reach")
    return _with_stage(design, _stage(search, goal, best_chance))


def _assured(search: Search, goal: Goal) -> Choice | None:
    """A target asks for the cheapest study. With none, a budget asks for the best that it buys."""
    asked = search.asked
    if goal.target is not None or asked.budget is None:
        return search.cheapest(goal, asked.assurance, asked.budget)
    if search.best_chance(goal, asked.budget) < asked.assurance:
        return None
    return search.likeliest(goal, asked.budget, asked.assurance)


def _closest(search: Search, goal: Goal) -> Choice | None:
    """Slim chances favour whatever is least known, so among them the expected score decides."""
    budget = search.asked.budget
    if search.best_chance(goal, budget) > OUT_OF_REACH:
        return search.likeliest(goal, budget)
    best = search.best_score(EVEN_ODDS, budget)
    return None if best is None else replace(best, goal=goal)


def _for_budget(search: Search) -> Design:
    inputs, asked = search.inputs, search.asked
    design = Design(
        "undecided", asked, inputs, fewest_sites=_fewest_sites(search, Goal(None, None))
    )
    if (best := search.best_score(asked.assurance, asked.budget)) is not None:
        even_odds = _protocol(search.best_score(EVEN_ODDS, asked.budget))
        design = replace(design, verdict="assured", lead="protocol")
        return replace(design, protocol=best.protocol, even_odds=even_odds)

    # The least that is worth paying for: a score one step better than guessing.
    guessing = inputs.baseline if inputs.baseline != inputs.metric.best else None
    guessing = inputs.pilot_score if guessing is None else guessing
    worthwhile = inputs.rounded_down(guessing, inputs.step) + inputs.sign * inputs.step
    goal = Goal(round(float(worthwhile), 12), None)
    if (unlimited := search.cheapest(goal, asked.assurance, None)) is not None:
        unlimited = replace(unlimited, goal=Goal(None, None))
        return replace(design, verdict="out_of_reach", lead="budget", unlimited=unlimited.protocol)
    assert asked.budget is not None
    if search.least_cost > asked.budget:
        return replace(design, verdict="out_of_reach")
    chance = search.best_chance(goal, asked.budget, is_eligible=False)
    return _with_stage(design, _stage(search, goal, chance))


def _stage(search: Search, goal: Goal, chance: float) -> NextStage | None:
    """A stage must leave the budget enough for the rest of the study that it is meant to assure."""
    budget = search.asked.budget
    promising = search.promising(goal, budget)
    if budget is None:
        return next_stage(promising, chance, None)
    cost = promising.protocol.cost
    return next_stage(promising, chance, budget - (cost.total - cost.training))


def _with_stage(design: Design, stage: NextStage | None) -> Design:
    is_likely = stage is not None and stage.chance > EVEN_ODDS
    return replace(design, next_stage=stage, lead="next_stage" if is_likely else design.lead)


def _fallback(search: Search, goal: Goal) -> Choice | None:
    """The cheapest study for the best round claim that is assured. Both goals give way alike."""
    inputs, asked = search.inputs, search.asked
    leading = goal.bar if goal.target is None else goal.target
    assert leading is not None
    start = float(inputs.rounded_down(leading, inputs.step))

    least_bar = _least_bar(inputs)

    def eased(steps: int) -> Goal:
        shift = start - inputs.sign * steps * inputs.step - leading
        target, bar = (None if score is None else round(score + shift, 12) for score in goal)
        if goal.bar is not None and bar is not None and inputs.lead(bar) < 0:
            # To show less than guessing gives would be no claim.
            bar = goal.bar if inputs.lead(goal.bar) < 0 else least_bar
        return Goal(target, bar)

    def is_real(lesser: Goal) -> bool:
        scores = [score for score in lesser if score is not None]
        is_possible = all(inputs.metric.low < score < inputs.metric.high for score in scores)
        return is_possible and not is_trivial(inputs, lesser)

    def is_assured(lesser: Goal) -> bool:
        return search.best_chance(lesser, asked.budget) >= asked.assurance

    ladder = [lesser for lesser in map(eased, range(MOST_STEPS)) if is_real(lesser)]
    first = bisect_left(ladder, True, key=is_assured)
    if first == len(ladder):
        return None
    return search.cheapest(ladder[first], asked.assurance, asked.budget)


def _least_bar(inputs: Inputs) -> float:
    """The first round score that is no worse than guessing."""
    rounded_up = -float(inputs.rounded_down(-(inputs.baseline or 0), inputs.step))
    return rounded_up + 0.0  # so that a zero has no minus sign


def _fewest_sites(search: Search, goal: Goal) -> int | None:
    """With which a study is assured, whatever it costs."""
    inputs, asked = search.inputs, search.asked
    if asked.sites is None:
        return None
    if goal.bar is None:
        is_assured = not goal.exists or search.best_chance(goal, None) >= asked.assurance
        return _sites_to_measure(search) if is_assured else None

    def is_assured_with(sites: int) -> bool:
        with_sites = Search(inputs, replace(asked, sites=sites))
        return with_sites.best_chance(goal, None) >= asked.assurance

    choices = range(1, max(MOST_SITES, asked.sites) + 1)
    first = bisect_left(choices, True, key=is_assured_with)
    return choices[first] if first < len(choices) else None


def _sites_to_measure(search: Search) -> int:
    """With fewer, even endless patients would leave the interval wider than was asked."""
    margin = normal_quantile(LEVEL) * site_sd(search.inputs, search.asked)
    return int((margin / search.offers[0].half_width) ** 2) + 1


def _with_alternatives(design: Design, goal: Goal) -> Design:
    """Dearer studies that a lab may still prefer, since they need no sequencing or no waiting."""
    inputs, asked, proposed = design.inputs, design.question, design.proposed
    assert proposed is not None
    table = inputs.candidates.table

    def cheapest_among(is_kept: pd.Series, question: Question) -> Protocol | None:
        if not is_kept.any():
            return None
        kept = replace(inputs, candidates=inputs.candidates.take(np.flatnonzero(is_kept)))
        return _protocol(Search(kept, question).cheapest(goal, asked.assurance, None))

    design = replace(design, case_control=_case_control(design, goal))
    if proposed.reads_genes:
        clinical = cheapest_among(~table["reads_genes"], replace(asked, model=None))
        design = replace(design, clinical=clinical)
    if proposed.new_samples:
        is_paid_for = table["N"] == proposed.N - proposed.new_samples
        is_allowed = table["model"] == (asked.model or table["model"])
        design = replace(design, in_hand=cheapest_among(is_paid_for & is_allowed, asked))
    return design


def _case_control(design: Design, goal: Goal) -> Protocol | None:
    inputs, asked, proposed = design.inputs, design.question, design.proposed
    assert proposed is not None
    plan = proposed.validation
    if plan is None or plan.cases is None or CASE_CONTROL not in inputs.precisions:
        return None
    if plan.sampling == CASE_CONTROL or plan.cases >= RARE_CASES * plan.patients:
        return None
    search = Search(inputs, replace(asked, validation_sampling=CASE_CONTROL))
    other = search.cheapest(goal, asked.assurance, None)
    if other is None or other.cost > WORTHWHILE_COST * proposed.cost.total:
        return None
    return other.protocol


def _with_reasons(design: Design) -> Design:
    proposed, gains = design.proposed, design.inputs.gains
    greatest = next(iter(gains.values()), None)
    if proposed is None:
        return replace(design, gain=greatest)
    return replace(
        design,
        gain=gains.get(proposed.model, greatest),
        new_site=_new_site(design, proposed),
        claim=None if design.protocol is None else claim_of(design, design.protocol),
    )


def _new_site(design: Design, protocol: Protocol) -> NewSite | None:
    inputs, metric = design.inputs, design.inputs.metric
    if inputs.pilot.was_tested_elsewhere:
        return None
    spread = site_sd(inputs, design.question)
    margin = normal_quantile(LEVEL) * spread
    centre, low, high = inputs.rounded([protocol.estimate, protocol.lower, protocol.upper])
    estimate = centre - inputs.sign * NEW_SITE_LOSS * inputs.unit
    lower = estimate - np.hypot(centre - low, margin)
    upper = estimate + np.hypot(high - centre, margin)
    estimate, lower, upper = np.clip([estimate, lower, upper], metric.low, metric.high).tolist()
    return NewSite(estimate, lower, upper, spread)


def claim_of(design: Design, protocol: Protocol) -> Claim:
    inputs, asked, plan = design.inputs, design.question, protocol.validation
    metric = inputs.metric
    level = validation.fixed_rate(metric)
    claim = Claim(
        metric=metric.name,
        **metric.options,
        within_batches=inputs.pilot.batch is not None,
        bar=protocol.bar,
        fixed_rate_bar=None if level is None else validation.fixed_rate_bar(level),
        target=protocol.target,
        chance=protocol.chance,
        sites=asked.sites,
        site_sd=None if asked.sites is None else site_sd(inputs, asked),
    )
    claim = replace(claim, label=claim.label or inputs.case_name, prevalence=asked.prevalence)
    if plan is None:
        return claim
    half_width = plan.half_width if protocol.bar is None else None
    claim = replace(claim, patients=plan.patients, cases=plan.cases, half_width=half_width)
    if plan.sampling == CASE_CONTROL and claim.prevalence is None:
        # A case-control sample shows no prevalence of its own.
        claim = replace(claim, prevalence=inputs.pilot_risk)
    return replace(claim, sampling=plan.sampling)


def _protocol(choice: Choice | None) -> Protocol | None:
    return None if choice is None else choice.protocol
