"""The program as a whole: its help, its agreement with Python, encodings and signals."""

import inspect
import io
import os
import signal
import subprocess
import sys

import pytest

import lcurve
from lcurve.cli import results
from lcurve.cli.app import COMMANDS, main
from lcurve.errors import InputError
from lcurve.report.page.document import write_report
from tests.report.cubes import AWKWARD_CLASSES, awkward, pilot

TABLES = {*results.PLANNING, *results.SCORES, *results.FITS} - {"report", "plot"}
PYTHON_NAMES = {"metrics": "metric", "sizes": "N", "depths": "depth"}


def options_of(command):
    parameters = inspect.signature(COMMANDS[command]).parameters
    return {
        PYTHON_NAMES.get(name, name): parameter.default
        for name, parameter in parameters.items()
        if name not in ("results", "output", "output_format", "kind")
    }


def test_a_summary_loads_nothing_that_fits_or_draws(study, client):
    study.run(client)
    script = (
        "import sys, contextlib; from lcurve.cli.app import main\n"
        "with contextlib.suppress(SystemExit): main(['summary', sys.argv[1]])\n"
        "assert not {'sklearn', 'matplotlib', 'distributed'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, study.output], capture_output=True)
    assert (done.returncode, b"95% intervals" in done.stdout) == (0, True), done.stderr


def test_help_groups_the_commands_and_imports_nothing_heavy():
    script = (
        "import sys, contextlib; from lcurve.cli.app import main\n"
        "for words in (['--help'], ['design', '--help']):\n"
        "    with contextlib.suppress(SystemExit): main(words)\n"
        "assert not {'numpy', 'pandas', 'distributed'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert done.stdout.index("Start here:") < done.stdout.index("Plan a study")
    assert "--million-reads-cost" in done.stdout


@pytest.mark.parametrize("command", sorted(TABLES))
def test_a_command_has_the_options_and_defaults_of_its_method(command):
    name = {"genes": "top_genes"}.get(command, command.replace("-", "_"))
    explained = inspect.signature(getattr(pilot().lcurve.explain, name)).parameters
    plain = inspect.signature(getattr(pilot().lcurve, name)).parameters
    defaults = {
        key: None if it.default is it.empty else it.default for key, it in explained.items()
    }
    own = {
        key: None if it is inspect.Parameter.empty else it
        for key, it in options_of(command).items()
    }
    if command == "validation-size":
        # In Python, a score that is only expected goes to `lcurve.validation_size`.
        assert own.pop("expected") is None
    assert own == defaults
    assert set(explained) - set(plain) <= {"top", "by_bin"}


def test_plot_and_report_have_every_option_of_their_methods():
    draw = pilot().lcurve
    figures = {name for name in dir(draw) if name.startswith(("plot", "overview"))}
    assert figures == set(results.FIGURES.values())
    taken = {key for name in figures for key in inspect.signature(getattr(draw, name)).parameters}
    assert set(options_of("plot")) == taken - {"ax"}
    of_report = set(inspect.signature(draw.report).parameters)
    assert set(options_of("report")) == of_report - {"location", "stages"}


def test_options_are_in_the_docstring_and_a_mistyped_one_is_named():
    assert "\nmillion_reads_cost\n    The cost of sequencing" in write_report.__doc__
    with pytest.raises(InputError, match=r"no option 'targt'\. Did you mean 'target'"):
        pilot().lcurve.report("report.html", targt=0.8)
    assert lcurve.models.__name__ == "lcurve.models"


def test_python_and_the_terminal_print_the_same_answer(cli, monkeypatch):
    monkeypatch.setattr("lcurve.api.open_cube", lambda _: pilot())
    answer = pilot().lcurve.explain.compare("lda", "nsc", N="max", depth="500")
    assert cli("compare", "run", "lda", "nsc", "-N", "max", "--depth", 500).out == f"{answer}\n"


@pytest.mark.parametrize("output_format", ["table", "csv"])
def test_a_windows_encoding_loses_no_label(monkeypatch, output_format):
    monkeypatch.setattr("lcurve.api.open_cube", lambda _: awkward())
    streams = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
    monkeypatch.setattr(sys, "stdout", streams[0])
    monkeypatch.setattr(sys, "stderr", streams[1])
    with pytest.raises(SystemExit) as stopped:
        main(["design", "run", "--target", "0.6", "--format", output_format])
    written = streams[0].buffer.getvalue()
    assert not stopped.value.code
    if output_format == "csv":
        assert AWKWARD_CLASSES[2] in written.decode("utf-8")
    else:
        assert "[red]\\u03a9" in written.decode("cp1252")


def test_sigterm_while_a_store_is_written_leaves_nothing(cli, tmp_path, monkeypatch):
    (tmp_path / "counts.tsv").write_text("gene\tS1\tS2\nA\t1\t2\nB\t3\t4\nC\t5\t6\n")
    seen = []

    def terminate(*_):
        seen.extend(path.name for path in tmp_path.iterdir())
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(os, "rename", terminate)
    monkeypatch.setattr(os, "replace", lambda *paths, real=os.replace: (
        terminate() if str(paths[1]).endswith("cohort.zarr") else real(*paths)
    ))  # fmt: skip
    outcome = cli("ingest", tmp_path / "counts.tsv", "-o", tmp_path / "cohort.zarr")
    assert len(seen) > 1
    assert outcome.status == 143
    assert [path.name for path in tmp_path.iterdir()] == ["counts.tsv"]
