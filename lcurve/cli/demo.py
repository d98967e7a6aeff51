"""`lcurve demo`: a real pilot's verdict, and then what the whole cohort makes of its forecast."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from lcurve.cli import sweeps
from lcurve.cli.options import Format, open_results, print_answers, say
from lcurve.cli.results import announce
from lcurve.cli.study import run_stage
from lcurve.errors import InputError

PILOT_PATIENTS = 150
QUESTION: dict[str, Any] = {
    "target": 0.78,
    "sample_cost": 150,
    "million_reads_cost": 4,
    "currency": "EUR",
}

_SWEEP = """\
# miRNA counts of TCGA breast tumours; data/SOURCE.md has the credit. Normal-like tumours are left
# out, since a pilot holds too few to learn from.
# Add a size, a depth or a model, and `lcurve run` computes only the new cells.
{top}
seed = 1

[data]
matrix = "data/counts.tsv.gz"
samples = "data/{sheet}"
label = "pam50"
group = "patient"
values = "counts"
whole_assay = true

[split]
folds = {folds}
"""
_MODEL = """
[models.{}]
method = "{}"
select = {{ method = "variance", fraction = 0.25 }}
"""
_MODELS = "".join(
    _MODEL.format(*model)
    for model in (
        ("enet", "elastic_net"),
        ("forest", "random_forest"),
        ("nsc", "shrunken_centroids"),
    )
)
SWEEPS = {
    "sweep.toml": _SWEEP.format(
        top='output = "."\nN = [30, 45, 65, 90, "max"]\ndepth = ["10k", "100k", "full"]',
        sheet="pilot.tsv",
        folds=20,
    )
    + _MODELS
    + _MODEL.format("shuffled", "shrunken_centroids")
    + "permute = true\n",
    "everyone.toml": _SWEEP.format(
        top='output = "everyone"\nN = [60, 120, 240, 480, "max"]\ndepth = ["100k"]',
        sheet="everyone.tsv",
        folds=20,
    )
    + _MODELS,
}


def demo(
    folder: Annotated[Path, Argument(help="Where to put everything.")] = Path("lcurve-demo"),
    workers: sweeps.Workers = None,
) -> None:
    """Plan a study from 150 real patients, then check it on 1,000."""
    from lcurve.cohort.settings import Data

    _unpack(folder)
    say(
        Format.TABLE,
        f"A pilot of {PILOT_PATIENTS} breast cancer patients: can miRNA tell their subtype? At "
        "{currency} {sample_cost} a sample and {million_reads_cost} a million reads, what would an "
        "accuracy of {target} cost?".format(**QUESTION),
    )
    pilot = Data(matrix=folder / "data/counts.tsv.gz")
    run_stage(pilot, str(folder), QUESTION, workers=workers, overwrite=False)
    print()
    say(
        Format.TABLE,
        "Was it right? Here is the whole cohort that the pilot was drawn from, at 100k reads.",
    )
    sweeps.run_sweep(
        partial(sweeps.plan_of_file, str(folder / "everyone.toml")),
        lambda results: _look_back(folder, results),
        cluster={"workers": workers},
    )


def _look_back(folder: Path, results: str) -> None:
    from lcurve.report.figures.style import save_figure
    from lcurve.report.forecast_check import check_figure, check_table

    cubes = open_results(str(folder)), open_results(results)
    print_answers([check_table(*cubes)])
    print()
    save_figure(check_figure(*cubes), folder / "curves.png")
    announce(str(folder / "curves.png"))
    say(Format.TABLE, f"Open {folder / 'report.html'} to try other targets and prices.")


def _unpack(folder: Path) -> None:
    """Put the sweep files and the cohort in `folder`, unless that would replace the user's."""
    from lcurve.cohort.bundled import FOLDER
    from lcurve.storage.owned import FileKind, write_file

    files = {folder / name: text.encode() for name, text in SWEEPS.items()}
    if all(path.is_file() and path.read_bytes() == text for path, text in files.items()):
        return
    ours = (*SWEEPS, "data", "everyone", "results.zarr", "curves.png", "report.html")
    if taken := [name for name in ours if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds a {taken[0]} that is not this demo's. Give another folder; "
            "an edited sweep file is run by `lcurve run`."
        )
    data = {file.name: file.read_bytes() for file in FOLDER.iterdir()}
    data |= _sheets(data.pop("samples.tsv").decode())
    files = {folder / "data" / name: content for name, content in data.items()} | files
    for path, content in files.items():
        write_file(path, content, FileKind("file of the demo", re.escape(content[:200])))


def _sheets(text: str) -> dict[str, bytes]:
    """Every labelled tumour but the normal-like, and those of some patients drawn at random."""
    from lcurve.seeds import generator

    header, *lines = text.splitlines(keepends=True)
    rows = {line: dict(zip(header.split(), line[:-1].split("\t"), strict=True)) for line in lines}
    everyone = [line for line, row in rows.items() if row["pam50"] not in ("NA", "Normal")]
    patients = sorted({rows[line]["patient"] for line in everyone})
    drawn = set(generator(1, "pilot").permutation(patients)[:PILOT_PATIENTS])
    pilot = [line for line in everyone if rows[line]["patient"] in drawn]
    sheets = {"pilot.tsv": pilot, "everyone.tsv": everyone}
    return {name: "".join([header, *own]).encode() for name, own in sheets.items()}
