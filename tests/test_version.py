"""The version is written in lcurve/version.py. The files that must repeat it are held to it."""

import re
from pathlib import Path

import pytest

from lcurve import __version__

REPOSITORY = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("file", "before"),
    [
        ("CHANGELOG.md", "\n## "),
        ("CITATION.cff", "\nversion: "),
        ("deploy/helm/lcurve/Chart.yaml", "\nversion: "),
        ("docs/walkthrough.md", r"lcurve\s+(?:> )?"),
    ],
)
def test_a_file_that_repeats_the_version(file, before):
    text = (REPOSITORY / file).read_text("utf-8")
    assert re.search(rf"{before}(\d+\.\d+\.\d+)", text)[1] == __version__


def test_no_image_tag_is_written_by_hand():
    files = [*REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("deploy/**/*.yaml")]
    assert [file.name for file in files if re.search(r"lcurve:\d", file.read_text("utf-8"))] == []
