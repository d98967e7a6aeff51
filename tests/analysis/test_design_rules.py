"""The rules that every design obeys, over seeded random outcomes, questions and prices."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lcurve.analysis.design import riley
from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import inputs_of
from lcurve.analysis.design.offers import Goal
from lcurve.analysis.design.search import Search
from lcurve.question import Question
from lcurve.report.verdicts import words_for
from tests.analysis.design_cubes import SCORES, cube_of, random_question

SEEDS = range(90)


@cache
def inputs_for(place, setting):
    kind, options = SCORES[place]
    return inputs_of(cube_of(kind, setting), Question(**options))


@cache
def case(seed):
    """A cube, a random question about it, and its design."""
    random = np.random.default_rng(seed)
    place = seed % len(SCORES)
    setting = str(random.choice(["plain", "plain", "covariates", "batches", "public", "simulated"]))
    kind, options = SCORES[place]
    inputs = inputs_for(place, setting)
    return cube_of(kind, setting), setting, decide(inputs, random_question(random, inputs, options))


def protocols(design):
    found = [design.protocol, design.even_odds, design.closest, design.fallback, design.unlimited]
    return [protocol for protocol in found if protocol is not None]


def words(seed):
    cube, _, design = case(seed)
    return words_for(cube, design.inputs, design.question, design)


def number(text):
    return float(text.replace(",", ""))


def test_the_questions_meet_every_kind_of_answer():
    designs = [case(seed)[2] for seed in SEEDS]
    assert {"protocol", "budget", "next_stage", "fallback"} <= {design.lead for design in designs}
    assert {"assured", "undecided", "out_of_reach"} <= {design.verdict for design in designs}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_design_obeys_the_rules(seed):
    _, setting, design = case(seed)
    inputs, asked, protocol = design.inputs, design.question, design.protocol
    goal, budget = Goal(asked.target, asked.validate_above), asked.budget or np.inf

    for each in protocols(design):
        paid = 0 if setting in ("public", "simulated") else inputs.pilot.samples
        assert each.new_samples == each.N - paid >= 0
        assert each.cost.total <= budget or each is design.unlimited
        assert each.validation.patients >= 30

    assert (design.verdict == "assured") == (protocol is not None)
    if protocol is not None and goal.exists:
        assert protocol.chance >= asked.assurance
        assert (design.claim.bar, design.claim.patients) == (goal.bar, protocol.validation.patients)
        assert design.claim.within_batches == (setting == "batches")
        assert design.claim.prevalence == asked.prevalence
    if protocol is not None and goal.bar is None:
        assert inputs.lead(protocol.assured) > 0

    if stage := design.next_stage:
        assert design.verdict == "undecided"
        assert stage.cost + asked.fixed_cost <= budget
        assert (design.lead == "next_stage") == (stage.chance > 0.5)
    if design.lead == "budget":
        assert design.unlimited.cost.total > budget
        assert "too small" in words(seed).headline
        assert stage is None
    if in_hand := design.in_hand:
        limited = replace(asked, budget=None, max_N=inputs.pilot.samples)
        cube = case(seed)[0]
        assert decide(inputs_of(cube, limited), limited).protocol.N == in_hand.N
        assert (in_hand.new_samples, in_hand.chance >= asked.assurance) == (0, True)
    if fallback := design.fallback:
        assert fallback.bar in (None, goal.bar) or inputs.lead(fallback.bar) >= 0
        lesser = replace(asked, target=fallback.target, validate_above=fallback.bar)
        assert decide(inputs, lesser).verdict == "assured"
    json.dumps(design.as_record(), allow_nan=False)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_no_study_is_cheaper_or_likelier_than_the_rules_allow(seed):
    """Against every training set and validation size, one by one."""
    design = case(seed)[2]
    asked, protocol = design.question, design.protocol or design.closest
    goal = Goal(asked.target, asked.validate_above)
    if protocol is None or not goal.exists:
        assert design.verdict != "assured" or asked.budget is not None
        return
    costs, chances = [], []
    for offers in Search(design.inputs, asked).offers:
        is_offered = offers.is_eligible[:, None] & (offers.cost <= (asked.budget or 1e300))
        rows, columns = np.nonzero(is_offered)
        costs.append(offers.cost[rows, columns])
        chances.append(offers.chance(goal, rows, columns))
    cost, chance = np.concatenate(costs), np.concatenate(chances)

    assert (design.verdict == "assured") == (chance.max() >= asked.assurance)
    if design.verdict == "assured" and (asked.target is not None or asked.budget is None):
        least = cost[chance >= asked.assurance].min()
        assert protocol.cost.total <= 1.02 * least + 1e-6
        assert protocol.chance > chance[cost <= 1.02 * least].max() - 0.005
    elif chance.max() > 0.05:
        assert protocol.chance > chance.max() - 0.005


@pytest.mark.parametrize("seed", SEEDS[:45])
def test_more_money_never_buys_less(seed):
    design = case(seed)[2]
    start = (design.question.sample_cost or 1) * 60
    bought = []
    for budget in start * 3.0 ** np.arange(5):
        found = decide(design.inputs, replace(design.question, budget=budget))
        protocol = found.protocol
        if protocol is None:
            bought.append(-np.inf)
        elif protocol.chance is None:
            bought.append(design.inputs.sign * protocol.assured)
        else:
            bought.append(protocol.chance)
    assert bought == sorted(bought)


@pytest.mark.parametrize("seed", SEEDS[:45])
@pytest.mark.parametrize("goal", ["target", "validate_above"])
def test_a_higher_goal_never_costs_less(seed, goal):
    """But for the 2% that may be spent on a better chance."""
    design = case(seed)[2]
    inputs, costs = design.inputs, []
    for lead in (-0.15, -0.1, -0.07, -0.04, 0):
        score = max(inputs.pilot_score + inputs.sign * inputs.unit * lead, 0.01)
        asked = replace(design.question, budget=None, **{goal: score})
        found = decide(inputs, asked)
        if found.verdict != "trivial":
            costs.append(found.protocol.cost.total if found.protocol else np.inf)
    assert (1.02 * np.array(costs) >= np.maximum.accumulate(costs or [0])).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_sentence_is_true_of_its_design(seed):
    _, setting, design = case(seed)
    said, asked, proposed = words(seed), design.question, design.proposed
    answer = " ".join([said.headline, *said.details])
    everything = " ".join([answer, said.grant, said.methods])
    assert not re.search(r"[{}]|\b(nan|None|inf)\b|  | [.,]|\.\.|\. [a-z]", everything)
    assert said.headline.endswith(".")

    assert ("stands in for a pilot" in answer) == (setting == "public")
    assert ("simulation" in answer) == (setting == "simulated")
    assert ("adding the genes" in answer) == (setting == "covariates")
    if setting in ("public", "simulated"):
        assert "pilot provides" not in everything
    assert ("we chose" in said.methods.lower().replace("therefore ", "")) == (
        design.lead in ("protocol", "fallback")
    )
    if proposed is None:
        assert "will be locked" not in said.grant
        return

    assert ("of the same 'plate' only" in said.headline) == (setting == "batches")
    assert (f"{100 * (asked.prevalence or 0):g}% of patients" in said.headline) == bool(
        asked.prevalence
    )
    is_enriched = bool(asked.prevalence and proposed.new_samples)
    assert ("have to be sought out" in answer) == is_enriched
    assert ("needs no sequencing" in answer) == (not proposed.reads_genes)
    assert f"{proposed.N:,} samples" in said.headline
    assert f"{proposed.to_recruit:,} new patients" in said.headline
    if asked.sample_cost is not None:
        total = number(re.search(r"whole study costs (?:EUR )?([\d,.]*\d)", said.headline)[1])
        parts = next(line for line in said.details if line.startswith("The cost is"))
        assert sum(map(number, re.findall(r"([\d,.]*\d) (?:fixed|for)", parts))) == total
        assert -1e-6 < total - proposed.cost.total < 1
    if design.lead != "budget":
        assert ("sequencing counts" in said.grant) == proposed.reads_genes
        assert f"trained on {proposed.N:,} samples" in said.grant
        assert f"{proposed.validation.recruited:,} further, consecutive patients" in said.grant
        assert ("confidence limit" in said.grant) == (proposed.bar is not None)


def test_unpenalised_covariates_get_rileys_size():
    cube = cube_of("survival", "covariates", parameters=12)
    asked = Question(target=0.55, model="clinical")
    protocol = decide(inputs_of(cube, asked), asked).protocol
    explained = riley.explained_from_concordance(protocol.estimate, float(cube["event"].mean()))
    assert protocol.is_sized_by_covariates
    assert 2 * cube.sizes["sample"] < protocol.N
    assert pytest.approx(riley.size_for_shrinkage(12, explained), rel=0.3) == protocol.N


def test_too_few_centres_are_named_and_that_many_will_do():
    inputs = inputs_for(0, "plain")
    asked = Question(validate_above=round(inputs.pilot_score - 0.08, 2), sites=1, site_sd=0.08)
    design = decide(inputs, asked)
    assert design.lead == "sites"
    assert decide(inputs, replace(asked, sites=design.fewest_sites)).verdict == "assured"
    assert decide(inputs, replace(asked, sites=design.fewest_sites - 1)).verdict != "assured"


def test_a_rare_disease_is_also_offered_cases_and_controls():
    asked = Question(metric="auc", label="case", prevalence=0.01, validate_above=0.7)
    design = decide(inputs_of(cube_of("classes", "plain"), asked), asked)
    assert design.case_control.validation.patients < design.protocol.validation.patients / 5
    assert design.case_control.chance >= asked.assurance
