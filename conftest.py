"""The tiers of the tests, and the study that the docstrings' examples use.

docs/api.md describes that study to their readers.
"""

import doctest
import re
import shutil
from contextlib import chdir

import pytest

# By marker, how the names of its tests begin. `make quick` leaves all of them out.
MARKED = {
    "deploy": ("tests/deploy/",),
    "process": (
        "tests/runner/test_dangerous_models.py",
        "tests/runner/test_launcher.py",
        "tests/runner/test_remote.py",
        "tests/runner/test_supervisor.py",
    ),
    "slow": (
        "tests/analysis/test_calibration.py",
        "tests/analysis/test_design.py",
        "tests/analysis/test_design_rules.py",
        "tests/analysis/test_validation_sizes.py",
        "tests/cli/test_study.py",
        "tests/cohort/test_confounding.py",
        "tests/cohort/test_random_layouts.py",
        "tests/cohort/test_streaming.py",
        "tests/docs/test_walkthrough.py",
        "tests/experiments/test_benchmarks.py",
        "tests/kernels/test_forest.py",
        "tests/locked/test_coefficients.py",
        "tests/locked/test_predict.py::test_gene_order_extra_genes",
        "tests/locked/test_round_trip.py",
        "tests/models/test_contract.py",
        "tests/models/test_estimator_checks.py",
        "tests/models/test_forest.py",
        "tests/models/test_projection_sweeps.py",
        "tests/outcomes/test_declared_once.py",
        "tests/outcomes/test_sweeps.py",
        "tests/report/test_notebooks.py",
        "tests/report/test_other_outcomes.py",
        "tests/report/test_planner.py",
        "tests/runner/test_preview.py",
        "tests/runner/test_run.py",
        "tests/storage/test_owned.py::test_foreign_files_stores_and_links",
        "tests/store/test_faults.py",
        "tests/store/test_object_storage.py",
    ),
}
# They end a test that hangs, and are ample for a busy machine that must first compile the kernels.
TIMEOUT_SECONDS = {"process": 600, "deploy": 900}

SWEEP = """\
output = "runs/sweep"
N = [20, 40, "max"]
depth = ["100k", "full"]

[data]
matrix = "counts.tsv"
samples = "samples.tsv"
label = "status"
covariates = ["age", "stage"]
whole_assay = true

[split]
folds = 5

[models]
enet = { method = "elastic_net", inputs = ["genes"], params = { l1_ratio = 0.5 } }
clinical = { method = "elastic_net", inputs = ["covariates"] }
panel = { method = "lda", select = "anova", vary = { "select.count" = [5, 20] } }
failing = { method = "shrunken_centroids", corrupt = { count = [0, 10] } }
centroids = { method = "shrunken_centroids", inputs = ["genes"] }
shuffled = { method = "shrunken_centroids", inputs = ["genes"], permute = true }
"""
STUDY_SWEEP = re.sub(r'"(\w+\.tsv)"', r'"../\1"', SWEEP).replace("runs/sweep", ".")


def pytest_collection_modifyitems(items):
    for item in items:
        for marker, places in MARKED.items():
            if item.nodeid.startswith(places):
                item.add_marker(marker)
        if "processes" in getattr(item, "fixturenames", ()):
            item.add_marker("process")
        if _uses_the_study(item):
            item.add_marker("slow")
        for marker, seconds in TIMEOUT_SECONDS.items():
            if item.get_closest_marker(marker):
                item.add_marker(pytest.mark.timeout(seconds))


def _uses_the_study(item):
    """Whether a docstring's example uses `lcurve` or `cube` without making it."""
    examples = item.dtest.examples if isinstance(item, pytest.DoctestItem) else []
    return any(
        re.search(r"(?<![\w.\"])(cube\.lcurve|lcurve)\.", example.source)
        for example in examples
        if not example.options.get(doctest.SKIP)
    )


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    import lcurve

    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder):
        for draw, files in enumerate([("counts", "samples"), ("new", "new-samples")]):
            cohort = lcurve.simulate(
                n_samples=120, n_genes=100, classes=2, effect=1, covariates=True, draw=draw
            )
            cohort["expression"].to_pandas().T.to_csv(f"{files[0]}.tsv", sep="\t")
            sheet = cohort["label"].to_dataframe("status")[["status", "age", "stage"]]
            sheet.replace({"class1": "Cancer", "class2": "Healthy"}).to_csv(
                f"{files[1]}.tsv", sep="\t"
            )
        (folder / "sweep.toml").write_text(SWEEP)
        lcurve.run("sweep.toml", workers=1, progress=False)
        shutil.copytree("runs/sweep", "my-study")
        (folder / "my-study/sweep.toml").write_text(STUDY_SWEEP)
        lcurve.fit("sweep.toml", "enet").save("enet.lcurve")
    return folder


@pytest.fixture(autouse=True)
def _example_study(request):
    if not _uses_the_study(request.node):
        yield
        return
    import pandas as pd
    from matplotlib import pyplot

    import lcurve

    with chdir(request.getfixturevalue("example_folder")):
        request.node.dtest.globs.update(lcurve=lcurve, pd=pd, cube=lcurve.open("runs/sweep"))
        yield
    pyplot.close("all")
