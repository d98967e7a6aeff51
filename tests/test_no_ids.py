"""What is made for sharing names no one: ids are planted, and every byte is searched for them."""

import base64
import gzip
import re
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import lcurve
from lcurve.question import Question
from lcurve.report.anonymous import Censor, anonymous
from lcurve.report.page.document import report_html
from lcurve.runner.in_memory import run_in_memory
from lcurve.store.schema import Status

# Every id of a sample or patient, and every path, holds one of these.
MARKS = ("zqsample", "zqpatient", "zqfolder")
OUTCOMES = {
    "classes": {"label": "kind"},
    "response": {"response": "size"},
    "survival": {"time": "days", "event": "died"},
}


def unpacked(content):
    """The bytes, and those of everything that is packed inside them."""
    yield content
    for packed in re.findall(rb"[A-Za-z0-9+/]{200,}={0,2}", content):
        with suppress(ValueError):
            inner = base64.b64decode(packed)
            yield from unpacked(gzip.decompress(inner) if inner[:2] == b"\x1f\x8b" else inner)


def marks_in(content):
    spellings = [(mark, mark.encode(code)) for mark in MARKS for code in ("utf-8", "utf-32-le")]
    parts = [part.lower() for part in unpacked(content)]
    return {mark for mark, spelt in spellings for part in parts if spelt in part}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """One file for each sample, and every fault that lcurve reports by naming samples."""
    folder, rng, n = tmp_path_factory.mktemp("zqfolder"), np.random.default_rng(0), 84
    ids = [f"ZQsample-{number:03}" for number in range(n)]
    signal = np.tile([-1.0, 1.0], n // 2)
    levels = rng.normal(6, 0.5, (n, 40))
    levels[:, :8] += signal[:, None]
    levels[5] += rng.normal(0, 3, 40)  # an outlier
    counts = rng.poisson(2**levels * 20)
    counts[6] //= 100  # a shallow library
    counts[8] = counts[10]  # a repeat
    for name, row in zip(ids, counts, strict=True):
        genes = pd.Series(row, [f"g{number:02}" for number in range(40)])
        genes.to_csv(folder / f"{name}.counts.txt", sep="\t", header=False)

    sheet = pd.DataFrame(
        {
            "sample": [ids[0].lower(), *ids[1:-1], "ZQsample-unsequenced"],
            "mrn": [f"ZQpatient{number // 2:03}" for number in range(n)],
            "kind": np.where(signal > 0, "A", "B"),
            "size": (signal + rng.normal(0, 1, n)).round(2),
            "days": rng.exponential(500 * np.exp(-signal)).round() + 1,
            "died": rng.integers(0, 4, n).clip(max=1),
            "age": rng.integers(40, 80, n),
            "fold": np.arange(n) // 2 % 3,
        }
    ).astype(object)
    sheet.loc[20:23, "kind"] = ["A", "B", "A", "B"]  # wrong labels
    sheet.loc[3, ["kind", "size", "days"]] = None
    sheet.loc[13, "mrn"] = sheet.loc[13, "mrn"].lower()
    sheet.to_csv(folder / "ZQpatients.csv", index=False)
    return {
        "matrix": str(folder / "*.counts.txt"),
        "samples": str(folder / "ZQpatients.csv"),
        "exclude": [ids[40], ids[41]],
        "group": "mrn",
        "covariates": ["age"],
        "whole_assay": True,
    }


def sweep_of(data, outcome, **models):
    models = {"enet": {"method": "elastic_net", "params": {"cv": 3}}} | models
    split = {"scheme": "given", "column": "fold"}
    settings = {"N": [36, "max"], "depth": ["20k"], "split": split, "models": models}
    return lcurve.Sweep(data=data | OUTCOMES[outcome], **settings)


def test_the_search_finds_an_id_that_is_packed():
    text = np.random.default_rng(0).bytes(300) + "ZQpatient7".encode("utf-32-le")
    assert marks_in(b'<p data="' + base64.b64encode(gzip.compress(text)) + b'">') == {"zqpatient"}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_model_file_holds_no_id(data, outcome, tmp_path):
    model = lcurve.fit(sweep_of(data, outcome), depth="20k")
    assert "ZQsample-040" in " ".join(model.about.notes)
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        members = [name.encode() + archive.read(name) for name in archive.namelist()]
    assert marks_in(b"\n".join(members)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_report_holds_no_id(data, outcome):
    cube = run_in_memory(sweep_of(data, outcome))
    failed = {"model": 0, "N": 0, "depth": 0, "fold": 0}
    cube["status"][failed] = Status.FAILED
    cube["message"][failed] = "KeyError: no age for ZQsample-007 of 'ZQpatient003'"
    stored = cube.attrs["notes"] + cube.attrs["findings"]
    assert marks_in(stored.encode()) == {"zqsample", "zqpatient"}

    page = report_html(cube, Question(target=0.6, sample_cost=100))
    assert marks_in(page.encode()) == set()
    assert "data.exclude leaves out 2 samples." in page
    assert "KeyError: no age for" in page
    assert anonymous(cube).lcurve.summary().equals(cube.lcurve.summary())


@pytest.mark.parametrize(
    ("sentence", "shared"),
    [
        ("Left out 12 samples: '12', '7' and 10 more.", "Left out 12 samples."),
        ("Alike (2 pairs): '7 and 12', \"O'Neil and 7\". Check.", "Alike (2 pairs). Check."),
        ("The pilot's column 'plate' isn't used.", "The pilot's column 'plate' isn't used."),
        ("No value for tcga.a1.0001 or O'Neil", "No value for … or …"),
    ],
)
def test_ids_go_and_counts_stay(sentence, shared):
    censor = Censor(["7", "12", "O'Neil", "TCGA-A1-0001"])
    assert censor.without_ids(sentence) == censor.note(sentence) == shared
