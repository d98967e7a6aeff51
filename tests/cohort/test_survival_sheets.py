"""Survival is read as it was meant, or lcurve asks."""

import json

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.errors import InputError
from tests.cohort.sheets import (
    DAYS,
    DEAD,
    SURVIVAL,
    assert_the_thirty,
    coded,
    data_of,
    loaded,
    patients,
    planned,
)

START = pd.Series(pd.date_range("2010-01-10", periods=30, freq="41D"), DAYS.index)
END = START + pd.to_timedelta(DAYS, "D")
DATES = {"time": "end", "start_date": "start", "event": "dead"}


@pytest.mark.parametrize(
    ("sheet", "time", "event", "value"),
    [
        ("cnsr-flips-events", "AVAL", "CNSR", "0"),
        ("yes-means-no-event", "days", "disease_free_status", "no"),
        ("yes-means-no-event", "days", "survival", "no"),
    ],
)
def test_a_column_that_flags_the_survivors_is_asked_about(sheet, time, event, value):
    with pytest.raises(InputError, match="not clear which of them is the event"):
        loaded(sheet, time=time, event=event)
    assert_the_thirty(loaded(sheet, time=time, event=event, event_value=value))


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [
        *((name, 0, 1) for name in ("OS_CNSR", "NED", "in_remission", "lebt", "overall_survival")),
        *((name, 0, 1) for name in ("no_relapse", "EventFree", "os_censor", "cured", "PFSCEN")),
        *((name, "no", "yes") for name in ("vital_status", "OS", "recurrence_free_status")),
        *((name, 0, 1) for name in ("nonprogressor", "sans_rechute", "relapse_negative")),
        ("status", 2, 1),
        ("dead", 2, 1),
    ],
)
def test_so_is_any_flag_whose_name_does_not_settle_it(name, dead, alive):
    sheet = patients(**{name: coded(dead, alive)})
    with pytest.raises(InputError, match="event_value"):
        loaded(sheet, time="days", event=name)
    assert_the_thirty(loaded(sheet, time="days", event=name, event_value=dead))


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [
        *((name, 1, 0) for name in ("os_event", "event", "dead", "Relapse", "PFS.Event")),
        ("relapse_free_survival_event", 1, 0),
        ("death", "Yes", "No"),
        ("verstorben", "ja", "nein"),
        ("died", "WAHR", "FALSCH"),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("statut", "Décédé", "Vivant"),
        ("estado", "fallecido", "vivo"),
        ("censored", "Dead", "Alive"),
    ],
)
def test_a_clear_status_is_read_without_a_word(name, dead, alive):
    plan = planned(patients(**{name: coded(dead, alive)}), time="days", event=name)
    assert_the_thirty(plan.cohort)
    assert plan.inspection.found == []


@pytest.mark.parametrize("name", ["status", "vital_status", "OS"])
def test_the_convention_that_1_is_the_event_is_stored_with_the_cube(name):
    plan = planned(patients(**{name: coded(1, 0)}), time="days", event=name)
    assert_the_thirty(plan.cohort)
    [finding] = json.loads(plan.attributes()["findings"])
    assert (finding["kind"], finding["stops"]) == ("reading", False)
    assert "'1' is read as the event" in finding["sentence"]


def test_deaths_beside_relapses_may_or_may_not_be_events():
    status = coded("Relapse", "Alive").mask(DAYS < 200, "Dead")
    with pytest.raises(InputError, match="event_value"):
        loaded(patients(status=status), time="days", event="status")


@pytest.mark.parametrize("keys", [{}, {"event_value": "Dead"}, {"missing": ["Unknown"]}])
def test_an_unknown_status_is_not_censored(keys):
    cohort = loaded("unknown-status-censored", time="days", event="vital_status", **keys)
    assert (len(cohort.y), cohort.outcome.events) == (26, 12)


@pytest.mark.parametrize("code", [9, 99, -9, -1])
def test_nor_is_a_code_for_it(code):
    sheet = patients(dead=coded(1, 0).mask(DAYS.index <= "P02", code))
    with pytest.raises(InputError, match=f"add 'dead={code}' to data.missing"):
        loaded(sheet, **SURVIVAL, event_value="1")
    assert len(loaded(sheet, **SURVIVAL, missing=[f"dead={code}"]).y) == 28


@pytest.mark.parametrize("time", ["days_to_death", "days_to_last_follow_up"])
def test_one_of_the_gdcs_two_columns_is_not_enough(time):
    with pytest.raises(InputError, match=r"gaps in the time follow the event.*censored_time"):
        loaded("time-split-over-two-columns", time=time, event="vital_status")


def test_both_give_the_cohort_that_clean_columns_give():
    keys = {"time": "days_to_death", "censored_time": "days_to_last_follow_up"}
    plan = planned("time-split-over-two-columns", **keys, event="vital_status")
    assert plan.cohort.fingerprint == loaded(patients(), **SURVIVAL).fingerprint
    assert plan.inspection.found == []


def test_the_last_follow_up_of_the_dead_is_not_their_death():
    sheet = patients(days_to_death=DAYS.where(DEAD), days_to_last_followup=DAYS - 30 * DEAD)
    with pytest.raises(InputError, match="may not be the time of the event"):
        loaded(sheet, time="days_to_last_followup", event="dead")
    keys = {"time": "days_to_death", "censored_time": "days_to_last_followup"}
    assert_the_thirty(loaded(sheet, **keys, event="dead"))


def test_the_two_columns_must_be_in_one_unit():
    sheet = patients(fu_months=(DAYS / 30).round(1))
    with pytest.raises(InputError, match="different units"):
        loaded(sheet, **SURVIVAL, censored_time="fu_months")


@pytest.mark.parametrize("days", [DAYS, DAYS.where(DEAD)])
def test_a_status_that_is_blank_for_survivors_is_refused(days):
    with pytest.raises(InputError, match="all the others had the event"):
        loaded(patients(dead=coded("1", ""), days=days), **SURVIVAL)


def test_a_few_gaps_at_random_are_left_out():
    sheet = patients(days=DAYS.mask(DAYS.index.isin(["P01", "P02", "P04"])))
    cohort = loaded(sheet, **SURVIVAL)
    assert (len(cohort.y), cohort.outcome.events) == (27, 11)
    assert "Left out 3 samples" in cohort.decisions[0]
    assert "P01" not in cohort.decisions[0]


@pytest.mark.parametrize(
    ("sheet", "start", "time", "event"),
    [
        ("date-as-time", "diagnosis_date", "last_contact_date", "dead"),
        ("two-dates-no-time", "surgery_date", "last_visit_date", "status"),
    ],
)
def test_dates_need_a_start(sheet, start, time, event):
    with pytest.raises(InputError, match=f"holds? dates.*start_date.*{start}"):
        loaded(sheet, time=time, event=event)
    assert_the_thirty(loaded(sheet, time=time, event=event, start_date=start))


def written(dates, form):
    if form == "spreadsheet":
        return (dates - pd.Timestamp("1899-12-30")).dt.days
    return dates if form == "timestamp" else dates.dt.strftime(form)


@pytest.mark.parametrize(
    "form",
    [
        *("spreadsheet", "timestamp", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y"),
        *("%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%S"),
    ],
)
def test_dates_in_any_form(form):
    sheet = patients(start=written(START, form), end=written(END, form))
    with pytest.raises(InputError, match="start_date"):
        loaded(sheet, time="end", event="dead")
    assert_the_thirty(loaded(sheet, **DATES))


def test_years_are_no_times_either():
    with pytest.raises(InputError, match="start_date"):
        loaded(patients(end=END.dt.year), time="end", event="dead")


def test_two_columns_of_dates_with_a_start():
    sheet = patients(start=START, end=END.where(DEAD), seen=END.where(~DEAD, START))
    assert_the_thirty(loaded(sheet, **DATES, censored_time="seen"))


def test_the_order_of_day_and_month_is_shown_by_the_dates_or_asked_for():
    shown = patients(start=written(START, "%m/%d/%Y"), end=written(END, "%m/%d/%Y"))
    assert loaded(shown, **DATES).resolved == {"date_order": "mdy"}
    unclear = patients(start="01/02/2020", end="01/03/2020")
    with pytest.raises(InputError, match="date_order"):
        loaded(unclear, **DATES)
    assert set(loaded(unclear, **DATES, date_order="dmy").y["time"]) == {29}
    assert set(loaded(unclear, **DATES, date_order="mdy").y["time"]) == {1}
    with pytest.raises(InputError, match="one way"):
        loaded(patients(start="13/02/2020", end="03/14/2020"), **DATES)


@pytest.mark.parametrize("cell", ["1900-01-01", "9999-12-31", "2015-02-30", "2015-02", "425"])
def test_what_is_no_day_is_refused(cell):
    sheet = patients(start=START, end=written(END, "%Y-%m-%d").mask(DAYS.index == "P07", cell))
    with pytest.raises(InputError, match=f"'P07': '{cell}' is not the date of a day"):
        loaded(sheet, **DATES)


def test_a_shorter_follow_up_censors_later_events():
    limit = int(DAYS[DEAD].sort_values().iloc[8])
    cohort = loaded(patients(), **SURVIVAL, follow_up=limit)
    assert cohort.y["time"].tolist() == np.minimum(DAYS, limit).tolist()
    assert cohort.y["event"].tolist() == (DEAD & (limit >= DAYS)).tolist()
    assert "leaves 9 of the 12 events" in cohort.decisions[0]
    assert "changes nothing" in loaded(patients(), **SURVIVAL, follow_up=9000).decisions[0]


def test_normal_tissue_does_not_take_its_patients_survival():
    keys = {"time": "OS_time", "event": "OS", "group": "patient"}
    cohort = loaded("normal-tissue-in-survival", **keys)
    assert_the_thirty(cohort)
    assert "Left out 10 samples of normal tissue" in " ".join(cohort.decisions)
    assert len(loaded("normal-tissue-in-survival", **keys, keep_normals=True).y) == 40


def with_normals(tumour_id="{}", normal_id="{}x", **columns):
    tumours = patients(**{name: marks[0] for name, marks in columns.items()})
    normals = patients(**{name: marks[1] for name, marks in columns.items()})[:8]
    return pd.concat([tumours.rename(tumour_id.format), normals.rename(normal_id.format)])


@pytest.mark.parametrize(
    "column",
    [
        {"sample_type": ("Primary Tumor", "Solid Tissue Normal")},
        {"Tissue": ("HCC tumour", "adjacent non-tumour")},
        {"tissue_type": ("T", "N")},
    ],
)
def test_nor_does_one_that_the_sheet_marks(column):
    assert_the_thirty(loaded(with_normals(**column), **SURVIVAL, group=False))


@pytest.mark.parametrize(
    "sheet", [with_normals("{}_T", "{}_N"), with_normals(condition=("tumor", "normal"))]
)
def test_a_weaker_sign_is_only_mentioned(sheet):
    cohort = loaded(sheet, **SURVIVAL, group=False)
    assert len(cohort.y) == 38
    assert "normal tissue is among the tumours (8 samples)" in cohort.decisions[0]


def test_tumour_against_normal_is_a_fair_question():
    sheet = with_normals(tissue=("tumour", "normal"), kind=("case", "control"))
    assert loaded(sheet, label="kind", group=False).decisions == ()
    assert "normal tissue" in loaded(sheet, label="dead", group=False).decisions[0]


def test_an_external_cohorts_own_column_does_not_inherit_the_event_value():
    external = data_of(patients().rename("x{}".format), event="dead", time="days")
    split = {"scheme": "external", "test": external}
    plan = planned("cnsr-flips-events", split, time="AVAL", event="CNSR", event_value="0")
    assert plan.cohort.y["event"].tolist() == [*DEAD, *DEAD]


@pytest.mark.parametrize(
    "keys",
    [
        {"time": "dayz", "event": "dead"},
        {"time": "days", "event": "ded"},
        {"response": "dayz"},
        *({key: "nope"} for key in ("covariates", "group", "batch")),
    ],
)
def test_ingest_refuses_a_column_that_the_sheet_lacks(keys, tmp_path):
    data = data_of(patients())
    with pytest.raises(InputError, match="no such column"):
        lcurve.ingest(data.matrix, data.samples, output=tmp_path / "cohort.zarr", **keys)
    assert not (tmp_path / "cohort.zarr").exists()


def test_ids_that_end_in_n_or_t_by_chance_mark_no_tissue():
    sheet = patients().rename({"P01": "A1N", "P02": "A2T", "P03": "B3N", "P04": "A4NX"})
    assert loaded(sheet, **SURVIVAL).decisions == ()
