"""A study is stopped at each of its writes in turn, and the same command must finish it."""

import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import lcurve
from tests.studies.lab import EVERYONE, PILOT, QUESTION
from tests.support.sweeps import assert_same_cube

pytestmark = pytest.mark.slow


class Stopped(Exception):
    pass


def is_a_step(target):
    """Of a store's files only the root counts here, as tests/store stops at the others."""
    *folders, name = Path(target).parts
    stores = [folder for folder in folders if folder.endswith((".zarr", ".partial", ".lease"))]
    return not stores or (name == "zarr.json" and folders[-1].endswith(".zarr"))


@contextmanager
def dying_at(step):
    """Every write ends in a rename. As after a kill, nothing is written from this one on."""
    steps = []

    def guarded(rename):
        def call(source, target):
            if is_a_step(target):
                steps.append(target)
            if len(steps) > step:
                raise Stopped
            rename(source, target)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", guarded(os.replace))
        patch.setattr(os, "rename", guarded(os.rename))
        yield steps


def state(lab):
    """All that a user would look at, but for the cubes."""
    texts = {
        path: content
        for path, content in lab.files().items()
        if path.suffix in (".toml", ".tsv", ".html")
    }
    study = lcurve.open_study("study")
    return texts, study.question, study.stages.drop(columns="date").to_csv()


@pytest.mark.parametrize("stage", [1, 2])
def test_a_stop_at_any_write_loses_nothing(lab, stage):
    lab.matrix["sample02"] = lab.matrix["sample01"]  # so that a sheet of groups is written too
    lab.sheet.loc["sample02"] = lab.sheet.loc["sample01"]
    lab.collect(PILOT)
    lab.output.mkdir()
    question = QUESTION
    if stage == 2:
        pilot = lab.run(**QUESTION).cube.load()
        lab.edit("[data]", "# My own note.\n[data]")
        lab.collect(EVERYONE)
        question = {}
    shutil.copytree("study", "start")
    with dying_at(float("inf")) as steps:
        calm = lab.run(**question).cube.load()
    expected = state(lab)
    assert len(steps) > 8

    for step in range(len(steps)):
        shutil.rmtree("study")
        shutil.copytree("start", "study")
        with dying_at(step) as reached, suppress(Stopped):
            lab.run(**question)
        if stage == 2:
            assert lcurve.open_study("study").stages.loc[1, "samples"] == PILOT
        study = lab.run(**question)
        assert state(lab) == expected, reached[-1]
        assert_same_cube(study.cube, calm)
        if stage == 2:
            assert_same_cube(lcurve.open("study/stages/1"), pilot)
