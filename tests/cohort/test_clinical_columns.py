"""A clinical column is never a batch or a patient, and the handling of samples still is."""

import numpy as np
import pandas as pd
import pytest

from lcurve.cohort.groups import suggest_group
from lcurve.errors import UnsettledError
from tests.cohort.sheets import SURVIVAL, planned, settled

IS_CASE = np.arange(60) >= 30
DATES = pd.date_range("2020-01-01", periods=60, freq="5D")
FORMS = {
    "text": DATES.strftime("%d/%m/%Y"),
    "spreadsheet": np.arange(43831, 44131, 5),
    "shared": DATES[::10].repeat(10).strftime("%Y-%m-%d"),
}


def cases_came_later(name, cells):
    ids = pd.Index([f"s{n:02}" for n in range(60)], name="sample")
    return pd.DataFrame({"label": IS_CASE, name: cells}, ids)


@pytest.mark.parametrize(
    "sheet",
    ["date-taken-for-patient", "death-date-taken-for-patient", "clinical-date-taken-for-batch"],
)
def test_clinical_dates_give_no_group_and_no_batch(sheet, tmp_path):
    data = settled(sheet, tmp_path, **SURVIVAL)
    assert (data.group, data.batch, list(tmp_path.iterdir())) == (None, None, [])
    plan = planned(sheet, **SURVIVAL)
    assert len(set(plan.cohort.groups)) == len(plan.cohort.samples)
    assert plan.inspection.found == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(("date_of_diagnosis", cells) for cells in FORMS.values()),
        *((name, FORMS["text"]) for name in ("SurgeryDate", "enrolment", "Diagnosedatum", "DOB")),
        *((name, FORMS["text"]) for name in ("updated_datetime", "chemo_start", "LAST_SEEN")),
        *((name, IS_CASE) for name in ("KIT_mutation", "hospitalised", "treatment_protocol")),
        *((name, IS_CASE) for name in ("resection_site", "lab_result", "off_study_reason")),
        *((name, IS_CASE) for name in ("days_in_hospital", "c_kit", "lab_ldh")),
        *((name, FORMS["shared"]) for name in ("RANDDT", "data_collection_date")),
        ("hospital_number", np.arange(60) * 137 + 10**6),
    ],
)
def test_what_is_about_the_patient_is_no_batch(name, cells, tmp_path):
    data = settled(cases_came_later(name, cells), tmp_path, label="label")
    assert (data.group, data.batch) == (None, None)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *(("sequencing_date", cells) for cells in FORMS.values()),
        *(
            (name, FORMS["text"])
            for name in ("RunDate", "scan_date", "RNA extraction", "collected")
        ),
        *((name, FORMS["shared"]) for name in ("date", "x")),
        *((name, IS_CASE) for name in ("plate", "run", "kit", "tissue_source_site", "hospital")),
        *((name, IS_CASE) for name in ("follow_up_batch", "cancer_centre", "enrolment_site")),
        ("tumour_extraction_date", FORMS["text"]),
    ],
)
def test_what_is_about_handling_is(name, cells, tmp_path):
    assert settled(cases_came_later(name, cells), tmp_path, label="label").batch == name


def test_a_date_of_nobody_knows_what_is_asked_about(tmp_path):
    sheet = cases_came_later("date2", FORMS["text"])
    with pytest.raises(UnsettledError, match="what happened on those dates"):
        settled(sheet, tmp_path, label="label")
    with pytest.raises(UnsettledError, match="what happened on those dates"):
        planned(sheet, label="label")
    assert planned(sheet, label="label", batch=False).inspection.samples["batch"].eq("").all()


@pytest.mark.parametrize(
    ("name", "form", "is_a_person"),
    [
        ("x", "2020{:02}15", False),
        ("event_date", "438{:02}", False),
        ("surgeon_id", "DR{:03}", False),
        ("diagnosis_code", "D{:03}", False),
        ("biopsy_id", "B{:03}", True),
        ("tumour", "T{:03}", True),
        ("hospital_number", "H{:07}", True),
    ],
)
def test_only_what_names_a_person_joins_samples(name, form, is_a_person):
    sheet = pd.DataFrame({name: [form.format(max(n, 1)) for n in range(13)]}, dtype=object)
    assert suggest_group(sheet) == (name if is_a_person else None)
