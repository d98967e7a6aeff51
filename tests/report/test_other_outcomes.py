"""A number and a time to an event, with covariates: every command, figure and the report."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import stats

import lcurve
from lcurve.cli.results import FIGURES, FITS, PLANNING, SCORES
from lcurve.errors import InputError
from lcurve.report.figures.style import panel
from lcurve.runner.in_memory import run_in_memory

KEYS = {"response": {"response": "response"}, "survival": {"time": "time", "event": "event"}}
TARGETS = {"response": 0.3, "survival": 0.65}
NOT_FOR_THESE = {"confusion", "misclassified", "calibration", "classes", "above-chance"}
NEED_MORE = {"tolerance", "vary", "smallest"}


@cache
def pilot(outcome):
    genes = {"n_genes": 30, "informative": 10, "effect": 0.8}
    cohort = lcurve.simulate(
        n_samples=200, outcome=outcome, covariates=True, covariate_effect=0.8, **genes
    )
    enet = {"method": "elastic_net", "params": {"l1_ratio": 0.5, "cv": 3}}
    return run_in_memory(
        lcurve.Sweep(
            data={"matrix": cohort, "covariates": ["age", "stage"], **KEYS[outcome]},
            N=[32, 64, "max"],
            depth=["1k", "full"],
            split={"folds": 5},
            models={"enet": enet, "clinical": enet | {"inputs": ["covariates"]}},
        )
    )


@pytest.mark.parametrize("outcome", KEYS)
def test_every_command_answers_or_says_why_not(cli, monkeypatch, outcome):
    monkeypatch.setattr("lcurve.api.open_cube", lambda _: pilot(outcome))
    arguments = {"compare": ["enet", "clinical"], "design": ["--target", TARGETS[outcome]]}
    for command in {*PLANNING, *SCORES, *FITS} - {"report", "plot"} - NEED_MORE:
        done = cli(command, "run", *arguments.get(command, ()))
        assert done.status == (2 if command in NOT_FOR_THESE else 0), (command, done.err)
        assert not {"nan", "inf", "None", "<NA>"} & set(done.out.split()), command


@pytest.mark.parametrize("outcome", KEYS)
def test_every_figure_draws_or_says_why_not(outcome):
    for kind in FIGURES.keys() - {"overview"} - NEED_MORE:
        draw = getattr(pilot(outcome).lcurve, FIGURES[kind])
        options = {"target": TARGETS[outcome]} if kind == "chance" else {}
        if kind in NOT_FOR_THESE or (kind, outcome) == ("roc", "response"):
            with pytest.raises(InputError):
                draw(ax=panel())
        else:
            assert draw(ax=panel(), **options).has_data(), kind


def test_survival_is_drawn_lower_for_higher_risk():
    lowest, _, highest = pilot("survival").lcurve.plot_predictions(ax=panel()).lines
    time = np.median(pilot("survival").time)
    assert np.interp(time, *highest.get_data()) < np.interp(time, *lowest.get_data()) - 0.3


def test_a_survival_design_counts_events():
    cube = pilot("survival")
    row = cube.lcurve.design(target=0.7, model="enet").set_index("basis").loc["assured"]
    samples, events = cube.sizes["sample"], int(cube.event.sum())
    assert abs(row["cases_event"] * samples - events * row["N"]) <= samples / 2
    usual, rare = (cube.lcurve.validation_size(prevalence=share) for share in (None, 0.1))
    assert rare["events"].item() == round(0.1 * rare["samples"].item())
    assert rare["samples"].item() > 2 * usual["samples"].item()


def test_validation_for_a_number_gives_the_precision_asked_for():
    sized = pilot("response").lcurve.validation_size(metric="rmse", half_width=0.05)
    patients, rmse = sized["samples"].item(), sized["estimate"].item()
    # The RMSE of normal errors has a standard error of RMSE / √(2n).
    assert stats.norm.ppf(0.975) * rmse / np.sqrt(2 * patients) == pytest.approx(0.05, rel=0.25)


def test_the_clinical_model_pays_for_no_reads():
    for model in ("clinical", "enet"):
        rows = pilot("response").lcurve.frontier(
            sample_cost=100, million_reads_cost=1e4, model=model
        )
        assert set(rows["training_cost"] == 100 * rows["N"]) == {model == "clinical"}


@pytest.mark.parametrize("outcome", KEYS)
def test_the_report_says_what_the_genes_add_and_at_what_cost(tmp_path, outcome):
    cube, prices = pilot(outcome), {"sample_cost": 100}
    cube.lcurve.report(tmp_path / "report.html", target=TARGETS[outcome], **prices)
    text = re.sub("<[^>]*>", " ", (tmp_path / "report.html").read_text().partition("</main>")[0])
    row = cube.lcurve.added_value(depth="full", **prices).iloc[0]
    assert f"by {row['difference']:+.3f}" in text
    samples = row[["clear_from", "would_take"]].dropna().item()
    assert re.search(rf" {samples:,} (training )?samples, which cost {100 * samples:,}\.", text)
    assert "together with age and stage" in text
