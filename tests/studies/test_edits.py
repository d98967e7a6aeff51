"""The sweep file is the user's: what they set stands, and what lcurve set follows the cohort."""

import pandas as pd
import pytest

import lcurve
from lcurve.cohort.read import reader
from lcurve.report.stages import stages_answer
from lcurve.runner import launch
from tests.studies.lab import EVERYONE, PILOT, QUESTION

pytestmark = pytest.mark.slow

MINE = '# As in our last paper.\n[models.mine]\nmethod = "lda"\n\n[models.nsc]'


def test_edits_stand_at_the_next_stage_and_lcurves_sizes_grow(lab):
    lab.run()
    sizes = lab.sweep["N"]
    lab.edit("[models.nsc]", MINE)
    lab.edit("[data]", '[data]\nexclude = ["sample01"]')
    lab.edit("test_fraction = 0.2", "test_fraction = 0.3")
    edited = lab.sweep_file.read_text()
    lab.collect(EVERYONE)
    cube = lab.run(overwrite=True).cube

    assert "mine" in cube["model"]
    assert "sample01" not in cube["sample"]
    assert lab.sweep["N"] != sizes
    assert cube["N"].values.tolist()[:-1] == lab.sweep["N"][:-1]
    assert (lab.output / "sweep-1.toml").read_text() == edited
    changed = set(edited.splitlines()) ^ set(lab.sweep_file.read_text().splitlines())
    assert {line[:3] for line in changed} == {"N ="}


def test_the_users_own_sizes_stand(lab):
    lab.run()
    lab.edit("N = [", "N = [11, ")
    edited = lab.sweep_file.read_text()
    lab.collect(EVERYONE)
    assert lab.run().cube["N"].max() == 48
    assert lab.sweep_file.read_text() == edited


def test_an_edit_makes_no_stage_and_survives_the_repeated_command(lab):
    command = {"exclude": ["sample01"]}
    lab.run(command)
    for excluded in ('["sample01", "sample02"]', "[]"):
        lab.edit(
            f"exclude = {lab.sweep['data']['exclude']}".replace("'", '"'), f"exclude = {excluded}"
        )
        edited = lab.sweep_file.read_text()
        with pytest.raises(lcurve.InputError, match="overwrite"):
            lab.run(command)
        study = lab.run(command, overwrite=True)
        assert study.stages["samples"].tolist() == [PILOT - excluded.count("sample")]
        assert lab.sweep_file.read_text() == edited


def test_other_options_need_overwrite_and_keep_the_old_file(lab):
    lab.run()
    lab.edit("[models.nsc]", MINE)
    before = lab.files()
    with pytest.raises(lcurve.InputError, match="another covariates"):
        lab.run({"covariates": "age"})
    with pytest.raises(lcurve.InputError, match="agee"):
        lab.run({"covariates": "agee"}, overwrite=True)
    assert lab.files() == before

    study = lab.run({"covariates": "age"}, overwrite=True)
    assert {"mine", "clinical"} < set(study.cube["model"].values)
    assert (lab.output / "sweep-1.toml").read_bytes() == before[lab.sweep_file]
    assert len(study.stages) == 1


def test_another_kind_of_outcome_gets_a_new_file_and_no_old_question(lab, monkeypatch):
    lab.run(**QUESTION)
    old = lab.sweep_file.read_text()
    monkeypatch.setattr("lcurve.sweep.starter._MODELS", {"ridge": "ridge"})
    number = {"label": None, "response": "age"}
    with pytest.raises(lcurve.InputError, match="another response"):
        lab.run(number)
    study = lab.run(number, overwrite=True)
    assert (study.cube.attrs["outcome"], study.question) == ("response", {})
    assert (lab.output / "sweep-1.toml").read_text() == old


def test_fewer_options_stand_and_are_named_until_they_are_overwritten(lab, capsys):
    lab.run({"covariates": "age"})
    assert "stand" not in capsys.readouterr().err
    assert "clinical" in lab.run().cube["model"]
    assert 'stand, though they were not given this time: covariates = ["age"]' in (
        capsys.readouterr().err
    )
    assert "clinical" not in lab.run(overwrite=True).cube["model"]
    assert 'are dropped: covariates = ["age"]' in capsys.readouterr().err


def test_what_is_withdrawn_is_in_no_answer_and_comes_back_for_free(lab, cli, monkeypatch):
    lab.run()
    plain = lab.sweep_file.read_text()
    lab.edit("[models.nsc]", MINE)
    with_mine = lab.sweep_file.read_text()
    scores = lab.run().cube["accuracy"].sel(model="mine")

    lab.edit("[models.nsc]", '[models.never_run]\nmethod = "svm"\n[models.nsc]')
    lab.edit("folds = 3", "folds = 9")
    with monkeypatch.context() as patch:
        patch.setattr(launch, "_compute", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            lab.run()
    assert (lcurve.open("study")["status"] == 0).any()

    lab.sweep_file.write_text(plain)
    lab.run()
    lcurve.run(lab.sweep_file, progress=False)
    cube = lcurve.open("study")
    assert cube["model"].values.tolist() == ["nsc", "shuffled"]
    assert (cube["status"] == 1).all()
    assert cube["prediction"].load().sizes["fold"] == 3
    for command in (("summary",), ("design", "--target", 0.6), ("frontier",)):
        words = cli(command[0], "study", *command[1:]).out.split()
        assert "nsc" in words
        assert "mine" not in words

    lab.sweep_file.write_text(with_mine)
    monkeypatch.setattr(launch, "_compute", lambda *_: 1 / 0)
    assert lab.run().cube["accuracy"].sel(model="mine").equals(scores)


def test_a_corrected_sheet_of_groups_stands_and_takes_new_repeats(lab):
    lab.matrix["sample02"] = lab.matrix["sample01"]
    lab.matrix["sample50"] = lab.matrix["sample05"]
    lab.sheet.loc[["sample02", "sample50"]] = lab.sheet.loc[["sample01", "sample05"]].to_numpy()
    lab.collect(PILOT)
    first = lab.run().cube["group"].to_series()
    assert first["sample01"] == first["sample02"]
    assert len(lab.run().stages) == 1

    path = lab.output / "sweep-groups.tsv"
    groups = pd.read_csv(path, sep="\t", index_col=0)
    groups.loc[["sample03", "sample04"]] = "twins"
    groups.to_csv(path, sep="\t")
    lab.collect(EVERYONE)
    study = lab.run(overwrite=True)
    second = study.cube["group"].to_series()
    assert second[groups.index].tolist() == groups["same_person"].tolist()
    assert second["sample50"] == second["sample05"]
    assert second.nunique() == EVERYONE - 3
    # The file alone gives the same cohort.
    assert study.fit("nsc").about.fingerprint == study.cube.attrs["fingerprint"]


def test_repeats_and_a_batch_that_come_with_the_next_stage_are_settled(lab):
    lab.sheet["patient"] = lab.sheet.index
    lab.sheet["plate"] = "first"
    late = lab.sheet.index[PILOT:]
    lab.sheet.loc[late, "plate"] = lab.sheet.loc[late, "label"].str.replace("class", "plate")
    lab.sheet.loc[late[:2], "patient"] = "sample01"
    lab.collect(PILOT)
    lab.run()
    assert not {"group", "batch"} & lab.sweep["data"].keys()
    lab.collect(EVERYONE)
    cube = lab.run().cube
    assert (lab.sweep["data"]["group"], lab.sweep["data"]["batch"]) == ("patient", "plate")
    assert len(set(cube["group"].values)) == EVERYONE - 2
    stages = lab.run().stages
    assert stages["within_batches"].tolist() == [False, True]
    assert "Only stage 2 compares samples within batches" in stages_answer(stages).notes[1]


def test_each_command_reads_the_data_once(lab, monkeypatch):
    readings, read = [], reader.read_matrix

    def counting(data, *arguments, **options):
        readings.append(data.matrix)
        return read(data, *arguments, **options)

    monkeypatch.setattr(reader, "read_matrix", counting)
    lab.run()
    lab.run()
    lab.collect(EVERYONE)
    lab.run()
    lab.run({"exclude": ["sample01"]}, overwrite=True)
    assert len(readings) == 4
