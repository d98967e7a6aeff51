"""The commands that answer from `results.zarr`, in each of their formats."""

import csv
import io
import json

import pytest

from lcurve.cli.results import FITS, PLANNING, SCORES
from lcurve.store.schema import Status
from tests.report.cubes import SPLITS, of_scheme, pilot, stored, unfinished, varied

TABLES = sorted({*PLANNING, *SCORES, *FITS} - {"report", "plot", "added-value"})
ARGUMENTS = {
    "compare": ["lda", "nsc"],
    "tolerance": ["--threshold", 0.7],
    "design": ["--target", 0.8, "--sample-cost", 100, "--million-reads-cost", 50],
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return stored(pilot(), tmp_path_factory.mktemp("finished"))


@pytest.fixture(scope="module")
def running():
    cube = unfinished(pilot(), fold=[4, 5])
    cube = unfinished(cube, Status.FAILED, "ValueError: too few", model="nsc", N=18)
    return unfinished(cube, model="nsc", N=180)


@pytest.fixture
def serve(monkeypatch):
    """Hand a cube to the commands directly, which is quicker than a store."""
    return lambda cube: monkeypatch.setattr("lcurve.api.open_cube", lambda _: cube)


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_summary_shows_both_accuracies_beside_their_baselines(cli, finished):
    out = cli("summary", finished).out
    cell = pilot().lcurve.summary().sel(model="lda", N=180).isel(depth=-1)
    assert out.startswith("240 samples in 3 classes; 6 hold-out folds.")
    assert "Accuracy, with 95% intervals; always calling the commonest class gives 0.500" in out
    assert "Balanced accuracy, with 95% intervals; chance gives 0.333" in out
    assert f"{cell.estimate:.3f} ({cell.lower:.2f}–{cell.upper:.2f})\n" in out
    assert "full depth" in out
    assert max(map(len, out.splitlines())) <= 80


def test_summary_adds_the_expected_cost_of_models_that_have_one(cli, finished):
    rows = strict_json(cli("summary", finished / "results.zarr", "--format", "json").out)
    costs = [row for row in rows if row["metric"] == "expected_cost"]
    assert {row["model"] for row in costs} == {"nsc"}

    outcomes = pilot().confusion.sel(model="nsc", N=180).isel(depth=-1).sum("fold").values
    mistakes = outcomes.sum(axis=1) - outcomes.diagonal()
    assert (costs[-1]["N"], costs[-1]["depth"]) == (180, "full")
    assert costs[-1]["estimate"] == pytest.approx(mistakes @ [1, 1, 4] / outcomes.sum())


def test_summary_of_a_class_counts_its_cases(cli, serve):
    serve(pilot())
    cases = int((pilot().is_test.any("fold") & (pilot().truth == "class3")).sum())
    out = cli("summary", "run", "--class", "class3").out
    assert cli("summary", "run", "--label", "class3").out == out
    assert f"Recall of class3, with 95% intervals; cases tested: {cases}\n" in out


def test_summary_mid_run_marks_every_gap(cli, serve, running):
    serve(running)
    lines = cli("summary", "run", "--model", "nsc", "--metric", "accuracy").out.splitlines()
    by_size = {line.split()[0]: line for line in lines if line}
    assert by_size["18"].split() == ["18", "failed", "failed"]
    assert by_size["36"].count("[4/6]") == 2
    assert by_size["180"].split() == ["180", "pending", "pending"]
    assert "Only 16 of 48 cells are done: 20 pending and 12 failed." in by_size["Only"]


@pytest.mark.parametrize("command", TABLES)
def test_every_command_gives_the_same_rows_in_each_format_mid_run(cli, serve, running, command):
    serve(unfinished(varied(), fold=[4, 5]) if command in ("vary", "smallest") else running)
    table, as_csv, as_json = (
        cli(command, "run", *ARGUMENTS.get(command, ()), "--format", name)
        for name in ("table", "csv", "json")
    )
    assert (table.status, as_csv.status, as_json.status) == (0, 0, 0)
    rows = strict_json(as_json.out)
    assert rows
    assert list(csv.DictReader(io.StringIO(as_csv.out))) == [
        {name: "" if value is None else str(value) for name, value in row.items()} for row in rows
    ]
    assert not {"nan", "inf", "None", "<NA>"} & set(table.out.split())
    if command != "failures":
        assert all(row["folds"] <= 4 and row["folds_planned"] == 6 for row in rows)
        assert "4/6" in table.out or "4 of 6" in table.out


@pytest.mark.parametrize("scheme", SPLITS)
def test_commands_work_in_every_scheme(cli, serve, scheme):
    serve(of_scheme(scheme))
    for command in ("summary", "above-chance", "stability", "misclassified", "calibration"):
        rows = strict_json(cli(command, "run", "--format", "json").out)
        assert {row["folds"] for row in rows} == {of_scheme(scheme).sizes["fold"]}, command
    rows = strict_json(cli("forecast", "run", "--format", "json").out)
    assert all(row["lower"] < row["estimate"] < row["upper"] for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["summary", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["summary", "--depth", "1k"], "It has 500, full"),
        (["summary", "--metric", "accuracy", "--label", "class1"], "takes no --class"),
        (["summary", "--model", "lda", "--metric", "expected_cost"], "`costs` or `priors`"),
        (["compare", "lda", "nsc", "--model", "lda"], "only one model"),
        (["misclassified", "--min-share", 50], "at most 1"),
        (["calibration", "--bins", 0], "from 1 to 100"),
        (["design"], "Give a target to reach, as in --target 0.8"),
        (["tolerance"], "needs --threshold"),
        (["plot", "heatmap", "--million-reads-cost", 4], "Add --sample-cost"),
        (["design", "--target", 0.8, "--million-reads-cost", 4], "--sample-cost"),
        (["plot", "-o", "figure.jpg"], ".svg, .pdf or .png"),
        (["plot", "confusion", "--target", 0.8], "--target does not apply"),
        (["report", "-o", "counts.tsv"], "End the name in .html"),
    ],
)
def test_bad_input_exits_with_2_and_a_remedy(cli, serve, arguments, message):
    serve(pilot())
    outcome = cli(arguments[0], "run", *arguments[1:])
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_folder_without_results_is_named(cli, tmp_path):
    outcome = cli("summary", tmp_path)
    assert outcome.status == 2
    assert f"no results in {tmp_path}" in outcome.err


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot_saves_the_format_that_the_name_says(cli, serve, tmp_path, ending, start):
    serve(pilot())
    assert cli("plot", "run", "confusion", "-o", tmp_path / f"figure.{ending}").status == 0
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)


def test_plot_goes_beside_the_store_and_not_into_it(cli, finished):
    assert cli("plot", finished / "results.zarr").status == 0
    assert (finished / "overview.png").read_bytes().startswith(b"\x89PNG")
