"""The replay carries out studies honestly, and its page and record are those of its table."""

import json

import numpy as np
import pytest

from experiments.calibration.tasks import BY_NAME
from experiments.replay import lab, tables
from lcurve.analysis.design.own_model import FORECAST_WIDENING
from lcurve.cohort.settings import Data
from lcurve.depths import FULL
from lcurve.locked.calls import Limits
from lcurve.locked.locking import lock_model
from lcurve.sweep.spec import Sweep


def test_the_page_and_the_record_are_those_of_the_table():
    studies, page = tables.read(), tables.PAGE.read_text(encoding="utf-8")
    for table in tables.every_table(studies).values():
        assert table in page
    assert json.loads(tables.RECORD.read_text()) == tables.record(studies)


def test_the_studies_were_designed_with_the_widening_that_is_shipped():
    assert set(tables.read()["widening"]) == {FORECAST_WIDENING}


@pytest.mark.parametrize("seed", range(20))
def test_the_pilot_comes_first_and_no_training_patient_is_validated_on(seed):
    random = np.random.default_rng(seed)
    patients = random.integers(40, size=100).astype(str)
    in_pilot = np.isin(patients, random.choice(patients, 8))
    order = lab.in_order_of_recruitment(patients, in_pilot, random)
    assert set(order[: in_pilot.sum()]) == set(np.flatnonzero(in_pilot))

    recruited, trained = patients[order], random.integers(in_pilot.sum(), 90)
    validated = recruited[lab.untouched(recruited, trained)]
    assert sorted(validated) == sorted(set(patients) - set(recruited[:trained]))


@pytest.mark.slow
def test_a_model_without_its_digests_predicts_as_the_whole_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "KEPT", tmp_path)
    one = lab.Lab(BY_NAME["simulated_small_panel/label"], 0)
    remainder = one.remainder("ridge", 450, FULL)

    whole = one.task.dataset
    training = whole.isel(sample=np.sort(one._order[:450]))
    data = one._settings["data"] | {"matrix": training}
    sweep = Sweep(**one._settings | {"data": data, "seed": 0})
    calls = lock_model(sweep, "ridge", FULL, Limits(), {}).apply(Data(matrix=whole))
    is_new = ~calls.sheet.index.isin(training["sample"].values)
    assert np.array_equal(remainder.has_prediction, calls.has_prediction[is_new])
    assert np.allclose(remainder.patients.probabilities, calls.results.probabilities[is_new])
