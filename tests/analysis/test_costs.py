"""The whole study's cost, and the validation set that is part of it."""

import numpy as np
import pytest
from scipy import stats

from lcurve.analysis.design import expected_score
from lcurve.analysis.design.designs import design, frontier
from lcurve.analysis.design.from_cube import pilot_of
from lcurve.analysis.design.validation_size import validation_size
from lcurve.analysis.scores.intervals import wilson
from lcurve.errors import InputError
from tests.analysis.known_curves import exact_cube, known_cube, rising

PRICES = {"sample_cost": 100, "million_reads_cost": 1000}


@pytest.fixture(scope="module")
def cube():
    return exact_cube(N=(20, 40, 80, 160, 320), depth=(1e3, 1e4, 1e5, np.inf))


def assured(cube, **question):
    return design(cube, **PRICES | question).set_index("basis").loc["assured"]


def cases_needed(share, **question):
    return expected_score.validation_size(share, metric="accuracy", **question)["samples"].item()


def test_every_part_of_the_cost_by_hand():
    cube = known_cube(cases=(72, 48), repeats=3, N=(18, 36, 72), library=5e6)
    prices = {"sample_cost": 100, "million_reads_cost": 4, "counted_share": 0.5}
    prices |= {"patient_cost": 50, "fixed_cost": 7000, "sites": 9, "site_cost": 300}
    row = frontier(cube, max_N=360, failure_rate=0.2, **prices).query("N == 300").iloc[0]
    per_sample, validation = 100 + 4 * 10, np.ceil(row["validation_patients"] / 0.8)
    assert row["training_cost"] == 375 * per_sample + 125 * 50
    assert row["pilot_credit"] == 150 * per_sample + 50 * 50
    assert row["validation_cost"] == validation * (per_sample + 50) + 9 * 300
    assert row["cost"] == 7000 + row["training_cost"] - row["pilot_credit"] + row["validation_cost"]
    assert row["to_recruit"] == 75 + validation


def test_the_headline_cost_holds_validation_and_credits_the_pilot(cube):
    row = assured(cube, target=0.8)
    assert row["N"] <= 500
    assert row["pilot_credit"] == row["training_cost"]
    assert (
        row["cost"]
        == row["validation_cost"]
        == row["validation_patients"] * (100 + row["reads"] / 1000)
    )
    assert row["validation_patients"] == cases_needed(row["assured"])


def test_patients_are_counted_and_an_external_cohort_is_not_credited():
    row = assured(known_cube(cases=(120, 90), repeats=3), target=0.7)
    assert row["patients"] == np.ceil(row["N"] / 3)
    assert pilot_of(known_cube(scheme="external", n_test=40)).samples == 160


def test_reads_are_called_sequenced_only_when_the_counted_share_is_known(cube):
    unknown, halved = assured(cube, target=0.8), assured(cube, target=0.8, counted_share=0.5)
    assert np.isnan(unknown["sequenced_reads"])
    assert halved["sequenced_reads"] == 2 * halved["reads"]
    assert halved["cost"] == assured(cube, target=0.8, million_reads_cost=2000)["cost"]
    known = cube.assign(counted_share=("sample", np.full(500, 0.5)))
    assert assured(known, target=0.8)["cost"] == halved["cost"]


def test_shallow_libraries_cost_only_the_reads_they_have():
    cube = known_cube(depth=(1e4, np.inf), library=[4e3, 1e5, 1e5, 1e5] * 50)
    assert assured(cube.sel(depth=[1e4]), target=0.7)["reads"] == 8500


@pytest.mark.parametrize("budget", [3000, 20_000, 45_000, 200_000])
def test_a_budget_covers_the_whole_study_or_none_is_assured(cube, budget):
    found = design(cube, budget=budget, fixed_cost=1000, failure_rate=0.1, **PRICES)
    row = found.set_index("basis").loc["assured"]
    assert row["reachable"] == (budget >= found.attrs["cheapest"]) == (budget > 20_000)
    if row["reachable"]:
        assert row["cost"] <= budget
        assert row["validation_patients"] == cases_needed(row["assured"])


def test_a_validation_set_that_the_user_sized_never_shrinks(cube):
    assert design(cube, budget=20_000, half_width=0.02, **PRICES)["N"].isna().all()


@pytest.mark.parametrize("share", [0.6, 0.8, 0.95])
@pytest.mark.parametrize("assurance", [0.8, 0.95])
def test_sizes_have_the_assurance_asked_for_and_are_not_wasteful(share, assurance):
    def chance(cases, succeeds):
        hits = np.arange(cases + 1)
        return stats.binom.pmf(hits, cases, share) @ succeeds(*wilson(hits / cases, cases))

    for asked, succeeds in (
        ({"half_width": 0.04}, lambda lower, upper: upper - lower <= 0.08),
        ({"validate_above": share - 0.1}, lambda lower, upper: lower > share - 0.1),
    ):
        cases = cases_needed(share, assurance=assurance, **asked)
        assert chance(cases, succeeds) >= assurance - 0.04
        assert chance(int(0.75 * cases), succeeds) < assurance


def test_validation_is_at_the_prevalence_of_use(cube):
    (row,) = validation_size(cube, label="B", prevalence=0.05).itertuples()
    assert row.sensitivity == pytest.approx(rising(320, 1e6), abs=0.02)
    assert stats.binom.sf(row.cases - 1, row.samples, 0.05) == pytest.approx(0.8, abs=0.005)
    # At an even chance, nothing is added for the luck of how many cases there are.
    asked = {"metric": "balanced_accuracy", "target": 0.8, "assurance": 0.5}
    usual, rare = assured(cube, **asked), assured(cube, label="B", prevalence=0.05, **asked)
    # The variance of a mean of two rates goes with 1/p + 1/(1 − p).
    ratio = rare["validation_patients"] / usual["validation_patients"]
    assert ratio == pytest.approx((0.6 * 0.4) / (0.95 * 0.05), rel=0.05)


def test_validation_takes_a_designs_own_values(cube):
    assert (
        validation_size(cube, N=100, depth="30k").attrs.items() >= {"N": 80, "depth": 1e4}.items()
    )
    assert validation_size(cube, N="max").attrs["N"] == 320
    assert validation_size(cube, validate_above=0.95)["samples"].isna().all()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"half_width": 5}, "half_width is 5"),
        ({"validate_above": 80}, "validate_above for accuracy is 80"),
        ({"prevalence": 0.1, "label": "B"}, "accuracy does not hold at another prevalence"),
        ({"validation_sampling": "case-control"}, "cannot measure accuracy"),
        ({"validation_sampling": "random"}, "consecutive or case-control"),
        ({"sites": 3}, "centres alone takes at least 4"),
        ({"sites": 2.5}, "whole number of centres"),
        ({"sample_cost": 1, "site_cost": 5}, "Add sites"),
        ({"sample_cost": 1e306}, "Give a price from 0 to"),
        ({"validate_above": 0.7, "half_width": 0.1}, "Give only one"),
        ({"prevalence": 0.1}, "which class has that prevalence"),
        ({"failure_rate": 10}, "failure_rate is 10"),
    ],
)
def test_bad_options_are_explained(cube, question, message):
    with pytest.raises(InputError, match=message):
        design(cube, target=0.8, **question)
