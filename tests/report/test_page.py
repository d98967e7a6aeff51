"""The report: what it says. `test_planner` opens it in a browser."""

import html
import json
import re

import numpy as np
import pytest

from lcurve.analysis.design.designs import choose_design
from lcurve.question import Question
from lcurve.report.methods_paragraph import methods_paragraph, references
from lcurve.report.page import planner, sections
from lcurve.report.page.caveats import caveats
from lcurve.report.page.document import report_html
from lcurve.store.schema import Status
from tests.report.cubes import (
    LDA,
    SPLITS,
    cohort,
    of_scheme,
    pilot,
    sweep,
    unfinished,
)


@pytest.fixture
def words(monkeypatch):
    """A report's text. Its figures are built but not rendered, which takes most of the time."""
    monkeypatch.setattr(sections, "svg_uri", lambda figure: "")
    monkeypatch.setattr(planner, "other_questions", lambda *_: [])

    def of(cube, **question):
        body = (
            report_html(cube, Question(**question)).partition("<main>")[2].partition("</main>")[0]
        )
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    return of


def test_report_mid_run_says_so_first_and_in_the_methods(words):
    cube = unfinished(pilot().sel(model=["lda", "nsc"]), fold=[3, 4, 5])
    text = words(unfinished(cube, Status.FAILED, "MemoryError: <none>", model="nsc"))
    top = text.partition("Learning curves")[0]
    assert "Only 24 of 96 cells are done: 24 pending and 48 failed." in top
    assert "48 cells of nsc failed, first at N = 18, 500 reads, fold 0: MemoryError: <none>" in text
    assert "Means rest on the 24 of 96 planned fits" in text


@pytest.mark.parametrize("scheme", SPLITS)
def test_report_describes_each_scheme(words, scheme):
    text = words(of_scheme(scheme), target=0.99)
    described = {
        "kfold": "stratified 3-fold cross-validation",
        "loo": "leave-one-out cross-validation (30 folds)",
        "batch": "leaving out one batch at a time",
        "external": "the 30 samples of an external cohort",
    }
    assert described[scheme] in text
    assert "Undecided" in text or "Out of reach" in text
    assert not {"nan", "inf", "None"} & set(text.split())


def test_caveats_name_what_applies_and_nothing_else():
    matrix = cohort(60)
    labels = np.where(np.arange(60) < 2, "", matrix.label.values).astype(object)
    shallow = int((matrix.expression.sum("gene")[2:] < 80_000).sum())
    cube = sweep(
        matrix.assign_coords(label=("sample", labels)),
        N=["max"],
        depth=[100, "80k", "full"],
        split={"folds": 2},
        models={"lda": LDA},
    )
    assert "Grid edges" not in dict(caveats(cube))
    cube["grid_edge"].loc[{"fold": 0}] = True

    found = dict(caveats(cube))

    assert f"{shallow} of 58 had fewer than 80k reads" in found["Shallow libraries"]
    assert "all fits at 100 reads" in found["Low-depth normalisation"]
    assert "3 of 6 fits of lda" in found["Grid edges"]
    assert any("2 samples" in text for topic, text in caveats(cube) if topic == "Input")
    assert "Unfinished" not in found


def test_methods_follow_the_sweep_and_cite_only_what_it_used():
    paragraph = methods_paragraph(pilot())
    for fact in (
        "240 samples",
        "6 stratified random hold-out sets of about 60 samples",
        "18, 36, 72 and 180 samples",
        "thinned to 500 reads",
        "the top 8 features by ANOVA F",
    ):
        assert fact in paragraph
    authors = [entry.split()[0] for entry in references(paragraph)]
    assert authors == ["Anders", "Mer", "Nadeau", "Tibshirani", "Wilson"]


def test_values_that_are_not_counts_get_no_word_of_reads(words):
    cube = of_scheme("kfold").copy(deep=True)
    cube["reads"][:] = np.nan
    cube.attrs["cohort"] = json.dumps(json.loads(cube.attrs["cohort"]) | {"values": "ready"})
    text = words(cube).partition("Versions and checksums")[0]
    assert text.startswith("Samples needed to predict")
    assert not {"reads", "thinned", "depth"} & set(re.findall("[a-z]+", text.lower()))


def test_a_cube_of_controls_still_gets_its_curves(words):
    text = words(pilot().sel(model=["shuffled"], depth=[np.inf]))
    assert "No design The cube holds only control models" in text
    assert "Learning curves, as measured" in text


def test_batches_that_leave_nothing_to_compare_get_the_reason_and_no_empty_figure(words):
    cube = pilot().sel(model=["lda"], depth=[np.inf])
    text = words(cube.assign(batch=cube.truth), target=0.8)
    assert "No learning curve is shown" in text
    assert "undefined" not in text
    assert "Save as SVG" not in text


def test_the_evidence_is_for_the_designs_model_size_and_depth():
    asked = Question(target=0.8, sample_cost=1, million_reads_cost=4000, model="nsc")
    design = choose_design(pilot(), asked)
    study = design.proposed
    evidence = sections.evidence_for(pilot(), design.inputs, asked, design)
    assert f"a target of 0.8. That question's study trains nsc on {study.N} " in evidence.subject

    (forecast,) = (each for each in evidence.sections if each.anchor == "forecast")
    rows = forecast.answers[0].rows.set_index(["model", "N", "depth"])
    assert rows.loc[("nsc", study.N, study.depth), "estimate"] == pytest.approx(study.estimate)
    drawn = forecast.pictures[0].ax.lines[2].get_xydata()[-1]
    assert study.depth < np.inf
    assert drawn[1] == pytest.approx(rows.loc[("nsc", drawn[0], 500), "estimate"])


def test_only_findings_that_the_design_does_not_allow_for_stand_beside_the_verdict(words):
    found = [
        {"kind": "batch", "sentence": "Day follows it (strength 0.41).", "column": "day"},
        {"kind": "library_size", "sentence": "Depth follows it.", "depth": 860},
        {"kind": "outliers", "sentence": "Some lie far out."},
    ]
    cube = pilot().sel(model=["lda"], depth=[500]).assign_attrs(findings=json.dumps(found))
    first_screen, _, rest = words(cube, target=0.8).partition("For the grant")
    assert "Day follows it." in first_screen
    for sentence in ("Depth follows it.", "Some lie far out."):
        assert sentence in rest
        assert sentence not in first_screen
