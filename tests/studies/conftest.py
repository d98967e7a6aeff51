import pytest

from lcurve.report.page import document
from lcurve.studies import beginning
from lcurve.sweep import starter
from tests.studies.lab import Lab


@pytest.fixture(autouse=True)
def _quick(tmp_path, client, monkeypatch):
    """The page has tests of its own, and takes longer than these sweeps."""

    def page(cube, asked, stages):
        return f'<meta name="generator" content="lcurve">{cube.sizes["sample"]} {len(stages)}'

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(document, "report_html", page)
    monkeypatch.setattr(beginning, "FOLDS", 3)
    monkeypatch.setattr(starter, "_MODELS", {"nsc": "shrunken_centroids"})
    with client.as_current():
        yield


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
