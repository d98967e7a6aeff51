"""A locked model reads a new sheet as it read its own."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import lcurve
from lcurve import InputError
from lcurve.claim import Claim
from tests.locked.test_outcomes import COLUMNS, patients


def locked(folder, sheet, claim=None, **keys):
    """It goes through a file, which is all that a later reader has."""
    data = {"matrix": patients(200, 0)[0], "samples": sheet, **keys}
    sweep = lcurve.Sweep(N="max", data=data, models={"m": {"method": "ridge"}})
    lcurve.fit(sweep, claim=claim).save(folder / "m.lcurve", overwrite=True)
    return lcurve.load_model(folder / "m.lcurve")


def both(rewrite):
    """The training sheet and a new one, as one lab would write them."""
    return rewrite(patients(200, 0)[1]), rewrite(patients(100, 1)[1])


def applied(model, sheet, **keys):
    data = lcurve.Data(matrix=patients(100, 1)[0], samples=sheet, **keys)
    return model.apply(data, with_outcome=True, extrapolate=True)


def test_a_code_for_a_missing_value_is_no_number(tmp_path):
    def with_codes(sheet):
        position = np.arange(len(sheet))
        age, size = sheet["age"].mask(position % 10 == 0, 9), sheet["size"].mask(position == 3, 9)
        return sheet.assign(age=age, size=size)

    training, sheet = both(with_codes)
    model = locked(tmp_path, training, response="size", covariates=["age"], missing=["9"])
    new = applied(model, sheet)
    assert new.calls["missing"].tolist() == (sheet["age"] == 9).tolist()
    assert new.has_outcome.tolist() == (sheet["size"] != 9).tolist()


def test_genotypes_stay_apart(tmp_path):
    genotypes = {"I": "AA", "II": "aa", "3": "Aa"}
    training, sheet = both(lambda sheet: sheet.assign(stage=sheet["stage"].map(genotypes)))
    model = locked(tmp_path, training, response="size", covariates=["stage"], match_case=True)
    assert applied(model, sheet).covariates["stage"].tolist() == sheet["stage"].tolist()


def test_classes_take_the_training_spelling(tmp_path):
    training, sheet = both(lambda sheet: sheet.assign(kind="Lum " + sheet["kind"]))
    model = locked(tmp_path, training, label="kind")
    only_b = sheet[sheet["kind"] == "Lum B"].assign(kind="lumb")
    assert set(applied(model, only_b).outcome.stored()["truth"]) == {"Lum B"}


def test_the_value_of_the_event_holds_for_its_own_column_alone(tmp_path):
    training, sheet = both(lambda sheet: sheet.assign(flag=1 - sheet["died"]))
    model = locked(tmp_path, training, time="days", event="flag", event_value="0")
    events = (sheet["died"] == 1).tolist()
    assert applied(model, sheet).outcome.y["event"].tolist() == events
    assert applied(model, sheet, time="days", event="flag").outcome.y["event"].tolist() == events
    with pytest.raises(InputError, match="Say which value of column 'died'"):
        applied(model, sheet, time="days", event="died")
    renamed = applied(model, sheet, time="days", event="died", event_value="1")
    assert renamed.outcome.y["event"].tolist() == events


def test_times_in_two_columns_and_the_end_of_follow_up(tmp_path):
    def in_two_columns(sheet):
        died = sheet["died"] == 1
        return sheet.assign(to_death=sheet["days"].where(died), to_visit=sheet["days"].mask(died))

    training, sheet = both(in_two_columns)
    keys = {"time": "to_death", "censored_time": "to_visit", "event": "died", "follow_up": 400}
    model = locked(tmp_path, training, **keys)
    for given in ({}, {"time": "days", "event": "died"}):
        y = applied(model, sheet, **given).outcome.y
        np.testing.assert_allclose(y["time"], sheet["days"].clip(upper=400))
        assert y["event"].tolist() == ((sheet["died"] == 1) & (sheet["days"] <= 400)).tolist()


def test_dates_keep_the_order_that_the_training_sheet_showed(tmp_path):
    def with_dates(sheet):
        end = pd.Timestamp("2010-01-02") + pd.to_timedelta(np.ceil(sheet["days"]), "D")
        return sheet.assign(enrolled="02/01/2010", seen=end.dt.strftime("%d/%m/%Y"))

    training, sheet = both(with_dates)
    model = locked(tmp_path, training, time="seen", event="died", start_date="enrolled")
    could_be_months = sheet[sheet["seen"].str[:2].astype(int) <= 12]
    times = applied(model, could_be_months).outcome.y["time"]
    assert times.tolist() == np.ceil(could_be_months["days"]).tolist()


def test_logged_counts_are_taken_back_as_in_training(tmp_path):
    (genes, training), new = patients(200, 0), patients(100, 1)[0]
    counts, new_counts = (2**genes).round(), (2**new).round()
    keys = {"matrix": np.log2(counts + 1), "values": "log2_counts", "label": "kind"}
    model = locked(tmp_path, training, **keys)
    assert_frame_equal(model.predict(np.log2(new_counts + 1)), model.predict(new_counts))


def test_the_training_layer_is_read_where_there_is_one(tmp_path):
    def layers(genes):
        dims = ("gene", "sample")
        variables = {"batch_corrected": (dims, genes.to_numpy()), "expression": (dims, genes + 1)}
        return xr.Dataset(variables, {"gene": genes.index, "sample": genes.columns})

    (genes, training), new = patients(200, 0), patients(100, 1)[0]
    model = locked(tmp_path, training, matrix=layers(genes), layer="batch_corrected", label="kind")
    assert_frame_equal(model.predict(layers(new)), model.predict(new))
    other = model.predict(layers(new).drop_vars("batch_corrected"))
    assert "which this matrix does not have" in " ".join(other.attrs["notes"])


def test_gaps_in_covariates_are_counted_and_limited(tmp_path):
    (matrix, sheet), training = patients(100, 1), patients(200, 0)[1]
    model = locked(tmp_path, training, covariates=["age", "stage"], **COLUMNS["response"])
    blank = sheet.assign(age=None)
    calls = model.predict(matrix, samples=blank, max_missing=6, extrapolate=True)
    assert set(calls["reason"]) == {"age missing; the limit is 0"}
    assert calls["prediction"].isna().all()
    calls = model.predict(matrix, samples=blank, max_missing_covariates=1, extrapolate=True)
    assert (calls["missing"] == 1).all()
    assert calls["prediction"].notna().all()


def test_the_training_set_is_described_in_aggregate(tmp_path):
    sheet = patients(200, 0)[1]
    model = locked(tmp_path, sheet, covariates=["age", "stage"], **COLUMNS["survival"])
    described = {each.name: each for each in model.training.characteristics}
    assert described["age"].mean == pytest.approx(sheet["age"].mean())
    assert described["stage"].counts == sheet["stage"].value_counts().to_dict()
    assert described["event"].counts["True"] == sheet["died"].sum()
    assert described["time"].quartiles[1] == pytest.approx(sheet["days"].median())


def test_a_claim_is_saved_and_sets_the_threshold(tmp_path):
    claim = Claim(metric="sensitivity", label="A", at_specificity=0.9, bar=0.6, patients=150)
    model = locked(tmp_path, patients(200, 0)[1], claim, label="kind")
    assert model.claim == claim
    assert (model.threshold.label, model.threshold.specificity) == ("A", 0.9)


@pytest.mark.parametrize(
    ("outcome", "claim", "message"),
    [
        ("classes", Claim(metric="r2"), "not a built-in metric for classes"),
        ("classes", Claim(metric="auc", label="a"), "Did you mean 'A'"),
        ("survival", Claim(metric="auc", horizon=1e5), "when the last event"),
    ],
)
def test_a_claim_that_could_not_be_validated_is_refused(outcome, claim, message, tmp_path):
    with pytest.raises(InputError, match=message):
        locked(tmp_path, patients(200, 0)[1], claim, **COLUMNS[outcome])
