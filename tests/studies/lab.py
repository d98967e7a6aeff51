"""A lab whose cohort grows, and whose study is quick to run."""

import tomllib

import lcurve
from tests.support.sweeps import tables

QUESTION = {"target": 0.7, "sample_cost": 100}
PILOT, EVERYONE = 36, 60


class Lab:
    """Its matrix holds everyone, and its sheet those collected so far."""

    def __init__(self, folder, **cohort):
        self.folder = folder
        self.output = folder / "study"
        self.sweep_file = self.output / "sweep.toml"
        self.data = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "label"}
        settings = {"n_samples": EVERYONE, "classes": 2, "repeats": 1, "batches": 1, "effect": 1.5}
        self.matrix, sheet = tables(**settings | {"covariates": True} | cohort)
        self.sheet = sheet.drop(columns=["patient", "batch"], errors="ignore")
        self.collect(PILOT)

    def collect(self, stop, start=0):
        self.matrix.to_csv(self.folder / "counts.tsv", sep="\t")
        self.sheet[start:stop].to_csv(self.folder / "samples.tsv", sep="\t")

    def run(self, data=None, **options):
        return lcurve.study(self.data | (data or {}), "study", progress=False, **options)

    def edit(self, old, new):
        text = self.sweep_file.read_text()
        assert old in text
        self.sweep_file.write_text(text.replace(old, new, 1))

    @property
    def sweep(self):
        return tomllib.loads(self.sweep_file.read_text())

    def files(self):
        """Every file of the study but its lease."""
        paths = (path for path in self.output.rglob("*") if ".lease" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}
