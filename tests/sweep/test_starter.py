import tomllib

import numpy as np
import pytest

import lcurve
from lcurve.sweep.depth_ladder import depth_ladder
from lcurve.sweep.plan import make_plan
from tests.support.sweeps import tables

INIT = ("init", "counts.tsv", "--samples", "samples.tsv", "--label", "label")


@pytest.fixture(autouse=True)
def _inside(study, monkeypatch):
    monkeypatch.chdir(study.folder)


@pytest.mark.parametrize("cohort", [{}, {"n_samples": 400, "classes": [30, 30, 1], "repeats": 1}])
def test_init_writes_a_sweep_that_can_run(cli, study, cohort):
    study.write_cohort(*tables(depth=1e4, **cohort))
    assert cli(*INIT, "--whole-assay", "-o", "plans/first.toml").status == 0
    plan = make_plan(lcurve.Sweep.from_file("plans/first.toml"))
    assert len(plan.sizes) >= 4
    assert len(plan.depths) == 4 and plan.depths[-2] in (2000, 5000)
    assert plan.sweep.data.group == (None if cohort else "patient")


def test_init_asks_for_no_depth_without_counts(cli, study):
    matrix, sheet = tables()
    study.write_cohort(1e6 * matrix / matrix.sum(), sheet)
    study.file.unlink()
    assert cli(*INIT).status == 0
    written = tomllib.loads(study.file.read_text())
    assert (written["depth"], written["data"]["values"]) == (["full"], "linear")


@pytest.mark.parametrize(
    ("outcome", "flags", "models"),
    [
        ("response", "--response response", {"ridge", "enet", "clinical"}),
        ("survival", "--time time --event event", {"ridge", "enet", "clinical"}),
    ],
)
def test_init_suits_the_outcome_and_adds_a_clinical_model(cli, outcome, flags, models):
    cli("simulate", "--outcome", outcome, "--covariates", "--samples", 80, "--genes", 20)
    covariates = ("--covariates", "age", "--covariates", "stage")
    assert cli("init", "cohort.zarr", *flags.split(), *covariates, "-o", "a.toml").status == 0
    plan = make_plan(lcurve.Sweep.from_file("a.toml"))
    assert (set(plan.axes["model"]), list(plan.cohort.covariates)) == (models, ["age", "stage"])
    assert plan.sweep.models["clinical"].inputs == ["covariates"]


def test_init_keeps_an_existing_file(cli, study):
    study.file.unlink()
    cli(*INIT)
    before = study.file.read_text()
    outcome = cli(*INIT)
    assert (outcome.status, study.file.read_text()) == (2, before)
    assert "--overwrite" in outcome.err


@pytest.mark.parametrize("whole", [1, 100])
def test_init_has_relative_abundances_logged(cli, study, whole):
    matrix, sheet = tables()
    matrix = matrix.astype(float) ** 3
    study.write_cohort(whole * matrix / matrix.sum(), sheet)
    assert cli(*INIT, "-o", "found.toml").status == 0
    assert make_plan(lcurve.Sweep.from_file("found.toml")).cohort.kind == "proportions"
    assert cli(*INIT, "--values", "ready", "-o", "told.toml").status == 0
    assert make_plan(lcurve.Sweep.from_file("told.toml")).cohort.kind == "ready"


def test_init_keeps_rare_genes_of_a_transcriptome_from_the_filter(cli, study):
    study.write_cohort(*tables(n_genes=2001))
    assert cli(*INIT, "-o", "wide.toml").status == 0
    models = lcurve.Sweep.from_file("wide.toml").models
    assert {model.select["prior_cpm"] for model in models.values()} == {1}


@pytest.mark.parametrize("n_genes", [0, 10, 900, 25_000, 1e7])
def test_the_ladder_has_three_round_depths_that_libraries_reach(n_genes):
    for deepest in np.geomspace(1, 1e9, 50):
        depths = depth_ladder(n_genes, deepest)
        assert depths == sorted(set(depths))
        assert all(depth <= deepest / 2 and str(depth).rstrip("0") in "125" for depth in depths)
        assert len(depths) == 3 if deepest > 2000 and n_genes else len(depths) <= 3
