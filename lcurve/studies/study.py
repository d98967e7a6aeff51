"""A study as Python sees it: its latest results, its question, and its stages."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from lcurve import accessor, storage  # noqa: F401 - registers `cube.lcurve`
from lcurve.analysis.design.designs import choose_design
from lcurve.analysis.design.result import Design
from lcurve.errors import DesignWarning, InputError
from lcurve.question import Question
from lcurve.report.page.document import write_report
from lcurve.storage import Location
from lcurve.storage.folder import Folder
from lcurve.store.reading import open_cube
from lcurve.studies.folder import StudyFolder, stage_of
from lcurve.studies.measurement import with_measurement
from lcurve.studies.options import takes_options
from lcurve.studies.questions import given_only
from lcurve.studies.record import Measurement, Record, Stage, write_record
from lcurve.sweep.spec import Sweep

if TYPE_CHECKING:
    from lcurve.locked.model import LockedModel

_MEASURED = [declared.name for declared in fields(Measurement)]
_NUMBERS = ["estimate", "lower", "upper", "forecast", "forecast_lower", "forecast_upper"]


class Study:
    """A study's folder, from `lcurve.study` or `lcurve.open_study`. It is read at each use.

    Parameters
    ----------
    folder
        The folder.

    Examples
    --------
    >>> lcurve.open_study("my-study").stages["samples"].tolist()
    [120]
    """

    def __init__(self, folder: Location) -> None:
        self._folder = StudyFolder(storage.resolve(folder))
        if not self._folder.sweep_file.exists() and self._folder.latest_cube() is None:
            raise InputError(f"There is no study in {folder}. `lcurve study` begins one.")

    def __repr__(self) -> str:
        return f"<Study in {self.folder}>"

    @property
    def folder(self) -> Path:
        """Where the study is kept."""
        return self._folder.path

    @property
    def cube(self) -> xr.Dataset:
        """The latest stage's results. `lcurve.open` opens earlier ones, in `stages/1` and so on."""
        return open_cube(self._folder.output.location)

    @property
    def question(self) -> dict[str, Any]:
        """The options of the question that stands."""
        return self._folder.read_record().question

    @property
    def stages(self) -> pd.DataFrame:
        """A row for each stage, indexed by its number.

        `samples`, `date`, `version` and `verdict` describe it. `estimate`, `lower` and `upper` are
        its score in `metric`, for its best `model` at its largest `N` and at `depth`. `forecast`,
        `forecast_lower` and `forecast_upper` are what the stage before expected of that point.
        """
        rows = []
        for stage in self._stages(self._folder.read_record()):
            measured = {} if stage.measurement is None else asdict(stage.measurement)
            rows.append(vars(stage) | measured)
        columns = ["number", "samples", "date", "version", "verdict", *_MEASURED]
        table = pd.DataFrame(rows, columns=columns).set_index("number").rename_axis("stage")
        return table.astype(dict.fromkeys(_NUMBERS, float) | {"N": "Int64"})

    @takes_options()
    def design(self, options: dict[str, Any]) -> Design:
        """The design that answers the study's question, from its latest stage.

        Options that are given replace the stored ones, for this call only. None removes one.

        Examples
        --------
        >>> lcurve.open_study("my-study").design(target=0.5).verdict
        'trivial'
        """
        return choose_design(self.cube, self._asked(options))

    @takes_options()
    def report(self, location: Location | None = None, *, options: dict[str, Any]) -> Location:
        """Write the report, and return where it is. The options are as for `design`.

        Parameters
        ----------
        location
            A path or URL that ends in .html. By default, report.html in the study's folder.

        Examples
        --------
        >>> lcurve.open_study("my-study").report("other.html", target=0.8)
        'other.html'
        """
        location = self._folder.page if location is None else location
        write_report(self.cube, location, self._asked(options), stages=self.stages)
        return location

    @takes_options("model")
    def fit(
        self,
        model: str | None = None,
        *,
        depth: str | float | None = None,
        max_missing: int | str | None = None,
        max_missing_covariates: int | None = None,
        min_probability: float | None = None,
        progress: Callable[[float], None] | None = None,
        options: dict[str, Any],
    ) -> "LockedModel":
        """Lock the design's model on every sample of the latest stage, with the design's claim.

        The question's options are as for `design`. It warns if the design is not assured, or needs
        more samples than there are.

        Parameters
        ----------
        model
            Another of the sweep's models, whose design then gives the claim.
        depth
            Thin the training counts to this many reads. By default, the design's depth.
        max_missing, max_missing_covariates, min_probability
            As for `lcurve.fit`.
        progress
            Is called with the share of the data that has been read.

        Examples
        --------
        >>> lcurve.open_study("my-study").fit(target=0.7).classes
        ['Cancer', 'Healthy']
        """
        from lcurve.locked.calls import Limits
        from lcurve.studies.locking import lock_design

        limits = Limits().overridden(max_missing, min_probability, max_missing_covariates)
        if model is not None:
            options["model"] = model
        asked = self._asked(options)
        cube = self.cube
        design = choose_design(cube, asked) if asked.has_goal else None
        sweep = Sweep.from_file(self._folder.sweep_file)
        locked = lock_design(sweep, cube, asked, design, depth, limits, progress)
        for caveat in locked.about.caveats:
            warnings.warn(caveat, DesignWarning, stacklevel=3)
        return locked

    def _asked(self, changes: dict[str, Any]) -> Question:
        return Question(**given_only(self.question | changes))

    def _stages(self, record: Record) -> list[Stage]:
        folder, stages = self._folder, []
        for number in range(1, folder.latest_number(record)):
            if number in record.stages:
                stages.append(record.stages[number])
            elif (cube := folder.earlier_cube(number)) is not None:  # The record was removed.
                stage = stage_of(cube, number, Folder(folder.of_stage(number)))
                stages.append(with_measurement(stage, cube, folder, record))
        if (cube := folder.latest_cube()) is not None:
            stages.append(with_measurement(folder.latest_stage(record, cube), cube, folder, record))
        return stages


def conclude(folder: StudyFolder) -> Design | None:
    """Record the latest stage's answer to the question that stands, and return its design."""
    record, cube = folder.read_record(), open_cube(folder.output.location)
    asked = Question(**record.question)
    design = choose_design(cube, asked) if asked.has_goal else None
    stage = replace(
        folder.latest_stage(record, cube),
        question=record.question,
        verdict=None if design is None else design.verdict,
        design=None if design is None else design.as_record(),
        measurement=None,
    )
    record.stages[stage.number] = with_measurement(stage, cube, folder, record)
    write_record(folder.path, record)
    return design
