import numpy as np
import pandas as pd
import pytest

from lcurve.analysis.design.designs import choose_design, design, frontier
from lcurve.analysis.design.validation_size import validation_size
from lcurve.analysis.scores.summary import summary
from lcurve.errors import InputError
from lcurve.question import Question
from tests.analysis.known_curves import SCHEMES, exact_cube, known_cube, partly_done, rising

TRAINING_ONLY = {"validation": False, "reuse_pilot": False}
PRICES = {"sample_cost": 100, "million_reads_cost": 1000, **TRAINING_ONLY}
AXES = {"N": (20, 40, 80, 160, 320), "depth": (1e3, 1e4, 1e5, np.inf)}
N, READS = np.meshgrid(np.arange(20, 3201), np.geomspace(1e3, 1e6, 200))
COST, ACCURACY = N * (100 + READS / 1000), rising(N, READS)


def worse(N, reads):
    return rising(N, reads) - 0.15


@pytest.fixture(scope="module")
def cube():
    return exact_cube({"good": rising, "poor": worse}, **AXES)


def rows(cube, **question):
    return [row for _, row in design(cube, **PRICES | question).iterrows()]


@pytest.mark.parametrize("target", [0.75, 0.82])
def test_the_estimate_finds_the_true_cheapest_and_assurance_costs_more(cube, target):
    by_estimate, assured = rows(cube, target=target)
    assert by_estimate["model"] == assured["model"] == "good"
    assert by_estimate["cost"] == pytest.approx(COST[target <= ACCURACY].min(), rel=0.12)
    assert assured["cost"] > by_estimate["cost"]
    assert assured["cost"] == pytest.approx(assured["N"] * (100 + assured["depth"] / 1000))
    assert rising(assured["N"], assured["depth"]) > target
    assert 0.8 <= assured["chance"] < 0.9
    assert 0.5 <= by_estimate["chance"] < 0.6
    assert rows(cube, target=target, assurance=0.95)[1]["cost"] > assured["cost"]


def test_a_budget_buys_the_best_design_within_it(cube):
    for row in rows(cube, budget=30_000):
        assert 28_000 < row["cost"] <= 30_000
        assert rising(row["N"], row["depth"]) > ACCURACY[COST <= 30_000].max() - 0.003


def test_a_target_out_of_reach_gets_the_best_attainable(cube):
    found = design(cube, target=0.99, **PRICES)
    assert not found["reachable"].any()
    assert found["estimate"][0] == pytest.approx(ACCURACY.max(), abs=0.015)
    assert found["extrapolated"][0]
    assert set(found["verdict"]) == {"out_of_reach"}
    too_dear = design(cube, target=0.85, budget=5000, **PRICES)
    assert not too_dear["reachable"].any()
    assert too_dear.attrs["budget_needed"] == rows(cube, target=0.85)[1]["cost"]


@pytest.mark.parametrize("target", [None, 0.8])
def test_a_budget_that_buys_nothing_says_what_the_cheapest_costs(cube, target):
    found = design(cube, budget=50, target=target, **PRICES)
    assert not found["reachable"].any()
    assert found["N"].isna().all()
    assert found.attrs["cheapest"] == 2020


def test_cases_follow_the_pilots_shares(cube):
    for row in rows(cube, target=0.8):
        assert row["cases_A"] + row["cases_B"] == row["N"]
        assert abs(row["cases_A"] - 0.6 * row["N"]) <= 0.5


def test_the_frontier_rises_with_cost_and_agrees_with_design(cube):
    steps = frontier(cube, **PRICES)
    for basis, merit in (("estimate", "estimate"), ("assured", "assured")):
        own = steps[steps["basis"] == basis]
        assert (own[["cost", merit]].diff().dropna() > 0).all(axis=None)
    first = own[own["assured"] >= 0.8].iloc[0]
    assert 1 <= first["cost"] / rows(cube, target=0.8)[1]["cost"] < 1.1


def test_one_class_or_a_loss_can_be_the_target(cube):
    assert rows(cube, metric="precision", label="B", target=0.75)[1]["assured"] >= 0.75
    found = design(cube, metric="log_loss", target=0.55, **PRICES)
    assert found["reachable"].all()
    assert found["estimate"][1] < found["assured"][1] <= 0.55


def test_the_best_of_many_equal_models_is_not_flattered():
    names, truth = [f"m{i}" for i in range(12)], rising(160, 1e6)
    naive, corrected = [], []
    for seed in range(25):
        cube = known_cube(dict.fromkeys(names, rising), folds=5, seed=seed, shared_luck=0)
        naive.append(summary(cube)["estimate"].sel(N=160).max())
        corrected.append(design(cube, budget=160, **TRAINING_ONLY)["estimate"][0])
    assert np.mean(naive) > truth + 0.04
    assert truth - 0.03 < np.mean(corrected) < truth + 0.01


def test_a_pilot_without_errors_does_not_promise_a_study_without_them():
    cube = known_cube({"a": lambda N, reads: 1.0}, cases=(50, 50), N=(20, 40, 80), folds=50)
    found = design(cube, budget=800, **TRAINING_ONLY).iloc[1]
    # Jeffreys' bounds for no error in 100 cases are 0.975 and, at 80%, 0.992.
    assert found["lower"] < 0.985
    assert found["assured"] < 0.994
    assert set(design(cube, target=0.999, **TRAINING_ONLY)["verdict"]) == {"undecided"}


def test_an_open_question_gets_the_next_stage():
    cube = known_cube(cases=(60, 40), N=(20, 40, 80), folds=50)
    even = round(design(cube, budget=10**6, **TRAINING_ONLY)["estimate"][0], 2)
    found = design(cube, target=even, sample_cost=150).set_index("basis")
    stage = found.loc["next"]
    assert set(found["verdict"]) == {"undecided"}
    assert not found.loc["assured", "reachable"]
    assert 150 <= stage["N"] <= 400
    assert stage["new_cases_A"] + stage["new_cases_B"] == stage["N"] - 100
    assert stage["cost"] == 150 * (stage["N"] - 100)
    assert 0.05 < stage["chance"] < 0.8
    assert design(cube, target=even - 0.005, max_N=160)["N"].max() <= 160


def test_a_goal_is_harder_to_give_up_if_the_furthest_study_grows_with_the_pilot():
    cube = known_cube(cases=(60, 40), N=(20, 40, 80), folds=50)
    even = design(cube, budget=10**6, **TRAINING_ONLY)["estimate"][0]
    asked = {"target": round(even + 0.05, 2), **TRAINING_ONLY}
    growing = choose_design(cube, Question(**asked))
    limited = choose_design(cube, Question(max_N=growing.inputs.max_N, **asked))
    assert growing.closest == limited.closest
    later, sooner = growing.next_stage, limited.next_stage
    assert (later.samples, -later.chance) > (sooner.samples, -sooner.chance)


def test_the_next_stage_settles_the_question_as_often_as_it_says():
    def pilot(samples, seed):
        sizes = tuple(samples * share // 10 for share in (1, 2, 4, 8))
        cases, n_test = (samples // 2, samples // 2), samples // 5
        return known_cube(cases=cases, N=sizes, n_test=n_test, folds=10, seed=seed)

    stated, settled = [], []
    for seed in range(12):
        small = pilot(100, seed)
        for target in (0.8, 0.84, 0.88, 0.92):
            asked = Question(target=target, max_N=800, **TRAINING_ONLY)
            if stage := choose_design(small, asked).next_stage:
                stated.append(stage.chance)
                larger = choose_design(pilot(stage.samples, seed), asked)
                settled.append(larger.verdict != "undecided")
    assert len(stated) >= 15
    assert np.mean(settled) == pytest.approx(np.mean(stated), abs=0.2)


def test_no_budget_is_spent_on_a_model_that_cannot_be_told_from_chance():
    cube = exact_cube({"a": lambda N, reads: 0.52})
    found = design(cube, metric="balanced_accuracy", budget=500, **TRAINING_ONLY)
    assert set(found["verdict"]) == {"undecided"}
    assert not found["reachable"].any()
    assert found.attrs["notes"] == ["The pilot cannot tell a from chance."]


def test_a_control_is_never_recommended():
    controls = {"good": {"permute": True}}
    cube = exact_cube({"good": rising, "poor": worse}, identities=controls)
    assert set(design(cube, budget=500)["model"]) == {"poor"}
    with pytest.raises(InputError, match="only control models"):
        design(cube.sel(model=["good"]), budget=500)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_partly_finished_cube_gets_a_design_that_says_so(scheme):
    cube = known_cube(N=(10, 20, 40, 80, 160), depth=(1e4, np.inf), **SCHEMES[scheme])
    found = design(partly_done(cube, 0.6), target=0.7, **PRICES)
    assert found["reachable"].all()
    assert (found["folds"] < found["folds_planned"]).all()
    assert (validation_size(partly_done(cube, 0.6))["samples"] > 0).all()


def test_the_order_of_models_and_sizes_makes_no_difference():
    cube = known_cube({"a": rising, "b": rising}, depth=(1e4, np.inf))
    backwards = cube.isel({axis: slice(None, None, -1) for axis in ("model", "N", "depth")})
    found = [design(one, target=0.75, **PRICES) for one in (cube, backwards)]
    pd.testing.assert_frame_equal(*found)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "Give a target"),
        ({"target": 80}, "such as 0.9 for 90%"),
        ({"target": np.nan}, "target is nan"),
        ({"budget": -1}, "budget is -1"),
        ({"target": 0.8, "assurance": 80}, "assurance is 80"),
        ({"target": 0.8, "sample_cost": -1}, "sample_cost is -1"),
        ({"target": 0.8, "million_reads_cost": 4}, "Add sample_cost"),
        ({"target": 0.8, "sample_cost": 0}, "would be free"),
        ({"target": 0.8, "counted_share": 60}, "counted_share is 60"),
        ({"target": 0.8, "max_N": 5}, "below the smallest size"),
        ({"target": 0.8, "metric": "expected_cost"}, "No finished fold"),
    ],
)
def test_bad_questions_are_explained(cube, question, message):
    with pytest.raises(InputError, match=message):
        design(cube, **question)
