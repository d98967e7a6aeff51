"""Study folders of every release open, and go on to their next stage.

Each fixture holds a lab's folder after one `lcurve study`, with the report's scripts and figures
taken out. no_record was made by 0.2.0, and format_1 by 0.3.0.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import xarray as xr

import lcurve
from lcurve.studies.record import FORMAT_VERSION

DATA = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "label"}


def unpack(name):
    with tarfile.open(Path(__file__).parent / f"fixtures/{name}.tar.gz") as archive:
        archive.extractall(filter="data")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["no_record", "format_1"])
def test_a_stored_study_opens_unchanged_and_goes_on(name):
    unpack(name)
    before = contents()
    study = lcurve.open_study("study")
    first, pilot = study.stages, study.cube.load()
    assert first[["samples", "verdict"]].to_dict("index") == {
        1: {"samples": 36, "verdict": "assured"}
    }
    assert first.loc[1, "estimate"] == pilot.lcurve.summary(model="nsc", N="max")["estimate"].item()
    assert contents() == before

    shutil.copy("everyone.tsv", "samples.tsv")
    stages = lcurve.study(DATA, "study", progress=False).stages
    assert stages.loc[:1].equals(first)
    assert stages.loc[2, ["estimate", "forecast"]].notna().all()
    xr.testing.assert_identical(lcurve.open("study/stages/1").load(), pilot)
    assert Path("study/stages/1/report.html").read_bytes() == before[Path("study/report.html")]
    assert lcurve.open("study")["N"].values[-2] > pilot["N"].max()


def test_a_record_of_format_1_keeps_its_question():
    unpack("format_1")
    assert lcurve.open_study("study").question == {"target": 0.7, "sample_cost": 100}


def test_a_study_of_0_2_resumes_as_its_first_stage(monkeypatch):
    unpack("no_record")
    sweep = Path("study/sweep.toml").read_text()
    monkeypatch.setattr("lcurve.runner.launch._compute", lambda *_: pytest.fail("It was finished."))
    study = lcurve.study(DATA, "study", target=0.7, progress=False)
    assert study.stages["samples"].tolist() == [36]
    assert Path("study/sweep.toml").read_text() == sweep


def test_a_newer_or_damaged_record_is_refused():
    unpack("no_record")
    record = {"kind": "lcurve study", "format_version": FORMAT_VERSION + 1}
    for text, remedy in [(json.dumps(record), "Upgrade"), (json.dumps(record)[:-3], "damaged")]:
        Path("study/study.json").write_text(text)
        with pytest.raises(lcurve.LcurveError, match=remedy):
            lcurve.study(DATA, "study")
        assert Path("study/study.json").read_text() == text
