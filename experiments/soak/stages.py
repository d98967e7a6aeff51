"""Strike `lcurve study` as its sheet grows, and compare each stage with a calm study's.

After every fault, the earlier stages and the user's own files must be as they were. The exit status
is 1 if they are not, or if a finished stage differs from the calm one.
"""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import xarray as xr

import lcurve
from experiments.benchmarks.page import replace_table
from experiments.common import markdown_table
from experiments.soak import faults, programs
from experiments.soak.programs import Program
from experiments.soak.rig import Cluster

SIZES = (40, 55, 70)
"""The samples in each stage's sheet."""
FAULTS_PER_STAGE = 8
MEAN_DELAY = 0.7
NOTE = "# The user's own note.\n"


class Finished(NamedTuple):
    """What a stage leaves behind."""

    cube: xr.Dataset
    stages: str
    sweep_file: str
    page: bytes

    def equals(self, other: "Finished") -> bool:
        is_same_text = (self.stages, self.sweep_file) == (other.stages, other.sweep_file)
        return is_same_text and self.cube.equals(other.cube)


class Lab(Cluster):
    """A study whose user edits its sweep file, and keeps notes in its folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.output = folder / "study"
        self.finished: list[Finished] = []
        cohort = lcurve.simulate(n_samples=SIZES[-1], n_genes=40, classes=2, effect=1.5)
        cohort.expression.to_pandas().T.to_csv(folder / "counts.tsv", sep="\t")
        self._sheet = cohort.label.to_dataframe()[["label"]]

    def begin_stage(self) -> None:
        self._sheet[: SIZES[len(self.finished)]].to_csv(self.folder / "samples.tsv", sep="\t")
        self.launcher = self.launch()

    def launch(self) -> Program:
        data = ("counts.tsv", "--samples", "samples.tsv", "--label", "label")
        return Program(self.folder, programs.study, self.address, *data, "--target", 0.8)

    def finish_stage(self) -> None:
        self.expect(self.launcher, 0)
        sweep_file = self.output / "sweep.toml"
        if not self.finished:
            sweep_file.write_text(sweep_file.read_text().replace("[data]", f"{NOTE}[data]"))
            (self.output / "notes.txt").write_text(NOTE)
        study = lcurve.open_study(self.output)
        stages = study.stages.drop(columns="date").to_csv()
        page = (self.output / "report.html").read_bytes()
        self.finished.append(Finished(_values(study.cube), stages, sweep_file.read_text(), page))

    def losses(self) -> list[str]:
        """What is no longer as a finished stage, or the user, left it."""
        if not self.finished:
            return []
        lost = [it for it in ("sweep.toml", "notes.txt") if NOTE not in self._text(it)]
        for number, stage in enumerate(self.finished, start=1):
            places = self.output / f"stages/{number}", self.output
            cube = next(place for place in places if (place / "results.zarr").exists())
            if not _values(lcurve.open(cube)).equals(stage.cube):
                lost.append(f"the cube of stage {number}")
            pages = (place / "report.html" for place in places)
            if next(page for page in pages if page.exists()).read_bytes() != stage.page:
                lost.append(f"the report of stage {number}")
        return lost

    def _text(self, name: str) -> str:
        return (self.output / name).read_text() if (self.output / name).exists() else ""


def _values(cube: xr.Dataset) -> xr.Dataset:
    return cube.drop_vars("fit_seconds").load()


def kill_after_a_write(lab: Lab, chance: random.Random) -> None:
    """The record, the sweep file and the move of a stage all change the study's own folder."""
    for _ in range(chance.randint(1, 4)):
        faults.until_written(lab, lab.output)
    faults.kill_the_launcher(lab, chance)


def _soon(fault: Callable[[Lab, random.Random], None]) -> Callable[[Lab, random.Random], None]:
    def strike(lab: Lab, chance: random.Random) -> None:
        time.sleep(chance.expovariate(1 / MEAN_DELAY))
        fault(lab, chance)

    return strike


FAULTS = {
    "killed just after a write": kill_after_a_write,
    "killed at a random moment": _soon(faults.kill_the_launcher),
    "SIGTERM": _soon(faults.terminate_the_launcher),
    "writes cut short, as on a full disk": _soon(faults.fill_the_disk),
    "every worker killed": _soon(faults.kill_every_worker),
}


def play(chance: random.Random, n_faults: int, struck: Counter) -> tuple[list[Finished], list[str]]:
    """One study's stages, with this many faults in each, and all that was lost on the way."""
    lost = []
    with TemporaryDirectory() as folder, closing(Lab(Path(folder))) as lab:
        for _ in SIZES:
            lab.begin_stage()
            for name in chance.choices(list(FAULTS), k=n_faults):
                FAULTS[name](lab, chance)
                struck[name] += 1
                # A stage must not be on the move while it is looked for.
                with lab.launcher.paused():
                    lost += [f"{name}: {each}" for each in lab.losses()]
            lab.finish_stage()
        return lab.finished, lost + lab.losses()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--write", action="store_true", help="put the result in the page too")
    options = parser.parse_args()
    chance, struck = random.Random(options.seed), Counter()

    calm, lost = play(chance, 0, struck)
    n_equal = 0
    for _ in range(options.studies):
        finished, losses = play(chance, FAULTS_PER_STAGE, struck)
        lost += losses
        for stage, expected in zip(finished, calm, strict=True):
            n_equal += stage.equals(expected)
        print(f"{struck.total()} faults; {n_equal} stages equal; lost: {lost}", file=sys.stderr)

    n_stages = options.studies * len(SIZES)
    text = markdown_table(["fault", "times"], ((name, struck[name]) for name in FAULTS)) + (
        f"\n\nAfter {struck.total():,} faults in {options.studies} studies, {n_equal} of "
        f"{n_stages} stages have the calm study's cube, record and sweep file. An earlier stage "
        f"or a file of the user's was lost or changed {len(lost)} times."
    )
    print(text)
    if options.write:
        replace_table("soak-stages", text)
    return int(bool(lost) or n_equal < n_stages)


if __name__ == "__main__":
    sys.exit(main())
