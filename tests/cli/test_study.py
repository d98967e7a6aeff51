"""From files to the report in one command, on the user's cohort and on the demo's."""

import re

import pandas as pd
import pytest

import lcurve
from lcurve.cli import demo
from lcurve.cli.demo_cohort import DemoCohort
from lcurve.cohort.settings import Data
from lcurve.question import OPTIONS
from lcurve.report.page import document
from lcurve.report.page.sections import Evidence
from lcurve.studies import beginning
from lcurve.sweep import starter
from lcurve.text import flag
from tests.support.sweeps import tables

STUDY = ("study", "counts.tsv", "--samples", "samples.tsv", "--label", "label")


@pytest.fixture(autouse=True)
def _quick(study, client, monkeypatch):
    """The page has tests of its own, and takes longer than these sweeps."""
    monkeypatch.chdir(study.folder)
    monkeypatch.setattr(document, "evidence_for", lambda *_: Evidence("", []))
    monkeypatch.setattr(document, "_planner", lambda *_: document._NO_PLANNER)
    monkeypatch.setattr(beginning, "FOLDS", 4)
    monkeypatch.setattr(starter, "_MODELS", {"ridge": "ridge"})
    with client.as_current():
        yield


def test_study_runs_resumes_and_takes_a_larger_pilot(cli, study):
    settings = {"classes": 2, "repeats": 1, "batches": 1, "effect": 1.5}
    study.write_cohort(*tables(n_samples=60, **settings))
    first = cli(*STUDY, "--sample-cost", 100)
    assert first.status == 0
    assert "the same command resumes" in first.out
    assert " gone, 00:00 left" in first.err
    assert "What each budget buys" in " ".join(first.out.split())
    assert lcurve.open("lcurve-study")["model"].values.tolist() == ["ridge", "shuffled"]

    asked = ("--metric", "sensitivity", "--at-specificity", 0.9, "--target", 0.6)
    again = cli(*STUDY, *asked, "--class", "class2")
    assert "0 cells computed" in again.out
    assert cli("design", "lcurve-study", *asked, "--label", "class2").out in again.out
    assert "sensitivity for class2" in (study.folder / "lcurve-study/report.html").read_text()

    tables(n_samples=60, **settings)[0][:-1].to_csv("other.tsv", sep="\t")
    other = cli("study", "other.tsv", *STUDY[2:])
    assert (other.status, "another matrix" in other.err) == (2, True)

    study.write_cohort(*tables(n_samples=90, **settings))
    grown = " ".join(cli(*STUDY).out.split())
    assert "Stage 2 begins" in grown
    assert "The earlier question stands: --metric sensitivity" in grown
    assert "stage 1 forecast" in grown
    assert "this one lacks" in cli("design", "lcurve-study", "--budget", 900).out
    stored = cli("design", "lcurve-study").out
    assert stored.startswith("The earlier question stands")
    assert stored.endswith(cli("design", "lcurve-study", *asked, "--class", "class2").out)
    assert lcurve.open("lcurve-study")["N"].max() == 72


def test_the_help_starts_with_the_options_that_matter_and_has_each_once(cli):
    text = cli("study", "--help").out
    flags = re.findall(r"(?m)^  (?:-o, )?(--[a-z-]+)", text)
    assert flags[:5] == ["--samples", "--label", "--output", "--validate-above", "--target"]
    keys = {*Data.model_fields, *OPTIONS, "class", "output", "workers", "overwrite", "help"}
    assert sorted(flags) == sorted(map(flag, keys - {"matrix"}))


@pytest.mark.parametrize(
    "mistake", [("--million-reads-cost", 4), ("--metric", "r2"), ("--target", 80)]
)
def test_a_bad_question_is_refused_before_anything_runs(cli, study, mistake):
    assert cli(*STUDY, *mistake).status == 2
    assert not (study.folder / "lcurve-study").exists()


def test_a_class_that_the_cohort_lacks_is_refused_before_the_sweep(cli, study):
    outcome = cli(*STUDY, "--metric", "ppv", "--class", "clas1")
    assert "Did you mean 'class1'" in outcome.err
    assert not (study.folder / "lcurve-study/results.zarr").exists()


@pytest.mark.slow
def test_the_demo_plays_its_study_to_the_end(cli, study, monkeypatch):
    monkeypatch.setattr(beginning, "FOLDS", 4)
    for module in (starter, beginning):
        monkeypatch.setattr(module, "starter_depths", lambda *_: ["100k"])
    outcome = cli("demo", "shown")
    assert outcome.status == 0, outcome.err

    played, pilot = lcurve.open_study("shown"), lcurve.open("shown/stages/1")
    trained_on = set(played.cube["group"].values)
    assert len(set(pilot["group"].values)) == 150
    assert set(pilot["group"].values) < trained_on
    assert f"stage 1 forecast {played.stages.loc[2, 'forecast']:.3f}" in " ".join(
        outcome.out.split()
    )

    model = lcurve.load_model("shown/model.lcurve")
    assert model.about.fingerprint == played.cube.attrs["fingerprint"]
    assert model.claim.bar == demo.QUESTION["validate_above"]
    validated = pd.read_csv("shown/data/validation.tsv", sep="\t")["patient"]
    assert validated.is_unique
    assert trained_on.isdisjoint(validated)
    patients_left = len(DemoCohort(study.folder / "shown").patients) - len(trained_on)
    assert len(validated) == min(model.claim.patients, patients_left)
    assert (study.folder / "shown/curves.png").read_bytes().startswith(b"\x89PNG")
    assert (study.folder / "shown/validation.html").exists()


def test_the_demo_spares_a_folder_with_another_sweep(cli, study):
    before = study.file.read_text()
    assert (cli("demo", ".").status, study.file.read_text()) == (2, before)
