"""What makes a stage, and what each keeps."""

import importlib
import json
import re

import numpy as np
import pytest
import xarray as xr

import lcurve
from tests.studies.lab import EVERYONE, PILOT, QUESTION, Lab
from tests.support.sweeps import tables

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_grown_sheet_starts_the_next_stage(lab, overwrite, capsys):
    first = lab.run(**QUESTION)
    pilot, verdict = first.cube.load(), first.design().verdict
    lab.collect(EVERYONE)
    study = lab.run(overwrite=overwrite)

    assert "The earlier question stands: target=0.7 and sample_cost=100" in capsys.readouterr().err
    assert study.question == QUESTION
    xr.testing.assert_identical(lcurve.open("study/stages/1").load(), pilot)
    assert lcurve.open("study").sizes["sample"] == EVERYONE
    assert (lab.output / "stages/1/report.html").read_text().endswith(f"{PILOT} 1")
    assert (lab.output / "report.html").read_text().endswith(f"{EVERYONE} 2")

    stages = lcurve.open_study("study").stages
    assert stages["samples"].to_dict() == {1: PILOT, 2: EVERYONE}
    assert stages["verdict"].tolist() == [verdict, study.design().verdict]
    assert set(stages["version"]) == {lcurve.__version__}
    point = {"model": "nsc", "N": 48, "depth": "full"}
    assert stages.loc[2, list(point)].to_dict() == point
    assert stages.loc[2, "estimate"] == study.cube.lcurve.summary(**point)["estimate"].item()
    assert stages.loc[2, "forecast"] == pilot.lcurve.forecast(**point)["estimate"].item()
    assert np.isnan(stages.loc[1, "forecast"])
    assert len(lab.run().stages) == 2


def test_longer_follow_up_starts_the_next_stage(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("lcurve.sweep.starter._MODELS", {"ridge": "ridge"})
    lab = Lab(tmp_path, outcome="survival")
    lab.data = {"matrix": "counts.tsv", "samples": "samples.tsv", "time": "time", "event": "event"}
    lab.run()
    followed = lab.sheet.index[:3]
    lab.sheet.loc[followed, "time"] = (lab.sheet.loc[followed, "time"].astype(float) + 9).map(str)
    lab.collect(PILOT)
    assert lab.run().stages["samples"].tolist() == [PILOT, PILOT]
    assert "3 updated outcomes" in capsys.readouterr().err


def test_the_sweep_file_remarks_on_the_latest_stage_alone(lab):
    is_shallow = (lab.sheet["label"] == lab.sheet["label"].iloc[0]).to_numpy()
    lab.matrix.loc[:, is_shallow] //= 5
    lab.matrix.iloc[:, PILOT:] //= 2
    lab.collect(PILOT)
    data, limit = {"whole_assay": True}, re.compile(r"Only depths up to ([\d.]+[kM]?)")

    def limits():
        return limit.findall(lab.sweep_file.read_text().replace("\n#", ""))

    lab.run(data, **QUESTION)
    (of_pilot,) = limits()
    lab.edit("[data]\n", "[data]\n# My own remark.\n")
    lab.collect(EVERYONE)
    study = lab.run(data)
    assert limits() == limit.findall(study.cube.attrs["findings"]) != [of_pilot]
    assert "# My own remark.\n" in lab.sweep_file.read_text()


def test_files_under_new_names_may_hold_the_next_stage(lab):
    lab.run()
    lab.sheet[1:].to_csv("second.tsv", sep="\t")
    assert lab.run({"samples": "second.tsv"}).stages["samples"].tolist() == [PILOT, EVERYONE - 1]
    assert lab.sweep["data"]["samples"] == "../second.tsv"


def test_a_sheet_that_shrank_is_refused_until_the_stage_may_be_run_again(lab):
    lab.run()
    lab.collect(PILOT - 2)
    before = lab.files()
    with pytest.raises(lcurve.InputError, match="lack 2 of the 36 samples in stage 1"):
        lab.run()
    assert lab.files() == before
    assert lab.run(overwrite=True).stages["samples"].tolist() == [PILOT - 2]


@pytest.mark.parametrize("has_same_ids", [False, True])
def test_another_cohort_is_refused_and_then_has_no_forecast(lab, has_same_ids):
    lab.run()
    if has_same_ids:
        lab.matrix, lab.sheet = tables(n_samples=PILOT, classes=2, repeats=1, batches=1, draw=1)
        lab.collect(PILOT)
    else:
        lab.collect(EVERYONE, start=PILOT)
    before = lab.files()
    with pytest.raises(lcurve.InputError, match="For another cohort"):
        lab.run()
    assert lab.files() == before
    stages = lab.run(overwrite=True).stages
    assert len(stages) == 2
    assert stages["forecast"].isna().all()


def test_a_new_question_replaces_the_old_and_the_earlier_stage_keeps_its_own(lab, capsys):
    lab.run(**QUESTION)
    lab.collect(EVERYONE)
    study = lab.run(metric="auc", target=0.8)
    assert "this one lacks sample_cost=100" in capsys.readouterr().err
    record = json.loads((lab.output / "study.json").read_text())
    assert [stage["question"] for stage in record["stages"]] == [QUESTION, study.question]
    assert study.question == {"metric": "auc", "target": 0.8}
    assert study.stages["metric"].tolist() == ["accuracy", "AUC"]


def test_options_change_the_stored_question_for_one_call(lab):
    study = lab.run(**QUESTION)
    before = lab.files()
    expected = study.cube.lcurve.design(target=0.6, sample_cost=100)
    assert study.design(target=0.6).table.equals(expected)
    without_target = study.design(target=None, budget=50_000).table
    assert without_target.equals(study.cube.lcurve.design(budget=50_000, sample_cost=100))
    assert lab.files() == before


def test_the_designs_model_is_locked_only_on_the_stages_own_cohort(lab):
    study = lab.run(target=0.6, sample_cost=100)
    model = study.fit()
    assert model.about.name == study.design().protocol.model
    assert model.about.fingerprint == study.cube.attrs["fingerprint"]
    lab.collect(EVERYONE)
    with pytest.raises(lcurve.InputError, match="changed since"):
        study.fit()


def test_tables_in_memory_make_a_study_that_can_be_opened_without_them(lab):
    for size in (PILOT, PILOT, EVERYONE):
        lab.run({"matrix": lab.matrix, "samples": lab.sheet[:size]})
    study = lcurve.open_study("study")
    assert study.stages["samples"].tolist() == [PILOT, EVERYONE]
    assert len(list(lab.output.glob("data-*.zarr"))) == 2
    assert study.fit("nsc").about.fingerprint == study.cube.attrs["fingerprint"]


def test_the_record_names_no_patient(lab):
    lab.run({"exclude": list(lab.sheet.index[:2])}, **QUESTION)
    lab.collect(EVERYONE)
    lab.run()
    record = (lab.output / "study.json").read_text()
    assert [name for name in lab.sheet.index if name in record] == []


def test_study_stays_a_function():
    importlib.import_module("lcurve.studies.study")
    assert callable(lcurve.study)
