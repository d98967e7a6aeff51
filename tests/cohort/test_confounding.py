"""Plates and library sizes that follow the outcome."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lcurve
from lcurve.analysis.findings import batches, confounding, counted_share, findings, usable_depths
from lcurve.cohort.batches import batches_of
from lcurve.cohort.column_roles import is_technical
from lcurve.cohort.inspect.confounding import Evidence
from lcurve.errors import InputError
from lcurve.outcomes.classes import Classes
from lcurve.runner.in_memory import run_in_memory
from lcurve.sweep.plan import make_plan
from tests.support.sweeps import tables

FULL = float("inf")


def evidence(labels):
    count = len(labels)
    outcome = Classes.of(labels)
    return Evidence.of(outcome, np.arange(count), np.ones(count, bool))


def rate_found(n, plates, agreement, trials=40):
    random, plate = np.random.default_rng(n + plates), np.arange(n) % plates
    sheet = pd.DataFrame({"plate": plate.astype(str)}, dtype=object)
    labels = (plate % 2) ^ (random.random((trials, n)) > agreement)
    return np.mean([bool(evidence(one).following_columns(sheet)) for one in labels])


@pytest.mark.parametrize(
    ("n", "plates", "agreement"), [(40, 2, 0.8), (40, 10, 0.9), (100, 2, 0.7), (100, 50, 0.95)]
)
def test_a_plate_that_follows_the_label_is_found_in_a_small_pilot(n, plates, agreement):
    assert rate_found(n, plates, agreement) >= 0.9


@pytest.mark.parametrize("plates", [2, 20])
def test_a_plate_that_does_not_is_rarely_blamed(plates):
    assert rate_found(40, plates, 0.5, trials=100) <= 0.08


def test_the_strength_is_cramers_v():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=5000)
    plate = np.where(random.random(5000) < 0.5, labels, random.integers(4, size=5000))
    expected = stats.contingency.association(pd.crosstab(labels, plate).to_numpy())
    assert evidence(labels).strength(pd.Series(plate)) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("first_case", [50, 54])
def test_cases_that_all_came_later_are_confounded_with_the_date(first_case):
    dates = pd.date_range("2020-01-01", periods=100, freq="5D").strftime("%d/%m/%Y")
    sheet, pilot = (
        pd.DataFrame({"taken": dates}, dtype=object),
        evidence(np.arange(100) >= first_case),
    )
    [found] = pilot.following_columns(sheet)
    batch = batches_of(sheet, ["taken"])
    assert (found.is_technical, batch.iloc[0]) == (True, "01/01/2020 to 16/01/2020")
    assert pilot.within(batch).isolated == ["False", "True"]
    assert evidence(np.arange(100) % 2).within(batch).isolated == []


@pytest.mark.parametrize(
    "name", ["primary_site", "study_condition", "platelets", "date_of_death", "library_id"]
)
def test_no_batch_despite_a_technical_word_in_its_name(name):
    assert not is_technical(pd.Series(["x"], name=name))


@pytest.fixture
def pilot():
    """Sixty samples whose label follows the plate in five of six."""
    matrix, sheet = tables(n_samples=60, classes=2, repeats=1, batches=1)
    is_second = (sheet["label"] == "class2") ^ (np.arange(60) % 6 == 0)
    return matrix, sheet[["label"]].assign(plate=np.where(is_second, "B", "A"))


def sweep(matrix, sheet, split=None, depth=("full",), **keys):
    return lcurve.Sweep(
        N=["max"],
        depth=list(depth),
        data={"matrix": matrix, "samples": sheet, "label": "label", "whole_assay": True, **keys},
        split=split or {"folds": 2},
        models={"m": {"method": "lda"}},
    )


def test_a_sweep_is_refused_until_batch_is_settled(pilot):
    with pytest.raises(InputError, match=r'Set batch = "plate" .* batch = false'):
        make_plan(sweep(*pilot))
    named, waved_off = (run_in_memory(sweep(*pilot, batch=batch)) for batch in ("plate", False))
    assert (list(batches(named)), batches(waved_off)) == (list(pilot[1]["plate"]), None)
    for cube in (named, waved_off):
        found = findings(cube)[0]
        assert (found.kind, found.column, found.waved_off) == ("batch", "plate", cube is waved_off)
        assert confounding(cube) is None


def test_leaving_batches_out_names_the_batch(pilot):
    cube = run_in_memory(sweep(*pilot, split={"scheme": "batch", "column": "plate"}))
    assert list(batches(cube)) == list(pilot[1]["plate"])


def test_naming_another_column_settles_nothing(pilot):
    matrix, sheet = pilot
    sheet = sheet.assign(lane=np.arange(60) // 30)
    with pytest.raises(InputError, match=r'even within a batch.*\["lane", "plate"\]'):
        make_plan(sweep(matrix, sheet, batch="lane"))
    assert len(set(batches(run_in_memory(sweep(matrix, sheet, batch=["lane", "plate"]))))) == 4


def test_a_pilot_with_one_class_on_each_plate_is_confounded(pilot):
    matrix, sheet = pilot
    sheet = sheet.assign(plate=sheet["label"] + np.array(["x", "y"] * 30, dtype=object))
    assert "'plate'" in confounding(run_in_memory(sweep(matrix, sheet, batch="plate"))).sentence
    waved_off = run_in_memory(sweep(matrix, sheet, batch=False))
    assert (confounding(waved_off), findings(waved_off)[0].kind) == (None, "confounded")


@pytest.fixture
def lopsided(pilot):
    matrix, sheet = pilot
    return matrix * np.where(sheet["label"] == "class2", 3, 1), sheet[["label"]]


@pytest.mark.parametrize("is_released", [False, True])
def test_only_depths_that_both_classes_reach_are_usable(lopsided, is_released):
    cube = run_in_memory(sweep(*lopsided, depth=["1k", "10k", "25k", "full"]))
    if is_released:
        del cube.attrs["findings"]
        cube = cube.drop_vars(["batch", "counted_share"])
    assert (usable_depths(cube), confounding(cube)) == ([1e3, 1e4], None)
    assert "None was measured: add 1" in confounding(cube.sel(depth=[FULL])).sentence


def test_the_cube_keeps_the_counted_share(pilot):
    matrix, sheet = pilot
    cube = run_in_memory(sweep(matrix, sheet[["label"]].assign(counted_share=[0.5, 0.75] * 30)))
    assert (counted_share(cube), usable_depths(cube)) == (pytest.approx(0.6), [FULL])
    assert counted_share(run_in_memory(sweep(matrix, sheet[["label"]]))) is None


def test_init_names_the_batch_and_adds_the_shared_depth(cli, study, pilot, lopsided, monkeypatch):
    monkeypatch.chdir(study.folder)
    study.write_cohort(lopsided[0], pilot[1])
    arguments = ("counts.tsv", "--samples", "samples.tsv", "--label", "label", "--whole-assay")
    assert "# Column 'plate' follows the outcome" in cli("init", *arguments, "-o", "a.toml").out
    plan = make_plan(lcurve.Sweep.from_file("a.toml"))
    assert plan.sweep.data.batch == "plate"
    assert plan.depths[-2] == next(one.depth for one in plan.inspection.found if one.depth)


def test_naming_a_batch_refits_nothing(study, client, pilot):
    study.write_cohort(*pilot)
    data = study.settings["data"] | {"group": False}
    study.change(data=data | {"batch": False})
    assert batches(study.run(client)) is None
    assert study.take_fits()
    study.change(data=data | {"batch": "plate"})
    cube = study.run(client)
    assert (study.take_fits(), set(batches(cube))) == ([], {"A", "B"})
    assert not findings(cube)[0].waved_off


@pytest.mark.parametrize(
    ("outcome", "keys"),
    [("response", {"response": "response"}), ("survival", {"time": "time", "event": "event"})],
)
def test_the_guards_serve_the_other_outcomes(outcome, keys):
    matrix, sheet = tables(n_samples=160, n_genes=60, outcome=outcome, batches=1)
    values = sheet[next(iter(keys.values()))].astype(float)
    is_high = values > values.median()

    def kinds(matrix, sheet, **more):
        report = lcurve.inspect(matrix, sheet, **keys, **more)
        assert report.plot().axes[0].get_title("left").startswith(outcome.capitalize())
        assert "Outcome: " in str(report)
        return {one.kind: one.stops for one in report.found if one.kind != "outliers"}

    assert kinds(matrix, sheet) == {}
    assert kinds(matrix, sheet.drop(columns="patient")) == {"repeats": True}
    assert kinds(matrix, sheet.assign(plate=is_high)) == {"batch": True}
    assert kinds(matrix * np.where(is_high, 3, 1), sheet) == {"library_size": False}
    assert "confounded" in kinds(matrix, sheet.assign(plate=sheet["patient"]), batch="plate")


def test_a_cube_begun_before_the_check_is_told_of_the_plate(study, client, pilot):
    study.write_cohort(*pilot)
    data = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "label"}
    study.change(data=data | {"batch": False, "whole_assay": True})
    study.run(client)
    with pytest.raises(InputError, match='Set batch = "plate"'):
        lcurve.plan(study.change(data=data), timed=False)
