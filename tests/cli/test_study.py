"""From files to the report in one command, on the user's cohort and on the demo's."""

import re

import pytest

import lcurve
from lcurve.cli import demo
from lcurve.cohort.settings import Data
from lcurve.question import OPTIONS
from lcurve.report.page import document
from lcurve.studies import beginning
from lcurve.sweep import starter
from lcurve.text import flag
from tests.support.sweeps import tables

STUDY = ("study", "counts.tsv", "--samples", "samples.tsv", "--label", "label")


@pytest.fixture(autouse=True)
def _quick(study, client, monkeypatch):
    """The page has tests of its own, and takes longer than these sweeps."""
    monkeypatch.chdir(study.folder)
    monkeypatch.setattr(document, "sections", lambda *_: [])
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
    assert "This should take about" in first.out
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


def test_the_demo_gives_a_verdict_and_then_checks_its_forecast(cli, study, monkeypatch):
    for name, text in demo.SWEEPS.items():
        shorter = text.replace("folds = 20", "folds = 3").replace('"10k", "100k", "full"', '"100k"')
        shorter = (
            shorter[: shorter.index("[models.enet]")] + shorter[shorter.index("[models.nsc]") :]
        )
        monkeypatch.setitem(demo.SWEEPS, name, shorter)
    outcome = cli("demo", "shown")
    pilot, everyone = lcurve.open("shown"), lcurve.open("shown/everyone")
    assert outcome.status == 0
    assert len(set(pilot["group"].values)) == 150
    assert set(pilot["sample"].values) < set(everyone["sample"].values)
    assert pilot.lcurve.design(**demo.QUESTION)["verdict"][0] in outcome.out.lower().replace(
        " ", "_"
    )
    assert f"{everyone.lcurve.summary(N=480)['estimate'].item():.3f}" in outcome.out
    assert (study.folder / "shown/curves.png").read_bytes().startswith(b"\x89PNG")
    assert (study.folder / "shown/report.html").exists()


def test_the_demo_spares_a_folder_with_another_sweep(cli, study):
    before = study.file.read_text()
    assert (cli("demo", ".").status, study.file.read_text()) == (2, before)
