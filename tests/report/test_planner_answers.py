"""The planner's scripts give Python's words, for random questions about every outcome."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.analysis.design.frontier import frontier_of, round_steps
from lcurve.errors import InputError
from lcurve.question import Question
from lcurve.report.page.planner import planner_data
from lcurve.report.verdicts import words_for
from tests.analysis.design_cubes import cube_of, random_question
from tests.analysis.known_curves import known_cube, rising
from tests.report.browsers import in_node

QUESTIONS = 25
ANSWER = """(metric, prevalence, asked) => {
  const inputs = inputsOf(data.metrics[metric].prevalences[prevalence]);
  const design = hasGoal(asked) ? decide(inputs, asked) : null;
  const steps = hasGoal(asked) ? [] : roundSteps(frontierOf(inputs, asked));
  // Whatever the verdict, the chart and the table of costs can be made.
  const points = chartOf(inputs, asked, design)?.lines.flatMap((line) => line.points) ?? [];
  if (!points.flat().every(Number.isFinite)) throw new Error("The chart has a gap.");
  if (design) partsTable(design);
  return { ...wordsFor(inputs, asked, design), budgets: steps.map(costOf) };
}"""


def with_depths():
    """Three classes, repeated patients, two models and several depths."""
    surfaces = {"good": rising, "poor": lambda N, reads: rising(N, reads) - 0.04}
    cube = known_cube(surfaces, cases=(90, 60, 40), repeats=2, depth=(1e4, 1e5, np.inf), folds=8)
    described = {
        "models": {name: {"method": "ridge"} for name in surfaces},
        "sweep": {"data": {}},
        "cohort": {"label": "subtype"},
        "findings": [],
    }
    return cube.assign_attrs({name: json.dumps(value) for name, value in described.items()})


CUBES = {
    "depths": with_depths,
    "classes": lambda: cube_of("classes", "batches"),
    "response": lambda: cube_of("response", "public"),
    "survival": lambda: cube_of("survival", "covariates", parameters=6),
}


def python_says(source, asked):
    try:
        inputs = source.for_question(asked)
        design = decide(inputs, asked) if asked.has_goal else None
        steps = [] if asked.has_goal else round_steps(frontier_of(inputs, asked, asked.assurance))
    except InputError:
        return "refused"
    words = asdict(words_for(source.cube, inputs, asked, design))
    return words | {"budgets": [choice.cost for choice in steps]}


@pytest.mark.slow
@pytest.mark.parametrize("name", CUBES)
def test_the_planner_answers_as_python_does(name, tmp_path):
    source, random = CubeInputs(CUBES[name]()), np.random.default_rng(list(CUBES).index(name))
    embedded = planner_data(source, Question())
    questions, expected = [], []
    for number in range(QUESTIONS):
        metric = int(random.integers(len(embedded["metrics"])))
        prevalence = int(random.integers(len(embedded["metrics"][metric]["prevalences"])))
        options = embedded["metrics"][metric]["prevalences"][prevalence]["options"]
        options = {key: value for key, value in options.items() if value is not None}
        asked = random_question(random, source.for_question(Question(**options)), options)
        if number % 8 == 0:
            asked = replace(asked, target=None, validate_above=None, budget=None)
        if number % 5 == 0:
            asked = replace(asked, model=embedded["models"][0][0], reuse_pilot=False)
        questions.append((metric, prevalence, vars(asked)))
        expected.append(python_says(source, asked))

    answers = in_node(tmp_path, embedded, ANSWER, questions)
    for question, said, wanted in zip(questions, answers, expected, strict=True):
        assert ("refused" if "refused" in said else said) == wanted, question
    assert len({each["title"] for each in expected if each != "refused"}) >= 3
