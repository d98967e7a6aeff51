"""Sweep files follow the data folder."""

from pathlib import Path

import pytest

import lcurve
from experiments import common

EXPERIMENTS = Path(common.__file__).parent


@pytest.mark.parametrize(
    "file", sorted(EXPERIMENTS.glob("*/*.toml")), ids=lambda file: f"{file.parent.name}/{file.name}"
)
def test_every_sweep_file_is_valid_and_writes_where_git_ignores(file):
    assert Path(lcurve.Sweep.from_file(file).output).is_relative_to(file.parent / "runs")


def test_inputs_come_from_the_folder_that_the_environment_names(tmp_path, monkeypatch):
    monkeypatch.setenv("LCURVE_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match="fetch_data vantveer_4948"):
        common.load(EXPERIMENTS / "selection-bias/original.toml")

    (tmp_path / "vantveer_4948").mkdir()
    for name in ("expression.tsv.gz", "samples.tsv"):
        (tmp_path / "vantveer_4948" / name).touch()
    data = common.load(EXPERIMENTS / "selection-bias/original.toml").data
    assert data.matrix == str(tmp_path / "vantveer_4948/expression.tsv.gz")
    assert data.samples == str(tmp_path / "vantveer_4948/samples.tsv")
    assert data.label == "class"
