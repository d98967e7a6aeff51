import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from lcurve.analysis.forecast.forecasts import backtest, forecast, plateau
from lcurve.analysis.scores.summary import summary
from lcurve.errors import InputError
from tests.analysis.known_curves import SCHEMES, exact_cube, known_cube, partly_done, rising

DEPTHS = (1e3, 1e4, 1e5, np.inf)
SIZES = (20, 40, 80, 160, 320)


@pytest.fixture(scope="module")
def exact():
    return exact_cube(N=SIZES, depth=DEPTHS)


def beyond_and_between(cube):
    found = forecast(cube, N=[100, 1280], depth=["3k", "30k", "full"]).squeeze()
    return found, rising(np.array([[100], [1280]]), np.array([3e3, 3e4, 1e6]))


def test_a_known_surface_is_recovered_at_four_times_the_pilot(exact):
    found, truth = beyond_and_between(exact)
    np.testing.assert_allclose(found["estimate"][1], truth[1], atol=0.01)


def test_a_known_surface_is_recovered_between_and_covered_beyond(exact):
    found, truth = beyond_and_between(exact)
    np.testing.assert_allclose(found["estimate"][0], truth[0], atol=0.01)
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()
    assert found["extrapolated"].values.tolist() == [[False] * 3, [True] * 3]


def test_the_interval_keeps_the_pilots_own_error_and_grows_with_reach():
    cube = known_cube(folds=200)
    measured = summary(cube).sel(N=160).squeeze()
    found = forecast(cube, N=[160, 640, 2560]).squeeze()
    spread = np.arcsin(np.sqrt(found["upper"])) - np.arcsin(np.sqrt(found["lower"]))
    assert (np.diff(spread) > 0).all()
    assert (found["upper"] - found["lower"])[0] > 0.9 * (measured["upper"] - measured["lower"])


@pytest.mark.parametrize(
    ("surface", "sizes", "low", "high"),
    [
        (lambda N, reads: 0.8, SIZES, 0.79, 0.83),
        (lambda N, reads: 0.95 - 0.05 * np.log(N), SIZES, 0.64, 0.69),
        (lambda N, reads: 0.5, SIZES, 0.48, 0.54),
        (rising, (20, 160), 0.86, 0.91),
        (rising, (100, 110, 120, 130), 0.85, 0.91),
        (rising, (160,), 0.85, 0.91),
    ],
    ids=["flat", "falling", "guessing", "two sizes", "close sizes", "one size"],
)
def test_every_curve_gets_a_forecast(surface, sizes, low, high):
    cube = exact_cube({"a": surface}, N=sizes)
    found = forecast(cube, "balanced_accuracy", N=1000).squeeze()
    assert found["reason"].item() == ""
    assert found["lower"] < found["estimate"] < found["upper"]
    assert low < found["estimate"] < high
    levelled = plateau(cube).iloc[0]
    if low > 0.5:
        assert levelled[["plateau", "gain"]].notna().all()
    else:
        assert levelled[["plateau", "gain", "N", "depth"]].isna().all()
        assert levelled["reason"] == "the pilot cannot tell it from chance"


def test_a_far_worse_model_or_a_control_does_not_drag_a_forecast():
    surfaces = {"a": rising, "poor": lambda N, reads: 0.55, "shuffled": rising}
    cube = known_cube(surfaces, identities={"shuffled": {"permute": True}})
    together = forecast(cube, N=640, model="a")["estimate"].item()
    assert together == pytest.approx(forecast(cube.sel(model="a"), N=640)["estimate"].item(), 2e-3)


def test_a_function_is_forecast_like_the_metric_that_it_copies():
    def errors(truth, prediction):
        return np.mean(truth != prediction)

    cube = known_cube(N=SIZES)
    own, built_in = (forecast(cube, metric, N=1280).squeeze() for metric in (errors, "accuracy"))
    assert 1 - own["estimate"] == pytest.approx(built_in["estimate"].item(), abs=0.015)
    assert own["lower"] < 1 - rising(1280, 1e6) < own["upper"]


def test_a_model_that_has_not_begun_leaves_the_others_as_they_are():
    cube = known_cube({"a": rising, "b": rising})
    cube["status"].loc[{"model": "b"}] = 0
    found = forecast(cube)
    assert "no finished fold" in found["reason"].sel(model="b").item()
    alone = forecast(cube.sel(model="a"))
    xr.testing.assert_allclose(found["estimate"].sel(model="a"), alone["estimate"])
    assert alone["estimate"].notnull().all()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("share_done", [1, 0.6])
def test_every_scheme_is_forecast_finished_or_not(scheme, share_done):
    axes = {"N": (10, 20, 40, 80, 160), "depth": (1e4, np.inf)}
    cubes = (known_cube(seed=seed, **axes, **SCHEMES[scheme]) for seed in range(20))
    found = xr.concat(
        [forecast(partly_done(cube, share_done), N=640, depth="full") for cube in cubes], "cohort"
    )
    truth = rising(640, 1e6)
    assert ((found["lower"] < truth) & (truth < found["upper"])).mean() >= 0.9
    assert ((found["folds"] < found["folds_planned"]) == (share_done < 1)).all()


def test_losses_fall_and_classes_rise(exact):
    loss = forecast(exact, "log_loss", N=[320, 1280], depth="full").squeeze()
    error = 1 - rising(1280, 1e6)
    assert loss["estimate"][1] == pytest.approx(-np.log([0.9, 0.1]) @ [1 - error, error], abs=0.03)
    assert (loss["lower"] < loss["estimate"]).all()
    recall = forecast(exact, "recall", label="B", N=1280, depth="full").squeeze()
    assert recall["estimate"] == pytest.approx(1 - error, abs=0.02)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(list(SCHEMES)), st.floats(0.05, 1))
def test_any_forecast_is_ordered_bounded_and_never_falls_past_the_pilot(seed, scheme, share_done):
    cube = known_cube(cases=(40, 30), N=(7, 15, 30, 60), depth=(1e3, np.inf), seed=seed,
                      **SCHEMES[scheme])  # fmt: skip
    found = forecast(partly_done(cube, share_done, seed), N=[60, 120, 10**6]).squeeze("model")
    ends = found[["lower", "estimate", "upper"]].to_dataarray().values
    assert found["reason"].item() or np.isfinite(ends).any()
    assert not ((ends < 0) | (ends > 1)).any()
    assert not (np.diff(ends, axis=0) < 0).any()
    assert not (np.diff(ends[1], axis=0) < -1e-12).any()


def test_the_back_test_never_sees_the_sizes_it_predicts(exact):
    found = backtest(exact)
    assert (found["N"].values.tolist(), found["fitted_up_to"].item()) == ([320], 160)
    assert found["covered"].all()
    assert (abs(found["error"]) < abs(found["last_value"] - found["observed"])).all()
    spoilt = exact.copy(deep=True)
    spoilt["accuracy"].loc[{"N": 320}] = 0.5
    again = backtest(spoilt)
    xr.testing.assert_equal(again["estimate"], found["estimate"])
    assert not again["covered"].any()


def test_plateau_gives_bounds_that_hold():
    def surface(N, reads):
        return 0.95 - 3 / N - 400 / reads

    cube = exact_cube({"a": surface}, N=SIZES, depth=DEPTHS)
    found = plateau(cube, margin=0.025).iloc[0]
    assert found["lower"] < 0.95 < found["upper"]
    assert 3 / 320 < found["gain"] < 0.05
    assert 3 / 0.025 <= found["N"] <= 1000
    assert 400 / found["depth"] <= found["depth_loss"] <= 0.025
    assert found["depth"] <= 100_000
    surer = plateau(cube, margin=0.025, assurance=0.99).iloc[0]
    assert surer["gain"] > found["gain"]
    assert surer["depth_loss"] > found["depth_loss"]
    assert plateau(cube, margin=0.08)["depth"].item() == 10_000


def test_a_cohort_without_counts_is_forecast_at_its_one_depth():
    found = forecast(known_cube(library=None), N=640).squeeze()
    assert found["lower"] < rising(640, np.inf) < found["upper"]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"N": [0]}, "whole numbers"),
        ({"N": [100.5]}, "whole numbers"),
        ({"N": [np.nan]}, "whole numbers"),
        ({"N": "many"}, "whole numbers"),
        ({"N": []}, "empty"),
        ({"depth": 100}, "says nothing about a depth of 100"),
        ({"depth": "5M"}, "from 1k to 1M or full"),
        ({"metric": "recall"}, "belongs to one class"),
        ({"metric": "recall", "label": "Z"}, "not a class"),
        ({"label": "A"}, "takes no label"),
        ({"metric": "fit_seconds"}, "not a learning curve"),
    ],
)
def test_bad_questions_are_explained(exact, question, message):
    with pytest.raises(InputError, match=message):
        forecast(exact, **question)
