"""A design in words: its verdict with what to do, the details, a paragraph for a grant, methods.

The sentences are in `templates/verdicts.toml`, and the facts that fill them in `design_facts.py`.
The report's planner fills the same sentences.
"""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

import xarray as xr

from lcurve.analysis.design.inputs import Inputs
from lcurve.analysis.design.result import Design
from lcurve.analysis.findings import findings
from lcurve.cohort.inspect.findings import Finding
from lcurve.question import Question
from lcurve.report import design_facts
from lcurve.report.design_facts import Facts
from lcurve.report.wording import scope_sentence

RULES = tomllib.loads((files("lcurve.report") / "templates/verdicts.toml").read_text("utf-8"))
_PLACEHOLDER = re.compile(r"\{([\w.]+)\}")


@dataclass(frozen=True)
class Words:
    title: str
    headline: str
    details: list[str]
    grant: str
    methods: str = ""


def words_for(cube: xr.Dataset, inputs: Inputs, asked: Question, design: Design | None) -> Words:
    """For a design or, if the question has no goal, for what the pilot shows."""
    facts = design_facts.of_cohort(cube, inputs) | design_facts.of_metric(cube, inputs, asked)
    facts |= design_facts.of_question(cube, inputs, asked)
    answer = fill(RULES["goal"], facts | design_facts.of_goal(asked.target, asked.validate_above))
    if design is not None:
        answer |= design_facts.of_design(design)
        for name, study in design_facts.of_studies(cube, design).items():
            phrases = fill(RULES["study"], fill(RULES["goal"], facts | study))
            answer |= {f"{name}.{key}": phrase for key, phrase in phrases.items()}

    phrases = fill(RULES["answer"], answer)
    return Words(
        title=phrases["title"],
        headline=phrases["headline"].strip(),
        details=[line.strip() for line in phrases["details"].split("\n") if line.strip()],
        grant=phrases["grant"].strip(),
        methods=phrases["methods"].strip(),
    )


def fill(rules: list[list[str]], facts: Facts) -> Facts:
    """The facts, and the phrases that the rules make of them.

    >>> fill([["say", "!b", "{a}!"], ["say", "", "{b}?"]], {"a": "{b}", "b": None})["say"]
    '{b}!'
    """
    known = {name: fact for name, fact in facts.items() if fact or fact == ""}
    for phrase, conditions, text in rules:
        needs = [*conditions.split(), *_PLACEHOLDER.findall(text)]
        if all((need.lstrip("!") in known) != need.startswith("!") for need in needs):
            filled = _PLACEHOLDER.sub(lambda found: known[found[1]], text)
            known[phrase] = known.get(phrase, "") + filled
    return known


def other_findings(cube: xr.Dataset, inputs: Inputs) -> list[Finding]:
    """What inspection found in the cohort, but for what the verdict itself says."""
    return [found for found in findings(cube) if found.sentence not in inputs.confounded]


def beside_the_answer(cube: xr.Dataset, inputs: Inputs) -> list[str]:
    weighty = [found.sentence for found in other_findings(cube, inputs) if not found.is_minor]
    return [*weighty, scope_sentence(cube)]
