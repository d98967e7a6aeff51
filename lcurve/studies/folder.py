"""Where a study keeps each stage, and how the latest makes room for the next."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import xarray as xr

from lcurve import storage
from lcurve.analysis.cube_access import is_done
from lcurve.errors import InputError, StoreError
from lcurve.report.page.document import REPORT
from lcurve.storage.folder import Folder
from lcurve.storage.owned import move_file, move_store
from lcurve.storage.zarr_format import ROOT
from lcurve.store.reading import RESULTS, open_cube
from lcurve.store.schema import attribute
from lcurve.studies import migrations
from lcurve.studies.record import Record, Stage, read_record, write_record
from lcurve.sweep.file import read_table

SWEEP = "sweep.toml"
PAGE = "report.html"
STAGES = "stages"


def is_study(location: storage.Location) -> bool:
    """For a command that takes either a study's folder or a file."""
    return not storage.is_url(location) and Path(location).expanduser().is_dir()


class StudyFolder:
    """The disk says which stage is the latest, so no stop can leave the record at odds with it."""

    def __init__(self, location: storage.Location) -> None:
        if storage.is_url(location):
            raise InputError("A study must be a local folder. For a URL, see `lcurve init`.")
        self.path = Path(location).expanduser()
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Name a folder for the study.")
        self.sweep_file = self.path / SWEEP
        self.page = self.path / PAGE

    @property
    def output(self) -> Folder:
        """Where the latest stage's stores are: here, unless the sweep file has been edited."""
        output = read_table(self.sweep_file).get("output") if self.sweep_file.exists() else None
        return Folder(storage.resolve(output if isinstance(output, str) else ".", self.path))

    def of_stage(self, number: int) -> Path:
        return self.path / STAGES / str(number)

    def latest_cube(self) -> xr.Dataset | None:
        return _cube_in(self.output)

    def cube_with_results(self) -> xr.Dataset | None:
        """The latest cube, if it has anything to lose. Damage is for a run to deal with."""
        try:
            cube = self.latest_cube()
        except StoreError:
            return None
        return cube if cube is not None and is_done(cube).any() else None

    def earlier_cube(self, number: int) -> xr.Dataset | None:
        """None if the user has removed it."""
        return _cube_in(Folder(self.of_stage(number)))

    def latest_number(self, record: Record) -> int:
        names = (path.parent.name for path in self.path.glob(f"{STAGES}/*/{RESULTS}"))
        kept = [int(name) for name in names if name.isdecimal()]
        return max([max(kept, default=0) + 1, *record.stages])

    def read_record(self) -> Record:
        if (record := read_record(self.path)) is not None:
            return record
        record = Record()
        if self.sweep_file.exists() and (cube := self.cube_with_results()) is not None:
            record.chosen = migrations.choices(read_table(self.sweep_file), cube)
            stage = self.latest_stage(record, cube)
            verdict = migrations.verdict(self.page, cube)
            record.stages[stage.number] = replace(stage, verdict=verdict)
        return record

    def latest_stage(self, record: Record, cube: xr.Dataset) -> Stage:
        """As recorded; or, if it has not been, as far as its cube tells."""
        number = self.latest_number(record)
        recorded = record.stages.get(number)
        if recorded is not None and recorded.fingerprint == cube.attrs["fingerprint"]:
            return recorded
        return stage_of(cube, number, self.output)

    def put_away(self, record: Record, stage: Stage) -> None:
        """Keep the latest stage under `stages`. Moving its cube, in one step, is what ends it."""
        record.stages[stage.number] = stage
        write_record(self.path, record)
        kept = self.of_stage(stage.number)
        if self.page.exists():
            move_file(self.page, kept / PAGE, REPORT)
        move_store(self.output / RESULTS, Folder(kept / RESULTS), last=ROOT)


def stage_of(cube: xr.Dataset, number: int, output: Folder) -> Stage:
    """What the cube in `output` tells of its stage."""
    last_run = date.today()
    if output.local is not None:
        last_run = date.fromtimestamp((output.local / RESULTS / ROOT).stat().st_mtime)
    return Stage(
        number=number,
        fingerprint=cube.attrs["fingerprint"],
        samples=cube.sizes["sample"],
        date=last_run.isoformat(),
        version=attribute(cube, "versions")["lcurve"],
    )


def _cube_in(output: Folder) -> xr.Dataset | None:
    return open_cube(output.location) if (output / RESULTS).has(ROOT) else None
