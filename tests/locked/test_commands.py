import io
import json
from pathlib import Path

import pandas as pd
import pytest

from tests.locked.cases import cohort

SWEEP = """
N = ["max"]
[data]
matrix = {matrix!r}
samples = {samples!r}
label = {label!r}
whole_assay = true
[models.lda]
method = "lda"
[models.svm]
method = "svm"
impute = {{ method = "emb", bounds = [0, 1] }}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix, labels = cohort(counts=True, classes=["=1+1", "[bold]B", "C"])
    matrix.to_csv("counts.csv")
    labels.rename_axis("sample").to_csv("samples.csv")
    new = cohort(3, counts=True, seed=1)[0]
    new.set_axis(["007", "=cmd", "x"], axis=1).to_csv("new.csv")
    Path("sweep.toml").write_text(
        SWEEP.format(matrix="counts.csv", samples="samples.csv", label="label")
    )


def test_fit_then_predict_keeps_labels_and_ids_as_text(cli):
    fitted = cli("fit", "sweep.toml", "--model", "lda", "--depth", "2k")
    assert fitted.status == 0
    assert "thinned to 2k reads" in " ".join(fitted.out.split())

    shown = cli("predict", "lda.lcurve", "new.csv").out
    assert shown.splitlines()[3].split()[:2] == ["=cmd", "[bold]B"]
    assert "Classified 3 of 3 samples" in shown
    rows = json.loads(cli("predict", "lda.lcurve", "new.csv", "--format", "json").out)
    assert [(row["sample"], row["class"]) for row in rows] == [
        ("007", "=1+1"),
        ("=cmd", "[bold]B"),
        ("x", "C"),
    ]
    assert cli("predict", "lda.lcurve", "new.csv", "-o", "calls.tsv").status == 0
    lines = [line.split("\t")[:2] for line in Path("calls.tsv").read_text().splitlines()]
    assert lines == [["sample", "class"], ["007", "'=1+1"], ["'=cmd", "[bold]B"], ["x", "C"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit sweep.toml", "Choose with --model"),
        ("fit sweep.toml --model svn", "Did you mean 'svm'"),
        ("fit sweep.toml --model lda", "already exists"),
        ("fit sweep.toml --model lda -o counts.csv --overwrite", "not a locked model"),
        ("fit sweep.toml --model svm --depth 1G", "reads cannot be added"),
        ("predict absent.lcurve new.csv", "no model file"),
        ("predict new.csv lda.lcurve", "not a locked model"),
        ("predict lda.lcurve new.csv -o samples.csv", "not a table of predictions"),
        ("predict lda.lcurve new.csv -o new.csv --overwrite", "also an input"),
        ("predict lda.lcurve new.csv -o calls.xlsx", "must end in"),
        ("predict lda.lcurve new.csv --max-missing six", "max-missing is 'six'"),
    ],
)
def test_mistakes_exit_with_2_and_change_no_file(cli, arguments, message):
    cli("fit", "sweep.toml", "--model", "lda")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli(*arguments.split())
    assert outcome.status == 2
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_medulloblastoma_samples_with_over_six_loci_missing_are_unclassified(cli, public_data):
    data = public_data / "mimic_medulloblastoma"
    if not (data / "test_betas.tsv").exists():
        pytest.skip("needs the MIMIC assay's test samples, as test_betas.tsv")
    files = {"matrix": str(data / "expression.tsv.gz"), "samples": str(data / "samples.tsv")}
    Path("sweep.toml").write_text(SWEEP.format(**files, label="subgroup"))
    cli("fit", "sweep.toml", "--model", "svm", "--max-missing", "6")
    outcome = cli("predict", "svm.lcurve", data / "test_betas.tsv", "--format", "csv")
    calls = pd.read_csv(io.StringIO(outcome.out), index_col="sample")
    gaps = pd.read_csv(data / "test_betas.tsv", sep="\t", index_col=0).isna().sum()
    assert calls["missing"].to_dict() == gaps.to_dict()
    assert calls.index[calls["class"] == "unclassified"].tolist() == ["Sample2", "Sample7"]


def test_a_threshold_is_saved_and_calls_are_scored(cli):
    fitted = cli("fit", "sweep.toml", "--model", "lda", "--label", "C", "--at-specificity", 0.9)
    assert "It calls C above a probability of" in " ".join(fitted.out.split())
    matrix, labels = cohort(counts=True, classes=["=1+1", "[bold]B", "C"], seed=1)
    matrix.to_csv("later.csv")
    labels.rename_axis("sample").to_csv("truth.csv")
    arguments = ("predict", "lda.lcurve", "later.csv", "--samples", "truth.csv", "--label", "label")
    shown = cli(*arguments, "--extrapolate").out
    assert "Scored 45 of the 45 samples" in shown
    assert "sensitivity for C" in shown
    assert len(json.loads(cli(*arguments, "--format", "json").out)) == 45
    scores = json.loads(cli(*arguments, "--format", "json", "-o", "calls.csv").out)
    assert {row["label"] for row in scores} == {None, "C"}
