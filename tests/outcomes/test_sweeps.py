"""Each outcome from the sheet to its scores."""

import numpy as np
import pandas as pd
import pytest

import lcurve.accessor
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.plan import make_plan
from tests.support.sweeps import assert_same_cube

KEYS = {name: {key: key for key in kind.keys} for name, kind in OUTCOMES.items()}
SELECTING = {"method": "elastic_net", "select": {"method": "anova", "count": 10}}


def sweep_of(cohort, outcome, models, *, N=("max",), folds=8, **data):
    data = {"matrix": cohort, "group": "patient", "batch": False, **KEYS[outcome], **data}
    return lcurve.Sweep(N=N, data=data, split={"folds": folds}, models=models)


def plan_of(columns, **keys):
    random = np.random.default_rng(0)
    sheet = pd.DataFrame(columns, [f"s{i:02}" for i in range(40)])
    matrix = pd.DataFrame(random.poisson(50, (12, 40)), list("abcdefghijkl"), sheet.index)
    data = {"matrix": matrix, "samples": sheet, "group": False, **keys}
    return make_plan(lcurve.Sweep(N=["max"], data=data, models={"m": {"method": "elastic_net"}}))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_noise_with_supervised_selection_and_repeated_patients_scores_at_chance(outcome):
    def score(draw, group):
        cohort = lcurve.simulate(
            n_samples=300, n_genes=300, outcome=outcome, effect=0, repeats=3, draw=draw
        )
        cube = run_in_memory(sweep_of(cohort, outcome, {"m": SELECTING}, folds=5, group=group))
        metric = OUTCOMES[outcome].ranking_metric
        return cube.lcurve.summary(metric)["estimate"].item() - cube.lcurve.baseline(metric)

    # One cohort's AUC has an SD of about 0.08, so this is two standard errors.
    assert np.mean([score(draw, "patient") for draw in range(5)]) < 0.07
    # The same cohorts do leak when a patient's samples are split.
    assert score(0, False) > 0.1


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_genes_add_to_the_covariates_only_what_they_do_not_echo(outcome):
    def added(echo, effect):
        cohort = lcurve.simulate(
            n_samples=300, n_genes=40, informative=20, outcome=outcome, effect=1, covariates=True,
            covariate_effect=effect, echo=echo,
        )  # fmt: skip
        enet = {"method": "elastic_net"}
        models = {"both": enet, "clinical": enet | {"inputs": ["covariates"]}}
        sweep = sweep_of(cohort, outcome, models, N=[100, "max"], covariates=["age", "stage"])
        return (
            run_in_memory(sweep).lcurve.added_value(metric=OUTCOMES[outcome].ranking_metric).iloc[0]
        )

    echoing, telling = added(echo=1, effect=1), added(echo=0, effect=0.3)
    assert pd.isna(echoing["clear_from"])
    assert echoing["difference"] < 0.03
    assert (telling["model"], telling["clinical"]) == ("both", "clinical")
    assert telling["lower"] > 0
    assert telling["clear_from"] in (100, 270)


TIMES = np.arange(40.0)
EVENTS = np.arange(40) % 2
SURVIVAL = {"time": "t", "event": "e"}


def test_times_of_zero_work_and_samples_without_an_outcome_are_left_out():
    plan = plan_of({"t": [*TIMES[:38], "NA", 5], "e": [*1 - EVENTS[:39], ""]}, **SURVIVAL)
    assert plan.cohort.y[0].tolist() == (True, 0)
    assert len(plan.cohort.y) == 38
    assert any("Left out 2 samples" in note for note in plan.notes)
    assert run_in_memory(plan.sweep)["status"].min() == 1


def test_a_response_may_have_decimal_commas():
    plan = plan_of({"y": [f"{value},25" for value in range(40)]}, response="y")
    assert plan.cohort.y.tolist() == (TIMES + 0.25).tolist()


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"t": TIMES - 0.5, "e": EVENTS}, SURVIVAL, r"negative for 's00' \(-0.5\)"),
        ({"t": TIMES, "e": TIMES < 9}, SURVIVAL, "9 events in 40 samples"),
        ({"t": TIMES, "e": EVENTS + 1}, SURVIVAL, "event_value"),
        ({"t": TIMES * 0, "e": EVENTS * 0 + 1}, SURVIVAL, "nobody was followed"),
        ({"t": TIMES, "e": EVENTS}, {"time": "t"}, "time with event"),
        ({"t": TIMES, "e": EVENTS}, {"label": "e", "response": "t"}, "Give one of"),
        ({"y": [*TIMES[1:], ">40"]}, {"response": "y"}, "sample 's39': '>40' is not"),
        ({"y": TIMES * 0}, {"response": "y"}, "0 for every sample"),
        ({"y": TIMES // 2 + 0.5}, {"label": "y"}, "20 different values.*response"),
        ({"y": [f"p{i}" for i in range(40)]}, {"label": "y"}, "ids and not classes"),
    ],
)
def test_an_outcome_that_cannot_be_learnt_is_refused(columns, keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(columns, **keys)


@pytest.mark.parametrize("outcome", ["response", "survival"])
def test_a_run_stores_the_cube_that_is_computed_in_memory(outcome, tmp_path, client):
    cohort = lcurve.simulate(n_samples=50, n_genes=20, outcome=outcome)
    sweep = sweep_of(cohort, outcome, {"m": SELECTING}, folds=2)
    sweep = sweep.model_copy(update={"output": str(tmp_path / "out")})
    stored = lcurve.run(sweep, client=client, progress=False)
    assert (stored["status"] == 1).all()
    assert_same_cube(stored, run_in_memory(sweep))
