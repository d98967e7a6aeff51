"""A small seeded run of experiments/calibration, and the tie of the shipped prior to its fit."""

import numpy as np
import pandas as pd
import pytest

from experiments.calibration import checks, fit_prior, measured, rates, sweeps
from experiments.calibration.tasks import TASKS, Task, share_patients
from lcurve.analysis.forecast.forecasts import forecast
from lcurve.analysis.forecast.posterior import Posterior, shipped_prior

TASK = Task("tcga_brca_mirna", "pam50")
NOISE = Task(
    "simulated_noise",
    "label",
    population={"n_samples": 400, "n_genes": 60, "effect": 0, "seed": 11},
)
METRIC = "balanced_accuracy"
PILOTS = 16


def pilots_of(task, cubes):
    cubes = list(cubes)
    models = cubes[0]["model"].values
    truths = (sweeps.truth(task, part, model) for part in ("small", "large") for model in models)
    rows = [measured.rows_of(cube, task, measured.TRUTH) for cube in truths]
    rows += [measured.rows_of(cube, task, number) for number, cube in enumerate(cubes)]
    every = measured.pilots(pd.concat(rows))
    return [pilot for pilot in every if (pilot.outcome, pilot.metric) in checks.LADDERS]


def of_metric(pilots):
    return [pilot for pilot in pilots if pilot.metric == METRIC]


@pytest.fixture(scope="module")
def cases():
    return fit_prior.Cases.of(measured.pilots(measured.read()))


@pytest.fixture(scope="module")
def prior(cases):
    """The shipped one has seen some of these patients, by their mRNA and their proteins."""
    unrelated = cases.unrelated_to(TASK.cohort)
    left_out = set(cases.about["cohort"]) - set(unrelated.about["cohort"])
    assert left_out == {"tcga_brca_mrna", "tcga_pancancer_rppa"}
    return fit_prior.fit(unrelated)


@pytest.fixture(scope="module")
def cubes():
    return [sweeps.pilot_with_all_folds(TASK, number) for number in range(PILOTS)]


@pytest.fixture(scope="module")
def pilots(cubes):
    return pilots_of(TASK, cubes)


@pytest.fixture(scope="module")
def found(pilots, prior):
    return checks.check(pilots, prior)


@pytest.mark.slow
def test_every_shipped_weight_is_what_the_table_of_curves_gives(cases):
    refitted, shipped = fit_prior.fit(cases), shipped_prior()
    assert refitted.keys() == shipped.keys()
    for family, weights in shipped.items():
        assert refitted[family].keys() == weights.keys()
        for part, terms in weights.items():
            # Weights have three digits, and another machine may round the last the other way.
            assert refitted[family][part] == pytest.approx(terms, rel=0.011), (family, part)


@pytest.mark.slow
def test_the_table_gives_the_forecast_that_the_cube_does(cubes, pilots, prior):
    sizes, pilot = np.array([50.0, 500.0]), of_metric(pilots)[0]
    belief = Posterior(pilot.curves, prior).predict(0, sizes, pilot.curves.reads[[-1, -1]])
    with checks.with_prior(prior):
        direct = forecast(cubes[0], METRIC, N=sizes).squeeze()
    expected = direct[["estimate", "lower", "upper"]].to_dataarray()
    np.testing.assert_allclose(belief.interval(pilot.curves.scale, 0.95), expected, atol=1e-3)


@pytest.mark.slow
def test_summaries_cover_where_the_usual_intervals_do_not(cubes, pilots, found):
    assert found["summaries"]["covered"].mean() >= 0.92
    usual = []
    for cube, pilot in zip(cubes, of_metric(pilots), strict=True):
        by_fold = cube[METRIC].squeeze()
        error = abs(by_fold.mean("fold") - pilot.truth.at(sweeps.QUICK, pilot.sizes)).dropna("N")
        usual += list(error <= 1.96 * by_fold.std("fold") / np.sqrt(cube.sizes["fold"]))
    assert np.mean(usual) < 0.8


@pytest.mark.slow
def test_every_forecast_is_made_covers_and_beats_the_last_value(found):
    rows = found["forecasts"]
    assert rows["pilot"].nunique() == PILOTS
    assert rows["estimate"].notna().all()
    assert rows["covered"].mean() >= 0.92
    # Width must not be what buys the coverage.
    assert rows["width"].mean() < 2 * (2 * 1.96 * (rows["error"] ** 2).mean() ** 0.5)
    assert rows["error"].mean() < rows["last_error"].mean()


@pytest.mark.slow
def test_assured_sizes_meet_their_target_where_those_of_the_median_do_not(found):
    designs = found["designs"]
    met = designs.groupby("assurance")["met"]
    assert met.count()[0.8] >= 48
    # With 16 pilots, the rate has a standard error of 0.08.
    assert met.mean()[0.8] >= 0.72 > met.mean()[0.5]
    assured = designs.query("assurance == 0.8")
    assert assured.query("below >= 0")["is_refused"].mean() <= 0.05
    assert assured.query("below > 0.1")["is_offered"].mean() >= 0.65


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="On this cohort 75% do; docs/calibration.md says so.")
def test_nearly_four_in_five_assured_sizes_meet_their_target(found):
    assert found["designs"].query("assurance == 0.8")["met"].mean() >= 0.78


@pytest.mark.slow
def test_pilots_of_noise_are_assured_nothing():
    pilots = pilots_of(NOISE, (sweeps.pilot(NOISE, number) for number in range(20)))
    decisions = checks.check(of_metric(pilots), shipped_prior())["decisions"]
    assert len(decisions) == 20
    assert decisions["is_assured_anything"].mean() <= 0.05


def test_a_rate_is_as_unsure_as_its_cohorts_differ():
    happened = np.repeat([True, False], 500)
    apart = pd.DataFrame({"met": happened, "cohort": np.arange(1000) // 250})
    mixed = pd.DataFrame({"met": happened, "cohort": np.arange(1000) % 4})
    assert rates.rate(apart, "met") == "50% (0 to 100)"
    assert rates.rate(mixed, "met") == "50% (50 to 50)"


def test_every_task_is_in_the_table_and_has_an_origin():
    assert set(measured.read()["task"]) == {task.name for task in TASKS}
    origins = pd.read_csv(measured.TABLE.with_name("origins.tsv"), sep="\t")
    assert set(origins["cohort"]) == {task.cohort for task in TASKS if not task.population}


def test_cohorts_that_share_patients_are_left_out_together():
    shared = {task.cohort for task in TASKS if share_patients("tcga_ov_mirna", task.cohort)}
    assert shared == {
        *("tcga_ov_mirna", "ovarian_15studies", "ovarian_relapse_4studies", "tcga_pancancer_rppa")
    }
