"""The planner reads what is typed as it was meant, and refuses what Python refuses."""

import subprocess
from functools import cache

import pytest

from lcurve.analysis.design.decision import decide
from lcurve.analysis.design.from_cube import CubeInputs
from lcurve.errors import InputError
from lcurve.question import OPTIONS, Question
from lcurve.report.page import planner
from lcurve.report.page.form import form_for
from tests.analysis.design_cubes import cube_of
from tests.deploy.tools import require
from tests.report.browsers import in_node

REFUSED = None
# For each control and text: what it means where decimals follow a point, and a comma.
READINGS = {
    "sample_cost": {
        "150,50": (150.5, 150.5),
        "150.50": (150.5, 150.5),
        "4,5": (4.5, 4.5),
        "0,125": (0.125, 0.125),
        " ,5 ": (0.5, 0.5),
        "": (None, None),
        "1,250.75": (1250.75, 1250.75),
        "1.250,75": (1250.75, 1250.75),
        "4.125": (REFUSED, 4125),
        "4.1250": (4.125, 4.125),
        **dict.fromkeys(["1e306", "-5", "€150", "1,2,3", "1 2", "0x10", "."], (REFUSED, REFUSED)),
        **dict.fromkeys(["5%", "1,000,00", "1.000.000.000.001", "k"], (REFUSED, REFUSED)),
    },
    "budget": {
        "60k": (60_000, 60_000),
        "1,5M": (1_500_000, 1_500_000),
        "60,000": (60_000, REFUSED),
        "60.000": (REFUSED, 60_000),
        "60 000": (60_000, 60_000),
        "60\u202f000,5": (60_000.5, 60_000.5),
        "60'000": (60_000, 60_000),
        "1,250,000": (1_250_000, 1_250_000),
        "1.250M": (1_250_000, REFUSED),
        "60m": (REFUSED, REFUSED),
    },
    "target": {
        "0.785": (0.785, 0.785),
        "0,785": (0.785, 0.785),
        "78.5%": (0.785, 0.785),
        "1.125": (1.125, REFUSED),
        "1,125": (REFUSED, 1.125),
    },
    "failure_rate": {
        "10": (0.1, 0.1),
        "7,5 %": (0.075, 0.075),
        "0.1": (REFUSED, REFUSED),
        "0.1%": (0.001, 0.001),
    },
}


@cache
def source():
    return CubeInputs(cube_of("classes", "plain"))


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setattr(planner, "other_questions", lambda *_: [])
    return planner.planner_data(source(), Question())


def test_a_number_is_read_as_it_was_meant_or_refused(data, tmp_path):
    cases = [
        ([name, text, mark], meant)
        for name, texts in READINGS.items()
        for text, meanings in texts.items()
        for mark, meant in zip(".,", meanings, strict=True)
    ]
    read = in_node(tmp_path, data, "numberIn", [given for given, _ in cases])
    for (given, meant), found in zip(cases, read, strict=True):
        assert (REFUSED if isinstance(found, dict) else found) == meant, given
    assert {"refused": "“60,000” can be read in two ways. Write 60000 or 60."} in read


def test_a_kept_scenario_means_the_same_in_another_locale(data, tmp_path):
    typed = {"budget": "60.000", "sample_cost": "4,1250", "target": "0,785", "assurance": "85"}
    there = """(typed) => Object.entries(portable(typed, ","))
      .map(([name, text]) => numberIn(name, text, "."))"""
    assert in_node(tmp_path, data, there, [[typed]]) == [[60_000, 4.125, 0.785, 0.85]]


def scenario_of(data, options):
    """The controls of a report that was made with these options, even if Python refuses them."""
    asked = object.__new__(Question)
    vars(asked).update(vars(Question()) | options)
    form = form_for(data, source().for_question(Question()), asked)
    menus = {name: chosen for name, (_, chosen) in form.menus.items()}
    return form.typed | menus | {"currency": form.currency, "reuse_pilot": form.reuse_pilot}


def python_accepts(options):
    try:
        asked = Question(**options)
        inputs = source().for_question(asked)
        decide(inputs, asked)
    except InputError as refusal:
        # That is found by the search, which the planner repeats, and not by the controls.
        return str(refusal).startswith("No validation set")
    return True


@pytest.mark.slow
def test_the_controls_refuse_what_python_refuses_and_keep_what_it_takes(data, tmp_path):
    of_menus = ("at_specificity", "at_sensitivity", "prevalence", "horizon")
    typed = [
        name for name, it in OPTIONS.items() if it.metadata["allowed"] and name not in of_menus
    ]
    usual = {"target": 0.1, "sample_cost": 10}
    values = (-1, 0, 0.4, 0.5, 1, 1.125, 2, 1e12, 2e12)
    questions = [usual | {name: value} for name in typed for value in values]
    questions += [
        {"target": 0.1, "currency": "EUR"},
        {"target": 0.1, "fixed_cost": 5},
        usual | {"site_cost": 5, "sites": 2},
        usual | {"validate_above": 0.2, "half_width": 0.1},
        usual | {"validation": False, "reuse_pilot": False},
        *(usual | {"validation": False, name: 0.2} for name in ("validate_above", "half_width")),
        usual | {"validation": False, "sites": 3},
        usual | {"validation_sampling": "case-control"},
    ]
    scenarios = [[scenario_of(data, options)] for options in questions]
    read = in_node(tmp_path, data, '(scenario) => questionIn(scenario, ",").asked', scenarios)
    for options, asked in zip(questions, read, strict=True):
        assert ("refused" not in asked) == python_accepts(options), options
        if "refused" not in asked:
            assert asked == vars(Question(metric=asked["metric"], **options))


def test_a_shell_reads_any_label_back_as_one_word(data, tmp_path):
    require("bash")
    labels = ["Her2", "a b", "it's", "$(echo x) `y` *", "a\nb", "Ω\x1b[2J", "\\", "!x", "#", "~"]
    words = in_node(tmp_path, data, "quoted", [[label] for label in labels])
    assert all(word.isprintable() for word in words)
    said = subprocess.check_output(
        ["bash", "-c", rf"printf '%s\0' {' '.join(words)}"], cwd=tmp_path
    )
    assert said.decode().split("\0")[:-1] == labels


def test_a_metric_of_the_users_own_is_planned_for_but_has_no_command(monkeypatch, tmp_path):
    def hits(truth, prediction):
        return (truth == prediction).mean()

    monkeypatch.setattr(planner, "other_questions", lambda *_: [])
    data = planner.planner_data(source(), Question(metric=hits, target=0.685))
    answer = """(scenario) => {
      const { inputs, asked } = questionIn(scenario, ".");
      return [wordsFor(inputs, asked, decide(inputs, asked)).headline, commandFor(inputs, asked)];
    }"""
    ((headline, command),) = in_node(
        tmp_path, data, answer, [[scenario_of(data, {"target": 0.685})]]
    )
    assert "hits of at least 0.685" in headline
    assert command is None
