"""Each verdict says what to do, with what inspection found and the scope beside it."""

import json

import numpy as np
import pytest

import lcurve.accessor  # noqa: F401 - registers cube.lcurve
from lcurve.question import Question
from lcurve.report.page import sections
from lcurve.report.page.document import report_html
from tests.report.cubes import LDA, cohort, pilot, sweep


def said(cube, **question):
    return " ".join(str(cube.lcurve.explain.design(sample_cost=100, **question)).split())


def with_finding(kind, sentence):
    return pilot().assign_attrs(findings=json.dumps([{"kind": kind, "sentence": sentence}]))


def test_an_assured_design_gives_the_whole_cost_and_every_recall():
    row = pilot().lcurve.design(target=0.8, sample_cost=100).iloc[1]
    text = said(with_finding("batch", "Plates matter."), target=0.8)
    assert text.startswith(f"Assured. To reach an accuracy of at least 0.8, train on {row['N']} ")
    assert f"The whole study costs {row['cost']:,.0f}, for " in text
    for name in pilot().label.values:
        assert f"{name} {row[f'recall_{name}']:.0%}" in text
    assert "Plates matter. The results are for new samples" in text


def test_an_undecided_pilot_is_told_what_to_collect():
    table = pilot().lcurve.design(target=0.96, sample_cost=100)
    row = table.set_index("basis").loc["next"]
    assert row["cost"] == 100 * (row["N"] - 240) == 100 * row.filter(like="new_cases").sum()
    assert (
        f"collect {row['new_samples']} more samples ({row['new_cases_class1']} class1, "
    ) in said(pilot(), target=0.96)


def test_a_target_out_of_reach_is_given_one_that_is_assured():
    text = said(pilot(), target=0.999, max_N=400)
    best = float(text.partition("assured. To reach an accuracy of at least ")[2].partition(",")[0])
    assert text.startswith("Out of reach.")
    assert said(pilot(), target=best, max_N=400).startswith("Assured.")
    assert not said(pilot(), target=best + 0.01, max_N=400).startswith("Assured.")


def test_the_budget_that_is_named_is_enough():
    text = said(pilot(), target=0.8, budget=500, half_width=0.05)
    needed = float(
        text.partition("The whole study costs ")[2].partition(", for")[0].replace(",", "")
    )
    assert "The budget of 500 is too small" in text
    assert said(pilot(), target=0.8, budget=needed, half_width=0.05).startswith("Assured.")


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        ({"target": 0.5}, "it scores 0.5. Ask for a better score"),
        ({"target": 0.9, "metric": "recall", "label": "class1"}, "at_specificity=0.9"),
    ],
)
def test_a_trivial_target_gets_no_design(question, advice):
    assert advice in said(pilot(), **question)
    assert pilot().lcurve.design(**question)["N"].isna().all()


@pytest.mark.parametrize("goal", [{"target": 0.8}, {}])
def test_a_confounded_pilot_gets_no_design_and_no_planner(monkeypatch, goal):
    monkeypatch.setattr(sections, "svg_uri", lambda figure: "")
    cube = with_finding("confounded", "Mix the plates.").sel(model=["lda"], depth=[np.inf])
    text = said(cube, budget=1e5)
    assert text.startswith("Confounded.")
    assert text.count("Mix the plates.") == 1
    assert cube.lcurve.explain.frontier().heading.startswith("Confounded.")
    page = report_html(cube, Question(**goal))
    assert "Mix the plates." in page
    assert "<form" not in page


def test_a_size_that_groups_cannot_fill_is_shown_as_what_it_is():
    cube = sweep(cohort(60, batches=1), N=[24, "max"], split={"folds": 2}, models={"lda": LDA})
    cube["n_train"].loc[{"N": 24}] = 15
    assert "24 (15 used)" in str(cube.lcurve.explain.summary())
    assert cube.lcurve.plot(ax=sections.panel()).lines[0].get_xdata()[0] == 15
