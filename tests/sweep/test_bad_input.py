"""Whatever cannot run is refused before any fit, with exit status 2, a cause and a remedy."""

import re

import pytest

import lcurve
from tests.support.sweeps import tables

DATA = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "label", "group": "patient"}
DATA["whole_assay"] = True
PANEL = {"method": "panel", "genes": ["gene01", "ESR1"]}


def refusal(cli, study):
    outcomes = [cli(command, study.file) for command in ("plan", "run")]
    assert [outcome.status for outcome in outcomes] == [2, 2]
    assert outcomes[0].err == outcomes[1].err
    assert not study.take_fits()
    assert not study.output.exists()
    return outcomes[0].err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"depths": ["1k"]}, "Unknown key 'depths' at the top level. Did you mean 'depth'?"),
        ({"folds": 5}, "It belongs in [split]"),
        ({"split": {"N": [5]}}, "It belongs at the top of the file"),
        ({"split": {"scheme": "kfolds"}}, "Did you mean 'kfold'?"),
        ({"split": {"scheme": "loo", "folds": 3}}, "'folds' does not apply to scheme 'loo'"),
        ({"split": {"scheme": "batch"}}, "needs 'column'"),
        ({"split": {"scheme": "batch", "column": "bacth"}}, "Did you mean 'batch'?"),
        ({"split": {"scheme": "kfold", "k": 30}}, "only 24"),
        ({"split": {"folds": 10**9}}, "split.folds is 1000000000"),
        ({"split": {"test_fraction": 1}}, "split.test_fraction"),
        ({"data": DATA | {"label": "lable"}}, "Did you mean 'label'?"),
        ({"data": DATA | {"matrix": "absent.tsv"}}, "absent.tsv"),
        ({"data": DATA | {"values": "ready"}}, "Depth 1k needs raw read counts"),
        ({"data": {k: v for k, v in DATA.items() if k != "group"}}, 'Set group = "patient"'),
        ({"N": [16, 400]}, "N = 400 is beyond the training pool"),
        ({"N": [16.5]}, "16.5 is not a size"),
        ({"N": []}, "N is []"),
        ({"depth": ["deep"]}, "'deep' is not a depth"),
        ({"depth": ["5M"]}, "reads cannot be added"),
        ({"time_limit": "soon"}, "not a duration"),
        ({"models": {"m": {"method": "elastic_nett"}}}, "Did you mean 'elastic_net'?"),
        ({"models": {"m": {"methods": "lda"}}}, "in [models.m]. Did you mean 'method'?"),
        ({"models": {"m": {"method": "lda", "select": PANEL}}}, "ESR1"),
    ],
)
def test_a_bad_setting(cli, study, change, words):
    study.change(**change)
    assert words in refusal(cli, study)


def test_the_rare_one_of_two_classes_is_named_with_the_smallest_size_that_works(cli, study):
    study.write_cohort(*tables(n_samples=100, classes=[19, 1], repeats=1))
    message = refusal(cli, study)
    assert "'class2'" in message
    smallest = int(re.search(r"smallest N that works is (\d+)", message)[1])
    study.change(N=[smallest - 1])
    assert "too rare" in refusal(cli, study)
    study.change(N=[smallest])
    assert (study.calm()["status"] == 1).all()


def test_an_empty_library(cli, study):
    matrix, sheet = tables()
    study.write_cohort(matrix.assign(sample07=0), sheet)
    assert "'sample07'" in refusal(cli, study)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is missing"),
        ("output = “out”\n".encode(), "straight quotes"),
        (b'output = "C:\\Users\\runs"\n', "forward slashes"),
        ("N = [5]".encode("utf-16"), "UTF-8"),
        (b"#" * 6_000_000, "over 5 MB"),
    ],
    ids=["empty", "curly quotes", "backslashes", "UTF-16", "huge"],
)
def test_a_file_that_is_not_a_sweep(cli, study, content, words):
    study.file.write_bytes(content)
    assert words in refusal(cli, study)


def test_a_sweep_file_saved_on_windows_is_the_same_sweep(study):
    clean = lcurve.Sweep.from_file(study.file)
    study.file.write_text(study.file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert lcurve.Sweep.from_file(study.file) == clean
